//! `limbic run` and `limbic replay`.

use super::closed_loop::{radius_cell, stability};
use super::names::{Names, actors, is_diagonal, numbered};
use super::run_plots;
use crate::report::RESULT_FILE;
use crate::report::page::{Describe, Page, Word};
use crate::report::plot::Plot;
use crate::report::table::{Cell, Csv, Table};
use crate::report::text::{counted, grouped, number, percent};
use crate::scenario::{Control, Inference, Interval, PhaseRecord, RunResult, Transfer};

impl RunResult {
    fn verdict(&self) -> String {
        if let Some(stop) = &self.stop {
            let (status, step) = (stop.status.name(), grouped(stop.step as usize));
            return format!(
                "The run {status} at step {step}, in the {}: {}.",
                stop.actor,
                stop.cause.trim_end_matches('.')
            );
        }
        let inferred = self.inference.as_ref().map(inference_verdict);
        let controlled = self.control.as_ref().map(|control| {
            let cost = self.metrics.get("cost_ratio").map_or_else(String::new, |&ratio| {
                format!(", at {} times the cost of a controller that knows the plant", number(ratio))
            });
            let (steps, modes) = (counted(control.steps as usize, "step"), counted(control.mode_count, "mode"));
            format!("The controller completed {steps} and found {modes}{cost}.")
        });
        inferred.into_iter().chain(controlled).collect::<Vec<_>>().join(" ")
    }
}

fn inference_verdict(inference: &Inference) -> String {
    let transfer = inference.transfer.as_ref().map_or_else(String::new, |transfer| {
        let [own, copied] = [transfer.regret, transfer.copied_regret].map(percent);
        format!(" On a changed plant its regret is {own}, against {copied} for the expert's copied gain.")
    });
    // A cost that explains the gain exactly comes from one linear solve.
    let how = match inference.iterations as usize {
        0 => "at once".into(),
        iterations => format!("in {}", counted(iterations, "iteration")),
    };
    format!(
        "The cost converged {how}, to a state weight {} from the hidden one.{transfer}",
        percent(inference.state_weight.relative_error(&inference.true_state_weight)),
    )
}

fn inference_tables(page: &mut Page, inference: &Inference) {
    let Inference { state_weight, true_state_weight, input_weight, .. } = inference;
    let names = Names { states: numbered('x', state_weight.rows()), inputs: numbered('u', input_weight.rows()) };
    let inferred = names.square("Inferred state weight S", state_weight).saved_as("state_weight");
    if is_diagonal(state_weight) && is_diagonal(true_state_weight) {
        let row = |(i, name): (usize, &String)| {
            vec![name.as_str().into(), state_weight[(i, i)].into(), true_state_weight[(i, i)].into()]
        };
        let rows = names.states.iter().enumerate().map(row);
        page.table(Table::new("Diagonal of the state weight S", ["", "inferred", "hidden"], rows));
        page.table(inferred.detail());
    } else {
        page.table(inferred);
        page.table(names.square("Hidden state weight", true_state_weight).detail());
    }
    if let Some((gain, kernel)) = inference.gain.as_ref().zip(inference.kernel.as_ref()) {
        page.table(names.gain("Gain K of the inferred cost, for u = -K x", gain).saved_as("gain"));
        page.table(names.square("Kernel P", kernel).saved_as("kernel").detail());
    }
    for (mode, gain) in inference.expert_gains.iter().enumerate() {
        let which = if inference.expert_gains.len() > 1 { format!(", mode {mode}") } else { String::new() };
        page.table(names.gain(format!("The expert's measured gain{which}"), gain).detail());
    }
    if let Some(Transfer { closed_loop_radius, regret, copied_closed_loop_radius, copied_regret, .. }) =
        inference.transfer
    {
        let rows =
            [("inferred cost", closed_loop_radius, regret), ("copied gain", copied_closed_loop_radius, copied_regret)];
        let rows =
            rows.map(|(name, radius, regret)| vec![name.into(), stability(radius).into(), percent(regret).into()]);
        page.table(Table::new("On the changed plant", ["controller", "closed loop", "regret"], rows));
    }
}

