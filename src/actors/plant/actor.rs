//! The plant's actor.

use tracing::{debug, trace};

use super::{Journal, PlantSettings, Response, Simulator};
use crate::actors::Noise;
use crate::actors::messages::{Action, ClustererInput, Envelope, NeocortexInput, Percept, PlantInput};
use crate::clustering::Transition;
use crate::linalg::{Matrix, Vector, dot};
use crate::runtime::{Actor, Address, Fault, Outbox, Request};

const TARGET: &str = "limbic::plant";

/// Who chooses the plant's inputs.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Driver {
    Expert(Address<Percept>),
    Neocortex(Address<NeocortexInput>),
}

/// Where a plant sends, and who may know the truth.
pub(crate) struct PlantLinks {
    pub controller: Driver,
    pub controller_knows_truth: bool,
    /// Whether the controller is spared the sensor noise that the log has.
    pub controller_is_spared_noise: bool,
    pub clusterer: Option<Address<ClustererInput>>,
    pub clusterer_knows_truth: bool,
    pub port: Option<Address<Request>>,
}

/// r' = F·r.
#[derive(Debug, Clone)]
pub(crate) struct Reference {
    pub dynamics: Matrix,
    pub initial: Vector,
}

/// How long a plant runs, and after what.
#[derive(Debug, Clone)]
pub(crate) struct Course {
    pub trials: u64,
    pub trial_steps: u64,
    pub reference: Option<Reference>,
}

pub(crate) struct PlantActor {
    kind: Box<dyn Simulator>,
    links: PlantLinks,
    settings: PlantSettings,
    course: Course,
    sensor: Noise,
    pub journal: Journal,
    step: u64,
    trial_step: u64,
    state: Vector,
    /// What the sensors would give without noise, if that is not the state.
    outputs: Option<Vector>,
    measured: Vector,
    reference: Option<Vector>,
    /// The action whose result is awaited; `None` while a reset is.
    applied: Option<Action>,
}

impl PlantActor {
    pub fn new(
        kind: Box<dyn Simulator>,
        links: PlantLinks,
        settings: PlantSettings,
        course: Course,
        sensor: Noise,
        journal: Journal,
    ) -> Self {
        let (state, measured) = Default::default();
        Self {
            outputs: kind.outputs().map(Vector::zeros),
            kind,
            links,
            settings,
            course,
            sensor,
            journal,
            step: 0,
            trial_step: 0,
            state,
            measured,
            reference: None,
            applied: None,
        }
    }

    #[inline]
    fn tell_controller(&self, percept: Percept, outbox: &mut Outbox<Envelope>) {
        match self.links.controller {
            Driver::Expert(expert) => outbox.send(expert, percept),
            Driver::Neocortex(neocortex) => outbox.send(neocortex, NeocortexInput::Percept(percept)),
        }
    }

    #[inline]
    fn follow(&mut self, response: Response, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match (response, self.links.port) {
            (Response::State(state), _) => self.arrive(state, outbox),
            (Response::Ask(line), Some(port)) => {
                outbox.send(port, Request { step: self.step, line });
                Ok(())
            }
            (Response::Ask(_), None) => Err(Fault::failed("it sent a request, but has no port")),
        }
    }

    /// Takes the state that an input or a reset led to.
    fn arrive(&mut self, state: Vector, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        self.check(&state)?;
        if let Some(outputs) = &mut self.outputs {
            let expected = std::mem::replace(outputs, self.kind.observe(&state)).len();
            if outputs.len() != expected || !outputs.iter().all(|output| output.is_finite()) {
                return Err(Fault::failed(format!(
                    "its outputs must be {expected} finite numbers, and are {outputs:?}"
                )));
            }
        }
        let mut measured = self.outputs.as_ref().unwrap_or(&state).clone();
        self.sensor.disturb(&mut measured, self.settings.sensor_noise);
        let before = std::mem::replace(&mut self.measured, measured);
        self.state = state;

        let Some(action) = self.applied.take() else {
            self.reference = self.course.reference.as_ref().map(|reference| reference.initial.clone());
            self.offer_state(outbox);
            return Ok(());
        };
        trace!(target: TARGET, state = ?before, input = ?action.input, "stepped");
        if let Some(clusterer) = self.links.clusterer {
            let transition =
                Transition::new(&before, &action.input, &self.measured, &action.probe, self.trial_step == 0);
            self.journal.note_transition(&transition, self.reference.as_deref());
            outbox.send(clusterer, ClustererInput::Transition { step: self.step, transition });
        }
        if let (Some(value), Some(reference)) = (&mut self.reference, &self.course.reference) {
            *value = reference.dynamics.apply(value);
        }
        self.step += 1;
        self.trial_step += 1;
        if self.trial_step < self.course.trial_steps {
            self.offer_state(outbox);
        } else if !self.is_finished() {
            self.trial_step = 0;
            return self.start(outbox);
        }
        Ok(())
    }

    #[inline]
    fn check(&self, state: &[f64]) -> Result<(), Fault> {
        let (expected, limit) = (self.kind.size().0, self.settings.state_limit);
        if state.len() != expected {
            return Err(Fault::failed(format!("the state has {} entries, and must have {expected}", state.len())));
        }
        match dot(state, state) {
            square if square <= limit * limit => Ok(()),
            square if square.is_nan() => Err(Fault::diverged("the state is NaN")),
            square => Err(Fault::diverged(format!(
                "the state's norm is {:.3e}, past the `state_limit` of {limit:e}",
                square.sqrt()
            ))),
        }
    }

    #[inline]
    fn offer_state(&mut self, outbox: &mut Outbox<Envelope>) {
        let step = self.step;
        if let Some(truth) = self.kind.truth(step) {
            if truth.switched {
                debug!(target: TARGET, mode = truth.mode, from_step = step, "switched");
            }
            self.journal.note_truth(step, &truth);
            if let Some(clusterer) = self.links.clusterer.filter(|_| self.links.clusterer_knows_truth) {
                outbox.send(clusterer, ClustererInput::Truth { step, truth: truth.clone() });
            }
            if self.links.controller_knows_truth {
                self.tell_controller(Percept::Truth { step, truth }, outbox);
            }
        }
        let seen = match &self.outputs {
            Some(_) if self.links.controller_knows_truth => &self.state,
            outputs if self.links.controller_is_spared_noise => outputs.as_ref().unwrap_or(&self.state),
            _ => &self.measured,
        };
        let state =
            self.reference.as_ref().map_or_else(|| seen.clone(), |reference| Vector::concat(&[seen, reference]));
        self.tell_controller(Percept::State { step, state }, outbox);
    }
}

impl Actor<Envelope> for PlantActor {
    type Input = PlantInput;

    fn start(&mut self, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let response = self.kind.reset()?;
        self.follow(response, outbox)
    }

    fn handle(&mut self, input: PlantInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match input {
            PlantInput::Action(mut action) => {
                if let Some(limit) = self.settings.input_limit {
                    action.input.iter_mut().for_each(|value| *value = value.clamp(-limit, limit));
                }
                // Only a gain on the state can be held against the optimal one.
                action.gain.take_if(|_| self.outputs.is_some() && !self.links.controller_knows_truth);
                self.journal.note_step(&self.state, self.reference.as_deref(), &mut action);
                let response = self.kind.advance(&self.state, &action.input)?;
                self.applied = Some(action);
                self.follow(response, outbox)
            }
            PlantInput::Reply(reply) => {
                let state = self.kind.read(&reply.line?)?;
                self.arrive(state, outbox)
            }
        }
    }

    fn is_finished(&self) -> bool {
        self.step == self.course.trials * self.course.trial_steps
    }
}
