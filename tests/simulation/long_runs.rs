//! Runs whose steps do not stay in memory.

use std::io::Read;

use limbic::report::Report;

use super::*;

/// The most memory that a command has held by the time it has saved its result, in kB.
#[cfg(target_os = "linux")]
fn peak_memory(folder: &Path, arguments: &str) -> u64 {
    let mut child = command(folder, &format!("{arguments} --json --trace off")).stdout(Stdio::piped()).spawn().unwrap();
    // It prints more than a pipe holds, so it stays until we have looked.
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0]).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    drop(stdout);
    assert!(child.wait().unwrap().success());
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok()).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_steps() {
    let folder = tempfile::tempdir().unwrap();
    for command in ["run mass-spring-damper", "replay tracking --trial 0"] {
        let [short, long] = [100_000, 700_000].map(|steps| {
            let arguments = format!("{command} --set neocortex.steps={steps} --out out");
            let peak = peak_memory(folder.path(), &arguments);
            let log = fs::read_to_string(folder.path().join("out/learning.csv")).unwrap();
            assert!(
                log.lines().count() == steps + 1 && log.lines().last().unwrap().starts_with(&(steps - 1).to_string())
            );
            peak
        });
        // The states and inputs alone would take 14,000 more.
        assert!(long < short + 7_000, "{command}: {short} and {long} kB");
    }
}

#[test]
fn a_spilt_record_gives_the_same_samples_and_files() {
    let folder = tempfile::tempdir().unwrap();
    let settings = overrides(&["neocortex.trials=3", "neocortex.steps=20000"]);
    let [(held, held_files), (spilt, spilt_files)] = [("held", false), ("spilt", true)].map(|(name, spills)| {
        let out = folder.path().join(name);
        let options = RunOptions { record: true, spill: spills.then(|| out.clone()), ..RunOptions::default() };
        let result = Loader::default().scenario("tracking", &settings).unwrap().run(&options).unwrap();
        result.save(&out, &[]).unwrap();
        (result.learning.unwrap().samples().unwrap(), snapshot(&out))
    });
    assert_eq!(held.runs, [0..20_000, 20_000..40_000, 40_000..60_000]);
    assert!(held == spilt && held_files == spilt_files && held_files.contains_key(Path::new("tracking.svg")));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_record_that_the_disk_refused_is_an_error_and_no_short_file() {
    let folder = tempfile::tempdir().unwrap();
    // The limit on file size is under the record's size, and over that of every other file.
    let script = "trap '' XFSZ; ulimit -f 900; exec \"$0\" run tracking --set neocortex.steps=40000 --out out";
    let output = Command::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_limbic")]).current_dir(&folder).output();
    let Output { status, stderr, .. } = output.unwrap();
    assert_mentions(&String::from_utf8_lossy(&stderr), &["learning.csv", "too large"]);
    assert!(status.code() == Some(2) && snapshot(&folder.path().join("out")).is_empty());
}
