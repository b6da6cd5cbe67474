//! The neocortex's actor, which waits for all that belongs to a step before it acts.

use tracing::info;

use super::{Neocortex, Probe, Review};
use crate::actors::messages::{Action, Envelope, NeocortexInput, Percept, PlantInput, StriatumInput};
use crate::actors::sample_log::{SampleLog, transitions};
use crate::actors::{Policy, Proposal, Truth};
use crate::clustering::{Assignment, Filing};
use crate::control::{Cost, Lyapunov};
use crate::estimation::Selection;
use crate::files::Log;
use crate::linalg::{Matrix, Vector};
use crate::runtime::{Actor, Address, Fault, Outbox};

const TARGET: &str = "limbic::neocortex";

/// What a neocortex has learnt from a log.
pub(crate) struct Lesson {
    pub review: Review,
    pub policy: Policy,
    /// Half the width of the gain's 95% intervals, if the kind can tell.
    pub margin: Option<Matrix>,
}

pub(crate) struct NeocortexActor {
    kind: Box<dyn Neocortex>,
    /// `None` on a log.
    plant: Option<(Address<PlantInput>, Probe)>,
    /// The cost to begin with; `None` while the striatum's is awaited.
    cost: Option<Cost>,
    /// The striatum and the samples for it, if it is to be answered after the last step.
    striatum: Option<(Address<StriatumInput>, SampleLog)>,
    /// How many transitions the clusterer will send; 0 without one.
    expected: u64,
    observed: u64,
    truth: Option<Truth>,
    state: Option<(u64, Vector)>,
    pub lesson: Option<Lesson>,
}

impl NeocortexActor {
    pub fn new(kind: Box<dyn Neocortex>, cost: Option<Cost>, striatum: Option<Address<StriatumInput>>) -> Self {
        let striatum = striatum.map(|striatum| (striatum, SampleLog::default()));
        Self { kind, plant: None, cost, striatum, expected: 0, observed: 0, truth: None, state: None, lesson: None }
    }

    pub fn controlling(self, plant: Address<PlantInput>, probe: Probe, expected: u64) -> Self {
        Self { plant: Some((plant, probe)), expected, ..self }
    }

    /// u[k] needs the cost, x[k], and the responsibilities of transition k − 1.
    #[inline]
    fn act_if_ready(&mut self, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let (Some(cost), Some((plant, probe))) = (&self.cost, &mut self.plant) else { return Ok(()) };
        let Some((step, state)) = self.state.take_if(|(step, _)| self.observed >= self.expected.min(*step)) else {
            return Ok(());
        };
        if step == 0 {
            self.kind.begin(cost)?;
        }
        if let Some(truth) = self.truth.take() {
            self.kind.reveal(&truth)?;
        }
        let input = self.kind.act(step, &state)?;
        let gain = self.kind.gain().filter(|gain| gain.shape() == (input.len(), state.len()));
        outbox.send(*plant, PlantInput::Action(Action::new(step, input, probe.draw(step, &*self.kind), gain)?));
        Ok(())
    }

    /// Goes over finished samples, and answers the cost that it began with: to the striatum, or else as its lesson.
    fn review(&mut self, log: &Log, cost: Cost, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let review = self.kind.critic().map_or_else(|| Ok(Review::of(log)?), |critic| critic.review(log))?;
        let (n, m) = (log.states.len(), log.inputs.len());
        let lengths =
            [&review.rest_state, &review.explained_steps, &review.rest_input, &review.excitation].map(Vec::len);
        if !review.model.fits(n, m) || lengths != [n, n, m, m] {
            return Err(Fault::failed("its review has the wrong shape, or is NaN or infinite"));
        }
        let (plant, proposal) = (&review.model.plant, Proposal::from(cost));
        info!(target: TARGET, rows = review.rows, a = ?plant.a, b = ?plant.b, "identified the plant");
        if let Some((striatum, _)) = self.striatum {
            outbox.send(striatum, StriatumInput::Model(Box::new(review.model)));
            return self.answer(0, &proposal, outbox);
        }
        let (policy, margin) = match self.kind.critic() {
            Some(critic) => {
                let policy = checked(critic.evaluate(&proposal)?, &proposal.cost)?;
                let margin = critic.margin(&proposal.cost, &policy.gain)?;
                (policy, margin.filter(|margin| margin.shape() == (m, n)))
            }
            None => (self.play_back(log, &review, &proposal.cost)?, None),
        };
        info!(target: TARGET, gain = ?policy.gain, "learnt the gain");
        self.lesson = Some(Lesson { review, policy, margin });
        Ok(())
    }

    /// The gain that a kind with no critic is left with after the rows of a log, and that gain's kernel.
    fn play_back(&mut self, log: &Log, review: &Review, cost: &Cost) -> Result<Policy, Fault> {
        let assignment = Assignment::certain(0, Filing::AtReset);
        let selection = Selection::without_glitches(&log.samples, &log.samples.runs);
        for (transition, _span) in
            transitions("neocortex", selection.rows(&log.samples), [&review.rest_state, &review.rest_input])
        {
            self.kind.observe(&transition, &assignment)?;
        }
        let (plant, size) = (review.model.plant.discounted(cost.discount), (log.inputs.len(), log.states.len()));
        let gain = self.kind.gain().filter(|gain| gain.shape() == size && gain.norm() > 0.0).cloned();
        let gain = gain.ok_or_else(|| {
            Fault::failed(
                "it has no gain after the last row, and on a log only a gain is an answer. Its trace may say why",
            )
        })?;
        let lyapunov = Lyapunov::new(&plant.closed_loop(&gain), plant.domain)
            .ok_or_else(|| Fault::diverged("its gain does not stabilise the plant that the log shows"))?;
        Ok(Policy { kernel: lyapunov.solve(&cost.under(&gain)), gain })
    }

    fn answer(&mut self, round: u64, proposal: &Proposal, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        let (Some((striatum, _)), Some(critic)) = (&self.striatum, self.kind.critic()) else { return Ok(()) };
        let blame = |fault: Fault| match round {
            0 => fault,
            _ => Fault::diverged(format!(
                "the striatum has proposed a cost with no stabilising optimum, which the `constrained` one avoids ({})",
                fault.cause()
            )),
        };
        let policy = checked(critic.evaluate(proposal).map_err(blame)?, &proposal.cost)?;
        outbox.send(*striatum, StriatumInput::Policy { round, policy });
        Ok(())
    }
}

#[inline]
fn checked(policy: Policy, cost: &Cost) -> Result<Policy, Fault> {
    let (n, m) = (cost.state_weight.rows(), cost.input_weight.rows());
    if (policy.gain.shape(), policy.kernel.shape()) != ((m, n), (n, n)) {
        return Err(Fault::failed("its gain or kernel has the wrong shape"));
    }
    let is_finite = policy.gain.is_finite() && policy.kernel.is_finite();
    if is_finite { Ok(policy) } else { Err(Fault::diverged("its gain or kernel is NaN or infinite")) }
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
                if let Some((_, collected)) = &mut self.striatum {
                    collected.push(&transition);
                    if let Some(cost) = self.cost.take_if(|_| self.observed == self.expected) {
                        let log = Log::from_samples(std::mem::take(collected).into_samples(), None);
                        return self.review(&log, cost, outbox);
                    }
                }
            }
            NeocortexInput::Log(log) => {
                let cost = self.cost.take().expect("on a log, the cost is known from the start");
                self.kind.begin(&cost)?;
                self.truth.take().map(|truth| self.kind.reveal(&truth)).transpose()?;
                return self.review(&log, cost, outbox);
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
