//! What a controller is asked to do.

use crate::control::{Cost, Lqr, Plant, QFunction, lqr};
use crate::linalg::Matrix;

/// A cost, and the dynamics F of the reference if there is one to follow.
#[derive(Debug, Clone)]
pub struct ControlTask {
    pub(crate) cost: Cost,
    reference: Option<Matrix>,
    definite: bool,
}

impl ControlTask {
    /// To regulate under `cost`, or to follow r' = `reference`·r.
    pub fn new(cost: Cost, reference: Option<Matrix>) -> Self {
        Self { definite: cost.joint_weight().is_positive_definite(), cost, reference }
    }

    /// The gain that does nothing.
    pub fn zero_gain(&self) -> Matrix {
        let states = self.cost.state_weight.rows() + self.reference.as_ref().map_or(0, Matrix::rows);
        Matrix::zeros(self.cost.input_weight.rows(), states)
    }

    /// The optimal Q-function on a plant, and the regulator's kernel.
    pub fn solve(&self, plant: &Plant) -> Option<(QFunction, Matrix)> {
        let Lqr { kernel, .. } =
            if self.definite { Lqr::of_definite(plant, &self.cost)? } else { lqr(plant, &self.cost).ok()? };
        Some((self.with_reference(QFunction::of_model(plant, &self.cost, &kernel), plant)?, kernel))
    }

    /// The optimal gain on a plant, if it has one.
    pub fn optimal_gain(&self, plant: &Plant) -> Option<Matrix> {
        self.solve(plant)?.0.gain().ok()
    }

    /// Extends a regulator's Q-function to the reference.
    pub fn with_reference(&self, regulator: QFunction, plant: &Plant) -> Option<QFunction> {
        match &self.reference {
            Some(dynamics) => regulator.tracking(plant, &self.cost, dynamics),
            None => Some(regulator),
        }
    }
}
