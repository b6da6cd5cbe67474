//! The algebraic Riccati equation: solve, polish, verify, or say why there is no answer.

use super::{Cost, Domain, Lyapunov, MAX_STATES, Plant, doubling};
use crate::linalg::{Dense, Dims, Matrix, Size, by_size};

/// A residual at rounding level, which polishing would not improve.
const POLISHED: f64 = 2e-14;
/// The largest residual of an answer.
const ACCEPTED: f64 = 1e-8;
/// Far from the solution a step only halves the gain's error.
const NEWTON_STEPS: usize = 40;
/// A loop that takes 2¹⁰ steps to decay may owe its stability to rounding.
const SLOW: i32 = 10;

/// A verified solution of the linear-quadratic problem.
#[derive(Debug, Clone, PartialEq)]
pub struct Lqr {
    /// K, for u = −K·x. It stabilises the discounted plant; with γ < 1 the real loop may still be unstable.
    pub gain: Matrix,
    /// P: the cost from x is x'P·x.
    pub kernel: Matrix,
    /// The Riccati equation's largest residual, each entry relative to the terms of its two states.
    pub residual: f64,
}

/// Why a linear-quadratic problem has no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum RiccatiError {
    /// The matrices do not fit together.
    #[error("{name} must be {}×{}, but is {}×{}", expected.0, expected.1, found.0, found.1)]
    Shape {
        /// Which matrix.
        name: &'static str,
        /// The shape that A and B imply.
        expected: (usize, usize),
        /// The shape given.
        found: (usize, usize),
    },
    /// A number is NaN or infinite, or the discount is outside (0, 1].
    #[error("the plant and the weights must be finite, and the discount in (0, 1]")]
    InvalidNumber,
    /// No input reaches an unstable mode.
    #[error(
        "the plant is not stabilisable: the mode at {} is not controllable. Check b, or add an input that reaches it",
        complex(*.0)
    )]
    NotStabilisable((f64, f64)),
    /// A mode on the stability boundary costs nothing, so the optimum leaves it there.
    #[error(
        "no stabilising solution exists: the mode at {} is on the stability boundary and costs nothing. \
         Give its states some weight, or use a discount",
        complex(*.0)
    )]
    UnpenalisedMarginalMode((f64, f64)),
    /// The weights are indefinite, and the equation has no real stabilising solution.
    #[error(
        "no real solution exists that stabilises the plant: the weights are indefinite, so the cost is unbounded \
         below. Use a positive semidefinite state weight and a positive definite input weight"
    )]
    NoRealSolution,
    /// Nothing that was found passed the checks.
    #[error(
        "no solution could be verified: the problem is singular, or too ill-conditioned for double precision. \
         Use a positive definite input weight, and units in which the states are of similar size"
    )]
    Unverified,
}

fn complex((re, im): (f64, f64)) -> String {
    let rounded = |value: f64| (value * 1e6).round() / 1e6 + 0.0;
    if rounded(im) == 0.0 { format!("{}", rounded(re)) } else { format!("{} ± {}i", rounded(re), rounded(im).abs()) }
}

/// The gain that minimises `cost` on `plant`, with the stabilising solution of the Riccati equation.
///
/// The answer's residual and stability are checked. Singular and indefinite weights are allowed wherever a
/// stabilising solution exists; if R + B'P·B is then indefinite, the gain is a saddle point and not a minimum.
///
/// ```
/// use limbic::control::{Cost, Plant, lqr};
/// use limbic::linalg::Matrix;
///
/// let integrator = Plant::discrete(Matrix::from([[1.0]]), Matrix::from([[1.0]]));
/// let cost = Cost { input_weight: Matrix::from([[2.0]]), ..Cost::identity(1, 1) };
/// assert!((lqr(&integrator, &cost)?.gain[(0, 0)] - 0.5).abs() < 1e-14);
/// # Ok::<(), limbic::control::RiccatiError>(())
/// ```
pub fn lqr(plant: &Plant, cost: &Cost) -> Result<Lqr, RiccatiError> {
    validate(plant, cost)?;
    let plant = plant.discounted(cost.discount);
    let equation = Equation { plant: &plant, cost };
    let (found, is_routine) = match equation.solve_directly() {
        Some(found) => (found, true),
        None => (equation.solve_from_shifts()?, false),
    };
    if (is_routine && found.slowness < SLOW) || equation.survives_rounding(&found) {
        Ok(found.solution)
    } else {
        Err(equation.diagnose())
    }
}

