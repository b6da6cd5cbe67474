//! The step of a log and its gaps, from stamps that may be rounded, late or coarser than the rows.

use std::ops::Range;

use crate::files::Problem;

/// An interval this many times the usual one has lost a row.
const GAP: f64 = 1.51;
/// Steps that differ by less than this share are the same.
const SAME_STEP: f64 = 0.01;
/// How many rows on each side of a long interval show whether the clock catches up.
const NEIGHBOURS: usize = 4;

/// One table's rows in time.
#[derive(Default)]
pub(super) struct Clock<'a> {
    times: &'a [f64],
    /// The time between rows; none if there are no times, or they do not tell.
    pub step: Option<f64>,
    /// The stretches in which each row comes one step after the row before.
    pub unbroken: Vec<Range<usize>>,
    /// Whether the rows are evenly spaced, whatever their stamps say.
    is_even: bool,
    /// Whether many rows have the stamp of the row before.
    pub is_coarse: bool,
    /// Whether intervals of two ticks are put down to rounding, though rows that are lost in a rhythm leave the same.
    pub is_rounded: bool,
    /// The mean interval, if the rows are so uneven that it is not the step.
    pub other_mean: Option<f64>,
}

impl<'a> Clock<'a> {
    /// `times` is empty for a table with no time column. Where the stamps leave open whether they or the rows are
    /// uneven, the user's `dt` and the `signals` decide.
    pub fn new(times: &'a [f64], trials: &[Range<usize>], signals: &[&[f64]], dt: Option<f64>) -> Self {
        let timed = stretches(trials, |row| times.get(row).is_none_or(|time| !time.is_nan()), |_| true);
        let mut clock = Self { times, unbroken: timed.clone(), is_even: true, ..Self::default() };
        let Some((shortest, longest)) = clock.extremes() else { return clock };
        if longest - shortest <= SAME_STEP * shortest {
            clock.step = clock.mean_step();
            return clock;
        }
        let tick = median(clock.intervals().filter(|&interval| interval > 0.0).collect()).unwrap_or(longest);
        let share = |test: &dyn Fn(f64) -> bool| {
            clock.intervals().filter(|&interval| test(interval)).count() as f64 / clock.intervals().count() as f64
        };
        let (still, long) = (share(&|interval| interval == 0.0), share(&|interval| interval > GAP * tick));
        let interval = |row: usize| times[row] - times[row - 1];
        // After a stamp that was only late the clock catches up; after a lost row it stays behind.
        let stays_behind = |row: usize| {
            let within = &timed[timed.partition_point(|stretch| stretch.end <= row)];
            let reach = NEIGHBOURS.min(row - 1 - within.start).min(within.end - 1 - row);
            let excess = |k: usize| (times[row + k] - times[row - 1 - k]) / tick - (2 * k + 1) as f64;
            reach == 0 || (1..=reach).map(excess).sum::<f64>() > (GAP - 1.0) * reach as f64
        };

        // Stamps about as coarse as the step make intervals of no tick, or of two, out of even rows.
        if still > 0.05 {
            clock.unbroken = stretches(&timed, |_| true, |row| interval(row) < (GAP + 0.25) * tick);
            if clock.keeps_within(2.0 * tick)
                && let Some(step) = clock.step_between_ticks()
            {
                return Self { step: Some(step), is_coarse: true, ..clock };
            }
        } else if long > 0.01 {
            clock.unbroken = stretches(&timed, |_| true, |row| interval(row) < (GAP + 1.0) * tick);
            if clock.keeps_within(1.1 * tick) && clock.is_smoother_if_even(signals) {
                let slips: Vec<usize> =
                    clock.followers().filter(|&row| interval(row) > GAP * tick && stays_behind(row)).collect();
                // Where the clock makes up for nearly all long intervals, the stamps were late.
                let is_rounded = 200 * slips.len() > clock.followers().count();
                let is_tick_given = dt.is_some_and(|dt| (dt / tick - 1.0).abs() < SAME_STEP / 2.0);
                if !is_rounded || (!is_tick_given && clock.is_rhythm(&slips) && clock.moves_as_usual(&slips, signals)) {
                    return Self { step: clock.mean_step(), is_rounded, ..clock };
                }
            }
        }
        if still > 0.5 {
            return Self { unbroken: timed, ..clock };
        }

        let follows = |row| interval(row) > 0.0 && (interval(row) < GAP * tick || !stays_behind(row));
        clock.unbroken = stretches(&timed, |_| true, follows);
        let mean = clock.mean_step().unwrap_or(tick);
        let is_steady = clock.keeps_within(tick);
        let differences = clock.intervals().map(|interval| (interval - tick).abs());
        let resolution = differences.filter(|&difference| difference > 1e-4 * tick).fold(f64::INFINITY, f64::min);
        if is_steady || (mean - tick).abs() < resolution {
            return Self { step: Some(mean), is_even: is_steady && clock.is_smoother_if_even(signals), ..clock };
        }
        let other_mean = ((mean / tick - 1.0).abs() > 2.0 * SAME_STEP).then_some(mean);
        Self { step: Some(simplest(tick, clock.rounding())), is_even: false, other_mean, ..clock }
    }

