//! From the rows of one mode to the expert's gain and the plant that it acted on.

use std::ops::Range;

use super::identify::{check_rows, examine, identify};
use super::{Cause, Refusal};
use crate::control::Plant;
use crate::estimation::{
    AffineLaw, Delay, Exclusion, GainEstimate, ModelEstimate, Moments, Rows, SIGNIFICANT, Samples, Selection,
    TrialTest, held_out_error, predicted,
};
use crate::files::Log;
use crate::inverse::Observation;

/// A law that leaves less than this share of the input is used even if what it leaves is not noise.
const NEARLY_LINEAR: f64 = 0.05;
/// With more clipped rows than this among those used, the fit of the sensor noise goes wrong too.
const MOST_CLIPPED: f64 = 0.06;

/// The plant that the user gave.
#[derive(Clone)]
pub(super) struct GivenPlant {
    /// In the expert's time domain.
    pub for_expert: Plant,
    /// From row to row; `None` for a continuous plant and a log without a step.
    pub for_rows: Option<Plant>,
}

/// What the rows of one mode show.
pub(super) struct Measurement {
    pub observation: Observation,
    pub estimate: GainEstimate,
    pub law: AffineLaw,
    pub rows: usize,
    pub reasons: Vec<Option<Exclusion>>,
    /// The states that the expert acted on, where a delay makes them differ from the logged ones.
    pub predicted: Option<Samples>,
    pub input_error: f64,
    pub held_out_error: Option<f64>,
    pub trials: Option<TrialTest>,
    pub explained_steps: Option<Vec<f64>>,
    pub warnings: Vec<String>,
}

pub(super) fn measure(
    log: &Log,
    runs: &[Range<usize>],
    given: Option<&GivenPlant>,
    delay: usize,
) -> Result<Measurement, Refusal> {
    let logged = Rows { samples: &log.samples, runs, kept: None };
    let for_rows = given.and_then(|given| given.for_rows.as_ref());
    // The prediction over a delay needs the plant first.
    let early_model = (delay > 0 && given.is_none())
        .then(|| examine(log, logged).and_then(|(moments, law)| identify_linear(log, &moments, &law)))
        .transpose()?;
    let predictor = early_model.as_ref().map(|model| &model.plant).or(for_rows).filter(|_| delay > 0);
    let predicted = predictor.map(|plant| predicted(logged, plant, delay));
    let acted = predicted.as_ref().map_or(logged, Rows::from);

    let selection = Selection::of_law(acted.samples, acted.runs);
    let rows = selection.rows(acted.samples);
    let held = selection.reasons.iter().filter(|&&reason| reason == Some(Exclusion::HeldInput)).count();
    let moving = rows.indices().count();
    if held > 9 * moving && moving < 5 * (log.states.len() + log.inputs.len()) {
        examine(log, logged)?;
        return Err(Cause::OpenLoop("it stands still while the states move").into());
    }
    let (moments, mut estimate) = examine(log, rows)?;
    check_rows(&moments, estimate.uncertainty.is_some())?;
    let mut warnings = Vec::new();
    let mut law = AffineLaw::through(&moments, &estimate.gain);
    let trials = TrialTest::new(&moments, &log.trials, &law, &estimate);
    check_law(&moments, &mut estimate, [rows, acted], delay, &mut warnings).map_err(|cause| match (cause, trials) {
        // Residuals that are not noise also make trials look different, so only overwhelming evidence is blamed.
        (Cause::NoLinearLaw(_), Some(test)) if test.p_value < 1e-12 => Cause::DifferentTrials(test.trials),
        (cause, _) => cause,
    })?;
    let on_plant = for_rows.filter(|_| delay == 0).and_then(|plant| moments.gain_on(plant, &estimate));
    // A plant whose residuals are only noise has passed a stricter test than `check_model`.
    let is_confirmed = on_plant.is_some();
    if let Some(better) = on_plant {
        (law, estimate) = (AffineLaw::through(&moments, &better.gain), better);
    }
    warnings.extend(check_clipping(&moments, &mut estimate, rows)?);

    let (plant, plant_uncertainty) = match (given, early_model) {
        (Some(given), _) => (given.for_expert.clone(), None),
        (None, Some(model)) => {
            estimate.add_prediction_error(logged, &model, delay)?;
            (model.plant, model.uncertainty)
        }
        (None, None) => {
            let model = identify_linear(log, &moments, &estimate).map_err(|cause| cause.with_gain(&estimate.gain))?;
            (model.plant, model.uncertainty)
        }
    };
    let stepping = if given.is_some() { for_rows } else { Some(&plant) }.filter(|_| delay == 0);
    if let Some(plant) = stepping.filter(|_| given.is_some() && !is_confirmed) {
        warnings.extend(check_model(log, &moments, &estimate, plant));
    }
    Ok(Measurement {
        rows: rows.indices().count(),
        input_error: estimate.uncertainty.as_ref().map_or(0.0, |_| moments.unexplained_input(&estimate.gain)),
        held_out_error: held_out_error(rows, &moments.spreads()[0]),
        trials,
        explained_steps: stepping.map(|plant| moments.explained_steps(plant)),
        observation: Observation {
            plant,
            gain: estimate.gain.clone(),
            gain_uncertainty: estimate.uncertainty.clone(),
            plant_uncertainty,
        },
        estimate,
        law,
        reasons: selection.reasons,
        predicted,
        warnings,
    })
}

