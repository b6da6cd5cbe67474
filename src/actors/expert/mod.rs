//! The expert: acts under a hidden cost, with motor noise.

use serde::{Deserialize, Serialize};

use super::messages::{Action, Envelope, Percept, PlantInput, feedback};
use super::{Context, NoSettings, Noise, Registry, Truth};
use crate::control::{Cost, lqr};
use crate::files::{InputError, MatrixSpec, Shape};
use crate::linalg::{Matrix, Vector};
use crate::runtime::{Actor, Address, Fault, Outbox};

/// The expert's role. Its actor adds the motor noise. Implement [`act`](Self::act), [`gain`](Self::gain) or both.
pub trait Expert: Send {
    /// The scenario's hidden cost. It comes once, before everything else.
    fn begin(&mut self, _cost: &Cost) -> Result<(), Fault> {
        Ok(())
    }

    /// The input at an observation; by default −K·observation.
    fn act(&mut self, _step: u64, observation: &[f64]) -> Result<Vector, Fault> {
        feedback(self.gain(), observation)
    }

    /// K, if it has a linear law.
    fn gain(&self) -> Option<&Matrix> {
        None
    }

    /// Whether it can't act without being told the truth.
    fn needs_truth(&self) -> bool {
        false
    }

    /// The truth whenever it changes, with the scenario's hidden cost.
    fn reveal(&mut self, _truth: &Truth, _cost: &Cost) -> Result<(), Fault> {
        Ok(())
    }
}

/// What every kind of expert can be given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ExpertSettings {
    pub trials: u64,
    /// Per trial; by default the plant's schedule, or 100.
    pub steps: Option<u64>,
    pub motor_noise: f64,
    /// Whether it acts on the logged state, or on the true one.
    pub sees_sensor_noise: bool,
}

impl Default for ExpertSettings {
    fn default() -> Self {
        Self { trials: 1, steps: None, motor_noise: 0.0, sees_sensor_noise: false }
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register::<dyn Expert, NoSettings>("lqr", "optimal for the scenario's cost in every mode", |_, _| {
        Ok(Box::new(Optimal(Matrix::default())))
    });
    registry.register::<dyn Expert, _>("gain", "one given gain", |settings: &GainSettings, context| {
        Ok(Box::new(settings.build(context)?))
    });
}

struct Optimal(Matrix);

impl Expert for Optimal {
    fn gain(&self) -> Option<&Matrix> {
        Some(&self.0)
    }

    fn needs_truth(&self) -> bool {
        true
    }

    fn reveal(&mut self, truth: &Truth, cost: &Cost) -> Result<(), Fault> {
        self.0 = lqr(&truth.plant, cost)?.gain;
        tracing::debug!(target: "limbic::expert", mode = truth.mode, gain = ?self.0, "adopted the optimal gain");
        Ok(())
    }
}

#[derive(Default, Serialize, Deserialize)]
struct GainSettings {
    gain: Option<MatrixSpec>,
}

impl GainSettings {
    fn build(&self, context: &Context<'_>) -> Result<Given, InputError> {
        let spec = self.gain.as_ref().ok_or_else(|| context.error("gain", "the `gain` expert needs a `gain`"))?;
        let gain = context.matrix("gain", spec, Shape::Gain(context.outputs))?;
        context.require(gain.rows() == context.inputs, "gain", &format!("{} rows, one per input", context.inputs))?;
        Ok(Given(gain))
    }
}

struct Given(Matrix);

impl Expert for Given {
    fn gain(&self) -> Option<&Matrix> {
        Some(&self.0)
    }
}

pub(crate) struct ExpertActor {
    pub kind: Box<dyn Expert>,
    pub plant: Address<PlantInput>,
    pub cost: Cost,
    pub motor: (Noise, f64),
}

impl Actor<Envelope> for ExpertActor {
    type Input = Percept;

    fn start(&mut self, _: &mut Outbox<Envelope>) -> Result<(), Fault> {
        self.kind.begin(&self.cost)
    }

    fn handle(&mut self, percept: Percept, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match percept {
            Percept::Truth { truth, .. } => self.kind.reveal(&truth, &self.cost)?,
            Percept::State { step, state } => {
                let mut tremor = Vector::zeros(self.cost.input_weight.rows());
                self.motor.0.disturb(&mut tremor, self.motor.1);
                let input = self.kind.act(step, &state)?;
                let gain = self.kind.gain().filter(|gain| gain.shape() == (input.len(), state.len()));
                outbox.send(self.plant, PlantInput::Action(Action::new(step, input, tremor, gain)?));
            }
        }
        Ok(())
    }

    /// It only ever answers.
    fn is_finished(&self) -> bool {
        true
    }
}
