//! Checked wrappers around the OpenBLAS routines that `ndarray-linalg` does not offer in place.

use std::ffi::{c_char, c_int};
use std::sync::Once;

use cblas_sys::{CBLAS_LAYOUT::CblasRowMajor, CBLAS_TRANSPOSE, CBLAS_UPLO::CblasUpper};

use super::{LinalgError, Matrix, Vector};

unsafe extern "C" {
    fn openblas_set_num_threads(threads: c_int);
}

static THREADS_CHOSEN: Once = Once::new();

/// Lets OpenBLAS use several threads. By default limbic pins it to one, because the bits of a result depend on the
/// count, and because parallel trials each run slower on a threaded BLAS.
pub fn set_blas_threads(threads: u16) {
    THREADS_CHOSEN.call_once(|| ());
    // SAFETY: takes any count.
    unsafe { openblas_set_num_threads(threads.max(1).into()) }
}

fn pin_threads() {
    // SAFETY: takes any count.
    THREADS_CHOSEN.call_once(|| unsafe { openblas_set_num_threads(1) });
}

/// The gate in front of every LAPACK call.
pub(super) fn admit(matrix: &Matrix) -> Result<(), LinalgError> {
    pin_threads();
    if matrix.is_finite() { Ok(()) } else { Err(LinalgError::NonFinite) }
}

fn int(size: usize) -> c_int {
    c_int::try_from(size).expect("matrix dimensions fit in 32 bits")
}

/// op(a)·op(b), where op transposes if asked to.
pub(super) fn product(a: &Matrix, transpose_a: bool, b: &Matrix, transpose_b: bool) -> Matrix {
    let operand = |matrix: &Matrix, transpose| match transpose {
        true => (CBLAS_TRANSPOSE::CblasTrans, matrix.cols(), matrix.rows()),
        false => (CBLAS_TRANSPOSE::CblasNoTrans, matrix.rows(), matrix.cols()),
    };
    let ((op_a, rows, inner), (op_b, b_rows, cols)) = (operand(a, transpose_a), operand(b, transpose_b));
    assert_eq!(inner, b_rows);
    let mut c = Matrix::stale(rows, cols);
    pin_threads();
    // SAFETY: each buffer is row-major with the leading dimension given; with beta = 0, `c` is only written.
    unsafe {
        #[rustfmt::skip]
        cblas_sys::cblas_dgemm(
            CblasRowMajor, op_a, op_b, int(rows), int(cols), int(inner),
            1.0, a.flat().as_ptr(), int(a.cols()), b.flat().as_ptr(), int(b.cols()),
            0.0, c.flat_mut().as_mut_ptr(), int(cols),
        );
    }
    c
}

/// a'a.
pub(super) fn gram(a: &Matrix) -> Matrix {
    let size = a.cols();
    let mut c = Matrix::stale(size, size);
    pin_threads();
    // SAFETY: as in `product`.
    unsafe {
        #[rustfmt::skip]
        cblas_sys::cblas_dsyrk(
            CblasRowMajor, CblasUpper, CBLAS_TRANSPOSE::CblasTrans, int(size), int(a.rows()),
            1.0, a.flat().as_ptr(), int(size), 0.0, c.flat_mut().as_mut_ptr(), int(size),
        );
    }
    Matrix::from_fn(size, size, |i, j| c[(i.min(j), i.max(j))])
}

/// a⁻¹b, and the pivots of a.
pub(super) fn solve(a: &Matrix, b: &Matrix) -> Result<(Matrix, Vector), LinalgError> {
    admit(a)?;
    admit(b)?;
    let (mut lu, mut x) = (a.t(), b.t());
    let (size, mut order, mut info) = (int(a.rows()), vec![0; a.rows()], 0);
    // SAFETY: the transposes are column-major copies of a (size × size) and b (size × columns).
    unsafe {
        #[rustfmt::skip]
        lapack_sys::dgesv_(
            &size, &int(b.cols()), lu.flat_mut().as_mut_ptr(), &size, order.as_mut_ptr(),
            x.flat_mut().as_mut_ptr(), &size, &mut info,
        );
    }
    if info == 0 { Ok((x.t(), lu.diagonal())) } else { Err(LinalgError::Singular) }
}

/// Overwrites the lower triangle with the Cholesky factor; false unless `a` is positive definite.
pub(super) fn cholesky(a: &mut Matrix) -> bool {
    if admit(a).is_err() {
        return false;
    }
    let (size, mut info) = (int(a.rows()), 0);
    // SAFETY: `a` is square. Its lower triangle is the upper one of the column-major matrix that LAPACK sees.
    unsafe { lapack_sys::dpotrf_(&(b'U' as c_char), &size, a.flat_mut().as_mut_ptr(), &size, &mut info) };
    info == 0
}

/// Folds a column-major block of finite rows into the column-major upper triangle `r`.
pub(super) fn absorb_rows(r: &mut Matrix, block: &mut [f64], rows: usize) {
    let size = r.rows();
    assert_eq!(block.len(), rows * size);
    let panel = size.min(8);
    let (mut reflectors, mut work, mut info) = (Vector::stale(panel * size), Vector::stale(panel * size), 0);
    // SAFETY: the buffers have the sizes that dtpqrt documents for these dimensions.
    unsafe {
        #[rustfmt::skip]
        lapack_sys::dtpqrt_(
            &int(rows), &int(size), &0, &int(panel), r.flat_mut().as_mut_ptr(), &int(size),
            block.as_mut_ptr(), &int(rows), reflectors.as_mut_ptr(), &int(panel), work.as_mut_ptr(), &mut info,
        );
    }
    assert_eq!(info, 0, "dtpqrt rejects only invalid dimensions");
}
