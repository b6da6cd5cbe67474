//! Controllers that react late: finding the delay, and the state that they predict over it.

use std::ops::Range;

use super::projection::regress;
use super::regression::whitener;
use super::{GainEstimate, ModelEstimate, Rows, Samples};
use crate::control::Plant;
use crate::linalg::{LinalgError, Matrix, Vector, axpy, vectorised};

/// Enough rows to tell delays apart.
const MOST_ROWS: usize = 4000;
/// Wide logs are searched over fewer steps, which keeps their lagged columns to about this many.
const MOST_COLUMNS: usize = 600;

/// A delay that explains the input better than none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Delay {
    pub steps: usize,
    /// Whether sensor noise could not have the same effect.
    pub is_clear: bool,
    /// Whether it explains the input to rounding.
    pub is_exact: bool,
}

/// The covariance of the vectors that `write` gives for some rows, if there are any.
fn covariance(rows: &[usize], size: usize, write: impl Fn(usize, &mut [f64])) -> Option<Matrix> {
    let (weight, mut mean, mut stacked) =
        (1.0 / rows.len() as f64, Vector::zeros(size), Matrix::zeros(rows.len(), size));
    vectorised(
        #[inline(always)]
        || {
            for (i, &k) in rows.iter().enumerate() {
                write(k, stacked.row_mut(i));
                axpy(&mut mean, weight, stacked.row(i));
            }
            (0..rows.len()).for_each(|i| axpy(stacked.row_mut(i), -1.0, &mean));
        },
    );
    (!rows.is_empty()).then(|| stacked.gram() * weight)
}

/// The first rows that have `back` rows before them.
fn with_history(rows: Rows, back: usize) -> Vec<usize> {
    rows.transitions().filter(|row| row.1 >= back).take(MOST_ROWS).map(|row| row.0).collect()
}

impl Delay {
    /// The longest delay that is looked for, in steps.
    pub const LONGEST: usize = 16;

    /// The d from 1 to `longest` for which x[k−d] and the inputs since explain u[k] best, if they do better than x[k].
    /// `sensor_share` is the share of the undelayed law's residual variance that may be a logger's noise.
    pub fn find(rows: Rows, longest: usize, sensor_share: f64) -> Option<Self> {
        let (n, m) = (rows.samples.states.cols(), rows.samples.inputs.cols());
        let longest = longest.min(MOST_COLUMNS / (n + m)).min(rows.runs.iter().map(|run| run.len() / 4).max()?);
        let (chosen, first) = (with_history(rows, longest), (longest + 1) * m);
        // [u[k−longest]; … u[k]; x[k−longest]; … x[k]].
        let lagged = |k: usize, slots: &mut [f64]| {
            slots[..first].copy_from_slice(&rows.samples.inputs.flat()[(k - longest) * m..(k + 1) * m]);
            slots[first..].copy_from_slice(&rows.samples.states.flat()[(k - longest) * n..(k + 1) * n]);
        };
        let (count, covariance) = (chosen.len() as f64, covariance(&chosen, (longest + 1) * (n + m), lagged)?);
        let part = |rows: &[usize], cols: &[usize]| {
            Matrix::from_fn(cols.len(), rows.len(), |i, j| covariance[(cols[i], rows[j])])
        };
        let target: Vec<usize> = (first - m..first).collect();
        // The mean log of the share of each input that `known` inputs and the states at `lags` leave unexplained.
        let unexplained = |lags: Range<usize>, known: usize| {
            let inputs = (1..=known).flat_map(|lag| first - (lag + 1) * m..first - lag * m);
            let states = lags.flat_map(|lag| (first + (longest - lag) * n..).take(n));
            let used: Vec<usize> = inputs.chain(states).collect();
            let among_used = part(&used, &used);
            let explained = (whitener(&among_used, &among_used).ok()? * part(&target, &used)).gram();
            Some(
                (0..m)
                    .map(|a| (1.0 - explained[(a, a)] / covariance[(target[a], target[a])]).max(1e-9).ln())
                    .sum::<f64>()
                    / m as f64,
            )
        };
        let one = |lag: usize, known: usize| unexplained(lag..lag + 1, known);
        let price = 2.0 * count.ln() / count;
        let scores: Option<Vec<f64>> =
            (0..=longest).map(|lag| Some(one(lag, lag)? + price * (m * lag) as f64)).collect();
        let steps = scores?.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.0 > 0)?.0;
        // Earlier inputs also help where the motor noise has a memory, but then x[k] still beats the older state,
        // and in open loop, but then no state adds to them.
        let late = one(steps, longest)?;
        let (lead, is_exact) = (one(0, longest)? - late, one(steps, steps)? < -20.0);
        let is_late = lead > -price && late < unexplained(0..0, longest)? - price * n as f64;
        // With little process noise, an older state can be the better measurement. The newer ones then still add to it.
        let by_noise = sensor_share * (0.2 + 2.0 * (late - unexplained(0..steps + 1, longest)?).max(0.0));
        let is_clear = lead > ((price + 3.0 * n as f64 / count).sqrt() + by_noise.sqrt()).powi(2);
        (is_late || is_exact).then_some(Self { steps, is_clear: is_clear || is_exact, is_exact })
    }
}

