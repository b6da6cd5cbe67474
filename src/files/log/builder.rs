//! Streams tables into one log, keeping nothing but the numbers that the log holds.

use std::ops::Range;
use std::sync::Arc;

use super::item::{Term, split_unit};
use super::plan::Plan;
use super::timing::{Clock, check_same_step, stretches};
use super::{Log, LogOptions, MAX_NUMBERS, MAX_ROWS, Setpoint};
use crate::estimation::Samples;
use crate::files::table::RowSource;
use crate::files::{InputError, Problem};
use crate::linalg::Matrix;

/// The part of an item that is differentiated `order` times, before it is.
struct Rate {
    item: usize,
    order: usize,
    signal: Vec<f64>,
}

/// What one pass over a table leaves, besides the states and inputs. Rows count from the table's first.
#[derive(Default)]
struct Scan {
    times: Vec<f64>,
    complete: Vec<bool>,
    trials: Vec<Range<usize>>,
    rates: Vec<Rate>,
}

pub(super) struct Builder {
    options: LogOptions,
    rows: usize,
    states: Vec<f64>,
    inputs: Vec<f64>,
    times: Vec<f64>,
    runs: Vec<Range<usize>>,
    trials: Vec<Range<usize>>,
    setpoint: Option<Vec<Setpoint>>,
    /// The step of the first table that has one, and that table's name.
    step: Option<(f64, String)>,
    warnings: Vec<String>,
}

impl Builder {
    pub fn new(options: LogOptions) -> Self {
        Self {
            options,
            rows: 0,
            states: Vec::new(),
            inputs: Vec::new(),
            times: Vec::new(),
            runs: Vec::new(),
            trials: Vec::new(),
            setpoint: None,
            step: None,
            warnings: Vec::new(),
        }
    }

    pub fn add(&mut self, mut table: impl RowSource) -> Result<(), InputError> {
        let plan = Plan::new(&self.options, table.origin(), table.names())?;
        let mut scan = self.scan(&mut table, &plan)?;
        let origin = table.origin();
        let refuse = |problem| InputError::new(origin, problem);
        check_order(&scan).map_err(refuse)?;

        let clock = Clock::new(&scan.times, &scan.trials);
        let dt = self.step_of(&clock, plan.time.is_some(), origin).map_err(refuse)?;
        let mut runs = stretches(&scan.trials, |row| scan.complete[row], |row| clock.follows(row));
        self.warn(&table, &plan, &scan, &clock, &runs);
        if !scan.rates.is_empty() {
            let dt = dt.ok_or_else(|| refuse("a rate needs the step: give `time=COLUMN` or `dt=`".into()))?;
            self.add_rates(&mut scan.rates, &mut runs, &clock, dt);
        }
        let runs = self.select(&runs, &scan, dt).map_err(refuse)?;

        let shifted = |range: &Range<usize>| range.start + self.rows..range.end + self.rows;
        let has_run = |trial: &&Range<usize>| {
            runs.get(runs.partition_point(|run| run.start < trial.start)).is_some_and(|run| run.start < trial.end)
        };
        self.trials.extend(scan.trials.iter().filter(has_run).map(shifted));
        self.runs.extend(runs.iter().map(shifted));
        self.rows += scan.complete.len();
        if self.times.is_empty() {
            self.times = scan.times;
        } else {
            self.times.extend(scan.times);
        }
        self.setpoint = plan.setpoint;
        Ok(())
    }

