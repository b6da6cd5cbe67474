//! Matrix products: small ones by tiles of the result that stay in registers, and large ones by OpenBLAS.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::kernels::{by_panels, plus_product};
use super::{Const, Dense, Dim, blas};

/// A factor of a product, with entry (i, j) at `data[i * row_step + j * col_step]`. One of the steps is 1.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    pub data: &'a [f64],
    pub rows: usize,
    pub cols: usize,
    pub row_step: usize,
    pub col_step: usize,
}

impl<'a> Strided<'a> {
    #[inline(always)]
    pub fn of<R: Dim, C: Dim>(matrix: &'a Dense<R, C>) -> Self {
        Self { data: matrix.flat(), rows: matrix.rows(), cols: matrix.cols(), row_step: matrix.cols(), col_step: 1 }
    }

    #[inline(always)]
    pub fn t(self) -> Self {
        Self { rows: self.cols, cols: self.rows, row_step: self.col_step, col_step: self.row_step, ..self }
    }

    /// For a factor that is not empty.
    #[inline(always)]
    pub fn is_within_data(self) -> bool {
        (self.rows - 1) * self.row_step + (self.cols - 1) * self.col_step < self.data.len()
    }
}

/// Whether loops beat OpenBLAS, and so also spare its lock. They run along the result's rows, and need some length.
#[inline(always)]
pub(super) fn is_small(rows: usize, inner: usize, cols: usize) -> bool {
    rows * inner * cols <= if cols < 4 { 20 * 20 * 20 } else { 64 * 64 * 64 }
}

/// a·b. If that is small, b's rows must be contiguous.
#[inline(always)]
pub(super) fn product<R: Dim, C: Dim>(a: Strided<'_>, b: Strided<'_>) -> Dense<R, C> {
    assert!(a.cols == b.rows);
    let mut c = Dense::stale(R::of(a.rows), C::of(b.cols));
    if is_small(a.rows, a.cols, b.cols) {
        by_tiles(c.flat_mut(), a, b)
    } else {
        blas::product(c.flat_mut(), a, b)
    }
    c
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn by_tiles(c: &mut [f64], a: Strided<'_>, b: Strided<'_>) {
    if c.is_empty() || a.cols == 0 {
        return c.fill(0.0);
    }
    assert!(a.is_within_data() && b.is_within_data() && b.col_step == 1 && a.cols == b.rows);
    let fused = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    by_panels!(b.cols, panel(fused, c, a, b));
}

#[inline(always)]
fn panel<const W: usize>(
    first: usize,
    _: Const<W>,
    fused: bool,
    c: &mut [f64],
    a: Strided<'_>,
    b: Strided<'_>,
) -> usize {
    let mut i = 0;
    // Three rows of sums, a row of b and a factor fill the registers.
    while W <= 12 && i + 3 <= a.rows && i + 4 != a.rows {
        tile::<3, W>(i, first, fused, c, a, b);
        i += 3;
    }
    while i + 2 <= a.rows {
        tile::<2, W>(i, first, fused, c, a, b);
        i += 2;
    }
    if i < a.rows {
        tile::<1, W>(i, first, fused, c, a, b);
    }
    W
}

#[inline(always)]
#[expect(unsafe_code, reason = "with checked reads, products of 12 to 50 rows take 25% to 42% longer")]
fn tile<const H: usize, const W: usize>(
    top: usize,
    first: usize,
    fused: bool,
    c: &mut [f64],
    a: Strided<'_>,
    b: Strided<'_>,
) {
    let mut sums = [[0.0; W]; H];
    for k in 0..a.cols {
        // SAFETY: `by_tiles` has checked both factors, and its panels keep `first + W <= b.cols`.
        let row = unsafe { b.data.get_unchecked(k * b.row_step + first..).get_unchecked(..W) };
        for (i, sums) in sums.iter_mut().enumerate() {
            // SAFETY: likewise, and `panel` keeps `top + H <= a.rows`.
            let factor = unsafe { *a.data.get_unchecked((top + i) * a.row_step + k * a.col_step) };
            for j in 0..W {
                sums[j] = plus_product(fused, sums[j], factor, row[j]);
            }
        }
    }
    for (i, sums) in sums.iter().enumerate() {
        c[(top + i) * b.cols + first..][..W].copy_from_slice(sums);
    }
}
