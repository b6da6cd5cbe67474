//! The numbers by which a run is judged.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::RunResult;
use crate::actors::{METRIC, Protocol, Role};

/// A number by which runs are judged. [Register](crate::actors::Registry::register) it as `dyn Metric`; its settings
/// stand in a scenario's `[metric.NAME]`.
pub trait Metric: Send + Sync {
    /// How it ranks.
    fn sense(&self) -> Sense;

    /// Whether runs of this kind have it.
    fn applies(&self, _run: &Layout) -> bool {
        true
    }

    /// Whether it reads [`RunResult::learning`] or [`RunResult::demonstration`], which every run must then record.
    fn needs_samples(&self) -> bool {
        true
    }

    /// Its value; `None` leaves it out of this run, and NaN counts as the worst.
    fn value(&self, run: &RunResult) -> Option<f64>;
}

impl Role for dyn Metric {
    const NAME: &'static str = METRIC;
}

/// What kind of run a scenario describes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Layout {
    /// How a cost is inferred; `None` without an expert.
    pub protocol: Option<Protocol>,
    /// The modes of the neocortex's plant; 0 if its matrices are unknown.
    pub modes: usize,
    /// Whether the inferred cost is tried on a changed plant.
    pub transfers: bool,
    /// Whether there is a reference to follow.
    pub tracks: bool,
}

impl Layout {
    /// Whether the neocortex controls its plant, and does not only explore it.
    pub fn controls(&self) -> bool {
        self.protocol != Some(Protocol::Rounds)
    }
}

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
pub struct MetricInfo {
    /// Its key in `metrics`, and its column in `trials.csv`.
    pub name: Cow<'static, str>,
    /// How it ranks.
    pub sense: Sense,
}

/// The metrics of one scenario, the headline first.
#[derive(Clone, Default)]
pub(super) struct Scorecard {
    pub infos: Vec<MetricInfo>,
    metrics: Vec<Arc<dyn Metric>>,
}

impl Scorecard {
    pub fn add(&mut self, name: &'static str, metric: Box<dyn Metric>) {
        self.infos.push(MetricInfo { name: name.into(), sense: metric.sense() });
        self.metrics.push(metric.into());
    }

    pub fn needs_samples(&self) -> bool {
        self.metrics.iter().any(|metric| metric.needs_samples())
    }

    /// A run that `is_judged` gets each metric's value. Any other gets the worst, and keeps its counts.
    pub fn score(&self, run: &RunResult, is_judged: bool) -> IndexMap<Cow<'static, str>, f64> {
        let scored = self.infos.iter().zip(&self.metrics).filter_map(|(MetricInfo { name, sense }, metric)| {
            let value = match sense.worst() {
                _ if is_judged => metric.value(run)?,
                Some(worst) => worst,
                None => metric.value(run).unwrap_or(0.0),
            };
            Some((name.clone(), if value.is_nan() { sense.worst().unwrap_or(0.0) } else { value }))
        });
        scored.collect()
    }
}
