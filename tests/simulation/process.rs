//! The `process` plant, with shell scripts for programs.

use super::*;

/// A scenario whose plant is a script, which first starts a child of its own.
fn scenario(body: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("plant.sh"), format!("sleep 1000 >/dev/null 2>&1 &\necho $$ $! >>pids\n{body}"))
        .unwrap();
    let plant = "[plant]\nkind = 'process'\ncommand = ['sh', 'plant.sh']\nstates = 1\ninputs = 1\ntimeout = 2\n";
    fs::write(folder.path().join("scenario.toml"), format!("{plant}[neocortex]\nprobe = 'white'\nsteps = 20")).unwrap();
    folder
}

/// The scripts and their children: how many were started, and how many still run.
fn programs(folder: &Path) -> (usize, usize) {
    let pids = fs::read_to_string(folder.join("pids")).unwrap_or_default();
    let is_running = |pid: &&str| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        !state.is_empty() && !state.starts_with(b"Z")
    };
    (pids.split_whitespace().count(), pids.split_whitespace().filter(is_running).count())
}

fn run_script(body: &str) -> serde_json::Value {
    let folder = scenario(body);
    assert_mentions(&limbic(folder.path(), "run scenario.toml", 2).1, &["line 3", "--allow-process"]);
    assert!(!folder.path().join("pids").exists());
    let result = json(folder.path(), "run scenario.toml --allow-process --executor inline");
    wait_until("the programs ended", || programs(folder.path()) == (2, 0));
    result
}

/// Sends signals to a command whose programs hang, and sees to it that none is left. Gives its exit status.
fn signalled(launcher: &str, arguments: &str, started: usize, signals: &[&str]) -> Option<i32> {
    let folder = scenario("exec sleep 1000");
    let arguments = format!("{arguments} scenario.toml --allow-process --set plant.timeout=1000");
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -c 0; exec {launcher} \"$0\" {arguments}"), env!("CARGO_BIN_EXE_limbic")]);
    let mut child = command.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the programs started", || programs(folder.path()) == (started, started));
    for &signal in signals {
        Command::new("kill").args(["-s", signal, &child.id().to_string()]).status().unwrap();
        std::thread::sleep(Duration::from_millis(100));
        if launcher == "nohup" && signal == "HUP" {
            std::thread::sleep(Duration::from_secs(1));
            assert_eq!((child.try_wait().unwrap(), programs(folder.path())), (None, (started, started)));
        }
    }
    let status = child.wait().unwrap().code();
    wait_until("the programs ended", || programs(folder.path()) == (started, 0));
    status
}

#[test]
fn no_signal_leaves_a_program_running() {
    for (arguments, started) in [("run", 2), ("montecarlo --threads 2", 4)] {
        for signals in [&["INT"][..], &["INT", "INT"], &["TERM", "HUP"]] {
            assert_eq!(signalled("", arguments, started, signals), Some(130));
        }
        for signal in ["USR1", "KILL"] {
            assert_eq!(signalled("", arguments, started, &[signal]), None);
        }
    }
    assert_eq!(signalled("nohup", "run", 2, &["HUP", "TERM"]), Some(130));
}

#[test]
#[cfg(target_os = "linux")]
fn a_hang_up_ends_a_run_as_ctrl_c_does() {
    // The tests themselves may run under `nohup`.
    assert_eq!(signalled("env --default-signal=HUP", "run", 2, &["HUP"]), Some(130));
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

#[test]
fn a_study_on_a_program_that_never_repeats_itself_is_extended() {
    let folder = scenario(r#"while read -r line; do echo "{\"state\": [0.$(date +%N)]}"; done"#);
    for trials in [2, 4] {
        let arguments = format!("montecarlo scenario.toml --allow-process --trials {trials} --out study");
        assert_eq!(json(folder.path(), &arguments)["trials"], trials);
    }
    assert_eq!(programs(folder.path()).0, 2 * 4, "a trial was run twice");
}
