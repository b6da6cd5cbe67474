//! Logs: from columns to states and inputs, in runs of consecutive rows.

mod builder;
mod grid;
mod held;
mod names;
mod plan;
mod series;
mod signals;
mod time_columns;
mod timeline;
mod timing;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use self::builder::Builder;
use self::names::{ColumnNames, split_unit};
pub use self::timeline::{TimeColumn, TimeUnit};
pub(super) use self::timing::check_same_step;
use super::error::listed;
use super::source::{self, ColumnSource, Fitness};
use super::{InputError, Problem, Table};
use crate::control::MAX_STATES;
use crate::estimation::Samples;

/// Which columns and rows make a log. An item is a column's name, or an expression such as `rate(wrap(x - r))`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogOptions {
    /// The states' items; by default the columns `x1`, `x2`, …
    pub states: Vec<String>,
    /// The inputs' items; if the states are the default, by default the columns `u1`, `u2`, …
    pub inputs: Vec<String>,
    /// The column whose every change starts a trial; by default one named `trial`. `none` for no column.
    pub trial: Option<String>,
    /// The time column, or a formula for it; by default one named `time`, `t` or the like, or one of stamps. `none` for
    /// no column.
    pub time: Option<String>,
    /// The earliest time to use.
    pub from: Option<f64>,
    /// The latest time to use.
    pub to: Option<f64>,
    /// What to subtract from the states: a number or an item for each, or one number for all.
    pub setpoint: Vec<String>,
    /// The corner of the first-order low-pass filter on rates, in rad/s.
    pub rate_filter: Option<f64>,
    /// The step; by default that of the time column.
    pub dt: Option<f64>,
    /// An expression that holds in the rows to use. Errors call it `where=`.
    pub condition: Option<String>,
    /// The unit of the time columns that state none.
    pub time_unit: Option<TimeUnit>,
    /// Further logs, whose columns count at their last value at or before each row's time.
    pub join: Vec<Join>,
    /// The sheet of a workbook; by default the first that has the items.
    pub sheet: Option<String>,
}

/// A log that is joined to another, where its columns are `STEM.column`.
#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    stem: String,
    rows: Joined,
}

#[derive(Debug, Clone, PartialEq)]
enum Joined {
    File(PathBuf),
    Table(Table),
}

impl Join {
    /// A file, whose name without its extension is the stem.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { stem: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), rows: Joined::File(path) }
    }

    /// A table, whose origin is the stem.
    pub fn table(table: Table) -> Self {
        Self { stem: table.origin().to_owned(), rows: Joined::Table(table) }
    }

    /// The same under another stem.
    pub fn named(self, stem: &str) -> Self {
        Self { stem: stem.to_owned(), ..self }
    }

    fn qualified(&self, name: &str) -> String {
        if name.is_empty() { String::new() } else { format!("{}.{name}", self.stem) }
    }

    /// `mentions` is the text of all the expressions, in lower case.
    fn open(&self, mentions: &str) -> Result<Box<dyn ColumnSource + '_>, InputError> {
        let is_mentioned =
            |name: &&String| !name.is_empty() && mentions.contains(&self.qualified(split_unit(name).0).to_lowercase());
        match &self.rows {
            Joined::File(path) => source::open(path, None, &|names| names.iter().filter(is_mentioned).count()),
            Joined::Table(table) => Ok(table.open()),
        }
    }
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
    /// fails the condition, or has no value for an item is zero, and outside every run. Rows that repeat the one before
    /// or hold only other signals do not count, and a warning says so.
    pub samples: Arc<Samples>,
    /// The states' names.
    pub states: Vec<String>,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// The step, if the options or a time column give it.
    pub dt: Option<f64>,
    /// The column that was taken for time, in the first table that has one.
    pub time_column: Option<TimeColumn>,
    /// Each row's time, if every table has a time column; NaN where its cell is empty. Dates, times of day and Unix times
    /// count from their table's first.
    pub times: Option<Arc<Vec<f64>>>,
    /// The rows of each trial. Each holds at least one run.
    pub trials: Vec<Range<usize>>,
    /// What was subtracted from the states, if anything.
    pub setpoint: Option<Vec<Setpoint>>,
    /// Whether all the inputs were logged at other times than the states, and are held from those.
    pub has_held_inputs: bool,
    /// What the reader left out or assumed.
    pub warnings: Vec<String>,
}

