//! How each command's result describes itself.

mod closed_loop;
mod lqr;
mod names;
mod segment;
mod series;
