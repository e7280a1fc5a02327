//! The table of corruption kinds.

/// The part of the output that a corruption affects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// The text around the value.
    Wrapping,
    /// Punctuation, quotes and escapes.
    Syntax,
    /// The notation of the root value.
    Layout,
    /// Type, spelling and structure mismatches that only the schema can resolve.
    Alignment,
    /// Typos and phrases, which require fuzzy repairs to be enabled.
    Fuzzy,
    /// The notation of a tool call.
    Call,
    /// The end of the text.
    Truncation,
}

const LOSSLESS: bool = true;
const LOSSY: bool = false;

macro_rules! corruptions {
    ($($(#[$doc:meta])* $variant:ident $name:literal $stage:ident $is_lossless:ident)*) => {
        /// A kind of error in model output.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Corruption {
            $($(#[$doc])* $variant,)*
        }

        impl Corruption {
            /// All corruption kinds.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the stable `snake_case` name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Returns the part of the output that this corruption affects.
            pub fn stage(self) -> Stage {
                match self { $(Self::$variant => Stage::$stage,)* }
            }

            /// Returns whether the value is always recoverable. If not, a parse error is also acceptable.
            pub fn is_lossless(self) -> bool {
                match self { $(Self::$variant => $is_lossless,)* }
            }
        }
    };
}

corruptions! {
    /// Sentences before or after the value.
    SurroundingText "prose" Wrapping LOSSLESS
    /// A Markdown fence, with any label.
    Fence "fence" Wrapping LOSSLESS
    /// A fence that is never closed.
    OpenFence "open_fence" Wrapping LOSSLESS
    /// XML-like tags around the value.
    Tags "tags" Wrapping LOSSLESS
    /// A chat template's end of turn.
    TemplateTokens "template_tokens" Wrapping LOSSLESS
    /// U+FEFF at the start.
    ByteOrderMark "byte_order_mark" Wrapping LOSSLESS
    /// A reasoning block that contains a draft value.
    Reasoning "reasoning" Wrapping LOSSLESS
    /// A draft value followed by an unmatched `</think>`.
    UnopenedReasoning "unopened_reasoning" Wrapping LOSSLESS
    /// The schema, repeated before the value.
    SchemaEcho "schema_echo" Wrapping LOSSLESS
    /// A template with `...` for each value, before the value.
    TemplateEcho "template_echo" Wrapping LOSSLESS
    /// `//`, `/* */` and `#`.
    Comments "comments" Syntax LOSSLESS
    /// `[1, 2,]`
    TrailingComma "trailing_comma" Syntax LOSSLESS
    /// A space or line break instead of a comma.
    MissingComma "missing_comma" Syntax LOSSLESS
    /// `[1,, 2]`
    DoubledComma "doubled_comma" Syntax LOSSLESS
    /// `{a: 1}`
    UnquotedKeys "unquoted_keys" Syntax LOSSLESS
    /// An unquoted string of alphabetic words.
    UnquotedWords "unquoted_words" Syntax LOSSLESS
    /// An unquoted field value that contains punctuation.
    UnquotedText "unquoted_text" Syntax LOSSY
    /// `'oak'`
    SingleQuotes "single_quotes" Syntax LOSSLESS
    /// `“oak”`
    CurlyQuotes "curly_quotes" Syntax LOSSLESS
    /// Backticks as quotes.
    BackQuotes "back_quotes" Syntax LOSSLESS
    /// `"""oak"""`
    TripleQuotes "triple_quotes" Syntax LOSSLESS
    /// Unescaped quotes inside a string.
    RawQuotes "raw_quotes" Syntax LOSSY
    /// Unescaped line breaks inside a string.
    RawNewlines "raw_newlines" Syntax LOSSLESS
    /// Unescaped backslashes inside a string.
    RawBackslashes "raw_backslashes" Syntax LOSSY
    /// `True`, `False` and `None`.
    PythonConstants "python_constants" Syntax LOSSLESS
    /// `(1, 2)`
    Tuples "tuples" Syntax LOSSLESS
    /// `{1, 2}`
    Sets "sets" Syntax LOSSLESS
    /// `undefined` for `null`.
    Undefined "undefined" Syntax LOSSLESS
    /// `，` and `：` outside strings.
    FullWidth "full_width" Syntax LOSSLESS
    /// `=` for `:`.
    EqualsSign "equals_sign" Syntax LOSSLESS
    /// `]` for `}`, or the reverse.
    WrongClosingDelimiter "wrong_closer" Syntax LOSSY
    /// An extra closing delimiter at the end.
    ExtraClosingDelimiter "surplus_closer" Syntax LOSSLESS
    /// The last closing delimiter omitted before a closing fence.
    MissingClosingDelimiter "missing_closer" Syntax LOSSLESS
    /// `+1`, `.5`, `1_000` and `0xff`.
    NumberSyntax "number_syntax" Syntax LOSSLESS
    /// `"oak " + "shelf"`
    Concatenation "concatenation" Syntax LOSSLESS
    /// A backslash and a line break inside a string.
    LineContinuation "line_continuation" Syntax LOSSLESS
    /// `{{"a": 1}}`
    DoubledBraces "doubled_braces" Syntax LOSSLESS
    /// A duplicate key with the same value.
    RepeatedKey "repeated_key" Syntax LOSSLESS
    /// A comma instead of `}, {` in an array of objects.
    MissingBraces "lost_braces" Syntax LOSSY
    /// `{\"a\": 1}`
    Escaped "escaped" Layout LOSSLESS
    /// JSON encoded as a string, once or twice.
    Encoded "encoded" Layout LOSSLESS
    /// An array of objects as JSON Lines.
    JsonLines "json_lines" Layout LOSSLESS
    /// A flat object as `key: value` lines.
    KeyValueLines "key_value_lines" Layout LOSSLESS
    /// A flat array as Markdown bullets.
    Bullets "bullets" Layout LOSSLESS
    /// `"true"` or `"False"`.
    BooleanAsString "boolean_as_string" Alignment LOSSLESS
    /// `"yes"`, `"no"`, `1` or `0`.
    BooleanAsWord "boolean_as_word" Alignment LOSSLESS
    /// `"42"`
    NumberAsString "number_as_string" Alignment LOSSLESS
    /// `42.0` or `1e3`.
    IntegerAsFloat "integer_as_float" Alignment LOSSLESS
    /// `"1,234"`
    GroupedDigits "grouped_digits" Alignment LOSSLESS
    /// `"42 items"`
    NumberWithNoun "counted_things" Alignment LOSSLESS
    /// `"$1,234.50"` in a field named for a price.
    Currency "currency" Alignment LOSSLESS
    /// `"12,5"` or `"1.234,56"`.
    DecimalComma "decimal_comma" Alignment LOSSLESS
    /// `1/4` or `2*3`.
    Arithmetic "arithmetic" Alignment LOSSLESS
    /// `"12 kg"` in a field named for that unit.
    Unit "unit" Alignment LOSSLESS
    /// `"45%"` where the maximum is 1 or 100.
    Percent "percent" Alignment LOSSLESS
    /// An unquoted `007` or `true` where a string is expected.
    StringAsLiteral "string_as_literal" Alignment LOSSLESS
    /// `"null"`, `"N/A"` or `""` where the schema allows no string.
    NullAsWord "null_as_word" Alignment LOSSLESS
    /// `null` in an optional, non-nullable field.
    NullForAbsent "null_for_absent" Alignment LOSSLESS
    /// A required field omitted because it is null.
    AbsentForNull "absent_for_null" Alignment LOSSLESS
    /// An enum value in another case or with other separators.
    EnumSpelling "enum_spelling" Alignment LOSSLESS
    /// An enum value with one typo.
    EnumTypo "enum_typo" Fuzzy LOSSY
    /// An enum value embedded in a phrase.
    EnumPhrase "enum_phrase" Fuzzy LOSSLESS
    /// A constant, such as a union's discriminator, in another case.
    TagSpelling "tag_spelling" Alignment LOSSLESS
    /// `"March 15, 2024"`, `"2024/03/15"` or `"2024-03-15 14:30:00"`.
    DateFormat "date_format" Alignment LOSSLESS
    /// A single-element array replaced by its element.
    UnwrappedElement "lone_element" Alignment LOSSLESS
    /// `"[1, 2]"`
    ArrayInString "list_in_string" Alignment LOSSLESS
    /// An array wrapped in a single-key object.
    ArrayWrapper "list_wrapper" Alignment LOSSLESS
    /// A key in another case or separator style.
    KeyStyle "key_style" Alignment LOSSLESS
    /// A required key with one typo.
    KeyTypo "key_typo" Fuzzy LOSSY
    /// An object wrapped in a single-element array.
    ObjectInArray "object_in_list" Alignment LOSSLESS
    /// `{"result": …}` around an object.
    ObjectWrapper "object_wrapper" Alignment LOSSLESS
    /// An object replaced by the value of its only required field.
    UnwrappedField "bare_field" Alignment LOSSLESS
    /// A key that `additionalProperties: false` forbids. Not applied to tool calls.
    ExtraKey "extra_key" Alignment LOSSLESS
    /// A tool's name in another case or separator style.
    NameStyle "name_style" Call LOSSLESS
    /// `functions.` or `default_api.` before a name.
    Namespace "namespace" Call LOSSLESS
    /// `\_` for `_` in a name.
    EscapedUnderscore "escaped_underscore" Call LOSSLESS
    /// The arguments as a string of JSON.
    ArgumentsAsString "arguments_as_string" Call LOSSLESS
    /// A Python call's only parameter without its keyword.
    PositionalArgument "positional_argument" Call LOSSLESS
    /// The markers around a call or a call sequence omitted.
    DroppedMarkers "dropped_markers" Call LOSSLESS
    /// A hallucinated tool result, followed by another call.
    HallucinatedResult "made_up_result" Call LOSSLESS
    /// The text ends inside the value.
    Truncation "truncation" Truncation LOSSY
}
