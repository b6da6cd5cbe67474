//! The product of small matrices, by tiles of the result that stay in registers.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::kernels::{by_panels, plus_product};

/// The left factor of a product, with entry (i, k) at `data[i * row_step + k * col_step]`.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    pub data: &'a [f64],
    pub rows: usize,
    pub inner: usize,
    pub row_step: usize,
    pub col_step: usize,
}

/// The right factor of a product, and the step from one of its rows to the next.
type Right<'a> = (&'a [f64], usize);

/// c ← a·b, with `cols` columns of `b`, and `c` row-major.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn multiply(c: &mut [f64], a: Strided<'_>, b: Right<'_>, cols: usize) {
    if a.rows == 0 || a.inner == 0 || cols == 0 {
        return c.fill(0.0);
    }
    assert!((a.rows - 1) * a.row_step + (a.inner - 1) * a.col_step < a.data.len());
    assert!((a.inner - 1) * b.1 + cols <= b.0.len() && c.len() == a.rows * cols);
    let fused = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    by_panels!(cols, product_panel(fused, c, a, b, cols));
}

#[inline(always)]
fn product_panel<const W: usize>(
    first: usize,
    fused: bool,
    c: &mut [f64],
    a: Strided<'_>,
    b: Right<'_>,
    cols: usize,
) -> usize {
    let mut i = 0;
    // Three rows of sums, a row of b and a factor fill the registers.
    while W <= 12 && i + 3 <= a.rows && i + 4 != a.rows {
        product_tile::<3, W>(i, first, fused, c, a, b, cols);
        i += 3;
    }
    while i + 2 <= a.rows {
        product_tile::<2, W>(i, first, fused, c, a, b, cols);
        i += 2;
    }
    if i < a.rows {
        product_tile::<1, W>(i, first, fused, c, a, b, cols);
    }
    W
}

#[inline(always)]
fn product_tile<const H: usize, const W: usize>(
    top: usize,
    first: usize,
    fused: bool,
    c: &mut [f64],
    a: Strided<'_>,
    b: Right<'_>,
    cols: usize,
) {
    let mut sums = [[0.0; W]; H];
    // SAFETY: `multiply` has checked the three lengths; its panels keep `first + W <= cols` and `top + H <= a.rows`.
    unsafe {
        for k in 0..a.inner {
            let row = &*b.0.as_ptr().add(k * b.1 + first).cast::<[f64; W]>();
            for (i, sums) in sums.iter_mut().enumerate() {
                let factor = *a.data.get_unchecked((top + i) * a.row_step + k * a.col_step);
                for j in 0..W {
                    sums[j] = plus_product(fused, sums[j], factor, row[j]);
                }
            }
        }
        for (i, sums) in sums.into_iter().enumerate() {
            *c.as_mut_ptr().add((top + i) * cols + first).cast::<[f64; W]>() = sums;
        }
    }
}
