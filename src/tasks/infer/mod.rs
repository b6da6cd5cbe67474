//! The cost behind an expert's log, or behind a gain.

mod notes;
mod result;
mod setup;

use std::ops::Range;

use indexmap::IndexMap;

pub use self::result::{InferResult, InputSeries, Mode};
use self::setup::Setup;
pub(super) use self::setup::check_size;
use super::{Formulation, TaskError};
use crate::actors::{Brief, PlantSource, Recollection, StriatumActor};
pub use crate::actors::{Cause, LeftOut, LogEvidence, Refusal};
use crate::control::{Domain, Lqr, Plant, lqr};
use crate::files::{FORMAT_VERSION, InputError, Log, Model};
use crate::inverse::{Assessment, InputWeight, Structure};
use crate::linalg::{Matrix, dot};
use crate::scenario::{Conclusion, Kinds, LogCast, Override, Premises};

/// The most states and inputs together in a log for `infer` or `learn`.
pub const MAX_LOG_COLUMNS: usize = 128;
/// The longest delay, in steps.
pub const MAX_DELAY: usize = 200;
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
    Kinds::default().infer(log, model, options)
}

impl Kinds {
    /// [`infer`], by the `hippocampus` and `striatum` that are set. A `clusterer` that is set splits the log into modes,
    /// and a `neocortex` answers the striatum's costs.
    pub fn infer(
        &self,
        log: Option<&Log>,
        model: Option<&Model>,
        options: &InferOptions,
    ) -> Result<InferResult, TaskError> {
        let renewed = log.and_then(Log::at_new_inputs);
        let log = renewed.as_ref().or(log);
        let mut setup = Setup::new(log, model, options)?;
        let gain = model.and_then(|model| model.gain.clone());
        if log.is_none() && gain.is_none() {
            return Err(InputError::new("LOG", "expected a log, or a model file with a `gain`").into());
        }
        let roles = ["clusterer", "hippocampus", "striatum", "neocortex"];
        let structure = (setup.fit.structure != Structure::default()).then(|| {
            let option = if options.pattern.is_empty() { "structure" } else { "pattern" };
            Override::implied(option, "striatum.structure", &setup.fit.structure)
        });
        let size = (setup.states.len(), setup.inputs.len());
        let mut cast = LogCast::new(self, &roles[if log.is_some() { 0 } else { 2 }..], structure.as_slice(), size)?;
        let plant = setup.given.take().map_or(PlantSource::Demonstration, PlantSource::Given);
        let brief = Brief { plant, knows_truth: false, delay: options.delay, discount: setup.fit.discount };
        let premises = Premises { brief, input_weight: setup.fit.input_weight.clone(), gain };
        let conclusion = cast.infer(log, options.modes || cast.names("clusterer"), premises)?;

        let memory = &conclusion.striatum.memory;
        let is_corrected = memory.iter().any(|mode| mode.gain.logger_noise().is_some());
        let mut result = conclude(conclusion, setup, log, cast.kinds)?;
        if is_corrected && result.model_identified && result.free_directions.is_some() && !result.optimality.explained {
            return Err(Cause::UnexplainedUnderNoise.with_gain(&result.main.gain).into());
        }
        result.warnings.extend(notes::on_result(&result));
        Ok(result)
    }
}

fn plant_of(mode: &Recollection) -> &Plant {
    &mode.model.as_ref().expect("on a log, each mode has its plant").plant
}

/// The optimum of the striatum's cost in each mode, and how far that cost can be trusted if the striatum can tell.
fn assess(striatum: &StriatumActor) -> Result<(Vec<Lqr>, Option<Assessment>), Cause> {
    let modes = &striatum.memory;
    match striatum.kind.fit().filter(|fit| fit.cost == striatum.cost && fit.solutions.len() == modes.len()) {
        Some(fit) => Ok((fit.solutions.clone(), Some(fit.assess()?))),
        None => Ok((modes.iter().map(|mode| lqr(plant_of(mode), &striatum.cost)).collect::<Result<_, _>>()?, None)),
    }
}

