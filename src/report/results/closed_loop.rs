//! What a gain does to a plant.

use std::f64::consts::TAU;

use crate::control::{Domain, Plant};
use crate::linalg::{Matrix, Vector, dot};
use crate::report::plot::{Axis, GREY, Mark, Plot, colour};
use crate::report::table::Cell;
use crate::report::text::{number, significant};

pub(super) const OWN_GAIN: &str = "gain from the inferred cost";
pub(super) const COPIED_GAIN: &str = "expert's gain, copied";
const RESPONSE_POINTS: usize = 400;

/// The digits that it takes to tell a closed-loop radius from 1.
fn digits(radius: f64) -> usize {
    ((1.0 - (1.0 - radius).abs().log10().floor()) as usize).clamp(4, 15)
}

pub(super) fn radius(value: f64) -> String {
    significant(value, digits(value))
}

pub(super) fn radius_cell(radius: f64) -> Cell {
    Cell::Number(radius, digits(radius))
}

/// "stable (radius 0.93)" or "unstable (radius 1.2)".
pub(super) fn stability(radius: f64) -> String {
    format!("{} (radius {})", if radius < 1.0 { "stable" } else { "unstable" }, self::radius(radius))
}

/// The poles of the plant alone, and under each named gain.
pub(super) fn poles(plant: &Plant, gains: &[(&str, &Matrix)]) -> Plot {
    let of = |matrix: &Matrix| matrix.eigenvalues().unwrap_or_default();
    let plot = Plot::new("poles", "Poles", Axis::linear("real part"), Axis::linear("imaginary part"));
    let circle = (0..=180).map(|i| f64::from(i) * TAU / 180.0).map(|angle| (angle.cos(), angle.sin()));
    let plot = match plant.domain {
        Domain::Discrete => {
            plot.square().with("", GREY, Mark::Line(circle.collect())).caption("A loop is stable inside the circle.")
        }
        Domain::Continuous => plot.with("", GREY, Mark::Rule(0.0)).caption("A loop is stable left of the line."),
    };
    let closed = |plot: Plot, (i, (name, gain)): (usize, &(&str, &Matrix))| {
        plot.with(*name, colour(i), Mark::Dots(of(&plant.closed_loop(gain))))
    };
    gains.iter().enumerate().fold(plot, closed).with("no control", colour(6), Mark::Crosses(of(&plant.a)))
}

/// The states of a closed loop from a start at 1 in every state.
struct Response {
    interval: f64,
    states: Vec<Vector>,
}

impl Response {
    /// The time in which the loop shrinks, or grows, about a hundredfold.
    fn horizon(plant: &Plant, gain: &Matrix) -> f64 {
        match plant.domain {
            Domain::Discrete => (5.0 / plant.closed_loop_radius(gain).ln().abs()).clamp(20.0, 1e9),
            Domain::Continuous => {
                let poles = plant.closed_loop(gain).eigenvalues().unwrap_or_default();
                5.0 / poles.iter().map(|pole| pole.0).fold(f64::MIN, f64::max).abs().max(1e-12)
            }
        }
    }

    fn new(plant: &Plant, gain: &Matrix, horizon: f64) -> Self {
        let (mut flow, mut interval) = (plant.closed_loop(gain), 1.0);
        if plant.domain == Domain::Continuous {
            interval = horizon / RESPONSE_POINTS as f64;
            flow = (&flow * interval).exp().unwrap_or(flow * f64::NAN);
        }
        while horizon / interval > 2.0 * RESPONSE_POINTS as f64 {
            (flow, interval) = (&flow * &flow, 2.0 * interval);
        }
        let states = std::iter::successors(Some(Vector::from_fn(plant.states(), |_| 1.0)), |x| Some(flow.apply(x)));
        Self { interval, states: states.take((horizon / interval) as usize + 1).collect() }
    }
}

fn time_axis(domain: Domain, dt: Option<f64>) -> Axis {
    if domain == Domain::Continuous { Axis::linear("time (the model's unit)") } else { steps(dt) }
}

/// An axis of steps, which names their length if that is known.
pub(super) fn steps(dt: Option<f64>) -> Axis {
    Axis::count(
        dt.filter(|&dt| dt != 1.0)
            .map_or_else(|| "time (steps)".to_owned(), |dt| format!("time (steps of {})", number(dt))),
    )
}

/// Each state's return to rest.
pub(super) fn response(plant: &Plant, gain: &Matrix, states: &[String], dt: Option<f64>) -> Plot {
    let path = Response::new(plant, gain, Response::horizon(plant, gain));
    Plot::new("response", "Closed-loop response", time_axis(plant.domain, dt), Axis::linear("state (its own unit)"))
        .with_lines(states, path.states.len(), |j, k| (k as f64 * path.interval, path.states[k][j]))
        .caption("Without noise, from a start at 1 in every state.")
}

/// The size of the state on a new plant, under the transferred gain and under the copied one.
pub(super) fn transfer(plant: &Plant, gains: &[(&str, &Matrix)], dt: Option<f64>) -> Plot {
    let horizon = gains.first().map_or(1.0, |(_, gain)| Response::horizon(plant, gain));
    let line = |plot: Plot, (i, (name, gain)): (usize, &(&str, &Matrix))| {
        let Response { interval, states } = Response::new(plant, gain, horizon);
        let sizes = states.iter().enumerate().map(|(k, x)| (k as f64 * interval, dot(x, x).sqrt()));
        // Past these sizes a line would only flatten the other.
        plot.with(*name, colour(i), Mark::Line(sizes.take_while(|point| (1e-9..1e9).contains(&point.1)).collect()))
    };
    let plot = Plot::new("transfer", "Transfer", time_axis(plant.domain, dt), Axis::log("size of the state, ‖x‖"));
    gains.iter().enumerate().fold(plot, line).caption("The new plant without noise, from a start at 1 in every state.")
}
