//! The cost fit as a weighted least-squares problem, in states of equal size.

use super::family::Family;
use super::{FitOptions, InputWeight, InverseError, Observation, Optimum, Structure, require};
use crate::control::{Cost, Lqr, Lyapunov, Plant};
use crate::linalg::{LinalgError, Matrix, Vector, axpy};

/// No error counts as smaller than this share of the gain, which the Riccati solver could not resolve.
const RESOLUTION: f64 = 1e-11;

/// One observation, discounted and in scaled states.
#[derive(Debug, Clone)]
pub(super) struct Term {
    pub plant: Plant,
    pub gain: Matrix,
    /// An error D in the gain counts as ‖left·D·right‖, where no `right` is I.
    left: Matrix,
    right: Option<Matrix>,
    gain_deviations: Vec<Matrix>,
    pub plant_deviations: Vec<Matrix>,
}

/// The parameters θ are the coordinates of S in `state`, followed by those of R in `input`.
#[derive(Debug, Clone)]
pub(super) struct Problem {
    pub terms: Vec<Term>,
    pub state: Family,
    pub input: Family,
    /// R, or where its search starts.
    pub input_weight: Matrix,
    /// A user's state is its scaled state times this.
    pub scales: Vector,
    pub discount: f64,
}

impl Term {
    pub fn weigh(&self, error: &Matrix) -> Matrix {
        self.right.iter().fold(&self.left * error, |weighted, right| weighted * right)
    }

    /// A gradient with respect to the weighted error, as one with respect to the error.
    pub fn unweigh_gradient(&self, gradient: &Matrix) -> Matrix {
        self.right.iter().fold(self.left.t_mul(gradient), |pulled, right| pulled.mul_t(right))
    }

    fn blocks(&self) -> usize {
        self.gain_deviations.len().max(self.plant_deviations.len())
    }

    /// One row per block, with its part of the weighted error of K̂ − K(θ; Â, B̂).
    pub fn deviations(&self, optimum: &Optimum) -> Matrix {
        let mut rows = Matrix::zeros(self.blocks(), self.gain.flat().len());
        for (b, change) in self.gain_deviations.iter().enumerate() {
            axpy(rows.row_mut(b), 1.0, self.weigh(change).flat());
        }
        for (b, change) in self.plant_deviations.iter().enumerate() {
            axpy(rows.row_mut(b), -1.0, self.weigh(&optimum.along_plant(change)).flat());
        }
        rows
    }
}

impl Problem {
    pub fn new(observations: &[Observation], options: &FitOptions) -> Result<Self, InverseError> {
        let (m, n) = validate(observations, options)?;
        let input_weight = match &options.input_weight {
            InputWeight::Given(weight) => weight.clone(),
            _ => Matrix::identity(m),
        };
        let scales = state_scales(observations, &input_weight, options.discount)?;
        let state = match &options.structure {
            Structure::Scalar => Family::multiples(&Vector::from_fn(n, |i| scales[i] * scales[i])),
            Structure::Diagonal => Family::pattern(n, |_, _| false),
            Structure::Full => Family::pattern(n, |_, _| true),
            Structure::Pattern(pairs) => Family::pattern(n, |i, j| pairs.contains(&(i, j)) || pairs.contains(&(j, i))),
        };
        let input = match options.input_weight {
            InputWeight::Diagonal | InputWeight::Full if m > 1 => {
                Family::pattern(m, |_, _| options.input_weight == InputWeight::Full)
            }
            _ => Family::empty(m),
        };
        let input_size = input_weight.cholesky()?.lower().t();
        let term = |observation: &Observation| {
            let scale = |j: usize| scales.get(j).copied().unwrap_or(1.0);
            let scale_gain = |gain: &Matrix| gain.scaled(|_| 1.0, scale);
            let scale_plant = |theta: &Matrix| theta.scaled(|i| scales[i].recip(), scale);
            let plant = observation.plant.discounted(options.discount);
            let (left, right) = match &observation.gain_uncertainty {
                Some(error) => (
                    error.row_shape.cholesky()?.inverse_lower(),
                    Some(error.column_shape.scaled(scale, scale).cholesky()?.inverse_lower().t()),
                ),
                None => (input_size.clone(), None),
            };
            Ok(Term {
                plant: Plant { domain: plant.domain, ..Plant::from_theta(&scale_plant(&plant.theta())) },
                gain: scale_gain(&observation.gain),
                left,
                right,
                gain_deviations: (observation.gain_uncertainty.iter().flat_map(|error| error.each()))
                    .map(|change| scale_gain(&change))
                    .collect(),
                plant_deviations: (observation.plant_uncertainty.iter().flat_map(|error| error.each()))
                    .map(|change| scale_plant(&change) * options.discount.sqrt())
                    .collect(),
            })
        };
        let terms = observations.iter().map(term).collect::<Result<_, LinalgError>>()?;
        Ok(Self { terms, state, input, input_weight, scales, discount: options.discount })
    }

