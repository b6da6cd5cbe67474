//! From rows to statistics per group.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::manifest::Manifest;
use super::{Estimate, Rate, Shard, Trials};
use crate::files::FORMAT_VERSION;
use crate::runtime::Status;
use crate::scenario::{MetricInfo, Sense};

const WORST_LISTED: usize = 5;

/// The result of a study, as `limbic montecarlo --json` prints it. All intervals are at 95%.
#[derive(Debug, Clone, Serialize)]
pub struct StudyResult {
    /// The version of this layout.
    pub format_version: u32,
    /// The version of limbic that ran the first trial.
    pub limbic_version: String,
    /// Any others that ran trials; the folder's `study.json` says which.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_versions: Vec<String>,
    /// The study's file or name.
    pub study: String,
    /// What its file says that it is.
    pub description: String,
    /// Its seed.
    pub seed: u64,
    /// The part of it that this is.
    pub shard: Shard,
    /// The replicates per group, over all shards.
    pub replicates: u64,
    /// The number of rows.
    pub trials: u64,
    /// The varied keys.
    pub keys: Vec<String>,
    /// Every metric.
    pub metrics: Vec<MetricInfo>,
    /// The metrics that the study wants shown; the first ranks the worst trials.
    pub shown: Vec<String>,
    /// One per case and point of the grid.
    pub groups: Vec<GroupSummary>,
    /// The worst trials by the first metric shown, from as many groups as there is room for.
    pub worst: Vec<WorstTrial>,
    /// What the user should know.
    pub warnings: Vec<String>,
    /// Every row, with one column per entry of `metrics`.
    #[serde(skip)]
    pub rows: Trials,
}

/// The statistics of one group. No trial is left out of them.
#[derive(Debug, Clone, Serialize)]
pub struct GroupSummary {
    /// The value of each varied key.
    pub settings: IndexMap<String, Value>,
    /// Its trials.
    pub trials: u64,
    /// How many ended in each status.
    pub statuses: IndexMap<&'static str, u64>,
    /// How many converged or completed.
    pub success: Rate,
    /// Per metric.
    pub metrics: IndexMap<String, MetricSummary>,
    /// The position of the group that it is compared with, if the study has a baseline and this is not it.
    pub baseline: Option<usize>,
    /// Per metric other than a count, against that group, replicate by replicate.
    pub comparisons: IndexMap<String, Comparison>,
}

/// One metric over one group.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum MetricSummary {
    /// For a yes-or-no metric.
    Rate(Rate),
    /// For any other.
    Quantiles {
        /// The median.
        median: Estimate,
        /// The 10th percentile.
        p10: Estimate,
        /// The 90th percentile.
        p90: Estimate,
        /// The 99th percentile.
        p99: Estimate,
        /// The mean; infinite if any trial is.
        mean: f64,
    },
}

/// A group against its baseline, under the same noise.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Comparison {
    /// The replicates in which it is better.
    pub wins: u64,
    /// Those in which the two agree to rounding, or both fail.
    pub ties: u64,
    /// Those in which it is worse.
    pub losses: u64,
    /// The wins among the replicates that are no tie.
    pub win_rate: Rate,
    /// The median of its value less the baseline's.
    pub difference: Estimate,
}

/// A trial that deserves a look.
#[derive(Debug, Clone, Serialize)]
pub struct WorstTrial {
    /// Its number.
    pub trial: u64,
    /// The position of its group.
    pub group: usize,
    /// How it ended.
    pub status: Status,
    /// Its value of the first metric shown.
    pub value: f64,
    /// The shell command that reruns it with traces.
    pub replay: String,
}

impl StudyResult {
    pub(super) fn of(manifest: &Manifest, rows: Trials, replay_arguments: Vec<String>) -> Self {
        let (design, presentation) = (&manifest.design, &manifest.presentation);
        let others = manifest.versions().into_iter().filter(|version| *version != manifest.limbic_version);
        let mut result = Self {
            format_version: FORMAT_VERSION,
            limbic_version: manifest.limbic_version.clone(),
            other_versions: others.map(str::to_owned).collect(),
            study: presentation.name.clone(),
            description: presentation.description.clone(),
            seed: design.seed,
            shard: manifest.shard,
            replicates: manifest.replicates,
            trials: rows.statuses.len() as u64,
            keys: design.keys.clone(),
            metrics: design.metrics.clone(),
            shown: presentation.shown.clone(),
            groups: (0..design.groups.len()).map(|group| summarise(manifest, &rows, group)).collect(),
            worst: Vec::new(),
            warnings: Vec::new(),
            rows,
        };
        result.worst = result.worst_trials(&replay_arguments);
        if manifest.shard.count > 1 {
            result.warnings.push(format!(
                "these are the statistics of shard {} alone; `limbic merge` joins the shards",
                manifest.shard
            ));
        }
        result
    }

