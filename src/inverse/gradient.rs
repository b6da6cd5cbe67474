//! The cost update of Perrusquía and Guo (2022): a step on the kernel, and the state weight that goes with it.

use serde::{Deserialize, Serialize};

use crate::control::{Cost, Plant};
use crate::linalg::{Dense, Dim, Dims, LinalgError, Matrix, Size, by_size};

/// The direction of the step P ← P + α(G + G'), with D = K̂e − K, F = A − B·K and L = R + B'P·B.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GradientRule {
    /// G = −D'L⁻¹B'F: the paper's (26) with the opposite sign, which gives its published results.
    #[default]
    Published,
    /// G = D'L⁻¹B'F: (26) as printed, which diverges.
    Printed,
    /// G = B·L⁻¹D·F': the true descent direction of ‖D‖².
    Descent,
}

/// The paper's update of the state weight.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GradientStep {
    /// The direction.
    pub rule: GradientRule,
    /// The step size α.
    pub rate: f64,
    /// Whether to add the change in the paper's (27) to S, instead of setting S to (27). The two agree without noise;
    /// with it, only the increment keeps the disagreement between model and kernel out of S.
    pub incremental: bool,
}

/// The outcome of a [`GradientStep`].
#[derive(Debug, Clone, PartialEq)]
pub struct GradientUpdate {
    /// The next S, which may be indefinite.
    pub state_weight: Matrix,
    /// The stepped kernel, which solves the Riccati equation for that S.
    pub kernel: Matrix,
    /// The gain that the learner should then reach: the best start for policy iteration on the next cost.
    pub gain: Matrix,
}

impl GradientStep {
    /// Moves `cost`, under which the learner has `kernel` and `gain` on the discrete-time `plant`, towards `expert_gain`.
    pub fn apply(
        &self,
        plant: &Plant,
        cost: &Cost,
        kernel: &Matrix,
        gain: &Matrix,
        expert_gain: &Matrix,
    ) -> Result<GradientUpdate, LinalgError> {
        let plant = plant.discounted(cost.discount);
        by_size!(plant.b.shape(), |size| {
            let Dims { n, m, .. } = size.dims();
            let (a, b, r) = (plant.a.sized(n, n), plant.b.sized(n, m), cost.input_weight.sized(m, m));
            let p = kernel.sized(n, n);
            let now = Greedy::of(&a, &b, &r, &p)?;
            let pull = now.l.solve(&(expert_gain.sized(m, n) - gain.sized(m, n)))?;
            let (g, sign) = match self.rule {
                GradientRule::Published => (pull.t_mul(&b.t_mul(&now.f)), -1.0),
                GradientRule::Printed => (pull.t_mul(&b.t_mul(&now.f)), 1.0),
                GradientRule::Descent => (&b * pull.mul_t(&now.f), 1.0),
            };
            let stepped = g.symmetrised() * (2.0 * sign * self.rate) + p;
            let next = Greedy::of(&a, &b, &r, &stepped)?;
            let s = if self.incremental { next.s - now.s + cost.state_weight.sized(n, n) } else { next.s };
            // What the learner's gain differs from the model's now, it will differ after a small step too.
            let expected = next.k - now.k + gain.sized(m, n);
            Ok(GradientUpdate {
                state_weight: s.symmetrised().to_matrix(),
                kernel: stepped.to_matrix(),
                gain: expected.to_matrix(),
            })
        })
    }
}

/// What follows from a kernel P: L = R + B'P·B, K = L⁻¹B'P·A, F = A − B·K, and the S for which P solves the Riccati
/// equation, P − A'P·F.
struct Greedy<N: Dim, M: Dim> {
    l: Dense<M, M>,
    k: Dense<M, N>,
    f: Dense<N, N>,
    s: Dense<N, N>,
}

impl<N: Dim, M: Dim> Greedy<N, M> {
    #[inline(always)]
    fn of(a: &Dense<N, N>, b: &Dense<N, M>, r: &Dense<M, M>, p: &Dense<N, N>) -> Result<Self, LinalgError> {
        let bp = b.t_mul(p);
        let l = &bp * b + r;
        let k = l.solve(&(bp * a))?;
        let f = a - b * &k;
        Ok(Self { s: p - a.t_mul(&(p * &f)), l, k, f })
    }
}
