//! A further turn of the conversation that the model made up after its answer.

use super::Lines;
use super::labels::{Label, OpenObject};
use super::line::Line;

const USER_LABELS: [&str; 2] = ["User", "Human"];
const ASSISTANT_LABELS: [&str; 2] = ["Assistant", "AI"];

/// Returns whether `text` begins with one of `labels` and a colon.
fn starts_with_speaker(text: &str, labels: [&str; 2]) -> bool {
    let text = text.trim_start_matches(['#', '*', ' ']);
    labels.iter().any(|label| {
        text.get(..label.len()).is_some_and(|prefix| {
            prefix == *label || prefix.bytes().eq(label.bytes().map(|byte| byte.to_ascii_uppercase()))
        }) && text[label.len()..].trim_start_matches('*').starts_with([':', '：'])
    })
}

/// Returns whether `text` begins a turn of a transcript.
pub(super) fn starts_turn(text: &str) -> bool {
    !text.starts_with(|c: char| c.is_ascii_lowercase())
        && (starts_with_speaker(text, USER_LABELS) || starts_with_speaker(text, ASSISTANT_LABELS))
}

impl Lines<'_> {
    /// Returns whether `line` begins a made-up turn after `object`. If so, no later block is read. With `follows_text`,
    /// the line would otherwise continue a string field.
    pub(super) fn detect_made_up_turn(&mut self, line: Line, object: &OpenObject, follows_text: bool) -> bool {
        if self.turn_start.is_some_and(|start| start <= line.start) {
            return true;
        }
        if line.start < self.turn_search_end
            || line.indent > 0
            || line.is_bullet()
            || !starts_with_speaker(line.content.slice_text(self.text), USER_LABELS)
            || self.parse_pair(line).is_some_and(|pair| self.input.schema.is_known_key(pair.key.slice_text(self.text)))
        {
            return false;
        }
        let mut has_reply = false;
        self.turn_search_end = self.text.len();
        for next in std::iter::successors(line.find_next(self.text), |line| line.find_next(self.text)) {
            has_reply |= starts_with_speaker(next.content.slice_text(self.text), ASSISTANT_LABELS);
            let label = self.classify_label(next, object);
            if label == Some(Label::NewField)
                || !has_reply && matches!(label, Some(Label::RepeatedField | Label::OuterField))
            {
                self.unclear_span = self.unclear_span.or(has_reply.then_some(line.content));
                self.turn_search_end = next.start;
                return false;
            }
        }
        if has_reply || line.follows_blank {
            self.turn_start = Some(line.start);
        } else if follows_text {
            self.unclear_span.get_or_insert(line.content);
        }
        self.turn_start.is_some()
    }
}
