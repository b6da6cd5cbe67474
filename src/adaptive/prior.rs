//! What to believe about a new mode: that A is as it was, and B may be anything.

use super::linear_fit::LinearFit;
use crate::clustering::SampleSize;
use crate::linalg::{Gram, Matrix};

/// How many samples the trust in A is worth.
const TRUST: f64 = 100.0;
/// The surprise, in nats, at which the belief is dropped.
const VIGILANCE: f64 = 10.0;

#[derive(Debug, Clone)]
pub(super) struct Prior {
    /// Imagined samples to fit along with the real ones.
    pub samples: Gram,
    /// The same belief for testing: sure of the noise, and so unsure of B that a change in B alone passes.
    hypothesis: Gram,
}

impl Prior {
    /// From the samples of the last mode.
    pub fn after(shape: SampleSize, last: &Gram) -> Option<Self> {
        let SampleSize { n, p, .. } = shape;
        let LinearFit { theta, noise } = LinearFit::least_squares(shape, last)?;
        let imagined = |input_trust: f64, freedom: f64| {
            let regressors = Matrix::from_fn(p, p, |i, j| {
                let trust = if i < n && j < n {
                    TRUST
                } else if i == j {
                    input_trust
                } else {
                    0.0
                };
                trust * last.at(i, j) / last.count
            });
            shape.imagined(&theta, &regressors, &(&noise * freedom), freedom + p as f64)
        };
        Some(Self { samples: imagined(1.0, (n + 2) as f64), hypothesis: imagined(0.01, TRUST) })
    }

    /// The surprise at the open segment, if it is too great to keep the belief.
    pub fn refuted_by(&self, shape: SampleSize, segment: &Gram) -> Option<f64> {
        Some(shape.surprise_between(&self.hypothesis, segment)).filter(|&surprise| surprise > VIGILANCE)
    }
}
