//! The values of expressions, a column at a time.

use std::ops::Range;
use std::rc::Rc;

use super::timing::{Clock, stretches};
use crate::files::expression::{Expression, Temporal, Unary};

/// A value for each row; NaN where there is none. An item that is one column shares it.
pub(super) type Series = Rc<Vec<f64>>;

/// Evaluates expressions whose names are positions in `columns`.
pub(super) struct Evaluator<'a> {
    pub columns: &'a [Series],
    pub trials: &'a [Range<usize>],
    pub clock: &'a Clock<'a>,
    pub dt: f64,
    pub rate_filter: Option<f64>,
    /// The first row, if any, in which finite operands gave no finite result.
    pub undefined: Option<usize>,
    /// Whether an integral went on over missing rows.
    pub has_bridged: bool,
}

impl<'a> Evaluator<'a> {
    /// One that has no step yet, which is enough for all but rates, integrals, lags and filters.
    pub fn new(columns: &'a [Series], trials: &'a [Range<usize>], clock: &'a Clock<'a>) -> Self {
        Self { columns, trials, clock, dt: 1.0, rate_filter: None, undefined: None, has_bridged: false }
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Series {
        match expression {
            Expression::Number(value) => vec![*value; self.trials.last().map_or(0, |last| last.end)].into(),
            Expression::Name(column) => self.columns[*column].clone(),
            Expression::Unary(function, operand) => self.map(operand, |_, x| (function.apply(x), x)),
            Expression::Binary(operator, operands) => match (operands[0].constant(), operands[1].constant()) {
                (_, Some(y)) => self.map(&operands[0], |_, x| (operator.apply(x, y), x)),
                (Some(x), _) => self.map(&operands[1], |_, y| (operator.apply(x, y), y)),
                (None, None) => {
                    let (left, right) = (self.evaluate(&operands[0]), self.evaluate(&operands[1]));
                    self.replace(left, |row, x| (operator.apply(x, right[row]), x + right[row]))
                }
            },
            Expression::OverTime(function, operand) => {
                let mut values = Rc::unwrap_or_clone(self.evaluate(operand));
                let is_rate = matches!(**operand, Expression::OverTime(Temporal::Rate | Temporal::RateAhead, _));
                match *function {
                    Temporal::Rate => self.rate(&mut values),
                    Temporal::RateAhead => {
                        self.rate(&mut values);
                        self.lag(&mut values, -1);
                    }
                    Temporal::Integral => self.integral(&mut values),
                    Temporal::Lag(rows) => self.lag(&mut values, rows),
                    Temporal::Lowpass(corner) => self.lowpass(&mut values, corner, is_rate),
                    Temporal::Unwrap => self.scan(&mut values, |last, x| x - unwrapped_turns(x - last)),
                    Temporal::Hold => self.hold(&mut values),
                }
                values.into()
            }
        }
    }

    fn map(&mut self, operand: &Expression, function: impl Fn(usize, f64) -> (f64, f64)) -> Series {
        let values = self.evaluate(operand);
        self.replace(values, function)
    }

    /// `function` gives a row's result, and a number that is NaN if an operand is.
    fn replace(&mut self, values: Series, function: impl Fn(usize, f64) -> (f64, f64)) -> Series {
        let mut values = Rc::unwrap_or_clone(values);
        for (row, value) in values.iter_mut().enumerate() {
            let (result, operands) = function(row, *value);
            *value = result;
            if !result.is_finite() {
                *value = f64::NAN;
                self.undefined = self.undefined.or((!operands.is_nan()).then_some(row));
            }
        }
        values.into()
    }

    /// The stretches with no gap in time and no empty cell.
    fn pieces(&self, values: &[f64]) -> Vec<Range<usize>> {
        stretches(&self.clock.unbroken, |row| !values[row].is_nan(), |_| true)
    }

    /// Moves the values in `pieces` into a column that is otherwise empty.
    fn keep_only(values: &mut [f64], pieces: impl Iterator<Item = Range<usize>>) {
        let mut from = 0;
        for piece in pieces.chain(std::iter::once(values.len()..values.len())) {
            values[from..piece.start].fill(f64::NAN);
            from = piece.end;
        }
    }

    fn rate(&self, values: &mut [f64]) {
        let pieces = self.pieces(values);
        for piece in &pieces {
            for row in (piece.start + 1..piece.end).rev() {
                values[row] = (values[row] - values[row - 1]) / (self.dt * self.clock.interval(row));
            }
        }
        Self::keep_only(values, pieces.into_iter().map(|piece| piece.start + 1..piece.end));
        if let Some(corner) = self.rate_filter {
            self.lowpass(values, corner, true);
        }
    }

    /// Backward Euler, from rest or else from the first value. The rows in which the start fades to 1% have no value,
    /// up to a quarter of a stretch.
    fn lowpass(&self, values: &mut [f64], corner: f64, from_rest: bool) {
        let pieces = self.pieces(values);
        for piece in &pieces {
            let mut state = if from_rest { 0.0 } else { values[piece.start] };
            for (row, value) in piece.clone().zip(&mut values[piece.clone()]).skip(usize::from(!from_rest)) {
                let interval = if row == piece.start { 1.0 } else { self.clock.interval(row) };
                let memory = 1.0 / (1.0 + corner * self.dt * interval);
                state = memory * state + (1.0 - memory) * *value;
                *value = state;
            }
        }
        let settling = (100_f64.ln() / (corner * self.dt).ln_1p()) as usize;
        let settled = |piece: Range<usize>| piece.start + settling.min((piece.len() + 1) / 4)..piece.end;
        Self::keep_only(values, pieces.into_iter().map(settled));
    }

    fn lag(&self, values: &mut [f64], rows: isize) {
        let shift = |stretch: &Range<usize>| {
            let by = rows.unsigned_abs().min(stretch.len());
            let (early, late) = (stretch.start..stretch.end - by, stretch.start + by..stretch.end);
            if rows > 0 { (early, late) } else { (late, early) }
        };
        self.clock.unbroken.iter().map(shift).for_each(|(from, to)| values.copy_within(from, to.start));
        Self::keep_only(values, self.clock.unbroken.iter().map(|stretch| shift(stretch).1));
    }

    /// Each value counts for the time since the one before, and a trial's first for one step.
    fn integral(&mut self, values: &mut [f64]) {
        let mut starts = self.clock.unbroken.iter().map(|stretch| stretch.start).peekable();
        for trial in self.trials {
            let (mut sum, mut elapsed) = (0.0, None);
            for row in trial.clone() {
                let is_after_gap = starts.next_if_eq(&row).is_some();
                if let Some(steps) = &mut elapsed {
                    let interval =
                        if is_after_gap { self.clock.stamped_interval(row) } else { self.clock.interval(row) };
                    self.has_bridged |= !values[row].is_nan() && (*steps > 0.0 || is_after_gap && interval > 0.0);
                    *steps += interval;
                }
                if !values[row].is_nan() {
                    sum += values[row] * self.dt * elapsed.replace(0.0).unwrap_or(1.0);
                    values[row] = sum;
                }
            }
        }
    }

    /// Replaces each value of a trial but its first by `next` of the last result and itself.
    fn scan(&self, values: &mut [f64], next: impl Fn(f64, f64) -> f64) {
        for trial in self.trials {
            let mut last = None;
            for value in values[trial.clone()].iter_mut().filter(|value| !value.is_nan()) {
                *value = *last.insert(last.map_or(*value, |last| next(last, *value)));
            }
        }
    }

    fn hold(&self, values: &mut [f64]) {
        for row in self.trials.iter().flat_map(|trial| trial.start + 1..trial.end) {
            if values[row].is_nan() {
                values[row] = values[row - 1];
            }
        }
    }
}

/// The whole turns in a change of angle, as an angle.
fn unwrapped_turns(change: f64) -> f64 {
    ((change - Unary::Wrap.apply(change)) / std::f64::consts::TAU).round() * std::f64::consts::TAU
}
