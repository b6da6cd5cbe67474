//! The cost behind an exact gain.

use limbic::control::{Cost, Domain, Plant};
use limbic::files::Model;
use limbic::inverse::{FitOptions, InputWeight, Observation, Structure, fit_cost};
use limbic::linalg::Matrix;
use limbic::tasks::infer::{InferOptions, InferResult, infer};

use crate::world::*;

fn from_gain(plant: &Plant, gain: Matrix, options: &InferOptions) -> InferResult {
    infer(None, Some(&Model { gain: Some(gain), ..Model::new(plant.clone()) }), options).unwrap()
}

/// The largest relative error of a random diagonal S, found from its gain in units that are up to `decades` apart.
pub fn recovery_error(plant: &Plant, decades: f64, seed: u64) -> (f64, InferResult) {
    let ((n, m), mut random) = (plant.b.shape(), Random::new(seed));
    let weight = random.diagonal(n);
    let gain = optimal_gain(plant, &Cost { state_weight: weight.clone(), ..Cost::identity(n, m) });
    let units: Vec<f64> = (0..n).map(|_| 10_f64.powf(decades * random.uniform(-1.0, 1.0))).collect();
    let (to, from) = (Matrix::from_diagonal(&units), Matrix::from_diagonal(&units).inverse().unwrap());
    let rescaled = Plant { a: &to * &plant.a * &from, b: &to * &plant.b, domain: plant.domain };
    let result = from_gain(&rescaled, gain * from, &InferOptions { expert: Some(plant.domain), ..Default::default() });
    let found = result.state_weight.congruence(&to);
    assert!(found.is_finite());
    ((0..n).map(|i| (found[(i, i)] / weight[(i, i)] - 1.0).abs()).fold(0.0, f64::max), result)
}

#[test]
fn the_papers_printed_gain_gives_its_weights_and_six_free_directions() {
    let gain = Matrix::from([[0.2845, 2.0589, 0.4452, -0.0791]]);
    let diagonal = from_gain(&power_system(), gain.clone(), &InferOptions::default());
    assert!((&diagonal.state_weight - Matrix::from_diagonal(&[1.984, 2.073, 1.987, 1.988])).norm() < 1e-3);
    assert_eq!((diagonal.free_directions.unwrap(), diagonal.optimality.degrees_of_freedom), (0, 0));
    let full = from_gain(&power_system(), gain, &InferOptions { structure: Structure::Full, ..Default::default() });
    assert_eq!((full.free_directions.unwrap(), full.free_direction_names.len()), (6, 6));
    assert!(full.misfit < 1e-10 && full.state_weight_high[(0, 1)].is_infinite());
}

#[test]
fn free_directions_are_named_alike_whatever_the_rounding() {
    let full = InferOptions { structure: Structure::Full, ..Default::default() };
    for seed in 0..10 {
        let plant = Random::new(seed).plant(5, 2);
        let gain = optimal_gain(&plant, &Cost::identity(5, 2));
        let [names, again] =
            [1.0, 1.0 + 1e-15].map(|nudge| from_gain(&plant, &gain * nudge, &full).free_direction_names);
        assert_eq!((names.len(), &names), (6, &again), "seed {seed}");
    }
}

#[test]
fn a_diagonal_weight_is_recovered_in_any_units_and_either_time() {
    for seed in 0..20 {
        for (n, m) in [(1, 1), (4, 1), (10, 3), (30, 8)] {
            let plant = Random::new(seed).plant(n, m);
            let domain = if seed % 2 == 0 { Domain::Discrete } else { Domain::Continuous };
            let (error, _) = recovery_error(&Plant { domain, ..plant }, 3.0, seed);
            assert!(error < 1e-6, "seed {seed}, {n} states: {error}");
        }
    }
}

#[test]
fn an_unknown_input_weight_is_recovered_up_to_scale() {
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let (input_weight, known) = match seed % 2 {
            0 => (random.definite(3), InputWeight::Full),
            _ => (random.diagonal(3), InputWeight::Diagonal),
        };
        let (plant, cost) =
            (random.plant(10, 3), Cost { state_weight: random.diagonal(10), input_weight, ..Cost::identity(10, 3) });
        let options = InferOptions { input_weight: Some(known), ..Default::default() };
        let (result, scale) =
            (from_gain(&plant, optimal_gain(&plant, &cost), &options), cost.input_weight.trace() / 3.0);
        assert!((&result.state_weight * scale).relative_error(&cost.state_weight) < 1e-6, "seed {seed}");
        assert!(
            (&result.input_weight * scale).relative_error(&cost.input_weight) < 1e-6
                && result.free_directions.unwrap() == 0
        );
    }
}

#[test]
fn a_pattern_a_discount_and_a_given_input_weight_are_honoured() {
    let (mut random, mut state_weight) = (Random::new(1), Matrix::identity(5));
    (state_weight[(0, 3)], state_weight[(3, 0)]) = (0.6, 0.6);
    let (plant, cost) = (
        random.plant(5, 2),
        Cost { state_weight, input_weight: random.definite(2), cross_weight: None, discount: 0.9 },
    );
    let mut options = InferOptions {
        input_weight: Some(InputWeight::Given(cost.input_weight.clone())),
        discount: Some(0.9),
        ..Default::default()
    };
    let diagonal = from_gain(&plant, optimal_gain(&plant, &cost), &options);
    assert!(diagonal.warnings[0].contains("does not explain the expert"));
    options.pattern = vec!["x4:x1".into()];
    assert!(
        from_gain(&plant, optimal_gain(&plant, &cost), &options).state_weight.relative_error(&cost.state_weight) < 1e-8
    );
}

