//! An inferred cost against the hidden one.

use super::result::Scores;
use super::wiring::Outcome;
use super::{Inference, Transfer};
use crate::actors::{Noise, Streams, dispersed};
use crate::control::{Cost, Plant, lqr};
use crate::linalg::Matrix;

pub(super) fn score(outcome: &Outcome, streams: Streams, scores: &mut Scores) -> Option<Inference> {
    let inferred = outcome.inferred.as_ref()?;
    let (striatum, hidden, learning) = (&inferred.striatum, &outcome.task.cost, &outcome.learning.journal);
    let (cost, measured) = (&striatum.cost, &striatum.memory.first()?.gain.gain);
    if striatum.round == 0 && outcome.stop.is_some() {
        return None;
    }
    let iterates = striatum.kind.iterates();
    let iterations = iterates.as_ref().map_or(striatum.round, |iterates| iterates.len().saturating_sub(1) as u64);
    let valid = cost.state_weight.is_positive_semidefinite();
    scores.set("iterations", iterations as f64);
    scores.set("valid", valid);
    scores.set("weight_error", cost.state_weight.relative_error(&hidden.state_weight));
    scores.set("expert_mode_count", striatum.memory.len() as f64);
    scores.warnings.extend(striatum.kind.warnings());
    if !valid && let Ok((eigenvalues, _)) = cost.state_weight.symmetric_eigen() {
        scores.warnings.push(format!(
            "the state weight is indefinite (smallest eigenvalue {:.3}): it is no valid cost, and may have no optimum on another \
             plant. The `constrained` striatum keeps it positive definite",
            eigenvalues[0]
        ));
    }

    let plant = learning.intervals.last().map(|interval| &interval.plant);
    let optimum = plant.and_then(|plant| lqr(plant, hidden).ok());
    let mut answer = striatum.policy.clone().map(|policy| (policy.kernel, policy.gain));
    if let Some((_, gain)) = &answer {
        scores.set("misfit", gain.relative_error(measured));
        scores.set("gain_error", gain.relative_error(&inferred.demonstration.journal.gain));
    } else if let (false, Some(plant), Some(optimum)) = (inferred.has_rounds, plant, &optimum) {
        answer = lqr(plant, cost).ok().map(|solution| (solution.kernel, solution.gain));
        scores.set(
            "regret",
            answer.as_ref().map_or(f64::INFINITY, |(_, gain)| hidden.regret(plant, gain, &optimum.kernel)),
        );
        scores.set("excess_cost", hidden.regret(plant, &learning.gain, &optimum.kernel));
    }

    let transfer = (inferred.transfer_change.zip(plant))
        .map(|(change, plant)| transfer(plant, change, streams.stream("transfer", "change"), cost, hidden, measured));
    if let Some(transfer) = &transfer {
        scores.set("regret", transfer.regret);
        scores.set("copied_regret", transfer.copied_regret);
    }
    let (kernel, gain) = answer.unzip();
    Some(Inference {
        state_weight: cost.state_weight.clone(),
        input_weight: cost.input_weight.clone(),
        discount: cost.discount,
        kernel,
        gain,
        iterations,
        expert_gains: striatum.memory.iter().map(|mode| mode.gain.gain.clone()).collect(),
        true_state_weight: hidden.state_weight.clone(),
        true_kernel: optimum.map(|optimum| optimum.kernel),
        transfer,
        iterates: iterates.or_else(|| striatum.recorded.clone()).unwrap_or_default(),
    })
}

fn transfer(plant: &Plant, change: f64, mut noise: Noise, inferred: &Cost, hidden: &Cost, copied: &Matrix) -> Transfer {
    let changed = dispersed(plant, change, &mut noise);
    let (gain, optimum) = (lqr(&changed, inferred).ok().map(|solution| solution.gain), lqr(&changed, hidden).ok());
    let regret = |gain: &Matrix| {
        optimum.as_ref().map_or(f64::INFINITY, |optimum| hidden.regret(&changed, gain, &optimum.kernel))
    };
    Transfer {
        closed_loop_radius: gain.as_ref().map_or(f64::INFINITY, |gain| changed.closed_loop_radius(gain)),
        regret: gain.as_ref().map_or(f64::INFINITY, regret),
        gain,
        copied_gain: copied.clone(),
        copied_closed_loop_radius: changed.closed_loop_radius(copied),
        copied_regret: regret(copied),
        a: changed.a,
        b: changed.b,
    }
}
