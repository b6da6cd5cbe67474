//! Text tables as loggers and spreadsheets save them, read as a stream.

mod cell;
mod column;
mod dialect;
mod layout;
mod monitor;
mod stamp;

use std::io::{self, Cursor, Read};
use std::path::Path;

use csv::ByteRecord;

pub(super) use self::cell::Numbers;
pub(crate) use self::cell::escape_cell;
use self::cell::{clean, is_missing};
pub(super) use self::column::ColumnReader;
use self::layout::{Layout, Separator, is_value};
pub(super) use self::monitor::{MONITOR_STAMP, split_monitor_stamp, without_monitor_stamps};
pub(super) use self::stamp::{is_stamp, unit_of_time};
use super::source::{CellType, Cells, ColumnSource, Contents, Fitness, Heading, check_size};
use super::{InputError, MAX_NUMBERS, MAX_ROWS, Problem, open_text};
use crate::control::MAX_STATES;
use crate::linalg::Matrix;

/// How much of a file is looked at for its layout. No row may be longer.
pub(super) const HEAD_BYTES: usize = 1 << 20;

/// The start of a text, and a reader of the rest. Each line of both ends in a line feed.
pub(super) fn head_of(text: impl Read + 'static) -> Result<(Vec<u8>, Box<LineFeeds<impl Read>>), Problem> {
    let mut text = LineFeeds { inner: text.chain(&b"\n"[..]), after_return: false, line_bytes: 0, is_bounded: true };
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    // A capture from a serial port may start with a few bytes of noise.
    let start = &head[..head.len().min(1000)];
    if start.contains(&0)
        && 25 * start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count() > start.len()
    {
        return Err("expected a text table, found a binary file that is not named .mat, .npz or .xlsx; \
                    save or export it as CSV"
            .into());
    }
    Ok((head, Box::new(text)))
}

/// An open text table.
pub(super) struct Sheet {
    pub contents: Contents,
    /// The rows above the data, which loggers write again when they restart.
    preamble: Vec<Vec<String>>,
    /// The first cells of those that hold details, such as `Date`, whose other cells may change.
    detail_keys: Vec<String>,
    /// Whether the first column holds numbers or stamps.
    starts_with_value: bool,
    /// A row with fewer cells was cut short, so none of its cells can be trusted.
    least_width: usize,
    numbers: Numbers,
    separator: Separator,
    reader: csv::Reader<Box<dyn Read>>,
    row: ByteRecord,
}

impl Sheet {
    fn start(origin: &str, head: Vec<u8>, rest: Box<dyn Read>) -> Result<(Self, Layout), InputError> {
        let layout = Layout::of(&head[..memchr::memrchr(b'\n', &head).unwrap_or(0)]);
        let sheet = Self {
            contents: Contents { origin: origin.to_owned(), ..Contents::default() },
            preamble: Vec::new(),
            detail_keys: Vec::new(),
            starts_with_value: false,
            least_width: 0,
            numbers: layout.numbers,
            separator: layout.separator,
            reader: layout.separator.reader(Box::new(Cursor::new(head).chain(rest))),
            row: ByteRecord::new(),
        };
        let problem = match layout.value_width() {
            0 if layout.rows.is_empty() => "the file is empty",
            0 => "found no rows of numbers; expected a row of column names, then one row per sample",
            _ => return Ok((sheet, layout)),
        };
        Err(InputError::new(origin, problem))
    }

    /// Opens a table that is in memory.
    pub fn from_text(origin: &str, text: Vec<u8>, fitness: Fitness) -> Result<Self, InputError> {
        let (head, rest) = head_of(Cursor::new(text)).map_err(|problem| InputError::new(origin, problem))?;
        Self::open(origin, head, rest, fitness)
    }

