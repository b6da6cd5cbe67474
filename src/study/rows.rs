//! The layout of `trials.csv`.

use std::path::Path;

use serde_json::Value;

use super::design::Design;
use super::{Shard, StudyError};
use crate::files::{InputError, escape_cell};
use crate::runtime::Status;
use crate::scenario::Override;

/// A study's trials by column, in the order of `trials.csv`.
#[derive(Debug, Clone, Default)]
pub struct Trials {
    /// Each row's status. Row r belongs to group r mod the number of groups.
    pub statuses: Vec<Status>,
    /// Per metric, each row's value; NaN where the row's group has no such metric.
    pub metrics: Vec<Vec<f64>>,
}

/// A value as it stands in a cell: text bare, anything else as JSON.
pub(crate) fn setting_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Text that no spreadsheet runs. It holds no line break, so a row is whole exactly when it ends in one.
fn text_cell(text: &str) -> String {
    escape_cell(&text.replace(['\n', '\r'], " ")).into_owned()
}

fn line(cells: impl IntoIterator<Item = String>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());

    writer.write_record(cells).expect("memory takes any write");
    writer.into_inner().expect("memory takes any write")
}

impl Design {
    fn columns(&self) -> impl Iterator<Item = String> {
        let varied = self.keys.iter().chain(self.draws.keys()).map(String::as_str);
        let metrics = self.metrics.iter().map(|metric| &*metric.name);
        ["trial", "replicate"]
            .into_iter()
            .chain(varied)
            .chain(["status"])
            .chain(metrics)
            .chain(["cause"])
            .map(text_cell)
    }

    pub fn header(&self) -> Vec<u8> {
        line(self.columns())
    }

    pub fn row(
        &self,
        trial: u64,
        drawn: &[Override],
        status: Status,
        metric: impl Fn(usize) -> Option<f64>,
        cause: String,
    ) -> Vec<u8> {
        let groups = self.groups.len() as u64;
        let varied = self.groups[(trial % groups) as usize]
            .values
            .iter()
            .chain(drawn.iter().map(|drawn| &drawn.value))
            .map(|value| text_cell(&setting_text(value)));
        // Debug is the shortest text that reads back to the same bits, with an exponent where that is shorter.
        let metrics = (0..self.metrics.len()).map(|index| {
            metric(index).map_or(String::new(), |value| format!("{value:?}").trim_end_matches(".0").to_owned())
        });
        let numbers = [trial.to_string(), (trial / groups).to_string()];
        line(
            numbers
                .into_iter()
                .chain(varied)
                .chain([status.name().to_owned()])
                .chain(metrics)
                .chain([text_cell(&cause)]),
        )
    }

    /// Reads whole rows, and checks that they are this shard's, in order.
    pub fn read_rows(&self, source: impl std::io::Read, path: &Path, shard: Shard) -> Result<Trials, StudyError> {
        let mut trials = Trials { statuses: Vec::new(), metrics: vec![Vec::new(); self.metrics.len()] };
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(source);
        let (mut record, columns) = (csv::ByteRecord::new(), self.columns().collect::<Vec<_>>());
        let status_column = columns.len() - self.metrics.len() - 2;
        for index in 0_u64.. {
            if !reader.read_byte_record(&mut record).map_err(|error| StudyError::io(path)(error.into()))? {
                break;
            }
            let mut read = || match index.checked_sub(1) {
                None => record.iter().zip(&columns).all(|(cell, name)| cell == name.as_bytes()).then_some(()),
                Some(row) => {
                    (record[0] == *shard.trial(row, self.groups.len() as u64).to_string().as_bytes()).then_some(())?;
                    trials.statuses.push(
                        Status::ALL.into_iter().find(|status| status.name().as_bytes() == &record[status_column])?,
                    );
                    for (values, cell) in trials.metrics.iter_mut().zip(record.iter().skip(status_column + 1)) {
                        values.push(if cell.is_empty() { f64::NAN } else { fast_float2::parse(cell).ok()? });
                    }
                    Some(())
                }
            };
            if record.len() != columns.len() || read().is_none() {
                let problem = "this is not the line that limbic wrote. Restore the file, or cut it off before this line and run the study again";
                return Err(InputError::new(path.display(), problem).on_line(index as usize + 1).into());
            }
        }
        Ok(trials)
    }
}
