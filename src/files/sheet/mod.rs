//! Text tables as loggers and spreadsheets save them, read as a stream.

mod cell;
mod layout;

use std::io::{self, Cursor, Read};
use std::path::Path;

use csv::ByteRecord;

pub(crate) use self::cell::escape_cell;
use self::cell::{Numbers, Stamp, clean};
use self::layout::{Layout, Separator, is_value};
use super::table::{CellType, RowSource};
use super::{InputError, Problem, open_text};
use crate::control::MAX_STATES;
use crate::linalg::Matrix;

/// How much of a file is looked at for its layout. No row may be longer.
const HEAD_BYTES: usize = 1 << 20;

/// An open text table.
pub(super) struct Sheet {
    origin: String,
    names: Vec<String>,
    /// The rows between the names and the data.
    units: Vec<Vec<String>>,
    /// A row with fewer cells was cut short, so none of its cells can be trusted.
    least_width: usize,
    numbers: Numbers,
    separator: Separator,
    reader: csv::Reader<Box<dyn Read>>,
    row: ByteRecord,
}

impl Sheet {
    fn start(path: &Path) -> Result<(Self, Layout), Problem> {
        let mut text = LineFeeds { inner: open_text(path)?.chain(&b"\n"[..]), after_return: false, line_bytes: 0 };
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        if head.iter().take(1000).any(|&byte| byte == 0) {
            return Err("expected a text table, found a binary file; save or export it as CSV".into());
        }
        let layout = Layout::of(&head[..memchr::memrchr(b'\n', &head).unwrap_or(0)]);
        let sheet = Self {
            origin: path.display().to_string(),
            names: Vec::new(),
            units: Vec::new(),
            least_width: 0,
            numbers: layout.numbers,
            separator: layout.separator,
            reader: layout.separator.reader(Box::new(Cursor::new(head).chain(text))),
            row: ByteRecord::new(),
        };
        match layout.value_width() {
            0 if layout.rows.is_empty() => Err("the file is empty".into()),
            0 => Err("found no rows of numbers; expected a row of column names, then one row per sample".into()),
            _ => Ok((sheet, layout)),
        }
    }

    /// Opens a table whose header is the row of names with the highest `fitness`.
    pub fn open(path: &Path, fitness: impl Fn(&[String]) -> usize) -> Result<Self, InputError> {
        let (mut sheet, layout) = Self::start(path).map_err(|problem| InputError::new(path.display(), problem))?;
        let numbered = || (1..=layout.usual_width(0)).map(|number| format!("column{number}")).collect();
        let (after, names) = layout.header(fitness).map_or_else(|| (0, numbered()), |(at, names)| (at + 1, names));
        sheet.units = layout.rows[after..].iter().take_while(|row| !layout.is_data(row)).cloned().collect();
        let start = after + sheet.units.len();
        sheet.least_width = layout.usual_width(start).min(layout.value_width());
        if sheet.separator.0 == b' ' && names.len() != layout.usual_width(start) {
            let problem = "the names and the rows have different numbers of cells; separate them by commas, not spaces";
            return Err(InputError::new(&sheet.origin, problem));
        }
        sheet.names = names;
        (0..start).try_for_each(|_| sheet.advance().map(drop))?;
        Ok(sheet)
    }

    /// Reads a file that is one matrix, with or without names above it and labels beside it.
    pub fn matrix(path: &Path) -> Result<Matrix, InputError> {
        let (mut sheet, layout) = Self::start(path).map_err(|problem| InputError::new(path.display(), problem))?;
        // pandas writes its index under an empty name, and numbers the columns that have no name.
        let is_name = |(position, cell): (usize, &String)| !is_value(cell) || *cell == position.to_string();
        let (corner, names) = layout.rows[0].split_first().expect("a row holds something");
        let labels = usize::from(corner.is_empty() && names.iter().enumerate().all(is_name));
        let is_text = |cell: &String| !is_value(cell) && !cell.starts_with(char::is_numeric);
        let above = layout.rows.iter().take_while(|row| row.iter().all(is_text)).count().max(labels);
        (0..above).try_for_each(|_| sheet.advance().map(drop))?;
        let (mut entries, mut rows, cols) = (Vec::new(), 0, layout.value_width().saturating_sub(labels));
        while sheet.advance()? {
            rows += 1;
            if rows.max(cols) > MAX_STATES {
                return Err(sheet.error(Problem::TooLarge { what: "rows or columns", limit: MAX_STATES as u64 }));
            }
            let cells = sheet.row.iter().skip(labels).map(|cell| sheet.numbers.read(cell));
            let row: Vec<f64> = cells.collect::<Result<_, _>>().map_err(|problem| sheet.error(problem))?;
            if row.len() < cols || row.iter().enumerate().any(|(j, value)| value.is_finite() != (j < cols)) {
                return Err(sheet.error(format!("expected {cols} finite numbers in every row")));
            }
            entries.extend(&row[..cols]);
        }
        Ok(Matrix::from_flat(rows, cols, entries))
    }

