//! What the hippocampus and the neocortex both ask of their samples: usable columns, and enough excitation to identify the plant.

use super::Cause;
use crate::estimation::{EstimationError, Estimator, GainEstimate, ModelEstimate, Moments, Rows, SIGNIFICANT};
use crate::files::Log;

/// A column with less than this share of its variance to itself is a copy, up to the digits that logs keep.
const DUPLICATE: f64 = 1e-10;
/// The fewest standard errors by which an input's excitation must exceed what sensor noise could fake.
const EXCITED: f64 = 4.0;

/// The moments of `rows`, if the columns and the number of rows can support an answer.
pub(super) fn examine<'a>(log: &Log, rows: Rows<'a>) -> Result<Moments<'a>, Cause> {
    let (found, needed) = (rows.transitions().count(), 2 * (log.states.len() + log.inputs.len() + 1));
    if found < needed {
        return Err(EstimationError::TooFewRows { found, needed }.into());
    }
    let moments = Moments::new(rows, true)?;
    let ([input_spread, state_spread], [_, input_mean, state_mean]) = (moments.spreads(), moments.means());
    let columns = log.states.iter().zip(state_spread.iter().zip(state_mean.flat()));
    let mut columns = columns.chain(log.inputs.iter().zip(input_spread.iter().zip(input_mean.flat())));
    if let Some((name, _)) = columns.find(|(_, (spread, mean))| **spread <= 1e-14 * mean.abs()) {
        return Err(Cause::ConstantColumn(name.clone()));
    }
    if let Some(state) = moments.dependent_state(DUPLICATE) {
        return Err(Cause::DuplicatedState(log.states[state].clone()));
    }
    Ok(moments)
}

/// Refuses an estimate with noise in it from too few rows to tell which noise.
pub(super) fn check_rows(moments: &Moments, is_noisy: bool) -> Result<(), Cause> {
    let (found, needed) = (moments.rows, moments.fewest_noisy_rows());
    if is_noisy && found < needed { Err(EstimationError::TooFewRows { found, needed }.into()) } else { Ok(()) }
}

/// As [`identify`], for a plant that must also leave only noise.
pub(super) fn identify_linear(
    log: &Log,
    moments: &Moments,
    law: Option<&GainEstimate>,
    estimator: Estimator,
) -> Result<ModelEstimate, Cause> {
    let model = identify(log, moments, law, estimator)?;
    if model.p_value < SIGNIFICANT { Err(Cause::NoLinearModel) } else { Ok(model) }
}

/// The plant, if every input has a part of its own whose effect on the states shows. `law` is the gain in the same
/// moments, if that is at hand already.
pub(super) fn identify(
    log: &Log,
    moments: &Moments,
    law: Option<&GainEstimate>,
    estimator: Estimator,
) -> Result<ModelEstimate, Cause> {
    let unexcited = |input: usize| Cause::Unexcited(log.inputs[input].clone());
    if let Some(input) = moments.dependent_input(DUPLICATE) {
        return Err(unexcited(input));
    }
    let model = moments.model(estimator, law).map_err(|error| match error {
        EstimationError::UnexcitedInput(input) => unexcited(input),
        other => other.into(),
    })?;
    check_rows(moments, model.uncertainty.is_some() && estimator == Estimator::Auto)?;
    let shows = |input: usize| {
        let (column, b) = (log.states.len() + input, &model.plant.b);
        let effect = b.block(0..b.rows(), input..input + 1);
        model.excitation_margin[input] > EXCITED
            && model.uncertainty.as_ref().is_none_or(|error| error.column(column).p_value(&effect) < SIGNIFICANT)
    };
    (0..log.inputs.len()).find(|&input| !shows(input)).map_or(Ok(()), |input| Err(unexcited(input)))?;
    Ok(model)
}
