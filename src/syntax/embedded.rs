//! Reads a value whose end is already known from the markup around it.

use super::tape::{Tape, flag};
use super::{Input, Mode, Reader, Step, Stop, Termination};
use crate::span::Span;

/// Appends the value that fills `span` to `tape` if it parses without choice points, and returns whether it did. If
/// `outer.is_python_call`, the value is keyword arguments without parentheses. Fails only with `TooDeep`.
pub(crate) fn read_embedded_value(outer: &Input<'_>, span: Span, tape: &mut Tape) -> Step<bool> {
    let text = &outer.lexer.text[..span.end()];
    let input = Input { is_python_call: outer.is_python_call, ..Input::new(text, outer.schema, outer.max_depth) };
    let (mut reader, mut value_tape) = (Reader::default(), Tape::default());
    reader.start(span.start(), Mode::First);
    let opened = if input.is_python_call {
        reader.open_arguments(&input, &mut value_tape, Span::empty_at(span.start()))
    } else {
        Ok(())
    };
    let stop = opened.err().unwrap_or_else(|| reader.run(&input, &mut value_tape, usize::MAX));
    if stop == Stop::TooDeep {
        return Err(stop);
    }
    let is_complete = stop == Stop::Done
        && matches!(reader.termination, Termination::Closed | Termination::Open)
        && reader.get_offset() >= span.end()
        && !reader.ambiguity.has_choice_point;
    if is_complete {
        // The input continues after `span`, so the value is not truncated.
        value_tape.nodes.iter_mut().for_each(|node| node.flags &= !flag::AT_END);
        tape.append(&value_tape);
    }
    Ok(is_complete)
}
