//! Arithmetic on matrices.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use super::kernels::{self, Strided};
use super::{Matrix, Vector, axpy, blas, dot};

/// Up to this many multiplications, loops beat OpenBLAS and take no lock.
const SMALL_PRODUCT: usize = 20 * 20 * 20;

#[inline]
fn is_small(rows: usize, inner: usize, cols: usize) -> bool {
    rows * inner * cols <= SMALL_PRODUCT
}

#[inline]
fn small_product(a: Strided<'_>, b: &Matrix) -> Matrix {
    let mut c = Matrix::stale(a.rows, b.cols());
    kernels::product(c.flat_mut(), a, b.flat(), b.cols());
    c
}

impl Matrix {
    #[inline]
    fn times(&self, other: &Self) -> Self {
        let (rows, inner) = self.shape();
        assert_eq!(inner, other.rows());
        if !is_small(rows, inner, other.cols()) {
            return blas::product(self, false, other, false);
        }
        small_product(Strided { data: self.flat(), rows, inner, row_step: inner, col_step: 1 }, other)
    }

    /// self'·other.
    #[inline]
    pub fn t_mul(&self, other: &Self) -> Self {
        let (inner, rows) = self.shape();
        assert_eq!(inner, other.rows());
        if !is_small(rows, inner, other.cols()) {
            return blas::product(self, true, other, false);
        }
        small_product(Strided { data: self.flat(), rows, inner, row_step: 1, col_step: rows }, other)
    }

    /// self·other'.
    #[inline]
    pub fn mul_t(&self, other: &Self) -> Self {
        match is_small(self.rows(), self.cols(), other.rows()) {
            true => self * &other.t(),
            false => blas::product(self, false, other, true),
        }
    }

    /// self·other', for a caller that knows it to be symmetric, which on large matrices nearly halves the work.
    #[inline]
    pub(crate) fn symmetric_mul_t(&self, other: &Self) -> Self {
        match is_small(self.rows(), self.cols(), other.rows()) {
            true => self.mul_t(other),
            false => blas::symmetric_product(self, other),
        }
    }

    /// self'·self.
    pub fn gram(&self) -> Self {
        if is_small(self.cols(), self.rows(), self.cols()) { self.t_mul(self) } else { blas::gram(self) }
    }

    /// m'·self·m.
    #[inline]
    pub fn congruence(&self, m: &Self) -> Self {
        m.t_mul(&(self * m))
    }

    /// self·x.
    #[inline]
    pub fn apply(&self, x: &[f64]) -> Vector {
        assert_eq!(self.cols(), x.len());
        Vector::from_fn(self.rows(), |i| dot(self.row(i), x))
    }

    /// x'·self·x.
    #[inline]
    pub fn quadratic_form(&self, x: &[f64]) -> f64 {
        x.iter().enumerate().map(|(i, xi)| xi * dot(self.row(i), x)).sum()
    }

    /// Σ selfᵢⱼ·otherᵢⱼ.
    pub fn inner(&self, other: &Self) -> f64 {
        assert_eq!(self.shape(), other.shape());
        dot(self.flat(), other.flat())
    }

    /// self ← self + factor·other.
    #[inline]
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        assert_eq!(self.shape(), other.shape());
        axpy(self.flat_mut(), factor, other.flat());
    }

    /// self + shift·I.
    #[inline]
    pub fn plus_identity(mut self, shift: f64) -> Self {
        (0..self.rows()).for_each(|i| self[(i, i)] += shift);
        self
    }

    /// (self + self') / 2.
    #[inline]
    pub fn symmetrised(mut self) -> Self {
        for i in 0..self.rows() {
            for j in 0..i {
                let mean = 0.5 * (self[(i, j)] + self[(j, i)]);
                (self[(i, j)], self[(j, i)]) = (mean, mean);
            }
        }
        self
    }

    /// The matrix with entry (i, j) multiplied by `left(i) * right(j)`.
    #[inline]
    pub(crate) fn scaled(&self, left: impl Fn(usize) -> f64, right: impl Fn(usize) -> f64) -> Self {
        Self::from_fn(self.rows(), self.cols(), |i, j| left(i) * self[(i, j)] * right(j))
    }
}

impl AddAssign<&Matrix> for Matrix {
    #[inline]
    fn add_assign(&mut self, other: &Matrix) {
        self.add_scaled(1.0, other);
    }
}

impl SubAssign<&Matrix> for Matrix {
    #[inline]
    fn sub_assign(&mut self, other: &Matrix) {
        self.add_scaled(-1.0, other);
    }
}

impl Mul<f64> for Matrix {
    type Output = Matrix;

    #[inline]
    fn mul(mut self, factor: f64) -> Matrix {
        self.flat_mut().iter_mut().for_each(|value| *value *= factor);
        self
    }
}

impl Mul<f64> for &Matrix {
    type Output = Matrix;

    #[inline]
    fn mul(self, factor: f64) -> Matrix {
        self.clone() * factor
    }
}

impl Neg for Matrix {
    type Output = Matrix;

    #[inline]
    fn neg(self) -> Matrix {
        self * -1.0
    }
}

/// Implements an operator for owned and borrowed operands, given its result for two borrowed ones and for an owned
/// left one, whose storage a sum can reuse.
macro_rules! operator {
    ($name:ident, $method:ident, $borrowed:expr, $owned:expr) => {
        operator!(@one $name, $method, &Matrix, &Matrix, $borrowed);
        operator!(@one $name, $method, &Matrix, Matrix, $borrowed);
        operator!(@one $name, $method, Matrix, &Matrix, $owned);
        operator!(@one $name, $method, Matrix, Matrix, $owned);
    };
    (@one $name:ident, $method:ident, $left:ty, $right:ty, $result:expr) => {
        impl $name<$right> for $left {
            type Output = Matrix;

            #[inline]
            fn $method(self, other: $right) -> Matrix {
                ($result)(self, &other)
            }
        }
    };
}

#[inline]
fn combined(mut left: Matrix, sign: f64, right: &Matrix) -> Matrix {
    left.add_scaled(sign, right);
    left
}

operator!(Add, add, |a: &Matrix, b| combined(a.clone(), 1.0, b), |a, b| combined(a, 1.0, b));
operator!(Sub, sub, |a: &Matrix, b| combined(a.clone(), -1.0, b), |a, b| combined(a, -1.0, b));
operator!(Mul, mul, Matrix::times, |a: Matrix, b| a.times(b));
