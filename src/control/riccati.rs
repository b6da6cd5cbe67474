//! The algebraic Riccati equation: solve, polish, verify, or say why there is no answer.

use super::{Cost, Domain, Plant, doubling};
use crate::linalg::{LinalgError, Matrix, Vector};

/// A residual at rounding level, which polishing would not improve.
const POLISHED: f64 = 2e-14;
/// The largest residual of an answer.
const ACCEPTED: f64 = 1e-8;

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
    match equation.solve_directly() {
        Some(solution) => Ok(solution),
        None => equation.solve_from_shifts(),
    }
}

impl Lqr {
    /// [`lqr`] for a cost that is known to be valid and positive definite, and a caller that needs no reason: it
    /// skips the search for a start and the diagnosis, which cost many times the solution.
    pub(crate) fn of_definite(plant: &Plant, cost: &Cost) -> Option<Self> {
        Equation { plant: &plant.discounted(cost.discount), cost }.solve_directly()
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

/// The gain that is best for one step when x'P·x follows, (R + B'P·B)⁻¹B'P·A, and that R + B'P·B.
pub(crate) fn greedy_gain(plant: &Plant, r: &Matrix, p: &Matrix) -> Result<(Matrix, Matrix), LinalgError> {
    let bp = plant.b.t_mul(p);
    let l = &bp * &plant.b + r;
    Ok((l.solve(&(bp * &plant.a))?, l))
}

/// The S for which P solves the discrete Riccati equation, P − A'P·(A − B·K), given P's greedy gain K.
pub(crate) fn inverse_riccati(plant: &Plant, p: &Matrix, k: &Matrix) -> Matrix {
    (p - plant.a.t_mul(&(p * plant.closed_loop(k)))).symmetrised()
}

/// An undiscounted Riccati equation.
struct Equation<'a> {
    plant: &'a Plant,
    cost: &'a Cost,
}

/// The equation for X in P = P₀ + X. It has the same form, with these weights.
struct Shifted {
    s: Matrix,
    r: Matrix,
    cross: Matrix,
    /// Per state, the size of the terms that cancel in `s`.
    magnitude: Vector,
}

impl Equation<'_> {
    fn solve_directly(&self) -> Option<Lqr> {
        let Cost { state_weight, input_weight, cross_weight, .. } = self.cost;
        self.polish(doubling::limit(self.plant, state_weight, input_weight, cross_weight.as_ref())?)
    }

    /// Doubling from zero needs R⁻¹, and ignores an unstable mode that costs nothing. From P₀ = c·I it does neither.
    fn solve_from_shifts(&self) -> Result<Lqr, RiccatiError> {
        let weights = [self.cost.state_weight.norm(), self.cost.input_weight.norm() / self.plant.b.norm().powi(2), 1.0];
        let found = [0.73, 1.3e3, 0.9e-3, 1.1e6]
            .into_iter()
            .flat_map(|factor| weights.map(|weight| factor * weight))
            .filter(|shift| shift.is_normal())
            .find_map(|shift| self.polish(self.restart(&(Matrix::identity(self.plant.states()) * shift))?));
        // The recursion also creeps towards a loop on the boundary, which is no answer.
        let creeping = |solution: &Lqr| self.plant.closed_loop_radius(&solution.gain) > 1.0 - 1e-3;
        match found {
            Some(solution) if !creeping(&solution) => Ok(solution),
            Some(solution) => self.unpenalised_marginal_mode().map_or(Ok(solution), Err),
            None => Err(self.diagnose()),
        }
    }

    fn shifted(&self, p: &Matrix) -> Shifted {
        let (Plant { a, b, domain }, cost) = (self.plant, self.cost);
        let pa = p * a;
        let (flow, r, cross) = match domain {
            Domain::Discrete => (a.t_mul(&pa), p.congruence(b) + &cost.input_weight, pa.t_mul(b)),
            Domain::Continuous => (pa.symmetrised() * 2.0, cost.input_weight.clone(), p * b),
        };
        let magnitude = Vector::from_fn(a.rows(), |i| {
            let own = match domain {
                Domain::Discrete => p[(i, i)].abs(),
                Domain::Continuous => (0..a.rows()).map(|j| (p[(i, j)] * a[(j, i)]).abs()).sum(),
            };
            flow[(i, i)].abs() + own + cost.state_weight[(i, i)].abs()
        });
        let s = if *domain == Domain::Discrete { flow - p } else { flow } + &cost.state_weight;
        Shifted { s, r, cross: cost.cross_weight.as_ref().map_or(cross.clone(), |n| cross + n), magnitude }
    }

