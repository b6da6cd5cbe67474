//! Matrices as people type them.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::InputError;
use crate::control::MAX_STATES;
use crate::linalg::Matrix;

/// A matrix as people type it. What it stands for depends on the [`Shape`] that its place needs.
///
/// ```
/// use limbic::files::{MatrixSpec, Shape};
/// use limbic::linalg::Matrix;
///
/// let list = MatrixSpec::List(vec![1.0, 2.0]);
/// assert_eq!(list.resolve(Shape::Weight(2), "".as_ref())?, Matrix::from_diagonal(&[1.0, 2.0]));
/// assert_eq!(list.resolve(Shape::Input(2), "".as_ref())?, Matrix::column(&[1.0, 2.0]));
/// # Ok::<(), limbic::files::MatrixError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum MatrixSpec {
    /// That number times the identity.
    Scalar(f64),
    /// The one column or the one row where the shape has only one, else the diagonal.
    List(Vec<f64>),
    /// Every entry.
    Rows(Matrix),
    /// A CSV or `.npy` file.
    Path(PathBuf),
}

/// The shape that a place needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Square, of any size, as A is.
    Square,
    /// Symmetric, of this size.
    Weight(usize),
    /// This many rows, as B has one per state.
    Input(usize),
    /// This many columns, as K has one per state.
    Gain(usize),
    /// These rows and columns.
    Exact(usize, usize),
}

/// Why a [`MatrixSpec`] does not give the matrix that is needed.
#[derive(Debug, thiserror::Error)]
pub enum MatrixError {
    /// The size is wrong.
    #[error("expected {expected}, found {found}")]
    Shape {
        /// What the place needs.
        expected: Shape,
        /// What was given, in words.
        found: String,
    },
    /// A weight is not symmetric at this row and column, from 1.
    #[error("expected a symmetric matrix, but the entries ({0}, {1}) and ({1}, {0}) differ")]
    Asymmetric(usize, usize),
    /// An entry is NaN or infinite.
    #[error("expected finite numbers, found NaN or an infinity")]
    NonFinite,
    /// A side is longer than any plant's.
    #[error("past the limit of {MAX_STATES} rows or columns")]
    TooLarge,
    /// The file that it names is at fault.
    #[error(transparent)]
    File(#[from] InputError),
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Square => write!(formatter, "a square matrix"),
            Self::Weight(n) => write!(formatter, "a {n}×{n} matrix, a diagonal of {n} or one number"),
            Self::Input(n) => write!(formatter, "a matrix with {n} rows, one per state"),
            Self::Gain(n) => write!(formatter, "a matrix with {n} columns, one per state"),
            Self::Exact(rows, cols) => write!(formatter, "a {rows}×{cols} matrix"),
        }
    }
}

impl Shape {
    fn admits(self, (rows, cols): (usize, usize)) -> bool {
        rows * cols > 0
            && match self {
                Self::Square => rows == cols,
                Self::Weight(n) => (rows, cols) == (n, n),
                Self::Input(n) => rows == n,
                Self::Gain(n) => cols == n,
                Self::Exact(r, c) => (rows, cols) == (r, c),
            }
    }
}

