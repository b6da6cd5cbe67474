//! Storage that is recycled per thread, so that code can read like its formula and still not allocate.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// Buffers come in powers of two; those above 2^13 numbers go back to the allocator.
const SIZE_CLASSES: usize = 14;
/// Bounds a thread's pool when buffers keep arriving from other threads.
const SPARE_PER_CLASS: usize = 256;

thread_local! {
    static SPARE: RefCell<[Vec<Box<[f64]>>; SIZE_CLASSES]> = const { RefCell::new([const { Vec::new() }; SIZE_CLASSES]) };
}

/// A fixed-length list of numbers whose buffer is reused after it is dropped. It dereferences to `[f64]`.
#[derive(Default)]
pub struct Vector {
    buffer: Box<[f64]>,
    len: usize,
}

impl Vector {
    /// `len` numbers left over from the buffer's last use, for a caller that overwrites them all.
    #[inline]
    pub(super) fn stale(len: usize) -> Self {
        let capacity = len.max(16).next_power_of_two();
        let class = capacity.trailing_zeros() as usize;
        if class >= SIZE_CLASSES {
            return Self { buffer: vec![0.0; len].into(), len };
        }
        let spare = SPARE.try_with(|spare| spare.borrow_mut()[class].pop()).ok().flatten();
        Self { buffer: spare.unwrap_or_else(|| vec![0.0; capacity].into()), len }
    }

    /// `len` zeros.
    #[inline]
    pub fn zeros(len: usize) -> Self {
        let mut vector = Self::stale(len);
        vector.fill(0.0);
        vector
    }

    /// The numbers `entry(0)`, `entry(1)`, … in that order.
    #[inline]
    pub fn from_fn(len: usize, mut entry: impl FnMut(usize) -> f64) -> Self {
        let mut vector = Self::stale(len);
        vector.iter_mut().enumerate().for_each(|(i, value)| *value = entry(i));
        vector
    }

    /// The parts, one after another.
    #[inline]
    pub fn concat(parts: &[&[f64]]) -> Self {
        let mut vector = Self::stale(parts.iter().map(|part| part.len()).sum());
        let mut start = 0;
        for part in parts {
            vector[start..start + part.len()].copy_from_slice(part);
            start += part.len();
        }
        vector
    }
}

impl Drop for Vector {
    #[inline]
    fn drop(&mut self) {
        let class = self.buffer.len().trailing_zeros() as usize;
        if self.buffer.len().is_power_of_two() && class < SIZE_CLASSES {
            // During thread shutdown the pool may be gone; the buffer is then simply freed.
            let _ = SPARE.try_with(|spare| {
                let spare = &mut spare.borrow_mut()[class];
                if spare.len() < SPARE_PER_CLASS {
                    spare.push(std::mem::take(&mut self.buffer));
                }
            });
        }
    }
}

impl Deref for Vector {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        // SAFETY: every constructor makes the buffer at least `len` long, and neither changes afterwards.
        unsafe { self.buffer.get_unchecked(..self.len) }
    }
}

impl DerefMut for Vector {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        // SAFETY: as in `deref`.
        unsafe { self.buffer.get_unchecked_mut(..self.len) }
    }
}

impl From<&[f64]> for Vector {
    #[inline]
    fn from(values: &[f64]) -> Self {
        Self::concat(&[values])
    }
}

impl From<Vec<f64>> for Vector {
    fn from(values: Vec<f64>) -> Self {
        Self { len: values.len(), buffer: values.into() }
    }
}

impl Clone for Vector {
    #[inline]
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl PartialEq for Vector {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl std::fmt::Debug for Vector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(formatter)
    }
}
