//! The inline executor: one thread, one queue.

use super::system::Slot;
use super::{Cancel, Cancelled, Message, Outbox, catch_panic};

pub(super) fn run<M: Message>(mut slots: Vec<Slot<M>>, cancel: &Cancel) -> Result<Vec<Slot<M>>, Cancelled> {
    let mut outbox = Outbox::new();
    let (mut unstarted, mut current) = (0..slots.len(), 0);
    // The whole loop sits inside one catch, and is entered again after a panic, so that a message pays nothing for it.
    loop {
        let drained = catch_panic(|| {
            for index in unstarted.by_ref() {
                current = index;
                slots[index].deliver(None, &mut outbox);
            }
            while let Some((index, message)) = outbox.queue.pop_front() {
                cancel.check()?;
                current = index;
                slots[index].deliver(Some(message), &mut outbox);
            }
            Ok(())
        });
        match drained {
            Ok(result) => return result.map(|()| slots),
            Err(fault) => slots[current].halt(fault),
        }
    }
}
