//! Q-learning on a finished log, with the gain's error from leaving out one block of rows at a time.

use super::{EstimationError, ModelEstimate, Reduction, Rows, Uncertainty};
use crate::control::Cost;
use crate::linalg::{Gram, Matrix, Vector, svec_outer};

const BLOCKS: usize = 20;

/// The sums of Q-learning's features, per block of rows.
pub(crate) struct QBlocks {
    blocks: Vec<Gram>,
    size: (usize, usize),
}

impl QBlocks {
    /// About the `rest` state and input.
    ///
    /// `model` only says whether the states carry sensor noise, and whether the input saw it. Such noise biases least
    /// squares, so the products of the sample before and of the input's own part then serve as instruments.
    pub fn new(
        rows: Rows,
        [rest_state, rest_input]: [&[f64]; 2],
        model: &ModelEstimate,
    ) -> Result<Self, EstimationError> {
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
        Ok(Self { blocks: used.chunks(used.len().div_ceil(BLOCKS)).map(sum).collect(), size: (n, m) })
    }

    /// The reduction of all blocks but the `skipped` one.
    pub fn reduction(&self, skipped: Option<usize>) -> Result<Reduction, EstimationError> {
        let others = self.blocks.iter().enumerate().filter(|(b, _)| Some(*b) != skipped);
        let sum = others.fold(Gram::empty(self.blocks[0].size()), |sum, (_, block)| sum.plus(block));
        Reduction::from_gram(&sum, self.size.0, self.size.1)
    }

    /// Half the width of the 95% intervals of `gain`, which is optimal for `cost`.
    pub fn margin(&self, cost: &Cost, gain: &Matrix) -> Result<Matrix, EstimationError> {
        let without = |b| Ok(self.reduction(Some(b))?.policy_iteration(cost, gain)?.gain);
        let gains = (0..self.blocks.len()).map(without).collect::<Result<Vec<_>, EstimationError>>()?;
        Ok(Uncertainty::jackknife(&gains).ok_or(EstimationError::UnexcitedQFunction)?.margin())
    }
}
