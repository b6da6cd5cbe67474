//! `limbic lqr`.

use super::closed_loop::{poles, response, stability};
use super::names::{Names, weight};
use crate::report::RESULT_FILE;
use crate::report::page::{Describe, Page, Word};
use crate::report::plot::Plot;
use crate::report::text::significant;
use crate::tasks::lqr::LqrResult;

impl LqrResult {
    pub(super) fn names(&self) -> Names {
        Names::new(&self.gain, self.states.as_deref(), self.inputs.as_deref())
    }

    /// A page with the problem and its gain.
    pub(super) fn controller_page(&self, command: &'static str, verdict: String) -> Page {
        let (mut page, names) = (Page::new(command, verdict, &self.warnings), self.names());
        page.fact("Plant", names.plant(self.time, self.dt, self.discount));
        page.table(names.gain("Gain K, for u = -K x", &self.gain).saved_as("gain"));
        page.table(weight("State weight S", &self.state_weight, &names.states).detail());
        page.table(weight("Input weight R", &self.input_weight, &names.inputs).detail());
        page
    }
}

impl Describe for LqrResult {
    fn page(&self) -> Page {
        let plant = self.name.as_deref().unwrap_or("the plant");
        let verdict = format!("Under the optimal gain, {plant} is {}.", stability(self.closed_loop_radius));
        let mut page = self.controller_page("lqr", verdict);
        page.fact("Riccati residual", significant(self.residual, 2));
        page.table(self.names().kernel(&self.kernel));
        let words = ["infer".into(), "--model".into(), Word::Saved(RESULT_FILE)];
        page.suggest("to see which weights this gain gives away", words);
        page
    }

    fn plots(&self) -> Vec<Plot> {
        let plant = self.plant();
        vec![
            response(&plant, &self.gain, &self.names().states, self.dt),
            poles(&plant, &[("optimal gain", &self.gain)]),
        ]
    }
}
