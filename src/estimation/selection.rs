//! The rows of a log that show its feedback law, and why the others do not.

use std::ops::Range;

use serde::Serialize;

use super::consensus::{Excerpt, SubsetFit};
use super::{Rows, Samples};
use crate::linalg::{Dim, Matrix, Vector, by_order, dot};

/// An input that stays the same for this many rows is not following the state.
const HELD_ROWS: usize = 20;
/// A lone value is a glitch when it jumps by this many times the column's mean step.
const GLITCH: f64 = 12.0;
/// The χ² by which a limit must improve the fit. It is high because every level is tried.
const LIMIT_EVIDENCE: f64 = 30.0;

/// Why a row was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exclusion {
    /// One value jumps far out and straight back.
    Glitch,
    /// The input stands still.
    HeldInput,
    /// The input is at or near a limit.
    Clipped,
    /// The row does not obey the law that many others obey closely: it is clipped, or under another controller.
    OtherLaw,
}

/// The rows of some runs that show the feedback law.
pub(crate) struct Selection {
    /// The runs, cut at glitches, which must not serve as any row's neighbour.
    runs: Vec<Range<usize>>,
    kept: Vec<bool>,
    /// Per row of the samples, why it was left out.
    pub reasons: Vec<Option<Exclusion>>,
}

impl Selection {
    /// Leaves out glitches only, which suits a model of the plant.
    pub fn without_glitches(samples: &Samples, runs: &[Range<usize>]) -> Self {
        let rows = samples.states.rows();
        let mut selection = Self { runs: Vec::new(), kept: vec![true; rows], reasons: vec![None; rows] };
        for k in glitches(&samples.states, runs) {
            selection.exclude(k, Exclusion::Glitch);
        }
        for run in runs {
            let mut start = run.start;
            for end in run.clone().filter(|&k| !selection.kept[k]).chain([run.end]) {
                selection.runs.push(start..end);
                start = end + 1;
            }
        }
        selection
    }

    /// Leaves out every row that would distort the gain.
    pub fn of_law(samples: &Samples, runs: &[Range<usize>]) -> Self {
        let mut selection = Self::without_glitches(samples, runs);
        runs.iter().for_each(|run| selection.exclude_held(&samples.inputs, run));
        let excerpt = Excerpt::new(selection.rows(samples));
        let extremes = excerpt.extremes();
        let Some(usual) = excerpt.fit_inside(&extremes) else { return selection };
        let all = Vec::from_iter(0..excerpt.targets.rows());
        let usual_limits = Limits::find(&excerpt, &usual, &all, &extremes);
        let consensus = match usual_limits {
            _ if excerpt.is_plain_noise(&usual) => None,
            Some(_) => excerpt.consensus(&usual),
            // The rows at the extremes are not clipped, so they count as any others.
            None => excerpt.fit(all).and_then(|whole| excerpt.consensus(&whole)),
        };
        let limits =
            consensus.as_ref().map_or(usual_limits, |law| Limits::find(&excerpt, law, &law.members, &extremes));
        if consensus.is_none() && limits.is_none() {
            return selection;
        }
        let mut row = Vector::zeros(samples.inputs.cols() + samples.states.cols() + 1);
        for k in runs.iter().flat_map(Range::clone) {
            excerpt.standardise(samples, k, &mut row);
            let (targets, regressors) = row.split_at(samples.inputs.cols());
            if limits.as_ref().is_some_and(|limits| !limits.admits(regressors)) {
                selection.exclude(k, Exclusion::Clipped);
            } else if consensus.as_ref().is_some_and(|law| !law.admits(targets, regressors)) {
                selection.exclude(k, Exclusion::OtherLaw);
            }
        }
        selection
    }

    /// The rows that are left.
    pub fn rows<'a>(&'a self, samples: &'a Samples) -> Rows<'a> {
        Rows { samples, runs: &self.runs, kept: Some(&self.kept) }
    }

    fn exclude(&mut self, k: usize, reason: Exclusion) {
        self.kept[k] = false;
        self.reasons[k].get_or_insert(reason);
    }

    fn exclude_held(&mut self, inputs: &Matrix, run: &Range<usize>) {
        let mut start = run.start;
        for end in run.start + 1..=run.end {
            if end == run.end || inputs.row(end) != inputs.row(start) {
                if end - start >= HELD_ROWS {
                    (start..end).for_each(|k| self.exclude(k, Exclusion::HeldInput));
                }
                start = end;
            }
        }
    }
}

