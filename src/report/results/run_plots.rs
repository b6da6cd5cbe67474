//! The plots of a run.

use super::closed_loop::{COPIED_GAIN, OWN_GAIN, steps, transfer};
use super::names::numbered;
use super::series::{LEGIBLE_STRETCHES, Modes, by_mode, iterations, legible_part, signal_axes, timeline};
use crate::clustering::{Labels, ModeId};
use crate::control::Plant;
use crate::linalg::Matrix;
use crate::report::plot::{Axis, COLOURS, GREY, Mark, Plot, Point, Thinner, colour};
use crate::scenario::{Inference, PhaseRecord, RunResult};

/// The value function is shown over this many of the expert's steps.
const VALUE_STEPS: usize = 200;

/// A phase's series, thinned in one pass over its record. A record that can't be read ends early here, and is reported
/// when its CSV file is written.
struct Outline<'a> {
    record: &'a PhaseRecord,
    dt: Option<f64>,
    states: Vec<Vec<Point>>,
    inputs: Vec<Vec<Point>>,
    references: Vec<Vec<Point>>,
    gain_error: Vec<Point>,
}

impl<'a> Outline<'a> {
    fn of(record: &'a PhaseRecord, dt: Option<f64>) -> Option<Self> {
        let (length, sizes) = (record.steps.tape.rows, record.steps.sizes);
        let mut thinners = vec![Thinner::new(length); sizes.iter().sum::<usize>() + 1];
        for (k, step) in record.steps().map_while(Result::ok).enumerate() {
            let error = [step.gain_error()];
            let values = [step.state(), step.input(), step.reference(), &error].into_iter().flatten();
            thinners.iter_mut().zip(values).for_each(|(thinner, &value)| thinner.push((k as f64, value)));
        }
        let mut lines = thinners.into_iter().map(Thinner::finish);
        let [states, inputs, references] = sizes.map(|count| lines.by_ref().take(count).collect());
        (length > 0).then_some(Self { record, dt, states, inputs, references, gain_error: lines.next()? })
    }

    fn signals(&self, noun: &str, letter: char, lines: &[Vec<Point>]) -> Plot {
        let plot = signal_axes(noun, steps(self.dt)).with_thinned(&numbered(letter, lines.len()), lines.to_vec());
        with_switches(plot, self.record)
    }

    fn gain_error(&self) -> Option<Plot> {
        let errors = || self.gain_error.iter().map(|point| point.1);
        errors().any(f64::is_finite).then(|| {
            let scale = Axis::fitting("‖K − K*‖ / ‖K*‖", errors());
            with_switches(Plot::new("gain-error", "Gain error of the controller", steps(self.dt), scale), self.record)
                .with("", colour(0), Mark::Line(self.gain_error.clone()))
                .caption("The gain in use, against the optimal gain K* of the true mode.")
        })
    }

    fn tracking(&self) -> Option<Plot> {
        let pairs = (1..).zip(self.states.iter().zip(&self.references));
        let followed = pairs.filter(|(_, (_, reference))| reference.iter().any(|point| point.1 != 0.0));
        let scale = Axis::linear("state and reference (their own unit)");
        let mut plot = Plot::new("tracking", "Tracking", steps(self.dt), scale);
        for (shade, (j, (state, reference))) in followed.take(COLOURS).enumerate() {
            plot = plot.with(format!("r{j}"), colour(shade), Mark::Reference(reference.clone()));
            plot = plot.with(format!("x{j}"), colour(shade), Mark::Line(state.clone()));
        }
        (!self.references.is_empty()).then(|| plot.caption("Each state, over its reference."))
    }
}

