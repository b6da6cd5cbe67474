//! Linear plants.

use serde::{Deserialize, Serialize};

use crate::linalg::{AsMatrix, Dims, LinalgError, Matrix, Size, by_size};

/// Whether time moves in steps or continuously.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Domain {
    /// x' = A·x + B·u is the next state.
    #[default]
    Discrete,
    /// A·x + B·u is the state's derivative.
    Continuous,
}

/// A linear plant with n states and m inputs.
#[derive(Debug, Clone, PartialEq)]
pub struct Plant {
    /// A, n×n.
    pub a: Matrix,
    /// B, n×m.
    pub b: Matrix,
    /// How A·x + B·u is read.
    pub domain: Domain,
}

impl Plant {
    /// A plant from matrices, arrays or views.
    pub fn new(a: impl Into<Matrix>, b: impl Into<Matrix>, domain: Domain) -> Self {
        Self { a: a.into(), b: b.into(), domain }
    }

    /// A discrete-time plant. [`new`](Self::new) also takes arrays.
    pub fn discrete(a: Matrix, b: Matrix) -> Self {
        Self { a, b, domain: Domain::Discrete }
    }

    /// The discrete-time plant with Θ = [A B].
    pub(crate) fn from_theta(theta: &Matrix) -> Self {
        let n = theta.rows();
        Self::discrete(theta.block(0..n, 0..n), theta.block(0..n, n..theta.cols()))
    }

    /// Θ = [A B].
    pub(crate) fn theta(&self) -> Matrix {
        self.a.beside(&self.b)
    }

    /// n.
    pub fn states(&self) -> usize {
        self.a.rows()
    }

    /// m.
    pub fn inputs(&self) -> usize {
        self.b.cols()
    }

    /// A − B·K.
    pub fn closed_loop(&self, gain: &impl AsMatrix) -> Matrix {
        &self.a - &self.b * &*gain.as_matrix()
    }

    /// Whether u = −K·x makes the plant asymptotically stable.
    pub fn is_stabilised_by(&self, gain: &impl AsMatrix) -> bool {
        self.slowness(&gain.as_matrix()).is_some()
    }

    /// log₂ of the steps that the loop takes to shrink every state; `None` if it never does. In continuous time a
    /// step is the loop's own mean time constant.
    pub(super) fn slowness(&self, gain: &Matrix) -> Option<i32> {
        match self.domain {
            Domain::Discrete => by_size!(self.b.shape(), |size| {
                let Dims { n, m, .. } = size.dims();
                (self.a.sized(n, n) - self.b.sized(n, m) * gain.sized(m, n)).squarings_to_contract()
            }),
            Domain::Continuous => super::lyapunov::cayley(&self.closed_loop(gain)).ok()?.0.squarings_to_contract(),
        }
    }

    /// The spectral radius of A − B·K; in continuous time, that of e^(A − B·K), the decay over one unit of time.
    /// The loop is stable when it is under 1.
    pub fn closed_loop_radius(&self, gain: &impl AsMatrix) -> f64 {
        let f = self.closed_loop(gain);
        match self.domain {
            Domain::Discrete => f.spectral_radius(),
            Domain::Continuous => {
                f.eigenvalues().map_or(f64::INFINITY, |values| values.iter().map(|v| v.0.exp()).fold(0.0, f64::max))
            }
        }
    }

    /// A continuous-time plant sampled by zero-order hold; a discrete-time one unchanged.
    pub fn sampled(&self, dt: f64) -> Result<Self, LinalgError> {
        if self.domain == Domain::Discrete {
            return Ok(self.clone());
        }
        let (n, size) = (self.states(), self.states() + self.inputs());
        let generator = self.theta().above(&Matrix::zeros(self.inputs(), size));
        Ok(Self::from_theta(&(generator * dt).exp()?.block(0..n, 0..size)))
    }

    /// The plant whose undiscounted problem is this plant's discounted one. In continuous time γ is per unit of time.
    pub(crate) fn discounted(&self, discount: f64) -> std::borrow::Cow<'_, Self> {
        use std::borrow::Cow;
        match self.domain {
            _ if discount == 1.0 => Cow::Borrowed(self),
            Domain::Discrete => Cow::Owned(Self::discrete(&self.a * discount.sqrt(), &self.b * discount.sqrt())),
            Domain::Continuous => {
                Cow::Owned(Self { a: self.a.clone().plus_identity(discount.ln() / 2.0), ..self.clone() })
            }
        }
    }
}
