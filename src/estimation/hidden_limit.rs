//! Clipped rows that a logger's noise keeps from being left out.
//!
//! Rows are left out by the command, which is worked out from the logged state. Noise on that blurs the limit, and the
//! clipped rows that stay shrink the gain by about their share.

use super::{GainEstimate, Rows};
use crate::linalg::{Vector, axpy};

/// A smaller share of the rows at an input's extremes is chance, or a coarse converter.
const NOTICEABLE: f64 = 0.01;

impl GainEstimate {
    /// Widens the error by what such rows can do, and returns their largest share for any input, if there are any.
    pub(crate) fn allow_for_clipping(&mut self, rows: Rows) -> Option<f64> {
        let error = self.uncertainty.as_mut().filter(|_| self.logger_evidence > 0.0)?;
        let (m, n) = self.gain.shape();
        let shares = Vector::from_fn(m, |a| Some(share_at_limits(rows, a)).filter(|&s| s > NOTICEABLE).unwrap_or(0.0));
        for (a, share) in shares.iter().enumerate() {
            // A margin is two deviations, so this reaches a little past the whole of the shortfall.
            let shortfall = share / (1.0 - share).max(0.01);
            axpy(&mut error.deviations.row_mut(0)[a * n..], 0.6 * shortfall, self.gain.row(a));
        }
        shares.iter().copied().reduce(f64::max).filter(|&share| share > 0.0)
    }
}

/// The share of the rows in which an input repeats its least or its greatest value.
fn share_at_limits(rows: Rows, input: usize) -> f64 {
    let values = || rows.indices().map(|k| rows.samples.inputs[(k, input)]);
    let (least, greatest) = values().fold((f64::MAX, f64::MIN), |(low, high), value| (value.min(low), value.max(high)));
    let at_limits = values().filter(|&value| value == least || value == greatest).count();
    at_limits.saturating_sub(2) as f64 / values().count() as f64
}
