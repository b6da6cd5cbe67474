//! Which mode each step was in, stored by stretches, and how well two such accounts agree.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{ModeEvent, ModeId};

/// Consecutive steps in one mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Stretch {
    /// The first step.
    pub start: u64,
    /// The step after the last.
    pub end: u64,
    /// The mode; `None` for steps that were given to none.
    pub mode: Option<ModeId>,
}

/// A mode for every step from 0 on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Labels {
    stretches: Vec<Stretch>,
}

impl Labels {
    /// The stretches, in order and without gaps.
    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    /// The number of steps labelled.
    pub fn end(&self) -> u64 {
        self.stretches.last().map_or(0, |stretch| stretch.end)
    }

    /// Gives `mode` to the unlabelled steps before `end`.
    #[inline]
    pub fn extend_to(&mut self, end: u64, mode: Option<ModeId>) {
        let start = self.end();
        match self.stretches.last_mut() {
            _ if end <= start => {}
            Some(last) if last.mode == mode => last.end = end,
            _ => self.stretches.push(Stretch { start, end, mode }),
        }
    }

    /// Relabels in hindsight, for an event that came when `steps` samples had been seen.
    pub(crate) fn apply(&mut self, event: &ModeEvent, steps: u64) {
        match *event {
            ModeEvent::Reset { recent, mode, .. } => self.extend_to(steps.saturating_sub(recent as u64), mode),
            ModeEvent::Merged { from, into } => {
                self.stretches
                    .iter_mut()
                    .filter(|stretch| stretch.mode == Some(from))
                    .for_each(|stretch| stretch.mode = Some(into));
            }
            ModeEvent::Forgot(_) | ModeEvent::Known(..) => {}
        }
    }

    /// The modes that have a step, ascending.
    pub fn modes(&self) -> Vec<ModeId> {
        let mut modes: Vec<_> = self.stretches.iter().filter_map(|stretch| stretch.mode).collect();
        modes.sort_unstable();
        modes.dedup();
        modes
    }

    /// The stretches that overlap the steps `start..end`, cut to them.
    pub(crate) fn within(&self, start: u64, end: u64) -> impl Iterator<Item = Stretch> {
        let first = self.stretches.partition_point(|stretch| stretch.end <= start);
        (self.stretches[first..].iter().take_while(move |stretch| stretch.start < end)).map(move |stretch| Stretch {
            start: stretch.start.max(start),
            end: stretch.end.min(end),
            ..*stretch
        })
    }

    /// The adjusted Rand index over the steps that both label: 1 for the same partition, about 0 by chance.
    pub fn adjusted_rand_index(&self, other: &Self) -> f64 {
        let (mut both, mut ours, mut theirs, mut total) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), 0.0);
        for stretch in &self.stretches {
            for overlap in other.within(stretch.start, stretch.end) {
                let steps = (overlap.end - overlap.start) as f64;
                *both.entry((stretch.mode, overlap.mode)).or_insert(0.0) += steps;
                *ours.entry(stretch.mode).or_insert(0.0) += steps;
                *theirs.entry(overlap.mode).or_insert(0.0) += steps;
                total += steps;
            }
        }
        let pairs = |count: f64| count * (count - 1.0) / 2.0;
        let (ours, theirs): (f64, f64) = (ours.into_values().map(pairs).sum(), theirs.into_values().map(pairs).sum());
        let (chance, best) = (ours * (theirs / pairs(total).max(1.0)), (ours + theirs) / 2.0);
        if best == chance { 1.0 } else { (both.into_values().map(pairs).sum::<f64>() - chance) / (best - chance) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(modes: &[ModeId]) -> Labels {
        let mut labels = Labels::default();
        (1..).zip(modes).for_each(|(end, &mode)| labels.extend_to(end, Some(mode)));
        labels
    }

    #[test]
    fn rand_index_of_small_tables() {
        let index = |a: &[ModeId], b: &[ModeId]| labels(a).adjusted_rand_index(&labels(b));
        assert_eq!(index(&[0, 0, 1, 1], &[5, 5, 2, 2]), 1.0);
        assert!((index(&[0, 0, 1, 1], &[0, 0, 1, 2]) - 4.0 / 7.0).abs() < 1e-12);
        assert!((index(&[0, 0, 1, 1], &[0, 1, 0, 1]) + 0.5).abs() < 1e-12);
        assert_eq!(index(&[0, 0, 1, 1], &[0, 0, 0, 0]), 0.0);
    }
}
