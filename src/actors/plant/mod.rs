//! The plant: dynamics from its kind; sensors, input limits, trials and the reference from its actor.

mod actor;
mod journal;
mod linear;
mod process;
mod record;
mod schedule;

pub(crate) use actor::{Course, Driver, PlantActor, PlantLinks, Reference};
pub(crate) use journal::{Expense, Journal};
pub(crate) use linear::dispersed;
pub use record::RecordedStep;
pub(crate) use record::StepRecord;
use serde::{Deserialize, Serialize};

use super::{Context, Registry, Truth};
use crate::clustering::KnownModel;
use crate::files::InputError;
use crate::linalg::Vector;
use crate::runtime::{Fault, Port};

/// A plant's answer to a reset or an input.
#[derive(Debug)]
pub enum Response {
    /// The new state.
    State(Vector),
    /// A line for the plant's [port](Simulator::port), whose reply goes to [`Simulator::read`].
    Ask(String),
}

/// The plant's role: it steps, and is observed. It need not be linear.
pub trait Simulator: Send {
    /// The numbers of states and inputs.
    fn size(&self) -> (usize, usize);

    /// Starts a trial.
    fn reset(&mut self) -> Result<Response, Fault>;

    /// Applies an input at a state, for one step.
    fn advance(&mut self, state: &[f64], input: &[f64]) -> Result<Response, Fault>;

    /// The number of its outputs, if its sensors give those and not the state. The cost is on the state all the same.
    fn outputs(&self) -> Option<usize> {
        None
    }

    /// Those outputs at a state, before the sensor noise.
    fn observe(&mut self, state: &[f64]) -> Vector {
        state.into()
    }

    /// The modes as designed, for a plant that is linear. Only such a plant can serve an `lqr` expert or an `oracle`,
    /// or be scored against the optimum, and it must then answer [`truth`](Self::truth) at step 0.
    fn modes(&self) -> &[KnownModel] {
        &[]
    }

    /// Called once before each step: what the plant is at that step, if that has changed.
    fn truth(&mut self, _step: u64) -> Option<Truth> {
        None
    }

    /// How many steps its schedule lasts, if it has one.
    fn scheduled_steps(&self) -> Option<u64> {
        None
    }

    /// The mean length of an interval of its schedule, in steps.
    fn mean_stay(&self) -> f64 {
        f64::INFINITY
    }

    /// Whether it stays in one mode.
    fn is_constant(&self) -> bool {
        self.modes().len() <= 1
    }

    /// The time that one step stands for.
    fn dt(&self) -> Option<f64> {
        None
    }

    /// The outside program that it talks to.
    fn port(&self) -> Option<Port> {
        None
    }

    /// The state in a line from that program.
    fn read(&mut self, _line: &str) -> Result<Vector, Fault> {
        Err(Fault::failed("this kind of plant reads no replies"))
    }
}

/// What every kind of plant can be given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PlantSettings {
    /// The standard deviation of the noise on each measured state.
    pub sensor_noise: f64,
    /// Each input is clipped to ± this.
    pub input_limit: Option<f64>,
    /// A state of larger norm ends the run as diverged.
    pub state_limit: f64,
}

impl Default for PlantSettings {
    fn default() -> Self {
        Self { sensor_noise: 0.0, input_limit: None, state_limit: 1e6 }
    }
}

impl PlantSettings {
    pub fn check(&self, context: &Context<'_>) -> Result<(), InputError> {
        context.require(self.sensor_noise >= 0.0, "sensor_noise", "a standard deviation, 0 or more")?;
        context.require(self.input_limit.is_none_or(|limit| limit > 0.0), "input_limit", "a number over 0")?;
        // Q-learning sums fourth powers of the state.
        context.require(
            self.state_limit > 0.0 && self.state_limit <= 1e50,
            "state_limit",
            "a number over 0, and at most 1e50",
        )
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register::<dyn Simulator, _>(
        "linear",
        "x' = A x + B u + w, in one mode, switching or drifting",
        |settings, context| Ok(Box::new(linear::Linear::new(settings, context)?)),
    );
    registry.register::<dyn Simulator, _>(
        "process",
        "another program, over JSON lines; needs --allow-process",
        |settings, context| Ok(Box::new(process::Process::new(settings, context)?)),
    );
}
