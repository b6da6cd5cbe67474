//! Quadratic costs, and what a gain achieves under one.

use super::{Lyapunov, Plant};
use crate::linalg::{AsMatrix, Dense, Dim, Dims, Matrix, Size, by_size, dot};

/// The cost Σ γᵏ (x'S·x + 2x'N·u + u'R·u).
#[derive(Debug, Clone, PartialEq)]
pub struct Cost {
    /// S, symmetric n×n. MATLAB calls it Q.
    pub state_weight: Matrix,
    /// R, symmetric m×m.
    pub input_weight: Matrix,
    /// N, n×m. SciPy calls it S.
    pub cross_weight: Option<Matrix>,
    /// γ in (0, 1], per step or per unit of continuous time.
    pub discount: f64,
}

impl Cost {
    /// S = I and R = I, undiscounted. Name the rest with struct update syntax, as in [`lqr`](super::lqr)'s example.
    pub fn identity(states: usize, inputs: usize) -> Self {
        Self::undiscounted(Matrix::identity(states), Matrix::identity(inputs))
    }

    pub(crate) fn undiscounted(state_weight: Matrix, input_weight: Matrix) -> Self {
        Self { state_weight, input_weight, cross_weight: None, discount: 1.0 }
    }

    /// The cost of one step.
    pub fn stage(&self, x: &[f64], u: &[f64]) -> f64 {
        let cross = self.cross_weight.as_ref().map_or(0.0, |n| 2.0 * dot(x, &n.apply(u)));
        by_size!((x.len(), u.len()), |size| {
            let Dims { n, m, .. } = size.dims();
            self.state_weight.quadratic_form_for(n, x) + cross + self.input_weight.quadratic_form_for(m, u)
        })
    }

    /// [S N; N' R], the weight on z = [x; u].
    pub(crate) fn joint_weight(&self) -> Matrix {
        self.joint_weight_for((self.state_weight.rows(), self.input_weight.rows()))
    }

    /// The same, in code that is compiled for a size.
    #[inline(always)]
    pub(crate) fn joint_weight_for<Z: Size>(&self, size: Z) -> Dense<Z::P, Z::P> {
        let Dims { n, m, p, .. } = size.dims();
        let mut joint = Dense::zeros(p, p);
        joint.set_part(0, 0, &self.state_weight.sized(n, n));
        joint.set_part(n.get(), n.get(), &self.input_weight.sized(m, m));
        if let Some(cross) = &self.cross_weight {
            joint.set_part(0, n.get(), cross);
            joint.set_part(n.get(), 0, &cross.t());
        }
        joint
    }

    /// The weight on x when u = −K·x.
    pub(crate) fn under(&self, gain: &Matrix) -> Matrix {
        let weight = &self.state_weight + self.input_weight.congruence(gain);
        match &self.cross_weight {
            Some(cross) => weight - (cross * gain).symmetrised() * 2.0,
            None => weight,
        }
    }

    /// tr P(K): the expected cost of u = −K·x from x₀ ~ N(0, I). It is +∞ where that diverges.
    pub fn of_gain(&self, plant: &Plant, gain: &impl AsMatrix) -> f64 {
        let (plant, gain) = (plant.discounted(self.discount), &*gain.as_matrix());
        Lyapunov::new(&plant.closed_loop(gain), plant.domain)
            .map_or(f64::INFINITY, |lyapunov| lyapunov.solve(&self.under(gain)).trace())
    }

    /// tr P(K) / tr P* − 1: the share by which a gain costs more than the optimum, whose kernel is P*.
    pub fn regret(&self, plant: &Plant, gain: &impl AsMatrix, optimal_kernel: &impl AsMatrix) -> f64 {
        (self.of_gain(plant, gain) / optimal_kernel.as_matrix().trace() - 1.0).max(0.0)
    }
}
