//! Alignment of nulls, booleans, strings and unconstrained scalars.

use std::sync::LazyLock;

use super::annotation::find_annotated_value;
use super::coerce::date;
use super::exact::match_coerced_literal;
use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, ValueKind};
use crate::cost::RepairKind;
use crate::cost::align_limit::MAX_KEYWORD_BYTES;
use crate::index::NodeIndex;
use crate::lexer::Literal;
use crate::lexer::decode::{Escapes, is_path_field_name};
use crate::schema::{Names, NumberConstraints, SchemaNode, SchemaNodeId, StringConstraints, Types};
use crate::span::Span;
use crate::syntax::tape::{self, NodeKind, RepairRecord, flag};
use crate::text::boolean::parse_boolean_word;
use crate::text::spelling::fold;
use crate::text::units::Hints;
use crate::text::vocabulary::{NO_WORDS, NULL_WORDS, YES_WORDS};

static BOOLEANS: LazyLock<Names> = LazyLock::new(|| Names::new(YES_WORDS.iter().chain(NO_WORDS.iter())));

impl<'a> Aligner<'a> {
    pub(super) fn align_scalar(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        schema_node: &'a SchemaNode,
    ) -> AlignResult {
        let node = &self.nodes[node_index];
        // A truncated scalar is kept only if it is a non-empty prefix of a string without a format.
        let accepts_text =
            matches!(schema_node, SchemaNode::Any | SchemaNode::String(StringConstraints { format: None, .. }));
        let is_unusable_prefix =
            self.is_truncated(node_index) && !(node.kind == NodeKind::Str && accepts_text && !node.body.is_empty());
        let is_ellipsis =
            node.kind == NodeKind::Unquoted && matches!(node.body.slice_text(self.text), "..." | "…" | "etc." | "etc");
        if is_unusable_prefix || is_ellipsis || node.kind == NodeKind::Absent {
            return self.record_type_mismatch(node_index, schema_id);
        }
        if node.has_flags(flag::PYTHON_CALL)
            && node.kind == NodeKind::Unquoted
            && matches!(schema_node, SchemaNode::Any | SchemaNode::String(_))
            && self.get_source_type(node_index) == Types::STRING
            && !(self.schema.parameters.is_some() && is_name_or_date(node.body.slice_text(self.text)))
            && !matches!(schema_node, SchemaNode::String(StringConstraints { format: Some(format), .. })
                if date::convert_python_call(node.body.slice_text(self.text)).is_some_and(|text| date::is_valid(*format, &text)))
        {
            let is_arithmetic = matches!(schema_node, SchemaNode::Any)
                && self
                    .parse_number(node_index, &NumberConstraints::default())
                    .is_ok_and(|(_, kind)| kind == Some(RepairKind::Arithmetic));
            return if is_arithmetic {
                self.align_number(node_index, schema_id, &NumberConstraints::default())
            } else {
                self.record_error(AlignErrorKind::Variable, node_index, schema_id)
            };
        }
        match schema_node {
            SchemaNode::Null if self.is_null(node_index) => self.push_constant(node_index, ValueKind::Null),
            SchemaNode::Null if self.is_null_placeholder(node_index) => {
                self.push_coerced(node_index, schema_id, RepairKind::ToNull, ValueKind::Null)
            }
            SchemaNode::Boolean => self.align_boolean(node_index, schema_id),
            SchemaNode::Number(constraints) => self.align_number(node_index, schema_id, constraints),
            SchemaNode::String(constraints) => self.align_string(node_index, schema_id, Some(constraints)),
            SchemaNode::Enum(enum_values) => self.align_enum_value(node_index, schema_id, enum_values),
            SchemaNode::Any => match self.get_source_type(node_index) {
                Types::NULL => self.push_constant(node_index, ValueKind::Null),
                Types::BOOLEAN => self.align_boolean(node_index, schema_id),
                Types::NUMBER => self.align_number(node_index, schema_id, &NumberConstraints::default()),
                _ if self.is_non_finite_literal(node_index) => self.record_type_mismatch(node_index, schema_id),
                _ => self.align_string(node_index, schema_id, None),
            },
            _ => self.record_type_mismatch(node_index, schema_id),
        }
    }

