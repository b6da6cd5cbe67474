//! What `infer` returns.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use crate::actors::{Iterate, LeftOut, LogEvidence};
use crate::clustering::partition::Segment;
use crate::files::{Setpoint, TimeColumn};
use crate::inverse::{OptimalityTest, Structure, Weights};
use crate::linalg::Matrix;
use crate::tasks::Formulation;
use crate::tasks::formulation::formulated;

/// The cost behind an expert, and how far it can be trusted. It serves as a cost file, and as a model file.
///
/// An end of an interval is infinite, and `null` in JSON, where the data set no bound.
#[derive(Debug, Clone, Serialize)]
pub struct InferResult {
    /// The version of this format.
    pub format_version: u32,
    /// The kind in each role.
    pub kinds: IndexMap<&'static str, &'static str>,
    /// The lower ends of S's 95% intervals.
    pub state_weight_low: Matrix,
    /// The upper ends.
    pub state_weight_high: Matrix,

    /// The lower ends of R's 95% intervals.
    pub input_weight_low: Matrix,
    /// The upper ends.
    pub input_weight_high: Matrix,

    /// The entries of S that were fitted.
    pub structure: Structure,
    /// The mode with the most rows, whose keys stand at the top level.
    #[serde(flatten)]
    pub main: Mode,
    /// The distance of the optimal gains from the measured ones, relative to their size.
    pub misfit: f64,
    /// The test of whether any cost of this structure explains the gains.
    pub optimality: OptimalityTest,
    /// How many independent changes in the weights leave the gains as they are; `None` if the striatum does not say.
    pub free_directions: Option<usize>,
    /// The first of those changes, in the names of the states and inputs.
    pub free_direction_names: Vec<String>,
    /// Per entry of S, how many percent it moves when the gain's entries are each 1% off.
    pub sensitivity: Matrix,
    /// The expert's delay in steps, as assumed.
    pub delay: usize,
    /// The states' names.
    pub states: Vec<String>,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// The column that was taken for time.
    pub time_column: Option<TimeColumn>,
    /// What was subtracted from the logged states.
    pub setpoint: Option<Vec<Setpoint>>,
    /// Whether A and B come from the log, and not from a model.
    pub model_identified: bool,
    /// The rows that were left out, as stretches in order.
    pub left_out: Vec<LeftOut>,
    /// The number of modes found, if they were looked for.
    pub mode_count: Option<usize>,
    /// Where they are.
    pub segments: Vec<Segment>,
    /// Every mode in the fit, if there are several.
    pub modes: Vec<Mode>,
    /// Valid costs that fit about as well, over which `transfer` takes its spread.
    pub alternatives: Vec<Weights>,
    /// What the user should know before using the cost.
    pub warnings: Vec<String>,
    /// The fit's start and iterates.
    #[serde(skip)]
    pub history: Vec<Iterate>,
    /// The log's input beside the law's; `None` without a log.
    #[serde(skip)]
    pub series: Option<InputSeries>,
}

/// One plant, and the expert's gain on it.
#[derive(Debug, Clone, Serialize)]
pub struct Mode {
    /// Its number among the segments' modes.
    pub mode: usize,
    /// The expert's K as measured or given, for u = offset − K·x.
    pub gain: Matrix,
    /// The lower ends of its 95% intervals.
    pub gain_low: Matrix,
    /// The upper ends.
    pub gain_high: Matrix,
    /// The gain that is optimal under the fitted cost.
    pub fitted_gain: Matrix,
    /// P under the fitted cost.
    pub kernel: Matrix,
    /// The spectral radius of the expert's closed loop, or of its exponential in continuous time.
    pub closed_loop_radius: f64,
    /// The plant, in the time domain in which the expert optimised, and the cost. A fitted R has the trace m.
    #[serde(flatten)]
    pub formulation: Formulation,
    /// What the log shows beyond the gain; `None` without a log.
    pub log: Option<LogEvidence>,
}

/// The input in each of the log's rows. Rows that belong to no fitted mode are NaN.
#[derive(Debug, Clone)]
pub struct InputSeries {
    /// Each row's time, if the log has any.
    pub times: Option<Arc<Vec<f64>>>,
    /// As logged, one column per input.
    pub logged: Matrix,
    /// As the measured law gives it.
    pub predicted: Matrix,
}

formulated!(InferResult, main.formulation);
