//! A page as plain text.

use std::path::Path;

use super::PAGE_FILE;
use super::page::{Next, Page, Word};
use super::table::Excerpt;
use super::text::{printable, quoted, width};

const LINE: usize = 100;
const TABLE_LINE: usize = 132;
const TABLE_ROWS: usize = 40;
const MATRIX_SIDE: usize = 12;

/// What a page says, without the pointers to files and commands that only a shell's user needs.
pub(super) fn summary(page: &Page) -> String {
    let mut paragraphs = vec![wrapped("", &page.verdict)];
    let names = page.facts.iter().map(|(name, _)| width(name)).max().unwrap_or(0);
    let fact = |(name, value): &(String, String)| wrapped(&format!("  {}  ", padded(&printable(name), names)), value);
    paragraphs.push(page.facts.iter().map(fact).collect());
    let tables = page.tables.iter().filter(|table| !table.is_detail);
    paragraphs.extend(tables.map(|table| aligned(&table.excerpt(TABLE_ROWS, MATRIX_SIDE))));
    paragraphs.push(page.warnings.iter().map(|warning| wrapped("Warning: ", warning)).collect());
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n")
}

/// The summary, where the report is, and what to try next.
pub(super) fn render(page: &Page, folder: Option<&Path>, inputs: &[&Path]) -> String {
    let report = match folder {
        Some(folder) => format!("Report: {}", printable(&folder.join(PAGE_FILE).to_string_lossy())),
        None => "Add --out DIR to save this, with a report and plots.".to_owned(),
    };
    let next = page.next.as_ref().map_or_else(String::new, |next| suggestion(next, folder, inputs));
    format!("{}\n{report}\n{next}", summary(page))
}

fn suggestion(next: &Next, folder: Option<&Path>, inputs: &[&Path]) -> String {
    // After "./", a path that starts with a dash is not taken for an option.
    let path = |path: &Path| match path.to_string_lossy() {
        text if text.starts_with('-') => quoted(&format!("./{text}")),
        text => quoted(&text),
    };
    let folder = folder.unwrap_or(Path::new("DIR"));
    let words = next.words.iter().map(|word| match word {
        Word::Text(text) => quoted(text),
        Word::Inputs if inputs.is_empty() => "FILE".to_owned(),
        Word::Inputs => inputs.iter().map(|input| path(input)).collect::<Vec<_>>().join(" "),
        Word::Saved(file) => path(&folder.join(file)),
    });
    format!("Next, {}:\n  limbic {}\n", next.purpose, words.collect::<Vec<_>>().join(" "))
}

fn padded(text: &str, columns: usize) -> String {
    text.to_owned() + &" ".repeat(columns.saturating_sub(width(text)))
}

/// Text after a lead, broken at spaces and indented to the lead's end.
fn wrapped(lead: &str, text: &str) -> String {
    let (mut lines, indent) = (lead.to_owned(), width(lead));
    let mut column = indent;
    for word in printable(text).split_whitespace() {
        if column > indent {
            let fits = column + 1 + width(word) <= LINE;
            lines += &if fits { " ".to_owned() } else { format!("\n{:indent$}", "") };
            column = if fits { column + 1 } else { indent };
        }
        lines += word;
        column += width(word);
    }
    lines + "\n"
}

/// A table in columns. Those that do not fit on a line follow below, beside the rows' names again.
fn aligned(table: &Excerpt) -> String {
    let columns: Vec<Vec<String>> = (0..table.header.len()).map(|j| column(table, j)).collect();
    let (keys, others) = columns.split_at(table.keys);
    let margin: Vec<String> =
        (0..=table.rows.len()).map(|i| keys.iter().map(|key| key[i].as_str()).collect()).collect();
    let mut bands = vec![margin.clone()];
    for column in others {
        let used = width(&bands[bands.len() - 1][0]);
        if used > width(&margin[0]) && used + width(&column[0]) > TABLE_LINE {
            bands.push(margin.clone());
        }
        let band = bands.last_mut().expect("there is a first band");
        band.iter_mut().zip(column).for_each(|(line, cell)| *line += cell);
    }
    let band = |lines: &Vec<String>| lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect::<String>();
    let note = table.note.as_ref().map_or_else(String::new, |note| format!("  {note}\n"));
    format!("{}\n{}{note}", table.title, bands.iter().map(band).collect::<Vec<_>>().join("\n"))
}

/// A column's header and cells, all of one width, with numbers lined up at their decimal points.
fn column(table: &Excerpt, j: usize) -> Vec<String> {
    let fraction = |cell: &str| cell.find(['.', 'e']).map_or(0, |point| width(&cell[point..]));
    let longest = table.rows.iter().map(|row| fraction(&row[j])).max().unwrap_or(0);
    let cell = |row: &Vec<String>| match table.numeric[j] {
        true => row[j].clone() + &" ".repeat(longest - fraction(&row[j])),
        false => row[j].clone(),
    };
    let cells: Vec<String> = std::iter::once(table.header[j].clone()).chain(table.rows.iter().map(cell)).collect();
    let widest = cells.iter().map(|cell| width(cell)).max().unwrap_or(0);
    let placed = |cell: &String| match table.numeric[j] {
        true => " ".repeat(2 + widest - width(cell)) + cell,
        false => format!("  {}", padded(cell, widest)),
    };
    cells.iter().map(placed).collect()
}
