//! The cost behind an expert's log, or behind a gain.

mod identify;
mod measure;
mod notes;
mod refusal;
mod result;
mod setup;

use std::ops::Range;

pub(super) use self::identify::{check_size, examine, identify};
use self::measure::{Measurement, measure};
pub use self::refusal::{Cause, Refusal};
pub use self::result::{InferResult, InputSeries, LeftOut, LogEvidence, Mode};
use self::setup::Setup;
use super::TaskError;
use crate::clustering::partition::{Partition, partition};
use crate::control::{Domain, Lqr};
use crate::files::{FORMAT_VERSION, InputError, Log, Model};
use crate::inverse::{InputWeight, InverseError, Observation, Structure, fit_cost};
use crate::linalg::Matrix;

/// The most states and inputs together in a log for `infer` or `learn`.
pub const MAX_LOG_COLUMNS: usize = 128;
/// The longest delay, in steps.
pub const MAX_DELAY: usize = 200;
/// How many rows on each side of a change of mode are not used, as its row is not certain.
const MODE_MARGIN: usize = 2;
/// The most free directions that are spelt out.
const NAMED_DIRECTIONS: usize = 20;

/// What [`infer`] assumes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct InferOptions {
    /// The entries of S that are fitted.
    pub structure: Structure,
    /// Entries to fit beside a diagonal, each as two states' names with a colon between them.
    pub pattern: Vec<String>,
    /// The time domain in which the expert optimised. A continuous model needs it.
    pub expert: Option<Domain>,
    /// Whether to split the log into modes, and fit one cost to them all.
    pub modes: bool,
    /// What is known of R; by default it is the model file's, or else I.
    pub input_weight: Option<InputWeight>,
    /// The expert's γ; by default the model file's, or else 1.
    pub discount: Option<f64>,
    /// By how many steps the expert reacts late, acting on the state that it predicts over them.
    pub delay: usize,
}

/// The cost behind `log`, or without one, behind the model's gain. Without a model, the plant is identified from the
/// log. Where no trustworthy answer exists, the error's cause is a [`Refusal`].
///
/// ```
/// use limbic::control::Plant;
/// use limbic::files::Model;
/// use limbic::linalg::Matrix;
/// use limbic::tasks::infer::{InferOptions, infer};
///
/// let integrator = Plant::discrete(Matrix::from([[1.0]]), Matrix::from([[1.0]]));
/// let model = Model { gain: Some(Matrix::from([[0.5]])), ..Model::new(integrator) };
/// let result = infer(None, Some(&model), &InferOptions::default())?;
/// assert!((result.state_weight[(0, 0)] - 0.5).abs() < 1e-12);
/// # Ok::<(), limbic::tasks::TaskError>(())
/// ```
pub fn infer(log: Option<&Log>, model: Option<&Model>, options: &InferOptions) -> Result<InferResult, TaskError> {
    let mut setup = Setup::new(log, model, options)?;
    let Some(log) = log else {
        let given = setup.given.as_ref().zip(model.and_then(|model| model.gain.clone()));
        let (given, gain) =
            given.ok_or_else(|| InputError::new("LOG", "expected a log, or a model file with a `gain`"))?;
        return Ok(conclude(&[Observation::exact(given.for_expert.clone(), gain)], setup, |_| ())?);
    };
    let found = options.modes.then(|| partition(&log.samples)).transpose().map_err(TaskError::no_answer)?;
    let measured = match found.as_ref().filter(|found| found.mode_count > 1) {
        Some(found) => measure_modes(log, found, &mut setup)?,
        None => {
            vec![(0, log.samples.runs.clone(), measure(log, &log.samples.runs, setup.given.as_ref(), setup.delay)?)]
        }
    };
    let observations: Vec<_> = measured.iter().map(|(.., measurement)| measurement.observation.clone()).collect();
    let mut result = conclude(&observations, setup, |result| add_log(result, log, &measured))?;
    let is_corrected = measured.iter().any(|(.., measurement)| measurement.estimate.logger_noise().is_some());
    if is_corrected && result.model_identified && !result.optimality.explained {
        return Err(Cause::UnexplainedUnderNoise.with_gain(&result.main.gain).into());
    }
    if let Some(Partition { segments, mode_count, .. }) = found {
        (result.mode_count, result.segments) = (Some(mode_count), segments);
    }
    Ok(result)
}

/// A mode's number, its runs, and what they show.
type MeasuredMode = (usize, Vec<Range<usize>>, Measurement);

/// Each mode that gives a stabilising gain and a plant, the longest first. The others get a warning.
fn measure_modes(log: &Log, found: &Partition, setup: &mut Setup) -> Result<Vec<MeasuredMode>, TaskError> {
    if setup.fit_domain() == Domain::Continuous {
        return Err(InputError::new(
            "`expert=`",
            "the modes' plants come from the log, so the expert must be discrete",
        )
        .into());
    }
    if setup.given.take().is_some() {
        setup
            .warnings
            .push(format!("the model is not used: each of the {} modes has its plant from the log", found.mode_count));
    }
    let is_change = |row: usize| found.segments[1..].binary_search_by_key(&row, |segment| segment.start).is_ok();
    let margin = |row: usize| if is_change(row) { MODE_MARGIN } else { 0 };
    let runs_of = |mode: usize| -> Vec<_> {
        let runs = found.runs_of(mode, &log.samples.runs).into_iter().filter(|run| run.len() > 2 * MODE_MARGIN);
        runs.map(|run| run.start + margin(run.start)..run.end - margin(run.end)).collect()
    };
    let mut modes: Vec<_> = (0..found.mode_count).map(|mode| (mode, runs_of(mode))).collect();
    modes.sort_by_key(|(_, runs)| std::cmp::Reverse(runs.iter().map(Range::len).sum::<usize>()));
    let (mut measured, mut first_refusal) = (Vec::new(), None);
    for (mode, runs) in modes {
        let outcome = measure(log, &runs, None, setup.delay).and_then(|measurement| {
            let Observation { plant, gain, .. } = &measurement.observation;
            let unstable =
                || InverseError::NotStabilising { observation: mode, radius: plant.closed_loop_radius(gain) };
            match plant.discounted(setup.fit.discount).is_stabilised_by(gain) {
                true => Ok(measurement),
                false => Err(Cause::from(unstable()).with_gain(gain)),
            }
        });
        match outcome {
            Ok(measurement) => measured.push((mode, runs, measurement)),
            Err(refusal) => {
                setup.warnings.push(format!("mode {mode} is left out of the fit: {refusal}"));
                first_refusal.get_or_insert(refusal);
            }
        }
    }
    first_refusal.filter(|_| measured.is_empty()).map_or(Ok(measured), |refusal| Err(refusal.into()))
}

