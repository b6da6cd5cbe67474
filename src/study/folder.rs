//! A study's folder as it is found, and whether this build may add to it. Nothing here writes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::manifest::{MANIFEST, Manifest};
use super::{Study, StudyError, Trials};
use crate::files::InputError;
use crate::runtime::Status;
use crate::scenario::{Loader, RunError, RunOptions, RunResult};

pub(super) const ROWS: &str = "trials.csv";
/// About so many stored rows are run again to test a build, and at least two per group.
const RERUN: usize = 8;

/// What a folder holds.
pub(super) struct StoredStudy {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub trials: Trials,
    /// The bytes of the header and the whole rows.
    pub whole: u64,
    /// The bytes of the file, which may end in a row that was cut short.
    pub length: u64,
}

impl StoredStudy {
    pub fn read(folder: &Path) -> Result<Self, StudyError> {
        let (manifest, path) = (Manifest::read(folder)?, folder.join(ROWS));
        let (design, shard) = (&manifest.design, manifest.shard);
        let (length, (trials, whole)) = match File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((length, file)) => (length, design.read_rows(BufReader::new(file), &path, shard)?),
            Err(cause) if cause.kind() == ErrorKind::NotFound => (0, design.read_rows(&[][..], &path, shard)?),
            Err(cause) => return Err(StudyError::io(&path)(cause)),
        };
        Ok(Self { folder: folder.to_owned(), manifest, trials, whole, length })
    }

    /// What a folder holds of the study that is to be written there. Anything else in it is an error.
    pub fn find(folder: &Path, wanted: &Manifest) -> Result<Option<Self>, StudyError> {
        let what = match [MANIFEST, ROWS, "result.json"].into_iter().find(|name| folder.join(name).exists()) {
            None => return Ok(None),
            Some(MANIFEST) => match Self::read(folder)? {
                Self { manifest, .. } if !wanted.asks_for(&manifest) => manifest.contrast(wanted),
                Self { manifest, .. } if manifest.shard != wanted.shard => {
                    format!("shard {} of this study", manifest.shard)
                }
                stored => return Ok(Some(stored)),
            },
            Some(stray) => format!("a {stray} that belongs to no study"),
        };
        Err(StudyError::Foreign { folder: folder.to_owned(), what })
    }

    /// The whole rows.
    pub fn rows(&self) -> u64 {
        self.trials.statuses.len() as u64
    }

    /// Its manifest, with the size and presentation that are `wanted` now. No finished trial is ever dropped.
    pub fn continued(&self, wanted: &Manifest) -> Manifest {
        let (mut manifest, groups) = (self.manifest.clone(), self.manifest.design.groups.len() as u64);
        // A finished shard keeps its size, as the others may hold later replicates than its last.
        if self.rows() != manifest.rows() {
            manifest.replicates = manifest.trial(self.rows().saturating_sub(1)) / groups + 1;
        }
        manifest.replicates = manifest.replicates.max(wanted.replicates);
        manifest.directory.clone_from(&wanted.directory);
        let is_stored = |name: &String| manifest.design.metrics.iter().any(|metric| metric.name == *name);
        if manifest.design.varies_as(&wanted.design) && wanted.presentation.shown.iter().all(is_stored) {
            manifest.presentation = wanted.presentation.clone();
        }
        manifest
    }

    /// Runs some of its rows again, and fails unless they come out as stored. The version's number proves nothing: a
    /// kind's code can change under it.
    pub fn reproduce(&self, study: &Study, options: &RunOptions) -> Result<(), StudyError> {
        let (statuses, groups) = (&self.trials.statuses, study.scenarios.len());
        // An outside program may have failed by chance.
        let is_repeatable = |&row: &usize| statuses[row] != Status::Failed || !study.loader.allow_process;
        let (mut chosen, gaps) = (BTreeSet::new(), (RERUN / groups).max(2) - 1);
        for group in 0..groups {
            let rows: Vec<_> = (group..statuses.len()).step_by(groups).filter(is_repeatable).collect();
            chosen.extend((0..=gaps).filter_map(|k| rows.get(k * rows.len().saturating_sub(1) / gaps).copied()));
            // Failures all look alike, so they say little.
            chosen.extend(rows.iter().copied().find(|&row| statuses[row].is_success()));
        }
        let check = |row: usize| {
            let trial = self.manifest.trial(row as u64);
            let Some(deviation) =
                study.design.deviation(&study.attempt(trial, options)?.0, &self.trials.score(row as u64))
            else {
                return Ok(());
            };
            Err(StudyError::NotReproduced { folder: self.folder.clone(), versions: self.versions(), trial, deviation })
        };
        chosen.into_par_iter().find_map_first(|row| check(row).err()).map_or(Ok(()), Err)
    }

    fn versions(&self) -> String {
        Vec::from_iter(self.manifest.versions()).join(" and ")
    }
}

/// Reruns a trial of the study in a folder, with a warning if the result is not what its row holds.
pub(crate) fn replay<E>(loader: &Loader, folder: &Path, trial: u64, options: &RunOptions) -> Result<RunResult, E>
where
    E: From<StudyError> + From<InputError> + From<RunError>,
{
    let stored = StoredStudy::read(folder)?;
    let study = stored.manifest.study(loader, folder)?;
    if trial >= study.trials() {
        return Err(
            InputError::new("`trial=`", format!("the study's trials go from 0 to {}", study.trials() - 1)).into()
        );
    }
    let mut result = study.trial(trial, options)?;
    let row = (0..stored.rows()).find(|&row| stored.manifest.trial(row) == trial);
    if let Some(how) =
        row.and_then(|row| study.design.deviation(&study.design.score(&result), &stored.trials.score(row)))
    {
        result
            .warnings
            .push(format!("this replay differs from the row that limbic {} stored: {how}", stored.versions()));
    }
    Ok(result)
}
