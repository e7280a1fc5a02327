//! Detects a value that the input contains but does not assert: it is in a question, a draft, a quotation or a program.

use crate::byte_search::get_last_line;
use crate::cost::text_threshold::{MAX_ATTRIBUTION_GAP_WORD_COUNT, MAX_INTRODUCTION_BYTES};
use crate::search::{Candidate, Search, get_introduction};
use crate::span::Span;
use crate::text::classify::{Cues, classify_text, find_text_after_cue};
use crate::text::closing::is_closing_line;
use crate::text::vocabulary::FILLER_WORDS;
use crate::text::{begins_sentence, find_sentence_end, is_clause_end, is_unspaced_letter, iter_words};

/// The cues by which the rest of a sentence objects to the value that it quotes.
const DISAGREEMENT_CUES: Cues =
    Cues::CAVEAT.union(Cues::NEGATION).union(Cues::MISTAKE).union(Cues::REFUSAL).union(Cues::INABILITY);

impl Search<'_> {
    /// Returns whether the input states `candidate` as its answer. `surrounding` is the text before and after it.
    pub(super) fn is_asserted(&self, candidate: &Candidate, surrounding: [Span; 2]) -> bool {
        let [before, after] = surrounding.map(|span| span.slice_text(self.context.input));
        if before.trim_ascii().is_empty() && after.trim_ascii().is_empty() {
            return true;
        }
        // The quote that closes a quotation of the value is read as the start of another candidate.
        let rest = &self.context.input[candidate.span.end()..];
        let after = if rest.starts_with('"') { rest } else { after };
        let introduction = get_introduction(before);
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_INTRODUCTION_BYTES))..];
        let after = &after[..after.floor_char_boundary(MAX_INTRODUCTION_BYTES)];
        let prefix = get_last_line(before);
        let ends_sentence = candidate.is_fenced || after.starts_with("</") || begins_sentence(prefix, after);
        let suffix = if ends_sentence { "" } else { &after[..find_sentence_end(after)] };
        let cues = self.cue_cache.classify_text(introduction);
        let text = ValueText { before, after, introduction, cues, prefix, suffix };
        // The policy for a scalar in a sentence has its own rule for questions.
        let is_question = !candidate.is_undelimited && text.is_question();
        let is_draft = text.is_tentative() && !self.context.schema.is_known_key(introduction.trim_end_matches(':'));
        !(is_question
            || is_draft
            || text.is_attributed()
            || text.is_commented_quotation()
            || text.is_in_program(candidate.is_fenced))
    }
}

/// The text around a value.
struct ValueText<'a> {
    before: &'a str,
    after: &'a str,
    /// The last sentence of `before`, and its cues.
    introduction: &'a str,
    cues: Cues,
    /// The part of the value's first line that precedes it.
    prefix: &'a str,
    /// The start of `after` that continues the value's sentence.
    suffix: &'a str,
}

