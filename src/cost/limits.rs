//! The limits and thresholds that change a result, grouped by the stage that applies them.

/// Limits of the schema compiler, of pattern matching and of alias probes.
pub(crate) mod schema_limit {
    /// Splitting unions can multiply nodes. Beyond this count, only the validator checks the remaining subschemas.
    pub(crate) const MAX_NODE_COUNT: usize = 100_000;
    /// The maximum sum, over the unions with `x-sapwood-exclusive-keys`, of their records times their distinct keys.
    pub(crate) const MAX_EXCLUDED_KEY_COUNT: usize = 1 << 20;
    /// The maximum length of a chain of `$ref` and `allOf`.
    pub(crate) const MAX_REFERENCE_DEPTH: usize = 128;
    /// The maximum number of `oneOf` branches that are compared pairwise to prove mutual exclusion.
    pub(crate) const MAX_PAIRWISE_BRANCH_COUNT: usize = 256;
    /// A pattern with look-around has a step limit that scales with the string length. Others run in linear time.
    pub(crate) const PATTERN_STEPS_PER_BYTE: usize = 64;
    /// The step limit of the first tier. Each further tier doubles it.
    pub(crate) const MIN_PATTERN_STEP_LIMIT: usize = 1024;
    pub(crate) const PATTERN_TIER_COUNT: usize = 10;
    /// The validator's backtrack limit, which is the same for all strings.
    #[cfg(feature = "jsonschema")]
    pub(crate) const VALIDATOR_BACKTRACK_LIMIT: usize = 10_000;
    /// The size limits of a sample document that probes the target type for an alias.
    pub(crate) const MAX_SAMPLE_DEPTH: usize = 12;
    pub(crate) const MAX_SAMPLE_ELEMENT_COUNT: usize = 64;
    pub(crate) const MAX_SAMPLE_STRING_BYTES: usize = 256;
}

/// Limits of the lexer's lookahead and of its backslash heuristics.
pub(crate) mod lexer_limit {
    /// The maximum lookahead of one decision. This bound keeps parsing linear in the input length.
    pub(crate) const MAX_LOOKAHEAD_BYTES: usize = 512;
    /// The maximum distance before a relation such as `\ne` at which the fast path searches for the `$` of a math span.
    pub(crate) const MAX_DOLLAR_DISTANCE_BYTES: usize = 64;
    /// The maximum length of an unescaped Windows path.
    pub(crate) const MAX_PATH_BYTES: usize = 1024;
    /// The maximum length of a path component after its first space.
    pub(crate) const MAX_SPACED_NAME_BYTES: usize = 40;
    /// The maximum number of spaces in an unquoted path component that has a lower-case word.
    pub(crate) const MAX_LOWERCASE_NAME_SPACE_COUNT: usize = 2;
    /// The number of bytes at each end of the input that are examined for UTF-16 and UTF-32.
    pub(crate) const ENCODING_SAMPLE_BYTES: usize = 256;
    /// This many runs of NUL bytes identify those encodings in a sample of any length.
    pub(crate) const SUFFICIENT_NUL_RUN_COUNT: usize = 4;
    /// An escaped opening quote, including its backslashes, has at most this many bytes.
    pub(crate) const QUOTE_ESCAPE_WINDOW_BYTES: usize = 8;
}

