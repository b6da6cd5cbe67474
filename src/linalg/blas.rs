//! Checked wrappers around the OpenBLAS routines that `ndarray-linalg` does not offer in place.

use std::ffi::{c_char, c_int};
use std::sync::Once;

use cblas_sys::{
    CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, CblasRight, CblasRowMajor, CblasTrans, CblasUnit, CblasUpper,
};

use super::elimination::swap_rows;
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
        true => (CblasTrans, matrix.cols(), matrix.rows()),
        false => (CblasNoTrans, matrix.rows(), matrix.cols()),
    };
    let ((op_a, rows, inner), (op_b, b_rows, cols)) = (operand(a, transpose_a), operand(b, transpose_b));
    assert_eq!(inner, b_rows);
    // The matrix-vector product scales `c` by beta, which would keep a stale NaN.
    let mut c = if cols == 1 { Matrix::zeros(rows, 1) } else { Matrix::stale(rows, cols) };
    pin_threads();
    // SAFETY: each buffer is row-major with the leading dimension given.
    unsafe {
        if cols == 1 {
            // Unlike the general product, this does not copy `a`.
            #[rustfmt::skip]
            cblas_sys::cblas_dgemv(
                CblasRowMajor, op_a, int(a.rows()), int(a.cols()),
                1.0, a.flat().as_ptr(), int(a.cols()), b.flat().as_ptr(), 1, 0.0, c.flat_mut().as_mut_ptr(), 1,
            );
            return c;
        }
        #[rustfmt::skip]
        cblas_sys::cblas_dgemm(
            CblasRowMajor, op_a, op_b, int(rows), int(cols), int(inner),
            1.0, a.flat().as_ptr(), int(a.cols()), b.flat().as_ptr(), int(b.cols()),
            0.0, c.flat_mut().as_mut_ptr(), int(cols),
        );
    }
    c
}

/// a·b', where that is known to be symmetric: only strips along its lower triangle are computed.
pub(super) fn symmetric_product(a: &Matrix, b: &Matrix) -> Matrix {
    const STRIP: usize = 48;
    assert_eq!(a.shape(), b.shape());
    let (size, inner) = (a.rows(), int(a.cols()));
    let mut c = Matrix::stale(size, size);
    pin_threads();
    for top in (0..size).step_by(STRIP) {
        let end = size.min(top + STRIP);
        // SAFETY: as in `product`, for rows `top..end` of `a` and `c`, and the first `end` rows of `b`.
        unsafe {
            #[rustfmt::skip]
            cblas_sys::cblas_dgemm(
                CblasRowMajor, CblasNoTrans, CblasTrans, int(end - top), int(end), inner,
                1.0, a.flat()[top * a.cols()..].as_ptr(), inner, b.flat().as_ptr(), inner,
                0.0, c.flat_mut()[top * size..].as_mut_ptr(), int(size),
            );
        }
    }
    for i in 0..size {
        (0..i).for_each(|j| c[(j, i)] = c[(i, j)]);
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
            CblasRowMajor, CblasUpper, CblasTrans, int(size), int(a.rows()),
            1.0, a.flat().as_ptr(), int(size), 0.0, c.flat_mut().as_mut_ptr(), int(size),
        );
    }
    Matrix::from_fn(size, size, |i, j| c[(i.min(j), i.max(j))])
}

/// a⁻¹b in the place of b = `x`, and the pivots of a.
pub(super) fn solve(a: &Matrix, mut x: Matrix) -> Result<(Matrix, Vector), LinalgError> {
    admit(a)?;
    admit(&x)?;
    // LAPACK sees the transposes, so it factors a' = P·L·U, and x' = b'·U⁻¹L⁻¹P'.
    let (mut lu, width) = (a.clone(), x.cols());
    let (size, cols, mut order, mut info) = (int(a.rows()), int(width), vec![0; a.rows()], 0);
    // SAFETY: `lu` is size × size, and `x` is cols × size in column-major order.
    unsafe {
        lapack_sys::dgetrf_(&size, &size, lu.flat_mut().as_mut_ptr(), &size, order.as_mut_ptr(), &mut info);
        if info != 0 {
            return Err(LinalgError::Singular);
        }
        for (triangle, diagonal) in [(CblasUpper, CblasNonUnit), (CblasLower, CblasUnit)] {
            #[rustfmt::skip]
            cblas_sys::cblas_dtrsm(
                CblasColMajor, CblasRight, triangle, CblasNoTrans, diagonal, cols, size,
                1.0, lu.flat().as_ptr(), size, x.flat_mut().as_mut_ptr(), cols.max(1),
            );
        }
    }
    for (row, other) in order.iter().map(|&other| other as usize - 1).enumerate().rev().filter(|(i, j)| i != j) {
        swap_rows(x.flat_mut(), width, row, other);
    }
    Ok((x, lu.diagonal()))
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
