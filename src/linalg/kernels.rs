//! The innermost loops, which are inlined into code that is compiled for the processor at hand.

use super::Dim;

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

pub(super) use by_panels;