impl Lqr {
    /// [`lqr`] for a cost that is known to be valid and positive definite, and a caller that needs no reason: it
    /// skips the search for a start and the diagnosis, which cost many times the solution.
    pub(crate) fn of_definite(plant: &Plant, cost: &Cost) -> Option<Self> {
        Equation { plant: &plant.discounted(cost.discount), cost }.solve_directly().map(|found| found.solution)
    }
}

fn validate(plant: &Plant, cost: &Cost) -> Result<(), RiccatiError> {
    let (n, m) = (plant.states().max(1), plant.inputs().max(1));
    let required = [
        ("a", Some(&plant.a), (n, n)),
        ("b", Some(&plant.b), (n, m)),
        ("state_weight", Some(&cost.state_weight), (n, n)),
        ("input_weight", Some(&cost.input_weight), (m, m)),
        ("cross_weight", cost.cross_weight.as_ref(), (n, m)),
    ];
    for (name, matrix, expected) in required {
        match matrix {
            Some(matrix) if matrix.shape() != expected => {
                return Err(RiccatiError::Shape { name, expected, found: matrix.shape() });
            }
            Some(matrix) if !matrix.is_finite() => return Err(RiccatiError::InvalidNumber),
            _ => {}
        }
    }
    if cost.discount > 0.0 && cost.discount <= 1.0 { Ok(()) } else { Err(RiccatiError::InvalidNumber) }
}

/// An undiscounted Riccati equation.
pub(super) struct Equation<'a> {
    pub plant: &'a Plant,
    pub cost: &'a Cost,
}

/// A verified solution, and the [slowness](Plant::slowness) of its loop.
struct Found {
    solution: Lqr,
    slowness: i32,
}

/// The equation for X in P = P₀ + X. It has the same form, with these weights.
struct Shifted<Z: Size> {
    s: Dense<Z::N, Z::N>,
    r: Dense<Z::M, Z::M>,
    cross: Dense<Z::N, Z::M>,
    /// Per state, the size of the terms that cancel in `s`.
    magnitude: Dense<Z::One, Z::N>,
}

