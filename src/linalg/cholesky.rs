//! Positive definite matrices, by their triangular factors.

use super::triangular::Triangle;
use super::{LinalgError, Matrix, blas, dot, vectorised};

/// Above this size, LAPACK is quicker.
const SMALL: usize = 64;

impl Matrix {
    /// The Cholesky factorisation of a symmetric matrix, read from its lower triangle.
    pub fn cholesky(&self) -> Result<Cholesky, LinalgError> {
        assert_eq!(self.rows(), self.cols());
        if !self.is_finite() {
            return Err(LinalgError::NonFinite);
        } else if self.rows() > SMALL {
            return blas::cholesky(self).map(|lower| Cholesky { lower });
        }
        let (size, entries) = (self.rows(), self.flat());
        Cholesky::with_pivots(size, |i| &entries[i * size..], |_, residual| (residual > 0.0).then_some(residual))
            .map_err(|_| LinalgError::NotPositiveDefinite)
    }

    /// The first variable of which those before it leave less than `share` of its variance unexplained.
    pub(crate) fn first_dependent(&self, share: f64) -> Option<usize> {
        let pivot = |j: usize, residual: f64| if residual <= share * self[(j, j)] { None } else { Some(residual) };
        Cholesky::with_pivots(self.rows(), |i| self.row(i), pivot).err()
    }

    /// Whether a symmetric matrix is positive definite.
    pub fn is_positive_definite(&self) -> bool {
        self.cholesky().is_ok()
    }

    /// Whether a symmetric matrix is positive semidefinite, up to rounding relative to its own diagonal.
    pub fn is_positive_semidefinite(&self) -> bool {
        let (mut padded, norm) = (self.clone(), self.norm());
        (0..self.rows()).for_each(|i| padded[(i, i)] += 1e-10 * self[(i, i)].abs() + 1e-15 * norm + 1e-300);
        padded.is_positive_definite()
    }
}

/// A positive definite matrix M = L·L', by its lower triangular factor L.
#[derive(Debug, Clone)]
pub struct Cholesky {
    lower: Matrix,
}

impl Cholesky {
    /// Factorises the matrix whose row i begins with `row(i)`. `pivot` is given each j with the part of Mⱼⱼ that the
    /// variables before j leave, and returns Lⱼⱼ². The error is the j at which it returned none.
    #[inline(always)]
    pub(crate) fn with_pivots<'a>(
        size: usize,
        row: impl Fn(usize) -> &'a [f64],
        pivot: impl Fn(usize, f64) -> Option<f64>,
    ) -> Result<Self, usize> {
        let mut lower = Matrix::zeros(size, size);
        let entries = lower.flat_mut();
        vectorised(
            #[inline(always)]
            || {
                // Column by column, as the entries of a column do not wait for each other.
                for j in 0..size {
                    let (own, later) = entries[j * size..].split_at_mut(size);
                    own[j] = pivot(j, row(j)[j] - dot(&own[..j], own)).ok_or(j)?.sqrt();
                    let reciprocal = own[j].recip();
                    for (i, below) in (j + 1..).zip(later.chunks_exact_mut(size)) {
                        below[j] = (row(i)[j] - dot(&own[..j], below)) * reciprocal;
                    }
                }
                Ok::<_, usize>(())
            },
        )?;
        Ok(Self { lower })
    }

    /// Takes M = R'R by an upper triangular R with no zero on its diagonal.
    pub(crate) fn from_upper(upper: &Matrix) -> Self {
        Self { lower: upper.t() }
    }

    /// L.
    pub fn lower(&self) -> &Matrix {
        &self.lower
    }

    /// L⁻¹·b: if M is the covariance of b's columns, the result's is I.
    pub fn whiten(&self, b: &Matrix) -> Matrix {
        let mut x = b.clone();
        self.lower.substitute(Triangle::Lower, &mut x);
        x
    }

    /// M⁻¹·b.
    pub fn solve(&self, b: &Matrix) -> Matrix {
        let mut x = self.whiten(b);
        self.lower.t().substitute(Triangle::Upper, &mut x);
        x
    }

    /// L⁻¹.
    pub fn inverse_lower(&self) -> Matrix {
        self.whiten(&Matrix::identity(self.lower.rows()))
    }

    /// M⁻¹.
    pub fn inverse(&self) -> Matrix {
        self.inverse_lower().gram()
    }

    /// ln det M.
    pub fn log_det(&self) -> f64 {
        2.0 * (0..self.lower.rows()).map(|i| self.lower[(i, i)].abs().ln()).sum::<f64>()
    }
}
