//! The `linear` plant.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schedule::{Schedule, Visit};
use super::{Response, Simulator};
use crate::actors::{Context, Noise, Truth};
use crate::clustering::{KnownModel, ModeId};
use crate::control::{MAX_STATES, Plant};
use crate::files::{InputError, MatrixSpec, Shape};
use crate::linalg::{Matrix, Vector, dot};
use crate::runtime::Fault;

const MAX_RANDOM_MODES: usize = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Settings {
    a: Option<MatrixSpec>,
    b: Option<MatrixSpec>,
    model: Option<Value>,
    dt: Option<f64>,
    modes: Vec<ModeSettings>,
    random: Option<RandomSettings>,
    dispersion: f64,
    schedule: Vec<Visit>,
    stay: Option<u64>,
    mean_stay: Option<f64>,
    drift: bool,
    process_noise: f64,
    initial_state: Option<Vec<f64>>,
    initial_spread: Option<f64>,
}

/// One mode. What it leaves out is the plant's own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ModeSettings {
    a: Option<MatrixSpec>,
    b: Option<MatrixSpec>,
    model: Option<Value>,
    /// A factor per column of B: an actuator's fault.
    input_scale: Option<Vec<f64>>,
}

/// Gaussian modes, drawn anew for each replicate.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RandomSettings {
    states: usize,
    inputs: usize,
    modes: Option<usize>,
    /// The range of A's spectral radius.
    radius: Option<[f64; 2]>,
}

/// The plant with each entry of A and B multiplied by 1 + share·U(−1, 1).
pub(crate) fn dispersed(plant: &Plant, share: f64, noise: &mut Noise) -> Plant {
    let mut theta = plant.theta();
    theta.flat_mut().iter_mut().for_each(|entry| *entry *= 1.0 + share * noise.uniform(-1.0, 1.0));
    Plant::from_theta(&theta)
}

pub(super) struct Linear {
    designed: Vec<KnownModel>,
    actual: Vec<Plant>,
    dt: Option<f64>,
    schedule: Schedule,
    drifts: bool,
    visit: Visit,
    visit_start: u64,
    current: Plant,
    process: (Noise, f64),
    initial_state: Vec<f64>,
    initial: (Noise, f64),
}

impl Linear {
    pub fn new(settings: &Settings, context: &Context<'_>) -> Result<Self, InputError> {
        let (plants, dt) = settings.plants(context)?;
        let n = plants[0].states();
        let spread = settings.initial_spread.unwrap_or(if settings.initial_state.is_some() { 0.0 } else { 1.0 });
        let initial_state = settings.initial_state.clone().unwrap_or_else(|| vec![0.0; n]);
        context.require(initial_state.len() == n, "initial_state", &format!("a list of {n} numbers"))?;
        context.require(settings.dt.is_none_or(|dt| dt > 0.0), "dt", "a time step over 0")?;
        context.require(
            settings.dt.zip(dt).is_none_or(|(ours, models)| ours == models),
            "dt",
            "the model's step, or none",
        )?;
        for (key, value) in
            [("process_noise", settings.process_noise), ("initial_spread", spread), ("dispersion", settings.dispersion)]
        {
            context.require(value >= 0.0, key, "a number, 0 or more")?;
        }
        // Keyed by the table, not the actor: the expert and the neocortex must meet the same plant.
        let mut dispersion = context.streams.stream(context.table, "dispersion");
        Ok(Self {
            actual: plants.iter().map(|plant| dispersed(plant, settings.dispersion, &mut dispersion)).collect(),
            dt: dt.or(settings.dt),
            schedule: settings.schedule(plants.len(), context)?,
            drifts: settings.drift,
            visit: Visit { mode: 0, steps: 0 },
            visit_start: 0,
            current: plants[0].clone(),
            designed: plants.into_iter().map(|plant| KnownModel { plant, noise: settings.process_noise }).collect(),
            process: (context.noise("process"), settings.process_noise),
            initial_state,
            initial: (context.noise("initial state"), spread),
        })
    }
}

