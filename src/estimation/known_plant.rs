//! What a known plant tells of the sensor noise.
//!
//! In a direction that the closed loop erases at once, earlier samples say little about the noise, and a weak
//! correlation between the sensors hides there. The residual y' − A·y − B·u shows it, as it holds −A·v.

use super::regression::whitener;
use super::sensor::{EXTEND, Kind, NoiseFit, NoisyRegression, along, entry_slopes};
use super::uncertainty::moment_p_value;
use super::{GainEstimate, Moments, SIGNIFICANT, SensorNoise};
use crate::control::Plant;
use crate::linalg::{LinalgError, Matrix};

impl Moments<'_> {
    /// An estimate that, unlike `estimate`, does not rest on the sensors being independent. `None` unless `plant` shows
    /// white noise that only the logger saw.
    pub fn gain_on(&self, plant: &Plant, estimate: &GainEstimate) -> Option<GainEstimate> {
        estimate.logger.as_ref().filter(|fit| fit.noise.memory == 0.0 && estimate.p_value >= SIGNIFICANT)?;
        if !Kind::can_correlate(self.states()) {
            return None;
        }
        let noise = self.noise_on(plant).ok().filter(|fit| fit.p_value > EXTEND && fit.is_significant())?;
        let known = Some((noise, estimate.logger_evidence));
        let mut on_plant = self.weigh_noise(self.law().least_squares().ok()?, known).ok()?;
        // The plant's residuals do not show whether the input obeys a law.
        on_plant.p_value = estimate.p_value;
        let reported = &mut on_plant.logger.as_mut()?.noise.covariance;
        *reported = self.nearest_covariance(reported).ok()?;
        Some(on_plant)
    }

    /// Drops the negative part that chance leaves where a sensor has little noise, whatever the states' units.
    fn nearest_covariance(&self, estimate: &Matrix) -> Result<Matrix, LinalgError> {
        let [_, spreads] = self.spreads();
        let (values, axes) = estimate.scaled(|i| spreads[i].recip(), |j| spreads[j].recip()).symmetric_eigen()?;
        Ok(axes.scaled(|i| spreads[i], |j| values[j].max(0.0).sqrt()).t().gram())
    }

    /// The white, correlated noise that best explains the plant's residuals. It misfits if the plant is not the log's.
    fn noise_on(&self, plant: &Plant) -> Result<NoiseFit, LinalgError> {
        let (n, kind) = (self.states(), Kind { correlated: true, coloured: false });
        let (regression, theta) = (&self.dynamics(), plant.b.beside(&plant.a));
        let (columns, entries) = (regression.explanatory(), kind.entries(n));
        let covariance = self.block(&columns, &columns);
        let white = whitener(&covariance, &covariance)?.t();
        let row_weight = regression.residual_covariance(&theta).cholesky()?.inverse_lower();
        let found = &row_weight * regression.residual_moment(&theta, &self.total, &columns) * &white;
        let found = Matrix::from_flat(1, found.flat().len(), found.flat());
        let deviations = regression.deviations(&theta, &columns, Some(&row_weight), &white);

        // The moments are linear in V.
        let (left, right) = NoisyRegression { regression, feedback: None }.loadings(&theta, 0.0);
        let slopes = entry_slopes(&(row_weight * left), &right.t_mul(&white), &entries);
        let (values, errors) = (-along(&slopes, &found)?, -along(&slopes, &deviations)?);
        let unexplained = found + &values * &slopes;
        let fits = moment_p_value(unexplained.flat(), &(deviations + &errors * slopes), self.rows);

        let mut covariance = Matrix::zeros(n, n);
        for (&(i, j), &value) in entries.iter().zip(values.flat()) {
            (covariance[(i, j)], covariance[(j, i)]) = (value, value);
        }
        Ok(NoiseFit {
            noise: SensorNoise { covariance, memory: 0.0 },
            kind,
            deviations: errors,
            misfit: unexplained.norm().powi(2) * self.rows as f64,
            p_value: fits,
        })
    }
}
