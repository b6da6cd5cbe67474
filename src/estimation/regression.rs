//! Linear regressions among the entries of [`Moments`].

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{FirstStage, Moments, Uncertainty, regress};
use crate::linalg::{LinalgError, Matrix, Vector, axpy, dot};

/// Added to a covariance, relative to the signal's variance, before it is inverted: far above the moments' rounding.
const RIDGE: f64 = 1e-11;
/// Under this share of the targets' variance, a residual is too small to bias anything or to be read from moments.
const FAINT: f64 = 1e-10;
/// Under this share it is rounding.
const ROUNDING: f64 = 1e-24;

/// t = Θ·X + ε, by where t and X stand in the stacked sample. X follows t, and ends with x[k].
pub(super) struct Regression<'a> {
    pub moments: &'a Moments<'a>,
    pub targets: Range<usize>,
    pub regressors: Range<usize>,
}

/// An estimate of Θ.
#[derive(Clone)]
pub(super) struct Coefficients {
    pub theta: Matrix,
    pub uncertainty: Uncertainty,
}

impl Coefficients {
    /// The average of two estimates, of which `other` is the right one with probability `share`.
    pub fn mixed(self, share: f64, other: &Self) -> Self {
        let gap = &other.theta - &self.theta;
        Self { uncertainty: self.uncertainty.mixed(share, &other.uncertainty, &gap), theta: self.theta + gap * share }
    }
}

/// The W for which W·C·W' = I, where C is what remains of `signal`'s covariance and may be singular.
pub(super) fn whitener(covariance: &Matrix, signal: &Matrix) -> Result<Matrix, LinalgError> {
    // What remains beside nearly dependent regressors carries more rounding, and needs more of a ridge.
    let with_room = |room: f64| ridged(covariance, &(signal * room)).cholesky();
    let factor = ridged(covariance, signal).cholesky().or_else(|_| with_room(1e4)).or_else(|_| with_room(1e7))?;
    Ok(factor.inverse_lower())
}

/// The inverse of a covariance that may be singular.
pub(super) fn ridged_inverse(covariance: &Matrix) -> Result<Matrix, LinalgError> {
    Ok(whitener(covariance, covariance)?.gram())
}

fn ridged(covariance: &Matrix, signal: &Matrix) -> Matrix {
    let mut ridged = covariance.clone();
    (0..ridged.rows()).for_each(|i| ridged[(i, i)] += RIDGE * signal[(i, i)] + 1e-200);
    ridged
}

