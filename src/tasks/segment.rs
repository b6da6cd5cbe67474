//! The modes in a log.
