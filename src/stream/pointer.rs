//! Validates the `path` argument of `Stream::elements` against the schema.

use std::borrow::Cow;

use crate::calls::Tools;
use crate::parser::Target;
use crate::pointer::{parse_index, parse_pointer};
use crate::report::Error;
use crate::schema::{AdditionalProperties, Alias, ObjectConstraints, Schema, SchemaNode, SchemaNodeId, Types};

/// What the empty JSON Pointer refers to.
#[derive(Clone, Copy, Debug)]
pub(super) enum RootKind {
    /// The value of the schema, or the array of tool calls.
    Target,
    /// One tool call from a provider's deltas.
    NativeCall,
}

/// Returns an error unless `path` is a JSON Pointer at which `target` allows an array.
pub(super) fn check_array_path(target: &Target, root_kind: RootKind, path: &str) -> Result<(), Error> {
    let Some(tokens) = parse_pointer(path) else {
        return Err(Error::from_invalid_path(path, "`path` to be a JSON Pointer such as \"/items\""));
    };
    let is_allowed = match (target, root_kind, tokens.as_slice()) {
        (Target::Value(schema), _, tokens) => allows_array(schema, tokens),
        (Target::Calls(tools), RootKind::NativeCall, tokens) => allows_array_in_call(tools, tokens),
        (Target::Calls(_), RootKind::Target, []) => true,
        (Target::Calls(tools), RootKind::Target, [index, tokens @ ..]) => {
            parse_index(index).is_some() && allows_array_in_call(tools, tokens)
        }
    };
    if is_allowed { Ok(()) } else { Err(Error::from_invalid_path(path, "`path` to refer to an array in the schema")) }
}

fn allows_array_in_call(tools: &Tools, tokens: &[Cow<'_, str>]) -> bool {
    tools.definitions.iter().any(|tool| match (tools.layout.get_keys(&tool.name), tokens) {
        ((_, None), tokens) => allows_array(&tool.schema, tokens),
        ((_, Some(arguments_key)), [key, tokens @ ..]) => **key == *arguments_key && allows_array(&tool.schema, tokens),
        (_, []) => false,
    })
}

fn allows_array(schema: &Schema, tokens: &[Cow<'_, str>]) -> bool {
    let mut nodes = vec![schema.root];
    for token in tokens {
        let mut children = Vec::new();
        for node in nodes.iter().flat_map(|&node| schema.iter_branches(node)) {
            children.extend(find_child(schema, node, token).filter(|child| !children.contains(child)));
        }
        nodes = children;
    }
    nodes.iter().any(|&node| schema.get_allowed_types(node).intersects(Types::ARRAY))
}

/// Returns the schema node of the member `token` of `node`, which is not a union.
fn find_child(schema: &Schema, node: SchemaNodeId, token: &str) -> Option<SchemaNodeId> {
    match schema.get_node(node) {
        SchemaNode::Any => Some(SchemaNodeId::ANY),
        SchemaNode::Unspecified(types) if types.intersects(Types::OBJECT) => Some(SchemaNodeId::ANY),
        SchemaNode::Unspecified(types) if types.intersects(Types::ARRAY) => {
            parse_index(token).map(|_| SchemaNodeId::ANY)
        }
        SchemaNode::Array(constraints) => parse_index(token).map(|index| constraints.get_element_id(index)),
        SchemaNode::Object(constraints) => find_property(schema, node, constraints, token),
        _ => None,
    }
}

/// A key that is neither declared nor explicitly allowed is treated as a typo in the path.
fn find_property(
    schema: &Schema,
    node: SchemaNodeId,
    constraints: &ObjectConstraints,
    key: &str,
) -> Option<SchemaNodeId> {
    if let Some(index) = constraints.names.find_exact(key.as_bytes()) {
        return Some(constraints.fields[index].schema_id);
    }
    match (schema.find_alias(node, key), constraints.get_additional_properties(key)) {
        (Alias::Field(index), _) => Some(constraints.fields[index].schema_id),
        (_, Ok(AdditionalProperties::Allowed(child))) => Some(child),
        (Alias::Known, _) => Some(SchemaNodeId::ANY),
        _ => None,
    }
}
