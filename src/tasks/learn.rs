//! A controller from a log.
