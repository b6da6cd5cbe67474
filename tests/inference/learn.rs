//! A controller from a log alone.

use limbic::control::{Cost, Plant, lqr};
use limbic::files::{Log, Model};
use limbic::linalg::Matrix;
use limbic::tasks::infer::Cause;
use limbic::tasks::learn::{LearnOptions, LearnResult, Method, learn};

use crate::world::*;

fn by(method: Method, log: &Log) -> Result<LearnResult, limbic::tasks::TaskError> {
    learn(log, None, &LearnOptions { method })
}

/// A random plant, and a probing log on it: in open loop if it is stable and the seed is even.
fn probing(seed: u64, recording: Recording) -> (Plant, Log) {
    let plant = if seed.is_multiple_of(5) {
        power_system()
    } else {
        Random::new(seed).plant(2 + seed as usize % 5, 1 + seed as usize % 3 / 2)
    };
    let is_open = seed.is_multiple_of(2) && plant.a.spectral_radius() < 1.0;
    let gain = if is_open { Matrix::zeros(plant.inputs(), plant.states()) } else { unit_gain(&plant) };
    let recording =
        Recording { sees_noise: seed % 4 == 1, motor_memory: if seed % 7 < 2 { 0.8 } else { 0.0 }, ..recording };
    (plant.clone(), recording.log(&plant, &gain, seed))
}

#[test]
fn returned_gains_stabilise_and_well_excited_logs_are_accepted() {
    let rich = Recording { trials: 1, steps: 2000, motor: 1.0, sensor: 0.1, ..CLEAN };
    let cases = [
        ("well excited", rich, Method::Model, 285),
        ("short", Recording { steps: 100, motor: 0.3, ..rich }, Method::Model, 100),
        ("faint", Recording { steps: 500, motor: 0.05, ..rich }, Method::Model, 10),
        ("q-learning", rich, Method::QLearning, 240),
    ];
    for (name, recording, method, fewest) in cases {
        let (mut regrets, mut coverage) = (Vec::new(), Coverage::default());
        for seed in 0..300 {
            let (plant, log) = probing(seed, recording);
            let Ok(result) = by(method, &log) else { continue };
            let cost = Cost::identity(plant.states(), plant.inputs());
            let best = lqr(&plant, &cost).unwrap();
            regrets.push(100.0 * cost.regret(&plant, &result.gain, &best.kernel));
            coverage.add(result.gain_low.flat(), best.gain.flat(), result.gain_high.flat());
        }
        let (returned, unstable) = (regrets.len(), regrets.iter().filter(|regret| regret.is_infinite()).count());
        let (median, covered) = (quantile(&mut regrets, 0.5), coverage.percent());
        println!(
            "learn, {name}: {returned} of 300 returned, {unstable} unstable, median regret {median:.2}%, coverage {covered:.1}%"
        );
        assert!(returned >= fewest && 100 * unstable <= returned && covered >= 85.0);
    }
}

#[test]
fn both_methods_are_exact_without_noise_and_find_where_the_plant_rests() {
    let (plant, mut log) = probing(2, Recording { trials: 1, steps: 200, motor: 1.0, process: 0.0, ..CLEAN });
    edited(&mut log).states.flat_mut().iter_mut().for_each(|x| *x += 20.0);
    edited(&mut log).inputs.flat_mut().iter_mut().for_each(|u| *u -= 3.0);
    for method in [Method::Model, Method::QLearning] {
        let result = by(method, &log).unwrap();
        assert!(result.gain.relative_error(&unit_gain(&plant)) < 1e-7);
        let centred = |values: &[f64], by: f64| Matrix::from_fn(values.len(), 1, |i, _| values[i] - by);
        let (x, u) = (centred(&result.state_offset, 20.0), centred(&result.input_offset, -3.0));
        assert!((&plant.a * &x + &plant.b * u - &x).norm() < 1e-8);
        let model = Model::from_document(&printed(&result)).unwrap();
        assert!(
            limbic::tasks::lqr::lqr(&model, Some(&as_cost(&result))).unwrap().gain.relative_error(&result.gain) < 1e-7
        );
    }
}

#[test]
fn too_little_excitation_and_an_unproven_gain_are_refused() {
    for sensor in [0.0, 0.1] {
        let log = Recording { motor: 0.0, sensor, ..CLEAN }.expert_log(0);
        assert_eq!(cause(by(Method::Model, &log)), Cause::Unexcited("u1".into()));
    }
    // The input barely reaches the second state, which wanders.
    let plant = Plant::discrete(Matrix::from([[0.5, 0.0], [0.0, 1.0]]), Matrix::column(&[1.0, 0.001]));
    let log = Recording { trials: 1, steps: 300, ..CLEAN }.log(&plant, &Matrix::zeros(1, 2), 0);
    assert!(matches!(cause(by(Method::Model, &log)), Cause::NotShownStable(_)));
}

#[test]
fn a_short_clean_log_of_a_violent_plant_gives_its_gain() {
    let mut answered = 0;
    for seed in 0..300 {
        let tame = Random::new(seed).plant(6, 1);
        let plant = Plant { a: &tame.a * 2.2, ..tame };
        let gain = unit_gain(&plant);
        let log = Recording { trials: 1, steps: 41, process: 0.0, motor: 0.01, ..CLEAN }.log(&plant, &gain, seed);
        match learn(&log, None, &LearnOptions::default()) {
            Ok(result) => answered += usize::from(result.gain.relative_error(&gain) < 1e-3),
            refused => assert!(!cause(refused).to_string().contains("broke down"), "seed {seed}"),
        }
    }
    assert!(answered >= 270, "{answered}");
}

#[test]
fn two_states_that_move_almost_alike_give_their_gain() {
    let plant = Plant::discrete(Matrix::from_diagonal(&[0.9, 0.8999]), Matrix::column(&[1.0, 1.0001]));
    let recording = Recording { trials: 1, steps: 100, start: 0.0, process: 0.0, motor: 1.0, ..CLEAN };
    for seed in 0..20 {
        let result = by(Method::Model, &recording.log(&plant, &Matrix::from([[0.3, 0.2]]), seed)).unwrap();
        assert!(result.gain.relative_error(&unit_gain(&plant)) < 1e-3, "seed {seed}");
    }
}
