//! How each command's result describes itself.

mod closed_loop;
mod lqr;
mod names;
mod run;
mod run_plots;
mod segment;
mod series;
mod study;
mod study_plots;
