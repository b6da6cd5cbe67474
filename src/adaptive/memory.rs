//! Sums of per-sample features for each mode, kept as the clusterer dictates.

use crate::clustering::{Assignment, Filing, ModeEvent, ModeId, OpenSegment};
use crate::linalg::Gram;

/// Responsibilities under this are not worth a fit.
pub(super) const NEGLIGIBLE: f64 = 1e-3;

#[derive(Debug, Clone)]
pub(super) struct Memory {
    segment: OpenSegment,
    modes: Vec<(ModeId, Gram)>,
}

impl Memory {
    pub fn new(features: usize) -> Self {
        Self { segment: OpenSegment::new(features), modes: Vec::new() }
    }

    #[inline]
    pub fn record(&mut self, features: &[f64], assignment: &Assignment) {
        match assignment.filing {
            Filing::AtReset => self.segment.push(features),
            Filing::Now => {
                for (mode, weight) in assignment.responsibilities.iter().filter(|(_, weight)| *weight >= NEGLIGIBLE) {
                    self.entry(mode).push(features, weight);
                }
            }
        }
        for event in &assignment.events {
            match *event {
                ModeEvent::Reset { recent, guard, mode } => {
                    let closed = self.segment.cut(recent, guard);
                    mode.into_iter().for_each(|mode| self.entry(mode).absorb(&closed));
                }
                ModeEvent::Merged { from, into } => {
                    self.take(from).into_iter().for_each(|gone| self.entry(into).absorb(&gone))
                }
                ModeEvent::Forgot(mode) => drop(self.take(mode)),
                ModeEvent::Known(..) => {}
            }
        }
    }

    pub fn segment(&self) -> &Gram {
        self.segment.gram()
    }

    pub fn stored(&self, mode: ModeId) -> Option<&Gram> {
        self.modes.iter().find(|(id, _)| *id == mode).map(|(_, gram)| gram)
    }

    /// All that is known of a mode, supposing that the open segment belongs to it.
    pub fn working(&self, mode: ModeId) -> Gram {
        self.stored(mode).map_or_else(|| self.segment().clone(), |stored| stored.plus(self.segment()))
    }

    pub fn fade(&mut self, factor: f64) {
        self.modes.iter_mut().for_each(|(_, gram)| gram.fade(factor));
    }

    fn entry(&mut self, mode: ModeId) -> &mut Gram {
        let index = self.modes.iter().position(|(id, _)| *id == mode).unwrap_or_else(|| {
            self.modes.push((mode, Gram::empty(self.segment.gram().size())));
            self.modes.len() - 1
        });
        &mut self.modes[index].1
    }

    fn take(&mut self, mode: ModeId) -> Option<Gram> {
        self.modes.iter().position(|(id, _)| *id == mode).map(|index| self.modes.remove(index).1)
    }
}
