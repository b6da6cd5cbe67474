//! How each command's result describes itself.
