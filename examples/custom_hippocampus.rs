//! The whole `limbic` command, with one more kind of hippocampus. It serves a simulation and a log alike.
//!
//! ```text
//! cargo run --release --example custom_hippocampus -- run power-system --out sample \
//!     --set hippocampus.kind=blocks --set expert.motor_noise=0.2
//! cargo run --release --example custom_hippocampus -- infer sample/demonstration.csv --set hippocampus.kind=blocks
//! ```

use limbic::actors::{Demonstration, Hippocampus, NoSettings, Recollection, Registry};
use limbic::estimation::{GainEstimate, Uncertainty};
use limbic::linalg::{LeastSquaresMethod, Matrix, least_squares};
use limbic::runtime::Fault;

const BLOCKS: usize = 20;

/// Plain least squares on every row, with its error from leaving out one block of rows at a time.
struct Blocks;

impl Hippocampus for Blocks {
    fn recall(&mut self, demonstration: &Demonstration) -> Result<Recollection, Fault> {
        let (states, inputs) = demonstration.stacked();
        let (rows, n) = states.shape();
        let regressors = states.beside(&Matrix::from_fn(rows, 1, |_, _| 1.0));
        let gain_without = |block: usize| {
            let (start, end) = ((block * rows / BLOCKS).min(rows), ((block + 1) * rows / BLOCKS).min(rows));
            let rest = |all: &Matrix| all.block(0..start, 0..all.cols()).above(&all.block(end..rows, 0..all.cols()));
            let fit = least_squares(&rest(&regressors), &rest(&inputs), LeastSquaresMethod::Auto)?;
            if fit.rank <= n {
                return Err(Fault::failed("the states do not move independently"));
            }
            Ok(-fit.coefficients.block(0..n, 0..inputs.cols()).t())
        };
        let partial = (0..BLOCKS).map(gain_without).collect::<Result<Vec<_>, _>>()?;
        // There is no block of that number, so this leaves nothing out.
        let gain = gain_without(BLOCKS)?;
        Ok(Recollection::new(demonstration, GainEstimate::new(gain, Uncertainty::jackknife(&partial))))
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let summary = "least squares, with a jackknife";
    registry.register::<dyn Hippocampus, NoSettings>("blocks", summary, |_, _| Ok(Box::new(Blocks)));
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    register(&mut registry);
    limbic::cli::main(registry)
}
