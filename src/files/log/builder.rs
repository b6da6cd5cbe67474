//! Puts tables together into one log, keeping nothing but the numbers that the log holds.

use std::ops::Range;
use std::sync::Arc;

use super::grid::Grid;
use super::names::ColumnNames;
use super::plan::Plan;
use super::series::{Evaluator, Series};
use super::timing::{Clock, check_same_step, stretches};
use super::{Log, LogOptions, Setpoint, TimeColumn};
use crate::estimation::Samples;
use crate::files::expression::Expression;
use crate::files::source::{ColumnSource, check_size};
use crate::files::{InputError, Problem};
use crate::linalg::Matrix;

/// A step in no stated unit that lies outside these is more likely in milliseconds, or in a spreadsheet's days.
const LIKELY_SECONDS: Range<f64> = 2e-5..2.0;

#[derive(Default)]
pub(super) struct Builder {
    rows: usize,
    states: Vec<f64>,
    inputs: Vec<f64>,
    times: Vec<f64>,
    time_column: Option<TimeColumn>,
    runs: Vec<Range<usize>>,
    trials: Vec<Range<usize>>,
    setpoint: Option<Vec<Setpoint>>,
    has_held_inputs: bool,
    /// The step of the first table that has one, and that table's name.
    step: Option<(f64, String)>,
    /// Whether any row lies in the time range, and whether the condition holds in one.
    reached: (bool, bool),
    warnings: Vec<String>,
}

impl Builder {
    /// Adds the first of `sources`, with the others joined to it. `names` are those of them all.
    pub fn add(
        &mut self,
        mut sources: Vec<Box<dyn ColumnSource + '_>>,
        names: &ColumnNames,
        options: &LogOptions,
    ) -> Result<(), InputError> {
        let origin = sources[0].contents().origin.clone();
        let mut plan = Plan::new(options, &origin, names)?;
        let mut grid = Grid::read(&mut sources, names, &plan, options)?;
        drop(sources);
        plan.items.iter_mut().chain(&mut plan.condition).for_each(|expression| grid.hold(expression));
        self.add_rows(grid, plan, options, &origin).map_err(|problem| InputError::new(&origin, problem))
    }

    fn add_rows(&mut self, mut grid: Grid, plan: Plan, options: &LogOptions, origin: &str) -> Result<(), Problem> {
        let mut used: Vec<usize> = plan.items.iter().flat_map(Expression::names).collect();
        used.sort_unstable();
        used.dedup();
        let sampled: Vec<usize> = used.iter().copied().filter(|&column| grid.is_sampled[column]).collect();
        grid.drop_strays(&sampled, plan.condition.as_ref());
        let trials = grid.trials();
        let rows = trials.last().map_or(0, |last| last.end);
        check_size(self.rows + rows, plan.items.len())?;
        let mut warnings = std::mem::take(&mut grid.warnings);
        warnings.extend(check_cells(&grid, &used, rows)?);
        check_order(trials.len(), rows)?;

        let signals: Vec<&[f64]> = sampled.iter().map(|&column| &grid.columns[column][..]).collect();
        let clock = Clock::new(grid.times(), &trials, &signals, options.dt);
        // A host's stamps may come in bursts. They give no step, and the rows are as good as with no stamps.
        let is_untimed =
            clock.step.or(options.dt).is_none() && grid.timeline.as_ref().is_none_or(|line| line.is_guessed);
        let dt = self.step_of(&clock, !is_untimed, options, origin)?;
        if let Some(timeline) = &grid.timeline {
            let name = &timeline.column.name;
            warnings.extend(is_untimed.then(|| format!("`{name}` gives no step, so it is not the time; give --dt")));
            warnings.extend(clock_warnings(&clock, &timeline.column, &trials, options));
        }
        if plan.needs_step() && dt.is_none() {
            return Err("a rate, an integral or a filter needs the step: give `time=COLUMN` or `dt=`".into());
        }
        let mut evaluator = Evaluator {
            dt: dt.unwrap_or(1.0),
            rate_filter: options.rate_filter,
            ..Evaluator::new(&grid.columns, &trials, &clock)
        };
        let mut items: Vec<Series> = plan.items.iter().map(|item| evaluator.evaluate(item)).collect();
        let holds = plan.condition.as_ref().map(|condition| evaluator.evaluate(condition));
        warnings.extend(evaluator.undefined.map(|row| {
            format!("left out the rows in which an expression is undefined, as log(0) is; data row {row} is one")
        }));
        warnings.extend(evaluator.has_bridged.then(|| {
            "an integral runs over missing rows, for which it takes the next value; its error there stays in it".into()
        }));

        let mut runs = within_range(&clock.unbroken, &grid, dt, options)?;
        self.reached.0 |= !runs.is_empty();
        if let Some(holds) = holds {
            runs = stretches(&runs, |row| holds[row].abs() > 0.0, |_| true);
        }
        self.reached.1 |= !runs.is_empty();
        for item in &items {
            runs = stretches(&runs, |row| !item[row].is_nan(), |_| true);
        }

        let shifted = |range: &Range<usize>| range.start + self.rows..range.end + self.rows;
        let has_run = |trial: &&Range<usize>| {
            runs.get(runs.partition_point(|run| run.start < trial.start)).is_some_and(|run| run.start < trial.end)
        };
        self.trials.extend(trials.iter().filter(has_run).map(shifted));
        self.runs.extend(runs.iter().map(shifted));
        self.rows += rows;
        let mut inputs = plan.items[options.states.len()..].iter().flat_map(Expression::names).peekable();
        self.has_held_inputs = inputs.peek().is_some() && inputs.all(|column| !grid.is_sampled[column]);
        self.setpoint = plan.setpoint;
        self.warnings.extend(warnings.iter().map(|warning| format!("{origin}: {warning}")));
        drop(grid.columns);
        if let Some(timeline) = grid.timeline.filter(|_| !is_untimed) {
            append(&mut self.times, timeline.times);
            self.time_column.get_or_insert(timeline.column);
        }
        append(&mut self.inputs, interleaved(items.split_off(options.states.len()), rows));
        append(&mut self.states, interleaved(items, rows));
        Ok(())
    }

