//! A log as rows of a regression: \[u; x'\] on 1, x, and any earlier x and u.

use std::ops::Range;

use crate::estimation::Samples;
use crate::linalg::{Gram, Vector};

/// The transitions of a log that have `lags` rows before them in their run, as one sequence.
pub(super) struct Rows<'a> {
    samples: &'a Samples,
    lags: usize,
    /// Each transition's row in the log.
    pub index: Vec<usize>,
    /// What each transition counts for; an outlier counts for less than 1.
    pub weights: Vec<f32>,
    /// A typical value of each entry, taken off so that an offset costs no precision.
    centre: Vector,
}

impl<'a> Rows<'a> {
    pub fn new(samples: &'a Samples, lags: usize) -> Self {
        let index: Vec<usize> =
            samples.runs.iter().flat_map(|run| run.start + lags..run.end.saturating_sub(1)).collect();
        let mut rows = Self { samples, lags, weights: vec![1.0; index.len()], index, centre: Vector::zeros(0) };
        rows.centre = Vector::zeros(rows.size());
        rows.centre = rows.medians(|value| value);
        rows
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// The number of entries that are predicted; they come last.
    pub fn outputs(&self) -> usize {
        self.samples.states.cols() + self.samples.inputs.cols()
    }

    /// The number of entries in a row.
    pub fn size(&self) -> usize {
        1 + self.samples.states.cols() + (self.lags + 1) * self.outputs()
    }

    /// The fewest rows that show a law and leave something over to judge it by.
    pub fn shortest(&self) -> usize {
        (3 * self.size() / 2).max(self.size() + 10)
    }

    /// Calls `visit` with each position in `positions` and its row.
    pub fn each(&self, positions: impl Iterator<Item = usize>, mut visit: impl FnMut(usize, &[f64])) {
        let Samples { states, inputs, .. } = self.samples;
        let mut row = vec![1.0; self.size()];
        for position in positions {
            let now = self.index[position];
            let mut entries = row.iter_mut().zip(self.centre.iter()).skip(1);
            let mut fill = |values: &[f64]| {
                values.iter().zip(&mut entries).for_each(|(value, (entry, centre))| *entry = value - centre);
            };
            for k in now - self.lags..=now {
                fill(states.row(k));
                fill(inputs.row(k));
            }
            fill(states.row(now + 1));
            visit(position, &row);
        }
    }

    pub fn gram(&self, positions: Range<usize>) -> Gram {
        let mut gram = Gram::empty(self.size());
        self.each(positions.clone(), |position, row| gram.push(row, f64::from(self.weights[position])));
        // An outlier is shrunk, not left out.
        gram.count = positions.len() as f64;
        gram
    }

    /// For each entry, the median of `of` it over rows from all over the log.
    pub fn medians(&self, of: impl Fn(f64) -> f64) -> Vector {
        let mut columns = vec![Vec::new(); self.size()];
        self.each((0..self.len()).step_by(self.len() / 1000 + 1), |_, row| {
            columns.iter_mut().zip(row).for_each(|(column, &value)| column.push(of(value)));
        });
        Vector::from_fn(self.size(), |entry| median(&mut columns[entry]))
    }

    /// Stretches of `length` positions from all over the log.
    pub fn blocks(&self, length: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.len() / length;
        (0..count).step_by(count / 200 + 1).map(move |block| block * length..(block + 1) * length)
    }
}

/// The median, or 0 of nothing.
pub(super) fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1 }
}
