//! Loops for small matrices, specialised by size and compiled for AVX2 where the processor has it.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::{Dim, copy};

/// The largest system that [`solve`] takes.
pub(super) const SMALL_SYSTEM: usize = 64;
/// The same for [`cholesky`].
pub(super) const SMALL_CHOLESKY: usize = 32;

/// The numbers in one vector register.
pub(crate) type Quad = [f64; 4];

/// Σ aᵢbᵢ.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    match (a, &b[..a.len()]) {
        ([a0], [b0]) => return a0 * b0,
        ([a0, a1], [b0, b1]) => return a0 * b0 + a1 * b1,
        ([a0, a1, a2], [b0, b1, b2]) => return (a0 * b0 + a1 * b1) + a2 * b2,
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

/// sum + a·b, with one rounding if `fused`.
#[inline(always)]
pub(super) fn plus_product(fused: bool, sum: f64, a: f64, b: f64) -> f64 {
    if fused { a.mul_add(b, sum) } else { sum + a * b }
}

/// [`axpy`] in code that is compiled for the size `D`.
#[inline(always)]
pub(crate) fn axpy_for<D: Dim>(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = plus_product(D::CONSTANT, *y, factor, x));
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

/// The right factor of a product, and the step from one of its rows to the next.
type Rows<'a> = (&'a [f64], usize);

/// c ← a·b, with `cols` columns of `b`, and `c` row-major.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn product(c: &mut [f64], a: Strided<'_>, b: Rows<'_>, cols: usize) {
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
    b: Rows<'_>,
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
    b: Rows<'_>,
    cols: usize,
) {
    let mut sums = [[0.0; W]; H];
    // SAFETY: `product` has checked the three lengths; its panels keep `first + W <= cols` and `top + H <= a.rows`.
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

/// b ← a⁻¹b by LU with partial pivoting; false on a zero pivot. `a` is overwritten with the factors, and its
/// diagonal with the reciprocals of the pivots.
#[multiversion(targets("x86_64+avx2+fma"))]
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
        let fused = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
        by_panels!(cols, substitute_panel(fused, a, size, b, cols));
    }
    regular
}

#[inline(always)]
fn eliminate(a: &mut [f64], size: usize, b: &mut [f64], cols: usize) -> bool {
    let (a, mut padded) = (&mut a[..size * size], super::Vector::zeros(size));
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
        // Rows are updated in whole groups of four up to their end, with zeros where they are finished.
        let from = size.checked_sub((size - k - 1).next_multiple_of(4)).unwrap_or(k + 1);
        padded[k] = 0.0;
        copy(&mut padded[k + 1..size], &row[k + 1..]);
        let (odd, groups) = padded[from..size].as_rchunks::<4>();
        for below in lower.chunks_exact_mut(size) {
            let factor = below[k] * row[k];
            let (first, rest) = below[from..].as_rchunks_mut::<4>();
            first.iter_mut().zip(odd).for_each(|(entry, above)| *entry -= factor * above);
            for (group, above) in rest.iter_mut().zip(groups) {
                *group = std::array::from_fn(|j| group[j] - factor * above[j]);
            }
            below[k] = factor;
        }
    }
    true
}

#[inline(always)]
pub(super) fn swap_rows(data: &mut [f64], cols: usize, upper: usize, lower: usize) {
    let (head, tail) = data.split_at_mut(lower * cols);
    head[upper * cols..(upper + 1) * cols].swap_with_slice(&mut tail[..cols]);
}

/// Takes two rows at a time, so that each solved row is read once for both.
#[inline(always)]
fn substitute_panel<const W: usize>(
    first: usize,
    fused: bool,
    lu: &[f64],
    size: usize,
    b: &mut [f64],
    cols: usize,
) -> usize {
    // SAFETY: `solve` has checked both lengths, and its panels keep `first + W <= cols`.
    unsafe {
        let base = b.as_mut_ptr();
        let row = |i: usize| base.add(i * cols + first).cast::<[f64; W]>();
        let deduct = |sums: &mut [f64; W], i: usize, k: usize, solved: &[f64; W]| {
            let factor = -*lu.get_unchecked(i * size + k);
            for j in 0..W {
                sums[j] = plus_product(fused, sums[j], factor, solved[j]);
            }
        };
        let divide =
            |sums: &mut [f64; W], i: usize| sums.iter_mut().for_each(|sum| *sum *= *lu.get_unchecked(i * size + i));
        for i in (size % 2..size).step_by(2) {
            let (mut upper, mut lower) = (*row(i), *row(i + 1));
            for k in 0..i {
                deduct(&mut upper, i, k, &*row(k));
                deduct(&mut lower, i + 1, k, &*row(k));
            }
            deduct(&mut lower, i + 1, i, &upper);
            (*row(i), *row(i + 1)) = (upper, lower);
        }
        if size % 2 == 1 {
            divide(&mut *row(size - 1), size - 1);
        }
        for i in (0..size / 2).rev().map(|pair| 2 * pair) {
            let (mut upper, mut lower) = (*row(i), *row(i + 1));
            for k in (i + 2..size).rev() {
                deduct(&mut upper, i, k, &*row(k));
                deduct(&mut lower, i + 1, k, &*row(k));
            }
            divide(&mut lower, i + 1);
            deduct(&mut upper, i, i + 1, &lower);
            divide(&mut upper, i);
            (*row(i), *row(i + 1)) = (upper, lower);
        }
    }
    W
}

/// Overwrites the lower triangle of `a` with its Cholesky factor; false unless `a` is positive definite.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn cholesky(a: &mut [f64], size: usize) -> bool {
    // Column by column, as the entries of a column do not wait for each other.
    for j in 0..size {
        let (row, lower) = a[j * size..].split_at_mut(size);
        let pivot = row[j] - dot(&row[..j], row);
        if pivot.is_nan() || pivot <= 0.0 {
            return false;
        }
        row[j] = pivot.sqrt();
        for below in lower.chunks_exact_mut(size) {
            below[j] = (below[j] - dot(&row[..j], below)) / row[j];
        }
    }
    true
}