/// The limits within which the scanner and the call reader recognize markup and calls.
pub(crate) mod scan_limit {
    /// The maximum length of a tag, including its attributes.
    pub(crate) const MAX_TAG_BYTES: usize = 200;
    /// The maximum length of a run of one bracket: `<<<name>>>`.
    pub(crate) const MAX_BRACKET_REPETITION_COUNT: usize = 3;
    /// With more words after the name, text in brackets is a sentence and not a tag.
    pub(crate) const MAX_TAG_WORD_COUNT: usize = 2;
    /// The maximum number of consecutive tags that only enclose an argument, or that separate its key and value.
    pub(crate) const MAX_WRAPPER_TAG_COUNT: usize = 4;
    /// The maximum number of separators in a tag's name on each side of a tool name or a key.
    pub(crate) const MAX_AFFIX_WORD_COUNT: usize = 4;
    /// The maximum number of open tags around an argument's value.
    pub(crate) const MAX_ENCLOSING_TAG_COUNT: usize = 32;
    /// The maximum length of unrelated text between a marked tool name and its arguments.
    pub(crate) const MAX_HEADER_NOISE_BYTES: usize = 64;
    /// The maximum length of a marker's name or of a label.
    pub(crate) const MAX_MARKER_NAME_BYTES: usize = 32;
    /// The maximum length of a reasoning marker, without its attributes and closing bracket.
    pub(crate) const MAX_REASONING_MARKER_BYTES: usize = 48;
    /// The maximum number of markers in all user dialects of a parser. Each has at most `MAX_REASONING_MARKER_BYTES`.
    pub(crate) const MAX_USER_MARKER_COUNT: usize = 256;
    /// The maximum length of a word that is concatenated to the front of a tool name.
    pub(crate) const MAX_NAME_PREFIX_BYTES: usize = 24;
    /// The length of indentation and bullets after which a call counts as beginning its line.
    pub(crate) const MAX_LINE_MARKUP_BYTES: usize = 64;
    /// The maximum number of consecutive closing tags that an argument's value can quote.
    pub(crate) const MAX_QUOTED_CLOSING_TAG_COUNT: usize = 4;
    /// The maximum nesting depth of envelopes.
    pub(crate) const MAX_ENVELOPE_DEPTH: usize = 8;
    /// The number of leading nodes that are searched for an envelope key or a tool name.
    pub(crate) const ENVELOPE_KEY_NODE_COUNT: usize = 16;
    /// The number of leading nodes that are searched for the key of an array of calls.
    pub(crate) const CALL_ARRAY_KEY_NODE_COUNT: usize = 8;
    /// The maximum node count of truncated JSON that may become a call although it has no envelope key.
    pub(crate) const MAX_UNDECIDED_NODE_COUNT: u32 = 3;
    /// Bounds memory: beyond this count, each candidate requires the following number of bytes of input.
    pub(crate) const BASE_CANDIDATE_COUNT: usize = 4096;
    pub(crate) const BYTES_PER_VALUE_CANDIDATE: usize = 8;
    pub(crate) const BYTES_PER_CALL_CANDIDATE: usize = 32;

    /// Returns the number of bytes of rejected candidates that may be rescanned for nested candidates.
    pub(crate) fn get_rescan_budget(input_length: usize) -> usize {
        4 * input_length + 1024
    }
}

/// Limits of the readers of XML, sections and tables.
pub(crate) mod notation_limit {
    /// The maximum length of the attributes of an XML tag.
    pub(crate) const MAX_XML_TAG_BYTES: usize = 4096;
    /// The number of consecutive tags that are searched for a declared field.
    pub(crate) const MAX_INSPECTED_TAG_COUNT: usize = 16;
}

/// Limits of the syntax repairs, and of the reader of `key: value` lines.
pub(crate) mod reader_limit {
    /// The maximum distance from a reasoning marker to the quotes of the YAML scalar or CSV cell that contains it.
    pub(crate) const MAX_QUOTED_LINE_BYTES: usize = 256;
    /// The maximum length of the class name in a constructor call, with its modules.
    pub(crate) const MAX_CLASS_NAME_BYTES: usize = 64;
    /// The maximum length of an unquoted key.
    pub(crate) const MAX_UNQUOTED_KEY_BYTES: usize = 80;
    /// A template that was escaped twice has `{{{{`.
    pub(crate) const MAX_EXTRA_BRACE_COUNT: u8 = 3;
    /// The maximum length of the label after the fence that opens a string.
    pub(crate) const MAX_INFO_STRING_BYTES: usize = 128;
    /// The maximum number of whitespace bytes that are removed before the fence that closes a string.
    pub(crate) const MAX_FENCE_PADDING_BYTES: usize = 200;
    /// The number of final bytes of the input that may hold an incomplete closing quote of several characters.
    pub(crate) const CLOSING_QUOTE_WINDOW_BYTES: usize = 16;
    /// The number of characters before a quote that are searched for a curly quote that it closes.
    pub(crate) const MAX_CURLY_QUOTATION_LENGTH: usize = 200;
    /// The number of bytes before a closing delimiter that are searched for an earlier occurrence of the next key.
    pub(crate) const KEY_LOOKBEHIND_BYTES: usize = 4096;
    /// The maximum length of the label of a line, or of a heading.
    pub(crate) const MAX_LABEL_LENGTH: usize = 60;
    /// A label with more words is not a key.
    pub(crate) const MAX_LABEL_WORD_COUNT: usize = 5;
    /// The maximum nesting depth that is read from indentation.
    pub(crate) const MAX_INDENTATION_DEPTH: usize = 32;
    /// The number of consecutive `key: value` lines that are searched for a declared key.
    pub(crate) const MAX_INSPECTED_LINE_COUNT: usize = 8;
    /// A value with this many words is a sentence, whatever its punctuation.
    pub(crate) const MIN_SENTENCE_WORD_COUNT: usize = 10;
    /// A value with at most this many words may end in the period of an abbreviation.
    pub(crate) const MAX_ABBREVIATED_NAME_WORD_COUNT: usize = 2;
}

