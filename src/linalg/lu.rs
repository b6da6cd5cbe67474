//! Linear systems, by LU with row pivoting.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::dimension::unrolled;
use super::kernels::{lanewise, plus_product};
use super::triangular::Triangle;
use super::{Const, Dense, Dim, LinalgError, Matrix};

impl<N: Dim> Dense<N, N> {
    /// self⁻¹·b, by LU with row pivoting. A nearly singular matrix is not detected: check the result's residual
    /// where that can happen.
    #[inline(always)]
    pub fn solve<W: Dim>(&self, b: &Dense<N, W>) -> Result<Dense<N, W>, LinalgError> {
        let mut x = b.clone();
        self.clone().solve_in_place([&mut x])?;
        if x.is_finite() { Ok(x) } else { Err(LinalgError::NonFinite) }
    }

    /// Replaces each side by self⁻¹·side, which may be non-finite, and self by its factors: L, and above its diagonal
    /// U, whose own diagonal is one.
    #[inline(always)]
    pub(crate) fn solve_in_place<W: Dim, const SIDES: usize>(
        &mut self,
        mut sides: [&mut Dense<N, W>; SIDES],
    ) -> Result<(), LinalgError> {
        let size = self.rows();
        assert!(size == self.cols() && sides.iter().all(|side| side.rows() == size));
        let mut exchange = |upper: usize, lower: usize| {
            for side in &mut sides {
                let cols = side.cols();
                swap_rows(side.flat_mut(), cols, upper, lower);
            }
        };
        match N::CONSTANT {
            true => eliminate(true, N::of(size), self.flat_mut(), exchange)?,
            false => factorise(size, self.flat_mut(), &mut exchange)?,
        }
        for side in sides {
            self.substitute(Triangle::Lower, side);
            self.substitute(Triangle::UnitUpper, side);
        }
        Ok(())
    }
}

impl Matrix {
    /// self⁻¹.
    pub fn inverse(&self) -> Result<Self, LinalgError> {
        self.solve(&Self::identity(self.rows()))
    }

    /// ln |det self|; −∞ for a singular matrix.
    pub(crate) fn log_abs_det(&self) -> f64 {
        let mut factors = self.clone();
        match factors.solve_in_place::<usize, 0>([]) {
            Ok(()) => factors.diagonal().iter().map(|pivot| pivot.abs().ln()).sum(),
            Err(_) => f64::NEG_INFINITY,
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn factorise(size: usize, a: &mut [f64], exchange: &mut dyn FnMut(usize, usize)) -> Result<(), LinalgError> {
    let fused = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    match size {
        1 => eliminate(fused, Const::<1>, a, exchange),
        2 => eliminate(fused, Const::<2>, a, exchange),
        3 => eliminate(fused, Const::<3>, a, exchange),
        4 => eliminate(fused, Const::<4>, a, exchange),
        _ => eliminate(fused, size, a, exchange),
    }
}

/// Gaussian elimination, which calls `exchange` with each two rows that change places.
#[inline(always)]
fn eliminate<N: Dim>(
    fused: bool,
    order: N,
    a: &mut [f64],
    mut exchange: impl FnMut(usize, usize),
) -> Result<(), LinalgError> {
    let (size, mut scratch, mut is_regular) = (order.get(), Dense::zeros(Const::<1>, order), true);
    let (a, padded) = (&mut a[..size * size], &mut scratch.flat_mut()[..size]);
    // In a small matrix, a pivot within a factor of 10 of the best is as stable, and mostly spares the exchange.
    let slack = if N::CONSTANT { 10.0 } else { 1.0 };
    unrolled(
        order,
        #[inline(always)]
        |k| {
            let mut largest = 0.0;
            for i in k + 1..size {
                largest = if a[i * size + k].abs() > largest { a[i * size + k].abs() } else { largest };
            }
            if largest > slack * a[k * size + k].abs() {
                let best = (k + 1..size).find(|&i| a[i * size + k].abs() == largest).unwrap_or(size - 1);
                swap_rows(a, size, k, best);
                exchange(k, best);
            }
            let (row, lower) = a[k * size..].split_at_mut(size);
            is_regular &= row[k] != 0.0;
            let reciprocal = row[k].recip();
            padded[k] = 0.0;
            for j in k + 1..size {
                padded[j] = row[j] * reciprocal;
                row[j] = padded[j];
            }
            // Rows are updated in whole groups of four up to their end, with zeros where they are finished.
            let from = size.checked_sub((size - k - 1).next_multiple_of(4)).unwrap_or(k + 1);
            let (odd, groups) = padded[from..].as_rchunks::<4>();
            for i in 0..size - k - 1 {
                let below = &mut lower[i * size..][..size];
                let (factor, (first, rest)) = (-below[k], below[from..].as_rchunks_mut::<4>());
                for (entry, &above) in first.iter_mut().zip(odd) {
                    *entry = plus_product(fused, *entry, factor, above);
                }
                for (group, above) in rest.iter_mut().zip(groups) {
                    *group = lanewise(|j| plus_product(fused, group[j], factor, above[j]));
                }
            }
        },
    );
    if is_regular { Ok(()) } else { Err(LinalgError::Singular) }
}

#[inline(always)]
fn swap_rows(data: &mut [f64], cols: usize, upper: usize, lower: usize) {
    let (head, tail) = data.split_at_mut(lower * cols);
    head[upper * cols..(upper + 1) * cols].swap_with_slice(&mut tail[..cols]);
}
