//! ART whose categories are linear dynamics.

use serde::{Deserialize, Serialize};
use tracing::{debug, info};

use super::assignment::softmax;
use super::windows::{LONGEST, Windows};
use super::{Assignment, Filing, KnownModel, ModeEvent, ModeId, OpenSegment, Responsibilities, SampleSize};
use crate::control::Cost;
use crate::linalg::{Determinants, Dim, Dims, Gram, LANES, Lanes, Size, Vector, add_outer, by_size, triangle};

const TARGET: &str = "limbic::clusterer";
/// Samples just before a change point, which may belong to either side.
const GUARD: usize = 2;

/// This far past the vigilance, a category's responsibility is negligible and its surprise is not worked out.
const HOPELESS: f64 = 20.0;

/// The settings of [`ModeArt`].
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModeArtSettings {
    /// The surprise, in nats, above which two sets of samples count as different modes.
    pub vigilance: f64,
    /// With more categories than this, the least recently used is forgotten.
    pub capacity: usize,
}

impl Default for ModeArtSettings {
    fn default() -> Self {
        Self { vigilance: 10.0, capacity: 16 }
    }
}

#[derive(Debug, Clone)]
struct Category {
    id: ModeId,
    gram: Gram,
    last_used: u64,
}

/// Four categories, with what does not change between resets. The very first is empty, and stands for a new mode.
#[derive(Debug, Clone)]
struct Bank {
    grams: Lanes<usize>,
    scatters: Lanes<usize>,
    marginals: [f64; 4],
}

/// How one candidate fits the open segment.
#[derive(Debug, Clone, Copy)]
struct Match {
    surprise: f64,
    /// det E and det Gzz of the category and the segment together, in every lane.
    scatter: Determinants,
    regressors: Determinants,
}

/// Finds the modes of a switching plant, one sample at a time.
///
/// It keeps ART's steps (choice, vigilance, resonance, reset, a new category, forgetting), but a category is the
/// Gram matrix of its samples, and matches those that obey the same x' = Θ·[x; u]. Memory is written only when a
/// segment closes, so a wrong choice leaves no trace.
///
/// ```
/// use limbic::clustering::{ModeArt, ModeArtSettings};
///
/// let mut art = ModeArt::new(1, 1, ModeArtSettings::default());
/// let mut x = 1.0;
/// let labels: Vec<_> = (0..150)
///     .map(|k| {
///         let (a, u) = (if (50..100).contains(&k) { -0.5 } else { 0.9 }, f64::from(k * k).sin());
///         let next = a * x + u;
///         art.observe(&[std::mem::replace(&mut x, next), u, next]).label
///     })
///     .collect();
/// assert!(labels[49] != labels[50] && labels[100] == labels[49]);
/// ```
#[derive(Debug, Clone)]
pub struct ModeArt {
    shape: SampleSize,
    settings: ModeArtSettings,
    categories: Vec<Category>,
    banks: Vec<Bank>,
    segment: OpenSegment,
    windows: Windows,
    /// Index 0 is the segment on its own; category j is at j + 1.
    matches: Vec<Match>,
    /// The index of the match that resonates.
    active: usize,
    /// The name that the open segment gets if it is a new mode.
    provisional: ModeId,
    steps: u64,
    events: Vec<ModeEvent>,
}

impl ModeArt {
    /// A clusterer with no categories, for a plant with so many states and inputs.
    pub fn new(states: usize, inputs: usize, settings: ModeArtSettings) -> Self {
        let shape = SampleSize::new(states, inputs);
        let mut art = Self {
            shape,
            settings,
            categories: Vec::new(),
            banks: Vec::new(),
            segment: OpenSegment::new(shape.d),
            windows: Windows::new(shape.d),
            matches: Vec::new(),
            active: 0,
            provisional: 0,
            steps: 0,
            events: Vec::new(),
        };
        art.rebuild_banks();
        art
    }

