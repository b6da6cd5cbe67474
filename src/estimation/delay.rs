//! Controllers that react late: finding the delay, and the state that they predict over it.

use super::regression::whitener;
use super::{GainEstimate, ModelEstimate, Rows, Samples};
use crate::control::Plant;
use crate::linalg::{LinalgError, Matrix, Vector, axpy};

/// The longest delay that is looked for, in steps.
const LONGEST: usize = 16;
/// Enough rows to tell delays apart.
const MOST_ROWS: usize = 10_000;

/// A delay that explains the input better than none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Delay {
    pub steps: usize,
    /// Whether it explains the input to rounding.
    pub is_exact: bool,
}

/// The covariance of `stack`(k) over the first rows that have `history` rows before them, and their number.
fn covariance(rows: Rows, history: usize, stack: impl Fn(usize) -> Vector) -> Option<(Matrix, f64)> {
    let chosen = rows.transitions().filter(|row| row.1 >= history).take(MOST_ROWS);
    let stacked: Vec<Vector> = chosen.map(|(k, _)| stack(k)).collect();
    let (count, mut mean) = (stacked.len() as f64, Vector::zeros(stacked.first()?.len()));
    stacked.iter().for_each(|row| axpy(&mut mean, 1.0 / count, row));
    Some((Matrix::from_fn(stacked.len(), mean.len(), |i, j| stacked[i][j] - mean[j]).gram() * count.recip(), count))
}

/// The rows k, k − 1, … k − `back` of a matrix, one after another.
fn newest_first(matrix: &Matrix, k: usize, back: usize) -> Vector {
    Vector::from_fn((back + 1) * matrix.cols(), |j| matrix[(k - j / matrix.cols(), j % matrix.cols())])
}

impl Delay {
    /// The d > 0 for which x[k−d] and the inputs since explain u[k] best, if they do better than x[k].
    pub fn find(rows: Rows) -> Option<Self> {
        let Samples { states, inputs, .. } = rows.samples;
        let (n, m) = (states.cols(), inputs.cols());
        let longest = LONGEST.min(rows.runs.iter().map(|run| run.len() / 4).max()?);
        let stack = |k| Vector::concat(&[&newest_first(inputs, k, longest), &newest_first(states, k, longest)]);
        let (covariance, count) = covariance(rows, longest, stack)?;
        let part = |rows: &[usize], cols: &[usize]| covariance.select_rows(rows).t().select_rows(cols);
        let target: Vec<usize> = (0..m).collect();
        // The mean log of the share of each input that the state `lag` steps back and `known` inputs leave unexplained.
        let unexplained = |lag: usize, known: usize| {
            let first = (longest + 1) * m + lag * n;
            let used: Vec<usize> = (m..(known + 1) * m).chain(first..first + n).collect();
            let explained = (whitener(&part(&used, &used), &part(&used, &used)).ok()? * part(&target, &used)).gram();
            Some((0..m).map(|a| (1.0 - explained[(a, a)] / covariance[(a, a)]).max(1e-9).ln()).sum::<f64>() / m as f64)
        };
        let price = 2.0 * m as f64 * count.ln() / count;
        let scores: Option<Vec<f64>> =
            (0..=longest).map(|lag| Some(unexplained(lag, lag)? + price * lag as f64)).collect();
        let steps = scores?.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?.0;
        // Earlier inputs also help where the motor noise has a memory, but then x[k] still beats the older state.
        let is_late = steps > 0 && unexplained(steps, longest)? < unexplained(0, longest)? + price;
        is_late.then_some(Self { steps, is_exact: unexplained(steps, steps)? < -20.0 })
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

fn known_at(samples: &Samples, k: usize, steps: usize) -> Vector {
    Vector::concat(&[samples.states.row(k - steps), &newest_first(&samples.inputs, k - 1, steps - 1)])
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
        let Some((known, _)) = covariance(rows, steps, |k| known_at(rows.samples, k, steps)) else { return Ok(()) };
        let map = predictor(&model.plant, steps);
        let spread = &map * known;
        let on_prediction = spread.mul_t(&map).solve(&spread)?.t();
        for (b, change) in error.each().take(own.deviations.rows()).enumerate() {
            let moved = predictor(&Plant::from_theta(&(model.plant.theta() + change * STEP)), steps) - &map;
            axpy(own.deviations.row_mut(b), -1.0 / STEP, (&self.gain * moved * &on_prediction).flat());
        }
        Ok(())
    }
}
