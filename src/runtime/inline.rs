//! The inline executor: one thread, one queue.

use super::system::Slot;
use super::{Cancel, Cancelled, Message, Outbox, catch_panic};

pub(super) fn run<M: Message>(mut slots: Vec<Slot<M>>, cancel: &Cancel) -> Result<Vec<Slot<M>>, Cancelled> {
    // Messages are taken where they lie in one outbox, while those that they cause gather in the other.
    let (mut due, mut outbox) = (&mut Outbox::new(), &mut Outbox::new());
    for slot in &mut slots {
        catch_panic(|| slot.deliver(&mut None, outbox)).unwrap_or_else(|fault| slot.halt(fault));
    }
    let (mut pending, mut current) = (0..0, 0);
    // The whole loop sits inside one catch, and is entered again after a panic, so that a message pays nothing for it.
    loop {
        let drained = catch_panic(|| {
            loop {
                for place in pending.by_ref() {
                    let (address, message) = &mut due.places[place];
                    current = *address;
                    slots[current].deliver(message, outbox);
                }
                cancel.check()?;
                std::mem::swap(&mut due, &mut outbox);
                pending = 0..due.sent().len();
                if pending.is_empty() {
                    return Ok(());
                }
            }
        });
        match drained {
            Ok(result) => return result.map(|()| slots),
            Err(fault) => slots[current].halt(fault),
        }
    }
}
