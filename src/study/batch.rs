//! Running trials on rayon, with their rows streaming to the one writer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

use super::folder::{Manifest, Writer};
use super::{Shard, Study, StudyError, StudyResult};
use crate::runtime::{Cancel, Cancelled, Executor, Fault, Status, catch_panic};
use crate::scenario::{RunError, RunOptions};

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
        let mut writer = Writer::open(folder, Manifest::of(self, options.shard))?;
        let (next, total) = (AtomicU64::new(writer.finished), writer.manifest.rows());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.min(MAX_THREADS)).build()?;
        let (sender, rows) = bounded(ROWS_IN_FLIGHT);
        let (alive, ended) = bounded::<()>(0);
        let run = RunOptions { executor: Executor::Inline, cancel: options.cancel.clone(), ..RunOptions::default() };

        pool.in_place_scope(|scope| {
            for _ in 0..pool.current_num_threads() {
                let (sender, alive, next, run) = (sender.clone(), alive.clone(), &next, &run);
                scope.spawn(move |_| {
                    let _alive = alive;
                    // Taking rows in order keeps few of them waiting for an earlier one.
                    for row in
                        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&row| row < total)
                    {
                        let Ok(line) = self.row(options.shard.trial(row, self.scenarios.len() as u64), run) else {
                            break;
                        };
                        if sender.send((row, line)).is_err() {
                            break;
                        }
                    }
                });
            }
            drop((sender, alive));
            write_in_order(&mut writer, rows, &ended, progress)
        })?;
        options.cancel.check()?;

        let (manifest, trials) = writer.finish()?;
        let mut result = StudyResult::of(&manifest, trials, self.replay_arguments(options));
        if manifest.replicates > self.replicates {
            result.warnings.push(format!(
                "the folder held {} replicates already; all are kept and summarised",
                manifest.replicates
            ));
        }
        Ok(result)
    }

    /// Whatever a trial does, short of being cancelled, it gives a row.
    fn row(&self, trial: u64, options: &RunOptions) -> Result<Vec<u8>, Cancelled> {
        let (design, drawn) = (&self.design, self.drawn(trial / self.scenarios.len() as u64));
        let fault = match catch_panic(|| self.trial(trial, options)) {
            Ok(Ok(result)) => {
                let metric = |index: usize| result.metrics.get(&design.metrics[index].name).copied();
                return Ok(design.row(
                    trial,
                    &drawn,
                    result.status,
                    metric,
                    result.stop.as_ref().map(ToString::to_string).unwrap_or_default(),
                ));
            }
            Ok(Err(RunError::Cancelled(cancelled))) => return Err(cancelled),
            // Without the file's name, which depends on where the study was started from.
            Ok(Err(RunError::Input(error))) => {
                Fault::failed(format!("`{}`: {}", error.key.unwrap_or_default(), error.problem))
            }
            Err(fault) => fault,
        };
        let worst = |index: usize| design.metrics[index].sense.worst();
        Ok(design.row(trial, &drawn, Status::Failed, worst, fault.at("set-up", 0).to_string()))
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
    rows: Receiver<(u64, Vec<u8>)>,
    ended: &Receiver<()>,
    mut progress: impl FnMut(u64, u64),
) -> Result<(), StudyError> {
    let (mut written, total) = (writer.finished, writer.manifest.rows());
    let (mut waiting, mut ready) = (BTreeMap::new(), Vec::new());
    loop {
        progress(written, total);
        let is_last = ended.recv_timeout(WRITE_PERIOD) == Err(RecvTimeoutError::Disconnected);
        waiting.extend(rows.try_iter().take(ROWS_IN_FLIGHT));
        while let Some(line) = waiting.remove(&written) {
            ready.extend(line);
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
