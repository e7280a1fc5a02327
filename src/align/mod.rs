//! Aligns a syntax tape to a schema node, producing the value with the lowest repair cost.
//!
//! Alignment continues after a validation error, so that every failing path can be reported.

mod alternatives;
pub(crate) mod annotation;
mod array;
mod branch;
pub(crate) mod coerce;
mod container;
mod elements;
pub(crate) mod enum_value;
mod envelope;
mod exact;
mod fast_path;
mod frame;
mod incremental;
mod key;
mod lookahead;
mod misplaced;
mod number;
mod object;
pub(crate) mod pull;
mod reshape;
mod scalar;
mod sink;
pub(crate) mod value_tape;

use std::borrow::Cow;

use foldhash::HashMap;

use self::alternatives::{Alternative, ReshapeState, Selection};
use self::container::{Container, FieldId};
pub(crate) use self::incremental::{IncrementalAligner, Status};
use self::misplaced::SimilarFieldCache;
pub(crate) use self::sink::AligningSink;
use crate::align::value_tape::{AlignError, AlignErrorKind, ValueKind, ValueNode, ValueTape, View};
use crate::context::ParseContext;
use crate::cost::align_limit::MAX_ERROR_COUNT;
use crate::cost::{RepairKind, penalty};
use crate::index::{ItemIndex, NodeIndex, Packed};
use crate::lexer::Literal;
use crate::options::Limit;
use crate::schema::{Schema, SchemaCursor, SchemaNode, SchemaNodeId, Types};
use crate::span::Span;
use crate::steps::count_steps;
use crate::syntax::tape::{self, Node, NodeKind, RepairRecord, flag};

impl ParseContext<'_> {
    /// Appends the value of `nodes[node_index]` to `output`. With `is_input_complete`, no node counts as truncated.
    pub(crate) fn align(
        &self,
        nodes: &[Node],
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        is_input_complete: bool,
        output: &mut ValueTape,
    ) -> AlignResult {
        output.items.reserve(nodes[node_index].size as usize + 1);
        Aligner::new(self, self.input, nodes, is_input_complete, output).align_value(node_index, schema_id)
    }
}

type AlignResult<T = ()> = Result<T, Limit>;

struct Aligner<'a> {
    context: &'a ParseContext<'a>,
    schema: &'a Schema,
    /// The text that `nodes` index into: the input, or the content of a JSON-encoded string.
    text: &'a str,
    nodes: &'a [Node],
    output: &'a mut ValueTape,
    is_input_complete: bool,
    /// The node index and span of the enclosing JSON-encoded string, which are reported for every node inside it.
    origin: Option<(Packed<NodeIndex>, Span)>,
    /// The nearest declared field, whose name and description provide the hints for coercion.
    field: Option<FieldId>,
    /// The nesting depth of the output value; `recursion_depth` is that of the aligner's calls.
    depth: usize,
    recursion_depth: usize,
    reshape_state: ReshapeState,
    /// The node index of an object that is being split, and the start and end of the nodes that form one element.
    key_window: Option<(NodeIndex, NodeIndex, NodeIndex)>,
    /// The number of enclosing trials. A trial is aborted when the error count exceeds `max_error_count`.
    trial_depth: usize,
    max_error_count: usize,
    /// Memoized selections, which keep the running time polynomial for nested unions.
    memo: HashMap<(NodeIndex, SchemaNodeId, ReshapeState), Selection>,
    similar_fields: SimilarFieldCache,
}

impl<'a> Aligner<'a> {
    fn new(
        context: &'a ParseContext<'a>,
        text: &'a str,
        nodes: &'a [Node],
        is_input_complete: bool,
        output: &'a mut ValueTape,
    ) -> Self {
        Self {
            context,
            schema: context.schema,
            text,
            nodes,
            max_error_count: output.errors.len() + MAX_ERROR_COUNT,
            output,
            is_input_complete,
            origin: None,
            field: None,
            depth: 0,
            recursion_depth: 0,
            reshape_state: ReshapeState::default(),
            key_window: None,
            trial_depth: 0,
            memo: HashMap::default(),
            similar_fields: SimilarFieldCache::default(),
        }
    }