/// Limits of the aligner and of its coercions.
pub(crate) mod align_limit {
    /// Alignment of a value stops at this many validation errors, which is more than are ever reported.
    pub(crate) const MAX_ERROR_COUNT: usize = 1000;
    /// Once this many times the tape has been replayed, the rest waits for the root to close. That keeps the work linear.
    pub(crate) const MAX_REPLAY_FACTOR: usize = 4;
    /// The maximum length of a number with its unit.
    pub(crate) const MAX_QUANTITY_BYTES: usize = 200;
    /// The maximum length of an enum value together with its explanation.
    pub(crate) const MAX_EXPLANATION_BYTES: usize = 600;
    /// The maximum length of a null placeholder or a boolean word.
    pub(crate) const MAX_KEYWORD_BYTES: usize = 24;
    /// The elements of an array repeat their keys, so the results for this many keys are cached.
    pub(crate) const MAX_CACHED_KEY_COUNT: usize = 64;
    /// An integer this long may be a string such as a postal code; a shorter one is a count.
    pub(crate) const MIN_IDENTIFIER_DIGITS: usize = 5;
    /// The maximum number of words in an enum value that is mentioned in a phrase.
    pub(crate) const MAX_MENTION_WORD_COUNT: usize = 5;
    /// The maximum number of times that one value is wrapped in an array or object.
    pub(crate) const MAX_WRAP_COUNT: u8 = 2;
    /// The maximum number of nested wrappers that are searched for a declared key.
    pub(crate) const MAX_WRAPPER_DEPTH: usize = 4;
    /// A longer run of digits and separators is not one number.
    pub(crate) const MAX_NUMERAL_BYTES: usize = 64;
    /// The maximum distance from a number at which a currency is searched for, on either side.
    pub(crate) const MAX_CURRENCY_BYTES: usize = 12;
    /// The number of an object's keys that are compared exactly with the discriminating keys of a union.
    pub(crate) const MAX_EXACT_DISCRIMINATING_KEY_COUNT: usize = 16;
    /// The number of an object's keys that are inspected again if none of them matches exactly.
    pub(crate) const MAX_INEXACT_DISCRIMINATING_KEY_COUNT: usize = 4;
    /// The recursion depth of the aligner is limited to this multiple of `max_depth`.
    pub(crate) const RECURSION_DEPTH_FACTOR: usize = 2;
    /// The recursion depth that is added for JSON that is encoded in a string.
    pub(crate) const ENCODED_JSON_RECURSION_DEPTH: usize = 4;
    /// A string is a delimited sequence if each of its parts has at most this many words.
    pub(crate) const MAX_DELIMITED_ELEMENT_WORD_COUNT: usize = 2;
    /// In an object of any schema, an incomplete string may be a key while it is shorter than this.
    pub(crate) const KEY_PREFIX_WINDOW_BYTES: usize = 32;
    /// A longer result of arithmetic may have digits beyond the precision of `f64`.
    pub(crate) const MAX_ARITHMETIC_RESULT_BYTES: usize = 15;
    /// The maximum number of opening parentheses in an arithmetic expression.
    pub(crate) const MAX_PARENTHESIS_COUNT: usize = 16;
    /// The minimum length of an abbreviated month or weekday.
    pub(crate) const MIN_DATE_ABBREVIATION_BYTES: usize = 3;
}

/// Limits of the beam search.
pub(crate) mod beam_limit {
    /// The maximum number of active hypotheses.
    pub(crate) const BEAM_WIDTH: usize = 12;
    /// The maximum cost of an active hypothesis above the best one.
    pub(crate) const BEAM_THRESHOLD: u32 = 12;
    /// The maximum number of tied hypotheses that are kept for full alignment.
    pub(crate) const MAX_TIE_COUNT: usize = 4;
    /// The maximum number of consecutive key-value pairs that a hypothesis may consume into a string.
    pub(crate) const MAX_CONSUMED_KEY_COUNT: u32 = 3;
}

