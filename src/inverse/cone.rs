//! The positive definite members of a family, and the geometry that −log det gives them.
//!
//! A member X is paired with a multiplier Z, and X·Z = μI on the central path. Where the family is diagonal, both
//! are held as a column with one entry per weight.

use super::family::Family;
use crate::linalg::{LinalgError, Matrix, Vector, smat, svec, triangle};

pub(super) struct Cone<'a> {
    pub family: &'a Family,
    is_diagonal: bool,
}

/// Nesterov and Todd's scaling W at a pair, for which W·Z·W = X.
pub(super) struct Frame {
    coordinates: Coordinates,
    /// X⁻¹.
    pub inverse: Matrix,
    /// W⁻¹; for a diagonal family, its square.
    weight: Matrix,
}

/// Coordinates x, dθ = T·x, in which tr (W⁻¹dX)² is ‖x‖².
enum Coordinates {
    /// T, where it is diagonal.
    Scaling(Vector),
    /// The C with W = C·C', where the family is full: dX = C·smat(x)·C'.
    Congruence(Matrix),
    /// T.
    General(Matrix),
}

impl<'a> Cone<'a> {
    pub fn new(family: &'a Family) -> Self {
        Self { family, is_diagonal: family.is_diagonal() }
    }

    /// The member θ, held as a multiplier is.
    pub fn member(&self, theta: &[f64]) -> Matrix {
        if self.is_diagonal { Matrix::column(theta) } else { self.family.matrix(theta) }
    }

    /// The gradient of tr(Z·X) with respect to θ.
    pub fn gradient(&self, z: &Matrix) -> Vector {
        match self.is_diagonal {
            true => Vector::from_fn(z.rows(), |k| self.count(k) * z.flat()[k]),
            false => self.family.coordinates(z),
        }
    }

    /// How many diagonal entries share a weight.
    fn count(&self, k: usize) -> f64 {
        self.family.basis[k].len() as f64
    }

    pub fn inverse(&self, x: &Matrix) -> Result<Matrix, LinalgError> {
        match self.is_diagonal {
            true => Ok(Matrix::from_fn(x.rows(), 1, |k, _| x.flat()[k].recip())),
            false => Ok(x.cholesky()?.inverse()),
        }
    }

    /// Whether `from` + `share`·`step` is positive definite.
    pub fn holds(&self, from: &Matrix, share: f64, step: &Matrix) -> bool {
        match self.is_diagonal {
            true => from.flat().iter().zip(step.flat()).all(|(from, step)| from + share * step > 0.0),
            false => (step * share + from).is_positive_definite(),
        }
    }

    pub fn frame(&self, x: &Matrix, z: &Matrix) -> Result<Frame, LinalgError> {
        let (family, inverse) = (self.family, self.inverse(x)?);
        if self.is_diagonal {
            let weight = z.scaled(|k| inverse.flat()[k], |_| 1.0);
            let scales = Vector::from_fn(x.rows(), |k| (self.count(k) * weight.flat()[k]).sqrt().recip());
            return Ok(Frame { coordinates: Coordinates::Scaling(scales), inverse, weight });
        }
        // With X = L·L' and L'Z·L = U·Λ·U', W = L·U·Λ^(−1/2)·U'L'.
        let factor = x.cholesky()?;
        let (values, vectors) = z.congruence(factor.lower()).symmetric_eigen()?;
        let roots = Vector::from_fn(values.len(), |i| values[i].sqrt().sqrt());
        let weight = vectors.t_mul(&factor.inverse_lower()).scaled(|i| roots[i], |_| 1.0).gram();
        if family.len() == triangle(family.size) {
            let root = (factor.lower() * vectors).scaled(|_| 1.0, |j| roots[j].recip());
            return Ok(Frame { coordinates: Coordinates::Congruence(root), inverse, weight });
        }
        let mut hessian = Matrix::zeros(family.len(), family.len());
        for k in 0..family.len() {
            hessian.row_mut(k).copy_from_slice(&family.coordinates(&family.element(k).congruence(&weight)));
        }
        Ok(Frame { coordinates: Coordinates::General(hessian.cholesky()?.inverse_lower().t()), inverse, weight })
    }
}

impl Frame {
    /// T·x.
    pub fn step(&self, x: &[f64]) -> Vector {
        match &self.coordinates {
            Coordinates::Scaling(t) => Vector::from_fn(t.len(), |k| t[k] * x[k]),
            Coordinates::Congruence(c) => svec(&(c * smat(x, c.rows())).mul_t(c)),
            Coordinates::General(t) => t.apply(x),
        }
    }

    /// Replaces a gradient g with respect to θ by T'·g, the one with respect to x.
    pub fn pull_back(&self, gradient: &mut [f64]) {
        match &self.coordinates {
            Coordinates::Scaling(t) => gradient.iter_mut().zip(t.iter()).for_each(|(g, t)| *g *= t),
            Coordinates::Congruence(c) => gradient.copy_from_slice(&svec(&smat(gradient, c.rows()).congruence(c))),
            Coordinates::General(t) => gradient.copy_from_slice(Matrix::column(gradient).t_mul(t).flat()),
        }
    }

    /// W⁻¹dX·W⁻¹: by how much Z must fall as X rises, for their product to stay.
    pub fn counterpart(&self, change: &Matrix) -> Matrix {
        match self.coordinates {
            Coordinates::Scaling(_) => change.scaled(|k| self.weight.flat()[k], |_| 1.0),
            _ => change.congruence(&self.weight).symmetrised(),
        }
    }
}
