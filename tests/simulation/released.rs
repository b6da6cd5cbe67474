//! What release 0.1.0 stored, from the reference data.

use serde_json::Value;
use tempfile::TempDir;

use super::*;

fn released() -> TempDir {
    let data = std::env::var_os("LIMBIC_REFERENCE_DATA").expect("LIMBIC_REFERENCE_DATA names the data folder");
    let (source, copy) = (Path::new(&data).join("released"), tempfile::tempdir().unwrap());
    for name in ["study", "shard-1", "shard-2"] {
        copy_folder(&source.join(name), &copy.path().join(name));
    }
    for name in ["infer.json", "learn.json", "run.json", "plant.toml"] {
        fs::copy(source.join(name), copy.path().join(name)).unwrap();
    }
    copy
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[track_caller]
fn assert_close(found: &Value, stored: &Value, tolerance: f64) {
    let [found, stored] =
        [found, stored].map(|rows| serde_json::from_value::<Vec<Vec<f64>>>(rows.clone()).unwrap().concat());
    assert!(!stored.is_empty() && found.len() == stored.len());
    assert!(found.iter().zip(&stored).all(|(a, b)| (a - b).abs() <= tolerance), "{found:?} against {stored:?}");
}

#[test]
#[ignore = "needs the reference data"]
fn results_serve_as_models_and_costs() {
    let folder = released();
    let json = |arguments: &str| json(folder.path(), arguments);
    let [infer, learn, run] = ["infer.json", "learn.json", "run.json"]
        .map(|name| serde_json::from_str::<Value>(&read(&folder, name)).unwrap());
    for (name, stored, gain) in [("infer.json", &infer, "fitted_gain"), ("learn.json", &learn, "gain")] {
        let optimum = json(&format!("lqr {name} --cost {name}"));
        assert_close(&optimum["gain"], &stored[gain], 1e-9);
        assert_close(&optimum["kernel"], &stored["kernel"], 1e-8);
        assert_close(&json(&format!("transfer {name} --model {name}"))["gain"], &stored[gain], 1e-9);
        assert_close(&json(&format!("infer --model {name}"))["state_weight"], &stored["state_weight"], 1e-6);
    }
    assert_close(&json("transfer infer.json --model plant.toml")["gain"], &infer["fitted_gain"], 1e-9);
    assert!(json("transfer infer.json --model learn.json")["spread"]["costs"].as_u64() > Some(1));
    fs::write(
        folder.path().join("changed.json"),
        serde_json::json!({ "a": run["transfer"]["a"], "b": run["transfer"]["b"] }).to_string(),
    )
    .unwrap();
    for arguments in ["transfer run.json --model changed.json", "lqr changed.json --cost run.json"] {
        assert_close(&json(arguments)["gain"], &run["transfer"]["gain"], 1e-9);
    }

    json("run power-system --set expert.motor_noise=0.2 --set expert.steps=300 --out logs");
    for (name, stored) in [("infer.json", &infer), ("learn.json", &learn), ("run.json", &run)] {
        assert_close(
            &json(&format!("learn logs/learning.csv --cost {name}"))["state_weight"],
            &stored["state_weight"],
            0.0,
        );
    }
    for (name, stored) in [("infer.json", &infer), ("learn.json", &learn), ("plant.toml", &infer)] {
        assert_close(&json(&format!("infer logs/demonstration.csv --model {name}"))["a"], &stored["a"], 0.0);
    }
}

#[test]
#[ignore = "needs the reference data"]
fn folders_are_summarised_replayed_and_extended_or_left_alone() {
    let folder = released();
    let cases =
        [("study", "switching", 0), ("shard-1", "inference --shard 1/2", 0), ("shard-2", "inference --shard 2/2", 1)];
    for (name, study, trial) in cases {
        let file = |file: &str| read(&folder, &format!("{name}/{file}"));
        let (rows, stored): (_, Value) = (file("trials.csv"), serde_json::from_str(&file("result.json")).unwrap());
        // The report is replaced, so its ledger was read too.
        let summary = json(folder.path(), &format!("montecarlo {study} --trials 4 --out {name}"));
        for key in ["limbic_version", "trials", "metrics", "groups", "worst"] {
            assert_eq!(summary[key], stored[key], "{name}: {key}");
        }
        assert_eq!(file("trials.csv"), rows);

        let differs =
            json(folder.path(), &format!("replay {name} --trial {trial}"))["warnings"].to_string().contains("differs");
        let before = snapshot(&folder.path().join(name));
        limbic(folder.path(), &format!("montecarlo {study} --trials 6 --out {name}"), if differs { 2 } else { 0 });
        assert_eq!(snapshot(&folder.path().join(name)) == before, differs);
        assert!(file("trials.csv").starts_with(&rows) && (name != "study" || !differs));
    }
}

#[test]
#[ignore = "needs the reference data"]
fn shards_are_merged() {
    let folder = released();
    let result = json(folder.path(), "merge shard-2 shard-1 --out all");
    assert!(result["limbic_version"] == "0.1.0" && result["trials"] == 4);
    let [one, two, all] = ["shard-1", "shard-2", "all"].map(|name| read(&folder, &format!("{name}/trials.csv")));
    let [one, two] = [&one, &two].map(|text| text.lines().collect::<Vec<_>>());
    assert_eq!(all.lines().collect::<Vec<_>>(), [one[0], one[1], two[1], one[2], two[2]]);
}