    /// Opens a table whose header is the row of names with the highest `fitness`.
    pub fn open(origin: &str, head: Vec<u8>, rest: Box<dyn Read>, fitness: Fitness) -> Result<Self, InputError> {
        let (mut sheet, layout) = Self::start(origin, head, rest)?;
        let (after, mut names) = layout.header(fitness);
        let start = after + layout.rows[after..].iter().take_while(|row| !layout.is_data(row)).count();
        if layout.has_row_names(start, names.len()) {
            names.insert(0, String::new());
        }
        sheet.least_width = layout.usual_width(start).min(layout.value_width());
        if sheet.separator.0 == b' ' && names.len() != layout.usual_width(start) {
            let problem = "the names and the rows have different numbers of cells; separate them by commas, not spaces";
            return Err(InputError::new(origin, problem));
        }
        check_size(0, names.len()).map_err(|problem| InputError::new(origin, problem))?;
        if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            let hint = "The names are in another encoding than UTF-8: save the file as UTF-8 (in Excel, \"CSV UTF-8\")";
            sheet.contents.hint = Some(hint.into());
        }
        let units = layout.rows[after..start].first();
        let heading = |(column, name)| Heading {
            name,
            unit: units.and_then(|units| units.get(column).cloned()),
            is_stamped: layout.is_stamped(column, start),
            rows: None,
        };
        sheet.contents.headings = names.into_iter().enumerate().map(heading).collect();

        sheet.preamble = layout.rows[..start].to_vec();
        dialect::add_implied_times(&mut sheet.contents, &sheet.preamble);
        // A header before every row or two leaves more text than values in the first column.
        let first_cell = layout.rows.get(start).map(|row| row[0].as_str());
        sheet.starts_with_value = layout.value_columns[0] == 0 || first_cell.is_some_and(is_value);
        // Where the first column holds text, such a cell may as well start a row of data.
        if sheet.starts_with_value || first_cell == Some("") {
            let header = after.checked_sub(1).map(|header| &layout.rows[header][0]);
            let keys = layout.rows[..after].iter().map(|row| &row[0]);
            sheet.detail_keys =
                keys.filter(|&key| !key.is_empty() && !is_value(key) && Some(key) != header).cloned().collect();
        }
        (0..start).try_for_each(|_| sheet.advance().map(drop))?;
        Ok(sheet)
    }

    /// Reads a file that is one matrix, with or without names above it and labels beside it.
    pub fn matrix(path: &Path) -> Result<Matrix, InputError> {
        let origin = path.display().to_string();
        let (head, rest) = open_text(path).and_then(head_of).map_err(|problem| InputError::new(&origin, problem))?;
        let (mut sheet, layout) = Self::start(&origin, head, rest)?;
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
        let found = found.map_err(|error| InputError::new(&self.contents.origin, io::Error::from(error)))?;
        // A note may span lines, but one that holds whole rows comes from a stray quote, and would hide them.
        let separators = |text: &[u8]| memchr::memchr_iter(self.separator.0, text).count();
        let holds_a_row = |cell: &[u8]| {
            cell.split(|&byte| byte == b'\n').skip(1).any(|text| separators(text) + 1 >= self.least_width.max(2))
        };
        if found && self.reader.position().line() > line + 1 && self.row.iter().any(holds_a_row) {
            let problem = "a quotation mark opens here and is not closed on this line";
            return Err(InputError::new(&self.contents.origin, problem).on_line(line as usize));
        }
        Ok(found)
    }

    fn error(&self, problem: impl Into<Problem>) -> InputError {
        InputError::new(&self.contents.origin, problem).on_line(self.reader.position().line() as usize - 1)
    }

    /// A comment, a line of text alone such as a footer, or a row from above the data that stands here again.
    fn is_remark(&self) -> bool {
        let first = self.row[0].trim_ascii();
        if let [b'0'..=b'9' | b'.', ..] | [b'-' | b'+', b'0'..=b'9' | b'.', ..] = first {
            return false;
        }
        let is_again = |above: &Vec<String>| {
            above.len() == self.row.len() && above.iter().zip(&self.row).all(|(text, cell)| is_written(cell, text))
        };
        let is_alone = || match self.row.len() {
            1 => self.least_width > 1,
            _ => {
                self.starts_with_value
                    && self.row.as_slice().len() == self.row[0].len()
                    && self.numbers.read(first).is_err()
            }
        };
        first == b"#"
            || first.starts_with(b"# ")
            || (is_alone() && !first.iter().any(u8::is_ascii_digit))
            || self.detail_keys.iter().any(|key| is_written(first, key))
            || self.preamble.iter().any(is_again)
    }

    /// Whether a row is a message that a program printed between its samples: mostly words, and not as wide as the table.
    #[cold]
    fn is_message(&self) -> bool {
        let cells: Vec<String> = self.row.iter().map(clean).collect();
        let is_words = |cell: &String| !is_value(cell) && !is_missing(cell);
        let is_name = |cell: &String| self.contents.headings.iter().any(|heading| heading.name == *cell);
        is_words(&cells[0])
            && 2 * cells.iter().filter(|cell| is_words(cell)).count() > cells.len()
            && !is_name(&cells[0])
    }
}

