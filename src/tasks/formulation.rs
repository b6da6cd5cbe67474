//! The plant and the cost in a result.

use serde::Serialize;

use crate::control::{Cost, Domain, Plant};
use crate::linalg::Matrix;

/// A plant and a cost under the keys of a model file, which lets a result serve as a model or a cost. The results
/// that hold one dereference to it, as its keys stand at their top level in JSON.
#[derive(Debug, Clone, Serialize)]
pub struct Formulation {
    /// A.
    pub a: Matrix,
    /// B.
    pub b: Matrix,
    /// The time domain of the plant and the cost.
    pub time: Domain,
    /// The time step.
    pub dt: Option<f64>,
    /// S.
    pub state_weight: Matrix,
    /// R.
    pub input_weight: Matrix,
    /// N.
    pub cross_weight: Option<Matrix>,
    /// γ.
    pub discount: f64,
}

impl Formulation {
    pub(super) fn new(plant: Plant, dt: Option<f64>, cost: Cost) -> Self {
        let Cost { state_weight, input_weight, cross_weight, discount } = cost;
        Self { a: plant.a, b: plant.b, time: plant.domain, dt, state_weight, input_weight, cross_weight, discount }
    }

    /// The plant.
    pub fn plant(&self) -> Plant {
        Plant { a: self.a.clone(), b: self.b.clone(), domain: self.time }
    }
}

/// Gives a result the keys of its formulation, and lets it stand for a cost file.
macro_rules! formulated {
    ($result:ty, $($field:ident).+) => {
        impl std::ops::Deref for $result {
            type Target = $crate::tasks::Formulation;

            fn deref(&self) -> &Self::Target {
                &self.$($field).+
            }
        }

        impl From<&$result> for $crate::files::CostFile {
            fn from(result: &$result) -> Self {
                let value = serde_json::to_value(result).expect("results have only strings as keys");
                let document = $crate::files::Document::from_value("the result", value);
                Self { document, time: Some(result.time), dt: result.dt, warnings: Vec::new() }
            }
        }
    };
}

pub(super) use formulated;
