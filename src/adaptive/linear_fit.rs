//! x' = Θz from the Gram matrix of [z; x'; instruments].

use crate::clustering::SampleSize;
use crate::estimation::{FirstStage, regress};
use crate::linalg::{Dense, Dim, Dims, Gram, Matrix, Size, by_size};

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
    pub fn least_squares(shape: SampleSize, gram: &Gram) -> Option<Self> {
        let freedom = gram.count - shape.p as f64;
        if freedom <= 0.0 {
            return None;
        }
        by_size!(shape.size(), |size| {
            let Dims { n, p, .. } = size.dims();
            let cross = gram.part(0, p, p.get(), n);
            let solution = regress(&gram.ridged(0, p), &cross).ok()?;
            let scatter = gram.ridged(p.get(), n) - cross.t_mul(&solution);
            Some(Self { theta: solution.t().to_matrix(), noise: (scatter.symmetrised() * freedom.recip()).to_matrix() })
        })
    }

    /// Fits samples together with imagined ones. Sensor noise biases least squares, and shows as a correlation
    /// between successive residuals; only then are the instruments used, because they cost precision.
    pub fn of(shape: SampleSize, samples: &Gram, imagined: Option<&Gram>) -> Option<Self> {
        let with_imagined =
            |gram: &Gram| Self::least_squares(shape, imagined.map(|prior| prior.plus(gram)).as_ref().unwrap_or(gram));
        let plain = with_imagined(samples)?;
        if samples.count < INSTRUMENTS_FROM || !by_size!(shape.size(), |size| plain.residuals_correlate(size, samples))
        {
            return Some(plain);
        }
        let projected = FirstStage::of_gram(samples, shape.d).ok()?.moments();
        Some(Self { noise: plain.noise, ..with_imagined(&Gram::from_matrix(&projected, samples.count))? })
    }

    /// A χ² test of the residual x' − Θz against the one before it, x − Θ·(the previous z).
    #[inline(always)]
    fn residuals_correlate(&self, size: impl Size, samples: &Gram) -> bool {
        let Dims { n, p, d, .. } = size.dims();
        let to_residual =
            Dense::from_fn(d, n, |i, j| if i < p.get() { -self.theta[(j, i)] } else { (i - p.get() == j).into() });
        // The residual before is x − Θ·(the previous z), and those stand at 0 and at d in a sample.
        let back = to_residual.part(0, p, 0, n);
        let cross = (samples.part(0, n, 0, d) + back.t_mul(&samples.part(d.get(), p, 0, d))) * &to_residual;
        let mixed = back.t_mul(&samples.part(d.get(), p, 0, n));
        let scatter =
            samples.part(d.get(), p, d.get(), p).congruence(&back) + mixed.t() + mixed + samples.part(0, n, 0, n);
        let Ok(slope) = scatter.solve(&cross) else { return false };
        let statistic = self.noise.sized(n, n).solve(&cross.t_mul(&slope));
        let freedom = n.get().pow(2) as f64;
        statistic.is_ok_and(|statistic| statistic.to_matrix().trace() > freedom + 4.0 * (2.0 * freedom).sqrt())
    }
}
