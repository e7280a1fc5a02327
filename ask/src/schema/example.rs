//! Generates an example value with placeholders, for a prompt.

use serde_json::Value;

use super::type_graph::{TypeGraph, TypeKind, TypeNode};

/// Values beyond this count are omitted from the example.
const MAX_VALUE_COUNT: usize = 200;

pub(crate) const PLACEHOLDER: &str = "...";

pub(crate) fn generate_example(graph: &TypeGraph) -> Value {
    Generator { graph, ancestors: Vec::new(), value_count: 0 }.generate_value(&graph.root).unwrap_or_default()
}

struct Generator<'a> {
    graph: &'a TypeGraph,
    /// The indexes of the definitions that enclose the current value.
    ancestors: Vec<usize>,
    value_count: usize,
}

impl Generator<'_> {
    /// Returns `None` if `node` is unsatisfiable, recursive or beyond `MAX_VALUE_COUNT`.
    fn generate_value(&mut self, node: &TypeNode) -> Option<Value> {
        self.value_count += 1;
        Some(match &node.kind {
            _ if self.value_count > MAX_VALUE_COUNT => return None,
            TypeKind::Never => return None,
            TypeKind::Scalar("null") => Value::Null,
            TypeKind::Scalar("boolean") => false.into(),
            TypeKind::Scalar("number" | "integer") => 0.into(),
            TypeKind::Scalar(_) | TypeKind::Any => PLACEHOLDER.into(),
            TypeKind::Enum(values) => values[0].clone(),
            TypeKind::Union(branches) => branches.iter().find_map(|branch| self.generate_value(branch))?,
            TypeKind::Array { prefix, additional } if prefix.is_empty() => {
                self.generate_value(additional).into_iter().collect()
            }
            TypeKind::Array { prefix, .. } => {
                prefix.iter().filter_map(|element| self.generate_value(element)).collect()
            }
            TypeKind::Object { fields, .. } => {
                fields.iter().filter_map(|field| Some((field.key.clone(), self.generate_value(&field.node)?))).collect()
            }
            TypeKind::Reference(index) if self.ancestors.contains(index) => return None,
            TypeKind::Reference(index) => {
                self.ancestors.push(*index);
                let value = self.generate_value(&self.graph.definitions[*index].node);
                self.ancestors.pop();
                value?
            }
        })
    }
}
