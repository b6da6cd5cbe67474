//! Which of a table's columns a log needs, and how they make its states and inputs.

use super::item::{self, Term};
use super::{LogOptions, Setpoint};
use crate::files::table::CellType;
use crate::files::{InputError, Problem};

const TIME_NAMES: [&str; 9] = ["time", "t", "timestamp", "datetime", "time_s", "time_sec", "t_s", "time_ms", "time_us"];

/// The options, resolved against one table's names.
pub(super) struct Plan {
    /// The table's columns to read. Everything below counts positions in this list.
    pub wanted: Vec<(usize, CellType)>,
    /// The states' terms, less any set point column, then the inputs'.
    pub items: Vec<Vec<Term>>,
    pub setpoint: Option<Vec<Setpoint>>,
    pub time: Option<usize>,
    pub trial: Option<usize>,
}

impl Plan {
    pub fn new(options: &LogOptions, origin: &str, names: &[String]) -> Result<Self, InputError> {
        let blame = |key| move |problem| InputError::new(origin, problem).for_key(key);
        let resolve = |list: &[String], key| -> Result<Vec<_>, _> {
            list.iter().map(|item| item::terms(item, names).map_err(blame(key))).collect()
        };
        let mut items = resolve(&options.states, "`states=`")?;
        let setpoint = subtract_setpoint(&options.setpoint, names, &mut items).map_err(blame("`setpoint=`"))?;
        items.extend(resolve(&options.inputs, "`inputs=`")?);

        let mut wanted = Vec::new();
        for term in items.iter_mut().flatten() {
            term.column = want(&mut wanted, term.column, CellType::Number);
        }
        let mut special = |given: &Option<String>, usual: &[&str], role| {
            let column = match given.as_deref() {
                Some("none") => None,
                Some(name) => Some(item::column(name, names)?),
                None => by_custom(usual, names).filter(|&column| !wanted.contains(&(column, CellType::Number))),
            };
            Ok(column.map(|column| want(&mut wanted, column, role)))
        };
        let time = special(&options.time, &TIME_NAMES, CellType::Time).map_err(blame("`time=`"))?;
        let trial = special(&options.trial, &["trial"], CellType::Label).map_err(blame("`trial=`"))?;
        Ok(Self { wanted, items, setpoint, time, trial })
    }
}

fn want(wanted: &mut Vec<(usize, CellType)>, column: usize, role: CellType) -> usize {
    wanted.iter().position(|&known| known == (column, role)).unwrap_or_else(|| {
        wanted.push((column, role));
        wanted.len() - 1
    })
}

/// The first column with one of the `usual` names.
fn by_custom(usual: &[&str], names: &[String]) -> Option<usize> {
    let is_temperature = |column: usize| {
        let (name, unit) = item::split_unit(&names[column]);
        name == "T" && unit.map_or(column > 0, |unit| !unit.to_lowercase().starts_with('s'))
    };
    usual.iter().filter_map(|name| item::column(name, names).ok()).find(|&column| !is_temperature(column))
}

/// Adds the terms of set points that are columns to the states'. One number serves every state.
fn subtract_setpoint(
    given: &[String],
    names: &[String],
    states: &mut [Vec<Term>],
) -> Result<Option<Vec<Setpoint>>, Problem> {
    let number = |text: &str| text.trim().parse().ok().filter(|value: &f64| value.is_finite());
    match given {
        [] => return Ok(None),
        [only] if number(only).is_some() => {}
        _ if given.len() == states.len() => {}
        _ => return Err(format!("expected {} items, one per state, found {}", states.len(), given.len()).into()),
    }
    let resolved = states.iter_mut().zip(given.iter().cycle()).map(|(state, text)| match number(text) {
        Some(value) => Ok(Setpoint::Number(value)),
        None => {
            state.extend(item::terms(text, names)?.iter().map(|term| Term { sign: -term.sign, ..*term }));
            Ok(Setpoint::Column(text.clone()))
        }
    });
    resolved.collect::<Result<_, _>>().map(Some)
}

/// The columns `x1`, `x2`, … (or from `x0`), as limbic's own logs name them.
pub(super) fn numbered(letter: char, names: &[String]) -> Vec<String> {
    let exists = |name: &String| item::column(name, names).is_ok();
    let first = usize::from(!exists(&format!("{letter}0")));
    (first..).map(|number| format!("{letter}{number}")).take_while(exists).collect()
}
