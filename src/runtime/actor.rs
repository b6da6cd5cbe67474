//! What an actor is, and how it addresses others.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use super::Fault;

/// The envelope that carries every message of one system.
pub trait Message: Send + 'static {
    /// The step or round to which the message belongs. Stops and traces name it.
    fn step(&self) -> u64;
}

/// An envelope that can hold a `T`.
pub trait Carries<T>: Message {
    /// Wraps a message.
    fn wrap(message: T) -> Self;
    /// Unwraps what [`wrap`](Self::wrap) made. Addresses are typed, so nothing else is ever passed.
    fn unwrap(self) -> T;
}

impl<M: Message> Carries<M> for M {
    fn wrap(message: M) -> M {
        message
    }

    fn unwrap(self) -> M {
        self
    }
}

/// A state machine that takes one message at a time. It has no clock, channel or thread.
pub trait Actor<M>: Send + 'static {
    /// What it can be sent.
    type Input;

    /// Sends its first messages.
    fn start(&mut self, _outbox: &mut Outbox<M>) -> Result<(), Fault> {
        Ok(())
    }

    /// Takes one message.
    fn handle(&mut self, input: Self::Input, outbox: &mut Outbox<M>) -> Result<(), Fault>;

    /// Whether it expects no more messages.
    fn is_finished(&self) -> bool;
}

/// Where to send a `T`. Sending anything else there does not compile.
#[derive(Debug)]
pub struct Address<T> {
    pub(super) index: usize,
    pub(super) input: PhantomData<fn(T)>,
}

impl<T> Clone for Address<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Address<T> {}

/// Where an actor leaves its messages for the executor.
#[derive(Debug)]
pub struct Outbox<M> {
    /// The first `len` hold an address and a message, until its actor takes it out. The others are empty.
    pub(super) places: Vec<(usize, Option<M>)>,
    len: usize,
}

impl<M> Outbox<M> {
    pub(super) fn new() -> Self {
        Self { places: Vec::new(), len: 0 }
    }

    /// Sends a message.
    #[inline(always)]
    pub fn send<T>(&mut self, to: Address<T>, message: T)
    where
        M: Carries<T>,
    {
        self.put(to.index, M::wrap(message));
    }

    /// Nothing here drops a message, so the compiler builds it in its place. A copy would stall the processor.
    #[inline(always)]
    pub(super) fn put(&mut self, address: usize, message: M) {
        let message = ManuallyDrop::new(message);
        if self.len == self.places.len() {
            self.grow();
        }
        let place = &mut self.places[self.len];
        std::mem::forget(std::mem::replace(place, (address, Some(ManuallyDrop::into_inner(message)))));
        self.len += 1;
    }

    #[cold]
    fn grow(&mut self) {
        self.places.resize_with(2 * self.len + 8, || (0, None));
    }

    /// Hands over what was sent since the last call. The caller takes every message out before the next is sent.
    #[inline(always)]
    pub(super) fn sent(&mut self) -> &mut [(usize, Option<M>)] {
        &mut self.places[..std::mem::take(&mut self.len)]
    }
}
