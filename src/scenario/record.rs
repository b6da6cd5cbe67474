//! The steps of a run, for plots, files and metrics.

use std::io;
use std::sync::Arc;

use super::Labelling;
use super::wiring::Phase;
use crate::actors::{RecordedStep, SampleLog, StepRecord, Tape};
use crate::clustering::ModeId;
use crate::estimation::Samples;

/// Every step of one plant. Reading it can fail only if it was [spilt](super::RunOptions::spill) to a disk.
#[derive(Debug, Clone)]
pub struct PhaseRecord {
    /// Each step's mode.
    pub modes: Arc<Labelling>,
    pub(crate) steps: StepRecord,
    responsibilities: Tape,
}

impl PhaseRecord {
    pub(super) fn of(Phase { journal, modes, responsibilities, .. }: Phase) -> Option<Self> {
        Some(Self { modes, steps: journal.record?, responsibilities: responsibilities.unwrap_or_default() })
    }

    /// The steps, one at a time.
    pub fn steps(&self) -> impl Iterator<Item = io::Result<RecordedStep>> {
        self.steps.read()
    }

    /// The measured states and the applied inputs, whole, with one run per trial.
    pub fn samples(&self) -> io::Result<Samples> {
        let mut log = SampleLog::default();
        self.steps()
            .try_for_each(|step| step.map(|step| log.push_row(step.state(), step.input(), step.starts_trial())))?;
        Ok(log.into_samples())
    }

    /// (step, mode, weight) of each responsibility over 1%, by step.
    pub fn responsibilities(&self) -> impl Iterator<Item = io::Result<(u64, ModeId, f64)>> {
        self.responsibilities.read().map(|row| row.map(|row| (row[0] as u64, row[1] as ModeId, row[2])))
    }
}
