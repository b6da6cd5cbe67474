//! Sums over the last 1, 2, 4 … 128 samples of a segment, and over all that came before them.

use crate::linalg::{Dim, Quad, add_outer, triangle};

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
    current: Vec<Quad>,
    /// From slot 2ˡ on, the last 2ˡ windows of level l, in a ring.
    history: Vec<Quad>,
    /// The last sums from the segment's start, in a ring.
    prefixes: Vec<Quad>,
}

/// The length of a slot, which holds one triangle.
#[inline(always)]
fn slot(size: usize) -> usize {
    triangle(size).div_ceil(4)
}

#[inline(always)]
fn sum(a: Quad, b: Quad) -> Quad {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

impl Windows {
    pub fn new(size: usize) -> Self {
        let slots = |count: usize| vec![[0.0; 4]; count * slot(size)];
        Self { len: 0, current: slots(LEVELS), history: slots(LONGEST), prefixes: slots(LONGEST + 1) }
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.history.fill([0.0; 4]);
        self.prefixes.fill([0.0; 4]);
    }

    #[inline(always)]
    pub fn push(&mut self, size: impl Dim, sample: &[f64]) {
        let (slot, len) = (slot(size.get()), self.len);
        let (current, history) = (&mut self.current[..LEVELS * slot], &mut self.history[..LONGEST * slot]);
        current[..slot].fill([0.0; 4]);
        add_outer(current.as_flattened_mut(), size, sample, 1.0);
        let [from, to] = [len, len + 1].map(|len| len % (LONGEST + 1) * slot);
        for i in 0..slot {
            let mut window = current[i];
            self.prefixes[to + i] = sum(self.prefixes[from + i], window);
            for level in 0..LEVELS - 1 {
                // The window is added to the one that ended where it began, and takes that one's place.
                let earlier = &mut history[((1 << level) + len % (1 << level)) * slot + i];
                window = sum(window, std::mem::replace(earlier, window));
                current[(level + 1) * slot + i] = window;
            }
        }
        self.len += 1;
    }

    /// The sum over the last 2^`level` samples, or over all if they are fewer, and their number.
    #[inline(always)]
    pub fn window(&self, size: usize, level: usize) -> (&[f64], usize) {
        (self.current[level * slot(size)..].as_flattened(), self.len.min(1 << level))
    }

    /// The sum over all but the last `length` samples, of which there are at most [`LONGEST`].
    #[inline(always)]
    pub fn before(&self, size: usize, length: usize) -> &[f64] {
        self.prefixes[(self.len - length) % (LONGEST + 1) * slot(size)..].as_flattened()
    }
}
