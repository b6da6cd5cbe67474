//! A controller from a log, with no model given.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::TaskError;
use super::infer::{Cause, Refusal, check_size, examine, identify};
use crate::control::{Cost, Domain, Plant, lqr};
use crate::estimation::{
    ModelEstimate, Moments, Rows, SIGNIFICANT, Selection, SensorNoise, Uncertainty, learn_q_function, margins,
};
use crate::files::{CostFile, FORMAT_VERSION, InputError, Log, Problem, Setpoint};
use crate::linalg::{LeastSquaresMethod, LinalgError, Matrix, least_squares};

/// The most states and inputs together for Q-learning, whose time grows with the sixth power of their number.
pub const MAX_Q_LEARNING_COLUMNS: usize = 24;
/// The number of plants, drawn from the model's error, on which the gain is tried.
const DRAWS: usize = 400;
/// The share of them on which it may fail.
const TOLERATED: f64 = 0.01;
/// By how much the draws overstate the error, which is itself only estimated.
const CAUTION: f64 = 1.25;

/// How [`learn`] gets from the log to the gain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Identify A and B, and solve the Riccati equation.
    #[default]
    Model,
    /// Learn the Q-function from the rows. The identified plant only checks the result.
    QLearning,
}

/// The settings of [`learn`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LearnOptions {
    /// The method.
    pub method: Method,
}

/// The law u = u₀ − K·(x − x₀), with the plant behind it. It serves as a model file, and as a cost file.
#[derive(Debug, Clone, Serialize)]
pub struct LearnResult {
    /// The version of this format.
    pub format_version: u32,
    /// The method.
    pub method: Method,
    /// K.
    pub gain: Matrix,
    /// The lower ends of its 95% intervals.
    pub gain_low: Matrix,
    /// The upper ends.
    pub gain_high: Matrix,
    /// x₀: the state nearest the set point, or else the log's mean, at which the plant can rest. A set point that is
    /// a number is included; one that is a column must be added.
    pub state_offset: Vec<f64>,
    /// u₀: the input that keeps it there.
    pub input_offset: Vec<f64>,
    /// P: the cost from x is (x − x₀)'P·(x − x₀).
    pub kernel: Matrix,
    /// The spectral radius of A − B·K.
    pub closed_loop_radius: f64,
    /// The radius that 95% of the plants which fit the log stay under.
    pub closed_loop_radius_high: f64,
    /// A, as identified.
    pub a: Matrix,
    /// B, as identified.
    pub b: Matrix,
    /// The time domain, which is discrete.
    pub time: Domain,
    /// The time step.
    pub dt: Option<f64>,
    /// S.
    pub state_weight: Matrix,
    /// R.
    pub input_weight: Matrix,
    /// N.
    pub cross_weight: Option<Matrix>,
    /// γ.
    pub discount: f64,
    /// The states' names.
    pub states: Vec<String>,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// What was subtracted from the logged states.
    pub setpoint: Option<Vec<Setpoint>>,
    /// The rows that were used.
    pub rows: usize,
    /// Per input, the share of its spread that does not follow from the states and the other inputs.
    pub excitation: Vec<f64>,
    /// Per state, the share of its steps' variance that the plant explains (R²).
    pub explained_steps: Vec<f64>,
    /// The noise on the logged states, if there clearly is any.
    pub sensor_noise: Option<SensorNoise>,
    /// What the user should know before using the gain.
    pub warnings: Vec<String>,
}

impl LearnResult {
    /// The identified plant.
    pub fn plant(&self) -> Plant {
        Plant::discrete(self.a.clone(), self.b.clone())
    }
}

/// The optimal controller for the plant behind `log`, under `cost` or else S = I and R = I. It refuses, with a
/// [`Refusal`] as the cause, a log with too little excitation and a gain that the log can't show to be stabilising.
pub fn learn(log: &Log, cost: Option<&CostFile>, options: &LearnOptions) -> Result<LearnResult, TaskError> {
    let (cost, mut warnings) = check(log, cost, options)?;
    let selection = Selection::without_glitches(&log.samples, &log.samples.runs);
    let rows = selection.rows(&log.samples);
    let glitches = selection.reasons.iter().flatten().count();
    if glitches > 0 {
        warnings.push(format!("{glitches} rows were left out: a state jumps far out and straight back"));
    }
    let (moments, law) = examine(log, rows).map_err(Refusal::from)?;
    let model = identify(log, &moments, &law).map_err(Refusal::from)?;
    if model.p_value < SIGNIFICANT {
        warnings.push(
            "a linear model leaves more than noise: the plant may be nonlinear, switch, or have a state that is not \
             named. The intervals and the check of stability do not cover that; try the gain with care"
                .into(),
        );
    }
    let (state_offset, input_offset) = rest(&moments, &model.plant, log.setpoint.is_some()).map_err(Refusal::from)?;
    let [_, spreads] = moments.spreads();
    if log.setpoint.is_some()
        && state_offset.iter().zip(spreads.iter()).any(|(offset, spread)| offset.abs() > 0.1 * spread)
    {
        warnings.push(
            "the identified plant can't rest at the set point, so x₀ is the nearest state at which it can. If the set \
             point is far from the logged states, that may be the model's error; record nearer to it"
                .into(),
        );
    }
    let (gain, kernel, margin) = match options.method {
        Method::Model => through_model(&model, &cost)?,
        Method::QLearning => through_q_function(rows, [&state_offset, &input_offset], &model, &cost)?,
    };
    let closed_loop_radius_high = check_stability(&model, &gain).map_err(Refusal::from)?;

    let number = |i: usize| match log.setpoint.as_ref().map(|setpoint| &setpoint[i]) {
        Some(Setpoint::Number(value)) => *value,
        _ => 0.0,
    };
    let Cost { state_weight, input_weight, cross_weight, discount } = cost;
    Ok(LearnResult {
        format_version: FORMAT_VERSION,
        method: options.method,
        gain_low: &gain - &margin,
        gain_high: &gain + margin,
        state_offset: state_offset.iter().enumerate().map(|(i, offset)| offset + number(i)).collect(),
        input_offset,
        kernel,
        closed_loop_radius: model.plant.closed_loop_radius(&gain),
        closed_loop_radius_high,
        gain,
        time: Domain::Discrete,
        dt: log.dt,
        state_weight,
        input_weight,
        cross_weight,
        discount,
        states: log.states.clone(),
        inputs: log.inputs.clone(),
        setpoint: log.setpoint.clone(),
        rows: moments.rows,
        excitation: moments.excitation().map_err(Refusal::from)?,
        explained_steps: moments.explained_steps(&model.plant),
        sensor_noise: model.sensor_noise,
        a: model.plant.a,
        b: model.plant.b,
        warnings,
    })
}

