//! A study's folder under threads, shards, interruptions and mistakes.

use tempfile::TempDir;

use super::*;

const STUDY: &str = "montecarlo ablation --set neocortex.steps=40";

fn rows(folder: &TempDir, name: &str) -> Vec<u8> {
    fs::read(folder.path().join(name).join("trials.csv")).unwrap()
}

/// A folder in which `whole` holds the study, run in one go.
fn with_reference(trials: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    limbic(folder.path(), &format!("{STUDY} --trials {trials} --threads 1 --out whole"), 0);
    assert_eq!(rows(&folder, "whole").iter().filter(|&&byte| byte == b'\n').count(), 1 + 20 * trials as usize);
    folder
}

#[test]
fn threads_extension_and_shards_give_the_same_bytes() {
    let folder = with_reference(7);
    limbic(folder.path(), &format!("{STUDY} --trials 3 --threads 2 --out grown"), 0);
    limbic(folder.path(), &format!("{STUDY} --trials 7 --threads 2 --out grown"), 0);
    assert_mentions(
        &limbic(folder.path(), &format!("{STUDY} --trials 2 --out grown --json"), 0).0,
        &["7 replicates already"],
    );
    for shard in 1..=3 {
        limbic(folder.path(), &format!("{STUDY} --trials 7 --shard {shard}/3 --out s{shard}"), 0);
    }
    limbic(folder.path(), "merge s3 s1 s2 --out merged", 0);
    assert!(rows(&folder, "grown") == rows(&folder, "whole") && rows(&folder, "merged") == rows(&folder, "whole"));
}

#[test]
fn a_study_resumes_from_any_byte() {
    let folder = with_reference(2);
    let whole = rows(&folder, "whole");
    for length in [0, 5, 400, 401, whole.len() / 2, whole.len() - 1] {
        fs::write(folder.path().join("whole/trials.csv"), &whole[..length]).unwrap();
        limbic(folder.path(), &format!("{STUDY} --trials 2 --out whole"), 0);
        assert!(rows(&folder, "whole") == whole, "cut at {length}");
    }
}

#[test]
fn a_study_survives_being_killed_again_and_again() {
    let folder = with_reference(60);
    let arguments = format!("{STUDY} --trials 60 --out killed");
    for milliseconds in [1, 4, 8, 12, 16, 25, 40, 60] {
        let mut child = command(folder.path(), &arguments).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    limbic(folder.path(), &arguments, 0);
    assert!(rows(&folder, "killed") == rows(&folder, "whole"));

    // Those kills may all have come too early or too late. This one can't.
    let mut child = command(folder.path(), &format!("{STUDY} --trials 100000 --out killed")).spawn().unwrap();
    wait_until("rows were added", || rows(&folder, "killed").len() > rows(&folder, "whole").len());
    child.kill().unwrap();
    child.wait().unwrap();
    limbic(folder.path(), &arguments, 0);
    assert!(rows(&folder, "killed").starts_with(&rows(&folder, "whole")));
}

#[test]
fn a_write_that_fails_loses_nothing() {
    let folder = with_reference(60);
    // A limit on file size makes writes fail midway, as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" {STUDY} --trials 60 --out full");
    let output =
        Command::new("bash").args(["-c", &script, env!("CARGO_BIN_EXE_limbic")]).current_dir(&folder).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["trials.csv", "Finished trials are kept"]);
    limbic(folder.path(), &format!("{STUDY} --trials 60 --out full"), 0);
    assert!(rows(&folder, "full") == rows(&folder, "whole"));
}

