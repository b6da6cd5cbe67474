//! A plant, from its states and inputs.

use super::gain::{DEPENDENT, probability};
use super::regression::{Coefficients, Regression, first_dependent, whitener};
use super::sensor::{Corrected, NoisyRegression};
use super::{EstimationError, Estimator, GainEstimate, Moments, Samples, SensorNoise, Uncertainty};
use crate::control::Plant;
use crate::linalg::{LinalgError, Matrix};

/// Beyond these log-odds, the other account of the noise is not worth fitting.
const DECISIVE: f64 = 7.0;

/// An estimate of A and B in x' = A·x + B·u.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelEstimate {
    /// The plant, in discrete time.
    pub plant: Plant,
    /// The error of [A B]; `None` if the samples obey it to rounding.
    pub uncertainty: Option<Uncertainty>,
    /// The noise on the logged states, where it was estimated.
    pub sensor_noise: Option<SensorNoise>,
    /// The probability of residuals that follow the earlier samples as closely as these, if the noise is as fitted.
    pub(crate) p_value: f64,
}

/// Identifies the plant behind the samples, in open or closed loop. The input must have a part that does not follow
/// from the state.
pub fn estimate_model(samples: &Samples, estimator: Estimator) -> Result<ModelEstimate, EstimationError> {
    estimate_gain_and_model(samples, estimator)?.1
}

/// [`estimate_gain`](super::estimate_gain) and [`estimate_model`] in one pass. Pure feedback gives a gain but no model.
pub fn estimate_gain_and_model(
    samples: &Samples,
    estimator: Estimator,
) -> Result<(GainEstimate, Result<ModelEstimate, EstimationError>), EstimationError> {
    let moments = Moments::new(samples)?;
    let gain = moments.gain(estimator)?;
    let model = moments.model(estimator, &gain);
    Ok((gain, model))
}

impl Moments<'_> {
    /// `law` is the estimate of the gain from these moments, which tells whether the input saw the sensor noise.
    pub fn model(&self, estimator: Estimator, law: &GainEstimate) -> Result<ModelEstimate, EstimationError> {
        let (n, m) = (self.states(), self.inputs());
        if self.rows < n + m {
            return Err(EstimationError::TooFewRows { found: self.rows, needed: n + m });
        }
        let dynamics = Regression { moments: self, targets: 0..n, regressors: n..2 * n + m };
        let state_first = state_first(n, m);
        let covariance = self.block(&dynamics.regressors, &dynamics.regressors).congruence(&state_first);
        if let Some(column) = first_dependent(&covariance, DEPENDENT) {
            return Err(EstimationError::UnexcitedInput(column.saturating_sub(n)));
        }
        let mut plain = dynamics.least_squares()?;
        if dynamics.is_faint(&plain) {
            let exact = dynamics.refine(&mut plain.theta)?;
            let estimate = ModelEstimate::from(plain);
            return Ok(ModelEstimate { uncertainty: estimate.uncertainty.filter(|_| !exact), ..estimate });
        }
        Ok(match estimator {
            Estimator::Auto if self.supports_noise_fit() => self.correct_model(&dynamics, &plain.theta, law)?,
            Estimator::Auto | Estimator::LeastSquares => plain.into(),
            Estimator::Instrumental => {
                // The input's own part, u + K·y, stands in for u, which may have seen the sensor noise.
                let past = self.past().len();
                let mut candidates = Matrix::zeros(m + n + past, m + past);
                candidates.set_block(0, 0, &Matrix::identity(m).above(&law.gain.t()));
                candidates.set_block(m + n, m, &Matrix::identity(past));
                dynamics.two_stage(&dynamics.explanatory(), &candidates)?.into()
            }
        })
    }

    /// The input's response to the newest logged state, given the earlier samples: the gain in closed loop whatever
    /// the probe, and zero in open loop.
    fn direct_feedback(&self) -> Result<Matrix, LinalgError> {
        let known = self.law().explanatory();
        let covariance = self.block(&known, &known);
        let response = self.block(&self.input(), &known) * whitener(&covariance, &covariance)?.gram();
        Ok(-response.block(0..self.inputs(), 0..self.states()))
    }

    fn correct_model(
        &self,
        dynamics: &Regression,
        start: &Matrix,
        law: &GainEstimate,
    ) -> Result<ModelEstimate, LinalgError> {
        let gain = self.direct_feedback()?;
        let fit = |feedback| NoisyRegression { regression: dynamics, feedback }.fit(start);
        // An input that obeys no law says nothing of the noise.
        let evidence = if law.p_value > 1e-3 { law.logger_evidence } else { 0.0 };
        let Corrected { coefficients, noise, p_value, .. } = if evidence.abs() > DECISIVE {
            fit((evidence < 0.0).then_some(&gain))?
        } else {
            let (seen, unseen) = (fit(Some(&gain))?, fit(None)?);
            let share = probability(evidence + (seen.misfit - unseen.misfit) / 2.0);
            let coefficients = seen.coefficients.clone().mixed(share, &unseen.coefficients);
            Corrected { coefficients, ..if share > 0.5 { unseen } else { seen } }
        };
        Ok(ModelEstimate { sensor_noise: Some(noise), p_value, ..coefficients.into() })
    }
}

/// The permutation that takes [B A] to [A B].
fn state_first(n: usize, m: usize) -> Matrix {
    Matrix::from_fn(n + m, n + m, |i, j| f64::from(i == (j + m) % (n + m)))
}

impl From<Coefficients> for ModelEstimate {
    fn from(Coefficients { theta, mut uncertainty }: Coefficients) -> Self {
        let (n, m) = (theta.rows(), theta.cols() - theta.rows());
        let order = state_first(n, m);
        uncertainty.deviations.flat_mut().chunks_exact_mut(n + m).for_each(|row| row.rotate_left(m));
        uncertainty.column_shape = uncertainty.column_shape.congruence(&order);
        Self {
            plant: Plant::from_theta(&(theta * order)),
            uncertainty: Some(uncertainty),
            sensor_noise: None,
            p_value: 1.0,
        }
    }
}
