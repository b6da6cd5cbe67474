//! The neocortex: probes and controls its plant, and tells the striatum what a cost leads to.

mod actor;
mod baselines;
mod critics;
mod learners;
mod probe;

pub(crate) use actor::NeocortexActor;
pub(crate) use baselines::Oracle;
pub(crate) use probe::{Probe, ProbeShape};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Policy, Proposal, Registry, Truth};
use crate::clustering::{Assignment, Transition};
use crate::control::Cost;
use crate::estimation::{ModelEstimate, Samples};
use crate::linalg::Matrix;
use crate::runtime::Fault;

/// The neocortex's role. Its input to the plant is u = −K·X + probe, where X is the state, followed by the reference
/// if there is one.
pub trait Neocortex: Send {
    /// The cost to minimise. It comes once, before everything else.
    fn begin(&mut self, cost: &Cost) -> Result<(), Fault>;

    /// K, for the coming step.
    fn gain(&self) -> &Matrix;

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

/// What a neocortex does for the striatum, once it has explored the expert's plant.
pub trait Critic {
    /// Goes over all its samples, and identifies the plant.
    fn review(&mut self, samples: &Samples) -> Result<ModelEstimate, Fault>;

    /// The kernel and gain that are optimal for a cost, which may be indefinite.
    fn evaluate(&mut self, proposal: &Proposal) -> Result<Policy, Fault>;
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
