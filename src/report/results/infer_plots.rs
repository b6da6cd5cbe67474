//! The plots of an inferred cost.

use super::closed_loop::poles;
use super::infer::reason;
use super::intervals::Entries;
use super::segment::mode_plot;
use crate::estimation::Exclusion;
use crate::report::plot::{Axis, GREY, Mark, Plot, colour, thinned};
use crate::tasks::infer::{InferResult, InputSeries, Mode};

/// The inputs that get a plot of their own; the CSV file has all.
const PLOTTED_INPUTS: usize = 8;

pub(super) fn all(result: &InferResult) -> Vec<Plot> {
    let caption = "With 95% intervals. An arrow marks an end that the data do not bound.";
    let mut plots = vec![result.state_entries().plot("weights", "State weights", "weight in S", caption)];
    let inputs = result.input_entries();
    plots.extend(inputs.is_uncertain().then(|| inputs.plot("input-weights", "Input weights", "weight in R", caption)));
    if let Some(series) = &result.series {
        plots.extend((0..result.inputs.len().min(PLOTTED_INPUTS)).map(|input| prediction(result, series, input)));
    }
    plots.extend((!result.segments.is_empty()).then(|| mode_plot(&result.segments)));

    let Mode { gain, gain_low, gain_high, fitted_gain, .. } = &result.main;
    let entries = Entries::of_gain(&result.shown_names(), [gain, gain_low, gain_high]);
    let caption = "The expert's gain with 95% intervals; crosses are the optimum of the inferred cost.";
    plots.push(entries.plot("gain", "Gain", "entry of K", caption).with("", colour(1), entries.crosses(fitted_gain)));
    plots.push(poles(&result.plant(), &[("expert's gain", gain)]));
    plots.extend((result.history.len() > 1).then(|| iterations(result)).into_iter().flatten());
    plots
}

fn prediction(result: &InferResult, series: &InputSeries, input: usize) -> Plot {
    let (rows, name) = (series.logged.rows(), &result.inputs[input]);
    let plot = Plot::new(
        format!("input-{}", input + 1),
        format!("Logged and predicted {name}"),
        Axis::count("data row"),
        Axis::linear(name),
    );
    let shaded = |plot: Plot, (exclusion, colour)| {
        let stretches = result.left_out.iter().filter(|rows| rows.reason == exclusion);
        let spans = stretches.map(|rows| (rows.start as f64, rows.end as f64)).collect();
        plot.with(format!("left out: {}", reason(exclusion)), colour, Mark::Shade(spans))
    };
    let reasons = [
        (Exclusion::OtherLaw, GREY),
        (Exclusion::Clipped, colour(4)),
        (Exclusion::HeldInput, colour(2)),
        (Exclusion::Glitch, colour(3)),
    ];

    // Where another controller acted, the law can ask for many times the logged input, and would flatten it.
    let logged = thinned(rows, |k| (k as f64, series.logged[(k, input)]));
    let (low, high) = logged
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), point| (point.1.min(low), point.1.max(high)));
    let shown = low - 0.25 * (high - low)..=high + 0.25 * (high - low);
    let predicted =
        |k: usize| Some(series.predicted[(k, input)]).filter(|value| shown.contains(value)).unwrap_or(f64::NAN);
    (reasons.into_iter().fold(plot, shaded))
        .with("logged", colour(1), Mark::Reference(logged))
        .with("predicted", colour(0), Mark::Line(thinned(rows, |k| (k as f64, predicted(k)))))
        .caption(
            "The prediction is the measured law on the logged state. It is not drawn far outside the logged range.",
        )
}

fn iterations(result: &InferResult) -> [Plot; 2] {
    let history = &result.history;
    let weight = |j: usize, k: usize| history[k].weights[j];
    super::series::iterations(&result.states, history.len(), |k| history[k].gain_error, weight)
}
