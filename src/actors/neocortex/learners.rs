//! The neocortices that learn: `model`, `q-learning` and `forgetting`.

use serde::{Deserialize, Serialize};

use super::critics::{BellmanCritic, RiccatiCritic};
use super::{Critic, Neocortex};
use crate::actors::{Context, NoSettings, Registry};
use crate::adaptive::{ControlTask, Controller, Learner, QLearner};
use crate::clustering::{Assignment, KnownModel, Transition};
use crate::control::Cost;
use crate::files::InputError;
use crate::linalg::Matrix;
use crate::runtime::Fault;

/// Q-learning's sums grow with the fourth power of the states and inputs together.
const MAX_Q_SIZE: usize = 30;
/// The most states and inputs together for Q-learning on a log, whose time grows with the sixth power of their number.
pub const MAX_Q_LEARNING_COLUMNS: usize = 24;
const MAX_WINDOW: usize = 10_000;

#[derive(Default, Serialize, Deserialize)]
struct QSettings {
    /// Fit on this many last samples, as the second paper does, and not on all of a mode's.
    window: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct ForgettingSettings {
    factor: f64,
}

impl Default for ForgettingSettings {
    fn default() -> Self {
        Self { factor: 0.95 }
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register::<dyn Neocortex, NoSettings>(
        "model",
        "identifies (A, B) per mode, and solves the Riccati equation",
        |_, context| Learning::boxed(Learner::Model, Some(RiccatiCritic::default()), context),
    );
    registry.register::<dyn Neocortex, QSettings>(
        "q-learning",
        "fits a Q-function per mode, by the Bellman equation",
        |settings, context| {
            let most = if context.is_log { MAX_Q_LEARNING_COLUMNS } else { MAX_Q_SIZE };
            let expected =
                format!("`model` for this plant: Q-learning has a limit of {most} states and inputs together");
            context.require(context.states + context.inputs <= most, "kind", &expected)?;
            let learner = QLearner::new(context.states, context.inputs, settings.window);
            let needed = learner.samples_needed();
            let fits = settings.window.is_none_or(|window| (needed..=MAX_WINDOW).contains(&window));
            context.require(fits, "window", &format!("{needed} to {MAX_WINDOW} samples"))?;
            let critic = (!context.is_log || settings.window.is_none()).then(BellmanCritic::default);
            Learning::boxed(Learner::Q(Box::new(learner)), critic, context)
        },
    );
    let summary = "baseline: one model by recursive least squares, whose samples fade";
    registry.register::<dyn Neocortex, ForgettingSettings>("forgetting", summary, |settings, context| {
        // Below this the faded samples never outnumber the regressors.
        let least = 1.0 - ((context.states + context.inputs) as f64).recip();
        context.require(
            settings.factor > least && settings.factor <= 1.0,
            "factor",
            &format!("a number over {least:.3}, and at most 1"),
        )?;
        Learning::boxed(Learner::Forgetting(settings.factor), (!context.is_log).then(RiccatiCritic::default), context)
    });
}

struct Learning<C> {
    /// Until the cost is known.
    waiting: Option<(Learner, Option<Matrix>, Option<KnownModel>)>,
    controller: Option<Controller>,
    /// A critic weighs all rows alike, so on a log a learner that prefers the recent ones has none.
    critic: Option<C>,
}

impl<C: Critic + Send + 'static> Learning<C> {
    fn boxed(learner: Learner, critic: Option<C>, context: &Context<'_>) -> Result<Box<dyn Neocortex>, InputError> {
        context.require_state()?;
        Ok(Box::new(Self {
            waiting: Some((learner, context.reference.cloned(), context.nominal.cloned())),
            controller: None,
            critic,
        }))
    }
}

impl<C: Critic + Send + 'static> Neocortex for Learning<C> {
    fn begin(&mut self, cost: &Cost) -> Result<(), Fault> {
        let (learner, reference, nominal) = self.waiting.take().expect("the cost comes once");
        self.controller = Some(Controller::new(ControlTask::new(cost.clone(), reference), learner, nominal.as_ref()));
        Ok(())
    }

    fn gain(&self) -> Option<&Matrix> {
        self.controller.as_ref().map(Controller::gain)
    }

    fn observe(&mut self, transition: &Transition, assignment: &Assignment) -> Result<(), Fault> {
        self.controller.iter_mut().for_each(|controller| controller.observe(transition, assignment));
        Ok(())
    }

    fn probe_size(&self, input: usize, floor: f64) -> f64 {
        self.controller.as_ref().map_or(floor, |controller| controller.probe_size(input, floor))
    }

    fn critic(&mut self) -> Option<&mut dyn Critic> {
        Some(self.critic.as_mut()?)
    }
}
