//! Excel workbooks. A worksheet is laid out as freely as a text table, so it is read as one.

use std::io::{self, Cursor, Write};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, Xlsx};
use chrono::{DateTime, TimeDelta};

use super::sheet::Sheet;
use super::source::{ColumnSource, Fitness};
use super::{InputError, Problem, packed};

const FORMAT: &str = "Excel data (.xlsx, with no password)";
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

fn invalid(error: impl ToString) -> Problem {
    Problem::Syntax { format: FORMAT, reason: error.to_string() }
}

/// Opens the sheet `chosen`, or else the first of those that serve the most items.
pub(super) fn open(path: &Path, chosen: Option<&str>, fitness: Fitness) -> Result<Sheet, InputError> {
    let blame = |problem| InputError::new(path.display(), problem);
    let bytes = packed::read(path).map_err(blame)?;
    let mut book = workbook(&bytes).map_err(blame)?;
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = chosen.map(str::to_owned) {
        if !names.contains(&name) {
            return Err(blame(Problem::Unknown { what: "sheet", name, known: names }).for_key("`sheet=`"));
        }
        names = vec![name];
    }

    let (mut opened, mut failure, mut bytes_read) = (Vec::new(), None, 0);
    for name in &names {
        let origin =
            if names.len() > 1 { format!("{}, sheet {name}", path.display()) } else { path.display().to_string() };
        let text = text_of(&mut book, name, bytes_read).map_err(blame)?;
        bytes_read += text.len();
        match Sheet::from_text(&origin, text, fitness) {
            Ok(sheet) => opened.push((fitness(&sheet.contents().names()), name.as_str(), sheet)),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    opened.sort_by_key(|(fit, ..)| std::cmp::Reverse(*fit));
    let mut opened = opened.into_iter();
    let Some((best, _, mut sheet)) = opened.next() else {
        return Err(failure.unwrap_or_else(|| blame("the workbook has no worksheet".into())));
    };
    let others: Vec<_> = opened.map(|(fit, name, _)| (fit, name)).collect();
    let listed = |least| others.iter().filter(|(fit, _)| *fit >= least).map(|(_, name)| *name).collect::<Vec<_>>();
    if !others.is_empty() {
        sheet.contents.hint = Some(format!("The workbook's other sheets, for `sheet=`: {}", listed(0).join(", ")));
    }
    if !listed(best).is_empty() {
        let warning = format!("only this sheet is read, and not {}; choose with --sheet", listed(best).join(", "));
        sheet.contents.warnings.push(warning);
    }
    Ok(sheet)
}

fn workbook(bytes: &[u8]) -> Result<Xlsx<Cursor<&[u8]>>, Problem> {
    // `calamine` unpacks each part to its end, whatever size the archive states.
    let mut archive = packed::archive(bytes, FORMAT)?;
    (0..archive.len()).try_for_each(|index| packed::unpack(&mut archive, index, &mut io::sink())).map_err(invalid)?;
    Xlsx::new(Cursor::new(bytes)).map_err(invalid)
}

/// A worksheet with tabs between its cells, and each row on the line of its number.
fn text_of(book: &mut Xlsx<Cursor<&[u8]>>, name: &str, bytes_before: usize) -> Result<Vec<u8>, Problem> {
    let days_to_1970 = if book.has_1904_epoch() { 24_107.0 } else { 25_569.0 };
    let mut cells = book.worksheet_cells_reader(name).map_err(invalid)?;
    // The stated width takes in notes beside the table. Some writers overstate it by far.
    let mut last_column = cells.dimensions().end.1.min(63);
    let (mut text, mut row, mut column) = (Vec::new(), 0, 0);
    let repeat = |text: &mut Vec<u8>, byte, count: u32| text.resize(text.len() + count as usize, byte);
    while let Some(cell) = cells.next_cell().map_err(invalid)? {
        let position = cell.get_position();
        if position < (row, column) || position.0 >= MOST_ROWS || position.1 >= MOST_COLUMNS {
            return Err(invalid("its cells are out of order, or outside the sheet"));
        }
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        if position.0 > row {
            // A row that ends in empty cells is not one that was cut short.
            repeat(&mut text, b'\t', last_column - column);
            repeat(&mut text, b'\n', position.0 - row);
            column = 0;
        }
        repeat(&mut text, b'\t', position.1 - column);
        (row, column) = position;
        last_column = last_column.max(column);
        write_cell(&mut text, cell.get_value(), days_to_1970)?;
        packed::check_unpacked([(bytes_before + text.len()) as u64])?;
    }
    repeat(&mut text, b'\t', last_column - column);
    Ok(text)
}

fn write_cell(text: &mut Vec<u8>, cell: &DataRef, days_to_1970: f64) -> io::Result<()> {
    let mut words = |words: &str| write!(text, "\"{}\"", words.replace('"', "\"\"").replace(char::is_control, " "));
    match cell {
        DataRef::String(own) | DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => words(own),
        DataRef::SharedString(shared) => words(shared),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) if number.fract() == 0.0 => write!(text, "{number}"),
        // With an exponent, 1.234 cannot be taken for a thousand and more beside cells of text with decimal commas.
        DataRef::Float(number) => write!(text, "{number:e}"),
        DataRef::Bool(value) => write!(text, "{value}"),
        DataRef::DateTime(time) => {
            // A count of days with 16 digits holds a date to ten microseconds. A time alone falls in the first year.
            let ticks = ((time.as_f64() - days_to_1970) * 8.64e9).round() as i64;
            let date = DateTime::UNIX_EPOCH.checked_add_signed(TimeDelta::microseconds(ticks.saturating_mul(10)));
            match date.filter(|_| time.is_datetime() && time.as_f64() > 366.0) {
                Some(date) => write!(text, "{}", date.naive_utc()),
                None => write!(text, "{:.6} s", time.as_f64() * 86_400.0),
            }
        }
        DataRef::Error(_) | DataRef::Empty => Ok(()),
    }
}
