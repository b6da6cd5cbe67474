//! Logs as they come: clipped, offset, late, under several controllers or on several plants.

use limbic::control::{Cost, Plant};
use limbic::estimation::Exclusion;
use limbic::files::{Log, Model};
use limbic::inverse::Structure;
use limbic::linalg::Matrix;
use limbic::tasks::infer::{Cause, InferOptions, InferResult, infer};

use crate::world::*;

fn gain_error(log: &Log) -> (f64, InferResult) {
    let result = infer_with(log, Some(&power_system())).unwrap();
    (result.main.gain.relative_error(&unit_gain(&power_system())), result)
}

#[test]
fn clipped_rows_are_left_out_with_noise_before_or_after_the_limit() {
    let clipped = Recording { trials: 1, steps: 4000, start: 0.0, motor: 0.0, limit: 0.43, ..CLEAN };
    let logged = Recording { input_sensor: 0.015, ..clipped };
    let share = clipped.expert_log(0).samples.inputs.flat().iter().filter(|u| u.abs() == 0.43).count() as f64 / 4000.0;
    assert!((0.11..0.16).contains(&share), "{share}");
    for (name, recording) in [("none", clipped), ("logged", logged), ("motor", Recording { motor: 0.015, ..clipped })] {
        let mut errors: Vec<f64> = (0..50).map(|seed| gain_error(&recording.expert_log(seed)).0).collect();
        let (median, worst) = (quantile(&mut errors, 0.5), errors[49]);
        println!("clipped, noise {name}: gain error {:.2}% (median), {:.2}% (worst)", 100.0 * median, 100.0 * worst);
        assert!(worst < 0.01);
    }
    assert!(gain_error(&logged.expert_log(0)).1.warnings[0].contains("rows were left out"));
}

#[test]
fn nothing_is_left_out_of_plain_logs() {
    let far = Recording { trials: 40, steps: 50, start: 10.0, sensor: 0.1, ..CLEAN };
    for seed in 0..40 {
        for recording in [CLEAN, far, Recording { process: 0.0, motor: 0.0, sensor: 0.0, ..far }] {
            assert_eq!(gain_error(&recording.expert_log(seed)).1.left_out, []);
        }
    }
}

#[test]
fn another_controller_an_idle_phase_and_glitches_are_left_out() {
    let (plant, quiet) = (power_system(), Recording { trials: 1, steps: 1500, motor: 0.005, ..CLEAN });
    let other = Recording { steps: 2000, motor: 0.3, ..quiet }.log(&plant, &(unit_gain(&plant) * 0.4), 1);
    let idle = Recording { steps: 300, motor: 0.0, process: 0.001, ..quiet }.log(&plant, &Matrix::zeros(1, 4), 2);
    let (error, result) = gain_error(&joined(&[idle, other, quiet.expert_log(3)]));
    assert!(error < 0.005 && result.left_out.iter().all(|rows| rows.end <= 2300 || rows.end - rows.start == 1));
    assert_eq!((result.left_out[0].end, result.left_out[0].reason), (300, Exclusion::HeldInput));

    let mut log = CLEAN.expert_log(0);
    edited(&mut log).states[(1234, 1)] = 999.0;
    let (error, result) = gain_error(&log);
    assert!(error < 0.05 && result.left_out.len() == 1 && result.left_out[0].start == 1234);
}

#[test]
fn a_row_under_another_law_is_left_out_also_if_it_has_the_greatest_input() {
    for (motor, outliers) in [(0.0, &[30.0][..]), (0.03, &[2.0, 0.12, -0.12, 0.12, -0.12, 0.2, -0.2][..])] {
        for seed in 0..20 {
            let mut log = Recording { trials: 1, steps: 120, start: 0.0, motor, ..CLEAN }.expert_log(seed);
            (40..).zip(outliers).for_each(|(k, extra)| edited(&mut log).inputs[(k, 0)] += extra);
            let result = infer_with(&log, Some(&power_system())).unwrap();
            assert!(result.left_out.iter().any(|rows| (rows.start..rows.end).contains(&40)), "{motor}, seed {seed}");
        }
    }
}

