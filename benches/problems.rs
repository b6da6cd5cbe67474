//! Seeded random problems.

use limbic::control::Plant;
use limbic::linalg::Matrix;
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

pub fn gaussian(seed: u64, rows: usize, cols: usize) -> Matrix {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    Matrix::from_fn(rows, cols, |_, _| StandardNormal.sample(&mut rng))
}

/// A Gaussian plant whose A has the given spectral radius.
pub fn plant(seed: u64, states: usize, inputs: usize, radius: f64) -> Plant {
    let a = gaussian(2 * seed, states, states);
    Plant::discrete(&a * (radius / a.spectral_radius()), gaussian(2 * seed + 1, states, inputs))
}

/// Regressors whose singular values fall evenly over about the given condition number. They are mixed by a rotation,
/// so that scaling the columns does not help.
pub fn regressors(rows: usize, cols: usize, condition: f64) -> Matrix {
    let sizes: Vec<f64> = (0..cols).map(|j| condition.powf(-(j as f64) / (cols - 1) as f64)).collect();
    let (_, rotation) = gaussian(1, cols, cols).symmetric_eigen().expect("the matrix is finite");
    gaussian(2, rows, cols) * Matrix::from_diagonal(&sizes).mul_t(&rotation)
}