impl ValueText<'_> {
    /// Returns whether the value's sentence is a question, and not a statement with an offer appended.
    fn is_question(&self) -> bool {
        self.suffix.ends_with(['?', '？']) && !self.suffix.contains('¿') && {
            let cues = classify_text(self.suffix);
            let is_presented = !self.prefix.trim_end().ends_with(char::is_alphabetic);
            !(cues.contains(Cues::CLOSING) || is_presented && cues.intersects(Cues::OFFER | Cues::ADDITION))
        }
    }

    fn is_tentative(&self) -> bool {
        // A label may be numbered: `Draft 2:`.
        let has_numbered_label = || {
            let label = self.introduction.trim_end_matches([':', '：', '*', ' ']);
            label
                .strip_suffix(|c: char| c.is_ascii_digit())
                .is_some_and(|name| classify_text(name).contains(Cues::TENTATIVE))
        };
        self.cues.contains(Cues::TENTATIVE) && !self.cues.contains(Cues::CONTRAST) || has_numbered_label()
    }

    /// Returns whether the value's sentence reports it as someone else's statement: `You sent {…}, but`.
    fn is_attributed(&self) -> bool {
        let has_suffix = self.suffix.contains(char::is_alphabetic);
        if !has_suffix && !self.cues.contains(Cues::ATTRIBUTION) {
            return false;
        }
        let suffix_cues = classify_text(self.suffix);
        let has_disagreement = suffix_cues.intersects(DISAGREEMENT_CUES);
        // In `You sent a name, so the record is {…}` the value is the model's own.
        let find_reported_text = |cue| {
            let text = self.cues.contains(cue).then(|| find_text_after_cue(self.introduction, cue))??;
            (!classify_text(text).contains(Cues::CONTRAST)).then_some(text)
        };
        if let Some(text) = find_reported_text(Cues::ATTRIBUTION) {
            let word_count = iter_words(text).count() + text.matches(is_unspaced_letter).count() / 2;
            return has_disagreement || word_count <= MAX_ATTRIBUTION_GAP_WORD_COUNT && !text.contains(is_clause_end);
        }
        let is_presented = self.cues.contains(Cues::PRESENTATION) && self.introduction.ends_with([':', '：']);
        suffix_cues.contains(Cues::ATTRIBUTION)
            && self.suffix.trim_start_matches([' ', '`']).starts_with(char::is_alphabetic)
            || has_disagreement
                && !is_presented
                && find_reported_text(Cues::QUOTATION).is_some_and(|text| !text.contains(is_clause_end))
    }

    /// Returns whether the value is in a block quotation that is followed by a comment, and not presented as a result.
    fn is_commented_quotation(&self) -> bool {
        let is_comment =
            |line: &str| !line.starts_with(['>', '<']) && line.contains(char::is_alphabetic) && !is_closing_line(line);
        let is_presented = || {
            !self.cues.intersects(Cues::QUOTATION | Cues::ATTRIBUTION)
                && (self.cues.contains(Cues::PRESENTATION)
                    || self.introduction.strip_suffix(':').is_some_and(|label| FILLER_WORDS.is_suffix_of(label)))
        };
        self.prefix.trim_start().starts_with('>')
            && self.after.lines().skip(1).map(str::trim).any(is_comment)
            && !is_presented()
    }

    /// Returns whether the value is an operand in a program, which a lone assignment is not.
    fn is_in_program(&self, is_fenced: bool) -> bool {
        let code = self.prefix.trim();
        let unquoted_code = code.trim_end_matches(['\'', '"', ' ']);
        let lines_after = self.after.lines().map(str::trim);
        if !is_fenced {
            // Without a fence, the evidence is a call on the next line that uses the variable.
            let Some(variable) = code.strip_suffix('=').and_then(|target| iter_words(target).next_back()) else {
                return false;
            };
            return lines_after.skip(1).find(|line| !line.is_empty()).is_some_and(|line| {
                line.trim_end_matches(';').ends_with(')')
                    && line.split_once('(').is_some_and(|(callee, arguments)| {
                        !callee.ends_with(' ') && iter_words(arguments).any(|word| word == variable)
                    })
            });
        }
        let is_shell_argument = unquoted_code.len() < code.len()
            && unquoted_code.rsplit(' ').next().is_some_and(|option| option.starts_with('-'));
        if is_shell_argument || unquoted_code.ends_with(['=', ',']) && code.contains('(') {
            return true;
        }
        if !(unquoted_code.ends_with(['=', '(']) || code == "return") {
            return false;
        }
        let is_statement = |line: &str| line.contains(char::is_alphabetic) && !line.starts_with(['#', '/', '*', '<']);
        let is_inside_fence = |line: &&str| !line.contains("```") && !line.starts_with("~~~");
        let lines_before = self.before.rsplit('\n').map(str::trim).take_while(is_inside_fence).skip(1);
        lines_before.chain(lines_after.take_while(is_inside_fence)).any(is_statement)
    }
}
