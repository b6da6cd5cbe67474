//! Who sends what to whom.

use std::sync::Arc;

use super::cast::{Cast, InferenceCast, Stage};
use super::{Labelling, RunOptions};
use crate::actors::{
    Brief, ClustererActor, ClustererInput, Course, Driver, Envelope, Expense, ExpertActor, Findings, HippocampusActor,
    HippocampusInput, Journal, Listener, NeocortexActor, NeocortexInput, PlantActor, PlantInput, PlantLinks,
    PlantSettings, PlantSource, Probe, ProbeShape, Protocol, Streams, StriatumActor, StriatumInput, Tape,
};
use crate::adaptive::ControlTask;
use crate::clustering::Labels;
use crate::control::Cost;
use crate::runtime::{Address, Cancelled, Ended, Stop, System};

/// What one plant and its clusterer wrote down.
pub(super) struct Phase {
    pub journal: Journal,
    pub modes: Arc<Labelling>,
    pub responsibilities: Option<Tape>,
    pub dt: Option<f64>,
}

/// What is left of the roles that infer a cost.
pub(super) struct Inferred {
    pub demonstration: Phase,
    pub striatum: StriatumActor,
    /// The hippocampus's.
    pub warnings: Vec<String>,
    pub transfer_change: Option<f64>,
}

pub(super) struct Outcome {
    pub stop: Option<Stop>,
    pub task: ControlTask,
    pub learning: Phase,
    /// What it takes to put another controller under the same conditions.
    pub conditions: (PlantSettings, Course, Probe),
    pub inferred: Option<Inferred>,
}

/// A plant and its clusterer, in a system.
struct Placed {
    plant: Address<PlantInput>,
    clusterer: Option<Address<ClustererInput>>,
    dt: Option<f64>,
}

/// A controller, as its plant and clusterer need to know it.
struct Seat {
    controller: Driver,
    listener: Listener,
    knows_truth: bool,
    is_spared_noise: bool,
    /// Whether the truth is to pass through the clusterer to its listener.
    listener_knows_truth: bool,
}

struct Wiring<'a> {
    system: System<Envelope>,
    streams: Streams,
    task: &'a ControlTask,
    /// A blank one, if steps are recorded.
    tape: Option<Tape>,
}

pub(super) fn run(cast: Cast, options: &RunOptions) -> Result<Outcome, Cancelled> {
    let Cast { streams, cost, stage, neocortex: kind, probe, inference } = cast;
    let task =
        ControlTask::new(cost.clone(), stage.course.reference.as_ref().map(|reference| reference.dynamics.clone()));
    let conditions = (stage.settings.clone(), stage.course.clone(), probe.clone());
    let tape = options.record.then(|| Tape::new(options.spill.as_deref()));
    let mut wiring = Wiring { system: System::for_trial(options.trial), streams, task: &task, tape };

    let neocortex = wiring.system.reserve("neocortex");
    let expected = if stage.clusterer.is_some() { stage.course.trials * stage.course.trial_steps } else { 0 };
    let seat = Seat {
        controller: Driver::Neocortex(neocortex),
        listener: Listener::Neocortex(neocortex),
        knows_truth: kind.needs_truth(),
        is_spared_noise: false,
        listener_knows_truth: false,
    };
    let has_rounds = inference.as_ref().is_some_and(|cast| cast.striatum.protocol == Protocol::Rounds);
    let expense = match probe.shape {
        _ if has_rounds => Expense::Unscored,
        ProbeShape::Adaptive => Expense::WithProbe,
        _ => Expense::WithoutProbe,
    };
    let learning = wiring.place_stage(stage, "clusterer", seat, expense);
    let (mut first_cost, mut answers, mut placed) = (Some(cost.clone()), None, None);
    if let Some(cast) = inference {
        let transfer_change = cast.transfer_change;
        first_cost = has_rounds.then(|| cast.striatum.cost.clone());
        let addresses = wiring.place_inference(cast, cost, neocortex, has_rounds && kind.needs_truth());
        (answers, placed) = (has_rounds.then_some(addresses.2), Some((addresses, transfer_change)));
    }
    wiring
        .system
        .place(neocortex, NeocortexActor::new(kind, first_cost, answers).controlling(learning.plant, probe, expected));

    let mut ended = wiring.system.run(options.executor, &options.cancel)?;
    let inferred = placed.map(|((demonstration, hippocampus, striatum), transfer_change)| Inferred {
        demonstration: demonstration.collect(&mut ended),
        striatum: ended.take(striatum),
        warnings: ended.take::<HippocampusActor>(hippocampus).warnings,
        transfer_change,
    });
    Ok(Outcome { learning: learning.collect(&mut ended), stop: ended.stop, task, conditions, inferred })
}

