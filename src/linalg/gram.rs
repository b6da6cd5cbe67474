//! Symmetric matrices stored by their lower triangle: running sums of outer products, and the svec basis.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use multiversion::multiversion;

use super::{Matrix, Vector, axpy};

/// A relative ridge on the diagonal, which keeps the statistics of noise-free samples finite.
const RIDGE: f64 = 1e-12;

/// The number of entries in a triangle of side `size`.
#[inline(always)]
pub(crate) const fn triangle(size: usize) -> usize {
    size * (size + 1) / 2
}

/// The coordinates of a symmetric matrix in an orthonormal basis: the lower triangle, times √2 off the diagonal.
pub(crate) fn svec(matrix: &Matrix) -> Vector {
    svec_of(matrix.rows(), |i, j| matrix[(i, j)])
}

/// svec(zz').
pub(crate) fn svec_outer(z: &[f64]) -> Vector {
    svec_of(z.len(), |i, j| z[i] * z[j])
}

#[inline(always)]
fn svec_of(size: usize, entry: impl Fn(usize, usize) -> f64) -> Vector {
    let mut packed = Vector::stale(triangle(size));
    for i in 0..size {
        let row = &mut packed[triangle(i)..=triangle(i) + i];
        (0..i).for_each(|j| row[j] = SQRT_2 * entry(i, j));
        row[i] = entry(i, i);
    }
    packed
}

/// The inverse of [`svec`].
pub(crate) fn smat(packed: &[f64], size: usize) -> Matrix {
    let mut matrix = Matrix::stale(size, size);
    for i in 0..size {
        let row = &packed[triangle(i)..=triangle(i) + i];
        (0..i).for_each(|j| (matrix[(i, j)], matrix[(j, i)]) = (row[j] * FRAC_1_SQRT_2, row[j] * FRAC_1_SQRT_2));
        matrix[(i, i)] = row[i];
    }
    matrix
}

/// G = Σ ww' over some samples w, and their (weighted) number.
#[derive(Debug, Clone)]
pub(crate) struct Gram {
    size: usize,
    lower: Vector,
    pub count: f64,
}

impl Gram {
    pub fn empty(size: usize) -> Self {
        Self { size, lower: Vector::zeros(triangle(size)), count: 0.0 }
    }

    pub fn from_matrix(matrix: &Matrix, count: f64) -> Self {
        let mut gram = Self { count, ..Self::empty(matrix.rows()) };
        (0..gram.size).for_each(|i| gram.lower[triangle(i)..=triangle(i) + i].copy_from_slice(&matrix.row(i)[..=i]));
        gram
    }

    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn push(&mut self, sample: &[f64], weight: f64) {
        add_outer(&mut self.lower, &sample[..self.size], weight);
        self.count += weight;
    }

    /// Adds the samples of `other`. If those are longer, their leading entries count.
    #[inline]
    pub fn absorb(&mut self, other: &Self) {
        axpy(&mut self.lower, 1.0, &other.lower);
        self.count += other.count;
    }

    #[inline]
    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.absorb(other);
        sum
    }

    /// Takes out samples that were added; accurate only while they are not much larger than those that stay.
    pub fn remove(&mut self, other: &Self) {
        axpy(&mut self.lower, -1.0, &other.lower);
        self.count -= other.count;
    }

    pub fn fade(&mut self, factor: f64) {
        self.lower.iter_mut().for_each(|value| *value *= factor);
        self.count *= factor;
    }

    #[inline]
    pub fn at(&self, i: usize, j: usize) -> f64 {
        self.lower[triangle(i.max(j)) + i.min(j)]
    }

    pub fn block(&self, rows: std::ops::Range<usize>, cols: std::ops::Range<usize>) -> Matrix {
        Matrix::from_fn(rows.len(), cols.len(), |i, j| self.at(rows.start + i, cols.start + j))
    }

    /// A diagonal block with the ridge, ready to be inverted.
    pub fn ridged(&self, range: std::ops::Range<usize>) -> Matrix {
        let mut block = self.block(range.clone(), range);
        (0..block.rows()).for_each(|i| block[(i, i)] = with_ridge(block[(i, i)]));
        block
    }
}

