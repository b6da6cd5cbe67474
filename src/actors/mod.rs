//! The six roles, the messages between them, and the registry of their kinds.
//!
//! Each role has one actor, which speaks the protocol, and one trait, which does the role's work. A *kind* implements
//! the trait. The actor hands it its inputs in a fixed order, so no kind can make a run depend on the executor.
//! To add a kind, implement a trait and [register](Registry::register) it.

mod clusterer;
mod context;
mod expert;
mod hippocampus;
mod identify;
mod messages;
mod neocortex;
mod noise;
mod plant;
mod refusal;
mod registry;
mod sample_log;
mod source;
mod striatum;
mod tape;

pub use clusterer::Clusterer;
pub(crate) use clusterer::{ClustererActor, Findings, Listener, Single};
pub use context::Context;
pub(crate) use context::Inlined;
pub use expert::Expert;
pub(crate) use expert::{ExpertActor, ExpertSettings};
pub(crate) use hippocampus::{Brief, HippocampusActor};
pub use hippocampus::{Demonstration, GivenPlant, Hippocampus, LeftOut, LogEvidence, PlantSource, Recollection};
pub(crate) use messages::{
    ClustererInput, Envelope, HippocampusInput, NeocortexInput, Percept, PlantInput, StriatumInput,
};
pub use messages::{Policy, Proposal, Protocol, Truth};
pub use neocortex::{BellmanCritic, Critic, MAX_Q_LEARNING_COLUMNS, Neocortex, Review, RiccatiCritic};
pub(crate) use neocortex::{Lesson, NeocortexActor, NeocortexSettings, Oracle, Probe, ProbeShape};
pub use noise::{Noise, Streams};
pub(crate) use plant::{
    Course, Driver, Expense, Journal, PlantActor, PlantLinks, PlantSettings, Reference, StepRecord, dispersed,
};
pub use plant::{RecordedStep, Response, Simulator};
pub use refusal::{Cause, Refusal};
pub(crate) use registry::{Factory, METRIC, defaults};
pub use registry::{KindInfo, NoSettings, Registry, Role};
pub(crate) use sample_log::SampleLog;
pub(crate) use source::SourceActor;
pub use striatum::{Evidence, Iterate, Striatum};
pub(crate) use striatum::{StriatumActor, StriatumSettings};
pub(crate) use tape::Tape;
