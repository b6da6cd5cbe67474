//! A time column in seconds, and how the samples on one are carried to the rows of another.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::timing::median_interval;
use crate::files::Problem;
use crate::files::source::{Cells, Reckoning};

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;
/// The Unix times, in seconds, that are told by their size: the years 2001 to 2096.
const UNIX_TIMES: std::ops::Range<f64> = 1e9..4e9;
/// So many evenly spaced samples show that a signal is logged at a steady rate.
const STEADY_SAMPLES: usize = 20;

/// The unit of a time column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum TimeUnit {
    /// `s`.
    #[serde(rename = "s")]
    Seconds,
    /// `ms`.
    #[serde(rename = "ms")]
    Milliseconds,
    /// `us`.
    #[serde(rename = "us")]
    Microseconds,
    /// `ns`.
    #[serde(rename = "ns")]
    Nanoseconds,
}

impl TimeUnit {
    pub(super) fn nanoseconds(self) -> i128 {
        match self {
            Self::Seconds => SECOND,
            Self::Milliseconds => 1_000_000,
            Self::Microseconds => 1000,
            Self::Nanoseconds => 1,
        }
    }
}

/// The column that was taken for time. It is stored as its name.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct TimeColumn {
    /// Its name; `column1` for a first column that has none.
    pub name: String,
    /// Whether its unit is known. If not, times, rates and the step are in the column's own.
    #[serde(skip)]
    pub is_in_seconds: bool,
}

impl std::fmt::Display for TimeColumn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "`{}`{}", self.name, if self.is_in_seconds { ", in seconds" } else { ", in its own unit" })
    }
}

/// What a timeline's 0 stands for, in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Epoch {
    /// The 0 of the column.
    Own,
    SinceMidnight(i128),
    Since1970(i128),
}

/// The times of one column's rows.
#[derive(Debug, Clone)]
pub(super) struct Timeline {
    pub column: TimeColumn,
    /// NaN where the cell is empty. Dates, times of day and Unix times count from the first.
    pub times: Vec<f64>,
    /// Whether neither the user nor one of the usual names says that the column is the time.
    pub is_guessed: bool,
    epoch: Epoch,
}

impl Timeline {
    /// `unit` is in nanoseconds. Without one, Unix times are known by their size.
    pub fn new(name: String, cells: Cells, unit: Option<i128>) -> Self {
        let Cells { values: mut times, origin, reckoning } = cells;
        let first = times.iter().copied().find(|time| time.is_finite()).unwrap_or(0.0);
        let is_unix = |unit: &i128| UNIX_TIMES.contains(&((origin as f64 + first) * *unit as f64 / SECOND as f64));
        // A count of microseconds since a start passes through the same sizes, but its rows would lie hours apart.
        let is_likely = |unit: &i128| {
            let step = median_interval(times.iter().copied().take(1000)).unwrap_or(0.0) * *unit as f64 / SECOND as f64;
            step < 900.0 || step % 900.0 == 0.0
        };
        let unit = match reckoning {
            Reckoning::Unstated => {
                unit.or_else(|| [SECOND, 1_000_000, 1000, 1].into_iter().find(is_unix).filter(is_likely))
            }
            _ => Some(SECOND),
        };
        let start = |unit: i128| (origin + first as i128) * unit + (first.fract() * unit as f64).round() as i128;
        let epoch = match (reckoning, unit) {
            (Reckoning::Calendar, _) => Epoch::Since1970(start(SECOND)),
            (Reckoning::TimeOfDay, _) => Epoch::SinceMidnight(start(SECOND)),
            (Reckoning::Unstated, Some(unit)) if is_unix(&unit) => Epoch::Since1970(start(unit)),
            _ => Epoch::Own,
        };
        let shift = if epoch == Epoch::Own { origin as f64 } else { -first };
        // Dividing by 1000 is exact where multiplying by 0.001 is not.
        let unit_or_own = unit.unwrap_or(SECOND);
        let (multiple, parts) = ((unit_or_own / SECOND).max(1) as f64, (SECOND / unit_or_own).max(1) as f64);
        if (shift, multiple, parts) != (0.0, 1.0, 1.0) {
            times.iter_mut().for_each(|time| *time = (*time + shift) * multiple / parts);
        }
        Self { column: TimeColumn { name, is_in_seconds: unit.is_some() }, times, is_guessed: false, epoch }
    }

