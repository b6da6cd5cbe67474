//! Linear systems: LU and Cholesky.

use std::ops::Range;

use super::dimension::unrolled;
use super::elimination::{self, SMALL_CHOLESKY, SMALL_SYSTEM};
use super::{Const, Dense, Dim, LinalgError, Matrix, axpy, axpy_for, blas, dot};

impl<N: Dim> Dense<N, N> {
    /// self⁻¹·b, by LU with row pivoting. A nearly singular matrix is not detected: check the result's residual
    /// where that can happen.
    #[inline(always)]
    pub fn solve<W: Dim>(&self, b: &Dense<N, W>) -> Result<Dense<N, W>, LinalgError> {
        assert!(self.rows() == self.cols() && self.rows() == b.rows());
        let x = match (self.as_matrix(), b.as_matrix()) {
            (Some(a), Some(rhs)) => Dense::adopt(b.rows, b.cols, solve(a, rhs.clone())?),
            _ => self.clone().eliminate([b.clone()]).into_iter().next().expect("one in, one out"),
        };
        if x.is_finite() { Ok(x) } else { Err(LinalgError::NonFinite) }
    }

    /// self⁻¹·b and self⁻¹·c from one factorisation. The results may be non-finite.
    #[inline(always)]
    pub(crate) fn solve_pair(self, b: &Self, c: &Self) -> Result<[Self; 2], LinalgError> {
        let n = self.rows;
        match (self.as_matrix(), b.as_matrix(), c.as_matrix()) {
            (Some(a), Some(b), Some(c)) => {
                solve(a, b.beside(c)).map(|x| [x.part(0, n, 0, n), x.part(0, n, n.get(), n)])
            }
            _ => Ok(self.eliminate([b.clone(), c.clone()])),
        }
    }

    /// Gaussian elimination for constant sizes.
    #[inline(always)]
    fn eliminate<W: Dim, const SIDES: usize>(mut self, mut sides: [Dense<N, W>; SIDES]) -> [Dense<N, W>; SIDES] {
        let size = self.rows();
        unrolled(
            self.rows,
            #[inline(always)]
            |k| self.pivot(k, &mut sides),
        );
        for side in &mut sides {
            for i in (0..size - 1).rev() {
                let mut row = side.part(i, Const::<1>, 0, side.cols);
                for k in (i + 1..size).rev() {
                    axpy_for::<N>(row.flat_mut(), -self[(i, k)], side.row(k));
                }
                side.row_mut(i).copy_from_slice(row.flat());
            }
        }
        sides
    }

    /// Scales row k to a unit diagonal, and clears the column below it.
    #[inline(always)]
    fn pivot<W: Dim>(&mut self, k: usize, sides: &mut [Dense<N, W>]) {
        // A pivot within a factor of 10 of the best is as stable in practice, and mostly spares the exchange.
        let (size, mut largest) = (self.rows(), 0.0);
        for i in k + 1..size {
            largest = if self[(i, k)].abs() > largest { self[(i, k)].abs() } else { largest };
        }
        if largest > 10.0 * self[(k, k)].abs() {
            let best = (k + 1..size).find(|&i| self[(i, k)].abs() == largest).unwrap_or(size - 1);
            self.swap_rows(k, best);
            for side in &mut *sides {
                side.swap_rows(k, best);
            }
        }
        let reciprocal = self[(k, k)].recip();
        for side in sides {
            let solved = side.part(k, Const::<1>, 0, side.cols) * reciprocal;
            side.row_mut(k).copy_from_slice(solved.flat());
            for i in k + 1..size {
                axpy_for::<N>(side.row_mut(i), -self[(i, k)], solved.flat());
            }
        }
        // Starting at a multiple of four keeps each pass to the vectors that the last one wrote.
        let (row, from) = (self.part(k, Const::<1>, 0, self.cols) * reciprocal, (k + 1) / 4 * 4);
        self.row_mut(k)[from..].copy_from_slice(&row.flat()[from..]);
        for i in k + 1..size {
            let factor = -self[(i, k)];
            axpy_for::<N>(&mut self.row_mut(i)[from..], factor, &row.flat()[from..]);
        }
    }
}

impl<R: Dim, C: Dim> Dense<R, C> {
    #[inline(always)]
    fn swap_rows(&mut self, upper: usize, lower: usize) {
        let cols = self.cols();
        elimination::swap_rows(self.flat_mut(), cols, upper, lower);
    }
}

fn solve(a: &Matrix, mut x: Matrix) -> Result<Matrix, LinalgError> {
    if a.rows() > SMALL_SYSTEM {
        return Ok(blas::solve(a, x)?.0);
    }
    let (mut lu, cols) = (a.clone(), x.cols());
    elimination::solve(lu.flat_mut(), a.rows(), x.flat_mut(), cols).then_some(x).ok_or(LinalgError::Singular)
}

impl Matrix {
    /// self⁻¹.
    pub fn inverse(&self) -> Result<Self, LinalgError> {
        self.solve(&Self::identity(self.rows()))
    }

