//! What a user should know of an inferred cost, in words.

use super::InferResult;
use crate::inverse::Weights;

/// Weights that move by more than this many percent per percent of the gain get a warning.
const SENSITIVE: f64 = 30.0;
/// The most names or terms in one sentence.
const LISTED: usize = 8;

fn listed(mut items: Vec<String>, separator: &str) -> String {
    if items.len() > LISTED {
        let more = items.split_off(LISTED).len();
        items.push(format!("{more} more"));
    }
    items.join(separator)
}

/// A change in the weights, such as `+1.000 S[angle, rate] -0.500 S[rate]`, with its largest terms first.
pub(super) fn name_direction(direction: &Weights, states: &[String], inputs: &[String]) -> String {
    let mut terms = Vec::new();
    for (letter, change, names) in [('S', &direction.state_weight, states), ('R', &direction.input_weight, inputs)] {
        for (i, j) in (0..names.len()).flat_map(|i| (i..names.len()).map(move |j| (i, j))) {
            let place = if i == j { names[i].clone() } else { format!("{}, {}", names[i], names[j]) };
            terms.extend((change[(i, j)].abs() >= 1e-7).then(|| (change[(i, j)], format!("{letter}[{place}]"))));
        }
    }
    terms.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    // With states of unlike size, a small entry can be all that tells two directions apart.
    let written = |(share, entry): &(f64, String)| match share.abs() >= 5e-4 {
        true => format!("{share:+.3} {entry}"),
        false => format!("{share:+.1e} {entry}"),
    };
    listed(terms.iter().map(written).collect(), " ")
}

pub(super) fn on_result(result: &InferResult) -> Vec<String> {
    let mut notes = Vec::new();
    let Some(free_directions) = result.free_directions else {
        notes.push(format!(
            "the `{}` striatum gives no intervals, and does not say which weights the gains leave free",
            result.kinds["striatum"]
        ));
        let missed =
            format!("its cost does not explain the expert: its optimal gain is {:.2}% away", 100.0 * result.misfit);
        notes.extend((result.misfit > 1e-3).then_some(missed));
        return notes;
    };
    if !result.optimality.explained && result.main.gain_low.is_finite() {
        notes.push(format!(
            "LQR with a cost of this structure does not explain the expert: the nearest optimal gain is {:.2}% away, \
             more than the gain's error, so the weights are only the nearest. Try \
             --structure full, an unknown input weight or a discount, and check the model",
            100.0 * result.misfit
        ));
    }
    if free_directions > 0 {
        notes.push(format!(
            "the data leave {free_directions} direction(s) of the weights free: other costs explain the expert equally well, and may \
             act differently on another plant",
        ));
    }
    let named = |holds: &dyn Fn(usize) -> bool| {
        let names = result
            .states
            .iter()
            .enumerate()
            .filter(|(i, _)| result.state_weight_low[(*i, *i)].is_finite() && holds(*i));
        Some(listed(names.map(|(_, name)| name.clone()).collect(), ", ")).filter(|names| !names.is_empty())
    };
    let (weight, low, high) = (&result.state_weight, &result.state_weight_low, &result.state_weight_high);
    if let Some(names) = named(&|i| high[(i, i)] - low[(i, i)] > 2.0 * weight[(i, i)]) {
        notes.push(format!(
            "the data barely determine the weights of {names}: their intervals are over twice their size"
        ));
    }
    if let Some(names) = named(&|i| result.sensitivity[(i, i)] > SENSITIVE) {
        notes.push(format!(
            "the weights of {names} are very sensitive: a 1% error in the gain, or as a rule in the model, moves them \
             by over {SENSITIVE}%"
        ));
    }
    notes
}
