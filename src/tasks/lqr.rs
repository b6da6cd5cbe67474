//! The forward problem.

use serde::Serialize;

use super::formulation::formulated;
use super::{Formulation, TaskError};
use crate::control::{self, Cost, Domain, Plant};
use crate::files::{CostFile, FORMAT_VERSION, GivenCost, InputError, Model};
use crate::linalg::Matrix;

/// The optimal controller, with the problem that it solves, so that it can serve as a model or a cost.
#[derive(Debug, Clone, Serialize)]
pub struct LqrResult {
    /// The version of this format.
    pub format_version: u32,
    /// K, for u = −K·x.
    pub gain: Matrix,
    /// P: the cost from x is x'P·x.
    pub kernel: Matrix,
    /// The Riccati equation's largest relative residual.
    pub residual: f64,
    /// The spectral radius of A − B·K, or of its exponential in continuous time; the loop is stable under 1.
    pub closed_loop_radius: f64,
    /// What the model file calls the plant.
    pub name: Option<String>,
    /// The plant, after any sampling, and the cost.
    #[serde(flatten)]
    pub formulation: Formulation,
    /// The states' names, if the model or the cost gives them.
    pub states: Option<Vec<String>>,
    /// The inputs' names, if the model or the cost gives them.
    pub inputs: Option<Vec<String>>,
    /// What the user should know before using the gain.
    pub warnings: Vec<String>,
}

formulated!(LqrResult, formulation);

/// The optimal gain for `model` under `cost`, or else under the model's own weights; S and R default to I.
///
/// ```
/// use limbic::control::Plant;
/// use limbic::files::Model;
/// use limbic::linalg::Matrix;
///
/// let model = Model::new(Plant::discrete(Matrix::from([[1.0]]), Matrix::from([[1.0]])));
/// let golden_ratio = (1.0 + 5_f64.sqrt()) / 2.0;
/// assert!((limbic::tasks::lqr::lqr(&model, None)?.kernel[(0, 0)] - golden_ratio).abs() < 1e-14);
/// # Ok::<(), limbic::tasks::TaskError>(())
/// ```
pub fn lqr(model: &Model, cost: Option<&CostFile>) -> Result<LqrResult, TaskError> {
    match cost {
        Some(cost) => solve(&with_cost(model, cost)?),
        None => solve(model),
    }
}

/// The model with the file's cost in place of its own.
fn with_cost(model: &Model, cost: &CostFile) -> Result<Model, InputError> {
    let mut model = model.clone();
    let weights = cost.weights(model.plant.states(), model.plant.inputs())?;
    model.warnings.extend_from_slice(&cost.warnings);
    if model.weights != GivenCost::default() && model.weights != weights {
        model.warnings.push(format!("the cost in {} replaces all of that in {}", cost.document.name(), model.origin));
    }
    model.weights = weights;
    if let (None, Some(Domain::Discrete), Some(dt)) = (model.dt, cost.time, cost.dt) {
        if model.plant.domain == Domain::Continuous {
            model.warnings.push(format!("the model is sampled at {dt}, the step that the cost is for"));
        }
        model.dt = Some(dt);
    }
    cost.check_time(if model.dt.is_some() { Domain::Discrete } else { model.plant.domain }, model.dt)?;
    model.warnings.extend(cost.assumptions(model.dt, model.states.as_deref()));
    model.states = cost.names("states", model.states.as_deref(), model.plant.states())?;
    model.inputs = cost.names("inputs", model.inputs.as_deref(), model.plant.inputs())?;
    Ok(model)
}

fn solve(model: &Model) -> Result<LqrResult, TaskError> {
    let plant = model.sampled_plant()?;
    let cost = model.weights.cost(plant.states(), plant.inputs());
    let control::Lqr { gain, kernel, residual } = control::lqr(&plant, &cost).map_err(TaskError::no_answer)?;
    let closed_loop_radius = plant.closed_loop_radius(&gain);

    let mut warnings = model.warnings.clone();
    if cost.discount < 1.0 && closed_loop_radius >= 1.0 {
        warnings.push(format!(
            "the closed loop is unstable (radius {closed_loop_radius:.4}): the discount of {} hides its growth from \
             the cost. Use a discount nearer 1",
            cost.discount
        ));
    }
    if !is_minimum(&plant, &cost, &kernel) {
        warnings.push(
            "this gain is a saddle point of the cost, not a minimum: some input lowers the cost without bound. \
             Use a positive definite input weight and a positive semidefinite state weight"
                .into(),
        );
    }

    Ok(LqrResult {
        format_version: FORMAT_VERSION,
        gain,
        kernel,
        residual,
        closed_loop_radius,
        name: model.name.clone(),
        formulation: Formulation::new(plant, model.dt, cost),
        states: model.states.clone(),
        inputs: model.inputs.clone(),
        warnings,
    })
}

/// Whether the cost curves upwards in u: R + γB'P·B ⪰ 0, or R ⪰ 0 in continuous time.
fn is_minimum(plant: &Plant, cost: &Cost, kernel: &Matrix) -> bool {
    match plant.domain {
        Domain::Discrete => {
            (kernel.congruence(&plant.b) * cost.discount + &cost.input_weight).is_positive_semidefinite()
        }
        Domain::Continuous => cost.input_weight.is_positive_semidefinite(),
    }
}