impl Settings {
    fn plants(&self, context: &Context<'_>) -> Result<(Vec<Plant>, Option<f64>), InputError> {
        let given = self.a.is_some() || self.b.is_some() || self.model.is_some();
        if let Some(random) = &self.random {
            context.require(!given && self.modes.is_empty(), "random", "either `random`, or matrices, and not both")?;
            return Ok((random.draw(context)?, None));
        }
        let own = ModeSettings { a: self.a.clone(), b: self.b.clone(), model: self.model.clone(), input_scale: None };
        // A `b` that the modes share takes its number of rows from the first one's `a`.
        let first_a = self
            .modes
            .first()
            .and_then(|mode| mode.a.as_ref())
            .map(|spec| context.matrix("modes.0.a", spec, Shape::Square));
        let mut dt = None;
        let mut base = own.matrices("", &(first_a.transpose()?, None), &mut dt, context)?;
        base.0 = base.0.filter(|_| own.a.is_some() || own.model.is_some());
        let complete = |prefix: &str, matrices| match matrices {
            (Some(a), Some(b)) => Ok(Plant::discrete(a, b)),
            (a, _) => Err(context.error(
                &format!("{prefix}{}", if a.is_none() { "a" } else { "b" }),
                "the plant needs `a` and `b`, a `model`, or `random`",
            )),
        };
        if self.modes.is_empty() {
            return Ok((vec![complete("", base)?], dt));
        }
        let mut plants: Vec<Plant> = Vec::new();
        for (index, mode) in self.modes.iter().enumerate() {
            let prefix = format!("modes.{index}.");
            let plant = complete(&prefix, mode.matrices(&prefix, &base, &mut dt, context)?)?;
            let (n, m) = plants.first().unwrap_or(&plant).b.shape();
            let expected = format!("{n} states and {m} inputs in every mode");
            context.require(plant.states() == n && plant.b.shape() == (n, m), &format!("modes.{index}"), &expected)?;
            plants.push(plant);
        }
        Ok((plants, dt))
    }

    fn schedule(&self, modes: usize, context: &Context<'_>) -> Result<Schedule, InputError> {
        let ways = [!self.schedule.is_empty(), self.stay.is_some(), self.mean_stay.is_some()]
            .into_iter()
            .filter(|&way| way)
            .count();
        context.require(
            ways == 1 || (ways, modes) == (0, 1),
            "schedule",
            "one of `schedule`, `stay` and `mean_stay`, to say when the mode changes",
        )?;
        if let Some(mean_stay) = self.mean_stay {
            context.require(
                mean_stay >= 1.0 && modes > 1,
                "mean_stay",
                "1 step or more, and a plant with several modes",
            )?;
            return Ok(Schedule::Random { modes, mean_stay, next: 0, noise: context.noise("switching") });
        }
        context.require(self.stay != Some(0), "stay", "1 step or more")?;
        for (index, visit) in self.schedule.iter().enumerate() {
            if visit.mode >= modes || visit.steps == 0 {
                return Err(context.error(
                    &format!("schedule.{index}"),
                    format!("expected a mode from 0 to {}, and 1 step or more", modes - 1),
                ));
            }
        }
        let in_turn = || (0..modes).map(|mode| Visit { mode, steps: self.stay.unwrap_or(u64::MAX) }).collect();
        Ok(Schedule::Cycle {
            visits: if self.schedule.is_empty() { in_turn() } else { self.schedule.clone() },
            next: 0,
        })
    }
}

type Matrices = (Option<Matrix>, Option<Matrix>);

