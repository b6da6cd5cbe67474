//! The hippocampus's actor, which cuts the demonstration into its modes.

use std::ops::Range;
use std::sync::Arc;

use tracing::{info, warn};

use super::recollection::on_rows;
use super::{Demonstration, GivenPlant, Hippocampus, PlantSource, Recollection};
use crate::actors::identify::{examine, identify_linear};
use crate::actors::messages::{Envelope, HippocampusInput, StriatumInput};
use crate::actors::sample_log::SampleLog;
use crate::actors::{Cause, Refusal};
use crate::clustering::ModeId;
use crate::clustering::partition::Partition;
use crate::control::{Domain, Plant};
use crate::estimation::{Estimator, ModelEstimate, predicted};
use crate::files::{InputError, Log};
use crate::inverse::InverseError;
use crate::runtime::{Actor, Address, Fault, Outbox};

const TARGET: &str = "limbic::hippocampus";
/// How many rows on each side of a change of mode are not used, as its row is not certain.
const MODE_MARGIN: usize = 2;
/// The most modes that each get a warning for being left out.
const NAMED_MODES: usize = 4;

/// What is known of the expert before its samples.
#[derive(Debug, Clone)]
pub(crate) struct Brief {
    pub plant: PlantSource,
    /// Whether the true plant counts as given, as it does beside an oracle.
    pub knows_truth: bool,
    pub delay: usize,
    pub discount: f64,
}

pub(crate) struct HippocampusActor {
    kind: Box<dyn Hippocampus>,
    striatum: Address<StriatumInput>,
    pub brief: Brief,
    /// `None` once the modes have come.
    collected: Option<SampleLog>,
    pub warnings: Vec<String>,
}

impl HippocampusActor {
    pub fn new(kind: Box<dyn Hippocampus>, striatum: Address<StriatumInput>, brief: Brief) -> Self {
        Self { kind, striatum, brief, collected: Some(SampleLog::default()), warnings: Vec::new() }
    }

    /// Each mode that gives a gain, the longest first. The others get a warning, unless no mode is left.
    fn recollect(&mut self, log: &Arc<Log>, found: &Partition, is_reported: bool) -> Result<Vec<Recollection>, Fault> {
        let count = found.mode_count;
        if let PlantSource::Given(given) = &self.brief.plant
            && count > 1
            && !self.brief.knows_truth
        {
            if given.for_expert.domain == Domain::Continuous {
                let problem = "the modes' plants come from the log, so the expert must be discrete";
                return Err(InputError::new("`expert=`", problem).into());
            }
            self.warnings.push(format!("the model is not used: each of the {count} modes has its plant from the log"));
            self.brief.plant = PlantSource::Demonstration;
        }
        let mut modes: Vec<_> = (0..count).map(|mode| (mode, runs_of(mode, found, &log.samples.runs))).collect();
        modes.sort_by_key(|(_, runs)| std::cmp::Reverse(runs.iter().map(Range::len).sum::<usize>()));
        let (mut memory, mut left_out, mut first_fault) = (Vec::new(), Vec::new(), None);
        for (mode, runs) in modes {
            let (plant, delay) = (self.brief.plant.clone(), self.brief.delay);
            match self.recall(mode, &Demonstration { log: log.clone(), runs, plant, delay, is_reported }, count > 1) {
                Ok(recollection) => {
                    let rows = recollection.evidence.as_ref().map(|evidence| evidence.rows);
                    info!(target: TARGET, mode, rows, gain = ?recollection.gain.gain, "estimated the expert's gain");
                    let place = if count > 1 { format!("in mode {mode}, ") } else { String::new() };
                    self.warnings.extend(recollection.warnings.iter().map(|warning| format!("{place}{warning}")));
                    memory.push(recollection);
                }
                Err(fault) => {
                    let cause = fault.cause();
                    warn!(target: TARGET, mode, %cause, "mode left out");
                    left_out.push(format!("mode {mode} is left out of the fit: {cause}"));
                    first_fault.get_or_insert(fault);
                }
            }
        }
        let more = left_out.len().saturating_sub(NAMED_MODES);
        self.warnings.extend(left_out.into_iter().take(NAMED_MODES));
        self.warnings.extend((more > 0).then(|| format!("so are {more} more of the {count} modes")));
        self.warnings.extend(on_rows(&memory));
        first_fault.filter(|_| memory.is_empty()).map_or(Ok(memory), Err)
    }