impl MatrixSpec {
    /// The matrix of that shape. A relative path starts at `folder`.
    pub fn resolve(&self, shape: Shape, folder: &Path) -> Result<Matrix, MatrixError> {
        let wrong = |found: String| MatrixError::Shape { expected: shape, found };
        let matrix = match self {
            Self::Path(_) => return self.inlined(folder)?.resolve(shape, folder),
            Self::Scalar(value) => match shape {
                Shape::Square => Matrix::column(&[*value]),
                Shape::Exact(rows, cols) if *value == 0.0 => Matrix::zeros(rows, cols),
                Shape::Exact(rows, cols) if rows != cols => return Err(wrong("one number".into())),
                Shape::Weight(n) | Shape::Input(n) | Shape::Gain(n) | Shape::Exact(n, _) => {
                    Matrix::zeros(n, n).plus_identity(*value)
                }
            },
            Self::List(list) if list.len() > MAX_STATES => return Err(MatrixError::TooLarge),
            Self::List(list) => match list.len() {
                len if shape.admits((len, 1)) => Matrix::column(list),
                len if shape.admits((1, len)) => Matrix::column(list).t(),
                len if shape.admits((len, len)) => Matrix::from_diagonal(list),
                len => return Err(wrong(format!("a list of {len}"))),
            },
            Self::Rows(matrix) if matrix.rows().max(matrix.cols()) > MAX_STATES => return Err(MatrixError::TooLarge),
            Self::Rows(matrix) if shape.admits(matrix.shape()) => matrix.clone(),
            Self::Rows(matrix) => return Err(wrong(format!("a {}×{} matrix", matrix.rows(), matrix.cols()))),
        };
        match shape {
            _ if !matrix.is_finite() => Err(MatrixError::NonFinite),
            Shape::Weight(_) => symmetric(matrix),
            _ => Ok(matrix),
        }
    }

    /// The same matrix with the numbers of a file in place of its path.
    pub fn inlined(&self, folder: &Path) -> Result<Self, MatrixError> {
        match self {
            Self::Path(path) => Ok(super::arrays::read_matrix(&folder.join(path))?),
            typed => Ok(typed.clone()),
        }
    }
}

/// Forgives the asymmetry that rounding leaves, relative to the weights of the two states concerned.
fn symmetric(m: Matrix) -> Result<Matrix, MatrixError> {
    let rounding = 1e-14 * m.norm();
    let differ = |&(i, j): &(usize, usize)| {
        let size = (m[(i, i)] * m[(j, j)]).abs().sqrt() + m[(i, j)].abs();
        (m[(i, j)] - m[(j, i)]).abs() > 1e-6 * size + rounding
    };
    match (0..m.rows()).flat_map(|j| (0..j).map(move |i| (i, j))).find(differ) {
        Some((i, j)) => Err(MatrixError::Asymmetric(i + 1, j + 1)),
        None => Ok(m.symmetrised()),
    }
}

impl From<Matrix> for MatrixSpec {
    fn from(matrix: Matrix) -> Self {
        Self::Rows(matrix)
    }
}

impl<'de> Deserialize<'de> for MatrixSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SpecVisitor)
    }
}

struct SpecVisitor;

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = MatrixSpec;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a number, a list, a list of rows, or the path of a CSV or .npy file")
    }

    fn visit_f64<E>(self, value: f64) -> Result<MatrixSpec, E> {
        Ok(MatrixSpec::Scalar(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<MatrixSpec, E> {
        Ok(MatrixSpec::Scalar(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<MatrixSpec, E> {
        Ok(MatrixSpec::Scalar(value as f64))
    }

    fn visit_str<E>(self, path: &str) -> Result<MatrixSpec, E> {
        Ok(MatrixSpec::Path(path.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<MatrixSpec, A::Error> {
        let (mut entries, mut rows, mut cols) = (Vec::new(), 0, 0);
        while let Some(item) = items.next_element::<MatrixSpec>()? {
            match item {
                MatrixSpec::Scalar(value) if rows == 0 => entries.push(value),
                MatrixSpec::List(row) if entries.len() == rows * cols => {
                    if rows > 0 && row.len() != cols {
                        let (number, found) = (rows + 1, row.len());
                        return Err(de::Error::custom(format!(
                            "expected {cols} numbers in row {number}, as in the first row, found {found}"
                        )));
                    }
                    (rows, cols) = (rows + 1, row.len());
                    entries.extend(row);
                }
                MatrixSpec::Path(text) => {
                    return Err(de::Error::custom(format!("expected a number, found the text {text:?}")));
                }
                _ => return Err(de::Error::custom("expected a list of numbers, or a list of rows of numbers")),
            }
        }
        Ok(if rows == 0 { MatrixSpec::List(entries) } else { Matrix::from_flat(rows, cols, entries).into() })
    }
}