/// The cost and the readers' warnings, once the log, the cost file and the options agree.
fn check(log: &Log, file: Option<&CostFile>, options: &LearnOptions) -> Result<(Cost, Vec<String>), InputError> {
    check_size(log)?;
    let (n, m) = (log.states.len(), log.inputs.len());
    if options.method == Method::QLearning && n + m > MAX_Q_LEARNING_COLUMNS {
        let problem = Problem::TooLarge { what: "states and inputs", limit: MAX_Q_LEARNING_COLUMNS as u64 };
        return Err(InputError::new("`method=q-learning`", problem));
    }
    let Some(file) = file else { return Ok((Cost::identity(n, m), log.warnings.clone())) };
    file.check_time(Domain::Discrete, log.dt)?;
    file.names("states", Some(&log.states), n)?;
    file.names("inputs", Some(&log.inputs), m)?;
    let cost = file.weights(n, m)?.cost(n, m);
    if !cost.joint_weight().is_positive_semidefinite() {
        return Err(file.document.error_at("", "expected positive semidefinite weights: under these, no gain is best"));
    }
    Ok((cost, [&log.warnings[..], &file.warnings, &file.assumptions(log.dt, Some(&log.states))].concat()))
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

/// The gain, the kernel, and half the width of the gain's intervals.
type Solution = (Matrix, Matrix, Matrix);

fn through_model(model: &ModelEstimate, cost: &Cost) -> Result<Solution, TaskError> {
    let solve = |plant: &Plant| lqr(plant, cost).map_err(TaskError::no_answer);
    let optimum = solve(&model.plant)?;
    let (m, n) = optimum.gain.shape();
    let Some(error) = &model.uncertainty else { return Ok((optimum.gain, optimum.kernel, Matrix::zeros(m, n))) };
    let mut deviations = Matrix::zeros(error.deviations.rows(), m * n);
    for (b, change) in error.each().enumerate() {
        let moved = solve(&Plant::from_theta(&(model.plant.theta() + change)))?.gain - &optimum.gain;
        deviations.row_mut(b).copy_from_slice(moved.flat());
    }
    Ok((optimum.gain, optimum.kernel, Matrix::from_flat(m, n, margins(&deviations))))
}

fn through_q_function(rows: Rows, rest: [&[f64]; 2], model: &ModelEstimate, cost: &Cost) -> Result<Solution, Refusal> {
    let (solution, margin) = learn_q_function(rows, rest, model, cost)?;
    Ok((solution.gain, solution.kernel, margin))
}

/// The closed-loop radius that 95% of the plants which fit the log stay under, if nearly all of them are stable.
fn check_stability(model: &ModelEstimate, gain: &Matrix) -> Result<f64, Cause> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut draw = |Uncertainty { deviations, .. }: &Uncertainty| {
        let mix = Matrix::from_fn(1, deviations.rows(), |_, _| CAUTION * random.sample::<f64, _>(StandardNormal));
        let theta = model.plant.theta();
        Plant::from_theta(&(Matrix::from_flat(theta.rows(), theta.cols(), (mix * deviations).flat()) + theta))
    };
    let mut radii: Vec<f64> = match &model.uncertainty {
        Some(error) => (0..DRAWS).map(|_| draw(error).closed_loop_radius(gain)).collect(),
        None => vec![model.plant.closed_loop_radius(gain)],
    };
    radii.sort_by(f64::total_cmp);
    let unstable = radii.iter().filter(|&&radius| radius >= 1.0).count() as f64 / radii.len() as f64;
    if unstable > TOLERATED { Err(Cause::NotShownStable(unstable)) } else { Ok(radii[radii.len() * 95 / 100]) }
}
