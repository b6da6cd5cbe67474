//! What the formats of some programs say about time outside their names and units.

use crate::files::source::Contents;

/// Adds to `contents` what the rows above the data, the header among them, imply.
pub(super) fn add_implied_times(contents: &mut Contents, preamble: &[Vec<String>]) {
    let row = |key: &str| preamble.iter().find(|row| row[0] == key);
    // LabVIEW can leave out its times, and then gives only their step.
    let step = row("Delta_X").and_then(|row| super::cell::lenient_number(row.get(1)?));
    contents.step = step.filter(|step| step.is_normal() && *step > 0.0).map(|step| ("Delta_X", step));

    let [first, second, ..] = &mut contents.headings[..] else { return };
    let is_rostopic = row("%time").is_some() && second.name.starts_with("field");
    let is_ulog = first.name == "timestamp" && second.name == "timestamp_sample";
    if is_rostopic || is_ulog {
        first.unit.get_or_insert(if is_ulog { "us" } else { "ns" }.into());
    }
}
