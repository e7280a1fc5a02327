//! Object keys: parsing, lookahead and repair.

use super::unquoted::starts_with_literal;
use super::{Frame, FrameKind, Input, Mode, Reader, RecoveryAction, State, Step, Termination, regular};
use crate::cost::reader_limit::{MAX_EXTRA_BRACE_COUNT, MAX_UNQUOTED_KEY_BYTES};
use crate::cost::{RepairKind, penalty};
use crate::lexer::{Bracket, Lexer, Quote, Token, TokenKind};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, flag};

/// The result of looking ahead for a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyLookahead {
    /// A key and its colon.
    Key {
        name: Span,
        is_quoted: bool,
    },
    /// The input ends in a prefix of a possible key.
    Truncated,
    Other,
}

impl KeyLookahead {
    pub(super) fn get_name(self) -> Option<Span> {
        if let Self::Key { name, .. } = self { Some(name) } else { None }
    }

    pub(super) fn is_declared(self, input: &Input<'_>) -> bool {
        self.get_name().is_some_and(|name| input.schema.is_known_key(name.slice_text(input.lexer.text)))
    }
}

/// Returns whether `token` begins a key, without consuming it.
#[inline]
pub(super) fn peek_key(lexer: &Lexer<'_>, token: Token) -> KeyLookahead {
    let (name, end, is_quoted) = match token.kind {
        TokenKind::Quote(quote) => match lexer.find_closing_quote(token.end, quote) {
            Some((closing_offset, end)) => (Span::new(token.end, closing_offset), end, true),
            None if lexer.has_line_break(token.end, lexer.text.len()) => return KeyLookahead::Other,
            None => return KeyLookahead::Truncated,
        },
        TokenKind::Word => {
            let name = scan_unquoted_key(lexer, token.start);
            (name, name.end(), false)
        }
        _ => return KeyLookahead::Other,
    };
    let next = lexer.next_significant_token(end);
    let is_digit_at = |offset: usize| lexer.peek_byte(offset).is_some_and(|byte| byte.is_ascii_digit());
    match next.kind {
        _ if name.is_empty() && !is_quoted => KeyLookahead::Other,
        // `https://`, `09:30` and `a == b` are values.
        TokenKind::Colon
            if !is_quoted
                && (lexer.has_prefix(next.end, "//")
                    || lexer.has_prefix(next.start, "==")
                    || (is_digit_at(end - 1) && lexer.has_prefix(end, ":") && is_digit_at(end + 1))) =>
        {
            KeyLookahead::Other
        }
        TokenKind::Colon if is_quoted && lexer.has_line_break(name.start(), name.end()) => KeyLookahead::Other,
        TokenKind::Colon => KeyLookahead::Key { name, is_quoted },
        TokenKind::End => KeyLookahead::Truncated,
        _ => KeyLookahead::Other,
    }
}

/// Returns the span of the words at `offset` that can form an unquoted key.
#[inline]
fn scan_unquoted_key(lexer: &Lexer<'_>, offset: usize) -> Span {
    let (mut end, mut word_end) = (offset, offset);
    while end - offset < MAX_UNQUOTED_KEY_BYTES {
        match lexer.peek_byte(end) {
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'$' | b'@' | b'.' | b'\\' | b'?' | b'*') => {
                end += 1;
            }
            Some(b' ') => {
                end += 1;
                continue;
            }
            Some(0x80..) => match lexer.peek_char(end).filter(|c| c.is_alphanumeric()) {
                Some(c) => end += c.len_utf8(),
                None => break,
            },
            _ => break,
        }
        word_end = end;
    }
    Span::new(offset, word_end)
}

