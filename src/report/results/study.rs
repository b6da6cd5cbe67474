//! `limbic montecarlo` and `limbic merge`.

use super::study_plots;
use crate::report::page::{Describe, Page};
use crate::report::plot::Plot;
use crate::report::table::{Cell, Csv, Table};
use crate::report::text::{counted, grouped, number, significant};
use crate::runtime::Status;
use crate::scenario::Sense;
use crate::study::{Estimate, GroupSummary, MetricSummary, Rate, StudyResult, setting_text};

impl GroupSummary {
    /// The values of its settings, in a line.
    pub(super) fn label(&self) -> String {
        if self.settings.is_empty() {
            return "all trials".to_owned();
        }
        self.settings.values().map(setting_text).collect::<Vec<_>>().join(", ")
    }

    /// A row that starts with its settings.
    fn row(&self, rest: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
        self.settings.values().map(|value| setting_text(value).into()).chain(rest).collect()
    }
}

fn rate(rate: &Rate) -> Cell {
    // Rounded towards the middle, so that 0% and 100% mean none and all.
    let whole = |share: f64| if share > 0.0 && share < 1.0 { (100.0 * share).clamp(1.0, 99.0) } else { 100.0 * share };
    match rate.of {
        0 => "".into(),
        _ => format!("{:>3.0}% [{:.0}, {:.0}]", whole(rate.value), whole(rate.low), whole(rate.high)).into(),
    }
}

fn estimate(estimate: &Estimate) -> Cell {
    let [value, low, high] = [estimate.value, estimate.low, estimate.high].map(|value| significant(value, 3));
    format!("{value} [{low}, {high}]").into()
}

impl StudyResult {
    fn header(&self, rest: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        self.keys.iter().cloned().chain(rest.into_iter().map(Into::into)).collect()
    }

    pub(super) fn sense(&self, name: &str) -> Option<Sense> {
        self.metrics.iter().find(|metric| metric.name == name).map(|metric| metric.sense)
    }

    fn verdict(&self) -> String {
        let succeeded: u64 = self.groups.iter().map(|group| group.success.count).sum();
        let (succeeded, trials) = (grouped(succeeded as usize), counted(self.trials as usize, "trial"));
        format!("{succeeded} of {trials} converged or completed.{}", self.headline().unwrap_or_default())
    }

    /// The first metric's median: for one group its value, and for several its range.
    fn headline(&self) -> Option<String> {
        let name = self.shown.iter().find(|name| self.sense(name) != Some(Sense::Rate))?;
        let medians = self.groups.iter().filter_map(|group| match group.metrics.get(name)? {
            MetricSummary::Quantiles { median, .. } => Some((median.value, group)),
            MetricSummary::Rate(_) => None,
        });
        let (low, high) =
            (medians.clone().min_by(|a, b| a.0.total_cmp(&b.0))?, medians.max_by(|a, b| a.0.total_cmp(&b.0))?);
        let [from, to] = [low, high].map(|(value, group)| format!("{} ({})", number(value), group.label()));
        Some(match low.0 == high.0 {
            true => format!(" The median {name} is {}.", number(low.0)),
            false => format!(" The median {name} ranges from {from} to {to}."),
        })
    }

    fn overview(&self, title: &str, metrics: &[String]) -> Table {
        let mut header = self.header(["success"]);
        let mut rows: Vec<_> = self.groups.iter().map(|group| group.row([rate(&group.success)])).collect();
        for name in metrics {
            let is_rate = self.sense(name) == Some(Sense::Rate);
            // The tail that is shown is the bad one.
            let is_higher = self.sense(name) == Some(Sense::Higher);
            let tail = if is_higher { "p10" } else { "p90" };
            header.extend(if is_rate { vec![name.clone()] } else { vec![format!("median {name}"), tail.to_owned()] });
            for (row, group) in rows.iter_mut().zip(&self.groups) {
                match group.metrics.get(name) {
                    Some(MetricSummary::Rate(share)) => row.push(rate(share)),
                    Some(MetricSummary::Quantiles { median, p10, p90, .. }) => {
                        row.extend([estimate(median), Cell::rough(if is_higher { p10 } else { p90 }.value)])
                    }
                    None => row.resize(header.len(), "".into()),
                }
            }
        }
        Table::new(title, header, rows).keyed_by(self.keys.len())
    }

    fn statuses(&self) -> Table {
        let row = |group: &GroupSummary| {
            let counts = Status::ALL.map(|status| group.statuses.get(status.name()).copied().unwrap_or(0));
            group.row([group.trials].into_iter().chain(counts).map(|count| Cell::Count(count as usize)))
        };
        let header = self.header(["trials"].into_iter().chain(Status::ALL.map(Status::name)));
        Table::new("How the trials ended", header, self.groups.iter().map(row)).saved_as("statuses").detail()
    }

