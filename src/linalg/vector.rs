//! A list of numbers in a recycled buffer.

use std::ops::{Deref, DerefMut};

use super::pool;

/// A fixed-length list of numbers whose buffer is reused after it is dropped. It dereferences to `[f64]`.
#[derive(Default, PartialEq)]
pub struct Vector(pub(super) Box<[f64]>);

/// `copy_from_slice`, without the call to `memcpy` that costs more than a short copy does.
#[inline(always)]
pub(crate) fn copy(to: &mut [f64], from: &[f64]) {
    #[inline(always)]
    fn both_ends<const N: usize>(to: &mut [f64], from: &[f64]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..last + N].copy_from_slice(&from[last..]);
    }
    assert_eq!(to.len(), from.len());
    match from.len() {
        // One number at a time, as a wider read of numbers that were just written one by one would stall.
        len @ 1..=4 => [0, (len - 1) / 2, len / 2, len - 1].into_iter().for_each(|i| to[i] = from[i]),
        5..=8 => both_ends::<4>(to, from),
        9..=16 => both_ends::<8>(to, from),
        _ => to.copy_from_slice(from),
    }
}

impl Vector {
    /// `len` numbers left over from the buffer's last use, for a caller that overwrites them all.
    #[inline(always)]
    pub(super) fn stale(len: usize) -> Self {
        Self(pool::take(1, len))
    }

    /// `len` zeros.
    #[inline(always)]
    pub fn zeros(len: usize) -> Self {
        let mut vector = Self::stale(len);
        vector.fill(0.0);
        vector
    }

    /// The numbers `entry(0)`, `entry(1)`, … in that order.
    #[inline(always)]
    pub fn from_fn(len: usize, mut entry: impl FnMut(usize) -> f64) -> Self {
        let mut vector = Self::stale(len);
        for (i, value) in vector.iter_mut().enumerate() {
            *value = entry(i);
        }
        vector
    }

    /// The parts, one after another.
    #[inline(always)]
    pub fn concat(parts: &[&[f64]]) -> Self {
        let mut vector = Self::stale(parts.iter().map(|part| part.len()).sum());
        let mut start = 0;
        for part in parts {
            copy(&mut vector[start..start + part.len()], part);
            start += part.len();
        }
        vector
    }
}

impl Drop for Vector {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.is_empty() {
            pool::give(std::mem::take(&mut self.0));
        }
    }
}

impl Deref for Vector {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl DerefMut for Vector {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

impl AsRef<[f64]> for Vector {
    fn as_ref(&self) -> &[f64] {
        self
    }
}

impl From<&[f64]> for Vector {
    #[inline(always)]
    fn from(values: &[f64]) -> Self {
        Self::concat(&[values])
    }
}

impl From<Vec<f64>> for Vector {
    /// Takes over the buffer, so that a long log is not copied.
    fn from(values: Vec<f64>) -> Self {
        Self(values.into())
    }
}

impl Clone for Vector {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl std::fmt::Debug for Vector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(formatter)
    }
}