#[inline(always)]
fn with_ridge(diagonal: f64) -> f64 {
    diagonal * (1.0 + RIDGE) + 1e-200
}

#[multiversion(targets("x86_64+avx2"))]
fn add_outer(mut lower: &mut [f64], sample: &[f64], weight: f64) {
    for (i, value) in sample.iter().enumerate() {
        let (row, rest) = lower.split_at_mut(i + 1);
        axpy(row, weight * value, sample);
        lower = rest;
    }
}

/// Four symmetric matrices of one size, interleaved, so that one pass of elimination serves all four.
#[derive(Debug, Clone)]
pub(crate) struct Lanes {
    size: usize,
    entries: Vector,
}

impl Lanes {
    pub const WIDTH: usize = 4;

    /// The leading `size` rows and columns of four Gram matrices.
    #[inline]
    pub fn gather(size: usize, grams: [&Gram; 4]) -> Self {
        let mut entries = Vector::stale(4 * triangle(size));
        let [a, b, c, d] = grams.map(|gram| &gram.lower[..triangle(size)]);
        for (i, entry) in entries.as_chunks_mut().0.iter_mut().enumerate() {
            *entry = [a[i], b[i], c[i], d[i]];
        }
        Self { size, entries }
    }

    #[inline]
    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        axpy(&mut sum.entries, 1.0, &other.entries);
        sum
    }

    /// The Schur complement of the ridged leading block of side `leading`, and the logarithm of that block's
    /// determinant, deferred.
    #[inline]
    pub fn schur(mut self, leading: usize) -> (Self, Determinants) {
        let determinants = eliminate(self.entries.as_chunks_mut().0, self.size, leading, true);
        let size = self.size - leading;
        let mut entries = Vector::stale(4 * triangle(size));
        for i in 0..size {
            let source = 4 * (triangle(leading + i) + leading);
            entries[4 * triangle(i)..4 * triangle(i + 1)].copy_from_slice(&self.entries[source..source + 4 * (i + 1)]);
        }
        (Self { size, entries }, determinants)
    }

    #[inline]
    pub fn determinants(mut self) -> Determinants {
        eliminate(self.entries.as_chunks_mut().0, self.size, self.size, false)
    }
}

/// Four determinants as mantissa·2^exponent, which neither overflows nor costs a logarithm per pivot.
#[derive(Clone, Copy)]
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

    #[inline]
    pub fn log(&self, lane: usize) -> f64 {
        self.log_ratio(&Self::ONE, lane)
    }

    #[inline]
    pub fn log_ratio(&self, other: &Self, lane: usize) -> f64 {
        let binary = (self.exponent[lane] - other.exponent[lane]) as f64;
        (self.mantissa[lane] / other.mantissa[lane]).ln() + binary * std::f64::consts::LN_2
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn eliminate(entries: &mut [[f64; 4]], size: usize, pivots: usize, ridge: bool) -> Determinants {
    assert!(entries.len() == triangle(size) && pivots <= size);
    let base = entries.as_mut_ptr();
    let mut determinants = Determinants::ONE;
    // SAFETY: every index is triangle(i) + j with j <= i < size, and the length has been checked.
    unsafe {
        let at = |i: usize, j: usize| base.add(triangle(i) + j);
        if ridge {
            (0..size).for_each(|i| *at(i, i) = (*at(i, i)).map(with_ridge));
        }
        for k in 0..pivots {
            let pivot = (*at(k, k)).map(|value| if value > 1e-300 { value } else { 1e-300 });
            determinants.multiply(pivot);
            let reciprocal = pivot.map(f64::recip);
            for i in k + 1..size {
                let factor: [f64; 4] = std::array::from_fn(|lane| (*at(i, k))[lane] * reciprocal[lane]);
                for j in k + 1..=i {
                    let (entry, column) = (*at(i, j), *at(j, k));
                    *at(i, j) = std::array::from_fn(|lane| entry[lane] - factor[lane] * column[lane]);
                }
            }
        }
    }
    determinants
}
