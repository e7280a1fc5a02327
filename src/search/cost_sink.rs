//! Computes the cost of a hypothesis incrementally, so that hypotheses can be compared before the end of the input.
//!
//! Only costs that depend on a choice point are counted: the repairs of recovery actions, and schema mismatches of the
//! resulting keys and values. A comment or a single quote costs the same in every hypothesis.

use std::cell::RefCell;

use crate::align::value_tape::ValueTape;
use crate::context::ParseContext;
use crate::cost::{RepairKind, penalty};
use crate::index::NodeIndex;
use crate::schema::{
    AdditionalProperties, ArrayConstraints, Match, ObjectConstraints, Schema, SchemaCursor, SchemaNodeId, Types,
};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, flag};
use crate::text::spelling::fold;
use crate::text::vocabulary::WRAPPER_KEYS;

#[derive(Clone, PartialEq, Eq)]
struct ContainerFrame {
    cursor: SchemaCursor,
    is_object: bool,
    /// Its first key is in `WRAPPER_KEYS`, so it may wrap the entire result.
    may_be_wrapper: bool,
    /// A key was duplicated. If `},{` is missing, the other keys will be too, so only the first is penalized.
    has_duplicate_key: bool,
}

impl ContainerFrame {
    fn new(cursor: SchemaCursor, is_object: bool) -> Self {
        Self { cursor, is_object, may_be_wrapper: false, has_duplicate_key: false }
    }
}

/// Returns the constraints of the array `schema_id`, or `None` unless it has exactly one array branch.
fn get_unique_array(schema: &Schema, schema_id: SchemaNodeId) -> Option<&ArrayConstraints> {
    let mut arrays = schema.iter_arrays(schema_id);
    arrays.next().filter(|_| arrays.next().is_none())
}

#[derive(Clone)]
pub(super) struct CostSink<'a> {
    context: &'a ParseContext<'a>,
    scratch: &'a RefCell<ValueTape>,
    frames: Vec<ContainerFrame>,
    pub(super) cost: u32,
    pub(super) mismatch_count: u32,
    /// The number of keys read.
    pub(super) key_count: u32,
    /// The start offset of the last key.
    last_key_offset: usize,
    /// The repair applied at a mismatched closing delimiter that could have replaced the expected one.
    mismatched_delimiter_repair: Option<RepairKind>,
    /// A hash that is equal for hypotheses that produce the same tape.
    pub(super) digest: u64,
}

impl<'a> CostSink<'a> {
    pub(super) fn new(context: &'a ParseContext<'a>, scratch: &'a RefCell<ValueTape>) -> Self {
        Self {
            context,
            scratch,
            frames: Vec::new(),
            cost: 0,
            mismatch_count: 0,
            key_count: 0,
            last_key_offset: 0,
            mismatched_delimiter_repair: None,
            digest: 0,
        }
    }

    /// Returns whether the remaining input would cost the same for `self` and `other`.
    pub(super) fn has_same_state(&self, other: &Self) -> bool {
        self.frames == other.frames
    }

    /// Returns whether the innermost object, and its parent, declare the field `key` and do not have it yet.
    pub(super) fn check_missing_field(&self, key: Span) -> (bool, bool) {
        let mut frames = self.frames.iter().rev().map(|frame| {
            frame.is_object
                && self
                    .find_field(frame.cursor.schema_id, key)
                    .is_some_and(|(_, index)| !frame.cursor.seen_fields.contains(index))
        });
        (frames.next() == Some(true), frames.next() == Some(true))
    }

    /// Returns whether `key` could follow the current value: no single object schema applies, the object lacks that
    /// field, or an array may continue with another object.
    fn may_be_next_key(&self, key: Span) -> bool {
        let mut frames = self.frames.iter().rev();
        let has_known_fields =
            frames.next().is_some_and(|frame| self.get_unique_constraints(frame.cursor.schema_id).is_some());
        !has_known_fields || self.check_missing_field(key).0 || frames.next().is_some_and(|parent| !parent.is_object)
    }

