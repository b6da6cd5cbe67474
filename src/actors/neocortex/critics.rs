//! The built-in ways to answer a cost.

use super::{Critic, Review};
use crate::actors::{Policy, Proposal, Refusal};
use crate::control::{Cost, Lqr, Lyapunov, Plant, QFunction, lqr};
use crate::estimation::{ModelEstimate, QBlocks, QSolution, Reduction, Selection, margins};
use crate::files::Log;
use crate::linalg::Matrix;
use crate::runtime::Fault;

const REVIEWED: &str = "the samples are reviewed first";

/// Identifies the plant, and solves its Riccati equation.
#[derive(Debug, Default)]
pub struct RiccatiCritic {
    model: Option<ModelEstimate>,
    is_told: bool,
}

impl RiccatiCritic {
    /// A critic that knows the plant, and needs no samples.
    pub fn knowing(plant: Plant) -> Self {
        Self { model: Some(ModelEstimate::exact(plant)), is_told: true }
    }
}

impl Critic for RiccatiCritic {
    fn review(&mut self, log: &Log) -> Result<Review, Fault> {
        let told = self.model.take().filter(|_| self.is_told);
        let review = told.map_or_else(|| Review::of(log), |model| Ok(model.into()))?;
        self.model = Some(review.model.clone());
        Ok(review)
    }

    fn evaluate(&mut self, proposal: &Proposal) -> Result<Policy, Fault> {
        let plant = &self.model.as_ref().expect(REVIEWED).plant;
        if let Some(policy) = proposal.guess.as_ref().and_then(|guess| confirm(plant, &proposal.cost, guess)) {
            return Ok(policy);
        }
        let Lqr { kernel, gain, .. } = lqr(plant, &proposal.cost).map_err(Fault::diverged)?;
        Ok(Policy { kernel, gain })
    }

    fn margin(&self, cost: &Cost, gain: &Matrix) -> Result<Option<Matrix>, Fault> {
        let ModelEstimate { plant, uncertainty, .. } = self.model.as_ref().expect(REVIEWED);
        let Some(error) = uncertainty else { return Ok(Some(Matrix::zeros(gain.rows(), gain.cols()))) };
        let mut deviations = Matrix::zeros(error.deviations.rows(), gain.flat().len());
        for (b, change) in error.each().enumerate() {
            let moved = lqr(&Plant::from_theta(&(plant.theta() + change)), cost).map_err(Fault::diverged)?.gain - gain;
            deviations.row_mut(b).copy_from_slice(moved.flat());
        }
        Ok(Some(Matrix::from_flat(gain.rows(), gain.cols(), margins(&deviations))))
    }
}

/// A stabilising gain that one step of policy iteration leaves where it is, is the optimum.
fn confirm(plant: &Plant, cost: &Cost, guess: &Matrix) -> Option<Policy> {
    let kernel =
        Lyapunov::new(&plant.discounted(cost.discount).closed_loop(guess), plant.domain)?.solve(&cost.under(guess));
    let gain = QFunction::of_model(plant, cost, &kernel).gain().ok()?;
    (guess.relative_error(&gain) <= 1e-8).then_some(Policy { kernel, gain })
}

/// Runs policy iteration on the reduced samples. The model only tells of the sensor noise, the point of rest, and
/// whether the loop has gone unstable.
#[derive(Default)]
pub struct BellmanCritic {
    learnt: Option<(Reduction, QBlocks, ModelEstimate)>,
}

impl Critic for BellmanCritic {
    fn review(&mut self, log: &Log) -> Result<Review, Fault> {
        let selection = Selection::without_glitches(&log.samples, &log.samples.runs);
        let review = Review::of_selection(log, &selection)?;
        let blocks =
            QBlocks::new(selection.rows(&log.samples), [&review.rest_state, &review.rest_input], &review.model);
        let blocks = blocks.map_err(Refusal::from)?;
        self.learnt = Some((blocks.reduction(None).map_err(Refusal::from)?, blocks, review.model.clone()));
        Ok(review)
    }

    fn margin(&self, cost: &Cost, gain: &Matrix) -> Result<Option<Matrix>, Fault> {
        let (_, blocks, model) = self.learnt.as_ref().expect(REVIEWED);
        Ok(Some(match model.uncertainty {
            Some(_) => blocks.margin(cost, gain).map_err(Refusal::from)?,
            None => Matrix::zeros(gain.rows(), gain.cols()),
        }))
    }

    fn evaluate(&mut self, Proposal { cost, guess }: &Proposal) -> Result<Policy, Fault> {
        let (reduction, _, ModelEstimate { plant, .. }) = self.learnt.as_ref().expect(REVIEWED);
        let solution = match guess {
            Some(guess) => reduction.policy_iteration(cost, guess),
            None => reduction.value_iteration(cost),
        };
        let QSolution { kernel, gain, .. } = solution.map_err(Fault::diverged)?;
        if !plant.discounted(cost.discount).is_stabilised_by(&gain) {
            return Err(Fault::diverged("Q-learning's gain destabilises the plant"));
        }
        Ok(Policy { kernel, gain })
    }
}
