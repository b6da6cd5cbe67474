//! The second moments of lagged samples, per block of rows.

use std::ops::Range;

use super::{EstimationError, Rows};
use crate::linalg::{CHUNK_ROWS, Dim, LinalgError, Matrix, Size, Vector, axpy, by_size, copy, vectorised};

/// How many earlier samples serve as instruments. More would add bias faster than precision.
pub(super) const LAGS: usize = 2;
/// Enough that the error is known to about a tenth, and few enough that a block outlasts the noise's memory.
const BLOCKS: usize = 40;

/// The mean of s·s' over the rows that have a successor, where s = [x[k+1]; u[k]; x[k]; u[k−1]; x[k−1]; …].
///
/// Lags from before the start of a run are zero, which keeps them valid as instruments. With many runs, s ends with
/// x[k] once more in a run's first row, and zero in the others: trials that start far out show the sensor noise by
/// contrast, in directions that the dynamics erase at once.
pub(crate) struct Moments<'a> {
    pub(super) source: Rows<'a>,
    /// The [u; x] that is subtracted from every sample.
    pub(super) origin: Vector,
    /// The mean of s after that, which `total` and `blocks` are taken about; zero without an intercept.
    mean: Vector,
    pub(super) total: Matrix,
    /// Each block's part of the leading rows of `total`, up to x[k]. They stand side by side, so that one product serves
    /// all of them.
    pub(super) blocks: Matrix,
    /// Each block's share of the rows.
    pub(super) shares: Vec<f64>,
    /// Per lag from 0, the share of the rows that have it.
    pub(super) lag_shares: [f64; LAGS + 1],
    pub rows: usize,
}

/// Writes `values` − `origin` at the start of `slots`.
#[inline(always)]
pub(super) fn put_difference(slots: &mut [f64], values: &[f64], origin: &[f64]) {
    for ((slot, value), origin) in slots.iter_mut().zip(&values[..origin.len()]).zip(origin) {
        *slot = value - origin;
    }
}

impl<'a> Moments<'a> {
    /// About the mean if `intercept`, else about zero.
    pub fn new(source: Rows<'a>, intercept: bool) -> Result<Self, EstimationError> {
        let (n, m) = (source.samples.states.cols(), source.samples.inputs.cols());
        let mut counts = [0; LAGS + 1];
        source.transitions().for_each(|(_, history)| counts[history.min(LAGS)] += 1);
        let (rows, needed) = (counts.iter().sum(), n + usize::from(intercept));
        if rows < needed {
            return Err(EstimationError::TooFewRows { found: rows, needed });
        }
        let size = n + (LAGS + 1) * (n + m) + if counts[0] >= 4 * n { n } else { 0 };
        let mut moments = Self {
            source,
            origin: if intercept { source.mean() } else { Vector::zeros(n + m) },
            mean: Vector::zeros(size),
            total: Matrix::zeros(size, size),
            blocks: Matrix::zeros(2 * n + m, BLOCKS.min(rows) * size),
            shares: Vec::with_capacity(BLOCKS),
            lag_shares: std::array::from_fn(|lag| counts[lag..].iter().sum::<usize>() as f64 / rows as f64),
            rows,
        };
        moments.accumulate(intercept);
        if moments.total.is_finite() { Ok(moments) } else { Err(LinalgError::NonFinite.into()) }
    }

    pub fn states(&self) -> usize {
        self.source.samples.states.cols()
    }

    pub fn inputs(&self) -> usize {
        self.source.samples.inputs.cols()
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
        self.state().end..self.state().end + LAGS * self.input().end
    }

    /// Where the earlier samples and the runs' first states stand in s.
    pub(super) fn instruments(&self) -> Range<usize> {
        self.state().end..self.total.rows()
    }

    pub(super) fn block(&self, rows: &Range<usize>, cols: &Range<usize>) -> Matrix {
        self.total.block(rows.clone(), cols.clone())
    }

    /// The means of x[k+1], u[k] and x[k]; zero without an intercept.
    pub fn means(&self) -> [Matrix; 3] {
        let origin = Vector::concat(&[&self.origin[self.inputs()..], &self.origin]);
        [0..self.states(), self.input(), self.state()]
            .map(|part| Matrix::from_fn(part.len(), 1, |i, _| origin[part.start + i] + self.mean[part.start + i]))
    }

