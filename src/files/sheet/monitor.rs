//! The stamps that a serial monitor puts before each line, as in `12:00:01.250 -> 0.5,2` or `[12:00:01.250] 0.5,2`.

use super::layout::Layout;
use super::stamp::is_stamp;

/// The name of the column that these stamps make.
pub(in crate::files) const MONITOR_STAMP: &str = "received";

/// A line's stamp, if it has one, and the rest.
pub(in crate::files) fn split_monitor_stamp(line: &str) -> (Option<&str>, &str) {
    let parts = line.strip_prefix('[').map_or_else(|| line.split_once('>'), |open| open.split_once(']'));
    match parts.map(|(before, rest)| (before.trim_end_matches('-').trim(), rest)) {
        Some((stamp, rest)) if stamp.contains(':') && is_stamp(stamp) => (Some(stamp), rest.trim_start()),
        _ => (None, line),
    }
}

/// A table with its stamps moved into a last column, so that the others keep their numbers; none if it has no stamps.
pub(in crate::files) fn without_monitor_stamps(text: &[u8]) -> Option<Vec<u8>> {
    let start = String::from_utf8_lossy(&text[..text.len().min(1 << 16)]);
    let first: Vec<_> = start.lines().filter(|line| !line.is_empty()).take(200).map(split_monitor_stamp).collect();
    if 2 * first.iter().filter(|(stamp, _)| stamp.is_some()).count() <= first.len() {
        return None;
    }
    let layout = Layout::of(first.iter().flat_map(|(_, rest)| [rest, "\n"]).collect::<String>().as_bytes());
    let separator = char::from(layout.separator.0);
    let mut table = String::new();
    for (stamp, rest) in String::from_utf8_lossy(text).lines().map(split_monitor_stamp) {
        let rest = rest.trim_end().trim_end_matches(separator);
        let cells: Vec<String> = rest.split(separator).map(|cell| cell.trim().to_owned()).collect();
        table.push_str(rest);
        // A banner, or a line that is cut short, stays as short as it is.
        if let Some(stamp) = stamp.filter(|_| !rest.is_empty() && cells.len() >= layout.value_width()) {
            table.push(separator);
            table.push_str(if layout.is_data(&cells) { stamp } else { MONITOR_STAMP });
        }
        table.push('\n');
    }
    Some(table.into_bytes())
}
