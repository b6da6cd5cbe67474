//! Arithmetic on matrices.

use std::ops::{Add, AddAssign, Mul, Neg, Range, Sub, SubAssign};

use super::product::{Strided, is_small, product};
use super::{Dense, Dim, Matrix, Vector, axpy, axpy_for, blas, dot};

/// op(a)·b, where op transposes if asked to.
#[inline(never)]
fn looped_product<R: Dim, C: Dim>(
    a: &Dense<impl Dim, impl Dim>,
    transpose: bool,
    b: &Dense<impl Dim, C>,
) -> Dense<R, C> {
    product(if transpose { Strided::of(a).t() } else { Strided::of(a) }, Strided::of(b))
}

/// Each row as a combination of b's rows, which the compiler unrolls when the sizes are constants.
#[inline(always)]
fn unrolled_product<R: Dim, K: Dim, C: Dim>(
    rows: R,
    left: impl Fn(usize, usize) -> f64,
    b: &Dense<K, C>,
) -> Dense<R, C> {
    let mut c = Dense::from_fn(rows, b.dims().1, |i, j| left(i, 0) * b[(0, j)]);
    for i in 0..rows.get() {
        for k in 1..b.rows() {
            axpy_for::<C>(c.row_mut(i), left(i, k), b.row(k));
        }
    }
    c
}

impl<R: Dim, C: Dim> Dense<R, C> {
    #[inline(always)]
    fn times<W: Dim>(&self, other: &Dense<C, W>) -> Dense<R, W> {
        assert!(self.cols() == other.rows());
        match W::CONSTANT {
            true => unrolled_product(self.dims().0, |i, k| self[(i, k)], other),
            false => looped_product(self, false, other),
        }
    }

    /// self'·other.
    #[inline(always)]
    pub fn t_mul<W: Dim>(&self, other: &Dense<R, W>) -> Dense<C, W> {
        assert!(self.rows() == other.rows());
        match W::CONSTANT {
            true => unrolled_product(self.dims().1, |i, k| self[(k, i)], other),
            false => looped_product(self, true, other),
        }
    }

    /// self·other'.
    #[inline(always)]
    pub fn mul_t<H: Dim>(&self, other: &Dense<H, C>) -> Dense<R, H> {
        match is_small(self.rows(), self.cols(), other.rows()) {
            true => self * &other.t(),
            false => product(Strided::of(self), Strided::of(other).t()),
        }
    }

    /// self ← self + factor·other.
    #[inline(always)]
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        assert!(self.shape() == other.shape());
        axpy_for::<C>(self.flat_mut(), factor, other.flat());
    }

    #[inline(always)]
    fn combined(mut self, sign: f64, other: &Self) -> Self {
        assert!(self.shape() == other.shape());
        axpy(self.flat_mut(), sign, other.flat());
        self
    }

    /// The matrix with entry (i, j) multiplied by `left(i) * right(j)`.
    #[inline(always)]
    pub(crate) fn scaled(&self, left: impl Fn(usize) -> f64, right: impl Fn(usize) -> f64) -> Self {
        let ((rows, cols), entries) = (self.dims(), self.flat());
        Self::from_fn(rows, cols, |i, j| left(i) * entries[i * cols.get() + j] * right(j))
    }
}

impl<N: Dim> Dense<N, N> {
    /// m'·self·m.
    #[inline(always)]
    pub fn congruence<W: Dim>(&self, m: &Dense<N, W>) -> Dense<W, W> {
        m.t_mul(&(self * m))
    }

    /// self + shift·I.
    #[inline(always)]
    pub fn plus_identity(mut self, shift: f64) -> Self {
        // Single entries that were just written would stall the next read of a whole row.
        if N::CONSTANT {
            return Self::from_fn(self.dims().0, self.dims().1, |i, j| if i == j { shift } else { 0.0 }) + self;
        }
        for i in 0..self.rows() {
            self[(i, i)] += shift;
        }
        self
    }

    /// (self + self') / 2.
    #[inline(always)]
    pub fn symmetrised(self) -> Self {
        let ((n, cols), entries) = (self.dims(), self.flat());
        assert!(n.get() == cols.get());
        Self::from_fn(n, n, |i, j| 0.5 * (entries[i * n.get() + j] + entries[j * n.get() + i]))
    }
}

impl Matrix {
    /// self'·self.
    pub fn gram(&self) -> Self {
        if is_small(self.cols(), self.rows(), self.cols()) { self.t_mul(self) } else { blas::gram(self) }
    }

