//! Arguments of the commands that read models and logs.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use crate::files::{CostFile, InputError, Log, LogOptions, Model, split_list};
use crate::report::{self, Report};
use crate::tasks::{TaskError, lqr, segment};

/// The commands that work on the user's own files.
#[derive(Debug, Subcommand)]
pub(super) enum AnalysisCommand {
    /// Solve the forward problem: the optimal gain for a model and a cost
    #[command(after_help = "Examples:
  limbic lqr plant.toml
  limbic lqr plant.mat --cost cost.toml --json

A model file holds a and b, and may hold dt, time = \"continuous\", state_weight, input_weight, cross_weight and discount:
  a = [[1, 0.1], [0, 1]]
  b = [0.005, 0.1]
  state_weight = [10, 1]")]
    Lqr {
        /// The model: JSON, TOML, MATLAB .mat or NumPy .npz
        model: PathBuf,
        /// A cost in place of the model file's own [default: S = I, R = I]
        #[arg(long, value_name = "FILE")]
        cost: Option<PathBuf>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Find the modes in a log, and the rows where each holds
    #[command(
        mut_arg("logs", |logs| logs.required(true)),
        after_help = "Examples:
  limbic segment flight.csv --states roll,pitch,p,q --inputs aileron,elevator
  limbic segment flight.csv --states 'angle,rate(angle)' --from 10 --out results/modes"
    )]
    Segment {
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        log: LogArgs,
    },
}

/// Where a result goes.
#[derive(Debug, Args)]
pub(super) struct OutputArgs {
    /// Print one JSON object in place of the summary
    #[arg(long)]
    pub json: bool,
    /// Write result.json, CSV tables, plots and report.html into this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

/// The logs, and which of their columns and rows to use.
#[derive(Debug, Args)]
#[command(next_help_heading = "Reading logs")]
pub(super) struct LogArgs {
    /// CSV files with a row of column names; each starts a trial
    #[arg(value_name = "LOG", help_heading = "Arguments")]
    logs: Vec<PathBuf>,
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
    fn read(&self) -> Result<Log, InputError> {
        let items = |list: &Option<String>| list.as_deref().map(split_list).unwrap_or_default();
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

impl OutputArgs {
    /// Prints and saves a result, and keeps the files that were `read` from being overwritten.
    fn emit<'a>(&self, result: &impl Report, read: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), TaskError> {
        let read: Vec<&Path> = read.into_iter().map(PathBuf::as_path).collect();
        report::emit(result, self.json, self.out.as_deref(), &read)
    }
}

impl From<InputError> for TaskError {
    fn from(error: InputError) -> Self {
        Self::bad_input(error)
    }
}

impl AnalysisCommand {
    pub(super) fn execute(self) -> Result<(), TaskError> {
        match self {
            Self::Lqr { model, cost, output } => {
                let result = lqr::lqr(&Model::read(&model)?, cost.as_ref().map(CostFile::read).transpose()?.as_ref())?;
                output.emit(&result, cost.iter().chain([&model]))
            }
            Self::Segment { log, output } => output.emit(&segment::segment(log.read()?)?, &log.logs),
        }
    }
}
