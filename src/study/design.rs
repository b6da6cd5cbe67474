//! A study with every name resolved, and its single trials.

use std::borrow::Cow;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::draw::Draw;
use super::rows::Score;
use crate::actors::Streams;
use crate::runtime::{Cancelled, Fault, Status, catch_panic};
use crate::scenario::{Loader, MetricInfo, Override, RunError, RunOptions, RunResult, Scenario};

/// All that decides a study's rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Design {
    pub seed: u64,
    /// The varied keys.
    pub keys: Vec<String>,
    pub groups: Vec<Group>,
    pub draws: IndexMap<String, Draw>,
    pub metrics: Vec<MetricInfo>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Group {
    /// One per varied key.
    pub values: Vec<Value>,
    pub scenario: Value,
}

impl Design {
    /// Whether both vary the same keys over the same values.
    pub fn varies_as(&self, other: &Self) -> bool {
        (&self.keys, &self.draws) == (&other.keys, &other.draws)
            && self.groups.iter().map(|group| &group.values).eq(other.groups.iter().map(|group| &group.values))
    }
}

impl Group {
    pub fn setting(&self, key: &str) -> Option<&Value> {
        self.scenario.pointer(&format!("/{}", key.replace('.', "/")))
    }
}

/// What the user chose of a design. The rest comes from built-in files, which a later build may change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Choices {
    /// The built-in study or scenario; `None` if the scenario is the user's too.
    pub built_in: Option<String>,
    /// Whether the cases, grid and draws are the user's.
    pub groups: bool,
    /// The scenario's keys that the user set.
    pub keys: BTreeSet<String>,
}

/// What shapes only the summary, and may change between restarts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    pub(super) choices: Choices,
    pub(super) presentation: Presentation,
    pub(super) replicates: u64,
    /// One per group.
    pub(super) scenarios: Vec<Scenario>,
    pub(super) loader: Loader,
    /// The overrides that a replay from the study file must repeat.
    pub(super) given: Vec<Override>,
}

impl Study {
    /// The number of trials, over all groups and shards.
    pub fn trials(&self) -> u64 {
        self.replicates * self.scenarios.len() as u64
    }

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

    /// Whatever a trial does, short of being cancelled, it has a score, and a cause if it ended early.
    pub(super) fn attempt(&self, trial: u64, options: &RunOptions) -> Result<(Score, String), Cancelled> {
        let fault = match catch_panic(|| self.trial(trial, options)) {
            Ok(Ok(result)) => {
                return Ok((self.design.score(&result), result.stop.map(|stop| stop.to_string()).unwrap_or_default()));
            }
            Ok(Err(RunError::Cancelled(cancelled))) => return Err(cancelled),
            // Without the file's name, which depends on where the study was started from.
            Ok(Err(RunError::Input(error))) => {
                Fault::failed(format!("`{}`: {}", error.key.unwrap_or_default(), error.problem))
            }
            Err(fault) => fault,
        };
        let worst = self.design.metrics.iter().map(|metric| metric.sense.worst().unwrap_or(f64::NAN));
        Ok(((Status::Failed, worst.collect()), fault.at("set-up", 0).to_string()))
    }
}
