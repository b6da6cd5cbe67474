//! What every kind of a role must do. Each test runs all registered kinds: the built-in ones, the examples', and some
//! with no gain or no matrices, written as a downstream crate would.

use limbic::actors::{Expert, NoSettings, Registry, Response, Simulator, Streams};
use limbic::control::Plant;
use limbic::estimation::Samples;
use limbic::files::{Log, Model};
use limbic::linalg::{Matrix, Vector};
use limbic::runtime::{Fault, Status};
use limbic::scenario::Kinds;
use limbic::tasks::infer::InferOptions;
use limbic::tasks::learn::LearnOptions;
use serde_json::json;

use super::*;

#[allow(dead_code)]
#[path = "../../examples/custom_hippocampus.rs"]
mod custom_hippocampus;
#[allow(dead_code)]
#[path = "../../examples/custom_metric.rs"]
mod custom_metric;
#[allow(dead_code)]
#[path = "../../examples/custom_neocortex.rs"]
mod custom_neocortex;

/// The power system's optimal gain for S = 2·I, from the first paper.
const EXPERT_GAIN: [[f64; 4]; 1] = [[0.2857, 2.0596, 0.4455, -0.0789]];

/// x₁' = sin(x₁)/2 + u and x₂' = x₁, of which only 2·x₁ is seen.
struct Veiled;

impl Simulator for Veiled {
    fn size(&self) -> (usize, usize) {
        (2, 1)
    }

    fn outputs(&self) -> Option<usize> {
        Some(1)
    }

    fn observe(&mut self, state: &[f64]) -> Vector {
        vec![2.0 * state[0]].into()
    }

    fn reset(&mut self) -> Result<Response, Fault> {
        Ok(Response::State(vec![1.0, 0.0].into()))
    }

    fn advance(&mut self, state: &[f64], input: &[f64]) -> Result<Response, Fault> {
        Ok(Response::State(vec![state[0].sin() / 2.0 + input[0], state[0]].into()))
    }
}

/// Acts as the optimal expert does, without saying by which gain.
struct Tacit;

impl Expert for Tacit {
    fn act(&mut self, _: u64, observation: &[f64]) -> Result<Vector, Fault> {
        Ok((-Matrix::from(EXPERT_GAIN)).apply(observation))
    }
}

fn loader() -> Loader {
    let mut registry = Registry::default();
    custom_hippocampus::register(&mut registry);
    custom_metric::register(&mut registry);
    custom_neocortex::register(&mut registry);
    registry.register::<dyn Simulator, NoSettings>("veiled", "", |_, _| Ok(Box::new(Veiled)));
    registry.register::<dyn Expert, NoSettings>("tacit", "", |_, _| Ok(Box::new(Tacit)));
    Loader { registry, allow_process: true }
}

fn kinds_of(role: &str, at_least: usize) -> Vec<&'static str> {
    let kinds: Vec<_> = loader().registry.kinds().filter(|info| info.role == role).map(|info| info.kind).collect();
    assert!(kinds.len() >= at_least, "{kinds:?}");
    kinds
}

/// A run that succeeds, with the same bits on both executors.
#[track_caller]
fn repeatable(scenario: &str, settings: &[&str]) -> RunResult {
    let [inline, tokio] = [Executor::Inline, Executor::PerturbedTokio(1)]
        .map(|executor| run_with(&loader(), scenario, settings, executor));
    assert!(inline.status.is_success(), "{settings:?}: {:?}", inline.stop);
    assert_eq!(json!(inline), json!(tokio), "{settings:?}");
    inline
}

fn on_log(settings: &[&str]) -> Kinds {
    Kinds { registry: loader().registry, set: overrides(settings) }
}

fn as_log(record: Option<limbic::scenario::PhaseRecord>) -> Log {
    Log::from_samples(record.unwrap().samples().unwrap(), None)
}

