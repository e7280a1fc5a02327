//! Python constructor calls, `Job(title='x')`, and the `repr` of a scalar, `<Color.RED: 'red'>`.

use super::{Frame, FrameKind, Input, Reader, State, Step};
use crate::cost::RepairKind;
use crate::lexer::constructor::{
    FirstArgument, is_class_name, is_identifier_byte, is_path_byte, peek_first_argument, strip_modules,
};
use crate::lexer::{Bracket, Lexer, Literal};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink};

/// Classes whose only argument is the text of the value.
const SCALAR_CLASSES: &[&str] = &["Decimal", "UUID", "Url", "AnyUrl", "HttpUrl", "EmailStr", "Path", "PosixPath"];

/// Returns the scalar at `offset`, whose quotes extend from `start` to the byte `terminator` after it.
fn match_enclosed_scalar(lexer: &Lexer<'_>, start: usize, offset: usize, terminator: u8) -> Option<Node> {
    let (kind, body, end) = if let Some(quote @ (b'\'' | b'"')) = lexer.peek_byte(offset) {
        let end = lexer.skip_while(offset + 1, |byte| byte != quote && byte != b'\\' && byte >= b' ');
        (lexer.peek_byte(end) == Some(quote)).then(|| (NodeKind::Str, Span::new(offset + 1, end), end + 1))?
    } else {
        let end = lexer.skip_while(offset, |byte| is_path_byte(byte) || byte == b'-');
        (Literal::from_text(&lexer.text[offset..end])?.into(), Span::new(offset, end), end)
    };
    let quotes = (u8::try_from(body.start() - start).ok()?, (end + 1 - body.end()) as u8);
    (lexer.peek_byte(end) == Some(terminator)).then(|| Node { quotes, ..Node::new(kind, body) })
}

/// Returns the value of the enum member whose `repr` is at `start`.
fn match_enum_member(lexer: &Lexer<'_>, start: usize) -> Option<Node> {
    let end = lexer.skip_while(start + 1, is_path_byte);
    let (class, _) = lexer.text[start + 1..end].rsplit_once('.')?;
    (is_class_name(class) && lexer.has_prefix(end, ": ")).then(|| match_enclosed_scalar(lexer, start, end + 2, b'>'))?
}

impl Reader {
    /// Returns whether the value is Python, where an unquoted word may be a variable.
    #[inline(always)]
    pub(super) fn is_python(&self, input: &Input<'_>) -> bool {
        input.is_python_call || self.has_constructor
    }

    /// Begins the constructor call at `start`, or reads the `repr` of a scalar there. Returns whether it did.
    pub(super) fn try_read_constructor<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        start: usize,
    ) -> Step<bool> {
        let lexer = &input.lexer;
        // In the arguments of a tool, a nested call may have side effects.
        if input.is_python_call || input.schema.parameters.is_some() {
            return Ok(false);
        }
        let end = lexer.skip_while(start, is_path_byte);
        let path = &lexer.text[start..end];
        let scalar = match lexer.peek_byte(end) {
            Some(b'<') if end == start && !self.stack.is_empty() => {
                lexer.with_lookahead(start, |lexer| match_enum_member(lexer, start))
            }
            Some(b'(') if self.has_constructor && SCALAR_CLASSES.contains(&strip_modules(path)) => {
                lexer.with_lookahead(start, |lexer| match_enclosed_scalar(lexer, start, end + 1, b')'))
            }
            Some(b'(') if is_class_name(path) || self.has_constructor && path == "dict" => {
                return self.try_open_constructor(input, sink, Span::new(start, end + 1));
            }
            _ => None,
        };
        let Some(node) = scalar else { return Ok(false) };
        input.ensure_input_complete()?;
        sink.repair_next(RepairKind::Constant, node.span());
        sink.scalar(node);
        self.end_value(node.span().end());
        Ok(true)
    }

    /// Begins the arguments after `header`, a class name and a parenthesis, if they are keyword arguments.
    fn try_open_constructor<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, header: Span) -> Step<bool> {
        let is_constructor = match peek_first_argument(&input.lexer, header.end()) {
            FirstArgument::Keyword(keyword) => {
                self.has_constructor
                    || self.stack.is_empty()
                    || input.schema.is_known_key(keyword.slice_text(input.lexer.text))
            }
            FirstArgument::Truncated => self.has_constructor || self.stack.is_empty(),
            FirstArgument::Absent => self.has_constructor,
            // A later keyword shows that the first argument is damaged.
            FirstArgument::Other => input.lexer.with_lookahead(header.end(), |lexer| {
                let end = lexer.skip_while(header.end(), |byte| !b"=)\"\n".contains(&byte));
                let keyword = lexer.text[header.end()..end].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
                lexer.has_prefix(end, "=") && keyword.is_some_and(|keyword| input.schema.is_known_key(keyword))
            }),
        };
        input.ensure_input_complete()?;
        if is_constructor {
            let frame = Frame { is_object: true, bracket: Bracket::Round, kind: FrameKind::Container };
            self.push_frame(input, sink, header.start(), frame)?;
            sink.repair(RepairKind::Notation, header);
            self.offset = header.end();
            self.has_constructor = true;
            // The order of a class's parameters is unknown, so a positional argument is a syntax error.
            self.has_keyword = true;
        }
        Ok(is_constructor)
    }

    /// Reads the keyword at `start` and its `=`, if they are adjacent. Returns whether it did.
    #[inline(never)]
    pub(super) fn try_read_keyword<S: Sink>(&mut self, lexer: &Lexer<'_>, sink: &mut S, start: usize) -> bool {
        let Some(end) = self.find_keyword_end(lexer, start) else { return false };
        sink.key(Node::new(NodeKind::Unquoted, Span::new(start, end)));
        self.enter_state(State::Value, end + 1);
        true
    }

    /// Returns the offset of the `=` after the keyword argument at `start`.
    #[inline(never)]
    pub(super) fn find_keyword_end(&self, lexer: &Lexer<'_>, start: usize) -> Option<usize> {
        let bytes = &lexer.text.as_bytes()[start..];
        let length = bytes.iter().take_while(|&&byte| is_identifier_byte(byte)).count();
        let is_keyword = length > 0 && matches!(bytes[length..], [b'=', next, ..] if next != b'=');
        (is_keyword && self.is_in_arguments()).then_some(start + length)
    }
}
