//! The forward problem.
