//! Q-learning on a finished log, with the gain's error from leaving out one block of rows at a time.

use super::{EstimationError, ModelEstimate, QSolution, Reduction, Rows, margins};
use crate::control::Cost;
use crate::linalg::{Gram, Matrix, Vector, svec_outer};

const BLOCKS: usize = 20;

/// The optimal Q-function about the `rest` state and input, and half the width of its gain's 95% intervals.
///
/// `model` only says whether the states carry sensor noise, and whether the input saw it. Such noise biases least
/// squares, so the products of the sample before and of the input's own part then serve as instruments.
pub(crate) fn learn_q_function(
    rows: Rows,
    [rest_state, rest_input]: [&[f64]; 2],
    model: &ModelEstimate,
    cost: &Cost,
) -> Result<(QSolution, Matrix), EstimationError> {
    let (n, m, is_noisy) = (rest_state.len(), rest_input.len(), model.sensor_noise.is_some());
    let x = |k: usize| Vector::from_fn(n, |i| rows.samples.states[(k, i)] - rest_state[i]);
    let u = |k: usize| Vector::from_fn(m, |a| rows.samples.inputs[(k, a)] - rest_input[a]);
    let features = |k: usize| {
        let plain = Reduction::features(&x(k), &u(k), &x(k + 1));
        if !is_noisy {
            return plain;
        }
        let fed_back = model.noise_feedback.as_ref().map_or_else(|| Vector::zeros(m), |gain| gain.apply(&x(k)));
        let mut own = u(k);
        crate::linalg::axpy(&mut own, 1.0, &fed_back);
        Vector::concat(&[&plain, &svec_outer(&Vector::concat(&[&x(k - 1), &u(k - 1), &own])), &[1.0]])
    };
    let used: Vec<usize> =
        rows.transitions().filter(|&(_, history)| history > 0 || !is_noisy).map(|(k, _)| k).collect();
    let size = features(*used.first().ok_or(EstimationError::UnexcitedQFunction)?).len();
    let sum = |block: &[usize]| {
        let mut sum = Matrix::zeros(size, size);
        for chunk in block.chunks(256) {
            let mut stacked = Matrix::zeros(chunk.len(), size);
            chunk.iter().enumerate().for_each(|(i, &k)| stacked.row_mut(i).copy_from_slice(&features(k)));
            sum += &stacked.gram();
        }
        Gram::from_matrix(&sum, block.len() as f64)
    };
    let blocks: Vec<Gram> = used.chunks(used.len().div_ceil(BLOCKS)).map(sum).collect();
    let without = |skipped: Option<usize>| {
        let others = blocks.iter().enumerate().filter(|(b, _)| Some(*b) != skipped);
        Reduction::from_gram(&others.fold(Gram::empty(size), |sum, (_, block)| sum.plus(block)), n, m)
    };
    let solution = without(None)?.value_iteration(cost)?;
    let mut deviations = Matrix::zeros(blocks.len() + 1, m * n);
    if model.uncertainty.is_some() {
        for b in 0..blocks.len() {
            let moved = without(Some(b))?.policy_iteration(cost, &solution.gain)?.gain - &solution.gain;
            deviations.row_mut(b + 1).copy_from_slice(moved.flat());
        }
    }
    Ok((solution, Matrix::from_flat(m, n, margins(&deviations))))
}
