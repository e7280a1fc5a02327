//! Describes the values that a schema node expects, for error messages.

use std::fmt::Write;

use serde_json::Value;

use super::{EnumValues, Format, NumberConstraints, Schema, SchemaNode, SchemaNodeId, StringConstraints};

/// The maximum number of enum values or keys that a message lists. The remainder is given as a count.
const MAX_LISTED_COUNT: usize = 20;

impl Schema {
    pub(crate) fn describe_node(&self, id: SchemaNodeId) -> String {
        match self.get_node(id) {
            SchemaNode::Any | SchemaNode::Unspecified(_) => "a JSON value".into(),
            SchemaNode::Never => "no value here".into(),
            SchemaNode::Null => "null".into(),
            SchemaNode::Boolean => "a boolean".into(),
            SchemaNode::Number(constraints) => describe_number(constraints),
            SchemaNode::String(constraints) => describe_string(constraints),
            SchemaNode::Enum(values) => describe_enum(values),
            SchemaNode::Array(constraints) => {
                format!("a list{}", describe_count(constraints.min, constraints.max, "element"))
            }
            SchemaNode::Object(constraints)
                if constraints.fields.is_empty() || constraints.min > 0 || constraints.max < usize::MAX =>
            {
                format!("an object{}", describe_count(constraints.min, constraints.max, "key"))
            }
            SchemaNode::Object(constraints) => {
                format!("an object with {}", format_list(constraints.names.iter().map(quote_text)))
            }
            SchemaNode::Union(union) => {
                let declared_branches = union
                    .branches
                    .iter()
                    .filter(|&&branch| !matches!(self.get_node(branch), SchemaNode::Unspecified(_)));
                let mut descriptions: Vec<String> =
                    declared_branches.take(MAX_LISTED_COUNT).map(|&branch| self.describe_node(branch)).collect();
                descriptions.dedup();
                if descriptions.is_empty() {
                    self.describe_node(SchemaNodeId::NEVER)
                } else {
                    descriptions.join(" or ")
                }
            }
        }
    }
}

pub(crate) fn quote_text(name: &str) -> String {
    Value::from(name).to_string()
}

pub(crate) fn format_list(mut names: impl Iterator<Item = String>) -> String {
    let joined_names = names.by_ref().take(MAX_LISTED_COUNT).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => joined_names,
        remaining_count => format!("{joined_names} and {remaining_count} more"),
    }
}

fn describe_count(min: usize, max: usize, noun: &str) -> String {
    let format_count = |count: usize| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    match (min, max) {
        (0, usize::MAX) => String::new(),
        (0, _) => format!(" of at most {}", format_count(max)),
        (_, usize::MAX) => format!(" of at least {}", format_count(min)),
        _ if min == max => format!(" of {}", format_count(min)),
        _ => format!(" of {min} to {}", format_count(max)),
    }
}

fn describe_number(constraints: &NumberConstraints) -> String {
    let min =
        constraints.min.map(|min| format!("{} {}", if min.is_exclusive { "above" } else { "of at least" }, min.limit));
    let max =
        constraints.max.map(|max| format!("{} {}", if max.is_exclusive { "below" } else { "of at most" }, max.limit));
    let steps = constraints.steps.iter().map(|step| format!("that is a multiple of {step}"));
    let limits = min.into_iter().chain(max).chain(steps).collect::<Vec<_>>().join(" and ").replace("and of", "and");
    format!("{} {limits}", if constraints.integer { "an integer" } else { "a number" }).trim_end().into()
}

fn describe_string(constraints: &StringConstraints) -> String {
    let mut text = String::from(match constraints.format {
        None => "a string",
        Some(Format::Date) => "a date (YYYY-MM-DD)",
        Some(Format::Time) => "a time (HH:MM:SS)",
        Some(Format::DateTime) => "a date and time (YYYY-MM-DDTHH:MM:SS)",
    });
    text += &describe_count(constraints.min, constraints.max, "character");
    for pattern in &constraints.patterns {
        let _ = write!(text, " matching `{}`", pattern.source);
    }
    text
}

fn describe_enum(values: &EnumValues) -> String {
    let names = values.strings.iter().map(quote_text);
    let numbers = values.numbers.iter().map(ToString::to_string);
    let joined_names = format_list(names.chain(numbers).chain(values.booleans.iter().map(ToString::to_string)));
    let count = values.strings.len() + values.numbers.len() + values.booleans.len();
    if count == 1 { joined_names } else { format!("one of {joined_names}") }
}