/// The M for which M·[x[k−d]; u[k−1]; … u[k−d]] predicts x[k].
fn predictor(plant: &Plant, steps: usize) -> Matrix {
    let (mut power, mut responses) = (Matrix::identity(plant.states()), Matrix::zeros(plant.states(), 0));
    for _ in 0..steps {
        responses = responses.beside(&(&power * &plant.b));
        power = &plant.a * power;
    }
    power.beside(&responses)
}

/// [x[k−d]; u[k−1]; … u[k−d]].
fn known_at(Samples { states, inputs, .. }: &Samples, k: usize, steps: usize) -> Vector {
    let (n, m) = (states.cols(), inputs.cols());
    Vector::from_fn(n + steps * m, |j| {
        if j < n { states[(k - steps, j)] } else { inputs[(k - 1 - (j - n) / m, (j - n) % m)] }
    })
}

/// The samples with each state as `plant` predicts it from `steps` ≥ 1 rows before. Each run loses that many rows.
pub(crate) fn predicted(rows: Rows, plant: &Plant, steps: usize) -> Samples {
    let (map, mut states) = (predictor(plant, steps), Matrix::zeros(rows.samples.states.rows(), plant.states()));
    let runs: Vec<_> = rows.runs.iter().filter(|run| run.len() > steps).map(|run| run.start + steps..run.end).collect();
    for k in runs.iter().flat_map(Clone::clone) {
        states.row_mut(k).copy_from_slice(&map.apply(&known_at(rows.samples, k, steps)));
    }
    Samples { states, inputs: rows.samples.inputs.clone(), runs }
}

impl GainEstimate {
    /// Adds the error that this gain, fitted on states predicted by `model` from `rows`, takes from the model's.
    pub(crate) fn add_prediction_error(
        &mut self,
        rows: Rows,
        model: &ModelEstimate,
        steps: usize,
    ) -> Result<(), LinalgError> {
        const STEP: f64 = 1e-4;
        let (Some(own), Some(error)) = (&mut self.uncertainty, &model.uncertainty) else { return Ok(()) };
        let map = predictor(&model.plant, steps);
        let write = |k: usize, slots: &mut [f64]| slots.copy_from_slice(&known_at(rows.samples, k, steps));
        let Some(known) = covariance(&with_history(rows, steps), map.cols(), write) else { return Ok(()) };

        let spread = &map * known;
        let on_prediction = regress(&spread.mul_t(&map), &spread)?.t();
        for (b, change) in error.each().take(own.deviations.rows()).enumerate() {
            let moved = predictor(&Plant::from_theta(&(model.plant.theta() + change * STEP)), steps) - &map;
            axpy(own.deviations.row_mut(b), -1.0 / STEP, (&self.gain * moved * &on_prediction).flat());
        }
        Ok(())
    }
}
