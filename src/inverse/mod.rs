//! The inverse problem: the cost for which a gain is optimal, and what the gain can't tell about it.
//!
//! ```
//! use limbic::control::{Cost, Plant, lqr};
//! use limbic::inverse::{FitOptions, Observation, fit_cost};
//! use limbic::linalg::Matrix;
//!
//! let cart = Plant::discrete(Matrix::from([[1.0, 0.1], [0.0, 1.0]]), Matrix::column(&[0.005, 0.1]));
//! let hidden = Cost { state_weight: Matrix::from_diagonal(&[3.0, 0.5]), ..Cost::identity(2, 1) };
//! let gain = lqr(&cart, &hidden)?.gain;
//! let fit = fit_cost(&[Observation::exact(cart, gain)], &FitOptions::default())?;
//! assert!(fit.cost.state_weight.relative_error(&hidden.state_weight) < 1e-9);
//! assert!(fit.assess()?.free_directions.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assessment;
mod barrier;
mod cone;
mod family;
mod fit;
mod gradient;
mod identifiability;
mod problem;
mod slopes;

use serde::{Deserialize, Serialize};

pub use assessment::{Assessment, Bounds, OptimalityTest, Weights};
pub use fit::{CostFit, FitStep, fit_cost};
pub use gradient::{GradientRule, GradientStep, GradientUpdate};
use slopes::Optimum;

use crate::control::Plant;
use crate::estimation::Uncertainty;
use crate::linalg::{LinalgError, Matrix, triangle};

/// The most weights that one fit determines: a full S of 62 states.
pub const MAX_WEIGHTS: usize = 2000;

/// A gain, and the plant on which it was used.
#[derive(Debug, Clone, PartialEq)]
pub struct Observation {
    /// The plant, in the time domain in which the expert optimised.
    pub plant: Plant,
    /// K, for u = −K·x.
    pub gain: Matrix,
    /// The error of K; `None` if it is exact.
    pub gain_uncertainty: Option<Uncertainty>,
    /// The error of [A B]; `None` if it is exact.
    pub plant_uncertainty: Option<Uncertainty>,
}

impl Observation {
    /// A gain and a plant that are both known exactly.
    pub fn exact(plant: Plant, gain: impl Into<Matrix>) -> Self {
        Self { plant, gain: gain.into(), gain_uncertainty: None, plant_uncertainty: None }
    }
}

/// Which entries of the state weight are fitted; the others are zero.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Structure {
    /// One weight per state.
    #[default]
    Diagonal,
    /// One weight for all states.
    Scalar,
    /// Every entry.
    Full,
    /// The diagonal, and these pairs of states, counted from 0.
    Pattern(Vec<(usize, usize)>),
}

/// What is known of the input weight. An unknown one is found up to scale, and returned with trace m.
#[derive(Debug, Clone, PartialEq, Default)]
pub enum InputWeight {
    /// R = I.
    #[default]
    Identity,
    /// This positive definite R.
    Given(Matrix),
    /// Unknown, and diagonal.
    Diagonal,
    /// Unknown.
    Full,
}

/// What [`fit_cost`] assumes.
#[derive(Debug, Clone, PartialEq)]
pub struct FitOptions {
    /// The entries of S that are fitted.
    pub structure: Structure,
    /// What is known of R.
    pub input_weight: InputWeight,
    /// S⁰: where the gains leave S open, the fit stays near the multiple of S⁰ that suits them best.
    /// By default it stays near the best diagonal S.
    pub start: Option<Matrix>,
    /// The expert's γ, in (0, 1].
    pub discount: f64,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self { structure: Structure::default(), input_weight: InputWeight::default(), start: None, discount: 1.0 }
    }
}

impl FitOptions {
    /// Refuses options that do not suit a plant with `n` states and `m` inputs.
    pub(crate) fn check(&self, n: usize, m: usize) -> Result<(), InverseError> {
        require(self.discount > 0.0 && self.discount <= 1.0, "the discount must be in (0, 1]")?;
        let definite = |weight: &Matrix, size| weight.shape() == (size, size) && weight.is_positive_definite();
        let start_fits = self.start.as_ref().is_none_or(|start| definite(start, n));
        require(start_fits, "the starting state weight must be positive definite, with one row per state")?;
        let on_input = match &self.input_weight {
            InputWeight::Identity => 0,
            InputWeight::Given(weight) => {
                require(definite(weight, m), "the input weight must be positive definite, with one row per input")?;
                0
            }
            InputWeight::Diagonal => m,
            InputWeight::Full => triangle(m),
        };
        let on_state = match &self.structure {
            Structure::Scalar => 1,
            Structure::Diagonal => n,
            Structure::Full => triangle(n),
            Structure::Pattern(pairs) => {
                require(
                    pairs.iter().all(|&(i, j)| i.max(j) < n),
                    "the pattern names a state that the plant does not have",
                )?;
                n + pairs.len()
            }
        };
        if on_state + on_input > MAX_WEIGHTS { Err(InverseError::TooManyWeights(on_state + on_input)) } else { Ok(()) }
    }
}

fn require(holds: bool, fault: &'static str) -> Result<(), InverseError> {
    if holds { Ok(()) } else { Err(InverseError::Invalid(fault)) }
}

/// Why no cost was fitted.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum InverseError {
    /// An argument is malformed, in the way stated.
    #[error("{0}")]
    Invalid(&'static str),
    /// The structure has more than [`MAX_WEIGHTS`] weights.
    #[error("the cost has {0} weights, and the limit is {MAX_WEIGHTS}. Use a diagonal structure or a pattern")]
    TooManyWeights(usize),
    /// An optimal gain stabilises its plant, and this one does not.
    #[error(
        "the gain does not stabilise the model (closed-loop radius {radius:.4}), so it is optimal for no cost. \
         Check the sign (u = -K x), the order and units of the states, and that the model is this plant's"
    )]
    NotStabilising {
        /// Which observation, counted from 0.
        observation: usize,
        /// The spectral radius of its closed loop.
        radius: f64,
    },
    /// The problem is too ill-conditioned for double precision.
    #[error("the cost fit broke down, as {0}. Check that the model is controllable and its units are sensible")]
    Numerical(#[from] LinalgError),
}
