//! A controller from a log, with no model given.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::formulation::formulated;
use super::infer::check_size;
use super::{Formulation, TaskError};
pub use crate::actors::MAX_Q_LEARNING_COLUMNS;
use crate::actors::{Cause, Lesson, Policy, Refusal};
use crate::control::{Cost, Domain, Plant};
use crate::estimation::{ModelEstimate, SensorNoise, Uncertainty};
use crate::files::{CostFile, FORMAT_VERSION, InputError, Log, Setpoint, TimeColumn};
use crate::linalg::Matrix;
use crate::scenario::{Kinds, LogCast, Override};

/// The number of plants, drawn from the model's error, on which the gain is tried.
const DRAWS: usize = 400;
/// The share of them on which it may fail.
const TOLERATED: f64 = 0.01;
/// By how much the draws overstate the error, which is itself only estimated.
const CAUTION: f64 = 1.25;

/// The two kinds of neocortex that [`learn`] has a name for.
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
    /// The neocortex's kind.
    pub method: &'static str,
    /// K.
    pub gain: Matrix,
    /// The lower ends of its 95% intervals; infinite if the kind gives none.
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
    /// The plant, as identified, and the cost.
    #[serde(flatten)]
    pub formulation: Formulation,
    /// The states' names.
    pub states: Vec<String>,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// The column that was taken for time.
    pub time_column: Option<TimeColumn>,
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

formulated!(LearnResult, formulation);

/// The optimal controller for the plant behind `log`, under `cost` or else S = I and R = I. It refuses, with a
/// [`Refusal`] as the cause, a log with too little excitation and a gain that the log can't show to be stabilising.
pub fn learn(log: &Log, cost: Option<&CostFile>, options: &LearnOptions) -> Result<LearnResult, TaskError> {
    Kinds::default().learn(log, cost, options)
}

impl Kinds {
    /// [`learn`], by the `neocortex` that is set.
    pub fn learn(&self, log: &Log, cost: Option<&CostFile>, options: &LearnOptions) -> Result<LearnResult, TaskError> {
        let (cost, mut warnings) = check(log, cost)?;
        let (n, m) = (log.states.len(), log.inputs.len());
        let method = (options.method != Method::default())
            .then(|| Override::implied("method", "neocortex.kind", options.method));
        let mut cast = LogCast::new(self, &["neocortex"], method.as_slice(), (n, m))?;
        let Lesson { review, policy: Policy { gain, kernel }, margin } = cast.learn(log, &cost)?;
        let closed_loop_radius_high = check_stability(&review.model, &gain).map_err(Refusal::from)?;
        warnings.extend(review.warnings);
        let margin = margin.unwrap_or_else(|| Matrix::from_fn(m, n, |_, _| f64::INFINITY));

        let number = |i: usize| match log.setpoint.as_ref().map(|setpoint| &setpoint[i]) {
            Some(Setpoint::Number(value)) => *value,
            _ => 0.0,
        };
        Ok(LearnResult {
            format_version: FORMAT_VERSION,
            method: cast.kinds["neocortex"],
            gain_low: &gain - &margin,
            gain_high: &gain + margin,
            state_offset: review.rest_state.iter().enumerate().map(|(i, offset)| offset + number(i)).collect(),
            input_offset: review.rest_input,
            kernel,
            closed_loop_radius: review.model.plant.closed_loop_radius(&gain),
            closed_loop_radius_high,
            gain,
            formulation: Formulation::new(review.model.plant, log.dt, cost),
            states: log.states.clone(),
            inputs: log.inputs.clone(),
            time_column: log.time_column.clone(),
            setpoint: log.setpoint.clone(),
            rows: review.rows,
            excitation: review.excitation,
            explained_steps: review.explained_steps,
            sensor_noise: review.model.sensor_noise,
            warnings,
        })
    }
}

/// The cost and the readers' warnings, once the log and the cost file agree.
fn check(log: &Log, file: Option<&CostFile>) -> Result<(Cost, Vec<String>), InputError> {
    check_size(log)?;
    let (n, m) = (log.states.len(), log.inputs.len());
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
