//! A log as rows of a regression: \[u; x'\] on 1, x, and any earlier x and u.

use std::ops::Range;

use crate::estimation::Samples;
use crate::linalg::{CHUNK_ROWS, Gram, Matrix, Vector};

/// The transitions of a log that have `lags` rows before them in their run, as one sequence.
pub(super) struct LaggedRows<'a> {
    samples: &'a Samples,
    lags: usize,
    /// Each transition's row in the log.
    pub index: Vec<usize>,
    /// What each transition counts for; an outlier counts for less than 1.
    pub weights: Vec<f32>,
    /// A typical value of each entry, taken off so that an offset costs no precision.
    centre: Vector,
}

impl<'a> LaggedRows<'a> {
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

    /// The rows at these positions.
    fn stacked(&self, positions: impl ExactSizeIterator<Item = usize>) -> Matrix {
        let (n, m) = (self.samples.states.cols(), self.samples.inputs.cols());
        let (states, inputs, centre) = (self.samples.states.flat(), self.samples.inputs.flat(), &self.centre[..]);
        let mut stacked = Matrix::zeros(positions.len(), self.size());
        for (row, position) in stacked.flat_mut().chunks_exact_mut(self.size()).zip(positions) {
            let (now, mut filled) = (self.index[position], 1);
            row[0] = 1.0;
            let mut fill = |values: &[f64]| {
                let (entries, centre) = (&mut row[filled..][..values.len()], &centre[filled..][..values.len()]);
                (0..values.len()).for_each(|i| entries[i] = values[i] - centre[i]);
                filled += values.len();
            };
            for k in now - self.lags..now + 1 {
                fill(&states[k * n..][..n]);
                fill(&inputs[k * m..][..m]);
            }
            fill(&states[(now + 1) * n..][..n]);
        }
        stacked
    }

    /// The rows at `positions`, a few at a time, each time with their positions.
    pub fn chunks(&self, positions: Range<usize>) -> impl Iterator<Item = (Range<usize>, Matrix)> {
        let end = positions.end;
        let chunks = positions.step_by(CHUNK_ROWS).map(move |first| first..end.min(first + CHUNK_ROWS));
        chunks.map(|chunk| (chunk.clone(), self.stacked(chunk)))
    }

    pub fn gram(&self, positions: Range<usize>) -> Gram {
        let mut gram = Gram::empty(self.size());
        for (chunk, mut stacked) in self.chunks(positions) {
            // An outlier is shrunk, and still counts as a row.
            for (i, &weight) in self.weights[chunk].iter().enumerate().filter(|(_, weight)| **weight != 1.0) {
                stacked.row_mut(i).iter_mut().for_each(|entry| *entry *= f64::from(weight).sqrt());
            }
            gram.push_rows(&stacked);
        }
        gram
    }

    /// For each entry, the median of `of` it over rows from all over the log.
    pub fn medians(&self, of: impl Fn(f64) -> f64) -> Vector {
        let picked = self.stacked((0..self.len()).step_by(self.len() / 1000 + 1));
        Vector::from_fn(self.size(), |entry| median(&mut Vector::from_fn(picked.rows(), |i| of(picked[(i, entry)]))))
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
