//! The affine law that part of a log obeys far more closely than the whole does.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::regression::whitener;
use super::{Rows, Samples};
use crate::linalg::{LeastSquaresMethod, Matrix, Vector, dot, least_squares};

/// A row further than this many standard deviations from a law does not obey it.
const CUT: f64 = 4.0;
/// A test within this many standard errors finds nothing. A false alarm costs only the time of a search.
const BY_CHANCE: f64 = 4.0;
/// No law counts as closer than this share of the input's spread, so that rounding leaves no row out.
const ROUNDING: f64 = 1e-11;

/// Rows spread evenly over a log, as the regression of u on [x; 1] with every column centred and of unit size.
pub(super) struct Excerpt {
    /// The mean of [u; x], and the reciprocal of its spread.
    mean: Vector,
    scale: Vector,
    pub regressors: Matrix,
    pub targets: Matrix,
}

/// A fit to some of an excerpt's rows.
pub(super) struct SubsetFit {
    /// One row per input.
    pub coefficients: Matrix,
    /// The excerpt's rows that it was fitted to.
    pub members: Vec<usize>,
    /// Per input, the residuals' standard deviation.
    pub noise: Vector,
    /// Whether its members move in every direction of the state, as the late rows of a transient do not.
    pub is_determined: bool,
    /// Takes regressors to a vector whose squared length is their leverage.
    reach: Matrix,
}

impl Excerpt {
    pub fn new(rows: Rows) -> Self {
        let (n, m) = (rows.samples.states.cols(), rows.samples.inputs.cols());
        let (total, mut picked) = (rows.indices().count(), Vec::new());
        let stride = (total as f64 / (40 * n).max(4096) as f64).max(1.0);
        // The jitter keeps the picks from falling in step with trials of equal length.
        let place = |pick: usize| (stride * pick as f64 + (stride - 1.0) * (0.618_034 * pick as f64).fract()) as usize;
        let mut next = 0;
        rows.indices().enumerate().for_each(|(position, k)| {
            if position >= next {
                picked.push(k);
                next = place(picked.len());
            }
        });
        let (mut mean, mut scale) = (Vector::zeros(n + m), Vector::zeros(n + m));
        let (mut targets, mut regressors) = (Matrix::zeros(picked.len(), m), Matrix::zeros(picked.len(), n + 1));
        let count = picked.len() as f64;
        for j in 0..n + m {
            let (source, from, target) = if j < m {
                (&rows.samples.inputs, j, &mut targets)
            } else {
                (&rows.samples.states, j - m, &mut regressors)
            };
            let mut column = Vector::from_fn(picked.len(), |i| source[(picked[i], from)]);
            mean[j] = column.iter().sum::<f64>() / count;
            column.iter_mut().for_each(|value| *value -= mean[j]);
            scale[j] = Some((count / dot(&column, &column)).sqrt()).filter(|s| s.is_finite()).unwrap_or(1.0);
            let width = target.cols();
            target
                .flat_mut()
                .iter_mut()
                .skip(from)
                .step_by(width)
                .zip(column.iter())
                .for_each(|(slot, value)| *slot = value * scale[j]);
        }
        (0..picked.len()).for_each(|i| regressors[(i, n)] = 1.0);
        Self { mean, scale, regressors, targets }
    }

    /// Writes any row of the log as [u; x; 1] in the excerpt's units.
    #[inline]
    pub fn standardise(&self, samples: &Samples, k: usize, row: &mut [f64]) {
        let values = samples.inputs.row(k).iter().chain(samples.states.row(k));
        let units = self.mean.iter().zip(self.scale.iter());
        row.iter_mut().zip(values.zip(units)).for_each(|(slot, (value, (mean, scale)))| *slot = (value - mean) * scale);
        row[self.mean.len()] = 1.0;
    }

    fn coefficients(&self, members: &[usize]) -> Option<Matrix> {
        solve(&self.regressors.select_rows(members), &self.targets.select_rows(members))
    }

