//! The forward problem: plants, costs, and Riccati and Lyapunov solvers that return a verified answer or a reason.
//!
//! Throughout, u = −K·x and the cost is Σ γᵏ (x'S·x + 2x'N·u + u'R·u), or its integral in continuous time.

mod cost;
mod diagnosis;
mod doubling;
mod lyapunov;
mod plant;
mod q_function;
mod riccati;

pub use cost::Cost;
pub use lyapunov::Lyapunov;
pub use plant::{Domain, Plant};
pub use q_function::QFunction;
pub use riccati::{Lqr, RiccatiError, lqr};

/// The most states that any plant may have.
pub const MAX_STATES: usize = 500;

#[cfg(test)]
mod tests;