    fn scan(&mut self, table: &mut impl RowSource, plan: &Plan) -> Result<Scan, InputError> {
        let mut scan = Scan::default();
        for (item, terms) in plan.items.iter().enumerate() {
            let orders = 1..=terms.iter().map(|term| term.order).max().unwrap_or(0);
            scan.rates.extend(orders.map(|order| Rate { item, order, signal: Vec::new() }));
        }
        let offsets: Vec<f64> = (0..self.options.states.len())
            .map(|state| match plan.setpoint.as_ref().map(|setpoint| &setpoint[state]) {
                Some(Setpoint::Number(value)) => *value,
                _ => 0.0,
            })
            .collect();
        // Each row is summed into the items, without their rates, and then into what is to be differentiated.
        let terms = |item: usize, order| plan.items[item].iter().filter(|term| term.order == order).copied().collect();
        let signals = scan.rates.iter().map(|rate| terms(rate.item, rate.order));
        let parts: Vec<Vec<Term>> = (0..plan.items.len()).map(|item| terms(item, 0)).chain(signals).collect();
        let mut sums = vec![0.0; parts.len()];
        let (mut last_time, mut last_label) = (f64::NAN, f64::NAN);
        let mut has_value = vec![false; plan.wanted.len()];
        table.for_each(&plan.wanted, |cells| {
            let row = scan.complete.len();
            if self.rows + row == MAX_ROWS {
                return Err(Problem::TooLarge { what: "rows", limit: MAX_ROWS as u64 });
            }
            if (self.rows + row + 1) * plan.items.len() > MAX_NUMBERS {
                return Err(Problem::TooLarge { what: "numbers in a log", limit: MAX_NUMBERS as u64 });
            }
            let mut complete = true;
            for (sum, terms) in sums.iter_mut().zip(&parts) {
                *sum = terms.iter().fold(0.0, |sum, term| sum + term.sign * cells[term.column]);
                complete &= sum.is_finite();
            }
            let (items, signals) = sums.split_at(plan.items.len());
            self.states.extend(items.iter().zip(&offsets).map(|(sum, offset)| sum - offset));
            self.inputs.extend(items[offsets.len()..].iter().copied());
            scan.rates.iter_mut().zip(signals).for_each(|(rate, &sum)| rate.signal.push(sum));

            let mut starts_trial = false;
            if let Some(time) = plan.time.map(|column| cells[column]) {
                scan.times.push(if time.is_finite() { time } else { f64::NAN });
                complete &= time.is_finite();
                starts_trial |= time.is_finite() && time < std::mem::replace(&mut last_time, time);
            }
            if let Some(label) = plan.trial.map(|column| cells[column]).filter(|label| !label.is_nan()) {
                starts_trial |= label != std::mem::replace(&mut last_label, label);
            }
            match scan.trials.last_mut() {
                Some(trial) if !starts_trial => trial.end += 1,
                _ => scan.trials.push(row..row + 1),
            }
            if !complete {
                has_value.iter_mut().zip(cells).for_each(|(seen, cell)| *seen |= cell.is_finite());
            }
            scan.complete.push(complete);
            Ok(())
        })?;
        if !scan.complete.contains(&true) {
            let problem = match has_value.iter().position(|seen| !seen) {
                Some(empty) => format!("the column `{}` has no values", table.names()[plan.wanted[empty].0]),
                None => "no row has a value in every column that is needed; resample them to common times".into(),
            };
            return Err(InputError::new(table.origin(), problem));
        }
        Ok(scan)
    }

    fn step_of(&mut self, clock: &Clock, has_times: bool, origin: &str) -> Result<Option<f64>, Problem> {
        match (clock.median, &self.step) {
            (Some(median), Some((first, name))) => {
                let remedy = "Logs that are read together must share one step";
                check_same_step((median, "this log's"), (*first, &format!("that of {name}")), remedy)?;
            }
            (Some(median), None) => self.step = Some((median, origin.to_owned())),
            (None, _) if has_times && self.options.dt.is_none() => {
                return Err("most rows have the time of the row before, so the step is unknown: give `dt=`".into());
            }
            (None, _) => {}
        }
        Ok(self.options.dt.or(clock.median))
    }

    fn add_rates(&mut self, rates: &mut [Rate], runs: &mut [Range<usize>], clock: &Clock, dt: f64) {
        let (n, m) = (self.options.states.len(), self.options.inputs.len());
        for run in runs {
            let mut unsettled = 0;
            for Rate { item, order, signal } in rates.iter_mut() {
                let mut rest = run.clone();
                let mut skipped = 0;
                for _ in 0..*order {
                    if !rest.is_empty() {
                        skipped += clock.differentiate(signal, rest.clone(), dt, self.options.rate_filter);
                        rest.start += 1;
                    }
                }
                unsettled = unsettled.max(skipped);
                let (target, width, column) =
                    if *item < n { (&mut self.states, n, *item) } else { (&mut self.inputs, m, *item - n) };
                rest.for_each(|row| target[(self.rows + row) * width + column] += signal[row]);
            }
            run.start = run.end.min(run.start + unsettled);
        }
    }