fn conclude(
    conclusion: Conclusion,
    mut setup: Setup,
    log: Option<&Log>,
    kinds: IndexMap<&'static str, &'static str>,
) -> Result<InferResult, Refusal> {
    let Conclusion { striatum, partition, is_plant_given, warnings } = conclusion;
    let (memory, cost) = (&striatum.memory, &striatum.cost);
    let (optima, assessed) = assess(&striatum).map_err(|cause| cause.with_gain(&memory[0].gain.gain))?;
    let describe = |(mode, optimal): (&Recollection, Lqr)| {
        let (gain, margin, plant) = (&mode.gain.gain, mode.margin(), plant_of(mode));
        Mode {
            mode: mode.mode as usize,
            gain: gain.clone(),
            gain_low: gain - &margin,
            gain_high: gain + margin,
            fitted_gain: optimal.gain,
            kernel: optimal.kernel,
            closed_loop_radius: plant.closed_loop_radius(gain),
            formulation: Formulation::new(plant.clone(), setup.dt, cost.clone()),
            log: mode.evidence.clone(),
        }
    };
    let mut modes: Vec<Mode> = memory.iter().zip(optima).map(describe).collect();
    let norm = |of: fn(&Mode) -> f64| modes.iter().map(of).fold(0.0, f64::hypot);
    let misfit = norm(|mode| mode.fitted_gain.distance(&mode.gain)) / norm(|mode| mode.gain.norm()).max(1e-300);

    setup.warnings.extend(warnings.into_iter().chain(striatum.indefinite_warning()));
    if assessed.is_none() {
        setup.warnings.extend(striatum.kind.warnings());
    }
    let free_directions = assessed.as_ref().map(|assessed| assessed.free_directions.len());
    let mut assessment = assessed.unwrap_or_else(|| Assessment::open(cost, misfit));
    if !modes.iter().all(|mode| mode.gain_low.is_finite()) {
        setup.warnings.push("the hippocampus gives no error for its gain, so there are no intervals".into());
        assessment = Assessment { free_directions: assessment.free_directions, ..Assessment::open(cost, misfit) };
    }
    let named = assessment.free_directions.iter().take(NAMED_DIRECTIONS);
    let mut left_out: Vec<_> = memory.iter().flat_map(|mode| mode.left_out.iter().copied()).collect();
    left_out.sort_by_key(|stretch| stretch.start);
    let main = modes[0].clone();
    modes.retain(|_| memory.len() > 1);
    modes.sort_by_key(|mode| mode.mode);
    Ok(InferResult {
        format_version: FORMAT_VERSION,
        kinds,
        state_weight_low: assessment.state_weight.low,
        state_weight_high: assessment.state_weight.high,
        input_weight_low: assessment.input_weight.low,
        input_weight_high: assessment.input_weight.high,
        main,
        misfit,
        optimality: assessment.optimality,
        free_directions,
        free_direction_names: named.map(|change| notes::name_direction(change, &setup.states, &setup.inputs)).collect(),
        sensitivity: assessment.sensitivity,
        delay: setup.delay,
        model_identified: !is_plant_given,
        structure: striatum.kind.fit().map_or(Structure::Full, |fit| fit.structure.clone()),
        states: setup.states,
        inputs: setup.inputs,
        time_column: log.and_then(|log| log.time_column.clone()),
        setpoint: log.and_then(|log| log.setpoint.clone()),
        left_out,
        mode_count: partition.as_ref().map(|found| found.mode_count),
        segments: partition.map(|found| found.segments).unwrap_or_default(),
        modes,
        alternatives: assessment.alternatives,
        warnings: setup.warnings,
        history: striatum.iterates().unwrap_or_default(),
        series: log.map(|log| input_series(log, memory)),
    })
}

fn input_series(log: &Log, memory: &[Recollection]) -> InputSeries {
    let blank = Matrix::from_fn(log.samples.inputs.rows(), log.inputs.len(), |_, _| f64::NAN);
    let mut series = InputSeries { times: log.times.clone(), logged: blank.clone(), predicted: blank };
    for mode in memory {
        let Some((shown, evidence)) = mode.demonstration.as_ref().zip(mode.evidence.as_ref()) else { continue };
        for k in shown.runs.iter().flat_map(Range::clone) {
            for (a, offset) in evidence.offset.iter().enumerate() {
                series.logged[(k, a)] = log.samples.inputs[(k, a)];
                series.predicted[(k, a)] = offset - dot(mode.gain.gain.row(a), shown.log.samples.states.row(k));
            }
        }
    }
    series
}
