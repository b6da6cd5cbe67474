//! Every step of a plant, as a row on a tape.

use std::io;

use crate::actors::Tape;
use crate::clustering::Transition;
use crate::linalg::Vector;

#[derive(Debug, Clone)]
pub(crate) struct StepRecord {
    pub tape: Tape,
    /// The entries of a state, an input and a reference.
    pub sizes: [usize; 3],
}

impl StepRecord {
    #[inline]
    pub(super) fn push(&mut self, transition: &Transition, reference: &[f64], gain_error: f64) {
        let (state, input) = (transition.state(), transition.input());
        self.sizes = [state.len(), input.len(), reference.len()];
        self.tape.push(&[&[transition.starts_trial.into(), gain_error], state, input, reference]);
    }

    pub fn read(&self) -> impl Iterator<Item = io::Result<RecordedStep>> {
        let [states, inputs, _] = self.sizes;
        self.tape.read().map(move |row| Ok(RecordedStep { row: row?, states, inputs }))
    }
}

/// One step of a plant.
#[derive(Debug, Clone)]
pub struct RecordedStep {
    row: Vector,
    states: usize,
    inputs: usize,
}

impl RecordedStep {
    /// Whether it is a trial's first.
    pub fn starts_trial(&self) -> bool {
        self.row[0] != 0.0
    }

    /// The relative distance of the gain in use from the optimal one; NaN where that is unknown.
    pub fn gain_error(&self) -> f64 {
        self.row[1]
    }

    /// The measured state.
    pub fn state(&self) -> &[f64] {
        &self.row[2..][..self.states]
    }

    /// The applied input.
    pub fn input(&self) -> &[f64] {
        &self.row[2 + self.states..][..self.inputs]
    }

    /// The reference; empty without one.
    pub fn reference(&self) -> &[f64] {
        &self.row[2 + self.states + self.inputs..]
    }
}
