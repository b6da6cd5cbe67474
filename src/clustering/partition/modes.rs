//! From stretches to modes: grouping, relabelling row by row, and merging.

use std::ops::Range;

use super::law::{Law, Scorer};
use super::rows::{LaggedRows, median};
use super::{MAX_MODES, Segment};
use crate::linalg::Gram;

/// The most rounds of relabelling; two or three are usual.
const ROUNDS: usize = 8;
/// A mode whose usual visit has fewer rows than this is an interruption.
const BRIEF: usize = 12;

/// Each mode's rows, and the segments that they come from, in positions of [`LaggedRows`].
pub(super) struct Modes {
    pub grams: Vec<Gram>,
    pub segments: Vec<Segment>,
}

impl Modes {
    pub fn single(rows: &LaggedRows) -> Self {
        Self { grams: vec![rows.gram(0..rows.len())], segments: vec![Segment { start: 0, end: rows.len(), mode: 0 }] }
    }

    /// The modes of `stretches`, with their edges moved to the row.
    pub fn of(mut stretches: Vec<Range<usize>>, rows: &LaggedRows, scorer: &Scorer) -> Self {
        // Longest first, so that it is the scraps around a change that find no room.
        stretches.sort_by_key(|stretch| std::cmp::Reverse(stretch.len()));
        let mut groups: Vec<(Gram, f64)> = Vec::new();
        for stretch in stretches {
            let gram = rows.gram(stretch);
            let alone = scorer.cost(&gram);
            let losses = groups.iter().map(|(group, cost)| scorer.cost(&group.plus(&gram)) - cost - alone);
            match losses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((nearest, loss)) if loss < scorer.penalty => {
                    groups[nearest].0.absorb(&gram);
                    groups[nearest].1 += alone + loss;
                }
                _ if groups.len() < MAX_MODES => groups.push((gram, alone)),
                _ => {}
            }
        }
        let mut modes = Self { grams: groups.into_iter().map(|(gram, _)| gram).collect(), segments: Vec::new() };
        for round in 1.. {
            let before = std::mem::take(&mut modes.segments);
            modes.relabel(rows, scorer);
            let dropped = modes.drop_unsupported(rows, scorer);
            modes.merge_alike(scorer);
            if !dropped && (round >= ROUNDS || modes.is_near(&before)) {
                break;
            }
        }
        modes
    }

    fn is_near(&self, other: &[Segment]) -> bool {
        let moved = self.segments.iter().zip(other).map(|(new, old)| new.end.abs_diff(old.end));
        self.segments.len() == other.len() && moved.sum::<usize>() <= other.len()
    }

    pub fn laws(&self, scorer: &Scorer) -> Vec<Law> {
        self.grams.iter().map(|gram| scorer.law(gram)).collect()
    }

    /// Gives each row to a mode, and fits the modes to their rows.
    fn relabel(&mut self, rows: &LaggedRows, scorer: &Scorer) {
        self.segments = likeliest_path(rows, 0..rows.len(), &self.laws(scorer), scorer.switch).0;
        self.grams.fill(Gram::empty(rows.size()));
        self.segments
            .iter()
            .for_each(|segment| self.grams[segment.mode].absorb(&rows.gram(segment.start..segment.end)));
    }

    /// Drops the modes that are not worth having, and tells whether any rows now need another.
    fn drop_unsupported(&mut self, rows: &LaggedRows, scorer: &Scorer) -> bool {
        let count = self.segments.len();
        for mode in (0..self.grams.len()).rev() {
            if self.grams.len() > 1 && !self.is_supported(mode, rows, scorer) {
                self.segments.retain(|segment| segment.mode != mode);
                self.remove(mode, 0);
            }
        }
        self.segments.len() < count
    }

    /// A small mode can fit the rows on both sides of a change, which no one other mode does but two of them do.
    fn is_supported(&self, mode: usize, rows: &LaggedRows, scorer: &Scorer) -> bool {
        let count = self.grams[mode].count;
        if count < rows.shortest() as f64 {
            return false;
        }
        if count > 8.0 * rows.shortest() as f64 {
            return true;
        }
        let mut others = self.laws(scorer);
        let own = [others.remove(mode)];
        let saving = |segment: &Segment| {
            let cost = |laws| likeliest_path(rows, segment.start..segment.end, laws, scorer.switch).1;
            cost(&others) - cost(&own) - scorer.switch
        };
        let saved: f64 = self.segments.iter().filter(|segment| segment.mode == mode).map(saving).sum();
        saved > (scorer.penalty + scorer.parameters / 2.0) * count / (count - rows.size() as f64)
    }

    /// Takes out the short visits of modes that have mostly short ones: a clipped input or a burst of outliers
    /// interrupts a mode, and does not end it. Each goes to the segment after it.
    pub fn absorb_interruptions(&mut self) {
        let usual_stay = |modes: &Self, mode: usize| {
            let visits = modes.segments.iter().filter(|segment| segment.mode == mode);
            median(&mut visits.map(|segment| (segment.end - segment.start) as f64).collect::<Vec<_>>())
        };
        let mut waiting: Vec<usize> = (0..self.grams.len()).collect();
        while let Some(&mode) = waiting.iter().min_by(|&&a, &&b| usual_stay(self, a).total_cmp(&usual_stay(self, b)))
            && waiting.len() > 1
            && usual_stay(self, mode) < BRIEF as f64
        {
            waiting.retain(|&other| other != mode);
            self.absorb(|segment| segment.mode == mode && segment.end - segment.start < 3 * BRIEF);
        }
        self.absorb(|segment| segment.end - segment.start < BRIEF / 2);
    }

    fn absorb(&mut self, is_interruption: impl Fn(&Segment) -> bool) {
        let end = self.segments[self.segments.len() - 1].end;
        let mut kept: Vec<Segment> =
            self.segments.iter().copied().filter(|segment| !is_interruption(segment)).collect();
        let Some(last) = kept.last_mut() else { return };
        last.end = end;
        let mut start = 0;
        kept.iter_mut().for_each(|segment| segment.start = std::mem::replace(&mut start, segment.end));
        self.segments = kept;
        self.join_neighbours();
    }

    /// Merges the modes that do not save their penalty and that of the switches between them, nearest first.
    fn merge_alike(&mut self, scorer: &Scorer) {
        loop {
            let costs: Vec<f64> = self.grams.iter().map(|gram| scorer.cost(gram)).collect();
            let saving = |(a, b): (usize, usize)| {
                let between = |pair: &&[Segment]| [(a, b), (b, a)].contains(&(pair[0].mode, pair[1].mode));
                let switches = self.segments.windows(2).filter(between).count().saturating_sub(1);
                let apart = costs[a] + costs[b] + scorer.penalty + scorer.switch * switches as f64;
                scorer.cost(&self.grams[a].plus(&self.grams[b])) - apart
            };
            match self.pairs().map(|pair| (pair, saving(pair))).min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some(((earlier, later), saving)) if saving < 0.0 => {
                    let gram = self.remove(later, earlier);
                    self.grams[earlier].absorb(&gram);
                    self.join_neighbours();
                }
                _ => return,
            }
        }
    }

    /// Merges the modes that follow one law under more or less noise.
    pub fn merge_same_law(&mut self, scorer: &Scorer) {
        while let Some((a, b)) = self.pairs().find(|&(a, b)| !scorer.differ_in_law(&self.grams[a], &self.grams[b])) {
            // The test needs one noise level in each set of rows, so the larger stands for both.
            let gram = self.remove(b, a);
            if gram.count > self.grams[a].count {
                self.grams[a] = gram;
            }
            self.join_neighbours();
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.grams.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
    }

    fn join_neighbours(&mut self) {
        self.segments.dedup_by(|next, kept| {
            let joins = next.mode == kept.mode;
            kept.end = if joins { next.end } else { kept.end };
            joins
        });
    }

    /// Takes a mode out, and gives its segments to the earlier mode `heir`.
    fn remove(&mut self, mode: usize, heir: usize) -> Gram {
        for segment in &mut self.segments {
            segment.mode = if segment.mode == mode { heir } else { segment.mode - usize::from(segment.mode > mode) };
        }
        self.grams.remove(mode)
    }
}

