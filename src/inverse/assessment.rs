//! What the gains tell about a fitted cost, and what they leave open.

use serde::Serialize;

use super::barrier::moved;
use super::identifiability::Split;
use super::problem::Problem;
use super::{CostFit, InverseError, Optimum};
use crate::control::Cost;
use crate::estimation::{SIGNIFICANT, p_value, p_value_within, quantile_95};
use crate::linalg::{LinalgError, Matrix, Vector, dot, triangular_factor};

/// A gain that is missed by less than this share counts as explained, as models are typed with few digits.
const TOLERATED: f64 = 1e-3;
/// The relative error of a gain that is called exact.
const ROUNDING: f64 = 1e-12;
/// How many uncertain and how many free directions lend their two ends to [`Assessment::alternatives`].
const AXES: usize = 6;

/// A state weight and an input weight, or a change in them.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Weights {
    /// S.
    pub state_weight: Matrix,
    /// R.
    pub input_weight: Matrix,
}

/// A 95% interval for each entry of a matrix; infinite where the gains set no bound.
#[derive(Debug, Clone, PartialEq)]
pub struct Bounds {
    /// The lower ends.
    pub low: Matrix,
    /// The upper ends.
    pub high: Matrix,
}

/// The test of whether any cost of the chosen structure explains the gains.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct OptimalityTest {
    /// The squared misfit, in units of the gains' error; `None` for exact gains.
    pub chi_square: Option<f64>,
    /// The entries of the gains, less the weights that they determine. With none left, a fit is no evidence.
    pub degrees_of_freedom: usize,
    /// The probability of such a misfit from an optimal expert; `None` for exact gains.
    pub p_value: Option<f64>,
    /// Whether that is at least 0.001, or the misfit is under 0.1% of the gains.
    pub explained: bool,
}

/// How far a [`CostFit`] can be trusted.
#[derive(Debug, Clone, PartialEq)]
pub struct Assessment {
    /// Intervals for S, with the errors of gains and plants.
    pub state_weight: Bounds,
    /// Intervals for R.
    pub input_weight: Bounds,
    /// A basis of the changes in the weights that leave every gain as it is, each with largest entry 1.
    pub free_directions: Vec<Weights>,
    /// Per entry of S, its relative change per relative change in each entry of the gains, as a root sum of squares;
    /// infinite where it is free. An entry off the diagonal is measured against the geometric mean of its two states'.
    pub sensitivity: Matrix,
    /// Whether the misfit is within the error.
    pub optimality: OptimalityTest,
    /// Valid costs that fit about as well: the ends of the least certain directions and of the free ones.
    pub alternatives: Vec<Weights>,
}

impl Assessment {
    /// For a cost whose error nobody knows: no bound, and no claim that it explains the gains unless it meets them.
    pub(crate) fn open(cost: &Cost, misfit: f64) -> Self {
        let filled = |weight: &Matrix, value| Matrix::from_fn(weight.rows(), weight.rows(), |_, _| value);
        let open = |weight| Bounds { low: filled(weight, f64::NEG_INFINITY), high: filled(weight, f64::INFINITY) };
        let explained = misfit <= TOLERATED && cost.state_weight.is_positive_semidefinite();
        Self {
            state_weight: open(&cost.state_weight),
            input_weight: open(&cost.input_weight),
            free_directions: Vec::new(),
            sensitivity: filled(&cost.state_weight, f64::NAN),
            optimality: OptimalityTest { chi_square: None, degrees_of_freedom: 0, p_value: None, explained },
            alternatives: Vec::new(),
        }
    }
}

/// Fieller's interval for the change δ in a ratio whose numerator and denominator are both uncertain:
/// δ² ≤ ‖own + δ·denominator‖², where the two hold deviations times the quantile.
fn ratio_interval(own: &[f64], denominator: &[f64]) -> (f64, f64) {
    let (a, b, c) = (1.0 - dot(denominator, denominator), dot(own, denominator), dot(own, own));
    let root = (b * b + a * c).sqrt();
    if a > 0.0 {
        ((b - root) / a, (b + root) / a)
    } else if root.is_nan() {
        (f64::NEG_INFINITY, f64::INFINITY)
    } else if b > 0.0 {
        (-c / (b + root), f64::INFINITY)
    } else {
        (f64::NEG_INFINITY, c / (root - b))
    }
}

