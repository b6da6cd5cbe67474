//! Scenarios, studies and their commands.

mod conformance;
mod control;
mod faults;
mod folders;
mod inference;
mod long_runs;
mod on_logs;
mod process;
mod released;
mod scenario_files;
mod stored;
mod studies;
mod tracing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use limbic::runtime::Executor;
use limbic::scenario::{Loader, Override, RunOptions, RunResult};
use limbic::study::{GroupSummary, MetricSummary, Study, StudyOptions, StudyResult};

fn overrides(settings: &[&str]) -> Vec<Override> {
    settings.iter().map(|setting| setting.parse().unwrap()).collect()
}

fn run_with(loader: &Loader, scenario: &str, settings: &[&str], executor: Executor) -> RunResult {
    let options = RunOptions { executor, record: true, ..RunOptions::default() };
    loader.scenario(scenario, &overrides(settings)).unwrap().run(&options).unwrap()
}

fn run(scenario: &str, settings: &[&str]) -> RunResult {
    run_with(&Loader::default(), scenario, settings, Executor::Inline)
}

fn study(name: &str, settings: &[&str]) -> StudyResult {
    Study::load(&Loader::default(), name, &overrides(settings))
        .unwrap()
        .run(&StudyOptions::default(), |_, _| {})
        .unwrap()
}

/// The median, 90th percentile and mean of a metric.
fn quantiles(group: &GroupSummary, metric: &str) -> (f64, f64, f64) {
    let MetricSummary::Quantiles { median, p90, mean, .. } = group.metrics[metric] else {
        panic!("{metric} is a rate")
    };
    (median.value, p90.value, mean)
}

fn median(group: &GroupSummary, metric: &str) -> f64 {
    quantiles(group, metric).0
}

fn count(group: &GroupSummary, metric: &str) -> u64 {
    let MetricSummary::Rate(rate) = group.metrics[metric] else { panic!("{metric} is no rate") };
    rate.count
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_limbic"));
    command.current_dir(folder).env_remove("RUST_LOG").args(arguments.split_whitespace());
    command
}

/// The stdout and stderr of a command that must end with this status.
#[track_caller]
fn limbic(folder: &Path, arguments: &str, status: i32) -> (String, String) {
    let Output { status: found, stdout, stderr } = command(folder, arguments).output().unwrap();
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
    assert_eq!(found.code(), Some(status), "limbic {arguments}\n{stderr}");
    (stdout, stderr)
}

/// What a command that must succeed prints with `--json`.
#[track_caller]
fn json(folder: &Path, arguments: &str) -> serde_json::Value {
    serde_json::from_str(&limbic(folder, &format!("{arguments} --json"), 0).0).unwrap()
}

/// Every file in a folder, with its contents.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.file_name().unwrap().into(), fs::read(path).unwrap())).collect()
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    snapshot(from).into_iter().for_each(|(name, bytes)| fs::write(to.join(name), bytes).unwrap());
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let came = (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    });
    assert!(came, "it never happened that {what}");
}

#[track_caller]
fn assert_mentions(text: &str, expected: &[&str]) {
    assert!(expected.iter().all(|part| text.contains(part)), "{text:?} lacks one of {expected:?}");
}