    /// Adds a category for a known sub-model, before the first sample. `None` if the model can't be stabilised.
    pub fn know(&mut self, model: KnownModel) -> Option<ModeId> {
        let mut gram = model.gram(&Cost::identity(model.plant.states(), model.plant.inputs()))?;
        gram.count += self.shape.p as f64;
        let id = self.provisional;
        self.provisional += 1;
        self.categories.push(Category { id, gram, last_used: 0 });
        self.events.push(ModeEvent::Known(id, Box::new(model)));
        self.rebuild_banks();
        Some(id)
    }

    /// Takes one sample w = [x; u; x'].
    pub fn observe(&mut self, sample: &[f64]) -> Assignment {
        self.steps += 1;
        self.segment.push(sample);
        let alarm = by_size!(self.shape.size(), |size| {
            self.windows.push(size.dims().d, sample);
            self.match_categories(size);
            self.alarm(size)
        });
        if alarm {
            let (recent, surprise) = by_size!(self.shape.size(), |size| self.change_point(size));
            let (mode, vigilance) = (self.label(), self.settings.vigilance);
            info!(target: TARGET, mode, recent, surprise, vigilance, "reset: the most recent samples do not fit the mode");
            self.close(recent, GUARD);
            self.match_categories(self.shape.size());
        }
        self.resonate()
    }

    /// Closes the open segment, at the end of the samples.
    pub fn finish(&mut self) -> Vec<ModeEvent> {
        self.close(0, 0);
        std::mem::take(&mut self.events)
    }

    fn label(&self) -> ModeId {
        self.active.checked_sub(1).map_or(self.provisional, |category| self.categories[category].id)
    }

    #[inline(always)]
    fn count(&self, index: usize) -> f64 {
        index.checked_sub(1).map_or(0.0, |category| self.categories[category].gram.count)
    }

    fn rebuild_banks(&mut self) {
        let (shape, empty) = (self.shape, Gram::empty(self.shape.d));
        let grams: Vec<&Gram> =
            [&empty].into_iter().chain(self.categories.iter().map(|category| &category.gram)).collect();
        self.banks = (grams.chunks(LANES))
            .map(|chunk| {
                let four: [&Gram; 4] = std::array::from_fn(|lane| *chunk.get(lane).unwrap_or(&chunk[0]));
                let grams = Lanes::gather(shape.d, four.map(Gram::packed));
                let (scatters, regressors) = grams.clone().schur(shape.n);
                let scatter = scatters.clone().determinants();
                let marginals = std::array::from_fn(|lane| match four[lane].count {
                    0.0 => 0.0,
                    count => shape.marginal(count, regressors.log(lane), scatter.log(lane)),
                });
                Bank { grams, scatters, marginals }
            })
            .collect();
    }

    /// Choice: each category's surprise at the open segment.
    #[inline(always)]
    fn match_categories(&mut self, size: impl Size) {
        let Dims { n, d: side, .. } = size.dims();
        let (segment, length) = (self.segment.gram().packed(), self.segment.gram().count);
        let hopeless = self.settings.vigilance + HOPELESS;
        self.matches.clear();
        // The empty category leads the first bank, so the segment's own scatter comes with that bank's.
        let mut own = Vector::default();
        for (first, bank) in (0..).step_by(LANES).zip(&self.banks) {
            let (scatter, regressors) = Lanes::gather(side, [segment; 4]).plus(&bank.grams).schur(n);
            if first == 0 {
                own = scatter.lane(0);
            }
            let apart = Lanes::gather(n, [&own; 4]).plus(&bank.scatters).determinants();
            let together = scatter.determinants();
            for lane in 0..LANES.min(self.categories.len() + 1 - first) {
                let surprise = match first + lane {
                    0 => self.settings.vigilance,
                    index
                        if self.shape.must_exceed(
                            self.count(index),
                            length,
                            -apart.log_ratio_bound(&together, lane),
                            hopeless,
                        ) =>
                    {
                        f64::INFINITY
                    }
                    index => self.shape.surprise(self.count(index), length, together.log_ratio(&apart, lane)),
                };
                self.matches.push(Match {
                    surprise,
                    scatter: together.broadcast(lane),
                    regressors: regressors.broadcast(lane),
                });
            }
        }
    }

