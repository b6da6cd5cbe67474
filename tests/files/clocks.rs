//! Which column is the time, its unit, and the step.

use limbic::files::{Log, LogOptions, TimeUnit};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{assert_refused, columns, lines, read_log, runs, used_rows};

/// A signal that rises by 1 in each of 600 rows, under these stamps.
fn stamped(name: &str, mut stamp: impl FnMut(u32) -> String) -> Log {
    read_log(lines(&format!("{name},x"), 600, |k| format!("{},{k}", stamp(k))), &columns("rate(x)", "")).unwrap()
}

#[track_caller]
fn assert_even(log: &Log, step: f64) {
    assert_eq!((log.dt, runs(log)), (Some(step), vec![(1, 600)]), "{:?}", log.warnings);
    assert!(used_rows(log).iter().all(|rate| (rate[0] * step - 1.0).abs() < 1e-12));
}

#[test]
fn a_large_origin_does_not_blur_the_step() {
    let step = 0.01 / 86_400.0;
    let in_days = stamped("time", |k| (739_000.5 + step * f64::from(k)).to_string());
    assert!((in_days.dt.unwrap() / step - 1.0).abs() < 1e-4, "{:?}", in_days.dt);
}

#[test]
fn a_first_column_that_may_be_a_temperature_or_has_no_name_is_the_time_only_if_no_other_is() {
    let dt = |header, time: Option<&str>| {
        let text = lines(header, 9, |k| format!("{},{},{k}", 20 + 2 * k, f64::from(k) / 4.0));
        read_log(text, &LogOptions { time: time.map(Into::into), ..columns("x", "") }).unwrap().dt
    };
    assert_eq!([dt("T,Zeit,x", None), dt("T,y,x", None)], [Some(0.25), Some(2.0)]);
    assert_eq!(dt(",y,x", Some("column1")), Some(2.0));
}

#[test]
fn unix_times_keep_their_digits_in_any_unit() {
    for (per_second, step) in [(1_u64, 60.0), (1000, 0.06), (1_000_000, 6e-5), (1_000_000_000, 6e-8)] {
        assert_even(&stamped("stamp", |k| (1_700_000_000 * per_second + 7 + 60 * u64::from(k)).to_string()), step);
    }
    assert_even(&stamped("time", |k| format!("1700000000.{:09}", 123 + 50 * k)), 5e-8);
    assert_even(&stamped("time", |k| format!("{:e}", 1.7e18 + 1e6 * f64::from(k))), 0.001);
    let text = lines("time,x1", 9, |k| format!("{}500,1", 1_700_000_000 + k));
    for from in [3.0, 1_700_000_003.5] {
        assert_eq!(
            runs(&read_log(&text, &LogOptions { from: Some(from), ..LogOptions::default() }).unwrap()),
            [(3, 9)]
        );
    }
}

#[test]
fn a_stated_unit_gives_seconds() {
    let names = [
        ("Time (ms)", 0.004),
        ("t/µs", 4e-6),
        ("TimeUS", 4e-6),
        ("millis", 0.004),
        ("Zeit [min]", 240.0),
        ("time_boot_ms", 0.004),
    ];
    for (name, step) in names {
        let log = stamped(name, |k| (4 * k).to_string());
        assert_even(&log, step);
        assert_eq!(log.time_column.unwrap().name, name);
    }
    // Microseconds since a start, of the size of a Unix time in seconds.
    let text = lines("timestamp,x1", 9, |k| format!("{},1", 1_700_000_000 + 4000 * k));
    assert!(read_log(&text, &LogOptions::default()).unwrap().warnings[0].contains("--time-unit"));
    let options = LogOptions { time_unit: Some(TimeUnit::Microseconds), to: Some(1700.008), ..LogOptions::default() };
    let log = read_log(&text, &options).unwrap();
    assert_eq!((log.dt, runs(&log)), (Some(0.004), vec![(0, 3)]));
    let stated = read_log("t_ms,x1\n0,1\n4,1\n", &options).unwrap();
    assert!(stated.dt == Some(0.004) && stated.warnings[0].contains("not used"));
    let formula = LogOptions { time: Some("timestamp / 2000".into()), ..LogOptions::default() };
    assert_eq!(read_log(&text, &formula).unwrap().dt, Some(2.0));
}

