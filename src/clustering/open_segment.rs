//! The samples since the last reset, kept so that their end can still be cut off.

use crate::linalg::Gram;

/// The most samples that a reset can take back: the longest window and its guard.
const REACH: usize = 130;

/// A Gram matrix whose last [`REACH`] samples can be taken back without subtraction, which would lose the digits
/// that noise-free samples need.
#[derive(Debug, Clone)]
pub(crate) struct OpenSegment {
    total: Gram,
    /// The sum before the first of `raw`.
    settled: Gram,
    /// The sum after the first `REACH` of `raw`, once there are so many.
    next_settled: Gram,
    raw: Vec<f64>,
}

impl OpenSegment {
    pub fn new(size: usize) -> Self {
        let empty = Gram::empty(size);
        Self {
            total: empty.clone(),
            settled: empty.clone(),
            next_settled: empty,
            raw: Vec::with_capacity(2 * REACH * size),
        }
    }

    #[inline]
    pub fn gram(&self) -> &Gram {
        &self.total
    }

    #[inline]
    pub fn push(&mut self, sample: &[f64]) {
        let chunk = REACH * sample.len();
        if self.raw.len() == 2 * chunk {
            self.raw.drain(..chunk);
            std::mem::swap(&mut self.settled, &mut self.next_settled);
        }
        if self.raw.len() == chunk {
            self.next_settled = self.total.clone();
        }
        self.raw.extend_from_slice(sample);
        self.total.push(sample, 1.0);
    }

    /// The samples that are still held one by one, oldest first.
    pub fn recent(&self) -> std::slice::ChunksExact<'_, f64> {
        self.raw.chunks_exact(self.total.size())
    }

    /// Keeps the last `recent` samples, drops the `guard` before them, and returns the sum of the rest.
    pub fn cut(&mut self, recent: usize, guard: usize) -> Gram {
        let (size, held) = (self.total.size(), self.recent().len());
        let mut closed = std::mem::replace(&mut self.settled, Gram::empty(size));
        self.recent().take(held.saturating_sub(recent + guard)).for_each(|sample| closed.push(sample, 1.0));
        self.raw.drain(..held.saturating_sub(recent.min(REACH)) * size);
        self.total = Gram::empty(size);
        self.raw.chunks_exact(size).for_each(|sample| self.total.push(sample, 1.0));
        closed
    }
}
