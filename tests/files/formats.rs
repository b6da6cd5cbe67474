//! The same six samples, as SciPy, Octave, NumPy and openpyxl wrote them.

use limbic::files::{InputError, Log, LogOptions};
use tempfile::TempDir;

use crate::{assert_refused, columns, fixture, lines, read_log, runs, write};

fn read(name: &str, states: &str, inputs: &str) -> Result<Log, InputError> {
    Log::read(&[fixture(name)], &columns(states, inputs))
}

#[test]
fn every_format_gives_the_samples_of_the_text() {
    let row = |k: u32| {
        format!("{},{},{},{}", f64::from(k) / 2.0, f64::from(k * k) / 4.0, 3.0 - f64::from(k), f64::from(k % 3) * 1.5)
    };
    let text = read_log(lines("t,x1,x2,u1", 6, row), &LogOptions::default()).unwrap();
    for (name, state, input, time) in [
        ("run-scipy.mat", "run.signals[0].values", "run.signals[1].values", "run.time"),
        ("run-octave.mat", "run.signals.values", "c[1]", "tout"),
        ("run-octave.mat", "run.signals[0].values", "c[1][0]", "tout"),
        ("run-octave.mat", "steps.x", "steps.u", "steps.t"),
        ("run.npz", "rec.x", "rec.u", "rec.t"),
        ("run.npz", "x", "rec.u", "stamp"),
        ("run.xlsx", "x", "u", "When"),
    ] {
        let log = read(name, &format!("{state}[0],{state}[1]"), input).unwrap();
        assert_eq!((&log.samples, log.dt, &log.warnings), (&text.samples, Some(0.5), &vec![]), "{name}: {state}");
        assert_eq!(log.time_column.unwrap().name, time);
    }
    assert_eq!(runs(&read("run.npz", "x[0]", "u").unwrap()), [(0, 5)]);
}

#[test]
fn no_name_or_a_wrong_one_lists_what_the_file_holds() {
    let held = "run.time, run.signals[0].values[0], run.signals[0].values[1], run.signals[1].values";
    assert_refused(read("run-scipy.mat", "", ""), &[held, "z (complex)"]);
    assert_refused(read("run-scipy.mat", "run.signals[2].values", ""), &[held]);
    assert_refused(read("run.npz", "pickled", ""), &["pickled Python objects"]);
    assert_refused(read("run.xlsx", "x[0], y", ""), &["sheet Data", "When, x[0]", "Notes"]);
    let options = LogOptions { sheet: Some("data".into()), ..columns("u", "") };
    assert_refused(Log::read(&[fixture("run.xlsx")], &options), &["mean `Data`"]);
}

#[test]
fn other_kinds_of_mat_file_are_refused_with_the_command_that_converts_them() {
    let folder = TempDir::new().unwrap();
    let hdf5 = [&[b' '; 124][..], b"\x00\x02IM"].concat();
    for (bytes, cause) in [(&hdf5[..], "version 7.3"), (b"# Created by Octave 10", "text format")] {
        assert_refused(
            Log::read(&[write(&folder, "run.mat", bytes)], &columns("x", "")),
            &[cause, "save('v7.mat', '-struct', 's', '-v7')"],
        );
    }
}

#[test]
fn a_list_of_records_may_be_one_long_line() {
    let records: Vec<String> = (0..60_000).map(|k| format!(r#"{{"x1": {k}, "note": NaN}}"#)).collect();
    let log = read_log(format!("[{}]", records.join(", ")), &Default::default()).unwrap();
    assert!(log.samples.states.flat().iter().copied().eq((0..60_000).map(f64::from)));
    let wide = format!(r#"[{{"x1": [{}0]}}]"#, "0,".repeat(600_000));
    assert_refused(read_log(wide, &Default::default()), &["MiB in a record"]);
    let named = format!(r#"{{"{}": [1, 2]}}"#, "k".repeat(2000));
    assert_refused(read_log(named, &Default::default()), &["bytes in a name"]);
}

#[test]
fn a_record_that_is_cut_short_leaves_a_gap() {
    for (whole, cut) in [(r#"{"x1": 1, "u1": 2}"#, r#"{"x1": 1, "u"#), ("x1:1,u1:2", "x1:1,u")] {
        let text = [whole, whole, cut, whole, "ready", whole, whole, whole].join("\n");
        assert_eq!(runs(&read_log(text, &Default::default()).unwrap()), [(0, 2), (3, 7)]);
    }
}

#[test]
fn an_array_of_another_length_holds_no_trials() {
    // np.savez_compressed("trials.npz", x1=np.arange(6.0), trial=np.arange(3))
    let log = Log::read(&[fixture("trials.npz")], &Default::default()).unwrap();
    assert_eq!(runs(&log), [(0, 6)]);
}
