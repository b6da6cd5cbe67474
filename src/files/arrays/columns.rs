//! The arrays of a file as the columns of a log.

use super::variable::{Array, Variable};
use crate::files::error::listed;
use crate::files::packed::check_numbers;
use crate::files::source::{CellType, Cells, ColumnSource, Contents, Heading, check_size};
use crate::files::{Column, InputError, MAX_COLUMNS, MAX_NAME_BYTES, Problem};

/// Where a column lies in one of the arrays.
struct Slice {
    array: usize,
    start: usize,
    stride: usize,
}

/// An open file of arrays.
#[derive(Default)]
pub(in crate::files) struct ArrayLog {
    contents: Contents,
    arrays: Vec<Column>,
    slices: Vec<Slice>,
    /// The variables that give no column, each with the reason.
    others: Vec<String>,
}

impl ArrayLog {
    pub(super) fn new(origin: String, variables: Vec<(String, Variable)>) -> Result<Self, Problem> {
        let mut log = Self { contents: Contents { origin, ..Contents::default() }, ..Self::default() };
        variables.into_iter().for_each(|(name, variable)| log.add(name, variable));
        let mut hint = (!log.others.is_empty()).then(|| format!("These are no columns: {}", listed(&log.others)));
        if let Some(hint) = hint.as_mut().filter(|hint| hint.contains(" object")) {
            hint.push_str(
                ". Only their own program can read objects, so save the numbers in them: t = ts.Time and x = ts.Data \
                 of a timeseries, or table2struct(T, 'ToScalar', true). In Simulink, log as \"Structure With Time\", \
                 and save the fields of `out`",
            );
        }
        if log.slices.is_empty() {
            return Err(format!("holds no array of samples. {}", hint.unwrap_or_default()).trim_end().into());
        }
        log.contents.hint = hint;
        Ok(log)
    }

    fn add(&mut self, name: String, variable: Variable) {
        match variable {
            _ if name.len() > MAX_NAME_BYTES => {
                self.others.push(format!("{name:.40}… (past the limit of {MAX_NAME_BYTES} bytes in a name)"))
            }
            Variable::Array(array) => self.add_array(name, array),
            Variable::Fields(fields) => {
                let dot = if name.is_empty() { "" } else { "." };
                fields.into_iter().for_each(|(field, inner)| self.add(format!("{name}{dot}{field}"), inner));
            }
            Variable::List(entries) => match stacked(&entries.iter().collect::<Vec<_>>()) {
                Some(signal) => self.add(name, signal),
                None => (0..).zip(entries).for_each(|(index, inner)| self.add(format!("{name}[{index}]"), inner)),
            },
            Variable::Text(_) => {}
            Variable::Other(what) if what == "empty" && name.contains('.') => {}
            Variable::Other(what) => self.others.push(format!("{name} ({what})")),
        }
    }

    /// Time runs along the longest axis, and the others give the columns' indices.
    fn add_array(&mut self, name: String, array: Array) {
        let mut axes: Vec<_> = array.axes.into_iter().filter(|&(side, _)| side != 1).collect();
        let longest = (0..axes.len()).rev().max_by_key(|&axis| axes[axis].0);
        let Some((rows, stride)) = longest.map(|axis| axes.remove(axis)) else {
            // Settings inside structs are many, and nobody looks for them.
            if !name.contains('.') {
                self.others.push(format!("{name} (one number)"));
            }
            return;
        };
        if self.slices.len() + array.entries.len() / rows > MAX_COLUMNS {
            return self.others.push(format!("{name} (past the limit of {MAX_COLUMNS} columns)"));
        }
        let columns = axes.iter().fold(vec![(name, 0)], |columns, &(side, step)| {
            let along =
                |(name, start): (String, usize)| (0..side).map(move |i| (format!("{name}[{i}]"), start + i * step));
            columns.into_iter().flat_map(along).collect()
        });
        let is_stamped = array.entries.is_stamped();
        for (name, start) in columns {
            self.contents.headings.push(Heading { name, unit: None, is_stamped, rows: Some(rows) });
            self.slices.push(Slice { array: self.arrays.len(), start, stride });
        }
        self.arrays.push(array.entries);
    }
}

/// The signals in a list with one entry per sample, as `log(k).x = x` makes. It is told from a list of signals by
/// being longer than each entry, and than any list of channels that hold one setting each.
fn stacked(samples: &[&Variable]) -> Option<Variable> {
    match samples.first()? {
        Variable::Array(first) if samples.len() > first.entries.len().max(2) => {
            check_numbers(samples.len() * first.entries.len()).ok()?;
            let mut entries = Vec::new();
            for sample in samples {
                match sample {
                    Variable::Other(_) => entries.extend(std::iter::repeat_n(f64::NAN, first.entries.len())),
                    Variable::Array(sample) if sample.entries.len() == first.entries.len() => {
                        entries.extend(sample.entries.read(CellType::Number).ok()?.values)
                    }
                    _ => return None,
                }
            }
            let shape = [samples.len(), first.entries.len()];
            Some(Variable::Array(Array::new(&shape, false, Column::Numbers(entries))))
        }
        Variable::Fields(first) => {
            let field = |(position, (name, inner)): (usize, &(String, Variable))| {
                let values = samples.iter().map(|sample| match sample {
                    Variable::Fields(fields) => {
                        fields.get(position).filter(|(own, _)| own == name).map(|(_, value)| value)
                    }
                    _ => None,
                });
                let is_signal = !matches!(inner, Variable::Text(_) | Variable::Other(_));
                let signal = if is_signal {
                    stacked(&values.collect::<Option<Vec<_>>>()?)?
                } else {
                    Variable::Text(String::new())
                };
                Some((name.clone(), signal))
            };
            first.iter().enumerate().map(field).collect::<Option<_>>().map(Variable::Fields)
        }
        _ => None,
    }
}

impl ColumnSource for ArrayLog {
    fn contents(&self) -> &Contents {
        &self.contents
    }

    fn read(&mut self, wanted: &[(usize, CellType)]) -> Result<Vec<Cells>, InputError> {
        let read = |&(column, role): &(usize, CellType)| {
            let (&Slice { array, start, stride }, heading) = (&self.slices[column], &self.contents.headings[column]);
            let rows = heading.rows.unwrap_or(0);
            check_size(rows, wanted.len())
                .and_then(|()| self.arrays[array].pick((0..rows).map(|row| start + row * stride)).read(role))
                .map_err(|problem| InputError::new(&self.contents.origin, problem).for_key(&heading.name))
        };
        wanted.iter().map(read).collect()
    }
}
