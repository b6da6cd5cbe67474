//! limbic's side of `compare/run`.
//!
//! The argument is a job in JSON. Each line on stdin is a number of repeats, and is answered with the seconds
//! that they took and with the job's answer. That lets the caller alternate between the sides.

mod rally;

use std::error::Error;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use limbic::control::{Cost, Plant, lqr};
use limbic::inverse::{FitOptions, Observation, Structure, fit_cost};
use limbic::linalg::{LeastSquaresMethod, Matrix, least_squares};
use limbic::runtime::Executor;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "kebab-case")]
enum Job {
    Riccati { a: Stored, b: Stored },
    LeastSquares { x: Stored, y: Stored },
    CostFit { a: Stored, b: Stored, gain: Stored, structure: Structure },
    RoundTrips { trips: u64 },
}

/// A matrix in a row-major `.npy` file.
#[derive(Deserialize)]
struct Stored(PathBuf);

impl Stored {
    fn load(&self) -> Result<Matrix, Box<dyn Error>> {
        let bytes = std::fs::read(&self.0)?;
        let file = npyz::NpyFile::new(&bytes[..])?;
        let (rows, cols) = (file.shape()[0] as usize, file.shape()[1] as usize);
        Ok(Matrix::from_flat(rows, cols, file.into_vec::<f64>()?))
    }
}

fn serve(work: impl Fn() -> Matrix) -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let repeats: usize = line?.parse()?;
        let start = Instant::now();
        let answer = (0..repeats).fold(None, |_, _| Some(black_box(work())));
        println!("{}", serde_json::json!({ "seconds": start.elapsed().as_secs_f64(), "answer": answer }));
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let job = std::env::args().nth(1).ok_or("this program is run by compare/run")?;
    match serde_json::from_str(&job)? {
        Job::Riccati { a, b } => {
            let plant = Plant::discrete(a.load()?, b.load()?);
            let cost = Cost::identity(plant.states(), plant.inputs());
            serve(|| lqr(black_box(&plant), &cost).expect("the plant is stabilisable").gain)
        }
        Job::LeastSquares { x, y } => {
            let (x, y) = (x.load()?, y.load()?);
            serve(|| least_squares(black_box(&x), &y, LeastSquaresMethod::Auto).expect("finite data").coefficients)
        }
        Job::CostFit { a, b, gain, structure } => {
            let observations = [Observation::exact(Plant::discrete(a.load()?, b.load()?), gain.load()?)];
            let options = FitOptions { structure, ..FitOptions::default() };
            serve(|| fit_cost(black_box(&observations), &options).expect("the gain stabilises").cost.state_weight)
        }
        Job::RoundTrips { trips } => serve(|| Matrix::from([[rally::play(Executor::Inline, trips) as f64]])),
    }
}