    /// The most blocks that any error has, with its row 0; none if all is exact.
    pub fn blocks(&self) -> usize {
        self.terms.iter().map(Term::blocks).max().unwrap_or(0)
    }

    /// Scales each term's weight so that its error has unit size per entry, the model's part included. If all terms
    /// are exact, it is their gains that get unit size.
    pub fn calibrate(&mut self, cost: &Cost) -> Result<(), LinalgError> {
        let noisy = self.blocks() > 0;
        for term in &mut self.terms {
            let mut size = term.weigh(&term.gain).norm();
            if noisy {
                let optimum = Optimum::new(&term.plant, &term.gain, cost, None)?;
                size = term.deviations(&optimum).norm().max(RESOLUTION * size);
            }
            if size > 0.0 {
                term.left = &term.left * ((term.gain.flat().len() as f64).sqrt() / size);
            }
        }
        Ok(())
    }

    pub fn cost(&self, theta: &[f64]) -> Cost {
        let (s, r) = theta.split_at(self.state.len());
        Cost::undiscounted(
            self.state.matrix(s),
            if r.is_empty() { self.input_weight.clone() } else { self.input.matrix(r) },
        )
    }

    pub fn coordinates(&self, s: &Matrix, r: &Matrix) -> Vector {
        Vector::concat(&[&self.state.coordinates(s), &self.input.coordinates(r)])
    }

    /// A state weight or a kernel in the user's states.
    pub fn unscaled(&self, weight: &Matrix) -> Matrix {
        weight.scaled(|i| self.scales[i].recip(), |j| self.scales[j].recip())
    }

    /// Each term's optimum under θ.
    pub fn solve(&self, theta: &[f64]) -> Option<Vec<Lqr>> {
        let cost = self.cost(theta);
        self.terms.iter().map(|term| Lqr::of_definite(&term.plant, &cost)).collect()
    }

    /// The weighted errors of the terms' gains. If R is unknown, a last entry holds its trace at m.
    pub fn residual(&self, theta: &[f64], errors: impl Iterator<Item = Matrix>) -> Vector {
        let mut residual = Vec::new();
        self.terms.iter().zip(errors).for_each(|(term, error)| residual.extend_from_slice(term.weigh(&error).flat()));
        if self.input.len() > 0 {
            residual.push(self.gauge() * (self.cost(theta).input_weight.trace() - self.input.size as f64));
        }
        residual.into()
    }

    fn gauge(&self) -> f64 {
        self.terms.iter().map(|term| term.weigh(&term.gain).norm()).sum::<f64>().max(1.0)
    }

