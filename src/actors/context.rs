//! What a kind may know while it is built.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::{Neocortex, Noise, Streams};
use crate::clustering::KnownModel;
use crate::control::Plant;
use crate::files::{Document, InputError, MatrixSpec, Model, Shape};
use crate::linalg::Matrix;

/// The keys that named a file, each with the numbers that were read from it.
pub(crate) type Inlined = RefCell<Vec<(String, Value)>>;

/// The surroundings of a kind that is being built for one run.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The plant's number of states; 0 while the plant itself is being built.
    pub states: usize,
    /// The plant's number of inputs; likewise.
    pub inputs: usize,
    /// The length of an observation: `states`, unless the plant has [outputs](super::Simulator::outputs) of its own.
    pub outputs: usize,
    /// Whether the samples are a finished log, and there is no plant to act on.
    pub is_log: bool,
    pub(crate) measures_state: bool,
    /// F, if the controller is to follow a reference r' = F·r.
    pub reference: Option<&'a Matrix>,
    /// The model that the scenario gives the neocortex to start from.
    pub nominal: Option<&'a KnownModel>,
    pub(crate) document: &'a Document,
    pub(crate) inlined: &'a Inlined,
    /// The scenario's table for this role.
    pub(crate) table: &'a str,
    /// The actor's name, which owns its noise.
    pub(crate) actor: &'static str,
    pub(crate) streams: Streams,
    /// The plant's modes as designed, which a scenario can declare known by number.
    pub(crate) designed: &'a [KnownModel],
    pub(crate) allow_process: bool,
}

impl<'a> Context<'a> {
    /// The context of the plant, which comes first.
    pub(crate) fn new(document: &'a Document, inlined: &'a Inlined, streams: Streams) -> Self {
        Self {
            states: 0,
            inputs: 0,
            outputs: 0,
            is_log: false,
            measures_state: true,
            reference: None,
            nominal: None,
            document,
            inlined,
            table: "plant",
            actor: "plant",
            streams,
            designed: &[],
            allow_process: false,
        }
    }

    /// The context of a role that has its own table and noise.
    pub(crate) fn of(&self, role: &'static str) -> Self {
        Self { table: role, actor: role, ..*self }
    }

    /// This actor's random stream for a purpose. It does not depend on the kind.
    pub fn noise(&self, purpose: &str) -> Noise {
        self.streams.stream(self.actor, purpose)
    }

    /// An error that points at one of this kind's settings in the scenario file.
    pub fn error(&self, key: &str, expected: impl Into<String>) -> InputError {
        self.document.error_at(&format!("{}.{key}", self.table), expected.into())
    }

    /// An [`error`](Self::error) that says what was expected, unless `holds`.
    pub fn require(&self, holds: bool, key: &str, expected: &str) -> Result<(), InputError> {
        if holds { Ok(()) } else { Err(self.error(key, format!("expected {expected}"))) }
    }

    /// Refuses a plant with outputs, for a kind that takes its observations for the state.
    pub fn require_state(&self) -> Result<(), InputError> {
        self.require(
            self.measures_state,
            "kind",
            "another kind: this one needs the state, and the plant gives only outputs",
        )
    }

    /// Refuses a kind that must be told the truth, where nobody knows it.
    pub(crate) fn require_truth(&self, is_needed: bool) -> Result<(), InputError> {
        let expected = "another kind: this one needs the true matrices, and the plant has none to tell";
        self.require(!is_needed || !self.designed.is_empty(), "kind", expected)
    }

    /// Refuses a neocortex that can't take part in rounds.
    pub(crate) fn require_critic(&self, kind: &mut dyn Neocortex) -> Result<(), InputError> {
        self.require(kind.critic().is_some(), "kind", "a kind that can answer the striatum's costs, such as `model`")
    }

    /// The matrix that a setting stands for.
    pub fn matrix(&self, key: &str, spec: &MatrixSpec, shape: Shape) -> Result<Matrix, InputError> {
        let key = format!("{}.{key}", self.table);
        let matrix = self.document.matrix(&key, spec, shape)?;
        if matches!(spec, MatrixSpec::Path(_)) {
            self.inlined.borrow_mut().push((key, json!(matrix)));
        }
        Ok(matrix)
    }

    /// The discrete-time plant and its step, from the path of a model file or a table with such a file's keys.
    pub(crate) fn model(&self, key: &str, spec: &Value) -> Result<(Plant, Option<f64>), InputError> {
        let folder = self.document.folder();
        let model = match spec {
            Value::String(path) => Model::read(folder.join(path)),
            table => Model::from_document(&Document::from_value("the model", table.clone()).in_folder(folder)),
        };
        let sampled = model.and_then(|model| Ok((model.sampled_plant()?, model.dt)));
        let (plant, dt) = sampled.map_err(|error| self.error(key, error.to_string()))?;
        self.require(
            plant.domain == crate::control::Domain::Discrete,
            key,
            "a `dt` at which to sample this continuous model",
        )?;
        if spec.is_string() || spec["a"].is_string() || spec["b"].is_string() {
            let mut numbers = json!({ "a": plant.a, "b": plant.b });
            dt.inspect(|dt| numbers["dt"] = json!(dt));
            self.inlined.borrow_mut().push((format!("{}.{key}", self.table), numbers));
        }
        Ok((plant, dt))
    }

    /// A model that the user vouches for: the number of one of the plant's modes, or a [`model`](Self::model).
    pub(crate) fn known_model(&self, key: &str, spec: &Value, noise: Option<f64>) -> Result<KnownModel, InputError> {
        self.require_state()?;
        let is_ambiguous = spec.is_number() && self.table == "clusterer" && self.document.find("new_plant").is_some();
        self.require(!is_ambiguous, key, "a model: with a [new_plant], a mode's number could mean either plant")?;
        let model = match spec.as_u64() {
            Some(mode) => self.designed.get(mode as usize).cloned().ok_or_else(|| {
                self.error(
                    key,
                    format!(
                        "the plant has {} modes, counted from 0; give one of those, or a model",
                        self.designed.len()
                    ),
                )
            })?,
            None => KnownModel {
                plant: self.model(key, spec)?.0,
                noise: self.designed.first().map_or(0.0, |mode| mode.noise),
            },
        };
        let (n, m) = (self.states, self.inputs);
        self.require(model.plant.b.shape() == (n, m), key, &format!("a model with {n} states and {m} inputs"))?;
        Ok(KnownModel { noise: noise.unwrap_or(model.noise), ..model })
    }
}
