//! The arguments that say how to read logs.

use std::path::PathBuf;

use clap::Args;

use super::analysis::one_of;
use crate::files::{InputError, Join, Log, LogOptions, TimeUnit, split_list};

/// The logs, and which of their columns and rows to use.
#[derive(Debug, Args)]
#[command(next_help_heading = "Reading logs")]
pub(super) struct LogArgs {
    /// Text tables such as CSV, JSON lines, or .xlsx, .mat or .npz files; each starts a trial
    #[arg(value_name = "LOG", help_heading = "Arguments")]
    pub logs: Vec<PathBuf>,
    /// The states, separated by commas. Each is a column, or an expression such as "tau - friction" or "rate(wrap(x))"
    /// with + - * / ^, sin, abs and the like, rate, rate_ahead, integral, lag, lowpass, wrap, unwrap and hold
    /// [default: the columns x1, x2, ...]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "logs")]
    states: Option<String>,
    /// The inputs, likewise; a row holds a state and the input applied at it [default: u1, u2, ..., with default states]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "logs")]
    inputs: Option<String>,
    /// The column whose every change starts a trial, or `none` [default: a column named trial]
    #[arg(long, value_name = "COLUMN", requires = "logs")]
    trial: Option<String>,
    /// The column of times, stamps or durations, or `none` [default: one named time, t or the like, or one of stamps]
    #[arg(long, value_name = "COLUMN", requires = "logs")]
    time: Option<String>,
    /// The unit of a time column that states none. With a known unit, all times are in seconds
    #[arg(long, value_name = "UNIT", value_parser = one_of::<TimeUnit>(&["s", "ms", "us", "ns"]), requires = "logs")]
    time_unit: Option<TimeUnit>,
    /// Add this log's columns as STEM.column, each at its last value at or before a row's time; may be repeated
    #[arg(long, value_name = "FILE", requires = "logs")]
    join: Vec<PathBuf>,
    /// The sheet of a workbook [default: the first that has the states and inputs]
    #[arg(long, value_name = "NAME", requires = "logs")]
    sheet: Option<String>,
    /// Use only the rows where this holds, such as "mode == 2 and abs(theta) < 0.3"
    #[arg(long = "where", value_name = "EXPRESSION", allow_hyphen_values = true, requires = "logs")]
    condition: Option<String>,
    /// Leave out the rows before this time; stamps count in seconds from a file's first
    #[arg(long, value_name = "T", allow_negative_numbers = true, requires = "logs")]
    from: Option<f64>,
    /// Leave out the rows after this time
    #[arg(long, value_name = "T", allow_negative_numbers = true, requires = "logs")]
    to: Option<f64>,
    /// What to subtract from each state: a number or an item
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "logs")]
    setpoint: Option<String>,
    /// Pass every rate through a first-order low-pass filter with this corner
    #[arg(long, value_name = "RAD_PER_S", allow_negative_numbers = true, requires = "logs")]
    rate_filter: Option<f64>,
    /// The time between rows [default: that of the time column]
    #[arg(long, value_name = "STEP", allow_negative_numbers = true, requires = "logs")]
    dt: Option<f64>,
}

impl LogArgs {
    pub fn read(&self) -> Result<Log, InputError> {
        let options = LogOptions {
            states: items(&self.states),
            inputs: items(&self.inputs),
            trial: self.trial.clone(),
            time: self.time.clone(),
            from: self.from,
            to: self.to,
            setpoint: items(&self.setpoint),
            rate_filter: self.rate_filter,
            dt: self.dt,
            condition: self.condition.clone(),
            time_unit: self.time_unit,
            join: self.join.iter().map(Join::file).collect(),
            sheet: self.sheet.clone(),
        };
        Log::read(&self.logs, &options)
    }
}

pub(super) fn items(list: &Option<String>) -> Vec<String> {
    list.as_deref().map(split_list).unwrap_or_default()
}