impl Regression<'_> {
    /// Where X and the earlier samples stand.
    pub fn explanatory(&self) -> Range<usize> {
        self.regressors.start..self.moments.total.rows()
    }

    /// The part of E[ε·s'] that comes from `moments`: the total, or a block.
    pub fn residual_moment(&self, theta: &Matrix, moments: &Matrix, columns: &Range<usize>) -> Matrix {
        moments.block(self.targets.clone(), columns.clone())
            - theta.times_block(moments, self.regressors.start, columns.clone())
    }

    /// E[ε·ε'], kept invertible.
    pub fn residual_covariance(&self, theta: &Matrix) -> Matrix {
        let with = |columns| self.residual_moment(theta, &self.moments.total, columns);
        let covariance = (with(&self.targets) - with(&self.regressors).mul_t(theta)).symmetrised();
        // Rounding grows with the terms that cancel, which can be far larger than the targets.
        let sizes = self.moments.block(&self.regressors, &self.regressors).diagonal();
        let terms = theta.scaled(|_| 1.0, |j| sizes[j].sqrt());
        ridged(&covariance, &(self.moments.block(&self.targets, &self.targets) + terms.mul_t(&terms) * 1e-2))
    }

    /// One row per block: how far its part of E[ε·s'] is from its share of the total, between `left` and `map`.
    /// Row 0 is zero.
    pub fn deviations(&self, theta: &Matrix, columns: &Range<usize>, left: Option<&Matrix>, map: &Matrix) -> Matrix {
        let Moments { blocks, shares, total, rows, .. } = self.moments;
        let mut residual = Matrix::zeros(theta.rows(), self.regressors.end);
        residual.set_block(0, self.targets.start, &Matrix::identity(theta.rows()));
        residual.set_block(0, self.regressors.start, &-theta.clone());
        let residual = left.map_or(residual.clone(), |left| left * &residual);
        let unbiased = |count: usize, fitted: usize| count as f64 / count.saturating_sub(fitted).max(1) as f64;
        let map = map * (unbiased(shares.len(), 1) * unbiased(*rows, self.regressors.len())).sqrt();
        let (whole, width) = (residual.times_block(total, 0, columns.clone()) * &map, map.cols());
        // Row a·blocks + b is block b's for target a.
        let parts = residual.times_block(blocks, 0, 0..blocks.cols()).reshaped(total.cols());
        let parts = parts.block(0..parts.rows(), columns.clone()) * map;
        let mut deviations = Matrix::zeros(shares.len() + 1, theta.rows() * width);
        for (b, share) in shares.iter().enumerate() {
            for (a, row) in deviations.row_mut(b + 1).chunks_exact_mut(width).enumerate() {
                let terms = parts.row(a * shares.len() + b).iter().zip(whole.row(a));
                row.iter_mut().zip(terms).for_each(|(entry, (part, whole))| *entry = part - share * whole);
            }
        }
        deviations
    }

    /// The error of the Θ to which `map` takes E[ε·s'].
    pub fn uncertainty(&self, theta: &Matrix, columns: &Range<usize>, map: &Matrix) -> Uncertainty {
        Uncertainty {
            deviations: self.deviations(theta, columns, None, map),
            row_shape: self.residual_covariance(theta),
            column_shape: self.moments.block(columns, columns).congruence(map),
        }
    }

    /// Completes the error of a final estimate. A block that holds most of some direction's signal, such as a lone
    /// transient, is fitted there and shows no error. How much the blocks hide in this way is known, and is dealt
    /// out to all of them with arbitrary signs.
    pub fn completed(&self, mut fit: Coefficients) -> Result<Coefficients, LinalgError> {
        let (Moments { blocks, shares, total, rows, .. }, error) = (self.moments, &mut fit.uncertainty);
        let ((q, p), regressors) = (fit.theta.shape(), &self.regressors);
        // Each block's excess E = block·total⁻¹ − share·I, transposed and side by side. They hide Σ E'·column_shape·E.
        let (count, own) = (shares.len(), blocks.block(regressors.clone(), 0..blocks.cols()).reshaped(total.cols()));
        let own = own.block(0..own.rows(), regressors.clone()).reshaped(count * p);
        let mut excess = self.moments.block(regressors, regressors).inverse()?.t_mul(&own);
        for (b, share) in shares.iter().enumerate() {
            (0..p).for_each(|i| excess[(i, b * p + i)] -= share);
        }
        let hidden = (excess.reshaped(p) * &error.column_shape).reshaped(count * p).mul_t(&excess);
        let left = error.row_shape.cholesky()?.lower() * ((rows * count) as f64).sqrt().recip();
        // Nearly dependent regressors leave it positive only up to its own rounding, which is then far over the ridge.
        let with_room = |room: f64| ridged(&hidden, &(&hidden * room + &error.column_shape)).cholesky();
        let right = with_room(0.0).or_else(|_| with_room(1e-4 / RIDGE))?.lower().t();
        let mut signs = Xoshiro256PlusPlus::seed_from_u64((q * p) as u64);
        let mut draws = Matrix::zeros(q, count * p);
        for (b, a) in (0..count).flat_map(|b| (0..q).map(move |a| (b, a))) {
            draws.row_mut(a)[b * p..][..p].fill_with(|| if signs.random() { 1.0 } else { -1.0 });
        }
        let dealt = (left * draws).reshaped(p) * right;
        for (b, a) in (0..count).flat_map(|b| (0..q).map(move |a| (b, a))) {
            axpy(&mut error.deviations.row_mut(b + 1)[a * p..], 1.0, dealt.row(a * count + b));
        }
        Ok(fit)
    }

    /// Θ from the X̂ = `prediction`·s[`columns`] that stands in for X, and E[X̂·X̂'].
    fn through(
        &self,
        columns: &Range<usize>,
        prediction: &Matrix,
        moments: &Matrix,
    ) -> Result<Coefficients, LinalgError> {
        let map = regress(moments, prediction)?.t();
        let theta = self.moments.block(&self.targets, columns) * &map;
        let uncertainty = self.uncertainty(&theta, columns, &map);
        Ok(Coefficients { theta, uncertainty })
    }

    pub fn least_squares(&self) -> Result<Coefficients, LinalgError> {
        let regressors = &self.regressors;
        self.through(regressors, &Matrix::identity(regressors.len()), &self.moments.block(regressors, regressors))
    }

    /// Two-stage least squares with the instruments `candidates`'·s[`columns`].
    pub fn two_stage(&self, columns: &Range<usize>, candidates: &Matrix) -> Result<Coefficients, LinalgError> {
        let instruments = self.moments.block(columns, columns).congruence(candidates);
        let first = FirstStage::new(&instruments, &candidates.t_mul(&self.moments.block(columns, &self.regressors)))?;
        self.through(columns, &first.coefficients().mul_t(candidates), &first.moments())
    }

    /// Whether the residuals are so faint that least squares needs no correction.
    pub fn is_faint(&self, fit: &Coefficients) -> bool {
        let signal = self.moments.block(&self.targets, &self.targets);
        (0..signal.rows()).all(|i| fit.uncertainty.row_shape[(i, i)] <= FAINT * signal[(i, i)] + 1e-199)
    }

    /// Restores, from the rows, the digits that least squares on moments loses; says if only rounding is left.
    pub fn refine(&self, theta: &mut Matrix) -> Result<bool, LinalgError> {
        let (mut moment, mut squares) = (Matrix::zeros(theta.rows(), theta.cols()), Vector::zeros(theta.rows()));
        let weight = 1.0 / self.moments.rows as f64;
        self.moments.for_each_row(|s| {
            let x = &s[self.regressors.clone()];
            for (i, target) in s[self.targets.clone()].iter().enumerate() {
                let residual = target - dot(theta.row(i), x);
                axpy(moment.row_mut(i), weight * residual, x);
                squares[i] += weight * residual * residual;
            }
        });
        let correction = regress(&self.moments.block(&self.regressors, &self.regressors), &moment.t())?.t();
        *theta += &correction;
        let signal = self.moments.block(&self.targets, &self.targets);
        Ok((0..theta.rows()).all(|i| squares[i] - dot(correction.row(i), moment.row(i)) <= ROUNDING * signal[(i, i)]))
    }
}