impl Wiring<'_> {
    fn place_stage(&mut self, stage: Stage, clusterer_name: &'static str, seat: Seat, expense: Expense) -> Placed {
        let plant = self.system.reserve(stage.name);
        let clusterer_knows_truth =
            seat.listener_knows_truth || stage.clusterer.as_ref().is_some_and(|kind| kind.needs_truth());
        let clusterer = stage.clusterer.map(|kind| {
            let (address, steps) =
                (self.system.reserve(clusterer_name), stage.course.trials * stage.course.trial_steps);
            self.system.place(address, ClustererActor::new(kind, seat.listener, steps, self.tape.clone()));
            address
        });
        let links = PlantLinks {
            controller: seat.controller,
            controller_knows_truth: seat.knows_truth,
            controller_is_spared_noise: seat.is_spared_noise,
            clusterer,
            clusterer_knows_truth,
            port: stage.plant.port().map(|port| self.system.open(port, plant)),
        };
        let placed = Placed { plant, clusterer, dt: stage.plant.dt() };
        let (sensor, journal) =
            (self.streams.stream(stage.name, "sensor"), Journal::new(self.task.clone(), expense, self.tape.clone()));
        self.system.place(plant, PlantActor::new(stage.plant, links, stage.settings, stage.course, sensor, journal));
        placed
    }

    fn place_inference(
        &mut self,
        cast: InferenceCast,
        cost: Cost,
        neocortex: Address<NeocortexInput>,
        knows_truth: bool,
    ) -> (Placed, Address<HippocampusInput>, Address<StriatumInput>) {
        let InferenceCast { stage, expert: (kind, settings), striatum: mut actor, .. } = cast;
        let (expert, hippocampus, striatum) =
            (self.system.reserve("expert"), self.system.reserve("hippocampus"), self.system.reserve("striatum"));
        let plant =
            if actor.protocol == Protocol::Rounds { PlantSource::Elsewhere } else { PlantSource::Demonstration };
        let brief = Brief { plant, knows_truth, delay: 0, discount: cost.discount };
        self.system.place(hippocampus, HippocampusActor::new(cast.hippocampus, striatum, brief));
        (actor.neocortex, actor.recorded) = (Some(neocortex), self.tape.is_some().then(Vec::new));
        self.system.place(striatum, actor);
        let seat = Seat {
            controller: Driver::Expert(expert),
            listener: Listener::Hippocampus(hippocampus),
            knows_truth: kind.needs_truth(),
            is_spared_noise: !settings.sees_sensor_noise,
            listener_knows_truth: knows_truth,
        };
        let placed = self.place_stage(stage, "expert's clusterer", seat, Expense::Unscored);
        let motor = (self.streams.stream("expert", "motor"), settings.motor_noise);
        self.system.place(expert, ExpertActor { kind, plant: placed.plant, cost, motor });
        (placed, hippocampus, striatum)
    }
}

impl Placed {
    fn collect(self, ended: &mut Ended<Envelope>) -> Phase {
        let mut journal = ended.take::<PlantActor>(self.plant).journal;
        let mut findings =
            self.clusterer.map(|address| ended.take::<ClustererActor>(address).findings).unwrap_or_default();
        journal.close_interval();
        findings.settle();
        let (Findings { live, hindsight, resets, responsibilities }, mut truth) = (findings, Labels::default());
        journal.intervals.iter().for_each(|interval| truth.extend_to(interval.end, Some(interval.mode)));
        let modes = Arc::new(Labelling { truth, live, hindsight, resets });
        Phase { journal, modes, responsibilities, dt: self.dt }
    }
}
