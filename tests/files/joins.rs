//! Columns from a second log.

use limbic::files::{InputError, Join, Log, LogOptions};
use tempfile::TempDir;

use crate::{assert_refused, columns, lines, used_rows, write};

fn joined(log: &str, other: &str) -> Result<Log, InputError> {
    let folder = TempDir::new().unwrap();
    let options =
        LogOptions { join: vec![Join::file(write(&folder, "set-point.csv", other))], ..columns("x + set-point.r", "") };
    Log::read(&[write(&folder, "log.csv", log)], &options)
}

#[test]
fn a_row_takes_the_last_value_at_or_before_it_whatever_the_clocks_units() {
    let seconds = lines("t,x", 6, |k| format!("{},0", f64::from(k) * 0.1));
    let unix = lines("t,x", 6, |k| format!("1709294400.{k},0"));
    for (log, stamps) in [
        (&seconds, ["time", "0.1", "0.2", "0.30000000000000009", "0.41"]),
        (&seconds, ["Time (ms)", "100", "200", "300", "410"]),
        (&unix, ["t", "1709294400100000000", "1709294400200000000", "1709294400300000000", "1709294400410000000"]),
        (
            &unix,
            [
                "",
                "2024-03-01T13:00:00.1+01",
                "2024-03-01T12:00:00.2Z",
                "2024-03-01 12:00:00.3",
                "2024-03-01 12:00:00.41",
            ],
        ),
        (&unix, ["clock", "12:00:00.1", "12:00:00.2", "12:00:00.3", "12:00:00.41"]),
    ] {
        let other: String =
            stamps.iter().zip(["r", "1", "", "3", "4"]).map(|(time, r)| format!("{time},{r}\n")).collect();
        assert_eq!(used_rows(&joined(log, &other).unwrap()).concat(), [1.0, 1.0, 3.0, 3.0, 4.0], "{other}");
    }
}

#[test]
fn one_sweep_serves_every_trial_and_several_pair_up() {
    let log = lines("t,x", 4, |k| format!("{},0", k % 2));
    assert_eq!(joined(&log, "t,r\n0,1\n1,2\n").unwrap().samples.states.flat(), [1.0, 2.0, 1.0, 2.0]);
    assert_eq!(joined(&log, "t,r\n0,1\n1,2\n0,3\n").unwrap().samples.states.flat(), [1.0, 2.0, 3.0, 3.0]);
    assert_refused(joined(&log, "t,r\n2,1\n1,2\n0,3\n"), &["set-point.csv", "steps back", "2 time(s)"]);
}

#[test]
fn clocks_that_do_not_meet_are_named() {
    let log = lines("t,x", 9, |k| format!("{k},0"));
    assert_refused(joined(&log, "t,r\n1700000000,1\n1700000001,2\n"), &["same clock"]);
    assert_refused(joined(&log, "t,r\n500,1\n600,2\n"), &["starts at 500", "`time_unit=`"]);
    assert_refused(joined(&log, "t_ms,r\n0,1\n4,2\n"), &["only one", "`time_unit=`"]);
    assert_refused(joined(&log, "r\n1\n2\n"), &["no time column"]);
    assert_refused(joined(&log, "t,rr\n0,1\n"), &["set-point.rr"]);
    assert!(joined(&log, "t,r\n0,1\n1,2\n").unwrap().warnings[0].contains("ends before"));
}

#[test]
fn a_joined_file_has_the_logs_time_formula_and_trials() {
    let folder = TempDir::new().unwrap();
    let log = write(&folder, "log.csv", lines("t,x", 4, |k| format!("{},0", 10 * k)));
    let join = vec![Join::file(write(&folder, "ref.csv", "t,r\n0,1\n20,2\n"))];
    let options = LogOptions { join, time: Some("t/1000".into()), ..columns("x + ref.r", "") };
    assert_eq!(Log::read(&[log], &options).unwrap().samples.states.flat(), [1.0, 1.0, 2.0, 2.0]);

    let log = lines("trial,t,x", 4, |k| format!("{},{},0", k / 2, k % 2));
    assert_eq!(joined(&log, "trial,t,r\n0,0,5\n1,0,7\n").unwrap().samples.states.flat(), [5.0, 5.0, 7.0, 7.0]);
}

#[test]
fn milliseconds_are_not_joined_to_seconds() {
    let log = lines("t,x", 9, |k| format!("{k},0"));
    assert_refused(joined(&log, "t,r\n0,1\n4000,2\n8000,3\n"), &["1000 times", "units"]);
}

#[test]
fn a_steady_signal_has_no_value_after_its_end() {
    let log = lines("t,x", 100, |k| format!("{k},0"));
    let steady = lines("t,r", 25, |k| format!("{},{k}", 2 * k));
    // The last sample is at 48, and serves for two of its intervals.
    assert_eq!(used_rows(&joined(&log, &steady).unwrap()).len(), 53);
    let an_hour_on = lines("t,x", 100, |k| format!("{},0", 3600 + k));
    assert_refused(joined(&an_hour_on, &steady), &["ends at 48", "from 3600", "time zone"]);
}