impl CostFit {
    /// Finds the intervals, the free directions and the sensitivities, and tests whether the gains are optimal.
    pub fn assess(&self) -> Result<Assessment, InverseError> {
        let (problem, theta) = (&self.problem, &self.end.theta);
        let (cost, gains) = (problem.cost(theta), self.end.solutions.iter().map(|lqr| &lqr.gain).collect::<Vec<_>>());
        let optima = problem.optima(&cost, &self.end.solutions)?;
        let split = Split::new(problem, &cost, &optima, &gains)?;
        let residual = Matrix::column(&self.end.residual).t();
        let degrees_of_freedom = residual.cols() - split.reach.cols();
        let deviations = (problem.blocks() > 0).then(|| problem.deviations(&optima, residual.cols()));
        let p_value = deviations.as_ref().map(|deviations| optimality_p_value(&residual, deviations, &split.reach));
        let is_within_error = p_value.is_some_and(|p| p >= SIGNIFICANT);
        let size = problem.terms.iter().map(|term| term.weigh(&term.gain).norm()).fold(0.0, f64::hypot);
        let explained = is_within_error || residual.norm() <= TOLERATED * size;
        let optimality = OptimalityTest {
            chi_square: p_value.map(|_| residual.inner(&residual)),
            degrees_of_freedom,
            p_value,
            explained,
        };

        let (errors, centre) = match deviations.filter(|_| is_within_error) {
            // The barrier holds the fit away from zero, so the intervals also reach around the fit without it.
            Some(deviations) => (
                deviations * &split.estimator * quantile_95(problem.blocks() - 1),
                moved(theta, -1.0, (&residual * &split.estimator).flat()),
            ),
            // What the gain is missed by, such as the digits that were not typed, stands in for its error.
            None => {
                let error = residual.norm() / (degrees_of_freedom.max(1) as f64).sqrt();
                (&split.estimator * (2.0 * error.max(ROUNDING)), theta.clone())
            }
        };
        // An expert who is optimal for no such cost has no true weights for an interval to hold.
        let (state_weight, input_weight) = self.bounds(&optima, |k| !explained || split.loose[k], &errors, &centre);
        Ok(Assessment {
            state_weight,
            input_weight,
            free_directions: (0..split.free.rows()).map(|i| problem.direction(split.free.row(i))).collect(),
            sensitivity: self.sensitivity(&split),
            optimality,
            alternatives: self.alternatives(&errors, &split.free)?,
        })
    }

    fn bounds(
        &self,
        optima: &[Optimum],
        is_open: impl Fn(usize) -> bool,
        errors: &Matrix,
        centre: &[f64],
    ) -> (Bounds, Bounds) {
        let (problem, theta) = (&self.problem, &self.end.theta);
        let (on_state, on_input) = optima[0].curvature_gradient();
        let denominator = errors.apply(&problem.coordinates(&on_state, &on_input));
        let (mut low, mut high) = (theta.clone(), theta.clone());
        for (k, element) in problem.state.basis.iter().chain(&problem.input.basis).enumerate() {
            let (down, up) = match is_open(k) {
                true => (f64::NEG_INFINITY, f64::INFINITY),
                false => ratio_interval(&errors.col(k), &denominator),
            };
            let least = if element[0].0 == element[0].1 && !is_open(k) { 0.0 } else { f64::NEG_INFINITY };
            (low[k], high[k]) = ((centre[k].min(theta[k]) + down).max(least), centre[k].max(theta[k]) + up);
        }
        let factor = problem.normaliser(&problem.cost(theta));
        let (low, high) = (problem.weights(&low, factor), problem.weights(&high, factor));
        (
            Bounds { low: low.state_weight, high: high.state_weight },
            Bounds { low: low.input_weight, high: high.input_weight },
        )
    }

    fn sensitivity(&self, split: &Split) -> Matrix {
        let problem = &self.problem;
        let mut squares = Vector::zeros(problem.state.len());
        for (index, term) in problem.terms.iter().enumerate() {
            let ((m, n), entries) = (term.gain.shape(), term.gain.flat().len());
            for (k, sum) in squares.iter_mut().enumerate() {
                let weighted = Matrix::from_fn(m, n, |a, b| split.estimator[(index * entries + a * n + b, k)]);
                let slopes = term.unweigh_gradient(&weighted);
                *sum += slopes
                    .flat()
                    .iter()
                    .zip(term.gain.flat())
                    .map(|(slope, entry)| (slope * entry).powi(2))
                    .sum::<f64>();
            }
        }
        let changes =
            Vector::from_fn(squares.len(), |k| if split.loose[k] { f64::INFINITY } else { squares[k].sqrt() });
        let sizes = problem.cost(&self.end.theta).state_weight.diagonal();
        problem.state.matrix(&changes).scaled(|i| sizes[i].sqrt().recip(), |j| sizes[j].sqrt().recip())
    }

