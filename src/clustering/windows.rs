//! Sums over the last 1, 2, 4 … 128 samples of a segment, and over all that came before them.

use crate::linalg::Gram;

const LEVELS: usize = 8;
/// The longest window.
pub(super) const LONGEST: usize = 1 << (LEVELS - 1);

/// The latest entries of a sequence, which grows to its capacity and then overwrites.
#[derive(Debug, Clone)]
struct Ring {
    entries: Vec<Gram>,
    capacity: usize,
    newest: usize,
}

impl Ring {
    /// Reaches `reach` entries behind the newest.
    fn new(reach: usize) -> Self {
        Self { entries: Vec::with_capacity(reach + 1), capacity: reach + 1, newest: 0 }
    }

    #[inline]
    fn push(&mut self, entry: Gram) {
        if self.entries.len() < self.capacity {
            self.newest = self.entries.len();
            self.entries.push(entry);
        } else {
            self.newest = if self.newest + 1 == self.capacity { 0 } else { self.newest + 1 };
            self.entries[self.newest] = entry;
        }
    }

    #[inline]
    fn back(&self, age: usize) -> Option<&Gram> {
        let index = if age <= self.newest { self.newest - age } else { self.newest + self.capacity - age };
        (age < self.entries.len()).then(|| &self.entries[index])
    }
}

/// Each window is the sum of two of half its length, so none is a difference and each costs one addition per sample.
#[derive(Debug, Clone)]
pub(super) struct Windows {
    size: usize,
    /// `levels[l]` holds the sums over 2ˡ samples that end at each recent sample.
    levels: [Ring; LEVELS],
    /// The sums from the segment's start, the empty one first.
    prefixes: Ring,
}

impl Windows {
    pub fn new(size: usize) -> Self {
        let levels = std::array::from_fn(|level| Ring::new(if level + 1 < LEVELS { 1 << level } else { 0 }));
        let mut windows = Self { size, levels, prefixes: Ring::new(LONGEST) };
        windows.clear();
        windows
    }

    pub fn clear(&mut self) {
        self.levels.iter_mut().chain([&mut self.prefixes]).for_each(|ring| ring.entries.clear());
        self.prefixes.push(Gram::empty(self.size));
    }

    #[inline]
    pub fn push(&mut self, sample: &[f64]) {
        let mut window = Gram::empty(self.size);
        window.push(sample, 1.0);
        self.prefixes.push(window.plus(&self.prefixes.entries[self.prefixes.newest]));
        for (level, ring) in self.levels.iter_mut().enumerate() {
            let earlier = if level + 1 < LEVELS { ring.back((1 << level) - 1) } else { None };
            let doubled = earlier.map(|earlier| window.plus(earlier));
            ring.push(window);
            match doubled {
                Some(doubled) => window = doubled,
                None => break,
            }
        }
    }

    /// The sum over the last 2^`level` samples, if there are so many.
    #[inline]
    pub fn window(&self, level: usize) -> Option<&Gram> {
        self.levels[level].back(0)
    }

    /// The sum over all but the last `length` samples. Panics past [`LONGEST`] or the segment's start.
    #[inline]
    pub fn before(&self, length: usize) -> &Gram {
        self.prefixes.back(length).expect("the window lies within the segment")
    }
}
