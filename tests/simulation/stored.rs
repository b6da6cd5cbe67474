//! A study's folder under a build other than the one that made it.

use serde_json::{Value, json};

use super::*;

const STUDY: &str = "montecarlo switching --set neocortex.steps=700";

fn edit_record(folder: &Path, edit: impl FnOnce(&mut Value)) {
    let mut record = serde_json::from_slice(&fs::read(folder.join("study.json")).unwrap()).unwrap();
    edit(&mut record);
    fs::write(folder.join("study.json"), record.to_string()).unwrap();
}

fn edit_rows(folder: &Path, edit: impl FnOnce(&mut Vec<Vec<String>>)) {
    let mut lines: Vec<Vec<String>> =
        rows(folder).lines().map(|line| line.split(',').map(Into::into).collect()).collect();
    edit(&mut lines);
    fs::write(folder.join("trials.csv"), lines.iter().map(|cells| cells.join(",") + "\n").collect::<String>()).unwrap();
}

fn rows(folder: &Path) -> String {
    fs::read_to_string(folder.join("trials.csv")).unwrap()
}

/// Multiplies the first metric of a row.
fn scale(folder: &Path, row: usize, factor: f64) {
    edit_rows(folder, |lines| {
        let column = lines[0].iter().position(|name| name == "status").unwrap() + 1;
        lines[row + 1][column] = (lines[row + 1][column].parse::<f64>().unwrap() * factor).to_string();
    });
}

/// Runs the study, and makes its folder look like one from an early release.
fn aged(folder: &Path, options: &str, name: &str) -> PathBuf {
    limbic(folder, &format!("{STUDY} {options} --out {name}"), 0);
    edit_record(&folder.join(name), |record| {
        record["limbic_version"] = json!("0.0.1");
        record.as_object_mut().unwrap().remove("choices");
    });
    folder.join(name)
}

#[track_caller]
fn assert_not_extended(folder: &Path, options: &str, cause: &[&str]) {
    let before = snapshot(&folder.join("old"));
    assert_mentions(&limbic(folder, &format!("{STUDY} {options} --out old"), 2).1, cause);
    assert!(snapshot(&folder.join("old")) == before);
}

#[test]
fn a_build_that_reproduces_the_rows_extends_them_and_is_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, old) = (folder.path(), aged(folder.path(), "--trials 3", "old"));
    scale(&old, 1, 1.0 + 1e-12);
    let before = rows(&old);
    assert_eq!(json(folder, "replay old --trial 1")["warnings"], json!([]));

    let result = json(folder, &format!("{STUDY} --trials 5 --out old"));
    assert_eq!([&result["trials"], &result["limbic_version"]], [&json!(5), &json!("0.0.1")]);
    assert_eq!(result["other_versions"], json!([env!("CARGO_PKG_VERSION")]));
    assert!(rows(&old).starts_with(&before));
    limbic(folder, &format!("{STUDY} --trials 6 --out old"), 0);
    let handover = json!([{ "limbic_version": env!("CARGO_PKG_VERSION"), "shard": "1/1", "first_trial": 3 }]);
    edit_record(&old, |record| assert_eq!(record["handovers"], handover));
}

#[test]
fn a_build_that_does_not_only_reads_them_whatever_its_version() {
    for version in ["0.0.1", env!("CARGO_PKG_VERSION")] {
        let (folder, grid) = (tempfile::tempdir().unwrap(), "--set grid.clusterer.vigilance=[9,10,11]");
        let (folder, old) = (folder.path(), aged(folder.path(), &format!("{grid} --trials 3"), "old"));
        edit_record(&old, |record| record["limbic_version"] = json!(version));
        scale(&old, 7, 1.00001);
        assert_not_extended(
            folder,
            &format!("{grid} --trials 4"),
            &["does not reproduce trial 7", version, "cost_ratio"],
        );
        assert_mentions(&json(folder, "replay old --trial 7")["warnings"][0].to_string(), &["differs", "cost_ratio"]);
        assert_eq!(json(folder, "replay old --trial 6")["warnings"], json!([]));
        limbic(folder, "merge old --out all", 0);
        assert_eq!(rows(&folder.join("all")), rows(&old));

        // As after an interruption, within a row and within a replicate.
        let cut = rows(&old).trim_end().to_owned();
        fs::write(old.join("trials.csv"), &cut).unwrap();
        assert_not_extended(folder, &format!("{grid} --trials 3"), &["does not reproduce trial 7"]);
        assert_eq!(json(folder, &format!("{STUDY} {grid} --trials 2 --out old"))["trials"], 8);
        assert_eq!(rows(&old), cut);
    }
}

