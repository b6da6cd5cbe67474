//! The whole `limbic` command, with one more kind of clusterer.
//!
//! ```text
//! cargo run --release --example custom_clusterer -- run mass-spring-damper --set clusterer.kind=timer
//! cargo run --release --example custom_clusterer -- montecarlo ablation --set 'grid.clusterer.kind=["single", "timer"]'
//! ```

use limbic::actors::{Clusterer, Registry};
use limbic::clustering::{Assignment, Filing, ModeEvent, ModeId, Transition};
use limbic::runtime::Fault;
use serde::{Deserialize, Serialize};

/// The keys that a scenario's [clusterer] may hold for this kind.
#[derive(Serialize, Deserialize)]
struct Settings {
    period: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { period: 100 }
    }
}

/// Starts a new mode every `period` steps, whatever the plant does.
struct Timer {
    period: u64,
    age: u64,
    mode: ModeId,
}

impl Clusterer for Timer {
    fn observe(&mut self, _transition: &Transition) -> Result<Assignment, Fault> {
        let mut events = Vec::new();
        if self.age == self.period {
            tracing::info!(target: "limbic::clusterer", mode = self.mode, "reset: the time is up");
            // This transition starts the next segment, and all before it belong to the old mode.
            events.push(ModeEvent::Reset { recent: 1, guard: 0, mode: Some(self.mode) });
            (self.age, self.mode) = (0, self.mode + 1);
        }
        self.age += 1;
        Ok(Assignment { events, ..Assignment::certain(self.mode, Filing::AtReset) })
    }
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register::<dyn Clusterer, Settings>("timer", "a new mode at a fixed period", |settings, context| {
        context.require(settings.period > 0, "period", "1 step or more")?;
        Ok(Box::new(Timer { period: settings.period, age: 0, mode: 0 }))
    });
    limbic::cli::main(registry)
}
