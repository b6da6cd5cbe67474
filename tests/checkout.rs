//! What a fresh checkout gives, before anything is built.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn bootstrap_without_root_gives_the_cause_and_the_command() {
    for (sudo, cause) in [(None, "sudo is missing"), (Some("exit 1"), "sudo refused")] {
        // The only programs that it finds: a user's machine with Rust, and without OpenBLAS.
        let folder = tempfile::tempdir().unwrap();
        let scripts = [("id", "echo 1000"), ("cargo", ":"), ("apt-get", "exit 100"), ("dirname", "echo .")];
        for (name, script) in scripts.into_iter().chain(sudo.map(|script| ("sudo", script))) {
            fs::write(folder.path().join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        symlink("/bin/bash", folder.path().join("bash")).unwrap();
        let mut command = Command::new(format!("{ROOT}/bootstrap"));
        let output = command.env_clear().env("PATH", folder.path()).env("HOME", folder.path()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.contains(cause) && message.contains("apt-get install build-essential"), "{message}");
    }
}

#[test]
fn git_ignores_what_either_crate_builds() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(format!("{ROOT}/.gitignore"), folder.path().join(".gitignore")).unwrap();
    let git = |arguments: &[&str]| Command::new("git").args(arguments).current_dir(&folder).output().unwrap().stdout;
    git(&["init"]);
    let ignored = git(&["check-ignore", "target/debug", "python/target/debug", "python/src/lib.rs"]);
    assert_eq!(String::from_utf8(ignored).unwrap(), "target/debug\npython/target/debug\n");
}
