//! When to refit, how to blend, and how hard to probe.

use tracing::{debug, trace};

use super::linear_fit::LinearFit;
use super::memory::{Memory, NEGLIGIBLE};
use super::prior::Prior;
use super::{ControlTask, QLearner};
use crate::clustering::{Assignment, Filing, KnownModel, ModeEvent, ModeId, SampleSize, Transition};
use crate::control::{Plant, QFunction};
use crate::linalg::{Gram, Matrix, Vector, dot};

const TARGET: &str = "limbic::neocortex";
/// Every step is refitted for this long after a reset, when each sample changes the most.
const ALERT_STEPS: u64 = 32;
const REFIT_PERIOD: u64 = 10;

/// How a mode's Q-function comes from its samples.
#[derive(Debug, Clone)]
pub enum Learner {
    /// Identify (A, B), and solve the Riccati equation.
    Model,
    /// As `Model`, but with one mode whose samples fade by this factor per step: recursive least squares.
    Forgetting(f64),
    /// Solve the Bellman equation on the samples' second moments.
    Q(Box<QLearner>),
}

/// The last valid result for one mode.
#[derive(Debug, Clone)]
struct ModePolicy {
    mode: ModeId,
    q: QFunction,
    /// What the probe may cost per step: a share of tr(P·W), the cost of the noise.
    probe_budget: f64,
}

/// The learning controller behind the `model`, `q-learning` and `forgetting` kinds.
#[derive(Debug, Clone)]
pub struct Controller {
    shape: SampleSize,
    task: ControlTask,
    learner: Learner,
    /// Of [z; x'; the previous z; probe].
    memory: Memory,
    previous: Vector,
    /// Imagined samples of the sub-models that were known beforehand.
    known: Vec<(ModeId, Gram)>,
    /// The samples from which the next prior is made.
    last_mode: Option<Gram>,
    prior: Option<Prior>,
    policies: Vec<ModePolicy>,
    gain: Matrix,
    /// Per input, the standard deviation that the probe should have.
    probe_sizes: Vector,
    /// The same from the linear fit, for a learner that needs excitation before it can have a Q-function.
    searching_probe: Option<Vector>,
    has_policy: bool,
    label: Option<ModeId>,
    steps: u64,
    since_reset: u64,
    /// The recent peak of ‖x‖², and what it was at the last refit.
    peak: (f64, f64),
}

impl Controller {
    /// A controller that has seen nothing yet, and starts from the optimum of a `nominal` model if there is one.
    pub fn new(task: ControlTask, learner: Learner, nominal: Option<&KnownModel>) -> Self {
        let (n, m) = (task.cost.state_weight.rows(), task.cost.input_weight.rows());
        let shape = SampleSize::new(n, m);
        let last_mode = nominal.and_then(|nominal| nominal.gram(&task.cost));
        Self {
            shape,
            learner,
            memory: Memory::new(shape.d + shape.p + m),
            previous: Vector::zeros(shape.p),
            known: Vec::new(),
            prior: last_mode.as_ref().and_then(|gram| Prior::after(shape, gram)),
            last_mode,
            policies: Vec::new(),
            gain: nominal.and_then(|nominal| task.optimal_gain(&nominal.plant)).unwrap_or_else(|| task.zero_gain()),
            task,
            probe_sizes: Vector::zeros(m),
            searching_probe: None,
            has_policy: false,
            label: None,
            steps: 0,
            since_reset: 0,
            peak: (0.0, 0.0),
        }
    }

    /// K, for the coming step.
    pub fn gain(&self) -> &Matrix {
        &self.gain
    }

    /// The probe's standard deviation on one input. It vanishes with the noise, so `floor` holds until the open
    /// segment is long enough to fit, and there is a fit.
    pub fn probe_size(&self, input: usize, floor: f64) -> f64 {
        let needed = match &self.learner {
            Learner::Q(learner) => learner.samples_needed(),
            _ => self.shape.d + 2,
        };
        self.probe_sizes[input].max(if self.since_reset < needed as u64 || !self.has_policy { floor } else { 0.0 })
    }

    /// Learns from a transition, and from what the clusterer made of it.
    pub fn observe(&mut self, transition: &Transition, assignment: &Assignment) {
        if let Learner::Forgetting(factor) = self.learner {
            self.memory.fade(factor);
            self.prior.iter_mut().for_each(|prior| prior.samples.fade(factor));
            return self.learn(transition, &Assignment::certain(0, Filing::Now));
        }
        self.learn(transition, assignment);
    }

    fn learn(&mut self, transition: &Transition, assignment: &Assignment) {
        if transition.starts_trial {
            self.previous.fill(0.0);
        }
        self.memory.record(&Vector::concat(&[transition.sample(), &self.previous, transition.probe()]), assignment);
        self.previous.copy_from_slice(transition.regressors());
        if let Learner::Q(learner) = &mut self.learner {
            learner.record(transition, assignment);
        }
        self.steps += 1;
        self.since_reset += 1;
        assignment.events.iter().for_each(|event| self.follow(event));

        let candidates = || assignment.responsibilities.iter().filter(|(_, weight)| *weight >= NEGLIGIBLE);
        let refit = self.refit_is_due(transition, assignment);
        if refit {
            self.peak.1 = self.peak.0;
            candidates().for_each(|(mode, _)| self.refit(mode));
        }
        if refit || candidates().nth(1).is_some() {
            self.blend(assignment);
        }
    }

