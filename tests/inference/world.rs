//! Plants, and logs simulated on them without any of the code under test but the Riccati solver.

use limbic::control::{Cost, Plant, lqr};
use limbic::estimation::Samples;
use limbic::files::{CostFile, Document, Format, Log, Model};
use limbic::linalg::Matrix;
use limbic::tasks::TaskError;
use limbic::tasks::infer::{Cause, InferOptions, InferResult, Refusal, infer};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(rand_distr::StandardNormal)
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    pub fn matrix(&mut self, rows: usize, cols: usize) -> Matrix {
        Matrix::from_fn(rows, cols, |_, _| self.normal())
    }

    /// A Gaussian plant whose spectral radius is between 0.8 and 1.1.
    pub fn plant(&mut self, n: usize, m: usize) -> Plant {
        let a = self.matrix(n, n);
        Plant::discrete(&a * (self.uniform(0.8, 1.1) / a.spectral_radius()), self.matrix(n, m))
    }

    /// A diagonal weight with entries between 0.1 and 10.
    pub fn diagonal(&mut self, size: usize) -> Matrix {
        Matrix::from_diagonal(&(0..size).map(|_| 10_f64.powf(self.uniform(-1.0, 1.0))).collect::<Vec<_>>())
    }

    pub fn definite(&mut self, size: usize) -> Matrix {
        self.matrix(2 * size, size).gram() * (0.5 / size as f64)
    }

    /// The plant with each entry changed by up to 30%.
    pub fn changed(&mut self, plant: &Plant) -> Plant {
        let mut change = |m: &Matrix| Matrix::from_fn(m.rows(), m.cols(), |i, j| m[(i, j)] * self.uniform(0.7, 1.3));
        Plant::discrete(change(&plant.a), change(&plant.b))
    }
}

/// The power system of Perrusquía and Guo (2022).
pub fn power_system() -> Plant {
    let a = [
        [0.9616, 1.0047, 0.0867, -0.045],
        [-0.0739, 0.749, 0.1154, -0.1038],
        [-0.5354, -0.3401, 0.2303, -0.7378],
        [0.0593, 0.0316, 0.002, 0.9993],
    ];
    Plant::discrete(Matrix::from(a), Matrix::column(&[0.045, 0.1038, 0.7378, 0.0007]))
}

pub fn optimal_gain(plant: &Plant, cost: &Cost) -> Matrix {
    lqr(plant, cost).unwrap().gain
}

/// The optimal gain for S = I and R = I.
pub fn unit_gain(plant: &Plant) -> Matrix {
    optimal_gain(plant, &Cost::identity(plant.states(), plant.inputs()))
}

/// How a log is recorded. Noises are standard deviations.
#[derive(Clone, Copy)]
pub struct Recording {
    pub trials: usize,
    pub steps: usize,
    pub start: f64,
    pub process: f64,
    pub motor: f64,
    pub sensor: f64,
    /// Whether the controller acts on the logged state.
    pub sees_noise: bool,
    /// The correlation between any two sensors' noises, and from one step to the next.
    pub correlation: f64,
    pub memory: f64,
    /// The correlation of the motor noise from one step to the next.
    pub motor_memory: f64,
    pub limit: f64,
    /// Noise on the logged input, which the plant does not get.
    pub input_sensor: f64,
    pub delay: usize,
    /// Whether a late controller predicts the state over its delay.
    pub predicts: bool,
}

/// Twenty short trials with process and motor noise, and perfect sensors.
pub const CLEAN: Recording = Recording {
    trials: 20,
    steps: 250,
    start: 1.0,
    process: 0.1,
    motor: 0.2,
    sensor: 0.0,
    sees_noise: false,
    correlation: 0.0,
    memory: 0.0,
    motor_memory: 0.0,
    limit: f64::INFINITY,
    input_sensor: 0.0,
    delay: 0,
    predicts: true,
};

