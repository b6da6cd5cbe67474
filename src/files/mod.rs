//! Users' models, matrices and logs.
//!
//! Every reader returns an [`InputError`] that names the file, the line and the key, and what was expected there.

mod arrays;
mod document;
mod error;
mod expression;
mod log;
mod matrix;
mod model;
mod opened;
mod packed;
mod records;
mod sheet;
mod source;
mod table;
mod walk;
mod workbook;

use std::io::Read;
use std::path::Path;

pub use document::{Document, Format};
pub use error::{InputError, Problem};
pub use expression::split_list;
pub use log::{Join, Log, LogOptions, Setpoint, TimeColumn, TimeUnit};
pub use matrix::{MatrixError, MatrixSpec, Shape};
pub(crate) use model::is_reordered;
pub use model::{CostFile, GivenCost, Model, input_weight};
pub use opened::{noting_opened, opened};
pub(crate) use sheet::escape_cell;
pub use table::{Column, Table};

/// The `format_version` that results carry, and the newest that limbic reads.
pub const FORMAT_VERSION: u32 = 1;
/// The largest model, cost, scenario, study or matrix file, in bytes.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// The most rows in a log, over all its files.
pub const MAX_ROWS: usize = 20_000_000;
/// The most rows × (states + inputs) in a log, and the most numbers that are read from one file.
pub const MAX_NUMBERS: usize = 200_000_000;
/// The most columns in a log.
pub const MAX_COLUMNS: usize = 100_000;
/// The longest name of a nested value, which each of its columns repeats.
const MAX_NAME_BYTES: usize = 1000;
/// The largest file that is held in memory whole, in bytes and unpacked: all but a plain text table.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// The deepest nesting of lists and tables in a document.
pub const MAX_NESTING: usize = 32;

/// A file's extension in lower case.
fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A text file as UTF-8, without its byte-order mark.
fn open_text(path: &Path) -> Result<impl Read + use<>, Problem> {
    let file = opened::open(path)?;
    Ok(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

/// All of `reader`, within the limit on a document's size.
fn read_limited(reader: impl Read) -> Result<Vec<u8>, Problem> {
    read_up_to(reader, MAX_DOCUMENT_BYTES)
}

fn read_up_to(reader: impl Read, limit: u64) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Problem::TooLarge { what: "MiB", limit: limit >> 20 });
    }
    Ok(bytes)
}
