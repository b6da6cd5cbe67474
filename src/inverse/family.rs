//! Linear families of symmetric matrices.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::linalg::{Matrix, Vector};

/// One symmetric matrix of a basis: (i, j, value) sets both (i, j) and (j, i).
pub(super) type Element = Vec<(usize, usize, f64)>;

/// The matrices X = Σ θₖ·Eₖ, for an orthonormal basis E.
#[derive(Debug, Clone)]
pub(super) struct Family {
    pub size: usize,
    pub basis: Vec<Element>,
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

    /// The diagonal, and the entries below it that are `free`, in the order of `svec`.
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
