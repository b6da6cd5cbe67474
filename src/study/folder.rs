//! A study's folder: `study.json` says what it is, and `trials.csv` only ever grows by whole rows.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::design::{Design, Presentation};
use super::{Shard, Study, StudyError, Trials};
use crate::files::{Document, InputError};
use crate::scenario::Loader;

pub(super) const MANIFEST: &str = "study.json";
pub(super) const ROWS: &str = "trials.csv";
const FOLDER_FORMAT: u32 = 1;
pub(super) const LIMBIC_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format_version: u32,
    pub limbic_version: String,
    pub shard: Shard,
    pub replicates: u64,
    /// Where a `process` plant's program runs.
    pub directory: Option<PathBuf>,
    pub presentation: Presentation,
    pub design: Design,
}

impl Manifest {
    pub fn of(study: &Study, shard: Shard) -> Self {
        let folder = study.scenarios[0].document().folder();
        Self {
            format_version: FOLDER_FORMAT,
            limbic_version: LIMBIC_VERSION.to_owned(),
            shard,
            replicates: study.replicates,
            directory: std::path::absolute(folder.join(".")).ok().filter(|_| study.loader.allow_process),
            presentation: study.presentation.clone(),
            design: study.design.clone(),
        }
    }

    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let path = folder.join(MANIFEST);
        let refuse = |problem: String| InputError::new(path.display(), problem);
        let text = fs::read(&path)
            .map_err(|cause| refuse(format!("{cause}. Expected the `out=` folder of `limbic montecarlo`")))?;
        let value: serde_json::Value =
            serde_json::from_slice(&text).map_err(|error| refuse(format!("not a study's record: {error}")))?;
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > FOLDER_FORMAT.into()) {
            return Err(refuse(format!(
                "it has format {version}, and this limbic reads up to {FOLDER_FORMAT}. Upgrade limbic"
            )));
        }
        let manifest: Self =
            serde_json::from_value(value).map_err(|error| refuse(format!("not a study's record: {error}")))?;
        let (Design { keys, groups, .. }, baseline) = (&manifest.design, &manifest.presentation.baseline);
        let whole = groups.iter().all(|group| group.values.len() == keys.len())
            && baseline.iter().all(|(key, _)| *key < keys.len());
        let trials = manifest.replicates.saturating_mul(groups.len() as u64);
        if whole && (1..=super::MAX_TRIALS).contains(&trials) {
            Ok(manifest)
        } else {
            Err(refuse("it has been changed by hand".to_owned()))
        }
    }

    /// What makes `other`'s trials incompatible with ours, if anything.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if other.limbic_version != self.limbic_version {
            Some(format!("trials from limbic {}, and not {}", other.limbic_version, self.limbic_version))
        } else if other.design.seed != self.design.seed {
            Some(format!("a study with seed {}, and not {}", other.design.seed, self.design.seed))
        } else {
            (other.design != self.design)
                .then(|| format!("another study, or other settings (it ran `{}`)", other.presentation.name))
        }
    }

    /// The rows of its shard.
    pub fn rows(&self) -> u64 {
        self.shard.share(self.replicates) * self.design.groups.len() as u64
    }

    /// The whole rows in a folder, and their length in bytes with the header. A row that was cut short is left out.
    pub fn read_trials(&self, folder: &Path) -> Result<(Trials, u64), StudyError> {
        let path = folder.join(ROWS);
        let open = || File::open(&path).map_err(StudyError::io(&path));
        let (mut reader, mut line, mut whole) = (BufReader::new(open()?), Vec::new(), 0);
        while reader.read_until(b'\n', &mut line).map_err(StudyError::io(&path))? > 0 && line.ends_with(b"\n") {
            whole += line.len() as u64;
            line.clear();
        }
        Ok((self.design.read_rows(open()?.take(whole), &path, self.shard)?, whole))
    }
}

