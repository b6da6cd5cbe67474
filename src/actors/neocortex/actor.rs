//! The neocortex's actor, which waits for all that belongs to a step before it acts.

use super::{Neocortex, Probe};
use crate::actors::messages::{Action, Envelope, NeocortexInput, Percept, PlantInput, StriatumInput};
use crate::actors::sample_log::SampleLog;
use crate::actors::{Proposal, Truth};
use crate::control::Cost;
use crate::linalg::Vector;
use crate::runtime::{Actor, Address, Fault, Outbox};

pub(crate) struct NeocortexActor {
    kind: Box<dyn Neocortex>,
    plant: Address<PlantInput>,
    probe: Probe,
    /// The cost to begin with; `None` while the striatum's is awaited.
    cost: Option<Cost>,
    /// The striatum and the samples for it, if it is to be answered after the last step.
    striatum: Option<(Address<StriatumInput>, SampleLog)>,
    /// How many transitions the clusterer will send; 0 without one.
    expected: u64,
    observed: u64,
    truth: Option<Truth>,
    state: Option<(u64, Vector)>,
}

impl NeocortexActor {
    pub fn new(
        kind: Box<dyn Neocortex>,
        plant: Address<PlantInput>,
        probe: Probe,
        cost: Option<Cost>,
        expected: u64,
    ) -> Self {
        Self { kind, plant, probe, cost, striatum: None, expected, observed: 0, truth: None, state: None }
    }

    pub fn answering(self, striatum: Address<StriatumInput>) -> Self {
        Self { striatum: Some((striatum, SampleLog::default())), ..self }
    }

    /// u[k] needs the cost, x[k], and the responsibilities of transition k − 1.
    #[inline]
    fn act_if_ready(&mut self, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let Some(cost) = &self.cost else { return Ok(()) };
        let Some((step, state)) = self.state.take_if(|(step, _)| self.observed >= self.expected.min(*step)) else {
            return Ok(());
        };
        if step == 0 {
            self.kind.begin(cost)?;
        }
        if let Some(truth) = self.truth.take() {
            self.kind.reveal(&truth)?;
        }
        let probe = self.probe.draw(step, &*self.kind);
        outbox.send(self.plant, PlantInput::Action(Action::new(step, self.kind.gain(), &state, probe)?));
        Ok(())
    }

    /// Answers a round. Round 0 is the cost that it explored with.
    fn answer(&mut self, round: u64, proposal: &Proposal, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let (Some((striatum, log)), Some(critic)) = (&mut self.striatum, self.kind.critic()) else { return Ok(()) };
        if round == 0 {
            let model = critic.review(&std::mem::take(log).into_samples())?;
            tracing::info!(target: "limbic::neocortex", a = ?model.plant.a, b = ?model.plant.b, "identified the plant");
            outbox.send(*striatum, StriatumInput::Model(Box::new(model)));
        }
        let policy = critic.evaluate(proposal)?;
        if !(policy.gain.is_finite() && policy.kernel.is_finite()) {
            return Err(Fault::diverged("its gain or kernel is NaN or infinite"));
        }
        outbox.send(*striatum, StriatumInput::Policy { round, policy });
        Ok(())
    }
}

impl Actor<Envelope> for NeocortexActor {
    type Input = NeocortexInput;

    fn handle(&mut self, input: NeocortexInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match input {
            NeocortexInput::Percept(Percept::Truth { truth, .. }) => self.truth = Some(truth),
            NeocortexInput::Percept(Percept::State { step, state }) => self.state = Some((step, state)),
            NeocortexInput::Transition { transition, assignment, .. } => {
                self.kind.observe(&transition, &assignment)?;
                self.observed += 1;
                if let Some((_, log)) = &mut self.striatum {
                    log.push(&transition);
                    if let Some(cost) = self.cost.take_if(|_| self.observed == self.expected) {
                        return self.answer(0, &Proposal { cost, guess: None }, outbox);
                    }
                }
            }
            NeocortexInput::Cost { round, proposal } if self.striatum.is_some() => {
                return self.answer(round, &proposal, outbox);
            }
            NeocortexInput::Cost { proposal, .. } => self.cost = Some(proposal.cost),
        }
        self.act_if_ready(outbox)
    }

    fn is_finished(&self) -> bool {
        self.observed == self.expected
    }
}
