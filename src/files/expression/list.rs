//! Comma-separated lists of expressions, and names in double quotes.

/// The items of a comma-separated list. A comma inside brackets or double quotes belongs to its item.
///
/// ```
/// let items = limbic::files::split_list(r#"x, lag(x - r, 2), T (in, K), "Force, commanded""#);
/// assert_eq!(items, ["x", "lag(x - r, 2)", "T (in, K)", r#""Force, commanded""#]);
/// ```
pub fn split_list(list: &str) -> Vec<String> {
    let (mut items, mut start, mut depth, mut quoted_until) = (Vec::new(), 0, 0_isize, 0);
    for (position, byte) in list.bytes().enumerate() {
        match byte {
            _ if position < quoted_until => {}
            // After a letter or a digit it is a mark within a name, as in `5" pipe`.
            b'"' if !list[..position].ends_with(char::is_alphanumeric) => {
                quoted_until = position + quoted(&list[position..]).map_or(0, |(_, length)| length);
            }
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            b',' if depth <= 0 => items.push(&list[std::mem::replace(&mut start, position + 1)..position]),
            _ => {}
        }
    }
    items.push(&list[start..]);
    items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// The name in the double quotes that `text` starts with, and its length with them. Two quotes in it stand for one.
pub(super) fn quoted(text: &str) -> Option<(String, usize)> {
    let inside = text.strip_prefix('"')?;
    let mut end = inside.find('"')?;
    while let Some(rest) = inside[end..].strip_prefix("\"\"") {
        end += 2 + rest.find('"')?;
    }
    Some((inside[..end].replace("\"\"", "\""), end + 2))
}
