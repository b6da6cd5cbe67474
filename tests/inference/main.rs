//! Estimation, the cost fit, and the `infer`, `learn` and `transfer` tasks, against plants and costs that are known.
//! With `--nocapture`, the statistical tests print the figures in `docs/methods-inference.md`.

mod coverage;
mod fit;
mod learn;
mod logs;
mod reference;
mod refusals;
mod transfer;
mod world;
