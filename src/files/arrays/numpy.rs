//! NumPy's `.npy` and `.npz` files.

use std::io::{self, Cursor, Read};

use npyz::{DType, NpyFile, Order, TypeChar};

use super::Variable;
use crate::files::Problem;
use crate::linalg::Matrix;

fn invalid(error: io::Error) -> Problem {
    Problem::Syntax { format: "NumPy data", reason: error.to_string() }
}

pub(super) fn variables(bytes: &[u8]) -> Result<Vec<(String, Variable)>, Problem> {
    let read = || {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        let mut found = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            if let Some(name) = entry.name()?.strip_suffix(".npy").map(str::to_owned) {
                found.push((name, variable(NpyFile::new(entry)?)?));
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    };
    read().map_err(invalid)
}

pub(super) fn array(bytes: &[u8]) -> Result<Variable, Problem> {
    NpyFile::new(bytes).and_then(variable).map_err(invalid)
}

fn variable<R: Read>(file: NpyFile<R>) -> io::Result<Variable> {
    let (rows, cols) = match Variable::matrix_shape(file.shape()) {
        Ok(shape) => shape,
        Err(other) => return Ok(other),
    };
    let DType::Plain(kind) = file.dtype() else { return Ok(Variable::Other("a record")) };
    let order = file.order();
    macro_rules! widened {
        ($type:ty) => {
            file.into_vec::<$type>()?.into_iter().map(|value| value as f64).collect()
        };
    }
    let entries: Vec<f64> = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => file.into_vec()?,
        (TypeChar::Float, 4) => widened!(f32),
        (TypeChar::Int, 8) => widened!(i64),
        (TypeChar::Int, 4) => widened!(i32),
        (TypeChar::Int, 2) => widened!(i16),
        (TypeChar::Int, 1) => widened!(i8),
        (TypeChar::Uint, 8) => widened!(u64),
        (TypeChar::Uint, 4) => widened!(u32),
        (TypeChar::Uint, 2) => widened!(u16),
        (TypeChar::Uint, 1) => widened!(u8),
        (TypeChar::UnicodeStr, ..1000) if rows * cols == 1 => {
            return Ok(Variable::Text(file.into_vec::<String>()?.concat()));
        }
        (TypeChar::Complex, _) => return Ok(Variable::Other("complex")),
        _ => return Ok(Variable::Other("not of a float32, float64 or integer type")),
    };
    Ok(Variable::Numbers(match order {
        Order::C => Matrix::from_flat(rows, cols, entries),
        Order::Fortran => Matrix::from_flat(cols, rows, entries).t(),
    }))
}
