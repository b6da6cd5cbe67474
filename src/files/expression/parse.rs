//! From text to a tree, by precedence climbing.
//!
//! Columns are called `pos-x`, `/imu/z` or `Torque (N-m)`, so no lexer can split the text by itself. Wherever an operand
//! starts, the longest stretch that is a known name wins.

use super::function::{FUNCTIONS, Function};
use super::list::quoted;
use super::{Binary, Expression, MAX_DEPTH, MAX_LENGTH, Temporal, Unary, Vocabulary};
use crate::files::Problem;

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Whole,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

/// Each stands before any that it starts with.
const OPERATORS: [(&str, Binary, Level); 14] = [
    ("or", Binary::Or, Level::Or),
    ("and", Binary::And, Level::And),
    ("<=", Binary::AtMost, Level::Comparison),
    (">=", Binary::AtLeast, Level::Comparison),
    ("==", Binary::Equal, Level::Comparison),
    ("!=", Binary::Unequal, Level::Comparison),
    ("<", Binary::Less, Level::Comparison),
    (">", Binary::Greater, Level::Comparison),
    ("+", Binary::Add, Level::Sum),
    ("-", Binary::Subtract, Level::Sum),
    ("^", Binary::Power, Level::Power),
    ("**", Binary::Power, Level::Power),
    ("*", Binary::Multiply, Level::Product),
    ("/", Binary::Divide, Level::Product),
];

/// The characters before which an operand may end.
const ENDS: [char; 13] = ['+', '-', ')', '*', '/', '^', '<', '>', '=', '!', ',', '&', '|'];

impl Expression {
    /// Parses `text`. An error points at its place.
    pub fn parse(text: &str, names: &impl Vocabulary) -> Result<Self, Problem> {
        if text.len() > MAX_LENGTH {
            return Err(Problem::TooLarge { what: "bytes in an expression", limit: MAX_LENGTH as u64 });
        }
        let text = text.trim();
        let read = |sums_only| Parser { text, rest: text, names, depth: 0, has_leaf: false, sums_only }.whole();
        read(true).or_else(|_| read(false))
    }
}

struct Parser<'a, N> {
    text: &'a str,
    /// What is still to be read. It starts with no space.
    rest: &'a str,
    names: &'a N,
    depth: usize,
    /// Whether a name or a number has been read.
    has_leaf: bool,
    /// Reads sums of names and of their rates, and nothing else. That is tried first, because there a name may be `2`,
    /// `pi` or `a*b` with no doubt about what is meant.
    sums_only: bool,
}

impl<'a, N: Vocabulary> Parser<'a, N> {
    fn whole(mut self) -> Result<Expression, Problem> {
        let expression = self.above(Level::Whole)?;
        if self.rest.is_empty() { Ok(expression) } else { Err(self.expected("an operator")) }
    }

