//! A finished log through the actors, in place of a plant and its controller.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Override;
use super::load::apply;
use super::roles::Chosen;
use crate::actors::{
    Brief, Cause, Clusterer, ClustererActor, ClustererInput, Context, Envelope, Hippocampus, HippocampusActor, Inlined,
    Lesson, Listener, Neocortex, NeocortexActor, NeocortexInput, NoSettings, Percept, Protocol, Recollection, Refusal,
    Registry, Role, SourceActor, Streams, Striatum, StriatumActor, StriatumInput, StriatumSettings, Truth,
};

use crate::clustering::partition::{Partition, PartitionError};
use crate::control::{Cost, Domain, Plant};
use crate::estimation::{GainEstimate, ModelEstimate, Samples};
use crate::files::{Document, InputError, Log, Problem};
use crate::inverse::InputWeight;
use crate::linalg::Matrix;
use crate::runtime::{Cancel, Ended, Executor, Fault, Outbox, System};

/// The kinds that work on a log. Its methods are the commands `infer`, `learn` and `segment`.
///
/// ```
/// use limbic::estimation::Samples;
/// use limbic::files::Log;
/// use limbic::linalg::Matrix;
/// use limbic::scenario::Kinds;
///
/// let states = Matrix::from_fn(200, 2, |k, i| (0.3 * k as f64 + i as f64).cos());
/// let log = Log::from_samples(Samples::single_run(states, Matrix::zeros(200, 0)), None);
/// let kinds = Kinds { set: vec!["clusterer.kind=mode-art".parse()?], ..Kinds::default() };
/// assert_eq!(kinds.segment(log)?.mode_count, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Kinds {
    /// The kinds to choose from.
    pub registry: Registry,
    /// The choices and their settings, under a scenario's keys, such as `striatum.kind`.
    pub set: Vec<Override>,
}

/// What `infer` knows before the samples.
pub(crate) struct Premises {
    pub brief: Brief,
    pub input_weight: InputWeight,
    /// The expert's gain, in place of a log.
    pub gain: Option<Matrix>,
}

/// What the actors have inferred.
pub(crate) struct Conclusion {
    pub striatum: StriatumActor,
    pub partition: Option<Partition>,
    pub is_plant_given: bool,
    pub warnings: Vec<String>,
}

/// One command's roles, as the user has filled them.
pub(crate) struct LogCast<'a> {
    registry: &'a Registry,
    document: Document,
    size: (usize, usize),
    /// The kinds that have been built.
    pub kinds: IndexMap<&'static str, &'static str>,
}

impl<'a> LogCast<'a> {
    /// `implied` are the settings that the command's own options stand for.
    pub fn new(
        kinds: &'a Kinds,
        roles: &[&str],
        implied: &[Override],
        size: (usize, usize),
    ) -> Result<Self, InputError> {
        for given in &kinds.set {
            let (table, refuse) = (given.key.split('.').next().unwrap_or_default(), |problem: Problem| {
                Err(InputError::new(&given.origin, problem).for_key(&given.key))
            });
            if !roles.contains(&table) && given.key != "seed" {
                let known = roles.iter().map(|&role| role.to_owned()).collect();
                return refuse(Problem::Unknown { what: "role of this command", name: table.to_owned(), known });
            } else if let Some(other) =
                implied.iter().find(|other| given.key.starts_with(&other.key) && other.value != given.value)
            {
                return refuse(format!("{} says otherwise; give only one of them", other.origin).into());
            }
        }
        let mut document = Document::from_value("`set=`", json!({}));
        apply(&kinds.registry, &mut document, &[&kinds.set, implied].concat())?;
        Ok(Self { registry: &kinds.registry, document, size, kinds: IndexMap::new() })
    }

    pub fn names(&self, role: &str) -> bool {
        self.document.find(role).is_some()
    }

