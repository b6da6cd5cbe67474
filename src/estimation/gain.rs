//! The gain of a controller, from its states and inputs.

use super::projection::regress;
use super::regression::{Coefficients, Regression, whitener};
use super::sensor::{NoiseFit, NoisyRegression};
use super::uncertainty::moment_p_value;
use super::{Delay, EstimationError, Estimator, Moments, Rows, SIGNIFICANT, Samples, SensorNoise, Uncertainty};
use crate::linalg::{LinalgError, Matrix};

/// A variable with less than this share of its variance to itself is lost in the moments' rounding.
pub(super) const DEPENDENT: f64 = 1e-13;

/// Log-odds of 20 to 1.
pub(super) const CLEAR: f64 = 3.0;

/// An estimate of K in u = −K·x.
#[derive(Debug, Clone, PartialEq)]
pub struct GainEstimate {
    /// K.
    pub gain: Matrix,
    /// Its error; `None` if the samples obey it to rounding.
    pub uncertainty: Option<Uncertainty>,
    /// The noise on the logged states, supposing that the controller did not see it.
    pub(super) logger: Option<NoiseFit>,
    /// The log-odds that there is such noise, against a controller that acted on the logged values.
    pub(super) logger_evidence: f64,
    /// The probability of residuals that follow the earlier samples as closely as these, if the noise is as fitted.
    pub(crate) p_value: f64,
}

impl GainEstimate {
    /// A gain from an estimator of your own, with its error if that is known.
    pub fn new(gain: Matrix, uncertainty: Option<Uncertainty>) -> Self {
        Self { gain, uncertainty, logger: None, logger_evidence: 0.0, p_value: 1.0 }
    }

    /// The delay that the `rows` behind this estimate show, unless the sensor noise could look the same.
    pub(crate) fn delay(&self, rows: Rows) -> Option<Delay> {
        let error = self.uncertainty.as_ref()?;
        let share = |noise: &SensorNoise| {
            let own = |a: usize| noise.covariance.quadratic_form(self.gain.row(a)) / error.row_shape[(a, a)];
            (0..self.gain.rows()).map(own).fold(0.0, f64::max).min(1.0)
        };
        let (is_misfit, noise) = (self.p_value < SIGNIFICANT, self.logger.as_ref().map(|fit| &fit.noise));
        // Where white noise explains much of the residual, and fits, the earlier samples are valid instruments and
        // the gain is right, delay or not.
        if !is_misfit && noise.is_some_and(|noise| noise.memory == 0.0 && share(noise) > 0.3) {
            return None;
        }
        Delay::find(rows, Delay::LONGEST, noise.map_or(0.0, share)).filter(|late| late.is_clear || is_misfit)
    }

    /// Widens the error to what a residual of any kind could do, for one that is not of a kind that was fitted.
    pub(crate) fn allow_any_residual(&mut self, rows: usize) {
        if let Some(error) = &mut self.uncertainty {
            let variance = |a: usize, j: usize| error.row_shape[(a, a)] * error.column_shape[(j, j)];
            let worst = Matrix::from_fn(self.gain.rows(), self.gain.cols(), |a, j| variance(a, j).sqrt());
            let ratios = worst
                .flat()
                .iter()
                .zip(error.margin().flat())
                .map(|(worst, margin)| worst / margin)
                .fold(1.0, f64::max);
            error.deviations = &error.deviations * ratios.min(rows as f64);
        }
    }

    /// The noise that only the logger saw, where that explains the samples clearly better than none.
    pub fn logger_noise(&self) -> Option<&SensorNoise> {
        self.logger.as_ref().filter(|_| self.logger_evidence > CLEAR).map(|fit| &fit.noise)
    }
}

/// Estimates the gain of the controller behind the samples. The last row of each run is not used. This is the
/// bare estimate: the hippocampus first screens the rows, and then checks it.
pub fn estimate_gain(samples: &Samples, estimator: Estimator) -> Result<GainEstimate, EstimationError> {
    Moments::new(samples.into(), false)?.gain(estimator)
}

/// The probability that goes with log-odds.
pub(super) fn probability(evidence: f64) -> f64 {
    1.0 / (1.0 + (-evidence).exp())
}

