//! Matrices as `ndarray`'s arrays, and those as matrices.

use std::borrow::Cow;
use std::ops::{Deref, Index};

use ndarray::linalg::Dot;
use ndarray::{Array2, ArrayBase, ArrayRef, ArrayRef2, ArrayView2, Data, Ix1, Ix2};

use super::{Matrix, Vector};

/// What a function can read a matrix from: a [`Matrix`], which it borrows, or an array or view, which it copies.
pub trait AsMatrix {
    /// The same numbers as a [`Matrix`].
    fn as_matrix(&self) -> Cow<'_, Matrix>;
}

impl AsMatrix for Matrix {
    #[inline(always)]
    fn as_matrix(&self) -> Cow<'_, Matrix> {
        Cow::Borrowed(self)
    }
}

impl AsMatrix for ArrayRef2<f64> {
    fn as_matrix(&self) -> Cow<'_, Matrix> {
        Cow::Owned(self.into())
    }
}

impl<S: Data<Elem = f64>> AsMatrix for ArrayBase<S, Ix2> {
    fn as_matrix(&self) -> Cow<'_, Matrix> {
        Cow::Owned(self.into())
    }
}

impl<T: AsMatrix + ?Sized> AsMatrix for &T {
    fn as_matrix(&self) -> Cow<'_, Matrix> {
        T::as_matrix(self)
    }
}

impl Deref for Matrix {
    type Target = ArrayRef2<f64>;

    fn deref(&self) -> &ArrayRef2<f64> {
        self.entries.array()
    }
}

impl Index<[usize; 2]> for Matrix {
    type Output = f64;

    fn index(&self, [i, j]: [usize; 2]) -> &f64 {
        &self[(i, j)]
    }
}

impl<D> Dot<Matrix> for ArrayRef<f64, D>
where
    Self: Dot<ArrayRef2<f64>>,
{
    type Output = <Self as Dot<ArrayRef2<f64>>>::Output;

    fn dot(&self, matrix: &Matrix) -> Self::Output {
        Dot::<ArrayRef2<f64>>::dot(self, matrix)
    }
}

impl From<&ArrayRef2<f64>> for Matrix {
    fn from(array: &ArrayRef2<f64>) -> Self {
        let mut matrix = Self::stale(array.nrows(), array.ncols());
        matrix.entries.array_mut().assign(array);
        matrix
    }
}

impl<S: Data<Elem = f64>> From<&ArrayBase<S, Ix2>> for Matrix {
    fn from(array: &ArrayBase<S, Ix2>) -> Self {
        Self::from(&**array)
    }
}

impl From<ArrayView2<'_, f64>> for Matrix {
    fn from(view: ArrayView2<'_, f64>) -> Self {
        Self::from(&view)
    }
}

impl From<Array2<f64>> for Matrix {
    /// Takes over the buffer of a large, row-major array.
    fn from(array: Array2<f64>) -> Self {
        if !array.is_standard_layout() {
            return Self::from(&array);
        }
        // An array that was sliced in place still owns what it no longer shows.
        let ((rows, cols), (mut entries, offset)) = (array.dim(), array.into_raw_vec_and_offset());
        entries.drain(..offset.unwrap_or(0));
        entries.truncate(rows * cols);
        Self::from_flat(rows, cols, entries)
    }
}

impl<S: Data<Elem = f64>> From<ArrayBase<S, Ix1>> for Vector {
    fn from(array: ArrayBase<S, Ix1>) -> Self {
        array.to_vec().into()
    }
}

impl From<Matrix> for Array2<f64> {
    fn from(mut matrix: Matrix) -> Self {
        std::mem::take(matrix.entries.array_mut())
    }
}

impl From<&Matrix> for Array2<f64> {
    fn from(matrix: &Matrix) -> Self {
        matrix.clone().into()
    }
}
