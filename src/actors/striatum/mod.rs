//! The striatum: turns the gap between the expert's gain and the neocortex's into a new cost.

mod actor;
mod kinds;

pub(crate) use actor::StriatumActor;
pub(super) use kinds::register;
use serde::{Deserialize, Serialize};

use super::{Context, Policy, Proposal, Recollection};
use crate::control::Cost;
use crate::estimation::ModelEstimate;
use crate::files::{InputError, MatrixSpec, Shape};
use crate::inverse::{CostFit, InputWeight, Observation};
use crate::linalg::Matrix;
use crate::runtime::Fault;

/// What the striatum knows in one round.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// The round, from 0.
    pub round: u64,
    /// The cost so far: S⁰ with the known R and discount in round 0, and then the last one proposed.
    pub cost: &'a Cost,
    /// What is known of R. A kind that can't fit an unknown one should say so.
    pub input_weight: &'a InputWeight,
    /// The expert's gain and samples in each mode, the longest first; never empty.
    pub memory: &'a [Recollection],
    /// The neocortex's model, and its answer to `cost`, if it explored the expert's plant. Otherwise each
    /// recollection has a model, and there is only round 0.
    pub neocortex: Option<(&'a ModelEstimate, &'a Policy)>,
}

impl Evidence<'_> {
    /// Each mode's gain with its plant, which is the neocortex's where the hippocampus has none.
    pub fn observations(&self) -> Vec<Observation> {
        let observed = |mode: &Recollection| {
            let model = mode.model.as_ref().or(self.neocortex.map(|(model, _)| model))?;
            Some(Observation {
                plant: model.plant.clone(),
                gain: mode.gain.gain.clone(),
                gain_uncertainty: mode.gain.uncertainty.clone(),
                plant_uncertainty: model.uncertainty.clone(),
            })
        };
        self.memory.iter().filter_map(observed).collect()
    }
}

/// One step on the way to a cost.
#[derive(Debug, Clone, PartialEq)]
pub struct Iterate {
    /// The diagonal of S.
    pub weights: Vec<f64>,
    /// The distance of its gain from the expert's measured one, relative to the latter.
    pub gain_error: f64,
}

/// The striatum's role.
pub trait Striatum: Send {
    /// The next cost, or `None` once the current one stands.
    fn revise(&mut self, evidence: Evidence<'_>) -> Result<Option<Proposal>, Fault>;

    /// Whether it can't work without a neocortex on the expert's plant.
    fn needs_policy(&self) -> bool {
        true
    }

    /// The fit behind its cost, if it came from [`fit_cost`](crate::inverse::fit_cost) on the
    /// [observations](Evidence::observations). `infer` takes the intervals from that, and otherwise gives none.
    fn fit(&self) -> Option<&CostFit> {
        None
    }

    /// The start and the steps of a kind that iterates within a round. By default they are the fit's, or else the rounds.
    fn iterates(&self) -> Option<Vec<Iterate>> {
        Some(self.fit()?.history.iter().map(|step| Iterate::new(&step.state_weight, step.misfit)).collect())
    }

    /// What the user should know about its cost.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Iterate {
    fn new(state_weight: &Matrix, gain_error: f64) -> Self {
        Self { weights: state_weight.diagonal().to_vec(), gain_error }
    }
}

/// What every kind of striatum can be given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StriatumSettings {
    /// S⁰.
    pub initial_weight: MatrixSpec,
    pub max_rounds: u64,
}

impl Default for StriatumSettings {
    fn default() -> Self {
        Self { initial_weight: MatrixSpec::Scalar(1.0), max_rounds: 20_000 }
    }
}

impl StriatumSettings {
    /// The cost of round 0: S⁰, with what is `known` of the rest.
    pub fn start(&self, known: &Cost, context: &Context<'_>) -> Result<Cost, InputError> {
        let state_weight = context.matrix("initial_weight", &self.initial_weight, Shape::Weight(context.states))?;
        context.require(state_weight.is_positive_definite(), "initial_weight", "a positive definite weight")?;
        Ok(Cost { state_weight, cross_weight: None, ..known.clone() })
    }
}
