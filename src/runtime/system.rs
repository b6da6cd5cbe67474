//! Wiring: a set of actors and ports, and what is left of them after a run.

use std::any::Any;
use std::marker::PhantomData;

use tracing::Level;

use super::port::OpenPort;
use super::{Actor, Address, Cancel, Cancelled, Carries, Fault, Message, Outbox, Port, Reply, Request, Stop};

/// What moves the messages. Results do not depend on the choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Executor {
    /// Each actor is a tokio task behind a bounded mailbox.
    #[default]
    Tokio,
    /// Tokio, with pauses drawn from this seed, to expose an actor that depends on how senders interleave.
    PerturbedTokio(u64),
    /// One thread and one queue. A system with a [`Port`] runs on tokio all the same.
    Inline,
}

/// An actor with its input type erased.
trait Node<M>: Any + Send {
    fn deliver(&mut self, message: &mut Option<M>, outbox: &mut Outbox<M>) -> Result<(), Fault>;
    fn is_done(&self) -> bool;
}

impl<M: Carries<A::Input>, A: Actor<M>> Node<M> for A {
    fn deliver(&mut self, message: &mut Option<M>, outbox: &mut Outbox<M>) -> Result<(), Fault> {
        match message.take() {
            Some(message) => self.handle(message.unwrap(), outbox),
            None => self.start(outbox),
        }
    }

    fn is_done(&self) -> bool {
        self.is_finished()
    }
}

/// One address's actor, and how far it has come.
pub(super) struct Slot<M> {
    name: &'static str,
    actor: Option<Box<dyn Node<M>>>,
    step: u64,
    fault: Option<Fault>,
    /// Decided once per run, so that tracing that is off costs one branch per message.
    traced: bool,
    trial: Option<u64>,
}

impl<M: Message> Slot<M> {
    /// Lets the actor take a message, or starts it on `None`. The caller catches panics, and passes them to `halt`.
    #[inline(always)]
    pub fn deliver(&mut self, message: &mut Option<M>, outbox: &mut Outbox<M>) {
        let (None, Some(actor)) = (&self.fault, &mut self.actor) else { return *message = None };
        self.step = message.as_ref().map_or(0, M::step);
        let result = match self.traced {
            true => deliver_traced(&mut **actor, (self.name, self.step, self.trial), message, outbox),
            false => actor.deliver(message, outbox),
        };
        if let Err(fault) = result {
            self.halt(fault);
        }
    }

    pub fn halt(&mut self, fault: Fault) {
        self.fault = Some(fault);
    }
}

#[cold]
fn deliver_traced<M: 'static>(
    node: &mut dyn Node<M>,
    (actor, step, trial): (&str, u64, Option<u64>),
    message: &mut Option<M>,
    outbox: &mut Outbox<M>,
) -> Result<(), Fault> {
    let _span = tracing::error_span!(target: "limbic::runtime", "actor", actor, step, trial).entered();
    node.deliver(message, outbox).inspect_err(|fault| tracing::warn!(target: "limbic::runtime", %fault, "stopped"))
}

/// Actors that know each other's addresses, ready to run once.
pub struct System<M> {
    slots: Vec<Slot<M>>,
    ports: Vec<OpenPort<M>>,
    trial: Option<u64>,
}

impl<M> Default for System<M> {
    fn default() -> Self {
        Self::for_trial(None)
    }
}

impl<M> System<M> {
    /// An empty system whose traces carry a study's trial number.
    pub fn for_trial(trial: Option<u64>) -> Self {
        Self { slots: Vec::new(), ports: Vec::new(), trial }
    }
}

impl<M: Message> System<M> {
    /// An address for an actor that is yet to be made, so that actors can refer to each other.
    pub fn reserve<T>(&mut self, name: &'static str) -> Address<T> {
        let traced = tracing::span_enabled!(target: "limbic::runtime", Level::ERROR);
        self.slots.push(Slot { name, actor: None, step: 0, fault: None, traced, trial: self.trial });
        Address { index: self.slots.len() - 1, input: PhantomData }
    }

    /// Puts an actor at its address.
    pub fn place<A: Actor<M>>(&mut self, address: Address<A::Input>, actor: A)
    where
        M: Carries<A::Input>,
    {
        self.slots[address.index].actor = Some(Box::new(actor));
    }

    /// Adds an outside program, whose replies go to `client`.
    pub fn open<T: From<Reply>>(&mut self, port: Port, client: Address<T>) -> Address<Request>
    where
        M: Carries<Request> + Carries<T>,
    {
        let address = self.reserve("port");
        self.ports.push(OpenPort {
            port,
            index: address.index,
            client: client.index,
            unwrap: <M as Carries<Request>>::unwrap,
            wrap: |reply| <M as Carries<T>>::wrap(reply.into()),
        });
        address
    }

    /// Runs until no message is in flight. It blocks, so do not call it from asynchronous code.
    pub fn run(self, executor: Executor, cancel: &Cancel) -> Result<Ended<M>, Cancelled> {
        let mut slots = match executor {
            Executor::Inline if self.ports.is_empty() => super::inline::run(self.slots, cancel)?,
            Executor::PerturbedTokio(seed) => super::tasks::run(self.slots, self.ports, Some(seed), cancel)?,
            _ => super::tasks::run(self.slots, self.ports, None, cancel)?,
        };
        // Of equal steps, `min_by_key` keeps the first, which is the lowest actor.
        let first = slots.iter_mut().filter(|slot| slot.fault.is_some()).min_by_key(|slot| slot.step);
        let halted = first.and_then(|slot| slot.fault.take().map(|fault| (fault.at(slot.name, slot.step), fault)));
        let (stop, fault) = halted.unzip();
        let stop = stop.or_else(|| {
            let waiting = slots.iter().filter(|slot| slot.actor.as_ref().is_some_and(|actor| !actor.is_done()));
            let first = waiting.min_by_key(|slot| slot.step)?;
            Some(Fault::stalled("deadlock: it waits for a message, and none is in flight").at(first.name, first.step))
        });
        Ok(Ended { stop, fault, slots })
    }
}

/// A system after its run.
pub struct Ended<M> {
    /// Why it ended early, if it did.
    pub stop: Option<Stop>,
    /// The fault behind that stop, unless it was a deadlock.
    pub fault: Option<Fault>,
    slots: Vec<Slot<M>>,
}

impl<M: Message> Ended<M> {
    /// Takes back an actor, to read what it recorded. Panics unless an `A` was placed at the address.
    pub fn take<A: Actor<M>>(&mut self, address: Address<A::Input>) -> A {
        let actor: Box<dyn Any> = self.slots[address.index].actor.take().expect("an actor was placed here");
        *actor.downcast().expect("the actor has the type that it was placed with")
    }
}