#[test]
fn noise_free_logs_that_were_saved_with_few_digits_give_their_gain() {
    let quiet = Recording { process: 0.0, motor: 0.0, ..CLEAN };
    let formats: [fn(f64) -> String; 4] =
        [|x| format!("{x:.4}"), |x| format!("{x:.8}"), |x| format!("{x:.5e}"), |x| format!("{x:.9e}")];
    for (index, format) in formats.into_iter().enumerate() {
        for (trials, steps, seed) in [(1, 400), (5, 30), (10, 300), (2, 3000)]
            .into_iter()
            .flat_map(|(t, s)| (0..10).map(move |seed| (t, s, seed)))
        {
            let mut log = Recording { trials, steps, ..quiet }.expert_log(seed);
            let samples = edited(&mut log);
            let values = samples.states.flat_mut().iter_mut().chain(samples.inputs.flat_mut());
            values.for_each(|value| *value = format(*value).parse().unwrap());
            let error = infer_with(&log, Some(&power_system()))
                .map(|result| result.main.gain.relative_error(&unit_gain(&power_system())));
            assert!(
                error.as_ref().is_ok_and(|&error| error < 0.01),
                "format {index}, {trials} trials, seed {seed}: {error:?}"
            );
        }
    }
}

#[test]
fn set_points_and_units_change_nothing() {
    let log = Recording { sensor: 0.05, ..CLEAN }.expert_log(0);
    let (units, mut moved) = ([1e3, 1.0, 1e-3, 30.0], log.clone());
    edited(&mut moved).states =
        Matrix::from_fn(5000, 4, |k, i| (log.samples.states[(k, i)] + [3.0, -1e3, 0.0, 7.0][i]) * units[i]);
    edited(&mut moved).inputs = Matrix::from_fn(5000, 1, |k, _| log.samples.inputs[(k, 0)] + 40.0);
    let [plain, moved] = [log, moved].map(|log| infer_with(&log, None).unwrap());
    let to = Matrix::from_diagonal(&units);
    assert!((&moved.main.gain * &to).relative_error(&plain.main.gain) < 1e-8);
    assert!(moved.state_weight.congruence(&to).relative_error(&plain.state_weight) < 1e-6);
}

#[test]
fn a_delay_that_was_not_given_is_named() {
    let late = Recording { delay: 3, ..CLEAN };
    let cases = [
        ("predicting", late, 1.0),
        ("predicting, sensor noise", Recording { sensor: 0.05, ..late }, 1.0),
        ("predicting, no motor noise", Recording { motor: 0.0, ..late }, 1.0),
        ("predicting, much sensor noise", Recording { sensor: 0.1, motor: 0.1, ..late }, 1.0),
        ("not predicting", Recording { predicts: false, ..late }, 0.2),
        ("not predicting, sensor noise", Recording { predicts: false, sensor: 0.05, ..late }, 0.2),
    ];
    for (name, recording, effort) in cases {
        let plant = power_system();
        let gain = unit_gain(&plant) * effort;
        let causes = (0..30).map(|seed| cause(infer_with(&recording.log(&plant, &gain, seed), Some(&plant))));
        let named: Vec<_> = causes.collect();
        assert!(named.iter().all(|cause| *cause == Cause::Delay(3)), "{name}: {named:?}");
    }
}

#[test]
fn a_given_delay_is_predicted_over() {
    let options = InferOptions { delay: 3, ..Default::default() };
    for model in [Some(Model::new(power_system())), None] {
        let mut coverage = Coverage::default();
        for seed in 0..100 {
            let Ok(result) = infer(Some(&Recording { delay: 3, ..CLEAN }.expert_log(seed)), model.as_ref(), &options)
            else {
                assert!(model.is_none(), "seed {seed}");
                continue;
            };
            coverage.add_weights(&result, &Matrix::identity(4));
        }
        println!("delay given, model given {}: {coverage:?}", model.is_some());
        assert!(coverage.offered >= 4 * 90 && coverage.percent() >= 89.0);
    }
}

