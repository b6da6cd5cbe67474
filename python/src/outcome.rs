//! A result of any command, as Python holds it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use limbic::files::opened;
use limbic::report::{OutputError, Report};
use limbic::tasks::TaskError;
use pyo3::prelude::*;
use serde_json::Value;

/// [`Report`], without the generic methods that keep it from being an object.
trait Shown: Send + Sync {
    fn value(&self) -> Value;
    fn summary(&self) -> String;
    fn html(&self) -> String;
    fn save(&self, folder: &Path, inputs: &[&Path]) -> Result<(), OutputError>;
}

impl<T: Report + Send + Sync> Shown for T {
    fn value(&self) -> Value {
        serde_json::to_value(self).expect("results have only strings as keys")
    }

    fn summary(&self) -> String {
        Report::summary(self)
    }

    fn html(&self) -> String {
        Report::html(self)
    }

    fn save(&self, folder: &Path, inputs: &[&Path]) -> Result<(), OutputError> {
        Report::save(self, folder, inputs)
    }
}

/// A result, which is turned into text only when Python asks.
#[pyclass(frozen, module = "limbic._native")]
pub struct Outcome {
    result: Box<dyn Shown>,
    value: OnceLock<Value>,
    /// The files behind it, which saving must not replace.
    read: Vec<PathBuf>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

impl Outcome {
    pub fn new<T: Report + Send + Sync + 'static>(result: T, warnings: fn(&T) -> &Vec<String>) -> Self {
        Self { warnings: warnings(&result).clone(), result: Box::new(result), value: OnceLock::new(), read: opened() }
    }
}

#[pymethods]
impl Outcome {
    /// The JSON of the whole result or of one key, if it has that key.
    #[pyo3(signature = (key=None))]
    fn json(&self, key: Option<&str>) -> Option<String> {
        let whole = self.value.get_or_init(|| self.result.value());
        key.map_or(Some(whole), |key| whole.get(key)).map(Value::to_string)
    }

    fn summary(&self) -> String {
        self.result.summary()
    }

    fn html(&self, py: Python) -> String {
        py.detach(|| self.result.html())
    }

    fn save(&self, py: Python, folder: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
        let inputs: Vec<&Path> = inputs.iter().chain(&self.read).map(PathBuf::as_path).collect();
        py.detach(|| self.result.save(&folder, &inputs)).map_err(|error| crate::exception(TaskError::bad_input(error)))
    }
}
