//! Arguments of the commands that read models and logs.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use serde::de::DeserializeOwned;

use super::log::{LogArgs, items};
use super::tracing::TraceArgs;
use crate::actors::Registry;
use crate::control::Domain;
use crate::files::{CostFile, Document, Model, input_weight};
use crate::inverse::Structure;
use crate::report::{self, Report};
use crate::scenario::{Kinds, Override};
use crate::tasks::infer::{InferOptions, InferResult};
use crate::tasks::learn::{LearnOptions, Method};
use crate::tasks::{TaskError, lqr, transfer};

/// The commands that work on the user's own files.
#[derive(Debug, Subcommand)]
pub(super) enum AnalysisCommand {
    /// Solve the forward problem: the optimal gain for a model and a cost
    #[command(after_help = "Examples:
  limbic lqr plant.toml
  limbic lqr plant.mat --cost cost.toml --json

A model file holds a and b, and may hold dt, time = \"continuous\", state_weight, input_weight, cross_weight and discount:
  a = [[1, 0.1], [0, 1]]
  b = [0.005, 0.1]
  state_weight = [10, 1]")]
    Lqr {
        /// The model: JSON, TOML, MATLAB .mat or NumPy .npz
        model: PathBuf,
        /// A cost in place of the model file's own [default: S = I, R = I]
        #[arg(long, value_name = "FILE")]
        cost: Option<PathBuf>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Infer the cost behind an expert's log, or behind a model file's gain
    #[command(after_help = "Examples:
  limbic infer log.csv --states theta,omega --inputs torque --model plant.toml --out results/mine
  limbic infer run1.csv run2.csv --states 'theta,rate(theta)' --rate-filter 50 --inputs 'tau - friction'
  limbic infer --model plant-with-gain.toml --structure full --json > cost.json
  limbic infer log.csv --set hippocampus.kind=least-squares --trace hippocampus")]
    Infer {
        #[command(flatten)]
        settings: Box<InferArgs>,
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        kinds: KindArgs,
        #[command(flatten)]
        log: Box<LogArgs>,
    },
    /// Carry an inferred cost to a new plant, and compare that with copying the expert's gain
    #[command(after_help = "Example:
  limbic infer log.csv --states theta,omega --inputs torque --json > cost.json
  limbic transfer cost.json --model heavier.toml")]
    Transfer {
        /// What `limbic infer --json` printed, or its result.json
        cost: PathBuf,
        /// The new plant
        #[arg(long, value_name = "FILE")]
        model: PathBuf,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Learn a controller from a log, with no model given
    #[command(
        mut_arg("logs", |logs| logs.required(true)),
        after_help = "Examples:
  limbic learn steps.csv --states T1,T2 --inputs heater1,heater2 --setpoint 40,35
  limbic learn probe.csv --states x,v --inputs force --cost cost.toml --method q-learning"
    )]
    Learn {
        /// The cost to minimise [default: S = I, R = I]
        #[arg(long, value_name = "FILE")]
        cost: Option<PathBuf>,
        /// Identify the plant and solve its Riccati equation, or learn the Q-function from the rows
        #[arg(long, default_value = "model", value_parser = one_of::<Method>(&["model", "q-learning"]))]
        method: Method,
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        kinds: KindArgs,
        #[command(flatten)]
        log: Box<LogArgs>,
    },
    /// Find the modes in a log, and the rows where each holds
    #[command(
        mut_arg("logs", |logs| logs.required(true)),
        after_help = "Examples:
  limbic segment flight.csv --states roll,pitch,p,q --inputs aileron,elevator
  limbic segment flight.csv --states 'angle,rate(angle)' --from 10 --out results/modes
  limbic segment learning.csv --set clusterer.kind=mode-art --trace clusterer=info"
    )]
    Segment {
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        kinds: KindArgs,
        #[command(flatten)]
        log: Box<LogArgs>,
    },
}

/// The kinds that work on a log, and their traces.
#[derive(Debug, Args)]
pub(super) struct KindArgs {
    /// Pick a role's kind or set its keys, as in a scenario; `limbic kinds` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    #[command(flatten)]
    trace: TraceArgs,
}

