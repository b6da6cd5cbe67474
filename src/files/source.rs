//! What every format of log has in common: named columns, which are read on demand.

use std::io::{Cursor, Read};
use std::path::Path;

use super::records::Records;
use super::sheet::{Sheet, head_of, without_monitor_stamps};
use super::{InputError, MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES, Problem, arrays, extension, packed, read_up_to};
use super::{open_text, workbook};

/// How a column's cells become numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum CellType {
    Number,
    /// A number, a date and time, or a duration.
    Time,
    /// The same in a column that may turn out to hold no times, so that any other cell counts as empty.
    MaybeTime,
    /// Any text; only its changes matter.
    Label,
}

/// What a column's numbers count.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(super) enum Reckoning {
    /// The cells do not say.
    #[default]
    Unstated,
    /// Seconds.
    Duration,
    /// Seconds since the midnight of a day that is not known.
    TimeOfDay,
    /// Seconds since 1970.
    Calendar,
}

/// A column as it was read.
#[derive(Debug, Clone, Default)]
pub(super) struct Cells {
    /// Each cell less `origin`; NaN for an empty one.
    pub values: Vec<f64>,
    /// Taken out of large times, whose last digits a float would lose. It is 0 in all other columns.
    pub origin: i128,
    pub reckoning: Reckoning,
}

/// An infinite cell counts as empty.
pub(super) fn finite_or_empty(value: f64) -> f64 {
    if value.is_finite() { value } else { f64::NAN }
}

/// What is known of a column before it is read.
#[derive(Debug, Clone, Default)]
pub(super) struct Heading {
    pub name: String,
    /// What a row of units says under it.
    pub unit: Option<String>,
    /// Whether it holds dates, times of day or durations.
    pub is_stamped: bool,
    /// Its length, in a file of separate arrays. In a table all columns share their rows.
    pub rows: Option<usize>,
}

/// What a file holds.
#[derive(Debug, Clone, Default)]
pub(super) struct Contents {
    pub origin: String,
    pub headings: Vec<Heading>,
    /// The seconds between rows, if the file states them, and the key under which it does.
    pub step: Option<(&'static str, f64)>,
    /// Why a column that the user looks for may be missing.
    pub hint: Option<String>,
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn names(&self) -> Vec<String> {
        self.headings.iter().map(|heading| heading.name.clone()).collect()
    }
}

/// A file or a table with named columns.
pub(super) trait ColumnSource {
    fn contents(&self) -> &Contents;

    /// Reads the `wanted` columns. A source is read once.
    fn read(&mut self, wanted: &[(usize, CellType)]) -> Result<Vec<Cells>, InputError>;
}

/// How many of the user's items a row of names would serve. It tells the header from other rows, and the right sheet.
pub(super) type Fitness<'a> = &'a dyn Fn(&[String]) -> usize;

/// Opens a log of any format. `sheet` picks one of a workbook's.
pub(super) fn open(path: &Path, sheet: Option<&str>, fitness: Fitness) -> Result<Box<dyn ColumnSource>, InputError> {
    let origin = path.display().to_string();
    let blame = |problem| InputError::new(&origin, problem);
    Ok(match extension(path).as_str() {
        "mat" | "npz" | "npy" => Box::new(arrays::open_log(path).map_err(blame)?),
        "xlsx" | "xlsm" => Box::new(workbook::open(path, sheet, fitness)?),
        _ => {
            let (head, mut rest) = open_text(path).and_then(head_of).map_err(blame)?;
            let (syntax, monitor) = (Records::syntax(&head), without_monitor_stamps(&head).is_some());
            if syntax.is_none() && !monitor {
                return Ok(Box::new(Sheet::open(&origin, head, rest, fitness)?));
            }
            // A list of records is often one line, so there each record is bounded.
            rest.is_bounded = !Records::is_list(&head);
            let text = read_up_to(Cursor::new(head).chain(rest), MAX_UNPACKED_BYTES).map_err(blame)?;
            match syntax {
                Some(syntax) => Box::new(Records::open(&origin, text, syntax)?),
                None => Box::new(Sheet::from_text(&origin, without_monitor_stamps(&text).unwrap_or(text), fitness)?),
            }
        }
    })
}

/// Refuses a table of this size if it is past a limit.
pub(super) fn check_size(rows: usize, columns: usize) -> Result<(), Problem> {
    if rows > MAX_ROWS {
        return Err(Problem::TooLarge { what: "rows", limit: MAX_ROWS as u64 });
    }
    if columns > MAX_COLUMNS {
        return Err(Problem::TooLarge { what: "columns", limit: MAX_COLUMNS as u64 });
    }
    packed::check_numbers(rows * columns)
}
