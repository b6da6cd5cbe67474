//! The calls into OpenBLAS.
#![expect(unsafe_code, reason = "BLAS and LAPACK are foreign functions")]

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cblas_sys::{CblasNoTrans, CblasRowMajor, CblasTrans, CblasUpper};

use super::product::Strided;
use super::{LinalgError, Matrix, Vector};

unsafe extern "C" {
    safe fn openblas_get_num_threads() -> c_int;
    safe fn openblas_set_num_threads(threads: c_int);
}

/// OpenBLAS has one thread count for the whole process, which may hold a NumPy that uses it too.
struct Threads {
    wanted: c_int,
    /// How many of our calls are running, and the count that the first of them found.
    calls: usize,
    found: c_int,
}

fn threads() -> MutexGuard<'static, Threads> {
    static THREADS: Mutex<Threads> = Mutex::new(Threads { wanted: 1, calls: 0, found: 1 });
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets limbic's calls into OpenBLAS use several threads. The default is one, because the bits of a result depend on
/// the count, and because parallel trials each run slower on a threaded BLAS. Between those calls OpenBLAS has the
/// count that the rest of the program gave it.
pub fn set_blas_threads(count: u16) {
    threads().wanted = count.max(1).into();
}

/// Keeps OpenBLAS at our thread count until it is dropped.
pub(super) struct Pinned;

impl Pinned {
    pub fn new() -> Self {
        let mut threads = threads();
        if threads.calls == 0 {
            threads.found = openblas_get_num_threads();
        }
        threads.calls += 1;
        switch_to(threads.wanted);
        Self
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let mut threads = threads();
        threads.calls -= 1;
        // Another count is one that the program has set meanwhile.
        if threads.calls == 0 && openblas_get_num_threads() == threads.wanted {
            switch_to(threads.found);
        }
    }
}

fn switch_to(count: c_int) {
    if openblas_get_num_threads() != count {
        openblas_set_num_threads(count);
    }
}

fn int(size: usize) -> c_int {
    c_int::try_from(size).expect("matrix dimensions fit in 32 bits")
}

/// c ← a·b, row after row.
pub(super) fn product(c: &mut [f64], a: Strided<'_>, b: Strided<'_>) {
    assert!(a.is_within_data() && b.is_within_data() && a.cols == b.rows && c.len() == a.rows * b.cols);
    let layout = |m: Strided<'_>| match m.col_step == 1 && m.row_step >= m.cols {
        true => (CblasNoTrans, int(m.row_step), int(m.rows), int(m.cols)),
        false => (CblasTrans, int(m.col_step), int(m.cols), int(m.rows)),
    };
    let ((op_a, a_step, stored_rows, stored_cols), (op_b, b_step, ..), _pinned) = (layout(a), layout(b), Pinned::new());
    // SAFETY: the last entry of each matrix lies within its slice, and one step of each is 1.
    #[rustfmt::skip]
    unsafe {
        if b.cols == 1 {
            // Unlike the general product, this does not copy `a`. It scales `c` by zero, which would keep a stale NaN.
            c.fill(0.0);
            cblas_sys::cblas_dgemv(
                CblasRowMajor, op_a, stored_rows, stored_cols,
                1.0, a.data.as_ptr(), a_step, b.data.as_ptr(), int(b.row_step), 0.0, c.as_mut_ptr(), 1,
            );
        } else {
            cblas_sys::cblas_dgemm(
                CblasRowMajor, op_a, op_b, int(a.rows), int(b.cols), int(a.cols),
                1.0, a.data.as_ptr(), a_step, b.data.as_ptr(), b_step, 0.0, c.as_mut_ptr(), int(b.cols),
            );
        }
    };
}

/// a'a.
pub(super) fn gram(a: &Matrix) -> Matrix {
    let (mut c, size, _pinned) = (Matrix::stale(a.cols(), a.cols()), int(a.cols()), Pinned::new());
    // SAFETY: each buffer is row-major with `size` columns.
    #[rustfmt::skip]
    unsafe {
        cblas_sys::cblas_dsyrk(
            CblasRowMajor, CblasUpper, CblasTrans, size, int(a.rows()),
            1.0, a.flat().as_ptr(), size, 0.0, c.flat_mut().as_mut_ptr(), size,
        );
    };
    Matrix::from_fn(a.cols(), a.cols(), |i, j| c[(i.min(j), i.max(j))])
}

