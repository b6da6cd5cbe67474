//! The errors of gains and weights, and whether their intervals hold.

use limbic::control::Plant;
use limbic::estimation::{Estimator, estimate_gain, estimate_model};
use limbic::linalg::Matrix;

use crate::world::*;

const TRANSIENTS: Recording = Recording { trials: 40, steps: 50, process: 0.0, motor: 0.1, sensor: 0.1, ..CLEAN };
const STEADY: Recording = Recording { trials: 1, steps: 2000, start: 0.0, process: 0.1, ..TRANSIENTS };
const SEEN: Recording = Recording { sees_noise: true, ..STEADY };

#[derive(Default)]
struct Tally {
    answered: f64,
    squares: f64,
    gain: Coverage,
    weights: Coverage,
}

impl Tally {
    fn of(name: &str, seeds: u64, recording: Recording, plant: impl Fn(u64) -> Plant, is_given: bool) -> Self {
        let mut tally = Self::default();
        for seed in 0..seeds {
            let plant = plant(seed);
            let gain = unit_gain(&plant);
            let outcome = infer_with(&recording.log(&plant, &gain, seed), is_given.then_some(&plant));
            let Ok(result) = outcome else {
                refusal(outcome);
                continue;
            };
            tally.answered += 1.0;
            tally.squares += result.main.gain.relative_error(&gain).powi(2);
            tally.gain.add(result.main.gain_low.flat(), gain.flat(), result.main.gain_high.flat());
            tally.weights.add_weights(&result, &Matrix::identity(plant.states()));
        }
        let (error, gain, weights) = (tally.error(), tally.gain.percent(), tally.weights.percent());
        println!(
            "{name}: {} of {seeds} answered, gain error {error:.1}%, coverage {gain:.1}% (gain), {weights:.1}% (weights)",
            tally.answered
        );
        tally
    }

    fn of_expert(name: &str, recording: Recording, is_given: bool) -> Self {
        Self::of(name, 300, recording, |_| power_system(), is_given)
    }

    fn error(&self) -> f64 {
        100.0 * (self.squares / self.answered).sqrt()
    }
}

#[test]
fn the_gain_is_right_whoever_saw_the_sensor_noise() {
    for (name, recording, limit) in [("transients", TRANSIENTS, 5.5), ("steady", STEADY, 7.5), ("seen", SEEN, 3.0)] {
        let tally = Tally::of_expert(name, recording, true);
        assert!(tally.answered >= 294.0 && tally.error() <= limit);
        assert!((89.0..=99.0).contains(&tally.gain.percent()) && tally.weights.percent() >= 89.0);
    }
}

#[test]
fn intervals_hold_under_correlated_or_coloured_sensor_noise() {
    for (name, recording) in [("transients", TRANSIENTS), ("steady", STEADY), ("seen", SEEN)] {
        let correlated =
            Tally::of_expert(&format!("{name}, correlated"), Recording { correlation: 0.5, ..recording }, true);
        let coloured = Tally::of_expert(&format!("{name}, coloured"), Recording { memory: 0.8, ..recording }, true);
        for tally in [correlated, coloured] {
            assert!(tally.answered >= 270.0 && tally.gain.percent() >= 85.0 && tally.weights.percent() >= 85.0);
        }
    }
}

#[test]
fn a_model_exposes_a_weak_correlation_between_sensors() {
    for correlation in [0.05, 0.2] {
        let name = format!("steady, correlated by {correlation}");
        let tally = Tally::of(&name, 150, Recording { correlation, ..STEADY }, |_| power_system(), true);
        assert!(tally.answered >= 145.0 && tally.error() <= 7.5 && tally.gain.percent() >= 89.0);
    }
}

#[test]
fn intervals_hold_under_faint_sensor_noise_and_under_clipping_that_noise_hides() {
    let faint = Recording { sensor: 0.02, motor: 0.02, ..STEADY };
    let clipped = |limit| Recording { limit, ..STEADY };
    for (name, recording) in [("faint", faint), ("clipped at 0.6", clipped(0.6))] {
        let tally = Tally::of(name, 100, recording, |_| power_system(), true);
        assert!(tally.answered >= 70.0 && tally.gain.percent() >= 85.0);
    }
    let refusals = (0..20).map(|seed| cause(infer_with(&clipped(0.4).expert_log(seed), Some(&power_system()))));
    assert!(refusals.filter(|cause| cause.to_string().contains("at a limit")).count() >= 8);
}

