//! Numbers and users' words as people read them.

/// A number to `digits` significant digits, without trailing zeros; with an exponent when it is far from 1.
pub(super) fn significant(value: f64, digits: usize) -> String {
    match value {
        0.0 => return "0".to_owned(),
        f64::INFINITY => return "∞".to_owned(),
        f64::NEG_INFINITY => return "-∞".to_owned(),
        _ if value.is_nan() => return "n/a".to_owned(),
        _ => {}
    }
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match exponent.parse::<i32>().expect("an exponent is an integer") {
        power @ -3..=6 => trimmed(&format!("{value:.*}", (digits as i32 - 1 - power).max(0) as usize)),
        power => format!("{}e{power}", trimmed(mantissa)),
    }
}

/// A number in a sentence.
pub(super) fn number(value: f64) -> String {
    significant(value, 4)
}

/// A share as a percentage.
pub(super) fn percent(share: f64) -> String {
    if share.is_finite() { significant(100.0 * share, 3) + "%" } else { number(share) }
}

/// "1 row", "12,000 rows".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A count with its thousands set apart.
pub(super) fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// Text without control characters, which would steer a terminal and are not allowed in XML.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// Text of at most `limit` characters. The middle goes, since names tend to differ at their ends.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    if characters.len() <= limit {
        return text.to_owned();
    }
    let (head, tail) = (limit / 2, (limit - 1) / 2);
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

/// The columns that text takes in a terminal.
pub(super) fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

/// One argument for a shell.
pub(super) fn quoted(word: &str) -> String {
    shlex::try_quote(&printable(word)).expect("printable text has no NUL").into_owned()
}
