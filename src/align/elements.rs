//! Arrays whose elements are written in another form: each inside a one-key object, or all in one string.

use super::container::Container;
use super::value_tape::ValueKind;
use super::{AlignResult, Aligner};
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex};
use crate::lexer::Literal;
use crate::options::DecimalSeparator;
use crate::schema::{ArrayConstraints, Match, SchemaCursor, SchemaNode, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{self, Node, NodeKind};
use crate::text::spelling::split_identifier;
use crate::text::units::list_singular_forms;
use crate::text::vocabulary::{ELEMENT_KEYS, NEGATIVE_LABELS};

const DELIMITERS: [char; 5] = [',', ';', '，', '；', '、'];

impl<'a> Aligner<'a> {
    /// Iterates over the elements of the array at `node_index`. The object `{"item": …}` is its own only element.
    fn iter_wrapped_elements(&self, node_index: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone + use<'a> {
        let (node, end) = (&self.nodes[node_index], tape::skip_subtree(self.nodes, node_index));
        let is_item = || {
            node.size == 2
                && self.get_content(node_index + 1) == "item"
                && self.allows_repair(RepairKind::Wrapped)
                && self.has_wrappable_content(node_index + 2)
                && !self.is_delimited_sequence(node_index + 2)
                && !self.is_encoded_json(node_index + 2)
        };
        let start = match node.kind {
            NodeKind::Array => node_index + 1,
            NodeKind::Object if is_item() => node_index,
            _ => end,
        };
        tape::nodes_between(self.nodes, start, end)
    }

    /// Returns whether scalars are expected, and each element of the array at `node_index` is an object with one
    /// scalar under the same identifier: `[{"fact": "a"}, {"fact": "b"}]`.
    pub(super) fn has_wrapped_elements(&self, node_index: NodeIndex, constraints: &ArrayConstraints) -> bool {
        let element_types = self.schema.get_allowed_types(constraints.rest);
        let is_wrapper = |element: NodeIndex| {
            self.nodes[element].kind == NodeKind::Object
                && self.iter_keys(element).count() == 1
                && !self.nodes[element + 2].is_container()
        };
        let mut elements = self.iter_wrapped_elements(node_index);
        let Some(first_element) = elements.clone().next() else { return false };
        if !constraints.prefix.is_empty()
            || element_types.intersects(Types::OBJECT.union(Types::ARRAY))
            || !self.allows_repair(RepairKind::Unwrapped)
            || !is_wrapper(first_element)
        {
            return false;
        }
        let key = self.get_content(first_element + 1);
        let (words, field_words) = (split_identifier(&key), split_identifier(self.get_field_text().0));
        let names_element = words.last().is_some_and(|word| {
            ELEMENT_KEYS.contains(word)
                || field_words.iter().any(|name| name == word || list_singular_forms(name).any(|name| name == *word))
        });
        // A key that is not repeated may be data, as in `[{"python": "expert"}]`.
        let is_repeated = elements.clone().filter(|&element| is_wrapper(element)).nth(1).is_some()
            && !words.iter().any(|word| NEGATIVE_LABELS.contains(word));
        key.starts_with(char::is_alphabetic)
            && key.chars().all(|c| c.is_alphanumeric() || c == '_')
            && (names_element || is_repeated)
            && elements.all(|element| {
                let is_empty = self.nodes[element].kind == NodeKind::Object && self.nodes[element].size == 0;
                // A number or a boolean is not coerced to a string here, because the key may then be the text.
                let has_expected_type = || {
                    element_types != Types::STRING
                        || self.get_source_type(element + 2) == Types::STRING
                        || self.is_truncated(element + 2)
                };
                is_empty && self.is_truncated(element)
                    || is_wrapper(element) && self.get_content(element + 1) == key && has_expected_type()
            })
    }

    /// Aligns the array at `node_index`, for which `has_wrapped_elements` holds.
    pub(super) fn unwrap_elements(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        let cursor = SchemaCursor::for_array(schema_id, self.schema.get_array(schema_id));
        let mut array = Container::new(cursor, node_index, ItemIndex::from_end(&self.output.items));
        if self.nodes[node_index].kind == NodeKind::Object {
            self.record_repair(RepairKind::Wrapped, node_index);
        }
        self.push_item(node_index, ValueKind::Array { len: 0, size: 0 });
        self.with_nested_depth(|aligner| {
            for element in aligner.iter_wrapped_elements(node_index) {
                if aligner.nodes[element].size > 0 && aligner.output.errors.len() <= aligner.max_error_count {
                    aligner.record_repair(RepairKind::Unwrapped, element);
                    aligner.align_elements(&mut array, std::iter::once(element + 2))?;
                }
            }
            Ok(())
        })?;
        if self.is_truncated(node_index) {
            self.record_truncation(node_index, array.item_index);
        }
        self.close_array(node_index, schema_id, array.item_index, array.len);
        Ok(())
    }

    /// Aligns a string such as `2, 5, 11` as an array of numbers or enum values. Returns whether it is such a string.
    pub(super) fn try_split_string(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult<bool> {
        if !matches!(self.nodes[node_index].kind, NodeKind::Str | NodeKind::Unquoted)
            || self.is_truncated(node_index)
            || !self.allows_repair(RepairKind::SplitString)
        {
            return Ok(false);
        }
        let content = self.get_content(node_index);
        let Some(nodes) = self.split_elements(&content, self.schema.get_array(schema_id)) else { return Ok(false) };
        self.context.consume_fuel(nodes.len())?;
        self.record_item_repair(
            RepairKind::SplitString,
            self.get_span(node_index),
            ItemIndex::from_end(&self.output.items),
        );
        let origin = self.origin.or(Some((node_index.pack(), self.get_span(node_index))));
        let Self { field, depth, recursion_depth, trial_depth, max_error_count, .. } = *self;
        let nested_aligner = Aligner::new(self.context, &content, &nodes, true, self.output);
        Aligner { origin, field, depth, recursion_depth, trial_depth, max_error_count, ..nested_aligner }
            .align_array(NodeIndex::ROOT, schema_id)?;
        Ok(true)
    }

    /// Returns the tape of an array with the delimited parts of `text`, if each is a number or an enum value.
    fn split_elements(&self, text: &str, constraints: &ArrayConstraints) -> Option<Vec<Node>> {
        let delimiter = text.chars().find(|c| DELIMITERS.contains(c))?;
        let mut nodes = vec![Node::new(NodeKind::Array, Span::new(0, text.len()))];
        for (index, part) in text.split(delimiter).map(str::trim).enumerate() {
            let number_kind = Literal::from_text(part)
                .filter(|literal| {
                    matches!(literal, Literal::Int | Literal::Float) && !self.context.depends_on_separator(part)
                })
                .map(NodeKind::from);
            let element_id = self.schema.strip_null(constraints.get_element_id(index));
            let (kind, allows_fraction) = match self.schema.get_node(element_id) {
                SchemaNode::Number(number) => (number_kind?, !number.integer),
                SchemaNode::Enum(values) if values.strings.len() == 0 => (number_kind?, false),
                SchemaNode::Enum(values) if !values.strings.iter().any(|name| name.contains(delimiter)) => {
                    (matches!(values.strings.find_normalized(part)?, Match::One(_)).then_some(NodeKind::Str)?, false)
                }
                _ => return None,
            };
            let range = text.substr_range(part)?;
            if kind != NodeKind::Str && index > 0 && self.may_be_in_number(text, range.start, allows_fraction) {
                return None;
            }
            nodes.push(Node::new(kind, Span::new(range.start, range.end)));
        }
        nodes[0].size = nodes.len() as u32 - 1;
        Some(nodes)
    }

    /// Returns whether a comma that directly precedes `offset` in `text` may group digits or be a decimal separator.
    fn may_be_in_number(&self, text: &str, offset: usize, allows_fraction: bool) -> bool {
        let Some(text_before) = text[..offset].strip_suffix([',', '，']) else { return false };
        let text_after = text[offset..].trim_start_matches(|c: char| c.is_ascii_digit());
        let digit_count = text.len() - offset - text_after.len();
        // `1,5` and `1,5, 2,5` have decimal commas, but `1,5,7` cannot.
        let is_in_run = text_after.strip_prefix([',', '，']).is_some_and(|rest| !rest.starts_with(' '))
            || text_before
                .trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'))
                .ends_with([',', '，']);
        let is_whole_text = text_after.is_empty() && !text_before.contains(' ');
        let has_decimal_comma = self.context.options.decimal_separator == Some(DecimalSeparator::Comma);
        digit_count == 3 || !is_in_run && (allows_fraction || has_decimal_comma || !is_whole_text)
    }
}