pub(super) fn all(run: &RunResult) -> Vec<Plot> {
    let [demonstration, learning] =
        [&run.demonstration, &run.learning].map(|record| Outline::of(record.as_ref()?, run.dt));
    let mut plots = Vec::new();
    if let Some(inference) = &run.inference {
        plots.extend(fit(inference).into_iter().flatten());
        plots.extend(demonstration.as_ref().and_then(|outline| value_function(inference, outline.record, run.dt)));
        plots.extend(inference.transfer.as_ref().map(|changed| {
            let own = changed.gain.iter().map(|gain| (OWN_GAIN, gain));
            let gains: Vec<_> = own.chain([(COPIED_GAIN, &changed.copied_gain)]).collect();
            transfer(&Plant::discrete(changed.a.clone(), changed.b.clone()), &gains, run.dt)
        }));
    }
    if let Some(outline) = demonstration {
        let of_expert = |mut plot: Plot| {
            (plot.name, plot.title) = (format!("expert-{}", plot.name), format!("{} under the expert", plot.title));
            plot
        };
        plots.extend(
            [outline.signals("state", 'x', &outline.states)]
                .into_iter()
                .chain(modes(outline.record, run.dt))
                .map(of_expert),
        );
    }
    if let Some(outline) = learning {
        plots.extend(run.control.as_ref().and_then(|_| outline.gain_error()));
        plots.push(outline.signals("state", 'x', &outline.states));
        plots.extend(outline.tracking());
        if run.control.is_some() {
            plots.push(outline.signals("input", 'u', &outline.inputs));
            plots.extend(modes(outline.record, run.dt));
            plots.extend(responsibilities(outline.record, run.dt));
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
    (record.steps.sizes[0] == inference.state_weight.rows()).then_some(())?;
    let line = |kernel: &Matrix| {
        let start = record.steps().map_while(Result::ok).take(VALUE_STEPS).enumerate();
        let trial = start.take_while(|(k, step)| *k == 0 || !step.starts_trial());
        trial.map(|(k, step)| (k as f64, kernel.quadratic_form(step.state()))).collect()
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

/// The accounts of the modes that the record has, the most trusted first.
fn accounts(record: &PhaseRecord) -> Vec<(&'static str, Modes)> {
    let accounts = [("true", &record.modes.truth), ("found", &record.modes.hindsight), ("live", &record.modes.live)];
    // No plot goes past the first account's legible part, and a long run may have millions of stretches.
    let first = accounts.iter().map(|(_, labels)| labels.stretches()).find(|stretches| !stretches.is_empty());
    let last = first.and_then(|stretches| stretches.iter().filter(|one| one.mode.is_some()).nth(LEGIBLE_STRETCHES));
    let grouped = |labels: &Labels| {
        let stretches = labels.stretches().iter().take_while(|one| last.is_none_or(|last| one.start < last.end));
        by_mode(stretches.filter_map(|one| Some((one.mode? as usize, one.start as usize..one.end as usize))))
    };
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
    let weights = || record.responsibilities().map_while(Result::ok).take_while(|entry| (entry.0 as f64) < end);
    let (mut totals, mut length) = (std::collections::BTreeMap::<ModeId, f64>::new(), 0);
    for (step, mode, weight) in weights() {
        *totals.entry(mode).or_default() += weight;
        length = step + 1;
    }
    (totals.len() > 1).then_some(())?;
    let mut largest: Vec<_> = totals.iter().map(|(&mode, &total)| (mode, total)).collect();
    largest.sort_by(|a, b| b.1.total_cmp(&a.1));
    largest.truncate(COLOURS);
    largest.sort_by_key(|&(mode, _)| mode);

    let line = |plot: Plot, (shade, &(mode, _)): (usize, &(ModeId, f64))| {
        let (mut own, mut series) =
            (weights().filter(|entry| entry.1 == mode).peekable(), Thinner::new(length as usize));
        (0..length)
            .for_each(|k| series.push((k as f64, own.next_if(|entry| entry.0 == k).map_or(0.0, |entry| entry.2))));
        plot.with(format!("mode {mode}"), colour(shade), Mark::Line(series.finish()))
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
