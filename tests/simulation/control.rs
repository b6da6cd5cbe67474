//! Switching plants.

use limbic::control::{Cost, Plant, lqr};
use limbic::linalg::Matrix;
use limbic::runtime::Status;

use super::*;

#[test]
fn the_second_papers_table_3_is_reproduced() {
    for seed in 0..5 {
        let intervals = run("mass-spring-damper-paper", &[&format!("seed={seed}")]).control.unwrap().intervals;
        let table = [(0, 300, [-0.127, 3.019]), (300, 600, [-4.292, 23.686]), (600, 1000, [-0.489, 1.297])];
        assert_eq!(intervals.len(), 3);
        for (interval, (start, end, gain)) in intervals.iter().zip(table) {
            let found = interval.gain.as_ref().unwrap();
            assert_eq!((interval.start, interval.end, found.shape()), (start, end, (1, 2)));
            assert!(found.flat().iter().zip(gain).all(|(ours, printed)| (ours - printed).abs() < 1e-3));
        }
    }
}

#[test]
fn mode_art_finds_the_papers_modes_under_every_noise() {
    let [clean, faint, loud, sensor, constant] = &study("switching-noise", &[]).groups[..] else {
        panic!("five cases")
    };
    assert_eq!((count(clean, "right_mode_count"), quantiles(clean, "recall_steps").2), (100, 1.0));
    assert!(quantiles(clean, "gain_error").2 < 1e-9);
    assert!(quantiles(faint, "ari").2 >= 0.98 && median(faint, "cost_ratio") <= 1.08);
    assert!(
        quantiles(loud, "hindsight_ari").2 >= 0.96
            && count(loud, "right_mode_count") >= 97
            && median(loud, "cost_ratio") <= 1.3
    );
    assert!((0..3).all(|mode| median(sensor, &format!("gain_error_mode_{mode}")) <= 0.2));
    assert!(quantiles(constant, "resets").2 <= 0.05);
}

#[test]
fn random_plants_with_five_modes() {
    let group = &study("random-plants", &[r#"grid.neocortex.kind=["model"]"#]).groups[0];
    assert!(count(group, "right_mode_count") >= 98 && quantiles(group, "cost_ratio").1 <= 1.35);
}

#[test]
fn actuator_faults_on_published_plants() {
    let groups = study("faults", &[r#"grid.neocortex.kind=["model"]"#]).groups;
    assert!(groups.iter().map(|group| group.success.count).sum::<u64>() >= 299);
    assert!(groups.iter().map(|group| count(group, "contained")).sum::<u64>() >= 290);
    assert!(groups.iter().map(|group| median(group, "cost_ratio")).product::<f64>().powf(1.0 / 6.0) <= 1.55);
}

#[test]
fn tracking_gains_solve_the_augmented_riccati_equation() {
    let references = [Matrix::identity(2), Matrix::from([[0.96, 0.28], [-0.28, 0.96]])];
    for (neocortex, f) in ["model", "q-learning"].into_iter().flat_map(|kind| references.iter().map(move |f| (kind, f)))
    {
        let settings = [
            &*format!("neocortex.kind={neocortex}"),
            &format!("reference.dynamics={f:?}"),
            "cost.state_weight=1000",
            "reference.initial=[1,0]",
        ];
        let intervals = run("tracking", &settings).control.unwrap().intervals;
        assert_eq!(intervals.len(), 3);
        for (interval, (k, b)) in intervals.iter().zip([(10.0, 10.0), (30.0, 15.0), (50.0, 50.0)]) {
            let mut a = Matrix::zeros(4, 4);
            a.set_block(0, 0, &[[1.0, 1.0], [-k / 90.0, 1.0 - b / 90.0]].into());
            a.set_block(2, 2, f);
            let state_weight = Matrix::identity(2).beside(&-Matrix::identity(2)).gram() * 1000.0;
            let augmented = Plant::discrete(a, Matrix::column(&[0.0, 1.0 / 90.0, 0.0, 0.0]));
            let expected =
                lqr(&augmented, &Cost { state_weight, discount: 0.95, ..Cost::identity(4, 1) }).unwrap().gain;
            assert!(
                interval.gain.as_ref().unwrap().relative_error(&expected) < 1e-8,
                "{neocortex} {f:?} {:e}",
                interval.gain.as_ref().unwrap().relative_error(&expected)
            );
        }
    }
}

#[test]
fn a_discount_that_leaves_the_loop_unstable_is_reported() {
    assert_mentions(
        &run("tracking", &["cost.state_weight=1", "cost.discount=0.92"]).warnings[0],
        &["unstable in mode 1"],
    );
    assert!(run("tracking", &["cost.state_weight=1", "cost.discount=0.93"]).warnings.is_empty());
}

#[test]
fn known_sub_models_are_recognised_on_their_first_visit() {
    let cost = |known| median(&study("switching", &["trials=20", known]).groups[0], "cost_ratio");
    let result = run("mass-spring-damper", &["clusterer.known=[0,1,2]"]);
    let (found, truth) =
        result.learning.map(|record| (record.modes.hindsight.clone(), record.modes.truth.clone())).unwrap();
    assert_eq!(found.modes(), truth.modes());
    assert!(cost("clusterer.known=[0,1,2]") < cost("clusterer.known=[]"));
}

#[test]
fn plants_switch_at_random_drift_and_clip() {
    let random = run(
        "mass-spring-damper",
        &["plant.schedule=[]", "plant.mean_stay=100", "neocortex.steps=20000", "neocortex.kind=oracle"],
    );
    let intervals = random.control.unwrap().intervals;
    assert!((160..240).contains(&intervals.len()) && intervals.windows(2).all(|pair| pair[0].mode != pair[1].mode));
    assert_eq!(random.metrics["cost_ratio"], 1.0);

    let drifting = run("mass-spring-damper", &["plant.drift=true"]);
    assert_eq!(drifting.status, Status::Completed);
    // By the end of its first interval the plant has all but become the second mode.
    assert!(
        drifting.control.unwrap().intervals[0]
            .optimal_gain
            .as_ref()
            .unwrap()
            .relative_error(&[[-4.292, 23.686]].into())
            < 0.02
    );

    let inputs = run("mass-spring-damper", &["plant.input_limit=0.5", "neocortex.steps=300"])
        .learning
        .unwrap()
        .samples()
        .unwrap()
        .inputs;
    assert_eq!(inputs.flat().iter().fold(0.0, |largest: f64, input| largest.max(input.abs())), 0.5);
}

#[test]
fn q_learning_keeps_probing_until_it_has_a_gain() {
    let settings = [
        "trials=20",
        "neocortex.kind=q-learning",
        "neocortex.probe=adaptive",
        "plant.random.modes=1",
        "plant.random.radius=[0.5, 0.9]",
    ];
    let group = &study("random-modes", &[&settings[..], &["plant.stay=2000"]].concat()).groups[0];
    assert!(quantiles(group, "gain_error").1 < 0.9, "{:?}", quantiles(group, "gain_error"));
}

#[test]
fn a_mode_that_was_never_visited_has_no_score() {
    let metrics = run("mass-spring-damper", &["neocortex.steps=300"]).metrics;
    assert!(metrics.contains_key("gain_error_mode_0") && !metrics.contains_key("gain_error_mode_1"));
}
