//! The numbers of a schema that are beyond 64 bits, which `serde_json` rounds to floats.

use serde_json::Value;

use super::{Decimal, Number};

/// A root keyword that lists the digits of these numbers, as strings.
const DIGITS_KEYWORD: &str = "x-sapwood-big-integers";

/// The big integers of a schema: the float that `serde_json` stores, and the exact value if it is known.
#[derive(Debug, Default)]
pub(crate) struct BigIntegers(Vec<(f64, Decimal)>);

impl BigIntegers {
    pub(super) fn from_schema(schema: &Value) -> Self {
        let listed_digits =
            schema.get(DIGITS_KEYWORD).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let mut entries: Vec<_> = listed_digits
            .filter_map(|digits| Some((round_big_integer(&digits.parse().ok()?)?, Decimal::parse(digits))))
            .collect();
        let listed_count = entries.len();
        let mut pending_values = vec![schema];
        while let Some(value) = pending_values.pop() {
            match value {
                Value::Array(values) => pending_values.extend(values),
                Value::Object(map) => pending_values.extend(map.values()),
                Value::Number(number)
                    if let Some(float) = round_big_integer(number)
                        && entries[..listed_count].iter().all(|entry| entry.0.total_cmp(&float).is_ne()) =>
                {
                    entries.push((float, Decimal::parse(&number.to_string())));
                }
                _ => {}
            }
        }
        Self(entries)
    }

    /// Returns a number of the schema with all its digits, if only one big integer rounds to it.
    pub(super) fn restore_number(&self, number: &serde_json::Number) -> Number {
        let mut exact_values = self.find_exact_values(number);
        match exact_values.next() {
            Some(first) if number.as_i128().is_none() && exact_values.all(|other| other == first) => {
                Number::parse(&first.to_string())
            }
            _ => Number::from_json(number),
        }
    }

    /// Returns whether `number`, whose digits are `text`, differs from a number of the schema that is the same float.
    #[cfg(feature = "jsonschema")]
    pub(crate) fn has_collision(&self, number: &serde_json::Number, text: &str) -> bool {
        self.find_exact_values(number).any(|exact_value| *exact_value != Decimal::parse(text))
    }

    fn find_exact_values(&self, number: &serde_json::Number) -> impl Iterator<Item = &Decimal> {
        let float = round_big_integer(number);
        self.0.iter().filter(move |entry| Some(entry.0) == float).map(|entry| &entry.1)
    }
}

/// Returns `schema` with the digits of the integers beyond 64 bits in `source`, the JSON text that it was read from.
///
/// `serde_json` rounds these, so without this a `const` or a bound accepts its rounded value.
///
/// ```
/// let source = r#"{"const": 100000000000000000000001}"#;
/// let schema = sapwood::keep_big_integers(serde_json::from_str(source).unwrap(), source);
/// assert!(sapwood::Parser::from_schema(&schema)?.parse_json("100000000000000000000001", None).is_ok());
/// # Ok::<(), sapwood::Error>(())
/// ```
pub fn keep_big_integers(mut schema: Value, source: &str) -> Value {
    let big_integers = find_big_integers(source);
    if let Some(keywords) = schema.as_object_mut().filter(|_| !big_integers.is_empty()) {
        keywords.insert(DIGITS_KEYWORD.into(), big_integers.into());
    }
    schema
}

/// Returns the integer literals of the valid JSON `text` that are outside the 64-bit range.
fn find_big_integers(text: &str) -> Vec<&str> {
    let mut is_in_string = false;
    let mut is_escaped = false;
    let tokens = text.split(|c: char| {
        is_in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_in_string || !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
    });
    let is_big = |token: &&str| token.len() > 18 && token.parse::<u64>().is_err() && token.parse::<i64>().is_err();
    tokens.filter(|token| is_big(token) && !token.contains(['.', 'e', 'E'])).collect()
}

/// Returns the nearest float if `number` is outside the range of 64-bit integers.
fn round_big_integer(number: &serde_json::Number) -> Option<f64> {
    number.as_f64().filter(|float| float.abs() >= 2_f64.powi(63) && !number.is_u64() && !number.is_i64())
}