    /// Operands joined by the operators that bind tighter than `floor`.
    fn above(&mut self, floor: Level) -> Result<Expression, Problem> {
        self.depth += 1;
        if self.depth > MAX_DEPTH + 1 {
            return Err(self.here(Problem::TooLarge { what: "levels of nesting", limit: MAX_DEPTH as u64 }));
        }
        let mut left = self.operand()?;
        let mut has_compared = false;
        while let Some((word, operator, level)) = operator(self.rest)
            && level > floor
            && (level == Level::Sum || !self.sums_only)
        {
            if std::mem::replace(&mut has_compared, level == Level::Comparison) && has_compared {
                return Err(self.here("comparisons do not chain; write `a < b and b < c`"));
            }
            self.skip(word.len());
            // Powers group from the right, and so nest. The levels of the other operators are few.
            let is_flat = usize::from(level != Level::Power);
            self.depth -= is_flat;
            let right = self.above(if level == Level::Power { Level::Product } else { level })?;
            self.depth += is_flat;
            left = Expression::binary(operator, left, right);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression, Problem> {
        if let Some(leaf) = self.leaf()? {
            return Ok(leaf);
        }
        let word = &self.rest[..self.rest.find(|next| !is_in_word(next)).unwrap_or(self.rest.len())];
        let is_call = !word.is_empty() && self.rest[word.len()..].trim_start().starts_with('(');
        if self.take('-') {
            Ok(Expression::Unary(Unary::Negate, self.above(Level::Product)?.into()))
        } else if self.take('+') {
            self.above(Level::Product)
        } else if self.sums_only && word != "rate" {
            Err("not a sum".into())
        } else if word == "not" {
            self.skip(word.len());
            Ok(Expression::Unary(Unary::Not, self.above(Level::And)?.into()))
        } else if self.take('(') {
            let inner = self.above(Level::Whole)?;
            if self.take(')') { Ok(inner) } else { Err(self.expected("an operator or `)`")) }
        } else if is_call && let Some(&(_, function)) = FUNCTIONS.iter().find(|(name, _)| *name == word) {
            self.call(word, function)
        } else if self.rest[word.len()..].starts_with('(') && self.names.find(word).is_ok_and(|name| name.is_none()) {
            let known = FUNCTIONS.iter().map(|(name, _)| name.to_string()).collect();
            Err(self.here(Problem::Unknown { what: "function", name: word.to_owned(), known }))
        } else {
            Err(self.no_operand())
        }
    }

    /// A name or a number, if one stands here.
    fn leaf(&mut self) -> Result<Option<Expression>, Problem> {
        let name = self.longest_name()?;
        let number = self.number().filter(|_| !self.sums_only);
        let (leaf, length) = match (name, number) {
            (Some((_, length)), _) if !self.sums_only && &self.rest[..length] == "pi" => {
                return Err(self.here("`pi` is also a name here: write \"pi\" for that, or 3.14159265 for the number"));
            }
            (Some((name, length)), _) if number.is_none_or(|(_, digits)| digits < length) => {
                (Expression::Name(name), length)
            }
            (_, Some((value, _))) if !value.is_finite() => return Err(self.here("this number is too large")),
            (_, Some((value, length))) => (Expression::Number(value), length),
            _ if self.rest.starts_with('"') && !self.sums_only => {
                let (text, length) = quoted(self.rest).ok_or_else(|| self.here("this quotation mark is not closed"))?;
                let found = self.names.find(&text).and_then(|name| name.ok_or_else(|| self.names.unknown(&text)));
                (Expression::Name(found.map_err(|problem| self.here(problem))?), length)
            }
            _ => return Ok(None),
        };
        self.skip(length);
        self.has_leaf = true;
        Ok(Some(leaf))
    }

    fn longest_name(&self) -> Result<Option<(usize, usize)>, Problem> {
        // A sign that opens an expression is one, unless a name takes up all of the expression.
        let before = self.text[..self.text.len() - self.rest.len()].trim_end();
        let is_signed = self.rest.starts_with(['-', '+']) && (before.is_empty() || before.ends_with('('));
        let may_end = |&end: &usize| match self.rest[end..].trim_start().chars().next() {
            _ if is_signed && self.has_leaf && self.sums_only => false,
            None => true,
            Some(')') => before.contains('(') || !self.sums_only,
            Some(_) if self.sums_only && has_open_bracket(&self.rest[..end]) => false,
            Some(next) => !is_signed && (!self.sums_only || next == '+' || next == '-'),
        };
        let ends: Vec<usize> = ends(self.rest, self.names.longest()).filter(may_end).collect();
        for &end in ends.iter().rev() {
            if let Some(name) = self.names.find(&self.rest[..end]).map_err(|problem| self.here(problem))? {
                return Ok(Some((name, end)));
            }
        }
        Ok(None)
    }

    fn number(&self) -> Option<(f64, usize)> {
        let (value, length) = match self.rest.chars().next()? {
            '0'..='9' | '.' => fast_float2::parse_partial(self.rest).ok()?,
            _ => self.rest.starts_with("pi").then_some((std::f64::consts::PI, 2))?,
        };
        is_end(&self.rest[length..]).then_some((value, length))
    }

    fn call(&mut self, name: &str, function: Function) -> Result<Expression, Problem> {
        let start = self.rest;
        self.skip(name.len());
        self.take('(');
        let first = self.above(Level::Whole)?;
        let mut others = Vec::new();
        while self.take(',') {
            others.push(self.above(Level::Whole)?);
        }
        if !self.take(')') {
            return Err(self.expected("an operator, `,` or `)`"));
        }
        let setting = if let [only] = &others[..] { only.constant() } else { None };
        let over_time = |function, operand| Expression::OverTime(function, Box::new(operand));
        let called = match function {
            Function::OverTime(Temporal::Lag(_)) => (setting.filter(|rows| rows.fract() == 0.0 && rows.abs() < 1e9))
                .map(|rows| over_time(Temporal::Lag(rows as isize), first))
                .ok_or("a signal and a whole number of rows"),
            Function::OverTime(Temporal::Lowpass(_)) => (setting.filter(|corner| corner.is_normal() && *corner > 0.0))
                .map(|corner| over_time(Temporal::Lowpass(corner), first))
                .ok_or("a signal and a positive corner, in rad/s"),
            Function::Binary(Binary::Atan2) if others.len() != 1 => Err("two arguments"),
            Function::Binary(_) if others.is_empty() => Err("two or more arguments"),
            Function::Binary(operator) => {
                Ok(others.into_iter().fold(first, |left, right| Expression::binary(operator, left, right)))
            }
            _ if !others.is_empty() => Err("one argument"),
            Function::Unary(function) => Ok(Expression::Unary(function, first.into())),
            Function::OverTime(function) => Ok(over_time(function, first)),
        };
        called.map_err(|arguments| self.at(start, format!("`{name}` takes {arguments}").into()))
    }

    fn skip(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_start();
    }

    fn take(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// Guesses how far the name that is not known reaches, for the sake of the names that are near it.
    fn no_operand(&self) -> Problem {
        let is_path = self.rest.starts_with('/') && self.rest[1..].starts_with(is_in_word);
        if !is_path && is_end(self.rest) {
            return self.expected("a name, a number or `(`");
        }
        let is_whole = |&end: &usize| {
            let (name, after) = self.rest.split_at(end);
            !(has_open_bracket(name) || (is_path && after.starts_with('/')))
        };
        let name = &self.rest[..ends(self.rest, MAX_LENGTH).find(is_whole).unwrap_or(self.rest.len())];
        if name == self.text { self.names.unknown(name) } else { self.here(self.names.unknown(name)) }
    }

    fn expected(&self, what: &str) -> Problem {
        self.here(match self.rest.chars().next() {
            None => format!("expected {what}, found the end"),
            Some('=') => "to compare, write `==`".into(),
            Some('&' | '|' | '!' | '~') => "the logical operators are `and`, `or` and `not`".into(),
            Some(found) => format!("expected {what}, found `{found}`"),
        })
    }

    fn here(&self, problem: impl Into<Problem>) -> Problem {
        self.at(self.rest, problem.into())
    }

    fn at(&self, rest: &str, problem: Problem) -> Problem {
        let place = self.text[..self.text.len() - rest.len()].chars().count();
        Problem::InExpression { text: self.text.replace(char::is_whitespace, " "), place, problem: problem.into() }
    }
}

fn has_open_bracket(text: &str) -> bool {
    text.matches(['(', '[']).count() > text.matches([')', ']']).count()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The operator that `text` starts with.
fn operator(text: &str) -> Option<(&'static str, Binary, Level)> {
    OPERATORS.into_iter().find(|(word, ..)| {
        text.strip_prefix(word).is_some_and(|rest| !(word.starts_with(is_in_word) && rest.starts_with(is_in_word)))
    })
}

/// Whether an operand may end where `after` starts.
fn is_end(after: &str) -> bool {
    let next = after.trim_start();
    next.is_empty() || next.starts_with(ENDS) || (next.len() < after.len() && operator(next).is_some())
}

/// Where an operand of up to `characters` at the start of `text` may end, in order.
fn ends(text: &str, characters: usize) -> impl Iterator<Item = usize> {
    let lasts = text.char_indices().take(characters).filter(|(_, last)| !last.is_whitespace());
    lasts.map(|(position, last)| position + last.len_utf8()).filter(|&end| is_end(&text[end..]))
}