    fn find_field(&self, object: SchemaNodeId, key: Span) -> Option<(&'a ObjectConstraints, usize)> {
        let source_text = key.slice_text(self.context.input);
        let may_repair_typo = |constraints: &ObjectConstraints| {
            self.context.options.allows_repair(RepairKind::KeyTypo)
                && self.context.consume_fuel(constraints.names.estimate_typo_steps(source_text)).is_ok()
        };
        let find_typo_match = |constraints: &ObjectConstraints| {
            may_repair_typo(constraints)
                .then(|| constraints.names.find_by_edit_distance(source_text))
                .flatten()
                .map(Match::One)
        };
        self.context.schema.iter_objects(object).find_map(|constraints| {
            match constraints.names.find_normalized(source_text).or_else(|| find_typo_match(constraints))? {
                Match::One(index) => Some((constraints, index)),
                Match::Several => None,
            }
        })
    }

    /// Returns the constraints of `object`, or `None` unless it has exactly one object branch.
    fn get_unique_constraints(&self, object: SchemaNodeId) -> Option<&'a ObjectConstraints> {
        let mut objects = self.context.schema.iter_objects(object);
        objects.next().filter(|_| objects.next().is_none())
    }

    fn update_digest(&mut self, value: u64) {
        self.digest = (self.digest.rotate_left(27) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
    }

    fn hash_node(&mut self, node: Node) {
        self.update_digest(u64::from(node.body.start) << 32 | u64::from(node.body.end));
    }

    fn record_mismatch(&mut self, cost: u32) {
        self.cost = self.cost.saturating_add(cost);
        self.mismatch_count += 1;
    }

    /// Penalizes an extra closing delimiter paired with a missing one, since one wrong delimiter is more likely.
    fn record_delimiter_repair(&mut self, kind: RepairKind, span: Span) {
        let is_mismatched = |frame: &ContainerFrame| {
            self.context.input[span.start()..].starts_with(if frame.is_object { ']' } else { '}' })
        };
        if self.mismatched_delimiter_repair.take_if(|previous_kind| *previous_kind != kind).is_some() {
            self.cost = self.cost.saturating_add(penalty::COMPENSATED_DELIMITER);
        } else if self.frames.last().is_some_and(is_mismatched) {
            self.mismatched_delimiter_repair = Some(kind);
        }
    }

    /// Returns whether the member at `key` is an exact copy of the one at `previous_offset`, which is not penalized.
    fn is_duplicate_member(&self, previous_offset: usize, key: Span) -> bool {
        let text = self.context.input;
        let member = text.get(previous_offset..key.start()).unwrap_or_default().trim_end().trim_end_matches(',');
        let is_member_end = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '.');
        !member.is_empty() && text[key.start()..].strip_prefix(member).is_some_and(is_member_end)
    }

    /// Returns the schema node of the next value, and advances the current frame.
    fn take_next_schema_id(&mut self) -> SchemaNodeId {
        let schema = self.context.schema;
        let Some(frame) = self.frames.last_mut() else { return schema.root };
        let schema_id = frame.cursor.value_id;
        if frame.is_object {
            frame.cursor.value_id = SchemaNodeId::ANY;
        } else if let Some(constraints) = get_unique_array(schema, frame.cursor.schema_id) {
            frame.cursor.skip_elements(1, constraints);
        }
        schema_id
    }
}

