//! Rates and quantiles with 95% intervals that assume no distribution.

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

const Z_95: f64 = 1.959_963_984_540_054;

/// A share of trials, with its Wilson interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Rate {
    /// The trials counted.
    pub count: u64,
    /// The trials in all.
    pub of: u64,
    /// Their ratio; NaN for no trials.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Rate {
    pub(super) fn new(count: usize, of: usize) -> Self {
        let (k, n, square) = (count as f64, of as f64, Z_95 * Z_95);
        let centre = (k + square / 2.0) / (n + square);
        let half = Z_95 * (k * (n - k) / n.max(1.0) + square / 4.0).sqrt() / (n + square);
        let (low, high) = (if count == 0 { 0.0 } else { centre - half }, if count == of { 1.0 } else { centre + half });
        Self { count: count as u64, of: of as u64, value: k / n, low, high }
    }
}

/// A quantile, with an interval between two order statistics. An end is infinite when the trials are too few to
/// bound it, or when it falls on a trial that failed; JSON gives null for that.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The quantile.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Estimate {
    /// Interpolates linearly between order statistics, as NumPy does. `sorted` is not empty.
    pub(super) fn quantile(sorted: &[f64], level: f64) -> Self {
        let place = level * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        let value = match (below.is_finite(), above.is_finite()) {
            (true, true) => below + (above - below) * place.fract(),
            (true, false) => above,
            (false, _) => below,
        };
        // The number of trials under the true quantile is binomial.
        let under = Binomial::new(level, sorted.len() as u64).expect("the level is a probability");
        let rank = |probability: f64| {
            let (mut low, mut high) = (0, sorted.len());
            while low < high {
                let middle = (low + high) / 2;
                if under.cdf(middle as u64) < probability { low = middle + 1 } else { high = middle }
            }
            low
        };
        let low = rank(0.025).checked_sub(1).map_or(f64::NEG_INFINITY, |index| sorted[index]);
        Self { value, low, high: sorted.get(rank(0.975)).copied().unwrap_or(f64::INFINITY) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_interval_of_newcombes_example() {
        let Rate { low, high, .. } = Rate::new(81, 263);
        assert!((low - 0.2553).abs() < 5e-5 && (high - 0.3662).abs() < 5e-5);
        assert!((Rate::new(0, 20).high - 0.1611).abs() < 5e-5);
    }

    #[test]
    fn the_median_of_100_lies_between_the_40th_and_61st() {
        let ranks: Vec<f64> = (1..=100).map(f64::from).collect();
        assert_eq!(Estimate::quantile(&ranks, 0.5), Estimate { value: 50.5, low: 40.0, high: 61.0 });
        assert_eq!(Estimate::quantile(&ranks[..5], 0.5).high, f64::INFINITY);
    }

    #[test]
    fn failed_trials_rank_last_and_give_no_nan() {
        let values = [1.0, 2.0, 3.0, f64::INFINITY, f64::INFINITY];
        assert_eq!(Estimate::quantile(&values, 0.5).value, 3.0);
        assert_eq!(Estimate::quantile(&values, 0.9).value, f64::INFINITY);
    }
}
