//! The second moments of lagged samples, per block of rows.

use std::ops::Range;

use super::{EstimationError, Samples};
use crate::linalg::{LinalgError, Matrix, Vector, axpy};

/// How many earlier samples serve as instruments.
pub(super) const LAGS: usize = 2;
/// Enough that the error is known to about a tenth, and few enough that a block outlasts the noise's memory.
const BLOCKS: usize = 40;
const CHUNK_ROWS: usize = 256;

/// The mean of s·s' over the rows that have a successor, where s = [x[k+1]; u[k]; x[k]; u[k−1]; x[k−1]; …].
/// Lags from before the start of a run are zero, which keeps them valid as instruments.
pub(crate) struct Moments<'a> {
    samples: &'a Samples,
    kept: Option<&'a [bool]>,
    /// The [u; x] that is subtracted from every sample.
    origin: Vector,
    /// What is subtracted from s after that: its mean, or zero without an intercept.
    mean: Vector,
    pub(super) total: Matrix,
    /// Per block, its part of the leading rows of `total`, up to x[k], and its share of the rows.
    pub(super) blocks: Vec<(Matrix, f64)>,
    /// Per lag from 0, the share of the rows that have it.
    pub(super) lag_shares: [f64; LAGS + 1],
    pub rows: usize,
}

impl<'a> Moments<'a> {
    /// Of all rows, about zero.
    pub fn new(samples: &'a Samples) -> Result<Self, EstimationError> {
        Self::of_rows(samples, None, false)
    }

    /// Of the rows that are `kept`, whose neighbours count whether kept or not; about the mean if `intercept`.
    pub fn of_rows(samples: &'a Samples, kept: Option<&'a [bool]>, intercept: bool) -> Result<Self, EstimationError> {
        let (n, m) = (samples.states.cols(), samples.inputs.cols());
        let size = n + (LAGS + 1) * (n + m);
        let mut moments = Self {
            samples,
            kept,
            origin: Vector::zeros(n + m),
            mean: Vector::zeros(size),
            total: Matrix::zeros(size, size),
            blocks: Vec::with_capacity(BLOCKS),
            lag_shares: [0.0; LAGS + 1],
            rows: 0,
        };
        moments.rows = moments.usable().count();
        let needed = n + usize::from(intercept);
        if moments.rows < needed {
            return Err(EstimationError::TooFewRows { found: moments.rows, needed });
        }
        if intercept {
            moments.centre();
        }
        moments.accumulate();
        if moments.total.is_finite() { Ok(moments) } else { Err(LinalgError::NonFinite.into()) }
    }

    pub fn states(&self) -> usize {
        self.samples.states.cols()
    }

    pub fn inputs(&self) -> usize {
        self.samples.inputs.cols()
    }

    /// Where u[k] stands in s. x[k+1] is before it.
    pub(super) fn input(&self) -> Range<usize> {
        self.states()..self.states() + self.inputs()
    }

    /// Where x[k] stands in s.
    pub(super) fn state(&self) -> Range<usize> {
        self.input().end..self.input().end + self.states()
    }

    /// Where the earlier samples stand in s.
    pub(super) fn past(&self) -> Range<usize> {
        self.state().end..self.total.rows()
    }

    pub(super) fn block(&self, rows: &Range<usize>, cols: &Range<usize>) -> Matrix {
        self.total.block(rows.clone(), cols.clone())
    }

    /// The means of x[k+1], u[k] and x[k], in that order; zero without an intercept.
    pub fn means(&self) -> Vector {
        let origin = Vector::concat(&[&self.origin[self.inputs()..], &self.origin]);
        Vector::from_fn(origin.len(), |i| origin[i] + self.mean[i])
    }

    /// Each row that counts, with the number of rows before it in its run.
    fn usable(&self) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let kept = self.kept;
        (self.samples.runs.iter())
            .flat_map(|run| (run.start..run.end.saturating_sub(1)).zip(0..))
            .filter(move |&(k, _)| kept.is_none_or(|kept| kept[k]))
    }

    /// Writes s for row `k`, which has `history` rows before it.
    #[inline]
    fn stack(&self, k: usize, history: usize, s: &mut [f64]) {
        let (Samples { states, inputs, .. }, (input_origin, state_origin)) =
            (self.samples, self.origin.split_at(self.inputs()));
        let mut slots = s.iter_mut().zip(self.mean.iter());
        let mut put = |values: &[f64], origin: &[f64]| {
            (values.iter().zip(origin).zip(&mut slots)).for_each(|((v, o), (slot, mean))| *slot = v - o - mean);
        };
        put(states.row(k + 1), state_origin);
        for lag in 0..=LAGS.min(history) {
            put(inputs.row(k - lag), input_origin);
            put(states.row(k - lag), state_origin);
        }
        slots.for_each(|(slot, mean)| *slot = -mean);
    }

    /// Calls `visit` with s of every row.
    pub(super) fn for_each_row(&self, mut visit: impl FnMut(&[f64])) {
        let mut s = Vector::zeros(self.total.rows());
        for (k, history) in self.usable() {
            self.stack(k, history, &mut s);
            visit(&s);
        }
    }

    fn centre(&mut self) {
        let (m, weight) = (self.inputs(), 1.0 / self.rows as f64);
        for (k, _) in self.usable() {
            axpy(&mut self.origin[..m], weight, self.samples.inputs.row(k));
            axpy(&mut self.origin[m..], weight, self.samples.states.row(k));
        }
        let mut mean = Vector::zeros(self.total.rows());
        self.for_each_row(|s| axpy(&mut mean, weight, s));
        self.mean = mean;
    }

    /// The number of rows in each block. Blocks hold equal parts of rows plus signal, so that a large transient is
    /// spread over many: a block that decides the estimate alone would fit it, and show no error.
    fn block_lengths(&self) -> Vec<usize> {
        let centred =
            |k: usize| self.samples.states.row(k).iter().zip(&self.origin[self.inputs()..]).map(|(x, o)| x - o);
        let mut energy = Vector::zeros(self.states());
        self.usable().for_each(|(k, _)| energy.iter_mut().zip(centred(k)).for_each(|(sum, x)| *sum += x * x));
        let weights = Vector::from_fn(energy.len(), |i| 1.0 / (energy[i] * energy.len() as f64).max(1e-300));
        let (mut lengths, mut mass, mut length) = (Vec::with_capacity(BLOCKS), 0.0, 0);
        for (k, _) in self.usable() {
            if length > 0 && mass * BLOCKS as f64 >= 2.0 * (lengths.len() + 1) as f64 {
                lengths.push(std::mem::take(&mut length));
            }
            mass += 1.0 / self.rows as f64 + centred(k).zip(weights.iter()).map(|(x, w)| x * x * w).sum::<f64>();
            length += 1;
        }
        lengths.push(length);
        lengths
    }

    fn accumulate(&mut self) {
        let (size, weight) = (self.total.rows(), 1.0 / self.rows as f64);
        let mut rows = self.usable();
        for length in self.block_lengths() {
            let mut sum = Matrix::zeros(size, size);
            for first in (0..length).step_by(CHUNK_ROWS) {
                let mut chunk = Matrix::zeros(CHUNK_ROWS.min(length - first), size);
                for (i, (k, history)) in (0..chunk.rows()).zip(&mut rows) {
                    self.stack(k, history, chunk.row_mut(i));
                    self.lag_shares.iter_mut().take(history + 1).for_each(|share| *share += weight);
                }
                sum.add_scaled(weight, &chunk.gram());
            }
            self.total += &sum;
            self.blocks.push((sum.block(0..self.state().end, 0..size), length as f64 * weight));
        }
    }
}