/// Thresholds for interpreting natural-language text: around a value or a call, in a comment, or in a name.
pub(crate) mod text_threshold {
    /// The number of bytes before a candidate that are inspected.
    pub(crate) const VALUE_CONTEXT_BYTES: usize = 64;
    /// The length of the text on each side of a constructor call that is searched for another one.
    pub(crate) const CONSTRUCTOR_CONTEXT_BYTES: usize = 4096;
    /// The number of bytes inspected on each side of a call.
    pub(crate) const CALL_CONTEXT_BYTES: usize = 400;
    /// The number of bytes before an example that are searched for a refusal.
    pub(crate) const MAX_REFUSAL_BYTES: usize = 1000;
    /// The number of bytes of the sentence that introduces a candidate that are inspected.
    pub(crate) const MAX_INTRODUCTION_BYTES: usize = 200;
    /// The maximum length of the text between two citations of one enumeration, such as `, and `.
    pub(crate) const MAX_CITATION_GAP_BYTES: usize = 8;
    /// The maximum number of candidates that an `ambiguous` error lists.
    pub(crate) const MAX_LISTED_CANDIDATE_COUNT: usize = 8;
    /// With more words between "You sent" and a value, the value may be the model's own.
    pub(crate) const MAX_ATTRIBUTION_GAP_WORD_COUNT: usize = 3;
    /// A correction begins within this many bytes after the value, and its sentence is at most this long.
    pub(crate) const MAX_CORRECTION_BYTES: usize = 400;
    /// The number of assertions in a correction that are checked for a new number.
    pub(crate) const MAX_ASSERTION_COUNT: usize = 4;
    /// A longer sentence that opens with a progressive verb may have that verb as its subject.
    pub(crate) const MAX_PROGRESSIVE_WORD_COUNT: usize = 7;
    /// A longer sentence that opens with "And" or "Then" does not extend a commitment to the next call.
    pub(crate) const MAX_CONTINUATION_WORD_COUNT: usize = 5;
    /// In longer text, a single mention of a scalar is not sufficient evidence of the result.
    pub(crate) const MAX_SCALAR_TEXT_BYTES: usize = 4096;
    /// The maximum number of boxes, tags and labels that mark an answer in one input.
    pub(crate) const MAX_ANSWER_MARKER_COUNT: usize = 1024;
    /// The maximum number of words before the noun of a label: `So, my final` answer.
    pub(crate) const MAX_LABEL_PREFIX_WORD_COUNT: usize = 4;
    /// The number of mentions of a boolean that are compared.
    pub(crate) const MAX_BOOLEAN_MENTION_COUNT: usize = 16;
    /// The maximum number of words in a date.
    pub(crate) const MAX_DATE_WORD_COUNT: usize = 8;
    /// A longer line is assumed to have content, and is not a closing remark.
    pub(crate) const MAX_CLOSING_LINE_BYTES: usize = 400;
    /// The maximum number of closing fences and tags at the end of a string field.
    pub(crate) const MAX_CLOSING_MARKER_COUNT: usize = 8;
    /// A longer text is an explanation, not a note on omitted elements.
    pub(crate) const MAX_NOTE_BYTES: usize = 160;
    /// A longer sentence may have a count or a final ellipsis for other reasons than an omission.
    pub(crate) const MAX_NOTE_WORD_COUNT: usize = 6;
    /// A word that refers to further elements is among this many first words of a note.
    pub(crate) const NOTE_PREFIX_WORD_COUNT: usize = 3;
    /// A longer label is a sentence, not a key.
    pub(crate) const MAX_KEY_BYTES: usize = 64;
    /// The number of an object's keys that are inspected to tell data from text or from a schema.
    pub(crate) const MAX_INSPECTED_KEY_COUNT: usize = 8;
    /// A template is recognizable from its first fields, so only this many nodes are inspected.
    pub(crate) const MAX_INSPECTED_NODE_COUNT: usize = 32;
    /// A longer value is not a type name such as `int or null`.
    pub(crate) const MAX_TYPE_NAME_BYTES: usize = 23;
    /// A shorter word has no typo, and is not similar to another word.
    pub(crate) const MIN_SHORT_WORD_LENGTH: usize = 4;
    /// A word with at least this many letters may have a typo in any name.
    pub(crate) const MIN_LONG_WORD_LENGTH: usize = 6;
    /// In a name with at least this many letters, shorter words and a word's ends may have a typo too.
    pub(crate) const MIN_LONG_NAME_LENGTH: usize = 8;
    /// A typo is unambiguous only if every other name is at least this many edits away.
    pub(crate) const MIN_OTHER_NAME_DISTANCE: usize = 3;
    /// Larger tables are not searched for typos: they have too many near neighbours, and the search is too slow.
    pub(crate) const MAX_TYPO_SEARCH_NAME_COUNT: usize = 2048;
    /// Longer names are matched only exactly, which bounds the cost per name.
    pub(crate) const MAX_NAME_BYTES: usize = 256;
    /// A shorter word that ends in `s` is not a plural.
    pub(crate) const MIN_PLURAL_BYTES: usize = 3;
}

