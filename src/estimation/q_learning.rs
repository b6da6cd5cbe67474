//! Q-learning on samples that are reduced once, so that an iteration does not depend on their number.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::{EstimationError, FirstStage, Samples, regress};
use crate::control::Cost;
use crate::linalg::{
    Dense, Dim, Dims, Gram, Matrix, Size, Vector, axpy_for, by_size, dot, smat, svec, svec_outer, triangle,
};

type Square<N> = Dense<N, N>;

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
        let normal = if gram.size() > end {
            FirstStage::of_gram(gram, end)?.moments()
        } else {
            gram.block(0..products + 1, 0..end)
        };
        // The fewest noise-free samples determine the products but not the constant, which they do not need.
        let used = normal.block(0..products + 1, 0..products + 1).first_dependent(1e-13).unwrap_or(products + 1);
        if used < products {
            return Err(EstimationError::UnexcitedQFunction);
        }
        let solution = regress(&normal.block(0..used, 0..used), &normal.block(0..used, products + 1..end))?;
        Ok(Self { t: solution.block(0..products, 0..solution.cols()), states, inputs })
    }

    /// H = [S N; N' R] + γ·smat(T·svec P): the Q-function when x'P·x follows.
    pub fn backup(&self, cost: &Cost, kernel: &Matrix) -> Matrix {
        self.backup_packed((self.states, self.inputs), cost.joint_weight(), cost.discount, &svec(kernel))
    }

    #[inline(always)]
    fn backup_packed<Z: Size>(&self, size: Z, mut joint: Square<Z::P>, discount: f64, kernel: &[f64]) -> Square<Z::P> {
        let Dims { p, t, .. } = size.dims();
        let map = self.t.flat();
        let packed = Vector::from_fn(
            triangle(p.get()),
            #[inline(always)]
            |i| dot(&kernel[..t.get()], &map[i * t.get()..]),
        );
        joint.add_scaled(discount, &smat(&packed, p));
        joint
    }

    /// The matrix of svec P ↦ factor·svec(F'P·F), where F is the closed loop under `gain`.
    #[inline(always)]
    fn closed_loop<Z: Size>(&self, size: Z, gain: &Dense<Z::M, Z::N>, factor: f64) -> Square<Z::T> {
        // Entry (i, j) of [I; −K]'·M·[I; −K] takes one entry of Mxx, 2m of Mux and all of Muu.
        let ((m, n), side) = (gain.shape(), size.dims().t);
        let t = &self.t.flat()[..triangle(n + m) * side.get()];
        let mut map = Dense::zeros(side, side);
        for i in 0..n {
            for j in 0..i + 1 {
                let (row, scale) = (map.row_mut(triangle(i) + j), if i == j { FRAC_1_SQRT_2 * factor } else { factor });
                let of = |entry: usize| &t[entry * side.get()..][..side.get()];
                axpy_for::<Z::T>(row, factor, of(triangle(i) + j));
                for a in 0..m {
                    let (k, first) = (gain.row(a), triangle(n + a));
                    axpy_for::<Z::T>(row, -scale * k[i], of(first + j));
                    axpy_for::<Z::T>(row, -scale * k[j], of(first + i));
                    for b in 0..a {
                        axpy_for::<Z::T>(row, scale * (k[i] * gain[(b, j)] + k[j] * gain[(b, i)]), of(first + n + b));
                    }
                    axpy_for::<Z::T>(row, scale * SQRT_2 * k[i] * k[j], of(first + n + a));
                }
            }
        }
        map
    }

    /// Whether the cost of following `gain` is finite under this discount. Policy iteration must start from such a gain.
    pub fn is_stabilised_by(&self, gain: &Matrix, discount: f64) -> bool {
        self.closed_loop((self.states, self.inputs), gain, discount).is_stable()
    }

    /// The H of following `gain` from the next step on, for the joint weight `stage`.
    #[inline(always)]
    fn evaluate<Z: Size>(
        &self,
        size: Z,
        stage: &Square<Z::P>,
        discount: f64,
        gain: &Dense<Z::M, Z::N>,
    ) -> Result<Square<Z::P>, EstimationError> {
        let Dims { n, p, t, one, .. } = size.dims();
        let lift = Dense::from_fn(p, n, |i, j| if i < n.get() { (i == j).into() } else { -gain[(i - n.get(), j)] });
        let packed = svec(&stage.congruence(&lift));
        let system = self.closed_loop(size, gain, -discount).plus_identity(1.0);
        let kernel = system.solve(&Dense::from_fn(t, one, |i, _| packed[i]))?;
        Ok(self.backup_packed(size, stage.clone(), discount, kernel.flat()))
    }

    /// Evaluates and improves from a stabilising gain until it settles. Only Huu must be positive definite.
    pub fn policy_iteration(&self, cost: &Cost, start: &Matrix) -> Result<QSolution, EstimationError> {
        by_size!((self.states, self.inputs), |size| {
            let Dims { n, m, .. } = size.dims();
            let (stage, mut gain) = (cost.joint_weight_for(size), start.sized(m, n));
            for _ in 0..60 {
                let improved = minimise(size, self.evaluate(size, &stage, cost.discount, &gain)?)?;
                let next = improved.gain.sized(m, n);
                if gain.relative_error(&next) <= SETTLED {
                    return Ok(improved);
                }
                gain = next;
            }
            Err(EstimationError::NoPolicy)
        })
    }

    /// Needs no start: it lengthens the horizon until the gain stabilises, and finishes by policy iteration.
    pub fn value_iteration(&self, cost: &Cost) -> Result<QSolution, EstimationError> {
        let mut kernel = cost.state_weight.clone();
        for horizon in 1..=1_usize << 14 {
            let step = minimise((self.states, self.inputs), self.backup(cost, &kernel))?;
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

#[inline(always)]
fn minimise<Z: Size>(size: Z, joint: Square<Z::P>) -> Result<QSolution, EstimationError> {
    let Dims { n, m, .. } = size.dims();
    let (curvature, coupling) = (joint.part(n.get(), m, n.get(), m), joint.part(n.get(), m, 0, n));
    let has_minimum = if m.get() == 1 { curvature[(0, 0)] > 0.0 } else { curvature.to_matrix().is_positive_definite() };
    let gain = curvature.solve(&coupling).ok().filter(|_| has_minimum).ok_or(EstimationError::NoPolicy)?;
    let kernel = (joint.part(0, n, 0, n) - coupling.t_mul(&gain)).symmetrised();
    Ok(QSolution { joint: joint.to_matrix(), gain: gain.to_matrix(), kernel: kernel.to_matrix() })
}
