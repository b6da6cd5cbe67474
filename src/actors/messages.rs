//! Everything that actors send each other. Each role has one input type.

use crate::clustering::{Assignment, Labels, ModeId, Transition};
use crate::control::{Cost, Plant};
use crate::estimation::{GainEstimate, ModelEstimate};
use crate::linalg::{Matrix, Vector, dot};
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

/// What the hippocampus remembers of one mode.
#[derive(Debug, Clone)]
pub struct Recollection {
    /// The clusterer's name for the mode.
    pub mode: ModeId,
    /// The expert's gain in it.
    pub gain: GainEstimate,
    /// The plant in it, when no neocortex explores that plant.
    pub model: Option<ModelEstimate>,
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
    /// x, followed by the reference if there is one.
    State { step: u64, state: Vector },
}

/// u = −gain·state + probe.
#[derive(Debug)]
pub(crate) struct Action {
    pub step: u64,
    pub input: Vector,
    pub probe: Vector,
    pub gain: Matrix,
}

#[derive(Debug)]
pub(crate) enum PlantInput {
    Action(Action),
    Reply(Reply),
}

#[derive(Debug)]
pub(crate) enum ClustererInput {
    Truth { step: u64, truth: Truth },
    Transition { step: u64, transition: Transition },
}

#[derive(Debug)]
pub(crate) enum HippocampusInput {
    Transition {
        step: u64,
        transition: Transition,
    },
    /// Every step's mode in hindsight, after the last transition.
    Relabelled(Labels),
}

#[derive(Debug)]
pub(crate) enum NeocortexInput {
    Percept(Percept),
    Transition {
        step: u64,
        transition: Transition,
        assignment: Assignment,
    },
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

impl Action {
    /// Refuses a gain that would put a wrong shape or a non-finite number into the plant.
    #[inline]
    pub fn new(step: u64, gain: &Matrix, state: &[f64], probe: Vector) -> Result<Self, Fault> {
        if gain.shape() != (probe.len(), state.len()) {
            return Err(Fault::failed(format!(
                "its gain is {}×{}, and must be {}×{}",
                gain.rows(),
                gain.cols(),
                probe.len(),
                state.len()
            )));
        }
        let input = Vector::from_fn(probe.len(), |i| probe[i] - dot(state, gain.row(i)));
        if !input.iter().all(|value| value.is_finite()) {
            return Err(Fault::failed("its input to the plant is NaN or infinite"));
        }
        Ok(Self { step, input, probe, gain: gain.clone() })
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
            Self::Hippocampus(HippocampusInput::Relabelled(labels)) => labels.end(),
            Self::Striatum(StriatumInput::Memory(_) | StriatumInput::Model(_)) => 0,
        }
    }
}