    fn restart(&self, p: &Matrix) -> Option<Matrix> {
        let Shifted { s, r, cross, .. } = self.shifted(p);
        Some(doubling::limit(self.plant, &s, &r, Some(&cross))? + p)
    }

    fn measure(&self, kernel: Matrix) -> Option<Lqr> {
        let Shifted { s, r, cross, magnitude } = self.shifted(&kernel);
        let gain = r.solve(&cross.t()).ok()?;
        let saved = cross * &gain;
        // A state that costs nothing has no size of its own, and holds the others' rounding errors.
        let floor = 1e-8 * magnitude.iter().fold(1e-290, |largest: f64, &size| largest.max(size));
        let scale = Vector::from_fn(s.rows(), |i| (magnitude[i] + saved[(i, i)].abs() + floor).sqrt().recip());
        let relative = (s - saved).scaled(|i| scale[i], |j| scale[j]);
        let residual = relative.flat().iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
        relative.is_finite().then_some(Lqr { gain, kernel, residual })
    }

    /// Restarting from a near-solution corrects its error, as a Newton step would.
    fn polish(&self, kernel: Matrix) -> Option<Lqr> {
        let mut best = self.measure(kernel)?;
        for _ in 0..4 {
            if best.residual <= POLISHED {
                break;
            }
            match self.restart(&best.kernel).and_then(|kernel| self.measure(kernel)) {
                Some(next) if next.residual < best.residual => {
                    let stagnant = next.residual > 0.1 * best.residual || next.residual < 50.0 * POLISHED;
                    best = next;
                    if stagnant {
                        break;
                    }
                }
                _ => break,
            }
        }
        (best.residual <= ACCEPTED && self.plant.is_stabilised_by(&best.gain)).then_some(best)
    }

    fn diagnose(&self) -> RiccatiError {
        let unreached = self.hidden_mode(&self.plant.a.t(), &self.plant.b.t(), |growth| growth > -1e-7);
        let convex = self.cost.joint_weight().is_positive_semidefinite();
        (unreached.map(RiccatiError::NotStabilisable))
            .or_else(|| self.unpenalised_marginal_mode())
            .unwrap_or(if convex { RiccatiError::Unverified } else { RiccatiError::NoRealSolution })
    }

    fn unpenalised_marginal_mode(&self) -> Option<RiccatiError> {
        let feedforward = self.cost.cross_weight.as_ref().and_then(|n| self.cost.input_weight.solve(&n.t()).ok());
        let k = feedforward.unwrap_or_else(|| Matrix::zeros(self.plant.inputs(), self.plant.states()));
        self.hidden_mode(&self.plant.closed_loop(&k), &self.cost.under(&k), |growth| growth.abs() < 1e-7)
            .map(RiccatiError::UnpenalisedMarginalMode)
    }

    /// An eigenvalue of `a` whose growth rate is `suspect` and whose eigenvector `c` does not see (Hautus's test).
    fn hidden_mode(&self, a: &Matrix, c: &Matrix, suspect: impl Fn(f64) -> bool) -> Option<(f64, f64)> {
        let (n, size) = (a.rows(), a.norm().max(1e-300));
        let c = c * c.norm().max(1e-300).recip();
        let (zero, discount) = (Matrix::zeros(c.rows(), n), self.cost.discount);
        let (re, im) = a.eigenvalues().ok()?.into_iter().find(|&(re, im)| {
            let growth = if self.plant.domain == Domain::Discrete { re.hypot(im) - 1.0 } else { re / size };
            im >= 0.0 && suspect(growth) && {
                // The real form of the complex matrix [A − λI; C].
                let (real, imaginary) =
                    (a.clone().plus_identity(-re) * size.recip(), Matrix::identity(n) * (im / size));
                let pencil = real.beside(&imaginary).above(&(-imaginary).beside(&real));
                let pencil = pencil.above(&c.beside(&zero)).above(&zero.beside(&c));
                pencil.singular().is_ok_and(|(values, _)| values[2 * n - 1] < 1e-9)
            }
        })?;
        Some(match self.plant.domain {
            Domain::Discrete => (re / discount.sqrt(), im / discount.sqrt()),
            Domain::Continuous => (re - discount.ln() / 2.0, im),
        })
    }
}
