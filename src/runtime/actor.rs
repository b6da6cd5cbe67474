//! What an actor is, and how it addresses others.

use std::collections::VecDeque;
use std::marker::PhantomData;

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
    pub(super) queue: VecDeque<(usize, M)>,
}

impl<M> Outbox<M> {
    pub(super) fn new() -> Self {
        Self { queue: VecDeque::with_capacity(16) }
    }

    /// Sends a message.
    #[inline(always)]
    pub fn send<T>(&mut self, to: Address<T>, message: T)
    where
        M: Carries<T>,
    {
        self.queue.push_back((to.index, M::wrap(message)));
    }
}
