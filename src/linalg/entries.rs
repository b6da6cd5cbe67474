//! Where a matrix keeps its entries: on the stack if its sizes are constants, else in a recycled array.

use ndarray::Array2;

use super::{copy, pool};

/// A matrix's entries, row after row.
pub trait Entries: Clone {
    /// For a caller that overwrites them all.
    fn stale(rows: usize, cols: usize) -> Self;
    fn shape(&self) -> (usize, usize);
    fn at(&self, i: usize, j: usize) -> &f64;
    fn at_mut(&mut self, i: usize, j: usize) -> &mut f64;
    fn flat(&self) -> &[f64];
    fn flat_mut(&mut self) -> &mut [f64];
}

/// A row-major array that fills its buffer. It is boxed so that it moves, and passes through the pool, as one word:
/// to build an array around a buffer each time costs more than a small product. It is `None` only as it is dropped.
pub struct Recycled(pub(super) Option<Box<Array2<f64>>>);

impl Recycled {
    #[inline(always)]
    pub(super) fn array(&self) -> &Array2<f64> {
        self.0.as_ref().expect("it is not dropped")
    }

    #[inline(always)]
    pub(super) fn array_mut(&mut self) -> &mut Array2<f64> {
        self.0.as_mut().expect("it is not dropped")
    }
}

impl Drop for Recycled {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(array) = self.0.take() {
            pool::give(array);
        }
    }
}

impl Clone for Recycled {
    #[inline]
    fn clone(&self) -> Self {
        let mut clone = Self::stale(self.shape().0, self.shape().1);
        copy(clone.flat_mut(), self.flat());
        clone
    }
}

impl Entries for Recycled {
    #[inline(always)]
    fn stale(rows: usize, cols: usize) -> Self {
        Self(Some(pool::take(rows, cols)))
    }

    #[inline(always)]
    fn shape(&self) -> (usize, usize) {
        self.array().dim()
    }

    #[inline(always)]
    fn at(&self, i: usize, j: usize) -> &f64 {
        &self.array()[(i, j)]
    }

    #[inline(always)]
    fn at_mut(&mut self, i: usize, j: usize) -> &mut f64 {
        &mut self.array_mut()[(i, j)]
    }

    #[inline(always)]
    fn flat(&self) -> &[f64] {
        self.array().as_slice().expect("the array is row-major")
    }

    #[inline(always)]
    fn flat_mut(&mut self) -> &mut [f64] {
        self.array_mut().as_slice_mut().expect("the array is row-major")
    }
}

impl<const R: usize, const C: usize> Entries for [[f64; C]; R] {
    #[inline(always)]
    fn stale(_: usize, _: usize) -> Self {
        [[0.0; C]; R]
    }

    #[inline(always)]
    fn shape(&self) -> (usize, usize) {
        (R, C)
    }

    #[inline(always)]
    fn at(&self, i: usize, j: usize) -> &f64 {
        &self[i][j]
    }

    #[inline(always)]
    fn at_mut(&mut self, i: usize, j: usize) -> &mut f64 {
        &mut self[i][j]
    }

    #[inline(always)]
    fn flat(&self) -> &[f64] {
        self.as_flattened()
    }

    #[inline(always)]
    fn flat_mut(&mut self) -> &mut [f64] {
        self.as_flattened_mut()
    }
}
