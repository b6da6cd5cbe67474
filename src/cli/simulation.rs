//! Arguments of the commands that simulate.

use std::path::{Path, PathBuf};
use std::task::Poll;

use clap::{Args, Subcommand, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::signal::unix::{SignalKind, signal};

use super::analysis::OutputArgs;
use super::tracing::TraceArgs;
use crate::actors::Registry;
use crate::report::emit;
use crate::runtime::{Cancel, Executor};
use crate::scenario::{Loader, Override, RunOptions};
use crate::study::{Shard, StudyOptions};
use crate::tasks::{TaskError, simulate};

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
pub(super) enum ExecutorName {
    /// One task per actor
    #[default]
    Tokio,
    /// One queue; the same result, faster
    Inline,
}

#[derive(Debug, Args)]
pub(super) struct ScenarioArgs {
    /// The seed of all noise [default: the file's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Override a key, such as plant.process_noise=0.01; the value is TOML or a bare word
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Let a `process` plant run the program that the scenario names
    #[arg(long)]
    allow_process: bool,
}

#[derive(Debug, Subcommand)]
pub(super) enum SimulationCommand {
    /// Simulate one scenario through the actors
    #[command(after_help = "Examples:
  limbic run power-system --out results/power
  limbic run mass-spring-damper --set clusterer.kind=delay-art --seed 3
  limbic run quadrotor-fault --trace clusterer=info")]
    Run {
        /// A TOML file, or a built-in scenario (`limbic show` lists them)
        scenario: String,
        /// What moves the messages
        #[arg(long, value_enum, default_value_t)]
        executor: ExecutorName,
        #[command(flatten)]
        settings: ScenarioArgs,
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        trace: TraceArgs,
    },
    /// Run a study: a scenario over seeds, grids and random draws
    #[command(
        after_help = "With --out, trials stream to DIR/trials.csv. The same command resumes an interrupted study, and a larger
--trials extends it. Without --out, nothing is kept.

Examples:
  limbic montecarlo robustness
  limbic montecarlo ablation --trials 500 --out results/ablation
  limbic montecarlo my-study.toml --shard 2/8 --out results/shard-2"
    )]
    Montecarlo {
        /// A TOML file, or a built-in study (`limbic show` lists them); a scenario is a study of one group
        study: String,
        /// Replicates per group [default: the file's, or 100]
        #[arg(long, value_name = "N")]
        trials: Option<u64>,
        /// Trials that run at once [default: one per core]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
        threads: Option<u16>,
        /// Run part K of N, counted from 1, for `limbic merge`
        #[arg(long, value_name = "K/N")]
        shard: Option<Shard>,
        #[command(flatten)]
        settings: ScenarioArgs,
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        trace: TraceArgs,
    },
    /// Join the shards of a study
    #[command(after_help = "Example:\n  limbic merge results/shard-* --out results/all", mut_arg("out", |out| out.required(true)))]
    Merge {
        /// The --out folder of every shard
        #[arg(required = true, value_name = "DIR")]
        shards: Vec<PathBuf>,
        /// Let a `process` plant run, to check shards of different versions against each other
        #[arg(long)]
        allow_process: bool,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Rerun one trial of a study, with traces
    #[command(after_help = "Examples:
  limbic replay results/ablation --trial 42
  limbic replay robustness --trial 7 --trace striatum --out results/trial-7")]
    Replay {
        /// The study's --out folder; or its file or name, with the --seed and --set that it ran with
        #[arg(value_name = "DIR")]
        study: String,
        /// The `trial` of a row of trials.csv
        #[arg(long, value_name = "N")]
        trial: u64,
        #[command(flatten)]
        settings: ScenarioArgs,
        #[command(flatten)]
        output: OutputArgs,
        #[command(flatten)]
        trace: TraceArgs,
    },
}

