//! The description of a result from which every medium is rendered.

use super::plot::Plot;
use super::table::{Csv, Table};

/// What a result says of itself. It cannot be named outside the crate, which seals [`Report`](super::Report).
pub trait Describe {
    /// The words and numbers. This must be cheap, since every command prints it.
    fn page(&self) -> Page;

    /// The evidence in pictures.
    fn plots(&self) -> Vec<Plot>;

    /// Tables that are too long to show, and are only saved.
    fn exports(&self) -> Vec<Csv<'_>> {
        Vec::new()
    }
}

/// A result in words and numbers, in the order in which they are shown.
pub struct Page {
    pub(super) command: &'static str,
    /// The answer, in a sentence.
    pub(super) verdict: String,
    pub(super) facts: Vec<(String, String)>,
    pub(super) tables: Vec<Table>,
    pub(super) warnings: Vec<String>,
    pub(super) next: Option<Next>,
}

/// A command to try next.
pub(super) struct Next {
    pub purpose: &'static str,
    /// The arguments after `limbic`.
    pub words: Vec<Word>,
}

/// One argument of a command.
pub(super) enum Word {
    Text(String),
    /// The files that the command read.
    Inputs,
    /// A file in the folder that the result was saved in.
    Saved(&'static str),
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Page {
    pub(super) fn new(command: &'static str, verdict: String, warnings: &[String]) -> Self {
        Self { command, verdict, facts: Vec::new(), tables: Vec::new(), warnings: warnings.to_vec(), next: None }
    }

    pub(super) fn fact(&mut self, name: impl Into<String>, value: impl ToString) {
        self.facts.push((name.into(), value.to_string()));
    }

    /// Adds a table, unless it is empty.
    pub(super) fn table(&mut self, table: Table) {
        if !table.rows.is_empty() && !table.header.is_empty() {
            self.tables.push(table);
        }
    }

    pub(super) fn suggest(&mut self, purpose: &'static str, words: impl IntoIterator<Item = Word>) {
        self.next = Some(Next { purpose, words: words.into_iter().collect() });
    }
}