#[test]
fn a_name_alone_does_not_make_a_time() {
    let text = lines("loop_time,T,x1", 50, |k| format!("{},{k},1", 5 + k % 2));
    assert_eq!(read_log(text, &LogOptions::default()).unwrap().time_column, None);
}

#[test]
fn rounded_late_and_coarse_stamps_hide_an_even_step() {
    for step in [1.0 / 60.0, 0.0024, 0.00125, 0.0004] {
        assert_even(&stamped("time", |k| format!("{:.3}", f64::from(k) * step)), step);
    }
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    assert_even(&stamped("time", |k| (0.01 * (f64::from(k) + random.random_range(0.0..0.7))).to_string()), 0.01);
    assert_even(&stamped("time", |k| format!("1/2/2024 9:{:02}", (k + 5) / 12)), 5.0);
}

#[test]
fn stamps_that_are_true_count_in_rates_and_show_lost_rows() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let text = lines("t,x", 600, |k| format!("{0},{0}", 0.01 * (f64::from(k) + random.random_range(0.0..0.4))));
    let log = read_log(text, &columns("rate(x)", "")).unwrap();
    assert!(log.dt == Some(0.01) && used_rows(&log).iter().all(|rate| (rate[0] - 1.0).abs() <= 0.011));
    let log = read_log(lines("t,x1", 600, |k| format!("{0},{0}", k + k / 4)), &LogOptions::default()).unwrap();
    assert_eq!((log.dt, runs(&log).len()), (Some(1.0), 150));
    let log = stamped("time", |k| format!("{:.3}", f64::from(k + k / 300) / 60.0));
    assert_eq!((log.dt, runs(&log)), (Some(1.0 / 60.0), vec![(1, 300), (301, 600)]));
}

#[test]
fn dates_and_clocks_run_through_midnight() {
    let time = |k: u32| format!("{}:{:02}", (1380 + k) / 60 % 24, k % 60);
    assert_even(&stamped("time", time), 60.0);
    for dates in [["1/2/2024", "2/2/2024"], ["1/2/24", "1/3/24"], ["24-01-02", "24-01-03"], ["31.12.23", "01.01.24"]] {
        assert_even(&stamped("time", |k| format!("{} {}", dates[usize::from(k >= 60)], time(k))), 60.0);
    }
    assert_even(&stamped("time", |k| format!("{:02}:{:02}.5", (59 + k / 60) % 60, k % 60)), 1.0);
    assert_refused(read_log("time,x\n1,1\n00:00:02,1\n", &columns("x", "")), &["line 3", "another form"]);
}

#[test]
fn a_row_that_is_written_twice_counts_once() {
    for written in [[0, 1, 1, 2, 3, 4], [0, 0, 1, 2, 3, 4]] {
        let log = read_log(lines("t,x", 6, |k| format!("{0},{0}", written[k as usize])), &columns("integral(x)", ""))
            .unwrap();
        assert_eq!((runs(&log), log.samples.states.flat()), (vec![(0, 5)], &[0.0, 1.0, 3.0, 6.0, 10.0][..]));
    }
}

#[test]
fn each_signal_may_have_its_own_time_column() {
    let slow = |k: u32| if k < 3 { [(2 * k).to_string(), (10 * k).to_string()] } else { Default::default() };
    for header in ["time,x,time,u", "time,x,time.1,u", "x_time,x,u_time,u", "t_x,x,t_u,u"] {
        let text = lines(header, 6, |k| format!("{k},{k},{}", slow(k).join(",")));
        assert_eq!(
            read_log(&text, &columns("x", "u")).unwrap().samples.inputs.flat(),
            [0.0, 0.0, 10.0, 10.0, 20.0, 20.0]
        );
        let log = read_log(&text, &columns("u", "x")).unwrap();
        assert_eq!((log.dt, log.samples.inputs.flat()), (Some(2.0), &[0.0, 2.0, 4.0][..]));
    }
    let text = lines("time,x,u_time,u", 6, |k| format!("{k},{k},{}", slow(k).join(",")));
    assert_eq!(read_log(text, &columns("x", "u")).unwrap().samples.inputs.flat(), [0.0, 0.0, 10.0, 10.0, 20.0, 20.0]);
}

