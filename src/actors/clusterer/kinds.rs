//! The built-in clusterers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Clusterer;
use crate::actors::sample_log::SampleLog;
use crate::actors::{Context, NoSettings, Registry, Truth};
use crate::clustering::partition::{Partition, Segment, partition};
use crate::clustering::{
    Assignment, DelayArt, DelayArtSettings, Filing, ModeArt, ModeArtSettings, ModeEvent, ModeId, Transition,
};
use crate::estimation::Samples;
use crate::files::InputError;
use crate::runtime::Fault;

const MAX_DELAYS: usize = 1000;
/// `mode-art` holds some 260 Gram matrices of [x; u; x'].
const MAX_SAMPLE_SIZE: usize = 300;

pub(in crate::actors) fn register(registry: &mut Registry) {
    registry.register::<dyn Clusterer, _>(
        "mode-art",
        "ART whose categories are dynamics",
        |settings: &ModeSettings, context| Ok(Box::new(settings.build(context)?)),
    );
    registry.register::<dyn Clusterer, DelayArtSettings>(
        "delay-art",
        "the second paper's ART, on delayed states and inputs",
        |settings, context| {
            for (key, delays) in [("state_delays", settings.state_delays), ("input_delays", settings.input_delays)] {
                context.require(delays <= MAX_DELAYS, key, &format!("at most {MAX_DELAYS}"))?;
            }
            context.require(settings.vigilance > 0.0, "vigilance", "a distance over 0")?;
            context.require((0.0..=1.0).contains(&settings.learning_rate), "learning_rate", "a number from 0 to 1")?;
            context.require((1..=10_000).contains(&settings.fading), "fading", "1 to 10,000 steps")?;
            Ok(Box::new(DelayArt::new(context.outputs, context.inputs, *settings)))
        },
    );
    registry.register::<dyn Clusterer, NoSettings>(
        "partition",
        "labels in hindsight only; the default on a log",
        |_, _| Ok(Box::new(Hindsight::default())),
    );
    registry.register::<dyn Clusterer, NoSettings>("single", "baseline: everything is one mode", |_, _| {
        Ok(Box::new(Single))
    });
    registry.register::<dyn Clusterer, NoSettings>("oracle", "baseline: is told the true mode", |_, _| {
        Ok(Box::new(Oracle::default()))
    });
}

#[derive(Serialize, Deserialize)]
struct ModeSettings {
    vigilance: f64,
    capacity: usize,
    /// Sub-models to start from: numbers of the plant's modes, or models.
    known: Vec<Value>,
    known_noise: Option<f64>,
}

impl Default for ModeSettings {
    fn default() -> Self {
        let ModeArtSettings { vigilance, capacity } = ModeArtSettings::default();
        Self { vigilance, capacity, known: Vec::new(), known_noise: None }
    }
}

impl ModeSettings {
    fn build(&self, context: &Context<'_>) -> Result<ModeArt, InputError> {
        let expected =
            format!("another kind for this plant: `mode-art` takes 2 × states + inputs up to {MAX_SAMPLE_SIZE}");
        context.require(2 * context.outputs + context.inputs <= MAX_SAMPLE_SIZE, "kind", &expected)?;
        context.require(self.vigilance > 0.0, "vigilance", "a surprise over 0")?;
        context.require(
            self.capacity >= self.known.len().max(1),
            "capacity",
            "room for one mode, and for all known ones",
        )?;
        context.require(
            self.known_noise.is_none_or(|noise| noise >= 0.0),
            "known_noise",
            "a standard deviation, 0 or more",
        )?;
        let settings = ModeArtSettings { vigilance: self.vigilance, capacity: self.capacity };
        let mut art = ModeArt::new(context.outputs, context.inputs, settings);
        for (index, spec) in self.known.iter().enumerate() {
            let key = format!("known.{index}");
            let added = art.know(context.known_model(&key, spec, self.known_noise)?);
            context.require(added.is_some(), &key, "a model that can be stabilised")?;
        }
        Ok(art)
    }
}

impl Clusterer for ModeArt {
    fn observe(&mut self, transition: &Transition) -> Result<Assignment, Fault> {
        Ok(ModeArt::observe(self, transition.sample()))
    }

    fn finish(&mut self) -> Vec<ModeEvent> {
        ModeArt::finish(self)
    }
}

impl Clusterer for DelayArt {
    fn observe(&mut self, transition: &Transition) -> Result<Assignment, Fault> {
        Ok(DelayArt::observe(self, transition))
    }
}

/// While a plant runs, it only listens.
#[derive(Default)]
struct Hindsight(SampleLog);

impl Clusterer for Hindsight {
    fn observe(&mut self, transition: &Transition) -> Result<Assignment, Fault> {
        self.0.push(transition);
        Single.observe(transition)
    }

    fn finish(&mut self) -> Vec<ModeEvent> {
        let samples = std::mem::take(&mut self.0).into_samples();
        let close = |Segment { end, mode, .. }| ModeEvent::Reset {
            recent: samples.states.rows() - end,
            guard: 0,
            mode: Some(mode as ModeId),
        };
        // Too few rows to tell modes apart are one mode.
        partition(&samples).map_or(Vec::new(), |found| found.segments.into_iter().map(close).collect())
    }

    fn partition(&mut self, samples: &Samples) -> Result<Partition, Fault> {
        Ok(partition(samples)?)
    }
}

pub(crate) struct Single;

impl Clusterer for Single {
    fn observe(&mut self, _: &Transition) -> Result<Assignment, Fault> {
        Ok(Assignment::certain(0, Filing::AtReset))
    }

    fn partition(&mut self, samples: &Samples) -> Result<Partition, Fault> {
        Ok(Partition::new(vec![Segment { start: 0, end: samples.states.rows(), mode: 0 }]))
    }
}

#[derive(Default)]
struct Oracle {
    mode: ModeId,
    previous: Option<ModeId>,
}

impl Clusterer for Oracle {
    fn observe(&mut self, _: &Transition) -> Result<Assignment, Fault> {
        let mut assignment = Assignment::certain(self.mode, Filing::AtReset);
        let left = self.previous.replace(self.mode).filter(|&previous| previous != self.mode);
        assignment.events.extend(left.map(|mode| ModeEvent::Reset { recent: 1, guard: 0, mode: Some(mode) }));
        Ok(assignment)
    }

    fn needs_truth(&self) -> bool {
        true
    }

    fn reveal(&mut self, truth: &Truth) {
        self.mode = truth.mode;
    }
}
