//! A plant, from its states and inputs.

use super::gain::{CLEAR, DEPENDENT, probability};
use super::regression::{Coefficients, Regression, ridged_inverse, whitener};
use super::sensor::{NoiseFit, NoisyRegression};
use super::{EstimationError, Estimator, GainEstimate, Moments, SIGNIFICANT, Samples, SensorNoise, Uncertainty};
use crate::control::Plant;
use crate::linalg::{LinalgError, Matrix, Vector};

/// Beyond these log-odds, the other account of the noise is not worth fitting.
const DECISIVE: f64 = 7.0;

/// An estimate of A and B in x' = A·x + B·u.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelEstimate {
    /// The plant, in discrete time.
    pub plant: Plant,
    /// The error of [A B]; `None` if the samples obey it to rounding.
    pub uncertainty: Option<Uncertainty>,
    /// The noise on the logged states, where the samples clearly show some.
    pub sensor_noise: Option<SensorNoise>,
    /// The gain through which that noise reached the input, if it did.
    pub(crate) noise_feedback: Option<Matrix>,
    /// The probability of residuals that follow the earlier samples as closely as these, if the noise is as fitted.
    pub(crate) p_value: f64,
    /// Per input, by how many standard errors its excitation exceeds what sensor noise could fake.
    pub(crate) excitation_margin: Vector,
}

impl ModelEstimate {
    /// Whether it is finite, and has `n` states and `m` inputs.
    pub(crate) fn fits(&self, n: usize, m: usize) -> bool {
        let Plant { a, b, .. } = &self.plant;
        (a.shape(), b.shape()) == ((n, n), (n, m))
            && a.is_finite()
            && b.is_finite()
            && self.uncertainty.as_ref().is_none_or(|error| error.fits((n, n + m)))
    }

    /// A plant that is known exactly.
    pub fn exact(plant: Plant) -> Self {
        let excitation_margin = Vector::from_fn(plant.inputs(), |_| f64::INFINITY);
        Self { plant, uncertainty: None, sensor_noise: None, noise_feedback: None, p_value: 1.0, excitation_margin }
    }
}

/// One way for the sensor noise to have acted, and the model that follows.
struct Account {
    feedback: Option<Matrix>,
    fit: NoiseFit,
    coefficients: Option<Coefficients>,
    excitation_margin: Vector,
}

/// Identifies the plant behind the samples, in open or closed loop. The input must have a part that does not follow
/// from the state.
pub fn estimate_model(samples: &Samples, estimator: Estimator) -> Result<ModelEstimate, EstimationError> {
    Moments::new(samples.into(), false)?.model(estimator, None)
}

