//! Linear families of symmetric matrices, and the geometry that −log det gives them.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::linalg::{LinalgError, Matrix, Vector, smat, svec, triangle};

/// One symmetric matrix of a basis: (i, j, value) sets both (i, j) and (j, i).
pub(super) type Element = Vec<(usize, usize, f64)>;

/// The matrices X = Σ θₖ·Eₖ, for an orthonormal basis E.
#[derive(Debug, Clone)]
pub(super) struct Family {
    pub size: usize,
    pub basis: Vec<Element>,
}

/// Coordinates x around a positive definite member, dθ = T·x, in which the Hessian of −log det X is the identity.
pub(super) enum Frame {
    /// T, where it is diagonal.
    Scaling(Vector),
    /// The C with X = C·C', where the family is full: dX = C·smat(x)·C'.
    Congruence(Matrix),
    /// T.
    General(Matrix),
}

impl Family {
    /// No free entries.
    pub fn empty(size: usize) -> Self {
        Self { size, basis: Vec::new() }
    }

    /// The multiples of a diagonal matrix.
    pub fn multiples(diagonal: &[f64]) -> Self {
        let length = Matrix::column(diagonal).norm();
        Self {
            size: diagonal.len(),
            basis: vec![diagonal.iter().enumerate().map(|(i, d)| (i, i, d / length)).collect()],
        }
    }

    /// The diagonal, and the entries below it that are `free`, in the order of [`svec`].
    pub fn pattern(size: usize, free: impl Fn(usize, usize) -> bool) -> Self {
        let entries = (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))).filter(|&(i, j)| i == j || free(i, j));
        Self { size, basis: entries.map(|(i, j)| vec![(i, j, if i == j { 1.0 } else { FRAC_1_SQRT_2 })]).collect() }
    }

    pub fn len(&self) -> usize {
        self.basis.len()
    }

    pub fn is_diagonal(&self) -> bool {
        self.basis.iter().flatten().all(|(i, j, _)| i == j)
    }

    pub fn matrix(&self, theta: &[f64]) -> Matrix {
        let mut matrix = Matrix::zeros(self.size, self.size);
        for (element, weight) in self.basis.iter().zip(theta) {
            element
                .iter()
                .for_each(|&(i, j, value)| (matrix[(i, j)], matrix[(j, i)]) = (weight * value, weight * value));
        }
        matrix
    }

    /// Eₖ.
    pub fn element(&self, k: usize) -> Matrix {
        self.matrix(&Vector::from_fn(k + 1, |i| f64::from(i == k)))
    }

    /// The θ of the member nearest to a symmetric matrix: its inner products with the basis.
    pub fn coordinates(&self, matrix: &Matrix) -> Vector {
        let term = |&(i, j, value): &(usize, usize, f64)| value * matrix[(i, j)] * if i == j { 1.0 } else { 2.0 };
        Vector::from_fn(self.len(), |k| self.basis[k].iter().map(term).sum())
    }

    /// The frame at the member θ, and the gradient of −log det X there.
    pub fn frame(&self, theta: &[f64]) -> Result<(Frame, Vector), LinalgError> {
        if self.is_diagonal() {
            let count = |k: usize| self.basis[k].len() as f64;
            let gradient = Vector::from_fn(self.len(), |k| -count(k) / theta[k]);
            return Ok((Frame::Scaling(Vector::from_fn(self.len(), |k| theta[k] / count(k).sqrt())), gradient));
        }
        let factor = self.matrix(theta).cholesky()?;
        let inverse = factor.inverse();
        let gradient = self.coordinates(&-inverse.clone());
        if self.len() == triangle(self.size) {
            return Ok((Frame::Congruence(factor.lower().clone()), gradient));
        }
        let mut hessian = Matrix::zeros(self.len(), self.len());
        for k in 0..self.len() {
            hessian.row_mut(k).copy_from_slice(&self.coordinates(&self.element(k).congruence(&inverse)));
        }
        Ok((Frame::General(hessian.cholesky()?.inverse_lower().t()), gradient))
    }

    /// log det X, if X is positive definite.
    pub fn log_det(&self, theta: &[f64]) -> Option<f64> {
        let value = match self.is_diagonal() {
            true => {
                (self.basis.iter().zip(theta)).flat_map(|(e, t)| e.iter().map(move |entry| (entry.2 * t).ln())).sum()
            }
            false => self.matrix(theta).cholesky().ok()?.log_det(),
        };
        f64::is_finite(value).then_some(value)
    }
}

impl Frame {
    /// T·x.
    pub fn step(&self, x: &[f64]) -> Vector {
        match self {
            Self::Scaling(t) => Vector::from_fn(t.len(), |k| t[k] * x[k]),
            Self::Congruence(c) => svec(&(c * smat(x, c.rows())).mul_t(c)),
            Self::General(t) => t.apply(x),
        }
    }

    /// Replaces a gradient g with respect to θ by T'·g, the one with respect to x.
    pub fn pull_back(&self, gradient: &mut [f64]) {
        match self {
            Self::Scaling(t) => gradient.iter_mut().zip(t.iter()).for_each(|(g, t)| *g *= t),
            Self::Congruence(c) => gradient.copy_from_slice(&svec(&smat(gradient, c.rows()).congruence(c))),
            Self::General(t) => gradient.copy_from_slice(Matrix::column(gradient).t_mul(t).flat()),
        }
    }
}