    pub fn fit(&self, members: Vec<usize>) -> Option<SubsetFit> {
        let freedom = members.len().checked_sub(self.regressors.cols()).filter(|&freedom| freedom > 0)?;
        let (x, u) = (self.regressors.select_rows(&members), self.targets.select_rows(&members));
        let coefficients = solve(&x, &u)?;
        let squares = (u - x.mul_t(&coefficients)).gram();
        let noise = Vector::from_fn(squares.rows(), |i| (squares[(i, i)] / freedom as f64).sqrt().max(ROUNDING));
        let gram = x.gram();
        let is_determined = gram.first_dependent(1e-8).is_none();
        Some(SubsetFit { coefficients, members, noise, is_determined, reach: whitener(&gram, &gram).ok()? })
    }

    /// The least and the greatest value of each input.
    pub fn extremes(&self) -> Vec<[f64; 2]> {
        let widened = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
        (0..self.targets.cols()).map(|a| self.targets.col(a).iter().fold([f64::MAX, f64::MIN], widened)).collect()
    }

    /// The law of all rows but those with an input at its `extremes`, if those determine a sharp one. Clipped rows are
    /// among the latter, and lie so far out that a fit which includes them bends to meet them.
    pub fn fit_inside(&self, extremes: &[[f64; 2]]) -> Option<SubsetFit> {
        let is_inside =
            |&i: &usize| self.targets.row(i).iter().zip(extremes).all(|(input, ends)| !ends.contains(input));
        let all = 0..self.targets.rows();
        let inside: Vec<usize> = all.clone().filter(is_inside).collect();
        let is_enough = inside.len() >= 4 * self.regressors.cols();
        is_enough
            .then(|| self.fit(inside))
            .flatten()
            .filter(|law| law.is_determined && (0..extremes.len()).all(|a| law.is_sharp(a, extremes[a])))
            .or_else(|| self.fit(all.collect()))
    }

    /// Fits to short stretches, which find a phase of the log, and to a few rows from anywhere, which find rows
    /// that are scattered over it.
    fn candidates(&self) -> impl Iterator<Item = Matrix> {
        const STRETCHES: usize = 24;
        let (count, p) = self.regressors.shape();
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let stretches = [2 * p, (4 * p).max(count / STRETCHES)].into_iter().flat_map(move |length| {
            (0..STRETCHES).map(move |i| (i * (count - length) / (STRETCHES - 1)..).take(length).collect::<Vec<_>>())
        });
        let scattered = (0..48).map(move |_| (0..p + 1).map(|_| random.random_range(0..count)).collect());
        stretches.chain(scattered).filter_map(|members| self.coefficients(&members))
    }

    /// From a core of rows, takes in those that obey its law until no more do; `None` if it gets as loose as `limit`.
    fn grow(&self, core: Vec<usize>, limit: f64) -> Option<SubsetFit> {
        let mut law = self.fit(core)?;
        for _ in 0..40 {
            let obeys = |&i: &usize| law.admits(self.targets.row(i), self.regressors.row(i));
            let members: Vec<usize> = (0..self.targets.rows()).filter(obeys).collect();
            if members.len() == law.members.len() {
                break;
            }
            law = self.fit(members).filter(|law| law.size() < limit)?;
        }
        Some(law)
    }

    /// Whether a law leaves of all rows only Gaussian noise of one size. Rows under another law would show in the
    /// squared residuals: in their spread, in their memory, or in their growth with the state.
    pub fn is_plain_noise(&self, law: &SubsetFit) -> bool {
        let count = self.targets.rows();
        let mut growth = Vector::from_fn(count, |i| dot(self.regressors.row(i), self.regressors.row(i)));
        let mean = growth.iter().sum::<f64>() / count as f64;
        growth.iter_mut().for_each(|size| *size -= mean);
        (0..law.noise.len()).all(|a| {
            let residual = |i: usize| self.targets[(i, a)] - dot(law.coefficients.row(a), self.regressors.row(i));
            // For such noise these have mean 0 and variance 2, and the kurtosis has a variance of 24 / count.
            let excess = Vector::from_fn(count, |i| (residual(i) / law.noise[a]).powi(2) - 1.0);
            let spread = (dot(&excess, &excess) - 2.0 * count as f64) / (24.0 * count as f64).sqrt();
            let memory = dot(&excess[1..], &excess) / (4.0 * count as f64).sqrt();
            let with_state = dot(&excess, &growth) / (2.0 * dot(&growth, &growth)).sqrt();
            [spread, memory, with_state].iter().all(|score| score.abs() < BY_CHANCE)
        })
    }

