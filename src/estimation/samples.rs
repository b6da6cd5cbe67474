//! States and inputs recorded over time.

use std::ops::Range;

use crate::linalg::Matrix;

/// States and inputs recorded over time: row k holds x\[k\] and the u\[k\] applied at it.
#[derive(Debug, Clone, PartialEq)]
pub struct Samples {
    /// One row per sample, one column per state.
    pub states: Matrix,
    /// One row per sample, one column per input; no columns if the inputs were not recorded.
    pub inputs: Matrix,
    /// The stretches of consecutive rows, in order. No pair or lag crosses the edge of a run,
    /// and rows outside every run are not used.
    pub runs: Vec<Range<usize>>,
}

impl Samples {
    /// One uninterrupted run.
    pub fn single_run(states: Matrix, inputs: Matrix) -> Self {
        let runs = std::iter::once(0..states.rows()).collect();
        Self { states, inputs, runs }
    }
}
