//! Each least-squares method against size and conditioning.

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode};
use limbic::linalg::{LeastSquaresMethod, least_squares};

use crate::problems::{gaussian, regressors};

const SIZES: [(usize, usize); 4] = [(200, 6), (2_000, 21), (10_000, 66), (20_000, 210)];
const CONDITIONS: [f64; 3] = [1e1, 1e4, 1e8];
const METHODS: [(&str, LeastSquaresMethod); 3] = [
    ("auto", LeastSquaresMethod::Auto),
    ("qr", LeastSquaresMethod::Qr),
    ("normal-equations", LeastSquaresMethod::NormalEquations),
];

/// Benchmarks the methods, then prints a table of the best times, with GFLOP/s and errors.
pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("least-squares");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    let mut table = Vec::new();
    for ((rows, cols), condition) in SIZES.into_iter().flat_map(|size| CONDITIONS.map(|condition| (size, condition))) {
        // Built on first use, so that a filter skips the cost as well.
        let problem = LazyCell::new(|| {
            let (x, truth) = (regressors(rows, cols, condition), gaussian(3, cols, 1));
            (&x * &truth, x, truth)
        });
        for (name, method) in METHODS {
            let solve = || least_squares(&problem.1, &problem.0, method);
            let mut best = Duration::MAX;
            group.bench_function(BenchmarkId::new(name, format!("{rows}x{cols}/{condition:e}")), |bencher| {
                bencher.iter_custom(|repeats| {
                    let start = Instant::now();
                    (0..repeats).for_each(|_| drop(std::hint::black_box(solve())));
                    let elapsed = start.elapsed();
                    best = best.min(elapsed.div_f64(repeats as f64));
                    elapsed
                });
            });
            if best < Duration::MAX {
                let error = solve().map(|fit| format!("{:.0e}", fit.coefficients.relative_error(&problem.2)));
                // Every method is credited with QR's operations, so that the column ranks them by speed.
                let rate = (2 * rows * cols * cols) as f64 / best.as_secs_f64() / 1e9;
                let (size, error) = (format!("{rows}×{cols}"), error.unwrap_or_else(|_| "fails".to_owned()));
                table.push(format!("{size:>10} {condition:>9.0e}  {name:<16} {best:>10.1?} {rate:>8.1} {error:>6}"));
            }
        }
    }
    group.finish();
    if !table.is_empty() {
        println!("BLAS threads: {}", std::env::var("LIMBIC_BLAS_THREADS").as_deref().unwrap_or("1"));
        println!("{:>10} condition  {:<16} {:>10} {:>8} {:>6}", "size", "method", "best time", "GFLOP/s", "error");
        println!("{}\n", table.join("\n"));
    }
}
