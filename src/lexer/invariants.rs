//! The lexer's invariants, for the fuzz target.

use super::decode::{self, DecodeOptions, Escapes};
use super::{Lexer, Literal, TokenKind};

/// Checks the lexer's invariants on `text` and on its first `prefix_length` bytes.
///
/// # Panics
///
/// If an invariant is violated.
pub fn check_lexer(text: &str, prefix_length: usize) {
    let prefix = &text[..text.floor_char_boundary(prefix_length)];
    let mut offset = 0;
    loop {
        let token = Lexer::new(text).next_token(offset);
        let prefix_lexer = Lexer::new(prefix);
        assert!(
            text[offset..token.start].bytes().all(|byte| b" \t\r\n".contains(&byte)),
            "text was skipped at {offset}"
        );
        assert!(text.get(token.start..token.end).is_some(), "{token:?} splits a character");
        if offset <= prefix.len() {
            let prefix_token = prefix_lexer.next_token(offset);
            let is_same =
                (prefix_token.kind, prefix_token.start, prefix_token.end) == (token.kind, token.start, token.end);
            assert!(is_same || prefix_lexer.has_reached_end(), "appending text changed {prefix_token:?} to {token:?}");
        }
        if let (TokenKind::Quote(quote), true) = (token.kind, token.end <= prefix.len()) {
            let prefix_lexer = Lexer::new(prefix);
            let closing_quote = Lexer::new(text).find_closing_quote(token.end, quote);
            assert!(
                prefix_lexer.find_closing_quote(token.end, quote) == closing_quote || prefix_lexer.has_reached_end(),
                "appending text changed the closing quote"
            );
            assert!(
                closing_quote.is_none_or(|(start, end)| text.get(token.end..start).and(text.get(start..end)).is_some())
            );
        }
        if token.kind == TokenKind::End {
            assert_eq!(token.start, text.len(), "`End` token precedes the end of the input");
            break;
        }
        assert!(token.end > offset, "{token:?} is empty");
        offset = token.end;
    }
    let is_scalar = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        && text.trim() == text
        && !text.starts_with(['"', '[', '{']);
    assert_eq!(Literal::from_text(text).is_some(), is_scalar, "literal classification differs from serde_json's");
    let mut content = String::new();
    if decode::decode(text, DecodeOptions::default(), &mut content) == Escapes::Json
        && let Ok(expected) = serde_json::from_str::<String>(&format!("\"{text}\""))
    {
        assert_eq!(content, expected, "decoded content differs from serde_json's");
    }
}