/// Fits and assesses the cost. `complete` adds to the result before it is put into words.
fn conclude(
    observations: &[Observation],
    setup: Setup,
    complete: impl FnOnce(&mut InferResult),
) -> Result<InferResult, Refusal> {
    let refuse = |error: InverseError| Cause::from(error).with_gain(&observations[0].gain);
    let fit = fit_cost(observations, &setup.fit).map_err(refuse)?;
    let assessment = fit.assess().map_err(refuse)?;
    let modes: Vec<Mode> = observations.iter().zip(fit.solutions).map(describe_mode).collect();
    let named = assessment.free_directions.iter().take(NAMED_DIRECTIONS);
    let mut result = InferResult {
        format_version: FORMAT_VERSION,
        state_weight: fit.cost.state_weight,
        state_weight_low: assessment.state_weight.low,
        state_weight_high: assessment.state_weight.high,
        input_weight: fit.cost.input_weight,
        input_weight_low: assessment.input_weight.low,
        input_weight_high: assessment.input_weight.high,
        discount: fit.cost.discount,
        main: modes[0].clone(),
        misfit: fit.misfit,
        optimality: assessment.optimality,
        free_directions: assessment.free_directions.len(),
        free_direction_names: named.map(|change| notes::name_direction(change, &setup.states, &setup.inputs)).collect(),
        sensitivity: assessment.sensitivity,
        time: setup.fit_domain(),
        dt: setup.dt,
        delay: setup.delay,
        model_identified: setup.given.is_none(),
        structure: setup.fit.structure,
        states: setup.states,
        inputs: setup.inputs,
        setpoint: None,
        left_out: Vec::new(),
        mode_count: None,
        segments: Vec::new(),
        modes,
        alternatives: assessment.alternatives,
        warnings: setup.warnings,
        history: fit.history,
        series: None,
    };
    complete(&mut result);
    if result.modes.len() == 1 {
        result.modes.clear();
    }
    result.warnings.extend(notes::on_result(&result));
    Ok(result)
}

fn describe_mode((Observation { plant, gain, gain_uncertainty, .. }, optimal): (&Observation, Lqr)) -> Mode {
    let margin = gain_uncertainty.as_ref().map_or_else(|| gain * 0.0, |error| error.margin());
    Mode {
        mode: 0,
        gain: gain.clone(),
        gain_low: gain - &margin,
        gain_high: gain + margin,
        fitted_gain: optimal.gain,
        kernel: optimal.kernel,
        closed_loop_radius: plant.closed_loop_radius(gain),
        a: plant.a.clone(),
        b: plant.b.clone(),
        log: None,
    }
}

fn add_log(result: &mut InferResult, log: &Log, measured: &[MeasuredMode]) {
    let blank = Matrix::from_fn(log.samples.inputs.rows(), log.inputs.len(), |_, _| f64::NAN);
    let mut series = InputSeries { times: log.times.clone(), logged: blank.clone(), predicted: blank };
    for (mode, (number, runs, measurement)) in result.modes.iter_mut().zip(measured) {
        mode.mode = *number;
        mode.log = Some(LogEvidence {
            rows: measurement.rows,
            offset: measurement.law.offset.to_vec(),
            input_error: measurement.input_error,
            held_out_error: measurement.held_out_error,
            logger_noise: measurement.estimate.logger_noise().cloned(),
            trials: measurement.trials,
            explained_steps: measurement.explained_steps.clone(),
        });
        let prefix = if measured.len() > 1 { format!("in mode {number}, ") } else { String::new() };
        result.warnings.extend(notes::on_measurement(measurement).iter().map(|note| format!("{prefix}{note}")));
        let (states, runs) =
            measurement.predicted.as_ref().map_or((&log.samples.states, runs), |own| (&own.states, &own.runs));
        for k in runs.iter().flat_map(Range::clone) {
            for a in 0..log.inputs.len() {
                series.logged[(k, a)] = log.samples.inputs[(k, a)];
                series.predicted[(k, a)] = measurement.law.command(a, states.row(k));
            }
            match (measurement.reasons[k], result.left_out.last_mut()) {
                (Some(reason), Some(last)) if last.end == k && last.reason == reason => last.end += 1,
                (Some(reason), _) => result.left_out.push(LeftOut { start: k, end: k + 1, reason }),
                (None, _) => {}
            }
        }
    }
    result.left_out.sort_by_key(|stretch| stretch.start);
    result.main = result.modes[0].clone();
    result.modes.sort_by_key(|mode| mode.mode);
    (result.setpoint, result.series) = (log.setpoint.clone(), Some(series));
}
