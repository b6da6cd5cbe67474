//! From the cells of one column, as text, to numbers.

use super::cell::{Numbers, clean};
use super::stamp::{DAY, Readings, SECOND, Stamp};
use crate::files::source::{CellType, Cells, Reckoning, finite_or_empty};

/// Times from this size on are counted from the first, since a float would lose their last digits.
const LARGE: f64 = 1e8;

/// Takes a column's cells one by one.
pub(in crate::files) struct ColumnReader {
    role: CellType,
    numbers: Numbers,
    cells: Cells,
    /// How many cells at the start are known to be empty.
    leading_empties: usize,
    last_label: Vec<u8>,
    labels: f64,
    /// The time of the last clock without a date, with the turns that it has made.
    last_clock: Option<i128>,
    /// Each date, with its first row and that row's text. Which field is the day shows only when all are known.
    dates: Vec<(Readings, usize, String)>,
}

impl ColumnReader {
    pub fn new(role: CellType, numbers: Numbers) -> Self {
        let cells = Cells::default();
        Self {
            role,
            numbers,
            cells,
            leading_empties: 0,
            last_label: Vec::new(),
            labels: 0.0,
            last_clock: None,
            dates: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, cell: &[u8]) -> Result<(), String> {
        // Most cells are plain numbers, which are spared the tests for all else.
        let value = match (self.role, self.numbers.plain(cell)) {
            (CellType::Number, Some(number)) if number.is_finite() => number,
            (CellType::Time | CellType::MaybeTime, Some(time))
                if time.abs() < LARGE && self.cells.origin == 0 && self.cells.reckoning == Reckoning::Unstated =>
            {
                time
            }
            _ => self.other(cell)?,
        };
        self.cells.values.push(value);
        Ok(())
    }

    /// Adds empty cells up to `rows`; false if there are more already.
    pub fn pad_to(&mut self, rows: usize) -> bool {
        let is_within = self.cells.values.len() <= rows;
        if is_within {
            self.cells.values.resize(rows, f64::NAN);
        }
        is_within
    }

    #[inline(never)]
    fn other(&mut self, cell: &[u8]) -> Result<f64, String> {
        match self.role {
            CellType::Number => self.numbers.read(cell).map(finite_or_empty),
            CellType::Time => self.time(cell),
            CellType::MaybeTime => Ok(self.time(cell).unwrap_or(f64::NAN)),
            CellType::Label => {
                let label = cell.trim_ascii();
                if !label.is_empty() && label != self.last_label {
                    label.clone_into(&mut self.last_label);
                    self.labels += 1.0;
                }
                Ok(self.labels)
            }
        }
    }

    fn time(&mut self, cell: &[u8]) -> Result<f64, String> {
        let is_first = self.cells.origin == 0 && self.cells.reckoning == Reckoning::Unstated && self.is_empty();
        let number = self.numbers.plain(cell).ok_or(());
        let stamp = number.err().and_then(|()| Stamp::parse(&clean(cell)));
        let (reckoning, nanoseconds) = match stamp {
            None => match number.or_else(|()| self.numbers.read(cell)) {
                Ok(number) if !number.is_finite() => return Ok(f64::NAN),
                Ok(number) if self.cells.reckoning == Reckoning::Unstated => {
                    if is_first && (LARGE..1e30).contains(&number) {
                        self.cells.origin = number as i128;
                    }
                    return Ok(less_origin(cell, self.cells.origin).unwrap_or(number - self.cells.origin as f64));
                }
                Ok(_) => (Reckoning::Unstated, 0),
                Err(problem) if !cell.contains(&b':') => return Err(problem),
                Err(_) => {
                    let found: String = clean(cell).chars().take(60).collect();
                    return Err(format!("expected a number or a stamp such as 2024-12-31 23:59:59.5, found `{found}`"));
                }
            },
            Some(Stamp::Duration(time)) => (Reckoning::Duration, time),
            Some(Stamp::Clock { time, period }) => {
                // From the last twentieth of its dial to the first, a clock has gone round and not back.
                let last = self.last_clock.unwrap_or(0);
                let time = if time < period { time + last / period * period } else { time };
                let time = if last - time > period / 20 * 19 { time + period } else { time };
                self.last_clock = Some(time);
                (if period == DAY { Reckoning::TimeOfDay } else { Reckoning::Duration }, time)
            }
            Some(Stamp::Dated(readings, time)) => {
                if self.dates.last().is_none_or(|(last, ..)| *last != readings) {
                    self.dates.push((readings, self.cells.values.len(), clean(cell)));
                }
                (Reckoning::Calendar, time)
            }
        };
        match (self.cells.reckoning, reckoning) {
            _ if is_first => self.cells.reckoning = reckoning,
            // Python writes a duration of under a day as a time of day, and Excel drops the hours where there are none.
            (Reckoning::Duration | Reckoning::TimeOfDay, Reckoning::Duration | Reckoning::TimeOfDay) => {}
            (own, _) if own == reckoning => {}
            _ => return Err(format!("`{}` is a time of another form than those above it", clean(cell))),
        }
        Ok(nanoseconds as f64 / SECOND as f64)
    }

    fn is_empty(&mut self) -> bool {
        self.leading_empties +=
            self.cells.values[self.leading_empties..].iter().take_while(|value| value.is_nan()).count();
        self.leading_empties == self.cells.values.len()
    }

    pub fn finish(mut self) -> Result<Cells, String> {
        if self.cells.reckoning != Reckoning::Calendar {
            return Ok(self.cells);
        }
        let mut readings = self.likeliest_days();
        let is_one_day = self.dates.len() == 1;
        if readings.len() != 1 && !is_one_day {
            if self.role == CellType::MaybeTime && readings.is_empty() {
                return Ok(Cells { values: vec![f64::NAN; self.cells.values.len()], ..Cells::default() });
            }
            return Err(format!(
                "the dates are ambiguous: from `{}` to `{}`, the day or the month may come first. \
                 Write them as 2024-12-31 23:59:59",
                self.dates[0].2, self.dates[1].2
            ));
        }
        if readings.len() > 1 {
            return Ok(Cells { reckoning: Reckoning::TimeOfDay, ..self.cells });
        }
        let days = readings.swap_remove(0);
        let ends = self.dates.iter().skip(1).map(|(_, row, _)| *row).chain([self.cells.values.len()]);
        for (((_, start, _), end), day) in self.dates.iter().zip(ends).zip(&days) {
            self.cells.values[*start..end].iter_mut().for_each(|time| *time += f64::from(day - days[0]) * 86_400.0);
        }
        Ok(Cells { origin: i128::from(days[0]) * 86_400, ..self.cells })
    }

    /// The dates' days under each order of their fields that fits them best: time steps back the least, and runs on
    /// through midnight the most.
    fn likeliest_days(&self) -> Vec<Vec<i32>> {
        let under = |order: usize| self.dates.iter().map(|(readings, ..)| readings[order]).collect::<Option<Vec<_>>>();
        let flaws = |days: &Vec<i32>| {
            let changes = || days.windows(2).map(|pair| pair[1] - pair[0]).zip(&self.dates[1..]);
            let is_earlier = |row: usize| self.cells.values[row] < self.cells.values[row - 1];
            let breaks = changes().filter(|&(change, &(_, row, _))| !(change == 1 && is_earlier(row)));
            (changes().filter(|(change, _)| *change < 0).count(), breaks.count())
        };
        let mut readings: Vec<_> = (0..3).filter_map(under).collect();
        let fewest = readings.iter().map(flaws).min();
        readings.retain(|days| Some(flaws(days)) == fewest);
        readings.dedup();
        readings
    }
}

/// A positive decimal number less `origin`, with none of its digits lost.
fn less_origin(cell: &[u8], origin: i128) -> Option<f64> {
    let text = str::from_utf8(cell.trim_ascii()).ok()?;
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let whole = i128::from(whole.parse::<u64>().ok()?) - origin;
    Some(whole as f64 + fraction.parse::<u64>().ok()? as f64 / 10_f64.powi(fraction.len() as i32))
}
