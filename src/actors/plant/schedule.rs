//! When a plant changes its mode.

use serde::{Deserialize, Serialize};

use crate::actors::Noise;

/// One interval of a schedule.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Visit {
    pub mode: usize,
    pub steps: u64,
}

/// An endless sequence of visits.
#[derive(Debug, Clone)]
pub(super) enum Schedule {
    /// The list, over and over.
    Cycle { visits: Vec<Visit>, next: usize },
    /// From mode 0, geometric stays and jumps to any other mode.
    Random { modes: usize, mean_stay: f64, next: usize, noise: Noise },
}

impl Schedule {
    pub fn next_visit(&mut self) -> Visit {
        match self {
            Self::Cycle { visits, next } => visits[std::mem::replace(next, (*next + 1) % visits.len())],
            Self::Random { modes, mean_stay, next, noise } => {
                let steps = (1.0 - noise.uniform(0.0, 1.0)).ln() / (-mean_stay.recip()).ln_1p();
                let after = (*next + noise.uniform(1.0, *modes as f64) as usize) % *modes;
                Visit { mode: std::mem::replace(next, after), steps: (steps as u64).saturating_add(1) }
            }
        }
    }

    /// The mode of the visit that comes next.
    pub fn upcoming(&self) -> usize {
        match self {
            Self::Cycle { visits, next } => visits[*next].mode,
            Self::Random { next, .. } => *next,
        }
    }
}
