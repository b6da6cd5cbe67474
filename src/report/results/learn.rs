//! `limbic learn`.

use super::closed_loop::{poles, radius, response};
use super::intervals::Entries;
use super::names::Names;
use crate::estimation::SensorNoise;
use crate::report::RESULT_FILE;
use crate::report::page::{Describe, Page, Word};
use crate::report::plot::Plot;
use crate::report::table::{Cell, Table};
use crate::report::text::{counted, significant};
use crate::tasks::learn::LearnResult;

/// The range of the sensors' standard deviations, and their memory.
pub(super) fn noise(noise: &SensorNoise) -> String {
    let variances = noise.covariance.diagonal();
    let [low, high] =
        [f64::min, f64::max].map(|pick| significant(variances.iter().copied().fold(f64::NAN, pick).max(0.0).sqrt(), 2));
    let memory = match noise.memory {
        0.0 => String::new(),
        memory => format!(", correlated {} from step to step", significant(memory, 2)),
    };
    format!("standard deviation {}{memory}", if low == high { low } else { format!("{low} to {high}") })
}

impl LearnResult {
    fn shown_names(&self) -> Names {
        Names::new(&self.gain, Some(&self.states), Some(&self.inputs))
    }

    fn gain_entries(&self) -> Entries<'_> {
        Entries::of_gain(&self.shown_names(), [&self.gain, &self.gain_low, &self.gain_high])
    }
}

impl Describe for LearnResult {
    fn page(&self) -> Page {
        let verdict = format!(
            "The law u = u₀ - K (x - x₀), learned from {}, has a closed-loop radius of {}, and at most {} with 95% confidence.",
            counted(self.rows, "row"),
            radius(self.closed_loop_radius),
            radius(self.closed_loop_radius_high),
        );
        let (mut page, names) = (Page::new("learn", verdict, &self.warnings), self.shown_names());
        page.fact("Plant", names.plant(self.time, self.dt, self.discount));
        self.time_column.iter().for_each(|column| page.fact("Time", column));
        page.fact("Method", self.method);
        self.sensor_noise.iter().for_each(|found| page.fact("Sensor noise", noise(found)));

        page.table(names.gain("Gain K", &self.gain).saved_as("gain"));
        page.table(self.gain_entries().table("The gain, with 95% intervals", "gain").saved_as("gain_intervals"));
        let rows = |names: &[String], offsets: &[f64], shares: &[f64]| {
            let row =
                |(i, name): (usize, &String)| vec![name.as_str().into(), offsets[i].into(), Cell::rough(shares[i])];
            names.iter().enumerate().map(row).collect::<Vec<_>>()
        };
        let states = rows(&self.states, &self.state_offset, &self.explained_steps);
        let title = "Rest point x₀, and the share of each state's steps that the model explains";
        page.table(Table::new(title, ["state", "offset", "explained"], states).saved_as("states"));
        let inputs = rows(&self.inputs, &self.input_offset, &self.excitation);
        let title = "Rest input u₀, and the share of each input that is not feedback";
        page.table(Table::new(title, ["input", "offset", "excitation"], inputs).saved_as("inputs"));
        names.dynamics(&self.plant()).into_iter().for_each(|table| page.table(table));
        page.table(names.kernel(&self.kernel).detail());
        let words = ["lqr".into(), Word::Saved(RESULT_FILE), "--cost".into(), "COST.toml".into()];
        page.suggest("to try other weights on the identified plant", words);
        page
    }

    fn plots(&self) -> Vec<Plot> {
        let plant = self.plant();
        vec![
            self.gain_entries().plot("gain", "Gain", "entry of K", "With 95% intervals."),
            response(&plant, &self.gain, &self.states, self.dt),
            poles(&plant, &[("learned gain", &self.gain)]),
        ]
    }
}
