//! Python's models, costs and logs as the library's.

use std::path::PathBuf;

use limbic::files::{self, Column, CostFile, Document, Format, InputError, Join, LogOptions, MatrixSpec, Table};
use limbic::linalg::Matrix;
use limbic::scenario::Override;
use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;

/// A model or a cost: JSON with the matrices of `numpy` and any warnings beside it, or a file.
#[derive(FromPyObject)]
pub enum Source {
    Parts(String, #[pyo3(from_py_with = specs)] Vec<(String, MatrixSpec)>, Vec<String>),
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
            Self::Parts(json, matrices, warnings) => Ok(files::Model {
                warnings: warnings.clone(),
                ..files::Model::from_parts(&document("model", json)?, matrices)?
            }),
            Self::File(path) => files::Model::read(path),
        }
    }

    pub fn cost(&self) -> Result<CostFile, InputError> {
        match self {
            Self::Parts(json, ..) => CostFile::from_document(document("cost", json)?),
            Self::File(path) => CostFile::read(path),
        }
    }

    /// The most rows in any matrix, if that is known without reading a file.
    pub fn size(&self) -> Option<usize> {
        let Self::Parts(_, matrices, _) = self else { return None };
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
    tables: Vec<(String, Columns)>,
    states: Vec<String>,
    inputs: Vec<String>,
    setpoint: Vec<String>,
    trial: Option<String>,
    time: Option<String>,
    time_unit: Option<String>,
    from_: Option<f64>,
    to: Option<f64>,
    #[pyo3(item("where"))]
    condition: Option<String>,
    /// Each with its stem, if that is not its file's.
    join: Vec<(Option<String>, Joined)>,
    sheet: Option<String>,
    rate_filter: Option<f64>,
    dt: Option<f64>,
}

#[derive(FromPyObject)]
enum Joined {
    File(PathBuf),
    Table(Columns),
}

#[derive(FromPyObject)]
struct Columns(#[pyo3(from_py_with = columns)] Vec<(String, Column)>);

fn columns(list: &Bound<PyAny>) -> PyResult<Vec<(String, Column)>> {
    let column = |(name, kind, cells): (String, String, Bound<PyAny>)| {
        let whole = || PyResult::Ok(cells.extract::<PyReadonlyArray1<i64>>()?.as_array().to_vec());
        let column = match kind.as_str() {
            "whole" => Column::Whole(whole()?),
            "stamps" => Column::Stamps(whole()?),
            "durations" => Column::Durations(whole()?),
            "text" => Column::Text(cells.extract()?),
            _ => Column::Numbers(cells.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec()),
        };
        Ok((name, column))
    };
    list.extract::<Vec<_>>()?.into_iter().map(column).collect()
}

impl Log {
    pub fn read(self) -> Result<files::Log, InputError> {
        let Self {
            paths,
            states,
            inputs,
            setpoint,
            trial,
            time,
            from_: from,
            to,
            condition,
            sheet,
            rate_filter,
            dt,
            ..
        } = self;
        let time_unit = Document::from_value("time_unit", self.time_unit.into()).get("")?;
        let join = self.join.into_iter().map(|(stem, joined)| match (stem, joined) {
            (None, Joined::File(path)) => Ok(Join::file(path)),
            (Some(stem), Joined::File(path)) => Ok(Join::file(path).named(&stem)),
            (stem, Joined::Table(columns)) => {
                Table::from_columns(&stem.unwrap_or_default(), columns.0).map(Join::table)
            }
        });
        let join = join.collect::<Result<_, _>>()?;
        let options = LogOptions {
            states,
            inputs,
            trial,
            time,
            from,
            to,
            setpoint,
            rate_filter,
            dt,
            condition,
            time_unit,
            join,
            sheet,
        };
        let tables = self.tables.into_iter().map(|(origin, columns)| Table::from_columns(&origin, columns.0));
        let tables: Vec<Table> = tables.collect::<Result<_, _>>()?;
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
