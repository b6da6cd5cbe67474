//! Transitions collected into the rows that estimators and files take.

use crate::clustering::Transition;
use crate::estimation::Samples;
use crate::linalg::Matrix;

#[derive(Debug, Clone, Default)]
pub(crate) struct SampleLog {
    states: Vec<f64>,
    inputs: Vec<f64>,
    trials: Vec<std::ops::Range<usize>>,
}

impl SampleLog {
    #[inline]
    pub fn push(&mut self, transition: &Transition) {
        self.states.extend_from_slice(transition.state());
        self.inputs.extend_from_slice(transition.input());
        let row = self.trials.last().map_or(0, |trial| trial.end);
        match self.trials.last_mut() {
            Some(trial) if !transition.starts_trial => trial.end += 1,
            _ => self.trials.push(row..row + 1),
        }
    }

    pub fn into_samples(self) -> Samples {
        let rows = self.trials.last().map_or(0, |trial| trial.end);
        let matrix = |values: Vec<f64>| Matrix::from_flat(rows, values.len() / rows.max(1), values);
        Samples { states: matrix(self.states), inputs: matrix(self.inputs), runs: self.trials }
    }
}