    /// Rows that are `step` seconds apart from 0, as `name` states.
    pub fn even(name: &str, rows: usize, step: f64) -> Self {
        let times = (0..rows).map(|row| row as f64 * step).collect();
        Self {
            column: TimeColumn { name: name.to_owned(), is_in_seconds: true },
            times,
            is_guessed: false,
            epoch: Epoch::Own,
        }
    }

    pub fn is_dated(&self) -> bool {
        matches!(self.epoch, Epoch::Since1970(_))
    }

    /// A time that the user gave. On a dated line it counts from the first row, unless it is a Unix time itself.
    pub fn place(&self, time: f64) -> f64 {
        match self.epoch {
            Epoch::Since1970(start) if UNIX_TIMES.contains(&time) => time - start as f64 / SECOND as f64,
            _ => time,
        }
    }

    /// The stretches in which time does not step back, and the `labels`, if there are any, do not change.
    fn sweeps(&self, labels: &[f64]) -> Vec<Range<usize>> {
        let mut last = f64::NAN;
        let mut steps_back =
            |row: usize| !self.times[row].is_nan() && self.times[row] < std::mem::replace(&mut last, self.times[row]);
        let changes =
            |row: usize| row > 0 && labels.get(row).is_some_and(|label| (label - labels[row - 1]).abs() > 0.0);
        let ends = (0..self.times.len()).filter(|&row| steps_back(row) || changes(row)).chain([self.times.len()]);
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
    }

    /// The earliest time and the latest.
    fn extent(&self) -> [f64; 2] {
        [f64::min, f64::max].map(|pick| self.times.iter().copied().fold(f64::NAN, pick))
    }

    /// What to add to the times of `other` to have them on this line.
    fn shift_of(&self, other: &Self) -> Result<f64, Problem> {
        use Epoch::{Own, Since1970, SinceMidnight};
        let nanoseconds = match (self.epoch, other.epoch) {
            (Own, Own) => 0,
            (Since1970(own), Since1970(theirs)) => theirs - own,
            (Since1970(own) | SinceMidnight(own), Since1970(theirs) | SinceMidnight(theirs)) => {
                (theirs - own + DAY / 2).rem_euclid(DAY) - DAY / 2
            }
            (Own, SinceMidnight(theirs)) => theirs,
            (SinceMidnight(own), Own) => -own,
            (Since1970(_), Own) | (Own, Since1970(_)) => {
                return Err(format!(
                    "of its `{}` and the log's `{}`, one holds dates and the other counts from a start that is not \
                     stated, so their rows cannot be matched. Give both the same clock",
                    other.column.name, self.column.name
                )
                .into());
            }
        };
        Ok(nanoseconds as f64 / SECOND as f64)
    }

    /// Whether `other` stamps the same rows, each within half a step.
    pub fn has_rows_of(&self, other: &Self) -> bool {
        let (Ok(shift), Some(step)) = (self.shift_of(other), median_interval(self.times.iter().copied())) else {
            return self.times.len() == other.times.len();
        };
        let is_near =
            |(own, theirs): (&f64, &f64)| (theirs + shift - own).abs() <= step / 2.0 || own.is_nan() && theirs.is_nan();
        self.times.len() == other.times.len() && self.times.iter().zip(&other.times).all(is_near)
    }

