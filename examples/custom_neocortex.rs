//! The whole `limbic` command, with a neocortex that has no gain.
//!
//! ```text
//! cargo run --release --example custom_neocortex -- run mass-spring-damper \
//!     --set neocortex.kind=three-level --set neocortex.nominal=0 --set neocortex.steps=300
//! ```

use limbic::actors::{Neocortex, NoSettings, Registry};
use limbic::control::{Cost, Plant, lqr};
use limbic::linalg::{Matrix, Vector};
use limbic::runtime::Fault;

/// Drives actuators that are on, off or reversed: each input is the level nearest the nominal optimum.
struct ThreeLevel {
    nominal: Plant,
    optimum: Matrix,
}

impl Neocortex for ThreeLevel {
    fn begin(&mut self, cost: &Cost) -> Result<(), Fault> {
        self.optimum = lqr(&self.nominal, cost)?.gain;
        Ok(())
    }

    fn act(&mut self, _step: u64, observation: &[f64]) -> Result<Vector, Fault> {
        let wanted = self.optimum.apply(observation);
        Ok(Vector::from_fn(wanted.len(), |i| -wanted[i].round().clamp(-1.0, 1.0)))
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.register::<dyn Neocortex, NoSettings>("three-level", "inputs of -1, 0 or 1", |_, context| {
        context.require(context.reference.is_none(), "kind", "another kind to follow a reference")?;
        let nominal = context.nominal.ok_or_else(|| context.error("kind", "this kind needs a `nominal` model"))?;
        Ok(Box::new(ThreeLevel { nominal: nominal.plant.clone(), optimum: Matrix::default() }))
    });
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    register(&mut registry);
    limbic::cli::main(registry)
}
