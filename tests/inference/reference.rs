//! Published plants and logs of real hardware, from the folder that `LIMBIC_REFERENCE_DATA` names.

use std::path::PathBuf;

use limbic::control::Domain;
use limbic::files::{Log, LogOptions, Model, split_list};
use limbic::linalg::Matrix;
use limbic::tasks::infer::{Cause, InferOptions, infer};
use limbic::tasks::learn::{LearnOptions, learn};

use crate::fit::recovery_error;
use crate::world::*;

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LIMBIC_REFERENCE_DATA").expect("LIMBIC_REFERENCE_DATA is set")).join(path)
}

fn read(path: &str, states: &str, inputs: &str, rate_filter: Option<f64>) -> Log {
    let options =
        LogOptions { states: split_list(states), inputs: split_list(inputs), rate_filter, ..Default::default() };
    Log::read(&[data(path)], &options).unwrap()
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn published_plants_give_their_weights_or_show_that_they_cannot() {
    let files: Vec<_> = data("plants").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 12);
    for file in files {
        let plant = Model::read(&file).unwrap().sampled_plant().unwrap();
        let is_hopeless =
            ["drum_boiler", "b767_flutter", "j100_jet_engine"].iter().any(|name| file.file_stem().unwrap() == *name);
        let mut worst: f64 = 0.0;
        for seed in 0..6 {
            let (error, result) = recovery_error(&plant, 3.0 * (seed % 2) as f64, seed);
            let is_shown =
                result.warnings.iter().any(|warning| warning.contains("free") || warning.contains("sensitive"));
            assert!(
                if is_hopeless { is_shown } else { error < 1e-6 && result.free_directions.unwrap() == 0 },
                "{file:?}, seed {seed}: {error}"
            );
            worst = worst.max(error);
        }
        println!("{:?}: worst weight off by {worst:.1e}", file.file_stem().unwrap());
    }
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn the_pendubots_whole_log_gives_its_weights() {
    let log =
        read("logs/pendubot/trajectory.csv", "pos_filt1,pos_filt2,vel_filt1,vel_filt2", "tau_con1 - tau_fric1", None);
    let options = InferOptions { expert: Some(Domain::Continuous), ..Default::default() };
    let result = infer(Some(&log), Some(&Model::read(data("logs/pendubot/model.json")).unwrap()), &options).unwrap();
    let error = (&result.state_weight - Matrix::from_diagonal(&[2.341463, 2.341463, 0.365854, 0.365854])).norm();
    println!("pendubot: weights off by {error:.1e}; {:#?}", result.warnings);
    assert!(error < 1e-6);
    assert_eq!((result.left_out[0].start, result.left_out[0].end), (0, 1825));
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn the_qubes_gain_is_measured_with_filtered_rates_only() {
    let states = "theta - target_theta,alpha - target_alpha,rate(theta - target_theta),rate(alpha - target_alpha)";
    let outcome = |filter| refusal(infer_with(&read("logs/qube/run.csv", states, "control_output", filter), None));
    let error = outcome(Some(50.0)).gain.unwrap().relative_error(&Matrix::from([[-6.0, -30.0, -1.8, -2.5]]));
    println!("QUBE: gain off by {error:.1e}; {}", outcome(Some(50.0)));
    assert!(error < 1e-3 && matches!(outcome(None).cause, Cause::NoLinearLaw(_)), "{}", outcome(None));
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn the_open_loop_heaters_give_a_model_but_no_cost() {
    let log =
        read("logs/tclab/data.txt", "Temperature 1 (degC),Temperature 2 (degC)", "Heater 1 (%),Heater 2 (%)", None);
    assert!(matches!(cause(infer_with(&log, None)), Cause::OpenLoop(_)));
    let result = learn(&log, None, &LearnOptions::default()).unwrap();
    assert!(result.b[(0, 0)] > 0.0 && result.b[(1, 1)] > 0.0 && result.closed_loop_radius < 1.0);
}
