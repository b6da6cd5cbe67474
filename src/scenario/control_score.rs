//! A controller and its clusterer against an oracle under the same noise.

use std::collections::BTreeMap;

use super::cast::{Cast, Stage};
use super::metrics::mode_gain_error;
use super::result::Scores;
use super::wiring::{self, Outcome};
use super::{Control, Interval, RunError, RunOptions, Scenario};
use crate::actors::{Journal, Oracle, Streams};
use crate::clustering::{Labels, ModeId};
use crate::runtime::Executor;

/// A run counts as contained while its peak state is within this factor of the oracle's.
const CONTAINED: f64 = 10.0;

pub(super) fn score(
    scenario: &Scenario,
    outcome: &Outcome,
    streams: Streams,
    options: &RunOptions,
    scores: &mut Scores,
) -> Result<Control, RunError> {
    let (journal, findings) = (&outcome.learning.journal, &outcome.learning.findings);
    let mode_count = findings.hindsight.modes().len();
    scores.set("cost", journal.cost / journal.steps as f64);
    scores.set("peak", journal.peak);
    scores.set("tracking_error", (journal.tracking.0 / journal.tracking.1).sqrt());
    scores.set("mode_count", mode_count as f64);
    scores.set("resets", findings.resets.len() as f64);

    let intervals = intervals(outcome, scores);
    if !intervals.is_empty() && outcome.stop.is_none() {
        let truth = outcome.learning.true_modes();
        scores.set("ari", truth.adjusted_rand_index(&findings.live));
        scores.set("hindsight_ari", truth.adjusted_rand_index(&findings.hindsight));
        scores.set("right_mode_count", mode_count == truth.modes().len());
        scores.set("recall_steps", slowest_recall(&truth, &findings.live) as f64);

        let mut errors = vec![None; outcome.learning.mode_total];
        intervals.iter().for_each(|interval| errors[interval.mode as usize] = Some(interval.gain_error));
        scores.set("gain_error", errors.iter().flatten().fold(0.0, |worst: f64, &error| worst.max(error)));
        for (mode, error) in errors.into_iter().enumerate() {
            match error {
                Some(error) => scores.set(mode_gain_error(mode), error),
                None => scores.absent.push(mode_gain_error(mode)),
            }
        }

        match oracle_run(scenario, outcome, streams, options)? {
            Some(oracle) => {
                let ratio = |ours: f64, best: f64| if ours == best { 1.0 } else { ours / best };
                scores.set("cost_ratio", ratio(journal.cost, oracle.cost));
                scores.set("peak_ratio", ratio(journal.peak, oracle.peak));
                scores.set("contained", journal.peak <= CONTAINED * oracle.peak);
            }
            None => scores
                .warnings
                .push("even the oracle does not finish this run, so there is no cost to compare with".to_owned()),
        }
    }
    Ok(Control { steps: journal.steps, mode_count, intervals, final_gain: journal.gain.clone() })
}

fn intervals(outcome: &Outcome, scores: &mut Scores) -> Vec<Interval> {
    let (task, mut unstable) = (&outcome.task, BTreeMap::new());
    let visits = outcome.learning.journal.intervals.iter().filter(|visit| visit.end > visit.start);
    let intervals = visits.map(|visit| {
        let (plant, optimal_gain) = (&visit.plant, task.optimal_gain(&visit.plant));
        let radius =
            |gain: &crate::linalg::Matrix| plant.closed_loop_radius(&gain.block(0..plant.inputs(), 0..plant.states()));
        if task.cost.discount < 1.0 {
            unstable.extend(
                optimal_gain.as_ref().map(|gain| (visit.mode, radius(gain))).filter(|(_, radius)| *radius >= 1.0),
            );
        }
        Interval {
            start: visit.start,
            end: visit.end,
            mode: visit.mode,
            gain_error: optimal_gain.as_ref().map_or(f64::INFINITY, |optimal| visit.gain.relative_error(optimal)),
            closed_loop_radius: radius(&visit.gain),
            gain: visit.gain.clone(),
            optimal_gain,
        }
    });
    let intervals = intervals.collect();
    scores.warnings.extend(unstable.into_iter().map(|(mode, radius)| {
        format!(
            "the discount {} leaves the closed loop unstable in mode {mode}, even under the optimal gain (radius {radius:.4}). \
             Raise the discount or the state weight",
            task.cost.discount
        )
    }));
    intervals
}

/// The same plant and noise under an oracle. It gets a probe that the scenario imposes, and none that is a choice.
fn oracle_run(
    scenario: &Scenario,
    outcome: &Outcome,
    streams: Streams,
    options: &RunOptions,
) -> Result<Option<Journal>, RunError> {
    let (settings, protocol, probe) = outcome.conditions.clone();
    let neocortex = Box::new(Oracle::new(protocol.reference.as_ref().map(|reference| reference.dynamics.clone())));
    let plant = scenario.learning_plant(streams, &Default::default())?.0;
    let stage = Stage { name: "plant", plant, settings, protocol, clusterer: None };
    let cast = Cast { streams, cost: outcome.task.cost.clone(), stage, neocortex, probe, inference: None };
    let options = RunOptions { executor: Executor::Inline, record: false, ..options.clone() };
    // It is scoring, and its events would pass for the run's own.
    let oracle = match tracing::dispatcher::has_been_set() {
        true => {
            tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || wiring::run(cast, &options))
        }
        false => wiring::run(cast, &options),
    }?;
    Ok(oracle.stop.is_none().then_some(oracle.learning.journal))
}

/// The most steps that a returning mode took to get back the label under which it was longest known.
fn slowest_recall(truth: &Labels, found: &Labels) -> u64 {
    let mut tallies: BTreeMap<Option<ModeId>, BTreeMap<Option<ModeId>, u64>> = BTreeMap::new();
    let mut slowest = 0;
    for visit in truth.stretches() {
        let (tally, stretches) = (tallies.entry(visit.mode).or_default(), || found.within(visit.start, visit.end));
        if let Some((known, _)) = tally.iter().max_by_key(|(_, steps)| **steps) {
            let recalled =
                stretches().find(|stretch| stretch.mode == *known).map_or(visit.end, |stretch| stretch.start + 1);
            slowest = slowest.max(recalled - visit.start);
        }
        stretches().for_each(|stretch| *tally.entry(stretch.mode).or_default() += stretch.end - stretch.start);
    }
    slowest
}