    /// Pushes the node and returns `true` if it matches `schema_id` exactly. Nearly all valid input takes this path.
    #[inline(always)]
    fn try_fast_path(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> bool {
        let Some(value_kind) = exact::match_exact_scalar(
            self.schema,
            self.text,
            self.nodes[node_index],
            self.schema.get_flat_node(schema_id),
        )
        .filter(|_| self.origin.is_none()) else {
            return false;
        };
        self.output.push_item(value_kind, node_index);
        true
    }

    #[inline]
    fn align_value(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        if self.try_fast_path(node_index, schema_id) { Ok(()) } else { self.align_slow_path(node_index, schema_id) }
    }

    #[inline(always)]
    fn align_slow_path(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        match self.schema.get_node(schema_id) {
            SchemaNode::Object(constraints) => self.align_as_object(node_index, schema_id, constraints),
            SchemaNode::Array(constraints) => self.align_as_array(node_index, schema_id, constraints),
            SchemaNode::Number(_) | SchemaNode::Boolean if self.try_coerce_literal(node_index, schema_id) => Ok(()),
            schema_node => self.align_non_container(node_index, schema_id, schema_node),
        }
    }

    /// Aligns the node to `schema_node`, which is neither an array nor an object.
    fn align_non_container(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        schema_node: &'a SchemaNode,
    ) -> AlignResult {
        let kind = self.nodes[node_index].kind;
        match schema_node {
            SchemaNode::Union(union) => self.align_union(node_index, schema_id, union),
            SchemaNode::Unspecified(types) if self.get_source_type(node_index).intersects(*types) => {
                self.output.score.penalty += penalty::UNSPECIFIED_TYPE;
                self.align_value(node_index, SchemaNodeId::ANY)
            }
            SchemaNode::Any if kind == NodeKind::Object => self.align_object(node_index, schema_id).map(drop),
            SchemaNode::Any if kind == NodeKind::Array => self.align_array(node_index, schema_id),
            SchemaNode::Unspecified(_) | SchemaNode::Never => self.record_type_mismatch(node_index, schema_id),
            _ if self.nodes[node_index].is_container() => self.align_wrapped_scalar(node_index, schema_id),
            schema_node => self.align_scalar(node_index, schema_id, schema_node),
        }
    }

    /// Runs `operation` one nesting level deeper, with a reset `reshape_state`.
    #[inline(always)]
    fn with_nested_depth<T>(&mut self, operation: impl FnOnce(&mut Self) -> AlignResult<T>) -> AlignResult<T> {
        if self.depth >= self.context.options.max_depth {
            return Err(Limit::Depth);
        }
        let reshape_state = std::mem::take(&mut self.reshape_state);
        let field = self.field;
        self.depth += 1;
        let result = operation(self);
        self.depth -= 1;
        self.reshape_state = reshape_state;
        self.field = field;
        result
    }

    /// Returns the type of the node before coercion.
    fn get_source_type(&self, node_index: NodeIndex) -> Types {
        let node = &self.nodes[node_index];
        let word = (node.kind == NodeKind::Unquoted).then(|| node.body.slice_text(self.text));
        match word.and_then(Literal::from_constant).map_or(node.kind, NodeKind::from) {
            NodeKind::Null => Types::NULL,
            NodeKind::True | NodeKind::False => Types::BOOLEAN,
            NodeKind::Int | NodeKind::Float => Types::NUMBER,
            NodeKind::Unquoted if word.and_then(crate::lexer::normalize_loose_number).is_some() => Types::NUMBER,
            NodeKind::Str | NodeKind::Unquoted => Types::STRING,
            NodeKind::Array => Types::ARRAY,
            NodeKind::Object => Types::OBJECT,
            NodeKind::Absent | NodeKind::Position => Types::NONE,
        }
    }

    #[inline]
    fn is_null(&self, node_index: NodeIndex) -> bool {
        let node = &self.nodes[node_index];
        node.kind == NodeKind::Null
            || (node.kind == NodeKind::Unquoted
                && Literal::from_constant(node.body.slice_text(self.text)) == Some(Literal::Null))
    }

    /// Returns whether the schema is a tool's and the current value is `depth` levels inside its arguments.
    fn is_in_call(&self, depth: usize) -> bool {
        self.depth == depth && self.schema.parameters.is_some()
    }

    /// Returns whether the node may be truncated by the end of the input.
    #[inline]
    fn is_truncated(&self, node_index: NodeIndex) -> bool {
        self.nodes[node_index].has_flags(flag::AT_END) && !self.is_input_complete
    }

    #[inline(always)]
    fn get_bytes(&self, node: &Node) -> &'a [u8] {
        &self.text.as_bytes()[node.body.range()]
    }

