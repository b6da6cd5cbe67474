//! What is wrong with an input, and where.

use std::fmt;

use super::MatrixError;

/// A fault in something that the user supplied. It prints as ``file, line 3, `key`: problem``.
#[derive(Debug, thiserror::Error)]
pub struct InputError {
    /// The file, or the option or argument, that holds the fault.
    pub origin: String,
    /// The line, from 1, where there is one.
    pub line: Option<usize>,
    /// The dotted key or the column, where there is one.
    pub key: Option<String>,
    /// What is wrong.
    pub problem: Box<Problem>,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The file could not be opened or read.
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    /// The file is not in the format that it should be in.
    #[error("not valid {format}: {reason}")]
    Syntax {
        /// The format's name.
        format: &'static str,
        /// What the parser found.
        reason: String,
    },
    /// A name is none of those that exist.
    #[error("unknown {what} `{name}`{}", alternatives(name, known))]
    Unknown {
        /// What it should name, such as "key" or "column".
        what: &'static str,
        /// The name given.
        name: String,
        /// The names that exist.
        known: Vec<String>,
    },
    /// A stated limit is exceeded.
    #[error("past the limit of {limit} {what}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },
    /// An expression is at fault in one place.
    #[error("at character {}: {problem}\n  {text}\n  {}^", place + 1, " ".repeat(*place))]
    InExpression {
        /// The whole expression.
        text: String,
        /// How many characters stand before the fault.
        place: usize,
        /// What is wrong there.
        problem: Box<Problem>,
    },
    /// A matrix has the wrong shape or entries.
    #[error(transparent)]
    Matrix(#[from] MatrixError),
    /// A value is not what its place needs; the text says what was expected.
    #[error("{0}")]
    Invalid(String),
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }
}

impl InputError {
    /// A fault in a whole file, option or argument.
    pub fn new(origin: impl fmt::Display, problem: impl Into<Problem>) -> Self {
        Self { origin: origin.to_string(), line: None, key: None, problem: Box::new(problem.into()) }
    }

    pub(crate) fn on_line(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }

    pub(crate) fn for_key(self, key: &str) -> Self {
        Self { key: (!key.is_empty()).then(|| key.to_owned()), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.origin)?;
        if let Some(line) = self.line {
            write!(formatter, ", line {line}")?;
        }
        if let Some(key) = &self.key {
            write!(formatter, ", `{key}`")?;
        }
        write!(formatter, ": {}", self.problem)
    }
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance is quadratic in the length, and no misspelt name is this long.
    let shortened = |text: &str| text.chars().take(100).collect::<String>().to_lowercase();
    let word = shortened(word);
    let likeness = |candidate: &str| {
        let candidate = shortened(candidate);
        strsim::normalized_damerau_levenshtein(&word, &candidate).max(strsim::jaro_winkler(&word, &candidate) - 0.3)
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

fn alternatives(name: &str, known: &[String]) -> String {
    if known.is_empty() {
        return "; none is expected here".into();
    }
    let hint =
        nearest(name, known.iter().map(String::as_str)).map_or(".".into(), |near| format!("; did you mean `{near}`?"));
    format!("{hint} Expected one of: {}", listed(known))
}

/// Names with commas between them, as many as anyone would read.
pub(super) fn listed(names: &[String]) -> String {
    const LISTED: usize = 200;
    match names.split_at_checked(LISTED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
