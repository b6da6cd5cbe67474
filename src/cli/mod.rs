//! The command line: argument parsing and nothing else.
//!
//! A program that adds its own kinds to a [`Registry`] and calls [`main`] has every command, with those kinds.

mod analysis;
mod catalogue;
mod log;
mod simulation;
mod tracing;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use serde_json::json;

use crate::actors::Registry;
use crate::files::{FORMAT_VERSION, noting_opened};
use crate::report::print;
use crate::tasks::TaskError;
use crate::tasks::infer::Refusal;

/// Learning-based linear-quadratic control: infer an expert's cost, carry it to new plants, control switching plants.
#[derive(Debug, Parser)]
#[command(
    name = "limbic",
    version,
    after_help = "Examples:
  limbic run power-system
  limbic montecarlo robustness
  limbic infer log.csv --states theta,omega --inputs torque --model plant.json --out results/mine

Exit status: 0 for an answer, 1 when no trustworthy answer exists, 2 for bad usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Simulation(simulation::SimulationCommand),
    #[command(flatten)]
    Analysis(analysis::AnalysisCommand),
    #[command(flatten)]
    Catalogue(catalogue::CatalogueCommand),
}

/// Runs the command in the process's arguments.
pub fn main(registry: Registry) -> ExitCode {
    run(std::env::args_os(), registry).into()
}

/// Runs the command in `arguments`, whose first is the program's name, and returns its exit status.
///
/// ```
/// assert_eq!(limbic::cli::run(["limbic", "run", "no-such-scenario"], Default::default()), 2);
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>, registry: Registry) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    // With no stream left to complain on, the exit status is all that can be said; hence the ignored results.
    let result = match Cli::try_parse_from(&arguments).map(|cli| cli.command) {
        Ok(Command::Simulation(command)) => noting_opened(|| command.execute(registry)),
        Ok(Command::Analysis(command)) => noting_opened(|| command.execute(registry)),
        Ok(Command::Catalogue(command)) => command.execute(&registry),
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let Err(error) = result else { return 0 };
    let message = with_flags(&error.to_string());
    let _ = writeln!(std::io::stderr(), "error: {message}");
    if arguments.iter().any(|argument| argument == "--json") {
        let mut object = json!({ "format_version": FORMAT_VERSION, "error": message, "warnings": [] });
        if let TaskError::NoAnswer(cause) = &error
            && let Some(Refusal { gain: Some(gain), .. }) = cause.downcast_ref()
        {
            object["gain"] = json!(gain);
        }
        let _ = print(&format!("{object:#}\n"));
    }
    error.exit_status()
}

/// A message with this interface's flags for the options that the library names: `delay=3` becomes --delay 3.
fn with_flags(message: &str) -> String {
    let command = Cli::command();
    let flags = command.get_subcommands().flat_map(clap::Command::get_arguments).filter_map(clap::Arg::get_long);
    flags.fold(message.to_owned(), |message, flag| {
        let option = format!("`{}=", flag.replace('-', "_"));
        let mut parts = message.split(&option);
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| match part.split_once('`') {
            Some(("", rest)) => format!("{text}--{flag}{rest}"),
            Some((value, rest)) => format!("{text}--{flag} {value}{rest}"),
            None => text + &option + part,
        })
    })
}
