//! The clusterer: says which mode each transition belongs to.

mod actor;
mod kinds;

pub(crate) use actor::{ClustererActor, Findings, Listener};
pub(crate) use kinds::Single;
pub(super) use kinds::register;

use super::Truth;
use crate::clustering::partition::Partition;
use crate::clustering::{Assignment, ModeEvent, Transition};
use crate::estimation::Samples;
use crate::runtime::Fault;

/// The clusterer's role.
pub trait Clusterer: Send {
    /// Assigns one transition.
    fn observe(&mut self, transition: &Transition) -> Result<Assignment, Fault>;

    /// After the last transition: the events that settle the open segment. Without them it keeps its last label.
    fn finish(&mut self) -> Vec<ModeEvent> {
        Vec::new()
    }

    /// The modes of a finished log. By default it [`observe`](Self::observe)s the rows in turn, and its labels count as
    /// they stand at the end.
    fn partition(&mut self, samples: &Samples) -> Result<Partition, Fault> {
        actor::play_back(self, samples)
    }

    /// Whether it is an oracle, to be told the truth.
    fn needs_truth(&self) -> bool {
        false
    }

    /// The truth, before the first transition for which it holds.
    fn reveal(&mut self, _truth: &Truth) {}
}
