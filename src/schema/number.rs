//! Number representations for comparison, and numeric constraints.

use std::cmp::Ordering;
use std::fmt;

/// A comparable number: exact if it is an integer of up to 38 digits.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    /// Parses `text`, which must be a JSON number.
    pub(crate) fn parse(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Float(text.parse().unwrap_or(f64::NAN)), Self::Int)
    }

    pub(super) fn from_json(number: &serde_json::Number) -> Self {
        number.as_i128().map_or_else(|| Self::Float(number.as_f64().unwrap_or(f64::NAN)), Self::Int)
    }

    #[expect(clippy::cast_precision_loss, reason = "callers resolve the ties that rounding causes")]
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Int(a), Self::Float(b)) => Some(self.to_f64().partial_cmp(&b)?.then_with(|| a.cmp(&(b as i128)))),
            (Self::Float(_), Self::Int(_)) => other.partial_cmp(self).map(Ordering::reverse),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => int.fmt(f),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

/// An exact JSON number: `digits` times ten to the power `exponent`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    is_negative: bool,
    /// Has no leading or trailing zeros; empty for zero.
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Parses `text`, which must be a JSON number.
    pub(crate) fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let saturated_exponent = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
        let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all_digits = [integer_part.trim_start_matches('-'), fraction].concat();
        let trimmed_digits = all_digits.trim_end_matches('0');
        let to_exponent = |length: usize| i64::try_from(length).unwrap_or(0);
        let digits = trimmed_digits.trim_start_matches('0').to_owned();
        if digits.is_empty() {
            return Self { is_negative: false, digits, exponent: 0 };
        }
        let exponent = i64::from(exponent.parse().unwrap_or(saturated_exponent))
            + to_exponent(all_digits.len() - trimmed_digits.len())
            - to_exponent(fraction.len());
        Self { is_negative: text.starts_with('-'), digits, exponent }
    }

    pub(crate) fn is_integral(&self) -> bool {
        self.exponent >= 0
    }

    pub(crate) fn scale_by_power_of_ten(mut self, power: i64) -> Self {
        if !self.digits.is_empty() {
            self.exponent += power;
        }
        self
    }

    fn is_multiple_of(&self, step: &Self) -> bool {
        let (Ok(divisor), Ok(zero_count)) =
            (step.digits.parse::<u64>(), usize::try_from(self.exponent - step.exponent))
        else {
            return self.digits.is_empty();
        };
        // A `u64` has fewer than 64 factors of two or five, so further zeros do not affect divisibility.
        let digits = self.digits.bytes().chain(std::iter::repeat_n(b'0', zero_count.min(64)));
        digits.fold(0, |remainder, digit| (remainder * 10 + u128::from(digit - b'0')) % u128::from(divisor)) == 0
    }
}

impl fmt::Display for Decimal {
    /// Formats a JSON number, with an exponent only if positional notation would be long.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let digits = &self.digits;
        let width = self.exponent.unsigned_abs() as usize;
        match self.exponent {
            _ if digits.is_empty() => f.write_str("0"),
            0..=40 => write!(f, "{sign}{digits}{:0<width$}", ""),
            -40..0 if width < digits.len() => {
                let (integer_part, fraction) = digits.split_at(digits.len() - width);
                write!(f, "{sign}{integer_part}.{fraction}")
            }
            -40..0 => write!(f, "{sign}0.{digits:0>width$}"),
            exponent => write!(f, "{sign}{digits}e{exponent}"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub(crate) limit: Number,
    pub(crate) is_exclusive: bool,
}

impl Bound {
    /// Returns whether `number` compares to `limit` as `ordering`, or equals an inclusive `limit`.
    #[inline]
    pub(super) fn allows_number(self, number: Number, ordering: Ordering) -> bool {
        match number.partial_cmp(&self.limit) {
            Some(Ordering::Equal) => !self.is_exclusive,
            order => order == Some(ordering),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct NumberConstraints {
    pub(crate) integer: bool,
    /// Draft 4 does not count `1.0` as an integer.
    pub(crate) digits_only: bool,
    /// The value is output as a string, for a consumer that would round a number.
    pub(crate) as_text: bool,
    pub(crate) min: Option<Bound>,
    pub(crate) max: Option<Bound>,
    pub(crate) steps: Vec<Decimal>,
    pub(crate) description: Box<str>,
}

impl NumberConstraints {
    #[inline]
    pub(crate) fn is_bounded(&self) -> bool {
        self.min.is_some() || self.max.is_some() || !self.steps.is_empty()
    }

    #[inline]
    pub(crate) fn allows_number(&self, number: Number) -> bool {
        self.min.is_none_or(|min| min.allows_number(number, Ordering::Greater))
            && self.max.is_none_or(|max| max.allows_number(number, Ordering::Less))
    }

    /// Returns the least and the greatest `i64` within the bounds. A limit beyond `i64` saturates.
    pub(super) fn compute_integer_range(&self) -> (i64, i64) {
        let round_inward = |bound: Bound, ordering: Ordering| {
            let truncated = match bound.limit {
                Number::Int(limit) => limit.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
                Number::Float(limit) => limit as i64,
            };
            let is_allowed = bound.allows_number(Number::Int(truncated.into()), ordering);
            truncated.saturating_add(if is_allowed { 0 } else { ordering as i64 })
        };
        (
            self.min.map_or(i64::MIN, |min| round_inward(min, Ordering::Greater)),
            self.max.map_or(i64::MAX, |max| round_inward(max, Ordering::Less)),
        )
    }

    /// Returns whether the JSON number `text` satisfies every `multipleOf`.
    #[inline]
    pub(crate) fn allows_step(&self, text: &str) -> bool {
        self.steps.iter().all(|step| Decimal::parse(text).is_multiple_of(step))
    }
}
