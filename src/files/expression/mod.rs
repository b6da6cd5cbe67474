//! Formulas that users type, such as `wrap(theta - target) * 180/pi`.
//!
//! The tree knows nothing of where its names' values come from. Every node but [`Expression::OverTime`] is a pure
//! function of its operands, so a walk over it can carry numbers, whole columns or derivatives alike.

mod function;
mod list;
mod parse;

pub(crate) use self::function::{Binary, Temporal, Unary};
pub use self::list::split_list;
use super::Problem;

/// The longest expression, in bytes.
const MAX_LENGTH: usize = 2000;
/// The deepest nesting of brackets, calls, signs and powers.
const MAX_DEPTH: usize = 32;

/// A parsed formula.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Expression {
    Number(f64),
    /// The number that [`Vocabulary::find`] gave.
    Name(usize),
    Unary(Unary, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
    /// A function of its operand's values at other times.
    OverTime(Temporal, Box<Self>),
}

/// The names that an expression may use. They may hold any character, so the parser asks where each one ends.
pub(crate) trait Vocabulary {
    /// The number of the name written as `text`, if it is one. An error says that it fits several.
    fn find(&self, text: &str) -> Result<Option<usize>, Problem>;

    /// No name is written with more characters than this.
    fn longest(&self) -> usize;

    /// What to say of a `text` that is no name.
    fn unknown(&self, text: &str) -> Problem;
}

impl Expression {
    pub fn binary(operator: Binary, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Number(_) | Self::Name(_) => &[],
            Self::Unary(_, operand) | Self::OverTime(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => &operands[..],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Number(_) | Self::Name(_) => &mut [],
            Self::Unary(_, operand) | Self::OverTime(_, operand) => std::slice::from_mut(operand),
            Self::Binary(_, operands) => &mut operands[..],
        }
    }

    /// Every node, from left to right, each before its operands.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.operands().iter().rev())))
    }

    /// The names in use, from left to right.
    pub fn names(&self) -> impl Iterator<Item = usize> {
        self.nodes().filter_map(|node| if let Self::Name(name) = node { Some(*name) } else { None })
    }

    /// The functions over time in use.
    pub fn temporals(&self) -> impl Iterator<Item = Temporal> {
        self.nodes().filter_map(|node| if let Self::OverTime(function, _) = node { Some(*function) } else { None })
    }

    /// Gives each name another number.
    pub fn renumber(&mut self, number: &mut impl FnMut(usize) -> usize) {
        if let Self::Name(name) = self {
            *name = number(*name);
        }
        self.operands_mut().iter_mut().for_each(|operand| operand.renumber(number));
    }

    /// The value of an expression with no name and no function over time.
    pub fn constant(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Unary(function, operand) => Some(function.apply(operand.constant()?)),
            Self::Binary(operator, operands) => Some(operator.apply(operands[0].constant()?, operands[1].constant()?)),
            Self::Name(_) | Self::OverTime(..) => None,
        }
    }
}