fn identify_linear(log: &Log, moments: &Moments, law: &GainEstimate) -> Result<ModelEstimate, Cause> {
    let model = identify(log, moments, law)?;
    if model.p_value < SIGNIFICANT { Err(Cause::NoLinearModel) } else { Ok(model) }
}

/// Refuses a gain that is not the expert's law. `kept` are the rows that it was fitted to, out of `all`.
fn check_law(
    moments: &Moments,
    estimate: &mut GainEstimate,
    [kept, all]: [Rows; 2],
    delay: usize,
    warnings: &mut Vec<String>,
) -> Result<(), Cause> {
    let is_misfit = estimate.p_value < SIGNIFICANT;
    let late = estimate.delay(kept).or_else(|| {
        // Without noise, a delayed law soon equals another law without delay, which the later rows then agree on.
        // A short search uses the early rows, which show it.
        let is_partial = moments.rows < all.transitions().count();
        let exact = |longest| Delay::find(all, longest, 0.0).filter(|late| late.is_exact);
        [4, Delay::LONGEST].into_iter().filter(|_| is_partial).find_map(exact)
    });
    if let Some(late) = late {
        return Err(if delay == 0 { Cause::Delay(late.steps) } else { Cause::WrongDelay(delay) });
    }
    if is_misfit {
        let unexplained = moments.unexplained_input(&estimate.gain);
        if unexplained > NEARLY_LINEAR {
            return Err(if delay == 0 { Cause::NoLinearLaw(unexplained) } else { Cause::WrongDelay(delay) });
        }
        estimate.allow_any_residual(moments.rows);
        warnings.push(format!(
            "what the gain leaves of the input ({:.2}%) is not noise, but follows the earlier rows; the intervals are \
             widened to the most that it could shift the gain",
            100.0 * unexplained
        ));
    } else if estimate.uncertainty.as_ref().is_some_and(|error| error.p_value(&estimate.gain) > SIGNIFICANT) {
        return Err(Cause::OpenLoop("it does not depend on the states by more than chance"));
    }
    Ok(())
}

/// Refuses a gain that clipped rows among `rows` have spoilt. If they are few, it widens the error and warns.
fn check_clipping(moments: &Moments, estimate: &mut GainEstimate, rows: Rows) -> Result<Option<String>, Cause> {
    // A law that fits closely is not blurred; its input repeats an extreme by coming to rest there.
    let is_blurred = moments.unexplained_input(&estimate.gain) > NEARLY_LINEAR;
    let Some(share) = is_blurred.then(|| estimate.allow_for_clipping(rows)).flatten() else { return Ok(None) };
    if share > MOST_CLIPPED {
        return Err(Cause::HiddenClipping(share));
    }
    Ok(Some(format!(
        "the input is at a limit in {:.0}% of the rows used, which the logger's noise keeps from being left out. \
         That shrinks the gain by about as much, and the intervals are widened for it; record with less clipping",
        100.0 * share
    )))
}

/// A warning if the log identifies a plant, and it is clearly not the given one.
fn check_model(log: &Log, moments: &Moments, law: &GainEstimate, given: &Plant) -> Option<String> {
    let own = identify_linear(log, moments, law).ok()?;
    let difference = given.theta() - own.plant.theta();
    let [input_spread, state_spread] = moments.spreads();
    let spread = |j: usize| state_spread.get(j).copied().unwrap_or_else(|| input_spread[j - state_spread.len()]);
    let size = |theta: &crate::linalg::Matrix| theta.scaled(|i| spread(i).recip(), spread).norm();
    let share = size(&difference) / size(&own.plant.theta().plus_identity(-1.0));
    let is_clear = own.uncertainty.is_none_or(|error| error.p_value(&difference) < SIGNIFICANT * SIGNIFICANT);
    (is_clear && share > 0.01).then(|| {
        format!(
            "the log contradicts the model: the plant that it shows differs by {:.0}% in how the states step. The \
             intervals take the model as exact; leave out --model to use the log's own. Sensor noises that are \
             weakly correlated with each other can have the same effect, and bias the gain",
            100.0 * share
        )
    })
}
