//! Logs and options that support no answer.

use limbic::control::{Domain, Plant};
use limbic::estimation::{EstimationError, Samples};
use limbic::files::{Log, Model};
use limbic::inverse::{InputWeight, InverseError, Structure};
use limbic::linalg::Matrix;
use limbic::tasks::infer::{Cause, InferOptions, infer};
use limbic::tasks::learn::{LearnOptions, Method, learn};

use crate::world::*;

#[test]
fn pure_feedback_gives_the_gain_but_no_cost_and_motor_noise_gives_both() {
    let steady = Recording { trials: 1, steps: 2000, ..CLEAN };
    for (sensor, sees_noise) in [(0.0, false), (0.01, false), (0.05, false), (0.1, false), (0.1, true)] {
        for recording in [steady, Recording { trials: 40, steps: 50, process: 0.0, ..CLEAN }] {
            let outcome =
                |motor, seed| infer_with(&Recording { motor, sensor, sees_noise, ..recording }.expert_log(seed), None);
            let is_refused = |seed: &u64| {
                let refusal = outcome(0.0, *seed).err().map(|error| refusal::<()>(Err(error)));
                refusal.is_some_and(|refusal| matches!(refusal.cause, Cause::Unexcited(_)) && refusal.gain.is_some())
            };
            let (refused, accepted) =
                ((0..60).filter(is_refused).count(), (0..60).filter(|&seed| outcome(0.2, seed).is_ok()).count());
            println!(
                "sensor {sensor}, seen {sees_noise}, {} trials: of 60, {refused} refused without motor noise, {accepted} accepted with",
                recording.trials
            );
            assert!(refused >= 57 && accepted >= 57);
        }
    }
    let message = infer_with(&Recording { motor: 0.0, ..CLEAN }.expert_log(0), None).unwrap_err().to_string();
    assert!(message.contains("`model=`") && message.contains("1.73439"), "{message}");
}

#[test]
fn noise_on_the_logged_input_is_no_excitation() {
    for seed in 0..20 {
        let log = Recording { motor: 0.0, input_sensor: 0.05, ..CLEAN }.expert_log(seed);
        assert!(matches!(cause(infer_with(&log, None)), Cause::Unexcited(_)));
    }
}

#[test]
fn open_loop_logs_are_refused() {
    let plant = Plant { a: power_system().a * 0.9, ..power_system() };
    for (motor_memory, seed) in [0.0, 0.5, 0.95].into_iter().flat_map(|memory| (0..20).map(move |seed| (memory, seed)))
    {
        let log = Recording { motor: 1.0, motor_memory, sensor: 0.05, ..CLEAN }.log(&plant, &Matrix::zeros(1, 4), seed);
        let cause = cause(infer_with(&log, Some(&plant)));
        assert!(cause.to_string().contains("feedback law explains the input"), "memory {motor_memory}: {cause}");
    }
}

#[test]
fn a_slow_probe_on_the_expert_is_refused() {
    for seed in 0..20 {
        let log = Recording { motor_memory: 0.8, ..CLEAN }.expert_log(seed);
        assert!(matches!(cause(infer_with(&log, Some(&power_system()))), Cause::NoLinearLaw(_)));
    }
}

#[test]
fn each_fault_of_a_log_is_named() {
    let plant = power_system();
    let edited = |edit: fn(&mut [f64])| {
        let mut log = CLEAN.expert_log(0);
        edited(&mut log).states.flat_mut().chunks_mut(4).for_each(edit);
        cause(infer_with(&log, Some(&plant)))
    };
    assert_eq!(edited(|x| x[2] = 0.1), Cause::ConstantColumn("x3".into()));
    assert_eq!(edited(|x| x[3] = x[1].to_degrees() + 1.0), Cause::DuplicatedState("x4".into()));
    for steps in [0, 1, 5, 30] {
        let cause = cause(infer_with(&Recording { trials: 1, steps, ..CLEAN }.expert_log(0), Some(&plant)));
        assert!(matches!(cause, Cause::Estimation(EstimationError::TooFewRows { .. })));
    }
    let reversed = Plant { b: -plant.b.clone(), ..plant };
    let refusal = refusal(infer_with(&CLEAN.expert_log(0), Some(&reversed)));
    assert!(matches!(refusal.cause, Cause::Fit(InverseError::NotStabilising { .. })) && refusal.gain.is_some());
}

