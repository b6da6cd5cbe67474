//! The neocortex: probes and controls its plant, and tells the striatum what a cost leads to.

mod actor;
mod baselines;
mod critics;
mod learners;
mod probe;
mod review;

pub(crate) use actor::{Lesson, NeocortexActor};
pub(crate) use baselines::Oracle;
pub use critics::{BellmanCritic, RiccatiCritic};
pub use learners::MAX_Q_LEARNING_COLUMNS;
pub(crate) use probe::{Probe, ProbeShape};
pub use review::Review;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::feedback;
use super::{Policy, Proposal, Registry, Truth};
use crate::clustering::{Assignment, Transition};
use crate::control::Cost;
use crate::files::Log;
use crate::linalg::{Matrix, Vector};
use crate::runtime::Fault;

/// The neocortex's role. Its actor adds the probe. Implement [`act`](Self::act), [`gain`](Self::gain) or both.
///
/// On a finished log its [`critic`](Self::critic) answers. A kind without one observes the rows in turn, and its last
/// gain is the answer.
pub trait Neocortex: Send {
    /// The cost to minimise. It comes once, before everything else.
    fn begin(&mut self, _cost: &Cost) -> Result<(), Fault> {
        Ok(())
    }

    /// The input at an observation, which ends with the reference if there is one; by default −K·observation.
    fn act(&mut self, _step: u64, observation: &[f64]) -> Result<Vector, Fault> {
        feedback(self.gain(), observation)
    }

    /// K, if it has a linear law. The metrics on gains apply only then.
    fn gain(&self) -> Option<&Matrix> {
        None
    }

    /// Learns from a transition.
    fn observe(&mut self, _transition: &Transition, _assignment: &Assignment) -> Result<(), Fault> {
        Ok(())
    }

    /// The standard deviation that it wants for an `adaptive` probe on one input; `floor` is the scenario's size.
    fn probe_size(&self, _input: usize, _floor: f64) -> f64 {
        0.0
    }

    /// Whether it is an oracle, to be told the truth.
    fn needs_truth(&self) -> bool {
        false
    }

    /// The truth, before the first step at which it holds.
    fn reveal(&mut self, _truth: &Truth) -> Result<(), Fault> {
        Ok(())
    }

    /// Its part in cost inference. A scenario that needs one is refused for a kind that has none.
    fn critic(&mut self) -> Option<&mut dyn Critic> {
        None
    }
}

/// What a neocortex makes of finished samples: those of a log, or its own once it has explored the expert's plant.
pub trait Critic {
    /// Goes over the samples, and identifies the plant.
    fn review(&mut self, log: &Log) -> Result<Review, Fault>;

    /// The kernel and gain that are optimal for a cost, which may be indefinite.
    fn evaluate(&mut self, proposal: &Proposal) -> Result<Policy, Fault>;

    /// Half the width of the 95% intervals of the `gain` with which it answered `cost`, if it can tell.
    fn margin(&self, _cost: &Cost, _gain: &Matrix) -> Result<Option<Matrix>, Fault> {
        Ok(None)
    }
}

/// What every kind of neocortex can be given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NeocortexSettings {
    pub trials: u64,
    /// Per trial; by default the plant's schedule, or 100.
    pub steps: Option<u64>,
    pub probe: ProbeShape,
    /// By default 1, or 0.001 as the floor of an adaptive probe.
    pub probe_size: Option<f64>,
    /// The number of one of the plant's modes, or a model.
    pub nominal: Option<Value>,
    pub nominal_noise: Option<f64>,
}

impl Default for NeocortexSettings {
    fn default() -> Self {
        Self {
            trials: 1,
            steps: None,
            probe: ProbeShape::Adaptive,
            probe_size: None,
            nominal: None,
            nominal_noise: None,
        }
    }
}

pub(super) fn register(registry: &mut Registry) {
    learners::register(registry);
    baselines::register(registry);
}
