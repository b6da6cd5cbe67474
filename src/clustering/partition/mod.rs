//! The modes in a finished log.
//!
//! A mode is one affine law that predicts \[u; x'\] from x, so modes can differ in the plant or in the controller, and
//! the log needs no probe. An optimal partition cuts the log where the law changes, stretches with one law are grouped,
//! and Viterbi's algorithm moves the edges to the row. Outliers are shrunk, and noise with a memory gets lags.

mod cuts;
mod law;
mod modes;
mod rows;

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use self::law::Scorer;
use self::modes::Modes;
use self::rows::{LaggedRows, median};
use crate::estimation::Samples;

/// The most modes that are told apart.
pub const MAX_MODES: usize = 32;
/// The most earlier rows that a law may use.
const MAX_LAGS: usize = 2;

/// Consecutive rows in one mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Segment {
    /// The first row.
    pub start: usize,
    /// The row after the last.
    pub end: usize,
    /// The mode, numbered from 0 in order of first appearance.
    pub mode: usize,
}

/// The modes of a log.
#[derive(Debug, Clone, PartialEq)]
pub struct Partition {
    /// The segments in order. [`partition`] leaves no gaps; a live clusterer can give some rows to no mode.
    pub segments: Vec<Segment>,
    /// The number of modes.
    pub mode_count: usize,
    /// How many earlier rows the laws use, because the noise has a memory.
    pub lags: usize,
    /// The fewest rows that can make a mode; 0 if the method does not say.
    pub shortest_mode: usize,
}

/// Why a log cannot be split into modes.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PartitionError {
    /// Two laws could not be fitted and compared.
    #[error(
        "too few rows: telling modes apart needs {needed} pairs of consecutive rows, but the log has {found}. \
         Record for longer, or name fewer columns"
    )]
    TooFewRows {
        /// The pairs in the log.
        found: usize,
        /// The fewest that would do.
        needed: usize,
    },
}

impl Partition {
    /// The segments, with their modes numbered by first appearance.
    pub fn new(mut segments: Vec<Segment>) -> Self {
        let mut numbers = HashMap::new();
        for segment in &mut segments {
            let next = numbers.len();
            segment.mode = *numbers.entry(segment.mode).or_insert(next);
        }
        Self { segments, mode_count: numbers.len(), lags: 0, shortest_mode: 0 }
    }

    /// The parts of `runs` that lie in `mode`.
    pub fn runs_of(&self, mode: usize, runs: &[Range<usize>]) -> Vec<Range<usize>> {
        let parts = self.segments.iter().filter(|segment| segment.mode == mode).flat_map(|segment| {
            let later = &runs[runs.partition_point(|run| run.end <= segment.start)..];
            let overlapping = later.iter().take_while(|run| run.start < segment.end);
            overlapping.map(|run| run.start.max(segment.start)..run.end.min(segment.end))
        });
        parts.collect()
    }
}

/// Splits a log into modes. Time and memory are linear in its length.
///
/// ```
/// use limbic::clustering::partition::partition;
/// use limbic::estimation::Samples;
/// use limbic::linalg::Matrix;
///
/// // A rotation that doubles its speed at row 100.
/// let angle = |k: usize| 0.3 * (k + k.saturating_sub(100)) as f64;
/// let states = Matrix::from_fn(200, 2, |k, i| if i == 0 { angle(k).cos() } else { angle(k).sin() });
/// let found = partition(&Samples::single_run(states, Matrix::zeros(200, 0)))?;
/// assert_eq!((found.mode_count, found.segments[1].start), (2, 100));
/// # Ok::<(), limbic::clustering::partition::PartitionError>(())
/// ```
pub fn partition(samples: &Samples) -> Result<Partition, PartitionError> {
    let plain = LaggedRows::new(samples, 0);
    if plain.len() < 2 * plain.shortest() {
        return Err(PartitionError::TooFewRows { found: plain.len(), needed: 2 * plain.shortest() });
    }
    let (mut rows, lags) = with_lags(plain, samples);
    let scorer = Scorer::new(&rows);
    // Outliers are judged against the modes and the modes found without the outliers, so the two take turns.
    let mut modes = Modes::single(&rows);
    for _ in 0..2 {
        shrink_outliers(&mut rows, &modes, &scorer);
        modes = Modes::of(cuts::stretches(&rows, &scorer), &rows, &scorer);
    }
    modes.merge_same_law(&scorer);
    modes.absorb_interruptions();
    let segments = in_log_rows(&modes.segments, &rows, &samples.runs);
    Ok(Partition { lags, shortest_mode: rows.shortest(), ..Partition::new(segments) })
}

/// Adds lags for as long as they predict better in most short blocks, which few changes of mode fall in.
fn with_lags<'a>(mut rows: LaggedRows<'a>, samples: &'a Samples) -> (LaggedRows<'a>, usize) {
    let all = rows.len();
    for lags in 0..MAX_LAGS {
        let longer = LaggedRows::new(samples, lags + 1);
        let length = 2 * longer.shortest();
        if longer.len() < (3 * length).max(all * 3 / 4) {
            return (rows, lags);
        }
        let (without, with) = (Scorer::new(&rows), Scorer::new(&longer));
        let saving = |block: Range<usize>| {
            let start = rows.index.partition_point(|&row| row < longer.index[block.start]);
            (without.cost(&rows.gram(start..start + length)) - with.cost(&longer.gram(block))) / length as f64
        };
        let mut savings: Vec<f64> = longer.blocks(length).map(saving).collect();
        // An autocorrelation of 0.15 saves 0.01 a row; less does no harm.
        let chance = rows.outputs() as f64 / length as f64 / (savings.len() as f64).sqrt();
        if median(&mut savings) < 0.01 + 1.5 * chance {
            return (rows, lags);
        }
        rows = longer;
    }
    (rows, MAX_LAGS)
}

/// Weights each row so that its residual is not much larger than those around it.
fn shrink_outliers(rows: &mut LaggedRows, modes: &Modes, scorer: &Scorer) {
    const WINDOW: usize = 16;
    /// The longest residual, in medians of those around it.
    const LONGEST: f64 = 1.5;
    let (laws, mut distances) = (modes.laws(scorer), Vec::with_capacity(rows.len()));
    for segment in &modes.segments {
        for (_, chunk) in rows.chunks(segment.start..segment.end) {
            distances.extend_from_slice(&laws[segment.mode].distances(&chunk));
        }
    }
    let mut around = Vec::new();
    for (block, weights) in rows.weights.chunks_mut(WINDOW).enumerate() {
        let start = block * WINDOW;
        distances[start.saturating_sub(WINDOW)..distances.len().min(start + 2 * WINDOW)].clone_into(&mut around);
        let limit = LONGEST.powi(2) * median(&mut around).max(1e-6);
        weights
            .iter_mut()
            .zip(&distances[start..])
            .for_each(|(weight, distance)| *weight = (limit / distance).min(1.0) as f32);
    }
}

/// Segments of positions as segments of the log's rows.
fn in_log_rows(segments: &[Segment], rows: &LaggedRows, runs: &[Range<usize>]) -> Vec<Segment> {
    let edge = |position: usize| match position {
        0 => runs[0].start,
        _ if position == rows.len() => runs[runs.len() - 1].end,
        // A change at a run's first transition also takes the rows that serve it as lags.
        _ => {
            let row = rows.index[position];
            let run = &runs[runs.partition_point(|run| run.end <= row)];
            if rows.index[position - 1] < run.start { run.start } else { row }
        }
    };
    segments.iter().map(|segment| Segment { start: edge(segment.start), end: edge(segment.end), ..*segment }).collect()
}
