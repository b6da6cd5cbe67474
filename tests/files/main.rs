//! Reading users' files, and the two commands that need little else.

mod cases;
mod clocks;
mod commands;
mod documents;
mod expressions;
mod formats;
mod hostile;
mod joins;
mod limits;
mod logs;
mod lqr;
mod models;
mod saved;
mod segment;

use std::path::PathBuf;

use limbic::files::{InputError, Log, LogOptions, split_list};
use tempfile::TempDir;

fn write(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, contents).unwrap();
    path
}

fn columns(states: &str, inputs: &str) -> LogOptions {
    LogOptions { states: split_list(states), inputs: split_list(inputs), ..LogOptions::default() }
}

fn read_log(contents: impl AsRef<[u8]>, options: &LogOptions) -> Result<Log, InputError> {
    let folder = TempDir::new().unwrap();
    Log::read(&[write(&folder, "log.csv", contents)], options)
}

fn runs(log: &Log) -> Vec<(usize, usize)> {
    log.samples.runs.iter().map(|run| (run.start, run.end)).collect()
}

/// The states of each row that is used.
fn used_rows(log: &Log) -> Vec<Vec<f64>> {
    log.samples.runs.iter().cloned().flatten().map(|row| log.samples.states.row(row).to_vec()).collect()
}

/// A header, and a line for each of `rows` numbers.
fn lines(header: &str, rows: u32, line: impl FnMut(u32) -> String) -> String {
    std::iter::once(header.to_owned()).chain((0..rows).map(line)).map(|line| line + "\n").collect()
}

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/files/fixtures", name].iter().collect()
}

fn reference_data(part: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LIMBIC_REFERENCE_DATA").expect("LIMBIC_REFERENCE_DATA names the data folder"))
        .join(part)
}

#[track_caller]
fn assert_refused<T>(result: Result<T, impl ToString>, parts: &[&str]) {
    let message = result.err().expect("the input is refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}