#[test]
fn a_scalar_weight_is_one_in_the_users_units() {
    let plant = Random::new(2).plant(6, 2);
    let cost = Cost { state_weight: Matrix::identity(6) * 7.0, ..Cost::identity(6, 2) };
    let options = InferOptions { structure: Structure::Scalar, ..Default::default() };
    assert!(
        from_gain(&plant, optimal_gain(&plant, &cost), &options).state_weight.relative_error(&cost.state_weight) < 1e-9
    );
}

#[test]
fn each_plant_removes_free_directions_and_the_rest_leave_the_gains_alone() {
    let mut random = Random::new(3);
    let cost = Cost { state_weight: random.definite(4), ..Cost::identity(4, 1) };
    let observe = |plant: Plant| Observation::exact(plant.clone(), optimal_gain(&plant, &cost));
    let observations: Vec<_> = (0..3).map(|_| observe(random.plant(4, 1))).collect();
    for (plants, free) in [(1, 6), (2, 2), (3, 0)] {
        let fit = fit_cost(&observations[..plants], &FitOptions { structure: Structure::Full, ..Default::default() })
            .unwrap();
        let assessment = fit.assess().unwrap();
        assert_eq!(assessment.free_directions.len(), free);
        assert!(free > 0 || fit.cost.state_weight.relative_error(&cost.state_weight) < 1e-6);
        let nudged =
            assessment.free_directions.iter().map(|change| &fit.cost.state_weight + &change.state_weight * 0.01);
        for state_weight in nudged.chain(assessment.alternatives.into_iter().map(|other| other.state_weight)) {
            let gain = optimal_gain(&observations[0].plant, &Cost { state_weight, ..cost.clone() });
            assert!(gain.relative_error(&observations[0].gain) < 1e-5);
        }
    }
}

#[test]
fn sensitivity_matches_finite_differences() {
    let (plant, options) = (power_system(), InferOptions::default());
    let result = from_gain(&plant, unit_gain(&plant), &options);
    let slope = |j: usize, i: usize| {
        let mut gain = unit_gain(&plant);
        gain[(0, j)] *= 1.0 + 1e-6;
        (from_gain(&plant, gain, &options).state_weight[(i, i)] - 1.0) * 1e6
    };
    for i in 0..4 {
        let expected = (0..4).map(|j| slope(j, i).powi(2)).sum::<f64>().sqrt();
        assert!((result.sensitivity[(i, i)] / expected - 1.0).abs() < 1e-3);
    }
}

#[test]
fn a_weight_of_zero_and_a_state_out_of_reach_do_no_harm() {
    let cost = Cost { state_weight: Matrix::from_diagonal(&[3.0, 0.0, 0.0, 1.0]), ..Cost::identity(4, 1) };
    let result = from_gain(&power_system(), optimal_gain(&power_system(), &cost), &InferOptions::default());
    assert!(result.state_weight.relative_error(&cost.state_weight) < 1e-6);

    let disturbed = Plant::discrete(Matrix::from([[1.0, 1.0], [0.0, 0.5]]), Matrix::column(&[1.0, 0.0]));
    let result = from_gain(&disturbed, unit_gain(&disturbed), &InferOptions::default());
    assert!((result.state_weight[(0, 0)] - 1.0).abs() < 1e-8);
    assert_eq!(result.free_direction_names, ["+1.000 S[x2]"]);
}

#[test]
fn any_stabilising_gain_gives_a_valid_cost_from_any_start() {
    let mut fitted = 0;
    for seed in 0..120 {
        let mut random = Random::new(seed);
        let (n, m) = (1 + seed as usize % 6, 1 + seed as usize % 4 / 2);
        let plant = random.plant(n, m);
        let gain = unit_gain(&plant) * f64::from(seed % 7 > 0) + random.matrix(m, n) * (0.1 * f64::from(seed % 5 > 0));
        let options = FitOptions {
            structure: [Structure::Diagonal, Structure::Full, Structure::Scalar][seed as usize / 6 % 3].clone(),
            start: (seed % 2 == 0).then(|| Matrix::identity(n) * 10_f64.powf(random.uniform(-6.0, 6.0))),
            ..Default::default()
        };
        let fit = fit_cost(&[Observation::exact(plant.clone(), gain.clone())], &options);
        assert_eq!(fit.is_ok(), plant.is_stabilised_by(&gain), "seed {seed}: {fit:?}");
        fitted += usize::from(fit.is_ok());
        assert!(
            fit.is_err() || fit.is_ok_and(|fit| fit.cost.state_weight.is_positive_definite() && fit.assess().is_ok())
        );
    }
    assert!((60..120).contains(&fitted), "{fitted}");
}
