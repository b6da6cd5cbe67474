//! What a run gives.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Serialize;

use super::wiring::{Outcome, Phase};
use super::{RunError, RunOptions, Scenario, control_score, inference_score};
use crate::actors::{Iterate, Streams};
use crate::clustering::{Labels, ModeId};
use crate::estimation::Samples;
use crate::files::FORMAT_VERSION;
use crate::linalg::Matrix;
use crate::runtime::{Status, Stop};

/// The result of one run, as `limbic run --json` prints it. JSON has no infinity, and gives null for it.
#[derive(Debug, Clone, Serialize)]
pub struct RunResult {
    /// The version of this layout.
    pub format_version: u32,
    /// The scenario's file or name.
    pub scenario: String,
    /// The seed.
    pub seed: u64,
    /// The replicate; 0 outside a study.
    pub replicate: u64,
    /// The kind in each role.
    pub kinds: IndexMap<&'static str, &'static str>,
    /// How it ended.
    pub status: Status,
    /// Who ended it early, when and why.
    pub stop: Option<Stop>,
    /// The scenario's [metrics](Scenario::metrics).
    pub metrics: IndexMap<Cow<'static, str>, f64>,
    /// The time that one step stands for.
    pub dt: Option<f64>,
    /// The inferred cost, if there is an expert and the striatum got to work.
    #[serde(flatten)]
    pub inference: Option<Inference>,
    /// How the control went, unless the neocortex only explored.
    #[serde(flatten)]
    pub control: Option<Control>,
    /// What the user should know.
    pub warnings: Vec<String>,
    /// Every step under the expert, if it was [recorded](RunOptions::record).
    #[serde(skip)]
    pub demonstration: Option<PhaseRecord>,
    /// Every step under the neocortex, likewise.
    #[serde(skip)]
    pub learning: Option<PhaseRecord>,
}

/// An inferred cost.
#[derive(Debug, Clone, Serialize)]
pub struct Inference {
    /// S.
    pub state_weight: Matrix,
    /// R, which is known.
    pub input_weight: Matrix,
    /// γ, which is known.
    pub discount: f64,
    /// P for that cost: the neocortex's answer or, where it controls, the optimum on its last plant.
    pub kernel: Option<Matrix>,
    /// K, likewise.
    pub gain: Option<Matrix>,
    /// The striatum's steps.
    pub iterations: u64,
    /// The hippocampus's estimate of the expert's gain, per mode found.
    pub expert_gains: Vec<Matrix>,
    /// The scenario's hidden S.
    pub true_state_weight: Matrix,
    /// P for the hidden cost, on the same plant as `kernel`.
    pub true_kernel: Option<Matrix>,
    /// The cost on a changed plant, if the scenario asks for that.
    pub transfer: Option<Transfer>,
    /// The start and each step; empty unless recorded.
    #[serde(skip)]
    pub iterates: Vec<Iterate>,
}

/// The inferred cost on a changed plant, beside the expert's gain copied there.
#[derive(Debug, Clone, Serialize)]
pub struct Transfer {
    /// The changed A.
    pub a: Matrix,
    /// The changed B.
    pub b: Matrix,
    /// The optimum of the inferred cost there, if it has one.
    pub gain: Option<Matrix>,
    /// Its spectral radius.
    pub closed_loop_radius: f64,
    /// The share by which it costs more than the hidden cost's optimum.
    pub regret: f64,
    /// The expert's measured gain.
    pub copied_gain: Matrix,
    /// Its spectral radius.
    pub copied_closed_loop_radius: f64,
    /// Its regret.
    pub copied_regret: f64,
}

/// How a plant was controlled.
#[derive(Debug, Clone, Serialize)]
pub struct Control {
    /// The steps that were run.
    pub steps: u64,
    /// The modes that the clusterer found, in hindsight.
    pub mode_count: usize,
    /// One per interval of the schedule; none for a plant with no known matrices.
    pub intervals: Vec<Interval>,
    /// The gain at the last step.
    pub final_gain: Matrix,
}

/// One interval of a schedule.
#[derive(Debug, Clone, Serialize)]
pub struct Interval {
    /// Its first step.
    pub start: u64,
    /// The step after its last.
    pub end: u64,
    /// The true mode.
    pub mode: ModeId,
    /// The gain in use at its end; with a reference, [Kx Kr].
    pub gain: Matrix,
    /// The optimal gain there, if there is one.
    pub optimal_gain: Option<Matrix>,
    /// The distance between them, relative to the optimum.
    pub gain_error: f64,
    /// The spectral radius of the true plant under `gain`.
    pub closed_loop_radius: f64,
}

