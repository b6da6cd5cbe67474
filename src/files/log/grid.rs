//! The needed columns of a log and of the files joined to it, on one set of rows.

use std::ops::Range;
use std::rc::Rc;

use super::LogOptions;
use super::names::ColumnNames;
use super::plan::{Plan, item};
use super::series::{Evaluator, Series};
use super::signals::{ColumnRequest, Signals};
use super::time_columns::stated_unit;
use super::timeline::{TimeUnit, Timeline};
use super::timing::{Clock, median_interval};
use crate::files::expression::{Expression, Temporal, Vocabulary};
use crate::files::source::{ColumnSource, check_size};
use crate::files::{InputError, Problem};

/// Columns of one length, in the order of [`Plan::needed`].
pub(super) struct Grid {
    pub columns: Vec<Series>,
    pub names: Vec<String>,
    /// Whether each was sampled at these rows, and not held from others.
    pub is_sampled: Vec<bool>,
    pub timeline: Option<Timeline>,
    labels: Option<Vec<f64>>,
    rows: usize,
    pub warnings: Vec<String>,
}

impl Grid {
    /// The first of `sources` is the log. `names` are those of them all, one after another.
    pub fn read(
        sources: &mut [Box<dyn ColumnSource + '_>],
        names: &ColumnNames,
        plan: &Plan,
        options: &LogOptions,
    ) -> Result<Self, InputError> {
        let mut grid = Self {
            columns: vec![Series::default(); plan.needed.len()],
            names: plan.needed.iter().map(|&column| names.name(column).to_owned()).collect(),
            is_sampled: vec![false; plan.needed.len()],
            timeline: None,
            labels: None,
            rows: 0,
            warnings: Vec::new(),
        };
        let mut start = 0;
        for (position, source) in sources.iter_mut().enumerate() {
            let (origin, is_joined) = (source.contents().origin.clone(), position > 0);
            let own = start..start + source.contents().headings.len();
            start = own.end;
            let places: Vec<usize> =
                (0..plan.needed.len()).filter(|&place| own.contains(&plan.needed[place])).collect();
            if is_joined && places.is_empty() {
                grid.warnings.push(format!("no item uses a column of {origin}"));
                continue;
            }
            let columns: Vec<usize> = places.iter().map(|&place| plan.needed[place] - own.start).collect();
            let excluded: Vec<usize> =
                plan.signals.iter().filter(|&column| own.contains(column)).map(|column| column - own.start).collect();
            let mut request = ColumnRequest {
                columns: &columns,
                excluded: &excluded,
                time: options.time.as_deref(),
                trial: options.trial.as_deref(),
                unit: options.time_unit.map(TimeUnit::nanoseconds),
            };
            if is_joined {
                let own_names = ColumnNames::new(source.contents().names(), None);
                request.time = request.time.filter(|time| item(time, &own_names).is_ok());
                let has = |name| own_names.find(name).is_ok_and(|column| column.is_some());
                request.trial = request.trial.filter(|&trial| trial == "none" || has(trial));
                // Beside dates, Unix times show their own unit.
                request.unit = request.unit.filter(|_| !grid.timeline.as_ref().is_some_and(Timeline::is_dated));
            }
            let signals = request.read(&mut **source)?;
            let time = source
                .contents()
                .headings
                .iter()
                .find(|heading| signals.main.as_ref().is_some_and(|main| main.column.name == heading.name));
            if let Some((time, given)) = time.zip(request.unit).filter(|_| options.join.is_empty())
                && stated_unit(time).is_some_and(|stated| stated != given)
            {
                grid.warnings.push(format!("`{}` states its unit, so --time-unit is not used", time.name));
            }
            let prefix = if is_joined { format!("{origin}: ") } else { String::new() };
            grid.warnings.extend(source.contents().warnings.iter().map(|warning| format!("{prefix}{warning}")));
            match is_joined {
                false => grid.take_own(&places, signals),
                true => grid.take_joined(&places, signals, options.dt),
            }
            .map_err(|problem| InputError::new(&origin, problem))?;
            if let (None, Some((key, step)), None) = (&grid.timeline, source.contents().step, &options.time) {
                grid.timeline = Some(Timeline::even(key, grid.rows, step));
            }
        }
        Ok(grid)
    }

    fn take_own(&mut self, places: &[usize], signals: Signals) -> Result<(), Problem> {
        let Signals { mut columns, mut main, labels } = signals;
        for (_, own) in &mut columns {
            own.take_if(|own| main.as_ref().is_some_and(|main| main.has_rows_of(own)));
        }
        let first = columns.first().map(|(values, _)| values.len());
        self.rows = main.as_ref().map(|main| main.times.len()).or(first).ok_or("no item uses a column of this log")?;
        check_size(self.rows, self.columns.len())?;
        let lengths = self.rows.saturating_sub(1)..=self.rows + 1;
        // Beside a faster signal, a table goes on below the last row of this one.
        if let Some(main) = main.as_mut().filter(|_| columns.iter().any(|(_, own)| own.is_some())) {
            self.rows = main.times.iter().rposition(|time| !time.is_nan()).map_or(0, |last| last + 1);
            main.times.truncate(self.rows);
        }
        // A simulation ends on a state at which no input was applied.
        let fitted = |name: &str, mut values: Vec<f64>| {
            if !lengths.contains(&values.len()) {
                let rows = self.rows;
                return Err(format!(
                    "`{name}` has {} rows where the log has {rows}, and no times of its own",
                    values.len()
                ));
            }
            values.resize(self.rows, f64::NAN);
            Ok(values)
        };
        self.labels = labels.map(|labels| fitted("trial", labels)).transpose()?;
        for (&place, (values, own)) in places.iter().zip(columns) {
            let name = &self.names[place];
            self.is_sampled[place] = own.is_none();
            self.columns[place] = Rc::new(match own.zip(main.as_ref()) {
                None => fitted(name, values)?,
                Some((own, main)) => {
                    self.warnings.push(format!("`{name}` has times of its own, and is held from each to the next"));
                    sample(main, &own, &[], name, &values, &mut self.warnings)?
                }
            });
        }
        self.timeline = main;
        Ok(())
    }

    fn take_joined(&mut self, places: &[usize], signals: Signals, dt: Option<f64>) -> Result<(), Problem> {
        let even = dt.filter(|_| self.timeline.is_none()).map(|dt| Timeline::even("dt", self.rows, dt));
        let line = self.timeline.as_ref().or(even.as_ref());
        let line = line.ok_or("is joined by time, and the log has none: give `time=COLUMN` or `dt=`")?;
        for (&place, (values, own)) in places.iter().zip(&signals.columns) {
            let own = own.as_ref().or(signals.main.as_ref());
            let own = own.filter(|own| own.times.len().abs_diff(values.len()) <= 1);
            let own = own.ok_or("is joined by time, and has no time column; name one `time`")?;
            let labels = signals.labels.as_deref().unwrap_or_default();
            self.columns[place] = sample(line, own, labels, &self.names[place], values, &mut self.warnings)?.into();
        }
        Ok(())
    }

    /// Each row's time; empty if there is no time column.
    pub fn times(&self) -> &[f64] {
        self.timeline.as_ref().map_or(&[], |timeline| &timeline.times)
    }

    /// Each step back in time and each change of label starts a trial.
    pub fn trials(&self) -> Vec<Range<usize>> {
        let mut starts = vec![0, self.rows];
        let mut add = |values: &[f64], starts_trial: fn(f64, f64) -> bool| {
            let mut last = None;
            let rows = values.iter().enumerate().filter(|(_, value)| !value.is_nan());
            let changes = rows.filter(|&(_, &value)| last.replace(value).is_some_and(|last| starts_trial(last, value)));
            starts.extend(changes.map(|(row, _)| row));
        };
        add(self.times(), |last, time| time < last);
        add(self.labels.as_deref().unwrap_or_default(), |last, label| label != last);
        starts.sort_unstable();
        starts.dedup();
        starts.array_windows().map(|&[start, end]| start..end).collect()
    }

    /// Turns each `hold` of cells into a column, since the rows that it takes them from may be dropped.
    pub fn hold(&mut self, expression: &mut Expression) {
        match expression {
            Expression::OverTime(Temporal::Hold, operand) if operand.temporals().next().is_none() => {
                let name = operand.names().next().map_or(String::new(), |name| self.names[name].clone());
                let held = Evaluator::new(&self.columns, &self.trials(), &Clock::default()).evaluate(expression);
                *expression = Expression::Name(self.columns.len());
                self.columns.push(held);
                self.names.push(name);
                self.is_sampled.push(false);
            }
            _ => expression.operands_mut().iter_mut().for_each(|operand| self.hold(operand)),
        }
    }

    /// Drops the rows that are no samples: those of other signals, which lie between two samples one step apart, and
    /// those that were written twice. `sampled` are the columns that make a sample.
    pub fn drop_strays(&mut self, sampled: &[usize], condition: Option<&Expression>) {
        let is_still = |times: &[f64], row: usize| row > 0 && times.get(row) == times.get(row - 1);
        let has_ties = self.times().array_windows().any(|[before, after]| before == after);
        let has_holes = sampled.first().is_some_and(|&first| self.columns[first].iter().any(|cell| cell.is_nan()));
        if self.timeline.is_some() && !sampled.is_empty() && (has_holes || has_ties) {
            // In a table with a row for each of several things at each time, the condition picks the thing.
            let condition = condition.filter(|condition| has_ties && condition.temporals().next().is_none());
            let holds = condition
                .map(|condition| Evaluator::new(&self.columns, &self.trials(), &Clock::default()).evaluate(condition));
            let is_picked = |row: usize| {
                let is_shared = is_still(self.times(), row) || is_still(self.times(), row + 1);
                !is_shared || holds.as_ref().is_none_or(|holds| holds[row].abs() > 0.0)
            };
            let is_sample =
                |&row: &usize| sampled.iter().any(|&column| !self.columns[column][row].is_nan()) && is_picked(row);
            let samples: Vec<usize> = (0..self.rows).filter(is_sample).collect();
            let step = median_interval(samples.iter().map(|&row| self.times()[row])).unwrap_or(0.0);
            let around = || samples.array_windows().filter(|&&[before, after]| after > before + 1);
            let bridged = around().filter(|&&[before, after]| {
                (0.5 * step..1.5 * step).contains(&(self.times()[after] - self.times()[before]))
            });
            if 5 * bridged.count() > 4 * around().count() {
                self.keep(&samples, "that hold only other signals");
            }
        }
        if has_ties {
            let is_same = |column: &[f64], row: usize| column[row].to_bits() == column[row - 1].to_bits();
            let is_copy = |row: usize| {
                let mut columns = self.columns.iter().map(|column| &column[..]).chain(self.labels.as_deref());
                is_still(self.times(), row) && columns.all(|column| is_same(column, row))
            };
            let firsts: Vec<usize> = (0..self.rows).filter(|&row| !is_copy(row)).collect();
            // Under coarse stamps, equal rows are samples of a steady signal; then unequal ones share stamps too.
            let ties = firsts.iter().filter(|&&row| is_still(self.times(), row)).count();
            if firsts.len() < self.rows && 20 * ties <= firsts.len() {
                self.keep(&firsts, "that repeat the row before");
            }
        }
    }

    fn keep(&mut self, rows: &[usize], dropped: &str) {
        let count = self.rows - rows.len();
        self.warnings.push(format!("skipped {count} row(s) {dropped}; results count the rows without them"));
        let kept = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
        self.columns.iter_mut().for_each(|column| *column = kept(column).into());
        let times = self.timeline.iter_mut().map(|timeline| &mut timeline.times);
        times.chain(&mut self.labels).for_each(|values| *values = kept(values));
        self.rows = rows.len();
    }
}

/// The `values` of the column `name`, from their `own` times to those of `line`.
fn sample(
    line: &Timeline,
    own: &Timeline,
    labels: &[f64],
    name: &str,
    values: &[f64],
    warnings: &mut Vec<String>,
) -> Result<Vec<f64>, Problem> {
    let (sampled, late) = line.sample(own, labels, values).map_err(|problem| format!("for `{name}`, {problem}"))?;
    if late > 0 {
        let fate = if sampled.last().is_some_and(|value| value.is_nan()) { "has no" } else { "keeps its last" };
        warnings.push(format!("`{name}` ends before the log does, and {fate} value for {late} more row(s)"));
    }
    Ok(sampled)
}