impl Moments<'_> {
    pub(super) fn dynamics(&self) -> Regression<'_> {
        Regression { moments: self, targets: 0..self.states(), regressors: self.states()..self.state().end }
    }

    /// The first input with less than `share` of its variance to itself, beside the states and the inputs before it.
    pub fn dependent_input(&self, share: f64) -> Option<usize> {
        let both = self.dynamics().regressors;
        let covariance = self.block(&both, &both).congruence(&state_first(self.states(), self.inputs()));
        covariance.first_dependent(share).map(|column| column.saturating_sub(self.states()))
    }

    /// Per input, the share of its spread that does not follow from the states and the other inputs.
    pub fn excitation(&self) -> Result<Vec<f64>, LinalgError> {
        let both = self.dynamics().regressors;
        let covariance = self.block(&both, &both);
        let inverse = ridged_inverse(&covariance)?;
        Ok((0..self.inputs()).map(|a| (inverse[(a, a)] * covariance[(a, a)]).sqrt().recip()).collect())
    }

    /// Per state, the share of its steps' variance that a discrete-time plant explains. The next state would be no
    /// test: any plant near the identity explains nearly all of it.
    pub fn explained_steps(&self, plant: &Plant) -> Vec<f64> {
        let still = Matrix::zeros(self.states(), self.inputs()).beside(&Matrix::identity(self.states()));
        let [left, steps] = [plant.b.beside(&plant.a), still].map(|theta| self.dynamics().residual_covariance(&theta));
        (0..self.states()).map(|i| 1.0 - left[(i, i)] / steps[(i, i)]).collect()
    }

    /// `law` is the automatic estimate of the gain from these moments, if it is at hand already.
    pub fn model(&self, estimator: Estimator, law: Option<&GainEstimate>) -> Result<ModelEstimate, EstimationError> {
        let (n, m, dynamics) = (self.states(), self.inputs(), self.dynamics());
        if self.rows < n + m {
            return Err(EstimationError::TooFewRows { found: self.rows, needed: n + m });
        }
        if let Some(state) = self.dependent_state(DEPENDENT) {
            return Err(EstimationError::DependentState(state));
        }
        if let Some(input) = self.dependent_input(DEPENDENT) {
            return Err(EstimationError::UnexcitedInput(input));
        }
        let mut plain = dynamics.least_squares()?;
        if dynamics.is_faint(&plain) {
            let exact = dynamics.refine(&mut plain.theta)?;
            let estimate = ModelEstimate::from(dynamics.completed(plain)?);
            return Ok(ModelEstimate { uncertainty: estimate.uncertainty.filter(|_| !exact), ..estimate });
        }
        Ok(match estimator {
            Estimator::Auto if self.supports_noise_fit() => self.weigh_accounts(&plain.theta, law)?,
            Estimator::Auto | Estimator::LeastSquares => dynamics.completed(plain)?.into(),
            Estimator::Instrumental => {
                // The input's own part, u + K·y, stands in for u, which may have seen the sensor noise.
                let past = self.past().len();
                let mut candidates = Matrix::zeros(m + n + past, m + past);
                candidates.set_block(0, 0, &Matrix::identity(m).above(&-self.law().least_squares()?.theta.t()));
                candidates.set_block(m + n, m, &Matrix::identity(past));
                dynamics.completed(dynamics.two_stage(&(n..self.past().end), &candidates)?)?.into()
            }
        })
    }

    /// The input's response to the newest logged state, given the earlier samples: the gain in closed loop whatever
    /// the probe. `None` if it is no more than chance, as in open loop.
    fn direct_feedback(&self) -> Result<Option<Matrix>, LinalgError> {
        let (n, m, known) = (self.states(), self.inputs(), self.state().start..self.past().end);
        let (covariance, cross) = (self.block(&known, &known), self.block(&self.input(), &known));
        let inverse = ridged_inverse(&covariance)?;
        let (response, spread) = (&cross * &inverse, self.block(&self.input(), &self.input()));
        let gain = -response.block(0..m, 0..n);
        let rows = whitener(&(&spread - response.mul_t(&cross)), &spread)?;
        let evidence = (rows * &gain).mul_t(&inverse.block(0..n, 0..n).cholesky()?.inverse_lower()).norm().powi(2);
        let chance = (m * n) as f64 + 3.0 * ((2 * m * n) as f64).sqrt();
        Ok((evidence * self.rows as f64 > chance).then_some(gain))
    }

    fn account(
        &self,
        feedback: Option<Matrix>,
        known: Option<&NoiseFit>,
        start: &Matrix,
    ) -> Result<Account, LinalgError> {
        let noisy = NoisyRegression { regression: &self.dynamics(), feedback: feedback.as_ref() };
        let fit = known.cloned().map_or_else(|| noisy.fit(start), Ok)?;
        // The correction fails where the noise would be all that an input has to itself.
        let (coefficients, excitation_margin) = match noisy.correct(&fit, start) {
            Ok(corrected) => (Some(corrected.coefficients), corrected.signal[..self.inputs()].into()),
            Err(_) => (None, Vector::zeros(self.inputs())),
        };
        Ok(Account { feedback, fit, coefficients, excitation_margin })
    }

    /// Averages the model for an input that saw the sensor noise with that for one that did not.
    fn weigh_accounts(&self, start: &Matrix, law: Option<&GainEstimate>) -> Result<ModelEstimate, EstimationError> {
        let feedback = self.direct_feedback()?;
        let own = (feedback.is_some() && law.is_none()).then(|| self.gain(Estimator::Auto)).transpose()?;
        // An input that obeys a law has told of the noise already; any other says nothing.
        let law = law.or(own.as_ref()).filter(|law| feedback.is_some() && law.p_value > SIGNIFICANT);
        let logger = law.and_then(|law| law.logger.as_ref());
        let evidence = logger.and(law).map(|law| law.logger_evidence);
        let seen = || self.account(feedback.clone(), None, start);
        let unseen = || self.account(None, logger, start);
        let (mut best, rival) = if feedback.is_none() || evidence > Some(DECISIVE) {
            (unseen()?, None)
        } else if evidence.is_some_and(|evidence| evidence < -DECISIVE) {
            (seen()?, None)
        } else {
            let (seen, unseen) = (seen()?, unseen()?);
            let evidence = evidence.unwrap_or((seen.fit.misfit - unseen.fit.misfit) / 2.0);
            let (best, rival) = if evidence > 0.0 { (unseen, seen) } else { (seen, unseen) };
            (best, Some((rival, -evidence.abs())))
        };
        let mut coefficients = best.coefficients.ok_or(EstimationError::UnexcitedInput(0))?;
        if let Some((rival, evidence)) = rival {
            if evidence > -CLEAR {
                (best.excitation_margin.iter_mut().zip(rival.excitation_margin.iter()))
                    .for_each(|(own, other)| *own = own.min(*other));
            }
            if let Some(other) = &rival.coefficients {
                coefficients = coefficients.mixed(probability(evidence), other);
            }
        }
        Ok(ModelEstimate {
            p_value: best.fit.p_value,
            sensor_noise: best.fit.is_significant().then_some(best.fit.noise),
            noise_feedback: best.feedback,
            excitation_margin: best.excitation_margin,
            ..self.dynamics().completed(coefficients)?.into()
        })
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
        Self { uncertainty: Some(uncertainty), ..Self::exact(Plant::from_theta(&(theta * order))) }
    }
}
