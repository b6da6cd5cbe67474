//! What people see of a result: a summary for the terminal, JSON, and a folder with a page, plots and tables.
//!
//! Each result describes itself once, in terms that know nothing of the medium, and every medium is rendered from
//! that description. Plots and long tables are built only for a page or a folder.

mod folder;
mod html;
mod page;
mod plot;
mod results;
mod table;
mod terminal;
mod text;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::tasks::TaskError;
use folder::Contents;
use page::Describe;

const RESULT_FILE: &str = "result.json";
const PAGE_FILE: &str = "report.html";

/// The ways to show a result. Every command's result implements it.
pub trait Report: Serialize + Describe {
    /// A short account in plain text, with aligned matrices.
    fn summary(&self) -> String {
        terminal::summary(&self.page())
    }

    /// One HTML page, with its plots, that needs no network and no scripts.
    fn html(&self) -> String {
        let plots = self.plots();
        html::render(&self.page(), &plots, &plots.iter().map(plot::Plot::svg).collect::<Vec<_>>())
    }

    /// Writes `result.json`, `report.html`, each plot as SVG and each table as CSV into `folder`.
    ///
    /// It replaces only what the same command wrote there before and nobody has changed since, and never one of
    /// `inputs`. If anything else is in the way, it writes nothing.
    fn save(&self, folder: &Path, inputs: &[&Path]) -> Result<(), OutputError> {
        let (page, plots) = (self.page(), self.plots());
        let drawings: Vec<String> = plots.iter().map(plot::Plot::svg).collect();
        let text = |text: String| -> Contents { Box::new(move |file| file.write_all(text.as_bytes())) };
        let mut files: Vec<(String, Contents)> = vec![
            (RESULT_FILE.to_owned(), Box::new(|file| write_json(self, file))),
            (PAGE_FILE.to_owned(), text(html::render(&page, &plots, &drawings))),
        ];
        files.extend(plots.iter().zip(drawings).map(|(plot, svg)| (format!("{}.svg", plot.name), text(svg))));
        for csv in page.tables.iter().filter_map(table::Table::csv).chain(self.exports()) {
            files.push((format!("{}.csv", csv.name), Box::new(|file| csv.write(file))));
        }
        folder::write(folder, page.command, files, inputs)
    }
}

impl<T: Serialize + Describe> Report for T {}

/// Why a result could not be written.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// A file that limbic did not write, or that was changed since, has the name of an output.
    #[error("{} is in the way: limbic did not write it, or it was changed since. Move it, or choose another `out=`", .0.display())]
    Occupied(PathBuf),
    /// An output would replace a file that the command has read.
    #[error("{} is an input of this command, and would be overwritten. Choose another `out=`", .0.display())]
    WouldReplaceInput(PathBuf),
    /// The folder holds the result of another command.
    #[error("{} holds a result of `limbic {command}`, which would be lost. Choose another `out=`", folder.display())]
    OtherResult {
        /// The folder.
        folder: PathBuf,
        /// The command that wrote there.
        command: String,
    },
    /// The system refused.
    #[error("cannot write {}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
}

/// Prints a result, as a summary or as JSON, after [saving](Report::save) it in `out` if that is given.
pub fn emit(result: &impl Report, as_json: bool, out: Option<&Path>, inputs: &[&Path]) -> Result<(), TaskError> {
    if let Some(folder) = out {
        result.save(folder, inputs).map_err(TaskError::bad_input)?;
    }
    if as_json {
        write_stdout(|stdout| write_json(result, stdout))
    } else {
        print(&terminal::render(&result.page(), out, inputs))
    }
}

pub(crate) fn print(text: &str) -> Result<(), TaskError> {
    write_stdout(|stdout| stdout.write_all(text.as_bytes()))
}

/// A reader that has stopped listening, as `head` does, is no error.
fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), TaskError> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(TaskError::bad_input(OutputError::Io { path: "standard output".into(), cause }))
        }
        _ => Ok(()),
    }
}

fn write_json(result: &(impl Serialize + ?Sized), file: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *file, result)?;
    file.write_all(b"\n")
}

#[cfg(test)]
mod tests;
