//! The error of an estimate, carried as the contributions of independent blocks of rows.

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};

use super::regression::whitener;
use crate::linalg::{Matrix, axpy};

/// The level of the tests that refuse a log or warn of it, low because a false alarm costs the user an answer.
pub(crate) const SIGNIFICANT: f64 = 1e-3;

/// The error of an estimated matrix.
///
/// It is held as deviations whose outer products sum to the covariance. Estimates from the same samples share their
/// blocks, so that a function of several of them gets its error, correlations included, by combining row with row.
#[derive(Debug, Clone, PartialEq)]
pub struct Uncertainty {
    /// One column per entry of the estimate. Row 0 is the doubt about the kind of noise; each other row is a block's.
    pub(crate) deviations: Matrix,
    /// The covariance is roughly this ⊗ `column_shape`: a weighting that, unlike the deviations, has full rank.
    pub(crate) row_shape: Matrix,
    pub(crate) column_shape: Matrix,
}

impl Uncertainty {
    /// The jackknife: the error of an estimate, from what it becomes when each of some blocks of rows is left out in
    /// turn. `None` for fewer than four, or for unlike shapes.
    pub fn jackknife(estimates: &[Matrix]) -> Option<Self> {
        let ((rows, cols), count) = (estimates.get(3)?.shape(), estimates.len() as f64);
        estimates.iter().all(|estimate| estimate.shape() == (rows, cols)).then_some(())?;
        let mean = estimates.iter().fold(Matrix::zeros(rows, cols), |sum, estimate| sum + estimate) * count.recip();
        let mut deviations = Matrix::zeros(estimates.len() + 1, rows * cols);
        let (mut row_shape, mut column_shape) = (Matrix::zeros(rows, rows), Matrix::zeros(cols, cols));
        for (b, estimate) in estimates.iter().enumerate() {
            let part = (&mean - estimate) * (1.0 - count.recip()).sqrt();
            deviations.row_mut(b + 1).copy_from_slice(part.flat());
            (row_shape, column_shape) = (row_shape + part.mul_t(&part), column_shape + part.gram());
        }
        // Few blocks leave these sums short of full rank.
        let full = |shape: Matrix| Matrix::from_diagonal(&shape.diagonal()).plus_identity(1e-100) * 1e-3 + shape;
        Some(Self { deviations, row_shape: full(row_shape), column_shape: full(column_shape) })
    }

    /// The covariance of the estimate's entries, taken row after row.
    pub fn covariance(&self) -> Matrix {
        self.deviations.gram()
    }

    /// Half the width of each entry's 95% interval.
    pub fn margin(&self) -> Matrix {
        Matrix::from_flat(self.row_shape.rows(), self.column_shape.rows(), margins(&self.deviations))
    }

    /// Whether it is finite, and the error of a matrix of this shape.
    pub(crate) fn fits(&self, shape: (usize, usize)) -> bool {
        (self.row_shape.rows(), self.column_shape.rows()) == shape && self.deviations.is_finite()
    }

    /// The deviations, each in the estimate's shape.
    pub(crate) fn each(&self) -> impl Iterator<Item = Matrix> {
        let (rows, cols) = (self.row_shape.rows(), self.column_shape.rows());
        (0..self.deviations.rows()).map(move |b| Matrix::from_flat(rows, cols, self.deviations.row(b)))
    }

    /// The error of one column of the estimate.
    pub(crate) fn column(&self, j: usize) -> Self {
        let (rows, cols) = (self.row_shape.rows(), self.column_shape.rows());
        Self {
            deviations: Matrix::from_fn(self.deviations.rows(), rows, |b, i| self.deviations[(b, i * cols + j)]),
            row_shape: self.row_shape.clone(),
            column_shape: self.column_shape.block(j..j + 1, j..j + 1),
        }
    }

    /// The probability of an error as large as `difference`.
    pub(crate) fn p_value(&self, difference: &Matrix) -> f64 {
        let whitener = |shape: &Matrix| whitener(shape, shape);
        let (Ok(left), Ok(right)) = (whitener(&self.row_shape), whitener(&self.column_shape)) else { return 1.0 };
        let weigh = |error: &Matrix| (&left * error).mul_t(&right);
        let mut deviations = self.deviations.clone();
        self.each().enumerate().for_each(|(b, error)| deviations.row_mut(b).copy_from_slice(weigh(&error).flat()));
        p_value(weigh(difference).flat(), &deviations)
    }

