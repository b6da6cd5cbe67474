//! Logs whose inputs were recorded more slowly than their states.

use std::sync::Arc;

use super::Log;
use super::timing::median_interval;
use crate::estimation::Samples;

impl Log {
    /// The log with only the steps that start where its held inputs are new, if they are renewed at a steady rate.
    /// In the other rows the input answers an earlier state, and would pass for a late reaction to it.
    pub(crate) fn at_new_inputs(&self) -> Option<Self> {
        let Samples { states, inputs, runs } = self.has_held_inputs.then_some(&*self.samples)?;
        let is_new = |&row: &usize| inputs.row(row) != inputs.row(row - 1);
        let new: Vec<usize> = runs.iter().flat_map(|run| run.start + 1..run.end - 1).filter(is_new).collect();
        let period = median_interval(new.iter().map(|&row| row as f64)).filter(|&period| period > 1.0)?;
        // An input that is logged only when it changes is right in every row.
        let steady = new.array_windows().filter(|&&[before, after]| ((after - before) as f64 - period).abs() <= 1.0);
        if 5 * steady.count() < 4 * new.len() {
            return None;
        }
        let mut steps: Vec<_> = new.iter().map(|&row| row..row + 2).collect();
        steps.dedup_by(|step, before| (step.start < before.end).then(|| before.end = step.end).is_some());
        let mut log = self.clone();
        log.samples = Arc::new(Samples { states: states.clone(), inputs: inputs.clone(), runs: steps });
        log.warnings.push(format!(
            "the input is new only about every {period} rows, so only the steps from those rows are used"
        ));
        Some(log)
    }
}