fn control_tables(page: &mut Page, control: &Control, is_tracking: bool) {
    let row = |interval: &Interval| {
        let counts = [interval.start, interval.end, interval.mode.into()].map(|count| Cell::Count(count as usize));
        let radius = interval.closed_loop_radius.map_or(f64::NAN.into(), radius_cell);
        [&counts[..], &[Cell::rough(interval.gain_error.unwrap_or(f64::NAN)), radius]].concat()
    };
    let Some(gain) = &control.final_gain else { return };
    let header = ["start", "end", "true_mode", "gain_error", "closed_loop_radius"];
    page.table(
        Table::new("At the end of each interval", header, control.intervals.iter().map(row)).saved_as("intervals"),
    );

    let mut names = Names::new(gain, None, None);
    if is_tracking {
        names.states = [numbered('x', gain.cols() / 2), numbered('r', gain.cols() / 2)].concat();
    }
    page.table(names.gain("Gain at the last step", gain).saved_as("final_gain"));
}

/// A phase's samples, as a log that the other commands read.
fn log<'a>(name: &'static str, record: &'a PhaseRecord, dt: Option<f64>) -> Csv<'a> {
    let (modes, [states, inputs, references]) = (record.modes.truth.stretches(), record.steps.sizes);
    let mut header = vec![if dt.is_some() { "time" } else { "step" }.to_owned(), "trial".to_owned()];
    header.extend([numbered('x', states), numbered('u', inputs), numbered('r', references)].concat());
    header.extend((!modes.is_empty()).then(|| "mode".to_owned()));
    let (mut trial, mut start, width) = (0, 0, header.len());
    let rows = record.steps().zip(0..).map(move |(step, k)| {
        let (step, mut cells) = (step?, Vec::with_capacity(width));
        if step.starts_trial() && k > 0 {
            (trial, start) = (trial + 1, k);
        }
        cells.extend([Cell::from((k - start) as f64 * dt.unwrap_or(1.0)), Cell::Count(trial)]);
        cells.extend(
            [step.state(), step.input(), step.reference()].into_iter().flatten().map(|&value| Cell::from(value)),
        );
        if !modes.is_empty() {
            let mode = modes.get(modes.partition_point(|stretch| stretch.end <= k)).and_then(|stretch| stretch.mode);
            cells.push(mode.map_or(f64::NAN.into(), |mode| Cell::Count(mode as usize)));
        }
        Ok(cells)
    });
    Csv::fallible(name, &header, rows)
}

impl Describe for RunResult {
    fn page(&self) -> Page {
        let mut page = Page::new("run", self.verdict(), &self.warnings);
        let replicate = if self.replicate > 0 { format!(", replicate {}", self.replicate) } else { String::new() };
        page.fact("Scenario", format!("{}, seed {}{replicate}", self.scenario, self.seed));
        page.fact("Status", self.status.name());
        page.fact("Actors", actors(&self.kinds));
        self.inference.iter().for_each(|inference| inference_tables(&mut page, inference));
        self.control
            .iter()
            .for_each(|control| control_tables(&mut page, control, self.metrics.contains_key("tracking_error")));
        let metrics = self.metrics.iter().map(|(name, &value)| vec![name.as_ref().into(), Cell::Number(value, 4)]);
        page.table(Table::new("Metrics", ["metric", "value"], metrics).saved_as("metrics"));
        match (&self.stop, &self.inference) {
            (Some(_), _) => {}
            (None, Some(_)) => {
                let words = ["transfer".into(), Word::Saved(RESULT_FILE), "--model".into(), "NEW_PLANT.toml".into()];
                page.suggest("to use this cost on a plant of your own", words);
            }
            (None, None) => {
                page.suggest("to find the modes in hindsight", ["segment".into(), Word::Saved("learning.csv")])
            }
        }
        page
    }

    fn plots(&self) -> Vec<Plot> {
        run_plots::all(self)
    }

    fn exports(&self) -> Vec<Csv<'_>> {
        let phases = [("demonstration", &self.demonstration), ("learning", &self.learning)];
        phases.into_iter().filter_map(|(name, record)| Some(log(name, record.as_ref()?, self.dt))).collect()
    }
}
