//! `$((…))`, as far as its operands are known.

use super::syntax::{Expression, Operator};
use crate::effects::walk::Walk;
use crate::effects::walk::text::UNKNOWN_NAME;

fn literal(text: &str) -> Option<i64> {
    let text = text.trim();
    match text.split_once('#') {
        _ if text.is_empty() => Some(0),
        Some(("10", digits)) => digits.parse().ok(),
        _ if text.starts_with('0') => i64::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

impl Walk<'_> {
    /// A number, or the one in the variable of that name.
    pub(super) fn number(&self, text: &str) -> Option<i64> {
        literal(text).or_else(|| literal(&self.variable(text)?))
    }

    pub(super) fn calculate(&mut self, expression: &Expression) -> Option<i64> {
        match expression {
            Expression::Word(word) => {
                let text = self.expand_text(word);
                self.number(&text)
            }
            Expression::Variable(name) => {
                let value = self.variable(name)?;
                literal(&self.settle(value))
            }
            Expression::Binary(operator, left, right) => {
                let (left, right) = (self.calculate(left), self.calculate(right));
                apply(*operator, left?, right?)
            }
            Expression::Choice(parts) => {
                let [test, yes, no] = parts.each_ref().map(|part| self.calculate(part));
                if test? == 0 { no } else { yes }
            }
            Expression::Assign(name, value) => {
                let value = self.calculate(value);
                self.set_variable(name, value.map_or(UNKNOWN_NAME.into(), |n| n.to_string()));
                value
            }
            Expression::Other(parts) => {
                for part in parts {
                    self.calculate(part);
                }
                None
            }
        }
    }
}

fn apply(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Operator::Comma => Some(b),
        Operator::Power => a.checked_pow(b.try_into().ok()?),
        Operator::Multiply => a.checked_mul(b),
        Operator::Divide => a.checked_div(b),
        Operator::Modulo => a.checked_rem(b),
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::ShiftLeft => a.checked_shl(b.try_into().ok()?),
        Operator::ShiftRight => a.checked_shr(b.try_into().ok()?),
        Operator::LessThan => Some((a < b).into()),
        Operator::LessThanOrEqual => Some((a <= b).into()),
        Operator::GreaterThan => Some((a > b).into()),
        Operator::GreaterThanOrEqual => Some((a >= b).into()),
        Operator::Equal => Some((a == b).into()),
        Operator::NotEqual => Some((a != b).into()),
        Operator::BitwiseAnd => Some(a & b),
        Operator::BitwiseXor => Some(a ^ b),
        Operator::BitwiseOr => Some(a | b),
        Operator::LogicalAnd => Some((a != 0 && b != 0).into()),
        Operator::LogicalOr => Some((a != 0 || b != 0).into()),
    }
}
