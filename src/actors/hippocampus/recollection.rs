//! What the hippocampus hands on.

use serde::Serialize;

use super::Demonstration;
use crate::clustering::ModeId;
use crate::estimation::{Exclusion, GainEstimate, ModelEstimate, SensorNoise, TrialTest};
use crate::files::Log;
use crate::linalg::{Matrix, Vector};

/// What the hippocampus remembers of one mode.
#[derive(Debug, Clone)]
pub struct Recollection {
    /// The mode, counted by first appearance. The actor fills it in.
    pub mode: ModeId,
    /// The expert's gain in it.
    pub gain: GainEstimate,
    /// The plant in it, unless a neocortex explores that. Where a kind gives none, the actor does.
    pub model: Option<ModelEstimate>,
    /// The samples, with the states as the expert acted on them; `None` for a gain that was given.
    pub demonstration: Option<Demonstration>,
    /// How they bear the gain out; likewise.
    pub evidence: Option<LogEvidence>,
    /// The rows that the gain was not fitted to, in order.
    pub left_out: Vec<LeftOut>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

impl Recollection {
    /// A gain that was fitted to all rows of a demonstration. Panics unless it has a row per input and a column per
    /// state.
    pub fn new(demonstration: &Demonstration, gain: GainEstimate) -> Self {
        let ((states, inputs), (m, n)) = (demonstration.stacked(), gain.gain.shape());
        assert_eq!((m, n), (inputs.cols(), states.cols()), "the gain has the wrong shape");
        let (rest, rows) = (states.mul_t(&gain.gain) + &inputs, inputs.rows());
        let mean = |values: &Vector| values.iter().sum::<f64>() / rows as f64;
        let scatter = |values: Vector| {
            let mean = mean(&values);
            values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
        };
        let unexplained = (0..m).map(|a| scatter(rest.col(a)) / scatter(inputs.col(a))).sum::<f64>() / m as f64;
        let offset = (0..m).map(|a| mean(&rest.col(a))).collect();
        let evidence = LogEvidence { rows, offset, input_error: unexplained.sqrt(), ..LogEvidence::default() };
        Self { demonstration: Some(demonstration.clone()), evidence: Some(evidence), ..Self::bare(gain) }
    }

    /// A gain with no samples behind it.
    pub(crate) fn bare(gain: GainEstimate) -> Self {
        let (left_out, warnings) = Default::default();
        Self { mode: 0, gain, model: None, demonstration: None, evidence: None, left_out, warnings }
    }

    /// Whether everything in it is finite and has the size that `log` calls for.
    pub(super) fn fits(&self, log: &Log) -> bool {
        let (GainEstimate { gain, uncertainty, .. }, (rows, n), m) =
            (&self.gain, log.samples.states.shape(), log.inputs.len());
        let has_rows = |own: &Demonstration| {
            own.log.samples.states.shape() == (rows, n) && own.runs.iter().all(|run| run.end <= rows)
        };
        gain.shape() == (m, n)
            && gain.is_finite()
            && uncertainty.as_ref().is_none_or(|error| error.fits((m, n)))
            && self.model.as_ref().is_none_or(|model| model.fits(n, m))
            && self.evidence.as_ref().is_none_or(|evidence| evidence.offset.len() == m)
            && self.demonstration.as_ref().is_none_or(has_rows)
    }

    /// Half the width of the gain's 95% intervals; infinite if the rows leave an error and the kind did not say which.
    pub(crate) fn margin(&self) -> Matrix {
        let is_exact = self.evidence.as_ref().is_none_or(|evidence| evidence.input_error < 1e-9);
        let ((m, n), unstated) = (self.gain.gain.shape(), if is_exact { 0.0 } else { f64::INFINITY });
        self.gain.uncertainty.as_ref().map_or_else(|| Matrix::from_fn(m, n, |_, _| unstated), |error| error.margin())
    }
}

/// How a mode's rows bear out its gain and plant.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LogEvidence {
    /// The rows that the gain was fitted to.
    pub rows: usize,
    /// The input at x = 0.
    pub offset: Vec<f64>,
    /// What the law leaves of the input, relative to the input's spread.
    pub input_error: f64,
    /// The same on the last fifth of the rows, for the law fitted to those before; `None` if they are too few.
    pub held_out_error: Option<f64>,
    /// The noise that the logger saw and the expert did not, if there clearly is any.
    pub logger_noise: Option<SensorNoise>,
    /// Whether the trials share one gain; `None` for a single trial.
    pub trials: Option<TrialTest>,
    /// Per state, the share of its steps' variance that the plant explains (R²).
    pub explained_steps: Option<Vec<f64>>,
}

/// Consecutive rows that were left out for one reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    /// The first, counted from 0 over the data rows of all files.
    pub start: usize,
    /// The row after the last.
    pub end: usize,
    /// Why.
    pub reason: Exclusion,
}

/// A warning for each reason for which rows were left out.
pub(super) fn on_rows(memory: &[Recollection]) -> impl Iterator<Item = String> {
    let reasons = [
        (
            Exclusion::OtherLaw,
            "they are clipped or under another controller, and do not obey the law that the rest obey",
        ),
        (Exclusion::Clipped, "the input is clipped there, or nearly"),
        (Exclusion::HeldInput, "the input stands still there"),
        (Exclusion::Glitch, "a state jumps far out and straight back"),
    ];
    reasons.into_iter().filter_map(|(reason, why)| {
        let stretches =
            || memory.iter().flat_map(|mode| &mode.left_out).filter(move |stretch| stretch.reason == reason);
        let longest = stretches().max_by_key(|stretch| stretch.end - stretch.start)?;
        let count: usize = stretches().map(|stretch| stretch.end - stretch.start).sum();
        Some(format!(
            "{count} rows were left out (the longest stretch is rows {} to {}): {why}",
            longest.start,
            longest.end - 1
        ))
    })
}