    /// Moves to the next row that holds anything; false at the end.
    fn advance(&mut self) -> Result<bool, InputError> {
        let line = self.reader.position().line();
        let found = self.separator.next_row(&mut self.reader, &mut self.row);
        let found = found.map_err(|error| InputError::new(&self.origin, io::Error::from(error)))?;
        // A note may span lines, but one that holds whole rows comes from a stray quote, and would hide them.
        let separators = |text: &[u8]| memchr::memchr_iter(self.separator.0, text).count();
        let holds_a_row = |cell: &[u8]| {
            cell.split(|&byte| byte == b'\n').skip(1).any(|text| separators(text) + 1 >= self.least_width.max(2))
        };
        if found && self.reader.position().line() > line + 1 && self.row.iter().any(holds_a_row) {
            let problem = "a quotation mark opens here and is not closed on this line";
            return Err(InputError::new(&self.origin, problem).on_line(line as usize));
        }
        Ok(found)
    }

    fn error(&self, problem: impl Into<Problem>) -> InputError {
        InputError::new(&self.origin, problem).on_line(self.reader.position().line() as usize - 1)
    }

    /// A comment, or a line of text alone such as a footer.
    fn is_remark(&self) -> bool {
        let first = self.row[0].trim_ascii();
        first == b"#"
            || first.starts_with(b"# ")
            || (self.row.len() < self.least_width.min(2) && !first.iter().any(u8::is_ascii_digit))
    }
}

impl RowSource for Sheet {
    fn origin(&self) -> &str {
        &self.origin
    }

    fn names(&self) -> &[String] {
        &self.names
    }

    fn unit(&self, column: usize) -> Option<&str> {
        self.units.first()?.get(column).map(String::as_str)
    }

    fn for_each(
        &mut self,
        wanted: &[(usize, CellType)],
        mut take: impl FnMut(&[f64]) -> Result<(), Problem>,
    ) -> Result<(), InputError> {
        let mut values = vec![f64::NAN; wanted.len()];
        let (mut first_stamp, mut labels) = (None, Labels::default());
        while self.advance()? {
            if self.is_remark() {
                continue;
            }
            let (width, found) = (self.names.len(), self.row.len());
            if found > width && self.row.iter().skip(width).any(|cell| !cell.trim_ascii().is_empty()) {
                return Err(self.error(format!(
                    "expected {width} cells, as the header has, found {found}. \
                     If numbers have decimal commas, separate the cells by semicolons"
                )));
            }
            for (value, &(column, role)) in values.iter_mut().zip(wanted) {
                let cell = self.row.get(column).filter(|_| found >= self.least_width).unwrap_or_default();
                // Most cells are plain numbers, which are spared the tests for all else.
                if role != CellType::Label
                    && let Some(number) = self.numbers.plain(cell)
                {
                    *value = number;
                    continue;
                }
                let read = match role {
                    CellType::Number => self.numbers.read(cell),
                    CellType::Time => seconds(cell, self.numbers, &mut first_stamp),
                    CellType::Label => Ok(labels.number(cell)),
                };
                *value = read.map_err(|problem| self.error(problem).for_key(&self.names[column]))?;
            }
            take(&values).map_err(|problem| self.error(problem))?;
        }
        Ok(())
    }
}

/// A number as it is, or a stamp as the seconds since the file's first.
fn seconds(cell: &[u8], numbers: Numbers, first: &mut Option<Stamp>) -> Result<f64, String> {
    if !cell.contains(&b':') {
        return numbers.read(cell);
    }
    let text = clean(cell);
    let stamp = Stamp::parse(&text)
        .ok_or_else(|| format!("expected a number or a stamp such as 2024-12-31 23:59:59.5, found `{text}`"))?;
    let seconds = stamp.seconds_since(first.as_ref().unwrap_or(&stamp));
    first.get_or_insert(stamp);
    seconds
}

/// Counts the changes in a column of labels.
#[derive(Default)]
struct Labels {
    last: Vec<u8>,
    changes: f64,
}

impl Labels {
    fn number(&mut self, cell: &[u8]) -> f64 {
        let label = cell.trim_ascii();
        if !label.is_empty() && label != self.last {
            label.clone_into(&mut self.last);
            self.changes += 1.0;
        }
        self.changes
    }
}

/// Ends every line with a line feed, as `csv` counts no others, and bounds the length of a line.
struct LineFeeds<R> {
    inner: R,
    after_return: bool,
    line_bytes: usize,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let mut kept = read;
        if self.after_return || memchr::memchr(b'\r', &buffer[..read]).is_some() {
            kept = 0;
            for position in 0..read {
                let byte = buffer[position];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
        }
        self.line_bytes = memchr::memrchr(b'\n', &buffer[..kept]).map_or(self.line_bytes + kept, |end| kept - end);
        if self.line_bytes > HEAD_BYTES {
            return Err(io::Error::other(format!("past the limit of {} MiB in a line", HEAD_BYTES >> 20)));
        }
        if kept == 0 && read > 0 { self.read(buffer) } else { Ok(kept) }
    }
}