#[test]
fn rows_of_other_signals_are_no_gaps() {
    let messages = lines("__time,/arm/q,/arm/cmd", 4, |k| format!("{k}.0,{k},\n{k}.1,,{}", 10 * k));
    let log = read_log(&messages, &columns("/arm/q, lag(hold(/arm/cmd), -1)", "")).unwrap();
    assert_eq!((log.dt, used_rows(&log)), (Some(1.0), vec![vec![0.0, 0.0], vec![1.0, 10.0], vec![2.0, 20.0]]));
    assert_refused(read_log(&messages, &columns("/arm/q", "/arm/cmd")), &["hold(/arm/cmd)"]);

    let things = lines("t,id,x", 4, |k| format!("{k},1,7\n{k},2,{}", 3 * k));
    let log = read_log(things, &LogOptions { condition: Some("id == 2".into()), ..columns("rate(x)", "") }).unwrap();
    assert_eq!(used_rows(&log), [[3.0]; 3]);
}

#[test]
fn lost_rows_are_not_taken_for_rounding() {
    let walk = |seed: u64, is_lost: &dyn Fn(u32) -> bool, dt| {
        let (mut random, mut x) = (Xoshiro256PlusPlus::seed_from_u64(seed), 0.0);
        let text = lines("t,x1", 300, |k| {
            x += random.random_range(-1.0..1.0);
            if is_lost(k) { String::new() } else { format!("{},{x}", f64::from(k) / 100.0) }
        });
        read_log(text, &LogOptions { dt, ..LogOptions::default() }).unwrap()
    };
    for seed in 0..20 {
        let log = walk(seed, &|k| [25, 120, 170, 260].contains(&k), None);
        assert_eq!((log.dt, runs(&log).len()), (Some(0.01), 5));
        // Rows that are lost in a rhythm leave the stamps that rounding would, and noise may hide the difference.
        let log = walk(seed, &|k| k % 10 == 5, None);
        assert!(runs(&log).len() == 31 || log.warnings[0].contains("--dt"));
        assert_eq!(runs(&walk(seed, &|k| k % 10 == 5, Some(0.01))).len(), 31);
    }
}

#[test]
fn a_trials_start_and_running_hours_are_no_time() {
    let time_of = |text: String, trial: &str| {
        read_log(text, &LogOptions { trial: Some(trial.into()), ..LogOptions::default() }).unwrap().time_column
    };
    assert_eq!(time_of(lines("session,x1", 200, |k| format!("2024-03-01 12:0{}:00,{k}", k / 20)), "session"), None);
    assert_eq!(time_of(lines("run,start_time,x1", 200, |k| format!("{0},{0},{k}", k / 20)), "run"), None);
    assert_eq!(
        time_of(lines("on_time,x1", 200, |k| format!("{},{k}", k / 100 * 50 + (k % 100).min(50))), "none"),
        None
    );
    assert!(time_of(lines("run,sim_time,x1", 200, |k| format!("{},{},{k}", k / 3, k % 3)), "run").is_some());
}

#[test]
fn a_second_clock_for_the_same_rows_moves_no_signal() {
    for (header, time, dt) in [
        ("time,x,time_2,u", None, 1.0),
        ("time,x,u_time,u", None, 1.0),
        ("time,x,time_2,u", Some("time_2"), 10.0),
        ("time,time_1,x,u", None, 1.0),
        ("time,x,u,time_1", Some("time_1"), 10.0),
    ] {
        let row = |k: u32| {
            let cell = |name| if matches!(name, "time" | "x" | "u") { k } else { 10 * k }.to_string();
            header.split(',').map(cell).collect::<Vec<_>>().join(",")
        };
        let log =
            read_log(lines(header, 4, row), &LogOptions { time: time.map(Into::into), ..columns("x, u", "") }).unwrap();
        assert_eq!(
            (log.dt, used_rows(&log)),
            (Some(dt), [0.0, 1.0, 2.0, 3.0].map(|k| vec![k, k]).to_vec()),
            "{header}"
        );
    }
}

#[test]
fn stamps_in_bursts_do_not_stop_the_read() {
    let text = |name| lines(&format!("{name},x1"), 400, |k| format!("12:00:{:02},{k}", k.isqrt()));
    let log = read_log(text("received"), &LogOptions::default()).unwrap();
    assert_eq!((log.dt, runs(&log), log.time_column), (None, vec![(0, 400)], None));
    assert_refused(read_log(text("time"), &LogOptions::default()), &["step is unknown"]);
}
