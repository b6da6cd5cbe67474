//! Python's models, costs and logs as the library's.

use std::path::PathBuf;

use limbic::files::{self, CostFile, Document, Format, InputError, LogOptions, MatrixSpec, Table, split_list};
use limbic::linalg::Matrix;
use limbic::scenario::Override;
use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;

/// A model or a cost: JSON with the matrices of `numpy` beside it, or a file.
#[derive(FromPyObject)]
pub enum Source {
    Parts(String, #[pyo3(from_py_with = specs)] Vec<(String, MatrixSpec)>),
    File(PathBuf),
}

fn specs(arrays: &Bound<PyAny>) -> PyResult<Vec<(String, MatrixSpec)>> {
    let spec = |array: PyReadonlyArrayDyn<f64>| {
        let array = array.as_array();
        let entries = array.as_slice().map_or_else(|| array.iter().copied().collect(), <[f64]>::to_vec);
        match *array.shape() {
            [] => MatrixSpec::Scalar(entries[0]),
            [rows, cols] => MatrixSpec::Rows(Matrix::from_flat(rows, cols, entries)),
            _ => MatrixSpec::List(entries),
        }
    };
    let arrays: Vec<(String, PyReadonlyArrayDyn<f64>)> = arrays.extract()?;
    Ok(arrays.into_iter().map(|(key, array)| (key, spec(array))).collect())
}

/// The JSON is ours and not the user's, so its lines are left out of errors.
fn document(name: &str, json: &str) -> Result<Document, InputError> {
    Ok(Document::from_value(name, Document::parse(name, json, Format::Json)?.value().clone()))
}

impl Source {
    pub fn model(&self) -> Result<files::Model, InputError> {
        match self {
            Self::Parts(json, matrices) => files::Model::from_parts(&document("model", json)?, matrices),
            Self::File(path) => files::Model::read(path),
        }
    }

    pub fn cost(&self) -> Result<CostFile, InputError> {
        match self {
            Self::Parts(json, _) => CostFile::from_document(document("cost", json)?),
            Self::File(path) => CostFile::read(path),
        }
    }

    /// The most rows in any matrix, if that is known without reading a file.
    pub fn size(&self) -> Option<usize> {
        let Self::Parts(_, matrices) = self else { return None };
        let side = |(_, spec): &(String, MatrixSpec)| match spec {
            MatrixSpec::Rows(matrix) => matrix.rows(),
            MatrixSpec::List(list) => list.len(),
            _ => 1,
        };
        matrices.iter().map(side).max()
    }
}

/// Files or tables, and how to read them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Log {
    paths: Vec<PathBuf>,
    #[pyo3(from_py_with = tables)]
    tables: Vec<Result<Table, InputError>>,
    #[pyo3(from_py_with = items)]
    states: Vec<String>,
    #[pyo3(from_py_with = items)]
    inputs: Vec<String>,
    #[pyo3(from_py_with = items)]
    setpoint: Vec<String>,
    trial: Option<String>,
    time: Option<String>,
    from_: Option<f64>,
    to: Option<f64>,
    rate_filter: Option<f64>,
    dt: Option<f64>,
}

/// A list of items, or one string as on the command line.
fn items(list: &Bound<PyAny>) -> PyResult<Vec<String>> {
    list.extract::<String>().map_or_else(|_| list.extract(), |text| Ok(split_list(&text)))
}

fn tables(list: &Bound<PyAny>) -> PyResult<Vec<Result<Table, InputError>>> {
    let table = |(origin, columns): (String, Vec<(String, PyReadonlyArray1<f64>)>)| {
        Table::new(&origin, columns.into_iter().map(|(name, column)| (name, column.as_array().to_vec())))
    };
    Ok(list.extract::<Vec<_>>()?.into_iter().map(table).collect())
}

impl Log {
    pub fn read(self) -> Result<files::Log, InputError> {
        let Self { paths, tables, states, inputs, setpoint, trial, time, from_: from, to, rate_filter, dt } = self;
        let options = LogOptions { states, inputs, trial, time, from, to, setpoint, rate_filter, dt };
        let tables: Vec<Table> = tables.into_iter().collect::<Result<_, _>>()?;
        if paths.is_empty() { files::Log::from_tables(&tables, &options) } else { files::Log::read(&paths, &options) }
    }
}

/// A value that Python wrote as JSON.
pub fn decoded<T: serde::de::DeserializeOwned>(name: &str, json: &str) -> Result<T, InputError> {
    document(name, json)?.get("")
}

/// Overrides from a JSON object of dotted keys.
pub fn overrides(json: &str) -> Result<Vec<Override>, InputError> {
    let settings: serde_json::Map<_, _> = decoded("set", json)?;
    Ok(settings.into_iter().map(|(key, value)| Override { key, value, origin: "set".into() }).collect())
}
