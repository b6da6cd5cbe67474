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
pub fn merge(loader: &Loader, shards: &[PathBuf], out: &Path) -> Result<StudyResult, TaskError> {
    Ok(crate::study::merge(loader, shards, out)?)
}

/// Reruns one trial of a study, given by its folder, or by its file or name and the overrides that it ran with.
pub fn replay(
    loader: &Loader,
    study: &str,
    overrides: &[Override],
    trial: u64,
    options: &RunOptions,
) -> Result<RunResult, TaskError> {
    match (Path::new(study).is_dir(), overrides.first()) {
        (false, _) => Ok(Study::load(loader, study, overrides)?.trial(trial, options)?),
        (true, None) => crate::study::replay(loader, Path::new(study), trial, options),
        (true, Some(given)) => {
            Err(InputError::new(&given.origin, "a folder records its own settings, and takes no others").into())
        }
    }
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
