//! `study.json`: which study a folder holds, and who made its rows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::design::{Choices, Design, Group, Presentation};
use super::{Shard, Study};
use crate::files::{Document, InputError};
use crate::scenario::Loader;

pub(super) const MANIFEST: &str = "study.json";
const FOLDER_FORMAT: u32 = 1;
pub(super) const LIMBIC_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format_version: u32,
    /// The version that made the first row, and every row that no handover covers.
    pub limbic_version: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handovers: Vec<Handover>,
    pub shard: Shard,
    pub replicates: u64,
    /// Where a `process` plant's program runs.
    pub directory: Option<PathBuf>,
    /// 0.1.0 recorded none.
    pub choices: Option<Choices>,
    pub presentation: Presentation,
    pub design: Design,
}

/// A version made a shard's trials from this one on, as far as no later handover covers them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Handover {
    pub limbic_version: String,
    pub shard: Shard,
    pub first_trial: u64,
}

impl Manifest {
    pub fn of(study: &Study, shard: Shard) -> Self {
        let folder = study.scenarios[0].document().folder();
        Self {
            format_version: FOLDER_FORMAT,
            limbic_version: LIMBIC_VERSION.to_owned(),
            handovers: Vec::new(),
            shard,
            replicates: study.replicates,
            directory: std::path::absolute(folder.join(".")).ok().filter(|_| study.loader.allow_process),
            choices: Some(study.choices.clone()),
            presentation: study.presentation.clone(),
            design: study.design.clone(),
        }
    }

    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let path = folder.join(MANIFEST);
        let refuse = |problem: String| InputError::new(path.display(), problem);
        let malformed = |error| refuse(format!("not a study's record: {error}"));
        let text = std::fs::read(&path)
            .map_err(|cause| refuse(format!("{cause}. Expected the `out=` folder of `limbic montecarlo`")))?;
        let value: serde_json::Value = serde_json::from_slice(&text).map_err(malformed)?;
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > FOLDER_FORMAT.into()) {
            return Err(refuse(format!(
                "it has format {version}, and this limbic reads up to {FOLDER_FORMAT}. Upgrade limbic"
            )));
        }
        let manifest: Self = serde_json::from_value(value).map_err(malformed)?;
        let (Design { keys, groups, .. }, baseline) = (&manifest.design, &manifest.presentation.baseline);
        let is_whole = groups.iter().all(|group| group.values.len() == keys.len())
            && baseline.iter().all(|(key, _)| *key < keys.len())
            && (1..=super::MAX_TRIALS).contains(&manifest.replicates.saturating_mul(groups.len() as u64));
        if is_whole { Ok(manifest) } else { Err(refuse("it has been changed by hand".to_owned())) }
    }

    /// The study that it records in `folder`.
    pub fn study(&self, loader: &Loader, folder: &Path) -> Result<Study, InputError> {
        let Self { replicates, directory, choices, presentation, design, .. } = self.clone();
        let (name, directory) = (folder.join(MANIFEST).display().to_string(), directory.unwrap_or_default());
        let scenarios = (design.groups.iter())
            .map(|group| Document::from_value(&name, group.scenario.clone()).in_folder(&directory))
            .map(|document| loader.scenario_from(document, &[]))
            .collect::<Result<_, _>>()?;
        let (choices, loader) = (choices.unwrap_or_default(), loader.clone());
        Ok(Study { design, choices, presentation, replicates, scenarios, loader, given: Vec::new() })
    }

    /// The rows of its shard.
    pub fn rows(&self) -> u64 {
        self.shard.share(self.replicates) * self.design.groups.len() as u64
    }

    /// The trial in a row.
    pub fn trial(&self, row: u64) -> u64 {
        self.shard.trial(row, self.design.groups.len() as u64)
    }

    /// The versions that made its rows.
    pub fn versions(&self) -> BTreeSet<&str> {
        self.handovers.iter().map(|handover| &*handover.limbic_version).chain([&*self.limbic_version]).collect()
    }

    /// Whether this version made all its rows, on an outside program. That may be a real rig, whose rows never repeat.
    pub fn is_own_experiment(&self) -> bool {
        let is_outside = |group: &Group| group.setting("plant.kind").is_some_and(|kind| kind == "process");
        self.design.groups.iter().any(is_outside) && self.versions().into_iter().eq([LIMBIC_VERSION])
    }

    /// Records that this version makes the rows from `row` on.
    pub fn take_over(&mut self, row: u64) {
        let (shard, first_trial) = (self.shard, self.trial(row));
        self.handovers.retain(|handover| handover.first_trial < first_trial);
        let is_ours = self.handovers.last().map_or(self.limbic_version == LIMBIC_VERSION, |last| {
            last.limbic_version == LIMBIC_VERSION && last.shard == shard
        });
        self.handovers.extend((!is_ours).then(|| Handover {
            limbic_version: LIMBIC_VERSION.into(),
            shard,
            first_trial,
        }));
    }

    /// Whether the command that gave us could have given `stored` under another build, whose metrics and built-in
    /// files may differ from ours.
    pub fn asks_for(&self, stored: &Self) -> bool {
        let (ours, theirs) = (&self.design, &stored.design);
        let same_groups = ours.varies_as(theirs);
        let is_chosen = |choices: &Choices| {
            let mut pairs = theirs.groups.iter().zip(ours.groups.iter().cycle());
            choices.built_in.is_some()
                && self.presentation.name == stored.presentation.name
                // Without a record of the choices, a user's file may have named any scenario.
                && stored.choices.as_ref().map_or(!choices.groups, |stored| stored == choices)
                && (same_groups || !choices.groups)
                && pairs.all(|(one, other)| choices.keys.iter().all(|key| one.setting(key) == other.setting(key)))
        };
        ours.seed == theirs.seed
            && (same_groups && ours.groups == theirs.groups || self.choices.as_ref().is_some_and(is_chosen))
    }

    /// In words, what sets its study apart from `other`'s.
    pub fn contrast(&self, other: &Self) -> String {
        match (self.design.seed, other.design.seed) {
            (ours, theirs) if ours != theirs => format!("a study with seed {ours}, and not {theirs}"),
            _ => format!(
                "another study, or other settings (limbic {} ran `{}`)",
                self.limbic_version, self.presentation.name
            ),
        }
    }
}
