//! The innermost loops, which are inlined into code that is compiled for the processor at hand.

use super::Dim;

/// The numbers in one vector register.
pub(crate) type Quad = [f64; 4];

#[inline(always)]
pub(super) fn lanewise(entry: impl Fn(usize) -> f64) -> Quad {
    [entry(0), entry(1), entry(2), entry(3)]
}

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

/// Calls `$panel(first_column, width, …)` so as to cover `$cols` columns with a few constant widths. A panel
/// returns its width.
macro_rules! by_panels {
    ($cols:expr, $panel:ident($($argument:expr),*)) => {{
        let mut first = 0;
        while first < $cols {
            first += match $cols - first {
                1 => $panel(first, Const::<1>, $($argument),*),
                2 => $panel(first, Const::<2>, $($argument),*),
                3 => $panel(first, Const::<3>, $($argument),*),
                4 => $panel(first, Const::<4>, $($argument),*),
                5 => $panel(first, Const::<5>, $($argument),*),
                6 | 7 => $panel(first, Const::<6>, $($argument),*),
                8 | 9 => $panel(first, Const::<8>, $($argument),*),
                10 | 11 => $panel(first, Const::<10>, $($argument),*),
                16 => $panel(first, Const::<16>, $($argument),*),
                _ => $panel(first, Const::<12>, $($argument),*),
            };
        }
    }};
}

pub(super) use by_panels;
