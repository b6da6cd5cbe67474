//! Symmetric matrices stored by their lower triangle: running sums of outer products, and the svec basis.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::{Dense, Dim, Matrix, Vector, axpy, axpy_for, by_order};

/// A relative ridge on the diagonal, which keeps the statistics of noise-free samples finite.
const RIDGE: f64 = 1e-12;

/// How many samples to stack for one product: enough to make it efficient, and few enough to stay in the cache.
pub(crate) const CHUNK_ROWS: usize = 256;

/// The number of entries in a triangle of side `size`.
#[inline(always)]
pub(crate) const fn triangle(size: usize) -> usize {
    size * (size + 1) / 2
}

/// The coordinates of a symmetric matrix in an orthonormal basis: the lower triangle, times √2 off the diagonal.
#[inline(always)]
pub(crate) fn svec<N: Dim>(matrix: &Dense<N, N>) -> Vector {
    let ((size, cols), entries) = (matrix.dims(), matrix.flat());
    svec_of(size, |i, j| entries[i * cols.get() + j])
}

/// svec(zz').
pub(crate) fn svec_outer(z: &[f64]) -> Vector {
    svec_of(z.len(), |i, j| z[i] * z[j])
}

#[inline(always)]
fn svec_of(size: impl Dim, entry: impl Fn(usize, usize) -> f64) -> Vector {
    let mut packed = Vector::stale(triangle(size.get()));
    let entries = &mut packed[..triangle(size.get())];
    for i in 0..size.get() {
        for j in 0..i {
            entries[triangle(i) + j] = SQRT_2 * entry(i, j);
        }
        entries[triangle(i) + i] = entry(i, i);
    }
    packed
}

/// The inverse of [`svec`].
#[inline(always)]
pub(crate) fn smat<N: Dim>(packed: &[f64], size: N) -> Dense<N, N> {
    let packed = &packed[..triangle(size.get())];
    let mut matrix = Dense::stale(size, size);
    let (n, entries) = (size.get(), matrix.flat_mut());
    for i in 0..n {
        for (j, entry) in packed[triangle(i)..][..i].iter().enumerate() {
            (entries[i * n + j], entries[j * n + i]) = (entry * FRAC_1_SQRT_2, entry * FRAC_1_SQRT_2);
        }
        entries[i * n + i] = packed[triangle(i) + i];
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

    /// The lower triangle, row after row.
    #[inline(always)]
    pub fn packed(&self) -> &[f64] {
        &self.lower
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn push(&mut self, sample: &[f64], weight: f64) {
        by_order!(self.size, [5, 9, 10, 15], |size| add_outer(&mut self.lower, size, sample, weight));
        self.count += weight;
    }

    /// Adds many samples, which is several times quicker than one by one.
    pub fn push_rows(&mut self, samples: &Matrix) {
        self.absorb(&Self::from_matrix(&samples.gram(), samples.rows() as f64));
    }

    /// Adds the samples of `other`. If those are longer, their leading entries count.
    #[inline(always)]
    pub fn absorb(&mut self, other: &Self) {
        axpy(&mut self.lower, 1.0, &other.lower);
        self.count += other.count;
    }

    #[inline(always)]
    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.absorb(other);
        sum
    }

    pub fn fade(&mut self, factor: f64) {
        self.lower.iter_mut().for_each(|value| *value *= factor);
        self.count *= factor;
    }

    #[inline(always)]
    pub fn at(&self, i: usize, j: usize) -> f64 {
        self.lower[triangle(i.max(j)) + i.min(j)]
    }

    pub fn block(&self, rows: std::ops::Range<usize>, cols: std::ops::Range<usize>) -> Matrix {
        self.part(rows.start, rows.len(), cols.start, cols.len())
    }

    /// The block with its top left corner at (`top`, `left`).
    #[inline(always)]
    pub fn part<R: Dim, C: Dim>(&self, top: usize, rows: R, left: usize, cols: C) -> Dense<R, C> {
        Dense::from_fn(rows, cols, |i, j| self.at(top + i, left + j))
    }

    /// A diagonal block with the ridge, ready to be inverted.
    #[inline(always)]
    pub fn ridged<N: Dim>(&self, first: usize, size: N) -> Dense<N, N> {
        let mut block = self.part(first, size, first, size);
        (0..block.rows()).for_each(|i| block[(i, i)] = with_ridge(block[(i, i)]));
        block
    }
}

#[inline(always)]
pub(super) fn with_ridge(diagonal: f64) -> f64 {
    diagonal * (1.0 + RIDGE) + 1e-200
}

/// Adds weight·ww' to a lower triangle.
#[inline(always)]
pub(crate) fn add_outer<D: Dim>(lower: &mut [f64], size: D, sample: &[f64], weight: f64) {
    let (lower, sample) = (&mut lower[..triangle(size.get())], &sample[..size.get()]);
    for i in 0..size.get() {
        axpy_for::<D>(&mut lower[triangle(i)..][..i + 1], weight * sample[i], sample);
    }
}
