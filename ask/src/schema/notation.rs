//! Renders a schema as compact type notation, for a prompt.

use std::fmt::Write;

use serde_json::Value;

use super::type_graph::{Constraint, Field, TypeGraph, TypeKind, TypeNode};

/// Renders `schema` as type notation with its descriptions and constraints, in field order. An invalid schema is `any`.
///
/// ```
/// let schema = serde_json::json!({"type": "object", "required": ["reasoning"], "properties": {
///     "reasoning": {"type": "string", "description": "step by step"},
///     "answer": {"type": "array", "items": {"enum": ["yes", "no"]}},
/// }});
/// let notation = "{\n reasoning: string // step by step\n answer?: (\"yes\" | \"no\")[]\n}";
/// assert_eq!(sapwood_ask::notation(&schema), notation);
/// ```
pub fn notation(schema: &Value) -> String {
    TypeGraph::new(schema).render_notation()
}

impl TypeGraph {
    pub(crate) fn render_notation(&self) -> String {
        let mut writer = Writer { graph: self, text: String::new(), referenced: Vec::new(), comments: Vec::new() };
        writer.write_node(&self.root, 0);
        let mut definition_count = 0;
        while let Some(definition) = writer.referenced.get(definition_count).map(|&index| &self.definitions[index]) {
            writer.start_line(0);
            let _ = write!(writer.text, "type {} = ", definition.name);
            writer.write_node(&definition.node, 0);
            definition_count += 1;
        }
        writer.start_line(0);
        writer.text.pop();
        writer.text
    }
}

/// Returns `description` followed by `constraints` as `keyword: value` pairs.
pub(super) fn format_comment(description: &str, constraints: &[Constraint]) -> String {
    let format_constraint = |(keyword, value): &Constraint| match value.as_str() {
        Some(text) => format!("{keyword}: {text}"),
        None => format!("{keyword}: {value}"),
    };
    match (description, constraints.iter().map(format_constraint).collect::<Vec<_>>().join(", ")) {
        ("", constraints) => constraints,
        (_, constraints) if constraints.is_empty() => description.into(),
        (_, constraints) => format!("{description} ({constraints})"),
    }
}

/// Replaces each run of whitespace and control characters in `text` with one space, so that it fits a line comment.
pub(crate) fn collapse_whitespace(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

struct Writer<'a> {
    graph: &'a TypeGraph,
    text: String,
    /// The indexes of the definitions that `text` references, in order of first use.
    referenced: Vec<usize>,
    /// The comments for the end of the current line.
    comments: Vec<String>,
}

impl Writer<'_> {
    fn start_line(&mut self, depth: usize) {
        if !self.comments.is_empty() {
            let _ = write!(self.text, " // {}", collapse_whitespace(&std::mem::take(&mut self.comments).join("; ")));
        }
        let _ = write!(self.text, "\n{:depth$}", "");
    }

    fn write_node(&mut self, node: &TypeNode, depth: usize) {
        if let Some(inlined) = self.graph.inline_reference(node) {
            return self.write_node(&inlined, depth);
        }
        let comment = format_comment(&node.description, &node.constraints);
        if !comment.is_empty() && !self.comments.contains(&comment) {
            self.comments.push(comment);
        }
        match &node.kind {
            TypeKind::Any => self.text += "any",
            TypeKind::Never => self.text += "never",
            TypeKind::Scalar(type_name) => self.text += type_name,
            TypeKind::Enum(values) => {
                self.text += &values.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
            }
            TypeKind::Union(branches) => self.write_separated(branches, " | ", depth),
            TypeKind::Array { prefix, additional } => self.write_array(prefix, additional, depth),
            TypeKind::Object { fields, additional } => self.write_object(fields, additional.as_deref(), depth),
            TypeKind::Reference(index) => {
                self.text += &self.graph.definitions[*index].name;
                if !self.referenced.contains(index) {
                    self.referenced.push(*index);
                }
            }
        }
    }

    fn write_separated(&mut self, nodes: &[TypeNode], separator: &str, depth: usize) {
        for (index, node) in nodes.iter().enumerate() {
            self.text += if index == 0 { "" } else { separator };
            self.write_node(node, depth);
        }
    }

    fn write_array(&mut self, prefix: &[TypeNode], additional: &TypeNode, depth: usize) {
        if !prefix.is_empty() || additional.kind == TypeKind::Never {
            self.text += "[";
            self.write_separated(prefix, ", ", depth);
            if !matches!(additional.kind, TypeKind::Never | TypeKind::Any) {
                self.text += ", ...";
                self.write_array(&[], additional, depth);
            }
            return self.text += "]";
        }
        let inlined = self.graph.inline_reference(additional);
        let kind = &inlined.as_ref().unwrap_or(additional).kind;
        let needs_parentheses =
            matches!(kind, TypeKind::Union(_)) || matches!(kind, TypeKind::Enum(values) if values.len() > 1);
        self.text += if needs_parentheses { "(" } else { "" };
        self.write_node(additional, depth);
        self.text += if needs_parentheses { ")[]" } else { "[]" };
    }

    fn write_object(&mut self, fields: &[Field], additional: Option<&TypeNode>, depth: usize) {
        if fields.is_empty() && additional.is_none_or(|additional| *additional == TypeNode::default()) {
            return self.text += if additional.is_some() { "object" } else { "{}" };
        }
        self.text += "{";
        for Field { key, node, is_required } in fields {
            self.start_line(depth + 1);
            let is_identifier = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
            self.text += &if is_identifier { key.clone() } else { Value::from(key.as_str()).to_string() };
            self.text += if *is_required { ": " } else { "?: " };
            self.write_node(node, depth + 1);
        }
        if let Some(additional) = additional {
            self.start_line(depth + 1);
            self.text += "[key: string]: ";
            self.write_node(additional, depth + 1);
        }
        self.start_line(depth);
        self.text += "}";
    }
}
