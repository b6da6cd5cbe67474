//! Scenarios: a TOML file becomes a wired system of actors, which is run and scored. A log goes through the
//! same actors, whose [`Kinds`] are picked in the same way.
//!
//! ```
//! use limbic::runtime::Status;
//! use limbic::scenario::{Loader, RunOptions};
//!
//! let scenario = Loader::default().scenario("power-system", &["plant.sensor_noise=0.01".parse()?])?;
//! let result = scenario.run(&RunOptions::default())?;
//! assert_eq!(result.status, Status::Converged);
//! assert!(result.metrics["regret"] < result.metrics["copied_regret"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cast;
mod control_score;
mod inference_score;
mod load;
mod metric;
mod on_log;
mod record;
mod result;
mod roles;
mod shipped;
mod standard_metrics;
mod wiring;

pub use load::{Loader, Override};
pub use metric::{Layout, Metric, MetricInfo, Sense};
pub use on_log::Kinds;
pub(crate) use on_log::{Conclusion, LogCast, Premises};
pub use record::PhaseRecord;
pub use result::{Control, Inference, Interval, Labelling, RunResult, Totals, Transfer};
pub(crate) use shipped::{SCENARIOS, STUDIES};

use crate::actors::{
    Clusterer, Expert, ExpertSettings, Hippocampus, Neocortex, NeocortexSettings, PlantSettings, Simulator, Streams,
    Striatum, StriatumSettings,
};
use crate::files::{Document, InputError};
use crate::runtime::{Cancel, Cancelled, Executor};
use roles::Chosen;

/// The most steps that one plant may run in a scenario, over all its trials.
pub const MAX_STEPS: u64 = 20_000_000;

/// A scenario that has been read and checked. It can be run any number of times, from any thread.
#[derive(Clone)]
pub struct Scenario {
    /// With the overrides applied, and every file that it names read into it.
    document: Document,
    allow_process: bool,
    file: load::File,
    plant: Chosen<dyn Simulator, PlantSettings>,
    new_plant: Option<Chosen<dyn Simulator, PlantSettings>>,
    neocortex: Chosen<dyn Neocortex, NeocortexSettings>,
    clusterer: Chosen<dyn Clusterer>,
    inference: Option<InferenceRoles>,
    layout: Layout,
    scorecard: metric::Scorecard,
}

#[derive(Clone)]
struct InferenceRoles {
    expert: Chosen<dyn Expert, ExpertSettings>,
    hippocampus: Chosen<dyn Hippocampus>,
    striatum: Chosen<dyn Striatum, StriatumSettings>,
}

/// How to run a scenario.
#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// The seed, if not the scenario's own.
    pub seed: Option<u64>,
    /// The replicate within a study.
    pub replicate: u64,
    /// The trial number for traces.
    pub trial: Option<u64>,
    /// What moves the messages.
    pub executor: Executor,
    /// Whether to keep every step, for plots and CSV files.
    pub record: bool,
    /// A long record goes to a file without a name on this folder's file system, and not into memory. The folder need
    /// not exist yet.
    pub spill: Option<std::path::PathBuf>,
    /// Ends the run from another thread.
    pub cancel: Cancel,
}

/// Why a run has no result. A run that diverges or fails has one, with that status.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// A setting does not suit the plant that this seed drew.
    #[error(transparent)]
    Input(#[from] InputError),
    /// It was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Scenario {
    /// Runs it once. It blocks, so do not call it from asynchronous code.
    pub fn run(&self, options: &RunOptions) -> Result<RunResult, RunError> {
        let streams = Streams { seed: options.seed.unwrap_or(self.file.seed), replicate: options.replicate };
        let options = &RunOptions { record: options.record || self.scorecard.needs_samples(), ..options.clone() };
        let outcome = wiring::run(self.cast(streams, &Default::default())?, options)?;
        result::score(self, outcome, streams, options)
    }

    /// The metrics that its runs give, in order.
    pub fn metrics(&self) -> &[MetricInfo] {
        &self.scorecard.infos
    }

    /// The scenario as it is run: overrides applied, and no file named.
    pub fn document(&self) -> &Document {
        &self.document
    }
}
