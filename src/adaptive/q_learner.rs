//! Q-learning per mode, online.

use std::collections::VecDeque;

use super::ControlTask;
use super::memory::Memory;
use crate::clustering::{Assignment, ModeEvent, ModeId, Responsibilities, Transition};
use crate::control::{Plant, QFunction};
use crate::estimation::{QSolution, Reduction};
use crate::linalg::{Gram, LeastSquaresMethod, Matrix, Vector, least_squares, triangle};

/// A window with a larger relative Bellman residual holds a switch, or noise.
const CLEAN_WINDOW: f64 = 1e-6;

/// The samples from which a mode's Q-function is fitted.
#[derive(Debug, Clone)]
enum Source {
    /// All that were filed under the mode.
    Memory(Memory),
    /// The second paper's way: the last so many, weighted by the mode's responsibility.
    Window(usize, VecDeque<(Vector, Responsibilities)>),
}

/// The samples and gains that [`Learner::Q`](super::Learner::Q) keeps.
#[derive(Debug, Clone)]
pub struct QLearner {
    states: usize,
    inputs: usize,
    source: Source,
    /// Where policy iteration starts, per mode.
    last_gains: Vec<(ModeId, Matrix)>,
}

impl QLearner {
    /// A window is refitted at this period.
    pub(super) const WINDOW_PERIOD: u64 = 5;

    /// It fits on a `window` of the last samples, or else on all of a mode's.
    pub fn new(states: usize, inputs: usize, window: Option<usize>) -> Self {
        let source = match window {
            Some(length) => Source::Window(length, VecDeque::new()),
            None => Source::Memory(Memory::new(Reduction::feature_count(states, inputs))),
        };
        Self { states, inputs, source, last_gains: Vec::new() }
    }

    pub(super) fn has_window(&self) -> bool {
        matches!(self.source, Source::Window(..))
    }

    /// The entries of H and a constant, and three more so that a residual means something.
    pub fn samples_needed(&self) -> usize {
        triangle(self.states + self.inputs) + 4
    }

    pub(super) fn record(&mut self, transition: &Transition, assignment: &Assignment) {
        let features = Reduction::features(transition.state(), transition.input(), transition.next_state());
        match &mut self.source {
            Source::Memory(memory) => memory.record(&features, assignment),
            Source::Window(length, window) => {
                if window.len() == *length {
                    window.pop_front();
                }
                window.push_back((features, assignment.responsibilities.clone()));
            }
        }
        for event in &assignment.events {
            if let ModeEvent::Forgot(gone) | ModeEvent::Merged { from: gone, .. } = event {
                self.last_gains.retain(|(mode, _)| mode != gone);
            }
        }
    }

    /// The mode's Q-function and kernel. `first_moments` serves the reference alone: no input excites it, so its
    /// block of H is taken in the limit of relabelling the samples with random references, which is linear in them.
    pub(super) fn solve(
        &mut self,
        mode: ModeId,
        task: &ControlTask,
        first_moments: &Plant,
    ) -> Result<(QFunction, Matrix), &'static str> {
        let gram = match &self.source {
            Source::Memory(memory) => {
                Some(memory.working(mode)).filter(|gram| gram.count >= self.samples_needed() as f64)
            }
            Source::Window(_, window) => self.clean_window(window, mode)?,
        };
        let reduction =
            Reduction::from_gram(&gram.ok_or("too few samples for a Q-function")?, self.states, self.inputs)
                .map_err(|_| "the samples do not excite every entry of the Q-function")?;
        let last =
            self.last_gains.iter().position(|(id, _)| *id == mode).map(|index| self.last_gains.swap_remove(index).1);
        let stabilises = |gain: &Matrix| reduction.is_stabilised_by(gain, task.cost.discount);
        let QSolution { joint, gain, kernel } = (last.filter(stabilises))
            .and_then(|start| reduction.policy_iteration(&task.cost, &start).ok())
            .filter(|solution| stabilises(&solution.gain))
            .or_else(|| reduction.value_iteration(&task.cost).ok())
            .ok_or("value iteration found no stabilising gain")?;
        if !joint.is_positive_semidefinite() {
            return Err("the Q-function is indefinite");
        }
        self.last_gains.push((mode, gain));
        let q = task.with_reference(QFunction::from_joint(&joint, self.states), first_moments);
        Ok((q.ok_or("the reference outgrows the discount")?, kernel))
    }

    fn clean_window(
        &self,
        window: &VecDeque<(Vector, Responsibilities)>,
        mode: ModeId,
    ) -> Result<Option<Gram>, &'static str> {
        let weight = |row: usize| window[row].1.iter().find(|(id, _)| *id == mode).map_or(0.0, |(_, weight)| weight);
        let weights = Vector::from_fn(window.len(), |row| weight(row).sqrt());
        if weights.iter().filter(|&&weight| weight > 0.0).count() < self.samples_needed() {
            return Ok(None);
        }
        let (products, width) =
            (triangle(self.states + self.inputs), Reduction::feature_count(self.states, self.inputs));
        let rows = Matrix::from_fn(window.len(), width, |row, j| weights[row] * window[row].0[j]);
        let (now, next) = (rows.block(0..rows.rows(), 0..products), rows.block(0..rows.rows(), products + 1..width));
        match least_squares(&now, &next, LeastSquaresMethod::Auto) {
            Ok(fit) if (&now * &fit.coefficients).relative_error(&next) <= CLEAN_WINDOW => {
                Ok(Some(Gram::from_matrix(&rows.gram(), window.len() as f64)))
            }
            _ => Err("the window's Bellman residual is too large: it holds a switch, or noise"),
        }
    }
}
