//! From values to positions along an axis, and its ticks. Any values will do: none, all equal, or near overflow.

use std::f64::consts::LN_10;

use super::{Axis, AxisKind};
use crate::report::text::significant;

/// Larger values are drawn as this one, so that differences do not overflow.
const LARGEST: f64 = 1e300;

pub(super) struct Scale<'a> {
    kind: &'a AxisKind,
    /// The ends, as logarithms on a logarithmic axis.
    low: f64,
    high: f64,
}

impl<'a> Scale<'a> {
    /// The scale that holds the finite ones among the values, with a margin.
    pub fn new(axis: &'a Axis, values: impl Iterator<Item = f64>) -> Self {
        let kind = &axis.kind;
        if let AxisKind::Names(names) = kind {
            return Self { kind, low: -0.5, high: names.len().max(1) as f64 - 0.5 };
        }
        let is_log = matches!(kind, AxisKind::Log);
        let placed = values.filter(|value| value.is_finite() && (!is_log || *value > 0.0));
        let (low, high) = placed
            .map(|value| (coordinate(kind, value), coordinate(kind, value)))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let margin = match kind {
            AxisKind::Log => (0.04 * (high - low)).max(0.55 - (high - low) / 2.0),
            _ if high - low > 1e-9 * size + 1.0 / LARGEST => 0.04 * (high - low),
            AxisKind::Linear if size > 1.0 / LARGEST => 0.1 * size,
            _ => 1.0,
        };
        Self { kind, low: low - margin, high: high + margin }
    }

    /// Grows about its middle until it is at least `ratio` times as long as `other`.
    pub fn widen(&mut self, ratio: f64, other: &Self) {
        let growth = (ratio * (other.high - other.low) - (self.high - self.low)).max(0.0) / 2.0;
        (self.low, self.high) = (self.low - growth, self.high + growth);
    }

    /// Where a value lies, from 0 to 1; values beyond the ends lie on them.
    pub fn position(&self, value: f64) -> f64 {
        ((coordinate(self.kind, value) - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Values with their labels: every name, or at most about `most` round numbers.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let rough = (self.high - self.low) / most as f64;
        let power = 10.0_f64.powf(rough.log10().floor());
        let round = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&step| step >= rough);
        let step = round.unwrap_or(10.0 * power);
        let step = if matches!(self.kind, AxisKind::Linear) { step } else { step.max(1.0) };
        let multiples = ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64).map(|k| k as f64 * step);
        let labelled = |value: f64| match self.kind {
            AxisKind::Log | AxisKind::SignedLog(_) if value.abs() >= 1e4 => (value, format!("{value:.0e}")),
            _ => (value, significant(value, 12)),
        };
        match self.kind {
            AxisKind::Names(names) => names.iter().enumerate().map(|(i, name)| (i as f64, name.clone())).collect(),
            AxisKind::Log if self.high - self.low < 2.0 => (self.low.floor() as i32..=self.high as i32)
                .flat_map(|power| [1.0, 2.0, 5.0].map(|factor| factor * 10.0_f64.powi(power)))
                .filter(|value| (self.low..=self.high).contains(&value.log10()))
                .map(labelled)
                .collect(),
            AxisKind::Log => {
                multiples.map(|power| 10.0_f64.powf(power)).filter(|value| value.is_normal()).map(labelled).collect()
            }
            AxisKind::SignedLog(unit) => multiples
                .map(|power| if power == 0.0 { 0.0 } else { (unit * 10.0_f64.powf(power.abs())).copysign(power) })
                .map(labelled)
                .collect(),
            AxisKind::Linear | AxisKind::Count => multiples.map(labelled).collect(),
        }
    }
}

fn coordinate(kind: &AxisKind, value: f64) -> f64 {
    match kind {
        AxisKind::Log => value.clamp(1.0 / LARGEST, LARGEST).log10(),
        AxisKind::SignedLog(unit) => (value.clamp(-LARGEST, LARGEST) / (2.0 * unit)).asinh() / LN_10,
        _ => value.clamp(-LARGEST, LARGEST),
    }
}
