//! Ellipses and comments that replace omitted array elements. Each is recorded as a `truncated` repair.

use super::{Input, Reader, State, Step};
use crate::cost::RepairKind;
use crate::lexer::{Lexer, Literal, Token, TokenKind};
use crate::span::Span;
use crate::syntax::tape::Sink;
use crate::text::omission::{OmissionCue, classify_omission_note, is_certain_omission, is_omission_element};

/// Returns the span of the note at `offset` if it is one, as in `..., `, `… 48 more]` and `etc.]`.
fn find_unquoted_note(lexer: &Lexer<'_>, offset: usize) -> Option<Span> {
    let end = lexer.skip_while(offset, |byte| !b",]}{[\"'/#\n\r\\".contains(&byte));
    let mut note = Span::new(offset, end).trim(lexer.text);
    let text = note.slice_text(lexer.text);
    if text.ends_with(')') && !text.contains('(') {
        note.end -= 1;
    }
    is_omission_element(note.slice_text(lexer.text)).then_some(note)
}

/// Returns whether `element` is like the `2...` of `[1, 2...]`.
pub(super) fn is_number_with_ellipsis(element: &str) -> bool {
    let number = element.strip_suffix("...").or_else(|| element.strip_suffix('…'));
    number.is_some_and(|number| Literal::from_text(number.trim_end()).is_some())
}

impl Reader {
    fn is_in_array(&self) -> bool {
        self.get_top_frame().is_some_and(|frame| !frame.is_object) && !self.is_in_group()
    }

    /// Skips the note at `offset` if it replaces array elements, and returns whether it did.
    /// The ellipsis of `[...]` is read as an element too, since that array may be a template.
    pub(super) fn skip_omission<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, offset: usize) -> Step<bool> {
        let lexer = &input.lexer;
        let note = self.is_in_array().then(|| lexer.with_lookahead(offset, |lexer| find_unquoted_note(lexer, offset)));
        let Some(note) = note.flatten() else { return input.ensure_input_complete().map(|()| false) };
        let is_only_element = self.is_first_member && matches!(lexer.next_token(note.end()).kind, TokenKind::Close(_));
        input.ensure_input_complete()?;
        sink.repair(RepairKind::Truncated, note);
        if !is_only_element {
            self.enter_state(State::Element, note.end());
            self.is_first_member = false;
        }
        Ok(!is_only_element)
    }

    /// Returns whether `comment` indicates that elements of the current array, or of the one just closed, were omitted.
    pub(super) fn is_omission_comment(&self, lexer: &Lexer<'_>, comment: Token) -> bool {
        let text_before = &lexer.text[..comment.start];
        let line = text_before.trim_end_matches([' ', '\t']);
        let starts_line = line.ends_with(['\n', '\r']) || line.ends_with("\\n");
        let follows_array = line.trim_end_matches(',').ends_with(']');
        if !self.is_in_array() && !follows_array {
            return false;
        }
        let replaces_last_element = self.is_in_array()
            && (starts_line || !self.comma.is_empty())
            && lexer.with_lookahead(comment.end, |lexer| {
                matches!(lexer.next_significant_token(comment.end).kind, TokenKind::Close(_))
            });
        let note = comment.span().slice_text(lexer.text);
        // Where earlier elements have comments, one after the last element is like them.
        if !starts_line && (self.has_comment || !replaces_last_element) {
            return is_certain_omission(note);
        }
        match classify_omission_note(note) {
            OmissionCue::Certain => true,
            OmissionCue::Omission => starts_line || replaces_last_element,
            OmissionCue::Remainder => replaces_last_element,
            OmissionCue::Count if !self.has_comment => !self.comma.is_empty() && replaces_last_element,
            // In any language, a last line after a comma is located where an element belongs.
            OmissionCue::Count | OmissionCue::None => starts_line && !self.comma.is_empty() && replaces_last_element,
            OmissionCue::Complete => false,
        }
    }
}
