//! Actors and executors.
