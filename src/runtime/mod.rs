//! Actors as state machines, and two executors that move their messages.
//!
//! # The contract
//!
//! - Messages from one actor to another arrive in the order sent. Nothing is promised about how different senders'
//!   messages interleave, so an actor with several senders must wait for all that belongs to a step before it acts.
//!   Then both executors give the same result, bit for bit.
//! - An actor that returns a [`Fault`] or panics stops, and drops what it is sent afterwards. The others go on until
//!   no message is in flight. Of several stops, the one with the lowest (step, actor) is the run's.
//! - If nothing is in flight, nobody stopped and somebody is unfinished, that is a deadlock. No time-out is involved.
//!
//! ```
//! use limbic::runtime::{Actor, Address, Cancel, Executor, Fault, Message, Outbox, System};
//!
//! struct Count(u64);
//! impl Message for Count {
//!     fn step(&self) -> u64 {
//!         self.0
//!     }
//! }
//!
//! struct Counter(Address<Count>, u64);
//! impl Actor<Count> for Counter {
//!     type Input = Count;
//!     fn start(&mut self, outbox: &mut Outbox<Count>) -> Result<(), Fault> {
//!         outbox.send(self.0, Count(1));
//!         Ok(())
//!     }
//!     fn handle(&mut self, Count(count): Count, outbox: &mut Outbox<Count>) -> Result<(), Fault> {
//!         self.1 = count;
//!         if !self.is_finished() {
//!             outbox.send(self.0, Count(count + 1));
//!         }
//!         Ok(())
//!     }
//!     fn is_finished(&self) -> bool {
//!         self.1 == 10
//!     }
//! }
//!
//! let mut system = System::default();
//! let address = system.reserve("counter");
//! system.place(address, Counter(address, 0));
//! let mut ended = system.run(Executor::Inline, &Cancel::default()).expect("not cancelled");
//! assert!(ended.stop.is_none());
//! assert_eq!(ended.take::<Counter>(address).1, 10);
//! ```

mod actor;
mod inline;
mod port;
mod stop;
mod system;
mod tasks;

pub use actor::{Actor, Address, Carries, Message, Outbox};
pub use port::{Port, PortError, Reply, Request};
pub(crate) use stop::catch_panic;
pub use stop::{Cancel, Cancelled, Fault, Status, Stop};
pub use system::{Ended, Executor, System};

#[cfg(test)]
mod tests;
