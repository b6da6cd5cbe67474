//! Control of a plant with unknown modes: a Q-function per mode, learnt online and blended by responsibility.

mod controller;
mod linear_fit;
mod memory;
mod prior;
mod q_learner;
mod task;

pub(crate) use controller::{Controller, Learner};
pub(crate) use q_learner::QLearner;
pub(crate) use task::ControlTask;
