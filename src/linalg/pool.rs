//! Buffers that are recycled per thread, so that code can read like its formula and still not allocate.

use std::cell::Cell;
use std::ptr::{self, NonNull};

/// Every buffer holds at least this many numbers.
pub(super) const SMALLEST: usize = 16;
/// Buffers come in powers of two; those above 2¹⁸ numbers go back to the allocator.
const CLASSES: usize = 15;
const LARGEST: usize = SMALLEST << (CLASSES - 1);

/// Bounds a thread's pool to about 64 MiB, also when buffers keep arriving from other threads.
fn most_spares(class: usize) -> usize {
    (4 * LARGEST / (SMALLEST << class)).min(256)
}

/// The spare buffers of one size, each holding the address of the next in its first number's place.
struct Shelf {
    top: Cell<*mut f64>,
    /// Zero until the thread has a `Keeper`, and after it is gone, so that nothing is left behind.
    room: Cell<usize>,
}

/// Empties the shelves when its thread ends. They have no destructor themselves, which makes access to them cheap.
struct Keeper;

thread_local! {
    static SHELVES: [Shelf; CLASSES] = const { [const { Shelf { top: Cell::new(ptr::null_mut()), room: Cell::new(0) } }; CLASSES] };
    static KEEPER: Keeper = {
        SHELVES.with(|shelves| (0..CLASSES).for_each(|class| shelves[class].room.set(most_spares(class))));
        Keeper
    };
}

impl Shelf {
    #[inline(always)]
    fn pop(&self) -> Option<NonNull<f64>> {
        let buffer = NonNull::new(self.top.get())?;
        // SAFETY: a shelved buffer is ours alone, and `give` wrote an address at its start, which becomes a number again.
        unsafe {
            self.top.set(buffer.cast::<*mut f64>().read());
            buffer.write(0.0);
        }
        self.room.set(self.room.get() + 1);
        Some(buffer)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        SHELVES.with(|shelves| {
            for (class, shelf) in shelves.iter().enumerate() {
                // SAFETY: each buffer on this shelf has that capacity.
                std::iter::from_fn(|| shelf.pop()).for_each(|buffer| unsafe { free(buffer, SMALLEST << class) });
                shelf.room.set(0);
            }
        });
    }
}

/// The size of the buffer that serves `len` numbers.
#[inline(always)]
pub(super) fn capacity(len: usize) -> usize {
    if len > LARGEST { len } else { SMALLEST << class(len) }
}

#[inline(always)]
fn class(len: usize) -> usize {
    if len <= SMALLEST { 0 } else { ((len - 1) / SMALLEST).ilog2() as usize + 1 }
}

/// A buffer of [`capacity`]`(len)` initialised numbers.
#[inline(always)]
pub(super) fn take(len: usize) -> NonNull<f64> {
    // SAFETY: the shelves have no destructor, so they outlive all that runs on this thread.
    let shelves = unsafe { &*SHELVES.with(ptr::from_ref) };
    match shelves.get(class(len)).and_then(Shelf::pop) {
        Some(buffer) => buffer,
        None => allocate(capacity(len)),
    }
}

/// # Safety
/// `buffer` is a leaked box of [`capacity`]`(len)` numbers, and is not used again.
#[inline(always)]
pub(super) unsafe fn give(buffer: NonNull<f64>, len: usize) {
    // SAFETY: as in `take`, and by the caller's promise.
    unsafe {
        match (*SHELVES.with(ptr::from_ref)).get(class(len)).filter(|shelf| shelf.room.get() > 0) {
            Some(shelf) => {
                buffer.cast::<*mut f64>().write(shelf.top.replace(buffer.as_ptr()));
                shelf.room.set(shelf.room.get() - 1);
            }
            None => free(buffer, capacity(len)),
        }
    }
}

#[cold]
fn allocate(capacity: usize) -> NonNull<f64> {
    // During thread shutdown the keeper may be gone; buffers are then simply freed.
    let _ = KEEPER.try_with(|_| ());
    NonNull::from(Box::leak(vec![0.0; capacity].into_boxed_slice())).cast()
}

#[cold]
unsafe fn free(buffer: NonNull<f64>, capacity: usize) {
    // SAFETY: the caller passes a leaked box and its length.
    drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(buffer.as_ptr(), capacity)) });
}
