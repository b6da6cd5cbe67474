//! Round trips between two NeXosim models on its single-threaded executor, by events or by queries.
//!
//! Usage: `nexosim-peer events|queries TRIPS`. It then talks as `benches/compare.rs` does.

use std::error::Error;
use std::time::Instant;

use nexosim::model::Model;
use nexosim::ports::EventSinkReader;
use nexosim::ports::{EventSource, Output, SinkState, UniRequestor, event_slot};
use nexosim::simulation::{Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Server {
    events: Output<u64>,
    queries: UniRequestor<u64, u64>,
    score: Output<u64>,
    trips: u64,
}

#[Model]
impl Server {
    async fn by_events(&mut self, done: u64) {
        if done < self.trips { self.events.send(done + 1).await } else { self.score.send(done).await }
    }

    async fn by_queries(&mut self, mut done: u64) {
        while done < self.trips {
            done = self.queries.send(done + 1).await;
        }
        self.score.send(done).await;
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Receiver {
    events: Output<u64>,
}

#[Model]
impl Receiver {
    async fn event(&mut self, trip: u64) {
        self.events.send(trip).await;
    }

    async fn query(&mut self, trip: u64) -> u64 {
        trip
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, style, trips] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: nexosim-peer events|queries TRIPS".into());
    };
    let (server_box, receiver_box) = (Mailbox::new(), Mailbox::new());
    let queries = UniRequestor::new(Receiver::query, &receiver_box);
    let mut server = Server { events: Output::new(), queries, score: Output::new(), trips: trips.parse()? };
    let mut receiver = Receiver::default();
    server.events.connect(Receiver::event, &receiver_box);
    receiver.events.connect(Server::by_events, &server_box);
    let (sink, mut score) = event_slot(SinkState::Enabled);
    server.score.connect_sink(sink);

    let mut bench = SimInit::with_num_threads(1);
    let serve = match style.as_str() {
        "events" => EventSource::new().connect(Server::by_events, &server_box).register(&mut bench),
        _ => EventSource::new().connect(Server::by_queries, &server_box).register(&mut bench),
    };
    let bench = bench.add_model(server, server_box, "server").add_model(receiver, receiver_box, "receiver");
    let mut simulation = bench.init(MonotonicTime::EPOCH)?;
    for line in std::io::stdin().lines() {
        let repeats: usize = line?.parse()?;
        let start = Instant::now();
        (0..repeats).try_for_each(|_| simulation.process_event(&serve, 0))?;
        let (seconds, trips) = (start.elapsed().as_secs_f64(), score.try_read().ok_or("the rally did not end")?);
        println!(r#"{{"seconds": {seconds}, "answer": [[{trips}]]}}"#);
    }
    Ok(())
}
