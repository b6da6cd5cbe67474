//! The built-in ways to answer a cost.

use super::Critic;
use crate::actors::{Policy, Proposal};
use crate::control::{Cost, Lqr, Lyapunov, Plant, QFunction, lqr};
use crate::estimation::{Estimator, ModelEstimate, QSolution, Reduction, Samples, estimate_model};
use crate::linalg::Matrix;
use crate::runtime::Fault;

fn no_policy(cause: impl std::fmt::Display) -> Fault {
    Fault::diverged(format!("the proposed cost has no stabilising optimum: {cause}"))
}

/// Solves the Riccati equation on a model.
#[derive(Default)]
pub(super) struct RiccatiCritic {
    /// Set beforehand by an oracle; otherwise identified.
    pub plant: Option<Plant>,
}

impl Critic for RiccatiCritic {
    fn review(&mut self, samples: &Samples) -> Result<ModelEstimate, Fault> {
        let model = match self.plant.take() {
            Some(plant) => ModelEstimate::exact(plant),
            None => estimate_model(samples, Estimator::Auto)?,
        };
        self.plant = Some(model.plant.clone());
        Ok(model)
    }

    fn evaluate(&mut self, proposal: &Proposal) -> Result<Policy, Fault> {
        let plant = self.plant.as_ref().expect("the samples were reviewed first");
        if let Some(policy) = proposal.guess.as_ref().and_then(|guess| confirm(plant, &proposal.cost, guess)) {
            return Ok(policy);
        }
        let Lqr { kernel, gain, .. } = lqr(plant, &proposal.cost).map_err(no_policy)?;
        Ok(Policy { kernel, gain })
    }
}

/// A stabilising gain that one step of policy iteration leaves where it is, is the optimum.
fn confirm(plant: &Plant, cost: &Cost, guess: &Matrix) -> Option<Policy> {
    let kernel =
        Lyapunov::new(&plant.discounted(cost.discount).closed_loop(guess), plant.domain)?.solve(&cost.under(guess));
    let gain = QFunction::of_model(plant, cost, &kernel).gain().ok()?;
    (guess.relative_error(&gain) <= 1e-8).then_some(Policy { kernel, gain })
}

/// Runs policy iteration on the reduced samples. The model serves only to see that the loop has gone unstable.
#[derive(Default)]
pub(super) struct BellmanCritic {
    learnt: Option<(Reduction, Plant)>,
}

impl Critic for BellmanCritic {
    fn review(&mut self, samples: &Samples) -> Result<ModelEstimate, Fault> {
        let model = estimate_model(samples, Estimator::Auto)?;
        self.learnt = Some((Reduction::from_samples(samples)?, model.plant.clone()));
        Ok(model)
    }

    fn evaluate(&mut self, Proposal { cost, guess }: &Proposal) -> Result<Policy, Fault> {
        let (reduction, plant) = self.learnt.as_ref().expect("the samples were reviewed first");
        let solution = match guess {
            Some(guess) => reduction.policy_iteration(cost, guess),
            None => reduction.value_iteration(cost),
        };
        let QSolution { kernel, gain, .. } = solution.map_err(no_policy)?;
        if !plant.discounted(cost.discount).is_stabilised_by(&gain) {
            return Err(no_policy("Q-learning's gain destabilises the plant"));
        }
        Ok(Policy { kernel, gain })
    }
}
