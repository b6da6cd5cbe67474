//! Each way of ending, on every executor.

use std::sync::Arc;

use super::*;

struct Ball(u64);

impl Message for Ball {
    fn step(&self) -> u64 {
        self.0
    }
}

/// Whether to return the ball at a step.
type Rule = fn(u64) -> Result<bool, Fault>;

/// Returns the ball until step 100.
struct Player {
    partner: Address<Ball>,
    serves: bool,
    rule: Rule,
    last: u64,
}

impl Actor<Ball> for Player {
    type Input = Ball;

    fn start(&mut self, outbox: &mut Outbox<Ball>) -> Result<(), Fault> {
        if self.serves {
            outbox.send(self.partner, Ball(1));
        }
        Ok(())
    }

    fn handle(&mut self, Ball(step): Ball, outbox: &mut Outbox<Ball>) -> Result<(), Fault> {
        self.last = step;
        if (self.rule)(step)? && step < 100 {
            outbox.send(self.partner, Ball(step + 1));
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.last >= 99
    }
}

const EXECUTORS: [Executor; 4] =
    [Executor::Inline, Executor::Tokio, Executor::PerturbedTokio(1), Executor::PerturbedTokio(2)];

/// One pair of players per rule; the receiver sees the odd steps.
fn rallies(rules: &[Rule]) -> System<Ball> {
    let mut system = System::default();
    for (&rule, names) in rules.iter().zip([["server", "receiver"], ["second server", "second receiver"]]) {
        let [server, receiver] = names.map(|name| system.reserve(name));
        system.place(server, Player { partner: receiver, serves: true, rule, last: 0 });
        system.place(receiver, Player { partner: server, serves: false, rule, last: 0 });
    }
    system
}

#[track_caller]
fn assert_ends(rules: &[Rule], expected: Option<(Status, &str, u64, &str)>) {
    for executor in EXECUTORS {
        let stop = rallies(rules).run(executor, &Cancel::default()).unwrap().stop;
        assert_eq!(stop.as_ref().map(|stop| (stop.status, stop.actor, stop.step)), expected.map(|e| (e.0, e.1, e.2)));
        assert!(stop.is_none_or(|stop| stop.cause.contains(expected.unwrap().3)));
    }
}

#[test]
fn a_finished_run_has_no_stop() {
    assert_ends(&[|_| Ok(true)], None);
}

#[test]
fn a_panic_names_actor_and_step() {
    assert_ends(
        &[|step| if step == 7 { panic!("at {step}") } else { Ok(true) }],
        Some((Status::Failed, "receiver", 7, "panicked: at 7")),
    );
}

#[test]
fn a_deadlock_names_the_actor_that_has_waited_longest() {
    assert_ends(&[|step| Ok(step != 7)], Some((Status::Stalled, "server", 6, "deadlock")));
}

#[test]
fn the_earliest_stop_wins() {
    assert_ends(
        &[
            |step| if step == 31 { Err(Fault::failed("late")) } else { Ok(true) },
            |step| if step == 30 { Err(Fault::diverged("early")) } else { Ok(true) },
        ],
        Some((Status::Diverged, "second server", 30, "early")),
    );
}

#[test]
fn a_cancelled_run_has_no_result() {
    let cancel = Cancel::default();
    cancel.cancel();
    for executor in EXECUTORS {
        assert!(rallies(&[|_| Ok(true)]).run(executor, &cancel).is_err());
    }
}

/// Holds a share of a counter, so that a message that is never dropped shows.
struct Numbered(u64, #[allow(dead_code)] Arc<()>);

impl Message for Numbered {
    fn step(&self) -> u64 {
        self.0
    }
}

/// Sends 40 messages at once if it has a listener; else takes them in order, and gives up at the 30th.
struct Burst {
    listener: Option<(Address<Numbered>, Arc<()>)>,
    heard: u64,
}

impl Actor<Numbered> for Burst {
    type Input = Numbered;

    fn start(&mut self, outbox: &mut Outbox<Numbered>) -> Result<(), Fault> {
        if let Some((listener, shares)) = self.listener.take() {
            (0..40).for_each(|step| outbox.send(listener, Numbered(step, shares.clone())));
        }
        Ok(())
    }

    fn handle(&mut self, message: Numbered, _: &mut Outbox<Numbered>) -> Result<(), Fault> {
        assert_eq!(message.0, self.heard);
        self.heard += 1;
        if self.heard == 30 { Err(Fault::failed("enough")) } else { Ok(()) }
    }

    fn is_finished(&self) -> bool {
        true
    }
}

#[test]
fn a_burst_arrives_in_order_and_what_is_left_is_dropped() {
    for executor in EXECUTORS {
        let (mut system, shares) = (System::default(), Arc::new(()));
        let [speaker, listener] = ["speaker", "listener"].map(|name| system.reserve(name));
        system.place(speaker, Burst { listener: Some((listener, shares.clone())), heard: 0 });
        system.place(listener, Burst { listener: None, heard: 0 });
        let stop = system.run(executor, &Cancel::default()).unwrap().stop.unwrap();
        assert_eq!((stop.step, stop.cause.as_str(), Arc::strong_count(&shares)), (29, "enough", 1));
    }
}