    /// A role's kind, or else its `default` one, and what `finish` makes of it and of the role's shared settings.
    fn build<R: Role + ?Sized, S: Default + Serialize + DeserializeOwned, T>(
        &mut self,
        default: &str,
        finish: impl FnOnce(Box<R>, S, &Context<'_>) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        let key = format!("{}.kind", R::NAME);
        if self.document.find(&key).is_none() {
            self.document.set(&key, Value::from(default), "`set=`")?;
        }
        let Chosen { kind, shared, build } = Chosen::<R, S>::read(self.registry, &self.document, R::NAME)?;
        self.kinds.insert(R::NAME, kind);
        let streams = Streams { seed: self.document.get::<Option<u64>>("seed")?.unwrap_or(0), replicate: 0 };
        let (inlined, (states, inputs)) = (Inlined::default(), self.size);
        let context = Context::new(&self.document, &inlined, streams).of(R::NAME);
        let context = Context { states, inputs, outputs: states, is_log: true, ..context };
        finish(build(&context)?, shared, &context)
    }

    fn clusterer(&mut self, default: &str) -> Result<Box<dyn Clusterer>, InputError> {
        self.build(default, |kind: Box<dyn Clusterer>, NoSettings {}, context| {
            context.require_truth(kind.needs_truth()).map(|()| kind)
        })
    }

    /// A clusterer labels the log.
    pub fn segment(&mut self, log: &Log) -> Result<Partition, Fault> {
        let (mut system, log) = (System::default(), Arc::new(log.clone()));
        let clusterer = system.reserve("clusterer");
        system.place(clusterer, ClustererActor::new(self.clusterer("partition")?, Listener::Nobody, 0, None));
        let mut ended = run(system, move |outbox| outbox.send(clusterer, ClustererInput::Log(log)));
        outcome(&mut ended, None)?;
        Ok(ended.take::<ClustererActor>(clusterer).partition.expect("it did not stop"))
    }

    /// A neocortex learns the policy for a cost from the log.
    pub fn learn(&mut self, log: &Log, cost: &Cost) -> Result<Lesson, Fault> {
        let kind = self.build("model", |kind: Box<dyn Neocortex>, NoSettings {}, context| {
            context.require_truth(kind.needs_truth()).map(|()| kind)
        })?;
        let (mut system, log) = (System::default(), Arc::new(log.clone()));
        let neocortex = system.reserve("neocortex");
        system.place(neocortex, NeocortexActor::new(kind, Some(cost.clone()), None));
        let mut ended = run(system, move |outbox| outbox.send(neocortex, NeocortexInput::Log(log)));
        outcome(&mut ended, None)?;
        Ok(ended.take::<NeocortexActor>(neocortex).lesson.expect("it did not stop"))
    }

    /// The striatum, with rounds if it needs them.
    fn striatum(&mut self, premises: &Premises, given: Option<&Plant>) -> Result<StriatumActor, InputError> {
        let mut known = Cost { discount: premises.brief.discount, ..Cost::identity(self.size.0, self.size.1) };
        if let InputWeight::Given(weight) = &premises.input_weight {
            known.input_weight = weight.clone();
        }
        let names_neocortex = self.names("neocortex");
        self.build("constrained", |kind: Box<dyn Striatum>, shared: StriatumSettings, context| {
            let protocol = if kind.needs_policy() { Protocol::Rounds } else { Protocol::OneFit };
            context.require(
                kind.needs_policy() || !names_neocortex,
                "kind",
                "one that asks the neocortex, such as `gradient`, since a `neocortex` key is set. The default asks none",
            )?;
            let is_discrete = given.is_none_or(|plant| plant.domain == Domain::Discrete);
            let expected = "`constrained` for a continuous expert: rounds are in discrete time";
            context.require(protocol == Protocol::OneFit || is_discrete, "kind", expected)?;
            let mut actor = StriatumActor::new(kind, protocol, shared.start(&known, context)?, shared.max_rounds);
            (actor.input_weight, actor.recorded) = (premises.input_weight.clone(), Some(Vec::new()));
            Ok(actor)
        })
    }

    /// A neocortex that can answer the striatum. An oracle is told the `given` plant, and any other needs a log.
    fn answerer(&mut self, given: Option<&Plant>, has_log: bool) -> Result<Box<dyn Neocortex>, InputError> {
        self.build(
            if given.is_some() { "oracle" } else { "model" },
            |mut kind: Box<dyn Neocortex>, NoSettings {}, context| {
                context.require_truth(kind.needs_truth() && given.is_none())?;
                context.require(has_log || kind.needs_truth(), "kind", "`oracle`, as there is no log to learn from")?;
                context.require_critic(&mut *kind).map(|()| kind)
            },
        )
    }

    /// A hippocampus finds the gain in each of a clusterer's modes, and a striatum the cost behind them.
    pub fn infer(&mut self, log: Option<&Log>, has_modes: bool, premises: Premises) -> Result<Conclusion, Fault> {
        let given = premises.brief.plant.given().map(|given| given.for_expert.clone());
        let (mut system, (n, m), log) = (System::default(), self.size, log.cloned().map(Arc::new));
        let (striatum, mut placed, mut truth) = (system.reserve("striatum"), None, None);
        if log.is_some() {
            let (clusterer, hippocampus) = (system.reserve("clusterer"), system.reserve("hippocampus"));
            let kind = self.clusterer(if has_modes { "partition" } else { "single" })?;
            system.place(clusterer, ClustererActor::new(kind, Listener::Hippocampus(hippocampus), 0, None));
            let kind = self.build("auto", |kind: Box<dyn Hippocampus>, NoSettings {}, _| Ok(kind))?;
            system.place(hippocampus, HippocampusActor::new(kind, striatum, premises.brief.clone()));
            placed = Some((clusterer, hippocampus));
        }
        let mut actor = self.striatum(&premises, given.as_ref())?;
        if actor.protocol == Protocol::Rounds {
            let kind = self.answerer(given.as_ref(), log.is_some())?;
            truth = given.clone().filter(|_| kind.needs_truth()).map(|plant| Truth { mode: 0, switched: true, plant });
            let address = *actor.neocortex.insert(system.reserve("neocortex"));
            system.place(address, NeocortexActor::new(kind, Some(actor.cost.clone()), Some(striatum)));
        }
        let neocortex = actor.neocortex;
        system.place(striatum, actor);

        let mut ended = run(system, move |outbox| {
            if let Some(((clusterer, _), log)) = placed.zip(log.clone()) {
                outbox.send(clusterer, ClustererInput::Log(log));
            } else if let Some(gain) = premises.gain {
                let bare = Recollection::bare(GainEstimate::new(gain, None));
                let memory = vec![Recollection { model: given.map(ModelEstimate::exact), ..bare }];
                outbox.send(striatum, StriatumInput::Memory(memory));
            }
            let Some(neocortex) = neocortex else { return };
            if let Some(truth) = truth {
                outbox.send(neocortex, NeocortexInput::Percept(Percept::Truth { step: 0, truth }));
            }
            let empty = || Log::from_samples(Samples::single_run(Matrix::zeros(0, n), Matrix::zeros(0, m)), None);
            outbox.send(neocortex, NeocortexInput::Log(log.unwrap_or_else(|| Arc::new(empty()))));
        });
        let striatum: StriatumActor = ended.take(striatum);
        outcome(&mut ended, striatum.memory.first().map(|mode| &mode.gain.gain))?;
        let mut conclusion = Conclusion { striatum, partition: None, is_plant_given: true, warnings: Vec::new() };
        if let Some((clusterer, hippocampus)) = placed {
            let HippocampusActor { brief, warnings, .. } = ended.take(hippocampus);
            (conclusion.is_plant_given, conclusion.warnings) = (brief.plant.given().is_some(), warnings);
            conclusion.partition = ended.take::<ClustererActor>(clusterer).partition.filter(|_| has_modes);
        }
        Ok(conclusion)
    }
}

/// Runs the actors on what the source sends.
fn run(mut system: System<Envelope>, send: impl FnOnce(&mut Outbox<Envelope>) + Send + 'static) -> Ended<Envelope> {
    let source = system.reserve("log");
    system.place(source, SourceActor::new(send));
    system.run(Executor::Inline, &Cancel::default()).expect("nobody else holds the switch")
}

/// The error that stopped a run. One that does not speak for itself gets its actor's name, and the expert's `gain`.
fn outcome(ended: &mut Ended<Envelope>, gain: Option<&Matrix>) -> Result<(), Fault> {
    let Some(stop) = ended.stop.take() else { return Ok(()) };
    let is_typed = |fault: &Fault| {
        fault.cause().is::<Refusal>() || fault.cause().is::<InputError>() || fault.cause().is::<PartitionError>()
    };
    let stopped = || Refusal { cause: Cause::Stopped(stop), gain: gain.cloned() }.into();
    Err(ended.fault.take().filter(is_typed).unwrap_or_else(stopped))
}