impl Log {
    /// Reads text tables, JSON lines, and `.xlsx`, `.mat` and `.npz` files.
    pub fn read(paths: &[impl AsRef<Path>], options: &LogOptions) -> Result<Self, InputError> {
        let open =
            |file: usize, fitness: Fitness| source::open(paths[file].as_ref(), options.sheet.as_deref(), fitness);
        Self::build(paths.len(), open, options)
    }

    /// Reads tables in memory, as it would files.
    pub fn from_tables(tables: &[Table], options: &LogOptions) -> Result<Self, InputError> {
        Self::build(tables.len(), |table, _| Ok(tables[table].open()), options)
    }

    /// A log of samples as they are, named `x1`, … and `u1`, …, in which each run is a trial.
    pub fn from_samples(samples: Samples, dt: Option<f64>) -> Self {
        let names = |letter: char, count: usize| (1..=count).map(|number| format!("{letter}{number}")).collect();
        Self {
            states: names('x', samples.states.cols()),
            inputs: names('u', samples.inputs.cols()),
            dt,
            time_column: None,
            times: None,
            trials: samples.runs.clone(),
            setpoint: None,
            has_held_inputs: false,
            warnings: Vec::new(),
            samples: Arc::new(samples),
        }
    }

    /// Refuses the step of a model or a cost, read from `origin`, that is more than 1% from the log's.
    pub fn check_step(&self, dt: Option<f64>, origin: &str) -> Result<(), InputError> {
        let Some((dt, own)) = dt.zip(self.dt) else { return Ok(()) };
        let remedy = "Use a file made for the log's step, or give `time_unit=` if the log's time is not in seconds";
        check_same_step((dt, "its"), (own, "the log's"), remedy)
            .map_err(|problem| InputError::new(origin, problem).for_key("dt"))
    }

    fn build<'a>(
        count: usize,
        open: impl Fn(usize, Fitness) -> Result<Box<dyn ColumnSource + 'a>, InputError>,
        given: &LogOptions,
    ) -> Result<Self, InputError> {
        given.check()?;
        if count == 0 {
            return Err(InputError::new("LOG", "expected at least one log"));
        }
        let texts = || given.states.iter().chain(&given.inputs);
        let mentions = texts().chain(&given.setpoint).chain(&given.condition).map(|text| text.to_lowercase() + "\n");
        let (mentions, mut builder, mut options) = (mentions.collect::<String>(), Builder::default(), given.clone());
        for position in 0..count {
            let mut sources = given.join.iter().map(|join| join.open(&mentions)).collect::<Result<Vec<_>, _>>()?;
            let joined = given.join.iter().zip(&sources);
            let joined: Vec<String> = joined
                .flat_map(|(join, source)| {
                    source.contents().headings.iter().map(|heading| join.qualified(&heading.name))
                })
                .collect();
            let fitness = |own: &[String]| {
                let names = ColumnNames::new([own, &joined].concat(), None);
                let fits = |text: &&String| {
                    plan::item(text, &names).is_ok_and(|item| item.names().any(|name| name < own.len()))
                };
                let defaults = || names.numbered('x').len();
                if given.states.is_empty() { defaults() } else { texts().take(8).filter(fits).count() }
            };
            sources.insert(0, open(position, &fitness)?);
            let hint = sources.iter().find_map(|source| source.contents().hint.clone());
            let names = ColumnNames::new([sources[0].contents().names(), joined].concat(), hint);
            options.fill_in_items(&sources[0].contents().origin, &names)?;
            builder.add(sources, &names, &options)?;
        }
        builder.finish(options)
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

    fn fill_in_items(&mut self, origin: &str, names: &ColumnNames) -> Result<(), InputError> {
        if self.states.is_empty() {
            self.states = names.numbered('x');
            if self.inputs.is_empty() {
                self.inputs = names.numbered('u');
            }
        }
        if self.states.is_empty() {
            let problem =
                format!("say which columns are the states, with `states=`. It has: {}", listed(&names.known()));
            return Err(InputError::new(origin, names.explained(problem.into())));
        }
        self.check()
    }
}
