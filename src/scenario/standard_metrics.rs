//! The built-in metrics, which complete the default registry.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Sense::{self, Count, Higher, Lower, Rate};
use super::{Control, Labelling, Layout, Metric, RunResult, Totals};
use crate::actors::{NoSettings, Protocol, Registry};
use crate::clustering::ModeId;

/// A run counts as contained while its peak state is within this factor of the oracle's.
const CONTAINED: f64 = 10.0;

/// A metric that needs no samples: its name, its summary, how it ranks, when it applies, and its value.
#[derive(Clone, Copy)]
struct Standard(&'static str, &'static str, Sense, fn(&Layout) -> bool, fn(&RunResult) -> Option<f64>);

impl Metric for Standard {
    fn sense(&self) -> Sense {
        self.2
    }

    fn applies(&self, run: &Layout) -> bool {
        self.3(run)
    }

    fn needs_samples(&self) -> bool {
        false
    }

    fn value(&self, run: &RunResult) -> Option<f64> {
        self.4(run)
    }
}

#[rustfmt::skip]
const STANDARD: [Standard; 29] = [
    Standard("excess_cost", "regret of the gain learnt on the new plant", Lower,
        |run| infers(run) && has_oracle(run), |run| run.inference.as_ref()?.excess_cost),
    Standard("regret", "regret of the inferred cost's optimum on another plant", Lower,
        |run| run.transfers || infers(run) && has_oracle(run), |run| run.inference.as_ref()?.regret),
    Standard("copied_regret", "regret of the expert's own gain there", Lower,
        |run| run.transfers, |run| Some(run.inference.as_ref()?.transfer.as_ref()?.copied_regret)),
    Standard("weight_error", "distance of the inferred S from the hidden one", Lower,
        infers, |run| run.inference.as_ref().map(|found| found.state_weight.relative_error(&found.true_state_weight))),
    Standard("valid", "whether that S is positive semidefinite", Rate,
        infers, |run| Some(run.inference.as_ref()?.state_weight.is_positive_semidefinite().into())),
    Standard("iterations", "the striatum's steps", Count,
        infers, |run| Some(run.inference.as_ref()?.iterations as f64)),
    Standard("misfit", "distance of the final gain from the expert's measured one", Lower,
        |run| !run.controls(), |run| Some(run.inference.as_ref()?.misfit.unwrap_or(f64::NAN))),
    Standard("expert_mode_count", "the expert's modes that gave a gain", Count,
        |run| run.protocol == Some(Protocol::OneFit), |run| Some(run.inference.as_ref()?.expert_gains.len() as f64)),
    Standard("cost_ratio", "the cost over an oracle's", Lower,
        has_oracle, |run| against_oracle(run, |totals| totals.cost)),
    Standard("peak_ratio", "the largest state over an oracle's", Lower,
        has_oracle, |run| against_oracle(run, |totals| totals.peak)),
    Standard("contained", "whether that is at most 10", Rate,
        has_oracle, |run| Some((against_oracle(run, |totals| totals.peak)? <= CONTAINED).into())),
    Standard("cost", "the mean cost per step", Lower,
        Layout::controls, |run| run.control.as_ref().map(|control| control.totals.cost / control.steps as f64)),
    Standard("peak", "the largest state", Lower,
        |run| run.controls() && run.modes == 0, |run| Some(run.control.as_ref()?.totals.peak)),
    Standard("tracking_error", "the distance from the reference, over its size", Lower,
        |run| run.tracks, |run| Some(run.control.as_ref()?.totals.tracking_error)),
    Standard("gain_error", "distance of the gain from the expert's, or from the optimum", Lower,
        |run| run.modes > 0, gain_error),
    Standard("ari", "adjusted Rand index of the labels as given", Higher,
        has_oracle, |run| modes(run).map(|modes| modes.truth.adjusted_rand_index(&modes.live))),
    Standard("hindsight_ari", "the same after resets and merges", Higher,
        has_oracle, |run| modes(run).map(|modes| modes.truth.adjusted_rand_index(&modes.hindsight))),
    Standard("right_mode_count", "whether as many modes were found as visited", Rate,
        has_oracle, |run| modes(run).map(|modes| (modes.truth.modes().len() == modes.hindsight.modes().len()).into())),
    Standard("mode_count", "the modes found in hindsight", Count,
        Layout::controls, |run| Some(run.control.as_ref()?.mode_count as f64)),
    Standard("resets", "the clusterer's resets", Count,
        Layout::controls, |run| Some(modes(run)?.resets.len() as f64)),
    Standard("recall_steps", "the most steps that a returning mode took to get its label", Lower,
        |run| has_oracle(run) && run.modes > 1, |run| Some(slowest_recall(modes(run)?) as f64)),
    in_mode::<0>("gain_error_mode_0"), in_mode::<1>("gain_error_mode_1"), in_mode::<2>("gain_error_mode_2"),
    in_mode::<3>("gain_error_mode_3"), in_mode::<4>("gain_error_mode_4"), in_mode::<5>("gain_error_mode_5"),
    in_mode::<6>("gain_error_mode_6"), in_mode::<7>("gain_error_mode_7"),
];

