//! The neocortices that learn: `model`, `q-learning` and `forgetting`.

use serde::{Deserialize, Serialize};

use super::critics::{BellmanCritic, RiccatiCritic};
use super::{Critic, Neocortex};
use crate::actors::{Context, NoSettings, Registry};
use crate::adaptive::{ControlTask, Controller, Learner, QLearner};
use crate::clustering::{Assignment, KnownModel, Transition};
use crate::control::Cost;
use crate::linalg::Matrix;
use crate::runtime::Fault;

/// Q-learning's sums grow with the fourth power of the states and inputs together.
const MAX_Q_SIZE: usize = 30;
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
        |_, context| Ok(Learning::boxed(Learner::Model, RiccatiCritic::default(), context)),
    );
    registry.register::<dyn Neocortex, QSettings>(
        "q-learning",
        "fits a Q-function per mode, by the Bellman equation",
        |settings, context| {
            let expected =
                format!("`model` for this plant: Q-learning takes at most {MAX_Q_SIZE} states and inputs together");
            context.require(context.states + context.inputs <= MAX_Q_SIZE, "kind", &expected)?;
            let learner = QLearner::new(context.states, context.inputs, settings.window);
            let needed = learner.samples_needed();
            let fits = settings.window.is_none_or(|window| (needed..=MAX_WINDOW).contains(&window));
            context.require(fits, "window", &format!("{needed} to {MAX_WINDOW} samples"))?;
            Ok(Learning::boxed(Learner::Q(Box::new(learner)), BellmanCritic::default(), context))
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
        Ok(Learning::boxed(Learner::Forgetting(settings.factor), RiccatiCritic::default(), context))
    });
}

struct Learning<C> {
    /// Until the cost is known.
    waiting: Option<(Learner, Option<Matrix>, Option<KnownModel>)>,
    controller: Option<Controller>,
    critic: C,
}

impl<C: Critic + Send + 'static> Learning<C> {
    fn boxed(learner: Learner, critic: C, context: &Context<'_>) -> Box<dyn Neocortex> {
        Box::new(Self {
            waiting: Some((learner, context.reference.cloned(), context.nominal.cloned())),
            controller: None,
            critic,
        })
    }

    fn controller(&self) -> &Controller {
        self.controller.as_ref().expect("the cost comes first")
    }
}

impl<C: Critic + Send + 'static> Neocortex for Learning<C> {
    fn begin(&mut self, cost: &Cost) -> Result<(), Fault> {
        let (learner, reference, nominal) = self.waiting.take().expect("the cost comes once");
        self.controller = Some(Controller::new(ControlTask::new(cost.clone(), reference), learner, nominal.as_ref()));
        Ok(())
    }

    fn gain(&self) -> &Matrix {
        self.controller().gain()
    }

    fn observe(&mut self, transition: &Transition, assignment: &Assignment) -> Result<(), Fault> {
        self.controller.iter_mut().for_each(|controller| controller.observe(transition, assignment));
        Ok(())
    }

    fn probe_size(&self, input: usize, floor: f64) -> f64 {
        self.controller().probe_size(input, floor)
    }

    fn critic(&mut self) -> Option<&mut dyn Critic> {
        Some(&mut self.critic)
    }
}
