//! What needs sizes that are numbers: construction, blocks and conversions.

use std::ops::Range;

use ndarray::Array2;

use super::entries::Recycled;
use super::{Matrix, Vector, copy, pool};

impl Matrix {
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

    /// A copy of one column.
    pub fn col(&self, j: usize) -> Vector {
        assert!(j < self.cols(), "the column is out of range");
        Vector::from_fn(self.rows(), |i| self[(i, j)])
    }

    /// A copy of the diagonal.
    pub fn diagonal(&self) -> Vector {
        Vector::from_fn(self.rows().min(self.cols()), |i| self[(i, i)])
    }

    /// A copy of a block.
    #[inline]
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        self.part(rows.start, rows.len(), cols.start, cols.len())
    }

    /// Writes `block` with its top left corner at (`row`, `col`).
    #[inline]
    pub fn set_block(&mut self, row: usize, col: usize, block: &Self) {
        self.set_part(row, col, block);
    }

    /// The given rows, in the given order.
    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        let (mut selected, entries, width) = (Self::stale(rows.len(), self.cols()), self.flat(), self.cols());
        for (row, &from) in selected.flat_mut().chunks_exact_mut(width.max(1)).zip(rows) {
            copy(row, &entries[from * width..][..width]);
        }
        selected
    }

    /// `[self other]`.
    #[inline]
    pub fn beside(&self, other: &Self) -> Self {
        assert!(self.rows() == other.rows());
        let mut joined = Self::stale(self.rows(), self.cols() + other.cols());
        joined.set_block(0, 0, self);
        joined.set_block(0, self.cols(), other);
        joined
    }

    /// `[self; other]`.
    #[inline]
    pub fn above(&self, other: &Self) -> Self {
        assert!(self.cols() == other.cols());
        let mut joined = Self::stale(self.rows() + other.rows(), self.cols());
        let (upper, lower) = joined.flat_mut().split_at_mut(self.flat().len());
        copy(upper, self.flat());
        copy(lower, other.flat());
        joined
    }

    /// The sum of the diagonal.
    pub fn trace(&self) -> f64 {
        (0..self.rows()).map(|i| self[(i, i)]).sum()
    }

    /// A matrix from its entries, row after row. Panics unless there are `rows * cols` of them.
    #[inline]
    pub fn from_flat(rows: usize, cols: usize, entries: impl AsRef<[f64]> + Into<Vector>) -> Self {
        let len = entries.as_ref().len();
        assert_eq!(Some(len), rows.checked_mul(cols), "wrong number of entries for a {rows}×{cols} matrix");
        if len > pool::LARGEST {
            // A long log is not copied.
            let array = Array2::from_shape_vec((rows, cols), std::mem::take(&mut entries.into().0).into());
            return Self { entries: Recycled(Some(Box::new(array.expect("the length has been checked")))) };
        }
        let mut matrix = Self::stale(rows, cols);
        copy(matrix.flat_mut(), entries.as_ref());
        matrix
    }

    /// The same entries in rows of another length.
    pub(crate) fn reshaped(&self, cols: usize) -> Self {
        Self::from_flat(self.flat().len() / cols.max(1), cols, self.flat())
    }

    /// A matrix of one column.
    pub fn column(entries: &[f64]) -> Self {
        Self::from_flat(entries.len(), 1, entries)
    }
}

impl Default for Matrix {
    fn default() -> Self {
        Self::zeros(0, 0)
    }
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape() && self.flat() == other.flat()
    }
}

impl<const R: usize, const C: usize> From<[[f64; C]; R]> for Matrix {
    fn from(rows: [[f64; C]; R]) -> Self {
        Self::from_flat(R, C, rows.as_flattened())
    }
}

impl serde::Serialize for Matrix {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.rows()).map(|i| self.row(i)))
    }
}

impl std::fmt::Debug for Matrix {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries((0..self.rows()).map(|i| self.row(i))).finish()
    }
}
