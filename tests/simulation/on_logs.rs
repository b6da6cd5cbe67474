//! `infer`, `learn` and `segment` through the actors, from the command line.

use serde_json::Value;
use tempfile::TempDir;

use super::*;

const NOISY: &str = "--set expert.steps=300 --set expert.motor_noise=0.2 --set plant.process_noise=0.1";

fn json(folder: &TempDir, arguments: &str) -> Value {
    serde_json::from_str(&limbic(folder.path(), &format!("{arguments} --json"), 0).0).unwrap()
}

/// A folder with the power system's `plant.toml`.
fn with_model() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let plant = Loader::default().scenario("power-system", &[]).unwrap().document().value()["plant"].clone();
    std::fs::write(folder.path().join("plant.toml"), format!("a = {}\nb = {}", plant["a"], plant["b"])).unwrap();
    folder
}

#[test]
fn a_simulation_and_infer_on_its_demonstration_give_the_same_gain_and_on_one_model_the_same_cost() {
    let folder = with_model();
    for (case, flaw) in ["plant.sensor_noise=0", "plant.sensor_noise=0.05", "plant.input_limit=0.8"].iter().enumerate()
    {
        let run = json(&folder, &format!("run power-system {NOISY} --set {flaw} --out own{case}"));
        assert_eq!(json(&folder, &format!("infer own{case}/demonstration.csv"))["gain"], run["expert_gains"][0]);

        let run = json(
            &folder,
            &format!("run power-system {NOISY} --set {flaw} --set neocortex.kind=oracle --out told{case}"),
        );
        let inferred = json(&folder, &format!("infer told{case}/demonstration.csv --model plant.toml"));
        assert_eq!((&inferred["gain"], &inferred["state_weight"]), (&run["expert_gains"][0], &run["state_weight"]));
        assert!((1.0..4.0).contains(&inferred["state_weight"][0][0].as_f64().unwrap()), "{flaw}");
    }
}

#[test]
fn so_do_they_over_several_modes() {
    let folder = tempfile::tempdir().unwrap();
    for clusterer in ["partition", "mode-art"] {
        let choice = format!("--set clusterer.kind={clusterer}");
        let run = json(&folder, &format!("run switching-expert {choice} --set neocortex.steps=20 --out {clusterer}"));
        let inferred = json(&folder, &format!("infer {clusterer}/demonstration.csv {choice} --structure full"));
        let gains: Vec<_> = inferred["modes"].as_array().unwrap().iter().map(|mode| mode["gain"].clone()).collect();
        assert_eq!(gains.len(), 5);
        assert_eq!((&gains.into(), &inferred["state_weight"]), (&run["expert_gains"], &run["state_weight"]));
    }
}

#[test]
fn a_simulation_refuses_what_infer_refuses() {
    let folder = tempfile::tempdir().unwrap();
    let run = json(&folder, "run power-system --set expert.trials=1 --set expert.steps=20 --out short");
    assert_eq!((&run["status"], &run["stop"]["actor"]), (&"failed".into(), &"hippocampus".into()));
    assert_mentions(
        &limbic(folder.path(), "infer short/demonstration.csv", 1).1,
        &[run["stop"]["cause"].as_str().unwrap()],
    );
}

