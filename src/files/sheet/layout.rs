//! The separator, the decimal mark and the header of a text table, found from its first rows.

use csv::ByteRecord;

use super::cell::{Numbers, clean, could_group_thousands, is_missing, lenient_number, unescape_cell};
use super::stamp::is_stamp;
use crate::files::source::Fitness;

/// How many rows are looked at; the header must be among them.
const ROWS: usize = 200;

/// The character between cells. A space stands for any number of them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Separator(pub u8);

impl Separator {
    /// In order of preference: a file of `0,1;0,5` has as many numbers by its commas as by its semicolons.
    const ALL: [Self; 5] = [Self(b'\t'), Self(b';'), Self(b'|'), Self(b','), Self(b' ')];

    pub fn reader<R: std::io::Read>(self, text: R) -> csv::Reader<R> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.0).has_headers(false).flexible(true).buffer_capacity(1 << 16).from_reader(text)
    }

    /// Reads the next row that holds anything; false at the end.
    pub fn next_row<R: std::io::Read>(self, reader: &mut csv::Reader<R>, row: &mut ByteRecord) -> csv::Result<bool> {
        while reader.read_byte_record(row)? {
            if self.0 == b' ' {
                *row = row.iter().filter(|cell| !cell.is_empty()).collect();
            }
            if !row.as_slice().trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn first_rows(self, head: &[u8]) -> Vec<Vec<String>> {
        let (mut reader, mut row) = (self.reader(head), ByteRecord::new());
        let next = || self.next_row(&mut reader, &mut row).ok()?.then(|| row.iter().map(clean).collect());
        std::iter::from_fn(next).take(ROWS).collect()
    }
}

pub(super) fn is_value(cell: &str) -> bool {
    lenient_number(cell).is_some() || is_stamp(cell)
}

/// How a text table is laid out.
pub(super) struct Layout {
    pub separator: Separator,
    pub numbers: Numbers,
    /// The first rows that hold anything.
    pub rows: Vec<Vec<String>>,
    /// The columns that hold numbers or stamps further down.
    pub value_columns: Vec<usize>,
    /// Whether the last line that was looked at starts with a quotation mark.
    starts_quoted: bool,
}

impl Layout {
    pub fn of(head: &[u8]) -> Self {
        let candidates = Separator::ALL.map(|separator| (separator, separator.first_rows(head)));
        let score = |rows: &[Vec<String>]| rows.iter().flatten().filter(|cell| is_value(cell)).count();
        let best = candidates.into_iter().min_by_key(|(_, rows)| std::cmp::Reverse(score(rows)));
        let (separator, rows) = best.expect("there are candidates");

        let numbers = || rows.iter().flatten().filter(|cell| lenient_number(cell).is_some());
        let shows = |mark| numbers().filter(|cell| cell.contains(mark) && !could_group_thousands(cell, mark)).count();
        let by_custom = separator.0 == b';' && !numbers().any(|cell| cell.contains('.'));
        let numbers = Numbers { decimal_comma: by_custom || shows(',') > shows('.') };

        let lower = &rows[rows.len() / 2..];
        let holds_values = |&column: &usize| {
            let (values, texts) = tally(lower.iter().filter_map(|row| row.get(column)));
            values > texts
        };
        let value_columns = (0..lower.iter().map(Vec::len).max().unwrap_or(0)).filter(holds_values).collect();
        let starts_quoted =
            head.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().is_some_and(|line| line.starts_with(b"\""));
        Self { separator, numbers, rows, value_columns, starts_quoted }
    }

    /// Whether a row is data, and not a title, names or units.
    pub fn is_data(&self, row: &[String]) -> bool {
        let (values, texts) = tally(self.value_columns.iter().filter_map(|&column| row.get(column)));
        // A dash is a missing value among values, and else the unit of a pure number.
        values >= texts && (values > 0 || !row.iter().any(|cell| cell == "-"))
    }

    /// The names, and how many rows there are up to and with theirs. They stand in the row that `fitness` likes best,
    /// or else that has the most different ones. If no row can name the columns, they are numbered.
    pub fn header(&self, fitness: Fitness) -> (usize, Vec<String>) {
        let numbered: Vec<String> = (1..=self.usual_width(0)).map(|number| format!("column{number}")).collect();
        let first_data = self.rows.iter().position(|row| self.is_data(row) && row.len() >= self.value_width());
        let rank = |(position, row): (usize, &Vec<String>)| {
            let names = self.names(row);
            let fit = fitness(&names);
            let different: std::collections::HashSet<_> = names.iter().filter(|name| !name.is_empty()).collect();
            // A banner is narrower than the table.
            let is_header =
                fit > 0 || (!self.is_data(row) && row.len() + 1 >= self.value_width().max(3).min(numbered.len() + 1));
            is_header.then_some(((fit, different.len()), position + 1)).map(|(rank, after)| (rank, after, names))
        };
        let best = self.rows.iter().enumerate().filter_map(rank).min_by_key(|(rank, ..)| std::cmp::Reverse(*rank));
        match best {
            Some(((fit, _), after, names)) if fit >= fitness(&numbered) => (after, names),
            _ => (first_data.unwrap_or(0), numbered),
        }
    }

    /// Whether the rows from `start` on begin with a name that the header has no cell for, as R writes them.
    pub fn has_row_names(&self, start: usize, header_width: usize) -> bool {
        let rows = &self.rows[start..];
        let counts = rows.iter().zip(1..).all(|(row, number): (_, usize)| row[0] == number.to_string());
        let is_wider = |row: &Vec<String>| row.len() == header_width + 1;
        // Between commas, the extra cell may as well come from a decimal comma.
        (self.starts_quoted || (counts && self.separator.0 != b','))
            && rows.iter().all(is_wider)
            && rows.iter().any(|row| !row[header_width].is_empty())
    }

    /// Whether most of a column's cells from the row `start` on are stamps.
    pub fn is_stamped(&self, column: usize, start: usize) -> bool {
        let cells =
            || self.rows[start..].iter().take(20).filter_map(|row| row.get(column)).filter(|cell| !is_missing(cell));
        2 * cells().filter(|cell| is_stamp(cell)).count() > cells().count()
    }

    /// NumPy and gnuplot write the header as a comment.
    fn names(&self, row: &[String]) -> Vec<String> {
        let mut names: Vec<String> = row.iter().map(|name| unescape_cell(name).to_owned()).collect();
        match row[0].strip_prefix(['#', '%']).map(str::trim) {
            Some("") if self.separator.0 == b' ' => drop(names.remove(0)),
            Some(name) if !name.is_empty() => names[0] = name.to_owned(),
            _ => {}
        }
        names
    }

    /// The number of cells that most of the rows from `start` on have.
    pub fn usual_width(&self, start: usize) -> usize {
        let mut widths: Vec<usize> = self.rows[start..].iter().map(Vec::len).collect();
        widths.sort_unstable();
        widths.get(widths.len() / 2).copied().unwrap_or(0)
    }

    /// The number of cells up to the last column of values.
    pub fn value_width(&self) -> usize {
        self.value_columns.last().map_or(0, |last| last + 1)
    }
}

/// How many of the cells are values, and how many are text.
fn tally<'a>(cells: impl Iterator<Item = &'a String>) -> (usize, usize) {
    cells
        .filter(|cell| !is_missing(cell))
        .fold((0, 0), |(values, texts), cell| if is_value(cell) { (values + 1, texts) } else { (values, texts + 1) })
}
