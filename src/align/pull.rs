//! Yields the tokens of an input on demand, without a tape, if it is one container of regular tokens that match exactly.
//!
//! It combines the same functions as `fast_path`. At any other input it fails, and the caller starts the full parse.

use super::container::Container;
use super::exact::{self, KeyMatch};
use super::frame::FrameState;
use super::lookahead::select_branch;
use super::object::find_duplicate_keys;
use crate::align::value_tape::{Int, ValueKind};
use crate::context::ParseContext;
use crate::cost::RepairClass;
use crate::cost::text_threshold::VALUE_CONTEXT_BYTES;
use crate::index::{ItemIndex, NodeIndex};
use crate::lexer::decode::decode_unambiguous;
use crate::lexer::{Bracket, Lexer, Quote};
use crate::schema::{KeyPredictor, ObjectConstraints, Schema, SchemaCursor, SchemaNodeId};
use crate::span::Span;
use crate::syntax::regular::{self, Separator};
use crate::syntax::tape::{Node, NodeKind};

/// Deeper input takes the full parse, whose deserializer needs less of the call stack.
const MAX_DEPTH: usize = 64;

/// A scalar, or the start of a container.
#[repr(u8)]
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// Any other number, in JSON syntax.
    Number(&'a str),
    Str(&'a str),
    /// The content of a string with escapes.
    Decoded(String),
    Array,
    Object,
}

impl<'a> Token<'a> {
    #[inline(always)]
    pub(crate) fn from_value_kind(value_kind: ValueKind, get_text: impl FnOnce(Span) -> &'a str) -> Self {
        match value_kind {
            ValueKind::Null | ValueKind::Tombstone(_) => Self::Null,
            ValueKind::Bool(value) => Self::Bool(value),
            ValueKind::Int(Int(value)) => Self::Int(value),
            ValueKind::Number(span) => Self::Number(get_text(span)),
            ValueKind::Str(span) => Self::Str(get_text(span)),
            ValueKind::Array { .. } => Self::Array,
            ValueKind::Object { .. } => Self::Object,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The caller must read a value, which belongs to a container with this bracket.
    Value(Bracket),
    AfterOpeningDelimiter,
    AfterComma,
    AfterValue,
    Failed,
}

/// An open array or object.
pub(crate) struct Level<'a> {
    container: Container,
    branch_state: FrameState,
    /// The constraints and the predictor of an object, and the index of its last field.
    object: Option<(&'a ObjectConstraints, &'a KeyPredictor)>,
    previous_index: usize,
    initial_coercion_count: usize,
}

/// A method returns `None` if the input needs the full parse.
pub(crate) struct PullReader<'a> {
    context: &'a ParseContext<'a>,
    text: &'a str,
    schema: &'a Schema,
    /// The offset of the next token, and the schema node of the next value.
    offset: usize,
    value_id: SchemaNodeId,
    state: State,
    depth: usize,
    /// The caller does not report repairs, so those of regular tokens are allowed.
    allows_repairs: bool,
    coercion_count: usize,
    /// The keys of the open maps.
    map_keys: Vec<&'a str>,
}

impl<'a> PullReader<'a> {
    /// Returns `None` if the input is not enclosed in brackets, or an option or the schema needs the full parse.
    #[inline]
    pub(crate) fn new(context: &'a ParseContext<'a>, allows_repairs: bool) -> Option<Self> {
        let (bytes, options) = (context.input.as_bytes(), context.options);
        let offset = Lexer::new(context.input).skip_space(0);
        // After more whitespace, selection no longer treats a value as the entire input. A user's marker may be JSON.
        let is_supported = matches!(bytes[offset..].trim_ascii_end(), [b'{', .., b'}'] | [b'[', .., b']'])
            && offset <= VALUE_CONTEXT_BYTES
            && bytes.len() <= options.max_bytes
            && !options.in_reasoning
            && !context.get_marker_table().has_user_markers()
            && context.schema.validator.is_none();
        let (value_id, state) = (context.schema.root, State::Value(Bracket::Square));
        is_supported.then(|| Self {
            context,
            text: context.input,
            schema: context.schema,
            offset,
            value_id,
            state,
            depth: 0,
            allows_repairs,
            coercion_count: 0,
            map_keys: Vec::new(),
        })
    }

    /// Makes every later call fail, even if the caller ignores this failure.
    pub(crate) fn fail(&mut self) {
        self.state = State::Failed;
    }

    /// Returns whether the root has been read, and nothing follows it.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.state == State::AfterValue && self.depth == 0 && self.offset == self.text.len()
    }

    #[inline(always)]
    pub(crate) fn peek_byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    /// Reads a scalar. For a container, the caller must call `open` next.
    #[inline(always)]
    pub(crate) fn read_token(&mut self) -> Option<Token<'a>> {
        let State::Value(bracket) = self.state else { return None };
        if self.peek_byte() == Some(b'"') {
            self.read_double_quoted_string(bracket)
        } else {
            self.read_literal(bracket)
        }
    }

    #[inline(never)]
    fn read_double_quoted_string(&mut self, bracket: Bracket) -> Option<Token<'a>> {
        self.read_string(Quote::Double, bracket)
    }

    #[inline(never)]
    fn read_literal(&mut self, bracket: Bracket) -> Option<Token<'a>> {
        let lexer = Lexer::new(self.text);
        let Some(node) = regular::match_literal(&lexer, self.offset, bracket == Bracket::Curly) else {
            return self.read_other_token(bracket);
        };
        self.end_value(regular::skip_separator(&lexer, node.body.end()));
        self.match_scalar(node)
    }

    #[inline(never)]
    fn read_other_token(&mut self, bracket: Bracket) -> Option<Token<'a>> {
        let (lexer, start) = (Lexer::new(self.text), self.offset);
        match self.peek_byte()? {
            b'{' => Some(Token::Object),
            b'[' => Some(Token::Array),
            b'\'' if self.allows_repairs => self.read_string(Quote::Single, bracket),
            _ => {
                let end = regular::find_constant_end(lexer.text, start, bracket == Bracket::Curly)?;
                self.end_value(regular::skip_separator(&lexer, end));
                self.match_inexact_scalar(NodeKind::Unquoted, Span::new(start, end))
            }
        }
    }

    #[inline(always)]
    fn read_string(&mut self, quote: Quote, bracket: Bracket) -> Option<Token<'a>> {
        let lexer = Lexer::new(self.text);
        let (body, has_escapes) = regular::match_string(&lexer, self.offset, quote)?;
        if has_escapes {
            return self.decode_string(body, quote, bracket);
        }
        self.end_value(regular::find_token_after_string(&lexer, body.end() + 1, bracket)?);
        self.match_scalar(Node::new(NodeKind::Str, body))
    }

    #[inline(never)]
    fn decode_string(&mut self, body: Span, quote: Quote, bracket: Bracket) -> Option<Token<'a>> {
        self.end_value(regular::find_token_after_string(&Lexer::new(self.text), body.end() + 1, bracket)?);
        let content = decode_unambiguous(body.slice_text(self.text), quote.to_ascii())?;
        exact::accepts_scalar(self.schema, self.value_id, NodeKind::Str, &content).then_some(Token::Decoded(content))
    }

    #[inline(always)]
    fn end_value(&mut self, separator: Separator) {
        self.state = if separator.has_comma { State::AfterComma } else { State::AfterValue };
        self.offset = separator.next_offset;
    }

    #[inline(always)]
    fn match_scalar(&mut self, node: Node) -> Option<Token<'a>> {
        let (schema, text) = (self.schema, self.text);
        match exact::match_exact_scalar(schema, text, node, schema.get_flat_node(self.value_id)) {
            Some(value_kind) => Some(Token::from_value_kind(
                value_kind,
                #[inline(always)]
                |span| &text[span.range()],
            )),
            None => self.match_inexact_scalar(node.kind, node.body),
        }
    }

    #[inline(never)]
    fn match_inexact_scalar(&mut self, kind: NodeKind, body: Span) -> Option<Token<'a>> {
        let (value_kind, repair) = exact::match_inexact_scalar(self.context, Node::new(kind, body), self.value_id)?;
        self.coercion_count += usize::from(repair.is_some_and(|repair| repair.class() != RepairClass::Syntax));
        (repair.is_none() || self.allows_repairs)
            .then(|| Token::from_value_kind(value_kind, |span| span.slice_text(self.text)))
    }

    /// Returns the state of the object or array for which `open` has returned `schema_id` and `branch_state`.
    #[inline(always)]
    pub(crate) fn create_level(
        &self,
        (schema_id, branch_state): (SchemaNodeId, FrameState),
        is_object: bool,
    ) -> Level<'a> {
        let constraints = is_object.then(|| self.schema.get_object(schema_id));
        let cursor = SchemaCursor::open(self.schema, schema_id, is_object);
        Level {
            container: Container::new(cursor, NodeIndex::ROOT, ItemIndex::ROOT),
            branch_state,
            object: constraints.map(|constraints| (constraints, constraints.get_key_predictor())),
            previous_index: constraints.map_or(0, |constraints| constraints.fields.len()),
            initial_coercion_count: self.coercion_count,
        }
    }

    /// Enters the object or array that is the next value, and returns its branch of the schema.
    #[inline]
    pub(crate) fn open(&mut self, is_object: bool) -> Option<(SchemaNodeId, FrameState)> {
        if !matches!(self.state, State::Value(_)) || self.depth >= self.context.options.max_depth.min(MAX_DEPTH) {
            return None;
        }
        let start = self.offset;
        self.offset = Lexer::new(self.text).skip_space(start + 1);
        self.state = State::AfterOpeningDelimiter;
        self.depth += 1;
        select_branch(self.schema, self.text, start, is_object, self.schema.get_flat_node(self.value_id))
    }

    /// Returns whether a member follows, in the container that `closing_delimiter` ends.
    #[inline(always)]
    pub(crate) fn has_member(&self, closing_delimiter: u8) -> bool {
        matches!(self.state, State::AfterOpeningDelimiter | State::AfterComma)
            && self.peek_byte() != Some(closing_delimiter)
    }

    /// Moves to the next element of `array`, which `has_member` has found.
    #[inline]
    pub(crate) fn begin_element(&mut self, array: &mut Level<'a>) {
        self.value_id = array.container.cursor.value_id;
        self.state = State::Value(Bracket::Square);
        array.container.add_elements(1, self.schema.get_array(array.container.cursor.schema_id));
    }

    /// Reads the next key of `object`, which `has_member` has found, and returns its name in the output.
    #[inline(always)]
    pub(crate) fn read_key(&mut self, object: &mut Level<'a>) -> Option<&'a str> {
        let (constraints, predictor) = object.object?;
        let Some(key) = predictor.match_next(object.previous_index, self.text.as_bytes(), self.offset).filter(|key| {
            !object.container.cursor.seen_fields.contains(key.field_index)
                && (!key.is_single_quoted || self.allows_repairs)
        }) else {
            return self.read_unpredicted_key(object, constraints);
        };
        object.container.add_declared_key(key.field_index, constraints);
        object.previous_index = key.field_index;
        self.begin_member_value(object, key.end);
        Some(key.name)
    }

    #[inline(never)]
    fn read_unpredicted_key(&mut self, object: &mut Level<'a>, constraints: &'a ObjectConstraints) -> Option<&'a str> {
        let (key, key_match) =
            exact::match_key(self.context, self.offset, constraints, &object.container, object.previous_index)?;
        let is_renamed = matches!(key_match, KeyMatch::Renamed(_));
        if !self.allows_repairs && (is_renamed || self.peek_byte() != Some(b'"')) {
            return None;
        }
        self.coercion_count += usize::from(is_renamed);
        let name = match key_match {
            KeyMatch::Field(index) | KeyMatch::Renamed(index) => {
                object.container.add_declared_key(index, constraints);
                object.previous_index = index;
                constraints.names.get(index)
            }
            KeyMatch::MapEntry(value_id) => {
                // `select::skipped_input`, which only the full parse runs, may find such a key inside a string.
                let name = Some(key.body.slice_text(self.text)).filter(|name| !name.starts_with([')', ']']))?;
                object.container.add_map_key(value_id);
                self.map_keys.push(name);
                name
            }
        };
        self.begin_member_value(object, key.span().end() + 1);
        Some(name)
    }

    #[inline(always)]
    fn begin_member_value(&mut self, object: &Level<'a>, colon_end: usize) {
        self.offset = regular::skip_space_after_colon(&Lexer::new(self.text), colon_end);
        self.value_id = object.container.cursor.value_id;
        self.state = State::Value(Bracket::Curly);
    }

    /// Leaves the innermost container, `level`, if it ends here and matches its schema node.
    #[inline]
    pub(crate) fn close<const IS_OBJECT: bool>(&mut self, level: &Level<'a>) -> Option<()> {
        let container = &level.container;
        let is_at_end = self.peek_byte()? == if IS_OBJECT { b'}' } else { b']' }
            && (matches!(self.state, State::AfterOpeningDelimiter | State::AfterValue)
                || self.state == State::AfterComma && self.allows_repairs);
        // This is `ValueTape::is_decisive_since` for the repairs of regular tokens.
        let is_branch_selected =
            level.branch_state != FrameState::Preferred || self.coercion_count == level.initial_coercion_count;
        let first_key_index = self.map_keys.len().checked_sub(container.extra_count as usize)?;
        let has_unique_keys =
            || find_duplicate_keys(self.map_keys[first_key_index..].iter().map(|&name| ((), name))).is_empty();
        if !(is_at_end && is_branch_selected && container.is_complete(self.schema, IS_OBJECT, has_unique_keys)) {
            return None;
        }
        self.map_keys.truncate(first_key_index);
        self.depth -= 1;
        self.end_value(regular::skip_separator(&Lexer::new(self.text), self.offset + 1));
        Some(())
    }
}
