//! What a matrix can do whether its sizes are numbers or types.

use std::any::Any;
use std::ops::{Index, IndexMut};

use super::dimension::Entries;
use super::{Dim, Matrix, copy, dot};

/// A [`Matrix`], with its numbers of rows and columns as type parameters.
pub struct Dense<R: Dim, C: Dim> {
    pub(super) rows: R,
    pub(super) cols: C,
    pub(super) data: R::Grid<C>,
}

impl<R: Dim, C: Dim> Dense<R, C> {
    /// A matrix for a caller that overwrites every entry.
    #[inline(always)]
    pub(super) fn stale(rows: R, cols: C) -> Self {
        Self {
            rows,
            cols,
            data: Entries::stale(rows.get().checked_mul(cols.get()).expect("the matrix fits in memory")),
        }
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
        for i in 0..rows.get() {
            for (j, value) in matrix.row_mut(i).iter_mut().enumerate() {
                *value = entry(i, j);
            }
        }
        matrix
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows.get()
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.cols.get()
    }

    /// (rows, columns).
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols())
    }

    /// The entries, row after row.
    #[inline(always)]
    pub fn flat(&self) -> &[f64] {
        self.data.flat()
    }

    /// The entries, row after row, for writing.
    #[inline(always)]
    pub fn flat_mut(&mut self) -> &mut [f64] {
        self.data.flat_mut()
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.flat()[i * self.cols()..][..self.cols()]
    }

    /// One row, for writing.
    #[inline(always)]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        let cols = self.cols();
        &mut self.flat_mut()[i * cols..][..cols]
    }

    /// The transpose.
    #[inline(always)]
    pub fn t(&self) -> Dense<C, R> {
        Dense::from_fn(self.cols, self.rows, |i, j| self[(j, i)])
    }

    /// A copy of the block with its top left corner at (`top`, `left`).
    #[inline(always)]
    pub(crate) fn part<H: Dim, W: Dim>(&self, top: usize, rows: H, left: usize, cols: W) -> Dense<H, W> {
        let mut part = Dense::stale(rows, cols);
        for i in 0..rows.get() {
            copy_for::<W>(part.row_mut(i), &self.row(top + i)[left..][..cols.get()]);
        }
        part
    }

    /// Writes `part` with its top left corner at (`top`, `left`).
    #[inline(always)]
    pub(crate) fn set_part<H: Dim, W: Dim>(&mut self, top: usize, left: usize, part: &Dense<H, W>) {
        for i in 0..part.rows() {
            copy_for::<W>(&mut self.row_mut(top + i)[left..][..part.cols()], part.row(i));
        }
    }

    /// A copy with the same shape, stated in other types.
    #[inline(always)]
    pub(crate) fn sized<H: Dim, W: Dim>(&self, rows: H, cols: W) -> Dense<H, W> {
        assert!(self.shape() == (rows.get(), cols.get()));
        let mut sized = Dense::stale(rows, cols);
        sized.flat_mut().copy_from_slice(self.flat());
        sized
    }

    /// A copy as an ordinary matrix.
    #[inline(always)]
    pub(crate) fn to_matrix(&self) -> Matrix {
        self.sized(self.rows(), self.cols())
    }

    /// Itself, if it is an ordinary matrix. The compiler decides this.
    #[inline(always)]
    pub(super) fn as_matrix(&self) -> Option<&Matrix> {
        (self as &dyn Any).downcast_ref()
    }

    #[inline(always)]
    pub(super) fn adopt(rows: R, cols: C, matrix: Matrix) -> Self {
        Self { rows, cols, data: Entries::adopt(matrix.data) }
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
        Self { data: self.data.clone(), ..*self }
    }
}

impl<R: Dim, C: Dim> Index<(usize, usize)> for Dense<R, C> {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        debug_assert!(j < self.cols());
        &self.flat()[i * self.cols() + j]
    }
}

impl<R: Dim, C: Dim> IndexMut<(usize, usize)> for Dense<R, C> {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        let cols = self.cols();
        debug_assert!(j < cols);
        &mut self.flat_mut()[i * cols + j]
    }
}
