//! The scenarios and studies that are built into the binary.

use std::path::Path;

use crate::files::{Document, Format, InputError, Problem};

/// Files by name.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shipped {
    pub what: &'static str,
    folder: &'static str,
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! shipped {
    ($what:literal, $folder:literal: $($name:literal),*) => {
        Shipped { what: $what, folder: $folder, files: &[$(($name, include_str!(concat!("../../", $folder, "/", $name, ".toml")))),*] }
    };
}

pub(crate) const SCENARIOS: Shipped = shipped!(
    "scenario", "scenarios":
    "power-system-paper", "power-system", "mass-spring-damper-paper", "mass-spring-damper", "tracking", "quadrotor-fault",
    "switching-expert", "random-modes"
);

pub(crate) const STUDIES: Shipped = shipped!(
    "study", "scenarios/studies":
    "robustness", "paper-loop", "inference", "switching", "switching-noise", "random-plants", "faults", "unseen-mode", "ablation",
    "paper-ablation"
);

impl Shipped {
    /// The text of a built-in file, named alone or by its path in the source tree.
    pub fn find(&self, name: &str) -> Option<(&'static str, &'static str)> {
        let (folder, stem) =
            name.strip_suffix(".toml").unwrap_or(name).rsplit_once('/').unwrap_or(("", name.trim_end_matches(".toml")));
        self.files.iter().copied().find(|(known, _)| *known == stem && Path::new(self.folder).ends_with(folder))
    }

    /// The file at `name`, taken from `folder`, or else the built-in one of that name. `folder` is `None` for a name
    /// that a built-in file gives, which no file of the user's may shadow.
    pub fn open(&self, name: &str, folder: Option<&Path>) -> Result<Document, InputError> {
        let path = folder.map(|folder| folder.join(name));
        match (path, self.find(name)) {
            (Some(path), _) if path.is_file() => Document::read(path),
            (_, Some((name, text))) => Document::parse(name, text, Format::Toml),
            (Some(path), None) if name.contains(['/', '.']) => Document::read(path),
            _ => Err(InputError::new(name, self.unknown(name))),
        }
    }

    pub fn unknown(&self, name: &str) -> Problem {
        Problem::Unknown {
            what: self.what,
            name: name.to_owned(),
            known: self.files.iter().map(|(name, _)| name.to_string()).collect(),
        }
    }
}
