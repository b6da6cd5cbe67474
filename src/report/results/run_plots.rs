//! The plots of a run.

use super::closed_loop::{COPIED_GAIN, OWN_GAIN, steps, transfer};
use super::names::numbered;
use super::series::{LEGIBLE_STRETCHES, Modes, by_mode, iterations, legible_part, signals, timeline};
use crate::clustering::{Labels, ModeId};
use crate::control::Plant;
use crate::linalg::Matrix;
use crate::report::plot::{Axis, COLOURS, GREY, Mark, Plot, colour, thinned};
use crate::scenario::{Inference, PhaseRecord, RunResult};

/// The value function is shown over this many of the expert's steps.
const VALUE_STEPS: usize = 200;

pub(super) fn all(run: &RunResult) -> Vec<Plot> {
    let [demonstration, learning] = [&run.demonstration, &run.learning]
        .map(|record| record.as_ref().filter(|record| record.samples.states.rows() > 0));
    let mut plots = Vec::new();
    if let Some(inference) = &run.inference {
        plots.extend(fit(inference).into_iter().flatten());
        plots.extend(demonstration.and_then(|record| value_function(inference, record, run.dt)));
        plots.extend(inference.transfer.as_ref().map(|changed| {
            let own = changed.gain.iter().map(|gain| (OWN_GAIN, gain));
            let gains: Vec<_> = own.chain([(COPIED_GAIN, &changed.copied_gain)]).collect();
            transfer(&Plant::discrete(changed.a.clone(), changed.b.clone()), &gains, run.dt)
        }));
    }
    if let Some(record) = demonstration {
        let of_expert = |mut plot: Plot| {
            (plot.name, plot.title) = (format!("expert-{}", plot.name), format!("{} under the expert", plot.title));
            plot
        };
        plots.extend([states(record, run.dt)].into_iter().chain(modes(record, run.dt)).map(of_expert));
    }
    if let Some(record) = learning {
        plots.extend(run.control.as_ref().and_then(|_| gain_error(record, run.dt)));
        plots.push(states(record, run.dt));
        plots.extend(record.reference.as_ref().map(|reference| tracking(record, reference, run.dt)));
        if run.control.is_some() {
            let (inputs, runs) = (&record.samples.inputs, &record.samples.runs);
            plots.push(with_switches(
                signals("input", steps(run.dt), &numbered('u', inputs.cols()), inputs, runs),
                record,
            ));
            plots.extend(modes(record, run.dt));
            plots.extend(responsibilities(record, run.dt));
        }
    }
    plots
}

fn fit(inference: &Inference) -> Option<[Plot; 2]> {
    let iterates = &inference.iterates;
    let names = numbered('x', iterates.first()?.weights.len());
    let [error, weights] =
        iterations(&names, iterates.len(), |k| iterates[k].gain_error, |j, k| iterates[k].weights[j]);
    if names.len() > COLOURS {
        return Some([error, weights]);
    }
    let level = |plot: Plot, (j, &hidden): (usize, &f64)| {
        plot.with("", colour(j), Mark::Reference(vec![(0.0, hidden), ((iterates.len() - 1) as f64, hidden)]))
    };
    let weights = inference.true_state_weight.diagonal().iter().enumerate().fold(weights, level);
    Some([error, weights.caption("The pale lines are the hidden weights.")])
}

fn value_function(inference: &Inference, record: &PhaseRecord, dt: Option<f64>) -> Option<Plot> {
    let (states, trial) = (&record.samples.states, record.samples.runs.first()?);
    (states.cols() == inference.state_weight.rows()).then_some(())?;
    let line = |kernel: &Matrix| {
        trial.clone().take(VALUE_STEPS).map(|k| (k as f64, kernel.quadratic_form(states.row(k)))).collect()
    };
    let plot = Plot::new("value-function", "Value function", steps(dt), Axis::linear("cost to go, x'P x"))
        .with("hidden cost", colour(1), Mark::Reference(line(inference.true_kernel.as_ref()?)))
        .with("inferred cost", colour(0), Mark::Line(line(inference.kernel.as_ref()?)));
    Some(plot.caption("Along the start of the expert's first trial."))
}

fn with_switches(plot: Plot, record: &PhaseRecord) -> Plot {
    let stretches = record.modes.truth.stretches();
    let switches = stretches.get(1..).filter(|switches| switches.len() <= LEGIBLE_STRETCHES).unwrap_or_default();
    switches.iter().fold(plot, |plot, stretch| plot.with("true switch", GREY, Mark::Rule(stretch.start as f64)))
}

