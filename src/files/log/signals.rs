//! Reads the columns of one file, each with the times that belong to it.

use super::names::ColumnNames;
use super::plan::{item, place_in};
use super::series::{Evaluator, Series};
use super::time_columns::{self, TimeClaim};
use super::timeline::Timeline;
use super::timing::Clock;
use crate::files::expression::{Expression, Vocabulary};
use crate::files::source::{CellType, Cells, ColumnSource, Heading, Reckoning};
use crate::files::{InputError, Problem};

/// What to read from a file.
pub(super) struct ColumnRequest<'a> {
    pub columns: &'a [usize],
    /// The columns that are not the time, whatever their names.
    pub excluded: &'a [usize],
    pub time: Option<&'a str>,
    pub trial: Option<&'a str>,
    /// The nanoseconds in the unit of a time column that states none.
    pub unit: Option<i128>,
}

/// The columns of one file.
pub(super) struct Signals {
    /// The values of each, and its timeline unless that is the main one.
    pub columns: Vec<(Vec<f64>, Option<Timeline>)>,
    /// The timeline of the first column, or the one that the user named.
    pub main: Option<Timeline>,
    pub labels: Option<Vec<f64>>,
}

/// Where the main times come from.
enum MainTime {
    /// The first of these columns that holds times, if any.
    Columns(Vec<(usize, TimeClaim)>),
    Formula(Expression, String),
}

impl ColumnRequest<'_> {
    pub fn read(&self, source: &mut dyn ColumnSource) -> Result<Signals, InputError> {
        let contents = source.contents().clone();
        let (headings, names) = (&contents.headings, ColumnNames::new(contents.names(), contents.hint.clone()));
        let origin = &contents.origin;
        let blame = |key| move |problem| InputError::new(origin, problem).for_key(key);
        let trial = match self.trial {
            Some("none") => None,
            Some(name) => Some(names.column(name).map_err(blame("`trial=`"))?),
            // Among separate arrays, one of another length labels something else.
            None => names.find("trial").ok().flatten().filter(|column| {
                let signal = self.columns.first().copied().unwrap_or(0);
                !self.excluded.contains(column) && time_columns::misfit(headings, *column, signal) <= 1
            }),
        };
        let excluded: Vec<usize> = self.excluded.iter().copied().chain(trial).collect();
        let request = ColumnRequest { excluded: &excluded, ..*self };
        let mut main = request.main_time(headings, &names).map_err(blame("`time=`"))?;

        let mut wanted = Vec::new();
        let role = |column: usize| if headings[column].is_stamped { CellType::Time } else { CellType::Number };
        let places: Vec<usize> =
            self.columns.iter().map(|&column| place_in(&mut wanted, (column, role(column)))).collect();
        let labels = trial.map(|column| place_in(&mut wanted, (column, CellType::Label)));
        let own: Vec<_> = request.own_times(headings, &main);
        let mut clocks = own.concat();
        match &mut main {
            MainTime::Columns(candidates) => clocks.splice(..0, candidates.iter().copied()).for_each(drop),
            MainTime::Formula(formula, _) => {
                formula.renumber(&mut |column| place_in(&mut wanted, (column, role(column))))
            }
        }
        let first_clock = wanted.len();
        for &(column, claim) in &clocks {
            if !wanted[first_clock..].iter().any(|&(known, _)| known == column) {
                wanted.push((column, if claim.is_certain() { CellType::Time } else { CellType::MaybeTime }));
                wanted.extend(time_columns::nanoseconds_of(headings, column).map(|rest| (rest, CellType::Number)));
            }
        }

        let mut cells = source.read(&wanted)?;

        let mut timelines = self.timelines(headings, &wanted[first_clock..], cells.split_off(first_clock));
        let values: Vec<Series> = cells.into_iter().map(|cells| in_expressions(cells).into()).collect();

        let labels = labels.map(|place| values[place].to_vec());
        let choose = |candidates: &[(usize, TimeClaim)]| {
            let line = |column| timelines.iter().position(|(own, _)| *own == column);
            let holds_times = |&(column, claim): &(usize, TimeClaim)| {
                let labels = labels.as_deref().unwrap_or_default();
                line(column).filter(|&line| claim.is_certain() || is_clock(&timelines[line].1.times, labels, claim))
            };
            candidates.iter().find_map(holds_times)
        };
        let main_line = if let MainTime::Columns(candidates) = &main { choose(candidates) } else { None };
        // Beside a time for the whole table, a signal's stamps are its own only if they fill other rows.
        let is_common =
            matches!(&main, MainTime::Columns(found) if found.first().is_some_and(|first| !first.1.is_own()));
        let blanks = |line: usize| timelines[line].1.times.iter().map(|time| time.is_nan());
        let own_line = |own: &Vec<(usize, TimeClaim)>| {
            let is_aside = is_common && matches!(own[..], [(_, TimeClaim::OwnColumn(_))]);
            choose(own).filter(|&line| {
                main_line.is_none_or(|main| main != line && !(is_aside && blanks(main).eq(blanks(line))))
            })
        };
        let own: Vec<_> = own.iter().map(own_line).collect();
        let own: Vec<_> = own.into_iter().map(|line| line.map(|line| timelines[line].1.clone())).collect();
        let main = match main {
            MainTime::Columns(_) => main_line.map(|line| timelines.swap_remove(line).1),
            MainTime::Formula(formula, text) => {
                let rows = formula.names().next().map_or(0, |name| values[name].len());
                if formula.names().any(|name| values[name].len() != rows) {
                    return Err(blame("`time=`")("its columns differ in length".into()));
                }
                let whole = std::iter::once(0..rows).collect::<Vec<_>>();
                let times = Evaluator::new(&values, &whole, &Clock::default()).evaluate(&formula).to_vec();
                Some(Timeline::new(text, Cells { values: times, ..Cells::default() }, self.unit))
            }
        };
        let needed: Vec<Series> = places.iter().map(|&place| values[place].clone()).collect();
        drop(values);
        Ok(Signals { columns: needed.into_iter().map(Series::unwrap_or_clone).zip(own).collect(), main, labels })
    }

    fn main_time(&self, headings: &[Heading], names: &ColumnNames) -> Result<MainTime, Problem> {
        let signal = self.columns.first().copied().unwrap_or(0);
        let is_table = headings[signal].rows.is_none();
        let beside = |time| if is_table { time_columns::beside(headings, time, signal) } else { time };
        let text = match self.time {
            Some("none") => return Ok(MainTime::Columns(Vec::new())),
            Some(text) => text,
            None => {
                let found = time_columns::candidates(headings, signal, self.excluded).into_iter();
                return Ok(MainTime::Columns(found.map(|(time, claim)| (beside(time), claim)).collect()));
            }
        };
        match item(text, names)? {
            Expression::Name(named) => {
                let time = Some(beside(named)).filter(|&twin| headings[twin].name == headings[named].name);
                Ok(MainTime::Columns(vec![(time.unwrap_or(named), TimeClaim::Usual(0))]))
            }
            formula if formula.temporals().next().is_some() => {
                Err("the time cannot come from a function over time".into())
            }
            formula => Ok(MainTime::Formula(formula, text.to_owned())),
        }
    }

    /// For each column to read, those that may hold its times in place of the main ones.
    fn own_times(&self, headings: &[Heading], main: &MainTime) -> Vec<Vec<(usize, TimeClaim)>> {
        let first = if let MainTime::Columns(candidates) = main { candidates.first() } else { None };
        let Some(&(main, claim)) = first else { return vec![Vec::new(); self.columns.len()] };
        let twin = |column| time_columns::beside(headings, main, column);
        // A time that the user named, and that stands with none of the columns, is meant for them all.
        let has_twins = self.columns.iter().any(|&column| twin(column) == main);
        let compounds = time_columns::compounds(headings, self.excluded);
        let of_column = |&column: &usize| {
            let likely = || time_columns::candidates(headings, column, self.excluded);
            let named_after = || likely().into_iter().filter(|(_, claim)| claim.is_own()).collect();
            match (headings[column].rows, headings[main].rows) {
                (Some(rows), Some(main_rows)) if rows.abs_diff(main_rows) > 1 => likely(),
                (Some(_), _) => named_after(),
                _ if claim.is_own() => named_after(),
                _ if has_twins && twin(column) != main => vec![(twin(column), TimeClaim::Word)],
                _ => Vec::from_iter(time_columns::named_after(headings, column, &compounds)),
            }
        };
        self.columns.iter().map(of_column).collect()
    }

    /// The timeline of each time column among `wanted`.
    fn timelines(
        &self,
        headings: &[Heading],
        wanted: &[(usize, CellType)],
        cells: Vec<Cells>,
    ) -> Vec<(usize, Timeline)> {
        let mut read = wanted.iter().zip(cells).peekable();
        let mut timelines = Vec::new();
        while let Some((&(column, role), mut cells)) = read.next() {
            if let Some((_, nanoseconds)) = read.next_if(|((_, role), _)| *role == CellType::Number) {
                cells.values.iter_mut().zip(nanoseconds.values).for_each(|(seconds, rest)| *seconds += rest / 1e9);
            }
            let heading = &headings[column];
            let name = if heading.name.is_empty() { format!("column{}", column + 1) } else { heading.name.clone() };
            let mut timeline = Timeline::new(name, cells, time_columns::stated_unit(heading).or(self.unit));
            timeline.is_guessed = role == CellType::MaybeTime;
            timelines.push((column, timeline));
        }
        timelines
    }
}

