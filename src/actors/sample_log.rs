//! Transitions collected into the rows that estimators and files take, and rows played back as transitions.

use tracing::span::EnteredSpan;

use crate::clustering::Transition;
use crate::estimation::{Rows, Samples};
use crate::linalg::{Matrix, Vector};

#[derive(Debug, Clone, Default)]
pub(crate) struct SampleLog {
    states: Vec<f64>,
    inputs: Vec<f64>,
    trials: Vec<std::ops::Range<usize>>,
}

impl SampleLog {
    #[inline]
    pub fn push(&mut self, transition: &Transition) {
        self.push_row(transition.state(), transition.input(), transition.starts_trial);
    }

    #[inline]
    pub fn push_row(&mut self, state: &[f64], input: &[f64], starts_trial: bool) {
        self.states.extend_from_slice(state);
        self.inputs.extend_from_slice(input);
        let row = self.trials.last().map_or(0, |trial| trial.end);
        match self.trials.last_mut() {
            Some(trial) if !starts_trial => trial.end += 1,
            _ => self.trials.push(row..row + 1),
        }
    }

    pub fn into_samples(self) -> Samples {
        let rows = self.trials.last().map_or(0, |trial| trial.end);
        let matrix = |values: Vec<f64>| Matrix::from_flat(rows, values.len() / rows.max(1), values);
        Samples { states: matrix(self.states), inputs: matrix(self.inputs), runs: self.trials }
    }
}

/// Each pair of consecutive rows, about the `rest` state and input. A log does not say which part was a probe.
/// While a pair's span is kept, the `actor`'s events carry its row as their step.
pub(super) fn transitions<'a>(
    actor: &'static str,
    rows: Rows<'a>,
    rest: [&'a [f64]; 2],
) -> impl Iterator<Item = (Transition, EnteredSpan)> {
    let Rows { samples, .. } = rows;
    let about = |row: &[f64], rest: &[f64]| Vector::from_fn(row.len(), |i| row[i] - rest.get(i).unwrap_or(&0.0));
    let (state, probe) = (move |k| about(samples.states.row(k), rest[0]), Vector::zeros(samples.inputs.cols()));
    rows.transitions().map(move |(k, earlier)| {
        let span = tracing::error_span!(target: "limbic::runtime", parent: None, "actor", actor, step = k).entered();
        (Transition::new(&state(k), &about(samples.inputs.row(k), rest[1]), &state(k + 1), &probe, earlier == 0), span)
    })
}