impl ModeSettings {
    fn matrices(
        &self,
        prefix: &str,
        base: &Matrices,
        dt: &mut Option<f64>,
        context: &Context<'_>,
    ) -> Result<Matrices, InputError> {
        let key = |name: &str| format!("{prefix}{name}");
        let (mut a, mut b) = base.clone();
        if let Some(model) = &self.model {
            context.require(
                self.a.is_none() && self.b.is_none(),
                &key("model"),
                "either `model`, or `a` and `b`, and not both",
            )?;
            let (plant, step) = context.model(&key("model"), model)?;
            context.require(
                dt.zip(step).is_none_or(|(one, other)| one == other),
                &key("model"),
                "the same `dt` in every mode",
            )?;
            (a, b, *dt) = (Some(plant.a), Some(plant.b), dt.or(step));
        }
        if let Some(spec) = &self.a {
            a = Some(context.matrix(&key("a"), spec, Shape::Square)?);
        }
        if let Some(spec) = &self.b {
            let rows =
                a.as_ref().map(Matrix::rows).ok_or_else(|| context.error(&key("b"), "`b` needs an `a` beside it"))?;
            b = Some(context.matrix(&key("b"), spec, Shape::Input(rows))?);
        }
        if let (Some(scale), Some(b)) = (&self.input_scale, &mut b) {
            context.require(
                scale.len() == b.cols(),
                &key("input_scale"),
                &format!("a list of {} numbers, one per input", b.cols()),
            )?;
            *b = b.scaled(|_| 1.0, |j| scale[j]);
        }
        Ok((a, b))
    }
}

impl RandomSettings {
    fn draw(&self, context: &Context<'_>) -> Result<Vec<Plant>, InputError> {
        let (n, m, modes, [low, high]) =
            (self.states, self.inputs, self.modes.unwrap_or(1), self.radius.unwrap_or([0.7, 1.2]));
        for (key, count, limit) in [
            ("random.states", n, MAX_STATES),
            ("random.inputs", m, MAX_STATES),
            ("random.modes", modes, MAX_RANDOM_MODES),
        ] {
            context.require((1..=limit).contains(&count), key, &format!("a number from 1 to {limit}"))?;
        }
        context.require(0.0 <= low && low <= high, "random.radius", "[low, high], with 0 ≤ low ≤ high")?;
        let mut noise = context.streams.stream(context.table, "modes");
        let draw = |_| {
            let a = Matrix::from_fn(n, n, |_, _| noise.normal());
            let scale = noise.uniform(low, high) / a.spectral_radius();
            Plant::discrete(a * scale, Matrix::from_fn(n, m, |_, _| noise.normal()))
        };
        Ok((0..modes).map(draw).collect())
    }
}

impl Simulator for Linear {
    fn size(&self) -> (usize, usize) {
        self.current.b.shape()
    }

    fn reset(&mut self) -> Result<Response, Fault> {
        let mut state = Vector::from(&self.initial_state[..]);
        self.initial.0.disturb(&mut state, self.initial.1);
        Ok(Response::State(state))
    }

    fn advance(&mut self, state: &[f64], input: &[f64]) -> Result<Response, Fault> {
        let Plant { a, b, .. } = &self.current;
        let mut next = Vector::from_fn(state.len(), |i| dot(a.row(i), state) + dot(b.row(i), input));
        self.process.0.disturb(&mut next, self.process.1);
        Ok(Response::State(next))
    }

    fn modes(&self) -> &[KnownModel] {
        &self.designed
    }

    fn truth(&mut self, step: u64) -> Option<Truth> {
        let switched = step - self.visit_start == self.visit.steps;
        if switched {
            (self.visit, self.visit_start) = (self.schedule.next_visit(), step);
        } else if !self.drifts {
            return None;
        }
        self.current = self.actual[self.visit.mode].clone();
        if self.drifts {
            let (from, to) = (self.current.theta(), self.actual[self.schedule.upcoming()].theta());
            let progress = (step - self.visit_start) as f64 / self.visit.steps as f64;
            self.current = Plant::from_theta(&((to - &from) * progress + from));
        }
        Some(Truth { mode: self.visit.mode as ModeId, switched, plant: self.current.clone() })
    }

    fn scheduled_steps(&self) -> Option<u64> {
        let Schedule::Cycle { visits, .. } = &self.schedule else { return None };
        Some(visits.iter().fold(0, |total: u64, visit| total.saturating_add(visit.steps)))
            .filter(|&total| total < u64::MAX)
    }

    fn mean_stay(&self) -> f64 {
        match &self.schedule {
            Schedule::Cycle { visits, .. } => {
                visits.iter().map(|visit| visit.steps as f64).sum::<f64>() / visits.len() as f64
            }
            Schedule::Random { mean_stay, .. } => *mean_stay,
        }
    }

    fn dt(&self) -> Option<f64> {
        self.dt
    }
}
