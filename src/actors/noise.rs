//! One random stream per source of noise.

use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The root of a run's random streams.
///
/// A stream depends on the seed, the replicate, its owner and its purpose, and on nothing else. So swapping one actor
/// leaves all other noise as it was, and studies with neighbouring seeds share no trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Streams {
    /// The run's or the study's seed.
    pub seed: u64,
    /// The replicate within a study; 0 for a single run.
    pub replicate: u64,
}

impl Streams {
    /// The stream that `owner` uses for `purpose`.
    pub fn stream(self, owner: &str, purpose: &str) -> Noise {
        let text = owner.bytes().chain([0]).chain(purpose.bytes()).map(u64::from);
        // Each word goes through the generator's own seed expansion, which mixes every bit into all others.
        let mix = |state: u64, word: u64| rand_xoshiro::SplitMix64::seed_from_u64(state ^ word).random::<u64>();
        Noise(Xoshiro256PlusPlus::seed_from_u64([self.seed, self.replicate].into_iter().chain(text).fold(0, mix)))
    }
}

/// A stream of random numbers.
#[derive(Debug, Clone)]
pub struct Noise(Xoshiro256PlusPlus);

impl Noise {
    /// A draw from N(0, 1).
    #[inline]
    pub fn normal(&mut self) -> f64 {
        let mut draw = [0.0];
        self.disturb(&mut draw, 1.0);
        draw[0]
    }

    /// A draw from U(low, high).
    #[inline]
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// Adds independent N(0, deviation²) noise to each value.
    #[inline]
    pub fn disturb(&mut self, values: &mut [f64], deviation: f64) {
        if deviation != 0.0 {
            self.add_normals(values, deviation);
        }
    }

    /// The sampler's only caller, so that it is inlined and the generator stays in registers.
    #[inline(never)]
    fn add_normals(&mut self, values: &mut [f64], deviation: f64) {
        let mut generator = self.0.clone();
        for value in values {
            let draw: f64 = StandardNormal.sample(&mut generator);
            *value += deviation * draw;
        }
        self.0 = generator;
    }
}
