//! The hippocampus: remembers the demonstration, and estimates the expert's gain in each mode.

use std::ops::Range;

use tracing::{info, warn};

use super::messages::{Envelope, HippocampusInput, StriatumInput};
use super::sample_log::SampleLog;
use super::{NoSettings, Recollection, Registry};
use crate::clustering::{Labels, ModeId};
use crate::estimation::{Estimator, GainEstimate, ModelEstimate, Samples, estimate_gain, estimate_model};
use crate::runtime::{Actor, Address, Fault, Outbox};

const TARGET: &str = "limbic::hippocampus";

/// The hippocampus's role.
pub trait Hippocampus: Send {
    /// The expert's gain, from the samples of one mode.
    fn gain(&mut self, samples: &Samples) -> Result<GainEstimate, Fault>;

    /// The plant in that mode. It is asked for only when no neocortex explores the expert's plant.
    fn model(&mut self, samples: &Samples) -> Result<ModelEstimate, Fault> {
        Ok(estimate_model(samples, Estimator::Auto)?)
    }
}

impl Hippocampus for Estimator {
    fn gain(&mut self, samples: &Samples) -> Result<GainEstimate, Fault> {
        Ok(estimate_gain(samples, *self)?)
    }

    fn model(&mut self, samples: &Samples) -> Result<ModelEstimate, Fault> {
        Ok(estimate_model(samples, *self)?)
    }
}

pub(super) fn register(registry: &mut Registry) {
    for (kind, summary, estimator) in [
        ("auto", "works out the sensor noise, and whether the expert saw it", Estimator::Auto),
        ("least-squares", "the first paper's; biased by noise that only the logger saw", Estimator::LeastSquares),
        ("instrumental", "earlier samples as instruments; unbiased, but imprecise", Estimator::Instrumental),
    ] {
        registry.register::<dyn Hippocampus, NoSettings>(kind, summary, move |_, _| Ok(Box::new(estimator)));
    }
}

pub(crate) struct HippocampusActor {
    kind: Box<dyn Hippocampus>,
    striatum: Address<StriatumInput>,
    fits_models: bool,
    input_limit: f64,
    log: Option<SampleLog>,
}

impl HippocampusActor {
    pub fn new(
        kind: Box<dyn Hippocampus>,
        striatum: Address<StriatumInput>,
        fits_models: bool,
        input_limit: Option<f64>,
    ) -> Self {
        Self {
            kind,
            striatum,
            fits_models,
            input_limit: input_limit.unwrap_or(f64::INFINITY),
            log: Some(SampleLog::default()),
        }
    }

    /// A mode that was seen too briefly is left out, unless no mode is left.
    fn recollect(&mut self, mut samples: Samples, labels: &Labels) -> Result<Vec<Recollection>, Fault> {
        let trials = std::mem::take(&mut samples.runs);
        let (mut memory, mut fault) = (Vec::new(), Fault::failed("the demonstration is too short to hold a mode"));
        for mode in labels.modes() {
            samples.runs = self.runs_of(mode, labels, &trials, &samples);
            let recalled = self.kind.gain(&samples).and_then(|gain| {
                Ok(Recollection { mode, gain, model: self.fits_models.then(|| self.kind.model(&samples)).transpose()? })
            });
            let rows: usize = samples.runs.iter().map(Range::len).sum();
            match recalled {
                Ok(recollection) => {
                    info!(target: TARGET, mode, rows, gain = ?recollection.gain.gain, "estimated the expert's gain");
                    memory.push(recollection);
                }
                Err(cause) => {
                    warn!(target: TARGET, mode, rows, %cause, "mode left out");
                    fault = cause;
                }
            }
        }
        if memory.is_empty() { Err(fault) } else { Ok(memory) }
    }

    /// The mode's stretches, cut at the ends of trials and at clipped inputs, which do not show the expert's law.
    fn runs_of(&self, mode: ModeId, labels: &Labels, trials: &[Range<usize>], samples: &Samples) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        let stretches = trials.iter().flat_map(|trial| labels.within(trial.start as u64, trial.end as u64));
        for stretch in stretches.filter(|stretch| stretch.mode == Some(mode)) {
            let (mut start, end) = (stretch.start as usize, stretch.end as usize);
            for row in
                (start..end).filter(|&row| samples.inputs.row(row).iter().any(|input| input.abs() >= self.input_limit))
            {
                runs.push(std::mem::replace(&mut start, row + 1)..row);
            }
            runs.push(start..end);
        }
        runs.retain(|run| !run.is_empty());
        runs
    }
}

impl Actor<Envelope> for HippocampusActor {
    type Input = HippocampusInput;

    fn handle(&mut self, input: HippocampusInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match input {
            HippocampusInput::Transition { transition, .. } => self.log.get_or_insert_default().push(&transition),
            HippocampusInput::Relabelled(labels) => {
                let samples = self.log.take().unwrap_or_default().into_samples();
                outbox.send(self.striatum, StriatumInput::Memory(self.recollect(samples, &labels)?));
            }
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.log.is_none()
    }
}
