//! Regression on states that carry sensor noise of unknown size.
//!
//! The logged state is y = x + v, where v has covariance V and keeps the share ρ of itself from step to step. The
//! residual of t = Θ·X + ε then has the moments E[ε·s'] = L·V·D', where L says how v enters ε and D how it enters s.
//! For any V, the moments with X give Θ. Those with the earlier samples are left over, and give V and ρ.

use serde::Serialize;

use super::moments::LAGS;
use super::regression::{Coefficients, Regression, ridged_inverse, whitener};
use super::uncertainty::{moment_p_value, p_value};
use crate::linalg::{LinalgError, Matrix, Vector, dot};

/// The level at which a richer kind of noise is taken up. A false alarm only costs precision.
pub(super) const EXTEND: f64 = 0.01;
/// Correlated noise has n(n+1)/2 parameters, whose fit takes time in n⁶.
const MAX_CORRELATED_STATES: usize = 24;
/// Noise may explain no more than the rest of any direction's variance.
const LEAST_SIGNAL: f64 = 0.02;
const MAX_MEMORY: f64 = 0.97;

/// The noise on the logged states, as estimated.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SensorNoise {
    /// Its covariance; diagonal unless the samples show that the sensors' noises are correlated, or a given plant
    /// lets all of it be measured.
    pub covariance: Matrix,
    /// Its correlation from one step to the next; 0 unless the samples show that it is coloured.
    pub memory: f64,
}

/// The sensor noise that a regression's left-over moments show.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct NoiseFit {
    pub noise: SensorNoise,
    pub kind: Kind,
    /// One row per block, with its part of the error in the noise's parameters.
    pub deviations: Matrix,
    /// The left-over moments' squared length, roughly in units of χ².
    pub misfit: f64,
    /// The probability of such a misfit if the noise is of the kind fitted.
    pub p_value: f64,
}

impl NoiseFit {
    /// How many extensions of independent white noise were needed.
    pub fn extensions(&self) -> u8 {
        u8::from(self.kind.correlated) + u8::from(self.kind.coloured)
    }

    /// Whether any sensor's noise is clearly more than none.
    pub fn is_significant(&self) -> bool {
        let variances = self.noise.covariance.diagonal();
        variances
            .iter()
            .enumerate()
            .any(|(i, &variance)| variance > 3.0 * Matrix::column(&self.deviations.col(i)).norm())
    }

    /// The standard error of left'·V·right.
    fn standard_error(&self, left: &[f64], right: &[f64]) -> f64 {
        let entries = self.kind.entries(left.len());
        let slopes = entry_slopes(&Matrix::column(left).t(), &Matrix::column(right), &entries);
        (self.deviations.block(0..self.deviations.rows(), 0..entries.len()) * slopes).norm()
    }
}

/// A regression with the sensor noise taken out.
pub(super) struct Corrected {
    pub coefficients: Coefficients,
    /// Per regressor, the variance that it has to itself without the noise, in standard errors of that correction.
    pub signal: Vector,
}

/// A regression, and the gain through which the sensor noise reached the input, if it did.
pub(super) struct NoisyRegression<'a> {
    pub regression: &'a Regression<'a>,
    pub feedback: Option<&'a Matrix>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Kind {
    pub correlated: bool,
    pub coloured: bool,
}

/// The regression at one value of the noise.
struct Point {
    noise: SensorNoise,
    theta: Matrix,
    /// Takes a change in E[ε·s'] to the change in Θ.
    to_theta: Matrix,
    /// With `row_weight` on the left, takes it to the change in the whitened left-over moments.
    to_leftover: Matrix,
    row_weight: Matrix,
    /// The regressors' covariance without the noise.
    signal: Matrix,
    /// The whitened left-over moments, as one row.
    leftover: Matrix,
}

/// Per parameter of the noise, one row of how Θ and the left-over moments change with it.
struct Slopes {
    theta: Matrix,
    leftover: Matrix,
}

