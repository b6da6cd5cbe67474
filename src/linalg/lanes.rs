//! Elimination on four symmetric matrices at once, which is 4 to 6 times as quick as four Cholesky factorisations.

use super::dimension::unrolled;
use super::gram::with_ridge;
use super::kernels::{lanewise, plus_product};
use super::{Dim, Quad, Vector, axpy, triangle};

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
        for i in 0..rest.get() {
            for j in 0..i + 1 {
                source[triangle(i) + j] = source[triangle(leading + i) + leading + j];
            }
        }
        (Lanes { size: rest, entries: self.entries }, determinants)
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
    let size = order.get();
    let (entries, mut determinants) = (&mut entries[..triangle(size)], Determinants::ONE);
    let less_product =
        |sum: Quad, a: Quad, b: Quad| lanewise(|lane| plus_product(D::CONSTANT, sum[lane], -a[lane], b[lane]));
    unrolled(
        order,
        #[inline(always)]
        |j| {
            let (earlier, rest) = entries.split_at_mut(triangle(j));
            let (row, mut later) = rest.split_at_mut(j + 1);
            let (known, mut diagonal) = (j.min(pivots), row[j]);
            for k in 0..known {
                let (entry, reciprocal) = (row[k], earlier[triangle(k) + k]);
                row[k] = lanewise(|lane| entry[lane] * reciprocal[lane]);
                diagonal = less_product(diagonal, entry, row[k]);
            }
            if j < pivots {
                let pivot = lanewise(|lane| if diagonal[lane] > 1e-300 { diagonal[lane] } else { 1e-300 });
                determinants.multiply(pivot);
                diagonal = lanewise(|lane| pivot[lane].recip());
            }
            row[j] = diagonal;
            let (row, mut i) = (&row[..known], j + 1);
            // Four sums at once keep the processor busy.
            while !D::CONSTANT && i + 4 <= size {
                let mut next = |len: usize| &mut later.split_off_mut(..len).expect("the triangle has this row")[..=j];
                let rows = [next(i + 1), next(i + 2), next(i + 3), next(i + 4)];
                let mut sums = [rows[0][j], rows[1][j], rows[2][j], rows[3][j]];
                for (k, &above) in row.iter().enumerate() {
                    for r in 0..4 {
                        sums[r] = less_product(sums[r], rows[r][k], above);
                    }
                }
                (0..4).for_each(|r| rows[r][j] = sums[r]);
                i += 4;
            }
            for below in i..size {
                let below = &mut later[triangle(below) - triangle(i)..][..j + 1];
                let mut sum = below[j];
                for k in 0..known {
                    sum = less_product(sum, below[k], row[k]);
                }
                below[j] = sum;
            }
        },
    );
    determinants
}
