//! Finds the end of a string field: the next declared field or the end of the input.

use super::Lines;
use super::labels::{Label, OpenObject};
use super::line::{Line, Pair};
use super::turn::starts_turn;
use super::yaml::BlockHeader;
use crate::cost::reader_limit::{MAX_ABBREVIATED_NAME_WORD_COUNT, MIN_SENTENCE_WORD_COUNT};
use crate::lexer::Literal;
use crate::schema::{SchemaNode, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Sink, Tape};
use crate::text::closing::{ends_with_assistance_offer, is_closing_line};
use crate::text::spelling::split_identifier;
use crate::text::split_sentences;
use crate::text::vocabulary::DISCOURSE_WORDS;

/// Words in the names of fields that usually hold paragraphs.
#[rustfmt::skip]
const LONG_TEXT_FIELD_WORDS: &[&str] = &[
    "analysis", "assessment", "body", "code", "comment", "comments", "content", "description", "details", "explanation",
    "feedback", "justification", "message", "notes", "rationale", "reason", "reasoning", "summary", "text",
];

const SENTENCE_PUNCTUATION: [char; 10] = ['.', '!', '?', ',', ':', '。', '！', '？', '，', '：'];
/// Punctuation after which more text must follow.
const CONTINUING_PUNCTUATION: [char; 4] = [',', ':', '，', '：'];

/// What follows the last line of a string field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Boundary {
    Field,
    /// The next record, or a repetition of the same object.
    NextObject,
    /// A closing fence or tag.
    Delimiter,
    /// The end of the text, or a line that is outside the object by its indentation.
    End,
}

/// A string field and the lines that may continue it.
struct TextField {
    line: Line,
    pair: Pair,
    /// `line` is a heading, and not a label.
    is_section: bool,
    /// The text quotes turns of a conversation.
    is_transcript: bool,
    continuation_lines: Vec<Line>,
}

