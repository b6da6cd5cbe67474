//! What a run gives.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::wiring::Outcome;
use super::{PhaseRecord, RunError, RunOptions, Scenario, control_score, inference_score};
use crate::actors::{Iterate, Streams};
use crate::clustering::{Labels, ModeId};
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
    /// The relative distance of the neocortex's last answer from the expert's measured gain.
    #[serde(skip)]
    pub misfit: Option<f64>,
    /// The same from the expert's true gain, if it has one.
    #[serde(skip)]
    pub gain_error: Option<f64>,
    /// The share by which the inferred cost's optimum costs too much on the changed or new plant.
    #[serde(skip)]
    pub regret: Option<f64>,
    /// The same for the gain that the neocortex learnt on the new plant.
    #[serde(skip)]
    pub excess_cost: Option<f64>,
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
    /// The gain at the last step, if the controller has one.
    pub final_gain: Option<Matrix>,
    /// What the steps add up to.
    #[serde(skip)]
    pub totals: Totals,
    /// The same under an oracle, with the same noise; `None` if there is none, or if either did not finish.
    #[serde(skip)]
    pub oracle: Option<Totals>,
    /// Each step's mode.
    #[serde(skip)]
    pub modes: Arc<Labelling>,
}

/// What the true states and the inputs of a run add up to.
#[derive(Debug, Clone, Copy)]
pub struct Totals {
    /// The sum of the steps' costs.
    pub cost: f64,
    /// The largest ‖x‖.
    pub peak: f64,
    /// The root mean square of x − r, over that of r; NaN without a reference.
    pub tracking_error: f64,
}

/// The accounts of each step's mode.
#[derive(Debug, Clone)]
pub struct Labelling {
    /// The true modes; empty if they are unknown.
    pub truth: Labels,
    /// The clusterer's labels when it gave them.
    pub live: Labels,
    /// Its labels after resets and merges.
    pub hindsight: Labels,
    /// The steps at which it reset.
    pub resets: Vec<u64>,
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
    /// The gain in use at its end, if the controller has one; with a reference, [Kx Kr].
    pub gain: Option<Matrix>,
    /// The optimal gain there, if there is one.
    pub optimal_gain: Option<Matrix>,
    /// The distance between them, relative to the optimum.
    pub gain_error: Option<f64>,
    /// The spectral radius of the true plant under `gain`.
    pub closed_loop_radius: Option<f64>,
}

pub(super) fn score(
    scenario: &Scenario,
    mut outcome: Outcome,
    streams: Streams,
    options: &RunOptions,
) -> Result<RunResult, RunError> {
    let mut warnings = Vec::new();
    let inference = inference_score::score(&outcome, streams, &mut warnings);
    let controls = scenario.layout.controls();
    let control =
        controls.then(|| control_score::score(scenario, &mut outcome, streams, options, &mut warnings)).transpose()?;

    let success = if outcome.inferred.is_some() { Status::Converged } else { Status::Completed };
    let status = outcome.stop.as_ref().map_or(success, |stop| stop.status);
    let mut result = RunResult {
        format_version: FORMAT_VERSION,
        scenario: scenario.document.name().to_owned(),
        seed: streams.seed,
        replicate: streams.replicate,
        kinds: kinds(scenario),
        status,
        stop: outcome.stop,
        metrics: IndexMap::new(),
        dt: outcome.learning.dt,
        inference,
        control,
        warnings,
        demonstration: outcome.inferred.and_then(|inferred| PhaseRecord::of(inferred.demonstration)),
        learning: PhaseRecord::of(outcome.learning),
    };
    // A striatum that ran out of rounds still has a cost to judge.
    let is_judged = status.is_success() || status == Status::Stalled && !controls && result.inference.is_some();
    result.metrics = scenario.scorecard.score(&result, is_judged);
    Ok(result)
}

fn kinds(scenario: &Scenario) -> IndexMap<&'static str, &'static str> {
    let mut kinds = IndexMap::from([("plant", scenario.plant.kind), ("neocortex", scenario.neocortex.kind)]);
    kinds.extend(
        (scenario.layout.controls() || scenario.names_a_clusterer()).then_some(("clusterer", scenario.clusterer.kind)),
    );
    if let Some(roles) = &scenario.inference {
        kinds.extend([
            ("expert", roles.expert.kind),
            ("hippocampus", roles.hippocampus.kind),
            ("striatum", roles.striatum.kind),
        ]);
    }
    kinds
}
