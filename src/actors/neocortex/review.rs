//! From finished samples to a plant, and a point at which it can rest.

use crate::actors::Refusal;
use crate::actors::identify::{examine, identify};
use crate::control::Plant;
use crate::estimation::{Estimator, ModelEstimate, Moments, SIGNIFICANT, Selection};
use crate::files::Log;
use crate::linalg::{LeastSquaresMethod, LinalgError, Matrix, least_squares};

/// What samples show of their plant.
#[derive(Debug, Clone)]
pub struct Review {
    /// The plant, in deviations from the point of rest.
    pub model: ModelEstimate,
    /// The state nearest the set point, or else the samples' mean, at which the plant can rest.
    pub rest_state: Vec<f64>,
    /// The input that keeps it there.
    pub rest_input: Vec<f64>,
    /// The rows that were used.
    pub rows: usize,
    /// Per input, the share of its spread that does not follow from the states and the other inputs; NaN if unknown.
    pub excitation: Vec<f64>,
    /// Per state, the share of its steps' variance that the plant explains (R²); NaN if unknown.
    pub explained_steps: Vec<f64>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// A model from elsewhere, which rests at zero.
impl From<ModelEstimate> for Review {
    fn from(model: ModelEstimate) -> Self {
        let (n, m) = model.plant.b.shape();
        let (excitation, explained_steps) = (vec![f64::NAN; m], vec![f64::NAN; n]);
        Self {
            model,
            rest_state: vec![0.0; n],
            rest_input: vec![0.0; m],
            rows: 0,
            excitation,
            explained_steps,
            warnings: Vec::new(),
        }
    }
}

impl Review {
    /// Identifies the plant from all rows but glitches. It refuses samples with too little excitation.
    pub fn of(log: &Log) -> Result<Self, Refusal> {
        Self::of_selection(log, &Selection::without_glitches(&log.samples, &log.samples.runs))
    }

    pub(super) fn of_selection(log: &Log, selection: &Selection) -> Result<Self, Refusal> {
        let moments = examine(log, selection.rows(&log.samples))?;
        let model = identify(log, &moments, None, Estimator::Auto)?;
        let (rest_state, rest_input) = rest(&moments, &model.plant, log.setpoint.is_some())?;
        let (glitches, mut warnings) = (selection.reasons.iter().flatten().count(), Vec::new());
        if glitches > 0 {
            warnings.push(format!("{glitches} rows were left out: a state jumps far out and straight back"));
        }
        if model.p_value < SIGNIFICANT {
            warnings.push(
                "a linear model leaves more than noise: the plant may be nonlinear, switch, or have a state that is not \
                 named. The intervals and the check of stability do not cover that; try the gain with care"
                    .into(),
            );
        }
        let is_far = |(offset, spread): (&f64, &f64)| offset.abs() > 0.1 * spread;
        if log.setpoint.is_some() && rest_state.iter().zip(moments.spreads()[1].iter()).any(is_far) {
            warnings.push(
                "the identified plant can't rest at the set point, so x₀ is the nearest state at which it can. If the set \
                 point is far from the logged states, that may be the model's error; record nearer to it"
                    .into(),
            );
        }
        let (excitation, explained_steps) = (moments.excitation()?, moments.explained_steps(&model.plant));
        Ok(Self { model, rest_state, rest_input, rows: moments.rows, excitation, explained_steps, warnings })
    }
}

/// The state nearest zero, or else nearest the mean, at which the plant can rest, and the input that keeps it there.
fn rest(moments: &Moments, plant: &Plant, at_zero: bool) -> Result<(Vec<f64>, Vec<f64>), LinalgError> {
    let ([next, input, state], [input_spread, state_spread]) = (moments.means(), moments.spreads());
    let (n, target) = (plant.states(), if at_zero { &state * 0.0 } else { state.clone() });
    let drift = next - &target + &plant.a * (&target - state);
    // In units of the spreads: a move costs its size, and what still drifts costs far more. With a set point, the
    // input moves nearly for free.
    let units: Vec<f64> =
        state_spread.iter().copied().chain(input_spread.iter().map(|s| s * if at_zero { 1e3 } else { 1.0 })).collect();
    let balance = plant.theta().plus_identity(-1.0).scaled(|i| 1e6 / units[i], |j| units[j]);
    let wanted = drift.scaled(|i| -1e6 / units[i], |_| 1.0).above(&Matrix::zeros(units.len(), 1));
    let step =
        least_squares(&balance.above(&Matrix::identity(units.len())), &wanted, LeastSquaresMethod::Qr)?.coefficients;
    let point = target.above(&input) + step.scaled(|i| units[i], |_| 1.0);
    Ok((point.flat()[..n].to_vec(), point.flat()[n..].to_vec()))
}
