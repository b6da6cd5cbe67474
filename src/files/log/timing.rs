//! The step of a log, its gaps, and rates.

use std::ops::Range;

use crate::files::Problem;

/// An interval this many times the usual one has lost a row.
const GAP: f64 = 1.51;
/// Steps that differ by less than this share are the same.
const SAME_STEP: f64 = 0.01;

/// One table's time column.
pub(super) struct Clock<'a> {
    times: &'a [f64],
    /// The median interval, in the column's unit; none if the stamps are too coarse to tell rows apart.
    pub median: Option<f64>,
}

impl<'a> Clock<'a> {
    /// `times` may be empty, for a table with no time column. Intervals are taken within `trials`.
    pub fn new(times: &'a [f64], trials: &[Range<usize>]) -> Self {
        let within = trials.iter().filter_map(|trial| times.get(trial.clone()));
        let intervals = within.flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
        let mut intervals: Vec<f64> = intervals.filter(|interval| interval.is_finite()).collect();
        let middle = intervals.len() / 2;
        let median = (!intervals.is_empty()).then(|| *intervals.select_nth_unstable_by(middle, f64::total_cmp).1);
        let largest =
            times.iter().filter(|time| time.is_finite()).fold(0.0, |largest: f64, time| largest.max(time.abs()));
        let median = median.filter(|&median| median > 0.0).map(|median| tidy(median, 4.0 * f64::EPSILON * largest));
        Self { times, median }
    }

    /// The time from the row before to `row`, in usual intervals.
    fn interval(&self, row: usize) -> f64 {
        let ratio = self.median.map_or(1.0, |median| (self.times[row] - self.times[row - 1]) / median);
        // So little is the rounding of the stamps, which should not get into rates.
        if (ratio - 1.0).abs() < SAME_STEP { 1.0 } else { ratio }
    }

    /// Whether `row` comes one step after the row before it.
    pub fn follows(&self, row: usize) -> bool {
        let interval = self.interval(row);
        interval > 0.0 && interval < GAP
    }

    /// The mean interval within `runs`, if it is not the median: the stamps are then rounded, or the rows uneven.
    pub fn other_mean(&self, runs: &[Range<usize>]) -> Option<f64> {
        let median = self.median?;
        let span: f64 = runs.iter().map(|run| self.times[run.end - 1] - self.times[run.start]).sum();
        let mean = span / runs.iter().map(|run| run.len() - 1).sum::<usize>() as f64;
        ((mean / median - 1.0).abs() > 2.0 * SAME_STEP).then_some(mean)
    }

    /// Replaces the `run` of `signal` by its backward difference, low-pass filtered by backward Euler. Returns how
    /// many rows at its start have no rate yet: the first, and those in which the filter settles.
    pub fn differentiate(&self, signal: &mut [f64], run: Range<usize>, dt: f64, filter: Option<f64>) -> usize {
        let (mut before, mut rate) = (signal[run.start], 0.0);
        signal[run.start] = 0.0;
        for (row, value) in signal.iter_mut().enumerate().take(run.end).skip(run.start + 1) {
            let step = dt * self.interval(row);
            let memory = filter.map_or(0.0, |corner| 1.0 / (1.0 + corner * step));
            rate = memory * rate + (1.0 - memory) * (*value - before) / step;
            before = std::mem::replace(value, rate);
        }
        let settling = filter.map_or(0.0, |corner| 100_f64.ln() / (corner * dt).ln_1p());
        1 + (settling as usize).min(run.len() / 4)
    }
}

/// The shortest decimal within `rounding` of `value`, so that a step of 0.1 is 0.1 wherever the clock starts.
fn tidy(value: f64, rounding: f64) -> f64 {
    let shortened = (0..15).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    shortened.into_iter().find(|short: &f64| (short - value).abs() <= rounding).unwrap_or(value)
}

/// The stretches of rows in `within` that are `usable`, split where a row does not `follow` the one before.
pub(super) fn stretches(
    within: &[Range<usize>],
    usable: impl Fn(usize) -> bool,
    follows: impl Fn(usize) -> bool,
) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for outer in within {
        for row in outer.clone().filter(|&row| usable(row)) {
            match found.last_mut() {
                Some(last) if last.end == row && row > outer.start && follows(row) => last.end += 1,
                _ => found.push(row..row + 1),
            }
        }
    }
    found
}

/// Refuses two steps that are not the same. Each comes with the words for what has it.
pub(in crate::files) fn check_same_step(
    (dt, owner): (f64, &str),
    (other_dt, other): (f64, &str),
    remedy: &str,
) -> Result<(), Problem> {
    if (dt / other_dt - 1.0).abs() <= SAME_STEP {
        return Ok(());
    }
    Err(format!("{owner} step (dt) is {dt}, but {other} is {other_dt}. {remedy}").into())
}
