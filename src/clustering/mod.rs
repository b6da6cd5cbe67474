//! Finding a plant's modes: sample by sample with the two ARTs, or in a finished log.
//!
//! Notation: z = [x; u] has p = n + m entries, and a sample w = [x; u; x'] has d = 2n + m.

mod assignment;
mod delay_art;
mod evidence;
mod labels;
mod mode_art;
mod open_segment;
pub mod partition;
mod windows;

pub use assignment::{Assignment, Filing, KnownModel, ModeEvent, ModeId, Responsibilities, Transition};
pub use delay_art::{DelayArt, DelayArtSettings};
pub(crate) use evidence::SampleSize;
pub use labels::{Labels, Stretch};
pub use mode_art::{ModeArt, ModeArtSettings};
pub(crate) use open_segment::OpenSegment;
