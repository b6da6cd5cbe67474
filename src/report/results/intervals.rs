//! Entries of a matrix with their intervals, as a table and as a plot.

use super::names::{Names, is_diagonal};
use crate::linalg::Matrix;
use crate::report::plot::{Axis, GREY, Interval, Mark, Plot, colour};
use crate::report::table::{Cell, Table};

/// A plot shows at most this many entries.
const PLOTTED: usize = 60;

/// Named entries of a matrix, with the ends of their intervals.
pub(super) struct Entries<'a> {
    pub places: Vec<(String, (usize, usize))>,
    /// The values, the lower ends and the upper ends.
    matrices: [&'a Matrix; 3],
}

impl<'a> Entries<'a> {
    /// The diagonal of a weight, and then the other entries that were fitted.
    pub fn of_weight(names: &[String], matrices: [&'a Matrix; 3]) -> Self {
        let diagonal = names.iter().enumerate().map(|(i, name)| (name.clone(), (i, i)));
        let pairs = (0..names.len()).flat_map(|i| (i + 1..names.len()).map(move |j| (i, j)));
        let fitted = pairs.filter(|&place| matrices.iter().any(|matrix| matrix[place] != 0.0));
        let others = fitted.map(|(i, j)| (format!("{} × {}", names[i], names[j]), (i, j)));
        Self { places: diagonal.chain(others).collect(), matrices }
    }

    pub fn of_gain(names: &Names, matrices: [&'a Matrix; 3]) -> Self {
        let name = |i: usize, j: usize| match &names.inputs[..] {
            [_] => names.states[j].clone(),
            inputs => format!("{} from {}", inputs[i], names.states[j]),
        };
        let places = (0..names.inputs.len()).flat_map(|i| (0..names.states.len()).map(move |j| (name(i, j), (i, j))));
        Self { places: places.collect(), matrices }
    }

    /// Whether any interval is wider than rounding.
    pub fn is_uncertain(&self) -> bool {
        let [value, low, high] = self.matrices;
        self.places.iter().any(|&(_, place)| high[place] - low[place] > 1e-9 * value[place].abs())
    }

    pub fn table(&self, title: &str, noun: &str) -> Table {
        let row = |(name, place): &(String, (usize, usize))| {
            [name.as_str().into()].into_iter().chain(self.matrices.map(|matrix| Cell::from(matrix[*place]))).collect()
        };
        Table::new(title, ["entry", noun, "low", "high"], self.places.iter().map(row))
    }

    /// Another matrix's entries, on the rows of [`plot`](Self::plot).
    pub fn crosses(&self, matrix: &Matrix) -> Mark {
        Mark::Crosses(
            self.places
                .iter()
                .take(PLOTTED)
                .zip(0..)
                .map(|(&(_, place), row)| (matrix[place], f64::from(row)))
                .collect(),
        )
    }

    pub fn plot(&self, name: &str, title: &str, noun: &str, caption: &str) -> Plot {
        let (shown, [value, low, high]) = (&self.places[..self.places.len().min(PLOTTED)], self.matrices);
        let interval = |(row, &(_, place)): (usize, &(String, (usize, usize)))| Interval {
            row: row as f64,
            low: low[place],
            value: value[place],
            high: high[place],
        };
        let values = shown.iter().map(|&(_, place)| value[place]);
        let scale = if is_diagonal(value) { Axis::fitting(noun, values) } else { Axis::signed(noun, values) };
        let part = match self.places.len() {
            all if all > PLOTTED => format!(" The first {PLOTTED} of {all} entries."),
            _ => String::new(),
        };
        Plot::new(name, title, scale, Axis::names("", shown.iter().map(|(name, _)| name.clone()).collect()))
            .with("", GREY, Mark::Rule(0.0))
            .with("", colour(0), Mark::Intervals(shown.iter().enumerate().map(interval).collect()))
            .caption(format!("{caption}{part}"))
    }
}
