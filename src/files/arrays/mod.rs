//! Arrays that MATLAB and NumPy saved.

mod matlab;
mod numpy;

use std::path::Path;

use serde_json::{Map, Value, json};

use super::model::KEYS;
use super::opened::open;
use super::sheet::Sheet;
use super::{Document, InputError, MatrixSpec, Problem, extension, read_limited};
use crate::control::MAX_STATES;
use crate::linalg::Matrix;

/// The letters of MATLAB's and python-control's `lqr`. S is not among them: there it is the kernel, in SciPy N.
const LETTERS: [(&str, &str); 8] = [
    ("A", "a"),
    ("B", "b"),
    ("Q", "state_weight"),
    ("R", "input_weight"),
    ("N", "cross_weight"),
    ("K", "gain"),
    ("Ts", "dt"),
    ("ts", "dt"),
];

const TOO_LARGE: &str = "larger than any plant";
const PAST_LIMIT: Problem = Problem::TooLarge { what: "states or inputs", limit: MAX_STATES as u64 };

/// One named value in a file of arrays.
enum Variable {
    Numbers(Matrix),
    Text(String),
    /// What it is instead, in words.
    Other(&'static str),
}

impl Variable {
    /// The rows and columns of an array that can be one of a model's matrices.
    fn matrix_shape(shape: &[u64]) -> Result<(usize, usize), Self> {
        match *shape {
            _ if shape.contains(&0) => Err(Self::Other("empty")),
            _ if shape.iter().any(|&side| side > MAX_STATES as u64) => Err(Self::Other(TOO_LARGE)),
            [] => Ok((1, 1)),
            [len] => Ok((1, len as usize)),
            [rows, cols] => Ok((rows as usize, cols as usize)),
            _ => Err(Self::Other("an array of more than two dimensions")),
        }
    }
}

/// These formats do not tell a number from a 1×1 matrix, and writers turn lists into rows or columns as they please.
fn as_typed(matrix: Matrix) -> MatrixSpec {
    match matrix.shape() {
        (1, 1) => MatrixSpec::Scalar(matrix[(0, 0)]),
        (1, _) | (_, 1) => MatrixSpec::List(matrix.flat().to_vec()),
        _ => MatrixSpec::Rows(matrix),
    }
}

/// The matrix in a `.npy` file or a text table.
pub(super) fn read_matrix(path: &Path) -> Result<MatrixSpec, InputError> {
    if extension(path) != "npy" {
        return Sheet::matrix(path).map(as_typed);
    }
    let read = || match numpy::array(&read_limited(open(path)?)?[..])? {
        Variable::Numbers(matrix) => Ok(as_typed(matrix)),
        Variable::Text(_) => Err("expected real numbers, found text".into()),
        Variable::Other(TOO_LARGE) => Err(PAST_LIMIT),
        Variable::Other(what) => Err(format!("expected a matrix of real numbers, but the array is {what}").into()),
    };
    read().map_err(|problem: Problem| InputError::new(path.display(), problem))
}

/// A model or cost file of any format, with what was skipped or assumed in reading it.
pub(super) fn read_document(path: &Path) -> Result<(Document, Vec<String>), InputError> {
    let parse = match extension(path).as_str() {
        "mat" => matlab::variables,
        "npz" => numpy::variables,
        _ => return Ok((Document::read(path)?, Vec::new())),
    };
    let origin = path.to_string_lossy();
    let read = || keyed(parse(&read_limited(open(path)?)?)?);
    let (table, notes) = read().map_err(|problem| InputError::new(&origin, problem))?;
    Ok((Document::from_value(&origin, table.into()), notes.iter().map(|note| format!("{origin}: {note}")).collect()))
}

/// The variables under a model file's keys.
fn keyed(variables: Vec<(String, Variable)>) -> Result<(Map<String, Value>, Vec<String>), Problem> {
    let (mut table, mut skipped, mut renamed) = (Map::new(), Vec::new(), Vec::new());
    for (name, variable) in variables {
        let key = LETTERS.iter().find(|(letter, _)| *letter == name).map_or(name.as_str(), |(_, key)| key);
        let wants_text = ["time", "name", "source"].contains(&key);
        let is_key = KEYS.contains(&key) && !["states", "inputs"].contains(&key);
        let value = match variable {
            Variable::Text(text) if wants_text => text.into(),
            // A lone N is far more often a count than a cross weight.
            Variable::Numbers(matrix) if is_key && !wants_text && (name != "N" || matrix.flat().len() > 1) => {
                if !matrix.is_finite() {
                    return Err(format!("`{name}` holds NaN or an infinity").into());
                }
                json!(as_typed(matrix))
            }
            Variable::Other(TOO_LARGE) if is_key => return Err(format!("`{name}` is {PAST_LIMIT}").into()),
            Variable::Other(what) if is_key && !wants_text && what != "empty" => {
                return Err(format!("`{name}` is {what}; save it as a full matrix of real numbers").into());
            }
            Variable::Other(what) => {
                skipped.push(format!("{name} ({what})"));
                continue;
            }
            _ => {
                skipped.push(name);
                continue;
            }
        };
        if !name.eq_ignore_ascii_case(key) {
            renamed.push(format!("{name} as {key}"));
        }
        if table.insert(key.to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(format!("`{name}` and another variable both stand for `{key}`, and differ; keep one").into());
        }
    }
    // MATLAB and python-control mark continuous time by a step of 0, and MATLAB an unknown step by −1.
    if let Some(dt) = table.get("dt").and_then(Value::as_f64).filter(|&dt| dt == 0.0 || dt == -1.0) {
        table.remove("dt");
        table.entry("time").or_insert(if dt == 0.0 { "continuous" } else { "discrete" }.into());
    }
    let mut notes = Vec::new();
    if !skipped.is_empty() {
        notes.push(format!("skipped {}", skipped.join(", ")));
    }
    if table.is_empty() {
        notes.push("expected the arrays A and B, or Q and R (from a MATLAB system: [A, B] = ssdata(sys))".into());
        return Err(notes.join("; ").into());
    }
    if !renamed.is_empty() {
        notes.push(format!("read {}", renamed.join(", ")));
    }
    if table.contains_key("a") && !table.contains_key("dt") && !table.contains_key("time") {
        notes.push("taken as discrete time; if it is continuous, save Ts = 0 with it".into());
    }
    Ok((table, notes))
}