impl Kind {
    /// Whether correlated noise is fitted for so many states.
    pub fn can_correlate(n: usize) -> bool {
        (2..=MAX_CORRELATED_STATES).contains(&n)
    }

    /// The entries of V that are fitted, diagonal first.
    pub fn entries(self, n: usize) -> Vec<(usize, usize)> {
        let below = (0..if self.correlated { n } else { 0 }).flat_map(|i| (0..i).map(move |j| (i, j)));
        (0..n).map(|i| (i, i)).chain(below).collect()
    }
}

impl NoisyRegression<'_> {
    /// Fits the simplest kind of noise that the samples do not contradict.
    pub fn fit(&self, least_squares: &Matrix) -> Result<NoiseFit, LinalgError> {
        let n = self.regression.moments.states();
        let none = |memory| SensorNoise { covariance: Matrix::zeros(n, n), memory };
        let mut kind = Kind::default();
        let mut point = self.descend(self.at(none(0.0), least_squares)?, kind)?;
        loop {
            let slopes = self.slopes(&point, kind);
            let deviations = self.regression.deviations(
                &point.theta,
                &self.regression.explanatory(),
                Some(&point.row_weight),
                &point.to_leftover,
            );
            let Some(richer) = self.richer_kind(&point, kind, &slopes.leftover, &deviations)? else {
                let mut absorbed = along(&slopes.leftover, &deviations)?;
                let unexplained = &point.leftover - along(&slopes.leftover, &point.leftover)? * &slopes.leftover;
                let p_value = moment_p_value(
                    unexplained.flat(),
                    &(deviations - &absorbed * &slopes.leftover),
                    self.regression.moments.rows,
                );
                absorbed.set_block(0, 0, &self.bias(&point, kind, &slopes.leftover)?);
                return Ok(NoiseFit {
                    p_value,
                    misfit: point.leftover.norm().powi(2) * self.regression.moments.rows as f64,
                    deviations: -absorbed,
                    noise: point.noise,
                    kind,
                });
            };
            kind = richer;
            if kind.coloured {
                // The misfit has several minima in ρ.
                let white = Kind { coloured: false, ..kind };
                let starts =
                    [0.3, 0.6, 0.8, 0.9].map(|memory| self.descend(self.at(none(memory), least_squares)?, white));
                let closer = |a: Point, b: Point| if b.leftover.norm() < a.leftover.norm() { b } else { a };
                point = starts.into_iter().flatten().fold(point, closer);
            }
            point = self.descend(point, kind)?;
        }
    }

    /// L and D, for the columns from X on.
    pub fn loadings(&self, theta: &Matrix, memory: f64) -> (Matrix, Matrix) {
        let moments = self.regression.moments;
        let (n, m) = (moments.states(), moments.inputs());
        let on_state = theta.block(0..theta.rows(), theta.cols() - n..theta.cols());
        let left = Matrix::from_fn(theta.rows(), n, |i, j| if i == j { memory } else { 0.0 }) - &on_state;
        let now = match self.feedback {
            None => Matrix::zeros(m, n).above(&Matrix::identity(n)),
            Some(gain) => {
                // Noise that lasts has already moved the state through the loop: E[y·v'] = (I − ρF)⁻¹(I − ρA)·V.
                let closed = &on_state - theta.block(0..n, 0..m) * gain;
                let echo = (closed * -memory).plus_identity(1.0).solve(&(on_state * -memory).plus_identity(1.0));
                let echo = echo.unwrap_or_else(|_| Matrix::identity(n));
                (-(gain * &echo)).above(&echo)
            }
        };
        let skipped = n + m - theta.cols();
        let fading: [f64; LAGS + 1] = std::array::from_fn(|lag| memory.powi(lag as i32) * moments.lag_shares[lag]);
        let mut right = Matrix::zeros(self.regression.explanatory().len(), n);
        for (row, i) in (skipped..(LAGS + 1) * (n + m)).enumerate() {
            crate::linalg::axpy(right.row_mut(row), fading[i / (n + m)], now.row(i % (n + m)));
        }
        if moments.instruments() != moments.past() {
            right.set_block(right.rows() - n, 0, &(Matrix::identity(n) * (1.0 - moments.lag_shares[1])));
        }
        (left, right)
    }

    /// The part of E[ε·s'] that `noise` does not account for, over the columns from X on.
    pub fn unexplained_moment(&self, theta: &Matrix, noise: &SensorNoise) -> Matrix {
        let (left, right) = self.loadings(theta, noise.memory);
        self.regression.residual_moment(theta, &self.regression.moments.total, &self.regression.explanatory())
            - (left * &noise.covariance).mul_t(&right)
    }

    /// `near` is a Θ close to the result. An error means that the noise would exceed the signal.
    fn at(&self, noise: SensorNoise, near: &Matrix) -> Result<Point, LinalgError> {
        let Regression { moments, targets, regressors } = self.regression;
        let (columns, n, p) = (self.regression.explanatory(), moments.states(), regressors.len());
        let spread = noise.covariance.mul_t(&self.loadings(near, noise.memory).1);
        let clean_x = moments.block(regressors, &columns) - Matrix::zeros(p - n, columns.len()).above(&spread);
        let clean_t = moments.block(targets, &columns)
            - (&spread * noise.memory).above(&Matrix::zeros(targets.len() - n, columns.len()));
        let (signal, raw) = (clean_x.block(0..p, 0..p), moments.block(regressors, regressors));
        let (inverse, signal) = (signal.inverse()?, signal.symmetrised());
        (&signal - raw * LEAST_SIGNAL).cholesky()?;
        let theta = clean_t.block(0..targets.len(), 0..p) * &inverse;
        let past = columns.len() - p;
        let unexplained = (-(&inverse * clean_x.block(0..p, p..p + past))).above(&Matrix::identity(past));
        let instruments = moments.block(&columns, &columns).congruence(&unexplained);
        let to_leftover =
            unexplained.mul_t(&whitener(&instruments, &moments.block(&moments.instruments(), &moments.instruments()))?);
        let row_weight = self.regression.residual_covariance(&theta).cholesky()?.inverse_lower();
        let leftover = &row_weight * (clean_t - &theta * clean_x) * &to_leftover;
        Ok(Point {
            leftover: Matrix::from_flat(1, leftover.flat().len(), leftover.flat()),
            to_theta: inverse.above(&Matrix::zeros(past, p)),
            noise,
            theta,
            to_leftover,
            row_weight,
            signal,
        })
    }

    fn slopes(&self, point: &Point, kind: Kind) -> Slopes {
        let SensorNoise { covariance, memory } = &point.noise;
        let entries = kind.entries(covariance.rows());
        let (left, right) = self.loadings(&point.theta, *memory);
        let mut slopes = Slopes {
            theta: entry_slopes(&left, &right.t_mul(&point.to_theta), &entries),
            leftover: entry_slopes(&(&point.row_weight * &left), &right.t_mul(&point.to_leftover), &entries),
        };
        if kind.coloured {
            const STEP: f64 = 1e-6;
            let (next_left, next_right) = self.loadings(&point.theta, memory + STEP);
            let change =
                ((left * covariance).mul_t(&right) - (next_left * covariance).mul_t(&next_right)) * STEP.recip();
            let row = |matrix: Matrix| Matrix::from_flat(1, matrix.flat().len(), matrix.flat());
            slopes.theta = slopes.theta.above(&row(&change * &point.to_theta));
            slopes.leftover = slopes.leftover.above(&row(&point.row_weight * change * &point.to_leftover));
        }
        slopes
    }

    /// Gauss-Newton on the left-over moments, with variances kept at or above zero.
    fn descend(&self, mut point: Point, kind: Kind) -> Result<Point, LinalgError> {
        let n = point.noise.covariance.rows();
        let entries = kind.entries(n);
        for _ in 0..25 {
            let slopes = self.slopes(&point, kind).leftover;
            let step = bounded_step(&slopes, &point.leftover, &point.noise.covariance.diagonal())?;
            let length = step.t_mul(&slopes).norm() * (self.regression.moments.rows as f64).sqrt();
            if length < 0.05 {
                break;
            }
            let moved = |share: f64| {
                let mut noise = point.noise.clone();
                for (&(i, j), change) in entries.iter().zip(step.flat()) {
                    noise.covariance[(i, j)] += share * change;
                    noise.covariance[(j, i)] = noise.covariance[(i, j)];
                }
                let change = step.flat().get(entries.len()).map_or(0.0, |change| share * change);
                noise.memory = (noise.memory + change).clamp(0.0, MAX_MEMORY);
                // Θ grows as the inverse of the signal, so a step that takes most of it overshoots. The misfit may
                // rise a little, because its weights move too.
                let is_safe = |next: &Point| {
                    next.leftover.norm() < 1.3 * point.leftover.norm()
                        && (&next.signal - &point.signal * 0.5).is_positive_definite()
                };
                self.at(noise, &point.theta).ok().filter(is_safe)
            };
            match [1.0, 0.5, 0.25, 0.1].into_iter().find_map(moved) {
                Some(next) => point = next,
                None => break,
            }
        }
        Ok(point)
    }

    /// How far, to first order, the noise's parameters fall short because the same rows give both the moments and their
    /// slopes. It pulls towards least squares, and matters where the earlier samples are weak instruments. It is
    /// doubled, because just there much of the slopes is noise, and the first order falls short too.
    fn bias(&self, point: &Point, kind: Kind, slopes: &Matrix) -> Result<Matrix, LinalgError> {
        let (left, right) = self.loadings(&point.theta, point.noise.memory);
        let (p, n) = (point.theta.cols(), left.cols());
        let share = point.to_leftover.cols() as f64 / self.regression.moments.rows as f64;
        let reach = right.t_mul(&point.to_theta) * right.block(0..p, 0..n);
        let pull = ((&point.row_weight * left).gram() * &point.noise.covariance).mul_t(&reach) * (2.0 * share);
        let entries = kind.entries(n);
        let gradient = |k: usize| {
            entries.get(k).map_or(0.0, |&(i, j)| if i == j { pull[(i, i)] } else { pull[(i, j)] + pull[(j, i)] })
        };
        Ok(Matrix::from_fn(1, slopes.rows(), |_, k| gradient(k)) * inverse_products(slopes)?)
    }

    /// The extension of `kind` that the left-over moments call for most, by score tests.
    fn richer_kind(
        &self,
        point: &Point,
        kind: Kind,
        slopes: &Matrix,
        deviations: &Matrix,
    ) -> Result<Option<Kind>, LinalgError> {
        let n = point.noise.covariance.rows();
        let test = |memory: f64, entries: &[(usize, usize)]| {
            let (left, right) = self.loadings(&point.theta, memory);
            let extra = entry_slopes(&(&point.row_weight * left), &right.t_mul(&point.to_leftover), entries);
            let novel = &extra - along(slopes, &extra)? * slopes;
            let basis = whitener(&novel.mul_t(&novel), &(extra.mul_t(&extra) * 1e3))? * novel;
            Ok::<_, LinalgError>(p_value(point.leftover.mul_t(&basis).flat(), &deviations.mul_t(&basis)))
        };
        let (correlated, coloured) = (Kind { correlated: true, ..kind }, Kind { coloured: true, ..kind });
        let correlation = match !kind.correlated && Kind::can_correlate(n) {
            true => test(point.noise.memory, &correlated.entries(n)[n..])?,
            false => 1.0,
        };
        let colour = if kind.coloured { 1.0 } else { test(0.7, &Kind::default().entries(n))? };
        Ok((correlation.min(colour) < EXTEND).then_some(if colour < correlation { coloured } else { correlated }))
    }

    /// The regression without the noise of `fit`, which may come from another regression on the same moments.
    pub fn correct(&self, fit: &NoiseFit, least_squares: &Matrix) -> Result<Corrected, LinalgError> {
        let mut point = self.at(fit.noise.clone(), least_squares)?;
        if self.feedback.is_some() && fit.kind.coloured {
            for _ in 0..8 {
                point = self.at(fit.noise.clone(), &point.theta)?;
            }
        }
        let mut uncertainty =
            self.regression.uncertainty(&point.theta, &self.regression.explanatory(), &point.to_theta);
        uncertainty.deviations += &(&fit.deviations * self.slopes(&point, fit.kind).theta);
        let (n, p) = (fit.noise.covariance.rows(), point.theta.cols());
        let reach = self.loadings(&point.theta, fit.noise.memory).1.t_mul(&point.to_theta);
        let signal = Vector::from_fn(p, |i| {
            point.to_theta[(i, i)] / fit.standard_error(&point.to_theta.row(i)[p - n..], &reach.col(i))
        });
        Ok(Corrected { coefficients: Coefficients { theta: point.theta, uncertainty }, signal })
    }
}

