//! The cost behind a gain.
