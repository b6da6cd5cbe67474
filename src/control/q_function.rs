//! Q-functions: how they give a gain, blend across modes, and extend to a reference.

use super::{Cost, Plant};
use crate::linalg::{Dims, LinalgError, Matrix, Size, by_size};

/// The rows of a Q-function z'H·z that decide the input: Q = u'Huu·u + 2u'Hux·X + terms without u.
/// X is the state, followed by the reference if there is one.
#[derive(Debug, Clone, PartialEq)]
pub struct QFunction {
    /// Huu, m×m.
    pub curvature: Matrix,
    /// Hux.
    pub coupling: Matrix,
}

impl QFunction {
    /// From the whole H on z = [x; u].
    pub(crate) fn from_joint(h: &Matrix, states: usize) -> Self {
        let inputs = states..h.rows();
        Self { curvature: h.block(inputs.clone(), inputs.clone()), coupling: h.block(inputs, 0..states) }
    }

    /// H = [S N; N' R] + γΘ'P·Θ with Θ = [A B].
    pub fn of_model(plant: &Plant, cost: &Cost, kernel: &Matrix) -> Self {
        by_size!(plant.b.shape(), |size| {
            let Dims { n, m, .. } = size.dims();
            let b = plant.b.sized(n, m);
            let bp = b.t_mul(&kernel.sized(n, n)) * cost.discount;
            let mut coupling = &bp * plant.a.sized(n, n);
            if let Some(cross) = &cost.cross_weight {
                coupling += &cross.sized(n, m).t();
            }
            Self { curvature: (bp * b + cost.input_weight.sized(m, m)).to_matrix(), coupling: coupling.to_matrix() }
        })
    }

    /// K = Huu⁻¹Hux.
    pub fn gain(&self) -> Result<Matrix, LinalgError> {
        self.curvature.solve(&self.coupling)
    }

    /// Σ wⱼHⱼ, whose gain is the second paper's (27); `None` for no terms.
    pub fn blend<'a>(terms: impl IntoIterator<Item = (f64, &'a Self)>) -> Option<Self> {
        let mut terms = terms.into_iter();
        let (weight, first) = terms.next()?;
        let mut sum = Self { curvature: &first.curvature * weight, coupling: &first.coupling * weight };
        for (weight, term) in terms {
            sum.curvature.add_scaled(weight, &term.curvature);
            sum.coupling.add_scaled(weight, &term.coupling);
        }
        Some(sum)
    }

    /// Extends a regulator's Q-function to the cost (x − r)'S·(x − r) + u'R·u with r' = F·r. Then
    /// Hur = γB'Pxr·F, where Pxr = −S + γ(A − B·K)'Pxr·F. `None` if the reference outgrows the discount.
    pub fn tracking(self, plant: &Plant, cost: &Cost, f: &Matrix) -> Option<Self> {
        let mut left = plant.closed_loop(&self.gain().ok()?).t() * cost.discount;
        let (mut right, mut p) = (f.clone(), -cost.state_weight.clone());
        for _ in 0..48 {
            if left.norm() * right.norm() < 1e-18 {
                let coupling = self.coupling.beside(&(plant.b.t_mul(&p) * f * cost.discount));
                return coupling.is_finite().then_some(Self { coupling, ..self });
            }
            p = &left * &p * &right + p;
            // Only their product must decay; trading scale between them keeps either from overflowing.
            let size = right.norm().max(1e-100);
            (left, right) = (left * size, right * size.recip());
            (left, right) = (&left * &left, &right * &right);
        }
        None
    }
}
