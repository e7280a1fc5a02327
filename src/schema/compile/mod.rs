//! Lowers the IR of a schema to a flat table of schema nodes, one for each distinct conjunction.
//!
//! Nodes are built from a worklist, so a recursive schema needs no recursion here.

mod containers;
mod exclusive_keys;
mod scalars;

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::Value;

use super::ir::{Conjunction, MergeOrder, SchemaError, SchemaIr};
use super::{BigIntegers, Schema, SchemaNode, SchemaNodeId, Types, Union, union};
use crate::cost::schema_limit::MAX_NODE_COUNT;

struct Compiler<'s> {
    ir: SchemaIr<'s>,
    big_integers: BigIntegers,
    nodes: Vec<SchemaNode>,
    interned_ids: HashMap<Vec<usize>, SchemaNodeId>,
    pending_nodes: Vec<(SchemaNodeId, Conjunction<'s>)>,
    excluded_key_count: usize,
}

/// Returns the nodes `ANY`, `NEVER` and `NULL`.
fn create_builtin_nodes() -> Vec<SchemaNode> {
    vec![SchemaNode::Any, SchemaNode::Never, SchemaNode::Null]
}

impl Schema {
    /// Returns the schema that allows any value.
    pub(crate) fn any() -> Self {
        Self { nodes: create_builtin_nodes(), ..Self::default() }.flatten_nodes()
    }

    /// Returns a shared instance of `any`.
    pub(crate) fn get_shared_any() -> &'static Self {
        static ANY: LazyLock<Schema> = LazyLock::new(Schema::any);
        &ANY
    }

    pub(crate) fn compile(schema: &Value) -> Result<Self, SchemaError> {
        let mut compiler = Compiler {
            ir: SchemaIr::new(schema, MergeOrder::InnerFirst),
            big_integers: BigIntegers::from_schema(schema),
            nodes: create_builtin_nodes(),
            interned_ids: HashMap::default(),
            pending_nodes: Vec::new(),
            excluded_key_count: 0,
        };
        let root = compiler.ir.merge_root()?;
        let root = compiler.intern_conjunction(root);
        while let Some((id, conjunction)) = compiler.pending_nodes.pop() {
            compiler.nodes[id.0 as usize] = compiler.build_node(&conjunction)?;
        }
        let Compiler { ir, big_integers, nodes, .. } = compiler;
        let mut schema = Self { nodes, root, big_integers, ..Self::default() };
        let is_exclusive = union::finalize_unions(&mut schema);
        if let Some(rare_keyword) = ir.rare_keyword.or((!is_exclusive).then_some("oneOf")) {
            schema.validator = Some(ir.document.build_validator(rare_keyword)?);
        }
        Ok(schema.flatten_nodes())
    }
}

impl<'s> Compiler<'s> {
    fn intern_conjunction(&mut self, conjunction: Conjunction<'s>) -> SchemaNodeId {
        if conjunction.is_unsatisfiable {
            return SchemaNodeId::NEVER;
        }
        if conjunction.get_subschemas().is_empty() {
            return SchemaNodeId::ANY;
        }
        let key = conjunction.get_key();
        if let Some(&id) = self.interned_ids.get(&key) {
            return id;
        }
        if self.nodes.len() > MAX_NODE_COUNT {
            self.ir.require_validator("anyOf");
            return SchemaNodeId::ANY;
        }
        let id = self.push_node(SchemaNode::Any);
        self.interned_ids.insert(key, id);
        self.pending_nodes.push((id, conjunction));
        id
    }

    fn push_node(&mut self, node: SchemaNode) -> SchemaNodeId {
        self.nodes.push(node);
        SchemaNodeId(self.nodes.len() as u32 - 1)
    }

    fn build_node(&mut self, conjunction: &Conjunction<'s>) -> Result<SchemaNode, SchemaError> {
        if let Some(union) = self.ir.split_union(conjunction, |_| true)? {
            let branches = self.compile_branches(conjunction, union.branches)?;
            return Ok(SchemaNode::Union(Union::new(branches, union.is_exclusive)));
        }
        let declared_types = self.ir.read_declared_types(conjunction)?;
        let constrained_types = conjunction.get_constrained_types();
        let mut nodes = match (self.ir.read_enum_values(conjunction, declared_types)?, declared_types) {
            (Some(values), _) => {
                if constrained_types != Types::NONE {
                    self.ir.require_validator("enum");
                }
                self.compile_enum(&values)
            }
            (None, Some(types)) => self.compile_each_type(conjunction, types)?,
            (None, None) if constrained_types == Types::NONE => return Ok(SchemaNode::Any),
            (None, None) => {
                let mut nodes = self.compile_each_type(conjunction, constrained_types)?;
                nodes.push(SchemaNode::Unspecified(Types(Types::ALL.0 & !constrained_types.0)));
                nodes
            }
        };
        if nodes.len() <= 1 {
            return Ok(nodes.pop().unwrap_or(SchemaNode::Never));
        }
        Ok(SchemaNode::Union(Union::new(nodes.into_iter().map(|node| self.push_node(node)).collect(), false)))
    }

    fn compile_each_type(
        &mut self,
        conjunction: &Conjunction<'s>,
        types: Types,
    ) -> Result<Vec<SchemaNode>, SchemaError> {
        let mut nodes = Vec::new();
        if types.intersects(Types::OBJECT) {
            nodes.push(SchemaNode::Object(self.compile_object(conjunction)?));
        }
        if types.intersects(Types::ARRAY) {
            nodes.push(SchemaNode::Array(self.compile_array(conjunction)?));
        }
        if types.intersects(Types::STRING) {
            nodes.push(SchemaNode::String(self.compile_string(conjunction)?));
        }
        if types.intersects(Types::NUMBER) {
            nodes.push(SchemaNode::Number(
                self.compile_number(conjunction, types.intersect(Types::NUMBER) == Types::INTEGER)?,
            ));
        }
        if types.intersects(Types::BOOLEAN) {
            nodes.push(SchemaNode::Boolean);
        }
        if types.intersects(Types::NULL) {
            nodes.push(SchemaNode::Null);
        }
        Ok(nodes)
    }
}

fn find_description(conjunction: &Conjunction<'_>) -> Box<str> {
    conjunction.iter_values("description").rev().find_map(Value::as_str).unwrap_or_default().into()
}