#[test]
fn set_picks_the_kinds_and_trace_shows_their_messages() {
    let folder = with_model();
    json(
        &folder,
        &format!("run power-system {NOISY} --set plant.sensor_noise=0.1 --set neocortex.steps=5000 --out power"),
    );
    json(&folder, "run mass-spring-damper --out switching");
    let cases = [
        (
            "infer power/demonstration.csv --model plant.toml",
            "hippocampus",
            "least-squares",
            "estimated the expert's gain",
        ),
        ("infer power/demonstration.csv --model plant.toml", "striatum", "gradient", "the neocortex answered"),
        ("learn power/learning.csv", "neocortex", "q-learning", "learnt the gain"),
        ("segment switching/learning.csv", "clusterer", "mode-art", "new mode"),
    ];
    for (command, role, kind, message) in cases {
        let arguments =
            format!("{command} --set {role}.kind={kind} --trace {role} --trace-format json --json --out {kind}");
        let (printed, trace) = limbic(folder.path(), &arguments, 0);
        let events: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(events.iter().any(|event| event["message"].as_str().unwrap().starts_with(message)), "{trace}");
        assert!(events.iter().all(|event| event["span"]["actor"] == role));
        let (picked, default): (Value, _) = (serde_json::from_str(&printed).unwrap(), json(&folder, command));
        assert!(picked["kinds"][role] == kind || picked["method"] == kind);
        assert!(["gain", "state_weight", "shortest_mode"].iter().any(|key| picked[key] != default[key]), "{kind}");
    }
    let by_method = json(&folder, "learn power/learning.csv --method q-learning");
    assert_eq!(by_method, json(&folder, "learn power/learning.csv --set neocortex.kind=q-learning"));
}

#[test]
fn a_choice_that_cannot_work_is_refused_with_the_cause() {
    let folder = with_model();
    json(&folder, &format!("run power-system {NOISY} --out power"));
    let cases = [
        ("infer", "--set hippocampus.kind=least-sqares", 2, "did you mean `least-squares`"),
        ("infer", "--set plant.process_noise=1", 2, "clusterer, hippocampus, striatum, neocortex"),
        ("infer", "--set striatum.kind=gradient --structure full", 2, "--structure"),
        ("infer", "--set striatum.kind=gradient --input-weight diagonal", 2, "can't fit R"),
        ("infer", "--set striatum.kind=gradient --set striatum.max_rounds=3", 1, "the striatum stalled"),
        ("infer", "--set neocortex.kind=model", 2, "asks the neocortex"),
        ("learn", "--set neocortex.kind=q-learning --set neocortex.window=50", 1, "no gain after the last row"),
        ("infer", "--set striatum.kind=gradient --set neocortex.kind=oracle", 2, "needs the true matrices"),
        ("learn", "--method q-learning --set neocortex.kind=model", 2, "--method says otherwise"),
        ("learn", "--set neocortex.probe=white", 2, "unknown key `probe`"),
        ("learn", "--set neocortex.kind=fixed --set neocortex.gain=[9,9,9,9]", 1, "does not stabilise"),
        ("segment", "--set clusterer.vigilance=5", 2, "for the kind `partition`"),
    ];
    for (command, options, status, cause) in cases {
        let message = limbic(folder.path(), &format!("{command} power/demonstration.csv {options}"), status).1;
        assert_mentions(&message, &[cause]);
        assert!(!message.contains("=`"), "{message}");
    }
}

#[test]
fn a_live_clusterers_events_on_a_log_give_their_rows() {
    let folder = tempfile::tempdir().unwrap();
    json(&folder, "run mass-spring-damper --out switching");
    let command = "segment switching/learning.csv --set clusterer.kind=mode-art --trace clusterer=info";
    let (printed, trace) = limbic(folder.path(), &format!("{command} --trace-format json"), 0);
    let events = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut resets = events.filter(|event| event["message"].as_str().unwrap().starts_with("reset"));
    // The plant first switches at step 300.
    assert!(resets.any(|event| (300..310).contains(&event["span"]["step"].as_u64().unwrap())), "{trace}");
    assert_mentions(&printed, &["clusterer.kind=mode-art"]);
}

#[test]
fn a_cost_without_intervals_is_transferred_without_a_spread() {
    let folder = with_model();
    json(&folder, &format!("run power-system {NOISY} --out power"));
    json(&folder, "infer power/demonstration.csv --model plant.toml --set striatum.kind=gradient --out cost");
    let result = json(&folder, "transfer cost/result.json --model plant.toml");
    assert!(result["spread"].is_null());
    assert_mentions(&result["warnings"].to_string(), &["no intervals"]);
}