impl Study {
    /// The study that a folder records, and a warning if another version of limbic ran it.
    pub(crate) fn reopen(loader: &Loader, folder: &Path) -> Result<(Self, Option<String>), InputError> {
        let Manifest { limbic_version, replicates, directory, presentation, design, .. } = Manifest::read(folder)?;
        let name = folder.join(MANIFEST).display().to_string();
        let scenarios = (design.groups.iter())
            .map(|group| {
                Document::from_value(&name, group.scenario.clone())
                    .in_folder(directory.as_deref().unwrap_or(Path::new("")))
            })
            .map(|document| loader.scenario_from(document, &[]))
            .collect::<Result<_, _>>()?;
        let warning = (limbic_version != LIMBIC_VERSION)
            .then(|| format!("the study was run by limbic {limbic_version}, so this replay by {LIMBIC_VERSION} may differ from its row"));
        Ok((Self { design, presentation, replicates, scenarios, loader: loader.clone(), given: Vec::new() }, warning))
    }

    /// The number of trials, over all groups and shards.
    pub fn trials(&self) -> u64 {
        self.replicates * self.scenarios.len() as u64
    }
}

/// The one writer of a folder.
pub(super) struct Writer {
    pub manifest: Manifest,
    /// The rows that the folder held already.
    pub finished: u64,
    folder: PathBuf,
    file: File,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Writer {
    /// Starts a study in a folder, or resumes the same one. It never shrinks: more replicates than asked for stay.
    pub fn open(folder: &Path, mut manifest: Manifest) -> Result<Self, StudyError> {
        let foreign =
            |what: String| StudyError::Foreign { folder: folder.to_owned(), what, remedy: "Choose another `out=`" };
        let (record, rows) = (folder.join(MANIFEST), folder.join(ROWS));
        let stray =
            || [ROWS, "result.json"].into_iter().find(|name| folder.join(name).exists()).filter(|_| !record.exists());
        if let Some(name) = stray() {
            return Err(foreign(format!("a {name} that belongs to no study")));
        }
        fs::create_dir_all(folder).map_err(StudyError::io(folder))?;
        let append =
            |path: &Path| OpenOptions::new().create(true).append(true).open(path).map_err(StudyError::io(path));
        let lock = append(&folder.join(".study.lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StudyError::Busy(folder.to_owned()),
            TryLockError::Error(cause) => StudyError::io(folder)(cause),
        })?;

        let (mut finished, mut whole) = (0, 0);
        if record.exists() {
            let earlier = Manifest::read(folder)?;
            let other_shard =
                (earlier.shard != manifest.shard).then(|| format!("shard {} of this study", earlier.shard));
            manifest.difference(&earlier).or(other_shard).map_or(Ok(()), |what| Err(foreign(what)))?;
            if rows.exists() {
                let (trials, length) = manifest.read_trials(folder)?;
                (finished, whole) = (trials.statuses.len() as u64, length);
                // The other shards may hold later replicates than this one's last.
                if finished == earlier.rows() {
                    manifest.replicates = manifest.replicates.max(earlier.replicates);
                }
            }
        }
        if let Some(last) = finished.checked_sub(1) {
            let groups = manifest.design.groups.len() as u64;
            manifest.replicates = manifest.replicates.max(manifest.shard.trial(last, groups) / groups + 1);
        }
        let draft = folder.join(".study.draft");
        let text = serde_json::to_vec_pretty(&manifest).map_err(|error| StudyError::io(&record)(error.into()))?;
        let saved = File::create(&draft).and_then(|mut file| file.write_all(&text).and_then(|()| file.sync_data()));
        saved.and_then(|()| fs::rename(&draft, &record)).map_err(StudyError::io(&record))?;

        let file = append(&rows)?;
        file.set_len(whole).map_err(StudyError::io(&rows))?;
        let mut writer = Self { manifest, finished, folder: folder.to_owned(), file, _lock: lock };
        if whole == 0 {
            writer.append(&writer.manifest.design.header())?;
        }
        Ok(writer)
    }

    pub fn append(&mut self, rows: &[u8]) -> Result<(), StudyError> {
        self.file.write_all(rows).map_err(StudyError::io(&self.folder.join(ROWS)))
    }

    /// Reads back what was written, so that a resumed or merged study is summarised exactly as a fresh one.
    pub fn finish(self) -> Result<(Manifest, Trials), StudyError> {
        self.file.sync_data().map_err(StudyError::io(&self.folder.join(ROWS)))?;
        let trials = self.manifest.read_trials(&self.folder)?.0;
        Ok((self.manifest, trials))
    }
}
