//! Triangular systems, by substitution.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::kernels::{by_panels, plus_product};
use super::{Const, Dense, Dim};

/// The part of a square that is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Triangle {
    Lower,
    Upper,
    /// With ones in place of the diagonal.
    UnitUpper,
}

impl<N: Dim> Dense<N, N> {
    /// x ← T⁻¹x, where T is a triangle of self.
    #[inline(always)]
    pub(super) fn substitute<W: Dim>(&self, triangle: Triangle, x: &mut Dense<N, W>) {
        let (size, cols) = x.shape();
        assert!(self.shape() == (size, size));
        if W::CONSTANT {
            sweep(0, W::of(cols), true, triangle, self.flat(), size, x.flat_mut(), cols);
        } else {
            substitute(triangle, self.flat(), size, x.flat_mut(), cols);
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn substitute(triangle: Triangle, t: &[f64], size: usize, x: &mut [f64], cols: usize) {
    let fused = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    // Each direction is compiled apart.
    if triangle == Triangle::Lower {
        by_panels!(cols, sweep(fused, Triangle::Lower, t, size, x, cols));
    } else {
        let upper = if triangle == Triangle::Upper { Triangle::Upper } else { Triangle::UnitUpper };
        by_panels!(cols, sweep(fused, upper, t, size, x, cols));
    }
}

/// Solves for `width` columns from `first` on, two rows at a time, so that each solved row is read once for both.
#[inline(always)]
#[expect(clippy::too_many_arguments)]
fn sweep<W: Dim>(
    first: usize,
    width: W,
    fused: bool,
    triangle: Triangle,
    t: &[f64],
    size: usize,
    x: &mut [f64],
    cols: usize,
) -> usize {
    let row_at = |step: usize| if triangle == Triangle::Lower { step } else { size - 1 - step };
    let span = |i: usize| i * cols + first..i * cols + first + width.get();
    let scale = |pivot: f64| if triangle == Triangle::UnitUpper { 1.0 } else { pivot.recip() };
    if size % 2 == 1 {
        times(&mut x[span(row_at(0))], scale(t[row_at(0) * (size + 1)]));
    }
    for pair in 0..size / 2 {
        let (step, mut sums) = (size % 2 + 2 * pair, Dense::zeros(Const::<2>, width));
        let (i, next) = (row_at(step), row_at(step + 1));
        let (factors, next_factors) = (&t[i * size..][..size], &t[next * size..][..size]);
        let (row, next_row) = sums.flat_mut().split_at_mut(width.get());
        row.copy_from_slice(&x[span(i)]);
        next_row.copy_from_slice(&x[span(next)]);
        for earlier in 0..step {
            let k = row_at(earlier);
            deduct(fused, row, factors[k], &x[span(k)]);
            deduct(fused, next_row, next_factors[k], &x[span(k)]);
        }
        times(row, scale(factors[i]));
        deduct(fused, next_row, next_factors[i], row);
        times(next_row, scale(next_factors[next]));
        x[span(i)].copy_from_slice(row);
        x[span(next)].copy_from_slice(next_row);
    }
    width.get()
}

#[inline(always)]
fn deduct(fused: bool, row: &mut [f64], factor: f64, solved: &[f64]) {
    for j in 0..row.len() {
        row[j] = plus_product(fused, row[j], -factor, solved[j]);
    }
}

#[inline(always)]
fn times(row: &mut [f64], factor: f64) {
    for entry in row {
        *entry *= factor;
    }
}