/// Limits on what a stream withholds, inspects and parses again.
pub(crate) mod stream_limit {
    /// The maximum number of whitespace bytes around a value that a stream inspects.
    pub(crate) const MAX_PADDING_BYTES: usize = 64;
    /// While at most this many bytes are pending, every chunk is parsed.
    pub(crate) const MAX_EAGER_PENDING_BYTES: usize = 128;
    /// Longer pending input is parsed again when it has grown by its length divided by this.
    pub(crate) const REPARSE_INTERVAL_DIVISOR: usize = 8;
    /// Native arguments are compared with `{}` while they are shorter than this.
    pub(crate) const EMPTY_ARGUMENTS_WINDOW_BYTES: usize = 8;
    /// The maximum number of bytes between a string and the next key that are withheld.
    pub(crate) const MAX_SEPARATOR_BYTES: usize = 24;
    /// The maximum number of resets before `finish`.
    pub(crate) const MAX_RESET_COUNT: usize = 3;
    /// A value that follows fewer bytes than this, all whitespace, is not tested for being a template.
    pub(crate) const LEADING_SPACE_WINDOW_BYTES: usize = 8;
    /// The number of final bytes of pending input that determine whether the next chunk must be parsed.
    pub(crate) const MAX_PENDING_SCAN_BYTES: usize = 64;
    /// A chunk of at most this many bytes is copied and classified in one loop.
    pub(crate) const MAX_SHORT_CHUNK_BYTES: usize = 16;
    /// The initial capacities of the tapes, the text buffers and the JSON Pointer. A short value needs no reallocation.
    pub(crate) const INITIAL_ITEM_COUNT: usize = 64;
    pub(crate) const INITIAL_TEXT_BYTES: usize = 512;
    pub(crate) const INITIAL_POINTER_BYTES: usize = 64;
}

/// The fuel budget of one parse, and the fuel that each operation consumes.
pub(crate) mod fuel {
    /// The number of bytes of a discarded call candidate, which are read again, for each step.
    pub(crate) const REREAD_BYTES_PER_STEP: usize = 4;
    /// The number of bytes that are searched for the label after unquoted arguments, for each step.
    pub(crate) const LABEL_SEARCH_BYTES_PER_STEP: usize = 32;
    /// The number of bytes that are searched past the closing tag of an argument, for each step.
    pub(crate) const TAG_SEARCH_BYTES_PER_STEP: usize = 8;
    /// The number of bytes of a value that the aligner copies or compares, for each step.
    pub(crate) const VALUE_BYTES_PER_STEP: usize = 16;

    /// Returns the number of steps that one parse may consume.
    #[inline]
    pub(crate) fn get_budget(input_length: usize, max_branch_count: usize) -> usize {
        (input_length + 8192).saturating_mul(24 + max_branch_count)
    }

    /// Returns the steps for advancing a hypothesis at `depth` by `byte_count` bytes.
    #[inline]
    pub(crate) fn get_hypothesis_steps(depth: usize, byte_count: usize) -> usize {
        2 + depth / 8 + byte_count / 8
    }

    /// Returns the steps for comparing a text of `byte_count` bytes with `name_count` names by edit distance.
    #[inline]
    pub(crate) fn get_typo_search_steps(name_count: usize, byte_count: usize) -> usize {
        name_count.saturating_sub(32) * (2 + byte_count / 16)
    }

    /// Returns the steps for comparing a key with `field_count` fields. The first 128 are free, so that typical input
    /// never exhausts the budget.
    #[inline]
    pub(crate) fn get_similarity_search_steps(field_count: usize) -> usize {
        field_count.saturating_sub(128) / 8
    }

    /// Returns the steps for a stream to rescan `byte_count` bytes of a rejected value candidate.
    #[inline]
    pub(crate) fn get_value_rescan_steps(byte_count: usize) -> usize {
        256 + 8 * byte_count
    }

    /// Returns the steps for a stream to rescan `byte_count` bytes of a rejected call candidate.
    #[inline]
    pub(crate) fn get_call_rescan_steps(byte_count: usize) -> usize {
        1024 + 4 * byte_count
    }
}
