//! The truth about a run, written down for scoring. No learner sees it.

use crate::actors::Truth;
use crate::actors::messages::Action;
use crate::actors::sample_log::SampleLog;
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
    pub plant: Plant,
    pub gain: Option<Matrix>,
}

/// Every step, for plots and files.
#[derive(Debug, Clone, Default)]
pub(crate) struct Series {
    pub samples: SampleLog,
    /// Row after row.
    pub reference: Vec<f64>,
    /// ‖K − K*‖ / ‖K*‖.
    pub gain_error: Vec<f64>,
    optimal_gain: Option<Matrix>,
}

#[derive(Debug, Clone)]
pub(crate) struct Journal {
    task: ControlTask,
    /// A probe that the scenario imposes is not the controller's expense.
    counts_probe: bool,
    pub steps: u64,
    pub cost: f64,
    /// The largest ‖x‖.
    pub peak: f64,
    /// Σ‖x − r‖² and Σ‖r‖².
    pub tracking: (f64, f64),
    pub intervals: Vec<Visited>,
    /// The gain at the last step.
    pub gain: Option<Matrix>,
    pub series: Option<Series>,
}

impl Journal {
    pub fn new(task: ControlTask, counts_probe: bool, record: bool) -> Self {
        let (gain, series) = (None, record.then(Series::default));
        Self {
            task,
            counts_probe,
            steps: 0,
            cost: 0.0,
            peak: 0.0,
            tracking: (0.0, 0.0),
            intervals: Vec::new(),
            gain,
            series,
        }
    }

    pub(super) fn note_truth(&mut self, step: u64, truth: &Truth) {
        self.close_interval();
        match self.intervals.last_mut() {
            Some(interval) if !truth.switched => interval.plant = truth.plant.clone(),
            _ => {
                let gain = self.gain.clone();
                self.intervals.push(Visited {
                    start: step,
                    end: step,
                    mode: truth.mode,
                    plant: truth.plant.clone(),
                    gain,
                });
            }
        }
        if let Some(series) = &mut self.series {
            series.optimal_gain = self.task.optimal_gain(&truth.plant);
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
        let effort = Vector::from_fn(action.input.len(), |i| {
            action.input[i] - if self.counts_probe { 0.0 } else { action.probe[i] }
        });
        self.cost += match reference {
            None => self.task.cost.stage(state, &effort),
            Some(reference) => {
                let error = Vector::from_fn(state.len(), |i| state[i] - reference[i]);
                self.tracking = (self.tracking.0 + dot(&error, &error), self.tracking.1 + dot(reference, reference));
                self.task.cost.stage(&error, &effort)
            }
        };
        self.peak = self.peak.max(dot(state, state).sqrt());
        self.steps += 1;
        std::mem::swap(&mut self.gain, &mut action.gain);
    }

    #[inline]
    pub(super) fn note_transition(&mut self, transition: &Transition, reference: Option<&[f64]>) {
        if let Some(series) = &mut self.series {
            series.samples.push(transition);
            series.reference.extend_from_slice(reference.unwrap_or_default());
            let gains = self.gain.as_ref().zip(series.optimal_gain.as_ref());
            series.gain_error.push(gains.map_or(f64::NAN, |(gain, optimal)| gain.relative_error(optimal)));
        }
    }
}