/// Per entry of the symmetric V, one row with the derivative of −left·V·right.
pub(super) fn entry_slopes(left: &Matrix, right: &Matrix, entries: &[(usize, usize)]) -> Matrix {
    let mut slopes = Matrix::zeros(entries.len(), left.rows() * right.cols());
    for (row, &(i, j)) in entries.iter().enumerate() {
        for (a, slope) in slopes.row_mut(row).chunks_exact_mut(right.cols()).enumerate() {
            crate::linalg::axpy(slope, -left[(a, i)], right.row(j));
            if i != j {
                crate::linalg::axpy(slope, -left[(a, j)], right.row(i));
            }
        }
    }
    slopes
}

/// The coefficients with which the rows of `basis` come closest to each row of `rows`.
pub(super) fn along(basis: &Matrix, rows: &Matrix) -> Result<Matrix, LinalgError> {
    Ok(rows.mul_t(basis) * inverse_products(basis)?)
}

/// (basis·basis')⁻¹.
fn inverse_products(basis: &Matrix) -> Result<Matrix, LinalgError> {
    ridged_inverse(&basis.t().gram())
}

/// The step, as a column, that minimises ‖residual + step'·slopes‖ without taking the leading `values` below zero.
fn bounded_step(slopes: &Matrix, residual: &Matrix, values: &[f64]) -> Result<Matrix, LinalgError> {
    let mut free: Vec<usize> = (0..slopes.rows()).collect();
    let (mut step, products, gradient) =
        (Vector::zeros(slopes.rows()), slopes.t().gram(), slopes.apply(residual.flat()));
    loop {
        free.iter().for_each(|&i| step[i] = 0.0);
        let rest = Vector::from_fn(free.len(), |i| gradient[free[i]] + dot(products.row(free[i]), &step));
        let among_free = products.select_rows(&free).t().select_rows(&free);
        let solution = ridged_inverse(&among_free)?.apply(&rest);
        free.iter().zip(solution.iter()).for_each(|(&i, change)| step[i] = -change);
        let depth = |i: usize| values.get(i).map_or(0.0, |v| (v + step[i]) * products[(i, i)].sqrt());
        match free.iter().copied().filter(|&i| depth(i) < 0.0).min_by(|&a, &b| depth(a).total_cmp(&depth(b))) {
            Some(deepest) => {
                step[deepest] = -values[deepest];
                free.retain(|&i| i != deepest);
            }
            None => return Ok(Matrix::column(&step)),
        }
    }
}
