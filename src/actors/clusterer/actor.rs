//! The clusterer's actor.

use tracing::info;

use super::Clusterer;
use crate::actors::Tape;
use crate::actors::messages::{ClustererInput, Envelope, HippocampusInput, NeocortexInput};
use crate::actors::sample_log::transitions;
use crate::clustering::partition::{Partition, Segment};
use crate::clustering::{Assignment, Filing, Labels, ModeEvent};
use crate::estimation::Samples;
use crate::runtime::{Actor, Address, Fault, Outbox};

/// Who learns from the clustered transitions.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Listener {
    Hippocampus(Address<HippocampusInput>),
    Neocortex(Address<NeocortexInput>),
    /// The modes are the result.
    Nobody,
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
    pub responsibilities: Option<Tape>,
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
            visible.for_each(|(mode, weight)| recorded.push(&[&[step as f64, mode.into(), weight]]));
        }
    }

    fn finish(&mut self, events: &[ModeEvent]) {
        events.iter().for_each(|event| self.hindsight.apply(event, self.live.end()));
        self.settle();
    }

    /// Gives the open segment its last label, unless an event has settled it.
    pub fn settle(&mut self) {
        if let Some(last) = self.live.stretches().last() {
            self.hindsight.extend_to(last.end, last.mode);
        }
    }
}

/// The labelled stretches as segments, where step k is the transition from `row(k)`.
fn segments(labels: &Labels, row: impl Fn(u64) -> usize) -> Partition {
    let labelled = labels.stretches().iter().filter_map(|stretch| {
        Some(Segment { start: row(stretch.start), end: row(stretch.end), mode: stretch.mode? as usize })
    });
    let mut segments: Vec<_> = labelled.collect();
    // A merge of modes leaves neighbours in one mode.
    segments.dedup_by(|next, kept| {
        let joins = (next.mode, next.start) == (kept.mode, kept.end);
        kept.end = if joins { next.end } else { kept.end };
        joins
    });
    Partition::new(segments)
}

/// The modes that a live clusterer finds in a finished log.
pub(super) fn play_back(kind: &mut (impl Clusterer + ?Sized), samples: &Samples) -> Result<Partition, Fault> {
    let mut findings = Findings::default();
    for (step, (transition, _span)) in (0..).zip(transitions("clusterer", samples.into(), [&[], &[]])) {
        findings.note(step, &kind.observe(&transition)?);
    }
    findings.finish(&kind.finish());
    let ends = samples.runs.iter().scan(0, |steps, run| {
        *steps += run.len().saturating_sub(1);
        Some(*steps)
    });
    let (ends, last_row): (Vec<usize>, _) = (ends.collect(), samples.runs.last().map_or(0, |run| run.end));
    Ok(segments(&findings.hindsight, |step| {
        let run = ends.partition_point(|&end| end <= step as usize);
        samples.runs.get(run).map_or(last_row, |rows| rows.end - 1 - (ends[run] - step as usize))
    }))
}

pub(crate) struct ClustererActor {
    kind: Box<dyn Clusterer>,
    listener: Listener,
    steps: u64,
    pub findings: Findings,
    /// The modes of a log.
    pub partition: Option<Partition>,
}

impl ClustererActor {
    pub fn new(kind: Box<dyn Clusterer>, listener: Listener, steps: u64, responsibilities: Option<Tape>) -> Self {
        Self { kind, listener, steps, partition: None, findings: Findings { responsibilities, ..Findings::default() } }
    }
}

impl Actor<Envelope> for ClustererActor {
    type Input = ClustererInput;

    fn handle(&mut self, input: ClustererInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let (step, transition) = match input {
            ClustererInput::Transition { step, transition } => (step, transition),
            ClustererInput::Truth { truth, .. } => {
                if self.kind.needs_truth() {
                    self.kind.reveal(&truth);
                }
                if let Listener::Hippocampus(hippocampus) = self.listener {
                    outbox.send(hippocampus, HippocampusInput::Truth(Box::new(truth.plant)));
                }
                return Ok(());
            }
            ClustererInput::Log(log) => {
                let found = checked(self.kind.partition(&log.samples)?, log.samples.states.rows())?;
                if let Listener::Hippocampus(hippocampus) = self.listener {
                    outbox.send(hippocampus, HippocampusInput::Modes(Box::new(found.clone()), Some(log)));
                }
                self.partition = Some(found);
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
            Listener::Nobody => {}
        }
        if self.is_finished() {
            self.findings.finish(&self.kind.finish());
            if let Listener::Hippocampus(hippocampus) = self.listener {
                let found = checked(segments(&self.findings.hindsight, |step| step as usize), self.steps as usize)?;
                outbox.send(hippocampus, HippocampusInput::Modes(Box::new(found), None));
            }
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.findings.live.end() == self.steps
    }
}

/// Refuses modes that nobody could use.
fn checked(found: Partition, rows: usize) -> Result<Partition, Fault> {
    let (modes, segments) = (found.mode_count, &found.segments);
    info!(target: "limbic::clusterer", rows, modes, segments = segments.len(), "labelled the rows in hindsight");
    if segments.is_empty() {
        return Err(Fault::failed("no stretch of the rows is long enough to be a mode. Record for longer"));
    }
    let is_sound = segments.iter().flat_map(|segment| [segment.start, segment.end]).chain([rows]).is_sorted()
        && segments.iter().all(|segment| segment.mode < modes);
    if is_sound { Ok(found) } else { Err(Fault::failed("its segments overlap, or leave the rows or the modes")) }
}
