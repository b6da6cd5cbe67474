//! Dense linear algebra: the only LAPACK calls and the only `unsafe` in the crate.
//!
//! OpenBLAS takes a global lock in every call, so threads that solve small problems through it run slower than one
//! thread. Products and factorisations therefore choose by size: vectorised loops for small matrices, OpenBLAS
//! above. Every routine that reaches LAPACK refuses non-finite input first, because LAPACK can corrupt memory on it.
//!
//! ```
//! use limbic::linalg::Matrix;
//!
//! let a = Matrix::from([[2.0, 0.0], [1.0, 4.0]]);
//! let b = Matrix::column(&[2.0, 9.0]);
//! assert_eq!(a.solve(&b)?, Matrix::column(&[1.0, 2.0]));
//! # Ok::<(), limbic::linalg::LinalgError>(())
//! ```
#![allow(unsafe_code)]

mod blas;
mod dense;
mod dimension;
mod elimination;
mod factor;
mod functions;
mod gram;
mod kernels;
mod lanes;
mod least_squares;
mod matrix;
mod ops;
mod pool;
mod product;
mod qr;
mod spectral;
mod vector;

pub use blas::set_blas_threads;
pub use dense::Dense;
pub use dimension::Dim;
pub(crate) use dimension::{Const, ConstSize, Dims, Size, by_order, by_size, can_fuse, fused, vectorised};
pub use factor::Cholesky;
pub(crate) use gram::{CHUNK_ROWS, Gram, add_outer, smat, svec, svec_outer, triangle};
pub(crate) use kernels::{Quad, axpy, axpy_for, dot};
pub(crate) use lanes::{Determinants, LANES, Lanes};
pub use least_squares::{LeastSquares, LeastSquaresMethod, least_squares};
pub use matrix::Matrix;
pub(crate) use qr::{graded_rows, triangular_factor};
pub use vector::Vector;
pub(crate) use vector::copy;

/// Why a linear-algebra routine has no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LinalgError {
    /// The input, or the result, holds NaN or an infinity.
    #[error("a matrix holds NaN or an infinity")]
    NonFinite,
    /// Elimination met a zero pivot.
    #[error("a matrix is singular")]
    Singular,
    /// A matrix that must be positive definite is not.
    #[error("a matrix is not positive definite")]
    NotPositiveDefinite,
    /// An eigenvalue or singular value iteration gave up.
    #[error("an eigenvalue iteration did not converge")]
    NoConvergence,
}

#[cfg(test)]
pub(crate) mod tests;
