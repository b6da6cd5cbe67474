//! One function per command, shared by the command line and the Python package.

mod formulation;
pub mod infer;
pub mod learn;
pub mod lqr;
pub mod segment;
pub mod simulate;
pub mod transfer;

use std::error::Error;

pub use formulation::Formulation;

use crate::actors::Refusal;
use crate::files::InputError;
use crate::runtime::Fault;

/// Why a command has no result. The cause is the typed error of the module that found it; downcast to inspect it.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    /// The input is well formed, but no trustworthy answer exists.
    #[error(transparent)]
    NoAnswer(Box<dyn Error + Send + Sync>),
    /// The usage, a file or a folder is at fault.
    #[error(transparent)]
    BadInput(Box<dyn Error + Send + Sync>),
    /// The user asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl TaskError {
    /// Wraps the reason why no trustworthy answer exists.
    pub fn no_answer(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::NoAnswer(cause.into())
    }

    /// Wraps a fault in the usage or the input.
    pub fn bad_input(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::BadInput(cause.into())
    }

    /// The process's exit status: 1 for no answer, 2 for bad input, 130 for an interruption.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::NoAnswer(_) => 1,
            Self::BadInput(_) => 2,
            Self::Interrupted => 130,
        }
    }
}

impl From<InputError> for TaskError {
    fn from(error: InputError) -> Self {
        Self::bad_input(error)
    }
}

impl From<Refusal> for TaskError {
    fn from(refusal: Refusal) -> Self {
        Self::no_answer(refusal)
    }
}

impl From<Fault> for TaskError {
    fn from(fault: Fault) -> Self {
        if fault.cause().is::<InputError>() {
            Self::BadInput(fault.into_cause())
        } else {
            Self::NoAnswer(fault.into_cause())
        }
    }
}
