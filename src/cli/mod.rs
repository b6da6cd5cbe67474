//! The command line.

mod analysis;
