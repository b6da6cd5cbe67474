//! Linear least squares over positive definite weights, by a log-det barrier.

use super::family::{Family, Frame};
use crate::linalg::{Cholesky, LinalgError, Matrix, Vector, axpy, dot, triangular_factor};

/// Σ tr(X₀⁻¹X) − log det X over S and R. It is least at the centre X₀, and infinite outside the valid costs.
pub(super) struct Barrier<'a> {
    families: [&'a Family; 2],
    /// The coordinates of X₀⁻¹.
    pull: Vector,
    /// The barrier's weight μ at which the fit ends.
    floor: f64,
}

/// The residual J·θ + offset.
pub(super) struct Linear {
    jacobian: Matrix,
    offset: Vector,
    /// The squared residual that no θ can change.
    rest: f64,
}

impl Linear {
    /// The model that gives `residual` at `theta`, reduced to no more rows than parameters.
    pub fn new(jacobian: Matrix, residual: &[f64], theta: &[f64]) -> Result<Self, LinalgError> {
        let (mut offset, p) = (Vector::from(residual), theta.len());
        axpy(&mut offset, -1.0, &jacobian.apply(theta));
        if jacobian.rows() <= p {
            return Ok(Self { jacobian, offset, rest: 0.0 });
        }
        let r = triangular_factor(&[&jacobian, &Matrix::column(&offset)])?;
        Ok(Self { jacobian: r.block(0..p, 0..p), offset: r.col(p)[..p].into(), rest: r[(p, p)].powi(2) })
    }

    fn residual(&self, theta: &[f64]) -> Vector {
        let mut residual = self.jacobian.apply(theta);
        axpy(&mut residual, 1.0, &self.offset);
        residual
    }

    pub fn squares(&self, theta: &[f64]) -> f64 {
        let residual = self.residual(theta);
        dot(&residual, &residual) + self.rest
    }
}

/// `from` + `share`·`step`.
pub(super) fn moved(from: &[f64], share: f64, step: &[f64]) -> Vector {
    Vector::from_fn(from.len(), |k| from[k] + share * step[k])
}

impl<'a> Barrier<'a> {
    pub fn new(families: [&'a Family; 2], centre: &[f64], floor: f64) -> Result<Self, LinalgError> {
        let mut barrier = Self { families, pull: Vector::zeros(centre.len()), floor };
        let (_, gradient) = barrier.frames(centre)?;
        axpy(&mut barrier.pull, -1.0, &gradient);
        Ok(barrier)
    }

    /// The barrier at θ; `None` outside the valid costs.
    pub fn value(&self, theta: &[f64]) -> Option<f64> {
        let (s, r) = theta.split_at(self.families[0].len());
        Some(dot(&self.pull, theta) - self.families[0].log_det(s)? - self.families[1].log_det(r)?)
    }

    /// The μ at which to stop for this squared residual: a misfit that remains need not be resolved to rounding.
    pub fn final_weight(&self, squares: f64) -> f64 {
        self.floor.max(1e-7 * squares / self.families[0].size as f64)
    }

    /// Each family's frame, and the barrier's gradient.
    fn frames(&self, theta: &[f64]) -> Result<([Frame; 2], Vector), LinalgError> {
        let (s, r) = theta.split_at(self.families[0].len());
        let ((state, on_state), (input, on_input)) = (self.families[0].frame(s)?, self.families[1].frame(r)?);
        Ok(([state, input], moved(&self.pull, 1.0, &Vector::concat(&[&on_state, &on_input]))))
    }

    /// The Newton step on ½‖J·θ + offset‖² + μ·barrier, and its squared decrement.
    fn newton(&self, model: &Linear, theta: &[f64], mu: f64) -> Result<(Vector, f64), LinalgError> {
        let (([state, input], mut e), split) = (self.frames(theta)?, self.families[0].len());
        let mut j = model.jacobian.clone();
        for gradient in j.flat_mut().chunks_exact_mut(theta.len()).chain([&mut *e]) {
            let (s, r) = gradient.split_at_mut(split);
            state.pull_back(s);
            input.pull_back(r);
        }
        // In the frames the step minimises ‖J·x + r‖² + μ‖x + e‖², so x + e = J'(J·J' + μI)⁻¹(J·e − r).
        let factor = triangular_factor(&[&j.t().above(&(Matrix::identity(j.rows()) * mu.sqrt()))])?;
        let target = moved(&j.apply(&e), -1.0, &model.residual(theta));
        let x = moved(j.t_mul(&Cholesky::from_upper(&factor).solve(&Matrix::column(&target))).flat(), -1.0, &e);
        let change = j.apply(&x);
        let step = Vector::concat(&[&state.step(&x[..split]), &input.step(&x[split..])]);
        Ok((step, dot(&change, &change) + mu * dot(&x, &x)))
    }

    /// Follows the central path of `model` from the valid `start` down to the final weight.
    pub fn minimise(&self, model: &Linear, start: &[f64]) -> Vector {
        let mut theta = Vector::from(start);
        let mut mu = self.final_weight(model.squares(&theta));
        // Start where the gain within reach is a few times μ, so that Newton's method is at home from the first step.
        if let Ok((_, decrement)) = self.newton(model, &theta, mu) {
            mu = mu.max(0.1 * decrement / self.families[0].size as f64);
        }
        for _ in 0..300 {
            let Ok((step, decrement)) = self.newton(model, &theta, mu) else { break };
            let (squares, barrier) = (model.squares(&theta), self.value(&theta).unwrap_or(f64::INFINITY));
            let improves = |share: &f64| {
                // A longer step must be valid too, which keeps the iterates off the boundary.
                let next = moved(&theta, *share, &step);
                let gain = |value: f64| 0.5 * (squares - model.squares(&next)) + mu * (barrier - value);
                self.value(&moved(&theta, 1.25 * share, &step))
                    .and(self.value(&next))
                    .is_some_and(|value| gain(value) >= 0.1 * share * decrement)
            };
            let share = (0..30).map(|halvings| 0.5_f64.powi(halvings)).find(improves);
            theta = moved(&theta, share.unwrap_or(0.0), &step);
            let last = self.final_weight(model.squares(&theta));
            if mu <= last * 1.5 {
                if share.is_none() || decrement < 1e-2 * mu {
                    break;
                }
            } else if share.is_none_or(|share| share == 1.0) {
                mu = last.max(mu * if decrement < 0.1 * mu { 0.01 } else { 0.2 });
            }
        }
        theta
    }
}
