//! The error of an estimate, carried as the contributions of independent blocks of rows.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::linalg::{Matrix, axpy};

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
    /// The covariance of the estimate's entries, taken row after row.
    pub fn covariance(&self) -> Matrix {
        self.deviations.gram()
    }

    /// Half the width of each entry's 95% interval.
    pub fn margin(&self) -> Matrix {
        Matrix::from_flat(self.row_shape.rows(), self.column_shape.rows(), margins(&self.deviations))
    }

    /// The deviations, each in the estimate's shape.
    pub(crate) fn each(&self) -> impl Iterator<Item = Matrix> {
        let (rows, cols) = (self.row_shape.rows(), self.column_shape.rows());
        (0..self.deviations.rows()).map(move |b| Matrix::from_flat(rows, cols, self.deviations.row(b)))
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

/// The probability that a vector whose mean is zero comes out as long as `found`, given its blocks' deviations.
///
/// The squared length is a weighted sum of χ² variables. Matching its first two moments needs no inverse covariance,
/// and so works with more entries than blocks.
pub(crate) fn p_value(found: &[f64], deviations: &Matrix) -> f64 {
    let products = if deviations.cols() < deviations.rows() { deviations.gram() } else { deviations.t().gram() };
    let (mean, freedom) = (products.trace(), (deviations.rows().max(4) - 2) as f64);
    let spread =
        (products.inner(&products) - mean * mean / freedom) * freedom * freedom / ((freedom - 1.0) * (freedom + 2.0));
    let effective = (mean * mean / spread.max(0.0)).clamp(1.0, found.len().max(1) as f64);
    let ratio = crate::linalg::dot(found, found) / mean;
    match FisherSnedecor::new(effective, effective * freedom) {
        Ok(distribution) if ratio.is_finite() => distribution.sf(ratio),
        _ => 1.0,
    }
}
