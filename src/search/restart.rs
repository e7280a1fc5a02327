//! Detects a root object that is abandoned unclosed and then written again in full.

use crate::cost::text_threshold::{MAX_CLOSING_MARKER_COUNT, MAX_KEY_BYTES};
use crate::schema::Schema;
use crate::steps::count_steps;

/// Returns `text` without the closing fences, closing tags, tokens and whitespace at its end.
pub(crate) fn trim_closing_markup(mut text: &str) -> &str {
    for _ in 0..MAX_CLOSING_MARKER_COUNT {
        text = text.trim_end_matches(|c: char| c.is_whitespace() || matches!(c, '`' | '~'));
        let window_start = text.ceil_char_boundary(text.len().saturating_sub(MAX_KEY_BYTES));
        let Some(tag_start) = text[window_start..].rfind('<').map(|offset| window_start + offset) else { break };
        // The input may end inside the tag.
        let name = text[tag_start + 1..].trim_end_matches('>');
        let is_closing = name.is_empty() || name.starts_with(['/', '|', '｜']) || name.starts_with("end_");
        if !is_closing || name.contains([' ', '\n', '>', '}', ']', '"']) {
            break;
        }
        text = &text[..tag_start];
    }
    text
}

/// Returns the length of `input` without its closing markup, and without complete sentences after its last brace.
pub(super) fn find_content_end(input: &str) -> usize {
    let content = trim_closing_markup(input);
    let end = content.rfind('}').map_or(0, |offset| offset + 1);
    let rest = &content[end..];
    let is_remark =
        rest.starts_with(['\n', '\r']) && rest.ends_with(['.', '!', '?', '。']) && !rest.contains(['"', '{']);
    if is_remark { end } else { content.len() }
}

/// Returns the offset in `text` of a closed object that ends it, and that restates the unclosed object that begins it.
///
/// The length that is scanned is subtracted from `rescan_budget`.
pub(super) fn find_restart(text: &str, schema: &Schema, rescan_budget: &mut usize) -> Option<usize> {
    if *rescan_budget == 0 || !text.starts_with('{') || !text.ends_with('}') {
        return None;
    }
    let (mut open_braces, mut last_start, mut scanned_length) = (Vec::new(), 0, text.len());
    for offset in memchr::memchr2_iter(b'{', b'}', text.as_bytes()) {
        if text.as_bytes()[offset] == b'{' {
            open_braces.push(offset as u32);
            continue;
        }
        last_start = open_braces.pop()? as usize;
        if open_braces.is_empty() {
            scanned_length = offset;
            break;
        }
    }
    count_steps(scanned_length);
    *rescan_budget = rescan_budget.saturating_sub(scanned_length);
    let (abandoned, restated) = text.split_at(last_start);
    if open_braces.is_empty() || is_value_position(abandoned) {
        return None;
    }
    let (key, _) = restated[1..].trim_start().strip_prefix('"')?.split_once('"')?;
    let members = abandoned.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '{' | '"'));
    let has_same_start =
        key.starts_with(members) || members.strip_prefix(key).is_some_and(|rest| rest.starts_with('"'));
    let is_restated = |name: &str| {
        let quoted_name = format!("\"{name}\"");
        !abandoned.contains(&quoted_name) || restated.contains(&quoted_name)
    };
    (has_same_start
        && schema.declares_key(schema.root, key)
        && schema.iter_objects(schema.root).flat_map(|constraints| constraints.names.iter()).all(is_restated))
    .then_some(last_start)
}

/// Returns whether an object after `text_before` may be the value of a member or an element of an array.
fn is_value_position(text_before: &str) -> bool {
    let trimmed = text_before.trim_end();
    let gap = &text_before[trimmed.len()..];
    match trimmed.as_bytes().last() {
        Some(b':' | b'=') => !gap.contains('\n') || trimmed[..trimmed.len() - 1].trim_end().ends_with(['"', '\'']),
        Some(b'"') if !gap.is_empty() && !gap.contains('\n') => true,
        _ => trimmed.matches('[').count() > trimmed.matches(']').count(),
    }
}