    /// Each term's observed gain, prepared for differentiation under `cost`.
    pub fn at_observed_gains(&self, cost: &Cost) -> Result<Vec<Optimum<'_>>, LinalgError> {
        self.terms.iter().map(|term| Optimum::new(&term.plant, &term.gain, cost, None)).collect()
    }

    /// The same for each term's solution under `cost`.
    pub fn optima(&self, cost: &Cost, solutions: &[Lqr]) -> Result<Vec<Optimum<'_>>, LinalgError> {
        (self.terms.iter().zip(solutions))
            .map(|(term, lqr)| Optimum::new(&term.plant, &lqr.gain, cost, Some(&lqr.kernel)))
            .collect()
    }

    /// The derivative of [`residual`](Self::residual), with one column per element of `state` and of R's family.
    pub fn jacobian(&self, state: &Family, optima: &[Optimum]) -> Matrix {
        let ((m, n), count) = (self.terms[0].gain.shape(), state.len() + self.input.len());
        let mut columns = Matrix::zeros(count, optima.len() * m * n + usize::from(self.input.len() > 0));
        for (index, (term, optimum)) in self.terms.iter().zip(optima).enumerate() {
            let slopes = optimum.jacobian(state, &self.input);
            for k in 0..count {
                let weighted = term.weigh(&Matrix::from_flat(m, n, slopes.row(k)));
                columns.row_mut(k)[index * m * n..][..m * n].copy_from_slice(weighted.flat());
            }
        }
        let (last, gauge) = (columns.cols() - 1, self.gauge());
        for (k, trace) in self.input.coordinates(&Matrix::identity(m)).iter().enumerate() {
            columns[(state.len() + k, last)] = gauge * trace;
        }
        columns.t()
    }
}

/// The shape (m, n) of the gains.
fn validate(observations: &[Observation], options: &FitOptions) -> Result<(usize, usize), InverseError> {
    let (m, n) = observations.first().map_or((0, 0), |first| first.gain.shape());
    require(m > 0 && n > 0, "at least one gain is needed")?;
    for Observation { plant, gain, gain_uncertainty, plant_uncertainty } in observations {
        let covers =
            |error: &Option<super::Uncertainty>, entries| error.as_ref().is_none_or(|e| e.deviations.cols() == entries);
        let shapes = (plant.a.shape(), plant.b.shape(), gain.shape()) == ((n, n), (n, m), (m, n));
        let errors = covers(gain_uncertainty, m * n) && covers(plant_uncertainty, n * (n + m));
        require(shapes && errors, "the plants and gains must all have the same states and inputs")?;
        require(plant.theta().is_finite() && gain.is_finite(), "the plants and gains must be finite")?;
    }
    options.check(n, m)?;
    Ok((m, n))
}

/// Each state's size in closed loop under white noise on the input, which makes the fit independent of units.
fn state_scales(observations: &[Observation], r: &Matrix, discount: f64) -> Result<Vector, InverseError> {
    let n = observations[0].plant.states();
    let (mut variances, mut responses) = (Vector::zeros(n), Vector::zeros(n));
    for (observation, Observation { plant, gain, .. }) in observations.iter().enumerate() {
        let discounted = plant.discounted(discount);
        let Some(lyapunov) = Lyapunov::new(&discounted.closed_loop(gain).t(), plant.domain) else {
            return Err(InverseError::NotStabilising { observation, radius: plant.closed_loop_radius(gain) });
        };
        axpy(&mut variances, 1.0, &lyapunov.solve(&(&plant.b * r.solve(&plant.b.t())?)).diagonal());
        axpy(&mut responses, 1.0, &r.congruence(gain).diagonal());
    }
    // A state that the input does not reach gets the size at which it moves the input as much as the others do.
    let typical = crate::linalg::dot(&variances, &responses) / n as f64;
    Ok(Vector::from_fn(n, |i| {
        let reached = variances[i] > 0.0 && (responses[i] == 0.0 || variances[i] * responses[i] > 1e-28 * typical);
        let variance = if reached { variances[i] } else { typical / responses[i] };
        if variance.is_normal() { variance.sqrt() } else { 1.0 }
    }))
}
