//! The hippocampus: remembers the demonstration, and estimates the expert's gain in each mode.

mod actor;
mod measure;
mod recollection;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use actor::{Brief, HippocampusActor};
pub use recollection::{LeftOut, LogEvidence, Recollection};

use super::{NoSettings, Registry};
use crate::control::Plant;
use crate::estimation::{Estimator, Rows};
use crate::files::Log;
use crate::linalg::Matrix;
use crate::runtime::Fault;

/// The hippocampus's role.
pub trait Hippocampus: Send {
    /// The expert's gain in one mode. A fault leaves that mode out, and ends the run if no mode is left.
    fn recall(&mut self, demonstration: &Demonstration) -> Result<Recollection, Fault>;
}

/// What the expert did in one mode, in a log or in a simulation.
#[derive(Debug, Clone)]
pub struct Demonstration {
    /// The rows of all modes.
    pub log: Arc<Log>,
    /// The stretches of consecutive rows that are this mode's.
    pub runs: Vec<Range<usize>>,
    /// Where the plant comes from.
    pub plant: PlantSource,
    /// By how many steps the expert is said to react late. The states are then already those that it
    /// predicted over them.
    pub delay: usize,
    /// Whether anyone will read the figures that only describe the fit.
    is_reported: bool,
}

/// Where the striatum gets the expert's plant from.
#[derive(Debug, Clone)]
pub enum PlantSource {
    /// The user knows it.
    Given(GivenPlant),
    /// It must be identified from the demonstration.
    Demonstration,
    /// A neocortex explores it, or it has been identified already.
    Elsewhere,
}

impl PlantSource {
    /// The plant, if the user knows it.
    pub fn given(&self) -> Option<&GivenPlant> {
        if let Self::Given(given) = self { Some(given) } else { None }
    }
}

/// A plant that the user knows.
#[derive(Debug, Clone)]
pub struct GivenPlant {
    /// In the expert's time domain.
    pub for_expert: Plant,
    /// From row to row; `None` for a continuous plant and a log without a step.
    pub for_rows: Option<Plant>,
}

impl Demonstration {
    /// The mode's states and its inputs, one row per sample.
    pub fn stacked(&self) -> (Matrix, Matrix) {
        let rows: Vec<usize> = self.rows().indices().collect();
        (self.log.samples.states.select_rows(&rows), self.log.samples.inputs.select_rows(&rows))
    }

    fn rows(&self) -> Rows<'_> {
        Rows { samples: &self.log.samples, runs: &self.runs, kept: None }
    }
}

impl Hippocampus for Estimator {
    fn recall(&mut self, demonstration: &Demonstration) -> Result<Recollection, Fault> {
        Ok(measure::measure(demonstration, *self)?)
    }
}

pub(super) fn register(registry: &mut Registry) {
    for (kind, summary, estimator) in [
        ("auto", "works out the sensor noise and who saw it, and checks the law", Estimator::Auto),
        ("least-squares", "the first paper's; biased by noise that only the logger saw", Estimator::LeastSquares),
        ("instrumental", "earlier samples as instruments; unbiased, but imprecise", Estimator::Instrumental),
    ] {
        registry.register::<dyn Hippocampus, NoSettings>(kind, summary, move |_, context| {
            context.require_state()?;
            Ok(Box::new(estimator))
        });
    }
}
