//! The striatum: turns the gap between the expert's gain and the neocortex's into a new cost.

mod actor;
mod kinds;

pub(crate) use actor::StriatumActor;
pub(super) use kinds::register;
use serde::{Deserialize, Serialize};

use super::{Policy, Proposal, Recollection};
use crate::control::Cost;
use crate::estimation::ModelEstimate;
use crate::files::MatrixSpec;
use crate::linalg::Matrix;
use crate::runtime::Fault;

/// What the striatum knows in one round.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// The round, from 0.
    pub round: u64,
    /// The cost so far: S⁰ with the known R and discount in round 0, and then the last one proposed.
    pub cost: &'a Cost,
    /// The expert's gain in each mode, never empty.
    pub memory: &'a [Recollection],
    /// The neocortex's model, and its answer to `cost`, if it explored the expert's plant. Otherwise each
    /// recollection has a model, and there is only round 0.
    pub neocortex: Option<(&'a ModelEstimate, &'a Policy)>,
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

    /// The start and the steps of a kind that iterates within a round. By default the rounds are the iterations.
    fn iterates(&self) -> Option<Vec<Iterate>> {
        None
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