impl Sink for CostSink<'_> {
    fn key(&mut self, key: Node) {
        self.hash_node(key);
        let Some(mut frame) = self.frames.pop() else { return };
        let field = self.find_field(frame.cursor.schema_id, key.body);
        self.key_count += 1;
        let previous_offset = std::mem::replace(&mut self.last_key_offset, key.span().start());
        frame.may_be_wrapper = field.is_none()
            && frame.cursor.seen_fields.is_empty()
            && WRAPPER_KEYS.contains(&fold(key.body.slice_text(self.context.input)))
            && self.context.schema.iter_objects(frame.cursor.schema_id).any(|constraints| !constraints.is_map());
        match (field, self.get_unique_constraints(frame.cursor.schema_id)) {
            (Some((constraints, index)), Some(_)) => {
                if frame.cursor.seen_fields.contains(index)
                    && !self.is_duplicate_member(previous_offset, key.span())
                    && !std::mem::replace(&mut frame.has_duplicate_key, true)
                {
                    self.record_mismatch(penalty::MISSING_FIELD);
                }
                frame.cursor.select_field(index, &constraints.fields[index]);
            }
            (None, Some(ObjectConstraints { additional_properties: AdditionalProperties::Allowed(id), .. })) => {
                frame.cursor.value_id = *id;
            }
            (None, _)
                if self
                    .context
                    .schema
                    .iter_objects(frame.cursor.schema_id)
                    .any(|constraints| !constraints.is_map()) =>
            {
                // A field that the enclosing object lacks would be dropped here.
                let is_misplaced = self.check_missing_field(key.body).0;
                self.cost += if is_misplaced { penalty::MISSING_FIELD } else { penalty::UNDECLARED_KEY };
            }
            _ => {}
        }
        self.frames.push(frame);
    }

    fn scalar(&mut self, value: Node) {
        self.hash_node(value);
        let id = self.take_next_schema_id();
        if id != SchemaNodeId::ANY && value.kind != NodeKind::Null && !value.has_flags(flag::AT_END) {
            let mut scratch = self.scratch.borrow_mut();
            scratch.clear();
            if self.context.align(&[value], NodeIndex::ROOT, id, true, &mut scratch).is_err()
                || !scratch.errors.is_empty()
            {
                self.record_mismatch(penalty::TYPE_MISMATCH);
            }
        }
    }

    fn append_fragment(&mut self, fragment: Node) {
        self.hash_node(fragment);
    }

    fn repair_next(&mut self, kind: RepairKind, span: Span) {
        self.repair(kind, span);
    }

    fn open(&mut self, kind: NodeKind, _: usize) {
        let schema = self.context.schema;
        let (mut schema_id, is_object) = (self.take_next_schema_id(), kind == NodeKind::Object);
        if let Some(wrapper) = self.frames.last_mut().filter(|outer_frame| outer_frame.may_be_wrapper && is_object) {
            schema_id = std::mem::take(&mut wrapper.cursor.schema_id);
            wrapper.may_be_wrapper = false;
        }
        let is_allowed =
            schema.get_allowed_types(schema_id).intersects(if is_object { Types::OBJECT } else { Types::ARRAY });
        if !is_allowed && !self.frames.is_empty() {
            self.record_mismatch(penalty::TYPE_MISMATCH);
        }
        let cursor = match (is_allowed, is_object) {
            (true, false) if let Some(constraints) = get_unique_array(schema, schema_id) => {
                SchemaCursor::for_array(schema_id, constraints)
            }
            (true, _) => SchemaCursor::new(schema_id, SchemaNodeId::ANY),
            // It may still match as the only element of an array, or as an array that wraps the value.
            (false, true) => SchemaCursor::new(
                schema.iter_arrays(schema_id).next().map_or(SchemaNodeId::ANY, |constraints| constraints.rest),
                SchemaNodeId::ANY,
            ),
            (false, false) => SchemaCursor::new(SchemaNodeId::ANY, schema_id),
        };
        self.frames.push(ContainerFrame::new(cursor, is_object));
        self.update_digest(1 + u64::from(is_object));
    }

    fn convert_to_array(&mut self) {
        if let Some(frame) = self.frames.last_mut() {
            *frame = ContainerFrame::new(SchemaCursor::new(SchemaNodeId::ANY, SchemaNodeId::ANY), false);
        }
    }

    fn close(&mut self, _: usize, _: u8) {
        self.update_digest(3);
        let Some(frame) = self.frames.pop().filter(|frame| frame.is_object) else { return };
        let Some(constraints) = self.get_unique_constraints(frame.cursor.schema_id) else { return };
        for (_, field) in frame.cursor.iter_missing_fields(constraints) {
            if !self.context.schema.get_allowed_types(field.schema_id).intersects(Types::NULL) {
                self.record_mismatch(penalty::MISSING_FIELD);
            }
        }
    }

    fn repair(&mut self, kind: RepairKind, span: Span) {
        use RepairKind::{
            KeyInString, MissingCloser, MissingColon, MissingComma, MissingOpener, MissingQuote, SurplusCloser,
            WrongCloser,
        };
        if matches!(kind, SurplusCloser | MissingCloser) {
            self.record_delimiter_repair(kind, span);
        }
        let is_penalized = match kind {
            KeyInString => self.may_be_next_key(span),
            MissingQuote | MissingColon | MissingComma | MissingOpener | WrongCloser | SurplusCloser
            | MissingCloser => true,
            _ => false,
        };
        if is_penalized {
            self.add_penalty(kind.cost());
        }
    }

    fn add_penalty(&mut self, penalty: u32) {
        self.cost = self.cost.saturating_add(penalty);
    }
}