#[test]
fn every_plant_follows_its_dynamics_and_gives_its_observations() {
    // A program that steps x' = x/2 + u from 1.
    let script = r#"x=1; while read -r line; do
        case "$line" in *input*) u=${line#*[}; x=$(awk "BEGIN { printf \"%.17g\", ($x) / 2 + (${u%]*}) }");; esac
        echo "{\"state\": [$x]}"; done"#;
    for kind in kinds_of("plant", 3) {
        let (plant, step): (_, fn(f64, f64) -> f64) = match kind {
            "linear" => (json!({ "a": 0.5, "b": 1, "initial_state": [1] }), |y, u| y / 2.0 + u),
            "process" => {
                (json!({ "kind": kind, "command": ["sh", "-c", script], "states": 1, "inputs": 1 }), |y, u| y / 2.0 + u)
            }
            "veiled" => (json!({ "kind": kind }), |y, u| (y / 2.0).sin() + 2.0 * u),
            _ => panic!("say what `{kind}` must do"),
        };
        let folder = tempfile::tempdir().unwrap();
        let (path, neocortex) =
            (folder.path().join("s.json"), json!({ "kind": "fixed", "gain": 0.1, "probe": "white" }));
        std::fs::write(&path, json!({ "plant": plant, "neocortex": neocortex }).to_string()).unwrap();
        let result = repeatable(path.to_str().unwrap(), &["neocortex.steps=20"]);
        let samples = result.learning.unwrap().samples().unwrap();
        let (y, u) = (samples.states.flat(), samples.inputs.flat());
        assert_eq!(y.len(), 20);
        assert!((0..19).all(|k| (y[k + 1] - step(y[k], u[k])).abs() < 1e-12), "{kind}");
        if kind == "veiled" {
            let refusal = loader().scenario(path.to_str().unwrap(), &overrides(&["neocortex.kind=model"]));
            assert_mentions(&refusal.err().unwrap().to_string(), &["only outputs"]);
        }
    }
}

#[test]
fn every_expert_shows_the_hidden_cost() {
    for kind in kinds_of("expert", 3) {
        let (choice, gain) = (format!("expert.kind={kind}"), format!("expert.gain={EXPERT_GAIN:?}"));
        let result = repeatable("power-system", &[&choice, if kind == "gain" { &gain } else { "seed=0" }]);
        assert!(result.metrics["weight_error"] < 0.15, "{kind}");
        assert_eq!(result.metrics.contains_key("gain_error"), kind != "tacit");
    }
}

#[test]
fn every_hippocampus_gives_the_same_gain_in_a_run_and_on_its_log_with_intervals_that_hold() {
    for kind in kinds_of("hippocampus", 4) {
        let (choice, truth, mut held) = (format!("hippocampus.kind={kind}"), Matrix::from(EXPERT_GAIN), 0);
        for seed in 0..10 {
            let noise = ["expert.motor_noise=0.2", "plant.process_noise=0.1", "plant.sensor_noise=0"];
            let own = [&*choice, "expert.steps=200", &format!("seed={seed}")];
            let run = run_with(&loader(), "power-system", &[&noise[..], &own].concat(), Executor::Inline);
            let result = on_log(&[&choice]).infer(Some(&as_log(run.demonstration)), None, &InferOptions::default());
            let (result, measured) = (result.unwrap(), run.inference.unwrap().expert_gains);
            assert_eq!((result.kinds["hippocampus"], &result.main.gain), (kind, &measured[0]));
            assert!(result.main.gain.relative_error(&truth) < 0.15, "{kind}");
            let (low, high) = (result.main.gain_low.flat(), result.main.gain_high.flat());
            assert!((0..4).all(|j| high[j] - low[j] < 1.0), "{kind}");
            held += (0..4).filter(|&j| (low[j]..high[j]).contains(&truth.flat()[j])).count();
        }
        assert!(held >= 34, "{kind}: {held} of 40");
        repeatable("power-system", &[&choice]);
    }
}

#[test]
fn every_hippocampus_gets_the_states_that_a_late_expert_predicts() {
    // x' = 0.9x + u + w, under u = −0.5·(0.9x[k−1] + u[k−1]) + e.
    let mut noise = Streams::default().stream("test", "noise");
    let (mut x, mut u) = (vec![1.0], vec![0.0]);
    for k in 0..4000 {
        x.push(0.9 * x[k] + u[k] + noise.normal());
        u.push(-0.5 * (0.9 * x[k] + u[k]) + 0.1 * noise.normal());
    }
    let log = Log::from_samples(Samples::single_run(Matrix::column(&x), Matrix::column(&u)), None);
    let model = Model::new(Plant::discrete([[0.9]].into(), [[1.0]].into()));
    for kind in kinds_of("hippocampus", 4) {
        let options = InferOptions { delay: 1, ..InferOptions::default() };
        let result = on_log(&[&format!("hippocampus.kind={kind}")]).infer(Some(&log), Some(&model), &options).unwrap();
        assert!((result.main.gain[(0, 0)] - 0.5).abs() < 0.02, "{kind}");
    }
}

