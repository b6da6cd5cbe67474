//! Gains, plants and Q-functions estimated from recorded states and inputs.

mod samples;

pub use samples::Samples;
