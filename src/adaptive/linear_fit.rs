//! x' = Θz from the Gram matrix of [z; x'; instruments].

use crate::clustering::Shape;
use crate::linalg::{Gram, Matrix};

/// Fewer samples than this leave instruments too weak to help.
const INSTRUMENTS_FROM: f64 = 100.0;

#[derive(Debug, Clone)]
pub(super) struct LinearFit {
    /// Θ = [A B].
    pub theta: Matrix,
    /// W, the covariance of the residuals.
    pub noise: Matrix,
}

impl LinearFit {
    /// Least squares on the leading entries of a Gram matrix; `None` with no more samples than regressors.
    pub fn least_squares(shape: Shape, gram: &Gram) -> Option<Self> {
        let Shape { p, d, .. } = shape;
        let freedom = gram.count - p as f64;
        if freedom <= 0.0 {
            return None;
        }
        let cross = gram.block(0..p, p..d);
        let solution = gram.ridged(0..p).solve(&cross).ok()?;
        let scatter = gram.ridged(p..d) - cross.t_mul(&solution);
        Some(Self { theta: solution.t(), noise: scatter.symmetrised() * freedom.recip() })
    }

    /// Fits samples together with imagined ones. Sensor noise biases least squares, and shows as a correlation
    /// between successive residuals; only then are the instruments used, because they cost precision.
    pub fn of(shape: Shape, samples: &Gram, imagined: Option<&Gram>) -> Option<Self> {
        let with_imagined =
            |gram: &Gram| Self::least_squares(shape, &imagined.map_or_else(|| gram.clone(), |prior| prior.plus(gram)));
        let plain = with_imagined(samples)?;
        if samples.count < INSTRUMENTS_FROM || !plain.residuals_correlate(shape, samples) {
            return Some(plain);
        }
        let (d, size) = (shape.d, samples.size());
        let cross = samples.block(d..size, 0..d);
        let projected = cross.t_mul(&samples.ridged(d..size).solve(&cross).ok()?);
        Some(Self { noise: plain.noise, ..with_imagined(&Gram::from_matrix(&projected, samples.count))? })
    }

    /// A χ² test of the residual x' − Θz against the one before it, x − Θ·(the previous z).
    fn residuals_correlate(&self, Shape { n, p, d }: Shape, samples: &Gram) -> bool {
        // Where [the previous z; x] stand in a sample.
        let earlier = |i: usize| if i < p { d + i } else { i - p };
        let to_residual = (-self.theta.t()).above(&Matrix::identity(n));
        let cross = Matrix::from_fn(d, d, |i, j| samples.at(earlier(i), j)).congruence(&to_residual);
        let scatter = Matrix::from_fn(d, d, |i, j| samples.at(earlier(i), earlier(j))).congruence(&to_residual);
        let statistic = scatter.solve(&cross).and_then(|slope| self.noise.solve(&cross.t_mul(&slope)));
        let freedom = (n * n) as f64;
        statistic.is_ok_and(|statistic| statistic.trace() > freedom + 4.0 * (2.0 * freedom).sqrt())
    }
}