    fn stamps(&self) -> impl Iterator<Item = &'a [f64]> {
        self.unbroken.iter().filter_map(|stretch| self.times.get(stretch.clone()))
    }

    fn intervals(&self) -> impl Iterator<Item = f64> {
        self.stamps().flat_map(|times| times.array_windows().map(|[before, after]| after - before))
    }

    /// The rows that come one step after another.
    fn followers(&self) -> impl Iterator<Item = usize> {
        self.unbroken.iter().flat_map(|stretch| stretch.start + 1..stretch.end)
    }

    /// Whether `rows` lie about equally far apart. Rounding makes a clock slip like that, and chance does not.
    fn is_rhythm(&self, rows: &[usize]) -> bool {
        let stretch = |row: usize| self.unbroken.partition_point(|stretch| stretch.end <= row);
        let pairs = rows.array_windows().filter(|&&[before, after]| stretch(before) == stretch(after));
        let mut apart: Vec<usize> = pairs.map(|[before, after]| after - before).collect();
        apart.sort_unstable();
        matches!(apart[..], [least, .., most] if most - least <= 2 + least / 4)
    }

    /// Whether the signals move no further into `rows` than into the others. Over a lost row, the mean square of their
    /// change is two to four times as large.
    fn moves_as_usual(&self, rows: &[usize], signals: &[&[f64]]) -> bool {
        let log_ratio = |signal: &&[f64]| {
            let (mut sums, mut counts) = ([f64::MIN_POSITIVE; 2], [0.0; 2]);
            for row in self.followers().filter(|&row| (signal[row] - signal[row - 1]).is_finite()) {
                let group = usize::from(rows.binary_search(&row).is_ok());
                sums[group] += (signal[row] - signal[row - 1]).powi(2);
                counts[group] += 1.0;
            }
            let ratio = sums[1] / sums[0] * counts[0] / counts[1];
            (sums[0] > f64::MIN_POSITIVE && ratio.is_finite()).then(|| (ratio.clamp(0.5, 4.0) / 1.4).ln())
        };
        signals.iter().filter_map(log_ratio).sum::<f64>() <= 0.0
    }

    fn extremes(&self) -> Option<(f64, f64)> {
        let widen = |(low, high): (f64, f64), interval: f64| (low.min(interval), high.max(interval));
        Some(self.intervals().fold((f64::INFINITY, f64::NEG_INFINITY), widen)).filter(|(low, high)| low <= high)
    }

    /// The error of an interval that comes from holding times as floats.
    fn rounding(&self) -> f64 {
        let ends = self.stamps().flat_map(|times| [times[0].abs(), times[times.len() - 1].abs()]);
        4.0 * f64::EPSILON * ends.fold(0.0, f64::max)
    }

    fn mean_step(&self) -> Option<f64> {
        let (shortest, longest) = self.extremes()?;
        let spans = self.stamps().map(|times| (times[times.len() - 1] - times[0], times.len() - 1));
        self.step_over(spans, |_| longest - shortest)
    }

    /// The step of rows that share stamps, counted between the rows at which the stamp changes.
    fn step_between_ticks(&self) -> Option<f64> {
        let span = |times: &[f64]| {
            let first = times.iter().position(|&time| time > times[0])?;
            let last = times.iter().position(|&time| time == times[times.len() - 1])?;
            Some((times[last] - times[first], last - first))
        };
        self.step_over(self.stamps().filter_map(span), |step| step)
    }

    /// The simplest step that fits spans of time and of rows, each of which may be off by `error` of the step.
    fn step_over(&self, spans: impl Iterator<Item = (f64, usize)>, error: impl Fn(f64) -> f64) -> Option<f64> {
        let add = |(time, rows, count), span: (f64, usize)| (time + span.0, rows + span.1 as f64, count + 1.0);
        let (time, rows, count): (f64, f64, f64) = spans.filter(|span| span.1 > 0).fold((0.0, 0.0, 0.0), add);
        let step = Some(time / rows).filter(|step| step.is_normal())?;
        // Rounding averages out over the rows, but for the little that a clock gathers by adding up its step.
        let rounding = (self.rounding() * count / rows).max(self.rounding().min(1e-9 * step));
        Some(simplest(step, (error(step) * count.sqrt() / rows).min(step / 20.0) + rounding))
    }

    /// Whether every stamp is within `distance` of where even spacing would put it.
    fn keeps_within(&self, distance: f64) -> bool {
        self.stamps().all(|times| {
            let step = (times[times.len() - 1] - times[0]) / (times.len().max(2) - 1) as f64;
            times.iter().enumerate().all(|(row, time)| (time - times[0] - row as f64 * step).abs() <= distance)
        })
    }

    /// Whether the signals' rates are smoother over even steps than over those between the stamps. A signal that was
    /// sampled at its stamps moves further in a longer interval; one whose stamps are merely off does not.
    fn is_smoother_if_even(&self, signals: &[&[f64]]) -> bool {
        let Some(step) = self.mean_step() else { return true };
        let log_ratio = |signal: &&[f64]| {
            let (mut even, mut stamped) = (0.0, 0.0);
            for row in self.unbroken.iter().flat_map(|stretch| stretch.start + 2..stretch.end) {
                let change = |row: usize| signal[row] - signal[row - 1];
                let rate = |row: usize| change(row) * step / (self.times[row] - self.times[row - 1]);
                if (rate(row) - rate(row - 1)).is_finite() {
                    even += (change(row) - change(row - 1)).powi(2);
                    stamped += (rate(row) - rate(row - 1)).powi(2);
                }
            }
            ((even + f64::MIN_POSITIVE) / (stamped + f64::MIN_POSITIVE)).ln()
        };
        signals.iter().map(log_ratio).sum::<f64>() < 0.0
    }

    /// The time from the row before to `row`, in steps, within an unbroken stretch.
    pub fn interval(&self, row: usize) -> f64 {
        if self.is_even { 1.0 } else { self.stamped_interval(row) }
    }

    /// The same by the stamps alone, which is all there is across a gap.
    pub fn stamped_interval(&self, row: usize) -> f64 {
        let ratio = self.step.map_or(1.0, |step| (self.times[row] - self.times[row - 1]) / step);
        // So little is the rounding of the stamps, which should not get into rates.
        if (ratio - 1.0).abs() >= SAME_STEP { ratio } else { 1.0 }
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The median of the intervals between the times that are given, if it is positive.
pub(super) fn median_interval(times: impl Iterator<Item = f64>) -> Option<f64> {
    let mut last = f64::NAN;
    let intervals = times.filter(|time| !time.is_nan()).map(|time| time - std::mem::replace(&mut last, time));
    median(intervals.filter(|&interval| interval >= 0.0).collect()).filter(|&median| median > 0.0)
}

/// The step within `error` of `step` that has the fewest digits, itself or as a rate: 0.1 s, or 60 Hz.
fn simplest(step: f64, error: f64) -> f64 {
    let shortened = |value: f64, digits: usize| format!("{value:.digits$e}").parse().unwrap_or(value);
    let mut simple = (0..15).flat_map(|digits| [shortened(step, digits), 1.0 / shortened(1.0 / step, digits)]);
    simple.find(|simple| (simple - step).abs() <= error).unwrap_or(step)
}

/// The stretches of rows in `within` that are `usable`, split where a row does not `follow` the one before.
pub(super) fn stretches(
    within: &[Range<usize>],
    usable: impl Fn(usize) -> bool,
    follows: impl Fn(usize) -> bool,
) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for outer in within {
        let mut row = outer.start;
        while let Some(start) = (row..outer.end).find(|&row| usable(row)) {
            row = (start + 1..outer.end).find(|&row| !usable(row) || !follows(row)).unwrap_or(outer.end);
            found.push(start..row);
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
