//! What one cell of a text table holds.

use std::borrow::Cow;

/// A cell's text without the spaces and quotes around it.
pub(super) fn clean(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().trim_matches('"').trim().to_owned()
}

/// Text as a cell that a spreadsheet shows and does not run: a formula gets a `'` in front.
pub(crate) fn escape_cell(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`escape_cell`].
pub(super) fn unescape_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(cell)
}

fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches(['\'', ' ']);
    bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite)
}

/// Whether text is one of the ways in which programs write that there is no value.
pub(super) fn is_missing(text: &str) -> bool {
    const MARKS: [&str; 12] = ["", "-", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "missing", "ovf", "#nv"];
    MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text)) || (text.starts_with('#') && text.ends_with(['!', '?']))
}

/// True or false, as programs and the commonest locales of Excel write them.
fn truth(text: &str) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(&["true", "wahr", "vrai", "verdadero", "vero", "waar"]);
    (is_true || is_among(&["false", "falsch", "faux", "falso", "onwaar"])).then_some(is_true)
}

/// The value of a number with either decimal mark.
pub(super) fn lenient_number(text: &str) -> Option<f64> {
    fast_float2::parse(text.replace(',', ".").replace('−', "-")).ok()
}

/// Whether `mark` could be a thousands separator here, as in 12,345.
pub(super) fn could_group_thousands(text: &str, mark: char) -> bool {
    text.trim_start_matches(['-', '−', '+']).split_once(mark).is_some_and(|(high, low)| {
        (1..=3).contains(&high.len())
            && !high.starts_with('0')
            && low.len() == 3
            && low.bytes().all(|digit| digit.is_ascii_digit())
    })
}

/// Reads numbers written with one decimal mark.
#[derive(Clone, Copy, Default)]
pub(in crate::files) struct Numbers {
    pub decimal_comma: bool,
}

impl Numbers {
    /// The cell's value, NaN if it has none, or what is wrong with it.
    #[inline]
    pub fn read(self, cell: &[u8]) -> Result<f64, String> {
        self.plain(cell).map_or_else(|| self.read_unusual(&clean(cell)), Ok)
    }

    /// The value of a cell that holds a number and nothing else.
    #[inline(always)]
    pub fn plain(self, cell: &[u8]) -> Option<f64> {
        let bare = cell.trim_ascii();
        if self.decimal_comma { with_decimal_comma(bare) } else { fast_float2::parse(bare).ok() }
    }

    #[cold]
    fn read_unusual(self, text: &str) -> Result<f64, String> {
        let other_mark = if self.decimal_comma { '.' } else { ',' };
        match lenient_number(text) {
            Some(_) if could_group_thousands(text, other_mark) => Err(format!(
                "`{text}` is ambiguous: `{other_mark}` may be a decimal mark or a thousands separator. \
                 Save the file with decimal points and no thousands separators"
            )),
            Some(value) => Ok(value),
            None if is_missing(text) => Ok(f64::NAN),
            None if let Some(truth) = truth(text) => Ok(truth.into()),
            None => Err(format!(
                "expected a plain number such as -1234.5, or an empty cell, found `{}`",
                text.chars().take(60).collect::<String>()
            )),
        }
    }
}

fn with_decimal_comma(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 40];
    let copy = buffer.get_mut(..cell.len())?;
    for (to, &from) in copy.iter_mut().zip(cell) {
        *to = match from {
            b'.' => return None,
            b',' => b'.',
            other => other,
        };
    }
    fast_float2::parse(copy).ok()
}
