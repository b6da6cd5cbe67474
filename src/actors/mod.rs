//! The six roles, the messages between them, and the registry of their kinds.
//!
//! Each role has one actor, which speaks the protocol, and one trait, which does the role's work. A *kind* implements
//! the trait. The actor hands it its inputs in a fixed order, so no kind can make a run depend on the executor.
//! To add a kind, implement a trait and [register](Registry::register) it.

mod clusterer;
mod context;
mod expert;
mod hippocampus;
mod messages;
mod neocortex;
mod noise;
mod plant;
mod registry;
mod sample_log;
mod striatum;

pub use clusterer::Clusterer;
pub(crate) use clusterer::{ClustererActor, Findings, Listener, Single};
pub use context::Context;
pub(crate) use context::Inlined;
pub use expert::Expert;
pub(crate) use expert::{ExpertActor, ExpertSettings};
pub use hippocampus::Hippocampus;
pub(crate) use hippocampus::HippocampusActor;
pub(crate) use messages::{ClustererInput, Envelope, NeocortexInput, PlantInput, StriatumInput};
pub use messages::{Policy, Proposal, Recollection, Truth};
pub use neocortex::{Critic, Neocortex};
pub(crate) use neocortex::{NeocortexActor, NeocortexSettings, Oracle, Probe, ProbeShape};
pub use noise::{Noise, Streams};
pub(crate) use plant::{Driver, Journal, PlantActor, PlantLinks, PlantSettings, Protocol, Reference, dispersed};
pub use plant::{Response, Simulator};
pub(crate) use registry::Factory;
pub use registry::{KindInfo, NoSettings, Registry, Role};
pub use striatum::{Evidence, Iterate, Striatum};
pub(crate) use striatum::{StriatumActor, StriatumSettings};
