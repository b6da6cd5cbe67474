//! An inferred cost, put to work on another plant.

use serde::Serialize;

use super::TaskError;
use super::lqr::{LqrResult, lqr};
use crate::control::{self, Cost, Domain, Plant};
use crate::files::{CostFile, GivenCost, InputError, MatrixSpec, Model, Shape};
use crate::linalg::{LinalgError, Matrix};

/// A regret under an equally good cost above which the user is warned.
const LARGE_REGRET: f64 = 0.05;

/// The controller for a new plant. It serves as a model file, and as a cost file.
#[derive(Debug, Clone, Serialize)]
pub struct TransferResult {
    /// The optimal controller under the cost, whose keys and warnings stand at the top level.
    #[serde(flatten)]
    pub controller: LqrResult,
    /// How much it depends on what the data left open; `None` if the cost file was not printed by `infer`.
    pub spread: Option<Spread>,
    /// How the expert's own gain would do on this plant; `None` if the cost file holds none.
    pub copied: Option<CopiedGain>,
}

/// The optimal gains over the costs that fit the expert equally well.
#[derive(Debug, Clone, Serialize)]
pub struct Spread {
    /// The number of those costs, beside the fitted one.
    pub costs: usize,
    /// Each entry's least value.
    pub gain_low: Matrix,
    /// Each entry's greatest value.
    pub gain_high: Matrix,
    /// The furthest gain's distance from the returned one, relative to its size.
    pub gain_error: f64,
    /// The greatest share by which the returned gain would cost more than the optimum, if one of them were the truth.
    pub regret: f64,
}

/// The expert's gain on the new plant.
#[derive(Debug, Clone, Serialize)]
pub struct CopiedGain {
    /// K.
    pub gain: Matrix,
    /// The spectral radius of its closed loop, or of its exponential in continuous time.
    pub closed_loop_radius: f64,
    /// Whether that is under 1.
    pub stable: bool,
    /// The share by which it costs more than the optimum; infinite, and `null` in JSON, if its cost diverges.
    pub regret: f64,
}

/// The optimal controller for `model` under `cost`, which is a reference to the result of
/// [`infer`](super::infer::infer) or to a cost file.
///
/// A continuous cost is converted exactly for a continuous model with a step. Any other mismatch in time is refused.
pub fn transfer(cost: impl Into<CostFile>, model: &Model) -> Result<TransferResult, TaskError> {
    let (cost, (n, m)) = (&cost.into(), model.plant.b.shape());
    let original = cost.weights(n, m)?.cost(n, m);
    let hold = model.dt.filter(|_| model.plant.domain == Domain::Continuous && cost.time == Some(Domain::Continuous));
    let convert = |cost: Cost| {
        hold.map_or(Ok(cost.clone()), |dt| sampled_cost(&model.plant, &cost, dt)).map_err(TaskError::no_answer)
    };
    let used = convert(original.clone())?;
    let mut controller = match hold {
        None => lqr(model, Some(cost))?,
        Some(dt) => {
            let mut model = model.clone();
            let Cost { state_weight, input_weight, cross_weight, discount } = used.clone();
            model.weights = GivenCost {
                state_weight: Some(state_weight),
                input_weight: Some(input_weight),
                cross_weight,
                discount: Some(discount),
            };
            model.warnings.extend(cost.assumptions(model.dt, model.states.as_deref()));
            model.states = cost.names("states", model.states.as_deref(), n)?;
            model.inputs = cost.names("inputs", model.inputs.as_deref(), m)?;
            model.warnings.push(format!("the continuous cost is converted exactly for inputs held over steps of {dt}"));
            lqr(&model, None)?
        }
    };

    let plant = controller.plant();
    let mut listed = alternatives(cost, &original)?;
    // A weight without a bound is `null`. No alternative to such a cost means that none was looked for.
    let is_open = cost.document.value().pointer("/state_weight_low/0/0").is_some_and(|bound| bound.is_null());
    if listed.take_if(|costs| is_open && costs.is_empty()).is_some() {
        controller.warnings.push("the cost has no intervals, so it is not known how far this gain is settled".into());
    }
    let alternatives = listed.map(|costs| costs.into_iter().map(convert).collect::<Result<Vec<_>, _>>());
    let spread = alternatives.transpose()?.map(|costs| Spread::new(&plant, &controller.gain, &costs));
    if let Some(spread) = spread.as_ref().filter(|spread| spread.regret > LARGE_REGRET) {
        controller.warnings.push(format!(
            "the data do not settle the controller for this plant: under a cost that fits the expert equally well, \
             this gain costs {:.0}% more than the optimum. A longer log, fewer weights or more modes would narrow it",
            100.0 * spread.regret
        ));
    }
    let expert = cost.document.get::<Option<MatrixSpec>>("gain")?;
    let copied = expert.map(|spec| cost.document.matrix("gain", &spec, Shape::Exact(m, n))).transpose()?.map(|gain| {
        let closed_loop_radius = plant.closed_loop_radius(&gain);
        CopiedGain {
            regret: used.regret(&plant, &gain, &controller.kernel),
            stable: closed_loop_radius < 1.0,
            closed_loop_radius,
            gain,
        }
    });
    Ok(TransferResult { controller, spread, copied })
}