    /// det(E(G₁) + E(G₂)) for four windows G₂, each against all that the active mode held before it.
    #[inline(always)]
    fn apart(&self, size: impl Size, [a, b, c, d]: [(&[f64], usize); 4]) -> Determinants {
        let Dims { n, d: side, .. } = size.dims();
        let prefix = |length| self.windows.before(side.get(), length);
        let mut before = Lanes::gather(side, [prefix(a.1), prefix(b.1), prefix(c.1), prefix(d.1)]);
        if let Some(category) = self.active.checked_sub(1) {
            before = before.plus(&Lanes::gather(side, [self.categories[category].gram.packed(); 4]));
        }
        before.schur(n).0.plus(&Lanes::gather(side, [a.0, b.0, c.0, d.0]).schur(n).0).determinants()
    }

    /// The samples of the active mode before a window.
    #[inline(always)]
    fn count_before(&self, length: usize) -> f64 {
        self.count(self.active) + (self.segment.gram().count - length as f64)
    }

    fn window_surprise(&self, length: usize, apart: &Determinants, lane: usize) -> f64 {
        self.shape.surprise(
            self.count_before(length),
            length as f64,
            self.matches[self.active].scatter.log_ratio(apart, lane),
        )
    }

    /// Vigilance: whether some recent window surprises the active mode. The last sample is tested at every step, and
    /// the longer windows, whose evidence grows slowly, take turns.
    #[inline(always)]
    fn alarm(&self, size: impl Size) -> bool {
        let (odd, third, vigilance) = ((self.steps % 2) as usize, (self.steps % 3) as usize, self.settings.vigilance);
        let window = |level| self.windows.window(size.dims().d.get(), level);
        let windows = [window(0), window(1 + odd), window(3 + odd), window(5 + third)];
        let (together, apart) = (&self.matches[self.active].scatter, self.apart(size, windows));
        for (lane, (_, length)) in windows.into_iter().enumerate() {
            if self.shape.may_exceed(
                self.count_before(length),
                length as f64,
                together.log_ratio_bound(&apart, lane),
                vigilance,
            ) && self.window_surprise(length, &apart, lane) > vigilance
            {
                return true;
            }
        }
        false
    }

    /// The number of last samples that is most surprising, and that surprise.
    #[inline(always)]
    fn change_point(&self, size: impl Size) -> (usize, f64) {
        let (mut window, mut length, mut best) = (Vector::zeros(triangle(self.shape.d)), 0, (1, f64::MIN));
        let mut newest_first = self.segment.recent().rev().take(LONGEST).peekable();
        while newest_first.peek().is_some() {
            let mut sums: [(Vector, usize); LANES] = Default::default();
            for sum in &mut sums {
                if let Some(sample) = newest_first.next() {
                    add_outer(&mut window, size.dims().d, sample, 1.0);
                    length += 1;
                }
                *sum = (window.clone(), length);
            }
            let apart = self.apart(size, sums.each_ref().map(|(sum, length)| (&**sum, *length)));
            for (lane, &(_, length)) in sums.iter().enumerate() {
                let surprise = self.window_surprise(length, &apart, lane);
                if surprise > best.1 {
                    best = (length, surprise);
                }
            }
        }
        best
    }

    /// The categories' shares of the responsibility: the softmax of their predictive log-likelihoods of the segment.
    fn shares(&self) -> Vector {
        // Mostly one is left, which needs no likelihood.
        let is_candidate = |index: usize| self.matches[index].surprise < self.settings.vigilance + HOPELESS;
        if (1..self.matches.len()).filter(|&index| is_candidate(index)).count() < 2 {
            return Vector::from_fn(self.categories.len(), |category| is_candidate(category + 1).into());
        }
        let likelihood = |index: usize| {
            let (Match { scatter, regressors, .. }, count) =
                (&self.matches[index], self.count(index) + self.segment.gram().count);
            self.shape.marginal(count, regressors.log(0), scatter.log(0))
                - self.banks[index / LANES].marginals[index % LANES]
        };
        let mut shares = Vector::from_fn(self.categories.len(), |j| {
            if is_candidate(j + 1) { likelihood(j + 1) } else { f64::NEG_INFINITY }
        });
        softmax(&mut shares);
        shares
    }

