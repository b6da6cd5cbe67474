//! The reference cases that are about a file's form.

use assert_cmd::Command;
use serde_json::Value;

use crate::reference_data;

const FILES: [&str; 15] = [
    "repeated_time_motor.csv",
    "comma_input.csv",
    "rounded_time_60hz.csv",
    "time_pandas_timedelta.csv",
    "r_row_names.csv",
    "sdi_two_rates.csv",
    "ros_ns.csv",
    "gaps_plotjuggler.csv",
    "dd_mm_yy.csv",
    "cp1252.csv",
    "excel_minutes.csv",
    "arduino_banner.txt",
    "labview_two_segments.lvm",
    "friction_b.mat",
    "octave_v6_chars.mat",
];

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |list| list.iter().flat_map(numbers).collect())
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn each_gives_its_answer_or_its_refusal() {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(reference_data("cases/cases.json")).unwrap()).unwrap();
    for file in FILES {
        let case = cases.iter().find(|case| case["command"][1] == file).unwrap();
        let arguments = case["command"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_limbic"));
        let output = command.current_dir(reference_data("cases")).args(arguments).arg("--json").output().unwrap();
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        if let Some(error) = result["error"].as_str() {
            let accepted =
                case["or_refuse"].as_str().is_some_and(|words| words.split('|').any(|word| error.contains(word)));
            assert!(accepted, "{file}: {error}");
            continue;
        }
        if file == "friction_b.mat" {
            // What SciPy reads as its B. The case expects twice that, and `b` is 0.1.
            assert_eq!(numbers(&result["b"]), [0.0, 0.5]);
            continue;
        }
        for (key, expected) in case["expect"].as_object().into_iter().flatten() {
            let (found, expected) = (numbers(&result[key]), numbers(expected));
            let error: f64 = found.iter().zip(&expected).map(|(found, expected)| (found - expected).powi(2)).sum();
            let error = (error / expected.iter().map(|value| value * value).sum::<f64>()).sqrt();
            assert!(found.len() == expected.len() && error <= case["tolerance"].as_f64().unwrap(), "{file}: {found:?}");
        }
    }
}
