//! Unquoted values: numbers, constants and words. This module determines only their spans.

use super::key::{KeyLookahead, peek_key};
use super::omission::is_number_with_ellipsis;
use super::{Input, Reader, State, Step, regular};
use crate::cost::RepairKind;
use crate::lexer::{Bracket, Lexer, Literal, Quote, Token, TokenKind};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, flag};

/// The maximum length of a number or constant that must be distinguished from words.
const MAX_LITERAL_BYTES: usize = 64;

fn is_literal(word: &str) -> bool {
    let is_number = || {
        word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().all(|byte| byte.is_ascii_digit() || b"+-._eE".contains(&byte))
    };
    word.len() <= MAX_LITERAL_BYTES && (Literal::from_constant(word).is_some() || is_number())
}

/// Returns whether the word at `offset` is a number or constant.
pub(super) fn starts_with_literal(lexer: &Lexer<'_>, offset: usize) -> bool {
    lexer.with_lookahead(offset, |lexer| {
        let end = lexer.skip_while(offset, |byte| byte.is_ascii_graphic() && !b",])}\"".contains(&byte));
        is_literal(&lexer.text[offset..end])
    })
}

/// Returns whether the array element at `span` is like the `000` of `[1,000]`, which no JSON number is.
fn is_digit_group(text: &str, span: Span) -> bool {
    let Some(text_before) = text[..span.start()].strip_suffix([',', ' ']) else { return false };
    let previous_group = &text_before[text_before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    let group = span.slice_text(text).split('.').next().unwrap_or_default();
    matches!(group.as_bytes(), [b'0', b'0'..=b'9'] | [b'0', b'0'..=b'9', b'0'..=b'9'])
        && matches!(previous_group.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() <= 2)
}

/// Returns the byte length of each quote if `text` is one quotation in guillemets or corner brackets.
fn get_angle_quote_length(text: &str) -> Option<usize> {
    [('«', '»'), ('「', '」')].into_iter().find_map(|(opening_marker, closing_marker)| {
        let content = text.strip_prefix(opening_marker)?.strip_suffix(closing_marker)?;
        (!content.contains(closing_marker)).then(|| opening_marker.len_utf8())
    })
}

/// The effect of a character on the unquoted value that is being scanned.
enum CharEffect {
    Content,
    EndsValue,
    /// The character is the closing quote of a string whose opening quote is missing.
    EndsWithQuote(Quote, usize),
    SyntaxError,
}

impl Reader {
    #[inline(always)]
    pub(super) fn read_word<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, start: usize) -> Step {
        if self.try_read_literal(input, sink, start) { Ok(()) } else { self.read_unquoted_value(input, sink, start) }
    }

    /// Reads the JSON literal at `start` if a delimiter follows it, and returns whether it did.
    #[inline(always)]
    pub(super) fn try_read_literal<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, start: usize) -> bool {
        let Some(node) = regular::match_literal(&input.lexer, start, self.is_in_object()) else { return false };
        sink.scalar(node);
        self.end_value_and_comma(input, node.body.end());
        true
    }

    #[inline(never)]
    pub(super) fn read_unquoted_value<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, start: usize) -> Step {
        let lexer = &input.lexer;
        if !self.stack.is_empty()
            && let Some(end) = regular::find_constant_end(lexer.text, start, self.is_in_object())
        {
            let kind = Literal::from_text(&lexer.text[start..end]).map_or(NodeKind::Unquoted, NodeKind::from);
            sink.scalar(Node::new(kind, Span::new(start, end)));
            self.end_value_and_comma(input, end);
            return Ok(());
        }
        if self.try_read_constructor(input, sink, start)? || self.skip_omission(input, sink, start)? {
            return Ok(());
        }
        let first_token = lexer.next_token(start);
        if matches!(lexer.peek_byte(start), Some(b'r' | b'u' | b'f'))
            && let opening_quote @ Token { kind: TokenKind::Quote(quote), .. } = lexer.next_token(start + 1)
            && opening_quote.start == start + 1
            && quote.to_ascii() != b'`'
        {
            return self.begin_prefixed_string(input, opening_quote, quote);
        }
        if self.state == State::Element && first_token.kind == TokenKind::Word {
            let actions = if lexer.with_lookahead(start, |lexer| peek_key(lexer, first_token)).is_declared(input) {
                self.get_actions_for_unexpected_key(lexer.text, start)
            } else {
                &[]
            };
            if !actions.is_empty() {
                input.ensure_input_complete()?;
                return self.recover_unexpected_key(input, sink, start, actions);
            }
        }
        let (mut offset, mut end, mut depth) = (start, start, 0_usize);
        let effect = loop {
            let letters_end =
                lexer.skip_while(offset, |byte| byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_');
            if letters_end > offset {
                (offset, end) = (letters_end, letters_end);
            }
            let Some(c) = lexer.peek_char(offset) else { break CharEffect::EndsValue };
            match self.classify_char(input, Span::new(start, end), offset, c, &mut depth) {
                CharEffect::Content if c.is_whitespace() => {
                    offset = lexer.skip_while(offset + c.len_utf8(), |byte| byte == b' ');
                }
                CharEffect::Content => (offset, end) = (offset + c.len_utf8(), offset + c.len_utf8()),
                effect => break effect,
            }
        };
        input.ensure_input_complete()?;
        let body = Span::new(start, end);
        let mut node =
            Node::new(Literal::from_text(body.slice_text(lexer.text)).map_or(NodeKind::Unquoted, NodeKind::from), body);
        match effect {
            CharEffect::EndsWithQuote(quote, quote_end) => {
                sink.repair_next(RepairKind::MissingQuote, Span::empty_at(start));
                node = Node {
                    quotes: (0, (quote_end - offset) as u8),
                    ..Node::new(NodeKind::Str, Span::new(start, offset))
                };
                if !quote.is_raw() && body.slice_text(lexer.text).contains('\\') {
                    node.flags = flag::ESCAPES;
                }
                self.ambiguity.has_choice_point = true;
            }
            CharEffect::EndsValue if let Some(quote_length) = get_angle_quote_length(body.slice_text(lexer.text)) => {
                sink.repair_next(RepairKind::Quotes, body);
                let content = Span::new(start + quote_length, end - quote_length);
                node = Node { quotes: (quote_length as u8, quote_length as u8), ..Node::new(NodeKind::Str, content) };
            }
            CharEffect::EndsValue if !body.is_empty() => {}
            _ => {
                return self.fail_with_syntax_error(
                    Span::new(start, offset + lexer.peek_char(offset).map_or(0, char::len_utf8)),
                    "a value",
                );
            }
        }
        if !self.is_in_object() && !self.stack.is_empty() && is_number_with_ellipsis(body.slice_text(lexer.text)) {
            sink.repair(RepairKind::Truncated, body);
        }
        if !self.is_in_object() && is_digit_group(lexer.text, body) {
            self.mark_ambiguous(start - 1);
        }
        if offset == lexer.text.len() && (end == offset || !is_literal(body.slice_text(lexer.text))) {
            node.flags = flag::AT_END;
        }
        if self.is_python(input) && node.kind == NodeKind::Unquoted {
            node.flags |= flag::PYTHON_CALL;
        }
        sink.scalar(node);
        self.end_value(node.span().end());
        Ok(())
    }

    /// Begins a Python string with a prefix: `r"…"`, `u"…"` or `f"…"`.
    fn begin_prefixed_string(&mut self, input: &Input<'_>, opening_quote: Token, quote: Quote) -> Step {
        let (lexer, start) = (&input.lexer, opening_quote.start - 1);
        let is_template = self.is_python(input)
            && lexer.has_prefix(start, "f")
            && lexer
                .find_closing_quote(opening_quote.end, quote)
                .is_some_and(|(end, _)| lexer.text[opening_quote.end..end].contains('{'));
        input.ensure_input_complete()?;
        if is_template {
            return self.fail_with_syntax_error(Span::new(start, opening_quote.end), "a string with no variable in it");
        }
        let is_raw = lexer.has_prefix(start, "r");
        self.string = super::OpenString {
            quote,
            opening_offset: opening_quote.start as u32 - 1,
            body: opening_quote.end as u32,
            is_raw,
            ..Default::default()
        };
        self.enter_state(State::InString, opening_quote.end);
        Ok(())
    }

    /// Returns the effect of `character`, at `offset`, on the value scanned so far, `value_span`. `depth` counts the
    /// open brackets in the value.
    fn classify_char(
        &self,
        input: &Input<'_>,
        value_span: Span,
        offset: usize,
        character: char,
        depth: &mut usize,
    ) -> CharEffect {
        let lexer = &input.lexer;
        let word = value_span.slice_text(lexer.text);
        let next = offset + character.len_utf8();
        let end_value_if = |is_end: bool| if is_end { CharEffect::EndsValue } else { CharEffect::Content };
        let is_adjacent = value_span.end() == offset;
        match character {
            '\n' | '\r' => CharEffect::EndsValue,
            '(' | '（' | '«' | '「' => {
                *depth += 1;
                CharEffect::Content
            }
            '[' | '{'
                if *depth > 0
                    || (is_adjacent
                        && !is_literal(word)
                        && (character == '[' || word.ends_with('$'))
                        && !word.ends_with(':')) =>
            {
                *depth += 1;
                CharEffect::Content
            }
            ')' | '）' | '»' | '」' | ']' | '}' if *depth > 0 => {
                *depth -= 1;
                CharEffect::Content
            }
            _ if *depth > 0 => CharEffect::Content,
            '[' | '{' if is_literal(word) && !self.is_in_object() => CharEffect::EndsValue,
            '{' if is_literal(word) && self.get_parent_frame().is_some_and(|parent| !parent.is_object) => {
                CharEffect::EndsValue
            }
            '[' | '{' => CharEffect::SyntaxError,
            ']' | '}' | '］' | '｝' | '】' => CharEffect::EndsValue,
            ')' | '）' => end_value_if(self.get_top_frame().is_some_and(|frame| {
                let precedes_delimiter =
                    || matches!(lexer.next_token(next).kind, TokenKind::Comma | TokenKind::Close(_) | TokenKind::End);
                frame.bracket == Bracket::Round || is_literal(word) && precedes_delimiter()
            })),
            // In call arguments, only a keyword's number contains a comma: `amount=1,000`.
            ',' | '，' if self.is_in_arguments() => end_value_if(
                !(self.has_keyword
                    && word.ends_with(|character: char| character.is_ascii_digit())
                    && lexer.skip_while(next, |byte| byte.is_ascii_digit()) == next + 3),
            ),
            ',' | '，' | '、' if self.is_in_object() => {
                end_value_if(lexer.with_lookahead(offset, |lexer| is_terminating_comma(lexer, word, offset, next)))
            }
            // `[$1,200]` has one element.
            ',' if !is_literal(word) && word.len() < MAX_LITERAL_BYTES && word.starts_with(['$', '€', '£', '¥']) => {
                end_value_if(lexer.skip_while(next, |byte| byte.is_ascii_digit()) != next + 3)
            }
            ',' | '，' | '、' => end_value_if(!self.stack.is_empty()),
            ';' | '；' => end_value_if(is_literal(word)),
            '\\' => end_value_if(
                lexer.next_token(offset).kind == TokenKind::Space
                    && (is_literal(word)
                        || self.is_escaped == Some(true) && lexer.has_prefix(offset, "\\n  ")
                        || lexer.with_lookahead(offset, |lexer| {
                            let next = lexer.next_significant_token(offset);
                            matches!(next.kind, TokenKind::Close(_) | TokenKind::Quote(Quote::EscapedDouble(_)))
                                || matches!(peek_key(lexer, next), KeyLookahead::Key { is_quoted: true, .. })
                        })),
            ),
            // In Python, `7 // 2` is a division, not a comment.
            '/' if self.is_python(input)
                && lexer
                    .peek_byte(lexer.skip_while(offset, |byte| b"/ ".contains(&byte)))
                    .is_some_and(|byte| byte.is_ascii_digit()) =>
            {
                CharEffect::Content
            }
            '/' | '#' => {
                let is_separated = !is_adjacent && (character == '/' || lexer.has_prefix(next, " "));
                end_value_if(
                    !word.is_empty()
                        && (is_separated || is_literal(word))
                        && lexer.with_lookahead(offset, |lexer| lexer.next_token(offset).kind) == TokenKind::Comment,
                )
            }
            '`' | '<' => match lexer.next_token(offset) {
                Token { kind: TokenKind::Quote(quote @ (Quote::Token | Quote::EscapeTag)), end, .. } => {
                    let ends_value = matches!(lexer.next_token(end).kind, TokenKind::Comma | TokenKind::Close(_));
                    if ends_value { CharEffect::EndsWithQuote(quote, end) } else { CharEffect::SyntaxError }
                }
                token => end_value_if(token.kind == TokenKind::Boundary),
            },
            '"' => self.classify_quote_in_value(lexer, word, offset, is_adjacent),
            _ if character.is_whitespace() => {
                end_value_if(lexer.with_lookahead(offset, |lexer| self.starts_next_member(input, lexer, word, next)))
            }
            _ => CharEffect::Content,
        }
    }

    fn classify_quote_in_value(&self, lexer: &Lexer<'_>, word: &str, offset: usize, is_adjacent: bool) -> CharEffect {
        let next = lexer.with_lookahead(offset, |lexer| {
            (lexer.next_token(offset + 1).kind, peek_key(lexer, lexer.next_token(offset)))
        });
        match next {
            (_, KeyLookahead::Key { .. }) if self.is_in_object() && is_literal(word) => CharEffect::EndsValue,
            (TokenKind::Comma | TokenKind::Close(_), _)
                if is_adjacent && !word.ends_with(|c: char| c.is_ascii_digit()) =>
            {
                CharEffect::EndsWithQuote(Quote::Double, offset + 1)
            }
            _ => CharEffect::SyntaxError,
        }
    }

    /// Returns whether another member begins after whitespace at `offset`, with no comma before it.
    fn starts_next_member(&self, input: &Input<'_>, lexer: &Lexer<'_>, word: &str, offset: usize) -> bool {
        let next = lexer.next_token(offset);
        if self.is_in_object() {
            let key = peek_key(lexer, next);
            let is_single_word = key.get_name().is_some_and(|name| !name.slice_text(lexer.text).contains(' '));
            let is_truncated = key == KeyLookahead::Truncated && next.kind != TokenKind::Word && is_literal(word);
            return is_truncated
                || matches!(key, KeyLookahead::Key { is_quoted: true, .. })
                || (is_single_word && is_literal(word))
                || key.is_declared(input);
        }
        let is_signed = matches!(lexer.peek_byte(next.start), Some(b'+'));
        !self.stack.is_empty()
            && is_literal(word)
            && !word.ends_with('.')
            && (matches!(next.kind, TokenKind::Quote(_)) || (!is_signed && starts_with_literal(lexer, next.start)))
    }
}

/// Returns whether the comma at `comma_start`, in an object, ends the value `word` and is not part of it.
fn is_terminating_comma(lexer: &Lexer<'_>, word: &str, comma_start: usize, comma_end: usize) -> bool {
    let next = lexer.next_significant_token(comma_end);
    let is_in_number = word.ends_with(|c: char| c.is_ascii_digit())
        && lexer.peek_byte(comma_start + 1).is_some_and(|byte| byte.is_ascii_digit());
    match peek_key(lexer, next) {
        _ if next.kind != TokenKind::Word || lexer.has_line_break(comma_end, next.start) => true,
        KeyLookahead::Key { .. } => true,
        _ if is_in_number => false,
        KeyLookahead::Truncated => true,
        KeyLookahead::Other => is_literal(word) || lexer.has_prefix(next.start, "..."),
    }
}
