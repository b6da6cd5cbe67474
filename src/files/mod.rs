//! Users' models, matrices and logs.
//!
//! Every reader returns an [`InputError`] that names the file, the line and the key, and what was expected there.

mod document;
mod error;
mod matrix;
mod model;
mod walk;

pub use document::{Document, Format};
pub(crate) use error::nearest;
pub use error::{InputError, Problem};
pub use matrix::{MatrixError, MatrixSpec, Shape};
pub use model::{CostFile, Model, Weights};

/// The `format_version` that results carry, and the newest that limbic reads.
pub const FORMAT_VERSION: u32 = 1;
/// The largest model, cost, scenario, study or matrix file, in bytes.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// The deepest nesting of lists and tables in a document.
pub const MAX_NESTING: usize = 32;
