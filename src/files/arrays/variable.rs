//! What a file of arrays holds.

use crate::control::MAX_STATES;
use crate::files::{Column, Problem};
use crate::linalg::Matrix;

pub(super) const TOO_LARGE: &str = "larger than any plant";
pub(super) const PAST_LIMIT: Problem = Problem::TooLarge { what: "states or inputs", limit: MAX_STATES as u64 };

/// One value in a file of arrays.
pub(super) enum Variable {
    Array(Array),
    Text(String),
    /// A struct or a record.
    Fields(Vec<(String, Variable)>),
    /// The entries of a cell array, or of an array of structs.
    List(Vec<Variable>),
    /// What it is instead, in words.
    Other(String),
}

/// An array of any number of dimensions, with at least one entry.
pub(super) struct Array {
    /// The length of each axis, and how far apart its entries lie.
    pub axes: Vec<(usize, usize)>,
    pub entries: Column,
    pub is_logical: bool,
}

impl Array {
    /// An array in which the first index changes fastest, or else the last.
    pub fn new(shape: &[usize], first_is_fastest: bool, entries: Column) -> Self {
        let stride = |axis: usize| {
            let faster = if first_is_fastest { &shape[..axis] } else { &shape[axis + 1..] };
            faster.iter().fold(1, |stride: usize, &side| stride.saturating_mul(side))
        };
        let axes = shape.iter().enumerate().map(|(axis, &side)| (side, stride(axis))).collect();
        Self { axes, entries, is_logical: false }
    }
}

impl Variable {
    /// The matrix of a model that this can be, or else what it is, in words.
    pub fn matrix(&self) -> Result<Matrix, &str> {
        let array = match self {
            Self::Array(array) => array,
            Self::Text(_) => return Err("text"),
            Self::Fields(_) => return Err("a struct"),
            Self::List(_) => return Err("a cell array or an array of structs"),
            Self::Other(what) => return Err(what),
        };
        let ((rows, down), (cols, across)) = match array.axes[..] {
            _ if array.axes.iter().any(|&(side, _)| side > MAX_STATES) => return Err(TOO_LARGE),
            [] => ((1, 0), (1, 0)),
            [only] => ((1, 0), only),
            [rows, cols] => (rows, cols),
            _ => return Err("an array of more than two dimensions"),
        };
        let entries = match array.entries.pick((0..rows * cols).map(|at| at / cols * down + at % cols * across)) {
            Column::Numbers(entries) => entries,
            Column::Whole(entries) => entries.into_iter().map(|entry| entry as f64).collect(),
            _ => return Err("not of numbers"),
        };
        Ok(Matrix::from_flat(rows, cols, entries))
    }
}

/// How many entries an array of this shape has, if they can be counted.
pub(super) fn entry_count(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1, |count: usize, &side| count.checked_mul(side))
}