#[test]
fn a_folder_keeps_its_own_metrics_and_scenario() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, old) = (folder.path(), aged(folder.path(), "--trials 2 --set plant.process_noise=0.002", "old"));
    // The built-in scenario had that noise then, and there was no `cost_ratio` yet.
    edit_record(&old, |record| {
        record["design"]["metrics"].as_array_mut().unwrap().remove(0);
        record["presentation"]["shown"] = json!(["ari"]);
    });
    let without_first_metric = |lines: &mut Vec<Vec<String>>| lines.iter_mut().for_each(|cells| drop(cells.remove(3)));
    edit_rows(&old, without_first_metric);
    let result = json(folder, &format!("{STUDY} --trials 2 --out old"));
    assert_eq!([&result["shown"], &result["metrics"][0]["name"]], [&json!(["ari"]), &json!("peak_ratio")]);
    assert_mentions(&result["warnings"][0].to_string(), &["other settings"]);
    assert_not_extended(folder, "--trials 2 --set plant.process_noise=0.001", &["other settings"]);

    // Only a record of the user's choices shows that the noise was not one of them.
    assert_not_extended(folder, "--trials 4", &["other settings"]);
    limbic(folder, &format!("{STUDY} --trials 1 --out chosen"), 0);
    edit_record(&folder.join("chosen"), |chosen| {
        edit_record(&old, |record| record["choices"] = chosen["choices"].take())
    });
    limbic(folder, &format!("{STUDY} --trials 4 --out old"), 0);
    let fresh = aged(folder, "--trials 4 --set plant.process_noise=0.002", "fresh");
    edit_rows(&fresh, without_first_metric);
    assert_eq!(rows(&old), rows(&fresh));

    edit_record(&old, |record| record["design"]["metrics"][0]["name"] = json!("retired"));
    edit_rows(&old, |lines| lines[0][3] = "retired".to_owned());
    assert!(json(folder, &format!("{STUDY} --trials 4 --out old"))["groups"][0]["metrics"]["retired"].is_object());
    limbic(folder, "replay old --trial 0", 0);
    assert_not_extended(folder, "--trials 5", &["retired is absent"]);
}

#[test]
fn a_scenario_of_the_users_that_has_changed_is_another_study() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("study.toml"), "scenario = 'mine.toml'").unwrap();
    for (a, status) in [(0.5, 0), (0.6, 2)] {
        fs::write(folder.path().join("mine.toml"), format!("plant = {{ a = {a}, b = 1 }}")).unwrap();
        limbic(folder.path(), "montecarlo mine.toml --trials 1 --out direct", status);
        limbic(folder.path(), "montecarlo study.toml --trials 1 --out named", status);
    }
}

#[test]
fn so_is_a_study_file_that_now_names_another_built_in_scenario() {
    let folder = tempfile::tempdir().unwrap();
    for (scenario, status) in [("mass-spring-damper", 0), ("quadrotor-fault", 2)] {
        fs::write(folder.path().join("study.toml"), format!("scenario = '{scenario}'")).unwrap();
        limbic(folder.path(), "montecarlo study.toml --trials 1 --out old", status);
        edit_record(&folder.path().join("old"), |record| record["choices"] = Value::Null);
    }
}

#[test]
fn extending_keeps_a_files_permissions_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (old, elsewhere) = (aged(folder.path(), "--trials 1", "old"), folder.path().join("trials.csv"));
    fs::rename(old.join("trials.csv"), &elsewhere).unwrap();
    symlink(&elsewhere, old.join("trials.csv")).unwrap();
    let files = [elsewhere, old.join("study.json")];
    files.iter().for_each(|file| fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap());
    limbic(folder.path(), &format!("{STUDY} --trials 3 --out old"), 0);
    assert_eq!(rows(folder.path()).lines().count(), 4);
    assert!(files.iter().all(|file| fs::metadata(file).unwrap().permissions().mode() & 0o777 == 0o600));
}

#[test]
fn shards_of_different_versions_merge_only_if_this_build_reproduces_each() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, old) = (folder.path(), aged(folder.path(), "--trials 4 --shard 1/2", "old"));
    limbic(folder, &format!("{STUDY} --trials 4 --shard 2/2 --out new"), 0);
    let result = json(folder, "merge old new --out all");
    assert_eq!([&result["limbic_version"], &result["other_versions"][0]], ["0.0.1", env!("CARGO_PKG_VERSION")]);

    scale(&old, 1, 2.0);
    assert_mentions(&limbic(folder, "merge old new --out mixed", 2).1, &["different versions", "trial 2"]);
    assert!(!folder.join("mixed").exists());
    aged(folder, "--trials 4 --shard 2/2", "peer");
    limbic(folder, "merge old peer --out same", 0);
    assert_mentions(&limbic(folder, "merge old peer --out all", 2).1, &["trials that the shards do not"]);
}
