//! The plots of a study.

use indexmap::IndexSet;

use crate::report::plot::{Axis, GREY, Interval, Mark, Plot, colour};
use crate::scenario::Sense;
use crate::study::{Estimate, GroupSummary, MetricSummary, Rate, StudyResult, setting_text};

/// A plot has at most this many rows, and a map as many columns.
const ROWS: usize = 60;

pub(super) fn all(study: &StudyResult) -> Vec<Plot> {
    let mut plots = vec![rates(study, "success", "Trials that converged or completed", |group| Some(group.success))];
    for name in &study.shown {
        if study.sense(name) == Some(Sense::Rate) {
            plots.push(rates(study, name, &format!("Rate of {name}"), |group| match group.metrics.get(name)? {
                MetricSummary::Rate(rate) => Some(*rate),
                MetricSummary::Quantiles { .. } => None,
            }));
        } else {
            plots.push(distributions(study, name));
            plots.extend(differences(study, name));
        }
    }
    plots
}

/// An axis of the first groups, and a caption that says what their labels are.
fn rows<'a>(study: &StudyResult, groups: impl Iterator<Item = &'a GroupSummary>) -> (Axis, String) {
    let mut labels: Vec<String> = groups.map(GroupSummary::label).collect();
    let part =
        if labels.len() > ROWS { format!(" The first {ROWS} of {} groups.", labels.len()) } else { String::new() };
    let keys = if study.keys.is_empty() { String::new() } else { format!(" Rows: {}.", study.keys.join(", ")) };
    labels.truncate(ROWS);
    (Axis::names("", labels), keys + &part)
}

fn interval(row: usize, Estimate { value, low, high }: Estimate) -> Interval {
    Interval { row: row as f64, low, value, high }
}

fn rates(study: &StudyResult, name: &str, title: &str, rate: impl Fn(&GroupSummary) -> Option<Rate>) -> Plot {
    if let Some(map) = map(study, name, title, &rate) {
        return map;
    }
    let (axis, caption) = rows(study, study.groups.iter());
    let intervals = study.groups.iter().take(ROWS).enumerate().filter_map(|(row, group)| {
        rate(group).map(|Rate { value, low, high, .. }| Interval {
            row: row as f64,
            low: 100.0 * low,
            value: 100.0 * value,
            high: 100.0 * high,
        })
    });
    Plot::new(name, title, Axis::linear("share of trials (%)"), axis)
        .with("", GREY, Mark::Rule(0.0))
        .with("", GREY, Mark::Rule(100.0))
        .with("", colour(0), Mark::Intervals(intervals.collect()))
        .caption(format!("With 95% Wilson intervals.{caption}"))
}

/// A rate over the last key and over the others, if the study varies several.
fn map(study: &StudyResult, name: &str, title: &str, rate: impl Fn(&GroupSummary) -> Option<Rate>) -> Option<Plot> {
    let (last, others) = study.keys.split_last().filter(|(_, others)| !others.is_empty())?;
    let (mut columns, mut rows, mut tiles) = (IndexSet::new(), IndexSet::new(), Vec::new());
    for group in &study.groups {
        let mut values: Vec<String> = group.settings.values().map(setting_text).collect();
        let (column, row) = (columns.insert_full(values.pop()?).0, rows.insert_full(values.join(", ")).0);
        tiles.extend(rate(group).filter(|rate| rate.of > 0).map(|rate| (column, row, rate.value)));
    }
    (columns.len().max(rows.len()) <= ROWS).then(|| {
        Plot::new(
            name,
            title,
            Axis::names(last, columns.into_iter().collect()),
            Axis::names("", rows.into_iter().collect()),
        )
        .with("", colour(0), Mark::Tiles(tiles))
        .caption(format!("In percent; darker is more. Rows: {}.", others.join(", ")))
    })
}

fn distributions(study: &StudyResult, name: &str) -> Plot {
    let (mut medians, mut spreads, mut tails) = (Vec::new(), Vec::new(), Vec::new());
    for (row, group) in study.groups.iter().take(ROWS).enumerate() {
        if let Some(&MetricSummary::Quantiles { median, p10, p90, p99, .. }) = group.metrics.get(name) {
            medians.push(interval(row, median));
            spreads.push(Interval { row: row as f64, low: p10.value, value: f64::NAN, high: p90.value });
            tails.push((p99.value, row as f64));
        }
    }
    let values = spreads.iter().flat_map(|spread| [spread.low, spread.high]).chain(tails.iter().map(|tail| tail.0));
    let (axis, caption) = rows(study, study.groups.iter());
    // Scores to be raised are bounded, and their upper tail is of no interest.
    let is_higher = study.sense(name) == Some(Sense::Higher);
    let (scale, tails) =
        if is_higher { (Axis::linear(name), Vec::new()) } else { (Axis::fitting(name, values), tails) };
    Plot::new(name, format!("Distribution of {name}"), scale, axis)
        .with("10th to 90th percentile", GREY, Mark::Intervals(spreads))
        .with("99th", colour(1), Mark::Crosses(tails))
        .with("median, 95% interval", colour(0), Mark::Intervals(medians))
        .caption(format!("An arrow stands for infinity: trials that failed, or too few to bound the median.{caption}"))
}

fn differences(study: &StudyResult, name: &str) -> Option<Plot> {
    let compared = || study.groups.iter().filter(|group| group.comparisons.contains_key(name));
    let difference = |(row, group): (usize, &GroupSummary)| interval(row, group.comparisons[name].difference);
    let intervals: Vec<Interval> = compared().take(ROWS).enumerate().map(difference).collect();
    let better = if study.sense(name) == Some(Sense::Higher) { "Right" } else { "Left" };
    let scale =
        Axis::signed(format!("{name} less the baseline's"), intervals.iter().flat_map(|one| [one.low, one.high]));
    let (axis, caption) = rows(study, compared());
    (!intervals.is_empty()).then(|| {
        Plot::new(format!("{name}-difference"), format!("Paired differences in {name}"), scale, axis)
            .with("", GREY, Mark::Rule(0.0))
            .with("", colour(0), Mark::Intervals(intervals))
            .caption(format!(
                "Medians with 95% intervals, under the same noise. {better} of the line is better.{caption}"
            ))
    })
}
