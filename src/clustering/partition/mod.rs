//! The modes in a finished log.
