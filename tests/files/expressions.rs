//! Expressions, against values that are worked out apart from them.

use std::f64::consts::PI;

use limbic::files::{InputError, Log, LogOptions, Setpoint, Table, split_list};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{assert_refused, columns, lines, read_log, runs, used_rows};

const NAMES: [&str; 6] = ["x", "pos-y", "Torque (N-m)", "/imu/z", "run.v[1]", "\"a, b\""];
const ROWS: usize = 24;
const TRIAL: usize = 12;
const STEP: f64 = 0.25;

/// Text, the level of its loosest operator, and its value in each row.
struct Formula(String, u8, Vec<f64>);

impl Formula {
    /// The text where nothing looser than `level` may stand bare.
    fn at(&self, level: u8) -> String {
        if self.1 < level { format!("({})", self.0) } else { self.0.clone() }
    }
}

fn each_row(value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..ROWS).map(value).map(|value| if value.is_finite() { value } else { f64::NAN }).collect()
}

/// Writes a random formula with as few brackets as it needs, and works out each row from the definitions.
fn formula(depth: u32, data: &[Vec<f64>], random: &mut Xoshiro256PlusPlus) -> Formula {
    if depth == 0 {
        let column = random.random_range(0..NAMES.len());
        return Formula(NAMES[column].into(), 9, data[column].clone());
    }
    let a = formula(depth - 1, data, random);
    let b = match random.random_range(0..6) {
        0 => Formula("pi".into(), 9, vec![PI; ROWS]),
        1 => Formula("2.5e-1".into(), 9, vec![0.25; ROWS]),
        _ => formula(random.random_range(0..depth), data, random),
    };
    let space = if random.random() { " " } else { "" };
    let both =
        |f: fn(f64, f64) -> f64| each_row(|k| if (a.2[k] + b.2[k]).is_nan() { f64::NAN } else { f(a.2[k], b.2[k]) });
    let infix = |sign: &str, level: u8, left: u8, right: u8, values| {
        Formula(format!("{}{space}{sign}{space}{}", a.at(left), b.at(right)), level, values)
    };
    let call = |name: &str, more: &str, value: &dyn Fn(usize) -> f64| {
        Formula(format!("{name}({}{more})", a.0), 9, each_row(value))
    };
    let pure = |name, f: fn(f64) -> f64| call(name, "", &|k| if a.2[k].is_nan() { f64::NAN } else { f(a.2[k]) });
    let pair = |name, f| Formula(format!("{name}({},{space}{})", a.0, b.0), 9, both(f));
    let shifted =
        |k: usize, by: isize| k.checked_add_signed(by).filter(|j| j / TRIAL == k / TRIAL).map_or(f64::NAN, |j| a.2[j]);
    let so_far = |k: usize| (k / TRIAL * TRIAL..=k).filter(|&j| !a.2[j].is_nan());
    let truth = |value: f64| (!value.is_nan()).then_some(value != 0.0);
    let logic = |settles: bool| {
        each_row(|k| match (truth(a.2[k]), truth(b.2[k])) {
            (x, y) if x == Some(settles) || y == Some(settles) => settles.into(),
            (Some(_), Some(_)) => (!settles).into(),
            _ => f64::NAN,
        })
    };
    match random.random_range(0..30) {
        0 => infix("+", 5, 5, 6, both(|x, y| x + y)),
        1 => infix("-", 5, 5, 6, both(|x, y| x - y)),
        2 => infix("*", 6, 6, 7, both(|x, y| x * y)),
        3 => infix("/", 6, 6, 7, both(|x, y| x / y)),
        4 => infix("^", 8, 9, 7, both(f64::powf)),
        5 => infix("<", 4, 5, 5, both(|x, y| (x < y).into())),
        6 => infix(">=", 4, 5, 5, both(|x, y| (x >= y).into())),
        7 => infix("!=", 4, 5, 5, both(|x, y| (x != y).into())),
        8 => infix(" and ", 2, 2, 3, logic(false)),
        9 => infix(" or ", 1, 1, 2, logic(true)),
        10 => Formula(format!("not {}", a.at(3)), 3, pure("", |x| (x == 0.0).into()).2),
        11 => Formula(format!("-{}", a.at(7)), 7, pure("", |x| -x).2),
        12 => pure("sin", f64::sin),
        13 => pure("cos", f64::cos),
        14 => pure("tan", f64::tan),
        15 => pure("exp", f64::exp),
        16 => pure("log", f64::ln),
        17 => pure("sqrt", f64::sqrt),
        18 => pure("abs", f64::abs),
        19 => pure("tanh", f64::tanh),
        20 => pure("sign", |x| f64::from(x > 0.0) - f64::from(x < 0.0)),
        21 => pair("atan2", f64::atan2),
        22 => pair("min", f64::min),
        23 => pair("max", f64::max),
        24 => call("rate", "", &|k| (a.2[k] - shifted(k, -1)) / STEP),
        25 => call("rate_ahead", "", &|k| (shifted(k, 1) - a.2[k]) / STEP),
        26 => call("lag", ", 2", &|k| shifted(k, -2)),
        27 => call("lag", ",-1", &|k| shifted(k, 1)),
        28 => call("hold", "", &|k| so_far(k).next_back().map_or(f64::NAN, |j| a.2[j])),
        _ => call("integral", "", &|k| {
            let rows = |j: usize| so_far(j).rev().nth(1).map_or(1, |before| j - before) as f64;
            if a.2[k].is_nan() { f64::NAN } else { so_far(k).fold(0.0, |sum, j| sum + a.2[j] * STEP * rows(j)) }
        }),
    }
}