    /// self times a block of `other`: these columns, and as many rows from `top` on as self has columns.
    pub(crate) fn times_block(&self, other: &Self, top: usize, columns: Range<usize>) -> Self {
        assert!(top + self.cols() <= other.rows() && columns.end <= other.cols());
        let data = other.flat().get(top * other.cols() + columns.start..).unwrap_or_default();
        product(Strided::of(self), Strided { data, rows: self.cols(), cols: columns.len(), ..Strided::of(other) })
    }

    /// self·x.
    #[inline]
    pub fn apply(&self, x: &[f64]) -> Vector {
        assert_eq!(self.cols(), x.len());
        let entries = self.flat();
        Vector::from_fn(self.rows(), |i| dot(x, &entries[i * x.len()..]))
    }

    /// x'·self·x.
    #[inline]
    pub fn quadratic_form(&self, x: &[f64]) -> f64 {
        self.quadratic_form_for(x.len(), x)
    }

    /// The same, in code that is compiled for a size.
    #[inline(always)]
    pub(crate) fn quadratic_form_for(&self, size: impl Dim, x: &[f64]) -> f64 {
        assert!(self.shape() == (size.get(), size.get()));
        let (x, entries, mut sum) = (&x[..size.get()], self.flat(), 0.0);
        for (i, xi) in x.iter().enumerate() {
            sum += xi * dot(x, &entries[i * size.get()..]);
        }
        sum
    }

    /// Σ selfᵢⱼ·otherᵢⱼ.
    pub fn inner(&self, other: &Self) -> f64 {
        assert_eq!(self.shape(), other.shape());
        dot(self.flat(), other.flat())
    }
}

impl<R: Dim, C: Dim> AddAssign<&Self> for Dense<R, C> {
    #[inline(always)]
    fn add_assign(&mut self, other: &Self) {
        self.add_scaled(1.0, other);
    }
}

impl<R: Dim, C: Dim> SubAssign<&Self> for Dense<R, C> {
    #[inline(always)]
    fn sub_assign(&mut self, other: &Self) {
        self.add_scaled(-1.0, other);
    }
}

impl<R: Dim, C: Dim> Mul<f64> for Dense<R, C> {
    type Output = Self;

    #[inline(always)]
    fn mul(mut self, factor: f64) -> Self {
        self.flat_mut().iter_mut().for_each(|value| *value *= factor);
        self
    }
}

impl<R: Dim, C: Dim> Mul<f64> for &Dense<R, C> {
    type Output = Dense<R, C>;

    #[inline(always)]
    fn mul(self, factor: f64) -> Dense<R, C> {
        self.clone() * factor
    }
}

impl<R: Dim, C: Dim> Neg for Dense<R, C> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}

/// Implements `Dense<R, C> op $right`, for owned and borrowed operands. A sum reuses an owned left one's storage.
macro_rules! operator {
    ($name:ident, $method:ident, [$($more:ident)?], $right:ty => $output:ty, |$a:ident, $b:ident| $borrowed:expr, $owned:expr) => {
        operator!(@one $name, $method, [$($more)?], &Dense<R, C>, &$right => $output, |$a, $b| $borrowed);
        operator!(@one $name, $method, [$($more)?], &Dense<R, C>, $right => $output, |$a, $b| $borrowed);
        operator!(@one $name, $method, [$($more)?], Dense<R, C>, &$right => $output, |$a, $b| $owned);
        operator!(@one $name, $method, [$($more)?], Dense<R, C>, $right => $output, |$a, $b| $owned);
    };
    (@one $name:ident, $method:ident, [$($more:ident)?], $left:ty, $right:ty => $output:ty, |$a:ident, $b:ident| $result:expr) => {
        impl<R: Dim, C: Dim $(, $more: Dim)?> $name<$right> for $left {
            type Output = $output;

            #[inline(always)]
            fn $method(self, other: $right) -> $output {
                let ($a, $b) = (self, &other);
                $result
            }
        }
    };
}

operator!(Add, add, [], Dense<R, C> => Dense<R, C>, |a, b| a.clone().combined(1.0, b), a.combined(1.0, b));
operator!(Sub, sub, [], Dense<R, C> => Dense<R, C>, |a, b| a.clone().combined(-1.0, b), a.combined(-1.0, b));
operator!(Mul, mul, [W], Dense<C, W> => Dense<R, W>, |a, b| a.times(b), a.times(b));