impl ScenarioArgs {
    fn resolve(self, registry: Registry, trials: Option<u64>) -> (Loader, Vec<Override>) {
        let flags = [("seed", self.seed), ("trials", trials)].into_iter();
        let flags = flags.filter_map(|(key, value)| {
            Some(Override { key: key.to_owned(), value: value?.into(), origin: format!("--{key}") })
        });
        (Loader { registry, allow_process: self.allow_process }, self.set.into_iter().chain(flags).collect())
    }
}

impl SimulationCommand {
    pub fn execute(self, registry: Registry) -> Result<(), TaskError> {
        let run_options = |executor, output: &OutputArgs| RunOptions {
            executor,
            record: output.out.is_some(),
            spill: output.out.clone(),
            cancel: cancel_on_signal(),
            ..RunOptions::default()
        };
        match self {
            Self::Run { scenario, executor, settings, output, trace } => {
                trace.install(None);
                let (loader, overrides) = settings.resolve(registry, None);
                let executor =
                    if matches!(executor, ExecutorName::Inline) { Executor::Inline } else { Executor::Tokio };
                let result = simulate::run(&loader, &scenario, &overrides, &run_options(executor, &output))?;
                emit(&result, output.json, output.out.as_deref(), &[Path::new(&scenario)])
            }
            Self::Montecarlo { study, trials, threads, shard, settings, output, trace } => {
                let mut progress = progress_bar(trace.install(None));
                let (loader, overrides) = settings.resolve(registry, trials);
                let (threads, shard) = (threads.unwrap_or(0).into(), shard.unwrap_or_default());
                let options = StudyOptions { threads, shard, out: output.out.clone(), cancel: cancel_on_signal() };
                let result = simulate::montecarlo(&loader, &study, &overrides, &options, &mut progress);
                drop(progress);
                emit(&result?, output.json, output.out.as_deref(), &[Path::new(&study)])
            }
            Self::Merge { shards, allow_process, output } => {
                let out = output.out.as_deref().expect("clap requires --out");
                emit(&simulate::merge(&Loader { registry, allow_process }, &shards, out)?, output.json, Some(out), &[])
            }
            Self::Replay { study, trial, settings, output, trace } => {
                trace.install(Some("debug"));
                let (loader, overrides) = settings.resolve(registry, None);
                let result =
                    simulate::replay(&loader, &study, &overrides, trial, &run_options(Executor::Inline, &output))?;
                emit(&result, output.json, output.out.as_deref(), &[Path::new(&study)])
            }
        }
    }
}

/// Drawn on a terminal's stderr, unless traces go there.
fn progress_bar(hidden: bool) -> impl FnMut(u64, u64) {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} trials, {eta} left")
        .expect("the template is valid");
    let bar = if hidden { ProgressBar::hidden() } else { ProgressBar::no_length().with_style(style) };
    move |finished, total| {
        let is_first = bar.length().is_none();
        bar.set_length(total);
        bar.set_position(finished);
        if is_first {
            // Resumed rows took no time now, and must not count towards the pace.
            bar.reset_eta();
        }
    }
}

/// A switch that Ctrl-C, a request to terminate or a hang-up flips, so that rows are written and programs ended. A
/// second signal exits at once.
fn cancel_on_signal() -> Cancel {
    let cancel = Cancel::default();
    let watch = || -> std::io::Result<_> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let _entered = runtime.enter();
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(fatal_hangup());
        let (mut signals, cancel) = (kinds.map(signal).collect::<Result<Vec<_>, _>>()?, cancel.clone());
        std::thread::Builder::new().spawn(move || {
            for _ in 0..2 {
                runtime.block_on(std::future::poll_fn(|context| {
                    let mut polls = signals.iter_mut().map(|signal| signal.poll_recv(context));
                    polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
                }));
                cancel.cancel();
            }
            std::process::exit(TaskError::Interrupted.exit_status().into())
        })
    };
    // Without the watcher a signal still ends the process, only less tidily.
    let _ = watch();
    cancel
}

/// SIGHUP, if it is known not to be ignored, as it is under `nohup`.
fn fatal_hangup() -> Option<SignalKind> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let ignored = u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()?;
    (ignored & 1 == 0).then(SignalKind::hangup)
}
