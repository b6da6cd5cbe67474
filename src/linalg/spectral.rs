//! Eigenvalues and singular values, through `ndarray-linalg`.

use ndarray::Array2;
use ndarray_linalg::{EigVals, Eigh, JobSvd, SVDDC, UPLO};

use super::{LinalgError, Matrix, blas};

impl Matrix {
    fn for_lapack(&self) -> Result<Array2<f64>, LinalgError> {
        blas::admit(self)?;
        Ok(self.into())
    }

    /// The eigenvalues of a square matrix, as (real, imaginary) parts.
    pub fn eigenvalues(&self) -> Result<Vec<(f64, f64)>, LinalgError> {
        let values = self.for_lapack()?.eigvals().map_err(|_| LinalgError::NoConvergence)?;
        Ok(values.iter().map(|value| (value.re, value.im)).collect())
    }

    /// The ascending eigenvalues of the symmetric part, and its eigenvectors as columns.
    pub fn symmetric_eigen(&self) -> Result<(Vec<f64>, Matrix), LinalgError> {
        let array = self.clone().symmetrised().for_lapack()?;
        let (values, vectors) = array.eigh(UPLO::Lower).map_err(|_| LinalgError::NoConvergence)?;
        Ok((values.to_vec(), vectors.view().into()))
    }

    /// One singular value per column, descending and padded with zeros, and the right singular vectors as rows.
    pub fn singular(&self) -> Result<(Vec<f64>, Matrix), LinalgError> {
        let job = if self.rows() >= self.cols() { JobSvd::Some } else { JobSvd::All };
        let (_, values, right) = self.for_lapack()?.svddc(job).map_err(|_| LinalgError::NoConvergence)?;
        let mut values = values.to_vec();
        values.resize(self.cols(), 0.0);
        Ok((values, right.ok_or(LinalgError::NoConvergence)?.view().into()))
    }
}
