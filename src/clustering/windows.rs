//! Sums over the last 1, 2, 4 … 128 samples of a segment, and over all that came before them.

use crate::linalg::{Dim, add_outer, axpy, triangle};

const LEVELS: usize = 8;
/// The longest window.
pub(super) const LONGEST: usize = 1 << (LEVELS - 1);

/// Packed triangles. Each window is the sum of two of half its length, so none is a difference, and each costs one
/// addition per sample. Methods take the samples' `size`, so that the compiler sees it if it is a constant.
#[derive(Debug, Clone)]
pub(super) struct Windows {
    /// The samples so far.
    len: usize,
    /// The current window of each level.
    current: Vec<f64>,
    /// From slot 2ˡ on, the last 2ˡ windows of level l, in a ring.
    history: Vec<f64>,
    /// The last sums from the segment's start, in a ring.
    prefixes: Vec<f64>,
}

impl Windows {
    pub fn new(size: usize) -> Self {
        let slots = |count: usize| vec![0.0; count * triangle(size)];
        Self { len: 0, current: slots(LEVELS), history: slots(LONGEST), prefixes: slots(LONGEST + 1) }
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.history.fill(0.0);
        self.prefixes.fill(0.0);
    }

    #[inline(always)]
    pub fn push(&mut self, size: impl Dim, sample: &[f64]) {
        let slot = triangle(size.get());
        let current = &mut self.current[..LEVELS * slot];
        current[..slot].fill(0.0);
        add_outer(current, size, sample, 1.0);
        for level in 0..LEVELS - 1 {
            let earlier = &mut self.history[((1 << level) + self.len % (1 << level)) * slot..][..slot];
            let (window, doubled) = current[level * slot..][..2 * slot].split_at_mut(slot);
            double(window, earlier, doubled);
        }
        let [from, to] = [self.len, self.len + 1].map(|len| len % (LONGEST + 1) * slot);
        self.prefixes.copy_within(from..from + slot, to);
        axpy(&mut self.prefixes[to..to + slot], 1.0, &current[..slot]);
        self.len += 1;
    }

    /// The sum over the last 2^`level` samples, or over all if they are fewer, and their number.
    #[inline(always)]
    pub fn window(&self, size: usize, level: usize) -> (&[f64], usize) {
        (&self.current[level * triangle(size)..], self.len.min(1 << level))
    }

    /// The sum over all but the last `length` samples, of which there are at most [`LONGEST`].
    #[inline(always)]
    pub fn before(&self, size: usize, length: usize) -> &[f64] {
        &self.prefixes[(self.len - length) % (LONGEST + 1) * triangle(size)..]
    }
}

/// Adds a window to the one that ended where it began, and keeps it in that one's place.
#[inline(always)]
fn double(window: &[f64], earlier: &mut [f64], doubled: &mut [f64]) {
    for ((window, earlier), doubled) in window.iter().zip(earlier).zip(doubled) {
        *doubled = window + std::mem::replace(earlier, *window);
    }
}
