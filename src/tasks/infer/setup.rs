//! The log, the model and the options of `infer`, checked against each other.

use super::{InferOptions, MAX_DELAY, MAX_LOG_COLUMNS};
use crate::actors::GivenPlant;
use crate::control::Domain;
use crate::files::{InputError, Log, Model, Problem, is_reordered};
use crate::inverse::{FitOptions, InputWeight, Structure};

pub(super) struct Setup {
    pub given: Option<GivenPlant>,
    pub fit: FitOptions,
    pub dt: Option<f64>,

    pub delay: usize,
    pub states: Vec<String>,
    pub inputs: Vec<String>,
    pub warnings: Vec<String>,
}

impl Setup {
    pub fn new(log: Option<&Log>, model: Option<&Model>, options: &InferOptions) -> Result<Self, InputError> {
        let (states, inputs) = names(log, model)?;
        if log.is_none() && (options.modes || options.delay > 0) {
            return Err(InputError::new(if options.modes { "`modes=`" } else { "`delay=`" }, "needs a log"));
        }
        if options.delay > MAX_DELAY {
            return Err(InputError::new("`delay=`", Problem::TooLarge { what: "steps", limit: MAX_DELAY as u64 }));
        }
        let dt = model.and_then(|model| model.dt).or(log.and_then(|log| log.dt));
        let given = model.map(|model| given_plant(model, dt, options)).transpose()?;
        if options.expert == Some(Domain::Continuous)
            && model.is_none_or(|model| model.plant.domain == Domain::Discrete)
        {
            return Err(InputError::new("`expert=`", "a continuous expert needs a model with time = \"continuous\""));
        }
        let weights = model.map(|model| model.weights.clone()).unwrap_or_default();
        let mut warnings = [log.map(|log| &log.warnings[..]), model.map(|model| &model.warnings[..])]
            .map(Option::unwrap_or_default)
            .concat();
        if weights.cross_weight.is_some_and(|cross| cross.norm() > 0.0) {
            warnings.push("the model file's cross weight is not used: the fitted cost has none".into());
        }
        if log.is_some_and(|log| log.dt.is_none()) && dt.is_some() {
            warnings.push(
                "the log has no time column, so its step is taken to be the model's; give --dt to have it checked"
                    .into(),
            );
        }
        let fit = FitOptions {
            structure: structure(options, &states)?,
            input_weight: options
                .input_weight
                .clone()
                .or(weights.input_weight.map(InputWeight::Given))
                .unwrap_or_default(),
            start: None,
            discount: options.discount.or(weights.discount).unwrap_or(1.0),
        };
        fit.check(states.len(), inputs.len()).map_err(|fault| InputError::new("the cost to fit", fault.to_string()))?;
        Ok(Self { given, fit, dt, delay: options.delay, states, inputs, warnings })
    }
}

/// Refuses a log without inputs, or past the limit on columns.
pub(crate) fn check_size(log: &Log) -> Result<(), InputError> {
    if log.inputs.is_empty() {
        return Err(InputError::new("`inputs=`", "say which columns are the inputs"));
    }
    if log.states.len() + log.inputs.len() > MAX_LOG_COLUMNS {
        let problem = Problem::TooLarge { what: "states and inputs in a log", limit: MAX_LOG_COLUMNS as u64 };
        return Err(InputError::new("`states=`", problem));
    }
    Ok(())
}

/// The names of the states and of the inputs, once the log and the model agree on them and on the step.
fn names(log: Option<&Log>, model: Option<&Model>) -> Result<(Vec<String>, Vec<String>), InputError> {
    let Some(log) = log else {
        let model = model.ok_or_else(|| InputError::new("LOG", "expected a log, or `model=` with a `gain`"))?;
        let numbered = |letter: char, count: usize| (1..=count).map(|number| format!("{letter}{number}")).collect();
        return Ok((
            model.states.clone().unwrap_or_else(|| numbered('x', model.plant.states())),
            model.inputs.clone().unwrap_or_else(|| numbered('u', model.plant.inputs())),
        ));
    };
    check_size(log)?;
    if let Some(model) = model {
        log.check_step(model.dt, &model.origin)?;
        let (n, m) = model.plant.b.shape();
        for (key, logged, own, count) in
            [("states", &log.states, &model.states, n), ("inputs", &log.inputs, &model.inputs, m)]
        {
            let fault = |problem: String| {
                Err(InputError::new(&model.origin, format!("{problem}, but the log's are {}", logged.join(", "))))
            };
            if logged.len() != count {
                return fault(format!("the model has {count} {key}"));
            }
            if let Some(own) = own.as_ref().filter(|own| is_reordered(own, logged)) {
                return fault(format!("the model's {key} are in the order {}", own.join(", ")));
            }
        }
    }
    Ok((log.states.clone(), log.inputs.clone()))
}

fn given_plant(model: &Model, dt: Option<f64>, options: &InferOptions) -> Result<GivenPlant, InputError> {
    let sampled = Model { dt, ..model.clone() }.sampled_plant()?;
    let for_rows = (sampled.domain == Domain::Discrete).then_some(sampled);
    let needs_step = |option| {
        InputError::new(
            option,
            "needs a step to sample the continuous model at: give `dt=`, a time column, or `dt` in the model",
        )
    };
    if options.delay > 0 && for_rows.is_none() {
        return Err(needs_step("`delay=`"));
    }
    let for_expert = match (model.plant.domain, options.expert) {
        (Domain::Continuous, None) => {
            let problem = "the model is continuous, so say in which time the expert optimised: `expert=continuous` or \
                           `expert=discrete`. Both can fit perfectly, with different weights";
            return Err(InputError::new(&model.origin, problem));
        }
        (Domain::Continuous, Some(Domain::Discrete)) => {
            for_rows.clone().ok_or_else(|| needs_step("`expert=discrete`"))?
        }
        _ => model.plant.clone(),
    };
    Ok(GivenPlant { for_expert, for_rows })
}

fn structure(options: &InferOptions, states: &[String]) -> Result<Structure, InputError> {
    if options.pattern.is_empty() {
        return Ok(options.structure.clone());
    }
    let fault = |problem: Problem| InputError::new("`pattern=`", problem);
    if options.structure != Structure::Diagonal {
        return Err(fault("adds entries to a diagonal structure, and goes with no other".into()));
    }
    let index = |name: &str| {
        let unknown = || fault(Problem::Unknown { what: "state", name: name.trim().into(), known: states.to_vec() });
        states.iter().position(|state| state == name.trim()).ok_or_else(unknown)
    };
    let pair = |item: &String| {
        let malformed = || fault(format!("expected two states with a colon between them, found `{item}`").into());
        let (first, second) = item.split_once(':').ok_or_else(malformed)?;
        Ok((index(first)?, index(second)?))
    };
    options.pattern.iter().map(pair).collect::<Result<_, _>>().map(Structure::Pattern)
}
