//! The striatum's actor, which runs the rounds.

use tracing::debug;

use super::{Evidence, Iterate, Striatum};
use crate::actors::messages::{Envelope, NeocortexInput, StriatumInput};
use crate::actors::{Policy, Recollection};
use crate::control::Cost;
use crate::estimation::ModelEstimate;
use crate::runtime::{Actor, Address, Fault, Outbox};

pub(crate) struct StriatumActor {
    pub kind: Box<dyn Striatum>,
    neocortex: Address<NeocortexInput>,
    /// Whether the neocortex answers each cost.
    has_rounds: bool,
    max_rounds: u64,
    pub cost: Cost,
    pub memory: Vec<Recollection>,
    model: Option<Box<ModelEstimate>>,
    /// The answer to `cost`, once it has come.
    pub policy: Option<Policy>,
    pub round: u64,
    pub recorded: Option<Vec<Iterate>>,
    finished: bool,
}

impl StriatumActor {
    pub fn new(
        kind: Box<dyn Striatum>,
        neocortex: Address<NeocortexInput>,
        start: Cost,
        has_rounds: bool,
        max_rounds: u64,
        record: bool,
    ) -> Self {
        let (memory, recorded) = (Vec::new(), record.then(Vec::new));
        Self {
            kind,
            neocortex,
            has_rounds,
            max_rounds,
            cost: start,
            memory,
            model: None,
            policy: None,
            round: 0,
            recorded,
            finished: false,
        }
    }

    fn revise(&mut self, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let neocortex = self.model.as_deref().zip(self.policy.as_ref());
        if let Some((_, policy)) = neocortex {
            let gain_error = || policy.gain.relative_error(&self.memory[0].gain.gain);
            debug!(target: "limbic::striatum", gain_error = gain_error(), state_weight = ?self.cost.state_weight, "the neocortex answered");
            self.recorded
                .iter_mut()
                .for_each(|recorded| recorded.push(Iterate::new(&self.cost.state_weight, gain_error())));
        }
        let revision =
            self.kind.revise(Evidence { round: self.round, cost: &self.cost, memory: &self.memory, neocortex })?;
        self.finished = revision.is_none() || !self.has_rounds;
        let proposal = match revision {
            None if self.has_rounds => return Ok(()),
            None => self.cost.clone().into(),
            Some(_) if self.round == self.max_rounds => {
                return Err(Fault::stalled(format!(
                    "the cost has not settled after {} rounds (`max_rounds`)",
                    self.round
                )));
            }
            Some(proposal) => proposal,
        };
        let (s, r) = (&proposal.cost.state_weight, &proposal.cost.input_weight);
        if (s.shape(), r.shape()) != (self.cost.state_weight.shape(), self.cost.input_weight.shape()) {
            return Err(Fault::failed("its weights have the wrong shape"));
        } else if !(s.is_finite() && r.is_finite()) {
            return Err(Fault::diverged("its weights are NaN or infinite"));
        }
        (self.cost, self.policy) = (proposal.cost.clone(), None);
        self.round += 1;
        // Without rounds it makes the first input together with state 0, and so has that step.
        let round = if self.has_rounds { self.round } else { 0 };
        outbox.send(self.neocortex, NeocortexInput::Cost { round, proposal: Box::new(proposal) });
        Ok(())
    }
}

impl Actor<Envelope> for StriatumActor {
    type Input = StriatumInput;

    fn handle(&mut self, input: StriatumInput, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        match input {
            StriatumInput::Memory(memory) => self.memory = memory,
            StriatumInput::Model(model) => self.model = Some(model),
            StriatumInput::Policy { policy, .. } => self.policy = Some(policy),
        }
        let ready = !self.memory.is_empty() && (self.policy.is_some() || !self.has_rounds);
        if ready { self.revise(outbox) } else { Ok(()) }
    }

    fn is_finished(&self) -> bool {
        self.finished
    }
}
