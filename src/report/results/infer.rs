//! `limbic infer`.

use super::closed_loop::stability;
use super::infer_plots;
use super::intervals::Entries;
use super::names::{Names, actors};
use super::segment::segment_table;
use crate::estimation::{Exclusion, SIGNIFICANT};
use crate::inverse::OptimalityTest;
use crate::linalg::Matrix;
use crate::report::RESULT_FILE;
use crate::report::page::{Describe, Page, Word};
use crate::report::plot::Plot;
use crate::report::table::{Cell, Csv, Table};
use crate::report::text::{counted, grouped, percent, significant};
use crate::tasks::infer::{InferResult, LeftOut, LogEvidence, Mode};

/// A gain that is exact, and closer than this to an optimal one, counts as optimal.
const EXACT_FIT: f64 = 1e-6;

pub(super) fn reason(exclusion: Exclusion) -> &'static str {
    match exclusion {
        Exclusion::Glitch => "glitch",
        Exclusion::HeldInput => "held input",
        Exclusion::Clipped => "clipped",
        Exclusion::OtherLaw => "clipped or another law",
    }
}

impl InferResult {
    pub(super) fn shown_names(&self) -> Names {
        Names::new(&self.main.gain, Some(&self.states), Some(&self.inputs))
    }

    pub(super) fn state_entries(&self) -> Entries<'_> {
        Entries::of_weight(&self.states, [&self.state_weight, &self.state_weight_low, &self.state_weight_high])
    }

    pub(super) fn input_entries(&self) -> Entries<'_> {
        Entries::of_weight(&self.inputs, [&self.input_weight, &self.input_weight_low, &self.input_weight_high])
    }

    fn verdict(&self) -> String {
        let gains =
            if self.modes.len() > 1 { format!("gains in {} modes", self.modes.len()) } else { "gain".to_owned() };
        let fit = match self.misfit {
            ..EXACT_FIT => format!("This cost reproduces the expert's {gains} exactly"),
            misfit => format!("The optimum of this cost is {} from the expert's {gains}", percent(misfit)),
        };
        let freedom = match self.free_directions {
            None | Some(0) => String::new(),
            Some(free) => format!(" Other costs fit as well: the data leave {} free.", counted(free, "direction")),
        };
        match self.optimality.p_value {
            Some(p) if p < SIGNIFICANT => format!("{fit}, which is more than its error.{freedom}"),
            Some(_) if self.misfit >= EXACT_FIT => format!("{fit}, which is within its error.{freedom}"),
            _ => format!("{fit}.{freedom}"),
        }
    }

    fn log_facts(&self, page: &mut Page, log: &LogEvidence) {
        let used: usize = self.modes.iter().filter_map(|mode| mode.log.as_ref()).map(|log| log.rows).sum();
        let left_out: usize = self.left_out.iter().map(|rows| rows.end - rows.start).sum();
        self.time_column.iter().for_each(|column| page.fact("Time", column));
        page.fact("Rows", format!("{} used, {} left out", grouped(used.max(log.rows)), grouped(left_out)));
        let held_out =
            log.held_out_error.map_or_else(String::new, |error| format!("; {} on held-out rows", percent(error)));
        page.fact("Unexplained input", format!("{} of its spread{held_out}", percent(log.input_error)));
        if let Some(test) = log.trials {
            let share = if test.share_one_gain { "consistent with one gain" } else { "do not share one gain" };
            page.fact("Trials", format!("{}, {share} (p = {})", test.trials, significant(test.p_value, 2)));
        }
        if let Some(noise) = &log.logger_noise {
            page.fact("Logger noise", super::learn::noise(noise));
        }
        if let Some(shares) = &log.explained_steps {
            let least = shares.iter().copied().fold(f64::INFINITY, f64::min);
            page.fact("Model's fit", format!("R² of the states' steps is at least {}", significant(least, 3)));
        }
    }

    fn weight_table(&self) -> Table {
        let entries = self.state_entries();
        let sensitivities = entries.places.iter().map(|&(_, place)| Cell::rough(self.sensitivity[place]));
        let title = "State weights S, with 95% intervals; sensitivity is % per 1% of error in the gain";
        entries.table(title, "weight").with_column("sensitivity", sensitivities).saved_as("weights")
    }

    fn gain_tables(&self, page: &mut Page, names: &Names) {
        let Mode { gain, gain_low, gain_high, fitted_gain, .. } = &self.main;
        let which = if self.modes.len() > 1 { format!(" in mode {}", self.main.mode) } else { String::new() };
        page.table(names.gain(format!("The expert's gain K{which}, for u = -K x"), gain).saved_as("gain"));
        let entries = Entries::of_gain(names, [gain, gain_low, gain_high]);
        let fitted = entries.places.iter().map(|&(_, place)| fitted_gain[place].into());
        let table = entries.table(&format!("The gain{which}, with 95% intervals"), "measured");
        page.table(table.with_column("optimal", fitted).saved_as("gain_intervals").detail());
        for mode in self.modes.iter().filter(|mode| mode.mode != self.main.mode) {
            page.table(names.gain(format!("The expert's gain in mode {}", mode.mode), &mode.gain).detail());
        }
    }
}

