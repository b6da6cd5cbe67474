//! Least squares that knows its rank.

use super::triangular::Triangle;
use super::{AsMatrix, Cholesky, LinalgError, Matrix, Vector, triangular_factor};

/// The normal equations, refined once, match QR up to this condition number.
const WELL_CONDITIONED: f64 = 1e5;

/// How [`least_squares`] solves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum LeastSquaresMethod {
    /// The normal equations where they are as accurate as QR, else QR.
    #[default]
    Auto,
    /// Householder QR over blocks of rows, in memory independent of their number.
    Qr,
    /// Cholesky on X'X with one refinement, whatever the conditioning: fastest, and wrong above about 1e7.
    NormalEquations,
}

/// The solution of a least-squares problem.
#[derive(Debug, Clone)]
pub struct LeastSquares {
    /// The coefficients, one column per column of Y. Below full rank, the shortest solution for unit-length columns.
    pub coefficients: Matrix,
    /// The number of singular values over max(rows, columns)·ε times the largest, for unit-length columns.
    pub rank: usize,
}

/// Minimises ‖X·C − Y‖ over C.
///
/// ```
/// use limbic::linalg::{LeastSquaresMethod, Matrix, least_squares};
///
/// let twice_the_same = Matrix::from([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]]);
/// let fit = least_squares(&twice_the_same, &Matrix::column(&[2.0, 4.0, 6.0]), LeastSquaresMethod::Auto)?;
/// assert_eq!(fit.rank, 1);
/// assert!((fit.coefficients[(0, 0)] - 1.0).abs() < 1e-12);
/// # Ok::<(), limbic::linalg::LinalgError>(())
/// ```
pub fn least_squares(
    x: &impl AsMatrix,
    y: &impl AsMatrix,
    method: LeastSquaresMethod,
) -> Result<LeastSquares, LinalgError> {
    let (x, y) = (&*x.as_matrix(), &*y.as_matrix());
    assert_eq!(x.rows(), y.rows());
    match method {
        LeastSquaresMethod::Auto if looks_ill_conditioned(x) => qr(x, y),
        LeastSquaresMethod::Auto => normal_equations(x, y, WELL_CONDITIONED).or_else(|_| qr(x, y)),
        LeastSquaresMethod::Qr => qr(x, y),
        LeastSquaresMethod::NormalEquations => normal_equations(x, y, f64::INFINITY),
    }
}

/// Judges a tall X by a sample of its rows, to spare a pass over all. A wrong guess costs only time.
fn looks_ill_conditioned(x: &Matrix) -> bool {
    let count = 2 * x.cols() + 16;
    x.rows() >= 16 * count && {
        let sample = x.select_rows(&(0..count).map(|i| i * x.rows() / count).collect::<Vec<_>>());
        sample.gram().cholesky().map_or(true, |factor| condition_bound(&factor) > 10.0 * WELL_CONDITIONED)
    }
}

fn normal_equations(x: &Matrix, y: &Matrix, condition_limit: f64) -> Result<LeastSquares, LinalgError> {
    let factor = x.gram().cholesky()?;
    if condition_bound(&factor) > condition_limit {
        return Err(LinalgError::Singular);
    }
    let mut coefficients = factor.solve(&x.t_mul(y));
    coefficients += &factor.solve(&x.t_mul(&(y - x * &coefficients)));
    if coefficients.is_finite() {
        Ok(LeastSquares { coefficients, rank: x.cols() })
    } else {
        Err(LinalgError::NonFinite)
    }
}

/// 1/σ_min of the unit-length columns whose Gram matrix is `factor`, overestimated by at most √columns.
fn condition_bound(factor: &Cholesky) -> f64 {
    let lower = factor.lower();
    let lengths = Vector::from_fn(lower.rows(), |i| super::dot(lower.row(i), lower.row(i)).sqrt());
    let bound = factor.inverse_lower().scaled(|_| 1.0, |j| lengths[j]).norm();
    if bound.is_nan() { f64::INFINITY } else { bound }
}

fn qr(x: &Matrix, y: &Matrix) -> Result<LeastSquares, LinalgError> {
    let columns = x.cols();
    let both = triangular_factor(&[x, y])?;
    let (r, mut projected) = (both.block(0..columns, 0..columns), both.block(0..columns, columns..both.cols()));
    let cutoff = x.rows().max(columns) as f64 * f64::EPSILON;
    if condition_bound(&Cholesky::from_upper(&r)) * (columns as f64).sqrt() * cutoff < 1.0 {
        r.substitute(Triangle::Upper, &mut projected);
        return Ok(LeastSquares { coefficients: projected, rank: columns });
    }
    let scales = Vector::from_fn(columns, |j| Matrix::column(&r.col(j)).norm().max(f64::MIN_POSITIVE).recip());
    let unit = r.scaled(|_| 1.0, |j| scales[j]);
    let (values, right) = unit.singular()?;
    let rank = values.iter().filter(|&&value| value > cutoff * values[0]).count();
    let span = right.block(0..rank, 0..columns);
    // A second QR, now of full rank, rather than U' = Σ⁻¹V'R', which would square the condition number.
    let reduced = triangular_factor(&[&unit.mul_t(&span), &projected])?;
    let along = reduced.block(0..rank, 0..rank).solve(&reduced.block(0..rank, rank..reduced.cols()))?;
    Ok(LeastSquares { coefficients: span.t_mul(&along).scaled(|i| scales[i], |_| 1.0), rank })
}