    fn alternatives(&self, errors: &Matrix, free: &Matrix) -> Result<Vec<Weights>, LinalgError> {
        let (problem, theta) = (&self.problem, &self.end.theta);
        // Directions are compared by how much they change each weight relative to its states' own.
        let cost = problem.cost(theta);
        let geometric = |weight: &Matrix| {
            Matrix::from_fn(weight.rows(), weight.rows(), |i, j| (weight[(i, i)] * weight[(j, j)]).sqrt())
        };
        let sizes = problem.coordinates(&geometric(&cost.state_weight), &geometric(&cost.input_weight));
        // An exact gain gives a row per entry, and their covariance needs only one per weight.
        let errors =
            &if errors.rows() > errors.cols().max(64) { triangular_factor(&[errors])? } else { errors.clone() };
        let relative = errors.scaled(|_| 1.0, |k| sizes[k].recip());
        let (variances, axes) = relative.mul_t(&relative).symmetric_eigen()?;
        let uncertain = (0..variances.len()).rev().take(AXES).filter(|&i| variances[i] > 1e-12);
        let uncertain = uncertain.map(|i| Matrix::column(&axes.col(i)).t_mul(errors));
        // Past AXES free directions, each end mixes several, so that none goes unexplored.
        let mixed = (0..free.rows().min(AXES)).map(|first| {
            let own = free.scaled(|_| 1.0, |k| sizes[k].recip());
            let share = |i: usize| if i % AXES == first { 10.0 / dot(own.row(i), own.row(i)).sqrt() } else { 0.0 };
            Matrix::from_fn(1, free.rows(), |_, i| share(i)) * free
        });
        let valid = |theta: &Vector| {
            let cost = problem.cost(theta);
            cost.state_weight.is_positive_definite() && cost.input_weight.is_positive_definite()
        };
        let mut ends = Vec::new();
        for direction in uncertain.chain(mixed) {
            for sign in [1.0, -1.0] {
                let end = (0..200).map(|k| moved(theta, sign * 0.9_f64.powi(k), direction.flat())).find(valid);
                ends.extend(end.map(|end| problem.weights(&end, problem.normaliser(&problem.cost(&end)))));
            }
        }
        Ok(ends)
    }
}

/// The misfit has a part that no weights can follow, and a part that only invalid ones could. Either can reject.
fn optimality_p_value(residual: &Matrix, deviations: &Matrix, reach: &Matrix) -> f64 {
    let (inside, inside_deviations) = (residual * reach, deviations * reach);
    let invalid = p_value(inside.flat(), &inside_deviations);
    if reach.cols() == reach.rows() {
        return invalid;
    }
    let (outside, outside_deviations) = (residual - inside.mul_t(reach), deviations - inside_deviations.mul_t(reach));
    invalid.min(p_value_within(outside.flat(), &outside_deviations, reach.rows() - reach.cols()))
}

impl Problem {
    /// The terms' deviations side by side. Terms are independent, so that pairing their blocks biases nothing.
    fn deviations(&self, optima: &[Optimum], width: usize) -> Matrix {
        let mut all = Matrix::zeros(self.blocks(), width);
        for (index, (term, optimum)) in self.terms.iter().zip(optima).enumerate() {
            all.set_block(0, index * term.gain.flat().len(), &term.deviations(optimum));
        }
        all
    }

    fn weights(&self, theta: &[f64], factor: f64) -> Weights {
        let cost = self.cost(theta);
        Weights { state_weight: self.unscaled(&cost.state_weight) * factor, input_weight: cost.input_weight * factor }
    }

    fn direction(&self, change: &[f64]) -> Weights {
        let (s, r) = change.split_at(self.state.len());
        let (s, r) = (self.unscaled(&self.state.matrix(s)), self.input.matrix(r));
        let largest =
            s.flat().iter().chain(r.flat()).copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(1.0);
        Weights { state_weight: s * largest.recip(), input_weight: r * largest.recip() }
    }
}
