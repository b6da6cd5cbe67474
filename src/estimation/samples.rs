//! States and inputs recorded over time.

use std::ops::Range;

use crate::linalg::{Dense, Dim, Dims, Matrix, Size, Vector, by_size};

/// States and inputs recorded over time: row k holds x\[k\] and the u\[k\] applied at it.
#[derive(Debug, Clone, PartialEq)]
pub struct Samples {
    /// One row per sample, one column per state.
    pub states: Matrix,
    /// One row per sample, one column per input; no columns if the inputs were not recorded.
    pub inputs: Matrix,
    /// The stretches of consecutive rows, in order. No pair or lag crosses the edge of a run,
    /// and rows outside every run are not used.
    pub runs: Vec<Range<usize>>,
}

impl Samples {
    /// One uninterrupted run.
    pub fn single_run(states: impl Into<Matrix>, inputs: impl Into<Matrix>) -> Self {
        let (states, inputs): (Matrix, Matrix) = (states.into(), inputs.into());
        let runs = std::iter::once(0..states.rows()).collect();
        Self { states, inputs, runs }
    }
}

/// Some of the rows of [`Samples`], without a copy.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub samples: &'a Samples,
    /// Stands in for the samples' own runs.
    pub runs: &'a [Range<usize>],
    /// Per row, whether it counts. One that does not still serves as its neighbours' lag or successor.
    pub kept: Option<&'a [bool]>,
}

impl<'a> From<&'a Samples> for Rows<'a> {
    fn from(samples: &'a Samples) -> Self {
        Self { samples, runs: &samples.runs, kept: None }
    }
}

impl Rows<'_> {
    fn less_last(self, dropped: usize) -> impl Iterator<Item = (usize, usize)> {
        (self.runs.iter().flat_map(move |run| (run.start..run.end.saturating_sub(dropped)).zip(0..)))
            .filter(move |&(k, _)| self.kept.is_none_or(|kept| kept[k]))
    }

    /// Each row that counts.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        self.less_last(0).map(|(k, _)| k)
    }

    /// Each row that counts and has a successor, with the number of rows before it in its run.
    pub fn transitions(self) -> impl Iterator<Item = (usize, usize)> {
        self.less_last(1)
    }

    /// The mean of [u; x]. It is exact for a constant column, whose variance about it is then zero.
    pub fn mean(self) -> Vector {
        let Samples { states, inputs, .. } = self.samples;
        let Some(first) = self.indices().next() else { return Vector::zeros(inputs.cols() + states.cols()) };
        let first = Vector::concat(&[inputs.row(first), states.row(first)]);
        by_size!((states.cols(), inputs.cols()), |size| {
            let Dims { n, m, p, one, .. } = size.dims();
            let (mut sums, mut count, first) = (Dense::zeros(one, p), 0.0, &first[..p.get()]);
            for k in self.indices() {
                let (input, state) = (&inputs.row(k)[..m.get()], &states.row(k)[..n.get()]);
                for (j, sum) in sums.flat_mut().iter_mut().enumerate() {
                    *sum += if j < m.get() { input[j] } else { state[j - m.get()] } - first[j];
                }
                count += 1.0;
            }
            Vector::from_fn(p.get(), |j| first[j] + sums[(0, j)] / count)
        })
    }
}
