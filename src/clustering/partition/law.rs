//! The linear law that fits a set of rows, and how well.

use statrs::function::gamma::digamma;

use super::rows::{LaggedRows, median};
use crate::linalg::{Cholesky, Gram, Matrix, Vector, dot, triangle};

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
        let factors: Vec<Cholesky> =
            rows.blocks(2 * rows.shortest()).map(|block| scorer.factor(&rows.gram(block))).collect();
        for j in first_output..size {
            let mut noise: Vec<f64> = factors
                .iter()
                .map(|factor| factor.lower()[(j, j)].powi(2) / (2 * rows.shortest() - j) as f64)
                .collect();
            // A law that is exact for a while would otherwise outweigh everything, and end at every small blemish.
            scorer.floor[j] = 0.05 * median(&mut noise) + 1e-9 * spread[j] + 1e-12 * whole.at(j, j) / whole.count;
        }
        scorer
    }

    /// The Cholesky factor, whose squared diagonal holds each entry's residual sum of squares given those before it.
    fn factor(&self, gram: &Gram) -> Cholesky {
        let pivot = |j: usize, residual: f64| Some(residual.max(0.0) + ROUNDING * gram.at(j, j) + 1e-200);
        Cholesky::with_pivots(gram.size(), |i| &gram.packed()[triangle(i)..], pivot).expect("every pivot is taken")
    }

    /// Entry j's residual sum of squares, with the floor.
    fn residual(&self, gram: &Gram, factor: &Cholesky, j: usize) -> f64 {
        factor.lower()[(j, j)].powi(2) + self.floor[j] * gram.count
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
        let (factor, first, size) = (self.factor(gram), self.first_output, gram.size());
        let spread = |j: usize| (self.residual(gram, &factor, j) / (gram.count - j as f64).max(1.0)).sqrt();
        // The last rows of the factor's inverse, each scaled to a residual of unit variance.
        let scales = Vector::from_fn(size - first, |i| factor.lower()[(first + i, first + i)] / spread(first + i));
        let whitener = factor.inverse_lower().block(first..size, 0..size).scaled(|i| scales[i], |_| 1.0).t();
        Law { whitener, log_spread: (first..size).map(|j| spread(j).ln()).sum() }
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