#[test]
fn a_model_that_is_a_little_off_does_not_bias_the_gain() {
    let (plant, gain, mut coverage) = (power_system(), unit_gain(&power_system()), Coverage::default());
    for seed in 0..150 {
        let mut random = Random::new(seed);
        let mut off =
            |m: &Matrix| Matrix::from_fn(m.rows(), m.cols(), |i, j| m[(i, j)] * (1.0 + 0.03 * random.normal()));
        if let Ok(result) = infer_with(&STEADY.expert_log(seed), Some(&Plant::discrete(off(&plant.a), off(&plant.b)))) {
            coverage.add(result.main.gain_low.flat(), gain.flat(), result.main.gain_high.flat());
        }
    }
    assert!(coverage.offered >= 4 * 140 && coverage.percent() >= 89.0, "{coverage:?}");
}

#[test]
fn without_a_model_correlated_or_coloured_sensor_noise_gives_intervals_that_hold_or_a_refusal() {
    let tally =
        |name: &str, recording| Tally::of(&format!("{name}, no model"), 150, recording, |_| power_system(), false);
    let correlated = |recording| Recording { correlation: 0.5, ..recording };
    let coloured = |recording| Recording { memory: 0.8, ..recording };
    for (name, recording, fewest) in [
        ("transients, correlated", correlated(TRANSIENTS), 125.0),
        ("transients, coloured", coloured(TRANSIENTS), 130.0),
        ("steady, coloured", coloured(STEADY), 75.0),
        ("seen, correlated", correlated(SEEN), 140.0),
        ("seen, coloured", coloured(SEEN), 140.0),
    ] {
        let tally = tally(name, recording);
        assert!(tally.answered >= fewest && tally.gain.percent() >= 85.0 && tally.weights.percent() >= 85.0);
    }
    assert_eq!(tally("steady, correlated", correlated(STEADY)).answered, 0.0);
}

#[test]
fn the_weights_intervals_include_the_identified_models_error() {
    let tally = Tally::of_expert("identified", CLEAN, false);
    assert!(tally.answered >= 294.0 && (90.0..=98.0).contains(&tally.weights.percent()));
}

#[test]
fn intervals_hold_on_short_logs_and_on_a_lone_transient() {
    let short = Recording { trials: 1, steps: 500, ..CLEAN };
    for (name, recording) in
        [("short", short), ("lone transient", Recording { start: 10.0, process: 0.01, motor: 0.01, ..short })]
    {
        let tally = Tally::of_expert(name, recording, true);
        assert!(tally.answered >= 290.0 && tally.gain.percent() >= 89.0 && tally.weights.percent() >= 89.0);
    }
}

#[test]
fn intervals_hold_on_random_plants_with_several_inputs() {
    for (n, m, seeds) in [(6, 2, 100), (20, 4, 20)] {
        let recording = Recording { sensor: 0.05, ..CLEAN };
        let tally =
            Tally::of(&format!("random {n}×{m}"), seeds, recording, |seed| Random::new(seed).plant(n, m), false);
        assert!(
            tally.answered >= 0.9 * seeds as f64 && tally.gain.percent() >= 90.0 && tally.weights.percent() >= 85.0
        );
    }
}

#[test]
fn only_least_squares_is_biased_by_a_loggers_noise() {
    let (plant, long) = (power_system(), Recording { steps: 100_000, motor: 0.3, ..STEADY });
    let samples = long.expert_log(0).samples;
    let error = |estimator| estimate_gain(&samples, estimator).unwrap().gain.relative_error(&unit_gain(&plant));
    assert!(
        error(Estimator::LeastSquares) > 0.25 && error(Estimator::Instrumental) < 0.08 && error(Estimator::Auto) < 0.02
    );
    let samples = Recording { sees_noise: true, ..long }.expert_log(0).samples;
    let error = |estimator| estimate_model(&samples, estimator).unwrap().plant.a.relative_error(&plant.a);
    assert!(
        error(Estimator::LeastSquares) > 0.15 && error(Estimator::Instrumental) < 0.08 && error(Estimator::Auto) < 0.02
    );
}

#[test]
fn noise_free_samples_give_exact_estimates() {
    let (plant, quiet) = (power_system(), Recording { trials: 2, steps: 10, process: 0.0, ..CLEAN });
    for estimator in [Estimator::Auto, Estimator::LeastSquares, Estimator::Instrumental] {
        let gain = estimate_gain(&Recording { motor: 0.0, ..quiet }.expert_log(0).samples, estimator).unwrap();
        assert!(gain.uncertainty.is_none() && gain.gain.relative_error(&unit_gain(&plant)) < 1e-12);
        let model = estimate_model(&quiet.expert_log(0).samples, estimator).unwrap();
        assert!(model.uncertainty.is_none() && model.plant.a.relative_error(&plant.a) < 1e-12);
    }
}