/// Whether a cell holds `text`. Files that were joined end to end keep their byte-order marks.
fn is_written(cell: &[u8], text: &str) -> bool {
    let cell = cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell);
    cell == text.as_bytes() || (!cell.is_empty() && clean(cell) == text)
}

impl ColumnSource for Sheet {
    fn contents(&self) -> &Contents {
        &self.contents
    }

    fn read(&mut self, wanted: &[(usize, CellType)]) -> Result<Vec<Cells>, InputError> {
        let mut readers: Vec<_> =
            wanted.iter().map(|&(column, role)| (column, ColumnReader::new(role, self.numbers))).collect();
        let mut messages = Vec::new();
        let (mut rows, most_rows) = (0, MAX_ROWS.min(MAX_NUMBERS / wanted.len().max(1)));
        while self.advance()? {
            if self.is_remark() {
                continue;
            }
            let (width, found) = (self.contents.headings.len(), self.row.len());
            if (found < self.least_width || found > width)
                && self.starts_with_value
                && self.row[0].first().is_some_and(|first| !first.is_ascii_digit())
                && self.is_message()
            {
                messages.push(self.reader.position().line() - 1);
                continue;
            }
            rows += 1;
            if rows > most_rows {
                check_size(rows, wanted.len()).map_err(|problem| self.error(problem))?;
            }
            if found > width && self.row.iter().skip(width).any(|cell| !cell.trim_ascii().is_empty()) {
                return Err(self.error(format!(
                    "expected {width} cells, as the table has columns, found {found}. If two lines have run together, \
                     delete this one; if numbers have decimal commas, separate the cells by semicolons"
                )));
            }
            for (column, reader) in &mut readers {
                let cell = self.row.get(*column).filter(|_| found >= self.least_width).unwrap_or_default();
                reader
                    .push(cell)
                    .map_err(|problem| self.error(problem).for_key(&self.contents.headings[*column].name))?;
            }
        }
        if let Some(first) = messages.first() {
            self.contents
                .warnings
                .push(format!("skipped {} line(s) of text among the rows, the first is line {first}", messages.len()));
        }
        let finish = |(column, reader): (usize, ColumnReader)| {
            let blame =
                |problem| InputError::new(&self.contents.origin, problem).for_key(&self.contents.headings[column].name);
            reader.finish().map_err(blame)
        };
        readers.into_iter().map(finish).collect()
    }
}

/// Ends every line with a line feed, as `csv` counts no others, and bounds the length of a line.
pub(super) struct LineFeeds<R> {
    inner: R,
    after_return: bool,
    line_bytes: usize,
    pub is_bounded: bool,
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
        if self.is_bounded && self.line_bytes > HEAD_BYTES {
            return Err(io::Error::other(format!("past the limit of {} MiB in a line", HEAD_BYTES >> 20)));
        }
        if kept == 0 && read > 0 { self.read(buffer) } else { Ok(kept) }
    }
}