    fn close(&mut self, recent: usize, guard: usize) {
        let closed = self.segment.cut(recent, guard);
        self.windows.clear();
        self.segment.recent().for_each(|sample| self.windows.push(self.shape.d, sample));
        if closed.count < (4 * self.shape.d) as f64 {
            debug!(target: TARGET, samples = closed.count, "segment discarded: too short to be a mode");
            self.events.push(ModeEvent::Reset { recent, guard, mode: None });
        } else {
            let home = self.file(closed);
            self.events.push(ModeEvent::Reset { recent, guard, mode: Some(self.categories[home].id) });
            self.merge_into(home);
            self.forget_surplus();
            self.rebuild_banks();
        }
        self.provisional += 1;
        self.active = 0;
    }

    /// The category other than `except` that is least surprised by some samples, if it passes.
    fn best_for(&self, samples: &Gram, except: Option<usize>) -> Option<(usize, f64)> {
        (self.categories.iter().enumerate())
            .filter(|(index, _)| Some(*index) != except)
            .map(|(index, category)| (index, self.shape.surprise_between(&category.gram, samples)))
            .filter(|(_, surprise)| *surprise < self.settings.vigilance)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn file(&mut self, closed: Gram) -> usize {
        let samples = closed.count;
        if let Some((index, surprise)) = self.best_for(&closed, None) {
            let category = &mut self.categories[index];
            info!(target: TARGET, mode = category.id, samples, surprise, "segment joins a known mode");
            category.gram.absorb(&closed);
            category.last_used = self.steps;
            return index;
        }
        info!(target: TARGET, mode = self.provisional, samples, "new mode: no category passes vigilance");
        self.categories.push(Category { id: self.provisional, gram: closed, last_used: self.steps });
        self.categories.len() - 1
    }

    /// Merges the categories that now pass against the one that grew. The larger keeps its name.
    fn merge_into(&mut self, mut grown: usize) {
        while let Some((other, surprise)) = self.best_for(&self.categories[grown].gram, Some(grown)) {
            let larger = self.categories[other].gram.count > self.categories[grown].gram.count;
            let (stays, goes) = if larger { (other, grown) } else { (grown, other) };
            let gone = self.categories.remove(goes);
            grown = stays - usize::from(stays > goes);
            let kept = &mut self.categories[grown];
            kept.gram.absorb(&gone.gram);
            kept.last_used = self.steps;
            info!(target: TARGET, from = gone.id, into = kept.id, surprise, "modes merged: they pass against each other");
            self.events.push(ModeEvent::Merged { from: gone.id, into: kept.id });
        }
    }

    fn forget_surplus(&mut self) {
        while self.categories.len() > self.settings.capacity {
            let stalest = (0..self.categories.len()).min_by_key(|&index| self.categories[index].last_used);
            let mode = self.categories.remove(stalest.expect("there is a surplus")).id;
            info!(target: TARGET, mode, "mode forgotten: least recently used");
            self.events.push(ModeEvent::Forgot(mode));
        }
    }

    /// The least surprised category resonates, if it passes. A new mode's odds are e^(that surprise − vigilance);
    /// the categories share the rest by their predictive likelihoods.
    fn resonate(&mut self) -> Assignment {
        let (mut least, mut best) = (0, f64::INFINITY);
        for (index, candidate) in self.matches.iter().enumerate().skip(1) {
            if candidate.surprise < best {
                (least, best) = (index, candidate.surprise);
            }
        }
        let chosen = if best < self.settings.vigilance { least } else { 0 };
        if std::mem::replace(&mut self.active, chosen) != chosen {
            debug!(target: TARGET, mode = self.label(), is_new = chosen == 0, surprise = best, "resonance moved");
        }
        let novelty = 1.0 / (1.0 + (self.settings.vigilance - best).exp());
        let shares = self.shares();
        Assignment {
            label: self.label(),
            responsibilities: Responsibilities::from_fn(shares.len() + 1, |j| match self.categories.get(j) {
                Some(category) => (category.id, shares[j] * (1.0 - novelty)),
                None => (self.provisional, novelty),
            }),
            filing: Filing::AtReset,
            events: std::mem::take(&mut self.events),
        }
    }
}
