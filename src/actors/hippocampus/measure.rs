//! From the rows of one mode to the expert's gain and the plant that it acted on.

use super::{Demonstration, LeftOut, LogEvidence, PlantSource, Recollection};
use crate::actors::identify::{check_rows, examine, identify_linear};
use crate::actors::{Cause, Refusal};
use crate::control::Plant;
use crate::estimation::{
    AffineLaw, Delay, Estimator, Exclusion, GainEstimate, Moments, Rows, SIGNIFICANT, Selection, TrialTest,
    held_out_error,
};
use crate::files::Log;

/// A law that leaves less than this share of the input is used even if what it leaves is not noise.
const NEARLY_LINEAR: f64 = 0.05;
/// With more clipped rows than this among those used, the fit of the sensor noise goes wrong too.
const MOST_CLIPPED: f64 = 0.06;

/// Every estimator gets the same rows. Only `Auto` fits the noise, and so can tell it from a delay or a misfit.
pub(super) fn measure(shown: &Demonstration, estimator: Estimator) -> Result<Recollection, Refusal> {
    let (log, acted, delay, is_checked) = (&*shown.log, shown.rows(), shown.delay, estimator == Estimator::Auto);
    let given = shown.plant.given();
    let for_rows = given.and_then(|given| given.for_rows.as_ref());

    let selection = Selection::of_law(acted.samples, acted.runs);
    let rows = selection.rows(acted.samples);
    let held = selection.reasons.iter().filter(|&&reason| reason == Some(Exclusion::HeldInput)).count();
    let moving = rows.indices().count();
    if held > 9 * moving && moving < 5 * (log.states.len() + log.inputs.len()) {
        examine(log, acted)?;
        return Err(Cause::OpenLoop("it stands still while the states move").into());
    }
    let moments = examine(log, rows)?;
    let mut estimate = moments.gain(estimator)?;
    check_rows(&moments, is_checked && estimate.uncertainty.is_some())?;
    let mut warnings = Vec::new();
    let mut law = AffineLaw::through(&moments, &estimate.gain);
    let trials = TrialTest::new(&moments, &log.trials, &law, &estimate);
    check_law(&moments, &mut estimate, [rows, acted], delay, is_checked, &mut warnings).map_err(|cause| {
        match (cause, trials) {
            // Residuals that are not noise also make trials look different, so only overwhelming evidence is blamed.
            (Cause::NoLinearLaw(_), Some(test)) if test.p_value < 1e-12 => Cause::DifferentTrials(test.trials),
            (cause, _) => cause,
        }
    })?;
    let on_plant = for_rows.filter(|_| delay == 0).and_then(|plant| moments.gain_on(plant, &estimate));
    // A plant whose residuals are only noise has passed a stricter test than `check_model`.
    let is_confirmed = on_plant.is_some();
    if let Some(better) = on_plant {
        (law, estimate) = (AffineLaw::through(&moments, &better.gain), better);
    }
    warnings.extend(check_clipping(&moments, &mut estimate, rows)?);

    let model = matches!(shown.plant, PlantSource::Demonstration)
        .then(|| identify_linear(log, &moments, Some(&estimate), estimator));
    let model = model.transpose().map_err(|cause| cause.with_gain(&estimate.gain))?;
    let stepping = for_rows.or(model.as_ref().map(|model| &model.plant)).filter(|_| delay == 0);
    if let Some(plant) = stepping.filter(|_| given.is_some() && is_checked && !is_confirmed) {
        warnings.extend(check_model(log, &moments, &estimate, plant));
    }
    warnings.extend(check_sameness(trials, &estimate));
    let evidence = LogEvidence {
        rows: moving,
        offset: law.offset.to_vec(),
        input_error: estimate.uncertainty.as_ref().map_or(0.0, |_| moments.unexplained_input(&estimate.gain)),
        held_out_error: shown.is_reported.then(|| held_out_error(rows, &moments.spreads()[0], estimator)).flatten(),
        logger_noise: estimate.logger_noise().cloned(),
        trials,
        explained_steps: stepping.map(|plant| moments.explained_steps(plant)),
    };
    let (evidence, left_out) = (Some(evidence), stretches(&selection.reasons));
    Ok(Recollection {
        mode: 0,
        gain: estimate,
        model,
        demonstration: Some(shown.clone()),
        evidence,
        left_out,
        warnings,
    })
}

fn stretches(reasons: &[Option<Exclusion>]) -> Vec<LeftOut> {
    let mut end = 0;
    let stretch = |alike: &[Option<Exclusion>]| {
        end += alike.len();
        Some(LeftOut { start: end - alike.len(), end, reason: alike[0]? })
    };
    reasons.chunk_by(PartialEq::eq).filter_map(stretch).collect()
}

/// A warning if the gain is an average of several.
fn check_sameness(trials: Option<TrialTest>, estimate: &GainEstimate) -> Option<String> {
    if let Some(test) = trials.filter(|test| !test.share_one_gain) {
        return Some(format!(
            "the {} trials do not share one gain (p = {:.1e}); the result is for their average. Infer each on its own, \
             or use --modes auto if the plant differs",
            test.trials, test.p_value
        ));
    }
    let changes = "the gain changes along the log; the result is for its average. Use --from and --to, or --modes auto";
    estimate.uncertainty.as_ref().is_some_and(|error| error.drifts()).then(|| changes.to_owned())
}

/// Refuses a gain that is not the expert's law. `kept` are the rows that it was fitted to, out of `all`.
fn check_law(
    moments: &Moments,
    estimate: &mut GainEstimate,
    [kept, all]: [Rows; 2],
    delay: usize,
    looks_for_delay: bool,
    warnings: &mut Vec<String>,
) -> Result<(), Cause> {
    let is_misfit = estimate.p_value < SIGNIFICANT;
    let late = looks_for_delay.then(|| estimate.delay(kept)).flatten().or_else(|| {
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
    let own = identify_linear(log, moments, Some(law), Estimator::Auto).ok()?;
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
