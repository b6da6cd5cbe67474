//! The second paper's ART (its Table 1), which clusters delayed states and inputs around prototypes.

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::assignment::softmax;
use super::{Assignment, Filing, ModeEvent, ModeId, Responsibilities, Transition};
use crate::linalg::{Vector, dot};

const TARGET: &str = "limbic::clusterer";

/// The settings of [`DelayArt`]. The defaults are the paper's.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DelayArtSettings {
    /// δx: how many past states a pattern holds beside the newest.
    pub state_delays: usize,
    /// δu: how many past inputs it holds.
    pub input_delays: usize,
    /// The largest distance at which a pattern of unit length resonates with a prototype.
    pub vigilance: f64,
    /// α: how far the winning prototype moves towards the pattern.
    pub learning_rate: f64,
    /// κ: how many categories are tried before a new one is made.
    pub candidates: usize,
    /// For how many steps a candidate that failed is passed over.
    pub refractory: u32,
    /// λ: a category that has not won for so many steps is removed.
    pub fading: u32,
}

impl Default for DelayArtSettings {
    fn default() -> Self {
        Self {
            state_delays: 4,
            input_delays: 4,
            vigilance: 0.78,
            learning_rate: 0.1,
            candidates: 20,
            refractory: 1,
            fading: 100,
        }
    }
}

#[derive(Debug, Clone)]
struct Category {
    id: ModeId,
    prototype: Vector,
    refractory: u32,
    fading: u32,
}

/// The second paper's clusterer. Its categories follow the direction of the recent trajectory and not the dynamics,
/// so it does not find a plant's modes; [`ModeArt`](super::ModeArt) does.
#[derive(Debug, Clone)]
pub struct DelayArt {
    settings: DelayArtSettings,
    /// Past states, then past inputs, each newest first.
    history: Vec<f64>,
    categories: Vec<Category>,
    order: Vec<usize>,
    next_id: ModeId,
}

impl DelayArt {
    /// A clusterer with no categories, for a plant with so many states and inputs.
    pub fn new(states: usize, inputs: usize, settings: DelayArtSettings) -> Self {
        let history = vec![0.0; states * (settings.state_delays + 1) + inputs * settings.input_delays];
        Self { settings, history, categories: Vec::new(), order: Vec::new(), next_id: 0 }
    }

    /// Takes one transition.
    pub fn observe(&mut self, transition: &Transition) -> Assignment {
        let pattern = self.pattern(transition);
        let mut events = Vec::new();
        self.categories.retain_mut(|category| {
            category.fading = category.fading.saturating_sub(1);
            if category.fading == 0 {
                debug!(target: TARGET, mode = category.id, "category faded");
                events.push(ModeEvent::Forgot(category.id));
            }
            category.fading > 0
        });
        let winner = self.search(&pattern).unwrap_or_else(|| {
            debug!(target: TARGET, mode = self.next_id, known = self.categories.len(), "new category: no candidate passes vigilance");
            self.categories.push(Category { id: self.next_id, prototype: pattern.clone(), refractory: 0, fading: 0 });
            self.next_id += 1;
            self.categories.len() - 1
        });
        let category = &mut self.categories[winner];
        category.fading = self.settings.fading;
        let rate = self.settings.learning_rate;
        category.prototype.iter_mut().zip(&*pattern).for_each(|(weight, entry)| *weight += rate * (entry - *weight));

        // Half of the paper's (11) is negative, so it is no set of weights until it has been through a softmax.
        let mut weights = normalised(self.activations(&pattern));
        softmax(&mut weights);
        let responsibilities = Responsibilities::from_fn(weights.len(), |j| (self.categories[j].id, weights[j]));
        Assignment { label: self.categories[winner].id, responsibilities, filing: Filing::Now, events }
    }

    /// The paper's (10), at unit length.
    fn pattern(&mut self, transition: &Transition) -> Vector {
        fn shift_in(history: &mut [f64], newest: &[f64]) {
            if history.len() >= newest.len() {
                history.rotate_right(newest.len());
                history[..newest.len()].copy_from_slice(newest);
            }
        }
        if transition.starts_trial {
            self.history.fill(0.0);
        }
        let (states, inputs) = self.history.split_at_mut(transition.state().len() * (self.settings.state_delays + 1));
        if transition.starts_trial {
            shift_in(states, transition.state());
        }
        shift_in(states, transition.next_state());
        shift_in(inputs, transition.input());
        normalised(Vector::from(&self.history[..]))
    }

    fn activations(&self, pattern: &[f64]) -> Vector {
        Vector::from_fn(self.categories.len(), |j| dot(&self.categories[j].prototype, pattern))
    }

    /// Tries the κ most active categories in turn. If one resonates, those that failed before it turn refractory.
    fn search(&mut self, pattern: &[f64]) -> Option<usize> {
        let activations = self.activations(pattern);
        self.order.clear();
        self.order.extend(0..self.categories.len());
        self.order.sort_unstable_by(|&a, &b| activations[b].total_cmp(&activations[a]).then(a.cmp(&b)));
        let rank = self.order.iter().take(self.settings.candidates).position(|&j| {
            let category = &self.categories[j];
            let distance: f64 = category.prototype.iter().zip(pattern).map(|(a, b)| (a - b).powi(2)).sum();
            category.refractory == 0 && distance.sqrt() < self.settings.vigilance
        });
        for (place, &j) in self.order.iter().enumerate() {
            let refractory = &mut self.categories[j].refractory;
            let failed = *refractory == 0 && rank.is_some_and(|rank| place < rank);
            *refractory = if failed { self.settings.refractory } else { refractory.saturating_sub(1) };
        }
        rank.map(|rank| self.order[rank])
    }
}

fn normalised(mut vector: Vector) -> Vector {
    let length = dot(&vector, &vector).sqrt().max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|entry| *entry /= length);
    vector
}
