//! Finding modes.

pub mod partition;