fn optimality(test: &OptimalityTest) -> String {
    match (test.degrees_of_freedom, test.chi_square.zip(test.p_value)) {
        (0, _) => "none possible: the weights are as many as the gain can tell, so a fit is no evidence".to_owned(),
        (spare, None) => {
            format!("the gain is taken as exact, and has {} to spare", counted(spare, "degree") + " of freedom")
        }
        (spare, Some((chi_square, p))) => {
            format!(
                "χ² = {} on {} of freedom, p = {}",
                significant(chi_square, 3),
                counted(spare, "degree"),
                significant(p, 2)
            )
        }
    }
}

impl Describe for InferResult {
    fn page(&self) -> Page {
        let (mut page, names) = (Page::new("infer", self.verdict(), &self.warnings), self.shown_names());
        let source = if self.model_identified { "identified from the log" } else { "given" };
        page.fact("Plant", format!("{source}; {}", names.plant(self.time, self.dt, self.discount)));
        let delay = if self.delay > 0 { format!(", {} late", counted(self.delay, "step")) } else { String::new() };
        page.fact("Expert's loop", stability(self.main.closed_loop_radius) + &delay);
        self.main.log.iter().for_each(|log| self.log_facts(&mut page, log));
        if self.free_directions.is_some() && self.main.gain_low.is_finite() {
            page.fact("Test of optimality", optimality(&self.optimality));
        }
        page.fact("Actors", actors(&self.kinds));

        page.table(self.weight_table());
        let inputs = self.input_entries().table("Input weights R", "weight").saved_as("input_weights");
        let is_identity = self.input_weight == Matrix::identity(self.inputs.len());
        if is_identity {
            let role = match self.inputs.len() {
                1 => "which sets the scale of S",
                _ => "assumed: all inputs cost alike. To fit their ratio too, use --input-weight diagonal",
            };
            page.fact("Input weight", format!("R = I, {role}"));
        }
        page.table(if is_identity { inputs.detail() } else { inputs });
        self.gain_tables(&mut page, &names);
        let title =
            format!("Free directions ({} of {})", self.free_direction_names.len(), self.free_directions.unwrap_or(0));
        let directions = self.free_direction_names.iter().map(|name| vec![name.as_str().into()]);
        page.table(Table::new(title, ["changes in the weights that leave the gain as it is"], directions));
        page.table(segment_table(&self.segments).detail());
        let row = |rows: &LeftOut| vec![rows.start.into(), rows.end.into(), reason(rows.reason).into()];
        let title = "Data rows left out; each stretch ends before its end row";
        page.table(
            Table::new(title, ["start", "end", "reason"], self.left_out.iter().map(row)).saved_as("left_out").detail(),
        );
        page.table(names.square("State weight S", &self.state_weight).saved_as("state_weight").detail());
        page.table(names.kernel(&self.main.kernel).detail());
        if self.model_identified {
            names.dynamics(&self.plant()).into_iter().for_each(|table| page.table(table));
        }
        let words = ["transfer".into(), Word::Saved(RESULT_FILE), "--model".into(), "NEW_PLANT.toml".into()];
        page.suggest("to use this cost on another plant", words);
        page
    }

    fn plots(&self) -> Vec<Plot> {
        infer_plots::all(self)
    }

    fn exports(&self) -> Vec<Csv<'_>> {
        let file = self.series.iter().map(|series| {
            let columns = |kind: &'static str| self.inputs.iter().map(move |name| format!("{kind} {name}"));
            let header: Vec<String> =
                ["row".to_owned()].into_iter().chain(columns("logged")).chain(columns("predicted")).collect();
            let row = |k: usize| {
                let values = series.logged.row(k).iter().chain(series.predicted.row(k));
                [Cell::Count(k)].into_iter().chain(values.map(|&value| value.into())).collect::<Vec<_>>()
            };
            Csv::new("predicted_inputs", &header, (0..series.logged.rows()).map(row))
        });
        file.collect()
    }
}
