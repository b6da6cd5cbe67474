//! Named columns in memory.

use super::sheet::{ColumnReader, Numbers, is_stamp};
use super::source::{CellType, Cells, ColumnSource, Contents, Heading, Reckoning, check_size, finite_or_empty};
use super::{InputError, Problem};

/// One column of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// NaN is an empty cell.
    Numbers(Vec<f64>),
    /// Whole numbers, which as times keep all their digits. `i64::MIN` is an empty cell.
    Whole(Vec<i64>),
    /// Nanoseconds since 1970. `i64::MIN` is an empty cell.
    Stamps(Vec<i64>),
    /// Nanoseconds. `i64::MIN` is an empty cell.
    Durations(Vec<i64>),
    /// Cells that are read as those of a CSV file.
    Text(Vec<String>),
}

impl Column {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Whole(cells) | Self::Stamps(cells) | Self::Durations(cells) => cells.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    pub(super) fn is_stamped(&self) -> bool {
        match self {
            Self::Numbers(_) | Self::Whole(_) => false,
            Self::Stamps(_) | Self::Durations(_) => true,
            Self::Text(cells) => cells.iter().find(|cell| !cell.is_empty()).is_some_and(|cell| is_stamp(cell)),
        }
    }

    /// The cells at these positions, in their order.
    pub(super) fn pick(&self, positions: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Numbers(cells) => Self::Numbers(positions.map(|at| cells[at]).collect()),
            Self::Whole(cells) => Self::Whole(positions.map(|at| cells[at]).collect()),
            Self::Stamps(cells) => Self::Stamps(positions.map(|at| cells[at]).collect()),
            Self::Durations(cells) => Self::Durations(positions.map(|at| cells[at]).collect()),
            Self::Text(cells) => Self::Text(positions.map(|at| cells[at].clone()).collect()),
        }
    }

    pub(super) fn read(&self, role: CellType) -> Result<Cells, Problem> {
        let whole = |cells: &[i64], per_unit: i64, reckoning| {
            let is_time = reckoning != Reckoning::Unstated || matches!(role, CellType::Time | CellType::MaybeTime);
            let first =
                cells.iter().find(|&&cell| cell != i64::MIN).filter(|_| is_time && reckoning != Reckoning::Duration);
            let origin = i128::from(first.map_or(0, |first| first / per_unit));
            let value = |&cell: &i64| match cell {
                i64::MIN => f64::NAN,
                _ => (i128::from(cell) - origin * i128::from(per_unit)) as f64 / per_unit as f64,
            };
            Cells { values: cells.iter().map(value).collect(), origin, reckoning }
        };
        Ok(match self {
            Self::Numbers(cells) => {
                Cells { values: cells.iter().copied().map(finite_or_empty).collect(), ..Cells::default() }
            }
            Self::Whole(cells) => whole(cells, 1, Reckoning::Unstated),
            Self::Stamps(cells) => whole(cells, 1_000_000_000, Reckoning::Calendar),
            Self::Durations(cells) => whole(cells, 1_000_000_000, Reckoning::Duration),
            Self::Text(cells) => {
                let mut reader = ColumnReader::new(role, Numbers::default());
                for (row, cell) in cells.iter().enumerate() {
                    reader.push(cell.as_bytes()).map_err(|problem| format!("in data row {row}, {problem}"))?;
                }
                reader.finish()?
            }
        })
    }
}

/// Named columns in memory, which [`Log::from_tables`](super::Log::from_tables) reads as it would a file.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    origin: String,
    columns: Vec<(String, Column)>,
}

impl Table {
    /// A table of columns of one length, in which NaN is an empty cell. `origin` stands for it in errors.
    pub fn new(origin: &str, columns: impl IntoIterator<Item = (String, Vec<f64>)>) -> Result<Self, InputError> {
        Self::from_columns(origin, columns.into_iter().map(|(name, cells)| (name, Column::Numbers(cells))))
    }

    /// A table of columns of one length and of any type.
    pub fn from_columns(origin: &str, columns: impl IntoIterator<Item = (String, Column)>) -> Result<Self, InputError> {
        let columns: Vec<_> = columns.into_iter().collect();
        if let Some((name, odd)) = columns.iter().find(|(_, column)| column.len() != columns[0].1.len()) {
            let (first, rows) = (&columns[0].0, columns[0].1.len());
            let problem = format!("expected {rows} rows, as `{first}` has, found {}", odd.len());
            return Err(InputError::new(origin, problem).for_key(name));
        }
        Ok(Self { origin: origin.to_owned(), columns })
    }

    pub(super) fn origin(&self) -> &str {
        &self.origin
    }

    pub(super) fn open(&self) -> Box<dyn ColumnSource + '_> {
        let heading = |(name, column): &(String, Column)| Heading {
            name: name.clone(),
            is_stamped: column.is_stamped(),
            ..Heading::default()
        };
        let headings = self.columns.iter().map(heading).collect();
        Box::new(OpenTable(self, Contents { origin: self.origin.clone(), headings, ..Contents::default() }))
    }
}

struct OpenTable<'a>(&'a Table, Contents);

impl ColumnSource for OpenTable<'_> {
    fn contents(&self) -> &Contents {
        &self.1
    }

    fn read(&mut self, wanted: &[(usize, CellType)]) -> Result<Vec<Cells>, InputError> {
        let read = |&(column, role): &(usize, CellType)| {
            let (name, column) = &self.0.columns[column];
            let cells = check_size(column.len(), wanted.len()).and_then(|()| column.read(role));
            cells.map_err(|problem| InputError::new(&self.0.origin, problem).for_key(name))
        };
        wanted.iter().map(read).collect()
    }
}
