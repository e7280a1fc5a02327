//! Compiles number, string and enum constraints.

use std::cmp::Ordering;

use serde_json::Value;

use super::{Compiler, find_description};
use crate::schema::document::Draft;
use crate::schema::ir::{Conjunction, Keywords, SchemaError};
use crate::schema::number::Bound;
use crate::schema::{
    Decimal, EnumValues, Format, Names, Number, NumberConstraints, SchemaNode, StringConstraints, Types,
};

impl<'s> Compiler<'s> {
    pub(super) fn compile_number(
        &self,
        conjunction: &Conjunction<'s>,
        integer: bool,
    ) -> Result<NumberConstraints, SchemaError> {
        let mut constraints = NumberConstraints {
            integer,
            digits_only: self.ir.document.is_older_than(Draft::V6),
            as_text: conjunction.contains("x-sapwood-as-text"),
            description: find_description(conjunction),
            ..NumberConstraints::default()
        };
        for &subschema in conjunction.get_subschemas() {
            self.tighten_bound(&mut constraints.min, subschema, ["minimum", "exclusiveMinimum"], Ordering::Greater)?;
            self.tighten_bound(&mut constraints.max, subschema, ["maximum", "exclusiveMaximum"], Ordering::Less)?;
            let as_positive = |value: &'s Value| value.as_number().filter(|step| step.as_f64() > Some(0.0));
            let step = self.ir.document.read_keyword(subschema, "multipleOf", "a number above zero", as_positive)?;
            constraints.steps.extend(step.map(|step| Decimal::parse(&step.to_string())));
        }
        Ok(constraints)
    }

    fn read_number(&self, value: &Value) -> Option<Number> {
        value.as_number().map(|number| self.big_integers.restore_number(number))
    }

    fn tighten_bound(
        &self,
        bound: &mut Option<Bound>,
        subschema: Keywords<'s>,
        [inclusive_keyword, exclusive_keyword]: [&str; 2],
        ordering: Ordering,
    ) -> Result<(), SchemaError> {
        let read_limit =
            |keyword| self.ir.document.read_keyword(subschema, keyword, "a number", |value| self.read_number(value));
        // In draft 4, `exclusive_keyword` is a flag on `inclusive_keyword`. In later drafts it is a number.
        let exclusive_flag = subschema.get(exclusive_keyword).and_then(Value::as_bool);
        let exclusive_limit = if exclusive_flag.is_some() { None } else { read_limit(exclusive_keyword)? };
        for (limit, is_exclusive) in
            [(read_limit(inclusive_keyword)?, exclusive_flag == Some(true)), (exclusive_limit, true)]
        {
            if let Some(limit) =
                limit.filter(|&limit| bound.is_none_or(|current_bound| current_bound.allows_number(limit, ordering)))
            {
                *bound = Some(Bound { limit, is_exclusive });
            }
        }
        Ok(())
    }

    pub(super) fn compile_string(&self, conjunction: &Conjunction<'s>) -> Result<StringConstraints, SchemaError> {
        let (min, max) = self.ir.document.read_count_range(conjunction.get_subschemas(), "minLength", "maxLength")?;
        let mut constraints =
            StringConstraints { min, max, patterns: Vec::new(), format: None, format_name: Box::default() };
        for &subschema in conjunction.get_subschemas() {
            if let Some(value) = subschema.get("pattern") {
                let source =
                    value.as_str().ok_or_else(|| self.ir.document.create_error(value, "a regular expression"))?;
                constraints.patterns.push(self.ir.document.compile_pattern(source, value)?);
            }
            if let Some(name) = subschema.get("format").and_then(Value::as_str) {
                constraints.format_name = name.into();
                constraints.format = match name {
                    "date" => Some(Format::Date),
                    "time" => Some(Format::Time),
                    "date-time" => Some(Format::DateTime),
                    _ => constraints.format,
                };
            }
        }
        Ok(constraints)
    }

    /// Returns the nodes that together accept the enum `values`.
    pub(super) fn compile_enum(&mut self, values: &[&Value]) -> Vec<SchemaNode> {
        let present_types = values.iter().fold(Types::NONE, |types, value| types.union(Types::from_value(value)));
        let mut nodes = Vec::new();
        if present_types.intersects(Types::STRING.union(Types::NUMBER).union(Types::BOOLEAN)) {
            nodes.push(SchemaNode::Enum(EnumValues {
                strings: Names::from_enum_values(values.iter().filter_map(|value| value.as_str())),
                numbers: values.iter().filter_map(|value| self.read_number(value)).collect(),
                booleans: values.iter().filter_map(|value| value.as_bool()).collect(),
            }));
        }
        if present_types.intersects(Types::NULL) {
            nodes.push(SchemaNode::Null);
        }
        let container_types = present_types.intersect(Types::ARRAY.union(Types::OBJECT));
        if container_types != Types::NONE {
            self.ir.require_validator("enum");
            nodes.push(SchemaNode::Unspecified(container_types));
        }
        nodes
    }
}
