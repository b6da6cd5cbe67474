//! Kinds that misbehave, registered as a downstream crate would.

use limbic::actors::{Clusterer, Neocortex, NoSettings, Noise, Registry};
use limbic::clustering::{Assignment, Filing, Transition};
use limbic::control::Cost;
use limbic::linalg::Matrix;
use limbic::runtime::{Fault, Status};

use super::*;

/// Panics at the given step.
struct Brittle(u64);

impl Clusterer for Brittle {
    fn observe(&mut self, _: &Transition) -> Result<Assignment, Fault> {
        self.0 = self.0.checked_sub(1).expect("it broke");
        Ok(Assignment::certain(0, Filing::AtReset))
    }
}

/// Its gain turns NaN with the first transition.
struct Poisoned(Matrix);

impl Neocortex for Poisoned {
    fn begin(&mut self, _: &Cost) -> Result<(), Fault> {
        Ok(())
    }

    fn gain(&self) -> Option<&Matrix> {
        Some(&self.0)
    }

    fn observe(&mut self, _: &Transition, _: &Assignment) -> Result<(), Fault> {
        self.0[(0, 0)] = f64::NAN;
        Ok(())
    }
}

fn loader() -> Loader {
    let mut registry = Registry::default();
    registry.register::<dyn Clusterer, NoSettings>("brittle", "", |_, _| Ok(Box::new(Brittle(12))));
    registry.register::<dyn Clusterer, NoSettings>("unlucky", "", |_, context| {
        let heads = |mut coin: Noise| coin.normal() > 0.0;
        Ok(Box::new(Brittle(if heads(context.noise("luck")) { 5 } else { u64::MAX })))
    });
    registry.register::<dyn Neocortex, NoSettings>("poisoned", "", |_, _| Ok(Box::new(Poisoned(Matrix::zeros(1, 2)))));
    Loader { registry, allow_process: false }
}

#[test]
fn every_way_of_going_wrong_names_actor_and_step() {
    let cases: [(_, &[&str], _, _, _, _); 6] = [
        ("mass-spring-damper", &["clusterer.kind=brittle"], Status::Failed, "clusterer", 12..13, "panicked: it broke"),
        ("mass-spring-damper", &["neocortex.kind=poisoned"], Status::Failed, "neocortex", 1..2, "NaN"),
        ("mass-spring-damper", &["neocortex.kind=fixed"], Status::Diverged, "plant", 300..600, "state_limit"),
        (
            "power-system-paper",
            &["striatum.initial_weight=0.001"],
            Status::Diverged,
            "neocortex",
            1..20_000,
            "no stabilising",
        ),
        ("power-system-paper", &["striatum.max_rounds=9"], Status::Stalled, "striatum", 9..10, "not settled"),
        (
            "power-system",
            &["neocortex.probe=none", "neocortex.steps=3"],
            Status::Failed,
            "neocortex",
            3..4,
            "too few rows",
        ),
    ];
    for (scenario, settings, status, actor, steps, cause) in cases {
        for executor in [Executor::Inline, Executor::Tokio] {
            let stop = run_with(&loader(), scenario, settings, executor)
                .stop
                .unwrap_or_else(|| panic!("{settings:?} ran to its end"));
            assert!(
                (stop.status, stop.actor) == (status, actor)
                    && steps.contains(&stop.step)
                    && stop.cause.contains(cause),
                "{stop:?}"
            );
        }
    }
}

#[test]
fn a_trial_that_panics_is_one_row_and_ranks_last() {
    let settings = overrides(&["trials=40", "clusterer.kind=unlucky", "neocortex.steps=50"]);
    let result =
        Study::load(&loader(), "switching", &settings).unwrap().run(&StudyOptions::default(), |_, _| {}).unwrap();
    let group = &result.groups[0];
    assert!((10..30).contains(&group.statuses["failed"]));
    assert_eq!(group.statuses["failed"] + group.statuses["completed"], 40);
    assert_eq!(quantiles(group, "cost_ratio").1, f64::INFINITY);
    assert!(result.worst.len() == 5 && result.worst.iter().all(|trial| trial.status == Status::Failed));
}
