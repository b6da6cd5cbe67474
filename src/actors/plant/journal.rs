//! The truth about a run, written down for scoring. No learner sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::StepRecord;
use crate::actors::messages::Action;
use crate::actors::{Tape, Truth};
use crate::adaptive::ControlTask;
use crate::clustering::{ModeId, Transition};
use crate::control::Plant;
use crate::linalg::{Matrix, Vector, dot};

/// One interval of the schedule, with the plant and the gain at its last step.
#[derive(Debug, Clone)]
pub(crate) struct Visited {
    pub start: u64,
    pub end: u64,
    pub mode: ModeId,
    pub plant: Arc<Plant>,
    pub gain: Option<Matrix>,
}

/// Which inputs a run's cost counts.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Expense {
    /// A demonstration or an exploration has no cost that anyone reads.
    Unscored,
    WithProbe,
    /// A probe that the scenario imposes is not the controller's expense.
    WithoutProbe,
}

#[derive(Debug, Clone)]
pub(crate) struct Journal {
    task: ControlTask,
    expense: Expense,
    pub steps: u64,
    pub cost: f64,
    /// The largest ‖x‖.
    pub peak: f64,
    /// Σ‖x − r‖² and Σ‖r‖².
    pub tracking: (f64, f64),
    pub intervals: Vec<Visited>,
    /// The gain at the last step.
    pub gain: Option<Matrix>,
    pub record: Option<StepRecord>,
    /// The optimal gain now, if steps are recorded.
    optimal_gain: Option<Matrix>,
    /// Per mode, the plant with which it last ended. Intervals that end alike share it.
    plants: BTreeMap<ModeId, Arc<Plant>>,
}

impl Journal {
    pub fn new(task: ControlTask, expense: Expense, tape: Option<Tape>) -> Self {
        Self {
            task,
            expense,
            steps: 0,
            cost: 0.0,
            peak: 0.0,
            tracking: (0.0, 0.0),
            intervals: Vec::new(),
            gain: None,
            record: tape.map(|tape| StepRecord { tape, sizes: [0; 3] }),
            optimal_gain: None,
            plants: BTreeMap::new(),
        }
    }

    pub(super) fn note_truth(&mut self, step: u64, truth: &Truth) {
        self.close_interval();
        match self.intervals.last_mut() {
            Some(interval) if !truth.switched => *Arc::make_mut(&mut interval.plant) = truth.plant.clone(),
            ended => {
                if let Some(Visited { mode, plant, .. }) = ended {
                    match self.plants.get(mode) {
                        Some(earlier) if earlier == plant => *plant = earlier.clone(),
                        _ => drop(self.plants.insert(*mode, plant.clone())),
                    }
                }
                let plant = Arc::new(truth.plant.clone());
                self.intervals.push(Visited { start: step, end: step, mode: truth.mode, plant, gain: None });
            }
        }
        if self.record.is_some() {
            self.optimal_gain = self.task.optimal_gain(&truth.plant);
        }
    }

    /// Brings the last interval up to date.
    pub fn close_interval(&mut self) {
        if let Some(interval) = self.intervals.last_mut() {
            (interval.end, interval.gain) = (self.steps, self.gain.clone());
        }
    }

    #[inline]
    pub(super) fn note_step(&mut self, state: &[f64], reference: Option<&[f64]>, action: &mut Action) {
        self.steps += 1;
        std::mem::swap(&mut self.gain, &mut action.gain);
        let effort = match self.expense {
            Expense::Unscored => return,
            Expense::WithProbe => action.input.clone(),
            Expense::WithoutProbe => Vector::from_fn(action.input.len(), |i| action.input[i] - action.probe[i]),
        };
        self.cost += match reference {
            None => self.task.cost.stage(state, &effort),
            Some(reference) => {
                let error = Vector::from_fn(state.len(), |i| state[i] - reference[i]);
                self.tracking = (self.tracking.0 + dot(&error, &error), self.tracking.1 + dot(reference, reference));
                self.task.cost.stage(&error, &effort)
            }
        };
        self.peak = self.peak.max(dot(state, state).sqrt());
    }

    #[inline]
    pub(super) fn note_transition(&mut self, transition: &Transition, reference: Option<&[f64]>) {
        if let Some(record) = &mut self.record {
            let gains = self.gain.as_ref().zip(self.optimal_gain.as_ref());
            let gain_error = gains.map_or(f64::NAN, |(gain, optimal)| gain.relative_error(optimal));
            record.push(transition, reference.unwrap_or_default(), gain_error);
        }
    }
}
