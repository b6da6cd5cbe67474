//! Damaged files give an error or a usable result, and never a panic.

use std::cell::Cell;
use std::io::Write;

use limbic::files::{Join, Log, LogOptions, Model};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tempfile::TempDir;

use crate::{assert_refused, columns, fixture, lines, read_log, write};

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

const WORDS: [&str; 40] = [
    "*",
    "/",
    "^",
    "<",
    "==",
    " and ",
    " or ",
    "not ",
    "pi",
    "lag(",
    "lowpass(",
    "hold(",
    "integral(",
    "unwrap(",
    "min(",
    "rate_ahead(",
    ",-3)",
    ",1e300)",
    "j.",
    "{",
    "}",
    ":",
    "=",
    " -> ",
    "1700000000123456789",
    "9999999999",
    "e-320",
    "1e29",
    " days ",
    "PM",
    "/13/",
    "time",
    "\n\n",
    "\u{feff}",
    "NaN",
    "true",
    "\\",
    "µ",
    ".",
    "_1",
];

fn mutate(bytes: &mut Vec<u8>, random: &mut Xoshiro256PlusPlus) {
    for _ in 0..random.random_range(1..5) {
        let at = random.random_range(0..=bytes.len());
        let end = bytes.len().min(at + random.random_range(0..40));
        let words = if random.random() { &PIECES[..] } else { &WORDS[..] };
        match random.random_range(0..6) {
            0 => drop(bytes.drain(at..end)),
            1 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            2 => drop(bytes.splice(at..at, words[random.random_range(0..words.len())].bytes())),
            3 => bytes[at..end].iter_mut().take(4).for_each(|byte| *byte = 0xff),
            4 => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = random.random_range(0..20)),
            _ => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = random.random()),
        }
    }
}

/// An archive with one of its members changed, since a change to the packed bytes seldom gets past their checksum.
fn repacked(bytes: &[u8], random: &mut Xoshiro256PlusPlus) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap();
    let (chosen, mut packed) =
        (random.random_range(0..archive.len()), zip::ZipWriter::new(std::io::Cursor::new(Vec::new())));
    for index in 0..archive.len() {
        let (mut member, mut contents) = (archive.by_index(index).unwrap(), Vec::new());
        std::io::copy(&mut member, &mut contents).unwrap();
        if index == chosen {
            mutate(&mut contents, random);
        }
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        packed.start_file(member.name().unwrap(), stored).unwrap();
        packed.write_all(&contents).unwrap();
    }
    packed.finish().unwrap().into_inner()
}

/// `LIMBIC_MUTATIONS` sets how many files and items are tried, for a longer search.
#[test]
fn mutated_files_and_items() {
    let text = |header, line: fn(u32) -> String| lines(header, 12, line).into_bytes();
    let stored = |name| std::fs::read(fixture(name)).unwrap();
    let seeds = [
        ("a.csv", text("time,x,time,u", |k| format!("{k},{},{},{k}", k * k, 2 * k)), "rate(x - j.r), lag(hold(u), 2)"),
        ("a.csv", text("Time (ms);x;u", |k| format!("17000000000{k:02};{k},5;")), "lowpass(x, 3), integral(wrap(x))"),
        ("a.csv", text(",x", |k| format!("{}/12/24 23:{k:02}:01.5 +01:00,{k}", k / 4 + 1)), "max(x, 1)^-2 < \"x\""),
        ("a.csv", text("t,x", |k| format!("0 days 00:00:{:02},{k}", k / 2)), "unwrap(x), rate_ahead(x)"),
        ("a.txt", text("boot", |k| format!("12:00:{k:02}.5 -> x:{k},u={k}")), "x * u, not x or u"),
        ("a.txt", text("12:00:00.0 -> x,u", |k| format!("12:00:{k:02}.5 -> {k},1")), "rate(x), u"),
        ("a.jsonl", text("", |k| format!(r#"{{"t": "PT{k}S", "a": {{"x": [{k}, NaN]}}}}"#)), "rate(a.x[0])"),
        ("a.mat", stored("run-octave.mat"), "run.signals.values[1], rate(steps.u), c[1]"),
        ("a.mat", stored("run-scipy.mat"), "run.signals[0].values[0]"),
        ("a.mat", stored("sparse.mat"), "A[0]"),
        ("a.npz", stored("run.npz"), "rate(x[0]), u, rec.x[1]"),
        ("a.xlsx", stored("run.xlsx"), "rate(x[0]), u"),
    ];
    let count = std::env::var("LIMBIC_MUTATIONS").map_or(2400, |count| count.parse().unwrap());
    let (folder, mut random) = (TempDir::new().unwrap(), Xoshiro256PlusPlus::seed_from_u64(count as u64));
    let joined = Join::file(write(&folder, "j.csv", "t,r\n0,1\n5,2\n"));
    let mut answered = 0;
    for (name, bytes, items) in seeds.iter().cycle().take(count) {
        let (mut bytes, mut items) = (bytes.clone(), items.as_bytes().to_vec());
        match random.random_range(0..4) {
            0 => mutate(&mut items, &mut random),
            1 | 2 if bytes.starts_with(b"PK") => bytes = repacked(&bytes, &mut random),
            _ => mutate(&mut bytes, &mut random),
        }
        let path = write(&folder, name, bytes);
        let options = LogOptions { join: vec![joined.clone()], ..columns(&String::from_utf8_lossy(&items), "") };
        if let Ok(Log { samples, dt, .. }) = Log::read(&[&path], &options) {
            assert!(samples.states.is_finite() && dt.is_none_or(|dt| dt > 0.0 && dt.is_finite()));
            assert!(samples.runs.iter().all(|run| !run.is_empty() && run.end <= samples.states.rows()));
            answered += 1;
        }
        assert!(!name.ends_with("mat") || Model::read(&path).ok().is_none_or(|model| model.plant.a.is_finite()));
    }
    println!("{answered} of {count} were read");
    assert!(answered > count / 10);
}

#[test]
fn what_would_unpack_past_the_limit_is_refused() {
    let read = |name, bytes: &[u8]| Log::read(&[write(&TempDir::new().unwrap(), name, bytes)], &columns("x[0]", ""));
    for name in ["run.npz", "run.xlsx"] {
        // The size of the first member, in the archive's directory.
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        let size = bytes.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
        bytes[size..size + 4].copy_from_slice(&(3_u32 << 30).to_le_bytes());
        assert_refused(read(name, &bytes), &["limit of 1024 MiB"]);
        bytes[size..size + 4].copy_from_slice(&9_u32.to_le_bytes());
        assert!(read(name, &bytes).is_err());
    }

    assert_refused(
        read("deep.npy", &[&b"\x93NUMPY\x01\x00\x40\x00"[..], &[b'{'; 64]].concat()),
        &["levels of brackets"],
    );

    let mut variable = std::fs::read(fixture("run-octave.mat")).unwrap();
    let mut bytes: Vec<u8> = variable.drain(..128).collect();
    variable[4..8].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&variable).unwrap();
    let packed = packer.finish().unwrap();
    bytes.extend([15, packed.len() as u32].map(u32::to_le_bytes).as_flattened().iter().chain(&packed));
    assert_refused(read("run.mat", &bytes), &["limit of 1024 MiB"]);
}
