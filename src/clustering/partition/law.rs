//! The linear law that fits a set of rows, and how well.

use statrs::function::gamma::digamma;

use super::rows::{LaggedRows, median};
use crate::linalg::{Gram, Matrix, Vector, axpy, dot, triangle, vectorised};

/// A share of a sum of squares that is lost to rounding.
const ROUNDING: f64 = 1e-13;

/// Scores sets of rows by their Gram matrices.
pub(super) struct Scorer {
    /// The first entry that is predicted.
    first_output: usize,
    /// For each entry, the variance under which a residual is as good as none.
    floor: Vector,
    /// E ln χ²(ν) for small ν.
    log_chi_square: Vec<f64>,
    /// The numbers in a law: its coefficients and its noise's covariance.
    pub parameters: f64,
    /// What a further law must save to be believed.
    pub penalty: f64,
    /// What a change between known laws must save.
    pub switch: f64,
}

impl Scorer {
    pub fn new(rows: &LaggedRows) -> Self {
        let (size, outputs) = (rows.size(), rows.outputs());
        let first_output = size - outputs;
        let parameters = (first_output + 1..=size).sum::<usize>() as f64;
        // Within one law a split saves (χ²(k) − k)/2, which exceeds √(k·x) + x with probability under e⁻ˣ.
        let rarity = 1.5 * (rows.len() as f64).ln();
        let mut scorer = Self {
            first_output,
            floor: Vector::zeros(size),
            log_chi_square: (0..64).map(|nu| digamma(f64::from(nu.max(1)) / 2.0) + 2_f64.ln()).collect(),
            parameters,
            penalty: (parameters * rarity).sqrt() + rarity,
            switch: rarity,
        };
        let (spread, whole) = (rows.medians(|value| value * value), rows.gram(0..rows.len()));
        let factors: Vec<Matrix> =
            rows.blocks(2 * rows.shortest()).map(|block| scorer.factor(&rows.gram(block))).collect();
        for j in first_output..size {
            let mut noise: Vec<f64> =
                factors.iter().map(|l| l[(j, j)].powi(2) / (2 * rows.shortest() - j) as f64).collect();
            // A law that is exact for a while would otherwise outweigh everything, and end at every small blemish.
            scorer.floor[j] = 0.05 * median(&mut noise) + 1e-9 * spread[j] + 1e-12 * whole.at(j, j) / whole.count;
        }
        scorer
    }

    /// The Cholesky factor, whose squared diagonal holds each entry's residual sum of squares given those before it.
    fn factor(&self, gram: &Gram) -> Matrix {
        let (size, packed) = (gram.size(), gram.packed());
        let mut factor = Matrix::zeros(size, size);
        vectorised(
            #[inline(always)]
            || {
                // Column by column, as the entries of a column do not wait for each other.
                for j in 0..size {
                    let (row, lower) = factor.flat_mut()[j * size..].split_at_mut(size);
                    let residual = (gram.at(j, j) - dot(&row[..j], row)).max(0.0);
                    row[j] = (residual + ROUNDING * gram.at(j, j) + 1e-200).sqrt();
                    let inverse = row[j].recip();
                    for (i, below) in (j + 1..).zip(lower.chunks_exact_mut(size)) {
                        below[j] = (packed[triangle(i) + j] - dot(&row[..j], below)) * inverse;
                    }
                }
            },
        );
        factor
    }

    /// Entry j's residual sum of squares, with the floor.
    fn residual(&self, gram: &Gram, factor: &Matrix, j: usize) -> f64 {
        factor[(j, j)].powi(2) + self.floor[j] * gram.count
    }

    /// (N/2)·ln det of the residual covariance, without the bias that makes short stretches look good.
    pub fn cost(&self, gram: &Gram) -> f64 {
        let factor = self.factor(gram);
        let term = |j: usize| {
            let nu = gram.count - j as f64;
            let expected = self.log_chi_square.get(nu as usize).copied().unwrap_or_else(|| (nu - 1.0).ln());
            self.residual(gram, &factor, j).ln() - expected
        };
        gram.count / 2.0 * (self.first_output..gram.size()).map(term).sum::<f64>()
    }

    pub fn law(&self, gram: &Gram) -> Law {
        let factor = self.factor(gram);
        let size = gram.size();
        let (mut whitener, mut log_spread) = (Matrix::zeros(size - self.first_output, size), 0.0);
        for j in self.first_output..size {
            let spread = (self.residual(gram, &factor, j) / (gram.count - j as f64).max(1.0)).sqrt();
            log_spread += spread.ln();
            // Row j of the factor's inverse, scaled to a residual of unit variance.
            let row = whitener.row_mut(j - self.first_output);
            row[j] = factor[(j, j)] / spread;
            for i in (0..=j).rev() {
                row[i] /= factor[(i, i)];
                let weight = -row[i];
                axpy(&mut row[..i], weight, &factor.row(i)[..i]);
            }
        }
        Law { whitener: whitener.t(), log_spread }
    }

    /// Whether two sets of rows differ in their coefficients, and not just in the size of their noise:
    /// Wald's test on each equation, with each set weighted by its own variance.
    pub fn differ_in_law(&self, first: &Gram, second: &Gram) -> bool {
        let parts = [first, second].map(|gram| (gram, self.factor(gram)));
        let mut saved = 0.0;
        (self.first_output..first.size()).any(|j| {
            let mut pooled = Gram::empty(j + 1);
            for (gram, factor) in &parts {
                let (mut scaled, nu) = ((*gram).clone(), gram.count - j as f64);
                scaled.fade(nu / self.residual(gram, factor, j));
                pooled.absorb(&scaled);
                saved -= nu / 2.0;
            }
            saved += (self.residual(&pooled, &self.factor(&pooled), j) - j as f64) / 2.0;
            saved > self.penalty
        })
    }
}

/// A fitted law with its noise.
pub(super) struct Law {
    /// A row times this is its residuals, of unit variance.
    whitener: Matrix,
    /// ½·ln det of the residual covariance, which is the least surprise of any row.
    pub log_spread: f64,
}

impl Law {
    /// The squared Mahalanobis length of each row's residual.
    pub fn distances(&self, rows: &Matrix) -> Vector {
        let residuals = rows * &self.whitener;
        Vector::from_fn(rows.rows(), |i| dot(residuals.row(i), residuals.row(i)))
    }

    /// The negative log-likelihood of a row at that distance, under Student's t so that no single row decides.
    pub fn surprise(&self, distance: f64) -> f64 {
        const TAIL: f64 = 8.0;
        self.log_spread + (TAIL + self.whitener.cols() as f64) / 2.0 * (1.0 + distance / TAIL).ln()
    }
}
