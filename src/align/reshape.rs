//! Structural coercions: unwrapping a value, wrapping it in an array or object, and decoding JSON from a string.

use super::alternatives::{Alternative, ReshapeState};
use super::container::FieldId;
use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, Checkpoint, ValueKind};
use crate::cost::RepairKind;
use crate::cost::align_limit::{
    ENCODED_JSON_RECURSION_DEPTH, MAX_DELIMITED_ELEMENT_WORD_COUNT, MAX_WRAP_COUNT, MAX_WRAPPER_DEPTH,
    RECURSION_DEPTH_FACTOR,
};
use crate::index::{ItemIndex, NodeIndex};
use crate::lexer::Literal;
use crate::options::Limit;
use crate::schema::{ArrayConstraints, Match, ObjectConstraints, SchemaNode, SchemaNodeId, Types};
use crate::syntax::tape::{self, NodeKind, Tape};
use crate::syntax::{Input, Reader, Stop, Termination};
use crate::text::classify::{Cues, has_cue};
use crate::text::spelling::fold;
use crate::text::vocabulary::WRAPPER_KEYS;

/// Schema keywords that a model echoes beside `properties`.
const SCHEMA_KEYWORDS: &[&str] =
    &["type", "title", "description", "required", "additionalProperties", "$schema", "$defs"];

