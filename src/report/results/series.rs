//! Plots over time: of samples, of their modes, and of a fit's iterations.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::linalg::Matrix;
use crate::report::plot::{Axis, COLOURS, GREY, Mark, Plot, colour, thinned};

/// How many rows a timeline has at most.
const TIMELINE_ROWS: usize = 40;

/// More stretches or changes of mode than this run into each other.
pub(super) const LEGIBLE_STRETCHES: usize = 100;

/// Whether a row lies in one of some ascending ranges.
pub(super) fn contains(ranges: &[Range<usize>], row: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= row)).is_some_and(|range| range.start <= row)
}

/// Each column of `values` against its row, within the runs.
pub(super) fn signals(noun: &str, time: Axis, names: &[String], values: &Matrix, runs: &[Range<usize>]) -> Plot {
    let point = |j, k| (k as f64, if contains(runs, k) { values[(k, j)] } else { f64::NAN });
    signal_axes(noun, time).with_lines(names, values.rows(), point)
}

/// A plot for states or inputs, as yet without them.
pub(super) fn signal_axes(noun: &str, time: Axis) -> Plot {
    let title = format!("{}{}s", noun[..1].to_uppercase(), &noun[1..]);
    Plot::new(format!("{noun}s"), title, time, Axis::linear(format!("{noun} (its own unit)")))
}

/// The gain's error, and the diagonal of S by `weight(state, iteration)`, over the iterates of a fit.
pub(super) fn iterations(
    states: &[String],
    count: usize,
    error: impl Fn(usize) -> f64,
    weight: impl Fn(usize, usize) -> f64,
) -> [Plot; 2] {
    let axis = || Axis::count("iteration");
    let errors = Plot::new("gain-error-by-iteration", "Gain error by iteration", axis(), Axis::log("‖K − Ke‖ / ‖Ke‖"))
        .with("", colour(0), Mark::Line(thinned(count, |k| (k as f64, error(k)))))
        .caption("The gain K of each iteration's cost, against the expert's measured gain Ke.");
    let values = (0..states.len()).flat_map(|j| (0..count).map(move |k| (j, k))).map(|(j, k)| weight(j, k));
    let weights =
        Plot::new("weights-by-iteration", "Weights by iteration", axis(), Axis::fitting("diagonal of S", values));
    [errors, weights.with_lines(states, count, |j, k| (k as f64, weight(j, k)))]
}

/// The stretches of each mode, in order.
pub(super) type Modes = BTreeMap<usize, Vec<(f64, f64)>>;

pub(super) fn by_mode(stretches: impl IntoIterator<Item = (usize, Range<usize>)>) -> Modes {
    let mut modes = Modes::new();
    for (mode, rows) in stretches {
        modes.entry(mode).or_default().push((rows.start as f64, rows.end as f64));
    }
    modes
}

/// Where a plot of these modes should end for its stretches to stay apart, and a sentence that says so if that is
/// before their end.
pub(super) fn legible_part(modes: &Modes) -> (f64, &'static str) {
    let mut ends: Vec<f64> = modes.values().flatten().map(|span| span.1).collect();
    ends.sort_by(f64::total_cmp);
    match ends.len() > LEGIBLE_STRETCHES {
        true => (ends[LEGIBLE_STRETCHES / 2], " The modes change too often to show more than the start."),
        false => (f64::INFINITY, ""),
    }
}

/// A row per mode for each named account of the modes, as far as the first account is legible. Too many modes share
/// their account's last row.
pub(super) fn timeline(time: Axis, mut accounts: Vec<(&str, Modes)>, caption: &str) -> Plot {
    let (end, note) = legible_part(&accounts[0].1);
    for (_, modes) in &mut accounts {
        modes.retain(|_, spans| {
            *spans = spans.iter().filter(|span| span.0 < end).map(|span| (span.0, span.1.min(end))).collect();
            !spans.is_empty()
        });
    }
    let room = TIMELINE_ROWS / accounts.len();
    let (mut names, mut bars) = (Vec::new(), Vec::new());
    for (index, (account, modes)) in accounts.iter().enumerate() {
        for (mode, spans) in modes.iter().take(room) {
            names.push(format!("{account} {mode}"));
            bars.push((colour(index % COLOURS), spans.clone()));
        }
        if modes.len() > room {
            let mut spans: Vec<_> = modes.values().skip(room).flatten().copied().collect();
            spans.sort_by(|a, b| a.0.total_cmp(&b.0));
            names.push(format!("{account}: {} more", modes.len() - room));
            bars.push((GREY, spans));
        }
    }
    let plot = Plot::new("modes", "Modes", time, Axis::names("", names)).caption(format!("{caption}{note}"));
    bars.into_iter()
        .enumerate()
        .fold(plot, |plot, (row, (colour, spans))| plot.with("", colour, Mark::Bars(row, spans)))
}
