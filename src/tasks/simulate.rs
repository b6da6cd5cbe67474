//! `run`, `montecarlo`, `merge` and `replay`.

use std::path::{Path, PathBuf};

use super::TaskError;
use crate::files::InputError;
use crate::scenario::{Loader, Override, RunError, RunOptions, RunResult};
use crate::study::{Study, StudyError, StudyOptions, StudyResult};

/// Runs a scenario once: a file, or a built-in one by name.
pub fn run(
    loader: &Loader,
    scenario: &str,
    overrides: &[Override],
    options: &RunOptions,
) -> Result<RunResult, TaskError> {
    Ok(loader.scenario(scenario, overrides)?.run(options)?)
}

/// Runs or resumes a study. Override `trials` and `seed` to change those; `progress` is told (finished, total).
pub fn montecarlo(
    loader: &Loader,
    study: &str,
    overrides: &[Override],
    options: &StudyOptions,
    progress: impl FnMut(u64, u64),
) -> Result<StudyResult, TaskError> {
    Ok(Study::load(loader, study, overrides)?.run(options, progress)?)
}

/// Joins the folders of a study's shards into `out`.
pub fn merge(shards: &[PathBuf], out: &Path) -> Result<StudyResult, TaskError> {
    Ok(crate::study::merge(shards, out)?)
}

/// Reruns one trial of a study, given by its folder, or by its file or name and the overrides that it ran with.
pub fn replay(
    loader: &Loader,
    study: &str,
    overrides: &[Override],
    trial: u64,
    options: &RunOptions,
) -> Result<RunResult, TaskError> {
    let opened = match (Path::new(study).is_dir(), overrides.first()) {
        (false, _) => Study::load(loader, study, overrides).map(|study| (study, None)),
        (true, Some(given)) => {
            Err(InputError::new(&given.origin, "a folder records its own settings, and takes no others"))
        }
        (true, None) => Study::reopen(loader, Path::new(study)).and_then(|(study, warning)| match study.trials() {
            count if trial >= count => {
                Err(InputError::new("`trial=`", format!("the study's trials go from 0 to {}", count - 1)))
            }
            _ => Ok((study, warning)),
        }),
    };
    let (study, warning) = opened?;
    let mut result = study.trial(trial, options)?;
    result.warnings.extend(warning);
    Ok(result)
}

impl From<RunError> for TaskError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Input(error) => Self::bad_input(error),
            RunError::Cancelled(_) => Self::Interrupted,
        }
    }
}

impl From<StudyError> for TaskError {
    fn from(error: StudyError) -> Self {
        if matches!(error, StudyError::Cancelled(_)) { Self::Interrupted } else { Self::bad_input(error) }
    }
}
