//! The solvers against closed forms and against their own defining equations.

use super::*;
use crate::linalg::Matrix;
use crate::linalg::tests::{assert_close, gaussian};

fn scalar(a: f64, b: f64, s: f64, r: f64, domain: Domain) -> Result<Lqr, RiccatiError> {
    lqr(&Plant { a: [[a]].into(), b: [[b]].into(), domain }, &Cost::undiscounted([[s]].into(), [[r]].into()))
}

#[test]
fn scalar_closed_forms() {
    let kernel = |a, s, r, domain| scalar(a, 1.0, s, r, domain).unwrap().kernel[(0, 0)];
    assert!((kernel(1.0, 1.0, 1.0, Domain::Discrete) - (1.0 + 5.0_f64.sqrt()) / 2.0).abs() < 1e-14);
    assert!((kernel(2.0, 0.0, 1.0, Domain::Discrete) - 3.0).abs() < 1e-13);
    assert!((kernel(2.0, 5.0, 0.0, Domain::Discrete) - 5.0).abs() < 1e-13);
    assert!((kernel(3.0, 16.0, 1.0, Domain::Continuous) - 8.0).abs() < 1e-13);
    assert!((kernel(3.0, 0.0, 1.0, Domain::Continuous) - 6.0).abs() < 1e-13);
}

#[test]
fn unsolvable_problems_get_their_reason() {
    use RiccatiError::*;
    for (domain, boundary) in [(Domain::Discrete, 1.0), (Domain::Continuous, 0.0)] {
        assert_eq!(scalar(2.0, 0.0, 1.0, 1.0, domain), Err(NotStabilisable((2.0, 0.0))));
        assert_eq!(scalar(boundary, 1.0, 0.0, 1.0, domain), Err(UnpenalisedMarginalMode((boundary, 0.0))));
        assert_eq!(scalar(0.5, 1.0, -1.0, 1.0, domain), Err(NoRealSolution));
        assert_eq!(scalar(f64::NAN, 1.0, 1.0, 1.0, domain), Err(InvalidNumber));
    }
}

#[test]
fn continuous_double_integrator() {
    let plant = Plant { a: [[0.0, 1.0], [0.0, 0.0]].into(), b: [[0.0], [1.0]].into(), domain: Domain::Continuous };
    assert_close(&lqr(&plant, &Cost::identity(2, 1)).unwrap().gain, &[[1.0, 3.0_f64.sqrt()]].into(), 1e-13);
    assert_close(&plant.sampled(0.1).unwrap().theta(), &[[1.0, 0.1, 0.005], [0.0, 1.0, 0.1]].into(), 1e-15);
}

#[test]
fn the_kernel_is_the_cost_of_the_gain_and_no_other_gain_is_cheaper() {
    for seed in 0..60 {
        let (n, m) = ([2, 5, 12, 40][seed as usize % 4], 1 + seed as usize % 3);
        let domain = if seed % 5 < 3 { Domain::Discrete } else { Domain::Continuous };
        let shift = if domain == Domain::Discrete { 0.0 } else { -0.7 };
        let a = (gaussian(seed, n, n) * (n as f64).sqrt().recip()).plus_identity(shift);
        let plant = Plant { a, b: gaussian(seed + 100, n, m), domain };
        let joint = gaussian(seed + 200, 2 * (n + m), n + m).gram();
        let cost = Cost {
            state_weight: joint.block(0..n, 0..n),
            input_weight: joint.block(n..n + m, n..n + m),
            cross_weight: Some(joint.block(0..n, n..n + m)),
            discount: if seed % 2 == 0 { 1.0 } else { 0.9 },
        };
        let Lqr { gain, kernel, .. } = lqr(&plant, &cost).unwrap();
        assert!((cost.of_gain(&plant, &gain) / kernel.trace() - 1.0).abs() < 1e-9, "seed {seed}");
        assert!(cost.regret(&plant, &(&gain + gaussian(seed, m, n) * 1e-3), &kernel) > 0.0, "seed {seed}");
    }
}

#[test]
fn units_do_not_matter() {
    let plant = Plant::discrete(gaussian(1, 5, 5) * 0.5, gaussian(2, 5, 2));
    let unit = |i: usize| 10.0_f64.powi(3 * i as i32 - 6);
    let scaled = Plant::discrete(plant.a.scaled(unit, |j| 1.0 / unit(j)), plant.b.scaled(unit, |_| 1.0));
    let state_weight = Matrix::identity(5).scaled(|i| unit(i).powi(-2), |_| 1.0);
    let gain = lqr(&scaled, &Cost { state_weight, ..Cost::identity(5, 2) }).unwrap().gain;
    assert_close(&gain.scaled(|_| 1.0, unit), &lqr(&plant, &Cost::identity(5, 2)).unwrap().gain, 1e-10);
}

