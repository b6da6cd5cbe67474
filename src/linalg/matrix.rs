//! The matrix type: construction, blocks, norms and conversions.

use std::ops::{Index, IndexMut, Range};

use ndarray::{Array2, ArrayView2};

use super::{Vector, dot};

/// A dense, row-major matrix of `f64`. It serialises as a list of rows, and converts from and to `ndarray`.
///
/// Operators work on references (`&a * &b`). They panic on a shape mismatch, as `ndarray`'s do.
#[derive(Clone, PartialEq, Default)]
pub struct Matrix {
    rows: usize,
    cols: usize,
    data: Vector,
}

impl Matrix {
    /// A matrix for a caller that overwrites every entry.
    #[inline]
    pub(super) fn stale(rows: usize, cols: usize) -> Self {
        Self { rows, cols, data: Vector::stale(rows * cols) }
    }

    /// A matrix of zeros.
    #[inline]
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { rows, cols, data: Vector::zeros(rows * cols) }
    }

    /// The identity.
    #[inline]
    pub fn identity(size: usize) -> Self {
        Self::zeros(size, size).plus_identity(1.0)
    }

    /// A diagonal matrix.
    pub fn from_diagonal(diagonal: &[f64]) -> Self {
        let mut matrix = Self::zeros(diagonal.len(), diagonal.len());
        diagonal.iter().enumerate().for_each(|(i, &value)| matrix[(i, i)] = value);
        matrix
    }

    /// The matrix with entries `entry(row, column)`, called row by row.
    #[inline]
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut matrix = Self::stale(rows, cols);
        for i in 0..rows {
            matrix.row_mut(i).iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j));
        }
        matrix
    }

    /// A matrix from its entries, row after row. Panics unless there are `rows * cols` of them.
    #[inline]
    pub fn from_flat(rows: usize, cols: usize, entries: impl Into<Vector>) -> Self {
        let data = entries.into();
        assert_eq!(data.len(), rows * cols, "wrong number of entries for a {rows}×{cols} matrix");
        Self { rows, cols, data }
    }

    /// A matrix of one column.
    pub fn column(entries: &[f64]) -> Self {
        Self::from_flat(entries.len(), 1, entries)
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// (rows, columns).
    #[inline]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    /// The entries, row after row.
    #[inline]
    pub fn flat(&self) -> &[f64] {
        &self.data
    }

    /// The entries, row after row, for writing.
    #[inline]
    pub fn flat_mut(&mut self) -> &mut [f64] {
        &mut self.data
    }

    /// One row.
    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.data[i * self.cols..(i + 1) * self.cols]
    }

    /// One row, for writing.
    #[inline]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.data[i * self.cols..(i + 1) * self.cols]
    }

    /// A copy of one column.
    pub fn col(&self, j: usize) -> Vector {
        Vector::from_fn(self.rows, |i| self[(i, j)])
    }

    /// A copy of the diagonal.
    pub fn diagonal(&self) -> Vector {
        Vector::from_fn(self.rows.min(self.cols), |i| self[(i, i)])
    }

    /// The transpose.
    #[inline]
    pub fn t(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |i, j| self[(j, i)])
    }

    /// A copy of a block.
    #[inline]
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let mut block = Self::stale(rows.len(), cols.len());
        rows.enumerate().for_each(|(to, from)| block.row_mut(to).copy_from_slice(&self.row(from)[cols.clone()]));
        block
    }

    /// Writes `block` with its top left corner at (`row`, `col`).
    #[inline]
    pub fn set_block(&mut self, row: usize, col: usize, block: &Self) {
        for i in 0..block.rows {
            self.row_mut(row + i)[col..col + block.cols].copy_from_slice(block.row(i));
        }
    }

    /// The given rows, in the given order.
    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.cols, |i, j| self[(rows[i], j)])
    }

    /// `[self other]`.
    #[inline]
    pub fn beside(&self, other: &Self) -> Self {
        assert_eq!(self.rows, other.rows);
        let mut joined = Self::stale(self.rows, self.cols + other.cols);
        joined.set_block(0, 0, self);
        joined.set_block(0, self.cols, other);
        joined
    }

    /// `[self; other]`.
    #[inline]
    pub fn above(&self, other: &Self) -> Self {
        assert_eq!(self.cols, other.cols);
        Self::from_flat(self.rows + other.rows, self.cols, Vector::concat(&[self.flat(), other.flat()]))
    }

    /// The sum of the diagonal.
    pub fn trace(&self) -> f64 {
        (0..self.rows).map(|i| self[(i, i)]).sum()
    }

    /// The Frobenius norm; NaN if any entry is.
    #[inline]
    pub fn norm(&self) -> f64 {
        dot(self.flat(), self.flat()).sqrt()
    }

    /// ‖self − reference‖ / ‖reference‖, in the Frobenius norm; the plain distance if the reference is zero.
    pub fn relative_error(&self, reference: &Self) -> f64 {
        let size = reference.norm();
        (self - reference).norm() / if size > 0.0 { size } else { 1.0 }
    }

    /// Whether no entry is NaN or infinite.
    #[inline]
    pub fn is_finite(&self) -> bool {
        self.flat().iter().fold(true, |finite, value| finite & value.is_finite())
    }

    /// The matrix as `ndarray` sees it.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape(self.shape(), self.flat()).expect("the buffer holds rows × cols entries")
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        debug_assert!(j < self.cols);
        &self.data[i * self.cols + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        debug_assert!(j < self.cols);
        &mut self.data[i * self.cols + j]
    }
}

impl<const R: usize, const C: usize> From<[[f64; C]; R]> for Matrix {
    fn from(rows: [[f64; C]; R]) -> Self {
        Self::from_flat(R, C, rows.as_flattened())
    }
}

impl From<ArrayView2<'_, f64>> for Matrix {
    fn from(array: ArrayView2<'_, f64>) -> Self {
        Self::from_fn(array.nrows(), array.ncols(), |i, j| array[(i, j)])
    }
}

impl From<&Matrix> for Array2<f64> {
    fn from(matrix: &Matrix) -> Self {
        // Not `to_owned`, whose zero strides on a 1×1 view break LAPACK's layout check.
        Array2::from_shape_vec(matrix.shape(), matrix.flat().to_vec()).expect("the buffer holds rows × cols entries")
    }
}

impl serde::Serialize for Matrix {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.rows).map(|i| self.row(i)))
    }
}

impl std::fmt::Debug for Matrix {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries((0..self.rows).map(|i| self.row(i))).finish()
    }
}
