//! Why a Riccati equation has no stabilising solution.

use super::riccati::Equation;
use super::{Domain, RiccatiError};
use crate::linalg::{Matrix, Vector, dot};

impl Equation<'_> {
    pub fn diagnose(&self) -> RiccatiError {
        let unreached = self.hidden_mode(&self.plant.a.t(), &self.plant.b.t(), |growth| growth > -1e-7);
        let convex = self.cost.joint_weight().is_positive_semidefinite();
        (unreached.map(RiccatiError::NotStabilisable))
            .or_else(|| self.unpenalised_marginal_mode())
            .unwrap_or(if convex { RiccatiError::Unverified } else { RiccatiError::NoRealSolution })
    }

    pub fn unpenalised_marginal_mode(&self) -> Option<RiccatiError> {
        let feedforward = self.cost.cross_weight.as_ref().and_then(|n| self.cost.input_weight.solve(&n.t()).ok());
        let k = feedforward.unwrap_or_else(|| Matrix::zeros(self.plant.inputs(), self.plant.states()));
        self.hidden_mode(&self.plant.closed_loop(&k), &self.cost.under(&k), |growth| growth.abs() < 1e-7)
            .map(RiccatiError::UnpenalisedMarginalMode)
    }

    /// An eigenvalue of `a` whose growth rate is `suspect` and whose eigenvector `c` does not see (Hautus's test).
    fn hidden_mode(&self, a: &Matrix, c: &Matrix, suspect: impl Fn(f64) -> bool) -> Option<(f64, f64)> {
        let (a, units) = balanced(a);
        let (n, size) = (a.rows(), a.norm().max(1e-300));
        let c = c.scaled(|_| 1.0, |j| units[j]);
        let c = c.scaled(|i| dot(c.row(i), c.row(i)).sqrt().max(1e-300).recip(), |_| 1.0);
        let (zero, discount) = (Matrix::zeros(c.rows(), n), self.cost.discount);
        let (re, im) = a.eigenvalues().ok()?.into_iter().find(|&(re, im)| {
            let growth = if self.plant.domain == Domain::Discrete { re.hypot(im) - 1.0 } else { re / size };
            im >= 0.0 && suspect(growth) && {
                // The real form of the complex matrix [A − λI; C].
                let (real, imaginary) =
                    (a.clone().plus_identity(-re) * size.recip(), Matrix::identity(n) * (im / size));
                let pencil = real.beside(&imaginary).above(&(-imaginary).beside(&real));
                let pencil = pencil.above(&c.beside(&zero)).above(&zero.beside(&c));
                pencil.singular().is_ok_and(|(values, _)| values[2 * n - 1] < 1e-9)
            }
        })?;
        Some(match self.plant.domain {
            Domain::Discrete => (re / discount.sqrt(), im / discount.sqrt()),
            Domain::Continuous => (re - discount.ln() / 2.0, im),
        })
    }
}

/// D⁻¹A·D with each row about as long as its column, and D: the same dynamics in well-matched units.
fn balanced(a: &Matrix) -> (Matrix, Vector) {
    let mut units = Vector::from_fn(a.rows(), |_| 1.0);
    for i in (0..8).flat_map(|_| 0..a.rows()) {
        let others = || (0..a.rows()).filter(move |&j| j != i);
        let row: f64 = others().map(|j| (a[(i, j)] * units[j]).abs()).sum();
        let column: f64 = others().map(|j| (a[(j, i)] / units[j]).abs()).sum();
        units[i] = Some((row / column).sqrt()).filter(|unit| unit.is_normal()).unwrap_or(units[i]);
    }
    (a.scaled(|i| units[i].recip(), |j| units[j]), units)
}
