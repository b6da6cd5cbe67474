//! The excitation that is added to the input.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::Neocortex;
use crate::actors::Noise;
use crate::linalg::Vector;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProbeShape {
    /// White, of the size that the neocortex asks for.
    Adaptive,
    White,
    Sinusoids,
    None,
}

#[derive(Debug, Clone)]
pub(crate) struct Probe {
    pub shape: ProbeShape,
    /// The root mean square, or the floor of an adaptive probe.
    pub size: f64,
    pub states: usize,
    pub inputs: usize,
    pub noise: Noise,
}

impl Probe {
    #[inline]
    pub(super) fn draw(&mut self, step: u64, neocortex: &dyn Neocortex) -> Vector {
        Vector::from_fn(self.inputs, |input| match self.shape {
            ProbeShape::Adaptive => neocortex.probe_size(input, self.size) * self.noise.normal(),
            ProbeShape::White => self.size * self.noise.normal(),
            ProbeShape::Sinusoids => self.sinusoids(step, input),
            ProbeShape::None => 0.0,
        })
    }

    /// n + m tones per input, at frequencies from the golden-ratio sequence, which spread evenly and never coincide.
    fn sinusoids(&self, step: u64, input: usize) -> f64 {
        let tones = self.states + self.inputs;
        let tone = |index: usize| {
            let place = ((index + 1) as f64 * 0.618_033_988_749_895).fract();
            (PI * place * place * step as f64 + index as f64).sin()
        };
        self.size * (2.0 / tones as f64).sqrt() * (input * tones..(input + 1) * tones).map(tone).sum::<f64>()
    }
}