fn states(record: &PhaseRecord, dt: Option<f64>) -> Plot {
    let (states, runs) = (&record.samples.states, &record.samples.runs);
    with_switches(signals("state", steps(dt), &numbered('x', states.cols()), states, runs), record)
}

fn gain_error(record: &PhaseRecord, dt: Option<f64>) -> Option<Plot> {
    let errors = &record.gain_error;
    errors.iter().any(|error| error.is_finite()).then(|| {
        let scale = Axis::fitting("‖K − K*‖ / ‖K*‖", errors.iter().copied());
        with_switches(Plot::new("gain-error", "Gain error of the controller", steps(dt), scale), record)
            .with("", colour(0), Mark::Line(thinned(errors.len(), |k| (k as f64, errors[k]))))
            .caption("The gain in use, against the optimal gain K* of the true mode.")
    })
}

fn tracking(record: &PhaseRecord, reference: &Matrix, dt: Option<f64>) -> Plot {
    let states = &record.samples.states;
    let column = |matrix: &Matrix, j: usize| thinned(matrix.rows(), |k| (k as f64, matrix[(k, j)]));
    let followed =
        (0..reference.cols().min(states.cols())).filter(|&j| reference.col(j).iter().any(|&value| value != 0.0));
    let pair = |plot: Plot, (shade, j): (usize, usize)| {
        plot.with(format!("r{}", j + 1), colour(shade), Mark::Reference(column(reference, j))).with(
            format!("x{}", j + 1),
            colour(shade),
            Mark::Line(column(states, j)),
        )
    };
    let plot = Plot::new("tracking", "Tracking", steps(dt), Axis::linear("state and reference (their own unit)"));
    followed.take(COLOURS).enumerate().fold(plot, pair).caption("Each state, over its reference.")
}

/// The accounts of the modes that the record has, the most trusted first.
fn accounts(record: &PhaseRecord) -> Vec<(&'static str, Modes)> {
    let grouped = |labels: &Labels| {
        let stretches = labels.stretches().iter();
        by_mode(stretches.filter_map(|one| Some((one.mode? as usize, one.start as usize..one.end as usize))))
    };
    let accounts = [("true", &record.modes.truth), ("found", &record.modes.hindsight), ("live", &record.modes.live)];
    accounts.into_iter().map(|(name, labels)| (name, grouped(labels))).filter(|(_, modes)| !modes.is_empty()).collect()
}

fn modes(record: &PhaseRecord, dt: Option<f64>) -> Option<Plot> {
    let accounts = accounts(record);
    let caption = "The true modes; those found, in hindsight; and those that the clusterer named at the time. \
                   Its numbers are its own.";
    accounts.iter().any(|(_, modes)| modes.len() > 1).then(|| timeline(steps(dt), accounts, caption))
}

fn responsibilities(record: &PhaseRecord, dt: Option<f64>) -> Option<Plot> {
    let (end, note) = legible_part(&accounts(record).first()?.1);
    let weights = &record.responsibilities[..record.responsibilities.partition_point(|entry| (entry.0 as f64) < end)];
    let mut totals = std::collections::BTreeMap::<ModeId, f64>::new();
    weights.iter().for_each(|&(_, mode, weight)| *totals.entry(mode).or_default() += weight);
    let mut largest: Vec<_> = totals.iter().map(|(&mode, &total)| (mode, total)).collect();
    largest.sort_by(|a, b| b.1.total_cmp(&a.1));
    largest.truncate(COLOURS);
    largest.sort_by_key(|&(mode, _)| mode);

    let length = weights.last().filter(|_| totals.len() > 1)?.0 as usize + 1;
    let line = |plot: Plot, (shade, &(mode, _)): (usize, &(ModeId, f64))| {
        let mut series = vec![0.0; length];
        weights.iter().filter(|entry| entry.1 == mode).for_each(|&(step, _, weight)| series[step as usize] = weight);
        plot.with(format!("mode {mode}"), colour(shade), Mark::Line(thinned(length, |k| (k as f64, series[k]))))
    };
    let which = if totals.len() > COLOURS {
        format!(" The {COLOURS} heaviest of {} modes.", totals.len())
    } else {
        String::new()
    };
    let plot = Plot::new("responsibilities", "Responsibilities", steps(dt), Axis::linear("weight in the blend"));
    Some(
        largest
            .iter()
            .enumerate()
            .fold(plot, line)
            .caption(format!("How much each mode's controller counted.{which}{note}")),
    )
}
