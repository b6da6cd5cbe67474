//! The cost behind a log or a gain.
