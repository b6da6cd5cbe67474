//! The gain of a controller, from its states and inputs.

use super::regression::{Coefficients, Regression, first_dependent, whitener};
use super::sensor::{Corrected, NoisyRegression};
use super::{EstimationError, Estimator, Moments, Samples, SensorNoise, Uncertainty, p_value};
use crate::linalg::{LinalgError, Matrix};

/// A variable with less than this share of its variance to itself is lost in the moments' rounding.
pub(super) const DEPENDENT: f64 = 1e-13;

/// An estimate of K in u = −K·x.
#[derive(Debug, Clone, PartialEq)]
pub struct GainEstimate {
    /// K.
    pub gain: Matrix,
    /// Its error; `None` if the samples obey it to rounding.
    pub uncertainty: Option<Uncertainty>,
    /// The noise that only the logger saw, where that explains the samples better than none.
    pub logger_noise: Option<SensorNoise>,
    /// The log-odds that there is such noise, against a controller that acted on the logged values.
    pub(crate) logger_evidence: f64,
    /// The probability of residuals that follow the earlier samples as closely as these, if the noise is as fitted.
    pub(crate) p_value: f64,
}

/// Estimates the gain of the controller behind the samples. The last row of each run is not used.
pub fn estimate_gain(samples: &Samples, estimator: Estimator) -> Result<GainEstimate, EstimationError> {
    Moments::new(samples)?.gain(estimator)
}

/// The probability that goes with log-odds.
pub(super) fn probability(evidence: f64) -> f64 {
    1.0 / (1.0 + (-evidence).exp())
}

impl Moments<'_> {
    /// The first state with less than `share` of its variance to itself.
    pub fn dependent_state(&self, share: f64) -> Option<usize> {
        first_dependent(&self.block(&self.state(), &self.state()), share)
    }

    pub fn gain(&self, estimator: Estimator) -> Result<GainEstimate, EstimationError> {
        if let Some(state) = self.dependent_state(DEPENDENT) {
            return Err(EstimationError::DependentState(state));
        }
        let law = self.law();
        let mut plain = law.least_squares()?;
        if law.is_faint(&plain) {
            let exact = law.refine(&mut plain.theta)?;
            let estimate = GainEstimate::from(plain);
            return Ok(GainEstimate { uncertainty: estimate.uncertainty.filter(|_| !exact), ..estimate });
        }
        Ok(match estimator {
            Estimator::Auto if self.supports_noise_fit() => self.weigh_noise(plain)?,
            Estimator::Auto | Estimator::LeastSquares => plain.into(),
            Estimator::Instrumental => law.two_stage(&self.past(), &Matrix::identity(self.past().len()))?.into(),
        })
    }

    /// Whether there are enough rows for the moments with earlier samples to say anything.
    pub(super) fn supports_noise_fit(&self) -> bool {
        self.rows >= 2 * self.total.rows()
    }

    pub(super) fn law(&self) -> Regression<'_> {
        Regression { moments: self, targets: self.input(), regressors: self.state() }
    }

    /// Averages least squares with the estimate that is corrected for a logger's noise, by how well each one's
    /// residuals keep clear of the earlier samples. The next state joins the correction, as it shows the same noise.
    fn weigh_noise(&self, plain: Coefficients) -> Result<GainEstimate, LinalgError> {
        let (n, m, law) = (self.states(), self.inputs(), self.law());
        let both = Regression { moments: self, targets: 0..n + m, regressors: self.state() };
        let start =
            self.block(&both.regressors, &both.regressors).solve(&self.block(&both.regressors, &both.targets))?;
        let Corrected { coefficients, noise, p_value: logger_p, .. } =
            NoisyRegression { regression: &both, feedback: None }.fit(&start.t())?;
        let Uncertainty { deviations, row_shape, column_shape } = coefficients.uncertainty;
        let corrected = Coefficients {
            theta: coefficients.theta.block(n..n + m, 0..n),
            uncertainty: Uncertainty {
                deviations: deviations.block(0..deviations.rows(), n * n..(n + m) * n),
                row_shape: row_shape.block(n..n + m, n..n + m),
                column_shape,
            },
        };

        let (state, past, columns) = (self.state(), self.past(), law.explanatory());
        let explained = self.block(&state, &state).solve(&self.block(&state, &past))?;
        let novel = (-explained).above(&Matrix::identity(past.len()));
        let white =
            novel.mul_t(&whitener(&self.block(&columns, &columns).congruence(&novel), &self.block(&past, &past))?);
        let row_weight = plain.uncertainty.row_shape.cholesky()?.inverse_lower();
        let plain_moment = law.residual_moment(&plain.theta, &self.total, &columns) * &white;
        let lasting = Matrix::from_fn(n, past.len(), |i, j| {
            let (lag, entry) = (j / (n + m) + 1, j % (n + m));
            let fading = noise.memory.powi(lag as i32) * self.lag_shares[lag];
            entry.checked_sub(m).map_or(0.0, |entry| fading * noise.covariance[(i, entry)])
        });
        let corrected_moment = (law.residual_moment(&corrected.theta, &self.total, &past) + &corrected.theta * lasting)
            * white.block(n..columns.len(), 0..past.len());
        let misfit = |moment: &Matrix| (&row_weight * moment).norm().powi(2) * self.rows as f64;
        let logger_evidence = (misfit(&plain_moment) - misfit(&corrected_moment)) / 2.0;

        let size = |entry: usize| plain.uncertainty.row_shape[(entry, entry)].sqrt().recip();
        let plain_p = p_value(
            plain_moment.scaled(size, |_| 1.0).flat(),
            &law.deviations(&plain.theta, &columns, &white).scaled(|_| 1.0, |j| size(j / past.len())),
        );
        Ok(GainEstimate {
            logger_noise: (logger_evidence > 3.0).then_some(noise),
            logger_evidence,
            p_value: if logger_evidence > 3.0 {
                logger_p
            } else {
                plain_p.max(logger_p.min(probability(logger_evidence)))
            },
            ..plain.mixed(probability(logger_evidence), &corrected).into()
        })
    }
}

impl From<Coefficients> for GainEstimate {
    fn from(Coefficients { theta, mut uncertainty }: Coefficients) -> Self {
        uncertainty.deviations = -uncertainty.deviations;
        Self { gain: -theta, uncertainty: Some(uncertainty), logger_noise: None, logger_evidence: 0.0, p_value: 1.0 }
    }
}
