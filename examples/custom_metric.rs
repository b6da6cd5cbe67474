//! The whole `limbic` command, with one more metric.
//!
//! ```text
//! cargo run --release --example custom_metric -- run mass-spring-damper --set metric.overload.rating=2
//! cargo run --release --example custom_metric -- montecarlo switching --set 'metrics=["overload", "cost_ratio"]'
//! ```

use limbic::actors::Registry;
use limbic::scenario::{Metric, RunResult, Sense};
use serde::{Deserialize, Serialize};

/// The share of the inputs that exceed a rating. Its fields are the keys of a scenario's [metric.overload].
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Overload {
    rating: f64,
}

impl Default for Overload {
    fn default() -> Self {
        Self { rating: 1.0 }
    }
}

impl Metric for Overload {
    fn sense(&self) -> Sense {
        Sense::Lower
    }

    fn value(&self, run: &RunResult) -> Option<f64> {
        let samples = run.learning.as_ref()?.samples().ok()?;
        let inputs = samples.inputs.flat();
        Some(inputs.iter().filter(|input| input.abs() > self.rating).count() as f64 / inputs.len() as f64)
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.register::<dyn Metric, Overload>("overload", "the share of inputs over a rating", |settings, context| {
        context.require(settings.rating > 0.0, "rating", "a number over 0")?;
        Ok(Box::new(*settings))
    });
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    register(&mut registry);
    limbic::cli::main(registry)
}