impl<'a> Aligner<'a> {
    #[inline]
    pub(super) fn align_as_object(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ObjectConstraints,
    ) -> AlignResult {
        if self.nodes[node_index].kind != NodeKind::Object {
            return self.coerce_to_object(node_index, schema_id, constraints);
        }
        let checkpoint = self.output.create_checkpoint();
        if self.align_object(node_index, schema_id)? {
            self.reshape_object(node_index, schema_id, constraints, checkpoint)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn reshape_object(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ObjectConstraints,
        checkpoint: Checkpoint,
    ) -> AlignResult {
        if let Some(arguments) = self.find_call_arguments(node_index) {
            self.roll_back_trial(checkpoint)?;
            return self.unwrap_envelope(node_index, arguments, schema_id);
        }
        let echoed_properties = self.find_schema_echo_properties(node_index, constraints);
        // A key that the schema accepts is a wrapper only if it is in `WRAPPER_KEYS` and its field is not a container.
        let is_wrapper = |&inner_node: &NodeIndex| {
            let name = self.get_content(inner_node - 1);
            match constraints.names.find_normalized(&name) {
                Some(Match::One(index))
                    if self
                        .schema
                        .get_allowed_types(constraints.fields[index].schema_id)
                        .intersects(Types::OBJECT.union(Types::ARRAY)) =>
                {
                    false
                }
                name_match => (name_match.is_none() && !constraints.is_map()) || WRAPPER_KEYS.contains(&fold(&name)),
            }
        };
        let inner_node = echoed_properties
            .or_else(|| self.find_wrapped_value(node_index).filter(is_wrapper))
            .filter(|&inner_node| self.nodes[inner_node].size > 0 || self.is_encoded_json(inner_node));
        let unwrap = inner_node.filter(|_| self.may_unwrap()).map(|inner_node| Alternative::Unwrap(inner_node.pack()));
        // An object may be the value of the only required field, if that field's schema declares one of its keys.
        let field = constraints
            .find_sole_required_field()
            .map(|index| constraints.fields[index].schema_id)
            .filter(|_| self.output.score.key_count == checkpoint.score.key_count && self.may_wrap_in_object());
        let declares_any_key = |schema_id: SchemaNodeId| {
            self.iter_keys(node_index).any(|key_node| self.schema.declares_key(schema_id, &self.get_content(key_node)))
        };
        let wrap = field
            .filter(|&field| {
                declares_any_key(field) || self.schema.iter_arrays(field).any(|array| declares_any_key(array.rest))
            })
            .map(|_| Alternative::Wrap);
        if unwrap.is_none() && wrap.is_none() {
            return Ok(());
        }
        self.roll_back_trial(checkpoint)?;
        self.align_best_alternative(
            node_index,
            schema_id,
            echoed_properties.is_none().then_some(Alternative::Direct).into_iter().chain(unwrap).chain(wrap),
        )
    }

    fn coerce_to_object(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ObjectConstraints,
    ) -> AlignResult {
        if self.is_encoded_json(node_index) {
            return self.align_encoded_json(node_index, schema_id);
        }
        let unwrap = self
            .find_sole_element(node_index)
            .filter(|_| self.may_unwrap())
            .map(|inner_node| Alternative::Unwrap(inner_node.pack()));
        let wrap = (constraints
            .find_sole_required_field()
            .is_some_and(|index| self.may_be_field_value(node_index, constraints, index))
            && self.may_wrap_in_object()
            && self.has_wrappable_content(node_index))
        .then_some(Alternative::Wrap);
        self.align_best_alternative(node_index, schema_id, unwrap.into_iter().chain(wrap))
    }

    /// Returns whether the node at `node_index` can be the value of the field `index`. An array cannot if its first
    /// element has that field itself, or has none of the keys that the field's elements declare.
    fn may_be_field_value(&self, node_index: NodeIndex, constraints: &ObjectConstraints, index: usize) -> bool {
        let element = node_index + 1;
        if self.nodes[node_index].kind != NodeKind::Array
            || self.nodes[node_index].size < 2
            || self.nodes[element].kind != NodeKind::Object
        {
            return true;
        }
        let declares_key = |schema_id: SchemaNodeId, key_node: NodeIndex| {
            self.schema.declares_key(schema_id, &self.get_content(key_node))
        };
        let is_field_key = |key_node: NodeIndex| {
            constraints.names.find_normalized(&self.get_content(key_node)) == Some(Match::One(index))
        };
        let mismatches_element_schema = |schema_id: SchemaNodeId| {
            self.nodes[element].size > 0
                && self.schema.iter_objects(schema_id).any(|constraints| !constraints.fields.is_empty())
                && (self.iter_keys(element).all(|key_node| !declares_key(schema_id, key_node))
                    || self
                        .iter_keys(element)
                        .any(|key_node| is_field_key(key_node) && !declares_key(schema_id, key_node)))
        };
        let get_element =
            |&schema_id: &SchemaNodeId| self.schema.iter_arrays(schema_id).next().map(|array| array.get_element_id(0));
        let element_ids = std::iter::successors(get_element(&constraints.fields[index].schema_id), get_element);
        !element_ids.take(MAX_WRAP_COUNT.into()).any(mismatches_element_schema)
    }

    #[inline]
    pub(super) fn align_as_array(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ArrayConstraints,
    ) -> AlignResult {
        let node = &self.nodes[node_index];
        if node.kind == NodeKind::Array && (node.size == 0 || self.has_expected_nesting(node_index, constraints)) {
            return self.align_array(node_index, schema_id);
        }
        self.reshape_array(node_index, schema_id, constraints)
    }

    /// Returns whether the non-empty array at `node_index` has neither one nesting level too many nor one too few, so
    /// that it has no other alternative.
    #[inline(always)]
    pub(super) fn has_expected_nesting(&self, node_index: NodeIndex, constraints: &ArrayConstraints) -> bool {
        let element_types = self.schema.get_allowed_types(constraints.get_element_id(0));
        match self.nodes[node_index + 1].kind {
            NodeKind::Array => element_types.intersects(Types::ARRAY),
            NodeKind::Object => element_types.intersects(Types::OBJECT),
            _ => element_types != Types::ARRAY,
        }
    }

    fn reshape_array(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ArrayConstraints,
    ) -> AlignResult {
        if self.is_encoded_json(node_index) {
            return self.align_encoded_json(node_index, schema_id);
        }
        if let Some(arguments) = self.find_call_arguments(node_index).filter(|_| self.depth == 0) {
            return self.unwrap_envelope(node_index, arguments, schema_id);
        }
        if self.has_wrapped_elements(node_index, constraints) {
            return self.unwrap_elements(node_index, schema_id);
        }
        if self.try_split_string(node_index, schema_id)? {
            return Ok(());
        }
        let kind = self.nodes[node_index].kind;
        let is_declared = |inner_node: NodeIndex| {
            self.schema.declares_key(constraints.get_element_id(0), &self.get_content(inner_node - 1))
        };
        let inner_node = match kind {
            NodeKind::Object => self.find_wrapped_value(node_index).filter(|&inner_node| !is_declared(inner_node)),
            _ => self.find_sole_element(node_index),
        };
        let is_array = |&inner_node: &NodeIndex| {
            self.nodes[inner_node].kind == NodeKind::Array || self.is_encoded_json(inner_node)
        };
        let unwrap = inner_node
            .filter(is_array)
            .filter(|_| self.may_unwrap())
            .map(|inner_node| Alternative::Unwrap(inner_node.pack()));
        let is_wrappable_kind =
            kind != NodeKind::Array || self.schema.get_allowed_types(constraints.get_element_id(0)) == Types::ARRAY;
        let wrap = (is_wrappable_kind
            && self.may_wrap_in_array()
            && self.has_wrappable_content(node_index)
            && !self.is_delimited_sequence(node_index))
        .then_some(Alternative::Wrap);
        self.align_best_alternative(
            node_index,
            schema_id,
            (kind == NodeKind::Array).then_some(Alternative::Direct).into_iter().chain(unwrap).chain(wrap),
        )
    }

    pub(super) fn align_wrapped_scalar(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        // `{"answer": 42}` is a wrapped number, but an object is never unwrapped to a string.
        let is_text =
            matches!(self.schema.get_node(schema_id), SchemaNode::String(constraints) if constraints.format.is_none());
        let in_object = || self.find_wrapped_value(node_index).filter(|_| self.depth == 0 && !is_text);
        let inner_node = self
            .find_sole_element(node_index)
            .or_else(in_object)
            .filter(|&inner_node| self.may_unwrap() && !self.nodes[inner_node].is_container());
        self.align_best_alternative(
            node_index,
            schema_id,
            inner_node.map(|inner_node| Alternative::Unwrap(inner_node.pack())).into_iter(),
        )
    }

    /// Unwrapping and then wrapping, or wrapping in an object and then unwrapping, would rename a key arbitrarily.
    fn may_unwrap(&self) -> bool {
        self.allows_repair(RepairKind::Unwrapped) && !self.reshape_state.is_wrapped_in_object
    }

    fn may_wrap_in_array(&self) -> bool {
        self.allows_repair(RepairKind::Wrapped)
            && !self.reshape_state.is_unwrapped
            && self.reshape_state.wrap_count < MAX_WRAP_COUNT
    }

    fn may_wrap_in_object(&self) -> bool {
        self.may_wrap_in_array() && self.key_window.is_none() && !self.reshape_state.is_in_union_branch
    }

    /// Returns whether the node has content that can be wrapped in an array or object.
    pub(super) fn has_wrappable_content(&self, node_index: NodeIndex) -> bool {
        let node = &self.nodes[node_index];
        let is_refusal = self.depth == 0
            && node.kind == NodeKind::Str
            && has_cue(&self.get_content(node_index), Cues::POSSIBLE_REFUSAL);
        !(self.is_null(node_index)
            || self.is_null_placeholder(node_index)
            || is_refusal
            || (node.kind == NodeKind::Object && node.size == 0))
    }

    /// Returns whether the node is a string like `red, green, blue`, which may be one element or three.
    pub(super) fn is_delimited_sequence(&self, node_index: NodeIndex) -> bool {
        matches!(self.nodes[node_index].kind, NodeKind::Str | NodeKind::Unquoted) && {
            let content = self.get_content(node_index);
            let mut parts = content.split([',', ';', '，', '、', '\n']);
            parts.clone().nth(1).is_some()
                && parts.all(|part| part.split_whitespace().count() <= MAX_DELIMITED_ELEMENT_WORD_COUNT)
        }
    }

    pub(super) fn find_sole_element(&self, node_index: NodeIndex) -> Option<NodeIndex> {
        let node = &self.nodes[node_index];
        (node.kind == NodeKind::Array
            && node.size > 0
            && tape::skip_subtree(self.nodes, node_index + 1) == tape::skip_subtree(self.nodes, node_index))
        .then_some(node_index + 1)
    }

    /// Returns the index of the value node inside `{"anything": …}` or `{"status": "ok", "data": …}`.
    fn find_wrapped_value(&self, node_index: NodeIndex) -> Option<NodeIndex> {
        if self.nodes[node_index].kind != NodeKind::Object {
            return None;
        }
        let mut keys = self.iter_keys(node_index);
        let is_failure =
            |key_node: NodeIndex| fold(&self.get_content(key_node)) == "error" && !self.is_null(key_node + 1);
        if keys.clone().any(is_failure) {
            return None;
        }
        if keys.clone().nth(1).is_none() {
            return keys.next().map(|key_node| key_node + 1);
        }
        let mut containers = keys.filter(|&key_node| self.nodes[key_node + 1].is_container() && !self.is_in_call(0));
        containers
            .next()
            .filter(|&key_node| {
                containers.next().is_none() && WRAPPER_KEYS.contains(&fold(&self.get_content(key_node)))
            })
            .map(|key_node| key_node + 1)
    }

    /// Returns whether the node is a chain of wrappers around encoded JSON or an object with a key of `schema_id`.
    pub(super) fn wraps_declared_key(&self, node_index: NodeIndex, schema_id: SchemaNodeId) -> bool {
        let find_inner = |&outer: &NodeIndex| self.find_wrapped_value(outer).or_else(|| self.find_sole_element(outer));
        std::iter::successors(find_inner(&node_index), find_inner).take(MAX_WRAPPER_DEPTH).any(|inner_node| {
            let is_declared = |key_node: NodeIndex| self.schema.declares_key(schema_id, &self.get_content(key_node));
            self.is_encoded_json(inner_node)
                || (self.nodes[inner_node].kind == NodeKind::Object && self.iter_keys(inner_node).any(is_declared))
        })
    }

    /// Returns the value node of `properties` in `{"type": "object", "properties": …}`, a schema echoed with values.
    fn find_schema_echo_properties(&self, node_index: NodeIndex, constraints: &ObjectConstraints) -> Option<NodeIndex> {
        let inner_node = self.iter_keys(node_index).find(|&key_node| self.get_content(key_node) == "properties")? + 1;
        let is_undeclared = constraints.names.find_exact(b"properties").is_none() && !constraints.is_map();
        let is_keyword =
            |key_node: NodeIndex| key_node + 1 == inner_node || SCHEMA_KEYWORDS.contains(&&*self.get_content(key_node));
        let has_field = || {
            self.iter_keys(inner_node)
                .any(|key_node| constraints.names.find_normalized(&self.get_content(key_node)).is_some())
        };
        (is_undeclared
            && self.nodes[inner_node].kind == NodeKind::Object
            && self.iter_keys(node_index).all(is_keyword)
            && has_field())
        .then_some(inner_node)
    }

    pub(super) fn unwrap_value(
        &mut self,
        node_index: NodeIndex,
        inner_node: NodeIndex,
        schema_id: SchemaNodeId,
    ) -> AlignResult {
        let container_item = ItemIndex::from_end(&self.output.items);
        self.record_repair(RepairKind::Unwrapped, node_index);
        if self.is_truncated(node_index) && self.nodes[node_index].kind == NodeKind::Array {
            self.record_truncation(node_index, container_item);
        }
        let saved_state = self.reshape_state;
        self.reshape_state.is_unwrapped = true;
        self.align_value(inner_node, schema_id)?;
        self.reshape_state = saved_state;
        if self.nodes[node_index].kind == NodeKind::Object {
            for key_node in self.iter_keys(node_index).filter(|&key_node| key_node + 1 != inner_node) {
                let span =
                    crate::span::Span { start: self.get_span(key_node).start, end: self.get_span(key_node + 1).end };
                self.record_item_repair(RepairKind::DroppedKey, span, container_item);
            }
        }
        Ok(())
    }

    /// Aligns the node as the only element of an array.
    pub(super) fn wrap_in_array(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ArrayConstraints,
    ) -> AlignResult {
        let container_item = ItemIndex::from_end(&self.output.items);
        let reshape_state = ReshapeState { wrap_count: self.reshape_state.wrap_count + 1, ..self.reshape_state };
        self.record_repair(RepairKind::Wrapped, node_index);
        self.push_item(node_index, ValueKind::Array { len: 0, size: 0 });
        let len = self.with_nested_depth(|aligner| {
            aligner.reshape_state = reshape_state;
            aligner.align_element(node_index, constraints.get_element_id(0))
        })?;
        self.close_array(node_index, schema_id, container_item, len as u32);
        Ok(())
    }

    /// Aligns the node as the only required field of an object.
    pub(super) fn wrap_in_object(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: &'a ObjectConstraints,
    ) -> AlignResult {
        let Some(index) =
            constraints.find_sole_required_field().filter(|_| constraints.min <= 1 && constraints.max >= 1)
        else {
            return self.record_type_mismatch(node_index, schema_id);
        };
        let container_item = ItemIndex::from_end(&self.output.items);
        let reshape_state = ReshapeState {
            wrap_count: self.reshape_state.wrap_count + 1,
            is_wrapped_in_object: true,
            ..self.reshape_state
        };
        self.record_repair(RepairKind::Wrapped, node_index);
        self.push_item(node_index, ValueKind::Object { len: 0, size: 0 });
        let name = self.output.store_text(constraints.names.get(index));
        self.push_item(node_index, ValueKind::Str(name));
        self.with_nested_depth(|aligner| {
            aligner.reshape_state = reshape_state;
            aligner.field = Some(FieldId { object_id: schema_id, index: index as u32 });
            aligner.align_value(node_index, constraints.fields[index].schema_id)
        })?;
        self.output.close_container(container_item, 1);
        Ok(())
    }

    /// Returns whether the node is a string whose content starts like an array, an object, or a string that encodes
    /// one.
    pub(super) fn is_encoded_json(&self, node_index: NodeIndex) -> bool {
        let node = &self.nodes[node_index];
        let concatenated_text = (node.kind == NodeKind::Str && (node.size > 0 || node.has_flags(tape::flag::XML)))
            .then(|| self.get_content(node_index));
        let body = concatenated_text.as_deref().unwrap_or(if node.kind == NodeKind::Str {
            node.body.slice_text(self.text)
        } else {
            ""
        });
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\\' | '"' | '`');
        let mut start = body.trim_start_matches(is_padding);
        while let Some(rest) = start
            .strip_prefix("json")
            .or_else(|| start.strip_prefix('n').filter(|_| body[..body.len() - start.len()].ends_with('\\')))
        {
            start = rest.trim_start_matches(is_padding);
        }
        let Some(rest) = start.strip_prefix(['{', '[']) else {
            let first = start.strip_prefix('(').map(|rest| rest.trim_start_matches("\\n").trim_start());
            let is_tuple = first.is_some_and(|first| {
                !first.starts_with(char::is_alphabetic)
                    || first.split([',', '，']).next().and_then(Literal::from_constant).is_some()
            }) && start.contains([',', '，']);
            return is_tuple && start.trim_end_matches(|c| is_padding(c) || c == 'n').ends_with(')');
        };
        // `[draft] Title` is text, and `[1, 2` is a truncated array.
        match rest.rfind(['}', ']']) {
            Some(closing_offset) => {
                rest[closing_offset + 1..].trim_matches(|c| is_padding(c) || c == 'n').is_empty()
                    || rest.trim_start().starts_with(['\\', '"', '\'', '{'])
            }
            None => true,
        }
    }

    /// Parses the content of the string at `node_index` and aligns it to `schema_id`.
    fn align_encoded_json(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        let content = self.get_content(node_index);
        self.context.consume_fuel(content.len())?;
        let text = content.trim().trim_start_matches("```json").trim_matches('`').trim();
        // The reader accepts one extra pair of braces; a template that was expanded twice leaves more.
        let brace_count = text.bytes().zip(text.bytes().rev()).take_while(|&pair| pair == (b'{', b'}')).count();
        let extra_brace_count = brace_count.saturating_sub(2);
        let text = &text[extra_brace_count..text.len() - extra_brace_count];
        let input = Input::new(text, self.schema, self.context.options.max_depth.saturating_sub(self.depth));
        let (mut reader, mut inner_tape) = (Reader::default(), Tape::default());
        let stop = reader.run(&input, &mut inner_tape, usize::MAX);
        if stop == Stop::TooDeep || self.recursion_depth > RECURSION_DEPTH_FACTOR * self.context.options.max_depth {
            return Err(Limit::Depth);
        }
        if stop != Stop::Done
            || reader.termination != Termination::Closed
            || reader.get_offset() < text.len()
            || self.is_truncated(node_index)
        {
            return self.record_type_mismatch(node_index, schema_id);
        }
        if reader.ambiguity.has_choice_point {
            return self.record_error(AlignErrorKind::Ambiguous, node_index, schema_id);
        }
        self.record_repair(RepairKind::Encoded, node_index);
        self.record_optional_repair((extra_brace_count > 0).then_some(RepairKind::DoubledBrace), node_index);
        for record in &inner_tape.repairs {
            self.record_repair(record.kind, node_index);
        }
        let origin = self.origin.or(Some((node_index.pack(), self.get_span(node_index))));
        let Self { field, depth, recursion_depth, reshape_state, trial_depth, max_error_count, .. } = *self;
        let nested_aligner = Aligner::new(self.context, text, &inner_tape.nodes, true, self.output);
        Aligner {
            origin,
            field,
            depth,
            recursion_depth: recursion_depth + ENCODED_JSON_RECURSION_DEPTH,
            reshape_state,
            trial_depth,
            max_error_count,
            ..nested_aligner
        }
        .align_value(NodeIndex::ROOT, schema_id)
    }
}
