//! How a run ends.

use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

/// The outcome of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// A cost was inferred.
    Converged,
    /// Every step was run.
    Completed,
    /// The plant's state or a learner grew without bound.
    Diverged,
    /// A learner ran out of iterations, or the actors deadlocked.
    Stalled,
    /// An actor could not do its job, or panicked.
    Failed,
}

impl Status {
    /// Every status.
    pub const ALL: [Self; 5] = [Self::Converged, Self::Completed, Self::Diverged, Self::Stalled, Self::Failed];

    /// The word for it in files and tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::Completed => "completed",
            Self::Diverged => "diverged",
            Self::Stalled => "stalled",
            Self::Failed => "failed",
        }
    }

    /// Whether the run reached its end.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Converged | Self::Completed)
    }
}

/// An actor's reason to stop. Any error converts to one with the status `failed`, so `?` works in actors.
#[derive(Debug)]
pub struct Fault(Box<(Status, Box<dyn Error + Send + Sync>)>);

impl Fault {
    /// Something grew without bound.
    pub fn diverged(cause: impl ToString) -> Self {
        Self(Box::new((Status::Diverged, cause.to_string().into())))
    }

    /// No more progress is being made.
    pub fn stalled(cause: impl ToString) -> Self {
        Self(Box::new((Status::Stalled, cause.to_string().into())))
    }

    /// The job can't be done.
    pub fn failed(cause: impl ToString) -> Self {
        Self(Box::new((Status::Failed, cause.to_string().into())))
    }

    /// The error that it was made from; downcast to inspect it.
    pub fn cause(&self) -> &(dyn Error + 'static) {
        &*self.0.1
    }

    /// The same, to keep.
    pub fn into_cause(self) -> Box<dyn Error + Send + Sync> {
        self.0.1
    }

    pub(crate) fn at(&self, actor: &'static str, step: u64) -> Stop {
        Stop { status: self.0.0, actor, step, cause: self.0.1.to_string() }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.0.0.name(), self.0.1)
    }
}

impl<E: Error + Send + Sync + 'static> From<E> for Fault {
    fn from(error: E) -> Self {
        Self(Box::new((Status::Failed, Box::new(error))))
    }
}

/// Who ended a run early, when and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Stop {
    /// `diverged`, `stalled` or `failed`.
    pub status: Status,
    /// The actor's name.
    pub actor: &'static str,
    /// The step, or the round of cost inference.
    pub step: u64,
    /// The cause, in words.
    pub cause: String,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} at step {}: {}", self.actor, self.step, self.cause)
    }
}

/// A switch that another thread can flip to end runs and studies soon. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks everything that holds this switch to end.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// An error once [`cancel`](Self::cancel) has been called.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

/// The run was cancelled, and has no result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;

/// Turns a panic into a fault. The program's panic hook reports its location as usual.
#[inline]
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Fault> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Fault::failed(format!("panicked: {}", text.unwrap_or("no message")))
    })
}
