//! The algebra that all regressions share: least squares and instruments, from second moments.

use super::regression::whitener;
use crate::linalg::{Dense, Dim, Gram, LinalgError, Matrix, Vector};

/// Θ' = E[X·X']⁻¹E[X·t'], the least-squares solution of t = Θ·X + ε.
#[inline(always)]
pub(crate) fn regress<P: Dim, Q: Dim>(
    regressors: &Dense<P, P>,
    cross: &Dense<P, Q>,
) -> Result<Dense<P, Q>, LinalgError> {
    if P::CONSTANT {
        return regressors.solve(cross);
    }
    // Among many regressors, such as products of states, their units would decide the pivots.
    let scales = Vector::from_fn(regressors.rows(), |i| regressors[(i, i)].max(f64::MIN_POSITIVE).sqrt().recip());
    regressors.scaled(|i| scales[i], |_| 1.0).solve(&cross.scaled(|i| scales[i], |_| 1.0))
}

/// What instruments z predict of some variables s: ŝ = E[s·z']E[z·z']⁻¹z. To [`regress`] on the moments of ŝ is
/// two-stage least squares, which noise in s does not bias unless it is correlated with z.
pub(crate) struct FirstStage {
    /// W, for which W·z has unit covariance.
    whitener: Matrix,
    /// E[W·z·s'].
    loadings: Matrix,
}

impl FirstStage {
    /// From E[z·z'], which may be singular, and E[z·s'].
    pub fn new(instruments: &Matrix, cross: &Matrix) -> Result<Self, LinalgError> {
        let whitener = whitener(instruments, instruments)?;
        Ok(Self { loadings: &whitener * cross, whitener })
    }

    /// From a Gram matrix of [s; z], where z starts at `first`.
    pub fn of_gram(gram: &Gram, first: usize) -> Result<Self, LinalgError> {
        Self::new(&gram.block(first..gram.size(), first..gram.size()), &gram.block(first..gram.size(), 0..first))
    }

    /// E[ŝ·ŝ'].
    pub fn moments(&self) -> Matrix {
        self.loadings.gram()
    }

    /// The C with ŝ = C·z.
    pub fn coefficients(&self) -> Matrix {
        self.loadings.t_mul(&self.whitener)
    }
}
