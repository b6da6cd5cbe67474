//! A study with every name resolved, and its single trials.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::draw::Draw;
use crate::actors::Streams;
use crate::scenario::{Loader, Metric, Override, RunError, RunOptions, RunResult, Scenario};

/// All that decides a study's rows. Two folders hold the same study if they agree on this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Design {
    pub seed: u64,
    /// The varied keys.
    pub keys: Vec<String>,
    pub groups: Vec<Group>,
    pub draws: IndexMap<String, Draw>,
    pub metrics: Vec<Metric>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Group {
    /// One per varied key.
    pub values: Vec<Value>,
    pub scenario: Value,
}

/// What shapes only the summary, and may change between restarts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Presentation {
    pub name: String,
    pub description: String,
    /// The metrics for the terminal; the first ranks the worst trials.
    pub shown: Vec<String>,
    /// Varied keys, by position, with the value that each has in a group's baseline.
    pub baseline: Vec<(usize, Value)>,
}

/// A study that has been read and checked.
#[derive(Clone)]
pub struct Study {
    pub(super) design: Design,
    pub(super) presentation: Presentation,
    pub(super) replicates: u64,
    /// One per group.
    pub(super) scenarios: Vec<Scenario>,
    pub(super) loader: Loader,
    /// The overrides that a replay from the study file must repeat.
    pub(super) given: Vec<Override>,
}

impl Study {
    /// The replicate's random settings, which all groups share.
    pub(super) fn drawn(&self, replicate: u64) -> Vec<Override> {
        let streams = Streams { seed: self.design.seed, replicate };
        let sample = |(key, draw): (&String, &Draw)| Override {
            key: key.clone(),
            value: draw.sample(streams.stream("study", key)),
            origin: "the study's draws".to_owned(),
        };
        self.design.draws.iter().map(sample).collect()
    }

    /// Runs one trial. `options` gives the executor, the recording and the cancellation; the study gives the rest.
    pub fn trial(&self, trial: u64, options: &RunOptions) -> Result<RunResult, RunError> {
        let groups = self.scenarios.len() as u64;
        let (replicate, mut scenario) = (trial / groups, Cow::Borrowed(&self.scenarios[(trial % groups) as usize]));
        if !self.design.draws.is_empty() {
            scenario = Cow::Owned(self.loader.scenario_from(scenario.document().clone(), &self.drawn(replicate))?);
        }
        scenario.run(&RunOptions { seed: Some(self.design.seed), replicate, trial: Some(trial), ..options.clone() })
    }
}