    /// Returns the decoded content of a string, or the source text of any other node.
    #[inline(always)]
    fn get_content(&self, node_index: NodeIndex) -> Cow<'a, str> {
        tape::get_content(self.nodes, self.text, node_index)
    }

    /// Iterates over the key nodes of the object at `node_index`, restricted to `key_window`.
    #[inline]
    fn iter_keys(&self, node_index: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone + use<'a> {
        match self.key_window {
            Some((object, start, end)) if object == node_index => tape::keys_between(self.nodes, start, end),
            _ => tape::keys_between(self.nodes, node_index + 1, tape::skip_subtree(self.nodes, node_index)),
        }
    }

    #[inline]
    fn get_span(&self, node_index: NodeIndex) -> Span {
        self.origin.map_or_else(|| self.nodes[node_index].span(), |(_, span)| span)
    }

    fn create_view(&self) -> View<'_> {
        self.output.view(self.context.input)
    }

    #[inline]
    fn push_item(&mut self, node_index: NodeIndex, value_kind: ValueKind) {
        count_steps(1);
        self.output
            .items
            .push(ValueNode { kind: value_kind, node: self.origin.map_or(node_index.pack(), |(node, _)| node) });
    }

    /// Pushes the empty array or object for `node_index`, whose first member `cursor` is at.
    #[inline(always)]
    fn open_container(&mut self, node_index: NodeIndex, cursor: SchemaCursor) -> Container {
        let container = Container::new(cursor, node_index, ItemIndex::from_end(&self.output.items));
        self.push_item(node_index, ValueKind::create_empty_container(self.nodes[node_index].kind));
        container
    }

    /// Returns the span of `text`, copying it to the scratch buffer only if it is not a slice of the input.
    #[inline]
    fn borrow_or_store(&mut self, text: &str) -> Span {
        match self.context.input.substr_range(text) {
            Some(range) => Span::new(range.start, range.end),
            None => self.output.store_text(text),
        }
    }

    #[inline]
    fn allows_repair(&self, kind: RepairKind) -> bool {
        self.context.options.allows_repair(kind)
    }

    /// Returns the reason for an error where `kind` is needed and is not allowed.
    fn get_rejection_reason(&self, kind: RepairKind) -> AlignErrorKind {
        if self.context.options.disabled_repairs.contains(kind) {
            AlignErrorKind::DisabledRepair(kind)
        } else {
            AlignErrorKind::TypeMismatch
        }
    }

    /// Records a validation error for a node that needs `kind`, which is not allowed.
    fn reject_repair(&mut self, kind: RepairKind, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        match self.get_rejection_reason(kind) {
            reason @ AlignErrorKind::DisabledRepair(_) if !self.is_truncated(node_index) => {
                self.record_error(reason, node_index, schema_id)
            }
            _ => self.record_type_mismatch(node_index, schema_id),
        }
    }

    /// Records a repair of the next item to be pushed.
    #[inline(always)]
    fn record_repair(&mut self, kind: RepairKind, node_index: NodeIndex) {
        self.record_item_repair(kind, self.get_span(node_index), ItemIndex::from_end(&self.output.items));
    }

    #[inline]
    fn record_optional_repair(&mut self, kind: Option<RepairKind>, node_index: NodeIndex) {
        if let Some(kind) = kind {
            self.record_repair(kind, node_index);
        }
    }

    #[inline(always)]
    fn record_item_repair(&mut self, kind: RepairKind, span: Span, item_index: ItemIndex) {
        self.output.add_repair(RepairRecord { kind, span, index: item_index.to_raw() });
    }

    fn record_item_error(
        &mut self,
        reason: AlignErrorKind,
        span: Span,
        item_index: ItemIndex,
        schema_id: SchemaNodeId,
    ) {
        self.output.errors.push(AlignError { kind: reason, item: item_index, span, schema_id });
    }

    /// Records a validation error and pushes a null placeholder for the value.
    #[expect(clippy::unnecessary_wraps, reason = "it is the tail call of fallible functions")]
    fn record_error(&mut self, reason: AlignErrorKind, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        self.record_item_error(reason, self.get_span(node_index), ItemIndex::from_end(&self.output.items), schema_id);
        self.push_item(node_index, ValueKind::Null);
        Ok(())
    }

    fn record_type_mismatch(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        self.record_error(
            if self.is_truncated(node_index) { AlignErrorKind::Truncated } else { AlignErrorKind::TypeMismatch },
            node_index,
            schema_id,
        )
    }

    /// Drops a key and its value, or an element, and records the repair `kind`.
    fn drop_member(&mut self, kind: RepairKind, first_node: NodeIndex, last_node: NodeIndex, name: Span) {
        let span = Span { start: self.get_span(first_node).start, end: self.get_span(last_node).end };
        self.record_item_repair(kind, span, ItemIndex::from_end(&self.output.items));
        self.push_item(first_node, ValueKind::Tombstone(name));
        self.push_item(first_node, ValueKind::Null);
    }

    /// Returns the repair that permits dropping the invalid node, or `None` if it must be reported as an error.
    fn find_drop_reason(&self, node_index: NodeIndex) -> Option<RepairKind> {
        if self.is_truncated(node_index) {
            Some(RepairKind::Truncated)
        } else {
            self.context.options.drop_invalid.then_some(RepairKind::DroppedInvalid)
        }
    }

    /// Records that the array or object at `node_index`, aligned as `item_index`, may be truncated.
    fn record_truncation(&mut self, node_index: NodeIndex, item_index: ItemIndex) {
        self.record_item_repair(RepairKind::Truncated, Span::empty_at(self.get_span(node_index).end()), item_index);
    }

    fn apply_alternative(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        alternative: Alternative,
    ) -> AlignResult {
        match (alternative, self.schema.get_node(schema_id)) {
            (Alternative::Branch(branch), _) => self.align_value(node_index, branch),
            (Alternative::Direct, SchemaNode::Object(_)) => self.align_object(node_index, schema_id).map(drop),
            (Alternative::Direct, SchemaNode::Array(_)) => self.align_array(node_index, schema_id),
            (Alternative::Wrap, SchemaNode::Array(constraints)) => {
                self.wrap_in_array(node_index, schema_id, constraints)
            }
            (Alternative::Wrap, SchemaNode::Object(constraints)) => {
                self.wrap_in_object(node_index, schema_id, constraints)
            }
            (Alternative::Unwrap(inner), _) => self.unwrap_value(node_index, inner.unpack(), schema_id),
            _ => self.record_type_mismatch(node_index, schema_id),
        }
    }
}