impl KindArgs {
    fn install(self, registry: Registry) -> Kinds {
        self.trace.install(None);
        Kinds { registry, set: self.set }
    }
}

/// What `infer` assumes.
#[derive(Debug, Args)]
pub(super) struct InferArgs {
    /// The plant; without one it is identified from the log, which then needs some excitation
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The entries of the state weight S to fit
    #[arg(long, default_value = "diagonal", value_parser = one_of::<Structure>(&["diagonal", "scalar", "full"]))]
    structure: Structure,
    /// Entries of S to fit beside the diagonal, such as theta:omega,x:v
    #[arg(long, value_name = "LIST")]
    pattern: Option<String>,
    /// The time in which the expert optimised; a continuous model needs it
    #[arg(long, value_parser = one_of::<Domain>(&["discrete", "continuous"]))]
    expert: Option<Domain>,
    /// Split the log into modes, and fit one cost to them all
    #[arg(long, value_parser = ["auto"])]
    modes: Option<String>,
    /// R: a number, a diagonal such as [1, 5], a list of rows or a file; or `diagonal` or `full` to fit it, up to scale
    /// [default: the model file's, or I]
    #[arg(long, value_name = "R")]
    input_weight: Option<String>,
    /// The expert's discount, in (0, 1] [default: the model file's, or 1]
    #[arg(long, value_name = "GAMMA")]
    discount: Option<f64>,
    /// By how many rows the expert reacts late
    #[arg(long, value_name = "STEPS", default_value_t = 0)]
    delay: usize,
}

/// Parses one of `names` as files do.
pub(super) fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names.iter().copied()).try_map(|name| serde_json::from_value(name.into()))
}

impl InferArgs {
    fn infer(&self, kinds: &Kinds, log: &LogArgs) -> Result<InferResult, TaskError> {
        let model = self.model.as_ref().map(Model::read).transpose()?;
        let log = (!log.logs.is_empty()).then(|| log.read()).transpose()?;
        let given = self.input_weight.as_deref().map(Document::parse_value);
        let options = InferOptions {
            structure: self.structure.clone(),
            pattern: items(&self.pattern),
            expert: self.expert,
            modes: self.modes.is_some(),
            input_weight: given.map(|value| input_weight(value, log.as_ref(), model.as_ref())).transpose()?,
            discount: self.discount,
            delay: self.delay,
        };
        kinds.infer(log.as_ref(), model.as_ref(), &options)
    }
}

/// Where a result goes.
#[derive(Debug, Args)]
pub(super) struct OutputArgs {
    /// Print one JSON object in place of the summary
    #[arg(long)]
    pub json: bool,
    /// Write result.json, CSV tables, plots and report.html into this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl OutputArgs {
    /// Prints and saves a result, and keeps the files that were `read` from being overwritten.
    fn emit<'a>(&self, result: &impl Report, read: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), TaskError> {
        let read: Vec<&Path> = read.into_iter().map(PathBuf::as_path).collect();
        report::emit(result, self.json, self.out.as_deref(), &read)
    }
}

impl AnalysisCommand {
    pub(super) fn execute(self, registry: Registry) -> Result<(), TaskError> {
        match self {
            Self::Lqr { model, cost, output } => {
                let result = lqr::lqr(&Model::read(&model)?, cost.as_ref().map(CostFile::read).transpose()?.as_ref())?;
                output.emit(&result, cost.iter().chain([&model]))
            }
            Self::Infer { settings, kinds, log, output } => {
                output.emit(&settings.infer(&kinds.install(registry), &log)?, log.logs.iter().chain(&settings.model))
            }
            Self::Transfer { cost, model, output } => {
                output.emit(&transfer::transfer(CostFile::read(&cost)?, &Model::read(&model)?)?, [&cost, &model])
            }
            Self::Learn { cost, method, kinds, log, output } => {
                let given = cost.as_ref().map(CostFile::read).transpose()?;
                output.emit(
                    &kinds.install(registry).learn(&log.read()?, given.as_ref(), &LearnOptions { method })?,
                    log.logs.iter().chain(&cost),
                )
            }
            Self::Segment { kinds, log, output } => {
                output.emit(&kinds.install(registry).segment(log.read()?)?, &log.logs)
            }
        }
    }
}
