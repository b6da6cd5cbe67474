//! Elimination on four symmetric matrices at once.

use super::dimension::unrolled;
use super::gram::with_ridge;
use super::kernels::plus_product;
use super::{Dim, Quad, Vector, axpy, triangle};

#[inline(always)]
fn lanewise(entry: impl Fn(usize) -> f64) -> [f64; 4] {
    [entry(0), entry(1), entry(2), entry(3)]
}

/// Four symmetric matrices of one size, interleaved, so that one pass of elimination serves all four.
#[derive(Debug, Clone)]
pub(crate) struct Lanes<D> {
    size: D,
    entries: Vector,
}

/// How many matrices [`Lanes`] holds.
pub(crate) const LANES: usize = 4;

impl<D: Dim> Lanes<D> {
    /// The leading `size` rows and columns of four packed triangles.
    #[inline(always)]
    pub fn gather(size: D, [a, b, c, d]: [&[f64]; LANES]) -> Self {
        let len = triangle(size.get());
        let (a, b, c, d) = (&a[..len], &b[..len], &c[..len], &d[..len]);
        let mut lanes = Self { size, entries: Vector::stale(LANES * len) };
        for (i, entry) in lanes.entries().iter_mut().enumerate() {
            *entry = [a[i], b[i], c[i], d[i]];
        }
        lanes
    }

    #[inline(always)]
    fn entries(&mut self) -> &mut [[f64; LANES]] {
        &mut self.entries.as_chunks_mut().0[..triangle(self.size.get())]
    }

    #[inline(always)]
    pub fn plus(mut self, other: &Lanes<impl Dim>) -> Self {
        let len = LANES * triangle(self.size.get());
        axpy(self.entries().as_flattened_mut(), 1.0, &other.entries[..len]);
        self
    }

    /// One matrix, as a packed triangle.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vector {
        Vector::from_fn(triangle(self.size.get()), |i| self.entries[LANES * i + lane])
    }

    /// With the ridge added: the Schur complement of the trailing side `rest`, and the leading block's determinants.
    #[inline(always)]
    pub fn schur<N: Dim>(mut self, rest: N) -> (Lanes<N>, Determinants) {
        let (size, leading) = (self.size, self.size.get() - rest.get());
        let source = self.entries();
        for i in 0..size.get() {
            source[triangle(i) + i] = lanewise(|lane| with_ridge(source[triangle(i) + i][lane]));
        }
        let determinants = eliminate(source, size, leading);
        let mut complement = Lanes { size: rest, entries: Vector::stale(LANES * triangle(rest.get())) };
        let target = complement.entries();
        for i in 0..rest.get() {
            target[triangle(i)..][..i + 1].copy_from_slice(&source[triangle(leading + i) + leading..][..i + 1]);
        }
        (complement, determinants)
    }

    #[inline(always)]
    pub fn determinants(mut self) -> Determinants {
        let size = self.size;
        eliminate(self.entries(), size, size.get())
    }
}

/// Four determinants as mantissa·2^exponent, which neither overflows nor costs a logarithm per pivot.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Determinants {
    mantissa: [f64; 4],
    exponent: [i64; 4],
}

impl Determinants {
    const ONE: Self = Self { mantissa: [1.0; 4], exponent: [0; 4] };

    #[inline(always)]
    fn multiply(&mut self, positive: [f64; 4]) {
        const FRACTION: u64 = (1 << 52) - 1;
        for (lane, factor) in positive.into_iter().enumerate() {
            let bits = (self.mantissa[lane] * factor).to_bits();
            self.exponent[lane] += (bits >> 52) as i64 - 1023;
            self.mantissa[lane] = f64::from_bits(bits & FRACTION | 1.0_f64.to_bits());
        }
    }

    #[inline(always)]
    pub fn log(&self, lane: usize) -> f64 {
        self.log_ratio(&Self::ONE, lane)
    }

    /// One lane's determinant, in all lanes.
    #[inline(always)]
    pub fn broadcast(&self, lane: usize) -> Self {
        Self { mantissa: [self.mantissa[lane]; 4], exponent: [self.exponent[lane]; 4] }
    }

    /// An upper bound on [`log_ratio`](Self::log_ratio) that takes no logarithm, and is tight near 0.
    #[inline(always)]
    pub fn log_ratio_bound(&self, other: &Self, lane: usize) -> f64 {
        let power =
            f64::from_bits((((self.exponent[lane] - other.exponent[lane]).clamp(-100, 1000) + 1023) as u64) << 52);
        self.mantissa[lane] / other.mantissa[lane] * power - 1.0
    }

    #[inline(always)]
    pub fn log_ratio(&self, other: &Self, lane: usize) -> f64 {
        let binary = (self.exponent[lane] - other.exponent[lane]) as f64;
        (self.mantissa[lane] / other.mantissa[lane]).ln() + binary * std::f64::consts::LN_2
    }
}

/// Leaves the Schur complement of the first `pivots` rows in the others, and returns the determinants of those.
///
/// It goes column by column, so that each entry is written once, as a product of two rows. A finished row is divided
/// by the pivots, and a finished pivot holds its reciprocal.
#[inline(always)]
fn eliminate<D: Dim>(entries: &mut [Quad], order: D, pivots: usize) -> Determinants {
    let (size, base) = (order.get(), entries.as_mut_ptr());
    assert!(entries.len() == triangle(size) && pivots <= size);
    let less_product =
        |sum: Quad, a: Quad, b: Quad| lanewise(|lane| plus_product(D::CONSTANT, sum[lane], -a[lane], b[lane]));
    let mut determinants = Determinants::ONE;
    // SAFETY: every index is triangle(i) + j with j <= i < size, and the length has been checked.
    unsafe {
        let at = |i: usize, j: usize| base.add(triangle(i) + j);
        unrolled(
            order,
            #[inline(always)]
            |j| {
                let (known, mut diagonal) = (j.min(pivots), *at(j, j));
                for k in 0..known {
                    let (entry, reciprocal) = (*at(j, k), *at(k, k));
                    *at(j, k) = lanewise(|lane| entry[lane] * reciprocal[lane]);
                    diagonal = less_product(diagonal, entry, *at(j, k));
                }
                if j < pivots {
                    let pivot = lanewise(|lane| if diagonal[lane] > 1e-300 { diagonal[lane] } else { 1e-300 });
                    determinants.multiply(pivot);
                    diagonal = lanewise(|lane| pivot[lane].recip());
                }
                *at(j, j) = diagonal;
                let mut i = j + 1;
                // Four sums at once keep the processor busy.
                while !D::CONSTANT && i + 4 <= size {
                    let mut sums = [*at(i, j), *at(i + 1, j), *at(i + 2, j), *at(i + 3, j)];
                    for k in 0..known {
                        (0..4).for_each(|row| sums[row] = less_product(sums[row], *at(i + row, k), *at(j, k)));
                    }
                    (0..4).for_each(|row| *at(i + row, j) = sums[row]);
                    i += 4;
                }
                for i in i..size {
                    let mut sum = *at(i, j);
                    for k in 0..known {
                        sum = less_product(sum, *at(i, k), *at(j, k));
                    }
                    *at(i, j) = sum;
                }
            },
        );
    }
    determinants
}
