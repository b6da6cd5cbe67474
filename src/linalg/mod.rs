//! Dense linear algebra: the only LAPACK calls and the only `unsafe` in the crate.
//!
//! OpenBLAS takes a global lock in every call, so threads that solve small problems through it run slower than one
//! thread. Products and Cholesky therefore choose by size: vectorised loops for small matrices, OpenBLAS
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
//!
//! `ndarray`'s arrays and views go in, and a [`Matrix`] that comes out has their methods:
//!
//! ```
//! use limbic::control::{Cost, Domain, Plant, lqr};
//! use limbic::ndarray::{array, s};
//!
//! let theta = array![[1.0, 0.1, 0.005], [0.0, 1.0, 0.1]];
//! let cart = Plant::new(theta.slice(s![.., ..2]), theta.slice(s![.., 2..]), Domain::Discrete);
//! let input = -lqr(&cart, &Cost::identity(2, 1))?.gain.dot(&array![1.0, 0.0]);
//! assert!(input[0] < 0.0 && cart.is_stabilised_by(&array![[1.0, 2.0]]));
//! # Ok::<(), limbic::control::RiccatiError>(())
//! ```

mod arrays;
mod blas;
mod cholesky;
mod dense;
mod dimension;
mod entries;
mod functions;
mod gram;
mod kernels;
mod lanes;
mod least_squares;
mod lu;
mod matrix;
mod ops;
mod pool;
mod product;
mod qr;
mod triangular;
mod vector;

pub use arrays::AsMatrix;
pub use blas::set_blas_threads;
pub use cholesky::Cholesky;
pub(crate) use dense::Dense;
pub use dense::Matrix;
pub(crate) use dimension::{Const, ConstSize, Dim, Dims, Size, by_order, by_size, can_fuse, fused, vectorised};
pub(crate) use gram::{CHUNK_ROWS, Gram, add_outer, smat, svec, svec_outer, triangle};
pub(crate) use kernels::{Quad, axpy, axpy_for, dot};
pub(crate) use lanes::{Determinants, LANES, Lanes};
pub use least_squares::{LeastSquares, LeastSquaresMethod, least_squares};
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
