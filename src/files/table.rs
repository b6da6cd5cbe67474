//! Named columns, in memory or in a file.

use super::{InputError, Problem};

/// How a column's cells become numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum CellType {
    Number,
    /// A number, or a date and time.
    Time,
    /// Any text; only its changes matter.
    Label,
}

/// A source of rows under named columns.
pub(super) trait RowSource {
    fn origin(&self) -> &str;

    fn names(&self) -> &[String];

    /// What a row of units says under a column.
    fn unit(&self, _column: usize) -> Option<&str> {
        None
    }

    /// Passes the `wanted` cells of each row to `take`, with NaN for an empty one.
    fn for_each(
        &mut self,
        wanted: &[(usize, CellType)],
        take: impl FnMut(&[f64]) -> Result<(), Problem>,
    ) -> Result<(), InputError>;
}

/// Named columns in memory, which [`Log::from_tables`](super::Log::from_tables) reads as it would a file.
#[derive(Debug, Clone)]
pub struct Table {
    origin: String,
    names: Vec<String>,
    columns: Vec<Vec<f64>>,
}

impl Table {
    /// A table of columns of one length, in which NaN is an empty cell. `origin` stands for it in errors.
    pub fn new(origin: &str, columns: impl IntoIterator<Item = (String, Vec<f64>)>) -> Result<Self, InputError> {
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        if let Some(odd) = columns.iter().position(|column| column.len() != columns[0].len()) {
            let problem =
                format!("expected {} rows, as `{}` has, found {}", columns[0].len(), names[0], columns[odd].len());
            return Err(InputError::new(origin, problem).for_key(&names[odd]));
        }
        Ok(Self { origin: origin.to_owned(), names, columns })
    }
}

impl RowSource for &Table {
    fn origin(&self) -> &str {
        &self.origin
    }

    fn names(&self) -> &[String] {
        &self.names
    }

    fn for_each(
        &mut self,
        wanted: &[(usize, CellType)],
        mut take: impl FnMut(&[f64]) -> Result<(), Problem>,
    ) -> Result<(), InputError> {
        let mut values = vec![0.0; wanted.len()];
        (0..self.columns.first().map_or(0, Vec::len)).try_for_each(|row| {
            values.iter_mut().zip(wanted).for_each(|(value, &(column, _))| *value = self.columns[column][row]);
            take(&values).map_err(|problem| InputError::new(&self.origin, problem))
        })
    }
}