impl Moments<'_> {
    /// The first state with less than `share` of its variance to itself.
    pub fn dependent_state(&self, share: f64) -> Option<usize> {
        self.block(&self.state(), &self.state()).first_dependent(share)
    }

    pub fn gain(&self, estimator: Estimator) -> Result<GainEstimate, EstimationError> {
        if let Some(state) = self.dependent_state(DEPENDENT) {
            return Err(EstimationError::DependentState(state));
        }
        let law = self.law();
        let mut plain = law.least_squares()?;
        if law.is_faint(&plain) {
            let exact = law.refine(&mut plain.theta)?;
            let estimate = GainEstimate::from(law.completed(plain)?);
            return Ok(GainEstimate { uncertainty: estimate.uncertainty.filter(|_| !exact), ..estimate });
        }
        Ok(match estimator {
            Estimator::Auto if self.supports_noise_fit() => self.weigh_noise(plain, None)?,
            Estimator::Auto | Estimator::LeastSquares => law.completed(plain)?.into(),
            Estimator::Instrumental => {
                law.completed(law.two_stage(&self.past(), &Matrix::identity(self.past().len()))?)?.into()
            }
        })
    }

    /// Whether there are enough rows for the moments with earlier samples to say anything.
    pub(super) fn supports_noise_fit(&self) -> bool {
        self.rows >= self.fewest_noisy_rows()
    }

    /// The fewest rows in which the noise can be told apart.
    pub fn fewest_noisy_rows(&self) -> usize {
        2 * self.total.rows()
    }

    /// The root mean square of the input that `gain` leaves unexplained, relative to each input's spread.
    pub fn unexplained_input(&self, gain: &Matrix) -> f64 {
        let (residual, signal) =
            (self.law().residual_covariance(&-gain.clone()), self.block(&self.input(), &self.input()));
        ((0..gain.rows()).map(|a| residual[(a, a)] / signal[(a, a)]).sum::<f64>() / gain.rows() as f64).sqrt()
    }

    pub(super) fn law(&self) -> Regression<'_> {
        Regression { moments: self, targets: self.input(), regressors: self.state() }
    }

    /// Averages least squares with the estimate that is corrected for a logger's noise, by how well each one's
    /// residuals keep clear of the earlier samples. The next state joins the correction, as it shows the same noise.
    /// That noise is fitted here, unless it is `known` from elsewhere, with the least log-odds that it then has.
    pub(super) fn weigh_noise(
        &self,
        plain: Coefficients,
        known: Option<(NoiseFit, f64)>,
    ) -> Result<GainEstimate, LinalgError> {
        let (n, m, law) = (self.states(), self.inputs(), self.law());
        let both = Regression { moments: self, targets: 0..n + m, regressors: self.state() };
        let start =
            regress(&self.block(&both.regressors, &both.regressors), &self.block(&both.regressors, &both.targets))?;
        let noisy = NoisyRegression { regression: &both, feedback: None };
        let least_evidence = known.as_ref().map(|known| known.1);
        let logger = known.map_or_else(|| noisy.fit(&start.t()), |known| Ok(known.0))?;
        let (coefficients, noise) = (noisy.correct(&logger, &start.t())?.coefficients, &logger.noise);
        let Uncertainty { deviations, row_shape, column_shape } = coefficients.uncertainty;
        let corrected = Coefficients {
            theta: coefficients.theta.block(n..n + m, 0..n),
            uncertainty: Uncertainty {
                deviations: deviations.block(0..deviations.rows(), n * n..(n + m) * n),
                row_shape: row_shape.block(n..n + m, n..n + m),
                column_shape,
            },
        };

        let (state, past, columns) = (self.state(), self.instruments(), law.explanatory());
        let explained = regress(&self.block(&state, &state), &self.block(&state, &past))?;
        let novel = (-explained).above(&Matrix::identity(past.len()));
        let white =
            novel.mul_t(&whitener(&self.block(&columns, &columns).congruence(&novel), &self.block(&past, &past))?);
        let row_weight = plain.uncertainty.row_shape.cholesky()?.inverse_lower();
        let plain_moment = &row_weight * law.residual_moment(&plain.theta, &self.total, &columns) * &white;
        let unexplained = noisy.unexplained_moment(&coefficients.theta, noise).block(n..n + m, 0..columns.len());
        let corrected_moment = &row_weight * unexplained * &white;
        let misfit = |moment: &Matrix| moment.norm().powi(2) * self.rows as f64;
        // A noise that needed extensions, or still misfits, is a less likely account than its closer fit suggests.
        let doubt = 3.0 * f64::from(logger.extensions()) - (logger.p_value / 0.05).ln().clamp(-6.0, 0.0);
        let closer = (misfit(&plain_moment) - misfit(&corrected_moment)) / 2.0;
        let logger_evidence = least_evidence.map_or(closer - doubt, |least| closer.max(least));

        let test = |theta: &Matrix, moment: &Matrix| {
            moment_p_value(moment.flat(), &law.deviations(theta, &columns, Some(&row_weight), &white), self.rows)
        };
        // The corrected moment's deviations leave out the noise's own error, so that its test must be the stricter.
        let (plain_p, corrected_p) =
            (test(&plain.theta, &plain_moment), (10.0 * test(&corrected.theta, &corrected_moment)).min(logger.p_value));
        Ok(GainEstimate {
            p_value: if logger_evidence > CLEAR {
                corrected_p
            } else {
                plain_p.max(corrected_p.min(probability(logger_evidence)))
            },
            logger: Some(logger),
            logger_evidence,
            ..law.completed(plain.mixed(probability(logger_evidence), &corrected))?.into()
        })
    }
}

impl From<Coefficients> for GainEstimate {
    fn from(Coefficients { theta, mut uncertainty }: Coefficients) -> Self {
        uncertainty.deviations = -uncertainty.deviations;
        Self::new(-theta, Some(uncertainty))
    }
}