#[test]
fn a_mismatch_of_log_model_and_options_is_bad_input() {
    let log = Log { dt: Some(0.01), ..CLEAN.expert_log(0) };
    let (model, plain) = (Model::new(power_system()), InferOptions::default());
    let reordered = Some(["x2", "x1", "x3", "x4"].map(String::from).into());
    let cases = [
        (Model { dt: Some(0.02), ..model.clone() }, plain.clone(), "`dt`"),
        (Model::new(Plant { domain: Domain::Continuous, ..power_system() }), plain.clone(), "`expert="),
        (Model::new(Random::new(0).plant(3, 1)), plain.clone(), "3 states"),
        (Model { states: reordered, ..model.clone() }, plain.clone(), "order"),
        (model.clone(), InferOptions { expert: Some(Domain::Continuous), ..plain.clone() }, "continuous"),
        (model.clone(), InferOptions { discount: Some(1.5), ..plain.clone() }, "discount"),
        (model.clone(), InferOptions { delay: 1 << 40, ..plain.clone() }, "limit"),
        (model.clone(), InferOptions { pattern: vec!["x1:x9".into()], ..plain.clone() }, "x9"),
        (
            model,
            InferOptions { input_weight: Some(InputWeight::Given(Matrix::zeros(1, 1))), ..plain },
            "positive definite",
        ),
    ];
    for (model, options, word) in cases {
        let error = infer(Some(&log), Some(&model), &options).unwrap_err();
        assert!(error.exit_status() == 2 && error.to_string().contains(word), "{error}");
    }
}

#[test]
fn odd_logs_give_an_answer_or_an_error_and_never_a_panic() {
    let mut answers = [0; 2];
    for seed in 0..600 {
        let mut random = Random::new(seed);
        let mut count = |most: f64| random.uniform(0.0, most) as usize;
        let (n, m, rows, cut) = (1 + count(4.0), 1 + count(2.0), count(18.0).pow(2), 1 + count(200.0));
        let mut columns = random.matrix(rows, n + m);
        for j in 0..n + m {
            let kind = random.uniform(0.0, 12.0) as u8;
            for k in 0..rows {
                let (value, before) = (columns[(k, j)], columns[(k.saturating_sub(1), j)]);
                columns[(k, j)] = match kind {
                    0 => value.signum(),
                    1 => value * 10_f64.powi(seed as i32 - 300),
                    2 => f64::from(k == rows / 2),
                    3 => k as f64,
                    4 => before * 1.5,
                    5 => value.powi(9),
                    6 | 7 => before * 0.9 + value,
                    8 | 9 => (columns[(k, 0)] + 0.01 * value).clamp(-1.0, 1.0),
                    _ => value,
                };
            }
        }
        let runs = (0..rows).step_by(cut).map(|start| start..rows.min(start + cut)).collect();
        let log = Log::from_samples(
            Samples { states: columns.block(0..rows, 0..n), inputs: columns.block(0..rows, n..n + m), runs },
            None,
        );
        let options = InferOptions {
            structure: if seed % 3 == 0 { Structure::Full } else { Structure::Diagonal },
            modes: seed % 11 == 0,
            delay: if seed % 5 == 0 { 2 } else { 0 },
            ..Default::default()
        };
        let model = (seed % 2 == 0).then(|| Model::new(random.plant(n, m)));
        let method = if seed % 2 == 0 { Method::Model } else { Method::QLearning };
        let inferred = infer(Some(&log), model.as_ref(), &options).map(|result| result.state_weight.clone());
        let learnt = learn(&log, None, &LearnOptions { method }).map(|result| result.gain);
        for (outcome, answers) in [inferred, learnt].into_iter().zip(&mut answers) {
            *answers += usize::from(outcome.is_ok());
            assert!(outcome.map_or_else(|error| error.exit_status() == 1, |matrix| matrix.is_finite()), "seed {seed}");
        }
    }
    assert!(answers.iter().all(|&count| count > 0), "{answers:?}");
}