/// The Cholesky factor of a square matrix, from its lower triangle.
pub(super) fn cholesky(a: &Matrix) -> Result<Matrix, LinalgError> {
    let (mut lower, size, mut info, _pinned) = (admit(a)?, int(a.rows()), 0, Pinned::new());
    // SAFETY: `lower` is square. Its lower triangle is the upper one of the transpose that LAPACK sees.
    unsafe { lapack_sys::dpotrf_(c"U".as_ptr(), &size, lower.flat_mut().as_mut_ptr(), &size, &mut info) };
    (0..a.rows()).for_each(|i| lower.row_mut(i)[i + 1..].fill(0.0));
    if info == 0 { Ok(lower) } else { Err(LinalgError::NotPositiveDefinite) }
}

/// The copy that LAPACK overwrites, which reads it by columns and so sees the transpose. It must be finite, or
/// LAPACK may corrupt memory.
fn admit(matrix: &Matrix) -> Result<Matrix, LinalgError> {
    if matrix.is_finite() { Ok(matrix.clone()) } else { Err(LinalgError::NonFinite) }
}

/// Calls a LAPACK iteration on `matrix` with (work, lwork, info): once to ask for the size of its workspace, then
/// with that.
fn iterate(
    matrix: &Matrix,
    mut routine: impl FnMut(*mut f64, *mut f64, &c_int, &mut c_int),
) -> Result<Matrix, LinalgError> {
    let (mut a, mut length, mut info, _pinned) = (admit(matrix)?, 0.0, 0, Pinned::new());
    if !a.flat().is_empty() {
        routine(a.flat_mut().as_mut_ptr(), &mut length, &-1, &mut info);
        let mut work = Vector::zeros(length as usize);
        routine(a.flat_mut().as_mut_ptr(), work.as_mut_ptr(), &int(work.len()), &mut info);
    }
    if info == 0 { Ok(a) } else { Err(LinalgError::NoConvergence) }
}

impl Matrix {
    /// The eigenvalues of a square matrix, as (real, imaginary) parts.
    pub fn eigenvalues(&self) -> Result<Vec<(f64, f64)>, LinalgError> {
        assert_eq!(self.rows(), self.cols());
        let (size, mut re, mut im) = (int(self.rows()), vec![0.0; self.rows()], vec![0.0; self.rows()]);
        let (no, unused) = (c"N".as_ptr(), std::ptr::null_mut());
        // SAFETY: `a` is size × size, `re` and `im` hold `size` numbers, and no vectors are asked for.
        iterate(self, |a, work, length, info| unsafe {
            let (re, im) = (re.as_mut_ptr(), im.as_mut_ptr());
            lapack_sys::dgeev_(no, no, &size, a, &size, re, im, unused, &1, unused, &1, work, length, info);
        })?;
        Ok(re.into_iter().zip(im).collect())
    }

    /// The ascending eigenvalues of the symmetric part, and its eigenvectors as columns.
    pub fn symmetric_eigen(&self) -> Result<(Vec<f64>, Matrix), LinalgError> {
        assert_eq!(self.rows(), self.cols());
        let (size, mut values) = (int(self.rows()), vec![0.0; self.rows()]);
        // SAFETY: `a` is size × size, and `values` holds `size` numbers.
        let vectors = iterate(&self.clone().symmetrised(), |a, work, length, info| unsafe {
            lapack_sys::dsyev_(c"V".as_ptr(), c"L".as_ptr(), &size, a, &size, values.as_mut_ptr(), work, length, info);
        })?;
        Ok((values, vectors.t()))
    }

    /// One singular value per column, descending and padded with zeros, and the right singular vectors as rows.
    pub fn singular(&self) -> Result<(Vec<f64>, Matrix), LinalgError> {
        let ((rows, cols), least) = (self.shape(), self.rows().min(self.cols()));
        let (mut values, mut integers) = (vec![0.0; cols], vec![0; 8 * least]);
        let (mut left, mut right) = (Self::stale(rows, least), Self::identity(cols));
        let (job, m, n) = (if rows >= cols { c"S" } else { c"A" }, int(cols), int(rows));
        // SAFETY: LAPACK sees an m × n matrix, so its U is `right`, m × m, and its V' is `left`, least × n.
        iterate(self, |a, work, length, info| unsafe {
            let (s, u, vt) = (values.as_mut_ptr(), right.flat_mut().as_mut_ptr(), left.flat_mut().as_mut_ptr());
            let iwork = integers.as_mut_ptr();
            lapack_sys::dgesdd_(job.as_ptr(), &m, &n, a, &m, s, u, &m, vt, &int(least), work, length, iwork, info);
        })?;
        Ok((values, right))
    }
}