#[test]
fn every_striatum_finds_a_cost_with_the_experts_gain_in_a_run_and_on_its_log() {
    for kind in kinds_of("striatum", 2) {
        let choice = format!("striatum.kind={kind}");
        let run = repeatable("power-system", &[&choice, "expert.motor_noise=0.2"]);
        assert!(run.metrics["misfit"] < 1e-2, "{kind}");
        let result =
            on_log(&[&choice]).infer(Some(&as_log(run.demonstration)), None, &InferOptions::default()).unwrap();
        assert!(result.main.fitted_gain.relative_error(&result.main.gain) < 1e-2, "{kind}");
        assert_eq!(result.state_weight_low.is_finite(), kind == "constrained");
    }
}

#[test]
fn every_neocortex_controls_a_plant_and_answers_a_log_or_says_why_not() {
    let settings = ["neocortex.steps=300", "neocortex.nominal=0", "plant.process_noise=1e-5"];
    let log = as_log(run("mass-spring-damper", &settings).learning);
    // From the second paper's Table 3.
    let optimum = Matrix::from([[-0.127, 3.019]]);
    for kind in kinds_of("neocortex", 6) {
        let choice = format!("neocortex.kind={kind}");
        let run = repeatable("mass-spring-damper", &[&settings[..], &[&choice]].concat());
        let final_gain = run.control.unwrap().final_gain;
        assert_eq!([final_gain.is_some(), run.metrics.contains_key("gain_error")], [kind != "three-level"; 2]);
        assert!(final_gain.is_none_or(|gain| gain.relative_error(&optimum) < 0.05), "{kind}");
        assert!(run.metrics["cost_ratio"] < 10.0, "{kind}");

        let own = if kind == "fixed" { "neocortex.gain=[-0.127, 3.019]" } else { "seed=0" };
        match on_log(&[&choice, own]).learn(&log, None, &LearnOptions::default()) {
            Ok(result) => assert!(result.method == kind && result.gain.relative_error(&optimum) < 0.05, "{kind}"),
            Err(error) => assert!(["oracle", "three-level"].contains(&kind) && error.exit_status() == 2, "{error}"),
        }
    }
}

#[test]
fn every_clusterer_labels_a_log_as_it_labelled_the_run() {
    for kind in kinds_of("clusterer", 5) {
        let choice = format!("clusterer.kind={kind}");
        let run = repeatable("mass-spring-damper", &[&choice, "neocortex.kind=oracle", "neocortex.steps=1000"]);
        let finds_modes = !["single", "delay-art"].contains(&kind);
        assert_eq!(run.metrics["hindsight_ari"] > 0.98, finds_modes, "{kind}");
        let labels = run.control.unwrap().modes.hindsight.clone();
        let result = on_log(&[&choice]).segment(as_log(run.learning));
        if kind == "oracle" {
            assert_mentions(&result.unwrap_err().to_string(), &["needs the true matrices"]);
            continue;
        }
        let mut found = limbic::clustering::Labels::default();
        for segment in result.unwrap().segments {
            found.extend_to(segment.start as u64, None);
            found.extend_to(segment.end as u64, Some(segment.mode as u32));
        }
        assert!(found.end() == 1000 && found.adjusted_rand_index(&labels) > 0.99, "{kind}");
    }
}

#[test]
fn a_registered_metric_is_scored_in_runs_and_studies() {
    let run = repeatable("mass-spring-damper", &["metric.overload.rating=2"]);
    let inputs = run.learning.unwrap().samples().unwrap().inputs;
    let expected = inputs.flat().iter().filter(|input| input.abs() > 2.0).count() as f64 / 2000.0;
    assert!(expected > 0.01 && run.metrics["overload"] == expected);

    let settings = overrides(&["trials=1", "metric.overload.rating=2", r#"metrics=["overload"]"#]);
    let study = Study::load(&loader(), "mass-spring-damper", &settings).unwrap();
    assert_eq!(median(&study.run(&StudyOptions::default(), |_, _| {}).unwrap().groups[0], "overload"), expected);

    let failed = run_with(&loader(), "mass-spring-damper", &["neocortex.kind=fixed"], Executor::Inline);
    assert_eq!((failed.status, failed.metrics["overload"]), (Status::Diverged, f64::INFINITY));
    for (setting, cause) in
        [("metric.overlod.rating=2", "did you mean `overload`"), ("metric.overload.rating=0", "over 0")]
    {
        assert_mentions(&loader().scenario("tracking", &overrides(&[setting])).err().unwrap().to_string(), &[cause]);
    }
}