#[test]
fn a_folder_that_is_busy_or_holds_something_else_is_left_alone() {
    let folder = with_reference(2);
    let (before, path) = (rows(&folder, "whole"), |name: &str| folder.path().join(name));
    let refusal = |arguments: &str| limbic(folder.path(), &format!("{arguments} --trials 3 --out whole"), 2).1;
    assert_mentions(&refusal("montecarlo switching"), &["another study"]);
    assert_mentions(&refusal("montecarlo ablation"), &["other settings"]);
    assert_mentions(&refusal(&format!("{STUDY} --seed 1")), &["seed 0"]);
    assert_mentions(&refusal(&format!("{STUDY} --shard 1/2")), &["shard 1/1"]);

    let lock = fs::File::open(path("whole/.study.lock")).unwrap();
    lock.lock().unwrap();
    assert_mentions(&refusal(STUDY), &["another limbic"]);
    lock.unlock().unwrap();

    fs::remove_file(path("whole/study.json")).unwrap();
    assert_mentions(&refusal(STUDY), &["belongs to no study"]);
    assert!(rows(&folder, "whole") == before);
}

#[test]
fn a_damaged_file_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let study = "montecarlo switching --set neocortex.steps=400 --set grid.plant.state_limit=[1e6,0.5] \
                 --set draws.plant.initial_state={uniform=[-1,2],size=2} --set draws.plant.dispersion={uniform=[0,0.1]}";
    limbic(folder.path(), &format!("{study} --trials 2 --out study"), 0);
    let (whole, path) = (String::from_utf8(rows(&folder, "study")).unwrap(), folder.path().join("study"));
    assert_mentions(&whole, &["completed", "diverged", ",\"["]);

    let (last_row, loader) = (whole.trim_end().rfind('\n').unwrap() + 1, Loader::default());
    for place in 0..=whole.len() {
        fs::write(path.join("trials.csv"), format!("{}\"{}", &whole[..place], &whole[place..])).unwrap();
        let merged = limbic::study::merge(&loader, std::slice::from_ref(&path), &folder.path().join("all"));
        assert_mentions(&merged.expect_err(&whole[place..]).to_string(), &["trials.csv, line"]);
    }
    let damaged = [
        whole.replacen(",\n", ",\"\n", 1),
        whole.replacen(",\n", ",", 1),
        whole.replacen("\n1,0,", "\n1,1,", 1),
        whole.replacen("\n1,0,0.5", "\n1,0,0.6", 1),
        whole.replacen("\n1,", "\n\n1,", 1),
        whole.replacen("completed,", "completed,x", 1),
        whole.replace('\n', "\r\n"),
        whole.replace('\n', "\r"),
        whole.clone() + &whole[last_row..],
        "my own notes".to_owned(),
    ];
    let [summary, extension] = [2, 3].map(|trials| format!("{study} --trials {trials} --out study"));
    for text in damaged {
        fs::write(path.join("trials.csv"), &text).unwrap();
        let before = snapshot(&path);
        for arguments in [&summary, &extension, "merge study --out all", "replay study --trial 0"] {
            assert_mentions(&limbic(folder.path(), arguments, 2).1, &["trials.csv, line"]);
        }
        assert!(snapshot(&path) == before && !folder.path().join("all").exists(), "{text}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_locks_a_study_starts_has_one_writer_and_resumes() {
    let folder = with_reference(300);
    let shim = "#include <errno.h>\n#include <stdlib.h>\nint flock(int file, int how) { errno = atoi(getenv(\"ERRNO\")); return -1; }";
    fs::write(folder.path().join("shim.c"), shim).unwrap();
    let compiled =
        Command::new("cc").args(["-shared", "-fPIC", "shim.c", "-o", "shim.so"]).current_dir(&folder).status();
    assert!(compiled.unwrap().success());
    let start = |errno: &str, options: &str| {
        let mut command = command(folder.path(), &format!("{STUDY} --threads 1 {options}"));
        command.env("LD_PRELOAD", folder.path().join("shim.so")).env("ERRNO", errno);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    // ENOLCK, ENOSYS and EOPNOTSUPP.
    for errno in ["37", "38", "95"] {
        assert!(start(errno, &format!("--trials 1 --out {errno}")).wait().unwrap().success());
    }

    let length = |name: &str| fs::metadata(folder.path().join(name).join("trials.csv")).map_or(0, |file| file.len());
    // Traces that nobody reads hold up the trials, while the writer lives on.
    let mut command = command(folder.path(), &format!("{STUDY} --trials 300 --trace trace --out killed"));
    command.env("LD_PRELOAD", folder.path().join("shim.so")).env("ERRNO", "37");
    let mut first = command.stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the study started", || length("killed") > 0);
    assert_eq!(start("37", "--trials 300 --out killed").wait().unwrap().code(), Some(2));
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(start("37", "--trials 300 --out killed").wait().unwrap().success());
    assert!(rows(&folder, "killed") == rows(&folder, "whole"));

    // A writer that was suspended loses the folder, and must not write when it wakes.
    let mut suspended = start("37", "--trials 100000 --out shared");
    wait_until("rows were written", || length("shared") > 1000);
    let signal = |name: &str| Command::new("kill").args([name, &suspended.id().to_string()]).status().unwrap();
    signal("-STOP");
    let has_finished = start("37", "--trials 300 --out shared").wait().unwrap().success();
    signal("-CONT");
    assert!(has_finished && suspended.wait().unwrap().code() == Some(2));
    assert!(rows(&folder, "shared") == rows(&folder, "whole"));
}

#[test]
fn only_a_whole_set_of_shards_is_merged() {
    let folder = tempfile::tempdir().unwrap();
    for (options, name) in [("1/2", "a"), ("2/2", "b"), ("2/2", "twin"), ("2/2 --seed 1", "alien"), ("2/3", "third")] {
        limbic(folder.path(), &format!("{STUDY} --trials 4 --shard {options} --out {name}"), 0);
    }
    let cut = rows(&folder, "twin");
    fs::write(folder.path().join("twin/trials.csv"), &cut[..cut.len() - 1]).unwrap();
    let cases = [
        ("a", "2/2 is missing"),
        ("a b twin", "given twice"),
        ("a alien", "seed 1"),
        ("a third", "another split"),
        ("a twin", "39 of its 40"),
    ];
    for (shards, cause) in cases {
        assert_mentions(&limbic(folder.path(), &format!("merge {shards} --out all"), 2).1, &[cause]);
    }
    assert!(!folder.path().join("all").exists());
    assert_mentions(&limbic(folder.path(), "merge a b --out a", 2).1, &["shard 1/2"]);
}

#[test]
fn a_replay_gives_its_rows_numbers_without_the_files_that_the_study_named() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("plant.json", r#"{"a": [[0.9, 1], [0, 1.1]], "b": [0, 1]}"#),
        ("weight.csv", "2,0\n0,3\n"),
        ("scenario.toml", "plant = { model = 'plant.json', process_noise = 0.1 }\ncost.state_weight = 'weight.csv'"),
        (
            "study.toml",
            "scenario = 'scenario.toml'\ngrid.neocortex.steps = [50, 80]\ndraws.plant.dispersion = { uniform = [0, 0.2] }",
        ),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    limbic(folder.path(), "montecarlo study.toml --trials 3 --seed 7 --out out", 0);
    let from_file = limbic(folder.path(), "replay study.toml --seed 7 --trial 3 --json", 0).0;
    files.iter().for_each(|(name, _)| fs::remove_file(folder.path().join(name)).unwrap());
    let (from_folder, trace) = limbic(folder.path(), "replay out --trial 3 --json", 0);
    assert_mentions(&trace, &["trial=3"]);

    let mut table = csv::Reader::from_path(folder.path().join("out/trials.csv")).unwrap();
    let row: std::collections::HashMap<String, String> = table.deserialize().nth(3).unwrap().unwrap();
    for replay in [from_file, from_folder] {
        let replay: serde_json::Value = serde_json::from_str(&replay).unwrap();
        let metrics = replay["metrics"].as_object().unwrap();
        assert!(metrics.len() > 5 && metrics.iter().all(|(name, value)| value.as_f64() == row[name].parse().ok()));
    }
    assert_mentions(&limbic(folder.path(), "replay out --trial 6", 2).1, &["0 to 5"]);
}