    /// The standard deviations of u[k] and of x[k].
    pub fn spreads(&self) -> [Vector; 2] {
        [self.input(), self.state()]
            .map(|part| Vector::from_fn(part.len(), |i| self.total[(part.start + i, part.start + i)].max(0.0).sqrt()))
    }

    /// Writes s for row `k`, which has `history` rows before it, over zeros. `before` is s for row k − 1, if at hand.
    #[inline(always)]
    fn stack(&self, size: impl Size, k: usize, history: usize, before: Option<&[f64]>, s: &mut [f64]) {
        let (samples, n, m) = (self.source.samples, size.dims().n.get(), size.dims().m.get());
        let (end, (input_origin, state_origin)) = (n + (LAGS + 1) * (n + m), self.origin[..m + n].split_at(m));
        put_difference(&mut s[..n], samples.states.row(k + 1), state_origin);
        if let Some(before) = before {
            put_difference(&mut s[n..n + m], samples.inputs.row(k), input_origin);
            return copy(&mut s[n + m..end], &before[..end - n - m]);
        }
        for lag in 0..=LAGS.min(history) {
            put_difference(&mut s[n + lag * (n + m)..], samples.inputs.row(k - lag), input_origin);
            put_difference(&mut s[(lag + 1) * (n + m)..], samples.states.row(k - lag), state_origin);
        }
        if history == 0 {
            put_difference(&mut s[end..self.total.rows()], samples.states.row(k), state_origin);
        }
    }

    /// Calls `visit` with every row's s, whose entries from the lags on mean nothing.
    pub(super) fn for_each_row(&self, mut visit: impl FnMut(&[f64])) {
        let mut s = Vector::zeros(self.total.rows());
        for (k, _) in self.source.transitions() {
            self.stack((self.states(), self.inputs()), k, 0, None, &mut s);
            axpy(&mut s, -1.0, &self.mean);
            visit(&s);
        }
    }

    /// The sum of [s; 1]·[s; 1]' over some rows.
    fn sum(&self, rows: &[(usize, usize)]) -> Matrix {
        let mut stacked = Matrix::zeros(rows.len(), self.total.rows() + 1);
        let (width, mut before) = (stacked.cols(), None::<(usize, &[f64])>);
        by_size!((self.states(), self.inputs()), |size| {
            for (s, &(k, history)) in stacked.flat_mut().chunks_exact_mut(width).zip(rows) {
                self.stack(size, k, history, before.filter(|before| before.0 + 1 == k).map(|before| before.1), s);
                s[width - 1] = 1.0;
                before = Some((k, s));
            }
        });
        stacked.gram()
    }

    fn accumulate(&mut self, intercept: bool) {
        let (size, weight, count) = (self.total.rows(), 1.0 / self.rows as f64, BLOCKS.min(self.rows));
        let (mut rows, mut chunk, mut sums) = (self.source.transitions(), Vec::new(), Matrix::zeros(count, size));
        let mut total = Matrix::zeros(size + 1, size + 1);
        for b in 0..count {
            let length = (b + 1) * self.rows / count - b * self.rows / count;
            let mut chunk_sum = |first: usize| {
                chunk.clear();
                chunk.extend(rows.by_ref().take(CHUNK_ROWS.min(length - first)));
                self.sum(&chunk)
            };
            let mut block = chunk_sum(0);
            (CHUNK_ROWS..length).step_by(CHUNK_ROWS).for_each(|first| block += &chunk_sum(first));
            vectorised(
                #[inline(always)]
                || {
                    total.add_scaled(weight, &block);
                    axpy(sums.row_mut(b), weight, block.row(size));
                    for i in 0..self.blocks.rows() {
                        axpy(&mut self.blocks.row_mut(i)[b * size..][..size], weight, block.row(i));
                    }
                    self.shares.push(length as f64 * weight);
                },
            );
        }
        self.total = total.block(0..size, 0..size);
        if intercept {
            (0..count).for_each(|b| axpy(&mut self.mean, 1.0, sums.row(b)));
            let (mean, leading) = (Matrix::column(&self.mean), self.blocks.rows());
            self.total -= &mean.mul_t(&mean);
            // A block loses sum·mean' + mean·(sum − share·mean)'.
            let centred = &sums - Matrix::column(&self.shares).mul_t(&mean);
            let first = sums.block(0..count, 0..leading).t().reshaped(1).mul_t(&mean);
            self.blocks -=
                &(first.reshaped(count * size) + mean.block(0..leading, 0..1) * centred.reshaped(count * size));
        }
    }
}