    /// At each row of this line, the last of `values` at or before it on the line `other`. Also counts the rows that
    /// lie past the last value by more than the values lie apart. Those have no value if the others came at a steady
    /// rate, since its logger has stopped; a signal that is logged only when it changes keeps its last.
    /// `labels` are those of the other's trials.
    pub fn sample(&self, other: &Self, labels: &[f64], values: &[f64]) -> Result<(Vec<f64>, usize), Problem> {
        let (shift, sweeps, mut theirs) = (self.shift_of(other)?, self.sweeps(&[]), other.sweeps(&[]));
        // After a trial with one row, time need not step back.
        if sweeps.len() > 1 && theirs.len() != sweeps.len() {
            theirs = other.sweeps(labels);
        }
        let [[from, to], [their_from, their_to]] = [self, other].map(Self::extent);
        let ratio = (their_to - their_from) / (to - from);
        let is_rescaled = [1e3, 1e6, 1e9].iter().any(|factor| (factor / 3.0..factor * 3.0).contains(&ratio));
        if is_rescaled && !(self.column.is_in_seconds && other.column.is_in_seconds) {
            return Err(format!(
                "its `{}` spans {ratio:.0} times as much as the log's `{}`, so their units seem to differ. \
                 Put each unit in its column's name, as in `time_ms`, or give `time_unit=` for all that state none",
                other.column.name, self.column.name
            )
            .into());
        }
        if theirs.len() > 1 && theirs.len() != sweeps.len() {
            return Err(format!(
                "its `{}` steps back or starts a trial {} time(s) and the log's {}, so their trials cannot be matched. Sort its rows by time",
                other.column.name,
                theirs.len() - 1,
                sweeps.len() - 1
            )
            .into());
        }
        // Two files round the same instant differently, and a float holds a Unix time only to a quarter microsecond.
        let step = median_interval(self.times.iter().copied()).unwrap_or(0.0);
        let slack = (3e-5 * step).max(if self.is_dated() { 3e-7_f64.min(step / 10.0) } else { 0.0 });
        let samples_in = |sweep: &Range<usize>| -> Vec<(f64, f64)> {
            let samples = sweep.clone().filter_map(|row| Some((other.times[row] + shift, *values.get(row)?)));
            samples.filter(|(time, value)| !time.is_nan() && !value.is_nan()).collect()
        };
        let span = |samples: &[(f64, f64)]| samples.last().map_or(0.0, |last| last.0 - samples[0].0);
        let end_of = |samples: &[(f64, f64)]| {
            let apart = median_interval(samples.iter().map(|sample| sample.0)).unwrap_or(f64::INFINITY);
            let is_steady = samples.len() >= STEADY_SAMPLES && span(samples) < 1.2 * apart * samples.len() as f64;
            (samples.last().map_or(f64::INFINITY, |last| last.0 + 2.0 * apart.max(step)), is_steady)
        };
        let sources: Vec<_> = theirs.iter().map(samples_in).map(|samples| (end_of(&samples), samples)).collect();
        let (mut sampled, mut late) = (vec![f64::NAN; self.times.len()], 0);
        for (sweep, &((end, is_steady), ref samples)) in sweeps.into_iter().zip(sources.iter().cycle()) {
            for row in sweep {
                let (time, is_late) = (self.times[row] + slack, self.times[row] > end);
                let last = samples.partition_point(|sample| sample.0 <= time).checked_sub(1);
                sampled[row] = last.filter(|_| !(is_late && is_steady)).map_or(f64::NAN, |last| samples[last].1);
                late += usize::from(is_late);
            }
        }
        if sampled.iter().all(|value| value.is_nan())
            && let Some(((first, _), (last, _))) = sources[0].1.first().zip(sources[0].1.last())
        {
            return Err(format!(
                "it starts at {first} and ends at {last}, while the log runs from {from} to {to}. Give both the same \
                 clock and time zone; if their units differ, give `time_unit=`"
            )
            .into());
        }
        if self.column.is_in_seconds != other.column.is_in_seconds && 2 * late > self.times.len() {
            return Err(
                "it ends long before the log, and only one of the two states its unit: give `time_unit=`".into()
            );
        }
        Ok((sampled, late))
    }
}
