//! The built-in striatums.

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::{Evidence, Striatum};
use crate::actors::{Cause, Proposal, Registry};
use crate::control::Cost;
use crate::files::InputError;
use crate::inverse::{CostFit, FitOptions, GradientRule, GradientStep, InputWeight, Structure, fit_cost};
use crate::linalg::Matrix;
use crate::runtime::Fault;

pub(in crate::actors) fn register(registry: &mut Registry) {
    let summary = "fits the positive definite S whose gains are nearest the expert's";
    registry.register::<dyn Striatum, ConstrainedSettings>("constrained", summary, |settings, context| {
        if let Structure::Pattern(pairs) = &settings.structure {
            let expected = format!("pairs of states from 0 to {}", context.states - 1);
            context.require(pairs.iter().all(|&(i, j)| i.max(j) < context.states), "structure", &expected)?;
        }
        let options = FitOptions { structure: settings.structure.clone(), ..FitOptions::default() };
        options.check(context.states, context.inputs).map_err(|fault| context.error("structure", fault.to_string()))?;
        context.require_state()?;
        Ok(Box::new(Constrained { structure: settings.structure.clone(), fit: None }))
    });
    registry.register::<dyn Striatum, Gradient>(
        "gradient",
        "the first paper's steps on the kernel; S may end indefinite",
        |settings, context| {
            context.require(settings.rate > 0.0, "rate", "a step size over 0")?;
            context.require(settings.tolerance > 0.0, "tolerance", "a distance over 0")?;
            Ok(Box::new(*settings))
        },
    );
}

#[derive(Default, Serialize, Deserialize)]
struct ConstrainedSettings {
    structure: Structure,
}

struct Constrained {
    structure: Structure,
    fit: Option<CostFit>,
}

impl Striatum for Constrained {
    fn revise(&mut self, evidence: Evidence<'_>) -> Result<Option<Proposal>, Fault> {
        if self.fit.is_some() {
            return Ok(None);
        }
        let (observations, start) = (evidence.observations(), &evidence.cost.state_weight);
        let options = FitOptions {
            structure: self.structure.clone(),
            input_weight: evidence.input_weight.clone(),
            // The fit takes only the shape of its start, and s·I states none.
            start: (*start != Matrix::identity(start.rows()) * start[(0, 0)]).then(|| start.clone()),
            discount: evidence.cost.discount,
        };
        let fit =
            fit_cost(&observations, &options).map_err(|error| Cause::from(error).with_gain(&observations[0].gain))?;
        let fit = self.fit.insert(fit);
        for (iteration, step) in fit.history.iter().enumerate() {
            debug!(target: "limbic::striatum", iteration, misfit = step.misfit, state_weight = ?step.state_weight, "the fit moved");
        }
        Ok(Some(Proposal { cost: fit.cost.clone(), guess: Some(fit.solutions[0].gain.clone()) }))
    }

    fn needs_policy(&self) -> bool {
        false
    }

    fn fit(&self) -> Option<&CostFit> {
        self.fit.as_ref()
    }

    fn warnings(&self) -> Vec<String> {
        // A gain has an entry for every diagonal weight, so only richer structures are worth the search.
        let fit = self.fit.as_ref().filter(|_| matches!(self.structure, Structure::Full | Structure::Pattern(_)));
        let Some(Ok(assessment)) = fit.map(CostFit::assess) else { return Vec::new() };
        let free = assessment.free_directions.len();
        let warning = || {
            format!("the gains leave {free} directions of the state weight free; along them it stays near its start")
        };
        (free > 0).then(warning).into_iter().collect()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Gradient {
    rule: GradientRule,
    rate: f64,
    incremental: bool,
    /// It stops when ‖K̂e − K‖ is under this.
    tolerance: f64,
}

impl Default for Gradient {
    fn default() -> Self {
        Self { rule: GradientRule::default(), rate: 0.9, incremental: true, tolerance: 1e-4 }
    }
}

impl Striatum for Gradient {
    fn revise(
        &mut self,
        Evidence { cost, input_weight, memory, neocortex, .. }: Evidence<'_>,
    ) -> Result<Option<Proposal>, Fault> {
        if matches!(input_weight, InputWeight::Diagonal | InputWeight::Full) {
            return Err(
                InputError::new("`input_weight=`", "the `gradient` striatum can't fit R; give its value").into()
            );
        }
        let ([expert], Some((model, policy))) = (memory, neocortex) else {
            return Err(Fault::failed(format!("it follows one gain, and the clusterer found {} modes", memory.len())));
        };
        if expert.gain.gain.distance(&policy.gain) < self.tolerance {
            return Ok(None);
        }
        let step = GradientStep { rule: self.rule, rate: self.rate, incremental: self.incremental };
        let update =
            step.apply(&model.plant, cost, &policy.kernel, &policy.gain, &expert.gain.gain).map_err(Fault::diverged)?;
        let cost =
            Cost { discount: cost.discount, ..Cost::undiscounted(update.state_weight, cost.input_weight.clone()) };
        Ok(Some(Proposal { cost, guess: Some(update.gain) }))
    }
}