    /// The law that at least a twentieth of the rows obey far more closely than all obey `whole`, if there is one.
    pub fn consensus(&self, whole: &SubsetFit) -> Option<SubsetFit> {
        let (count, p) = self.regressors.shape();
        let core = (count / 20).max(10 * p);
        if count < 2 * core || whole.size() < 100.0 * ROUNDING {
            return None;
        }
        let jury: Vec<usize> = (0..count).step_by(count.div_ceil(512)).collect();
        let (regressors, targets) = (self.regressors.select_rows(&jury), self.targets.select_rows(&jury));
        let score = |coefficients: &Matrix| nearest(coefficients, &regressors, &targets, core * jury.len() / count).1;
        let core_of = |coefficients: &Matrix| nearest(coefficients, &self.regressors, &self.targets, core).0;
        let mut scored: Vec<(f64, Matrix)> =
            self.candidates().map(|candidate| (score(&candidate), candidate)).collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        let grown = scored.into_iter().take(3).filter_map(|(_, candidate)| {
            self.grow(core_of(&self.coefficients(&core_of(&candidate))?), 0.3 * whole.size())
        });
        // Where the plant rests, any law fits closely, so a law must also explain more of its own rows' input.
        let stands_out = |law: &SubsetFit| {
            let targets = self.targets.select_rows(&law.members);
            let mean = |j: usize| targets.col(j).iter().sum::<f64>() / targets.rows() as f64;
            let means = Vector::from_fn(targets.cols(), mean);
            let spread = Matrix::from_fn(targets.rows(), targets.cols(), |i, j| targets[(i, j)] - means[j]).norm();
            let unexplained = law.size() * (targets.flat().len() as f64).sqrt() / spread;

            // If all rows nearly obey one law, those with the lesser part of the signal must not overrule it:
            // rounding gives them laws of their own.
            let is_faint = whole.size() < 0.02 && spread * spread < 0.5 * self.targets.flat().len() as f64;
            law.members.len() >= core && law.is_determined && !is_faint && unexplained < 0.7 * whole.size()
        };
        let evidence = |law: &SubsetFit| law.members.len() as f64 * (whole.size() / law.size()).ln();
        grown.filter(stands_out).max_by(|a, b| evidence(a).total_cmp(&evidence(b)))
    }
}

fn solve(regressors: &Matrix, targets: &Matrix) -> Option<Matrix> {
    Some(least_squares(regressors, targets, LeastSquaresMethod::Auto).ok()?.coefficients.t())
}

/// The `count` rows that lie nearest a law, and the squared distance of the furthest of them.
fn nearest(coefficients: &Matrix, regressors: &Matrix, targets: &Matrix, count: usize) -> (Vec<usize>, f64) {
    let residuals = regressors.mul_t(coefficients) - targets;
    // The bits of numbers that are not negative are in the numbers' order.
    let distance = |row: &[f64]| row.iter().map(|residual| residual * residual).sum::<f64>().to_bits();
    let mut distances: Vec<(u64, usize)> =
        residuals.flat().chunks_exact(targets.cols()).map(distance).zip(0..).collect();
    let furthest = distances.select_nth_unstable_by_key(count - 1, |entry| entry.0).1.0;
    (distances[..count].iter().map(|entry| entry.1).collect(), f64::from_bits(furthest))
}

impl SubsetFit {
    /// The residuals' root mean square over all inputs.
    fn size(&self) -> f64 {
        (dot(&self.noise, &self.noise) / self.noise.len() as f64).sqrt()
    }

    /// Whether an input's noise is small beside its range. Only then can rows be chosen by that input without bias.
    pub fn is_sharp(&self, input: usize, [low, high]: [f64; 2]) -> bool {
        high - low > 2.0 * CUT * self.noise[input]
    }

    /// Whether a row obeys, given that the law is less sure far from its members.
    #[inline]
    pub fn admits(&self, targets: &[f64], regressors: &[f64]) -> bool {
        let distance = |a: usize| (targets[a] - dot(self.coefficients.row(a), regressors)).abs() / self.noise[a];
        let furthest = (0..targets.len()).map(distance).fold(0.0, f64::max) / CUT;
        furthest <= 1.0 || {
            let leverage = self.reach.apply(regressors);
            furthest * furthest <= 1.0 + dot(&leverage, &leverage)
        }
    }
}