/// Per-mode errors are given for plants with 2 to 8 modes.
const fn in_mode<const MODE: ModeId>(name: &'static str) -> Standard {
    let applies = |run: &Layout| has_oracle(run) && (2.max(MODE as usize + 1)..=8).contains(&run.modes);
    Standard(name, "`gain_error` in that mode", Lower, applies, |run| last_error(run.control.as_ref()?, MODE))
}

impl Default for Registry {
    fn default() -> Self {
        static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
            let mut registry = Registry::of_roles();
            for metric @ Standard(name, summary, ..) in STANDARD {
                registry.register::<dyn Metric, NoSettings>(name, summary, move |_, _| Ok(Box::new(metric)));
            }
            registry
        });
        BUILT_IN.clone()
    }
}

fn infers(run: &Layout) -> bool {
    run.protocol.is_some()
}

fn has_oracle(run: &Layout) -> bool {
    run.controls() && run.modes > 0
}

fn modes(run: &RunResult) -> Option<&Labelling> {
    Some(&run.control.as_ref()?.modes)
}

fn against_oracle(run: &RunResult, total: fn(&Totals) -> f64) -> Option<f64> {
    let Control { totals, oracle, .. } = run.control.as_ref()?;
    let (ours, best) = (total(totals), oracle.as_ref().map_or(f64::NAN, total));
    Some(if ours == best { 1.0 } else { ours / best })
}

/// The gain's error at the end of a mode's last interval.
fn last_error(control: &Control, mode: ModeId) -> Option<f64> {
    control.intervals.iter().rfind(|interval| interval.mode == mode)?.gain_error
}

fn gain_error(run: &RunResult) -> Option<f64> {
    let Some(control) = &run.control else { return run.inference.as_ref()?.gain_error };
    control.modes.truth.modes().into_iter().filter_map(|mode| last_error(control, mode)).reduce(f64::max)
}

/// The most steps that a returning mode took to get back the label under which it was longest known.
fn slowest_recall(Labelling { truth, live: found, .. }: &Labelling) -> u64 {
    let mut tallies: BTreeMap<Option<ModeId>, BTreeMap<Option<ModeId>, u64>> = BTreeMap::new();
    let mut slowest = 0;
    for visit in truth.stretches() {
        let (tally, stretches) = (tallies.entry(visit.mode).or_default(), || found.within(visit.start, visit.end));
        if let Some((known, _)) = tally.iter().max_by_key(|(_, steps)| **steps) {
            let recalled =
                stretches().find(|stretch| stretch.mode == *known).map_or(visit.end, |stretch| stretch.start + 1);
            slowest = slowest.max(recalled - visit.start);
        }
        stretches().for_each(|stretch| *tally.entry(stretch.mode).or_default() += stretch.end - stretch.start);
    }
    slowest
}
