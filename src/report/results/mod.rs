//! How each command's result describes itself.

mod closed_loop;
mod infer;
mod infer_plots;
mod intervals;
mod learn;
mod lqr;
mod names;
mod run;
mod run_plots;
mod segment;
mod series;
mod study;
mod study_plots;
mod transfer;
