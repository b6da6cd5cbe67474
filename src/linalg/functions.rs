//! Functions of a square matrix that need only products and LU.

use super::{Dense, Dim, LinalgError, Matrix, Vector, by_order};

/// 2⁴⁴ powers resolve a spectral radius to about 1e-12, and are too few for rounding to fake a decay.
const SQUARINGS: i32 = 44;

impl<N: Dim> Dense<N, N> {
    /// How often the matrix must be squared for its norm to fall clearly under 1; `None` if it is not stable.
    #[inline(always)]
    pub(crate) fn squarings_to_contract(mut self) -> Option<i32> {
        for squarings in 0..SQUARINGS {
            match self.norm() {
                ..0.9 => return Some(squarings),
                ..1e100 => self = &self * &self,
                _ => break,
            }
        }
        None
    }
}

impl Matrix {
    /// The largest modulus of an eigenvalue, as the limit of ‖Aᵏ‖^(1/k); +∞ for a non-finite matrix.
    pub fn spectral_radius(&self) -> f64 {
        by_order!(self.rows(), |n| {
            let (mut power, mut log_radius, mut weight) = (self.sized(n, n), 0.0, 1.0);
            for squarings in 0..=SQUARINGS {
                let norm = power.norm();
                if norm == 0.0 {
                    return 0.0;
                } else if !norm.is_finite() {
                    return f64::INFINITY;
                }
                (log_radius, weight) = (log_radius + norm.ln() * weight, weight / 2.0);
                power = power * norm.recip();
                let (square, size) = (&power * &power, self.rows());
                // For a small matrix, the remaining squarings cost less than this test.
                if size >= 10
                    && squarings >= 10
                    && let Some(radius) = power.sized(size, size).radius_at_rank_two(&square.sized(size, size))
                {
                    return f64::exp(log_radius + radius.ln() * 2.0 * weight);
                }
                power = square;
            }
            f64::exp(log_radius)
        })
    }

    /// The spectral radius of a matrix of unit norm, if all but two of its eigenvalues have died out, as in most high
    /// powers. It errs upwards, so that rounding never turns a radius of 1 into a stable one.
    fn radius_at_rank_two(&self, square: &Self) -> Option<f64> {
        // The two are the roots of z² − t·z + d, and that polynomial then annuls the matrix's range.
        let t = self.trace();
        let d = (t * t - square.trace()) / 2.0;
        let discriminant = t * t / 4.0 - d;
        let radius = if discriminant > 0.0 { t.abs() / 2.0 + discriminant.sqrt() } else { d.sqrt() };
        let mut polynomial = square.clone().plus_identity(d);
        polynomial.add_scaled(-t, self);
        let probe = Vector::from_fn(self.rows(), |i| ((i + 1) as f64).sqrt());
        let left = Self::column(&polynomial.apply(&self.apply(&probe))).norm();
        // Roots that nearly coincide are too sensitive to rounding.
        let is_clear = discriminant.abs() > 1e-4 * radius * radius;
        (is_clear && left < 1e-11 * radius.powi(3)).then_some(radius * (1.0 + 1e-9))
    }

    /// Whether every eigenvalue lies inside the unit circle, proved by a power of norm under 1.
    pub fn is_stable(&self) -> bool {
        by_order!(self.rows(), |n| self.sized(n, n).squarings_to_contract().is_some())
    }

    /// The matrix exponential, by scaling and squaring of the [8/8] Padé approximant.
    pub fn exp(&self) -> Result<Self, LinalgError> {
        const ORDER: usize = 8;
        if !self.norm().is_finite() {
            return Err(LinalgError::NonFinite);
        }
        // Judged by the fourth power, which unlike the norm is not inflated by badly matched units.
        let square = self * self;
        let size = (&square * &square).norm().powf(0.25).min(self.norm());
        let squarings = (2.0 * size).log2().ceil().max(0.0) as i32;
        let scaled = self * 0.5_f64.powi(squarings);
        let mut term = Self::identity(self.rows());
        let (mut numerator, mut denominator) = (term.clone(), term.clone());
        for k in 1..=ORDER {
            term = &term * &scaled * ((ORDER - k + 1) as f64 / (k * (2 * ORDER - k + 1)) as f64);
            numerator += &term;
            denominator.add_scaled(if k % 2 == 0 { 1.0 } else { -1.0 }, &term);
        }
        let result = (0..squarings).fold(denominator.solve(&numerator)?, |power, _| &power * &power);
        if result.is_finite() { Ok(result) } else { Err(LinalgError::NonFinite) }
    }
}