    fn paired(&self, name: &str) -> Table {
        let row = |group: &GroupSummary| {
            let (comparison, baseline) = (group.comparisons.get(name)?, &self.groups[group.baseline?]);
            let counts = [comparison.wins, comparison.ties, comparison.losses].map(|count| Cell::Count(count as usize));
            let rest = [rate(&comparison.win_rate), estimate(&comparison.difference)];
            Some(group.row([baseline.label().into()].into_iter().chain(counts).chain(rest)))
        };
        let header = self.header(["baseline", "wins", "ties", "losses", "win rate", "median difference"]);
        let title = format!("{name} against the baseline, under the same noise");
        Table::new(title, header, self.groups.iter().filter_map(row)).keyed_by(self.keys.len())
    }

    fn worst_table(&self) -> Table {
        let rows = self.worst.iter().map(|worst| {
            let group = self.groups[worst.group].label();
            vec![group.into(), worst.status.name().into(), Cell::rough(worst.value), worst.replay.as_str().into()]
        });
        let metric = self.shown.first().map_or("", String::as_str);
        Table::new("The worst trials", ["group", "status", metric, "to see why"], rows)
    }

    fn statistics_file(&self) -> Csv<'_> {
        let rows = self.groups.iter().flat_map(|group| {
            let share = |rate: &Rate| vec![("rate", [rate.value, rate.low, rate.high])];
            let statistics = group.metrics.iter().map(move |(name, summary)| match summary {
                MetricSummary::Rate(rate) => (name.as_str(), share(rate)),
                MetricSummary::Quantiles { median, p10, p90, p99, mean } => {
                    let quantiles = [("median", median), ("p10", p10), ("p90", p90), ("p99", p99)];
                    let quantiles = quantiles.map(|(name, one)| (name, [one.value, one.low, one.high]));
                    (name.as_str(), [&quantiles[..], &[("mean", [*mean, f64::NAN, f64::NAN])]].concat())
                }
            });
            [("success", share(&group.success))].into_iter().chain(statistics).flat_map(move |(metric, statistics)| {
                statistics.into_iter().map(move |(statistic, numbers)| {
                    group.row([metric.into(), statistic.into()].into_iter().chain(numbers.map(Cell::from)))
                })
            })
        });
        Csv::new("statistics", &self.header(["metric", "statistic", "value", "low", "high"]), rows)
    }

    fn comparisons_file(&self) -> Option<Csv<'_>> {
        let compared = self.groups.iter().filter_map(|group| Some((group, self.groups[group.baseline?].label())));
        let rows = compared.clone().flat_map(|(group, baseline)| {
            group.comparisons.iter().map(move |(metric, comparison)| {
                let counts =
                    [comparison.wins, comparison.ties, comparison.losses].map(|count| Cell::Count(count as usize));
                let Estimate { value, low, high } = comparison.difference;
                let names = [baseline.as_str().into(), metric.as_str().into()];
                group.row(names.into_iter().chain(counts).chain([value, low, high].map(Cell::from)))
            })
        });
        let header = self.header(["baseline", "metric", "wins", "ties", "losses", "median_difference", "low", "high"]);
        (compared.count() > 0).then(|| Csv::new("comparisons", &header, rows))
    }
}

impl Describe for StudyResult {
    fn page(&self) -> Page {
        let mut page = Page::new("montecarlo", self.verdict(), &self.warnings);
        let description = if self.description.is_empty() { String::new() } else { format!(": {}", self.description) };
        page.fact("Study", format!("{}{description}", self.study));
        let (groups, replicates) =
            (counted(self.groups.len(), "group"), counted(self.replicates as usize, "replicate"));
        page.fact("Size", format!("{groups} × {replicates}, seed {}", self.seed));
        page.fact(
            "Run by",
            format!(
                "limbic {}",
                [std::slice::from_ref(&self.limbic_version), &self.other_versions].concat().join(", ")
            ),
        );
        let ended = Status::ALL.into_iter().filter_map(|status| {
            let count: u64 = self.groups.iter().filter_map(|group| group.statuses.get(status.name())).sum();
            (count > 0).then(|| format!("{} {}", grouped(count as usize), status.name()))
        });
        page.fact("Trials", ended.collect::<Vec<_>>().join(", "));

        page.table(self.overview("Per group, with 95% intervals; a trial that fails ranks last", &self.shown));
        for (index, name) in self.shown.iter().enumerate() {
            page.table(if index == 0 { self.paired(name) } else { self.paired(name).detail() });
        }
        page.table(self.worst_table());
        page.table(self.statuses());
        let others =
            self.metrics.iter().map(|metric| metric.name.to_string()).filter(|name| !self.shown.contains(name));
        page.table(self.overview("The other metrics", &others.collect::<Vec<_>>()).detail());
        page
    }

    fn plots(&self) -> Vec<Plot> {
        study_plots::all(self)
    }

    fn exports(&self) -> Vec<Csv<'_>> {
        [self.statistics_file()].into_iter().chain(self.comparisons_file()).collect()
    }
}