/// The rows in which a column jumps far out and straight back.
fn glitches(columns: &Matrix, runs: &[Range<usize>]) -> Vec<usize> {
    let weight = GLITCH / runs.iter().map(Range::len).sum::<usize>() as f64;
    by_order!(columns.cols(), |order| {
        let (width, mut limits, mut found) = (order.get(), Vector::zeros(order.get()), Vec::new());
        let limits = &mut limits[..width];
        let rows = |first: usize, count: usize| &columns.flat()[first * width..][..count * width];
        for first in runs.iter().flat_map(|run| run.start..run.end.saturating_sub(1)) {
            let pair = rows(first, 2);
            (0..width).for_each(|j| limits[j] += weight * (pair[width + j] - pair[j]).abs());
        }
        for first in runs.iter().flat_map(|run| run.start..run.end.saturating_sub(4)) {
            let window = rows(first, 5);
            let is_glitch = |j: usize| {
                let step = |from: usize, to: usize| (window[to * width + j] - window[from * width + j]).abs();
                step(1, 2) > limits[j] && step(1, 2) > 3.0 * step(0, 1).max(step(1, 3)).max(step(3, 4))
            };
            if (0..width).any(is_glitch) {
                found.push(first + 2);
            }
        }
        found
    })
}

/// Per input, the range of a law's commands that stay clear of the input's limits.
struct Limits {
    coefficients: Matrix,
    ranges: Vec<Range<f64>>,
}

impl Limits {
    /// Rows are chosen by the command and not by the logged input, since a choice by its noise would bias the gain.
    fn find(excerpt: &Excerpt, start: &SubsetFit, rows: &[usize], extremes: &[[f64; 2]]) -> Option<Self> {
        let (mut limits, mut refitted) = (None, None);
        for _ in 0..6 {
            let law: &SubsetFit = refitted.as_ref().unwrap_or(start);
            let range = |a: usize| {
                let pair =
                    |&i: &usize| (dot(law.coefficients.row(a), excerpt.regressors.row(i)), excerpt.targets[(i, a)]);
                let mut pairs: Vec<(f64, f64)> = rows.iter().map(pair).collect();
                pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let (noise, side) = (law.noise[a], pairs.len() / 2);
                // However few the rows at an extreme, it is a limit if the law clearly asks for more in one of them.
                let shown = |end: usize, sign: f64| {
                    let is_cut = |i: &usize| {
                        excerpt.targets[(*i, a)] == extremes[a][end]
                            && sign * (pair(i).0 - extremes[a][end]) > 0.0
                            && !law.admits(excerpt.targets.row(*i), excerpt.regressors.row(*i))
                    };
                    if law.is_sharp(a, extremes[a]) && rows.iter().any(is_cut) {
                        sign * extremes[a][end]
                    } else {
                        f64::INFINITY
                    }
                };
                let low =
                    ceiling(pairs[..side].iter().map(|(command, input)| (-command, -input)), noise).min(shown(0, -1.0));
                2.0 * noise - low..ceiling(pairs[side..].iter().rev().copied(), noise).min(shown(1, 1.0)) - 2.0 * noise
            };
            let ranges: Vec<Range<f64>> = (0..law.noise.len()).map(range).collect();
            if ranges.iter().all(|range| range.start.is_infinite() && range.end.is_infinite()) {
                break;
            }
            let found = Self { coefficients: law.coefficients.clone(), ranges };
            let inside = rows.iter().copied().filter(|&i| found.admits(excerpt.regressors.row(i)));
            // Limits that leave hardly any rows are the noise's doing, as when the input is bang-bang.
            let Some(law) =
                excerpt.fit(inside.collect()).filter(|law| 10 * law.members.len() > rows.len() && law.is_determined)
            else {
                break;
            };
            (limits, refitted) = (Some(found), Some(law));
        }
        limits
    }

    #[inline]
    fn admits(&self, regressors: &[f64]) -> bool {
        self.ranges.iter().enumerate().all(|(a, range)| range.contains(&dot(self.coefficients.row(a), regressors)))
    }
}

/// The level at which cutting off the commands fits the inputs best, or +∞ if none fits clearly better than none.
/// The (command, input) pairs come with the highest command first.
fn ceiling(pairs: impl Iterator<Item = (f64, f64)>, noise: f64) -> f64 {
    let (mut count, mut sum, mut squares, mut uncut) = (0.0, 0.0, 0.0, 0.0);
    let (mut best, mut level) = (LIMIT_EVIDENCE * noise * noise, f64::INFINITY);
    for (command, input) in pairs {
        let saved = uncut - (squares - 2.0 * command * sum + count * command * command);
        if count >= 5.0 && saved > best {
            (best, level) = (saved, command);
        }
        (count, sum, squares, uncut) =
            (count + 1.0, sum + input, squares + input * input, uncut + (input - command).powi(2));
    }
    level
}
