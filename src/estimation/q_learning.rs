//! Q-learning on samples that are reduced once, so that an iteration does not depend on their number.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::regression::{first_dependent, whitener};
use super::{EstimationError, Samples};
use crate::control::{Cost, QFunction};
use crate::linalg::{Gram, Matrix, Vector, smat, svec, svec_outer, triangle};

/// Policy iteration converges quadratically, so a last step this small leaves an error at rounding level.
const SETTLED: f64 = 1e-6;

/// What Q-learning needs of the samples: the T for which E[x''·P·x' | z] = z'·smat(T·svec P)·z + constant, with
/// z = [x; u]. The constant takes up the process noise, which would otherwise bias the Q-function.
#[derive(Debug, Clone, PartialEq)]
pub struct Reduction {
    t: Matrix,
    states: usize,
    inputs: usize,
}

/// A Q-function z'H·z and what follows from it.
#[derive(Debug, Clone, PartialEq)]
pub struct QSolution {
    /// H, on z = [x; u].
    pub joint: Matrix,
    /// The gain that minimises it, Huu⁻¹Hux.
    pub gain: Matrix,
    /// P: the least value at x is x'P·x.
    pub kernel: Matrix,
}

impl Reduction {
    /// Reduces the transitions of all runs by least squares. It is exact without sensor noise.
    pub fn from_samples(samples: &Samples) -> Result<Self, EstimationError> {
        let (n, m) = (samples.states.cols(), samples.inputs.cols());
        let mut gram = Gram::empty(Self::feature_count(n, m));
        for k in samples.runs.iter().flat_map(|run| run.start..run.end.saturating_sub(1)) {
            gram.push(&Self::features(samples.states.row(k), samples.inputs.row(k), samples.states.row(k + 1)), 1.0);
        }
        Self::from_gram(&gram, n, m)
    }

    /// The length of [`features`](Self::features).
    pub(crate) fn feature_count(states: usize, inputs: usize) -> usize {
        triangle(states + inputs) + 1 + triangle(states)
    }

    /// One transition as [svec(zz'); 1; svec(x'x'')].
    pub(crate) fn features(state: &[f64], input: &[f64], next: &[f64]) -> Vector {
        Vector::concat(&[&svec_outer(&Vector::concat(&[state, input])), &[1.0], &svec_outer(next)])
    }

    /// From the sum of the outer products of the transitions' [`features`](Self::features). Further entries after
    /// those are instruments, which then replace svec(zz') in that role.
    pub(crate) fn from_gram(gram: &Gram, states: usize, inputs: usize) -> Result<Self, EstimationError> {
        let (products, end) = (triangle(states + inputs), Self::feature_count(states, inputs));
        let mut normal = gram.block(0..products + 1, 0..end);
        if gram.size() > end {
            let instruments = gram.block(end..gram.size(), end..gram.size());
            let projected = whitener(&instruments, &instruments)? * gram.block(end..gram.size(), 0..end);
            normal = projected.gram().block(0..products + 1, 0..end);
        }
        // The fewest noise-free samples determine the products but not the constant, which they do not need.
        let used = first_dependent(&normal.block(0..products + 1, 0..products + 1), 1e-13).unwrap_or(products + 1);
        if used < products {
            return Err(EstimationError::UnexcitedQFunction);
        }
        let solution = normal.block(0..used, 0..used).cholesky()?.solve(&normal.block(0..used, products + 1..end));
        Ok(Self { t: solution.block(0..products, 0..solution.cols()), states, inputs })
    }

    /// H = [S N; N' R] + γ·smat(T·svec P): the Q-function when x'P·x follows.
    pub fn backup(&self, cost: &Cost, kernel: &Matrix) -> Matrix {
        self.backup_packed(cost, &svec(kernel))
    }

    fn backup_packed(&self, cost: &Cost, kernel: &[f64]) -> Matrix {
        let mut joint = cost.joint_weight();
        joint.add_scaled(cost.discount, &smat(&self.t.apply(kernel), self.states + self.inputs));
        joint
    }

    /// The matrix of svec P ↦ svec(F'P·F), where F is the closed loop under `gain`.
    fn closed_loop(&self, gain: &Matrix) -> Matrix {
        // Entry (i, j) of [I; −K]'·M·[I; −K] takes one entry of Mxx, 2m of Mux and all of Muu.
        let (n, m) = (self.states, self.inputs);
        let mut map = self.t.block(0..triangle(n), 0..triangle(n));
        for i in 0..n {
            for j in 0..=i {
                let (row, scale) = (map.row_mut(triangle(i) + j), if i == j { FRAC_1_SQRT_2 } else { 1.0 });
                let mut add = |factor: f64, entry| crate::linalg::axpy(row, scale * factor, self.t.row(entry));
                for a in 0..m {
                    let (k, first) = (gain.row(a), triangle(n + a));
                    add(-k[i], first + j);
                    add(-k[j], first + i);
                    (0..a).for_each(|b| add(k[i] * gain[(b, j)] + k[j] * gain[(b, i)], first + n + b));
                    add(SQRT_2 * k[i] * k[j], first + n + a);
                }
            }
        }
        map
    }

    /// Whether the cost of following `gain` is finite under this discount. Policy iteration must start from such a gain.
    pub fn is_stabilised_by(&self, gain: &Matrix, discount: f64) -> bool {
        (self.closed_loop(gain) * discount).is_stable()
    }

    /// The H of following `gain` from the next step on. It means nothing unless that gain stabilises.
    pub fn evaluate(&self, cost: &Cost, gain: &Matrix) -> Result<Matrix, EstimationError> {
        let stage = Matrix::from_flat(triangle(self.states), 1, svec(&cost.under(gain)));
        let kernel = (self.closed_loop(gain) * -cost.discount).plus_identity(1.0).solve(&stage)?;
        Ok(self.backup_packed(cost, kernel.flat()))
    }

    fn minimise(&self, joint: Matrix) -> Result<QSolution, EstimationError> {
        let QFunction { curvature, coupling } = QFunction::from_joint(&joint, self.states);
        let gain = curvature.cholesky().map_err(|_| EstimationError::NoPolicy)?.solve(&coupling);
        let kernel = (joint.block(0..self.states, 0..self.states) - coupling.t_mul(&gain)).symmetrised();
        Ok(QSolution { joint, gain, kernel })
    }

    /// Evaluates and improves from a stabilising gain until it settles. Only Huu must be positive definite.
    pub fn policy_iteration(&self, cost: &Cost, start: &Matrix) -> Result<QSolution, EstimationError> {
        let mut gain = start.clone();
        for _ in 0..60 {
            let improved = self.minimise(self.evaluate(cost, &gain)?)?;
            if gain.relative_error(&improved.gain) <= SETTLED {
                return Ok(improved);
            }
            gain = improved.gain;
        }
        Err(EstimationError::NoPolicy)
    }

    /// Needs no start: it lengthens the horizon until the gain stabilises, and finishes by policy iteration.
    pub fn value_iteration(&self, cost: &Cost) -> Result<QSolution, EstimationError> {
        let mut kernel = cost.state_weight.clone();
        for horizon in 1..=1_usize << 14 {
            let step = self.minimise(self.backup(cost, &kernel))?;
            if horizon.is_power_of_two()
                && self.is_stabilised_by(&step.gain, cost.discount)
                && let Ok(solution) = self.policy_iteration(cost, &step.gain)
                && self.is_stabilised_by(&solution.gain, cost.discount)
            {
                return Ok(solution);
            }
            kernel = step.kernel;
        }
        Err(EstimationError::NoPolicy)
    }
}
