//! `limbic transfer`.

use super::closed_loop::{COPIED_GAIN, OWN_GAIN, poles, response, stability, transfer};
use super::intervals::Entries;
use crate::report::page::{Describe, Page};
use crate::report::plot::Plot;
use crate::report::text::{counted, percent};
use crate::tasks::transfer::TransferResult;

impl TransferResult {
    fn spread_entries(&self) -> Option<Entries<'_>> {
        let (spread, gain) = (self.spread.as_ref()?, &self.controller.gain);
        Some(Entries::of_gain(&self.controller.names(), [gain, &spread.gain_low, &spread.gain_high]))
    }
}

impl Describe for TransferResult {
    fn page(&self) -> Page {
        let controller = &self.controller;
        let copied =
            self.copied.as_ref().map_or_else(String::new, |copied| match copied.stable && copied.regret.is_finite() {
                true => format!(" The expert's own gain would cost {} more there.", percent(copied.regret)),
                false => format!(" Under the expert's own gain it would be {}.", stability(copied.closed_loop_radius)),
            });
        let (plant, loop_) =
            (controller.name.as_deref().unwrap_or("the new plant"), stability(controller.closed_loop_radius));
        let mut page =
            controller.controller_page("transfer", format!("Under the transferred cost, {plant} is {loop_}.{copied}"));
        if let Some((spread, entries)) = self.spread.as_ref().zip(self.spread_entries()) {
            let (costs, gain, regret) =
                (counted(spread.costs, "other cost"), percent(spread.gain_error), percent(spread.regret));
            page.fact("Spread", match spread.costs {
                0 => "none: the data determine the cost".to_owned(),
                _ => format!("over {costs} that fit as well, the gain moves by up to {gain}; if one of them is the truth, this gain costs up to {regret} too much"),
            });
            page.table(
                entries.table("The gain's range over the costs that fit", "gain").saved_as("gain_spread").detail(),
            );
        }
        let names = controller.names();
        self.copied.iter().for_each(|copied| page.table(names.gain("The expert's own gain", &copied.gain)));
        page.table(names.kernel(&controller.kernel).detail());
        page
    }

    fn plots(&self) -> Vec<Plot> {
        let (controller, plant) = (&self.controller, self.controller.plant());
        let copied = self.copied.iter().map(|copied| (COPIED_GAIN, &copied.gain));
        let gains: Vec<_> = [(OWN_GAIN, &controller.gain)].into_iter().chain(copied).collect();
        let mut plots = vec![transfer(&plant, &gains, controller.dt), poles(&plant, &gains)];
        let caption = "Its range over the costs that fit the expert equally well.";
        plots.extend(self.spread_entries().map(|entries| entries.plot("gain", "Gain", "entry of K", caption)));
        plots.push(response(&plant, &controller.gain, &controller.names().states, controller.dt));
        plots
    }
}
