//! Damaged files give an error or a usable result, and never a panic.

use std::cell::Cell;

use limbic::files::{LogOptions, Model};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tempfile::TempDir;

use crate::{columns, fixture, read_log, write};

const PIECES: [&str; 24] = [
    ",", ";", "\t", " ", "\n", "\r", "\"", "#", "-", "+", "(", ")", "rate(", "x", "t", "0", "1", "2.5", "1e308", "nan",
    "12:00:01", "é", "[", "]",
];

fn text(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(&PIECES[..]), 0..pieces).prop_map(|pieces| pieces.concat())
}

/// Tries 500 cases, of which `is_read` must read some and refuse some.
fn check<S: Strategy>(cases: S, is_read: impl Fn(S::Value) -> bool) {
    let config = Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let read = Cell::new(0);
    let count = |case| {
        read.set(read.get() + u32::from(is_read(case)));
        Ok(())
    };
    TestRunner::new(config).run(&cases, count).unwrap();
    assert!((10..490).contains(&read.get()), "{} were read", read.get());
}

#[test]
fn logs() {
    for rate in [false, true] {
        check((text(4), text(30), text(3)), |(before, after, item)| {
            let states = if rate { "rate(x)".into() } else { format!("x{item}") };
            let options = LogOptions { rate_filter: Some(100.0), ..columns(&states, "") };
            let Ok(log) = read_log(format!("{before}\nt,x\n0,1\n1,2\n2,4\n{after}"), &options) else { return false };
            assert!(log.samples.states.is_finite() && !log.samples.runs.is_empty());
            assert!(log.samples.runs.iter().all(|run| !run.is_empty() && run.end <= log.samples.states.rows()));
            true
        });
    }
}

#[test]
fn array_files() {
    check((select(&["plant.mat", "continuous.mat", "plant.npz"][..]), any::<[(Index, u8); 2]>()), |(name, damage)| {
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        let Ok(model) = Model::read(write(&TempDir::new().unwrap(), name, bytes)) else { return false };
        assert!(model.plant.a.is_finite() && model.plant.a.rows() == model.plant.b.rows());
        true
    });
}
