//! The tokio executor: one task per actor or port, behind bounded mailboxes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tokio::sync::{Notify, mpsc, watch};

use super::port::OpenPort;
use super::system::Slot;
use super::{Cancel, Cancelled, Message, Outbox, catch_panic};

/// More than any cycle of actors has in flight, so a full mailbox only ever holds back a sender that runs ahead.
const MAILBOX: usize = 64;

/// The mailboxes, and a count of the messages that are in them or being handled.
struct Network<M> {
    /// `None` tells an actor that the run is over.
    mailboxes: Vec<mpsc::Sender<Option<M>>>,
    in_flight: AtomicUsize,
    idle: Notify,
}

impl<M> Network<M> {
    /// Posts what handling one message produced, and only then counts that message as done.
    async fn post(&self, outbox: &mut Outbox<M>) {
        let sent = outbox.sent();
        self.in_flight.fetch_add(sent.len(), Ordering::SeqCst);
        for (index, message) in sent {
            // A mailbox is closed only after a cancellation, when the message no longer matters.
            let _ = self.mailboxes[*index].send(message.take()).await;
        }
        if self.in_flight.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.idle.notify_one();
        }
    }
}

pub(super) fn run<M: Message>(
    slots: Vec<Slot<M>>,
    mut ports: Vec<OpenPort<M>>,
    perturbation: Option<u64>,
    cancel: &Cancel,
) -> Result<Vec<Slot<M>>, Cancelled> {
    // The actors mostly wait for each other, so more threads would only add wake-ups; perturbation wants those.
    let mut builder = match perturbation {
        Some(_) => tokio::runtime::Builder::new_multi_thread(),
        None => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build().expect("the operating system provides an event loop");
    let (mailboxes, inboxes): (Vec<_>, Vec<_>) = slots.iter().map(|_| mpsc::channel(MAILBOX)).unzip();
    let network = Arc::new(Network { mailboxes, in_flight: AtomicUsize::new(slots.len()), idle: Notify::new() });
    let (abandon, abandoned) = watch::channel(false);

    let tasks: Vec<_> = (slots.into_iter().zip(inboxes).enumerate())
        .map(|(index, (slot, inbox))| match ports.iter().position(|port| port.index == index) {
            Some(found) => {
                runtime.spawn(serve_port(slot, ports.swap_remove(found), inbox, network.clone(), abandoned.clone()))
            }
            None => {
                let pauses = perturbation.map(|seed| Xoshiro256PlusPlus::seed_from_u64(seed << 8 | index as u64));
                runtime.spawn(serve_actor(slot, inbox, network.clone(), pauses))
            }
        })
        .collect();

    runtime.block_on(async {
        while cancel.check().is_ok() {
            if tokio::time::timeout(Duration::from_millis(20), network.idle.notified()).await.is_ok() {
                break;
            }
        }
        abandon.send_replace(cancel.check().is_err());
        for mailbox in &network.mailboxes {
            let _ = mailbox.send(None).await;
        }
        let mut slots = Vec::new();
        for task in tasks {
            slots.push(task.await.expect("a task catches its actor's panics"));
        }
        cancel.check().map(|()| slots)
    })
}

async fn serve_actor<M: Message>(
    mut slot: Slot<M>,
    mut inbox: mpsc::Receiver<Option<M>>,
    network: Arc<Network<M>>,
    mut pauses: Option<Xoshiro256PlusPlus>,
) -> Slot<M> {
    let (mut outbox, mut message) = (Outbox::new(), None);
    loop {
        match pauses.as_mut().map(|pauses| pauses.random_range(0..1000)) {
            Some(0..2) => tokio::time::sleep(Duration::from_millis(1)).await,
            Some(2..300) => tokio::task::yield_now().await,
            _ => {}
        }
        if let Err(fault) = catch_panic(|| slot.deliver(&mut message, &mut outbox)) {
            slot.halt(fault);
        }
        network.post(&mut outbox).await;
        message = inbox.recv().await.flatten();
        if message.is_none() {
            return slot;
        }
    }
}

async fn serve_port<M: Message>(
    slot: Slot<M>,
    port: OpenPort<M>,
    mut inbox: mpsc::Receiver<Option<M>>,
    network: Arc<Network<M>>,
    mut abandoned: watch::Receiver<bool>,
) -> Slot<M> {
    let (mut outbox, mut program) = (Outbox::new(), port.port.program());
    network.post(&mut outbox).await;
    while let Some(message) = inbox.recv().await.flatten() {
        tokio::select! {
            reply = program.ask((port.unwrap)(message)) => outbox.put(port.client, (port.wrap)(reply)),
            _ = abandoned.wait_for(|&abandoned| abandoned) => break,
        }
        network.post(&mut outbox).await;
    }
    drop(inbox);
    program.close().await;
    slot
}
