//! Where the law changes: optimal partitioning on a grid.

use std::ops::Range;

use super::law::Scorer;
use super::rows::LaggedRows;
use crate::linalg::Gram;

/// How many places are kept as the possible last change. Bounding them makes the search linear in the log's length.
const CANDIDATES: usize = 12;

/// A stretch from the grid point `start` to the present.
struct Candidate {
    start: usize,
    gram: Gram,
    /// The least cost of all rows so far if this is the last stretch; none while it is too short to judge.
    total: Option<f64>,
}

/// The stretches whose costs, with a penalty for each, have the least sum.
pub(super) fn stretches(rows: &LaggedRows, scorer: &Scorer) -> Vec<Range<usize>> {
    let step = rows.shortest().div_ceil(2);
    let points = rows.len() / step;
    let position = |point: usize| if point == points { rows.len() } else { point * step };
    // For each grid point, the least cost of the rows before it, and where their last stretch starts.
    let mut best = vec![(0.0, 0)];
    let mut candidates: Vec<Candidate> = Vec::new();
    for end in 1..=points {
        let block = rows.gram(position(end - 1)..position(end));
        candidates.push(Candidate { start: end - 1, gram: Gram::empty(rows.size()), total: None });
        for Candidate { start, gram, total } in &mut candidates {
            gram.absorb(&block);
            *total = (end - *start > 1).then(|| best[*start].0 + scorer.cost(gram) + scorer.penalty);
        }
        let total = |candidate: &Candidate| candidate.total.unwrap_or(f64::INFINITY);
        candidates.sort_by(|a, b| total(a).total_cmp(&total(b)));
        let least = total(&candidates[0]);
        best.push((least, candidates[0].start));
        let mut rank = 0;
        candidates.retain(|candidate| {
            rank += 1;
            candidate.total.is_none_or(|total| rank <= CANDIDATES && total <= least + 2.0 * scorer.penalty)
        });
    }
    let ends = std::iter::successors(Some(points), |&end| Some(best[end].1).filter(|&start| start > 0));
    let mut found: Vec<_> = ends.map(|end| position(best[end].1)..position(end)).collect();
    found.reverse();
    found
}
