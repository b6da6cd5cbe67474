//! The layout of `trials.csv`.

use std::io::BufRead;
use std::path::Path;

use serde_json::Value;

use super::design::Design;
use super::{Shard, StudyError};
use crate::files::{InputError, escape_cell};
use crate::runtime::Status;
use crate::scenario::{Override, RunResult};

/// A study's trials by column, in the order of `trials.csv`.
#[derive(Debug, Clone, Default)]
pub struct Trials {
    /// Each row's status. Row r belongs to group r mod the number of groups.
    pub statuses: Vec<Status>,
    /// Per metric, each row's value; NaN where the row's group has no such metric.
    pub metrics: Vec<Vec<f64>>,
}

/// How one trial went: its status, and a value or NaN per metric of the study.
pub(super) type Score = (Status, Vec<f64>);

impl Trials {
    pub(super) fn score(&self, row: u64) -> Score {
        (self.statuses[row as usize], self.metrics.iter().map(|values| values[row as usize]).collect())
    }
}

/// A value as it stands in a cell: text bare, anything else as JSON.
pub(crate) fn setting_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Text that no spreadsheet runs. It holds no line break, so a row is whole exactly when it ends in one.
fn text_cell(text: &str) -> String {
    let text = escape_cell(&text.replace(['\n', '\r'], " ")).into_owned();
    if text.contains([',', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

/// The values' cells, each with its comma.
fn setting_cells<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    values.into_iter().map(|value| text_cell(&setting_text(value)) + ",").collect()
}

impl Design {
    pub fn header(&self) -> String {
        let varied = self.keys.iter().chain(self.draws.keys()).map(|key| text_cell(key) + ",");
        let metrics = self.metrics.iter().map(|metric| text_cell(&metric.name) + ",");
        format!("trial,replicate,{}status,{}cause\n", String::from_iter(varied), String::from_iter(metrics))
    }

    /// The cells that follow from the trial's number.
    fn row_start(&self, trial: u64) -> String {
        let groups = self.groups.len() as u64;
        format!("{trial},{},{}", trial / groups, setting_cells(&self.groups[(trial % groups) as usize].values))
    }

    pub fn row(&self, trial: u64, drawn: &[Override], (status, values): &Score, cause: &str) -> String {
        let mut line = self.row_start(trial) + &setting_cells(drawn.iter().map(|drawn| &drawn.value)) + status.name();
        for value in values {
            line.push(',');
            // Debug is the shortest text that reads back to the same bits, with an exponent where that is shorter.
            line += format!("{value:?}").trim_end_matches(".0").trim_end_matches("NaN");
        }
        format!("{line},{}\n", text_cell(cause))
    }

    pub fn score(&self, result: &RunResult) -> Score {
        let values = self.metrics.iter().map(|metric| result.metrics.get(&metric.name).copied().unwrap_or(f64::NAN));
        (result.status, values.collect())
    }

    /// The first way in which a score differs from a stored one by more than another processor's rounding would.
    pub fn deviation(&self, (status, values): &Score, (stored_status, stored): &Score) -> Option<String> {
        if status != stored_status {
            return Some(format!("it ends as {}, and not as {}", status.name(), stored_status.name()));
        }
        let agree =
            |a: f64, b: f64| a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-10 + 1e-7 * a.abs().min(b.abs());
        let index = (0..values.len()).find(|&index| !agree(values[index], stored[index]))?;
        let text = |value: f64| if value.is_nan() { "absent".to_owned() } else { format!("{value:?}") };
        Some(format!("its {} is {}, and not {}", self.metrics[index].name, text(values[index]), text(stored[index])))
    }

    /// A shard's whole rows, and their length in bytes with the header. Each line must be one that
    /// [`row`](Self::row) could have written there, but the last may be cut short.
    pub fn read_rows(&self, mut source: impl BufRead, path: &Path, shard: Shard) -> Result<(Trials, u64), StudyError> {
        let mut trials = Trials { statuses: Vec::new(), metrics: vec![Vec::new(); self.metrics.len()] };
        let (mut line, mut start, mut length) = (Vec::new(), self.header(), 0);
        for index in 0.. {
            line.clear();
            source.read_until(b'\n', &mut line).map_err(StudyError::io(path))?;
            if line.ends_with(b"\n") {
                let rest = str::from_utf8(&line).ok().and_then(|line| line.strip_prefix(&start));
                if rest.is_some_and(|rest| index == 0 || self.read_cells(rest, &mut trials).is_some()) {
                    length += line.len() as u64;
                    start = self.row_start(shard.trial(index, self.groups.len() as u64));
                    continue;
                }
            // A power cut can leave zeros in place of the last bytes.
            } else if line.iter().zip(start.bytes()).all(|(&found, expected)| found == expected || found == 0) {
                break;
            }
            let problem = "this is not the line that limbic wrote: the file is damaged, or an editor or a spreadsheet \
                           has saved it. Restore it, or cut it off before this line and run the study again";
            return Err(InputError::new(path.display(), problem).on_line(index as usize + 1).into());
        }
        Ok((trials, length))
    }

    /// Adds the row whose line goes on with these cells.
    fn read_cells(&self, mut cells: &str, trials: &mut Trials) -> Option<()> {
        for _ in &self.draws {
            let (numbers, rest) = match cells.strip_prefix('"') {
                Some(list) => list.split_once("\",").filter(|(list, _)| list.starts_with('['))?,
                None => cells.split_once(',')?,
            };
            numbers.trim_matches(['[', ']']).split(',').try_for_each(|number| number.parse::<f64>().ok().map(drop))?;
            cells = rest;
        }
        let mut cells = cells.strip_suffix('\n')?.splitn(self.metrics.len() + 2, ',');
        let status = cells.next().and_then(|cell| Status::ALL.into_iter().find(|status| status.name() == cell))?;
        trials.statuses.push(status);
        for values in &mut trials.metrics {
            values.push(match cells.next()? {
                "" => f64::NAN,
                cell => cell.parse().ok().filter(|value: &f64| !value.is_nan())?,
            });
        }
        let cause = cells.next()?;
        let text = cause.strip_circumfix('"', '"').unwrap_or(cause).replace("\"\"", "\"");
        (cause.is_empty() || !status.is_success() && text_cell(&text) == cause).then_some(())
    }
}
