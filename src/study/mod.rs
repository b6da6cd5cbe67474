//! Monte Carlo studies: a scenario crossed with seeds, grids and random draws.
//!
//! A trial depends on the study, the seed and its own number alone. So `trials.csv` is the same, byte for byte,
//! however the work is split over threads, shards and restarts.
//!
//! ```
//! use limbic::scenario::Loader;
//! use limbic::study::{Study, StudyOptions};
//!
//! let study = Study::load(&Loader::default(), "switching", &["trials=4".parse()?])?;
//! let result = study.run(&StudyOptions::default(), |_, _| {})?;
//! assert_eq!(result.groups[0].statuses["completed"], 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod design;
mod draw;
mod file;
mod folder;
mod manifest;
mod merge;
mod rows;
mod shard;
mod statistics;
mod summary;
mod writer;

use std::path::PathBuf;

pub use batch::StudyOptions;
pub use design::Study;
pub(crate) use folder::replay;
pub use merge::merge;
pub use rows::Trials;
#[cfg(feature = "reports")]
pub(crate) use rows::setting_text;
pub use shard::Shard;
pub use statistics::{Estimate, Rate};
pub use summary::{Comparison, GroupSummary, MetricSummary, StudyResult, WorstTrial};

use crate::files::InputError;
use crate::runtime::Cancelled;

/// The most trials that one study may have, over all its groups.
pub const MAX_TRIALS: u64 = 100_000_000;
/// The most groups that one study may have.
pub const MAX_GROUPS: usize = 10_000;

/// Why a study could not be run, merged or replayed. None of these loses a finished trial.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    /// The study, or a file in its folder, is malformed.
    #[error(transparent)]
    Input(#[from] InputError),
    /// It was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// Another process is writing to the folder.
    #[error("{} is being written by another limbic. Wait for it to end, or choose another `out=`", .0.display())]
    Busy(PathBuf),
    /// The folder holds something else.
    #[error("{} holds {what}, and is left as it is. Choose another `out=`", folder.display())]
    Foreign {
        /// The folder.
        folder: PathBuf,
        /// What it holds.
        what: String,
    },
    /// This build does not give the rows that the folder holds, so it adds none.
    #[error(
        "this build does not reproduce trial {trial}, which limbic {versions} stored in {}: {deviation}. Nothing is \
         changed. Summarise its rows with fewer `trials=`, go on with the build that made them, or run the study \
         afresh with another `out=`",
        folder.display()
    )]
    NotReproduced {
        /// The folder.
        folder: PathBuf,
        /// The versions that made its rows.
        versions: String,
        /// The trial that was run again.
        trial: u64,
        /// How it differs.
        deviation: String,
    },
    /// The shards given do not make up one whole study.
    #[error("cannot merge: {0}")]
    Shards(String),
    /// The system refused to read or write.
    #[error("cannot use {}: {cause}. Finished trials are kept: remove the cause, and run the same command again", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// The worker threads could not be started.
    #[error("cannot start the threads: {0}. Use fewer `threads=`")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl StudyError {
    fn io(path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