#[test]
fn trials_with_different_gains_are_told_apart_from_trials_with_one() {
    let (plant, few) = (power_system(), Recording { trials: 3, steps: 1000, sensor: 0.02, ..CLEAN });
    let shares = |log: &Log| match infer_with(log, Some(&plant)) {
        Ok(result) => result.main.log.unwrap().trials.unwrap().share_one_gain,
        refused => {
            assert!(matches!(cause(refused), Cause::DifferentTrials(_)));
            false
        }
    };
    assert!((0..50).filter(|&seed| shares(&few.expert_log(seed))).count() >= 49);
    let softer = unit_gain(&plant) * 0.85;
    assert!((0..10).all(|seed| !shares(&joined(&[few.expert_log(seed), few.log(&plant, &softer, seed + 50)]))));
    let unlike = joined(&[few.expert_log(0), few.log(&plant, &(unit_gain(&plant) * 0.4), 1)]);
    assert_eq!(cause(infer_with(&unlike, Some(&plant))), Cause::DifferentTrials(6));
}

#[test]
fn held_out_error_is_the_motor_noises_share_and_a_wrong_model_is_flagged() {
    let log = CLEAN.expert_log(0);
    let (result, spread) = (gain_error(&log).1, log.samples.inputs.norm() / 5000_f64.sqrt());
    assert!((result.main.log.unwrap().held_out_error.unwrap() * spread / CLEAN.motor - 1.0).abs() < 0.05);
    assert!(!result.warnings.concat().contains("contradicts"));
    let wrong = Plant { b: power_system().b * 1.3, ..power_system() };
    assert!(infer_with(&log, Some(&wrong)).unwrap().warnings[0].contains("contradicts the model"));
}

#[test]
fn an_expert_who_is_not_optimal_gets_no_intervals() {
    let plant = Random::new(0).plant(4, 2);
    let gain = unit_gain(&plant) + Random::new(1).matrix(2, 4) * 0.1;
    let result = infer_with(&CLEAN.log(&plant, &gain, 0), Some(&plant)).unwrap();
    assert!(result.optimality.p_value.unwrap() < 1e-6 && result.optimality.degrees_of_freedom == 4);
    assert!(result.state_weight_high[(0, 0)].is_infinite() && result.warnings[0].contains("does not explain"));
}

fn infer_modes(plants: &[Plant], cost: &Cost, recording: Recording) -> InferResult {
    let logs: Vec<Log> =
        plants.iter().zip(0..).map(|(plant, seed)| recording.log(plant, &optimal_gain(plant, cost), seed)).collect();
    infer(Some(&joined(&logs)), None, &InferOptions { modes: true, structure: Structure::Full, ..Default::default() })
        .unwrap()
}

#[test]
fn modes_share_one_cost() {
    let mut regrets = Vec::new();
    for seed in 0..20 {
        let mut random = Random::new(seed);
        let cost = Cost { state_weight: random.definite(4), ..Cost::identity(4, 2) };
        let plants: Vec<Plant> = (0..5).map(|_| random.plant(4, 2)).collect();
        let result = infer_modes(&plants, &cost, Recording { trials: 1, steps: 1000, motor: 0.1, ..CLEAN });
        assert_eq!((result.mode_count, result.free_directions.unwrap()), (Some(5), 0));
        let unseen = random.plant(4, 2);
        let gain = optimal_gain(&unseen, &Cost { state_weight: result.state_weight.clone(), ..cost.clone() });
        regrets.push(cost.regret(&unseen, &gain, &limbic::control::lqr(&unseen, &cost).unwrap().kernel));
    }
    println!("five modes: median regret on a sixth {:.3}%", 100.0 * quantile(&mut regrets, 0.5));
    assert!(quantile(&mut regrets, 0.5) < 0.003);
}

#[test]
fn no_number_of_masses_and_springs_removes_the_last_free_direction() {
    let plant = |(k, b): (f64, f64)| {
        Plant::discrete(Matrix::from([[1.0, 1.0], [-k / 90.0, 1.0 - b / 90.0]]), Matrix::column(&[0.0, 1.0 / 90.0]))
    };
    let plants = [(10.0, 10.0), (30.0, 15.0), (50.0, 50.0)].map(plant);
    for process in [0.0, 0.001, 0.01] {
        let recording = Recording { trials: 1, steps: 2000, motor: 1.0, process, ..CLEAN };
        let result = infer_modes(&plants, &Cost::identity(2, 1), recording);
        assert_eq!(
            (result.mode_count, result.free_directions.unwrap()),
            (Some(3), 1),
            "process noise {process}: {:?}",
            result.warnings
        );
    }
}
