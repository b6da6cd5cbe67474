//! Damaged files give an error or a usable result, and never a panic.

use limbic::files::{LogOptions, Model};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::{columns, fixture, read_log, write};

const PIECES: [&str; 24] = [
    ",", ";", "\t", " ", "\n", "\r", "\"", "#", "-", "+", "(", ")", "rate(", "x", "t", "0", "1", "2.5", "1e308", "nan",
    "12:00:01", "é", "[", "]",
];

fn text(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(&PIECES[..]), 0..pieces).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn logs(before in text(4), after in text(30), item in text(3)) {
        let contents = format!("{before}\nt,x\n0,1\n1,2\n2,4\n{after}");
        for states in [format!("x{item}"), "rate(x)".into()] {
            if let Ok(log) = read_log(&contents, &LogOptions { rate_filter: Some(1.0), ..columns(&states, "") }) {
                prop_assert!(log.samples.states.is_finite());
                prop_assert!(log.samples.runs.iter().all(|run| !run.is_empty() && run.end <= log.samples.states.rows()));
            }
        }
    }

    #[test]
    fn array_files(name in select(&["plant.mat", "continuous.mat", "plant.npz"][..]), damage in any::<[(Index, u8); 2]>()) {
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok(model) = Model::read(write(&TempDir::new().unwrap(), name, bytes)) {
            prop_assert!(model.plant.a.is_finite() && model.plant.a.rows() == model.plant.b.rows());
        }
    }
}
