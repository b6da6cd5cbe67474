//! Learning-based linear-quadratic control: infer the cost behind an expert's behaviour, carry it to new plants, and
//! control plants that switch between unknown modes.
//!
//! Throughout, u = −K·x and the cost is Σ γᵏ (x'S·x + 2x'N·u + u'R·u).
//!
//! | To | Start at |
//! |---|---|
//! | solve a Riccati equation, or a least-squares problem | [`control::lqr`], [`linalg::least_squares`] |
//! | find the cost behind a gain | [`inverse::fit_cost`] |
//! | do what a command does | [`tasks`], then [`report::Report`] |
//! | run a scenario or a study | [`scenario::Loader`], [`study::Study`] |
//! | swap in an actor of your own | [`actors::Registry`], [`cli::main`] |
//!
//! ```
//! use limbic::control::{Cost, Plant, lqr};
//! use limbic::inverse::{FitOptions, Observation, fit_cost};
//! use limbic::linalg::Matrix;
//!
//! let cart = |mass: f64| Plant::discrete([[1.0, 0.1], [0.0, 1.0]].into(), Matrix::column(&[0.005, 0.1]) * mass.recip());
//! let hidden = Cost { state_weight: Matrix::from_diagonal(&[3.0, 0.5]), ..Cost::identity(2, 1) };
//! let observed = Observation::exact(cart(1.0), lqr(&cart(1.0), &hidden)?.gain);
//!
//! // The cost behind the light cart's gain gives the right gain for a heavy one.
//! let inferred = fit_cost(&[observed], &FitOptions::default())?.cost;
//! assert!(lqr(&cart(5.0), &inferred)?.gain.relative_error(&lqr(&cart(5.0), &hidden)?.gain) < 1e-8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod actors;
pub mod adaptive;
#[cfg(feature = "cli")]
pub mod cli;
pub mod clustering;
pub mod control;
pub mod estimation;
pub mod files;
pub mod inverse;
pub mod linalg;
#[cfg(feature = "reports")]
pub mod report;
pub mod runtime;
pub mod scenario;
pub mod study;
pub mod tasks;

pub use ndarray;
