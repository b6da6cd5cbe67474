//! Running trials on rayon, with their rows streaming to the one writer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

use super::folder::StoredStudy;
use super::manifest::Manifest;
use super::writer::{Claim, Writer};
use super::{Shard, Study, StudyError, StudyResult};
use crate::runtime::{Cancel, Executor};
use crate::scenario::RunOptions;

/// The writer wakes at this period and not for each row, so that it takes no core from the trials.
const WRITE_PERIOD: Duration = Duration::from_millis(10);
const ROWS_IN_FLIGHT: usize = 4096;
const MAX_THREADS: usize = 4096;

/// How to run a study.
#[derive(Debug, Clone, Default)]
pub struct StudyOptions {
    /// How many trials run at once; 0 for one per core.
    pub threads: usize,
    /// The part to run.
    pub shard: Shard,
    /// The folder to write to, or to resume. Without one, nothing is kept.
    pub out: Option<PathBuf>,
    /// Ends the study from another thread. Finished trials stay in the folder.
    pub cancel: Cancel,
}

impl Study {
    /// Runs the trials that the folder lacks. `progress` is told the rows finished and the rows in all.
    pub fn run(&self, options: &StudyOptions, progress: impl FnMut(u64, u64)) -> Result<StudyResult, StudyError> {
        let scratch;
        let folder = match &options.out {
            Some(folder) => folder.as_path(),
            None => {
                scratch = tempfile::tempdir().map_err(StudyError::io(&std::env::temp_dir()))?;
                scratch.path()
            }
        };
        let wanted = Manifest::of(self, options.shard);
        let found = StoredStudy::find(folder, &wanted)?;
        let manifest =
            found.as_ref().filter(|found| found.rows() > 0).map_or(wanted.clone(), |found| found.continued(&wanted));
        let asked_rows = options.shard.share(self.replicates) * manifest.design.groups.len() as u64;
        let stored = match found {
            Some(found) if found.rows() >= asked_rows.max(1) => {
                if manifest.rows() == found.rows() && manifest != found.manifest {
                    Claim::new(folder, Some(&found), &manifest)?;
                }
                StoredStudy { manifest, ..found }
            }
            // A folder goes on with its own scenarios and columns, if it is known that no setting of the user's differs.
            _ if manifest.design.groups != self.design.groups => {
                if manifest.choices.is_none() {
                    return Err(StudyError::Foreign { folder: folder.to_owned(), what: manifest.contrast(&wanted) });
                }

                manifest.study(&self.loader, folder)?.fill(folder, found, manifest, options, progress)?
            }
            _ => {
                let study = Self { design: manifest.design.clone(), ..self.clone() };
                study.fill(folder, found, manifest, options, progress)?
            }
        };
        let mut result = StudyResult::of(&stored.manifest, stored.trials, self.replay_arguments(options));
        if result.replicates > self.replicates {
            let held = result.replicates;
            result.warnings.push(format!("the folder held {held} replicates already; all are kept and summarised"));
        }
        if stored.manifest.design.groups != self.design.groups {
            result.warnings.push(format!(
                "the folder ran other settings than this command gives with this build's `{}`. These results are \
                 for the folder's, which its study.json lists",
                self.presentation.name
            ));
        }
        Ok(result)
    }

    /// Adds the rows that the manifest has beyond those that were `found`.
    fn fill(
        &self,
        folder: &Path,
        found: Option<StoredStudy>,
        mut manifest: Manifest,
        options: &StudyOptions,
        progress: impl FnMut(u64, u64),
    ) -> Result<StoredStudy, StudyError> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.min(MAX_THREADS)).build()?;
        let run = RunOptions { executor: Executor::Inline, cancel: options.cancel.clone(), ..RunOptions::default() };
        let checked = found.as_ref().filter(|found| !found.manifest.is_own_experiment());
        pool.install(|| checked.map_or(Ok(()), |found| found.reproduce(self, &run)))?;
        let (finished, total) = (found.as_ref().map_or(0, StoredStudy::rows), manifest.rows());
        manifest.take_over(finished);
        let (mut writer, next) = (Writer::open(folder, found, &manifest)?, AtomicU64::new(finished));
        let (sender, rows) = bounded(ROWS_IN_FLIGHT);
        let (alive, ended) = bounded::<()>(0);

        pool.in_place_scope(|scope| {
            for _ in 0..pool.current_num_threads() {
                let (sender, alive, next, run, manifest) = (sender.clone(), alive.clone(), &next, &run, &manifest);
                scope.spawn(move |_| {
                    let _alive = alive;
                    // Taking rows in order keeps few of them waiting for an earlier one.
                    for row in
                        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&row| row < total)
                    {
                        let trial = manifest.trial(row);
                        let Ok((score, cause)) = self.attempt(trial, run) else { break };
                        let line =
                            self.design.row(trial, &self.drawn(trial / self.scenarios.len() as u64), &score, &cause);
                        if sender.send((row, line)).is_err() {
                            break;
                        }
                    }
                });
            }
            drop((sender, alive));
            write_in_order(&mut writer, finished..total, rows, &ended, progress)
        })?;
        options.cancel.check()?;
        writer.finish()
    }

    /// What `limbic replay` needs besides the trial.
    fn replay_arguments(&self, options: &StudyOptions) -> Vec<String> {
        let mut arguments = match &options.out {
            Some(folder) => vec![folder.display().to_string()],
            None => {
                let settings = self.given.iter().flat_map(|given| ["--set".to_owned(), given.to_string()]);
                [self.presentation.name.clone()].into_iter().chain(settings).collect()
            }
        };
        arguments.extend(self.loader.allow_process.then(|| "--allow-process".to_owned()));
        arguments
    }
}

/// On an error it drops `rows`, which stops the workers.
fn write_in_order(
    writer: &mut Writer,
    Range { start: mut written, end: total }: Range<u64>,
    rows: Receiver<(u64, String)>,
    ended: &Receiver<()>,
    mut progress: impl FnMut(u64, u64),
) -> Result<(), StudyError> {
    let (mut waiting, mut ready) = (BTreeMap::new(), Vec::new());
    loop {
        progress(written, total);
        let is_last = ended.recv_timeout(WRITE_PERIOD) == Err(RecvTimeoutError::Disconnected);
        waiting.extend(rows.try_iter().take(ROWS_IN_FLIGHT));
        while let Some(line) = waiting.remove(&written) {
            ready.extend_from_slice(line.as_bytes());
            written += 1;
        }
        writer.append(&ready)?;
        ready.clear();
        if is_last {
            progress(written, total);
            return Ok(());
        }
    }
}
