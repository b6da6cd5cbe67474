//! An inferred cost on another plant.

use limbic::control::{Cost, Domain, Plant, lqr};
use limbic::files::Model;
use limbic::inverse::Structure;
use limbic::linalg::Matrix;
use limbic::tasks::infer::{InferOptions, infer};
use limbic::tasks::transfer::transfer;

use crate::world::*;

#[test]
fn a_cost_from_a_noisy_log_transfers_where_the_copied_gain_does_not() {
    let (truth, recording) = (Cost::identity(4, 1), Recording { trials: 10, steps: 2000, sensor: 0.05, ..CLEAN });
    let (mut regrets, mut copies) = (Vec::new(), Vec::new());
    for seed in 0..100 {
        let cost = infer_with(&recording.expert_log(seed), None).unwrap();
        let plant = Random::new(seed).changed(&power_system());
        let (result, best) =
            (transfer(&cost, &Model::new(plant.clone())).unwrap(), lqr(&plant, &truth).unwrap().kernel);
        regrets.push(100.0 * truth.regret(&plant, &result.controller.gain, &best));
        let copied = result.copied.unwrap();
        assert_eq!(copied.stable, plant.is_stabilised_by(&copied.gain));
        copies.push(100.0 * truth.regret(&plant, &copied.gain, &best));
    }
    let (median, tail, copied) = (quantile(&mut regrets, 0.5), quantile(&mut regrets, 0.9), quantile(&mut copies, 0.5));
    println!("transfer: regret {median:.2}% (median), {tail:.2}% (90th percentile); copied gain {copied:.0}% (median)");
    assert!(median < 0.3 && tail < 1.0 && copied > 10.0);
}

#[test]
fn the_spread_is_wide_only_where_the_cost_is_free_and_the_plant_is_new() {
    let model = Model { gain: Some(unit_gain(&power_system())), ..Model::new(power_system()) };
    let changed = Model::new(Random::new(0).changed(&power_system()));
    let spread = |structure, target: &Model| {
        let cost = infer(None, Some(&model), &InferOptions { structure, ..Default::default() }).unwrap();
        let from_file = transfer(as_cost(&cost), target).unwrap();
        assert_eq!(printed(&from_file).value(), printed(&transfer(&cost, target).unwrap()).value());
        from_file.spread.unwrap().gain_error
    };
    assert!(spread(Structure::Diagonal, &changed) < 1e-6 && spread(Structure::Full, &model) < 1e-6);
    assert!(spread(Structure::Full, &changed) > 0.02);
}

#[test]
fn a_continuous_cost_is_converted_exactly_and_another_step_is_refused() {
    let plant = Plant { a: Matrix::zeros(1, 1), b: Matrix::identity(1), domain: Domain::Continuous };
    let model = Model { gain: Some(Matrix::from([[2.0]])), ..Model::new(plant) };
    let inferred = |expert, dt| {
        as_cost(
            &infer(
                None,
                Some(&Model { dt, ..model.clone() }),
                &InferOptions { expert: Some(expert), ..Default::default() },
            )
            .unwrap(),
        )
    };
    // With S = 4, the integral of 4(x + u·t)² + u² over a step of 3 is 12x² + 36xu + 39u².
    let held =
        transfer(inferred(Domain::Continuous, None), &Model { dt: Some(3.0), ..model.clone() }).unwrap().controller;
    let weights = held.state_weight.beside(held.cross_weight.as_ref().unwrap()).beside(&held.input_weight);
    assert!(weights.relative_error(&Matrix::from([[12.0, 18.0, 39.0]])) < 1e-9);

    let other_step = Model { dt: Some(0.2), ..model.clone() };
    assert_eq!(transfer(inferred(Domain::Discrete, Some(0.1)), &other_step).unwrap_err().exit_status(), 2);
    assert_eq!(
        transfer(inferred(Domain::Continuous, None), &Model::new(Random::new(0).plant(1, 1)))
            .unwrap_err()
            .exit_status(),
        2
    );
}
