//! The cost update of Perrusquía and Guo (2022): a step on the kernel, and the state weight that goes with it.

use serde::{Deserialize, Serialize};

use crate::control::{Cost, Plant, greedy_gain, inverse_riccati};
use crate::linalg::{LinalgError, Matrix};

/// The direction of the step P ← P + α(G + G'), with D = K̂e − K, F = A − B·K and L = R + B'P·B.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GradientRule {
    /// G = −D'L⁻¹B'F: the paper's (26) with the opposite sign, which gives its published results.
    #[default]
    Published,
    /// G = D'L⁻¹B'F: (26) as printed, which diverges.
    Printed,
    /// G = B·L⁻¹D·F': the true descent direction of ‖D‖².
    Descent,
}

/// The paper's update of the state weight.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GradientStep {
    /// The direction.
    pub rule: GradientRule,
    /// The step size α.
    pub rate: f64,
    /// Whether to add the change in the paper's (27) to S, instead of setting S to (27). The two agree without noise;
    /// with it, only the increment keeps the disagreement between model and kernel out of S.
    pub incremental: bool,
}

/// The outcome of a [`GradientStep`].
#[derive(Debug, Clone, PartialEq)]
pub struct GradientUpdate {
    /// The next S, which may be indefinite.
    pub state_weight: Matrix,
    /// The stepped kernel, which solves the Riccati equation for that S.
    pub kernel: Matrix,
    /// Its gain: the best start for policy iteration on the next cost.
    pub gain: Matrix,
}

impl GradientStep {
    /// Moves `cost`, under which the learner has `kernel` and `gain` on the discrete-time `plant`, towards `expert_gain`.
    pub fn apply(
        &self,
        plant: &Plant,
        cost: &Cost,
        kernel: &Matrix,
        gain: &Matrix,
        expert_gain: &Matrix,
    ) -> Result<GradientUpdate, LinalgError> {
        let plant = plant.discounted(cost.discount);
        let (k, l) = greedy_gain(&plant, &cost.input_weight, kernel)?;
        let (pull, f) = (l.solve(&(expert_gain - gain))?, plant.closed_loop(&k));
        let (g, sign) = match self.rule {
            GradientRule::Published => (pull.t_mul(&plant.b.t_mul(&f)), -1.0),
            GradientRule::Printed => (pull.t_mul(&plant.b.t_mul(&f)), 1.0),
            GradientRule::Descent => (&plant.b * pull.mul_t(&f), 1.0),
        };
        let stepped = g.symmetrised() * (2.0 * sign * self.rate) + kernel;
        let (next_gain, _) = greedy_gain(&plant, &cost.input_weight, &stepped)?;
        let mut state_weight = inverse_riccati(&plant, &stepped, &next_gain);
        if self.incremental {
            state_weight = state_weight - inverse_riccati(&plant, kernel, &k) + &cost.state_weight;
        }
        Ok(GradientUpdate { state_weight, kernel: stepped, gain: next_gain })
    }
}
