//! Matrices under the user's names for states and inputs.

use indexmap::IndexMap;

use crate::control::{Domain, Plant};
use crate::linalg::Matrix;
use crate::report::table::{Cell, Table};
use crate::report::text::{counted, significant};

pub(super) struct Names {
    pub states: Vec<String>,
    pub inputs: Vec<String>,
}

/// `x1`, `x2`, …
pub(super) fn numbered(letter: char, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{letter}{number}")).collect()
}

/// The kind in each role.
pub(super) fn actors(kinds: &IndexMap<&str, &str>) -> String {
    kinds.iter().map(|(role, kind)| format!("{role}={kind}")).collect::<Vec<_>>().join(", ")
}

impl Names {
    /// The given names, or numbered ones, for a plant with this gain.
    pub fn new(gain: &Matrix, states: Option<&[String]>, inputs: Option<&[String]>) -> Self {
        Self {
            states: states.map_or_else(|| numbered('x', gain.cols()), <[String]>::to_vec),
            inputs: inputs.map_or_else(|| numbered('u', gain.rows()), <[String]>::to_vec),
        }
    }

    pub fn gain(&self, title: impl Into<String>, gain: &Matrix) -> Table {
        Table::matrix(title, gain, &self.inputs, &self.states)
    }

    pub fn square(&self, title: impl Into<String>, matrix: &Matrix) -> Table {
        Table::matrix(title, matrix, &self.states, &self.states)
    }

    pub fn kernel(&self, kernel: &Matrix) -> Table {
        self.square("Kernel P; the cost from x is x'P x", kernel).saved_as("kernel")
    }

    /// A and B.
    pub fn dynamics(&self, plant: &Plant) -> [Table; 2] {
        let b = Table::matrix("B", &plant.b, &self.states, &self.inputs);
        [self.square("A", &plant.a).saved_as("a").detail(), b.saved_as("b").detail()]
    }

    /// The size of the plant, its kind of time, and any discount.
    pub fn plant(&self, domain: Domain, dt: Option<f64>, discount: f64) -> String {
        let time = match (domain, dt) {
            (Domain::Continuous, _) => "continuous time".to_owned(),
            (Domain::Discrete, Some(dt)) => format!("discrete time, step {}", significant(dt, 6)),
            (Domain::Discrete, None) => "discrete time".to_owned(),
        };
        let discount = if discount < 1.0 { format!("; discount {discount}") } else { String::new() };
        format!("{}, {}; {time}{discount}", counted(self.states.len(), "state"), counted(self.inputs.len(), "input"))
    }
}

pub(super) fn is_diagonal(matrix: &Matrix) -> bool {
    (0..matrix.rows()).all(|i| matrix.row(i).iter().enumerate().all(|(j, &value)| i == j || value == 0.0))
}

/// A weight matrix; of a diagonal one, only the diagonal.
pub(super) fn weight(title: &str, matrix: &Matrix, names: &[String]) -> Table {
    if !is_diagonal(matrix) || names.len() == 1 {
        return Table::matrix(title, matrix, names, names);
    }
    let row = |(i, name): (usize, &String)| vec![name.as_str().into(), Cell::from(matrix[(i, i)])];
    Table::new(title, ["", "diagonal"], names.iter().enumerate().map(row))
}