/// The labelling with the least surprise, at a cost of `switch` for each change (Viterbi's algorithm), and that sum.
fn likeliest_path(rows: &LaggedRows, positions: Range<usize>, laws: &[Law], switch: f64) -> (Vec<Segment>, f64) {
    // For each mode, the cost of the best path that ends in it, and where that path entered it.
    let mut paths = vec![(0.0, positions.start as u32); laws.len()];
    // For each row, the last segment of the best path up to it.
    let mut leaders: Vec<(u32, u8)> = Vec::with_capacity(positions.len());
    let mut least = 0.0;
    for (chunk, stacked) in rows.chunks(positions.clone()) {
        let distances: Vec<_> = laws.iter().map(|law| law.distances(&stacked)).collect();
        for (i, position) in chunk.enumerate() {
            let (entered, former) = (least + switch, leaders.last().map_or(0, |leader| leader.1.into()));
            let mut leader = (positions.start as u32, 0);
            least = f64::INFINITY;
            for mode in (former..laws.len()).chain(0..former) {
                let (path, law) = (&mut paths[mode], &laws[mode]);
                if entered < path.0 {
                    *path = (entered, position as u32);
                }
                // A path that even a perfect fit leaves a switch behind the leader is replaced at the next row.
                path.0 += if path.0 + law.log_spread > least + switch {
                    f64::INFINITY
                } else {
                    law.surprise(distances[mode][i])
                };
                if path.0 < least {
                    (least, leader) = (path.0, (path.1, mode as u8));
                }
            }
            leaders.push(leader);
        }
    }
    let last_before = |end: usize| {
        let (start, mode) = leaders[end.checked_sub(positions.start + 1)?];
        Some(Segment { start: start as usize, end, mode: mode.into() })
    };
    let mut path: Vec<_> = std::iter::successors(last_before(positions.end), |next| last_before(next.start)).collect();
    path.reverse();
    (path, least)
}
