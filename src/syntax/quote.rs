//! Decides whether a quote ends its string.

use super::arguments::{continues_expression, ends_with_keyword};
use super::following_token::FollowingToken;
use super::inner_quotes::{Quotation, QuoteRole, SkippedEnd};
use super::missing_quote::NextMember;
use super::string::OpenString;
use super::{Input, Mode, Reader, RecoveryAction, State, Step};
use crate::cost::{RepairKind, penalty};
use crate::lexer::{Lexer, Quote};
use crate::span::Span;
use crate::syntax::tape::{Sink, flag};

/// A quote inside a string, with the evidence around it.
#[derive(Clone, Copy)]
struct QuoteContext {
    span: Span,
    /// A backslash precedes it, which may be the last character of a path.
    is_escaped: bool,
    role: QuoteRole,
    following_token: FollowingToken,
    next_member: Option<NextMember>,
}

impl OpenString {
    /// Returns whether the rest of the line at `offset`, after the root value, appears to continue this string.
    pub(super) fn may_continue_at(&self, lexer: &Lexer<'_>, offset: usize) -> bool {
        self.body > 0
            && (self.inner_quotes.is_quoting() || self.quote.to_ascii() == b'"')
            && lexer.with_lookahead(offset, |lexer| {
                let line = &lexer.text[offset..lexer.find_line_end(offset)];
                let quote = char::from(self.quote.to_ascii());
                let before_container = line.split(['{', '[']).next().unwrap_or(line);
                // A quote followed by a token that can follow a string inside the value.
                let ends_string = before_container
                    .split(quote)
                    .skip(1)
                    .map(str::trim)
                    .any(|text_after| text_after.starts_with(['}', ']', ')']) || text_after == ",");
                let is_enclosed = line.starts_with(quote) && line.trim_end_matches([' ', ',']).ends_with(quote);
                let is_odd = line.matches(quote).count() % 2 == 1
                    || line.starts_with(quote)
                    || before_container.contains(['}', ']']);
                line.trim().len() > 1 && (self.inner_quotes.is_quoting() || ends_string && is_odd || is_enclosed)
            })
    }
}

