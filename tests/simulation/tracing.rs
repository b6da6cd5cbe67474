//! Traces, and a run's samples as a log.

use super::*;

fn events(arguments: &str) -> Vec<serde_json::Value> {
    let trace = limbic(Path::new("."), &format!("{arguments} --trace-format json"), 0).1;
    trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_trace_says_who_when_and_why() {
    let clusterer = events("run mass-spring-damper --set plant.process_noise=0 --trace clusterer=info");
    assert!(clusterer.iter().all(|event| event["span"]["actor"] == "clusterer"));
    let resets: Vec<_> =
        clusterer.iter().filter(|event| event["message"].as_str().unwrap().starts_with("reset")).collect();
    assert_eq!(
        resets.iter().map(|event| event["span"]["step"].as_u64().unwrap()).collect::<Vec<_>>(),
        [300, 600, 1000, 1300, 1600]
    );
    assert!(resets.iter().all(|event| event["surprise"].as_f64() > event["vigilance"].as_f64()));

    let rejections = events("run mass-spring-damper-paper --trace neocortex");
    assert!(
        rejections
            .iter()
            .any(|event| event["reason"].as_str().is_some_and(|reason| reason.contains("Bellman residual")))
    );

    let fit = events("montecarlo inference --trials 2 --threads 1 --trace striatum");
    assert!(fit.iter().any(|event| event["span"]["trial"] == 1 && event["misfit"].is_number()));
}

#[test]
fn rust_log_filters_too_and_tracing_changes_no_result() {
    let output = command(Path::new("."), "run tracking --json").env("RUST_LOG", "plant=debug").output().unwrap();
    assert_eq!(String::from_utf8(output.stderr).unwrap().lines().count(), 3);
    assert_eq!(String::from_utf8(output.stdout).unwrap(), limbic(Path::new("."), "run tracking --json", 0).0);
}

#[test]
fn a_lost_trace_or_message_does_not_change_the_exit_status() {
    let cases = [
        ("replay switching --trial 0", 0),
        ("run tracking --trace trace --trace-format json", 0),
        ("montecarlo switching --trials 2 --trace debug", 0),
        ("run no-such-scenario", 2),
    ];
    for (arguments, status) in cases {
        let full = fs::File::create("/dev/full").map(Stdio::from);
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        for stderr in [Stdio::from(closed)].into_iter().chain(full) {
            let mut command = command(Path::new("."), arguments);
            let output = command.env("RUST_LOG", "debug,not=a=filter").stderr(stderr).output().unwrap();
            assert_eq!((output.status.code(), output.stdout.is_empty()), (Some(status), status != 0), "{arguments}");
        }
    }
}

#[test]
fn saved_samples_are_logs_for_the_other_commands() {
    let folder = tempfile::tempdir().unwrap();
    let json = |arguments: &str| json(folder.path(), arguments);
    json("run mass-spring-damper --out switching");
    assert_eq!(json("segment switching/learning.csv")["mode_count"], 3);

    json(
        "run power-system --set expert.trials=100 --set expert.motor_noise=0.2 --set plant.sensor_noise=0 --out power",
    );
    let near = |value: &serde_json::Value, truth: f64| (value.as_f64().unwrap() / truth - 1.0).abs() < 0.05;
    assert!(near(&json("learn power/learning.csv")["b"][2][0], 0.7378));
    assert!(near(&json("infer power/demonstration.csv")["gain"][0][1], 2.0596));
}