/// Returns the key at `offset` if it is written as `""key"":`, `""key":` or `"key"":`.
fn find_key_with_doubled_quote(lexer: &Lexer<'_>, offset: usize) -> Option<Node> {
    let count_quotes =
        |offset: usize| u8::from(lexer.has_prefix(offset, "\"")) + u8::from(lexer.has_prefix(offset, "\"\""));
    let name = scan_unquoted_key(lexer, offset + usize::from(count_quotes(offset)));
    let quotes = (count_quotes(offset), count_quotes(name.end()));
    let key = Node { quotes, ..Node::new(NodeKind::Str, name) };
    let is_valid_name = !name.is_empty() && !name.slice_text(lexer.text).contains('\\');
    (is_valid_name && quotes.0 + quotes.1 > 2 && lexer.has_prefix(key.span().end(), ":")).then_some(key)
}

/// Returns the key and the value of the member at `offset` if it is written like an attribute, as `"key=word"` or
/// `"key="word"`, and the schema declares the key.
#[cold]
fn find_attribute_member(input: &Input<'_>, offset: usize) -> Option<[Node; 2]> {
    let lexer = &input.lexer;
    let quote = lexer.peek_byte(offset).filter(|byte| b"\"'".contains(byte))?;
    let name = scan_unquoted_key(lexer, offset + 1 + usize::from(lexer.has_prefix(offset + 1, "<")));
    if !lexer.has_prefix(name.end(), "=") || !input.schema.is_known_key(name.slice_text(lexer.text)) {
        return None;
    }
    let (word, end) = lexer.with_lookahead(offset, |lexer| {
        let is_delimiter = |byte| byte == quote || b"\\>".contains(&byte);
        let start = lexer.skip_while(name.end() + 1, is_delimiter);
        let word =
            Span::new(start, lexer.skip_while(start, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)));
        let end = lexer.skip_while(word.end(), is_delimiter);
        let next = lexer.next_token(end);
        let ends_member = match next.kind {
            TokenKind::Comma => peek_key(lexer, lexer.next_token(next.end)).get_name().is_some(),
            kind => kind == TokenKind::Close(Bracket::Curly),
        };
        (ends_member && !word.is_empty() && lexer.peek_byte(end - 1) == Some(quote)).then_some((word, end))
    })?;
    // The value has no opening quote, whose backslashes would add a level of escaping.
    let value = Node { quotes: (0, u8::try_from(end - word.end()).ok()?), ..Node::new(NodeKind::Str, word) };
    Some([Node { quotes: ((name.start() - offset) as u8, 0), ..Node::new(NodeKind::Str, name) }, value])
}

impl Reader {
    /// Reads the key at `start` and its colon, if the key is regular. Returns whether it did.
    #[inline(always)]
    pub(super) fn try_read_key<S: Sink>(&mut self, lexer: &Lexer<'_>, sink: &mut S, start: usize) -> bool {
        match regular::match_key(lexer, start) {
            _ if self.mode == Mode::Rebalance => false,
            Some(key) if key.kind == NodeKind::Str || !self.is_in_arguments() => {
                sink.repair_key_quotes(lexer.text.as_bytes()[start], key);
                sink.key(key);
                self.end_key(lexer, key.span().end() + 1);
                true
            }
            _ => self.has_constructor && self.try_read_keyword(lexer, sink, start),
        }
    }

    /// Advances past a key whose colon ends at `end`.
    #[inline(always)]
    fn end_key(&mut self, lexer: &Lexer<'_>, end: usize) {
        self.offset = end + usize::from(lexer.text.as_bytes().get(end) == Some(&b' '));
        self.state = State::Value;
    }

