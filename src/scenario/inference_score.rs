//! An inferred cost against the hidden one.

use super::wiring::Outcome;
use super::{Inference, Transfer};
use crate::actors::{Noise, Protocol, Streams, dispersed};
use crate::control::{Cost, Plant, lqr};
use crate::linalg::Matrix;

pub(super) fn score(outcome: &Outcome, streams: Streams, warnings: &mut Vec<String>) -> Option<Inference> {
    let inferred = outcome.inferred.as_ref()?;
    let (striatum, hidden, learning) = (&inferred.striatum, &outcome.task.cost, &outcome.learning.journal);
    let (cost, measured) = (&striatum.cost, &striatum.memory.first()?.gain.gain);
    if striatum.round == 0 && outcome.stop.is_some() {
        return None;
    }
    let iterations = striatum.kind.iterates().map_or(striatum.round, |steps| steps.len().saturating_sub(1) as u64);
    warnings.extend(inferred.warnings.iter().cloned().chain(striatum.kind.warnings()));
    warnings.extend(striatum.indefinite_warning());

    let plant = learning.intervals.last().map(|interval| &*interval.plant);
    let optimum = plant.and_then(|plant| lqr(plant, hidden).ok());
    let mut answer = striatum.policy.clone().map(|policy| (policy.kernel, policy.gain));
    let misfit = answer.as_ref().map(|(_, gain)| gain.relative_error(measured));
    let both = answer.as_ref().zip(inferred.demonstration.journal.gain.as_ref());
    let gain_error = both.map(|((_, gain), expert)| gain.relative_error(expert));
    let (mut regret, mut excess_cost) = (None, None);
    if let (Protocol::OneFit, Some(plant)) = (striatum.protocol, plant) {
        let regret_of = |gain| optimum.as_ref().map_or(f64::INFINITY, |best| hidden.regret(plant, gain, &best.kernel));
        answer = lqr(plant, cost).ok().map(|solution| (solution.kernel, solution.gain));
        regret = Some(answer.as_ref().map_or(f64::INFINITY, |(_, gain)| regret_of(gain)));
        excess_cost = learning.gain.as_ref().map(regret_of);
    }

    let transfer = (inferred.transfer_change.zip(plant))
        .map(|(change, plant)| transfer(plant, change, streams.stream("transfer", "change"), cost, hidden, measured));
    let mut modes: Vec<_> = striatum.memory.iter().collect();
    modes.sort_by_key(|recollection| recollection.mode);
    let (kernel, gain) = answer.unzip();
    Some(Inference {
        state_weight: cost.state_weight.clone(),
        input_weight: cost.input_weight.clone(),
        discount: cost.discount,
        kernel,
        gain,
        iterations,
        expert_gains: modes.iter().map(|mode| mode.gain.gain.clone()).collect(),
        true_state_weight: hidden.state_weight.clone(),
        true_kernel: optimum.map(|optimum| optimum.kernel),
        regret: transfer.as_ref().map(|transfer| transfer.regret).or(regret),
        transfer,
        iterates: striatum.iterates().unwrap_or_default(),
        misfit,
        gain_error,
        excess_cost,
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
