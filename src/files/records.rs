//! Logs in which each row names its own cells: JSON lines, and lines such as `angle:0.5,speed:2` from a serial port.

use std::io::Write;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::sheet::{ColumnReader, HEAD_BYTES, MONITOR_STAMP, Numbers, is_stamp, split_monitor_stamp};
use super::source::{CellType, Cells, ColumnSource, Contents, Heading, check_size};
use super::{InputError, MAX_NAME_BYTES, Problem};

/// How the rows are written.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Json,
    /// One list, over any number of lines.
    JsonList,
    Labelled,
}

/// Takes a cell's row, name and text.
type Take<'a> = &'a mut dyn FnMut(usize, &str, &str) -> Result<(), Problem>;

/// An open log of records. A name may first stand in any row, so the text is gone through once to find them all.
pub(super) struct Records {
    contents: Contents,
    text: String,
    syntax: Syntax,
    rows: usize,
}

impl Records {
    /// Whether a file that starts with `head` opens a list of records.
    pub fn is_list(head: &[u8]) -> bool {
        head.trim_ascii_start().strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
    }

    /// The syntax of a file that starts with `head`, if it holds records.
    pub fn syntax(head: &[u8]) -> Option<Syntax> {
        let head = String::from_utf8_lossy(&head[..head.len().min(1 << 16)]);
        let lines: Vec<&str> = head.lines().filter(|line| !line.trim().is_empty()).take(200).collect();
        let later = &lines[lines.len() / 2..];
        let most = |test: fn(&str) -> bool| 2 * later.iter().filter(|line| test(line)).count() > later.len();
        if Self::is_list(head.as_bytes()) {
            Some(Syntax::JsonList)
        } else if most(|line| split_monitor_stamp(line).1.trim_start().starts_with('{')) {
            Some(Syntax::Json)
        } else {
            most(|line| labelled(split_monitor_stamp(line).1).is_some()).then_some(Syntax::Labelled)
        }
    }

    pub fn open(origin: &str, text: Vec<u8>, mut syntax: Syntax) -> Result<Self, InputError> {
        let contents = Contents { origin: origin.to_owned(), ..Contents::default() };
        let mut text = String::from_utf8_lossy_owned(text);
        let is_whole = |text: &String| serde_json::from_str::<IgnoredAny>(text).is_ok();
        if matches!(syntax, Syntax::JsonList) && !is_whole(&text) {
            // A logger that was stopped leaves its list open, with a record on each line.
            match Some(mended(&text)).filter(is_whole) {
                Some(whole) => text = whole,
                None => syntax = Syntax::Json,
            }
        }
        let mut records = Self { contents, text, syntax, rows: 0 };
        let (mut stamped, mut rows) = (IndexMap::<String, bool>::new(), 0);
        let skipped = records.for_each_cell(&mut |row, name, cell| {
            if !stamped.contains_key(name) {
                stamped.insert(name.to_owned(), is_stamp(cell));
            }
            rows = row + 1;
            check_size(rows, 1).and(check_size(1, stamped.len()))
        })?;
        if stamped.is_empty() {
            return Err(InputError::new(origin, "found no rows; expected one JSON object on each line"));
        }
        if let Some(first) = skipped.first() {
            let warning =
                format!("skipped {} line(s) that hold no whole record, the first is line {first}", skipped.len());
            records.contents.warnings.push(warning);
        }
        if rows == 1 {
            let hint =
                "The file holds one record; write one per sample, as to_json(orient=\"records\", lines=True) does";
            records.contents.hint = Some(hint.into());
        }
        let heading = |(name, is_stamped)| Heading { name, is_stamped, ..Heading::default() };
        records.contents.headings = stamped.into_iter().map(heading).collect();
        Ok(Self { rows, ..records })
    }

    /// Passes every cell to `take`, and returns the lines that hold no record.
    fn for_each_cell(&self, take: Take) -> Result<Vec<usize>, InputError> {
        let blame = |problem| InputError::new(&self.contents.origin, problem);
        if matches!(self.syntax, Syntax::JsonList) {
            return for_each_in_list(&self.text, take).map(|()| Vec::new()).map_err(blame);
        }
        let (mut row, mut skipped) = (0, Vec::new());
        for (number, line) in (1..).zip(self.text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let (stamp, line) = split_monitor_stamp(line);
            let taken = match self.syntax {
                Syntax::Json | Syntax::JsonList => (json(line.trim_end().trim_end_matches(','))
                    .filter(Value::is_object))
                .map(|record| flatten(&record, &mut String::new(), row, take)),
                Syntax::Labelled => {
                    labelled(line).map(|cells| cells.iter().try_for_each(|cell| take(row, cell.0, cell.1)))
                }
            };
            let Some(taken) = taken else {
                // Unlike a message, a record that is cut short was a sample, and leaves a gap.
                let is_cut = match self.syntax {
                    Syntax::Labelled => {
                        line.rsplit_once([',', '\t']).is_some_and(|(start, _)| labelled(start).is_some())
                    }
                    _ => line.trim_start().starts_with('{') || line.trim_end().ends_with('}'),
                };
                row += usize::from(is_cut && row > 0);
                skipped.push(number);
                continue;
            };
            let taken = taken.and_then(|()| stamp.map_or(Ok(()), |stamp| take(row, MONITOR_STAMP, stamp)));
            taken.map_err(|problem| blame(problem).on_line(number))?;
            row += 1;
        }
        Ok(skipped)
    }
}

impl ColumnSource for Records {
    fn contents(&self) -> &Contents {
        &self.contents
    }

