//! How an optimal gain changes with the cost and with the plant.

use super::family::Family;
use crate::control::{Cost, Domain, Lyapunov, Plant};
use crate::linalg::{Dim, Dims, LinalgError, Matrix, Size, by_size};

/// A stabilising gain K with its kernel P, prepared for differentiation: dK = L⁻¹(B'dP·F − dR·K), where dP solves
/// the Lyapunov equation for dS + K'dR·K. In continuous time L is R, and the factor F is absent.
pub(super) struct Optimum<'a> {
    plant: &'a Plant,
    gain: Matrix,
    kernel: Matrix,
    lyapunov: Lyapunov,
    /// F, or I in continuous time.
    onward: Matrix,
    l_inverse: Matrix,
    /// L⁻¹B'.
    reach: Matrix,
}

impl<'a> Optimum<'a> {
    /// At `gain` on an undiscounted plant, with the kernel that it has under `cost`, unless that is `known`.
    pub fn new(plant: &'a Plant, gain: &Matrix, cost: &Cost, known: Option<&Matrix>) -> Result<Self, LinalgError> {
        let (f, r) = (plant.closed_loop(gain), &cost.input_weight);
        let lyapunov = Lyapunov::new(&f, plant.domain).ok_or(LinalgError::NoConvergence)?;
        let kernel = known.cloned().unwrap_or_else(|| lyapunov.solve(&cost.under(gain)));
        let (onward, l_inverse) = match plant.domain {
            Domain::Discrete => (f, (kernel.congruence(&plant.b) + r).inverse()?),
            Domain::Continuous => (Matrix::identity(f.rows()), r.inverse()?),
        };
        Ok(Self { plant, gain: gain.clone(), kernel, lyapunov, onward, reach: l_inverse.mul_t(&plant.b), l_inverse })
    }

    /// How far one step of policy iteration would move the gain: zero exactly where it is optimal.
    pub(super) fn improvement(&self, r: &Matrix) -> Matrix {
        &self.reach * &self.kernel * &self.onward - &self.l_inverse * r * &self.gain
    }

    /// dK for a change dS.
    pub(super) fn along_state_weight(&self, change: &Matrix) -> Matrix {
        &self.reach * self.lyapunov.solve(change) * &self.onward
    }

    /// dK for changes dS and dR.
    pub(super) fn along_cost(&self, ds: &Matrix, dr: &Matrix) -> Matrix {
        self.along_state_weight(&(dr.congruence(&self.gain) + ds)) - &self.l_inverse * dr * &self.gain
    }

    /// dK for a change in [A B], in discrete time.
    pub fn along_plant(&self, change: &Matrix) -> Matrix {
        by_size!(self.plant.b.shape(), |size| {
            let Dims { n, m, .. } = size.dims();
            let (a, b) = (change.part(0, n, 0, n), change.part(0, n, n.get(), m));
            let (p, f, reach) = (self.kernel.sized(n, n), self.onward.sized(n, n), self.reach.sized(m, n));
            let (pf, df) = (&p * &f, a - &b * self.gain.sized(m, n));
            let dp = self.lyapunov.solve_sized(pf.t_mul(&df).symmetrised() * 2.0, n);
            (&reach * dp * f + reach * p * df + self.l_inverse.sized(m, m) * b.t_mul(&pf)).to_matrix()
        })
    }

    /// One row per element of the two families, with its dK.
    pub(super) fn jacobian(&self, state: &Family, input: &Family) -> Matrix {
        let (m, n) = self.gain.shape();
        let mut rows = Matrix::zeros(state.len() + input.len(), m * n);
        if let Some(responses) = self.lyapunov.responses(&self.reach, &self.onward, &state.basis) {
            rows.set_block(0, 0, &responses);
        } else if state.len() <= m * n {
            (0..state.len())
                .for_each(|k| rows.row_mut(k).copy_from_slice(self.along_state_weight(&state.element(k)).flat()));
        } else {
            // One adjoint equation per entry of K is then cheaper than one equation per weight.
            let adjoint = self.lyapunov.adjoint();
            for entry in 0..m * n {
                let pair = Matrix::from_fn(n, n, |i, j| self.reach[(entry / n, i)] * self.onward[(j, entry % n)]);
                let slopes = state.coordinates(&adjoint.solve(&pair.symmetrised()));
                slopes.iter().enumerate().for_each(|(k, &slope)| rows[(k, entry)] = slope);
            }
        }
        for k in 0..input.len() {
            let slope = self.along_cost(&Matrix::zeros(n, n), &input.element(k));
            rows.row_mut(state.len() + k).copy_from_slice(slope.flat());
        }
        rows
    }

    /// The gradients of log det L / m with respect to S and to R. The weights are nearly quadratic in K once they are
    /// divided by that size of L.
    pub(super) fn curvature_gradient(&self) -> (Matrix, Matrix) {
        let share = 1.0 / self.gain.rows() as f64;
        let on_state = match self.plant.domain {
            Domain::Discrete => self.lyapunov.adjoint().solve(&(&self.plant.b * &self.reach)) * share,
            Domain::Continuous => Matrix::zeros(self.gain.cols(), self.gain.cols()),
        };
        let on_input = on_state.congruence(&self.gain.t()) + &self.l_inverse * share;
        (on_state, on_input)
    }
}
