//! The commands that list what is built in.

use std::fmt::Write;

use clap::{CommandFactory, Subcommand};
use serde_json::{Map, Value, json};

use crate::actors::Registry;
use crate::files::InputError;
use crate::report::print;
use crate::scenario::{SCENARIOS, STUDIES};
use crate::tasks::TaskError;

#[derive(Debug, Subcommand)]
pub(super) enum CatalogueCommand {
    /// List each role's kinds and the metrics, with their settings and defaults
    Kinds {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print a built-in scenario or study for editing, or list them all
    #[command(after_help = "Example:\n  limbic show power-system > mine.toml")]
    Show {
        /// Its name
        name: Option<String>,
    },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  limbic completions bash > ~/.local/share/bash-completion/completions/limbic")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl CatalogueCommand {
    pub fn execute(self, registry: &Registry) -> Result<(), TaskError> {
        print(&match self {
            Self::Kinds { json: true } => {
                let (kinds, metrics) = (Vec::from_iter(registry.kinds()), Vec::from_iter(registry.metrics()));
                format!("{:#}\n", json!({ "kinds": kinds, "metrics": metrics, "warnings": [] }))
            }
            Self::Kinds { json: false } => kinds(registry),
            Self::Show { name: None } => listing(),
            Self::Show { name: Some(name) } => match SCENARIOS.find(&name).or(STUDIES.find(&name)) {
                Some((_, text)) => text.to_owned(),
                None => {
                    return Err(TaskError::bad_input(InputError::new(
                        "show",
                        format!("nothing is called `{name}`\n\n{}", listing()),
                    )));
                }
            },
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut super::Cli::command(), "limbic", &mut script);
                String::from_utf8_lossy(&script).into_owned()
            }
        })
    }
}

fn listing() -> String {
    let mut text = String::new();
    for (heading, shipped) in
        [("Scenarios, for `limbic run`", SCENARIOS), ("\nStudies, for `limbic montecarlo`", STUDIES)]
    {
        let _ = writeln!(text, "{heading}");
        for (name, _) in shipped.files {
            let description = shipped.open(name, None).and_then(|document| document.get::<String>("description"));
            let _ = writeln!(text, "  {name:<26}{}", description.unwrap_or_default());
        }
    }
    text
}

fn kinds(registry: &Registry) -> String {
    let settings = |settings: &Map<String, Value>| {
        let setting =
            |(key, value): (&String, &Value)| if value.is_null() { key.clone() } else { format!("{key} = {value}") };
        let items: Vec<_> = settings.iter().map(setting).collect();
        items.chunks(4).map(|line| format!("{:19}{}\n", "", line.join(", "))).collect::<String>()
    };
    let mut text =
        "Each role's first kind is its default. A setting without a value is optional or has no fixed default.\n"
            .to_owned();
    let mut roles = Vec::new();
    for first in registry.kinds() {
        if roles.contains(&first.role) {
            continue;
        }
        roles.push(first.role);
        let _ = writeln!(text, "\n[{}]", first.role);
        for info in registry.kinds().filter(|info| info.role == first.role) {
            let _ = write!(text, "  {:<15}{}\n{}", info.kind, info.summary, settings(&info.settings));
        }
        if !first.shared_settings.is_empty() {
            let _ = write!(text, "  every kind also takes\n{}", settings(&first.shared_settings));
        }
    }
    text += "\nMetrics; the settings of one stand in [metric.NAME]\n";
    for info in registry.metrics() {
        let _ = write!(text, "  {:<19}{}\n{}", info.kind, info.summary, settings(&info.settings));
    }
    text
}
