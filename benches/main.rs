//! Criterion benchmarks. An argument selects by name, as in `cargo bench --bench kernels -- least-squares`, and
//! `LIMBIC_BLAS_THREADS` sets the number of BLAS threads, which is otherwise one.

mod least_squares;
mod problems;
mod rally;

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion};
use limbic::clustering::{ModeArt, ModeArtSettings};
use limbic::control::{Cost, Domain, Plant, lqr};
use limbic::inverse::{FitOptions, Observation, Structure, fit_cost};
use limbic::linalg::{Matrix, Vector, set_blas_threads};
use limbic::runtime::Executor;
use problems::{gaussian, plant};

fn riccati(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("riccati");
    for (n, m) in [(4, 1), (12, 4), (50, 10), (200, 40)] {
        for (name, domain) in [("discrete", Domain::Discrete), ("continuous", Domain::Continuous)] {
            let (plant, cost) = (Plant { domain, ..plant(0, n, m, 1.1) }, Cost::identity(n, m));
            let cost = Cost { discount: if domain == Domain::Continuous { 0.2 } else { 1.0 }, ..cost };
            group.bench_function(BenchmarkId::new(name, n), |bencher| bencher.iter(|| lqr(&plant, &cost).unwrap()));
        }
    }
}

/// The cost behind a gain that is about 1% off any optimal one.
fn cost_fit(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("cost-fit");
    for (n, m) in [(4, 2), (10, 3), (30, 8)] {
        let plant = plant(0, n, m, 1.1);
        let state_weight = Matrix::from_diagonal(&Vector::from_fn(n, |i| 0.5 + (i % 4) as f64));
        let optimal = lqr(&plant, &Cost { state_weight, ..Cost::identity(n, m) }).unwrap().gain;
        let error = gaussian(5, m, n);
        let gain = &optimal + &error * (0.01 * optimal.norm() / error.norm());
        let observations = [Observation::exact(plant, gain)];
        for (name, structure) in [("diagonal", Structure::Diagonal), ("full", Structure::Full)] {
            let options = FitOptions { structure, ..FitOptions::default() };
            let fit = || fit_cost(&observations, &options).unwrap();
            group.bench_function(BenchmarkId::new(name, n), |bencher| bencher.iter(fit));
        }
    }
}

/// One sample through the clusterer, on a plant that changes among three modes every 200 steps.
fn art_step(criterion: &mut Criterion) {
    const STEPS: usize = 6_000;
    let mut group = criterion.benchmark_group("art-step");
    for (n, m) in [(2, 1), (4, 2), (12, 4)] {
        let modes = [1, 2, 3].map(|seed| plant(seed, n, m, 0.8));
        let (inputs, noise, mut x) = (gaussian(10, STEPS, m), gaussian(11, STEPS, n), Vector::zeros(n));
        let sample = |k: usize| {
            let Plant { a, b, .. } = &modes[k / 200 % modes.len()];
            let (drift, push) = (a.apply(&x), b.apply(inputs.row(k)));
            let next = Vector::from_fn(n, |i| drift[i] + push[i] + 0.1 * noise[(k, i)]);
            let sample = Vector::concat(&[&x, inputs.row(k), &next]);
            x = next;
            sample
        };
        let samples: Vec<Vector> = (0..STEPS).map(sample).collect();
        let mut art = ModeArt::new(n, m, ModeArtSettings::default());
        let mut stream = samples.iter().cycle();
        group.bench_function(BenchmarkId::new("mode-art", n), |bencher| {
            bencher.iter(|| stream.next().map(|sample| art.observe(sample)));
        });
    }
}

fn round_trip(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("round-trip");
    for (name, executor) in [("inline", Executor::Inline), ("tokio", Executor::Tokio)] {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|trips| {
                let start = Instant::now();
                assert_eq!(rally::play(executor, trips), trips);
                start.elapsed()
            });
        });
    }
}

fn main() {
    if let Ok(threads) = std::env::var("LIMBIC_BLAS_THREADS") {
        set_blas_threads(threads.parse().expect("LIMBIC_BLAS_THREADS is a number of threads"));
    }
    let brief = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    let mut criterion = brief.sample_size(20).configure_from_args();
    for bench in [least_squares::bench, riccati, cost_fit, art_step, round_trip] {
        bench(&mut criterion);
    }
    criterion.final_summary();
}