impl Equation<'_> {
    fn solve_directly(&self) -> Option<Found> {
        let Cost { state_weight, input_weight, cross_weight, .. } = self.cost;
        self.polish(doubling::limit(self.plant, state_weight, input_weight, cross_weight.as_ref())?)
    }

    /// Doubling from zero needs R⁻¹, and ignores an unstable mode that costs nothing. From P₀ = c·I it does neither.
    fn solve_from_shifts(&self) -> Result<Found, RiccatiError> {
        let weights = [self.cost.state_weight.norm(), self.cost.input_weight.norm() / self.plant.b.norm().powi(2), 1.0];
        let found = [0.73, 1.3e3, 0.9e-3, 1.1e6]
            .into_iter()
            .flat_map(|factor| weights.map(|weight| factor * weight))
            .filter(|shift| shift.is_normal())
            .find_map(|shift| self.polish(self.restart(&(Matrix::identity(self.plant.states()) * shift))?))
            .or_else(|| [1e4, 1e8, 1e12].into_iter().find_map(|factor| self.solve_from_dearer_inputs(factor)));
        // The recursion also creeps towards a loop on the boundary, which is no answer.
        match found {
            Some(found) if found.slowness < SLOW => Ok(found),
            Some(found) => self.unpenalised_marginal_mode().map_or(Ok(found), Err),
            None => Err(self.diagnose()),
        }
    }

    /// Nearly free inputs spread the loop's rates too widely for doubling, but not for Newton's method.
    fn solve_from_dearer_inputs(&self, factor: f64) -> Option<Found> {
        let Cost { state_weight, input_weight, cross_weight, .. } = self.cost;
        self.polish(doubling::limit(self.plant, state_weight, &(input_weight * factor), cross_weight.as_ref())?)
    }

    #[inline(always)]
    fn shifted<Z: Size>(&self, size: Z, kernel: &Matrix) -> Shifted<Z> {
        let (Dims { n, m, one, .. }, Plant { a, b, domain }, cost) = (size.dims(), self.plant, self.cost);
        let (a, b, p, r) = (a.sized(n, n), b.sized(n, m), kernel.sized(n, n), cost.input_weight.sized(m, m));
        let pa = &p * &a;
        let (flow, r, mut cross) = match domain {
            Domain::Discrete => (a.t_mul(&pa), p.congruence(&b) + r, pa.t_mul(&b)),
            Domain::Continuous => (pa.symmetrised() * 2.0, r, &p * b),
        };
        let magnitude = Dense::from_fn(one, n, |_, i| {
            let own = match domain {
                Domain::Discrete => p[(i, i)].abs(),
                Domain::Continuous => (0..a.rows()).map(|j| (p[(i, j)] * a[(j, i)]).abs()).sum(),
            };
            flow[(i, i)].abs() + own + cost.state_weight[(i, i)].abs()
        });
        let s = if *domain == Domain::Discrete { flow - p } else { flow } + cost.state_weight.sized(n, n);
        if let Some(weight) = &cost.cross_weight {
            cross += &weight.sized(n, m);
        }
        Shifted { s, r, cross, magnitude }
    }

    fn restart(&self, p: &Matrix) -> Option<Matrix> {
        let Shifted { s, r, cross, .. } = self.shifted(self.plant.b.shape(), p);
        Some(doubling::limit(self.plant, &s, &r, Some(&cross))? + p)
    }

    /// A candidate with its residual, and the defect that it leaves in the equation.
    fn measure(&self, kernel: Matrix) -> Option<(Lqr, Matrix)> {
        by_size!(self.plant.b.shape(), |size| {
            let Shifted { s, r, cross, magnitude } = self.shifted(size, &kernel);
            let gain = r.solve(&cross.t()).ok()?;
            let saved = cross * &gain;
            // A state that costs nothing has no size of its own, and holds the others' rounding errors.
            let floor = 1e-8 * magnitude.flat().iter().fold(1e-290, |largest: f64, &size| largest.max(size));
            let mut scale = magnitude;
            for (i, entry) in scale.flat_mut().iter_mut().enumerate() {
                *entry = (*entry + saved[(i, i)].abs() + floor).sqrt().recip();
            }
            let defect = s - saved;
            let relative = defect.scaled(|i| scale[(0, i)], |j| scale[(0, j)]);
            let residual = relative.flat().iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
            relative.is_finite().then(|| (Lqr { gain: gain.to_matrix(), kernel, residual }, defect.to_matrix()))
        })
    }

    /// Newton's method, P ← P + Lyapunov(A − B·K, defect), until rounding stops its progress; then the checks.
    fn polish(&self, kernel: Matrix) -> Option<Found> {
        let (mut best, mut defect) = self.measure(kernel)?;
        for _ in 0..NEWTON_STEPS {
            if best.residual <= POLISHED {
                break;
            }
            let lyapunov = Lyapunov::new(&self.plant.closed_loop(&best.gain), self.plant.domain)?;
            let (next, next_defect) = self.measure(lyapunov.solve(&defect) + &best.kernel)?;
            if best.residual <= ACCEPTED && next.residual > 0.5 * best.residual {
                best = if next.residual < best.residual { next } else { best };
                break;
            }
            (best, defect) = (next, next_defect);
        }
        let slowness = self.plant.slowness(&best.gain)?;
        (best.residual <= ACCEPTED).then_some(Found { solution: best, slowness })
    }

    /// Whether a problem that differs only in its last digits has much the same answer. If not, rounding has given
    /// a mode the weight or the input that it lacks, and the answer is an accident. This test is free of units.
    fn survives_rounding(&self, found: &Found) -> bool {
        let nudge = |i: usize, j: usize| 1.0 + 1e-14 * ((i * MAX_STATES + j + 1) as f64).powi(2).sin();
        let nudged = |m: &Matrix| Matrix::from_fn(m.rows(), m.cols(), |i, j| m[(i, j)] * nudge(i, j));
        let plant = Plant { a: nudged(&self.plant.a), b: nudged(&self.plant.b), domain: self.plant.domain };
        let mut cost = self.cost.clone();
        let (sizes, share) = (
            self.shifted(self.plant.b.shape(), &found.solution.kernel).magnitude,
            1e-13 + 100.0 * found.solution.residual,
        );
        (0..plant.states()).for_each(|i| cost.state_weight[(i, i)] += share * sizes[(0, i)]);
        let margin = |found: &Found| 1.0 - self.plant.closed_loop_radius(&found.solution.gain);
        let neighbour = Equation { plant: &plant, cost: &cost };
        neighbour.solve_directly().or_else(|| neighbour.solve_from_shifts().ok()).is_some_and(|other| {
            let is_close = other.solution.kernel.relative_error(&found.solution.kernel) < 0.1;
            is_close && margin(&other) < 1.5 * margin(found)
        })
    }
}