    /// Whether the blocks' parts of some entry's error line up in time, as when the estimated matrix changes.
    pub(crate) fn drifts(&self) -> bool {
        // The level that a Brownian bridge exceeds with probability SIGNIFICANT, shared out among the entries.
        let limit = (0.5 * (2.0 * self.deviations.cols() as f64 / SIGNIFICANT).ln()).sqrt();
        (0..self.deviations.cols()).any(|j| {
            let (parts, mut sum) = (Matrix::column(&self.deviations.col(j)[1..]), 0.0);
            parts.flat().iter().any(|part| {
                sum += part;
                sum.abs() > limit * parts.norm()
            })
        })
    }

    /// The error of `share`·other + (1 − `share`)·self, where one of the two is right and they differ by `gap`.
    pub(super) fn mixed(mut self, share: f64, other: &Self, gap: &Matrix) -> Self {
        self.deviations = self.deviations * (1.0 - share) + &other.deviations * share;
        self.column_shape = self.column_shape * (1.0 - share) + &other.column_shape * share;
        axpy(self.deviations.row_mut(0), (share * (1.0 - share)).sqrt(), gap.flat());
        self
    }
}

/// Half the width of each column's 95% interval.
pub(crate) fn margins(deviations: &Matrix) -> Vec<f64> {
    let quantile = quantile_95(deviations.rows() - 1);
    (0..deviations.cols()).map(|j| quantile * Matrix::column(&deviations.col(j)).norm()).collect()
}

/// Student's two-sided 95% quantile for an error that was estimated from `blocks` blocks, by its Cornish-Fisher series.
pub(crate) fn quantile_95(blocks: usize) -> f64 {
    let inverse = 1.0 / (blocks.max(3) - 1) as f64;
    1.959_964 + inverse * (2.372_27 + inverse * (2.822_5 + inverse * 2.556))
}

/// The probability that a vector whose mean is zero comes out as far from it as `found`, given its blocks' deviations.
pub(crate) fn p_value(found: &[f64], deviations: &Matrix) -> f64 {
    p_value_within(found, deviations, found.len())
}

/// [`p_value`] for a vector that, like its deviations, can move in only `dimensions` directions.
pub(crate) fn p_value_within(found: &[f64], deviations: &Matrix, dimensions: usize) -> f64 {
    let (entries, freedom) = (dimensions as f64, (deviations.rows().max(4) - 2) as f64);
    let products = if deviations.cols() < deviations.rows() { deviations.gram() } else { deviations.t().gram() };
    let (ratio, numerator, denominator) = if 3.0 * entries <= freedom && deviations.cols() < deviations.rows() {
        // Hotelling's test. The ridge keeps directions that are zero by construction from counting.
        let ridge = 1e-6 * products.trace();
        let Ok(factor) = products.plus_identity(ridge).cholesky() else { return 1.0 };
        let rest = freedom - entries + 1.0;
        (factor.whiten(&Matrix::column(found)).norm().powi(2) * rest / (entries * freedom), entries, rest)
    } else {
        // Too many entries to invert their covariance. The squared length is a weighted sum of χ² variables, and
        // matching its first two moments needs no inverse.
        let mean = products.trace();
        let spread = (products.inner(&products) - mean * mean / freedom) * freedom / (freedom + 1.0);
        let effective = (mean * mean / spread.max(0.0)).clamp(1.0, entries);
        (crate::linalg::dot(found, found) / mean, effective, effective * freedom)
    };
    match FisherSnedecor::new(numerator, denominator) {
        Ok(distribution) if ratio.is_finite() => distribution.sf(ratio),
        _ => 1.0,
    }
}

/// [`p_value`] for moments of `rows` rows that are whitened as if the rows were independent. A misfit that sits in a
/// few blocks inflates their deviations and hides; the χ² test, with a wide allowance for dependence, still sees it.
pub(super) fn moment_p_value(found: &[f64], deviations: &Matrix, rows: usize) -> f64 {
    const ALLOWANCE: f64 = 5.0;
    let statistic = crate::linalg::dot(found, found) * rows as f64 / ALLOWANCE;
    let gross = ChiSquared::new(found.len() as f64).ok().filter(|_| statistic.is_finite());
    p_value(found, deviations).min(gross.map_or(1.0, |distribution| distribution.sf(statistic)))
}