    fn worst_trials(&self, replay_arguments: &[String]) -> Vec<WorstTrial> {
        let Some(index) =
            self.metrics.iter().position(|metric| self.shown.first().is_some_and(|first| *first == metric.name))
        else {
            return Vec::new();
        };
        let (values, groups) = (&self.rows.metrics[index], self.groups.len());
        let sign = if matches!(self.metrics[index].sense, Sense::Higher | Sense::Rate) { -1.0 } else { 1.0 };
        let badness = |row: usize| ((sign * values[row]).max(f64::NEG_INFINITY), !self.rows.statuses[row].is_success());
        let keep_worst = |rows: &mut dyn Iterator<Item = usize>, count: usize| {
            let mut worst: Vec<usize> = Vec::new();
            for row in rows {
                worst.insert(worst.partition_point(|&other| badness(other) >= badness(row)), row);
                worst.truncate(count);
            }
            worst
        };
        // A share for each group, or one that always fails would hide the others' odd trials.
        let of_group = |group| keep_worst(&mut (group..values.len()).step_by(groups), WORST_LISTED.div_ceil(groups));
        let worst = keep_worst(&mut (0..groups).flat_map(of_group), WORST_LISTED);
        let quoted = replay_arguments
            .iter()
            .map(|argument| shlex::try_quote(argument).unwrap_or_default())
            .collect::<Vec<_>>()
            .join(" ");
        let describe = |row: usize| {
            let trial = self.shard.trial(row as u64, groups as u64);
            let replay = format!("limbic replay {quoted} --trial {trial}");
            WorstTrial { trial, group: row % groups, status: self.rows.statuses[row], value: values[row], replay }
        };
        worst.into_iter().map(describe).collect()
    }
}

fn summarise(manifest: &Manifest, rows: &Trials, group: usize) -> GroupSummary {
    let (design, stride) = (&manifest.design, manifest.design.groups.len());
    let statuses = || rows.statuses.iter().skip(group).step_by(stride);
    let column = |metric: usize, group: usize| rows.metrics[metric].iter().skip(group).step_by(stride).copied();

    let mut wanted = design.groups[group].values.clone();
    manifest.presentation.baseline.iter().for_each(|(key, value)| wanted[*key] = value.clone());
    let baseline = (wanted != design.groups[group].values)
        .then(|| design.groups.iter().position(|other| other.values == wanted))
        .flatten();

    let metrics = design.metrics.iter().enumerate();
    let compared = metrics.clone().filter(|(_, metric)| metric.sense != Sense::Count).filter_map(|(index, metric)| {
        Some((metric.name.to_string(), compare(column(index, group).zip(column(index, baseline?)), metric.sense)?))
    });
    GroupSummary {
        settings: design.keys.iter().cloned().zip(design.groups[group].values.iter().cloned()).collect(),
        trials: statuses().count() as u64,
        statuses: Status::ALL
            .into_iter()
            .map(|status| (status.name(), statuses().filter(|&&other| other == status).count() as u64))
            .collect(),
        success: Rate::new(statuses().filter(|status| status.is_success()).count(), statuses().count()),
        metrics: metrics
            .filter_map(|(index, metric)| {
                Some((metric.name.to_string(), describe(column(index, group), metric.sense)?))
            })
            .collect(),
        baseline,
        comparisons: compared.collect(),
    }
}

/// `None` if no trial has the metric.
fn sorted(values: impl Iterator<Item = f64>) -> Option<Vec<f64>> {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f64::total_cmp);
    (!values.is_empty()).then_some(values)
}

fn describe(values: impl Iterator<Item = f64>, sense: Sense) -> Option<MetricSummary> {
    let values = sorted(values)?;
    if sense == Sense::Rate {
        return Some(MetricSummary::Rate(Rate::new(
            values.iter().filter(|&&value| value != 0.0).count(),
            values.len(),
        )));
    }
    let [median, p10, p90, p99] = [0.5, 0.1, 0.9, 0.99].map(|level| Estimate::quantile(&values, level));
    Some(MetricSummary::Quantiles { median, p10, p90, p99, mean: values.iter().sum::<f64>() / values.len() as f64 })
}

fn compare(pairs: impl Iterator<Item = (f64, f64)>, sense: Sense) -> Option<Comparison> {
    let is_tie =
        |ours: f64, theirs: f64| ours == theirs || (ours - theirs).abs() <= 1e-9 * ours.abs().min(theirs.abs());
    let differences = sorted(pairs.map(|(ours, theirs)| if is_tie(ours, theirs) { 0.0 } else { ours - theirs }))?;
    let (lower, higher) =
        (differences.iter().filter(|&&d| d < 0.0).count(), differences.iter().filter(|&&d| d > 0.0).count());
    let (wins, losses) = if sense == Sense::Lower { (lower, higher) } else { (higher, lower) };
    Some(Comparison {
        wins: wins as u64,
        ties: (differences.len() - wins - losses) as u64,
        losses: losses as u64,
        win_rate: Rate::new(wins, wins + losses),
        difference: Estimate::quantile(&differences, 0.5),
    })
}
