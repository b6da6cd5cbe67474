//! Loops for small matrices, specialised by size and compiled for AVX2 where the processor has it.
//!
//! None uses fused multiply-add, so the bits of a result do not depend on which version runs.

use multiversion::multiversion;

/// The largest system that [`solve`] takes.
pub(super) const SMALL_SYSTEM: usize = 32;

/// Σ aᵢbᵢ.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    match (a, &b[..a.len()]) {
        ([a0], [b0]) => return a0 * b0,
        ([a0, a1], [b0, b1]) => return a0 * b0 + a1 * b1,
        ([a0, a1, a2, a3], [b0, b1, b2, b3]) => return (a0 * b0 + a2 * b2) + (a1 * b1 + a3 * b3),
        _ => {}
    }
    let (a_chunks, a_rest) = a.as_chunks::<4>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<4>();
    let mut sums = [0.0; 4];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    a_rest.iter().zip(b_rest).fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}

/// y ← y + factor·x.
#[inline(always)]
pub(crate) fn axpy(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// The left factor of a product, with entry (i, k) at `data[i * row_step + k * col_step]`.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    pub data: &'a [f64],
    pub rows: usize,
    pub inner: usize,
    pub row_step: usize,
    pub col_step: usize,
}

/// Calls `$panel::<WIDTH>(first_column, …)` so as to cover `$cols` columns with a few fixed widths.
macro_rules! by_panels {
    ($cols:expr, $panel:ident($($argument:expr),*)) => {{
        let mut first = 0;
        while first < $cols {
            first += match $cols - first {
                1 => $panel::<1>(first, $($argument),*),
                2 => $panel::<2>(first, $($argument),*),
                3 => $panel::<3>(first, $($argument),*),
                4 => $panel::<4>(first, $($argument),*),
                5 => $panel::<5>(first, $($argument),*),
                6 | 7 => $panel::<6>(first, $($argument),*),
                8 | 9 => $panel::<8>(first, $($argument),*),
                10 | 11 => $panel::<10>(first, $($argument),*),
                16 => $panel::<16>(first, $($argument),*),
                _ => $panel::<12>(first, $($argument),*),
            };
        }
    }};
}

/// c ← a·b, with `b` and `c` row-major and `cols` wide.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn product(c: &mut [f64], a: Strided<'_>, b: &[f64], cols: usize) {
    if a.rows == 0 || a.inner == 0 {
        return c.fill(0.0);
    }
    assert!((a.rows - 1) * a.row_step + (a.inner - 1) * a.col_step < a.data.len());
    assert!(b.len() == a.inner * cols && c.len() == a.rows * cols);
    by_panels!(cols, product_panel(c, a, b, cols));
}

#[inline(always)]
fn product_panel<const W: usize>(first: usize, c: &mut [f64], a: Strided<'_>, b: &[f64], cols: usize) -> usize {
    let mut i = 0;
    while i + 2 <= a.rows {
        product_tile::<2, W>(i, first, c, a, b, cols);
        i += 2;
    }
    if i < a.rows {
        product_tile::<1, W>(i, first, c, a, b, cols);
    }
    W
}

#[inline(always)]
fn product_tile<const H: usize, const W: usize>(
    top: usize,
    first: usize,
    c: &mut [f64],
    a: Strided<'_>,
    b: &[f64],
    cols: usize,
) {
    let mut sums = [[0.0; W]; H];
    // SAFETY: `product` has checked the three lengths; its panels keep `first + W <= cols` and `top + H <= a.rows`.
    unsafe {
        for k in 0..a.inner {
            let row = &*b.as_ptr().add(k * cols + first).cast::<[f64; W]>();
            for (i, sums) in sums.iter_mut().enumerate() {
                let factor = *a.data.get_unchecked((top + i) * a.row_step + k * a.col_step);
                for j in 0..W {
                    sums[j] += factor * row[j];
                }
            }
        }
        for (i, sums) in sums.into_iter().enumerate() {
            *c.as_mut_ptr().add((top + i) * cols + first).cast::<[f64; W]>() = sums;
        }
    }
}

/// b ← a⁻¹b by LU with partial pivoting; false on a zero pivot. `a` is overwritten with the factors, and its
/// diagonal with the reciprocals of the pivots.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn solve(a: &mut [f64], size: usize, b: &mut [f64], cols: usize) -> bool {
    assert!(a.len() == size * size && b.len() == size * cols);
    // A constant size lets the compiler unroll the elimination.
    let regular = match size {
        1 => eliminate(a, 1, b, cols),
        2 => eliminate(a, 2, b, cols),
        3 => eliminate(a, 3, b, cols),
        4 => eliminate(a, 4, b, cols),
        _ => eliminate(a, size, b, cols),
    };
    if regular {
        by_panels!(cols, substitute_panel(a, size, b, cols));
    }
    regular
}

#[inline(always)]
fn eliminate(a: &mut [f64], size: usize, b: &mut [f64], cols: usize) -> bool {
    let a = &mut a[..size * size];
    for k in 0..size {
        let mut pivot = k;
        for i in k + 1..size {
            if a[i * size + k].abs() > a[pivot * size + k].abs() {
                pivot = i;
            }
        }
        if pivot != k {
            swap_rows(a, size, k, pivot);
            swap_rows(b, cols, k, pivot);
        }
        let (upper, lower) = a.split_at_mut((k + 1) * size);
        let row = &mut upper[k * size..];
        if row[k] == 0.0 {
            return false;
        }
        row[k] = 1.0 / row[k];
        for below in lower.chunks_exact_mut(size) {
            below[k] *= row[k];
            let factor = -below[k];
            axpy(&mut below[k + 1..], factor, &row[k + 1..]);
        }
    }
    true
}

#[inline(always)]
pub(super) fn swap_rows(data: &mut [f64], cols: usize, upper: usize, lower: usize) {
    let (head, tail) = data.split_at_mut(lower * cols);
    head[upper * cols..(upper + 1) * cols].swap_with_slice(&mut tail[..cols]);
}

#[inline(always)]
fn substitute_panel<const W: usize>(first: usize, lu: &[f64], size: usize, b: &mut [f64], cols: usize) -> usize {
    // SAFETY: `solve` has checked both lengths, and its panels keep `first + W <= cols`.
    unsafe {
        let base = b.as_mut_ptr();
        let row = |i: usize| base.add(i * cols + first).cast::<[f64; W]>();
        let reduced = |i: usize, known: std::ops::Range<usize>| {
            let mut sums = *row(i);
            for k in known {
                let (factor, solved) = (*lu.get_unchecked(i * size + k), *row(k));
                for j in 0..W {
                    sums[j] -= factor * solved[j];
                }
            }
            sums
        };
        for i in 1..size {
            *row(i) = reduced(i, 0..i);
        }
        for i in (0..size).rev() {
            let reciprocal = *lu.get_unchecked(i * size + i);
            *row(i) = reduced(i, i + 1..size).map(|sum| sum * reciprocal);
        }
    }
    W
}

/// Overwrites the lower triangle of `a` with its Cholesky factor; false unless `a` is positive definite.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn cholesky(a: &mut [f64], size: usize) -> bool {
    for i in 0..size {
        let (done, rest) = a.split_at_mut(i * size);
        for (j, above) in done.chunks_exact(size).enumerate() {
            rest[j] = (rest[j] - dot(&rest[..j], above)) / above[j];
        }
        let pivot = rest[i] - dot(&rest[..i], rest);
        if pivot.is_nan() || pivot <= 0.0 {
            return false;
        }
        rest[i] = pivot.sqrt();
    }
    true
}
