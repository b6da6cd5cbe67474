//! Everything that actors send each other. Each role has one input type.

use std::sync::Arc;

use super::Recollection;
use crate::clustering::partition::Partition;
use crate::clustering::{Assignment, ModeId, Transition};
use crate::control::{Cost, Plant};
use crate::estimation::ModelEstimate;
use crate::files::Log;
use crate::linalg::{Matrix, Vector, axpy, dot};
use crate::runtime::{Carries, Fault, Message, Reply, Request};

/// What the plant really is from now on. It reaches only the expert, the scoring and `oracle` kinds.
#[derive(Debug, Clone)]
pub struct Truth {
    /// The mode.
    pub mode: ModeId,
    /// Whether a new interval of the schedule begins, as opposed to a drift within one.
    pub switched: bool,
    /// A and B.
    pub plant: Plant,
}

/// How the striatum comes to a cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// A neocortex knows the expert's plant, and answers each cost with a policy until the cost stands.
    Rounds,
    /// The hippocampus gives a gain and a plant per mode, and the striatum fits one cost to them all, once.
    OneFit,
}

/// A cost from the striatum.
#[derive(Debug, Clone)]
pub struct Proposal {
    /// The cost.
    pub cost: Cost,
    /// A gain near its optimum, from which policy iteration can start.
    pub guess: Option<Matrix>,
}

impl From<Cost> for Proposal {
    fn from(cost: Cost) -> Self {
        Self { cost, guess: None }
    }
}

/// The neocortex's answer to a cost.
#[derive(Debug, Clone)]
pub struct Policy {
    /// P.
    pub kernel: Matrix,
    /// K.
    pub gain: Matrix,
}

/// What a controller is told by its plant.
#[derive(Debug)]
pub(crate) enum Percept {
    /// Precedes the state at which it holds.
    Truth { step: u64, truth: Truth },
    /// What it observes, followed by the reference if there is one.
    State { step: u64, state: Vector },
}

/// An input with the probe in it, and the gain behind the rest if the controller has one.
#[derive(Debug)]
pub(crate) struct Action {
    pub step: u64,
    pub input: Vector,
    pub probe: Vector,
    pub gain: Option<Matrix>,
}

#[derive(Debug)]
pub(crate) enum PlantInput {
    Action(Action),
    Reply(Reply),
}

#[derive(Debug)]
pub(crate) enum ClustererInput {
    Truth {
        step: u64,
        truth: Truth,
    },
    Transition {
        step: u64,
        transition: Transition,
    },
    /// A finished log, in place of transitions.
    Log(Arc<Log>),
}

#[derive(Debug)]
pub(crate) enum HippocampusInput {
    Transition {
        step: u64,
        transition: Transition,
    },
    /// The plant as it is, which counts only where the scenario gives it away.
    Truth(Box<Plant>),
    /// Every row's mode in hindsight, after the last transition or with the log that stands for them.
    Modes(Box<Partition>, Option<Arc<Log>>),
}

#[derive(Debug)]
pub(crate) enum NeocortexInput {
    Percept(Percept),
    Transition {
        step: u64,
        transition: Transition,
        assignment: Assignment,
    },
    /// A finished log, in place of a plant.
    Log(Arc<Log>),
    /// Boxed, as its size would slow every other message.
    Cost {
        round: u64,
        proposal: Box<Proposal>,
    },
}

#[derive(Debug)]
pub(crate) enum StriatumInput {
    Memory(Vec<Recollection>),
    /// Precedes the first policy.
    Model(Box<ModelEstimate>),
    Policy {
        round: u64,
        policy: Policy,
    },
}

/// u = −K·x, for a controller that acts by its gain alone.
#[inline]
pub(super) fn feedback(gain: Option<&Matrix>, observation: &[f64]) -> Result<Vector, Fault> {
    match gain {
        Some(gain) if gain.cols() == observation.len() => {
            Ok(Vector::from_fn(gain.rows(), |i| -dot(observation, gain.row(i))))
        }
        Some(gain) => {
            Err(Fault::failed(format!("its gain has {} columns, and must have {}", gain.cols(), observation.len())))
        }
        None => Err(Fault::failed("it has no gain, and so must implement `act`")),
    }
}

impl Action {
    /// Refuses an input of the wrong length or with a non-finite number, which must not reach the plant.
    #[inline]
    pub fn new(step: u64, mut input: Vector, probe: Vector, gain: Option<&Matrix>) -> Result<Self, Fault> {
        if input.len() != probe.len() {
            return Err(Fault::failed(format!("it gave {} inputs, and the plant has {}", input.len(), probe.len())));
        }
        axpy(&mut input, 1.0, &probe);
        if !input.iter().all(|value| value.is_finite()) {
            return Err(Fault::failed("its input to the plant is NaN or infinite"));
        }
        Ok(Self { step, input, probe, gain: gain.cloned() })
    }
}

impl From<Reply> for PlantInput {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

macro_rules! envelope {
    ($($role:ident($input:ty)),*) => {
        /// Any role's input, as the executors carry it.
        #[derive(Debug)]
        pub(crate) enum Envelope {
            $($role($input)),*
        }

        $(impl Carries<$input> for Envelope {
            #[inline]
            fn wrap(message: $input) -> Self {
                Self::$role(message)
            }

            #[inline]
            fn unwrap(self) -> $input {
                let Self::$role(message) = self else { unreachable!("addresses are typed") };
                message
            }
        })*
    };
}

envelope!(
    Plant(PlantInput),
    Expert(Percept),
    Clusterer(ClustererInput),
    Hippocampus(HippocampusInput),
    Neocortex(NeocortexInput),
    Striatum(StriatumInput),
    Port(Request)
);

impl Message for Envelope {
    #[inline]
    fn step(&self) -> u64 {
        use Percept::{State, Truth};
        match self {
            Self::Plant(PlantInput::Action(Action { step, .. }) | PlantInput::Reply(Reply { step, .. }))
            | Self::Expert(Truth { step, .. } | State { step, .. })
            | Self::Clusterer(ClustererInput::Truth { step, .. } | ClustererInput::Transition { step, .. })
            | Self::Hippocampus(HippocampusInput::Transition { step, .. })
            | Self::Neocortex(NeocortexInput::Percept(Truth { step, .. } | State { step, .. }))
            | Self::Neocortex(NeocortexInput::Cost { round: step, .. })
            | Self::Striatum(StriatumInput::Policy { round: step, .. })
            | Self::Port(Request { step, .. }) => *step,
            // It and the next state make the next input together, so a stop has the same step whichever comes last.
            Self::Neocortex(NeocortexInput::Transition { step, .. }) => step + 1,
            Self::Hippocampus(HippocampusInput::Modes(modes, _)) => {
                modes.segments.last().map_or(0, |last| last.end as u64)
            }
            Self::Striatum(StriatumInput::Memory(_) | StriatumInput::Model(_))
            | Self::Hippocampus(HippocampusInput::Truth(_))
            | Self::Clusterer(ClustererInput::Log(_))
            | Self::Neocortex(NeocortexInput::Log(_)) => 0,
        }
    }
}
