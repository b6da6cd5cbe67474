//! The clusterer's actor.

use super::Clusterer;
use crate::actors::messages::{ClustererInput, Envelope, HippocampusInput, NeocortexInput};
use crate::clustering::{Assignment, Filing, Labels, ModeEvent, ModeId};
use crate::runtime::{Actor, Address, Fault, Outbox};

/// Who learns from the clustered transitions.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Listener {
    Hippocampus(Address<HippocampusInput>),
    Neocortex(Address<NeocortexInput>),
}

/// What a clusterer said over a run.
#[derive(Debug, Clone, Default)]
pub(crate) struct Findings {
    /// Each step's label when it was given.
    pub live: Labels,
    /// Each step's label after resets and merges.
    pub hindsight: Labels,
    /// The steps at which it reset.
    pub resets: Vec<u64>,
    /// (step, mode, weight) of every responsibility over 1%, if recorded.
    pub responsibilities: Option<Vec<(u64, ModeId, f64)>>,
}

impl Findings {
    #[inline]
    fn note(&mut self, step: u64, assignment: &Assignment) {
        self.live.extend_to(step + 1, Some(assignment.label));
        for event in &assignment.events {
            self.hindsight.apply(event, step + 1);
            self.resets.extend(matches!(event, ModeEvent::Reset { .. }).then_some(step));
        }
        if assignment.filing == Filing::Now {
            self.hindsight.extend_to(step + 1, Some(assignment.label));
        }
        if let Some(recorded) = &mut self.responsibilities {
            let visible = assignment.responsibilities.iter().filter(|(_, weight)| *weight > 0.01);
            recorded.extend(visible.map(|(mode, weight)| (step, mode, weight)));
        }
    }

    /// Gives the open segment its last label, unless an event has settled it.
    pub fn settle(&mut self) {
        if let Some(last) = self.live.stretches().last() {
            self.hindsight.extend_to(last.end, last.mode);
        }
    }
}

pub(crate) struct ClustererActor {
    kind: Box<dyn Clusterer>,
    listener: Listener,
    steps: u64,
    pub findings: Findings,
}

impl ClustererActor {
    pub fn new(kind: Box<dyn Clusterer>, listener: Listener, steps: u64, record: bool) -> Self {
        Self {
            kind,
            listener,
            steps,
            findings: Findings { responsibilities: record.then(Vec::new), ..Findings::default() },
        }
    }
}

impl Actor<Envelope> for ClustererActor {
    type Input = ClustererInput;

    fn handle(&mut self, input: ClustererInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let (step, transition) = match input {
            ClustererInput::Transition { step, transition } => (step, transition),
            ClustererInput::Truth { truth, .. } => {
                self.kind.reveal(&truth);
                return Ok(());
            }
        };
        let assignment = self.kind.observe(&transition)?;
        if !assignment.responsibilities.iter().all(|(_, weight)| weight >= 0.0 && weight.is_finite()) {
            return Err(Fault::failed("a responsibility is negative, NaN or infinite"));
        }
        self.findings.note(step, &assignment);
        match self.listener {
            Listener::Neocortex(neocortex) => {
                outbox.send(neocortex, NeocortexInput::Transition { step, transition, assignment })
            }
            Listener::Hippocampus(hippocampus) => {
                outbox.send(hippocampus, HippocampusInput::Transition { step, transition })
            }
        }
        if self.is_finished() {
            self.kind.finish().iter().for_each(|event| self.findings.hindsight.apply(event, self.steps));
            self.findings.settle();
            if let Listener::Hippocampus(hippocampus) = self.listener {
                outbox.send(hippocampus, HippocampusInput::Relabelled(self.findings.hindsight.clone()));
            }
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.findings.live.end() == self.steps
    }
}
