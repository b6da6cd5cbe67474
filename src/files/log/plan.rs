//! Which columns a log needs, and how they make its states and inputs.

use super::names::ColumnNames;
use super::{LogOptions, Setpoint};
use crate::files::expression::{Binary, Expression, Temporal, Unary};
use crate::files::{InputError, Problem};

/// The options, resolved against the names of one table and of those joined to it.
pub(super) struct Plan {
    /// The columns to read. The names in the expressions below are positions in this list.
    pub needed: Vec<usize>,
    /// The states, less their set points, and then the inputs.
    pub items: Vec<Expression>,
    pub condition: Option<Expression>,
    pub setpoint: Option<Vec<Setpoint>>,
    /// The columns that an item takes as they are. However they are named, they are signals and not the time.
    pub signals: Vec<usize>,
}

impl Plan {
    pub fn new(options: &LogOptions, origin: &str, names: &ColumnNames) -> Result<Self, InputError> {
        let blame = |key| move |problem| InputError::new(origin, problem).for_key(key);
        let resolve = |list: &[String], key| -> Result<Vec<_>, _> {
            list.iter().map(|text| item(text, names).map_err(blame(key))).collect()
        };
        let mut items = resolve(&options.states, "`states=`")?;
        let setpoint = subtract_setpoint(&options.setpoint, names, &mut items).map_err(blame("`setpoint=`"))?;
        items.extend(resolve(&options.inputs, "`inputs=`")?);
        let mut condition = resolve(options.condition.as_slice(), "`where=`")?.pop();

        let (mut needed, mut signals) = (Vec::new(), Vec::new());
        items.iter().for_each(|item| add_terms(item, &mut signals));
        for expression in items.iter_mut().chain(&mut condition) {
            expression.renumber(&mut |column| place_in(&mut needed, column));
        }
        Ok(Self { needed, items, condition, setpoint, signals })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.items.iter().chain(&self.condition)
    }

    pub fn needs_step(&self) -> bool {
        let needs = |function| !matches!(function, Temporal::Lag(_) | Temporal::Unwrap | Temporal::Hold);
        self.expressions().flat_map(Expression::temporals).any(needs)
    }
}

/// The position of `entry` in `list`, to which it is added if need be.
pub(super) fn place_in<T: PartialEq>(list: &mut Vec<T>, entry: T) -> usize {
    list.iter().position(|known| *known == entry).unwrap_or_else(|| {
        list.push(entry);
        list.len() - 1
    })
}

/// An expression that uses a column.
pub(super) fn item(text: &str, names: &ColumnNames) -> Result<Expression, Problem> {
    let expression = Expression::parse(text, names)?;
    if expression.names().next().is_none() {
        let problem = format!("`{text}` uses no column. A name that looks like a number goes in double quotes");
        return Err(format!("{problem}. It has: {}", crate::files::error::listed(&names.known())).into());
    }
    Ok(expression)
}

/// Adds the names that are terms of a sum, or of a rate in it.
fn add_terms(expression: &Expression, terms: &mut Vec<usize>) {
    match expression {
        Expression::Name(name) => terms.push(*name),
        Expression::Unary(Unary::Negate, _)
        | Expression::Binary(Binary::Add | Binary::Subtract, _)
        | Expression::OverTime(..) => expression.operands().iter().for_each(|operand| add_terms(operand, terms)),
        _ => {}
    }
}

/// One number serves every state.
fn subtract_setpoint(
    given: &[String],
    names: &ColumnNames,
    states: &mut [Expression],
) -> Result<Option<Vec<Setpoint>>, Problem> {
    let parse = |text: &String| match text.trim().parse().ok().filter(|value: &f64| value.is_finite()) {
        Some(value) => Ok(Expression::Number(value)),
        None => Expression::parse(text, names),
    };
    let parsed: Vec<Expression> = given.iter().map(parse).collect::<Result<_, _>>()?;
    match &parsed[..] {
        [] => return Ok(None),
        [only] if only.constant().is_some() => {}
        _ if given.len() == states.len() => {}
        _ => return Err(format!("expected {} items, one per state, found {}", states.len(), given.len()).into()),
    }
    let subtract = |(state, (text, setpoint)): (&mut Expression, (&String, &Expression))| {
        if setpoint.constant() != Some(0.0) {
            *state = Expression::binary(Binary::Subtract, state.clone(), setpoint.clone());
        }
        setpoint.constant().map_or_else(|| Setpoint::Column(text.clone()), Setpoint::Number)
    };
    Ok(Some(states.iter_mut().zip(given.iter().zip(&parsed).cycle()).map(subtract).collect()))
}
