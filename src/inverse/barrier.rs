//! Linear least squares over positive definite weights, by a log-det barrier.

use super::cone::{Cone, Frame};
use super::family::Family;
use crate::linalg::{Cholesky, LinalgError, Matrix, Vector, axpy, dot, graded_rows, triangular_factor};

/// Σ 2 log det(X + X₀) − log det X over S and R. It is least at the centre X₀, infinite outside the valid costs, and
/// pulls only gently on weights far above the centre. Its first term is replaced by a tangent, which keeps it convex.
pub(super) struct Barrier<'a> {
    cones: Both<Cone<'a>>,
    centre: Vector,
    /// The slope of that tangent.
    pull: Vector,
    precision: Precision,
    /// Z at the end of the last search.
    multipliers: Option<Both<Matrix>>,
}

/// How closely a fit is resolved.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// The least weight μ of the barrier.
    pub floor: f64,
    /// The share of a squared residual that the barrier may cost.
    pub share: f64,
}

/// The residual J·θ + offset.
pub(super) struct Linear {
    jacobian: Matrix,
    offset: Vector,
    /// The squared residual that no θ can change.
    rest: f64,
}

impl Linear {
    /// The model that gives `residual` at `theta`, reduced to no more rows than parameters.
    pub fn new(jacobian: Matrix, residual: &[f64], theta: &[f64]) -> Result<Self, LinalgError> {
        let (mut offset, p) = (Vector::from(residual), theta.len());
        axpy(&mut offset, -1.0, &jacobian.apply(theta));
        // Newton's equations cancel fatally on rows that depend on each other, as a gain's entries do.
        let graded = graded_rows(&jacobian.beside(&Matrix::column(&offset)), p);
        let offset = graded.col(p);
        let (offset, rest) = offset.split_at(p.min(offset.len()));
        let model =
            Self { jacobian: graded.block(0..offset.len(), 0..p), offset: offset.into(), rest: dot(rest, rest) };
        graded.is_finite().then_some(model).ok_or(LinalgError::NonFinite)
    }

    fn residual(&self, theta: &[f64]) -> Vector {
        let mut residual = self.jacobian.apply(theta);
        axpy(&mut residual, 1.0, &self.offset);
        residual
    }

    pub fn squares(&self, theta: &[f64]) -> f64 {
        let residual = self.residual(theta);
        dot(&residual, &residual) + self.rest
    }
}

/// `from` + `share`·`step`.
pub(super) fn moved(from: &[f64], share: f64, step: &[f64]) -> Vector {
    Vector::from_fn(from.len(), |k| from[k] + share * step[k])
}

/// Shares of a step that are tried against the boundary, longest first.
const SHARES: [f64; 14] = [0.9999, 0.999, 0.99, 0.95, 0.85, 0.7, 0.55, 0.4, 0.28, 0.18, 0.1, 0.05, 0.02, 0.005];
const MAX_STEPS: usize = 80;

/// One value for S and one for R.
type Both<T> = [T; 2];

fn both<T>(each: impl FnMut(usize) -> T) -> Both<T> {
    std::array::from_fn(each)
}

/// Newton's step towards the point of the central path with weight μ. It is `fixed` + μ·`per_weight`.
struct Newton {
    members: Both<Matrix>,
    frames: Both<Frame>,
    /// In the frames' coordinates.
    fixed: Vector,
    per_weight: Vector,
}

struct Step {
    theta: Vector,
    members: Both<Matrix>,
    multipliers: Both<Matrix>,
    /// Its squared length in the frames.
    length: f64,
}

impl<'a> Barrier<'a> {
    pub fn new(families: Both<&'a Family>, centre: &[f64], precision: Precision) -> Result<Self, LinalgError> {
        let cones = families.map(Cone::new);
        let mut barrier = Self { cones, centre: centre.into(), pull: Vector::default(), precision, multipliers: None };
        barrier.recentre(centre)?;
        Ok(barrier)
    }

    /// Takes the tangent at θ.
    pub fn recentre(&mut self, theta: &[f64]) -> Result<(), LinalgError> {
        let inverses = self.inverses(&moved(&self.centre, 1.0, theta))?.map(|inverse| inverse * 2.0);
        self.pull = self.gradient(inverses.each_ref());
        Ok(())
    }

    /// The barrier at θ; `None` outside the valid costs.
    pub fn value(&self, theta: &[f64]) -> Option<f64> {
        let [s, r] = self.split(theta);
        Some(dot(&self.pull, theta) - self.cones[0].family.log_det(s)? - self.cones[1].family.log_det(r)?)
    }

    /// The μ at which to stop for this squared residual: a misfit that remains need not be resolved to rounding.
    pub fn final_weight(&self, squares: f64) -> f64 {
        self.precision.floor.max(self.precision.share * squares / self.cones[0].family.size as f64)
    }

