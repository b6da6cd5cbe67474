//! Settings that are drawn anew for each replicate.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::actors::Noise;
use crate::control::MAX_STATES;

/// A distribution, and how many numbers to draw from it: one, or a list of `size`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draw {
    uniform: Option<[f64; 2]>,
    log_uniform: Option<[f64; 2]>,
    /// Mean and standard deviation.
    normal: Option<[f64; 2]>,
    size: Option<usize>,
}

impl Draw {
    pub const EXPECTED: &str = "expected one of { uniform = [low, high] }, { log_uniform = [low, high] } with low over 0, and \
                                { normal = [mean, deviation] }; add `size = N` for a list";

    pub fn is_valid(&self) -> bool {
        self.size.is_none_or(|size| (1..=MAX_STATES).contains(&size))
            && match (self.uniform, self.log_uniform, self.normal) {
                (Some([low, high]), None, None) => low <= high,
                (None, Some([low, high]), None) => 0.0 < low && low <= high,
                (None, None, Some([_, deviation])) => deviation >= 0.0,
                _ => false,
            }
    }

    pub fn sample(&self, mut noise: Noise) -> Value {
        self.shaped(|| match (self.uniform, self.log_uniform, self.normal.unwrap_or_default()) {
            (Some([low, high]), ..) => noise.uniform(low, high),
            (_, Some([low, high]), _) => noise.uniform(low.ln(), high.ln()).exp(),
            (.., [mean, deviation]) => mean + deviation * noise.normal(),
        })
    }

    /// The lower (0) or upper (1) end of the range; five deviations from a normal distribution's mean.
    pub fn extreme(&self, end: usize) -> Value {
        let [mean, deviation] = self.normal.unwrap_or_default();
        self.shaped(|| {
            self.uniform.or(self.log_uniform).unwrap_or([mean - 5.0 * deviation, mean + 5.0 * deviation])[end]
        })
    }

    fn shaped(&self, mut one: impl FnMut() -> f64) -> Value {
        match self.size {
            Some(size) => (0..size).map(|_| one()).collect(),
            None => one().into(),
        }
    }
}