    fn step_of(
        &mut self,
        clock: &Clock,
        has_times: bool,
        options: &LogOptions,
        origin: &str,
    ) -> Result<Option<f64>, Problem> {
        match (clock.step, &self.step) {
            (Some(step), Some((first, name))) => {
                let remedy = "Logs that are read together must share one step";
                check_same_step((step, "this log's"), (*first, &format!("that of {name}")), remedy)?;
            }
            (Some(step), None) => self.step = Some((step, origin.to_owned())),
            (None, _) if has_times && options.dt.is_none() => {
                return Err("most rows have the time of the row before, so the step is unknown: give `dt=`".into());
            }
            (None, _) => {}
        }
        Ok(options.dt.or(clock.step))
    }

    pub fn finish(mut self, options: LogOptions) -> Result<Log, InputError> {
        let LogOptions { states, inputs, dt, from, to, condition, .. } = options;
        if !self.reached.0 && (from.is_some() || to.is_some()) {
            let times = || self.times.iter().copied();
            let span = times().reduce(f64::min).zip(times().reduce(f64::max));
            let span = span.map_or(String::new(), |(first, last)| format!("; the log runs from {first} to {last}"));
            return Err(InputError::new("`from=`, `to=`", format!("no row lies in this range{span}")));
        }
        if let Some(condition) = condition.filter(|_| !self.reached.1) {
            return Err(InputError::new("`where=`", format!("`{condition}` holds in no row")));
        }
        if self.runs.is_empty() {
            let problem = "no row has a value for every item: an expression is undefined throughout, or a rate or a lag \
                           reaches past each stretch of rows that has no gap and no empty cell";
            return Err(InputError::new("the log", problem));
        }
        let mut unused_from = 0;
        for run in self.runs.iter().chain([&(self.rows..self.rows)]) {
            self.states[unused_from * states.len()..run.start * states.len()].fill(0.0);
            self.inputs[unused_from * inputs.len()..run.start * inputs.len()].fill(0.0);
            unused_from = run.end;
        }
        if let (None, Some((_, timed))) = (dt, self.step.as_ref().filter(|_| self.times.len() != self.rows)) {
            let problem = "has a time column and another of the logs has none, so their steps can't be compared. \
                           Give them all one, or give `dt=`";
            return Err(InputError::new(timed, problem));
        }
        if [&self.states, &self.inputs].iter().any(|values| values.iter().any(|value| value.abs() > 1e100)) {
            return Err(InputError::new(
                "the log",
                "holds numbers over 1e100, whose products overflow; remove or rescale them",
            ));
        }
        Ok(Log {
            samples: Arc::new(Samples {
                states: Matrix::from_flat(self.rows, states.len(), self.states),
                inputs: Matrix::from_flat(self.rows, inputs.len(), self.inputs),
                runs: self.runs,
            }),
            states,
            inputs,
            dt: dt.or(self.step.map(|(step, _)| step)),
            time_column: self.time_column,
            times: (self.times.len() == self.rows).then(|| self.times.into()),
            trials: self.trials,
            setpoint: self.setpoint,
            has_held_inputs: self.has_held_inputs,
            warnings: self.warnings,
        })
    }
}

fn append(all: &mut Vec<f64>, more: Vec<f64>) {
    if all.is_empty() { *all = more } else { all.extend(more) }
}

/// The columns as rows. They shrink as the rows fill from the end, so that the numbers are never in memory twice.
fn interleaved(columns: Vec<Series>, rows: usize) -> Vec<f64> {
    const BLOCK: usize = 1 << 14;
    let mut columns: Vec<Vec<f64>> = columns.into_iter().map(Series::unwrap_or_clone).collect();
    let width = columns.len();
    if width <= 1 {
        return columns.pop().unwrap_or_default();
    }
    let mut flat = vec![0.0; rows * width];
    for start in (0..rows).step_by(BLOCK).rev() {
        for (position, column) in columns.iter_mut().enumerate() {
            let targets = flat[start * width + position..].iter_mut().step_by(width);
            targets.zip(&column[start..]).for_each(|(target, value)| *target = *value);
            column.truncate(start);
            column.shrink_to_fit();
        }
    }
    flat
}

