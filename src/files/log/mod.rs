//! Logs: from columns to states and inputs, in runs of consecutive rows.

mod builder;
mod item;
mod plan;
mod timing;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use self::builder::Builder;
pub use self::item::split_list;
pub(super) use self::timing::check_same_step;
use super::sheet::Sheet;
use super::table::{RowSource, Table};
use super::{InputError, Problem};
use crate::control::MAX_STATES;
use crate::estimation::Samples;

/// The most rows in a log, over all its files.
pub const MAX_ROWS: usize = 20_000_000;
/// The most rows × (states + inputs) in a log.
pub const MAX_NUMBERS: usize = 200_000_000;

/// Which columns and rows make a log. An item is a column's name, a sum or difference of items, or `rate(ITEM)`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogOptions {
    /// The states' items; by default the columns `x1`, `x2`, …
    pub states: Vec<String>,
    /// The inputs' items; if the states are the default, by default the columns `u1`, `u2`, …
    pub inputs: Vec<String>,
    /// The column whose every change starts a trial; by default one named `trial`. `none` for no column.
    pub trial: Option<String>,
    /// The time column; by default one named `time`, `t` or the like. `none` for no column.
    pub time: Option<String>,
    /// The earliest time to use.
    pub from: Option<f64>,
    /// The latest time to use.
    pub to: Option<f64>,
    /// What to subtract from the states: a number or an item for each, or one number for all.
    pub setpoint: Vec<String>,
    /// The corner of the first-order low-pass filter on rates, in rad/s.
    pub rate_filter: Option<f64>,
    /// The step; by default the median of the time column's.
    pub dt: Option<f64>,
}

/// Where a state is meant to be.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Setpoint {
    /// At a constant.
    Number(f64),
    /// At the value of an item in each row.
    Column(String),
}

/// States and inputs from one or more tables.
///
/// ```
/// use limbic::files::{Log, LogOptions, Table};
///
/// let columns = [("t", vec![0.0, 0.5, 1.0]), ("angle", vec![0.0, 1.0, 4.0])];
/// let table = Table::new("swing", columns.map(|(name, column)| (name.to_owned(), column)))?;
/// let options = LogOptions { states: vec!["angle".into(), "rate(angle)".into()], ..LogOptions::default() };
/// let log = Log::from_tables(&[table], &options)?;
/// assert_eq!((log.dt, log.samples.states.row(2)), (Some(0.5), &[4.0, 6.0][..]));
/// # Ok::<(), limbic::files::InputError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Log {
    /// Row i is data row i of the tables, one after another, less the set point. A row that is out of the time range,
    /// has an empty cell or has no rate yet is zero, and outside every run.
    pub samples: Arc<Samples>,
    /// The states' names.
    pub states: Vec<String>,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// The step, if the options or a time column give it.
    pub dt: Option<f64>,
    /// Each row's time, if every table has a time column; NaN where its cell is empty.
    pub times: Option<Arc<Vec<f64>>>,
    /// The rows of each trial. Each holds at least one run.
    pub trials: Vec<Range<usize>>,
    /// What was subtracted from the states, if anything.
    pub setpoint: Option<Vec<Setpoint>>,
    /// What the reader left out or assumed.
    pub warnings: Vec<String>,
}

impl Log {
    /// Reads text tables. Only the columns that `options` name are parsed.
    pub fn read(paths: &[impl AsRef<Path>], options: &LogOptions) -> Result<Self, InputError> {
        let fitness = |names: &[String]| {
            let items = options.states.iter().chain(&options.inputs).take(8);
            items.filter(|item| item::terms(item, names).is_ok()).count()
        };
        Self::build(paths.iter().map(|path| Sheet::open(path.as_ref(), fitness)), options)
    }

    /// Reads tables in memory, as it would files.
    pub fn from_tables(tables: &[Table], options: &LogOptions) -> Result<Self, InputError> {
        Self::build(tables.iter().map(Ok), options)
    }

    /// A log of samples as they are, named `x1`, … and `u1`, …, in which each run is a trial.
    pub fn from_samples(samples: Samples, dt: Option<f64>) -> Self {
        let names = |letter: char, count: usize| (1..=count).map(|number| format!("{letter}{number}")).collect();
        Self {
            states: names('x', samples.states.cols()),
            inputs: names('u', samples.inputs.cols()),
            dt,
            times: None,
            trials: samples.runs.clone(),
            setpoint: None,
            warnings: Vec::new(),
            samples: Arc::new(samples),
        }
    }

    /// Refuses the step of a model or a cost, read from `origin`, that is more than 1% from the log's.
    pub fn check_step(&self, dt: Option<f64>, origin: &str) -> Result<(), InputError> {
        let Some((dt, own)) = dt.zip(self.dt) else { return Ok(()) };
        let remedy = "Use a file made for the log's step, or give `dt=` if the log's time is in another unit";
        check_same_step((dt, "its"), (own, "the log's"), remedy)
            .map_err(|problem| InputError::new(origin, problem).for_key("dt"))
    }

    fn build<R: RowSource>(
        mut tables: impl Iterator<Item = Result<R, InputError>>,
        options: &LogOptions,
    ) -> Result<Self, InputError> {
        options.check()?;
        let first = tables.next().ok_or_else(|| InputError::new("LOG", "expected at least one log"))??;
        let mut builder = Builder::new(options.with_default_items(&first)?);
        builder.add(first)?;
        tables.try_for_each(|table| builder.add(table?))?;
        builder.finish()
    }
}

impl LogOptions {
    fn check(&self) -> Result<(), InputError> {
        for (option, value) in [("`dt=`", self.dt), ("`rate_filter=`", self.rate_filter)] {
            if let Some(value) = value.filter(|value| !value.is_normal() || *value < 0.0) {
                return Err(InputError::new(option, format!("expected a positive number, found {value}")));
            }
        }
        for (option, items) in [("`states=`", &self.states), ("`inputs=`", &self.inputs)] {
            if items.len() > MAX_STATES {
                return Err(InputError::new(option, Problem::TooLarge { what: "items", limit: MAX_STATES as u64 }));
            }
        }
        Ok(())
    }

    fn with_default_items(&self, table: &impl RowSource) -> Result<Self, InputError> {
        let mut options = self.clone();
        if options.states.is_empty() {
            options.states = plan::numbered('x', table.names());
            if options.inputs.is_empty() {
                options.inputs = plan::numbered('u', table.names());
            }
        }
        if options.states.is_empty() {
            let problem =
                format!("say which columns are the states, with `states=`. It has: {}", table.names().join(", "));
            return Err(InputError::new(table.origin(), problem));
        }
        options.check().map(|()| options)
    }
}
