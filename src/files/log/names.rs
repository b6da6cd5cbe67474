//! Which column a name stands for.

use std::collections::HashMap;

use super::time_columns::is_usual_time;
use crate::files::Problem;
use crate::files::expression::Vocabulary;

/// A column's name and the unit in brackets after it, if any.
pub(super) fn split_unit(name: &str) -> (&str, Option<&str>) {
    match name.strip_suffix([')', ']']).and_then(|open| open.rsplit_once(['(', '['])) {
        Some((bare, unit)) => (bare.trim_end(), Some(unit)),
        None => (name, None),
    }
}

fn lower(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

/// What all the spellings of a name have in common.
fn key(text: &str) -> String {
    lower(text).replace("[0]", "")
}

/// The names of a log's columns.
pub(super) struct ColumnNames {
    names: Vec<String>,
    by_key: HashMap<String, Vec<usize>>,
    longest: usize,
    /// Why a name may be missing.
    hint: Option<String>,
}

impl ColumnNames {
    pub fn new(names: Vec<String>, hint: Option<String>) -> Self {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for (column, name) in names.iter().enumerate() {
            for spelling in [name, split_unit(name).0] {
                let columns = by_key.entry(key(spelling)).or_default();
                columns.extend((columns.last() != Some(&column)).then_some(column));
            }
        }
        // With room for a few `[0]`.
        let longest = names.iter().map(|name| name.len() + 12).max().unwrap_or(0);
        Self { names, by_key, longest, hint }
    }

    pub fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// The column of that name.
    pub fn column(&self, name: &str) -> Result<usize, Problem> {
        let unquoted = name.strip_prefix('"').and_then(|open| open.strip_suffix('"')).unwrap_or(name);
        self.find(unquoted)?.ok_or_else(|| self.unknown(unquoted))
    }

    /// The columns `x1`, `x2`, … (or from `x0`), as limbic's own logs name them.
    pub fn numbered(&self, letter: char) -> Vec<String> {
        let exists = |name: &String| self.find(name).is_ok_and(|column| column.is_some());
        let first = usize::from(!exists(&format!("{letter}0")));
        (first..).map(|number| format!("{letter}{number}")).take_while(exists).collect()
    }

    /// Those that can be named.
    pub fn known(&self) -> Vec<String> {
        self.names.iter().filter(|name| !name.is_empty()).cloned().collect()
    }

    /// A problem with these names, and the hint.
    pub fn explained(&self, problem: Problem) -> Problem {
        self.hint.as_ref().map(|hint| format!("{problem}. {hint}").into()).unwrap_or(problem)
    }
}

impl Vocabulary for ColumnNames {
    /// As written, or else in any letter case, or else without its unit, or else with `[0]` on what has one entry:
    /// MATLAB does not tell one struct from an array of one.
    fn find(&self, text: &str) -> Result<Option<usize>, Problem> {
        let place = text.strip_prefix("column").and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
        if let Some(unnamed) = place.filter(|&column| self.names.get(column).is_some_and(String::is_empty)) {
            return Ok(Some(unnamed));
        }
        let Some(alike) = self.by_key.get(&key(text)).filter(|_| !text.is_empty()) else { return Ok(None) };
        let small = lower(text);
        let tests: [&dyn Fn(&str) -> bool; 4] =
            [&|name| name == text, &|name| lower(name) == small, &|name| lower(split_unit(name).0) == small, &|name| {
                name.len() < text.len() && key(name) == key(text)
            }];
        for test in tests {
            let mut found = alike.iter().copied().filter(|&column| test(&self.names[column]));
            let Some(first) = found.next() else { continue };
            let name = &self.names[first];
            let Some(second) = found.find(|&other| self.names[other] != *name || !is_usual_time(name)) else {
                return Ok(Some(first));
            };
            return Err(format!(
                "`{text}` fits both column {} (`{name}`) and column {} (`{}`); give the full name, or rename one",
                first + 1,
                second + 1,
                self.names[second]
            )
            .into());
        }
        Ok(None)
    }

    fn longest(&self) -> usize {
        self.longest
    }

    fn unknown(&self, text: &str) -> Problem {
        self.explained(Problem::Unknown { what: "column", name: text.to_owned(), known: self.known() })
    }
}
