//! The striatum's actor, which runs the rounds.

use tracing::{debug, info};

use super::{Evidence, Iterate, Striatum};
use crate::actors::messages::{Envelope, NeocortexInput, StriatumInput};
use crate::actors::{Policy, Protocol, Recollection};
use crate::control::Cost;
use crate::estimation::ModelEstimate;
use crate::inverse::InputWeight;
use crate::runtime::{Actor, Address, Fault, Outbox};

pub(crate) struct StriatumActor {
    pub kind: Box<dyn Striatum>,
    /// Who gets its costs.
    pub neocortex: Option<Address<NeocortexInput>>,
    pub protocol: Protocol,
    pub input_weight: InputWeight,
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
    pub fn new(kind: Box<dyn Striatum>, protocol: Protocol, start: Cost, max_rounds: u64) -> Self {
        Self {
            kind,
            neocortex: None,
            protocol,
            input_weight: InputWeight::Given(start.input_weight.clone()),
            max_rounds,
            cost: start,
            memory: Vec::new(),
            model: None,
            policy: None,
            round: 0,
            recorded: None,
            finished: false,
        }
    }

    /// The start and the steps, if the kind or the actor has kept them.
    pub fn iterates(&self) -> Option<Vec<Iterate>> {
        self.kind.iterates().or_else(|| self.recorded.clone())
    }

    pub fn indefinite_warning(&self) -> Option<String> {
        let weight = Some(&self.cost.state_weight).filter(|weight| !weight.is_positive_semidefinite())?;
        Some(format!(
            "the state weight is indefinite (smallest eigenvalue {:.3}): it is no valid cost, and may have no optimum on another \
         plant. The `constrained` striatum keeps it positive definite",
            weight.symmetric_eigen().ok()?.0[0]
        ))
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
        let Self { round, ref cost, ref input_weight, ref memory, protocol, .. } = *self;
        let revision = self.kind.revise(Evidence { round, cost, input_weight, memory, neocortex })?;
        self.finished = revision.is_none() || protocol == Protocol::OneFit;
        if self.finished {
            let state_weight = &revision.as_ref().map_or(cost, |proposal| &proposal.cost).state_weight;
            info!(target: "limbic::striatum", modes = memory.len(), ?state_weight, "the cost stands");
        }
        let proposal = match revision {
            None if protocol == Protocol::Rounds => return Ok(()),
            None => self.cost.clone().into(),
            Some(_) if self.round == self.max_rounds => {
                return Err(Fault::stalled(format!(
                    "the cost has not settled after {} rounds (`max_rounds`). More rounds help only if its trace \
                     shows the misfit falling",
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
        // One fit makes the first input together with state 0, and so has that step.
        let round = if protocol == Protocol::Rounds { self.round } else { 0 };
        if let Some(neocortex) = self.neocortex {
            outbox.send(neocortex, NeocortexInput::Cost { round, proposal: Box::new(proposal) });
        }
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
        let ready = !self.memory.is_empty() && (self.policy.is_some() || self.protocol == Protocol::OneFit);
        if ready { self.revise(outbox) } else { Ok(()) }
    }

    fn is_finished(&self) -> bool {
        self.finished
    }
}