    /// ln |det self|; −∞ for a singular matrix.
    pub(crate) fn log_abs_det(&self) -> f64 {
        let log_product = |pivots: &[f64]| pivots.iter().map(|pivot| pivot.abs().ln()).sum::<f64>();
        if self.rows() > SMALL_SYSTEM {
            return blas::solve(self, Self::zeros(self.rows(), 1)).map_or(f64::NEG_INFINITY, |lu| log_product(&lu.1));
        }
        let mut lu = self.clone();
        match elimination::solve(lu.flat_mut(), self.rows(), &mut [], 0) {
            true => -log_product(&lu.diagonal()),
            false => f64::NEG_INFINITY,
        }
    }

    /// The Cholesky factorisation of a symmetric matrix, read from its lower triangle.
    pub fn cholesky(&self) -> Result<Cholesky, LinalgError> {
        let size = self.rows();
        assert_eq!(size, self.cols());
        if !self.is_finite() {
            return Err(LinalgError::NonFinite);
        }
        let mut lower = self.clone();
        let definite = if size <= SMALL_CHOLESKY {
            elimination::cholesky(lower.flat_mut(), size)
        } else {
            blas::cholesky(&mut lower)
        };
        if !definite {
            return Err(LinalgError::NotPositiveDefinite);
        }
        (0..size).for_each(|i| lower.row_mut(i)[i + 1..].fill(0.0));
        Ok(Cholesky { lower })
    }

    /// Whether a symmetric matrix is positive definite.
    pub fn is_positive_definite(&self) -> bool {
        self.cholesky().is_ok()
    }

    /// Whether a symmetric matrix is positive semidefinite, up to rounding relative to its own diagonal.
    pub fn is_positive_semidefinite(&self) -> bool {
        let mut padded = self.clone();
        (0..self.rows()).for_each(|i| padded[(i, i)] += 1e-10 * self[(i, i)].abs() + 1e-15 * self.norm() + 1e-300);
        padded.is_positive_definite()
    }
}

/// A positive definite matrix M = L·L', by its lower triangular factor L.
#[derive(Debug, Clone)]
pub struct Cholesky {
    lower: Matrix,
}

impl Cholesky {
    /// Takes M = R'R by an upper triangular R with no zero on its diagonal.
    pub(crate) fn from_upper(upper: &Matrix) -> Self {
        Self { lower: upper.t() }
    }

    /// L.
    pub fn lower(&self) -> &Matrix {
        &self.lower
    }

    /// L⁻¹·b: if M is the covariance of b's columns, the result's is I.
    pub fn whiten(&self, b: &Matrix) -> Matrix {
        let mut x = b.clone();
        for i in 0..x.rows() {
            self.settle(&mut x, i, 0..i, |k| self.lower[(i, k)]);
        }
        x
    }

    /// M⁻¹·b.
    pub fn solve(&self, b: &Matrix) -> Matrix {
        let mut x = self.whiten(b);
        for i in (0..b.rows()).rev() {
            self.settle(&mut x, i, i + 1..b.rows(), |k| self.lower[(k, i)]);
        }
        x
    }

    /// Row i of a triangular solve, from the `solved` rows and their factors.
    #[inline(always)]
    fn settle(&self, x: &mut Matrix, i: usize, solved: Range<usize>, factor: impl Fn(usize) -> f64) {
        let factors = Matrix::from_fn(1, solved.len(), |_, k| factor(solved.start + k));
        let known = factors.times_block(x, solved.start, 0..x.cols());
        x.row_mut(i).iter_mut().zip(known.flat()).for_each(|(x, known)| *x = (*x - known) / self.lower[(i, i)]);
    }

    /// L⁻¹.
    pub fn inverse_lower(&self) -> Matrix {
        let size = self.lower.rows();
        let mut inverse = Matrix::identity(size);
        for i in 0..size {
            let (solved, rest) = inverse.flat_mut().split_at_mut(i * size);
            let factors = self.lower.row(i);
            (0..i).for_each(|k| axpy(rest, -factors[k], &solved[k * size..=k * size + k]));
            rest[..=i].iter_mut().for_each(|value| *value /= factors[i]);
        }
        inverse
    }

    /// M⁻¹.
    pub fn inverse(&self) -> Matrix {
        self.inverse_lower().gram()
    }

    /// ln det M.
    pub fn log_det(&self) -> f64 {
        2.0 * (0..self.lower.rows()).map(|i| self.lower[(i, i)].abs().ln()).sum::<f64>()
    }

    /// x ← L⁻¹x.
    pub(crate) fn forward(&self, x: &mut [f64]) {
        for i in 0..x.len() {
            let row = self.lower.row(i);
            x[i] = (x[i] - dot(&row[..i], x)) / row[i];
        }
    }

    /// x ← L⁻ᵀx.
    pub(crate) fn backward(&self, x: &mut [f64]) {
        for i in (0..x.len()).rev() {
            let row = self.lower.row(i);
            x[i] /= row[i];
            let factor = -x[i];
            axpy(&mut x[..i], factor, row);
        }
    }
}
