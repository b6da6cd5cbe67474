//! The six roles.
