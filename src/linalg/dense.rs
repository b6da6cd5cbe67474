//! What a matrix can do whether its sizes are numbers or types.

use std::ops::{Index, IndexMut};

use super::entries::Entries;
use super::{Dim, copy, dot};

/// A dense, row-major matrix of `f64`. It serialises as a list of rows.
///
/// It dereferences to `ndarray`'s [`ArrayRef2`](ndarray::ArrayRef2), and converts from arrays and views of any layout
/// and into an [`Array2`](ndarray::Array2). Where both have a method of one name, [`view`](ndarray::ArrayRef::view)
/// leads to `ndarray`'s.
///
/// Operators work on references (`&a * &b`), and `*` is the matrix product. They panic on a shape mismatch, and an
/// index, row, column or block panics if it is out of range. The type parameters are `usize` outside this crate.
pub struct Matrix<R: Dim = usize, C: Dim = usize> {
    pub(super) entries: R::Grid<C>,
}

/// A matrix whose sizes may be constants.
pub(crate) type Dense<R, C> = Matrix<R, C>;

impl<R: Dim, C: Dim> Dense<R, C> {
    /// A matrix for a caller that overwrites every entry.
    #[inline(always)]
    pub(super) fn stale(rows: R, cols: C) -> Self {
        Self { entries: Entries::stale(rows.get(), cols.get()) }
    }

    /// A matrix of zeros.
    #[inline(always)]
    pub fn zeros(rows: R, cols: C) -> Self {
        let mut matrix = Self::stale(rows, cols);
        matrix.flat_mut().fill(0.0);
        matrix
    }

    /// The matrix with entries `entry(row, column)`, called row by row.
    #[inline(always)]
    pub fn from_fn(rows: R, cols: C, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut matrix = Self::stale(rows, cols);
        let entries = matrix.flat_mut();
        for i in 0..rows.get() {
            for (j, value) in entries[i * cols.get()..][..cols.get()].iter_mut().enumerate() {
                *value = entry(i, j);
            }
        }
        matrix
    }

    #[inline(always)]
    pub(super) fn dims(&self) -> (R, C) {
        let (rows, cols) = self.entries.shape();
        (R::of(rows), C::of(cols))
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.dims().0.get()
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.dims().1.get()
    }

    /// (rows, columns).
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols())
    }

    /// The entries, row after row.
    #[inline(always)]
    pub fn flat(&self) -> &[f64] {
        self.entries.flat()
    }

    /// The entries, row after row, for writing.
    #[inline(always)]
    pub fn flat_mut(&mut self) -> &mut [f64] {
        self.entries.flat_mut()
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        assert!(i < self.rows(), "the row is out of range");
        &self.flat()[i * self.cols()..][..self.cols()]
    }

    /// One row, for writing.
    #[inline(always)]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        assert!(i < self.rows(), "the row is out of range");
        let cols = self.cols();
        &mut self.flat_mut()[i * cols..][..cols]
    }

    /// The transpose.
    #[inline(always)]
    pub fn t(&self) -> Dense<C, R> {
        let ((rows, cols), entries) = (self.dims(), self.flat());
        Dense::from_fn(cols, rows, |i, j| entries[j * cols.get() + i])
    }

    /// A copy of the block with its top left corner at (`top`, `left`).
    #[inline(always)]
    pub(crate) fn part<H: Dim, W: Dim>(&self, top: usize, rows: H, left: usize, cols: W) -> Dense<H, W> {
        assert!(top + rows.get() <= self.rows() && left + cols.get() <= self.cols(), "the block is out of range");
        let mut part = Dense::stale(rows, cols);
        let (to, from, width) = (part.flat_mut(), self.flat(), cols.get());
        let step = self.cols();
        for i in 0..rows.get() {
            copy_for::<W>(&mut to[i * width..][..width], &from[(top + i) * step + left..][..width]);
        }
        part
    }

    /// Writes `part` with its top left corner at (`top`, `left`).
    #[inline(always)]
    pub(crate) fn set_part<H: Dim, W: Dim>(&mut self, top: usize, left: usize, part: &Dense<H, W>) {
        let ((rows, width), cols) = (part.shape(), self.cols());
        assert!(top.strict_add(rows) <= self.rows() && left.strict_add(width) <= cols, "the block is out of range");
        let (to, from) = (self.flat_mut(), part.flat());
        for i in 0..rows {
            copy_for::<W>(&mut to[(top + i) * cols + left..][..width], &from[i * width..][..width]);
        }
    }

    /// A copy with the same shape, stated in other types.
    #[inline(always)]
    pub(crate) fn sized<H: Dim, W: Dim>(&self, rows: H, cols: W) -> Dense<H, W> {
        assert!(self.shape() == (rows.get(), cols.get()));
        let mut sized = Dense::stale(rows, cols);
        let len = if R::CONSTANT { self.rows() * self.cols() } else { rows.get() * cols.get() };
        sized.flat_mut()[..len].copy_from_slice(&self.flat()[..len]);
        sized
    }

    /// A copy as an ordinary matrix.
    #[inline(always)]
    pub(crate) fn to_matrix(&self) -> Matrix {
        self.sized(self.rows(), self.cols())
    }

    /// The Frobenius norm; NaN if any entry is.
    #[inline(always)]
    pub fn norm(&self) -> f64 {
        dot(self.flat(), self.flat()).sqrt()
    }

    /// ‖self − other‖, in the Frobenius norm.
    #[inline(always)]
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        assert!(self.shape() == other.shape());
        self.flat().iter().zip(other.flat()).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
    }

    /// ‖self − reference‖ / ‖reference‖, in the Frobenius norm; the plain distance if the reference is zero.
    #[inline(always)]
    pub fn relative_error(&self, reference: &Self) -> f64 {
        let size = reference.norm();
        self.distance(reference) / if size > 0.0 { size } else { 1.0 }
    }

    /// Whether no entry is NaN or infinite.
    #[inline(always)]
    pub fn is_finite(&self) -> bool {
        self.flat().iter().fold(true, |finite, value| finite & value.is_finite())
    }
}

/// A copy whose length the compiler knows, if `D` is a constant.
#[inline(always)]
fn copy_for<D: Dim>(to: &mut [f64], from: &[f64]) {
    if D::CONSTANT { to.copy_from_slice(from) } else { copy(to, from) }
}

impl<R: Dim, C: Dim> Clone for Dense<R, C> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone() }
    }
}

impl<R: Dim, C: Dim> Index<(usize, usize)> for Dense<R, C> {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        self.entries.at(i, j)
    }
}

impl<R: Dim, C: Dim> IndexMut<(usize, usize)> for Dense<R, C> {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        self.entries.at_mut(i, j)
    }
}
