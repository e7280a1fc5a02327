//! Alignment of numbers and integers.

use std::borrow::Cow;

use super::coerce::{arithmetic, quantity, rating};
use super::exact::parse_small_int;
use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, Int, ValueKind};
use crate::context::{DecimalComma, ParseContext};
use crate::cost::align_limit::{MAX_ARITHMETIC_RESULT_BYTES, MAX_QUANTITY_BYTES};
use crate::cost::{RepairKind, penalty};
use crate::index::NodeIndex;
use crate::lexer::{Literal, normalize_loose_number};
use crate::options::DecimalSeparator;
use crate::schema::{Decimal, Number, NumberConstraints, SchemaNodeId};
use crate::span::Span;
use crate::syntax::tape::{NodeKind, flag};

/// Integral floats below this limit are represented exactly.
const MAX_EXACT_FLOAT_INTEGER: u64 = 1 << 53;

impl<'a> Aligner<'a> {
    /// Returns the node's number in JSON syntax, and the repair that the conversion requires.
    pub(super) fn parse_number(
        &self,
        node_index: NodeIndex,
        constraints: &NumberConstraints,
    ) -> Result<(Cow<'a, str>, Option<RepairKind>), AlignErrorKind> {
        let (kind, text) = (self.nodes[node_index].kind, self.get_content(node_index));
        let (number, repair) = match kind {
            NodeKind::Int | NodeKind::Float => return Ok((text, None)),
            NodeKind::Str
                if matches!(Literal::from_text(&text), Some(Literal::Int | Literal::Float))
                    && !self.context.depends_on_separator(&text) =>
            {
                (text, RepairKind::ToNumber)
            }
            NodeKind::Str | NodeKind::Unquoted if text.len() <= MAX_QUANTITY_BYTES => {
                let hints = || self.build_hints(&constraints.description);
                let is_syntax = kind == NodeKind::Unquoted || !self.context.depends_on_separator(&text);
                if let Some(number) = normalize_loose_number(&text).filter(|_| is_syntax) {
                    (
                        number.into(),
                        if kind == NodeKind::Unquoted { RepairKind::NumberSyntax } else { RepairKind::ToNumber },
                    )
                } else if !self.nodes[node_index].has_flags(flag::PYTHON_CALL)
                    && let Some(number) = rating::parse_rating(&text, constraints)
                {
                    (number.into(), RepairKind::ToNumber)
                } else if let Some(number) = arithmetic::evaluate_expression(
                    &text,
                    kind == NodeKind::Str,
                    self.nodes[node_index].has_flags(flag::PYTHON_CALL),
                    constraints,
                    hints,
                ) {
                    (number.into(), RepairKind::Arithmetic)
                } else {
                    let (separator, has_decimal_comma) =
                        (self.context.options.decimal_separator, || self.context.has_decimal_comma());
                    (
                        quantity::parse_quantity(&text, constraints, separator, has_decimal_comma, hints)?.into(),
                        RepairKind::ToNumber,
                    )
                }
            }
            _ => return Err(AlignErrorKind::TypeMismatch),
        };
        if self.allows_repair(repair) { Ok((number, Some(repair))) } else { Err(self.get_rejection_reason(repair)) }
    }

    pub(super) fn align_number(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &NumberConstraints,
    ) -> AlignResult {
        let (mut text, mut repair) = match self.parse_number(node_index, constraints) {
            Ok(parsed_number) => parsed_number,
            Err(reason) => return self.record_error(reason, node_index, schema_id),
        };
        if constraints.integer && !is_integer_literal(&text) {
            let decimal = Decimal::parse(&text);
            let digits = decimal.to_string();
            if !decimal.is_integral()
                || (constraints.digits_only
                    && !(self.allows_repair(RepairKind::ToNumber) && is_integer_literal(&digits)))
            {
                return self.record_type_mismatch(node_index, schema_id);
            }
            // `42.0` and `42` are the same JSON number, so this is no repair, except in draft 4.
            repair = repair.or(constraints.digits_only.then_some(RepairKind::ToNumber));
            self.output.score.penalty += penalty::INTEGRAL_FLOAT;
            if repair.is_some()
                || !text.contains(['e', 'E'])
                || digits.parse::<i64>().is_ok_and(|int| int.unsigned_abs() < MAX_EXACT_FLOAT_INTEGER)
            {
                text = digits.into();
            }
        }
        if constraints.is_bounded()
            && !(constraints.allows_number(Number::parse(&text)) && constraints.allows_step(&text))
        {
            return self.record_type_mismatch(node_index, schema_id);
        }
        if constraints.as_text {
            // Arithmetic is evaluated in `f64`, so digits beyond its precision are rounding error.
            if repair == Some(RepairKind::Arithmetic) && text.len() > MAX_ARITHMETIC_RESULT_BYTES {
                return self.record_type_mismatch(node_index, schema_id);
            }
            self.record_optional_repair(repair, node_index);
            let digits = self.borrow_or_store(&text);
            self.push_item(node_index, ValueKind::Str(digits));
        } else {
            self.push_number(node_index, &text, repair, constraints.integer);
        }
        Ok(())
    }

    pub(super) fn push_number(
        &mut self,
        node_index: NodeIndex,
        text: &str,
        repair: Option<RepairKind>,
        expects_integer: bool,
    ) {
        self.record_optional_repair(repair, node_index);
        let int = if expects_integer && text == "-0" {
            Some(Int(0))
        } else {
            Some(text)
                .filter(|text| is_integer_literal(text))
                .and_then(|text| parse_small_int(text.as_bytes(), Span::new(0, text.len())))
                .map(Int)
        };
        let value_kind = int.map_or_else(|| ValueKind::Number(self.borrow_or_store(text)), ValueKind::Int);
        self.push_item(node_index, value_kind);
    }
}

/// Returns whether the JSON `number` has neither a fraction nor an exponent.
fn is_integer_literal(number: &str) -> bool {
    number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

impl ParseContext<'_> {
    /// Returns whether the point in `text`, a quoted number in JSON syntax, may not be the decimal separator.
    pub(crate) fn depends_on_separator(&self, text: &str) -> bool {
        let Some(point_offset) = text.bytes().position(|byte| byte == b'.') else { return false };
        let fraction = &text[point_offset + 1..];
        match self.options.decimal_separator {
            Some(separator) => separator == DecimalSeparator::Comma,
            None => fraction.len() >= 3 && fraction.trim_end().len() == 3 && self.has_decimal_comma(),
        }
    }

    pub(super) fn has_decimal_comma(&self) -> bool {
        if self.decimal_comma.get() == DecimalComma::Unknown {
            self.decimal_comma.set(if self.may_grow {
                DecimalComma::AssumedAbsent
            } else if super::coerce::numeral::has_decimal_comma(self.input) {
                DecimalComma::Present
            } else {
                DecimalComma::Absent
            });
        }
        self.decimal_comma.get() == DecimalComma::Present
    }
}
