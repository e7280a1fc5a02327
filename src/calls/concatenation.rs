//! Argument objects that a server concatenated when it accumulated the deltas of a stream: `{}{"a": 1}{"a": 1}`.

use crate::context::ParseContext;
use crate::index::NodeIndex;
use crate::options::Limit;
use crate::search::{Candidate, ParseBuffers};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind};

/// Returns the non-empty objects in `span`, or the last one if all are empty. Returns `None` unless `span` consists of
/// two or more objects. If `is_escaped`, `span` is the body of a JSON string.
pub(super) fn split_objects(text: &str, span: Span, is_escaped: bool) -> Option<Vec<Span>> {
    let source_text = span.slice_text(text);
    memchr::memchr_iter(b'{', source_text.as_bytes()).nth(1)?;
    let mut bytes = span.range().zip(source_text.bytes());
    let (mut objects, mut last_object, mut object_count) = (Vec::new(), span, 0);
    let (mut depth, mut start) = (0_usize, 0);
    let (mut is_in_string, mut follows_backslash, mut is_empty) = (false, false, true);
    while let Some((offset, mut byte)) = bytes.next() {
        if is_escaped && byte == b'\\' {
            byte = bytes.next().map(|(_, byte)| if b"nrt".contains(&byte) { b' ' } else { byte })?;
        }
        match byte {
            _ if follows_backslash => follows_backslash = false,
            b'\\' if is_in_string => follows_backslash = true,
            _ if is_in_string => is_in_string = byte != b'"',
            _ if byte.is_ascii_whitespace() => {}
            b'{' if depth == 0 => {
                start = offset;
                depth = 1;
                is_empty = true;
            }
            b',' if depth == 0 => {}
            _ if depth == 0 => return None,
            b'}' if depth == 1 => {
                depth = 0;
                object_count += 1;
                last_object = Span::new(start, offset + 1);
                objects.extend((!is_empty).then_some(last_object));
            }
            _ => {
                depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                is_in_string = byte == b'"';
                is_empty = false;
            }
        }
    }
    (depth == 0 && object_count > 1).then(|| if objects.is_empty() { vec![last_object] } else { objects })
}

/// If `arguments` is a string of concatenated objects, narrows it to the first non-empty one, and marks it as ambiguous
/// if another has a different value. Returns whether it was narrowed.
pub(super) fn deduplicate_objects(
    context: &ParseContext<'_>,
    buffers: &mut ParseBuffers,
    arguments: &mut Candidate,
) -> Result<bool, Limit> {
    let node = buffers.tape.nodes[arguments.root];
    let is_single_string = node.kind == NodeKind::Str && node.size == 0;
    let Some(objects) = is_single_string.then(|| split_objects(context.input, node.body, true)).flatten() else {
        return Ok(false);
    };
    let create_node = |body| Node { body, quotes: (0, 0), ..node };
    let mut first_digest = None;
    for &object in &objects {
        let (checkpoint, nodes) = (buffers.values.create_checkpoint(), [create_node(object)]);
        context.align(&nodes, NodeIndex::ROOT, context.schema.root, true, &mut buffers.values)?;
        let digest = (buffers.values.errors.len() == checkpoint.error_count)
            .then(|| buffers.values.view(context.input).compute_digest(checkpoint.next_item));
        buffers.values.roll_back(checkpoint);
        if *first_digest.get_or_insert(digest) != digest {
            arguments.ambiguous_offset.get_or_insert(object.start);
            break;
        }
    }
    buffers.tape.nodes[arguments.root] = create_node(objects[0]);
    Ok(true)
}
