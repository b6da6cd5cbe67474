//! The search for the valid cost whose gains are closest to the observed ones.

use super::barrier::{Barrier, Linear, Precision, moved};
use super::family::Family;
use super::problem::Problem;
use super::{FitOptions, InverseError, Observation, Structure};
use crate::control::{Cost, Lqr};
use crate::linalg::{LeastSquaresMethod, LinalgError, Matrix, Vector, dot, least_squares};

/// For noisy gains, in units of χ². With a lower floor, weights that the gains barely see run away.
const NOISY: Precision = Precision { floor: 0.1, share: 1e-5 };
/// For exact gains of unit size, whose floor is the square of their rounding. If no cost explains them, the nearest
/// is as a rule singular or infinite, and the last percent of the misfit is not worth going there.
const EXACT: Precision = Precision { floor: 1e-26, share: 1e-2 };
/// Under this squared residual, slow progress is only rounding.
const ROUNDING: f64 = 1e-22;
const MAX_ITERATIONS: usize = 60;

/// A fitted cost. Its S is always positive definite.
#[derive(Debug, Clone)]
pub struct CostFit {
    /// The cost.
    pub cost: Cost,
    /// The entries of S that were fitted.
    pub structure: Structure,
    /// Per observation, the gain and kernel that are optimal under it.
    pub solutions: Vec<Lqr>,
    /// The distance of those gains from the observed ones, relative to their size, in the Frobenius norm.
    pub misfit: f64,
    /// The start and each iterate after it.
    pub history: Vec<FitStep>,
    pub(super) problem: Problem,
    pub(super) end: Candidate,
}

/// One iterate of a fit.
#[derive(Debug, Clone, PartialEq)]
pub struct FitStep {
    /// S.
    pub state_weight: Matrix,
    /// As [`CostFit::misfit`].
    pub misfit: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub theta: Vector,
    pub solutions: Vec<Lqr>,
    pub residual: Vector,
}

/// Finds the positive definite cost whose optimal gains are closest to the observed ones, each weighted by its error.
pub fn fit_cost(observations: &[Observation], options: &FitOptions) -> Result<CostFit, InverseError> {
    let mut problem = Problem::new(observations, options)?;
    let centre = problem.centre(options.start.as_ref())?;
    problem.calibrate(&problem.cost(&centre))?;
    let precision = if problem.blocks() > 0 { NOISY } else { EXACT };
    let mut current =
        problem.enlarged(problem.iterate(centre.clone()).ok_or(LinalgError::NoConvergence)?, precision.floor);
    if problem.blocks() > 0 && current.theta != centre {
        // The model's part of the error depends on the cost.
        problem.calibrate(&problem.cost(&current.theta))?;
        current = problem.measured(current.theta, current.solutions);
    }
    let mut barrier = Barrier::new([&problem.state, &problem.input], &current.theta, precision)?;

    let mut history = vec![problem.record(&current)];
    for iteration in 0..MAX_ITERATIONS {
        if current.is_exact() {
            break;
        }
        // The first model is taken at the observed gains, where it is exact if any cost explains them.
        let model = if iteration == 0 { problem.at_observed(&current.theta) } else { problem.at_optimum(&current) }?;
        let step = moved(&barrier.minimise(&model, &current.theta)?, -1.0, &current.theta);
        let mu = barrier.final_weight(current.squares());
        let objective = |squares: f64, theta: &[f64]| Some(0.5 * squares + mu * barrier.value(theta)?);
        let before = objective(current.squares(), &current.theta).ok_or(LinalgError::NotPositiveDefinite)?;
        let attempt = |share: f64| {
            let next = problem.iterate(moved(&current.theta, share, &step))?;
            objective(next.squares(), &next.theta).map(|after| (next, before - after))
        };
        let Some((next, gain)) = backtrack(attempt, iteration > 0) else {
            if iteration == 0 { continue } else { break }
        };
        current = next;
        barrier.recentre(&current.theta)?;
        history.push(problem.record(&current));
        let share = if current.squares() < ROUNDING { 10.0 } else { 0.5 * precision.share };
        if iteration > 0 && gain < 1e-2 * mu + share * current.squares() {
            break;
        }
    }
    Ok(problem.finish(current, history, options.structure.clone()))
}

/// The first of ever shorter shares of a step whose `attempt` gains anything, with that gain. A step `descends`
/// if its model was taken at the current gains; one that was not may lead uphill, and is given up early.
fn backtrack(attempt: impl Fn(f64) -> Option<(Candidate, f64)>, descends: bool) -> Option<(Candidate, f64)> {
    const SHRINK: f64 = 0.4;
    let mut longer = f64::NEG_INFINITY;
    for share in (0..8).map(|k| SHRINK.powi(k)) {
        let Some((next, gain)) = attempt(share) else { continue };
        if gain > 0.0 {
            return Some((next, gain));
        }
        // A loss that shrinks more like the step than like its square is a slope, and no shorter step will gain.
        if !descends && gain < SHRINK.powf(1.7) * longer {
            break;
        }
        longer = gain;
    }
    None
}

impl Candidate {
    fn squares(&self) -> f64 {
        dot(&self.residual, &self.residual)
    }

    /// Whether the entries of its gains are right to their rounding.
    fn is_exact(&self) -> bool {
        self.squares() <= EXACT.floor * (self.residual.len() as f64 / 8.0).max(1.0)
    }
}

impl Problem {
    fn iterate(&self, theta: Vector) -> Option<Candidate> {
        self.solve(&theta).map(|solutions| self.measured(theta, solutions))
    }

    fn measured(&self, theta: Vector, solutions: Vec<Lqr>) -> Candidate {
        let residual =
            self.residual(&theta, self.terms.iter().zip(&solutions).map(|(term, lqr)| &lqr.gain - &term.gain));
        Candidate { theta, solutions, residual }
    }