impl From<&Self> for CostFile {
    fn from(file: &Self) -> Self {
        file.clone()
    }
}

/// The costs that the file lists as fitting equally well.
fn alternatives(file: &CostFile, fitted: &Cost) -> Result<Option<Vec<Cost>>, InputError> {
    let document = &file.document;
    let weight = |index: usize, name: &str, like: &Matrix| {
        let key = format!("alternatives.{index}.{name}");
        document.matrix(&key, &document.get(&key)?, Shape::Weight(like.rows()))
    };
    let cost = |index: usize| {
        Ok(Cost {
            state_weight: weight(index, "state_weight", &fitted.state_weight)?,
            input_weight: weight(index, "input_weight", &fitted.input_weight)?,
            ..fitted.clone()
        })
    };
    let listed = document.get::<Option<Vec<serde::de::IgnoredAny>>>("alternatives")?;
    listed.map(|listed| (0..listed.len()).map(cost).collect()).transpose()
}

impl Spread {
    fn new(plant: &Plant, gain: &Matrix, costs: &[Cost]) -> Self {
        let mut spread =
            Self { costs: 0, gain_low: gain.clone(), gain_high: gain.clone(), gain_error: 0.0, regret: 0.0 };
        for (cost, optimum) in costs.iter().filter_map(|cost| Some((cost, control::lqr(plant, cost).ok()?))) {
            let ends = spread.gain_low.flat_mut().iter_mut().zip(spread.gain_high.flat_mut());
            ends.zip(optimum.gain.flat())
                .for_each(|((low, high), &entry)| (*low, *high) = (low.min(entry), high.max(entry)));
            spread.gain_error = spread.gain_error.max(optimum.gain.relative_error(gain));
            spread.regret = spread.regret.max(cost.regret(plant, gain, &optimum.kernel));
            spread.costs += 1;
        }
        spread
    }
}

/// The cost per step that equals a continuous one when the input is held over steps of `dt`, by Van Loan's exponential.
fn sampled_cost(plant: &Plant, cost: &Cost, dt: f64) -> Result<Cost, LinalgError> {
    let (n, size) = (plant.states(), plant.states() + plant.inputs());
    let flow = plant.theta().above(&Matrix::zeros(size - n, size)).plus_identity(cost.discount.ln() / 2.0);
    // The exponential holds the reversed flow too, which overflows a stiff plant's digits unless the step is short.
    let doublings = (flow.norm() * dt).log2().ceil().clamp(0.0, 60.0) as i32;
    let generator = (-flow.t()).beside(&cost.joint_weight()).above(&Matrix::zeros(size, size).beside(&flow));
    let exponential = (generator * (dt * 0.5_f64.powi(doublings))).exp()?;
    let mut onward = exponential.block(size..2 * size, size..2 * size);
    let mut joint = onward.t_mul(&exponential.block(0..size, size..2 * size));
    for _ in 0..doublings {
        (joint, onward) = (joint.congruence(&onward) + joint, &onward * &onward);
    }
    let joint = joint.symmetrised();
    Ok(Cost {
        state_weight: joint.block(0..n, 0..n),
        input_weight: joint.block(n..size, n..size),
        cross_weight: Some(joint.block(0..n, n..size)),
        discount: cost.discount.powf(dt),
    })
}
