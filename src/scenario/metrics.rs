//! The numbers by which a run is judged.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::cast::Cast;

/// Per-mode metrics are given for plants with at most this many modes.
const LISTED_MODES: usize = 8;

/// How a metric ranks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sense {
    /// Lower is better, and a run that diverges or fails gets +∞.
    Lower,
    /// Higher is better, and such a run gets −∞.
    Higher,
    /// 1 for yes and 0 for no, which such a run gets.
    Rate,
    /// A count, which such a run keeps as far as it came.
    Count,
}

impl Sense {
    /// The value of a run that diverged or failed; `None` for a count.
    pub fn worst(self) -> Option<f64> {
        match self {
            Self::Lower => Some(f64::INFINITY),
            Self::Higher => Some(f64::NEG_INFINITY),
            Self::Rate => Some(0.0),
            Self::Count => None,
        }
    }
}

/// A metric's name and sense.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metric {
    /// Its key in `metrics`, and its column in `trials.csv`.
    pub name: Cow<'static, str>,
    /// How it ranks.
    pub sense: Sense,
}

pub(super) fn mode_gain_error(mode: usize) -> String {
    format!("gain_error_mode_{mode}")
}

/// The metrics of a scenario, the headline first.
pub(super) fn of(cast: &Cast) -> Vec<Metric> {
    use Sense::{Count, Higher, Lower, Rate};
    let modes = cast.stage.plant.modes().len();
    let (infers, linear) = (cast.inference.is_some(), modes > 0);
    let has_rounds = cast.inference.as_ref().is_some_and(|inference| inference.has_rounds);
    let transfers = cast.inference.as_ref().is_some_and(|inference| inference.transfer_change.is_some());
    let (controls, scored) = (!has_rounds, !has_rounds && linear);
    let table = [
        (infers && scored, "excess_cost", Lower),
        (transfers || infers && scored, "regret", Lower),
        (transfers, "copied_regret", Lower),
        (infers, "weight_error", Lower),
        (infers, "valid", Rate),
        (infers, "iterations", Count),
        (has_rounds, "misfit", Lower),
        (infers && controls, "expert_mode_count", Count),
        (scored, "cost_ratio", Lower),
        (scored, "peak_ratio", Lower),
        (scored, "contained", Rate),
        (controls, "cost", Lower),
        (controls && !linear, "peak", Lower),
        (cast.stage.protocol.reference.is_some(), "tracking_error", Lower),
        (linear, "gain_error", Lower),
        (scored, "ari", Higher),
        (scored, "hindsight_ari", Higher),
        (scored, "right_mode_count", Rate),
        (controls, "mode_count", Count),
        (controls, "resets", Count),
        (scored && modes > 1, "recall_steps", Lower),
    ];
    let fixed = table.into_iter().filter(|row| row.0).map(|(_, name, sense)| Metric { name: name.into(), sense });
    let listed = if scored && (2..=LISTED_MODES).contains(&modes) { modes } else { 0 };
    fixed.chain((0..listed).map(|mode| Metric { name: mode_gain_error(mode).into(), sense: Lower })).collect()
}
