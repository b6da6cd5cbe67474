//! The arguments that say how to read logs.

use std::path::PathBuf;

use clap::Args;

use crate::files::{InputError, Log, LogOptions, split_list};

/// The logs, and which of their columns and rows to use.
#[derive(Debug, Args)]
#[command(next_help_heading = "Reading logs")]
pub(super) struct LogArgs {
    /// CSV files with a row of column names; each starts a trial
    #[arg(value_name = "LOG", help_heading = "Arguments")]
    pub logs: Vec<PathBuf>,
    /// The states, separated by commas. Each is a column, a sum or difference ("tau - friction"), or rate(ITEM)
    /// [default: the columns x1, x2, ...]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "logs")]
    states: Option<String>,
    /// The inputs, likewise; a row holds a state and the input applied at it [default: u1, u2, ..., with default states]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "logs")]
    inputs: Option<String>,
    /// The column whose every change starts a trial, or `none` [default: a column named trial]
    #[arg(long, value_name = "COLUMN", requires = "logs")]
    trial: Option<String>,
    /// The column of times or date-time stamps, or `none` [default: a column named time, t or timestamp]
    #[arg(long, value_name = "COLUMN", requires = "logs")]
    time: Option<String>,
    /// Leave out the rows before this time; stamps count in seconds from a file's first
    #[arg(long, value_name = "T", allow_negative_numbers = true, requires = "logs")]
    from: Option<f64>,
    /// Leave out the rows after this time
    #[arg(long, value_name = "T", allow_negative_numbers = true, requires = "logs")]
    to: Option<f64>,
    /// What to subtract from each state: a number or a column
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, requires = "logs")]
    setpoint: Option<String>,
    /// Pass every rate through a first-order low-pass filter with this corner
    #[arg(long, value_name = "RAD_PER_S", allow_negative_numbers = true, requires = "logs")]
    rate_filter: Option<f64>,
    /// The time between rows [default: the median in the time column]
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
        };
        Log::read(&self.logs, &options)
    }
}

pub(super) fn items(list: &Option<String>) -> Vec<String> {
    list.as_deref().map(split_list).unwrap_or_default()
}