#[test]
fn random_formulas_have_the_values_of_their_definitions() {
    let (mut random, mut compared) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..5000 {
        let mut data: Vec<Vec<f64>> =
            NAMES.iter().map(|_| (0..ROWS).map(|_| random.random_range(-2.0..3.0)).collect()).collect();
        data[0][random.random_range(0..ROWS)] = f64::NAN;
        let Formula(text, _, expected) = formula(random.random_range(1..6), &data, &mut random);
        if expected.iter().any(|value| value.abs() > 1e100) || expected.iter().all(|value| value.is_nan()) {
            continue;
        }
        let named = NAMES.iter().map(|name| name.replace('"', "")).zip(data);
        let table = Table::new("t", named.chain([("t".into(), each_row(|k| (k % TRIAL) as f64 * STEP))])).unwrap();
        let log = Log::from_tables(&[table], &columns(&text, "")).unwrap_or_else(|error| panic!("{text}: {error}"));
        for (row, expected) in expected.into_iter().enumerate() {
            let found = log.samples.runs.iter().any(|run| run.contains(&row)).then(|| log.samples.states[(row, 0)]);
            let agrees = found.map_or(expected.is_nan(), |found| (found - expected).abs() <= 1e-9 * expected.abs());
            assert!(agrees, "{text}, row {row}: {found:?} for {expected}");
            compared += usize::from(found.is_some());
        }
    }
    assert!(compared > 70_000, "{compared}");
}

#[test]
fn angles_wrap_and_unwrap() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let angles: Vec<f64> = (0..500)
        .scan(0.0, |angle, _| Some(std::mem::replace(angle, *angle + random.random_range(-2.0..3.0))))
        .collect();
    let text = lines("angle,sensed", 500, |k| {
        let angle = angles[k as usize];
        format!("{angle},{}", angle.sin().atan2(angle.cos()))
    });
    for row in used_rows(&read_log(text, &columns("wrap(angle) - sensed, unwrap(sensed) - angle", "")).unwrap()) {
        assert!(row.iter().all(|error| error.abs() < 1e-11), "{row:?}");
    }
    assert_eq!(used_rows(&read_log("x\n1\n-1\n", &columns("wrap(x*pi)", "")).unwrap()), [[PI], [PI]]);
}

#[test]
fn a_filter_follows_a_step_from_its_first_value_and_a_rate_from_rest() {
    let text = lines("t,x", 200, |k| format!("{},{}", f64::from(k) / 100.0, 300 + u32::from(k >= 20)));
    let log = read_log(&text, &columns("lowpass(x, 50)", "")).unwrap();
    assert_eq!((runs(&log), log.samples.states[(19, 0)]), (vec![(11, 200)], 300.0));
    assert!((log.samples.states[(24, 0)] - (301.0 - (2.0_f64 / 3.0).powi(5))).abs() < 1e-12);
    let by_option = read_log(&text, &LogOptions { rate_filter: Some(50.0), ..columns("rate(x)", "") }).unwrap();
    assert_eq!(read_log(&text, &columns("lowpass(rate(x), 50)", "")).unwrap().samples, by_option.samples);
}

