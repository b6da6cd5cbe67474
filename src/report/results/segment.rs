//! `limbic segment`.

use super::series::{LEGIBLE_STRETCHES, by_mode, signals, timeline};
use crate::clustering::partition::Segment;
use crate::report::page::{Describe, Page, Word};
use crate::report::plot::{Axis, GREY, Mark, Plot};
use crate::report::table::Table;
use crate::report::text::counted;
use crate::tasks::segment::SegmentResult;

pub(super) fn segment_table(segments: &[Segment]) -> Table {
    let row = |&Segment { start, end, mode }: &Segment| [start, end, end - start, mode].map(Into::into).to_vec();
    let title = "Segments, in data rows from 0; each ends before its end row";
    Table::new(title, ["start", "end", "rows", "mode"], segments.iter().map(row)).saved_as("segments")
}

pub(super) fn mode_plot(segments: &[Segment]) -> Plot {
    let modes = by_mode(segments.iter().map(|segment| (segment.mode, segment.start..segment.end)));
    timeline(Axis::count("data row"), vec![("mode", modes)], "A mode is one linear law.")
}

impl Describe for SegmentResult {
    fn page(&self) -> Page {
        let verdict = match self.mode_count {
            1 => "The log has 1 mode: no change in its dynamics was found.".to_owned(),
            modes => format!("The log has {modes} modes, in {}.", counted(self.segments.len(), "segment")),
        };
        let mut page = Page::new("segment", verdict, &self.warnings);
        let rows = counted(self.log.samples.states.rows(), "row");
        page.fact("Log", format!("{rows} in {}", counted(self.log.trials.len(), "trial")));
        self.time_column.iter().for_each(|column| page.fact("Time", column));
        page.fact("Clusterer", self.kinds["clusterer"]);
        if self.shortest_mode > 0 {
            page.fact("Shortest possible mode", counted(self.shortest_mode, "row"));
        }
        if self.lags > 0 {
            page.fact("Memory of the noise", counted(self.lags, "row"));
        }
        page.table(segment_table(&self.segments));
        if !self.inputs.is_empty() && self.mode_count > 1 {
            let (states, inputs) = (self.states.join(","), self.inputs.join(","));
            let choice = format!("clusterer.kind={}", self.kinds["clusterer"]);
            let [option, value] =
                if self.kinds["clusterer"] == "partition" { ["--modes", "auto"] } else { ["--set", &choice] };
            let options = ["--states", &states, "--inputs", &inputs, option, value].map(Word::from);
            let purpose = "with your other options, to infer one cost across the modes";
            page.suggest(purpose, ["infer".into(), Word::Inputs].into_iter().chain(options));
        }
        page
    }

    fn plots(&self) -> Vec<Plot> {
        let (samples, rows) = (&self.log.samples, || Axis::count("data row"));
        let mut plots = vec![mode_plot(&self.segments)];
        let changes = self.segments.get(1..).filter(|changes| changes.len() <= LEGIBLE_STRETCHES).unwrap_or_default();
        for (noun, names, values) in
            [("state", &self.states, &samples.states), ("input", &self.inputs, &samples.inputs)]
        {
            let marked = |plot: Plot, next: &Segment| plot.with("change of mode", GREY, Mark::Rule(next.start as f64));
            plots.extend(
                (!names.is_empty())
                    .then(|| changes.iter().fold(signals(noun, rows(), names, values, &samples.runs), marked)),
            );
        }
        plots
    }
}
