//! Sizes that are known at run time or at compile time.
//!
//! At four states, calls, loop counters and buffers cost more than the arithmetic. So the hottest algorithms are
//! written once for any [`Dim`], and called through `by_size!` or `by_order!`. For the smallest plants those pass
//! sizes as types, and the compiler unrolls the algorithm on the stack. It is compiled for AVX2 and fused
//! multiply-add as far as its parts are `#[inline(always)]`; a processor without them takes the sizes as numbers.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::entries::{Entries, Recycled};
use super::triangle;

/// A number of rows or columns. It is `usize` everywhere outside this crate.
pub trait Dim: Copy + 'static {
    /// The entries of a matrix with this many rows.
    type Grid<C: Dim>: Entries;
    /// The entries of `R` rows of this length.
    type Rows<const R: usize>: Entries;

    /// Whether the compiler knows the number. Such a size is used only on a processor that can fuse multiply and add.
    const CONSTANT: bool;

    /// The size with this number, which a constant has already.
    fn of(number: usize) -> Self;
    /// The number.
    fn get(self) -> usize;
}

impl Dim for usize {
    type Grid<C: Dim> = Recycled;
    type Rows<const R: usize> = Recycled;
    const CONSTANT: bool = false;

    #[inline(always)]
    fn of(number: usize) -> Self {
        number
    }

    #[inline(always)]
    fn get(self) -> usize {
        self
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Const<const N: usize>;

impl<const N: usize> Dim for Const<N> {
    type Grid<C: Dim> = C::Rows<N>;
    type Rows<const R: usize> = [[f64; N]; R];
    const CONSTANT: bool = true;

    #[inline(always)]
    fn of(_: usize) -> Self {
        Self
    }

    #[inline(always)]
    fn get(self) -> usize {
        N
    }
}

/// The sizes that follow from a plant's n states and m inputs.
pub(crate) trait Size: Copy {
    type N: Dim;
    type M: Dim;
    /// n + m.
    type P: Dim;
    /// 2n + m.
    type D: Dim;
    /// n(n + 1)/2.
    type T: Dim;
    /// The width of a column, which is a constant only where the other sizes are.
    type One: Dim;

    fn dims(self) -> Dims<Self>;
}

pub(crate) struct Dims<Z: Size> {
    pub n: Z::N,
    pub m: Z::M,
    pub p: Z::P,
    pub d: Z::D,
    pub t: Z::T,
    pub one: Z::One,
}

impl Size for (usize, usize) {
    type N = usize;
    type M = usize;
    type P = usize;
    type D = usize;
    type T = usize;
    type One = usize;

    #[inline(always)]
    fn dims(self) -> Dims<Self> {
        let (n, m) = self;
        Dims { n, m, p: n + m, d: 2 * n + m, t: triangle(n), one: 1 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ConstSize<const N: usize, const M: usize, const P: usize, const D: usize, const T: usize>;

impl<const N: usize, const M: usize, const P: usize, const D: usize, const T: usize> Size for ConstSize<N, M, P, D, T> {
    type N = Const<N>;
    type M = Const<M>;
    type P = Const<P>;
    type D = Const<D>;
    type T = Const<T>;
    type One = Const<1>;

    #[inline(always)]
    fn dims(self) -> Dims<Self> {
        Dims { n: Const, m: Const, p: Const, d: Const, t: Const, one: Const }
    }
}

/// Calls an `#[inline(always)]` closure with each index under `size`. For a constant it is written out, where the
/// compiler would find the loop too large to unroll.
#[inline(always)]
pub(super) fn unrolled<D: Dim>(size: D, mut visit: impl FnMut(usize)) {
    macro_rules! each {
        ($($index:literal)*) => { $(if $index < size.get() { visit($index) })* };
    }
    if D::CONSTANT {
        each!(0 1 2 3 4 5 6 7 8 9);
    }
    for index in if D::CONSTANT { 10 } else { 0 }..size.get() {
        visit(index);
    }
}

/// Runs an `#[inline(always)]` closure with AVX2, where the processor has it.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn vectorised<T, F: FnOnce() -> T>(work: F) -> T {
    work()
}

/// Whether the processor has fused multiply-add. Elsewhere `f64::mul_add` is a slow emulation.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn can_fuse() -> bool {
    target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"))
}

/// As [`vectorised`], and with fused multiply-add, for a caller that has asked [`can_fuse`].
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn fused<T, F: FnOnce() -> T>(work: F) -> T {
    if target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64")) { work() } else { unreachable!() }
}

/// Evaluates the body with a [`Dim`] for a number: a constant if that is listed, by default 2, 3 or 4.
macro_rules! by_order {
    ($value:expr, |$order:ident| $body:expr) => {
        $crate::linalg::by_order!($value, [2, 3, 4], |$order| $body)
    };
    ($value:expr, [$($case:literal),*], |$order:ident| $body:expr) => {
        match $value {
            $($case if $crate::linalg::can_fuse() => {
                let $order = $crate::linalg::Const::<$case>;
                $crate::linalg::fused(#[inline(always)] || $body)
            })*
            $order => $crate::linalg::vectorised(#[inline(always)] || $body),
        }
    };
}

/// Evaluates the body with a [`Size`] for (states, inputs).
macro_rules! by_size {
    ($value:expr, |$size:ident| $body:expr) => {
        $crate::linalg::by_size!($value, [(2, 1), (3, 1), (4, 1), (4, 2)], |$size| $body)
    };
    ($value:expr, [$(($n:literal, $m:literal)),*], |$size:ident| $body:expr) => {
        match $value {
            $(($n, $m) if $crate::linalg::can_fuse() => {
                let $size = $crate::linalg::ConstSize::<$n, $m, { $n + $m }, { 2 * $n + $m }, { $crate::linalg::triangle($n) }>;
                $crate::linalg::fused(#[inline(always)] || $body)
            })*
            $size => $crate::linalg::vectorised(#[inline(always)] || $body),
        }
    };
}

pub(crate) use {by_order, by_size};
