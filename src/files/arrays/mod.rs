//! Arrays that MATLAB and NumPy saved.

mod columns;
mod matlab;
mod numpy;
mod variable;
mod workspace;

use std::path::Path;

use self::columns::ArrayLog;
use self::variable::{PAST_LIMIT, TOO_LARGE, Variable};
use super::opened::open;
use super::sheet::Sheet;
use super::{Document, InputError, MatrixSpec, Problem, extension, packed, read_limited};
use crate::linalg::Matrix;

/// These formats do not tell a number from a 1×1 matrix, and writers turn lists into rows or columns as they please.
fn as_typed(matrix: Matrix) -> MatrixSpec {
    match matrix.shape() {
        (1, 1) => MatrixSpec::Scalar(matrix[(0, 0)]),
        (1, _) | (_, 1) => MatrixSpec::List(matrix.flat().to_vec()),
        _ => MatrixSpec::Rows(matrix),
    }
}

/// The variables of a `.mat`, `.npz` or `.npy` file, of which only the `wanted` need be read.
fn variables(path: &Path, wanted: fn(&str) -> bool) -> Result<Vec<(String, Variable)>, Problem> {
    let bytes = packed::read(path)?;
    match extension(path).as_str() {
        "mat" => matlab::variables(&bytes, &path.to_string_lossy(), wanted),
        "npz" => numpy::variables(&bytes, wanted),
        _ => {
            let array = numpy::array(&bytes, &mut 0)?;
            let stem = path.file_stem().filter(|_| !matches!(array, Variable::Fields(_)));
            Ok(vec![(stem.unwrap_or_default().to_string_lossy().into_owned(), array)])
        }
    }
}

/// A `.mat`, `.npz` or `.npy` file as a log.
pub(super) fn open_log(path: &Path) -> Result<ArrayLog, Problem> {
    ArrayLog::new(path.display().to_string(), variables(path, |_| true)?)
}

/// The matrix in a `.npy` file or a text table.
pub(super) fn read_matrix(path: &Path) -> Result<MatrixSpec, InputError> {
    if extension(path) != "npy" {
        return Sheet::matrix(path).map(as_typed);
    }
    let read = || match numpy::array(&read_limited(open(path)?)?, &mut 0)?.matrix() {
        Ok(matrix) => Ok(as_typed(matrix)),
        Err(TOO_LARGE) => Err(PAST_LIMIT),
        Err(what) => Err(format!("expected a matrix of real numbers, but the array is {what}").into()),
    };
    read().map_err(|problem: Problem| InputError::new(path.display(), problem))
}

/// A model or cost file of any format, with what was skipped or assumed in reading it.
pub(super) fn read_document(path: &Path) -> Result<(Document, Vec<String>), InputError> {
    if !["mat", "npz"].contains(&extension(path).as_str()) {
        return Ok((Document::read(path)?, Vec::new()));
    }
    let origin = path.to_string_lossy();
    let read = || workspace::keyed(&variables(path, |name| workspace::key_of(name).is_some())?);
    let (table, notes) = read().map_err(|problem| InputError::new(&origin, problem))?;
    Ok((Document::from_value(&origin, table.into()), notes.iter().map(|note| format!("{origin}: {note}")).collect()))
}