/// Refuses a table with no row in which all the `used` columns have values, and warns of any row in which they do not.
fn check_cells(grid: &Grid, used: &[usize], rows: usize) -> Result<Option<String>, Problem> {
    let time = grid.timeline.iter().map(|timeline| (&timeline.column.name, &timeline.times[..]));
    let columns = used.iter().map(|&column| (&grid.names[column], &grid.columns[column][..])).chain(time);
    let count_empty = |(name, cells): (_, &[f64])| (cells.iter().filter(|cell| cell.is_nan()).count(), name);
    let Some((most, emptiest)) = columns.clone().map(count_empty).max_by_key(|(count, _)| *count) else {
        return Ok(None);
    };
    if most == rows {
        return Err(format!("the column `{emptiest}` has no values").into());
    }
    if most == 0 {
        return Ok(None);
    }
    let mut incomplete = (0..rows).filter(|&row| columns.clone().any(|(_, cells)| cells[row].is_nan()));
    let (first, count) = (incomplete.next().unwrap_or(0), 1 + incomplete.count());
    let remedy = format!("To carry a column's last value to the rows of the others, write hold({emptiest})");
    if count == rows {
        return Err(format!("no row has a value in every column that is needed. {remedy}").into());
    }
    let remedy = if 3 * most > rows { format!(". {remedy}") } else { String::new() };
    Ok(Some(format!("left out {count} row(s) with an empty or non-finite cell, the first at data row {first}{remedy}")))
}

/// Refuses a table in which most rows start a trial, as that comes from its order and not from the experiment.
fn check_order(trials: usize, rows: usize) -> Result<(), Problem> {
    if trials <= rows * 3 / 4 + 1 {
        return Ok(());
    }
    Err("time steps back or the trial changes at most rows. Sort the rows by trial and then by time, \
         or name the right columns with `time=` and `trial=` (`none` for no column)"
        .into())
}

/// The parts of `runs` within the time range.
fn within_range(
    runs: &[Range<usize>],
    grid: &Grid,
    dt: Option<f64>,
    options: &LogOptions,
) -> Result<Vec<Range<usize>>, Problem> {
    let (None, None) = (options.from, options.to) else {
        let step = dt.ok_or("`from=` and `to=` need times: give `time=COLUMN` or `dt=`")?;
        let time = |row: usize| grid.times().get(row).copied().unwrap_or(row as f64 * step);
        let place = |bound: f64| grid.timeline.as_ref().map_or(bound, |timeline| timeline.place(bound));
        // 3 × 0.1 is 0.30000000000000004, and still within --to 0.3.
        let slack = |bound: f64| 1e-6 * step + 2.0 * f64::EPSILON * bound.abs();
        let from = options.from.map_or(f64::MIN, |from| place(from) - slack(from));
        let range = from..=options.to.map_or(f64::MAX, |to| place(to) + slack(to));
        return Ok(stretches(runs, |row| range.contains(&time(row)), |_| true));
    };
    Ok(runs.to_vec())
}

fn clock_warnings(clock: &Clock, column: &TimeColumn, trials: &[Range<usize>], options: &LogOptions) -> Vec<String> {
    let (mut warnings, name) = (Vec::new(), &column.name);
    let is_gap = |[before, after]: &&[Range<usize>; 2]| {
        before.end == after.start && trials.binary_search_by_key(&after.start, |trial| trial.start).is_err()
    };
    let mut gaps = clock.unbroken.array_windows().filter(is_gap);
    if let Some([_, Range { start, .. }]) = gaps.next() {
        let count = 1 + gaps.count();
        warnings.push(format!(
            "time jumps or stands still at {count} place(s), first at data row {start}; no pair of rows spans one"
        ));
    }
    let Some(step) = clock.step else { return warnings };
    warnings.extend(match (options.dt, clock.other_mean) {
        (Some(dt), _) => check_same_step((dt, ""), (step, ""), "")
            .is_err()
            .then(|| format!("--dt {dt} is used, though the step of `{name}` is {step}")),
        (None, Some(mean)) => Some(format!(
            "`{name}` is uneven: its median step, {step}, is used, but its mean is {mean:.3e}. Give another with --dt"
        )),
        (None, None) if clock.is_coarse => Some(format!(
            "rows share their `{name}`, and are taken to be {step} apart. If they are of different things at one time, \
             pick one with --where"
        )),
        (None, None) if clock.is_rounded => Some(format!(
            "`{name}` is taken to be rounded, from a step of {step}. If its longer intervals are lost rows, give the \
             step with --dt"
        )),
        (None, None) => (!column.is_in_seconds && !LIKELY_SECONDS.contains(&step)).then(|| {
            format!(
                "`{name}` states no unit, so the step ({step}) and rates are in its own. Give it with --time-unit, or a \
                 formula for seconds with --time"
            )
        }),
    });
    warnings
}
