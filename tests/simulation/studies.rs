//! Pairing, draws and comparisons.

use std::collections::HashSet;

use super::*;

#[test]
fn swapping_an_actor_leaves_all_other_noise_unchanged() {
    // The noise is what the true plant does not explain of the first mode's samples.
    let process_noise = |settings: &[&str]| {
        let samples = run("mass-spring-damper", settings).learning.unwrap().samples().unwrap();
        let surprise = |k: usize| samples.states[(k + 1, 0)] - samples.states[(k, 0)] - samples.states[(k, 1)];
        ((0..290).map(|k| (surprise(k) * 1e9).round()).collect::<Vec<_>>(), samples.inputs)
    };
    let (noise, inputs) = process_noise(&[]);
    for swap in [
        &["neocortex.kind=q-learning"][..],
        &["neocortex.probe=sinusoids"],
        &["neocortex.kind=fixed", "clusterer.kind=single"],
    ] {
        let (other_noise, other_inputs) = process_noise(swap);
        assert!(other_noise == noise && other_inputs != inputs, "{swap:?}");
    }
    assert_ne!(process_noise(&["seed=1"]).0, noise);

    let demonstration =
        |settings: &[&str]| run("power-system", settings).demonstration.unwrap().samples().unwrap().states;
    assert_eq!(demonstration(&[]), demonstration(&["neocortex.kind=q-learning", "hippocampus.kind=instrumental"]));
}

#[test]
fn neighbouring_seeds_share_no_trial() {
    let mut costs = HashSet::new();
    for seed in 0..4 {
        let result = study("switching", &["trials=50", "neocortex.steps=20", &format!("seed={seed}")]);
        costs.extend(result.rows.metrics[0].iter().map(|cost| cost.to_bits()));
    }
    assert_eq!(costs.len(), 200);
}

#[test]
fn the_ablation_shows_that_mode_art_helps_and_that_the_papers_art_finds_no_modes() {
    let result = study("ablation", &["trials=12", r#"grid.neocortex.kind=["model"]"#]);
    let [single, delay_art, mode_art, _] = &result.groups[..] else { panic!("four clusterers") };
    assert_eq!((single.baseline, mode_art.baseline), (None, Some(0)));
    let comparison = mode_art.comparisons["cost_ratio"];
    assert!(comparison.wins == 12 && comparison.difference.high < 0.0);
    assert!(median(delay_art, "ari") < 0.05 && median(mode_art, "ari") > 0.98);
}

#[test]
fn draws_vary_by_replicate_and_are_shared_by_groups() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"
scenario = "power-system"
trials = 3
[cases."=1+1"]
[cases.other]
hippocampus.kind = "least-squares"
[draws]
striatum.initial_weight = { log_uniform = [0.1, 10], size = 4 }
"#;
    std::fs::write(folder.path().join("study.toml"), text).unwrap();
    limbic(folder.path(), "montecarlo study.toml --out out", 0);
    let rows: Vec<_> = csv::Reader::from_path(folder.path().join("out/trials.csv"))
        .unwrap()
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(rows.len(), 6);
    assert!(rows[0][3] == rows[1][3] && rows[1][3] != rows[2][3]);
    assert_eq!(&rows[0][2], "'=1+1");
    assert_eq!(serde_json::from_str::<Vec<f64>>(&rows[0][3]).unwrap().len(), 4);
}

#[test]
fn a_setting_outlives_a_change_of_kind_only_if_it_was_given_and_still_applies() {
    let clusterer = |settings: &[&str]| {
        Loader::default().scenario("mass-spring-damper-paper", &overrides(settings)).unwrap().document().value()["clusterer"].to_string()
    };
    assert_eq!(clusterer(&["clusterer.kind=mode-art"]), r#"{"kind":"mode-art"}"#);
    assert_eq!(
        clusterer(&["clusterer.vigilance=5", "clusterer.kind=mode-art"]),
        r#"{"kind":"mode-art","vigilance":5}"#
    );
    assert_eq!(clusterer(&["clusterer.vigilance=5", "clusterer.kind=single"]), r#"{"kind":"single"}"#);
}
