//! The `process` plant, with shell scripts for programs.

use std::fs;

use super::*;

/// Runs a script as the plant. It first starts a child of its own, and the test sees to it that neither is left.
fn run_script(body: &str) -> serde_json::Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("plant.sh"), format!("sleep 1000 >/dev/null 2>&1 &\necho $$ $! >pids\n{body}"))
        .unwrap();
    let plant = "[plant]\nkind = 'process'\ncommand = ['sh', 'plant.sh']\nstates = 1\ninputs = 1\ntimeout = 2\n";
    fs::write(folder.path().join("scenario.toml"), format!("{plant}[neocortex]\nprobe = 'white'\nsteps = 20")).unwrap();

    assert_mentions(&limbic(folder.path(), "run scenario.toml", 2).1, &["line 3", "--allow-process"]);
    assert!(!folder.path().join("pids").exists());
    let result = limbic(folder.path(), "run scenario.toml --allow-process --executor inline --json", 0).0;
    for pid in fs::read_to_string(folder.path().join("pids")).unwrap().split_whitespace() {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        assert!(state.is_empty() || state.starts_with(b"Z"), "process {pid} is still running");
    }
    serde_json::from_str(&result).unwrap()
}

#[test]
fn an_unstable_program_is_learnt() {
    // x' = 2x + u, whose optimal gain for unit weights is the golden ratio.
    let result = run_script(
        r#"x=1
while read -r line; do
  case "$line" in *input*) u=${line#*[}; x=$(awk "BEGIN { printf \"%.17g\", 2 * ($x) + (${u%]*}) }");; esac
  echo "{\"state\": [$x]}"
done"#,
    );
    assert_eq!(result["status"], "completed");
    assert!((result["final_gain"][0][0].as_f64().unwrap() - (1.0 + 5.0_f64.sqrt()) / 2.0).abs() < 1e-6);
}

#[test]
fn a_program_that_hangs_exits_or_babbles_ends_the_run_with_the_cause() {
    let cases = [
        ("exec sleep 1000", "did not answer within 2s"),
        ("read -r line; exit 3", "exit status: 3"),
        ("echo hello; exec sleep 1000", "\"hello\""),
        ("echo '{\"state\": [1, 2]}'; cat", "2 entries"),
        ("yes | tr -d '\\n'", "longer than 1 MiB"),
    ];
    for (script, cause) in cases {
        let result = run_script(script);
        assert!(result["status"] == "failed" && result["stop"]["actor"] == "plant", "{result}");
        assert_mentions(result["stop"]["cause"].as_str().unwrap(), &[cause]);
    }
}
