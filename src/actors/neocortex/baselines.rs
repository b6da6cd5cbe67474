//! The neocortices that do not learn: `fixed` and `oracle`.

use serde::{Deserialize, Serialize};

use super::critics::RiccatiCritic;
use super::{Critic, Neocortex};
use crate::actors::{Context, NoSettings, Registry, Truth};
use crate::adaptive::ControlTask;
use crate::control::{Cost, Plant};
use crate::files::{InputError, MatrixSpec, Shape};
use crate::linalg::Matrix;
use crate::runtime::Fault;

pub(super) fn register(registry: &mut Registry) {
    let summary = "baseline: one gain, given or optimal for the nominal model or the first mode";
    registry.register::<dyn Neocortex, _>("fixed", summary, |settings, context| {
        Ok(Box::new(Fixed::new(settings, context)?))
    });
    registry.register::<dyn Neocortex, NoSettings>(
        "oracle",
        "baseline: is told the plant, and applies its optimal gain",
        |_, context| Ok(Box::new(Oracle::new(context.reference.cloned()))),
    );
}

#[derive(Default, Serialize, Deserialize)]
struct FixedSettings {
    gain: Option<MatrixSpec>,
}

struct Fixed {
    gain: Matrix,
    /// The plant and reference to design for, unless the gain was given.
    design: Option<(Plant, Option<Matrix>)>,
}

impl Fixed {
    fn new(settings: &FixedSettings, context: &Context<'_>) -> Result<Self, InputError> {
        if let Some(spec) = &settings.gain {
            let gain = context.matrix(
                "gain",
                spec,
                Shape::Gain(context.outputs + context.reference.map_or(0, Matrix::rows)),
            )?;
            context.require(
                gain.rows() == context.inputs,
                "gain",
                &format!("{} rows, one per input", context.inputs),
            )?;
            return Ok(Self { gain, design: None });
        }
        context.require_state()?;
        let model = context.nominal.or(context.designed.first());
        let model = model
            .ok_or_else(|| context.error("kind", "`fixed` needs a `gain`, as there is no model to design one for"))?;
        Ok(Self { gain: Matrix::default(), design: Some((model.plant.clone(), context.reference.cloned())) })
    }
}

impl Neocortex for Fixed {
    fn begin(&mut self, cost: &Cost) -> Result<(), Fault> {
        if let Some((plant, reference)) = self.design.take() {
            self.gain = optimal_gain(&ControlTask::new(cost.clone(), reference), &plant)?;
        }
        Ok(())
    }

    fn gain(&self) -> Option<&Matrix> {
        Some(&self.gain)
    }
}

fn optimal_gain(task: &ControlTask, plant: &Plant) -> Result<Matrix, Fault> {
    task.optimal_gain(plant)
        .ok_or_else(|| Fault::failed("no gain is optimal for this plant and cost; `limbic lqr` gives the reason"))
}

pub(crate) struct Oracle {
    reference: Option<Matrix>,
    task: Option<ControlTask>,
    gain: Matrix,
    critic: RiccatiCritic,
}

impl Oracle {
    pub fn new(reference: Option<Matrix>) -> Self {
        Self { reference, task: None, gain: Matrix::default(), critic: RiccatiCritic::default() }
    }
}

impl Neocortex for Oracle {
    fn begin(&mut self, cost: &Cost) -> Result<(), Fault> {
        self.task = Some(ControlTask::new(cost.clone(), self.reference.take()));
        Ok(())
    }

    fn gain(&self) -> Option<&Matrix> {
        Some(&self.gain)
    }

    fn needs_truth(&self) -> bool {
        true
    }

    fn reveal(&mut self, truth: &Truth) -> Result<(), Fault> {
        self.gain = optimal_gain(self.task.as_ref().expect("the cost comes first"), &truth.plant)?;
        self.critic = RiccatiCritic::knowing(truth.plant.clone());
        Ok(())
    }

    fn critic(&mut self) -> Option<&mut dyn Critic> {
        Some(&mut self.critic)
    }
}
