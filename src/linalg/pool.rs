//! Buffers that are recycled per thread, so that code can read like its formula and still not allocate.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::thread::LocalKey;

use ndarray::Array2;

const SHELVES: usize = 256;
/// Bounds a shelf, also when buffers keep arriving from other threads.
const SHELF_ROOM: usize = 512;
/// The most numbers that a pool keeps: 8 MiB.
const ROOM: usize = 1 << 20;
/// No room is made for a buffer with more numbers than this.
pub(super) const LARGEST: usize = ROOM / 4;

/// Spare buffers, by their shape and oldest first, and how many numbers they hold.
pub(super) struct Pool<B> {
    shelves: [Vec<B>; SHELVES],
    held: usize,
}

/// It has no destructor, which makes access to it cheap.
type Local<B> = RefCell<ManuallyDrop<Pool<B>>>;

/// Empties the pools when its thread ends.
struct Keeper;

thread_local! {
    static LISTS: Local<Box<[f64]>> = const { RefCell::new(ManuallyDrop::new(Pool::EMPTY)) };
    static ARRAYS: Local<Box<Array2<f64>>> = const { RefCell::new(ManuallyDrop::new(Pool::EMPTY)) };
    static KEEPER: Keeper = const { Keeper };
}

impl Drop for Keeper {
    fn drop(&mut self) {
        LISTS.with_borrow_mut(|pool| **pool = Pool::EMPTY);
        ARRAYS.with_borrow_mut(|pool| **pool = Pool::EMPTY);
    }
}

pub(super) trait Buffer: Sized + 'static {
    const POOL: LocalKey<Local<Self>>;

    fn zeros(rows: usize, cols: usize) -> Self;
    fn shape(&self) -> (usize, usize);

    #[inline(always)]
    fn numbers(&self) -> usize {
        self.shape().0 * self.shape().1
    }
}

impl Buffer for Box<[f64]> {
    const POOL: LocalKey<Local<Self>> = LISTS;

    fn zeros(_: usize, cols: usize) -> Self {
        vec![0.0; cols].into()
    }

    #[inline(always)]
    fn shape(&self) -> (usize, usize) {
        (1, self.len())
    }
}

impl Buffer for Box<Array2<f64>> {
    const POOL: LocalKey<Local<Self>> = ARRAYS;

    fn zeros(rows: usize, cols: usize) -> Self {
        Box::new(Array2::zeros((rows, cols)))
    }

    #[inline(always)]
    fn shape(&self) -> (usize, usize) {
        self.dim()
    }
}

impl<B> Pool<B> {
    const EMPTY: Self = Self { shelves: [const { Vec::new() }; SHELVES], held: 0 };
}

/// Runs `work` on the shelf for a shape, and the pool's count of numbers.
#[inline(always)]
fn at_shelf<B: Buffer, T>((rows, cols): (usize, usize), work: impl FnOnce(&mut Vec<B>, &mut usize) -> T) -> T {
    let done = B::POOL.try_with(|pool| {
        let Pool { shelves, held } = &mut **pool.borrow_mut();
        work(&mut shelves[rows.wrapping_mul(17).wrapping_add(cols) % SHELVES], held)
    });
    done.expect("a pool outlasts its thread's destructors")
}

/// A buffer with the numbers left over from its last use.
#[inline]
pub(super) fn take<B: Buffer>(rows: usize, cols: usize) -> B {
    let newest = at_shelf((rows, cols), |shelf: &mut Vec<B>, held| {
        shelf.pop_if(|spare| spare.shape() == (rows, cols)).inspect(|_| *held -= rows * cols)
    });
    newest.unwrap_or_else(|| take_older(rows, cols))
}

#[cold]
#[inline(never)]
fn take_older<B: Buffer>(rows: usize, cols: usize) -> B {
    at_shelf((rows, cols), |shelf: &mut Vec<B>, held| {
        let index = shelf.iter().rposition(|spare| spare.shape() == (rows, cols));
        index.inspect(|_| *held -= rows * cols).map_or_else(|| B::zeros(rows, cols), |index| shelf.remove(index))
    })
}

/// Keeps a buffer for the next [`take`] of its shape.
#[inline]
pub(super) fn give<B: Buffer>(buffer: B) {
    let refused = at_shelf(buffer.shape(), |shelf, held| {
        let total = *held + buffer.numbers();
        if total > ROOM || shelf.len() == shelf.capacity() {
            return Some(buffer);
        }
        shelf.push(buffer);
        *held = total;
        None
    });
    if let Some(buffer) = refused {
        make_room_for(buffer);
    }
}

/// A full pool starts afresh, so that shapes which are no longer asked for do not keep others out. Once the keeper
/// is gone, buffers are simply freed.
#[cold]
#[inline(never)]
fn make_room_for<B: Buffer>(buffer: B) {
    if buffer.numbers() > LARGEST || KEEPER.try_with(|_| ()).is_err() {
        return;
    } else if B::POOL.with_borrow(|pool| pool.held + buffer.numbers() > ROOM) {
        B::POOL.with_borrow_mut(|pool| **pool = Pool::EMPTY);
    }
    at_shelf(buffer.shape(), |shelf: &mut Vec<B>, held| {
        if shelf.len() >= SHELF_ROOM {
            *held -= shelf.drain(..SHELF_ROOM / 2).map(|spare| spare.numbers()).sum::<usize>();
        }
        *held += buffer.numbers();
        shelf.push(buffer);
    });
}
