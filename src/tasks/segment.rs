//! The modes in a log.

use indexmap::IndexMap;
use serde::Serialize;

use super::TaskError;
use crate::clustering::partition::{MAX_MODES, Segment};
use crate::files::{FORMAT_VERSION, Log, TimeColumn};
use crate::scenario::{Kinds, LogCast};

/// A log's modes, and where each holds.
#[derive(Debug, Clone, Serialize)]
pub struct SegmentResult {
    /// The version of this format.
    pub format_version: u32,
    /// The kind in each role.
    pub kinds: IndexMap<&'static str, &'static str>,
    /// The number of modes.
    pub mode_count: usize,
    /// The segments in order, in data rows from 0.
    pub segments: Vec<Segment>,
    /// How many earlier rows the modes' laws use, because the noise has a memory.
    pub lags: usize,
    /// The fewest rows that could have made a mode; 0 if the clusterer does not say.
    pub shortest_mode: usize,
    /// The log's step.
    pub dt: Option<f64>,
    /// The column that was taken for time.
    pub time_column: Option<TimeColumn>,
    /// The states' names.
    pub states: Vec<String>,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// What the user should know before using the segments.
    pub warnings: Vec<String>,
    /// The log, for plots.
    #[serde(skip)]
    pub log: Log,
}

/// Finds the stretches of `log` that follow one linear law each, and which of them follow the same.
/// The log's inputs are optional.
pub fn segment(log: Log) -> Result<SegmentResult, TaskError> {
    Kinds::default().segment(log)
}

impl Kinds {
    /// [`segment`], by the `clusterer` that is set.
    pub fn segment(&self, log: Log) -> Result<SegmentResult, TaskError> {
        let mut cast = LogCast::new(self, &["clusterer"], &[], (log.states.len(), log.inputs.len()))?;
        let found = cast.segment(&log)?;
        let mut warnings = log.warnings.clone();
        if found.mode_count > MAX_MODES / 2 {
            warnings.push(format!(
                "{} modes are many: the plant may be nonlinear or drifting, or `{}` may split it too finely. Narrow \
                 the log with --from and --to",
                found.mode_count, cast.kinds["clusterer"]
            ));
        }
        Ok(SegmentResult {
            format_version: FORMAT_VERSION,
            kinds: cast.kinds,
            mode_count: found.mode_count,
            segments: found.segments,
            lags: found.lags,
            shortest_mode: found.shortest_mode,
            dt: log.dt,
            time_column: log.time_column.clone(),
            states: log.states.clone(),
            inputs: log.inputs.clone(),
            warnings,
            log,
        })
    }
}
