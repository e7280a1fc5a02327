//! Generates small documents that match a schema, with which `alias` probes the target type. They are text, because a
//! probe may repeat a key. They never appear in a result.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::describe::quote_text;
use super::{ObjectConstraints, Schema, SchemaNode, SchemaNodeId};
use crate::cost::schema_limit::{MAX_SAMPLE_DEPTH, MAX_SAMPLE_ELEMENT_COUNT, MAX_SAMPLE_STRING_BYTES};

/// For each format, a string that its usual Rust type accepts.
const FORMAT_SAMPLES: &[(&str, &str)] = &[
    ("date", "2000-01-01"),
    ("time", "00:00:00"),
    ("partial-time", "00:00:00"),
    ("date-time", "2000-01-01T00:00:00Z"),
    ("partial-date-time", "2000-01-01T00:00:00"),
    ("zoned-date-time", "2000-01-01T00:00:00+00:00[UTC]"),
    ("duration", "PT1S"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
    ("uri", "a:b"),
    ("email", "a@b.example"),
    ("ip", "0.0.0.0"),
    ("ipv4", "0.0.0.0"),
    ("ipv6", "::"),
];

/// The text before and after the value of a schema node, in a document that contains it.
pub(crate) type Template = (String, String);

impl Schema {
    /// Returns a value of `id` that is nested at most `depth` levels deep.
    pub(super) fn generate_sample(&self, id: SchemaNodeId, depth: usize) -> Option<String> {
        let depth = depth.checked_sub(1)?;
        Some(match self.get_node(id) {
            SchemaNode::Never => return None,
            SchemaNode::Any | SchemaNode::Null | SchemaNode::Unspecified(_) => "null".into(),
            SchemaNode::Boolean => "true".into(),
            SchemaNode::Number(constraints) => {
                let lower_bound = constraints
                    .min
                    .map_or(1.0, |min| min.limit.to_f64().ceil() + f64::from(u8::from(min.is_exclusive)));
                lower_bound.max(1.0).min(constraints.max.map_or(f64::MAX, |max| max.limit.to_f64().floor())).to_string()
            }
            SchemaNode::String(constraints) => {
                match FORMAT_SAMPLES.iter().find(|(name, _)| **name == *constraints.format_name) {
                    Some((_, text)) => quote_text(text),
                    None => quote_text(&"1".repeat(constraints.min.clamp(1, MAX_SAMPLE_STRING_BYTES))),
                }
            }
            SchemaNode::Enum(values) => {
                let first_non_string = || {
                    values.numbers.first().map(ToString::to_string).or(values.booleans.first().map(ToString::to_string))
                };
                values.strings.iter().next().map(quote_text).or_else(first_non_string)?
            }
            SchemaNode::Array(constraints) => {
                let elements = (0..constraints.min.min(MAX_SAMPLE_ELEMENT_COUNT))
                    .map(|index| self.generate_sample(constraints.get_element_id(index), depth));
                format!("[{}]", elements.collect::<Option<Vec<_>>>()?.join(","))
            }
            SchemaNode::Object(constraints) => {
                format!("{{{}}}", self.generate_members(constraints, None, depth).join(","))
            }
            SchemaNode::Union(union) if union.non_null_id.is_some() => "null".into(),
            SchemaNode::Union(union) => {
                let simplest_branch = union.branches.iter().min_by_key(|&&branch| self.iter_objects(branch).count())?;
                self.generate_sample(*simplest_branch, depth)?
            }
        })
    }

    /// Returns a `"key":value` for each required field except `excluded_index`.
    pub(super) fn generate_members(
        &self,
        constraints: &ObjectConstraints,
        excluded_index: Option<usize>,
        depth: usize,
    ) -> Vec<String> {
        let fields = constraints.names.iter().zip(&constraints.fields).enumerate();
        let required_fields = fields.filter(|(index, (_, field))| field.is_required && Some(*index) != excluded_index);
        let format_member = |name, id| Some(format!("{}:{}", quote_text(name), self.generate_sample(id, depth)?));
        required_fields.filter_map(|(_, (name, field))| format_member(name, field.schema_id)).collect()
    }

    /// Returns the template of the shortest document for each schema node that has names.
    pub(super) fn build_templates(&self) -> HashMap<SchemaNodeId, Template> {
        let mut templates = HashMap::default();
        let mut pending_nodes = VecDeque::from([(self.root, Template::default())]);
        while let Some((id, (prefix, suffix))) = pending_nodes.pop_front() {
            if templates.contains_key(&id) {
                continue;
            }
            let mut enqueue = |child: SchemaNodeId, child_prefix: String, child_suffix: String| {
                pending_nodes.push_back((child, (prefix.clone() + &child_prefix, child_suffix + &suffix)));
            };
            let join_after_commas =
                |fragments: Vec<String>| fragments.iter().flat_map(|fragment| [",", fragment]).collect::<String>();
            match self.get_node(id) {
                SchemaNode::Union(union) => {
                    union.branches.iter().for_each(|&branch| enqueue(branch, String::new(), String::new()));
                }
                SchemaNode::Array(constraints) => {
                    let generate_element =
                        |index| self.generate_sample(constraints.get_element_id(index), MAX_SAMPLE_DEPTH);
                    for index in 0..=constraints.prefix.len() {
                        let child_prefix: String =
                            (0..index).filter_map(generate_element).map(|element| element + ",").collect();
                        let child_suffix = join_after_commas(
                            (index + 1..constraints.min.min(MAX_SAMPLE_ELEMENT_COUNT))
                                .filter_map(generate_element)
                                .collect(),
                        );
                        enqueue(constraints.get_element_id(index), format!("[{child_prefix}"), child_suffix + "]");
                    }
                }
                SchemaNode::Object(constraints) => {
                    let fields = constraints.names.iter().zip(&constraints.fields).enumerate();
                    let declared_fields = fields.map(|(index, (name, field))| (Some(index), name, field.schema_id));
                    let additional_id = constraints.additional_properties.get_allowed_id();
                    let entries =
                        additional_id.into_iter().chain(constraints.patterns.iter().map(|(_, node_id)| *node_id));
                    for (index, name, node_id) in declared_fields.chain(entries.map(|node_id| (None, "1", node_id))) {
                        enqueue(
                            node_id,
                            format!("{{{}:", quote_text(name)),
                            join_after_commas(self.generate_members(constraints, index, MAX_SAMPLE_DEPTH)) + "}",
                        );
                    }
                }
                SchemaNode::Enum(_) => {}
                _ => continue,
            }
            templates.insert(id, (prefix, suffix));
        }
        templates
    }
}
