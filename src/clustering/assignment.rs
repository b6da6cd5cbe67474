//! What a clusterer takes in and gives out.

use crate::control::{Cost, Lyapunov, Plant, lqr};
use crate::linalg::{Gram, Matrix, Vector};

/// A mode's name. A clusterer never reuses one.
pub type ModeId = u32;

/// One step of a plant, as measured: x, the u applied at it, and x'.
#[derive(Debug, Clone)]
pub struct Transition {
    /// [x; u; x'; probe].
    values: Vector,
    states: u32,
    /// Whether x was set afresh, so that it does not follow from the previous transition.
    pub starts_trial: bool,
}

impl Transition {
    /// `probe` is the part of `input` that does not depend on the state.
    #[inline]
    pub fn new(state: &[f64], input: &[f64], next: &[f64], probe: &[f64], starts_trial: bool) -> Self {
        assert!(state.len() == next.len() && input.len() == probe.len());
        Self { values: Vector::concat(&[state, input, next, probe]), states: state.len() as u32, starts_trial }
    }

    /// x.
    #[inline]
    pub fn state(&self) -> &[f64] {
        &self.values[..self.states as usize]
    }

    /// u.
    #[inline]
    pub fn input(&self) -> &[f64] {
        &self.regressors()[self.states as usize..]
    }

    /// z = [x; u].
    #[inline]
    pub fn regressors(&self) -> &[f64] {
        &self.values[..self.values.len() / 2]
    }

    /// x'.
    #[inline]
    pub fn next_state(&self) -> &[f64] {
        &self.sample()[self.values.len() / 2..]
    }

    /// w = [x; u; x'].
    #[inline]
    pub fn sample(&self) -> &[f64] {
        &self.values[..self.values.len() / 2 + self.states as usize]
    }

    /// The part of u that does not depend on the state.
    #[inline]
    pub fn probe(&self) -> &[f64] {
        &self.values[self.values.len() / 2 + self.states as usize..]
    }
}

/// A weight per mode. The weights sum to 1, but are not calibrated probabilities.
#[derive(Debug, Clone, Default)]
pub struct Responsibilities {
    /// Mode and weight by turns, in one recycled buffer.
    pairs: Vector,
}

impl Responsibilities {
    /// `entry(0)` … `entry(count − 1)`, each a mode and its weight.
    #[inline]
    pub fn from_fn(count: usize, mut entry: impl FnMut(usize) -> (ModeId, f64)) -> Self {
        let mut pairs = Vector::zeros(2 * count);
        for (i, pair) in pairs.as_chunks_mut().0.iter_mut().enumerate() {
            let (mode, weight) = entry(i);
            *pair = [mode.into(), weight];
        }
        Self { pairs }
    }

    /// Each mode with its weight.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (ModeId, f64)> {
        self.pairs.as_chunks().0.iter().map(|&[mode, weight]| (mode as ModeId, weight))
    }
}

/// Replaces logarithms of weights by weights that sum to 1.
pub(super) fn softmax(scores: &mut [f64]) {
    let best = scores.iter().fold(f64::MIN, |best, &score| best.max(score));
    scores.iter_mut().for_each(|score| *score = if *score - best > -40.0 { (*score - best).exp() } else { 0.0 });
    let total = scores.iter().sum::<f64>().max(1.0);
    scores.iter_mut().for_each(|weight| *weight /= total);
}

/// When a sample becomes part of what is known about a mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filing {
    /// At once and for good, in proportion to the responsibilities.
    Now,
    /// It joins the open segment, whose mode the next [`ModeEvent::Reset`] settles.
    AtReset,
}

/// A change to the set of modes, or to what was said about earlier samples.
#[derive(Debug, Clone, PartialEq)]
pub enum ModeEvent {
    /// The open segment is closed.
    Reset {
        /// This many of its last samples, the current one included, start the next segment. At most 128, until the
        /// last transition.
        recent: usize,
        /// This many before them are too close to the change to belong anywhere. At most 2.
        guard: usize,
        /// The mode that the rest belongs to; `None` if it is too short to tell.
        mode: Option<ModeId>,
    },
    /// Two modes turned out to be one.
    Merged {
        /// The name that goes.
        from: ModeId,
        /// The name that stays.
        into: ModeId,
    },
    /// A mode was forgotten.
    Forgot(ModeId),
    /// A mode is known before any of its samples.
    Known(ModeId, Box<KnownModel>),
}

/// A clusterer's verdict on one transition.
#[derive(Debug, Clone)]
pub struct Assignment {
    /// The mode that resonates, or the name that a new one will get.
    pub label: ModeId,
    /// The weight of each candidate.
    pub responsibilities: Responsibilities,
    /// How the transition is to be remembered.
    pub filing: Filing,
    /// What changed with this transition, in order.
    pub events: Vec<ModeEvent>,
}

impl Assignment {
    /// All responsibility on one mode.
    #[inline]
    pub fn certain(label: ModeId, filing: Filing) -> Self {
        Self { label, responsibilities: Responsibilities::from_fn(1, |_| (label, 1.0)), filing, events: Vec::new() }
    }
}

/// A model that the user trusts before any data.
#[derive(Debug, Clone, PartialEq)]
pub struct KnownModel {
    /// A and B, in discrete time.
    pub plant: Plant,
    /// The standard deviation of its one-step error.
    pub noise: f64,
}

impl KnownModel {
    /// What a known model counts for, in samples.
    pub(crate) const WORTH: f64 = 100.0;

    /// The expected Gram matrix of w over [`WORTH`](Self::WORTH) steps under the model's own regulator, probed as
    /// hard as the noise disturbs it. `None` if the model can't be stabilised.
    pub(crate) fn gram(&self, cost: &Cost) -> Option<Gram> {
        let (n, m) = (self.plant.states(), self.plant.inputs());
        let cost = Cost { discount: 1.0, ..cost.clone() };
        let solution = lqr(&self.plant, &cost).ok()?;
        // The floor keeps a noise-free model's statistics finite; they are otherwise free of scale.
        let variance = self.noise.max(1e-6).powi(2);
        let curvature = solution.kernel.congruence(&self.plant.b) + &cost.input_weight;
        let share = variance * solution.kernel.trace() / m as f64;
        let probe = Matrix::from_diagonal(&Vector::from_fn(m, |i| 0.05 * share / curvature[(i, i)]));

        let disturbance = probe.congruence(&self.plant.b.t()).plus_identity(variance);
        let states = Lyapunov::new(&self.plant.closed_loop(&solution.gain).t(), self.plant.domain)?.solve(&disturbance);
        let mut regressors = states.congruence(&Matrix::identity(n).beside(&-solution.gain.t()));
        regressors.set_block(n, n, &(regressors.block(n..n + m, n..n + m) + probe));
        let noise = Matrix::identity(n) * (variance * Self::WORTH);
        Some(super::SampleSize::new(n, m).imagined(
            &self.plant.theta(),
            &(regressors * Self::WORTH),
            &noise,
            Self::WORTH,
        ))
    }
}
