//! Choosing what is traced, and how it is written.

use std::io::{IsTerminal, Write};

use clap::{Args, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::files::Problem;

const ROLES: [&str; 6] = ["plant", "expert", "hippocampus", "neocortex", "striatum", "clusterer"];

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
enum TraceFormat {
    #[default]
    Text,
    /// One JSON object per line
    Json,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Tracing")]
pub(super) struct TraceArgs {
    /// Trace to stderr: a level (info, debug, trace), an actor, or ACTOR=LEVEL; several with commas. Adds to RUST_LOG
    #[arg(long, value_name = "FILTER", value_delimiter = ',', value_parser = directive)]
    trace: Vec<String>,
    /// How events are written
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    trace_format: TraceFormat,
}

/// One item of `--trace`, as `RUST_LOG` would have it.
fn directive(item: &str) -> Result<String, String> {
    if item.parse::<LevelFilter>().is_ok() {
        return Ok(item.to_owned());
    }
    let (role, level) = item.split_once('=').unwrap_or((item, "debug"));
    if !ROLES.contains(&role) {
        return Err(Problem::Unknown { what: "actor", name: role.to_owned(), known: ROLES.map(str::to_owned).into() }
            .to_string());
    }
    level.parse::<LevelFilter>().map_err(|error| error.to_string())?;
    Ok(format!("limbic::{role}={level}"))
}

impl TraceArgs {
    /// Installs the subscriber, if anything is to be traced; `default` holds when nothing is asked for.
    /// Returns whether it did.
    pub fn install(&self, default: Option<&str>) -> bool {
        let environment = std::env::var(EnvFilter::DEFAULT_ENV).unwrap_or_default();
        // The subscriber's own complaints, of a bad filter or a failed write, panic if stderr is closed or full.
        let is_valid = |item: &String| {
            EnvFilter::try_new(item).map_err(|error| writeln!(std::io::stderr(), "ignoring `{item}`: {error}")).is_ok()
        };
        let items = environment.split(',').filter(|item| !item.is_empty());
        let from_environment = items.map(|item| directive(item).unwrap_or(item.to_owned())).filter(is_valid);
        let mut directives: Vec<_> = from_environment.chain(self.trace.iter().cloned()).collect();
        directives.extend(default.filter(|_| directives.is_empty()).map(str::to_owned));
        if directives.iter().all(|directive| directive == "off") {
            return false;
        }
        // The runtime's span gives every event its actor, step and trial, so it is on under any filter.
        let filter = EnvFilter::new(format!("limbic::runtime=warn,{}", directives.join(",")));
        let subscriber = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .log_internal_errors(false)
            .without_time()
            .with_target(false);
        // A program that embeds the command line may have installed its own, which then stays.
        match self.trace_format {
            TraceFormat::Text => subscriber.with_ansi(std::io::stderr().is_terminal()).try_init(),
            TraceFormat::Json => subscriber.json().flatten_event(true).with_span_list(false).try_init(),
        }
        .is_ok()
    }
}
