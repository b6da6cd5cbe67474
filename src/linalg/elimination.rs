//! LU and Cholesky for small matrices, in place.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::kernels::{by_panels, plus_product};
use super::{copy, dot};

/// The largest system that [`solve`] takes.
pub(super) const SMALL_SYSTEM: usize = 64;
/// The same for [`cholesky`].
pub(super) const SMALL_CHOLESKY: usize = 32;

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