    #[inline(never)]
    pub(super) fn read_key_slow<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, start: usize) -> Step {
        let token = input.lexer.next_token(start);
        input.ensure_input_complete()?;
        if self.is_in_arguments() && self.read_argument(input, sink, token)? {
            return Ok(());
        }
        let lexer = &input.lexer;
        let (mut key, end) = match token.kind {
            TokenKind::Quote(Quote::Double) if let Some(key) = find_key_with_doubled_quote(lexer, token.start) => {
                input.ensure_input_complete()?;
                self.has_doubled_quotes |= key.quotes == (2, 2);
                sink.repair_next(RepairKind::Quotes, key.span());
                sink.key(key);
                self.offset = key.span().end() + 1;
                self.state = State::Value;
                return Ok(());
            }
            TokenKind::Quote(_) if let Some([key, value]) = find_attribute_member(input, token.start) => {
                input.ensure_input_complete()?;
                sink.repair_next(RepairKind::MissingQuote, key.span());
                sink.key(key);
                sink.scalar(value);
                self.end_value(value.span().end());
                return Ok(());
            }
            TokenKind::Quote(quote) => {
                self.detect_escaped_input(lexer.text, token, quote);
                // In `"done: true}` no quote follows the key.
                let find_unclosed_key = || {
                    let name = scan_unquoted_key(lexer, token.end);
                    let is_key =
                        lexer.has_prefix(name.end(), ":") && input.schema.is_known_key(name.slice_text(lexer.text));
                    is_key.then_some((name.end() + 1, name.end() + 1))
                };
                let Some((closing_offset, end)) = lexer.find_closing_quote(token.end, quote).or_else(find_unclosed_key)
                else {
                    return self.recover_missing_colon(input, sink, token, lexer.text.len());
                };
                let quotes = ((token.end - token.start) as u8, (end - closing_offset) as u8);
                (Node { quotes, ..Node::new(NodeKind::Str, Span::new(token.end, closing_offset)) }, end)
            }
            TokenKind::Word => {
                let name = scan_unquoted_key(lexer, token.start);
                (Node::new(NodeKind::Unquoted, name), name.end())
            }
            TokenKind::Open(bracket) => return self.recover_delimiter_at_key(input, sink, token, bracket),
            _ => return self.read_between_members(input, sink, token),
        };
        let mut colon = lexer.next_significant_token(end);
        let mut repair = None;
        if colon.kind != TokenKind::Colon || key.span().is_empty() {
            let Some(repaired_key) = repair_key(input, token, key, colon, self.is_first_member) else {
                return self.recover_missing_colon(input, sink, token, end);
            };
            (key, colon, repair) = (repaired_key.0, repaired_key.1, Some(repaired_key.2));
        }
        input.ensure_input_complete()?;
        if key.kind == NodeKind::Str && lexer.has_line_break(key.body.start(), key.body.end()) {
            return self.fail_with_syntax_error(token.span(), "a key");
        }
        let is_nested = self.get_parent_frame().is_some_and(|parent| parent.is_object) && !self.is_first_member;
        if self.mode == Mode::Rebalance
            && is_nested
            && self.choose_action(&[RecoveryAction::Accept, RecoveryAction::InsertClosingDelimiter], key.body)?
                == RecoveryAction::InsertClosingDelimiter
        {
            self.close_before_member(sink);
            return Ok(());
        }
        if key.body.slice_text(lexer.text).as_bytes().contains(&b'\\') {
            key.flags = flag::ESCAPES;
        }
        if let Some(kind) = repair {
            self.ambiguity.has_choice_point = true;
            sink.repair_next(kind, key.span());
            if kind == RepairKind::InnerQuote {
                sink.add_penalty(penalty::INNER_QUOTE);
            }
        } else if colon.start > end && lexer.skip_space(end) < colon.start {
            sink.repair_next(RepairKind::Comment, Span::new(end, colon.start));
        }
        match token.kind {
            TokenKind::Quote(Quote::Double) if key.body.slice_text(lexer.text).bytes().any(|byte| byte < b' ') => {
                sink.repair_next(RepairKind::RawControl, key.span());
            }
            TokenKind::Quote(Quote::Double) => {}
            TokenKind::Quote(_) => sink.repair_next(RepairKind::Quotes, key.span()),
            _ => sink.repair_next(RepairKind::UnquotedKey, key.span()),
        }
        if colon.end > colon.start && !lexer.is_standard_punctuation(colon) {
            sink.repair_next(RepairKind::Punctuation, colon.span());
        }
        sink.key(key);
        self.offset = colon.end;
        self.state = State::Value;
        Ok(())
    }

    /// Handles the text from `token` to `end`, which has no colon: the first element of a set, a truncated key or a
    /// syntax error.
    #[cold]
    fn recover_missing_colon<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token, end: usize) -> Step {
        let lexer = &input.lexer;
        let is_literal = token.kind == TokenKind::Word && starts_with_literal(lexer, token.start);
        let word_end = if is_literal {
            lexer.skip_while(token.start, |byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))
        } else {
            end
        };
        let (next, is_word) = (lexer.next_significant_token(word_end), token.kind == TokenKind::Word);
        input.ensure_input_complete()?;
        let is_set = (matches!(next.kind, TokenKind::Comma | TokenKind::Close(Bracket::Curly))
            || (!is_word && lexer.text[next.start..].starts_with('+')))
            && (!is_word || is_literal || lexer.match_literal(token.start).is_some());
        match self.stack.last_mut() {
            Some(frame) if self.is_first_member && is_set && frame.kind == FrameKind::Container => {
                frame.is_object = false;
                sink.convert_to_array();
                sink.repair(RepairKind::Collection, Span::empty_at(token.start));
                self.state = State::Element;
                Ok(())
            }
            _ if next.kind == TokenKind::End => self.close_all(sink, next.start, Termination::Truncated),
            _ => self.fail_with_syntax_error(Span::new(token.start, end.max(token.end)), "a key and a colon"),
        }
    }

    #[cold]
    fn recover_delimiter_at_key<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        token: Token,
        bracket: Bracket,
    ) -> Step {
        let is_in_array = self.get_parent_frame().is_some_and(|parent| !parent.is_object);
        match self.stack.last_mut() {
            Some(frame)
                if self.is_first_member
                    && bracket == Bracket::Curly
                    && let FrameKind::Container | FrameKind::RepeatedBraces(..MAX_EXTRA_BRACE_COUNT) = frame.kind =>
            {
                frame.kind = FrameKind::RepeatedBraces(frame.get_extra_brace_count() + 1);
                sink.repair(RepairKind::DoubledBrace, token.span());
                self.consume_punctuation(input, sink, token);
                Ok(())
            }
            _ if is_in_array && !self.is_first_member && bracket == Bracket::Curly => {
                self.close_before_member(sink);
                Ok(())
            }
            _ => self.fail_with_syntax_error(token.span(), "a key"),
        }
    }

    /// Returns the recovery actions for a key at `offset` that is in an array, or at the start of the root value.
    pub(super) fn get_actions_for_unexpected_key(&self, text: &str, offset: usize) -> &'static [RecoveryAction] {
        let is_parent_object = self.get_parent_frame().is_some_and(|parent| parent.is_object) && !self.is_first_member;
        let text_before = text[..if self.comma.is_empty() { offset } else { self.comma.start() }].trim_end();
        match (is_parent_object, self.is_first_member || self.stack.is_empty() || text_before.ends_with('}')) {
            (true, true) => &[RecoveryAction::InsertClosingDelimiter, RecoveryAction::InsertOpeningDelimiter],
            (true, false) => &[RecoveryAction::InsertClosingDelimiter],
            (false, true) => &[RecoveryAction::InsertOpeningDelimiter],
            (false, false) => &[],
        }
    }

    /// Applies one of `actions` to the key at `offset`, which is outside an object.
    pub(super) fn recover_unexpected_key<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        offset: usize,
        actions: &'static [RecoveryAction],
    ) -> Step {
        let action = self.choose_action(actions, Span::default())?;
        self.offset = offset;
        if action == RecoveryAction::InsertClosingDelimiter {
            self.close_before_member(sink);
        } else {
            self.push_frame(
                input,
                sink,
                offset,
                Frame { is_object: true, bracket: Bracket::Curly, kind: FrameKind::Container },
            )?;
            sink.repair(RepairKind::MissingOpener, Span::empty_at(offset));
        }
        Ok(())
    }
}

