//! Cost inference through the actors.

use limbic::linalg::Matrix;
use limbic::runtime::Status;

use super::*;

fn largest_difference(actual: &Matrix, expected: Matrix) -> f64 {
    assert!(actual.is_finite());
    (actual - expected).flat().iter().fold(0.0, |largest, entry| entry.abs().max(largest))
}

#[test]
fn the_first_paper_is_reproduced() {
    let printed_kernel = [
        [3.9820, 3.7353, 2.8939, 3.0092],
        [3.7353, 10.8356, 7.7231, 1.4985],
        [2.8939, 7.7231, 1.8089, 2.6277],
        [3.0092, 1.4985, 2.6277, 20.4560],
    ];
    let printed_weight = [
        [2.6718, 4.9403, 2.9683, 1.3431],
        [4.9403, 15.5254, 7.4807, 4.2791],
        [2.9683, 7.4807, 1.6318, 2.9920],
        [1.3431, 4.2791, 2.9920, 1.9874],
    ];
    for neocortex in ["neocortex.kind=q-learning", "neocortex.kind=model", "neocortex.kind=oracle"] {
        let result = run("power-system-paper", &[neocortex]);
        let inference = result.inference.unwrap();
        assert_eq!(result.status, Status::Converged);
        assert!(inference.iterations.abs_diff(4111) <= 5);
        assert!(largest_difference(&inference.kernel.unwrap(), printed_kernel.into()) < 0.02);
        assert!(largest_difference(&inference.state_weight, printed_weight.into()) < 0.02);
        assert_mentions(&result.warnings[0], &["indefinite"]);
    }
}

#[test]
fn swapping_the_striatum_gives_the_diagonal_cost_behind_the_printed_gain() {
    let inference = run("power-system-paper", &["striatum.kind=constrained"]).inference.unwrap();
    assert!(largest_difference(&inference.state_weight, Matrix::from_diagonal(&[1.984, 2.073, 1.987, 1.988])) < 1e-3);
    let full = run("power-system-paper", &["striatum.kind=constrained", "striatum.structure=full"]);
    assert_mentions(&full.warnings[0], &["6 directions"]);
}

#[test]
fn the_inferred_cost_transfers_where_the_copied_gain_does_not() {
    let group = &study("inference", &["trials=100"]).groups[0];
    assert_eq!(count(group, "valid"), 100);
    assert!(quantiles(group, "regret").1 < 0.003 && median(group, "copied_regret") > 0.3);
}

#[test]
fn the_constrained_striatum_is_valid_from_every_start() {
    let groups = study("robustness", &["trials=10", r#"grid.striatum.kind=["constrained"]"#]).groups;
    assert!(groups.len() > 1);
    for group in groups {
        assert_eq!((group.success.count, count(&group, "valid")), (10, 10), "{:?}", group.settings);
    }
}

#[test]
fn clipped_inputs_do_not_bias_the_gain() {
    // From a third of the rows down to one or two, which are those of the largest states.
    for limit in [0.2, 0.5, 1.0, 2.0, 3.0] {
        let group = &study("inference", &["trials=40", &format!("plant.input_limit={limit}")]).groups[0];
        assert!(group.success.count >= 39 && quantiles(group, "gain_error").1 < 0.05, "{limit}: {group:?}");
    }
    let result = run("power-system", &["plant.input_limit=1", "plant.sensor_noise=0", "expert.motor_noise=0"]);
    assert!(result.demonstration.unwrap().samples().unwrap().inputs.flat().contains(&1.0));
    assert!(
        largest_difference(&result.inference.unwrap().expert_gains[0], [[0.2857, 2.0596, 0.4455, -0.0789]].into())
            < 1e-4
    );
}

#[test]
fn trials_that_decay_under_one_gain_get_no_warning() {
    let warned = (0..100).filter(|seed| !run("power-system", &[&format!("seed={seed}")]).warnings.is_empty()).count();
    assert!(warned <= 2, "{warned}");
}

#[test]
fn one_cost_from_five_modes_controls_a_sixth() {
    let group = &study("unseen-mode", &["trials=60"]).groups[0];
    assert_eq!((group.success.count, median(group, "expert_mode_count")), (60, 5.0));
    assert!(median(group, "excess_cost") < 0.003);
}

#[test]
fn the_executors_agree_however_tokio_schedules() {
    let cases: [(&str, &[&str]); 6] = [
        ("power-system", &[]),
        ("power-system-paper", &["striatum.max_rounds=200"]),
        ("mass-spring-damper", &["neocortex.steps=700", "clusterer.kind=oracle"]),
        ("mass-spring-damper", &["neocortex.kind=fixed", "plant.state_limit=100"]),
        ("tracking", &["neocortex.kind=oracle", "neocortex.steps=400"]),
        ("switching-expert", &["plant.stay=150", "neocortex.steps=100"]),
    ];
    for (scenario, settings) in cases {
        let json =
            |executor| serde_json::to_string(&run_with(&Loader::default(), scenario, settings, executor)).unwrap();
        let inline = json(Executor::Inline);
        assert!(!inline.contains(r#""status":"failed""#), "{inline}");
        for executor in
            [Executor::Tokio, Executor::PerturbedTokio(1), Executor::PerturbedTokio(2), Executor::PerturbedTokio(3)]
        {
            assert_eq!(json(executor), inline, "{scenario} on {executor:?}");
        }
    }
}