/// Every step of one plant.
#[derive(Debug, Clone)]
pub struct PhaseRecord {
    /// The measured states and the applied inputs, with one run per trial.
    pub samples: Samples,
    /// The reference, one row per step.
    pub reference: Option<Matrix>,
    /// Per step, the relative distance of the gain in use from the optimal one; NaN where that is unknown.
    pub gain_error: Vec<f64>,
    /// The true modes; empty if they are unknown.
    pub true_modes: Labels,
    /// The clusterer's labels when it gave them.
    pub live_modes: Labels,
    /// Its labels after resets and merges.
    pub hindsight_modes: Labels,
    /// The steps at which it reset.
    pub resets: Vec<u64>,
    /// (step, mode, weight) of each responsibility over 1%, by step.
    pub responsibilities: Vec<(u64, ModeId, f64)>,
}

/// What scoring collects on its way.
#[derive(Default)]
pub(super) struct Scores {
    values: Vec<(Cow<'static, str>, f64)>,
    /// Metrics that do not apply to this run, such as the error in a mode that it never visited.
    pub absent: Vec<String>,
    pub warnings: Vec<String>,
}

impl Scores {
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<f64>) {
        self.values.push((name.into(), value.into()));
    }
}

pub(super) fn score(
    scenario: &Scenario,
    outcome: Outcome,
    streams: Streams,
    options: &RunOptions,
) -> Result<RunResult, RunError> {
    let mut scores = Scores::default();
    let inference = inference_score::score(&outcome, streams, &mut scores);
    let has_rounds = outcome.inferred.as_ref().is_some_and(|inferred| inferred.has_rounds);
    let control =
        (!has_rounds).then(|| control_score::score(scenario, &outcome, streams, options, &mut scores)).transpose()?;

    let success = if outcome.inferred.is_some() { Status::Converged } else { Status::Completed };
    let status = outcome.stop.as_ref().map_or(success, |stop| stop.status);
    // A striatum that ran out of rounds still has a cost to judge.
    let is_judged = status.is_success() || status == Status::Stalled && has_rounds;
    let metrics =
        scenario.metrics.iter().filter(|metric| scores.absent.iter().all(|name| *name != metric.name)).map(|metric| {
            let measured = scores
                .values
                .iter()
                .find(|(name, value)| *name == metric.name && !value.is_nan())
                .map(|(_, value)| *value);
            let worst = metric.sense.worst();
            (metric.name.clone(), if is_judged { measured.or(worst) } else { worst.or(measured) }.unwrap_or(0.0))
        });
    Ok(RunResult {
        format_version: FORMAT_VERSION,
        scenario: scenario.document.name().to_owned(),
        seed: streams.seed,
        replicate: streams.replicate,
        kinds: kinds(scenario, has_rounds),
        status,
        stop: outcome.stop,
        metrics: metrics.collect(),
        dt: outcome.learning.dt,
        inference,
        control,
        warnings: scores.warnings,
        demonstration: outcome.inferred.and_then(|inferred| inferred.demonstration.into_record()),
        learning: outcome.learning.into_record(),
    })
}

fn kinds(scenario: &Scenario, has_rounds: bool) -> IndexMap<&'static str, &'static str> {
    let mut kinds = IndexMap::from([("plant", scenario.plant.kind), ("neocortex", scenario.neocortex.kind)]);
    kinds.extend((!has_rounds || scenario.names_a_clusterer()).then_some(("clusterer", scenario.clusterer.kind)));
    if let Some(roles) = &scenario.inference {
        kinds.extend([
            ("expert", roles.expert.kind),
            ("hippocampus", roles.hippocampus.kind),
            ("striatum", roles.striatum.kind),
        ]);
    }
    kinds
}

impl Phase {
    pub fn true_modes(&self) -> Labels {
        let mut labels = Labels::default();
        self.journal.intervals.iter().for_each(|interval| labels.extend_to(interval.end, Some(interval.mode)));
        labels
    }

    fn into_record(self) -> Option<PhaseRecord> {
        let (true_modes, series) = (self.true_modes(), self.journal.series?);
        let samples = series.samples.into_samples();
        let (rows, states) = samples.states.shape();
        Some(PhaseRecord {
            reference: (!series.reference.is_empty()).then(|| Matrix::from_flat(rows, states, series.reference)),
            samples,
            gain_error: series.gain_error,
            true_modes,
            live_modes: self.findings.live,
            hindsight_modes: self.findings.hindsight,
            resets: self.findings.resets,
            responsibilities: self.findings.responsibilities.unwrap_or_default(),
        })
    }
}