/// In an expression a number is what the file says, and a date or a time of day the seconds since the first.
fn in_expressions(mut cells: Cells) -> Vec<f64> {
    if matches!(cells.reckoning, Reckoning::Calendar | Reckoning::TimeOfDay) {
        let first = cells.values.iter().copied().find(|time| !time.is_nan()).unwrap_or(0.0);
        cells.values.iter_mut().for_each(|time| *time -= first);
    }
    cells.values
}

/// Whether a column behaves as times do, which rise often within a trial, and seldom step back. `labels` may be empty.
fn is_clock(times: &[f64], labels: &[f64], claim: TimeClaim) -> bool {
    let (mut last, mut rows, mut ups, mut downs) = ((f64::NAN, None), 0, 0, 0);
    let (mut still, mut longest_still) = (0, 0);
    for (row, &time) in times.iter().enumerate().filter(|(_, time)| !time.is_nan()) {
        let label = labels.get(row).copied().filter(|label| !label.is_nan()).or(last.1);
        let before = if label == last.1 { last.0 } else { f64::NAN };
        (ups, downs) = (ups + usize::from(time > before), downs + usize::from(time < before));
        still = if time == before { still + 1 } else { 0 };
        (last, rows, longest_still) = ((time, label), rows + 1, longest_still.max(still));
    }
    // A count of running hours, such as `heater_on_time`, rises too, but with long pauses.
    ups > 4 * downs && 100 * ups >= rows && (claim != TimeClaim::Part || longest_still <= 4 * rows / ups + 4)
}