/// Repairs a key that lacks a quote or its colon, or contains a quote. Returns the key, its colon and the repair.
/// With `is_first`, an undeclared key may instead be the first element of a set.
#[cold]
fn repair_key(
    input: &Input<'_>,
    token: Token,
    key: Node,
    next: Token,
    is_first: bool,
) -> Option<(Node, Token, RepairKind)> {
    let lexer = &input.lexer;
    let body = key.body.slice_text(lexer.text);
    let make_empty_colon = |offset: usize| Token { kind: TokenKind::Colon, start: offset, end: offset };
    let TokenKind::Quote(quote) = token.kind else {
        // `name": 1`
        let has_closing_quote =
            matches!(next.kind, TokenKind::Quote(_)) && next.start == key.body.end() && !body.is_empty();
        let colon = lexer.next_token(next.end);
        return (has_closing_quote && colon.kind == TokenKind::Colon).then_some((key, colon, RepairKind::MissingQuote));
    };
    let is_identifier = |name: &str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
    };
    let may_be_element = matches!(next.kind, TokenKind::Comma | TokenKind::Close(_) | TokenKind::End);
    let is_key = |name: &str| input.schema.is_known_key(name) || is_identifier(name) && !may_be_element;
    // `"name: "x"`, `"name: 1, "` and `"name:" 1`
    if let Some((name, rest)) = body.split_once(':').filter(|(name, _)| is_key(name)) {
        let end = key.body.start() + name.len();
        let is_closed = rest.is_empty() && key.quotes.1 > 0 && lexer.has_prefix(key.span().end(), " ");
        let key = Node { body: Span::new(key.body.start(), end), quotes: (key.quotes.0, 0), ..key };
        return Some((key, make_empty_colon(end + 1 + usize::from(is_closed)), RepairKind::MissingQuote));
    }
    // `"name "x"`
    if body.ends_with(' ') && next.start == key.span().end() && !may_be_element && input.schema.is_known_key(body) {
        let name = key.body.trim(lexer.text);
        let key = Node { body: Span { end: name.end, ..key.body }, quotes: (key.quotes.0, 0), ..key };
        return Some((key, make_empty_colon(name.end()), RepairKind::MissingColon));
    }
    // `'driver's name': 1`
    let is_inside_word = lexer.peek_char(key.span().end()).is_some_and(char::is_alphanumeric);
    if is_inside_word
        && let Some((closing_offset, end)) =
            lexer.with_lookahead(next.start, |lexer| lexer.find_closing_quote(next.start, quote))
    {
        let colon = lexer.next_token(end);
        let name = Span::new(key.body.start(), closing_offset);
        let has_no_punctuation = !name.slice_text(lexer.text).contains([',', ':', '{', '[']);
        return (has_no_punctuation && colon.kind == TokenKind::Colon).then_some((
            Node { body: name, quotes: (key.quotes.0, (end - closing_offset) as u8), ..key },
            colon,
            RepairKind::InnerQuote,
        ));
    }
    // `"name" "x"`
    let has_value =
        matches!(next.kind, TokenKind::Quote(_) | TokenKind::Open(_)) || lexer.match_literal(next.start).is_some();
    let has_next_key = || {
        let TokenKind::Quote(quote) = next.kind else { return true };
        lexer.with_lookahead(next.start, |lexer| {
            let comma = lexer.find_closing_quote(next.end, quote).map(|(_, end)| lexer.next_token(end));
            comma.is_some_and(|comma| {
                comma.kind == TokenKind::Comma && peek_key(lexer, lexer.next_token(comma.end)).get_name().is_some()
            })
        })
    };
    let is_key = input.schema.is_known_key(body) || has_value && is_identifier(body) && (!is_first || has_next_key());
    (has_value && is_key).then_some((key, make_empty_colon(key.span().end()), RepairKind::MissingColon))
}