    fn at_optimum(&self, iterate: &Candidate) -> Result<Linear, LinalgError> {
        let optima = self.optima(&self.cost(&iterate.theta), &iterate.solutions)?;
        Linear::new(self.jacobian(&self.state, &optima), &iterate.residual, &iterate.theta)
    }

    fn at_observed(&self, theta: &[f64]) -> Result<Linear, LinalgError> {
        let cost = self.cost(theta);
        let optima = self.at_observed_gains(&cost)?;
        let residual = self.residual(theta, optima.iter().map(|optimum| optimum.improvement(&cost.input_weight)));
        Linear::new(self.jacobian(&self.state, &optima), &residual, theta)
    }

    /// The start, with S enlarged for as long as that brings its gains clearly closer. A linear fit shrinks an S of
    /// the wrong shape towards zero, and so small a centre would hold the fit back.
    fn enlarged(&self, mut start: Candidate, floor: f64) -> Candidate {
        while start.squares() > floor && !start.is_exact() {
            let theta =
                Vector::from_fn(start.theta.len(), |k| start.theta[k] * if k < self.state.len() { 3.0 } else { 1.0 });
            match self.iterate(theta).filter(|next| next.squares() < 0.97 * start.squares() - floor) {
                Some(next) => start = next,
                None => break,
            }
        }
        start
    }

    /// The barrier's centre, where the search starts: the best multiple of `start`; without one, the diagonal S that
    /// best meets the optimality condition B'P(S)·F = R·K, which is linear in the weights.
    fn centre(&self, start: Option<&Matrix>) -> Result<Vector, LinalgError> {
        let (n, r) = (self.state.size, &self.input_weight);
        let nearest = |matrix: &Matrix| self.state.matrix(&self.state.coordinates(matrix));
        let shape = start.map(|start| nearest(&start.scaled(|i| self.scales[i], |j| self.scales[j])));
        let shape = shape.filter(Matrix::is_positive_definite).unwrap_or_else(|| nearest(&Matrix::identity(n)));
        // A weight far under what the gain spends on the input would jam the barrier.
        let effort = self.terms.iter().map(|term| r.congruence(&term.gain).trace()).fold(0.0, f64::max);
        let guess = &shape * (if effort > 0.0 { effort } else { 1.0 } / shape.trace());
        let optima = self.at_observed_gains(&Cost::undiscounted(guess.clone(), r.clone()))?;
        let theta = self.coordinates(&guess, r);
        let residual = Matrix::column(&self.residual(&theta, optima.iter().map(|optimum| optimum.improvement(r))));

        let growth =
            Matrix::column(&self.residual(&theta, optima.iter().map(|optimum| optimum.along_state_weight(&guess))));
        let multiple = &guess * (1.0 - growth.inner(&residual) / growth.inner(&growth).max(1e-300)).clamp(0.1, 1e12);
        if start.is_some() || self.state.len() < n {
            return Ok(self.coordinates(&multiple, r));
        }
        let diagonal = Family::pattern(n, |_, _| false);
        let step = least_squares(&self.jacobian(&diagonal, &optima), &residual, LeastSquaresMethod::Qr)?.coefficients;
        let solved = moved(&Vector::concat(&[&guess.diagonal(), &theta[self.state.len()..]]), -1.0, step.flat());
        let linear = self.coordinates(&Matrix::from_diagonal(&solved[..n]), &self.input.matrix(&solved[n..]));
        let cost = self.cost(&linear);
        if cost.state_weight.is_positive_definite() && cost.input_weight.is_positive_definite() {
            return Ok(linear);
        }
        let padded = Vector::from_fn(n, |i| solved[i].clamp(multiple[(i, i)], 1e4 * multiple[(i, i)]));
        Ok(self.coordinates(&Matrix::from_diagonal(&padded), r))
    }

    /// The factor that gives a fitted R the trace m.
    pub(super) fn normaliser(&self, cost: &Cost) -> f64 {
        self.input_weight.trace() / cost.input_weight.trace()
    }

    fn unscaled_gain(&self, gain: &Matrix) -> Matrix {
        gain.scaled(|_| 1.0, |j| self.scales[j].recip())
    }

    fn record(&self, iterate: &Candidate) -> FitStep {
        let (mut errors, mut sizes) = (0.0, 0.0);
        for (term, lqr) in self.terms.iter().zip(&iterate.solutions) {
            errors += self.unscaled_gain(&(&lqr.gain - &term.gain)).norm().powi(2);
            sizes += self.unscaled_gain(&term.gain).norm().powi(2);
        }
        let cost = self.cost(&iterate.theta);
        FitStep {
            state_weight: self.unscaled(&cost.state_weight) * self.normaliser(&cost),
            misfit: (errors / if sizes > 0.0 { sizes } else { 1.0 }).sqrt(),
        }
    }

    fn finish(self, end: Candidate, history: Vec<FitStep>, structure: Structure) -> CostFit {
        let (FitStep { state_weight, misfit }, scaled) = (self.record(&end), self.cost(&end.theta));
        let factor = self.normaliser(&scaled);
        let unscale = |lqr: &Lqr| Lqr {
            gain: self.unscaled_gain(&lqr.gain),
            kernel: self.unscaled(&lqr.kernel) * factor,
            residual: lqr.residual,
        };
        CostFit {
            cost: Cost {
                state_weight,
                input_weight: scaled.input_weight * factor,
                cross_weight: None,
                discount: self.discount,
            },
            solutions: end.solutions.iter().map(unscale).collect(),
            structure,
            misfit,
            history,
            problem: self,
            end,
        }
    }
}