    /// Pushes a number or boolean that matches `schema_id` except for quotes or capitalization. Returns whether it did.
    #[inline(never)]
    pub(super) fn try_coerce_literal(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> bool {
        let (node, flat_node) = (self.nodes[node_index], self.schema.get_flat_node(schema_id));
        let Some((value_kind, repair)) =
            self.origin.is_none().then(|| match_coerced_literal(self.context, node, flat_node)).flatten()
        else {
            return false;
        };
        self.output.add_repair(RepairRecord { kind: repair, span: node.span(), index: self.output.items.len() as u32 });
        self.push_item(node_index, value_kind);
        true
    }

    fn is_non_finite_literal(&self, node_index: NodeIndex) -> bool {
        let word = self.nodes[node_index].body.slice_text(self.text).trim_start_matches(['-', '+']);
        self.nodes[node_index].kind == NodeKind::Unquoted && matches!(word, "NaN" | "nan" | "Infinity" | "inf")
    }

    /// Returns whether the node is a null placeholder such as `""` or `"N/A"`.
    pub(super) fn is_null_placeholder(&self, node_index: NodeIndex) -> bool {
        let node = &self.nodes[node_index];
        matches!(node.kind, NodeKind::Str | NodeKind::Unquoted) && node.body.range().len() <= MAX_KEYWORD_BYTES && {
            let word = fold(&self.get_content(node_index));
            word.is_empty() || NULL_WORDS.contains(&word)
        }
    }

    /// Pushes a JSON or Python constant, recording a repair for the latter.
    #[expect(clippy::unnecessary_wraps, reason = "it is the tail call of fallible functions")]
    fn push_constant(&mut self, node_index: NodeIndex, value_kind: ValueKind) -> AlignResult {
        if self.nodes[node_index].kind == NodeKind::Unquoted {
            self.record_repair(RepairKind::Constant, node_index);
        }
        self.push_item(node_index, value_kind);
        Ok(())
    }

    /// Pushes `value_kind` and records the repair `kind`, or records an error if `kind` is not allowed.
    pub(super) fn push_coerced(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        kind: RepairKind,
        value_kind: ValueKind,
    ) -> AlignResult {
        if !self.allows_repair(kind) {
            return self.reject_repair(kind, node_index, schema_id);
        }
        self.record_repair(kind, node_index);
        self.push_item(node_index, value_kind);
        Ok(())
    }

    /// Returns the node's boolean value, and the repair that the conversion requires.
    pub(super) fn parse_boolean(&self, node_index: NodeIndex) -> Option<(bool, Option<RepairKind>)> {
        let node = &self.nodes[node_index];
        let word = Some(node)
            .filter(|node| node.body.range().len() <= MAX_KEYWORD_BYTES)
            .map(|_| self.get_content(node_index))?;
        match (Literal::from_constant(&word), node.kind) {
            (Some(Literal::Null), _) => None,
            (Some(literal), NodeKind::Str) => Some((literal == Literal::True, Some(RepairKind::ToBoolean))),
            (Some(literal), kind) => {
                Some((literal == Literal::True, (kind == NodeKind::Unquoted).then_some(RepairKind::Constant)))
            }
            (None, _) => {
                if let Some(value) = parse_boolean_digit(&word).or_else(|| parse_boolean_word(&word)) {
                    return Some((value, Some(RepairKind::ToBoolean)));
                }
                // `N/O` folds to `no`.
                if word.contains('/') {
                    return None;
                }
                let index = self
                    .find_enum_value_in_phrase(&BOOLEANS, &word)
                    .or_else(|| Some(find_annotated_value(&BOOLEANS, &word)?.0))?;
                Some((parse_boolean_word(BOOLEANS.get(index))?, Some(RepairKind::EnumPhrase)))
            }
        }
    }

    fn align_boolean(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        match self.parse_boolean(node_index) {
            Some((value, Some(kind))) => self.push_coerced(node_index, schema_id, kind, ValueKind::Bool(value)),
            Some((value, None)) => self.push_constant(node_index, ValueKind::Bool(value)),
            None => self.record_type_mismatch(node_index, schema_id),
        }
    }

    /// Returns the name and description of the nearest field, which are empty if there is none.
    pub(super) fn get_field_text(&self) -> (&'a str, &'a str) {
        self.field.map_or(("", ""), |field| {
            let (constraints, index) = (self.schema.get_object(field.object_id), field.index as usize);
            (constraints.names.get(index), &constraints.fields[index].description)
        })
    }

    /// Builds hints from the nearest field's name and description, and from `value_description`.
    pub(super) fn build_hints(&self, value_description: &str) -> Hints {
        let (name, description) = self.get_field_text();
        Hints::new(name, [description, value_description])
    }

    fn align_string(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        constraints: Option<&'a StringConstraints>,
    ) -> AlignResult {
        let checkpoint = self.output.create_checkpoint();
        let repair = match self.get_source_type(node_index) {
            Types::NULL => return self.record_type_mismatch(node_index, schema_id),
            Types::STRING => (self.nodes[node_index].kind == NodeKind::Unquoted).then_some(RepairKind::UnquotedValue),
            _ if self.allows_repair(RepairKind::ToString) => Some(RepairKind::ToString),
            _ => return self.reject_repair(RepairKind::ToString, node_index, schema_id),
        };
        self.record_optional_repair(repair, node_index);
        let mut content = match self.store_content(node_index) {
            Ok(content) => content,
            Err(reason) => return self.record_error(reason, node_index, schema_id),
        };
        if let Some(constraints) = constraints.filter(|constraints| !constraints.is_unconstrained()) {
            let mut matches_format = true;
            if let Some(format) =
                constraints.format.filter(|&format| !date::is_valid(format, self.create_view().get_text(content)))
            {
                let normalized_text = date::normalize(format, self.create_view().get_text(content))
                    .filter(|_| self.allows_repair(RepairKind::DateFormat));
                matches_format = normalized_text.is_some();
                content = self.output.store_text(&normalized_text.unwrap_or_default());
                self.record_repair(RepairKind::DateFormat, node_index);
            }
            if !matches_format || !constraints.allows(self.create_view().get_text(content))? {
                self.output.roll_back(checkpoint);
                return self.record_type_mismatch(node_index, schema_id);
            }
        }
        self.push_item(node_index, ValueKind::Str(content));
        Ok(())
    }

    /// Decodes the string directly into the scratch buffer, unless it is verbatim, and returns its span.
    fn store_content(&mut self, node_index: NodeIndex) -> Result<Span, AlignErrorKind> {
        let node = &self.nodes[node_index];
        if node.is_verbatim() {
            return Ok(self.borrow_or_store(node.body.slice_text(self.text)));
        }
        let is_path_field = is_path_field_name(self.get_field_text().0);
        let start = self.output.scratch.len();
        let fragments = self.nodes[node_index.get()..tape::skip_subtree(self.nodes, node_index).get()].iter();
        match fragments.map(|fragment| fragment.decode(self.text, is_path_field, &mut self.output.scratch)).max() {
            None | Some(Escapes::Json) => {}
            Some(Escapes::Repaired) => self.record_repair(RepairKind::Backslash, node_index),
            Some(Escapes::Ambiguous) => return Err(AlignErrorKind::Backslash),
            Some(Escapes::LoneSurrogate) => return Err(AlignErrorKind::LoneSurrogate),
        }
        Ok(self.output.get_scratch_span(start))
    }
}

/// Returns whether the unquoted argument `text` is a proper name or date (`New York`, `2024-03-15`) rather than code.
fn is_name_or_date(text: &str) -> bool {
    let is_name = |word: &str| {
        let mut letters = word.chars();
        letters.next().is_some_and(char::is_uppercase) && word.len() > 1 && letters.all(char::is_lowercase)
    };
    let is_date = text.starts_with(|c: char| c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_digit() || b"-:.TZ".contains(&byte));
    is_date || text.split(' ').all(is_name)
}

/// Returns the boolean for `1`, `0`, `1.0` or `0.0`. Three zeros after the point may be a digit group.
fn parse_boolean_digit(text: &str) -> Option<bool> {
    match fold(text.strip_suffix(".0").or_else(|| text.strip_suffix(".00")).unwrap_or(text)).as_str() {
        "1" => Some(true),
        "0" => Some(false),
        _ => None,
    }
}
