//! Tables and matrices: what is shown of them, and their CSV files.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::text::{grouped, printable, significant};
use crate::files::escape_cell;
use crate::linalg::Matrix;

/// One entry of a table.
#[derive(Clone)]
pub(super) enum Cell {
    Text(String),
    Count(usize),
    /// A number, and how many digits of it are shown. A file gets them all.
    Number(f64, usize),
}

impl Cell {
    /// A statistic, of which few digits mean anything.
    pub fn rough(value: f64) -> Self {
        Self::Number(value, 3)
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::Number(value, 6)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(&escape_cell(text)),
            Self::Count(count) => count.serialize(serializer),
            Self::Number(value, _) if value.is_nan() => serializer.serialize_none(),
            Self::Number(value, _) => serializer.serialize_f64(*value),
        }
    }
}

/// A CSV file, named without its extension. Its rows are made only as they are written.
pub struct Csv<'a> {
    pub(super) name: &'static str,
    rows: Box<dyn Iterator<Item = io::Result<Vec<Cell>>> + 'a>,
}

impl<'a> Csv<'a> {
    pub(super) fn new(name: &'static str, header: &[String], rows: impl Iterator<Item = Vec<Cell>> + 'a) -> Self {
        Self::fallible(name, header, rows.map(Ok))
    }

    pub(super) fn fallible(
        name: &'static str,
        header: &[String],
        rows: impl Iterator<Item = io::Result<Vec<Cell>>> + 'a,
    ) -> Self {
        let header = (!header.is_empty()).then(|| Ok(header.iter().map(|name| name.as_str().into()).collect()));
        Self { name, rows: Box::new(header.into_iter().chain(rows)) }
    }

    pub(super) fn write(mut self, file: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(file);
        self.rows.try_for_each(|row| io::Result::Ok(writer.serialize(row?)?))?;
        writer.flush()
    }
}

pub(super) struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// Whether it is left out of the terminal's summary.
    pub is_detail: bool,
    is_matrix: bool,
    /// How many leading columns name a row.
    keys: usize,
    file: Option<&'static str>,
}

/// The part of a table that is shown, as text.
#[derive(Serialize)]
pub(super) struct Excerpt {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub keys: usize,
    /// Per column, whether it holds numbers.
    pub numeric: Vec<bool>,
    /// How much of the table this is, unless it is all.
    pub note: Option<String>,
}

impl Table {
    pub fn new(
        title: impl Into<String>,
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let (header, rows) = (header.into_iter().map(Into::into).collect(), rows.into_iter().collect());
        Self { title: title.into(), header, rows, is_detail: false, is_matrix: false, keys: 1, file: None }
    }

    /// A matrix with the names of its rows and columns.
    pub fn matrix(title: impl Into<String>, matrix: &Matrix, rows: &[String], columns: &[String]) -> Self {
        let row = |(i, name): (usize, &String)| {
            std::iter::once(name.as_str().into()).chain(matrix.row(i).iter().map(|&value| value.into())).collect()
        };
        let header = std::iter::once("").chain(columns.iter().map(String::as_str));
        Self { is_matrix: true, ..Self::new(title, header, rows.iter().enumerate().map(row)) }
    }

    pub fn saved_as(self, file: &'static str) -> Self {
        Self { file: Some(file), ..self }
    }

    pub fn with_column(mut self, name: &str, cells: impl Iterator<Item = Cell>) -> Self {
        self.header.push(name.to_owned());
        self.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        self
    }

    pub fn keyed_by(self, keys: usize) -> Self {
        Self { keys, ..self }
    }

    pub fn detail(self) -> Self {
        Self { is_detail: true, ..self }
    }

    /// Its file, if it has one. A matrix is saved as bare numbers, which serve wherever a matrix is asked for.
    pub fn csv(&self) -> Option<Csv<'_>> {
        let (header, labels) = if self.is_matrix { (&[][..], 1) } else { (&self.header[..], 0) };
        Some(Csv::new(self.file?, header, self.rows.iter().map(move |row| row[labels..].to_vec())))
    }

    /// At most `rows` rows of a table, or a corner of a matrix with sides of at most `side`.
    pub fn excerpt(&self, rows: usize, side: usize) -> Excerpt {
        // A matrix that must be cut anyway is cut to what a line holds.
        let side = if self.header.len() > side + 1 || self.rows.len() > side { 2 * side / 3 } else { side };
        let (rows, columns) = if self.is_matrix { (side, side + 1) } else { (rows, usize::MAX) };
        let shown = &self.rows[..rows.min(self.rows.len())];
        let columns = columns.min(self.header.len());
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => printable(text),
            Cell::Count(count) => count.to_string(),
            Cell::Number(value, digits) => significant(*value, *digits),
        };
        let part = if self.is_matrix {
            format!("{}×{} of {}×{} entries", shown.len(), columns - 1, self.rows.len(), self.header.len() - 1)
        } else {
            format!("{} of {} rows", shown.len(), grouped(self.rows.len()))
        };
        let is_whole = shown.len() == self.rows.len() && columns == self.header.len();
        Excerpt {
            title: printable(&self.title),
            header: self.header[..columns].iter().map(|name| printable(name)).collect(),
            rows: shown.iter().map(|row| row[..columns].iter().map(text).collect()).collect(),
            keys: self.keys,
            numeric: (0..columns).map(|j| shown.iter().any(|row| !matches!(row[j], Cell::Text(_)))).collect(),
            note: (!is_whole).then(|| format!("The first {part}; --json and --out give all.")),
        }
    }
}
