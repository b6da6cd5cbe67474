//! Two actors that pass a counter back and forth.

use limbic::runtime::{Actor, Address, Cancel, Executor, Fault, Message, Outbox, System};

struct Ball(u64);

impl Message for Ball {
    fn step(&self) -> u64 {
        self.0
    }
}

struct Player {
    partner: Address<Ball>,
    serves: bool,
    last: u64,
    trips: u64,
}

impl Actor<Ball> for Player {
    type Input = Ball;

    fn start(&mut self, outbox: &mut Outbox<Ball>) -> Result<(), Fault> {
        if self.serves {
            outbox.send(self.partner, Ball(1));
        }
        Ok(())
    }

    fn handle(&mut self, Ball(trip): Ball, outbox: &mut Outbox<Ball>) -> Result<(), Fault> {
        self.last = trip;
        let next = trip + u64::from(self.serves);
        if next <= self.trips {
            outbox.send(self.partner, Ball(next));
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.last == self.trips
    }
}

/// Plays so many round trips, and returns how many the server counted.
pub fn play(executor: Executor, trips: u64) -> u64 {
    let mut system = System::default();
    let (server, receiver) = (system.reserve("server"), system.reserve("receiver"));
    system.place(server, Player { partner: receiver, serves: true, last: 0, trips });
    system.place(receiver, Player { partner: server, serves: false, last: 0, trips });
    system.run(executor, &Cancel::default()).expect("nobody cancels").take::<Player>(server).last
}
