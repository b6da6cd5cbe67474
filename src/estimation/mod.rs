//! Gains, models and Q-functions from samples.