#[test]
fn a_column_wins_over_what_its_name_could_also_mean() {
    let text = "0,1,a,b,a*b,-a,pi,rate,sin(a),5\" pipe,not,A-B\n1,2,3,4,5,6,7,8,9,10,11,12\n";
    let items = "0 - 1, a*b, a * b, -a, -a + b, pi - a, rate, sin(a), 5\" pipe, not, a-b, 1*\"1\", \"5\"\" pipe\"/2";
    let log = read_log(text, &columns(items, "")).unwrap();
    assert_eq!(log.samples.states.row(0), [-1.0, 5.0, 12.0, 6.0, 1.0, 4.0, 8.0, 9.0, 10.0, 11.0, 12.0, 2.0, 5.0]);
    let signed = read_log("t,a,-a\n0,1,0\n1,3,7\n", &columns("rate(-a), a + rate(-a)", "")).unwrap();
    assert_eq!(signed.samples.states.row(1), [7.0, 1.0]);
    assert_refused(read_log(text, &columns("2*pi*a", "")), &["`pi` is also a name"]);
}

#[test]
fn a_condition_picks_rows_and_leaves_the_functions_over_time_alone() {
    let text = lines("t,x,on", 8, |k| format!("{k},1,{}", if k == 4 { "FALSE" } else { "TRUE" }));
    let only = |condition: &str| LogOptions { condition: Some(condition.into()), ..columns("integral(x)", "") };
    let log = read_log(&text, &only("on and t >= 2")).unwrap();
    assert_eq!((runs(&log), log.samples.states[(5, 0)]), (vec![(2, 4), (5, 8)], 6.0));
    assert_refused(read_log(&text, &only("x > 1")), &["`where=`", "no row"]);
    let log = read_log(&text, &LogOptions { setpoint: split_list("pi/2"), ..columns("x, log(t)", "") }).unwrap();
    assert_eq!(log.setpoint, Some(vec![Setpoint::Number(PI / 2.0); 2]));
    assert!(log.warnings[0].contains("undefined"));
}

fn read(item: &str) -> Result<Log, InputError> {
    read_log("t,theta,/imu/z\n0,1,2\n1,1,2\n", &LogOptions { states: vec![item.into()], ..LogOptions::default() })
}

#[test]
fn an_error_points_at_its_place() {
    assert_refused(read("2*sin(thetta)"), &["mean `theta`", "\n  2*sin(thetta)\n        ^"]);
    for (item, place, words) in [
        ("intergal(theta)", 1, "mean `integral`"),
        ("1 + /imu/x", 5, "mean `/imu/z`"),
        ("theta +", 8, "found the end"),
        ("(theta", 7, "`)`"),
        ("theta)", 6, "an operator"),
        ("theta = 1", 7, "`==`"),
        ("theta && t", 7, "`and`"),
        ("0 < theta < 1", 11, "chain"),
        ("t*lag(theta, 0.5)", 3, "whole number"),
        ("lowpass(theta, t)", 1, "positive corner"),
        ("sin(theta, t)", 1, "one argument"),
        ("\"theta", 1, "not closed"),
    ] {
        assert_refused(read(item), &[&format!("character {place}:"), words]);
    }
    assert_refused(read("2*pi"), &["uses no column"]);
}

#[test]
fn nesting_and_length_have_limits() {
    for (open, close) in [("(", ")"), ("abs(", ")"), ("-", ""), ("not ", ""), ("1^", ""), ("1+2*(", ")")] {
        let nested = |depth| format!("{}theta{}", open.repeat(depth), close.repeat(depth));
        assert!(read(&nested(32)).is_ok(), "{open}");
        assert_refused(read(&nested(33)), &["limit of 32 levels"]);
    }
    assert_eq!(read(&format!("theta{}", "+t".repeat(997))).unwrap().samples.states[(1, 0)], 998.0);
    assert_refused(read(&format!("theta{}", "+t".repeat(998))), &["limit of 2000 bytes"]);
}