    fn follow(&mut self, event: &ModeEvent) {
        match event {
            ModeEvent::Reset { mode, .. } => {
                if let Some(mode) = *mode {
                    let stored = self.memory.stored(mode);
                    self.last_mode =
                        self.known_gram(mode).zip(stored).map(|(known, stored)| known.plus(stored)).or(stored.cloned());
                }
                self.prior = self.last_mode.as_ref().and_then(|gram| Prior::after(self.shape, gram));
                self.since_reset = 0;
                let (memory, known) = (&self.memory, &self.known);
                self.policies.retain(|policy| {
                    memory.stored(policy.mode).is_some() || known.iter().any(|(id, _)| *id == policy.mode)
                });
            }
            ModeEvent::Merged { from: gone, .. } | ModeEvent::Forgot(gone) => {
                self.policies.retain(|policy| policy.mode != *gone);
                self.known.retain(|(mode, _)| mode != gone);
            }
            ModeEvent::Known(mode, model) => {
                self.known.extend(model.gram(&self.task.cost).map(|gram| (*mode, gram)));
                self.policies.extend(self.task.solve(&model.plant).map(|(q, _)| ModePolicy {
                    mode: *mode,
                    q,
                    probe_budget: 0.0,
                }));
            }
        }
    }

    fn known_gram(&self, mode: ModeId) -> Option<&Gram> {
        self.known.iter().find(|(id, _)| *id == mode).map(|(_, gram)| gram)
    }

    fn refit_is_due(&mut self, transition: &Transition, assignment: &Assignment) -> bool {
        let size = dot(transition.next_state(), transition.next_state());
        self.peak.0 = size.max(0.98 * self.peak.0);
        // A clusterer that files at once changes its label every few steps, without the samples changing hands.
        let moved =
            self.label.replace(assignment.label) != Some(assignment.label) && assignment.filing == Filing::AtReset;
        let on_demand = moved || self.since_reset <= ALERT_STEPS || size > 4.0 * self.peak.1;
        match &self.learner {
            Learner::Forgetting(_) => true,
            Learner::Q(learner) if learner.has_window() => self.steps.is_multiple_of(QLearner::WINDOW_PERIOD),
            _ => on_demand || self.steps.is_multiple_of(REFIT_PERIOD),
        }
    }

    fn refit(&mut self, mode: ModeId) {
        let is_new = self.memory.stored(mode).is_none() && self.known_gram(mode).is_none();
        if is_new
            && let Some(surprise) =
                self.prior.as_ref().and_then(|prior| prior.refuted_by(self.shape, self.memory.segment()))
        {
            debug!(target: TARGET, mode, surprise, "prior dropped: A has changed too");
            self.prior = None;
            self.policies.retain(|policy| policy.mode != mode);
        }
        // Samples that are filed at once never open a segment, so the nominal model stays their prior.
        let prior = self.prior.as_ref().filter(|_| is_new || self.memory.segment().count == 0.0);
        let samples = self.memory.working(mode);
        let Some(fit) =
            LinearFit::of(self.shape, &samples, self.known_gram(mode).or(prior.map(|prior| &prior.samples)))
        else {
            return trace!(target: TARGET, mode, samples = samples.count, "no fit yet: too few samples");
        };
        let plant = Plant::from_theta(&fit.theta);
        let solved = match &mut self.learner {
            Learner::Q(learner) => learner.solve(mode, &self.task, &plant),
            _ => self.task.solve(&plant).ok_or("the identified model can't be stabilised"),
        };
        // Q-learning sees the input through its square, which a faint probe leaves under the noise.
        let least_share = if matches!(self.learner, Learner::Q(_)) { 1.0 } else { 0.05 };
        let share = ((4 * self.shape.d) as f64 / samples.count).clamp(least_share, 1.0);
        let budget = |kernel: &Matrix| share * kernel.inner(&fit.noise).max(0.0);
        match solved {
            Ok((q, kernel)) => {
                self.policies.retain(|policy| policy.mode != mode);
                self.policies.push(ModePolicy { mode, q, probe_budget: budget(&kernel) });
                trace!(target: TARGET, mode, samples = samples.count, "refitted");
            }
            Err(reason) => {
                debug!(target: TARGET, mode, samples = samples.count, reason, "gain rejected");
                if matches!(self.learner, Learner::Q(_)) {
                    self.searching_probe = self.task.solve(&plant).map(|(q, kernel)| probe_sizes(budget(&kernel), &q));
                }
            }
        }
    }

    /// The second paper's (27), over the candidates that have a Q-function.
    fn blend(&mut self, assignment: &Assignment) {
        let terms = || {
            (assignment.responsibilities.iter().filter(|(_, weight)| *weight >= NEGLIGIBLE))
                .filter_map(|(mode, weight)| Some((weight, self.policies.iter().find(|policy| policy.mode == mode)?)))
        };
        let blended = QFunction::blend(terms().map(|(weight, policy)| (weight, &policy.q)));
        self.has_policy = blended.is_some();
        let Some(q) = blended else {
            // The last mode's gain can make a new one explode, unless A is known to be unchanged.
            if self.prior.is_none() && assignment.filing == Filing::AtReset {
                self.gain = self.task.zero_gain();
            }
            self.probe_sizes = self.searching_probe.take().unwrap_or_else(|| Vector::zeros(self.gain.rows()));
            return;
        };
        if let Ok(gain) = q.gain() {
            self.probe_sizes = probe_sizes(terms().map(|(weight, policy)| weight * policy.probe_budget).sum(), &q);
            self.gain = gain;
        }
    }
}

/// Spends a budget evenly on the inputs.
fn probe_sizes(budget: f64, q: &QFunction) -> Vector {
    let inputs = q.curvature.rows();
    Vector::from_fn(inputs, |i| (budget / (inputs as f64 * q.curvature[(i, i)])).sqrt())
}