    fn split<'b>(&self, theta: &'b [f64]) -> Both<&'b [f64]> {
        theta.split_at(self.cones[0].family.len()).into()
    }

    fn members(&self, theta: &[f64]) -> Both<Matrix> {
        both(|i| self.cones[i].member(self.split(theta)[i]))
    }

    fn inverses(&self, theta: &[f64]) -> Result<Both<Matrix>, LinalgError> {
        let [s, r] = self.members(theta);
        Ok([self.cones[0].inverse(&s)?, self.cones[1].inverse(&r)?])
    }

    /// The gradient of Σ tr(Z·X) with respect to θ.
    fn gradient(&self, [s, r]: Both<&Matrix>) -> Vector {
        Vector::concat(&[&self.cones[0].gradient(s), &self.cones[1].gradient(r)])
    }

    fn newton(&self, model: &Linear, theta: &[f64], z: &Both<Matrix>) -> Result<Newton, LinalgError> {
        let members = self.members(theta);
        let frames = [self.cones[0].frame(&members[0], &z[0])?, self.cones[1].frame(&members[1], &z[1])?];
        let mut e = moved(&self.pull, -1.0, &self.gradient(both(|i| &frames[i].inverse)));
        let mut j = model.jacobian.clone();
        for gradient in j.flat_mut().chunks_exact_mut(theta.len()).chain([&mut *e]) {
            let (s, r) = gradient.split_at_mut(self.cones[0].family.len());
            frames[0].pull_back(s);
            frames[1].pull_back(r);
        }
        // In the frames the step minimises ‖J·x + r‖² + ‖x + μe‖², so x + μe = J'(J·J' + I)⁻¹(μJ·e − r).
        // The product J·J' is several times quicker than QR, and serves unless its pivots cancel.
        let product = j.t().gram().plus_identity(1.0);
        let is_accurate =
            |factor: &Cholesky| (0..j.rows()).all(|i| factor.lower()[(i, i)].powi(2) > 1e-9 * product[(i, i)]);
        let factor = match product.cholesky().ok().filter(is_accurate) {
            Some(factor) => factor,
            None => Cholesky::from_upper(&triangular_factor(&[&j.t().above(&Matrix::identity(j.rows()))])?),
        };
        let (residual, pushed) = (model.residual(theta), j.apply(&e));
        let targets = Matrix::from_fn(j.rows(), 2, |i, side| if side == 0 { -residual[i] } else { pushed[i] });
        let steps = factor.solve(&targets).t_mul(&j);
        let (fixed, per_weight) = (steps.row(0).into(), moved(steps.row(1), -1.0, &e));
        Ok(Newton { members, frames, fixed, per_weight })
    }

    fn step(&self, newton: &Newton, z: &Both<Matrix>, mu: f64) -> Step {
        let (x, frames) = (moved(&newton.fixed, mu, &newton.per_weight), &newton.frames);
        let [s, r] = self.split(&x);
        let theta = Vector::concat(&[&frames[0].step(s), &frames[1].step(r)]);
        let members = self.members(&theta);
        let multipliers = both(|i| &frames[i].inverse * mu - frames[i].counterpart(&members[i]) - &z[i]);
        Step { theta, members, multipliers, length: dot(&x, &x) }
    }

    /// Follows the central path of `model` down to the final weight, by a primal-dual method. `near` is the answer
    /// for an earlier model, or the centre.
    pub fn minimise(&mut self, model: &Linear, near: &[f64]) -> Result<Vector, LinalgError> {
        let size = self.cones.iter().filter(|cone| cone.family.len() > 0).map(|cone| cone.family.size).sum::<usize>();
        let on_path = |theta: &[f64], mu: f64| self.inverses(theta).map(|inverses| inverses.map(|x| x * mu));
        let (mut theta, before) = (Vector::from(near), model.squares(near));
        let mut z =
            self.multipliers.clone().map_or_else(|| on_path(near, self.final_weight(model.squares(near))), Ok)?;
        for iteration in 0..MAX_STEPS {
            let Ok(newton) = self.newton(model, &theta, &z) else { break };
            let fits = |step: &Step, share: f64| {
                let fits = |i: usize| {
                    let cone = &self.cones[i];
                    cone.holds(&newton.members[i], share, &step.members[i])
                        && cone.holds(&z[i], share, &step.multipliers[i])
                };
                fits(0) && fits(1)
            };
            let reach = |step: &Step| SHARES.into_iter().find(|&share| fits(step, share)).unwrap_or(0.0);
            let mu = dot(&self.gradient(z.each_ref()), &theta) / size as f64;
            // A later model is only an approximation, and need not be solved to more than a share of what it gains.
            let squares = model.squares(&theta);
            let gained = if self.multipliers.is_some() { before - squares } else { 0.0 };
            let last = self.final_weight(squares.max(10.0 * gained));
            // Mehrotra's rule: the farther a step towards μ = 0 gets, the more μ may fall.
            let target = match mu > 10.0 * last && iteration > 0 {
                true => last.max(mu * (1.0 - reach(&self.step(&newton, &z, 0.0))).powi(2).clamp(1e-5, 0.5)),
                false => last,
            };
            let step = self.step(&newton, &z, target);
            let is_whole = fits(&step, 1.0 + 0.2 * (target / mu).min(1.0));
            let share = if is_whole { 1.0 } else { 0.9 * reach(&step) };
            if iteration == 0 && share < 0.2 {
                // From near the boundary a long way takes many short steps, so move inside and climb the path.
                theta = moved(near, 0.02, &self.centre);
                z = on_path(&theta, last.max(0.03 * model.squares(&theta) / size as f64))?;
                continue;
            }
            theta = moved(&theta, share, &step.theta);
            (0..2).for_each(|i| z[i].add_scaled(share, &step.multipliers[i]));
            if share == 0.0 || is_whole && target == last && mu < 2.0 * last && step.length < last {
                break;
            }
        }
        self.multipliers = Some(z);
        Ok(theta)
    }
}
