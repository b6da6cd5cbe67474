//! A controller and its clusterer against an oracle under the same noise.

use std::collections::BTreeMap;

use super::cast::{Cast, Stage};
use super::wiring::{self, Outcome};
use super::{Control, Interval, RunError, RunOptions, Scenario, Totals};
use crate::actors::{Journal, Oracle, Streams};
use crate::linalg::Matrix;
use crate::runtime::Executor;

pub(super) fn score(
    scenario: &Scenario,
    outcome: &mut Outcome,
    streams: Streams,
    options: &RunOptions,
    warnings: &mut Vec<String>,
) -> Result<Control, RunError> {
    let mut oracle = None;
    if !outcome.learning.journal.intervals.is_empty() && outcome.stop.is_none() {
        oracle = oracle_run(scenario, outcome, streams, options)?.as_ref().map(totals);
        let unmatched = "even the oracle does not finish this run, so there is no cost to compare with";
        warnings.extend(oracle.is_none().then(|| unmatched.to_owned()));
    }
    let intervals = intervals(outcome, warnings);
    let (journal, modes) = (&outcome.learning.journal, outcome.learning.modes.clone());
    let (mode_count, final_gain) = (modes.hindsight.modes().len(), journal.gain.clone());
    Ok(Control { steps: journal.steps, mode_count, intervals, final_gain, totals: totals(journal), oracle, modes })
}

fn totals(journal: &Journal) -> Totals {
    Totals { cost: journal.cost, peak: journal.peak, tracking_error: (journal.tracking.0 / journal.tracking.1).sqrt() }
}

/// It takes the gains out of the journal, as they may be most of a long run's memory.
fn intervals(outcome: &mut Outcome, warnings: &mut Vec<String>) -> Vec<Interval> {
    let (task, mut unstable) = (&outcome.task, BTreeMap::new());
    let visits = outcome.learning.journal.intervals.iter_mut().filter(|visit| visit.end > visit.start);
    let intervals = visits.map(|visit| {
        let (plant, optimal_gain) = (&visit.plant, task.optimal_gain(&visit.plant));
        let radius = |gain: &Matrix| plant.closed_loop_radius(&gain.block(0..plant.inputs(), 0..plant.states()));
        let error = |gain: &Matrix| optimal_gain.as_ref().map_or(f64::INFINITY, |optimal| gain.relative_error(optimal));
        if task.cost.discount < 1.0 {
            unstable.extend(
                optimal_gain.as_ref().map(|gain| (visit.mode, radius(gain))).filter(|(_, radius)| *radius >= 1.0),
            );
        }
        Interval {
            start: visit.start,
            end: visit.end,
            mode: visit.mode,
            gain_error: visit.gain.as_ref().map(error),
            closed_loop_radius: visit.gain.as_ref().map(radius),
            gain: visit.gain.take(),
            optimal_gain,
        }
    });
    let intervals = intervals.collect();
    warnings.extend(unstable.into_iter().map(|(mode, radius)| {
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
    let (settings, course, probe) = outcome.conditions.clone();
    let neocortex = Box::new(Oracle::new(course.reference.as_ref().map(|reference| reference.dynamics.clone())));
    let plant = scenario.learning_plant(streams, &Default::default())?.0;
    let stage = Stage { name: "plant", plant, settings, course, clusterer: None };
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