    fn read(&mut self, wanted: &[(usize, CellType)]) -> Result<Vec<Cells>, InputError> {
        let blame = |problem| InputError::new(&self.contents.origin, problem);
        check_size(self.rows, wanted.len()).map_err(blame)?;
        let reader = |&(column, role): &(usize, CellType)| {
            (self.contents.headings[column].name.as_str(), ColumnReader::new(role, Numbers::default()))
        };
        let mut readers: Vec<_> = wanted.iter().map(reader).collect();
        self.for_each_cell(&mut |row, name, cell| {
            for (_, reader) in readers.iter_mut().filter(|(own, _)| *own == name) {
                if !reader.pad_to(row) {
                    return Err(format!("`{name}` stands twice in this row").into());
                }
                reader.push(cell.as_bytes()).map_err(|problem| format!("`{name}`: {problem}"))?;
            }
            Ok(())
        })?;
        let finish = |(name, mut reader): (&str, ColumnReader)| {
            reader.pad_to(self.rows);
            reader.finish().map_err(|problem| blame(problem.into()).for_key(name))
        };
        readers.into_iter().map(finish).collect()
    }
}

/// Passes on the cells of a well-formed list, with one record in memory at a time.
fn for_each_in_list(list: &str, take: Take) -> Result<(), Problem> {
    let (mut rest, mut row) = (list.as_bytes(), 0);
    while let [b'[' | b',', after @ ..] = rest.trim_ascii_start() {
        let mut values = Deserializer::from_slice(&after[..after.len().min(HEAD_BYTES)]).into_iter::<Value>();
        let record = match values.next() {
            Some(Ok(record)) if values.byte_offset() < HEAD_BYTES => record,
            Some(Err(error)) if !error.is_eof() => return Err(format!("in data row {row}, {error}").into()),
            _ => return Err(Problem::TooLarge { what: "MiB in a record", limit: HEAD_BYTES as u64 >> 20 }),
        };
        flatten(&record, &mut String::new(), row, take)?;
        (rest, row) = (&after[values.byte_offset()..], row + 1);
    }
    Ok(())
}

/// Parses one line, which may be as long as the file if that opens a list and does not close it.
fn json(line: &str) -> Option<Value> {
    let line = Some(line).filter(|line| line.len() <= HEAD_BYTES)?;
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&mended(line))).ok()
}

/// JSON, with the `NaN` and `Infinity` that Python and others write in it as null.
fn mended(text: &str) -> String {
    let (mut mended, mut is_in_string) = (String::new(), false);
    for part in text.split_inclusive('"') {
        if is_in_string {
            mended.push_str(part);
        } else {
            let words = ["-Infinity", "Infinity", "NaN", "-inf", "inf", "nan"];
            mended.push_str(&words.iter().fold(part.to_owned(), |part, word| part.replace(word, "null")));
        }
        let backslashes = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_in_string ^= backslashes % 2 == 0;
    }
    mended
}

/// Passes on the plain values within `value`, under names such as `pose.position[0]`.
fn flatten(value: &Value, name: &mut String, row: usize, take: Take) -> Result<(), Problem> {
    let length = name.len();
    if length > MAX_NAME_BYTES {
        return Err(Problem::TooLarge { what: "bytes in a name", limit: MAX_NAME_BYTES as u64 });
    }
    let mut within = |step: &[&str], inner| {
        name.truncate(length);
        name.extend(step.iter().copied());
        flatten(inner, name, row, take)
    };
    match value {
        Value::Object(fields) => {
            fields.iter().try_for_each(|(key, inner)| within(&[if length == 0 { "" } else { "." }, key], inner))
        }
        Value::Array(entries) => {
            entries.iter().enumerate().try_for_each(|(index, inner)| within(&["[", &index.to_string(), "]"], inner))
        }
        Value::Null => Ok(()),
        Value::String(text) => take(row, name, text),
        plain => {
            let mut text = std::io::Cursor::new([0; 32]);
            write!(text, "{plain}")?;
            take(row, name, &String::from_utf8_lossy(&text.get_ref()[..text.position() as usize]))
        }
    }
}

/// The names and the cells of a line that holds only `name:value` or `name=value` pairs, of which most are numbers.
fn labelled(line: &str) -> Option<Vec<(&str, &str)>> {
    let is_between = |character: char| character.is_whitespace() || ",;|".contains(character);
    let (mut cells, mut rest) = (Vec::new(), line.trim_start_matches(|first| is_between(first) || first == '>'));
    while !rest.is_empty() {
        let (name, after) = rest.split_once([':', '='])?;
        if !name.starts_with(char::is_alphabetic) || name.contains([',', ';', '\t']) {
            return None;
        }
        let after = after.trim_start_matches([' ', '\t']);
        // A unit may follow, up to a mark or the end. Of the units only those of time change a number.
        let (whole, tail) = after.split_once([',', ';', '|', '\t']).unwrap_or((after, ""));
        let (value, beyond) = after.split_once(is_between).unwrap_or((after, ""));
        let has_unit = !whole.contains([':', '=']) && whole.split_whitespace().count() == 2;
        cells.push((name.trim_end(), if has_unit && is_stamp(whole.trim()) { whole } else { value }));
        rest = if has_unit { tail } else { beyond }.trim_start_matches(is_between);
    }
    let numbers = cells.iter().filter(|(_, cell)| Numbers::default().read(cell.as_bytes()).is_ok()).count();
    (numbers > 0 && 2 * numbers >= cells.len()).then_some(cells)
}