impl Lines<'_> {
    /// Returns whether `value` begins free text under the schema node `id`.
    pub(super) fn is_free_text(&self, id: SchemaNodeId, value: Span) -> bool {
        let schema = self.input.schema;
        let types = schema.get_declared_types(id);
        let source = value.slice_text(self.text);
        let is_other_type = match Literal::from_text(source) {
            Some(Literal::Null) => types.intersects(Types::NULL),
            literal => literal.is_some() && types.intersects(Types::NUMBER.union(Types::BOOLEAN)),
        };
        let is_text =
            |branch| matches!(schema.get_node(branch), SchemaNode::String(constraints) if constraints.format.is_none());
        schema.iter_branches(id).any(is_text)
            && !(types.intersects(Types::ARRAY.union(Types::OBJECT))
                || is_other_type
                || BlockHeader::parse(source).is_some())
    }

    /// Reads the string field `pair` of `line` with its continuation lines. Returns `false`, having read nothing,
    /// if it has none, or only indented ones that YAML's rules cover.
    pub(super) fn read_continued_text(&mut self, tape: &mut Tape, object: &OpenObject, line: Line, pair: Pair) -> bool {
        let is_section = line.is_heading(self.text) && self.parse_pair(line).is_none() || line.pair.is_none();
        let mut field = TextField {
            line,
            pair,
            is_section: is_section && self.section_level > 0,
            is_transcript: false,
            continuation_lines: Vec::new(),
        };
        let boundary = self.collect_continuation_lines(&mut field, object);
        if !field.continuation_lines.is_empty() {
            self.trim_continuation_lines(&mut field, boundary);
        }
        let lines = &field.continuation_lines;
        let is_nested = |next: &Line| next.indent > line.indent;
        let is_text_line = |next: &Line| pair.value.is_empty() || self.is_wrapped_line(*next, pair.value);
        let following_line = lines.last().map_or(self.line, |&last| self.find_line_after(last));
        // The line break after a colon or a brace is not a wrapped line.
        let opens_block = !self.may_be_yaml() && pair.value.slice_text(self.text).ends_with([':', '{']);
        if !lines.is_empty()
            && !opens_block
            && lines.iter().all(|next| is_nested(next) && is_text_line(next))
            && !following_line.is_some_and(|next| is_nested(&next) && !self.is_comment(next))
        {
            return false;
        }
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else {
            self.read_inline_value(tape, pair.value, Types::STRING);
            return true;
        };
        if let Some(ambiguous_line) = self.find_ambiguous_line(&field, boundary) {
            self.unclear_span.get_or_insert(ambiguous_line.content);
        }
        // Without a label, a wrapped line of YAML that begins with a dash resembles a bullet.
        if self.may_be_yaml()
            && lines.iter().all(is_nested)
            && !pair.value.slice_text(self.text).ends_with(SENTENCE_PUNCTUATION)
            && !pair.value.is_empty()
        {
            self.unclear_span.get_or_insert(first.content);
        }
        let span = Span::new(if pair.value.is_empty() { first.start } else { pair.value.start() }, last.content.end());
        self.continuation_spans.push(Span::new(first.start, span.end()));
        self.skip_to_offset(span.end());
        tape.scalar(self.build_scalar(span, Types::STRING));
        true
    }

    fn collect_continuation_lines(&mut self, field: &mut TextField, object: &OpenObject) -> Boundary {
        let text = self.text;
        let value = field.pair.value.slice_text(text);
        let mut is_in_code = field.line.toggles_fence(text) && !self.is_yaml();
        let mut has_opening_tag = false;
        let mut field_in_code = None;
        let mut next_line = self.line;
        while let Some(line) = next_line {
            let content = line.content.slice_text(text);
            if is_in_code {
                if field_in_code.is_none() && self.classify_label(line, object) == Some(Label::NewField) {
                    field_in_code = Some(line.content);
                }
            } else if content.starts_with("<|")
                || (content.starts_with("</") && !has_opening_tag && !value.contains('<'))
            {
                return Boundary::Delimiter;
            } else if let Some(boundary) = self.find_boundary(line, field, object) {
                return boundary;
            }
            is_in_code ^= line.toggles_fence(text) && !self.is_yaml();
            has_opening_tag |= content.contains('<');
            field.continuation_lines.push(line);
            next_line = self.find_line_after(line);
        }
        // An unclosed fence may be missing its closing fence before the next field.
        self.unclear_span = self.unclear_span.or(field_in_code.filter(|_| is_in_code));
        Boundary::End
    }

    /// Returns the boundary that `line` is for `field`, or `None` if it continues the field.
    fn find_boundary(&mut self, line: Line, field: &mut TextField, object: &OpenObject) -> Option<Boundary> {
        let content = line.content.slice_text(self.text);
        let last_text =
            field.continuation_lines.last().map_or(field.pair.value, |last| last.content).slice_text(self.text);
        if object.is_dedented(line) || self.is_comment(line) || self.is_document_end(line) {
            return Some(Boundary::End);
        }
        if starts_turn(content) {
            // A transcript begins the value, or a colon introduces it.
            let is_transcript = last_text.is_empty() || last_text.ends_with([':', '：']) || starts_turn(last_text);
            if is_transcript || starts_turn(field.pair.value.slice_text(self.text)) {
                field.is_transcript = true;
            }
            if !field.is_transcript && self.detect_made_up_turn(line, object, is_sentence(last_text)) {
                return Some(Boundary::End);
            }
        }
        // A bold line directly under a bold heading is its value.
        if self.ends_section(line) && !(field.is_section && last_text.is_empty()) {
            return Some(Boundary::Field);
        }
        if line.toggles_fence(self.text) && content.starts_with(['`', '~']) {
            let is_unlabeled = content.trim_matches(['`', '~']).is_empty();
            // A fence that opens on the field's line has toggled the state.
            let is_fenced = self.is_fenced != self.toggles_fence(field.line);
            if is_fenced && is_unlabeled && line.indent <= field.line.indent {
                if last_text.ends_with(':') && self.find_line_after(line).is_some_and(|next| !next.follows_blank) {
                    self.unclear_span.get_or_insert(line.content);
                }
                return Some(Boundary::Delimiter);
            }
            let first_fenced_line = self.find_line_after(line).filter(|_| !last_text.is_empty())?;
            let may_restate = matches!(self.classify_label(first_fenced_line, object)?, Label::RepeatedField);
            return (may_restate && self.restates_object(line, object, field.pair.key)).then_some(Boundary::NextObject);
        }
        let is_sibling = line.is_sibling(object.first_line) || line.is_sibling(field.line);
        let label = self.classify_label(line, object);
        if field.is_section {
            return self.find_section_boundary(line, label?, object);
        }
        if let Some(heading) = self.parse_heading(line).filter(|heading| !heading.is_underlined)
            && matches!(label, None | Some(Label::Undeclared))
        {
            if heading.level <= object.field_level {
                return Some(Boundary::Field);
            }
            // After a bold label, an undeclared section may be a part of the field or its sibling.
            let is_title = self.find_line_after(line).is_some_and(|next| {
                matches!(
                    self.classify_label(next, object),
                    Some(Label::NewField | Label::RepeatedField | Label::OuterField)
                )
            });
            if self.text[field.line.start..].starts_with("**")
                && !last_text.is_empty()
                && !last_text.ends_with([':', '：'])
                && !is_title
                && label.is_none()
            {
                self.unclear_span.get_or_insert(line.content);
            }
        }
        match label? {
            Label::NewField | Label::OuterField | Label::ConflictingField => Some(Boundary::Field),
            Label::RepeatedField => is_sibling.then_some(Boundary::NextObject),
            Label::SimilarField => is_sibling.then_some(Boundary::Field),
            Label::Undeclared => (is_sibling && self.is_undeclared_key(line, field, object)).then_some(Boundary::Field),
        }
    }

    /// Returns the boundary that `line`, which has `label`, is for the section of text that contains it.
    fn find_section_boundary(&mut self, line: Line, label: Label, object: &OpenObject) -> Option<Boundary> {
        let Some(pair) = self.parse_pair(line).filter(|_| label != Label::ConflictingField) else {
            return (label != Label::RepeatedField).then_some(Boundary::Field);
        };
        // If the field also occurs later, the label only mentions it.
        let is_mention =
            |lines: &mut Self| line.find_next(lines.text).is_some_and(|next| lines.has_later_key(next, pair.key));
        (matches!(label, Label::NewField | Label::OuterField) && !(object.is_root && is_mention(self)))
            .then_some(Boundary::Field)
    }

    /// Returns whether the undeclared label on `line` is a key, and not part of the text of `field`.
    fn is_undeclared_key(&mut self, line: Line, field: &TextField, object: &OpenObject) -> bool {
        let text = self.text;
        if self.is_yaml() || self.is_map(object.id) {
            return true;
        }
        let Some(pair) = self.parse_pair(line) else { return false };
        let value = field.pair.value.slice_text(text);
        let is_discourse =
            split_identifier(pair.key.slice_text(text)).first().is_some_and(|word| DISCOURSE_WORDS.contains(word));
        if value.ends_with(',') && pair.value.slice_text(text).ends_with(',') {
            return true;
        }
        if value.ends_with(CONTINUING_PUNCTUATION) || (is_discourse && self.is_long_text_field(field.pair)) {
            return false;
        }
        // A label in the same marked style as the field's is on the same level.
        let shares_style = |has_style: fn(&str) -> bool| {
            [line, field.line].iter().all(|line| has_style(line.content.slice_text(text)))
        };
        let is_bold = shares_style(|content| content.starts_with("**"));
        if field.continuation_lines.is_empty() {
            let is_marked =
                line.is_bullet() || is_bold || shares_style(|content| content.starts_with(char::is_lowercase));
            let is_short = if line.follows_blank { !self.is_long_text_field(field.pair) } else { !is_sentence(value) };
            let introduces_text = (value.is_empty() || pair.value.is_empty()) && self.is_long_text_field(field.pair);
            return (is_marked && !(is_bold && value.is_empty())) || (is_short && !introduces_text);
        }
        if is_bold && (!value.is_empty() || pair.value.is_empty() && line.follows_blank) {
            self.unclear_span.get_or_insert(line.content);
        }
        false
    }

    fn is_long_text_field(&self, pair: Pair) -> bool {
        is_sentence(pair.value.slice_text(self.text))
            || split_identifier(pair.key.slice_text(self.text))
                .iter()
                .any(|word| LONG_TEXT_FIELD_WORDS.contains(&word.as_str()))
    }

    /// Removes the last lines of `field` that introduce what follows it, or that are closing remarks.
    fn trim_continuation_lines(&mut self, field: &mut TextField, boundary: Boundary) {
        let text = self.text;
        let lines = &mut field.continuation_lines;
        let value = field.pair.value.slice_text(text);
        let min_line_count = usize::from(value.is_empty());
        if matches!(boundary, Boundary::Field | Boundary::NextObject) {
            let is_introduction = |line: &Line| {
                let is_title = line.follows_blank && self.is_introduction(*line, boundary == Boundary::NextObject);
                (line.is_heading(text) || self.text[line.start..].starts_with('#')) && !field.is_section
                    || (is_title
                        && !(field.is_section && line.is_heading(text))
                        && split_sentences(line.content.slice_text(text)).count() == 1)
            };
            while lines.len() > min_line_count && lines.pop_if(|line| is_introduction(line)).is_some() {}
        }
        if matches!(boundary, Boundary::End | Boundary::NextObject) {
            let mut closing_line = None;
            while let Some(line) =
                lines.pop_if(|line| !line.is_bullet() && is_closing_line(line.content.slice_text(text)))
            {
                closing_line = Some(line);
            }
            if let Some(line) = closing_line
                && self.may_end_letter(line, value, lines)
            {
                self.unclear_span.get_or_insert(line.content);
            }
        }
        // A paragraph after a bullet list is outside its last item.
        if field.line.is_bullet()
            && !self.is_long_text_field(field.pair)
            && !value.is_empty()
            && field
                .continuation_lines
                .first()
                .is_some_and(|first| first.follows_blank && first.indent <= field.line.indent)
        {
            // Before a further item, a fragment of a sentence may continue this one.
            let first = field.continuation_lines[0].content;
            if boundary == Boundary::Field && !is_sentence(first.slice_text(text)) {
                self.unclear_span.get_or_insert(first);
            }
            field.continuation_lines.clear();
        }
    }

    /// Returns whether `closing_line` may be the last sentence of the field, and not the model's closing remark.
    fn may_end_letter(&self, closing_line: Line, value: &str, lines: &[Line]) -> bool {
        let mut contents = std::iter::once(value).chain(lines.iter().map(|line| line.content.slice_text(self.text)));
        let Some(first_content) = contents.find(|content| !content.is_empty()) else { return true };
        let has_salutation = first_content.ends_with([',', '，']);
        let has_signature =
            lines.last().is_some_and(|last| !last.content.slice_text(self.text).ends_with(SENTENCE_PUNCTUATION));
        has_salutation
            && !(has_signature
                || closing_line.follows_rule
                || ends_with_assistance_offer(closing_line.content.slice_text(self.text)))
    }

    /// Returns a continuation line of `field` that is equally plausible as surrounding text.
    fn find_ambiguous_line(&self, field: &TextField, boundary: Boundary) -> Option<Line> {
        let lines = &field.continuation_lines;
        let (first, last) = (*lines.first()?, *lines.last()?);
        let value = field.pair.value.slice_text(self.text);
        let is_address = !value.contains(' ') && (value.contains('@') || value.contains("://"));
        if is_address && !self.is_long_text_field(field.pair) {
            return Some(first);
        }
        if boundary != Boundary::End {
            return None;
        }
        // The first line under a heading is the value, and may follow an underline.
        let lines = &lines[usize::from(field.is_section)..];
        if let Some(&second) = lines.first().filter(|second| field.is_section && second.follows_blank)
            && !self.is_long_text_field(Pair { value: first.content, ..field.pair })
            && !first.is_bullet()
            && !first.toggles_fence(self.text)
        {
            return Some(second);
        }
        let must_continue = value.is_empty() || value.ends_with(CONTINUING_PUNCTUATION);
        let is_separate_paragraph = first.follows_blank && first.indent <= field.line.indent && !must_continue;
        if is_separate_paragraph && (field.line.is_bullet() || !self.is_long_text_field(field.pair)) {
            return Some(first);
        }
        let is_closing_remark = last.follows_blank && ends_with_assistance_offer(last.content.slice_text(self.text));
        lines.iter().copied().rfind(|line| line.follows_rule).or(is_closing_remark.then_some(last))
    }
}

/// Returns whether `value` is running text, and not a name or a short phrase.
fn is_sentence(value: &str) -> bool {
    let word_count = value.split_whitespace().take(MIN_SENTENCE_WORD_COUNT).count();
    word_count == MIN_SENTENCE_WORD_COUNT
        || value.ends_with(SENTENCE_PUNCTUATION)
            && (!value.ends_with('.') || word_count > MAX_ABBREVIATED_NAME_WORD_COUNT)
}