    /// The kind's recollection with its plant. One mode of several that no cost could explain must not spoil the rest.
    fn recall(&mut self, mode: usize, logged: &Demonstration, has_others: bool) -> Result<Recollection, Fault> {
        let log = &logged.log;
        let identify = || identify_linear(log, &examine(log, logged.rows())?, None, Estimator::Auto);
        // The prediction over a delay needs the plant first.
        let (mut shown, given) = (logged.clone(), logged.plant.given());
        let early = (logged.delay > 0 && given.is_none()).then(identify).transpose().map_err(Refusal::from)?;
        let predictor = early.as_ref().map(|model| &model.plant).or(given.and_then(|given| given.for_rows.as_ref()));
        if let Some(plant) = predictor.filter(|_| logged.delay > 0) {
            let samples = Arc::new(predicted(logged.rows(), plant, logged.delay));
            (shown.runs, shown.log) = (samples.runs.clone(), Arc::new(Log { samples, ..Log::clone(log) }));
            shown.plant = given.cloned().map_or(PlantSource::Elsewhere, PlantSource::Given);
        }
        let mut recalled = Recollection { mode: mode as ModeId, ..self.kind.recall(&shown)? };
        if !recalled.fits(log) {
            return Err(Fault::failed("its gain, plant or samples have the wrong shape, or are NaN or infinite"));
        }
        match (early, &logged.plant) {
            (Some(model), _) => {
                recalled.gain.add_prediction_error(logged.rows(), &model, logged.delay).map_err(Refusal::from)?;
                recalled.model = Some(model);
            }
            (_, PlantSource::Given(given)) => recalled.model = Some(ModelEstimate::exact(given.for_expert.clone())),
            (_, PlantSource::Demonstration) if recalled.model.is_none() => {
                recalled.model = Some(identify().map_err(|cause| cause.with_gain(&recalled.gain.gain))?);
            }
            _ => {}
        }
        let gain = &recalled.gain.gain;
        if let Some(ModelEstimate { plant, .. }) = &recalled.model
            && has_others
            && !plant.discounted(self.brief.discount).is_stabilised_by(gain)
        {
            let unstable = InverseError::NotStabilising { observation: mode, radius: plant.closed_loop_radius(gain) };
            return Err(Cause::from(unstable).with_gain(gain).into());
        }
        Ok(recalled)
    }
}

/// A mode's parts of the runs, kept clear of the changes of mode.
fn runs_of(mode: usize, found: &Partition, runs: &[Range<usize>]) -> Vec<Range<usize>> {
    let (later, earlier) = (&found.segments[1..], &found.segments[..found.segments.len() - 1]);
    let margin = |is_change: bool| if is_change { MODE_MARGIN } else { 0 };
    let trimmed = found.runs_of(mode, runs).into_iter().map(|Range { start, end }| {
        start + margin(later.binary_search_by_key(&start, |segment| segment.start).is_ok())
            ..end.saturating_sub(margin(earlier.binary_search_by_key(&end, |segment| segment.end).is_ok()))
    });
    trimmed.filter(|run| !run.is_empty()).collect()
}

impl Actor<Envelope> for HippocampusActor {
    type Input = HippocampusInput;

    fn handle(&mut self, input: HippocampusInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match input {
            HippocampusInput::Transition { transition, .. } => self.collected.get_or_insert_default().push(&transition),
            HippocampusInput::Truth(plant) if self.brief.knows_truth => {
                let for_rows = Some(Plant::clone(&plant));
                self.brief.plant = PlantSource::Given(GivenPlant { for_expert: *plant, for_rows });
            }
            HippocampusInput::Truth(_) => {}
            HippocampusInput::Modes(found, log) => {
                let (collected, is_reported) = (self.collected.take().unwrap_or_default(), log.is_some());
                let log = log.unwrap_or_else(|| Arc::new(Log::from_samples(collected.into_samples(), None)));
                outbox.send(self.striatum, StriatumInput::Memory(self.recollect(&log, &found, is_reported)?));
            }
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.collected.is_none()
    }
}
