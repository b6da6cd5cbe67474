//! The one statistic behind `mode-art`: how surprising it is that two sets of samples obey the same x' = Θz.

use std::sync::LazyLock;

use statrs::function::gamma::ln_gamma;

use crate::linalg::{Dims, Gram, Lanes, Matrix, Size, by_size};

/// The surprise of sets that are too small to disagree. It passes any vigilance, and is preferred to any evidence.
pub(super) const NO_EVIDENCE: f64 = -99.0;

/// The sizes of a sample w = [z; x'].
#[derive(Debug, Clone, Copy)]
pub(crate) struct SampleSize {
    pub n: usize,
    pub p: usize,
    pub d: usize,
}

impl SampleSize {
    #[inline(always)]
    pub fn new(states: usize, inputs: usize) -> Self {
        Self { n: states, p: states + inputs, d: 2 * states + inputs }
    }

    /// Wilks's test with Bartlett's correction, as the Chernoff bound on its χ² tail, in nats. `log_ratio` is
    /// ln det E(G₁ + G₂) − ln det(E(G₁) + E(G₂)). Better agreement than expected is negative.
    #[inline(always)]
    pub fn surprise(self, first: f64, second: f64, log_ratio: f64) -> f64 {
        let Some((value, k)) = self.statistic(first, second, log_ratio) else { return NO_EVIDENCE };
        let r = (value / k).max(1e-9);
        let size = k / 2.0 * (r - 1.0 - r.ln());
        if r > 1.0 { size } else { -size.min(50.0) }
    }

    /// Whether the surprise can be over a positive vigilance, given an upper bound on `log_ratio`. It takes no
    /// logarithm or quotient, as r − 1 − ln r ≤ (r − 1)²/2.
    #[inline(always)]
    pub fn may_exceed(self, first: f64, second: f64, bound: f64, vigilance: f64) -> bool {
        self.statistic(first, second, bound)
            .is_some_and(|(value, k)| value > k && (value - k).powi(2) > 4.0 * vigilance * k)
    }

    /// Whether the surprise must be over a positive level, given a lower bound on `log_ratio`: for r over 1,
    /// r − 1 − ln r ≥ (r − 1)²/2r.
    #[inline(always)]
    pub fn must_exceed(self, first: f64, second: f64, bound: f64, level: f64) -> bool {
        self.statistic(first, second, bound)
            .is_some_and(|(value, k)| value > k && (value - k).powi(2) > 4.0 * level * value)
    }

    /// The χ² statistic, and its degrees of freedom.
    #[inline(always)]
    fn statistic(self, first: f64, second: f64, log_ratio: f64) -> Option<(f64, f64)> {
        let (n, p) = (self.n as f64, self.p as f64);
        let q = if second < p { second } else { p };
        let freedom = first + second - p - q;
        (first >= p && q > 0.0 && freedom >= n + 2.0).then_some((log_ratio * (freedom - (n - q + 1.0) / 2.0), n * q))
    }

    /// The surprise between two sets.
    pub fn surprise_between(self, first: &Gram, second: &Gram) -> f64 {
        let log_ratio = by_size!(self.size(), |size| {
            let Dims { n, d, .. } = size.dims();
            let (first, second) = (Lanes::gather(d, [first.packed(); 4]), Lanes::gather(d, [second.packed(); 4]));
            let together = first.clone().plus(&second).schur(n).0.determinants();
            together.log_ratio(&first.schur(n).0.plus(&second.schur(n).0).determinants(), 0)
        });
        self.surprise(first.count, second.count, log_ratio)
    }

    /// (states, inputs).
    #[inline(always)]
    pub fn size(self) -> (usize, usize) {
        (self.n, self.p - self.n)
    }

    /// The logarithm of a set's marginal likelihood under a flat prior, up to terms that all modes share.
    #[inline(always)]
    pub fn marginal(self, count: f64, log_det_regressors: f64, log_det_scatter: f64) -> f64 {
        static HALVES: LazyLock<Vec<f64>> =
            LazyLock::new(|| (0..4096).map(|k| ln_gamma(f64::from(k.max(1)) / 2.0)).collect());
        let freedom = count as usize - self.p;
        let gammas: f64 = (0..self.n)
            .map(|i| freedom.saturating_sub(i))
            .map(|k| HALVES.get(k).copied().unwrap_or_else(|| ln_gamma(k as f64 / 2.0)))
            .sum();
        gammas - (self.n as f64 * log_det_regressors + freedom as f64 * log_det_scatter) / 2.0
    }

    /// The Gram matrix of `count` samples with Σzz' = `regressors` that obey Θ with residual scatter `scatter`.
    pub fn imagined(self, theta: &Matrix, regressors: &Matrix, scatter: &Matrix, count: f64) -> Gram {
        let mut gram = regressors.congruence(&Matrix::identity(self.p).beside(&theta.t()));
        gram.set_block(self.p, self.p, &(gram.block(self.p..self.d, self.p..self.d) + scatter));
        Gram::from_matrix(&gram, count)
    }
}
