//! What the options make of a clean table.

use limbic::files::{Log, LogOptions, MAX_ROWS, Table, split_list};
use tempfile::TempDir;

use crate::{assert_refused, columns, read_log, runs, write};

fn ramp(times: impl IntoIterator<Item = f64>) -> String {
    times.into_iter().fold("time,x1,u1\n".into(), |text, time| format!("{text}{time},{},1\n", 2.0 * time))
}

#[test]
fn items_add_subtract_and_differentiate() {
    let text = "t,pos-x,pos,x,Torque (N-m),ref\n0,1,10,100,5,1\n0.5,2,20,200,6,1\n1,4,40,400,7,2\n1.5,8,80,800,8,2\n";
    let items = "pos-x, pos - x, rate(pos-x - ref) + ref, rate(rate(x))";
    let options = LogOptions { setpoint: split_list("ref, -1, 0, 0"), ..columns(items, "-torque") };
    let log = read_log(text, &options).unwrap();
    assert_eq!((log.samples.states.row(3), log.samples.inputs.row(3)), (&[6.0, -719.0, 10.0, 800.0][..], &[-8.0][..]));
    assert_eq!(runs(&log), [(2, 4)]);
}

#[test]
fn the_rate_filter_is_backward_euler_and_restarts_with_each_trial() {
    let times = (0..200).map(|k| f64::from(k % 100) / 100.0);
    let log = read_log(ramp(times), &LogOptions { rate_filter: Some(50.0), ..columns("rate(x1)", "") }).unwrap();
    // (2/3)¹² is the first power under 1%.
    assert_eq!(runs(&log), [(12, 100), (112, 200)]);
    for row in [15, 115] {
        assert!((log.samples.states[(row, 0)] - 2.0 * (1.0 - (2.0_f64 / 3.0).powi(15))).abs() < 1e-12);
    }
}

#[test]
fn no_run_crosses_a_gap_an_empty_cell_or_a_trial() {
    let text = "time,trial,x1,note\n0,a,1,\n1,a,1,\n2,a,1,\n4,a,1,\n5,a,1,\n6,a,,\n7,a,1,\n8,a,1,\n\
                9,b,1,\n10,b,1,\n0,b,1,\n1,b,1,\n2,b,NaN,\n3,b,1,\n4,b";
    let log = read_log(text, &LogOptions::default()).unwrap();
    assert_eq!(runs(&log), [(0, 3), (3, 5), (6, 8), (8, 10), (10, 12), (13, 14)]);
    assert_eq!((log.trials, log.dt, log.warnings.len()), (vec![0..8, 8..10, 10..15], Some(1.0), 2));
    assert!(log.samples.states.is_finite());
}

#[test]
fn files_are_trials_with_their_own_layout_and_one_step() {
    let folder = TempDir::new().unwrap();
    let first = write(&folder, "a.csv", ramp([0.0, 1.0]));
    let log =
        Log::read(&[&first, &write(&folder, "b.csv", "U1;X1;Time\n7;8;2\n7;9;3\n")], &LogOptions::default()).unwrap();
    assert_eq!((runs(&log), log.samples.states.flat()), (vec![(0, 2), (2, 4)], &[0.0, 2.0, 8.0, 9.0][..]));
    let faster = write(&folder, "c.csv", ramp([0.0, 0.5]));
    assert_refused(Log::read(&[&first, &faster], &LogOptions::default()), &["c.csv", "0.5", "a.csv"]);
}

#[test]
fn a_time_range_keeps_the_numbers_of_the_rows() {
    let text = ramp((0..10).map(|k| f64::from(k) * 0.1));
    let within = |from, to| read_log(&text, &LogOptions { from: Some(from), to: Some(to), ..LogOptions::default() });
    assert_eq!(runs(&within(0.1, 0.3).unwrap()), [(1, 4)]);
    assert_refused(within(5.0, 6.0), &["no row", "from 0 to 0.9"]);
}

#[test]
fn the_step_is_the_clocks_unless_it_is_given() {
    let text = ramp((0..50).map(|k| 1.7e9 + f64::from(k + k / 30) * 0.01));
    let log = read_log(&text, &LogOptions::default()).unwrap();
    assert_eq!(log.dt, Some(0.01));
    assert!(log.check_step(Some(0.01005), "m.toml").is_ok());
    assert_refused(log.check_step(Some(0.0102), "m.toml"), &["m.toml", "0.0102", "0.01"]);
    assert_eq!(read_log(&text, &LogOptions { dt: Some(2.0), ..LogOptions::default() }).unwrap().dt, Some(2.0));
    assert_refused(read_log("x1\n1\n2\n", &columns("rate(x1)", "")), &["`dt=`"]);
    assert_refused(read_log("t,x1\n0,1\n0,2\n0,3\n1,4\n", &LogOptions::default()), &["`dt=`"]);
    assert_refused(read_log(ramp((0..20).rev().map(f64::from)), &LogOptions::default()), &["Sort the rows"]);
}

#[test]
fn a_missing_column_lists_those_that_exist() {
    let parts = ["log.csv", "`states=`", "`thetta`", "mean `theta`", "t, theta, u"];
    assert_refused(read_log("t,theta,u\n0,1,2\n", &columns("rate(thetta)", "u")), &parts);
    assert_refused(read_log("x,x,u\n0,1,2\n", &columns("x", "u")), &["column 1", "column 2"]);
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let table = Table::new("long", [("x1".to_owned(), vec![0.0; MAX_ROWS + 1])]).unwrap();
    assert_refused(Log::from_tables(&[table], &LogOptions::default()), &["limit of 20000000 rows"]);
    assert_refused(read_log("x\n1\n", &columns(&"x,".repeat(501), "")), &["limit of 500"]);
    assert_refused(read_log(format!("x\n1\n{}", "1".repeat(3 << 20)), &columns("x", "")), &["MiB in a line"]);
}