#[test]
fn tracking_matches_the_augmented_problem() {
    let plant = Plant::discrete(gaussian(3, 2, 2), gaussian(4, 2, 1));
    let (cost, f) = (Cost { discount: 0.9, ..Cost::identity(2, 1) }, Matrix::from([[0.8, 0.6], [-0.6, 0.8]]));
    let q = QFunction::of_model(&plant, &cost, &lqr(&plant, &cost).unwrap().kernel);

    let zero = Matrix::zeros(2, 2);
    let augmented = Plant::discrete(plant.a.beside(&zero).above(&zero.beside(&f)), plant.b.above(&Matrix::zeros(2, 1)));
    let state_weight = Matrix::identity(2).beside(&-Matrix::identity(2)).gram();
    let expected = lqr(&augmented, &Cost { state_weight, ..cost.clone() }).unwrap().gain;
    assert_close(&q.tracking(&plant, &cost, &f).unwrap().gain().unwrap(), &expected, 1e-11);
}

#[test]
fn rounding_does_not_stand_in_for_a_weight_or_an_input() {
    for seed in 0..40 {
        let (domain, boundary) = if seed % 2 == 0 { (Domain::Discrete, 1.0) } else { (Domain::Continuous, 0.0) };
        // The first state is on the boundary and acts on nothing; a rotation hides the exact zeros.
        let (mut a, mut b) = (gaussian(seed, 4, 4) * 0.4, gaussian(seed + 100, 4, 2));
        a.set_block(0, 0, &Matrix::column(&[boundary, 0.0, 0.0, 0.0]));
        let turn = gaussian(seed + 200, 4, 4).symmetric_eigen().unwrap().1;
        let state_weight = Matrix::from_diagonal(&[0.0, 1.0, 1.0, 1.0]).congruence(&turn).symmetrised();
        let plant = Plant { a: a.congruence(&turn), b: turn.t_mul(&b), domain };
        let outcome = lqr(&plant, &Cost { state_weight, ..Cost::identity(4, 2) });
        assert!(matches!(outcome, Err(RiccatiError::UnpenalisedMarginalMode(_))), "seed {seed}: {outcome:?}");

        b.row_mut(0).fill(0.0);
        let plant = Plant { a: a.t().congruence(&turn), b: turn.t_mul(&b), domain };
        let outcome = lqr(&plant, &Cost::identity(4, 2));
        assert!(matches!(outcome, Err(RiccatiError::NotStabilisable(_))), "seed {seed}: {outcome:?}");
    }
}

#[test]
fn nearly_free_inputs_in_continuous_time() {
    for seed in 0..10 {
        let plant = Plant { a: gaussian(seed, 8, 8) * 0.3, b: gaussian(seed + 100, 8, 2), domain: Domain::Continuous };
        let cost = Cost { input_weight: Matrix::identity(2) * 1e-11, ..Cost::identity(8, 2) };
        let Lqr { gain, kernel, .. } = lqr(&plant, &cost).unwrap();
        assert!((cost.of_gain(&plant, &gain) / kernel.trace() - 1.0).abs() < 1e-6, "seed {seed}");
    }
}

#[test]
fn responses_are_those_of_single_solves() {
    let n = 40;
    let diagonal: Vec<_> = (0..n).map(|i| vec![(i, i, 1.0)]).collect();
    let mixed = [diagonal, vec![vec![(9, 2, 0.7)], vec![(0, 0, 2.0), (5, 5, -1.0), (39, 5, 3.0)]]].concat();
    let shift = Matrix::from_fn(n, n, |i, j| (i + 1 == j).into());
    for (domain, f) in [
        (Domain::Discrete, gaussian(1, n, n) * 1e-10),
        (Domain::Discrete, gaussian(1, n, n) * 0.01),
        (Domain::Discrete, gaussian(1, n, n) * 0.13),
        (Domain::Discrete, shift),
        (Domain::Continuous, (gaussian(1, n, n) * 0.08).plus_identity(-1.0)),
    ] {
        let (lyapunov, left) = (Lyapunov::new(&f, domain).unwrap(), gaussian(2, 3, n));
        let right = if domain == Domain::Discrete { f } else { Matrix::identity(n) };
        let responses = lyapunov.responses(&left, &right, &mixed).unwrap();
        for (k, entries) in mixed.iter().enumerate() {
            let mut q = Matrix::zeros(n, n);
            entries.iter().for_each(|&(i, j, value)| (q[(i, j)], q[(j, i)]) = (value, value));
            assert_close(&Matrix::from_flat(3, n, responses.row(k)), &(&left * lyapunov.solve(&q) * &right), 1e-12);
        }
    }
    let slow = Matrix::identity(n) * 0.9999;
    assert!(Lyapunov::new(&slow, Domain::Discrete).unwrap().responses(&gaussian(2, 3, n), &slow, &mixed).is_none());
}