impl Recording {
    pub fn log(&self, plant: &Plant, gain: &Matrix, seed: u64) -> Log {
        let ((m, n), rows, mut random) = (gain.shape(), self.trials * self.steps, Random::new(!seed));
        let (mut states, mut inputs) = (Matrix::zeros(rows, n), Matrix::zeros(rows, m));
        let fade = |old: &Matrix, memory: f64, new: Matrix| old * memory + new * (1.0 - memory * memory).sqrt();
        for trial in 0..self.trials {
            let (mut x, mut v, mut e) = (random.matrix(n, 1) * self.start, Matrix::zeros(n, 1), Matrix::zeros(m, 1));
            let mut past: Vec<(Matrix, Matrix)> = Vec::new();
            for step in 0..self.steps {
                let shared = self.correlation.sqrt() * random.normal();
                let white = Matrix::from_fn(n, 1, |_, _| shared + (1.0 - self.correlation).sqrt() * random.normal());
                v = fade(&v, if step == 0 { 0.0 } else { self.memory }, white * self.sensor);
                e = fade(&e, self.motor_memory, random.matrix(m, 1) * self.motor);
                let y = &x + &v;
                let seen = if self.sees_noise { y.clone() } else { x.clone() };
                let since = &past[step.saturating_sub(self.delay)..];
                let old = since.first().map_or(seen.clone(), |(state, _)| state.clone());
                let used = since.iter().filter(|_| self.predicts).fold(old, |x, (_, u)| &plant.a * x + &plant.b * u);
                let mut u = &e - gain * used;
                u.flat_mut().iter_mut().for_each(|value| *value = value.clamp(-self.limit, self.limit));
                let k = trial * self.steps + step;
                states.set_block(k, 0, &y.t());
                inputs.set_block(k, 0, &(u.t() + random.matrix(1, m) * self.input_sensor));
                x = &plant.a * x + &plant.b * &u + random.matrix(n, 1) * self.process;
                past.push((seen, u));
            }
        }
        let runs = (0..self.trials).map(|trial| trial * self.steps..(trial + 1) * self.steps).collect();
        Log::from_samples(Samples { states, inputs, runs }, None)
    }

    /// A log of the power system's expert, whose weights are all 1.
    pub fn expert_log(&self, seed: u64) -> Log {
        self.log(&power_system(), &unit_gain(&power_system()), seed)
    }
}

pub fn edited(log: &mut Log) -> &mut Samples {
    std::sync::Arc::make_mut(&mut log.samples)
}

/// The logs one after another, as further trials.
pub fn joined(logs: &[Log]) -> Log {
    let mut all = Samples::clone(&logs[0].samples);
    for Log { samples, .. } in &logs[1..] {
        all.runs.extend(samples.runs.iter().map(|run| run.start + all.states.rows()..run.end + all.states.rows()));
        (all.states, all.inputs) = (all.states.above(&samples.states), all.inputs.above(&samples.inputs));
    }
    Log::from_samples(all, None)
}

pub fn infer_with(log: &Log, plant: Option<&Plant>) -> Result<InferResult, TaskError> {
    infer(Some(log), plant.cloned().map(Model::new).as_ref(), &InferOptions::default())
}

pub fn refusal<T: std::fmt::Debug>(outcome: Result<T, TaskError>) -> Refusal {
    match outcome {
        Err(TaskError::NoAnswer(cause)) => *cause.downcast().unwrap(),
        other => panic!("expected a refusal, got {other:?}"),
    }
}

pub fn cause<T: std::fmt::Debug>(outcome: Result<T, TaskError>) -> Cause {
    refusal(outcome).cause
}

/// What `--json` prints, read back.
pub fn printed(result: &impl serde::Serialize) -> Document {
    Document::parse("result.json", &serde_json::to_string(result).unwrap(), Format::Json).unwrap()
}

pub fn as_cost(result: &impl serde::Serialize) -> CostFile {
    CostFile::from_document(printed(result)).unwrap()
}

/// Counts intervals, and those that hold the truth.
#[derive(Default, Debug)]
pub struct Coverage {
    pub offered: usize,
    given: usize,
    held: usize,
}

impl Coverage {
    /// An interval without either end was not given.
    pub fn add(&mut self, low: &[f64], truth: &[f64], high: &[f64]) {
        assert!(
            low.len() == truth.len() && high.len() == truth.len() && !low.iter().chain(high).any(|end| end.is_nan())
        );
        self.offered += truth.len();
        for ((low, truth), high) in low.iter().zip(truth).zip(high).filter(|((l, _), h)| l.is_finite() || h.is_finite())
        {
            self.given += 1;
            self.held += usize::from(low <= truth && truth <= high);
        }
    }

    pub fn add_weights(&mut self, result: &InferResult, truth: &Matrix) {
        self.add(&result.state_weight_low.diagonal(), &truth.diagonal(), &result.state_weight_high.diagonal());
    }

    /// NaN, which meets no bound, unless most intervals were given.
    pub fn percent(&self) -> f64 {
        if 2 * self.given > self.offered { 100.0 * self.held as f64 / self.given as f64 } else { f64::NAN }
    }
}

pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    assert!(!values.iter().any(|value| value.is_nan()));
    values.sort_by(f64::total_cmp);
    values[(share * values.len() as f64) as usize]
}
