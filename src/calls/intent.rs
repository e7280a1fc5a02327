//! Derives the position of a group of call candidates from the structure of the input, and applies the policy to it.

use super::collector::{CallCandidate, Notation, create_nameless_call};
use super::enclosure::Surroundings;
use crate::cost::text_threshold::CALL_CONTEXT_BYTES;
use crate::options::CallPolicy;
use crate::scan::{CallContext, begins_line};
use crate::search::Candidate;
use crate::select::calls::{CallPosition, CallText, Decision, Enclosure, Prominence, Replacement};
use crate::span::Span;
use crate::syntax::tape::Node;

/// The classification of a group of calls.
#[derive(Clone, Copy, Debug)]
pub(super) struct Intent {
    pub(super) prominence: Prominence,
    pub(super) enclosure: Enclosure,
    pub(super) decision: Decision,
    /// A fence or a code span shows marked calls as an example.
    pub(super) is_sample: bool,
}

/// Consecutive calls with at most a conjunction between them, and the surrounding text.
pub(super) struct CallGroup<'a> {
    pub(super) text: &'a str,
    pub(super) nodes: &'a [Node],
    /// At least one call.
    pub(super) calls: &'a [CallCandidate],
    pub(super) surrounding: CallText<'a>,
}

impl CallGroup<'_> {
    /// Classifies the group, which follows the group `previous`. `has_earlier_call` is as in [`CallPosition`].
    pub(super) fn classify_intent(
        &self,
        policy: CallPolicy,
        previous: Option<Intent>,
        has_earlier_call: bool,
    ) -> Intent {
        let CallText { gap, after, .. } = self.surrounding;
        let first = &self.calls[0];
        let has_markers = self.calls.iter().any(|call| call.context.is_marked);
        let is_entire_input = previous.is_none() && gap.trim().is_empty() && after.trim().is_empty();
        let surroundings = self.get_surroundings(has_markers);
        if let Some(sample) =
            previous.filter(|previous| previous.is_sample && self.continues_enclosure(previous.enclosure))
        {
            return sample;
        }
        let is_expression = !has_markers && first.notation == Notation::Python && !first.context.is_in_array;
        let mut enclosure = match previous.map(|intent| intent.enclosure) {
            // A program continues to the end of its fence.
            Some(enclosure @ (Enclosure::Program | Enclosure::Block))
                if surroundings.is_fenced
                    && !self.has_fence_before()
                    && surroundings.classify(has_markers, is_expression) == Enclosure::Fence =>
            {
                enclosure
            }

            _ => surroundings.classify(has_markers, is_expression),
        };
        if matches!(enclosure, Enclosure::None | Enclosure::Fence) && is_expression && self.has_other_statement() {
            enclosure = Enclosure::Program;
        } else if is_entire_input && has_markers && matches!(enclosure, Enclosure::Fence | Enclosure::Quotation) {
            enclosure = Enclosure::None;
        }
        // A fence that opens the input is the format of the whole response, as ReAct prompts request.
        let is_in_leading_fence = || {
            has_markers
                && previous.is_none()
                && gap.trim_start().strip_prefix("```").is_some_and(|rest| !rest.contains("```"))
        };
        let is_quoted = || match enclosure {
            Enclosure::Fence
                if self.text.trim_start().starts_with("```") && !gap.contains("\n```") && previous.is_none() =>
            {
                ["```html", "```jsx", "```tsx", "```vue"].iter().any(|fence| self.text.trim_start().starts_with(fence))
            }
            _ => enclosure != Enclosure::None,
        };
        let prominence = match enclosure {
            // A code span or a sample may contain any markup.
            _ if self.calls.iter().all(|call| call.notation == Notation::Unreadable) && is_quoted() => None,
            Enclosure::None | Enclosure::Fence if has_markers => Some(Prominence::Marked),
            _ => self.classify_prominence(has_markers, is_entire_input, has_earlier_call),
        };
        let is_sample = has_markers
            && matches!(enclosure, Enclosure::Fence | Enclosure::Quotation)
            && self.surrounding.has_example_cue();
        let Some(prominence) = prominence else {
            return Intent { prominence: Prominence::Inline, enclosure, decision: Decision::Text, is_sample };
        };
        let is_leading = || {
            is_in_leading_fence()
            // The envelope of a provider's API states that the calls are made.
            || !surroundings.is_fenced && surroundings.opening_markup.contains("\"tool_calls\"")
            || self.surrounding.is_gap_short() && !surroundings.has_text_before() && !(is_expression && surroundings.has_fenced_text_after())
        };
        let position = CallPosition {
            prominence,
            enclosure,
            has_markers,
            is_leading: &is_leading,
            previous: previous.map(|intent| intent.decision),
            has_earlier_call,
        };
        // A sentence that continues after an unknown element may be about that element.
        let is_in_sentence = first.context.is_inferred
            && after.trim_start_matches(' ').starts_with(char::is_lowercase)
            && !surroundings.closing_markup.contains('\n');
        // A word in brackets may be a label, unless a closing tag follows: `[previous] {…}`.
        let is_labelled = first.context.is_inferred
            && !has_markers
            && surroundings.opening_markup.trim_end().ends_with(']')
            && surroundings.closing_markup.trim().is_empty()
            && !self.surrounding.has_commitment()
            && policy == CallPolicy::Auto;
        let max_decision = if is_in_sentence || is_labelled { Decision::Ambiguous } else { Decision::Selected };
        let decision = self.surrounding.decide(position, policy).min(max_decision);
        Intent { prominence, enclosure, decision, is_sample: is_sample && decision == Decision::Text }
    }

    fn get_surroundings(&self, has_markers: bool) -> Surroundings<'_> {
        let (first, last) = (&self.calls[0], &self.calls[self.calls.len() - 1]);
        let closing_markup = &self.text[last.span.end()..last.extent.end()];
        Surroundings {
            before: self.surrounding.before,
            after: self.surrounding.after,
            opening_markup: &self.text[first.extent.start()..first.span.start()],
            closing_markup: &closing_markup[..closing_markup.floor_char_boundary(CALL_CONTEXT_BYTES)],
            is_fenced: if has_markers { first.context.is_marker_fenced } else { first.context.is_fenced },
        }
    }

    /// Returns whether the fence or the code span around the previous group also encloses this one.
    fn continues_enclosure(&self, enclosure: Enclosure) -> bool {
        let (first, gap) = (&self.calls[0], self.surrounding.gap);
        let (text_before, rest) = self.text[..first.span.start()].split_at(first.extent.start() - gap.len());
        let has_delimiter = rest.contains('`') || text_before.trim_end().ends_with('`');
        !has_delimiter
            && if enclosure == Enclosure::Fence {
                first.context.is_marker_fenced
            } else {
                !rest.contains('\n') && text_before.ends_with(|c: char| c != '"' && c != '\'')
            }
    }

    /// Returns whether a fence begins or ends between the previous group and the first call.
    fn has_fence_before(&self) -> bool {
        let first = &self.calls[0];
        let start = first.extent.start() - self.surrounding.gap.len();
        ["```", "~~~"].iter().any(|fence| self.text[start..first.span.start()].contains(fence))
    }

    /// Returns whether the group also calls a function that is not a tool, without keywords: `sleep(5)`.
    fn has_other_statement(&self) -> bool {
        self.calls.iter().any(|call| call.is_source_code(self.text) && !call.span.slice_text(self.text).contains('='))
    }

    /// Returns the prominence of calls that are not marked, or `None` if they are only a name or source code.
    fn classify_prominence(
        &self,
        has_markers: bool,
        is_entire_input: bool,
        has_earlier_call: bool,
    ) -> Option<Prominence> {
        let (first, last) = (&self.calls[0], &self.calls[self.calls.len() - 1]);
        let before = self.text[..first.extent.start()].trim_end_matches([' ', '\t']);
        let starts_line = begins_line(self.text, first.extent.start()) || before.ends_with([':', '=', '：']);
        let rest = self.surrounding.after.trim_start_matches([' ', '\t', '.', '。']);
        let ends_line = rest.is_empty()
            || rest.starts_with(['\n', '\r', '#', '/'])
            || self.text[last.span.end()..last.extent.end()].contains('\n');
        let is_python = first.notation == Notation::Python;
        let has_no_arguments = is_python && self.calls.iter().all(|call| self.nodes[call.arguments.root].size == 0);
        let has_keywords = || self.calls.iter().any(|call| call.arguments.span.slice_text(self.text).contains('='));
        if !has_markers && self.calls.iter().all(|call| call.tool.is_none()) {
            // Any source code contains calls, so a call to an unknown tool must be presented as the result.
            let is_answer = match first.notation {
                _ if has_earlier_call => !is_python && starts_line && ends_line,
                Notation::Python if first.context.is_in_array => {
                    is_entire_input && !first.context.is_fenced || (has_keywords() && starts_line)
                }
                Notation::Python => is_entire_input && !first.context.is_fenced && has_keywords(),
                _ => starts_line && ends_line,
            };
            is_answer.then_some(Prominence::Standalone)
        } else if has_no_arguments && before.ends_with(['-', '*']) && !first.context.is_in_array && !is_entire_input {
            // A bulleted list of the available tools.
            None
        } else if first.context.is_in_array || first.context.is_fenced || (starts_line && ends_line) || is_entire_input
        {
            Some(Prominence::Standalone)
        } else {
            // In a sentence, `search()` is the name of a tool, and `time(s)` may be a word.
            let is_word = || !has_keywords() && !first.name.slice_text(self.text).contains(['_', '.']);
            let is_name = is_python && !has_markers && (has_no_arguments || is_word());
            (!is_name || self.surrounding.has_commitment()).then_some(Prominence::Inline)
        }
    }
}

/// Returns whether `policy` makes the call after `text_before`, unless later text contradicts it.
pub(crate) fn is_presented(
    text: &str,
    text_before: Span,
    call_context: CallContext,
    policy: CallPolicy,
    has_earlier_call: bool,
) -> bool {
    let span = Span::empty_at(call_context.markup_end);
    let call_context = CallContext { is_marked: call_context.is_marked || call_context.follows_token, ..call_context };
    let call = CallCandidate {
        tool: Some(0),
        notation: Notation::Other,
        ..create_nameless_call(span, Candidate::default(), call_context)
    };
    let group = CallGroup { text, nodes: &[], calls: &[call], surrounding: CallText::new(text, text_before, span) };
    let previous = has_earlier_call.then_some(Intent {
        prominence: Prominence::Standalone,
        enclosure: Enclosure::None,
        decision: Decision::Selected,
        is_sample: false,
    });
    let intent = group.classify_intent(policy, previous, has_earlier_call);
    intent.decision == Decision::Selected
        && intent.prominence > Prominence::Inline
        && (!has_earlier_call || group.surrounding.classify_replacement() == Replacement::None)
}
