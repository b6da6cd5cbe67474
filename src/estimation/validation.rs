//! Checks of a gain against rows: on those that it has not seen, and trial by trial.

use std::ops::Range;

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::moments::put_difference;
use super::regression::whitener;
use super::{Estimator, GainEstimate, Moments, Rows, Samples};
use crate::linalg::{CHUNK_ROWS, Gram, Matrix, Vector, dot};

/// More rows would not change the held-out error in its second digit.
const MOST_TRAINING_ROWS: usize = 40_000;

/// The test of whether several trials share one gain.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TrialTest {
    /// The trials that are long enough to compare.
    pub trials: usize,
    /// The probability of such differences if they do.
    pub p_value: f64,
    /// Whether that is at least 0.001.
    pub share_one_gain: bool,
}

/// u = offset − K·x.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AffineLaw {
    pub gain: Matrix,
    pub offset: Vector,
}

impl AffineLaw {
    /// The law with this gain through the means of `moments`.
    pub fn through(moments: &Moments, gain: &Matrix) -> Self {
        let [_, input, state] = moments.means();
        Self { gain: gain.clone(), offset: (input + gain * state).flat().into() }
    }

    /// Input `a` at `state`.
    #[inline]
    pub fn command(&self, a: usize, state: &[f64]) -> f64 {
        self.offset[a] - dot(self.gain.row(a), state)
    }

    #[inline(always)]
    fn residual(&self, samples: &Samples, k: usize, a: usize) -> f64 {
        samples.inputs[(k, a)] - self.command(a, samples.states.row(k))
    }
}

/// The error on the last fifth of the rows of the law fitted to those before, relative to the input's `spread`.
pub(crate) fn held_out_error(rows: Rows, spread: &[f64], estimator: Estimator) -> Option<f64> {
    let count = rows.indices().count();
    let before = count - count / 5;
    let mut split = rows.indices().skip(before.saturating_sub(MOST_TRAINING_ROWS));
    let (first, cut) = (split.next()?, split.nth(before.min(MOST_TRAINING_ROWS).checked_sub(1)?)?);
    let earlier: Vec<_> = rows.runs.iter().map(|run| run.start.max(first)..run.end.min(cut)).collect();
    let moments = Moments::new(Rows { runs: &earlier, ..rows }, true).ok()?;
    let law = AffineLaw::through(&moments, &moments.gain(estimator).ok()?.gain);
    let squares =
        |k: usize| (0..spread.len()).map(|a| (law.residual(rows.samples, k, a) / spread[a]).powi(2)).sum::<f64>();
    Some((std::iter::once(cut).chain(split).map(squares).sum::<f64>() / (count / 5 * spread.len()) as f64).sqrt())
}

impl TrialTest {
    /// Tests whether the residuals of `law` follow the state differently from trial to trial. That they follow it at
    /// all is no fault, since a logger's noise makes them. `None` with fewer than two trials to compare.
    pub(crate) fn new(
        moments: &Moments,
        trials: &[Range<usize>],
        law: &AffineLaw,
        estimate: &GainEstimate,
    ) -> Option<Self> {
        if trials.len() < 2 {
            return None;
        }
        let ((m, n), rows, mean) = (law.gain.shape(), moments.source, &moments.origin);
        let (mut grams, mut previous, mut lagged) = (Vec::new(), Vector::zeros(m), Vector::zeros(m));
        let (mut indices, mut chunk) = (rows.indices().peekable(), Vec::new());
        for trial in trials {
            let mut gram = Gram::empty(m + n);
            while indices.peek().is_some_and(|&k| k < trial.end) {
                chunk.clear();
                chunk.extend(std::iter::from_fn(|| indices.next_if(|&k| k < trial.end)).take(CHUNK_ROWS));
                let mut stacked = Matrix::zeros(chunk.len(), m + n);
                for (row, &k) in stacked.flat_mut().chunks_exact_mut(m + n).zip(&chunk) {
                    let (residuals, states) = row.split_at_mut(m);
                    for (a, residual) in residuals.iter_mut().enumerate() {
                        *residual = law.residual(rows.samples, k, a);
                        lagged[a] += *residual * std::mem::replace(&mut previous[a], *residual);
                    }
                    put_difference(states, rows.samples.states.row(k), &mean[m..]);
                }
                gram.push_rows(&stacked);
            }
            grams.extend((gram.count >= 3.0 * n as f64).then_some(gram));
        }
        let pooled = grams.iter().fold(Gram::empty(m + n), |sum, gram| sum.plus(gram));
        let freedom = (grams.len().checked_sub(1).filter(|&others| others > 0)? * m * n) as f64;
        if estimate.uncertainty.is_none() {
            return Some(Self { trials: grams.len(), p_value: 1.0, share_one_gain: true });
        }
        // Residuals with a memory vary more between trials than independent ones would.
        let weight = |a: usize| {
            let memory = (lagged[a] / pooled.at(a, a)).clamp(0.0, 0.9);
            (pooled.count / pooled.at(a, a) * (1.0 - memory) / (1.0 + memory)).sqrt()
        };
        // What each row has in common is fitted with each trial weighted by its own spread. The plain mean would charge
        // a trial that barely moves in some direction with the chance errors of those that do.
        let (mut statistic, mut common, mut precision) = (0.0, Matrix::zeros(n, m), Matrix::zeros(n, n));
        for gram in &grams {
            let states = gram.block(m..m + n, m..m + n);
            let white = whitener(&states, &states).ok()?;
            let found = &white * gram.block(m..m + n, 0..m).scaled(|_| 1.0, weight);
            statistic += found.norm().powi(2);
            common.add_scaled(gram.count, &white.t_mul(&found));
            precision.add_scaled(gram.count.powi(2), &white.gram());
        }
        statistic = (statistic - (whitener(&precision, &precision).ok()? * common).norm().powi(2)).max(0.0);
        let p_value = ChiSquared::new(freedom).ok().filter(|_| statistic.is_finite())?.sf(statistic);
        Some(Self { trials: grams.len(), p_value, share_one_gain: p_value >= 1e-3 })
    }
}
