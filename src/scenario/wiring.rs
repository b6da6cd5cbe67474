//! Who sends what to whom.

use super::RunOptions;
use super::cast::{Cast, InferenceCast, Stage};
use crate::actors::{
    ClustererActor, ClustererInput, Driver, Envelope, ExpertActor, Findings, HippocampusActor, Journal, Listener,
    NeocortexActor, NeocortexInput, PlantActor, PlantInput, PlantLinks, PlantSettings, Probe, ProbeShape, Protocol,
    Streams, StriatumActor, StriatumInput,
};
use crate::adaptive::ControlTask;
use crate::control::Cost;
use crate::runtime::{Address, Cancelled, Ended, Stop, System};

/// What one plant and its clusterer wrote down.
pub(super) struct Phase {
    pub journal: Journal,
    pub findings: Findings,
    pub dt: Option<f64>,
    pub mode_total: usize,
}

/// What is left of the roles that infer a cost.
pub(super) struct Inferred {
    pub demonstration: Phase,
    pub striatum: StriatumActor,
    pub has_rounds: bool,
    pub transfer_change: Option<f64>,
}

pub(super) struct Outcome {
    pub stop: Option<Stop>,
    pub task: ControlTask,
    pub learning: Phase,
    /// What it takes to put another controller under the same conditions.
    pub conditions: (PlantSettings, Protocol, Probe),
    pub inferred: Option<Inferred>,
}

/// A plant and its clusterer, in a system.
struct Placed {
    plant: Address<PlantInput>,
    clusterer: Option<Address<ClustererInput>>,
    dt: Option<f64>,
    mode_total: usize,
}

/// A controller, as its plant and clusterer need to know it.
struct Seat {
    controller: Driver,
    listener: Listener,
    knows_truth: bool,
    sees_state: bool,
}

struct Wiring<'a> {
    system: System<Envelope>,
    streams: Streams,
    task: &'a ControlTask,
    record: bool,
}

pub(super) fn run(cast: Cast, options: &RunOptions) -> Result<Outcome, Cancelled> {
    let Cast { streams, cost, stage, neocortex: kind, probe, inference } = cast;
    let task =
        ControlTask::new(cost.clone(), stage.protocol.reference.as_ref().map(|reference| reference.dynamics.clone()));
    let conditions = (stage.settings.clone(), stage.protocol.clone(), probe.clone());
    let mut wiring = Wiring { system: System::for_trial(options.trial), streams, task: &task, record: options.record };

    let neocortex = wiring.system.reserve("neocortex");
    let expected = if stage.clusterer.is_some() { stage.protocol.trials * stage.protocol.trial_steps } else { 0 };
    let seat = Seat {
        controller: Driver::Neocortex(neocortex),
        listener: Listener::Neocortex(neocortex),
        knows_truth: kind.needs_truth(),
        sees_state: false,
    };
    let learning = wiring.place_stage(stage, "clusterer", seat, probe.shape == ProbeShape::Adaptive);
    let first_cost = inference
        .as_ref()
        .map_or(Some(cost.clone()), |inference| inference.has_rounds.then(|| inference.start.clone()));
    let mut actor = NeocortexActor::new(kind, learning.plant, probe, first_cost, expected);

    let inference =
        inference.map(|cast| ((cast.has_rounds, cast.transfer_change), wiring.place_inference(cast, cost, neocortex)));
    if let Some(((true, _), (_, striatum))) = inference {
        actor = actor.answering(striatum);
    }
    wiring.system.place(neocortex, actor);

    let mut ended = wiring.system.run(options.executor, &options.cancel)?;
    let inferred = inference.map(|((has_rounds, transfer_change), (demonstration, striatum))| Inferred {
        demonstration: demonstration.collect(&mut ended),
        striatum: ended.take(striatum),
        has_rounds,
        transfer_change,
    });
    Ok(Outcome { learning: learning.collect(&mut ended), stop: ended.stop, task, conditions, inferred })
}

impl Wiring<'_> {
    fn place_stage(&mut self, stage: Stage, clusterer_name: &'static str, seat: Seat, counts_probe: bool) -> Placed {
        let plant = self.system.reserve(stage.name);
        let clusterer_knows_truth = stage.clusterer.as_ref().is_some_and(|kind| kind.needs_truth());
        let clusterer = stage.clusterer.map(|kind| {
            let (address, steps) =
                (self.system.reserve(clusterer_name), stage.protocol.trials * stage.protocol.trial_steps);
            self.system.place(address, ClustererActor::new(kind, seat.listener, steps, self.record));
            address
        });
        let links = PlantLinks {
            controller: seat.controller,
            controller_knows_truth: seat.knows_truth,
            controller_sees_state: seat.sees_state,
            clusterer,
            clusterer_knows_truth,
            port: stage.plant.port().map(|port| self.system.open(port, plant)),
        };
        let placed = Placed { plant, clusterer, dt: stage.plant.dt(), mode_total: stage.plant.modes().len() };
        let (sensor, journal) =
            (self.streams.stream(stage.name, "sensor"), Journal::new(self.task.clone(), counts_probe, self.record));
        self.system.place(plant, PlantActor::new(stage.plant, links, stage.settings, stage.protocol, sensor, journal));
        placed
    }

    fn place_inference(
        &mut self,
        cast: InferenceCast,
        cost: Cost,
        neocortex: Address<NeocortexInput>,
    ) -> (Placed, Address<StriatumInput>) {
        let InferenceCast { stage, expert: (kind, settings), start, has_rounds, max_rounds, .. } = cast;
        let (expert, hippocampus, striatum) =
            (self.system.reserve("expert"), self.system.reserve("hippocampus"), self.system.reserve("striatum"));
        self.system
            .place(striatum, StriatumActor::new(cast.striatum, neocortex, start, has_rounds, max_rounds, self.record));
        self.system.place(
            hippocampus,
            HippocampusActor::new(cast.hippocampus, striatum, !has_rounds, stage.settings.input_limit),
        );
        let seat = Seat {
            controller: Driver::Expert(expert),
            listener: Listener::Hippocampus(hippocampus),
            knows_truth: kind.needs_truth(),
            sees_state: !settings.sees_sensor_noise,
        };
        let placed = self.place_stage(stage, "expert's clusterer", seat, false);
        let motor = (self.streams.stream("expert", "motor"), settings.motor_noise);
        self.system.place(expert, ExpertActor { kind, plant: placed.plant, cost, motor });
        (placed, striatum)
    }
}

impl Placed {
    fn collect(self, ended: &mut Ended<Envelope>) -> Phase {
        let mut journal = ended.take::<PlantActor>(self.plant).journal;
        let mut findings =
            self.clusterer.map(|address| ended.take::<ClustererActor>(address).findings).unwrap_or_default();
        journal.close_interval();
        findings.settle();
        Phase { journal, findings, dt: self.dt, mode_total: self.mode_total }
    }
}
