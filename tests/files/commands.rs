//! The arguments of the commands that read files.

use assert_cmd::Command;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{reference_data, write};

/// The exit status and the JSON of a command that runs in `folder`.
fn limbic(folder: &TempDir, arguments: &str) -> (i32, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_limbic"));
    let output = command.current_dir(folder).args(shlex::split(arguments).unwrap()).arg("--json").output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn what_one_command_prints_the_next_one_takes() {
    let folder = TempDir::new().unwrap();
    write(&folder, "plant.toml", "a = [[1, 0.1], [0, 1]]\nb = [0.005, 0.1]\nstate_weight = [6, 2]\ninput_weight = 2");
    let (_, solved) = limbic(&folder, "lqr plant.toml");
    write(&folder, "solved.json", solved.to_string());
    let (_, inferred) = limbic(&folder, "infer --model solved.json --input-weight 4");
    assert!((inferred["state_weight"][0][0].as_f64().unwrap() - 12.0).abs() < 1e-8, "{inferred}");
    write(&folder, "cost.json", inferred.to_string());
    for arguments in ["transfer cost.json --model plant.toml", "lqr plant.toml --cost cost.json"] {
        let gain = limbic(&folder, arguments).1["gain"][0][0].as_f64().unwrap();
        assert!((gain - solved["gain"][0][0].as_f64().unwrap()).abs() < 1e-8);
    }
}

#[test]
fn the_options_for_logs_reach_the_reader() {
    let folder = TempDir::new().unwrap();
    let row = |k: i32| format!("{},{},{}\n", k - 100, (0.3 * f64::from(k)).sin(), (0.3 * f64::from(k)).cos());
    write(&folder, "log.csv", "clock,p,q\n".to_owned() + &(0..200).map(row).collect::<String>());
    let (_, found) =
        limbic(&folder, "segment log.csv --states '-p,p - q' --setpoint -1,q --time clock --from -50 --to 49");
    assert_eq!(found["segments"], json!([{"start": 50, "end": 150, "mode": 0}]));
    assert_eq!(limbic(&folder, "segment log.csv --states p,q --time clock --from 90").0, 1);
    assert_eq!(limbic(&folder, "segment log.csv --states p,r").0, 2);
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn filtered_rates_give_the_qube_gain() {
    let states = "theta - target_theta,alpha - target_alpha,rate(theta - target_theta),rate(alpha - target_alpha)";
    let log = reference_data("logs/qube/run.csv");
    let arguments = format!("infer {log:?} --states '{states}' --rate-filter 50 --inputs control_output");
    let (_, found) = limbic(&TempDir::new().unwrap(), &arguments);
    for (entry, truth) in [-6.0, -30.0, -1.8, -2.5].into_iter().enumerate() {
        assert!((found["gain"][0][entry].as_f64().unwrap() / truth - 1.0).abs() < 0.01);
    }
}

#[test]
fn a_result_keeps_its_time_domain_and_its_order_of_states() {
    let folder = TempDir::new().unwrap();
    let plant = "a = [[0, 1], [0, 0]]\nb = [0, 1]\ntime = 'continuous'\n";
    write(&folder, "expert.toml", format!("{plant}dt = 0.1\ngain = [1, 2]\nstates = ['X', 'V']"));
    write(&folder, "cost.json", limbic(&folder, "infer --model expert.toml --expert continuous").1.to_string());
    assert!((limbic(&folder, "lqr cost.json").1["gain"][0][1].as_f64().unwrap() - 2.0).abs() < 1e-8);

    write(&folder, "swapped.toml", format!("{plant}states = ['v', 'x']"));
    assert_eq!(limbic(&folder, "transfer cost.json --model swapped.toml").0, 2);
    write(&folder, "renamed.toml", format!("{plant}states = ['theta', 'omega']"));
    assert!(
        limbic(&folder, "transfer cost.json --model renamed.toml").1["warnings"]
            .to_string()
            .contains("taken to be theta, omega")
    );

    write(&folder, "discrete.toml", "a = 0.5\nb = 1\ndt = 0.1");
    write(&folder, "continuous.toml", "state_weight = 1\ntime = 'continuous'\ndt = 0.1");
    assert_eq!(limbic(&folder, "lqr discrete.toml --cost continuous.toml").0, 2);
}

#[test]
fn a_log_without_times_does_not_borrow_anothers_step() {
    let folder = TempDir::new().unwrap();
    let rows: String = (0..200).map(|k| format!("{k},{}\n", f64::from(k * k).sin())).collect();
    write(&folder, "timed.csv", format!("time,x1\n{rows}"));
    write(&folder, "untimed.csv", format!("clock,x1\n{rows}"));
    assert_eq!(limbic(&folder, "segment timed.csv untimed.csv").0, 2);
    assert_eq!(limbic(&folder, "segment timed.csv untimed.csv --dt 1").0, 0);
}

#[test]
fn a_command_logged_more_slowly_in_another_file_gives_its_law() {
    let folder = TempDir::new().unwrap();
    let (mut states, mut commands) = ("ticks,x,spare\n".to_owned(), "Time (s),u\n".to_owned());
    let (mut random, mut x, mut u) = (Xoshiro256PlusPlus::seed_from_u64(1), 0.0, 0.0);
    for k in 0..6000 {
        if k % 3 == 0 {
            u = -2.0 * x + random.random_range(-0.1..0.1);
            commands += &format!("{},{u}\n", f64::from(k) / 100.0);
        }
        states += &format!("{},{x},{}\n", 10 * k, u8::from(k < 30));
        x += 0.01 * u + random.random_range(-0.01..0.01);
    }
    write(&folder, "log.csv", states);
    write(&folder, "cmd.csv", commands);
    let options = "--states x --inputs cmd.u --join cmd.csv --time ticks --time-unit ms --where 'not spare'";
    let (status, found) = limbic(&folder, &format!("infer log.csv {options}"));
    assert_eq!((status, &found["dt"], &found["time_column"]), (0, &json!(0.01), &json!("ticks")), "{found}");
    assert!((found["gain"][0][0].as_f64().unwrap() - 2.0).abs() < 0.1, "{found}");
}