    /// The parts of `runs` within the time range.
    fn select(&self, runs: &[Range<usize>], scan: &Scan, dt: Option<f64>) -> Result<Vec<Range<usize>>, Problem> {
        let LogOptions { from, to, .. } = self.options;
        if (from.is_some() || to.is_some()) && dt.is_none() {
            return Err("`from=` and `to=` need times: give `time=COLUMN` or `dt=`".into());
        }
        let step = dt.unwrap_or(1.0);
        let time = |row: usize| scan.times.get(row).copied().unwrap_or(row as f64 * step);
        // 3 × 0.1 is 0.30000000000000004, and still within --to 0.3.
        let range = from.unwrap_or(f64::MIN) - 1e-6 * step..=to.unwrap_or(f64::MAX) + 1e-6 * step;
        Ok(stretches(runs, |row| range.contains(&time(row)), |_| true))
    }

    fn warn(&mut self, table: &impl RowSource, plan: &Plan, scan: &Scan, clock: &Clock, runs: &[Range<usize>]) {
        let mut warn = |text: String| self.warnings.push(format!("{}: {text}", table.origin()));
        if let Some(first) = scan.complete.iter().position(|complete| !complete) {
            let count = scan.complete.iter().filter(|complete| !**complete).count();
            warn(format!("left out {count} row(s) with an empty or non-finite cell, the first at data row {first}"));
        }
        let inner = scan.trials.iter().flat_map(|trial| trial.start + 1..trial.end);
        let mut gaps = inner.filter(|&row| scan.complete[row - 1] && scan.complete[row] && !clock.follows(row));
        if let Some(first) = gaps.next() {
            let count = 1 + gaps.count();
            warn(format!(
                "time jumps or stands still at {count} place(s), first at data row {first}; no pair of rows spans one"
            ));
        }
        let (Some(time), Some(median)) = (plan.time, clock.median) else { return };
        let column = plan.wanted[time].0;
        let name = &table.names()[column];
        if let Some(mean) = clock.other_mean(runs).filter(|_| self.options.dt.is_none()) {
            warn(format!(
                "`{name}` is uneven: its median step, {median}, is used, but its mean is {mean:.3e}. \
                 If the times are rounded, give the true step with --dt"
            ));
        }
        let unit = (split_unit(name).1.or(table.unit(column)).or(name.rsplit('_').next()))
            .map(|unit| unit.trim_matches(['(', ')', '[', ']']))
            .filter(|unit| ["ms", "msec", "us", "µs", "ns", "min", "h"].contains(unit));
        match (self.options.dt, unit) {
            (Some(dt), None) if check_same_step((dt, ""), (median, ""), "").is_err() => {
                warn(format!("--dt {dt} is used, though the median step of `{name}` is {median}"));
            }
            (None, Some(unit)) => warn(format!(
                "`{name}` is in {unit}, so the step ({median}), rates and --rate-filter are too; for seconds, give --dt"
            )),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Result<Log, InputError> {
        let LogOptions { states, inputs, dt, from, to, .. } = self.options;
        if self.runs.is_empty() && (from.is_some() || to.is_some()) {
            let times = || self.times.iter().copied();
            let span = times().reduce(f64::min).zip(times().reduce(f64::max));
            let span = span.map_or(String::new(), |(first, last)| format!("; the log runs from {first} to {last}"));
            return Err(InputError::new("`from=`, `to=`", format!("no row lies in this range{span}")));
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
        if self.states.iter().chain(&self.inputs).any(|value| value.abs() > 1e100 || value.is_nan()) {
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
            times: (self.times.len() == self.rows).then(|| self.times.into()),
            trials: self.trials,
            setpoint: self.setpoint,
            warnings: self.warnings,
        })
    }
}

/// Refuses a table in which most rows start a trial, as that comes from its order and not from the experiment.
fn check_order(scan: &Scan) -> Result<(), Problem> {
    if scan.trials.len() <= scan.complete.len() * 3 / 4 + 1 {
        return Ok(());
    }
    Err("time steps back or the trial changes at most rows. Sort the rows by trial and then by time, \
         or name the right columns with `time=` and `trial=` (`none` for no column)"
        .into())
}
