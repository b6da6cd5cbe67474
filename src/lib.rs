//! Learning-based linear-quadratic control.

pub mod actors;
mod adaptive;
pub mod cli;
pub mod clustering;
pub mod control;
pub mod estimation;
pub mod files;
pub mod inverse;
pub mod linalg;
pub mod report;
pub mod runtime;
pub mod scenario;
pub mod study;
pub mod tasks;