impl Reader {
    /// Handles the quote, or the backslash and quote, at which the scan of a string stopped.
    #[inline(never)]
    pub(super) fn resolve_quote<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S) -> Step {
        let lexer = &input.lexer;
        let is_escaped = lexer.has_prefix(self.offset, "\\");
        let start = self.offset + usize::from(is_escaped);
        let span = Span::new(start, lexer.match_closing_quote(start, self.string.quote).unwrap_or(start + 1));
        let mut following_token =
            lexer.with_lookahead(start, |lexer| self.classify_following_token(input, lexer, span.end()));
        let is_content = following_token == FollowingToken::Text && !is_escaped;
        let next_member = is_content
            .then(|| lexer.with_lookahead(start, |lexer| self.find_next_member(input, lexer, start)))
            .flatten();
        let is_expression = self.is_python(input)
            && is_content
            && lexer.with_lookahead(start, |lexer| continues_expression(lexer, span.end()));
        input.ensure_input_complete()?;

        let is_first = self.string.inner_quotes.is_empty();
        let body = Span::new(self.string.body as usize, start);
        let mut role = QuoteRole::Neutral;
        if !is_first || is_escaped || !following_token.is_structure() || self.mode != Mode::First {
            self.string.inner_quotes.scan_body(lexer.text, self.string.body, start);
            let rest = &lexer.text[span.end()..];
            role =
                self.string.inner_quotes.classify_quote(body.slice_text(lexer.text), span.slice_text(lexer.text), rest);
        }
        let may_be_code = self.string.inner_quotes.is_multiline
            || lexer.has_prefix(span.end(), ";")
            || lexer.text[..span.start()].ends_with("\"\"");
        if !is_first && may_be_code && is_next_statement(input, span, following_token) {
            following_token = FollowingToken::Text;
        }
        let quote = QuoteContext { span, is_escaped, role, following_token, next_member };
        let string_span = Span::new(self.string.opening_offset as usize, span.end());
        if is_expression && is_first {
            return self.fail_with_syntax_error(string_span, "a constant, not an expression");
        }
        if (self.is_in_arguments() || self.is_python(input) && self.string.inner_quotes.may_have_ended)
            && !is_escaped
            && ends_with_keyword(input, body.slice_text(lexer.text))
            && (self.string.inner_quotes.is_quoting() || following_token == FollowingToken::Text)
        {
            return self.fail_with_syntax_error(string_span, "a string with paired quotes");
        }
        if is_first && following_token == FollowingToken::Colon {
            let actions = self.get_actions_for_key_in_array(input, body);
            if !actions.is_empty() {
                return self.recover_unexpected_key(input, sink, self.string.opening_offset as usize, actions);
            }
        }
        if is_first && is_content && self.skip_doubled_quote(input, sink, quote)? {
            return Ok(());
        }

        let actions = self.get_actions_for_quote(input, quote);
        match self.choose_action(actions, Span::default())? {
            RecoveryAction::EndString => self.end_string_at_quote(input, sink, quote),
            RecoveryAction::EndBeforeMember
                if let Some(NextMember { closing_quote: Some(closing_quote), .. }) = next_member =>
            {
                self.end_string_without_quote(input, sink, closing_quote);
            }
            _ if is_escaped => (self.offset, self.string.flags) = (span.end(), flag::ESCAPES),
            _ => {
                self.string.inner_quotes.may_have_ended |= actions.len() > 1;
                self.keep_quote(input, sink, quote);
            }
        }
        Ok(())
    }

    /// Returns the possible actions at `quote`, most likely first.
    fn get_actions_for_quote(&mut self, input: &Input<'_>, quote: QuoteContext) -> &'static [RecoveryAction] {
        use RecoveryAction::{EndBeforeMember, EndString, KeepQuote};
        let text = input.lexer.text;
        let inner_quotes = self.string.inner_quotes;
        let is_declared = |name: Span| input.schema.is_known_key(name.slice_text(text));
        let is_first = inner_quotes.is_empty() && !quote.is_escaped;
        let is_balanced = inner_quotes.is_balanced() && !quote.is_escaped;
        if let Some(NextMember { key, closing_quote: Some(_) }) = quote.next_member
            && inner_quotes.bracket_depth <= u32::from(is_first && !self.is_key_of_same_object(text, quote))
            && !inner_quotes.is_quoting()
            && !inner_quotes.may_have_ended
            && !inner_quotes.has_member
        {
            match (is_first, key.is_none_or(is_declared)) {
                (true, true) => return &[EndBeforeMember, KeepQuote],
                (true, false) | (false, true) => return &[KeepQuote, EndBeforeMember],
                (false, false) => {}
            }
        }
        match quote.following_token {
            FollowingToken::Text | FollowingToken::Colon => &[KeepQuote],
            // Ending here would consume the keys or elements in the body as string content.
            _ if inner_quotes.quotation == Quotation::Open && inner_quotes.has_member => {
                self.string.inner_quotes.has_consumed_members |= inner_quotes.bracket_depth == 0;
                self.string.inner_quotes.may_have_ended = true;
                &[KeepQuote]
            }
            // At the end of the input, the last quote of `said "hi"` or of `"hi" to "` belongs to a quotation.
            _ if quote.span.end() == text.len()
                && !inner_quotes.is_empty()
                && (inner_quotes.quotation == Quotation::Open
                    || text[..quote.span.start()].ends_with([' ', '(', '='])) =>
            {
                &[KeepQuote]
            }
            FollowingToken::Key { is_quoted: true, .. } if is_balanced && (is_first || !inner_quotes.is_multiline) => {
                &[EndString]
            }
            FollowingToken::Key { name, .. }
                if (is_first || self.is_in_arguments() && is_balanced) && is_declared(name) =>
            {
                &[EndString]
            }
            FollowingToken::Element | FollowingToken::Concatenation(..) if is_first => &[EndString],
            _ if is_first && (self.mode == Mode::First || self.string.quote == Quote::Back) => &[EndString],
            FollowingToken::Key { name, .. } if inner_quotes.bracket_depth == 0 && is_declared(name) => {
                &[EndString, KeepQuote]
            }
            _ if inner_quotes.is_balanced() => &[EndString, KeepQuote],
            // In `{"a": "say "hi"}` the string did not open the brace, so the input is not truncated.
            FollowingToken::Structure
                if inner_quotes.bracket_depth == 0
                    && !inner_quotes.is_multiline
                    && text[quote.span.end()..].starts_with(['}', ']', ')']) =>
            {
                &[EndString, KeepQuote]
            }
            _ => &[KeepQuote, EndString],
        }
    }

    /// Returns whether no opening delimiter directly precedes `quote`.
    fn is_key_of_same_object(&self, text: &str, quote: QuoteContext) -> bool {
        !text[self.string.body as usize..quote.span.start()].trim_end().ends_with(['{', '['])
    }

    fn get_actions_for_key_in_array(&self, input: &Input<'_>, name: Span) -> &'static [RecoveryAction] {
        let is_declared = input.schema.is_known_key(name.slice_text(input.lexer.text));
        if self.string.is_fragment || (!is_declared && (self.stack.is_empty() || self.is_first_member)) {
            return &[];
        }
        self.get_actions_for_unexpected_key(input.lexer.text, self.string.opening_offset as usize)
    }

    /// Skips `quote`, the first inside its string, if it repeats the opening or closing quote. Returns whether it did.
    fn skip_doubled_quote<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, quote: QuoteContext) -> Step<bool> {
        let (lexer, span) = (&input.lexer, quote.span);
        let body = &lexer.text[self.string.body as usize..span.start()];
        if self.string.quote != Quote::Double || self.string.inner_quotes.is_multiline || body.contains("\\\"") {
            return Ok(false);
        }
        if body.is_empty() && self.has_doubled_quotes {
            self.string.quote = Quote::Doubled;
            self.string.body = span.end;
            self.offset = span.end();
            return Ok(true);
        }
        if body.is_empty() {
            let is_doubled = self.string.body == self.string.opening_offset + 1
                && lexer.with_lookahead(span.start(), |lexer| self.is_whole_string(input, lexer, span.start()));
            input.ensure_input_complete()?;
            if is_doubled {
                sink.add_penalty(penalty::UNPAIRED_QUOTE);
                self.string.body = span.end;
                self.offset = span.end();
            }
            return Ok(is_doubled);
        }
        // `"5""` ends with an inch mark.
        let may_be_doubled = quote.role == QuoteRole::Unpaired || lexer.has_prefix(span.end(), ",");
        let end = lexer.with_lookahead(span.start(), |lexer| self.find_repeated_quote(input, lexer, span.end()));
        input.ensure_input_complete()?;
        let Some(end) = end.filter(|_| may_be_doubled && quote.role != QuoteRole::Opening) else { return Ok(false) };
        let closing_quotes = Span::new(span.start(), end);
        sink.add_penalty(penalty::UNPAIRED_QUOTE);
        sink.repair_next(RepairKind::Quotes, closing_quotes);
        self.end_string(input, sink, closing_quotes);
        Ok(true)
    }

    fn keep_quote<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, quote: QuoteContext) {
        let (text, is_in_array) = (input.lexer.text, !self.is_in_object());
        let body = &text[self.string.body as usize..quote.span.start()];
        let inner_quotes = &mut self.string.inner_quotes;
        if let Some(NextMember { key: Some(name), .. }) = quote.next_member
            && inner_quotes.bracket_depth == 0
            && input.schema.is_known_key(name.slice_text(text))
        {
            sink.repair_next(RepairKind::KeyInString, name);
            inner_quotes.has_consumed_members |= inner_quotes.has_member;
        }
        let precedes_member = inner_quotes.is_balanced()
            && matches!(quote.following_token, FollowingToken::Key { .. } | FollowingToken::Element);
        let opens_element = is_in_array
            && quote.role == QuoteRole::Opening
            && body.trim_end_matches([' ', '\t']).ends_with([',', '\n']);
        let is_unpaired = quote.role == QuoteRole::Unpaired;
        inner_quotes.has_member |= precedes_member || opens_element || quote.next_member.is_some();
        if quote.next_member.is_some_and(|member| member.key.is_some()) {
            inner_quotes.has_key_past_end |= match inner_quotes.skipped_end {
                SkippedEnd::None => false,
                SkippedEnd::Possible => inner_quotes.is_quoting(),
                SkippedEnd::Likely => true,
            };
        }
        inner_quotes.has_key_past_end |=
            inner_quotes.is_empty() && matches!(quote.following_token, FollowingToken::Key { .. });
        let may_be_end = || {
            is_unpaired && !inner_quotes.is_multiline || text[quote.span.end()..].trim_start().starts_with(['}', ']'])
        };
        if !inner_quotes.is_quoting()
            && (quote.following_token.is_structure() || inner_quotes.is_empty() && may_be_end())
        {
            let is_likely =
                precedes_member || is_unpaired || inner_quotes.is_empty() && quote.role != QuoteRole::Opening;
            inner_quotes.skipped_end =
                inner_quotes.skipped_end.max(if is_likely { SkippedEnd::Likely } else { SkippedEnd::Possible });
        }
        inner_quotes.has_separator |= inner_quotes.is_empty()
            && (is_unpaired || body.ends_with('>'))
            && text[quote.span.start()..].starts_with("\" ");
        let penalty = inner_quotes.add_quote(quote.role);
        // A curly quote needs no escape, so it is a repair only where it may be the end.
        if is_unpaired
            || quote.span.range().len() == 1
            || precedes_member
            || inner_quotes.skipped_end != SkippedEnd::None
        {
            sink.add_penalty(penalty);
            sink.repair_next(if is_unpaired { RepairKind::Unpaired } else { RepairKind::InnerQuote }, quote.span);
        }
        self.offset = quote.span.end();
    }

    fn end_string_at_quote<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, quote: QuoteContext) {
        let inner_quotes = &mut self.string.inner_quotes;
        // A quote that is positioned like an opening one begins the value of a later member.
        inner_quotes.has_key_past_end |=
            inner_quotes.skipped_end == SkippedEnd::Likely && quote.role == QuoteRole::Opening;
        let inner_quotes = *inner_quotes;
        sink.add_penalty(inner_quotes.get_end_penalty());
        if !inner_quotes.is_balanced() {
            sink.repair_next(RepairKind::Unpaired, Span { start: self.string.body, end: quote.span.start });
        }
        // `["a" b"]` may be two elements. In `""a", b"` and `"a " + "b "c""`, the first quotes may be content too.
        let has_doubled_opening =
            self.string.quote == Quote::Double && input.lexer.text[..self.string.body as usize].ends_with("\"\"");
        if inner_quotes.is_end_ambiguous()
            || (has_doubled_opening || self.string.is_fragment) && !inner_quotes.is_empty()
            || inner_quotes.has_separator && !self.is_in_object()
        {
            self.mark_ambiguous(self.string.opening_offset as usize);
        }
        if quote.is_escaped {
            self.string.flags = flag::ESCAPES;
        }
        self.end_string(input, sink, quote.span);
        if let FollowingToken::Concatenation(next_quote, opening_quote) = quote.following_token {
            if !inner_quotes.is_empty() {
                sink.add_penalty(penalty::UNPAIRED_QUOTE);
            }
            self.begin_fragment(sink, quote.span.end(), next_quote, opening_quote);
        }
    }

    /// Begins the string at `opening_quote` as a fragment concatenated to the string that ended at `end`.
    pub(super) fn begin_fragment<S: Sink>(&mut self, sink: &mut S, end: usize, quote: Quote, opening_quote: Span) {
        sink.repair_next(RepairKind::Concatenation, Span::new(end, opening_quote.start()));
        self.string = OpenString {
            quote,
            opening_offset: opening_quote.start,
            body: opening_quote.end,
            is_fragment: true,
            ..OpenString::default()
        };
        self.enter_state(State::InString, opening_quote.end());
    }
}

/// Returns whether the apparent key after `quote` is the next statement of source code: it is unquoted and undeclared,
/// and has `=` for its colon or no comma before it.
fn is_next_statement(input: &Input<'_>, quote: Span, following_token: FollowingToken) -> bool {
    let FollowingToken::Key { name, is_quoted: false } = following_token else { return false };
    let text = input.lexer.text;
    let is_assignment = text[name.end()..].trim_start().starts_with('=') && !input.is_python_call;
    (is_assignment || !text[quote.end()..].starts_with(',')) && !input.schema.is_known_key(name.slice_text(text))
}
