//! Items such as `tau - friction` and `rate(theta)`, and the columns that they name.

use crate::files::Problem;

/// The deepest nesting of `rate(…)`.
const MAX_RATES: usize = 4;
/// The longest item, in bytes.
const MAX_LENGTH: usize = 1000;

/// One part of an item: `sign` times the `order`th derivative of a column. As rates are linear, every item is a sum
/// of these.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Term {
    pub sign: f64,
    pub column: usize,
    pub order: usize,
}

/// The items of a comma-separated list. A comma inside brackets belongs to its item.
///
/// ```
/// assert_eq!(limbic::files::split_list("x, rate(x - r), T (in, K)"), ["x", "rate(x - r)", "T (in, K)"]);
/// ```
pub fn split_list(list: &str) -> Vec<String> {
    let mut start = 0;
    let items = outside_brackets(list, b",").into_iter().map(|end| &list[std::mem::replace(&mut start, end + 1)..end]);
    items.map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Where `marks` stand outside all brackets, and then the end of the text.
fn outside_brackets(text: &str, marks: &[u8]) -> Vec<usize> {
    let mut depth = 0;
    let found = text.bytes().enumerate().filter(|(_, byte)| {
        depth += i64::from(b"([".contains(byte)) - i64::from(b")]".contains(byte));
        depth <= 0 && marks.contains(byte)
    });
    found.map(|(position, _)| position).chain([text.len()]).collect()
}

/// A column's name and the unit in brackets after it, if any.
pub(super) fn split_unit(name: &str) -> (&str, Option<&str>) {
    match name.strip_suffix([')', ']']).and_then(|open| open.rsplit_once(['(', '['])) {
        Some((bare, unit)) => (bare.trim_end(), Some(unit)),
        None => (name, None),
    }
}

/// The column of that name: as written, or else in any letter case, or else without its unit.
pub(super) fn column(name: &str, names: &[String]) -> Result<usize, Problem> {
    find(name, names)?.ok_or_else(|| unknown(name, names))
}

fn find(name: &str, names: &[String]) -> Result<Option<usize>, Problem> {
    let same = |other: &str| other.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase));
    let tests: [&dyn Fn(&str) -> bool; 3] = [&|other| other == name, &same, &|other| same(split_unit(other).0)];
    for test in tests {
        let mut found = (0..names.len()).filter(|&column| !name.is_empty() && test(&names[column]));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => {
                return Err(format!(
                    "`{name}` fits both column {} (`{}`) and column {} (`{}`); give the full name, or rename one",
                    first + 1,
                    names[first],
                    second + 1,
                    names[second]
                )
                .into());
            }
            (Some(only), None) => return Ok(Some(only)),
            _ => {}
        }
    }
    Ok(None)
}

fn unknown(name: &str, names: &[String]) -> Problem {
    let known = names.iter().filter(|name| !name.is_empty()).cloned().collect();
    Problem::Unknown { what: "column", name: name.to_owned(), known }
}

/// The terms of an item. Names may hold signs and brackets themselves, so the longest that is a column wins.
pub(super) fn terms(item: &str, names: &[String]) -> Result<Vec<Term>, Problem> {
    if item.len() > MAX_LENGTH {
        return Err(Problem::TooLarge { what: "bytes in an item", limit: MAX_LENGTH as u64 });
    }
    let mut terms = Vec::new();
    add_terms(item.trim(), names, 1.0, 0, &mut terms)?;
    Ok(terms)
}

fn add_terms(mut rest: &str, names: &[String], outer: f64, order: usize, terms: &mut Vec<Term>) -> Result<(), Problem> {
    if order > MAX_RATES {
        return Err(Problem::TooLarge { what: "nested rates", limit: MAX_RATES as u64 });
    }
    loop {
        let is_name = terms.is_empty() && names.iter().any(|name| name == rest);
        let unsigned = rest.strip_prefix(['-', '+']).filter(|_| !is_name);
        let sign = if unsigned.is_some() && rest.starts_with('-') { -outer } else { outer };
        rest = unsigned.unwrap_or(rest).trim_start();
        let ends = outside_brackets(rest, b"+-");
        let named = |&end: &usize| find(rest[..end].trim_end(), names).transpose().map(|column| (end, column));
        let end = if let Some((end, column)) = ends.iter().rev().find_map(named) {
            terms.push(Term { sign, column: column?, order });
            end
        } else {
            let word = rest[..ends[0]].trim_end();
            let inner =
                word.strip_prefix("rate").and_then(|call| call.trim_start().strip_prefix('(')?.strip_suffix(')'));
            add_terms(inner.ok_or_else(|| unknown(word, names))?.trim(), names, sign, order + 1, terms)?;
            ends[0]
        };
        rest = &rest[end..];
        if rest.is_empty() {
            return Ok(());
        }
    }
}
