//! The functions and operators. NaN stands for no value, and passes through each of them.

use std::f64::consts::{PI, TAU};

/// A pure function of one number.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Unary {
    Negate,
    Not,
    Sin,
    Cos,
    Tan,
    Exp,
    Log,
    Sqrt,
    Abs,
    Tanh,
    Sign,
    Wrap,
}

/// A pure function of two numbers. True is 1, false is 0, and any number but 0 counts as true.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Atan2,
    Min,
    Max,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
}

/// A function of a signal's values at other times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Temporal {
    Rate,
    RateAhead,
    Integral,
    /// By this many rows; a negative number looks ahead.
    Lag(isize),
    /// With this corner, in rad/s.
    Lowpass(f64),
    Unwrap,
    Hold,
}

impl Unary {
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Not => Binary::Equal.apply(x, 0.0),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Sqrt => x.sqrt(),
            Self::Abs => x.abs(),
            Self::Tanh => x.tanh(),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::Wrap if -PI < x && x <= PI => x,
            Self::Wrap => {
                let turned = x.rem_euclid(TAU);
                if turned > PI { turned - TAU } else { turned }
            }
        }
    }
}

impl Binary {
    #[inline]
    pub fn apply(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            // One side may settle these, whatever the other holds.
            Self::And if x == 0.0 || y == 0.0 => 0.0,
            Self::Or if x.abs() > 0.0 || y.abs() > 0.0 => 1.0,
            _ if x.is_nan() || y.is_nan() => f64::NAN,
            Self::And => 1.0,
            Self::Or => 0.0,
            Self::Power if y == 2.0 => x * x,
            Self::Power => x.powf(y),
            Self::Atan2 => x.atan2(y),
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::Less => f64::from(x < y),
            Self::AtMost => f64::from(x <= y),
            Self::Greater => f64::from(x > y),
            Self::AtLeast => f64::from(x >= y),
            Self::Equal => f64::from(x == y),
            Self::Unequal => f64::from(x != y),
        }
    }
}

/// What a name before a bracket calls.
#[derive(Clone, Copy)]
pub(super) enum Function {
    Unary(Unary),
    Binary(Binary),
    OverTime(Temporal),
}

/// The numbers in `lag` and `lowpass` give way to those of the call.
pub(super) const FUNCTIONS: [(&str, Function); 20] = [
    ("sin", Function::Unary(Unary::Sin)),
    ("cos", Function::Unary(Unary::Cos)),
    ("tan", Function::Unary(Unary::Tan)),
    ("atan2", Function::Binary(Binary::Atan2)),
    ("exp", Function::Unary(Unary::Exp)),
    ("log", Function::Unary(Unary::Log)),
    ("sqrt", Function::Unary(Unary::Sqrt)),
    ("abs", Function::Unary(Unary::Abs)),
    ("tanh", Function::Unary(Unary::Tanh)),
    ("sign", Function::Unary(Unary::Sign)),
    ("min", Function::Binary(Binary::Min)),
    ("max", Function::Binary(Binary::Max)),
    ("wrap", Function::Unary(Unary::Wrap)),
    ("rate", Function::OverTime(Temporal::Rate)),
    ("rate_ahead", Function::OverTime(Temporal::RateAhead)),
    ("integral", Function::OverTime(Temporal::Integral)),
    ("lag", Function::OverTime(Temporal::Lag(0))),
    ("lowpass", Function::OverTime(Temporal::Lowpass(0.0))),
    ("unwrap", Function::OverTime(Temporal::Unwrap)),
    ("hold", Function::OverTime(Temporal::Hold)),
];
