//! Control of a plant with unknown modes: a Q-function per mode, learnt online and blended by responsibility.

mod controller;
mod linear_fit;
mod memory;
mod prior;
mod q_learner;
mod task;

pub use controller::{Controller, Learner};
pub use q_learner::QLearner;
pub use task::ControlTask;
