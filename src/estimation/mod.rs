//! Gains, plants and Q-functions estimated from recorded states and inputs.
//!
//! The estimators read the samples once, into second moments per block of rows. They iterate on the total, and take
//! their uncertainty from how the blocks disagree, which holds under autocorrelated and uneven noise.
//!
//! ```
//! use limbic::estimation::{Estimator, Samples, estimate_gain};
//! use limbic::linalg::Matrix;
//!
//! let states = Matrix::from_fn(30, 2, |k, i| ((i + 1) as f64 * k as f64).cos());
//! let gain = Matrix::from([[2.0, 0.5]]);
//! let inputs = -states.mul_t(&gain);
//! let estimate = estimate_gain(&Samples::single_run(states, inputs), Estimator::Auto)?;
//! assert!(estimate.gain.relative_error(&gain) < 1e-12);
//! # Ok::<(), limbic::estimation::EstimationError>(())
//! ```

mod consensus;
mod delay;
mod gain;
mod hidden_limit;
mod known_plant;
mod model;
mod moments;
mod projection;
mod q_jackknife;
mod q_learning;
mod regression;
mod samples;
mod selection;
mod sensor;
mod uncertainty;
mod validation;

use serde::{Deserialize, Serialize};

pub(crate) use delay::{Delay, predicted};
pub use gain::{GainEstimate, estimate_gain};
pub use model::{ModelEstimate, estimate_model};
pub(crate) use moments::Moments;
pub(crate) use projection::{FirstStage, regress};
pub(crate) use q_jackknife::QBlocks;
pub use q_learning::{QSolution, Reduction};
pub(crate) use samples::Rows;
pub use samples::Samples;
pub use selection::Exclusion;
pub(crate) use selection::Selection;
pub use sensor::SensorNoise;
pub use uncertainty::Uncertainty;
pub(crate) use uncertainty::{SIGNIFICANT, margins, p_value, p_value_within, quantile_95};
pub use validation::TrialTest;
pub(crate) use validation::{AffineLaw, held_out_error};

use crate::linalg::LinalgError;

/// How a gain or a plant is estimated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Estimator {
    /// Works out the sensor noise, and whether the controller saw it, from the samples.
    #[default]
    Auto,
    /// Ordinary least squares: biased by noise that only the logger saw.
    LeastSquares,
    /// Earlier samples as instruments: free of that bias for any white noise, but imprecise.
    Instrumental,
}

/// Why samples give no estimate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum EstimationError {
    /// There are not enough rows that have a successor.
    #[error("too few rows: {found} can be used, and at least {needed} are needed. Record for longer")]
    TooFewRows {
        /// The rows that can be used.
        found: usize,
        /// The fewest that would do.
        needed: usize,
    },
    /// This state, counted from 0, adds nothing to those before it.
    #[error("state {} is constant, or a combination of the states before it", .0 + 1)]
    DependentState(usize),
    /// This input, counted from 0, adds nothing to the states and the inputs before it.
    #[error("input {} has no excitation: it is constant, or follows from the states. Add a probe to it", .0 + 1)]
    UnexcitedInput(usize),
    /// The products of states and inputs do not determine a Q-function.
    #[error("the samples have too little excitation to determine a Q-function. Use a richer probe, or more samples")]
    UnexcitedQFunction,
    /// The Q-function has no minimum over the input, or the iteration does not settle.
    #[error("Q-learning found no gain: the learned Q-function has no minimum, or its iteration does not settle")]
    NoPolicy,
    /// The numbers are not finite, too large to square, or too nearly dependent for double precision.
    #[error(
        "the estimate broke down, as {0}: the samples are too large, or too nearly dependent on each other. \
         Record with more excitation, or leave out a state that follows from the others"
    )]
    Numerical(#[from] LinalgError),
}
