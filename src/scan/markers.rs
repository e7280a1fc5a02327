//! The marker table: the markers of each model family, and their roles.
//!
//! Parsing does not depend on the family. A marker has the same role in every position, and none is required around a
//! call. Case, vertical bars and vendor prefixes are ignored, so `<tool_call>` also matches `<|tool_call|>`,
//! `<minimax:tool_call>` and their closing forms.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use super::dialect::Dialect as UserDialect;
use super::user_markers::UserMarkers;
use crate::cost::scan_limit::MAX_MARKER_NAME_BYTES;
use crate::schema::Names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// Precedes a call.
    CallStart,
    /// May precede a call, but is also an ordinary word.
    PossibleCallStart,
    /// Precedes several calls; its closing form ends the last one.
    Section,
    SectionEnd,
    /// Opens a call, and may contain its name: `<function=name>`, `<invoke name="name">`.
    Call,
    /// Separates a name from its arguments.
    Separator,
    /// Encloses arguments whose tag names are their keys.
    Bracket,
    /// Precedes the call's id.
    Id,
    /// Precedes the name of a channel or a format.
    Header,
    /// Precedes a message body: arguments if the message has a recipient, and text otherwise.
    Message,
    /// Contains an argument's key, and precedes its value.
    Field,
    /// Precede an argument's key and its value, respectively.
    FieldKey,
    FieldValue,
    /// Precedes a tool result, which in model output is always hallucinated.
    Result,
    /// Begins a turn, and precedes the speaker's name.
    Turn,
    /// Like `Turn`, in formats where one response has several messages.
    Speaker,
    UserTurn,
    /// A user turn or a line of ordinary text; `AssistantTurn` is the model's turn after it.
    PossibleUserTurn,
    AssistantTurn,
    EndOfResponse,
    /// Ends the response, unless a token begins another message.
    EndOfMessage,
    /// Ends a call, or has no effect.
    Other,

    // The literals of the following roles are not normalized: they match as they are spelled in the table.
    /// A reasoning block, spelled `opening…closing`, with `…` before each further closing marker. Case is ignored. An
    /// opening marker that begins with a letter counts only at the start of the input.
    Reasoning,
    /// Like `Reasoning`, but the prompt may contain the opening marker, so the closing marker also counts alone.
    PromptReasoning,
    /// Like `Reasoning`, after a server removed the tokens: the opening word is joined to the first sentence.
    StrippedReasoning,
    /// A tag or token whose name contains this word is a reasoning marker.
    ReasoningWord,
    /// Like `ReasoningWord`, for a whole name.
    ReasoningName,
    /// A word after the token that opens the model's own turn or its answer.
    SpeakerName,
    /// Any other word after a `Header` marker: a channel or a format.
    HeaderWord,
    /// A prefix of tag names in a template that adds no line break around a value.
    TagPrefix,
    /// Precedes the opening bracket of every tag.
    TagSigil,
    /// If a call and its argument both have such a tag name, the value is XML rather than raw text.
    XmlTagName,
    /// The recipient of a message that is text.
    TextRecipient,
    /// The word before a `Separator` that precedes the tool name.
    CallType,
    /// A function that only encloses a call.
    Wrapper,
    /// A prefix and a suffix that are not part of a tool name.
    Namespace,
    NameSuffix,
    /// A folded tool name which means that no tool is called.
    NoTool,
    /// Ends an unquoted argument, which may then have several paragraphs.
    ArgumentEnd,
}

impl Role {
    /// Returns whether markers with this role enclose the key or the value of an argument.
    pub(crate) fn is_field(self) -> bool {
        matches!(self, Self::Field | Self::FieldKey | Self::FieldValue)
    }
}

/// The name of a model family, and its rows: a literal and its role.
type Dialect = (&'static str, &'static [(&'static str, Role)]);

#[rustfmt::skip]
#[cfg_attr(not(test), expect(clippy::enum_glob_use, reason = "the table uses every role"))]
const DIALECTS: &[Dialect] = { use Role::*; &[
    ("reasoning models", &[("think", ReasoningWord), ("thought", ReasoningWord), ("scratchpad", ReasoningWord),
        ("reasoning", ReasoningName)]),
    ("every family", &[("functions.", Namespace), ("default_api.", Namespace), ("print", Wrapper), (".call", NameSuffix)]),
    ("Kimi K3 reasoning", &[("<|open|>think<|sep|>…<|close|>think<|sep|>", PromptReasoning)]),
    ("Inkling reasoning", &[("<|content_thinking|>…<|end_message|>…<|content_model_end_sampling|>", Reasoning)]),
    ("Apertus reasoning", &[("<|inner_prefix|>…<|inner_suffix|>", PromptReasoning)]),
    ("Ergo reasoning", &[("<ctrl1>…<ctrl2>", PromptReasoning)]),
    ("Beam and Muse reasoning", &[("to=self<|message|>…<|end|>…<|eom|>", Reasoning),
        ("<|start|>assistant to=self<|message|>…<|end|>…<|eom|>", Reasoning),
        ("<|start|>assistant to=developer<|message|>…<|end|>…<|eom|>…<|eot|>", Reasoning)]),
    ("Granite 3 reasoning", &[("Here is my thought process:…Here is my response:…Here's my response:", Reasoning),
        ("Here's my thought process:…Here is my response:…Here's my response:", Reasoning)]),
    ("Apriel reasoning", &[("Here are my reasoning steps:…[BEGIN FINAL RESPONSE]", PromptReasoning)]),
    ("Hermes, Qwen, Granite, Gemma 4", &[("<tool_call>", CallStart), ("<function_call>", CallStart), ("<tool_response>", Result)]),
    ("ChatML", &[("<|im_start|>", Turn), ("<|im_end|>", EndOfResponse), ("<|endoftext|>", EndOfResponse), ("assistant", SpeakerName)]),
    ("Llama", &[("<|python_tag|>", CallStart), ("<|python_start|>", Section), ("<|python_end|>", SectionEnd),
        ("<function>", Call), ("<|start_header_id|>", Turn), ("<|header_start|>", Turn), ("<|eot_id|>", EndOfResponse),
        ("<|eom_id|>", EndOfResponse), ("<|eot|>", EndOfResponse), ("<|eom|>", EndOfMessage)]),
    ("Mistral", &[("[TOOL_CALLS]", CallStart), ("[CALL_ID]", Id), ("[ARGS]", Separator), ("[TOOL_RESULTS]", Result),
        ("[INST]", UserTurn), ("[OUT]", Other), ("</s>", EndOfResponse)]),
    ("Phi", &[("functools", PossibleCallStart), ("<|user|>", UserTurn)]),
    ("MiniMax", &[("<tool_calls>", Section)]),
    ("Command R", &[("<|START_ACTION|>", Section), ("<|END_ACTION|>", SectionEnd), ("<|START_TOOL_RESULT|>", Result),
        ("<|END_OF_TURN_TOKEN|>", EndOfResponse), ("directlyanswer", NoTool)]),
    ("DeepSeek", &[("<｜tool▁calls▁begin｜>", Section), ("<｜tool▁call▁begin｜>", CallStart), ("<｜tool▁sep｜>", Separator),
        ("<｜tool▁calls▁end｜>", SectionEnd), ("<｜tool▁outputs▁begin｜>", Result), ("<｜tool▁output▁begin｜>", Result),
        ("<｜end▁of▁sentence｜>", EndOfResponse), ("Instruction:", UserTurn), ("Response:", Result), ("function", CallType),
        ("DSML", TagPrefix)]),
    ("Kimi", &[("<|tool_calls_section_begin|>", Section), ("<|tool_call_argument_begin|>", Separator),
        ("<|tool_calls_section_end|>", SectionEnd)]),
    ("Harmony", &[("to=", CallStart), ("<|start|>", Speaker), ("<|channel|>", Header), ("<|constrain|>", Header),
        ("<|message|>", Message), ("commentary", TextRecipient), ("assistant", TextRecipient),
        ("<|return|>", EndOfResponse), ("<|channel|>analysis<|message|>…<|end|>", Reasoning),
        ("analysis…assistant", StrippedReasoning), ("final", SpeakerName), ("commentary", HeaderWord), ("analysis", HeaderWord),
        ("json", HeaderWord), ("code", HeaderWord)]),
    ("ReAct", &[("Action:", PossibleCallStart), ("Action Input:", Separator), ("Observation:", Result),
        ("\nObservation:", ArgumentEnd), ("finalanswer", NoTool), ("none", NoTool), ("User:", PossibleUserTurn),
        ("Human:", PossibleUserTurn), ("Assistant:", AssistantTurn), ("AI:", AssistantTurn),
        ("用户:", PossibleUserTurn), ("助手:", AssistantTurn)]),
    ("Gemma", &[("<start_function_call>", CallStart), ("call:", PossibleCallStart), ("<end_function_call>", Other),
        ("<start_function_response>", Result), ("```tool_code", Section), ("```tool_call", Section),
        ("```tool_output", Result), ("<start_of_turn>", Turn), ("<|turn>", Turn), ("<end_of_turn>", EndOfResponse),
        ("<|channel>thought…<channel|>", PromptReasoning), ("model", SpeakerName)]),
    ("Qwen3-Coder", &[("<parameter>", Field)]),
    ("GLM", &[("<arg_key>", FieldKey), ("<arg_value>", FieldValue), ("<|observation|>", Result)]),
    ("Invoke", &[("<function_calls>", Section), ("<invoke>", Call), ("<tool_name>", CallStart), ("<parameters>", Bracket),
        ("<function_results>", Result), ("antml", TagPrefix)]),
    ("MiniMax M3", &[("]<]minimax[>[", TagSigil)]),
    ("MiniCPM5", &[("function", XmlTagName), ("param", XmlTagName)]),
    ("GigaChat", &[("GCML", TagPrefix), ("<|message_sep|>", Other)]),
    ("Step 3", &[("steptml", TagPrefix)]),
    ("K2 Horizon", &[("ifm", TagPrefix)]),
    ("Muse", &[("atem", TagPrefix), ("user", TextRecipient)]),
    ("Inkling", &[("<|content_text|>", Message), ("<|content_invoke_tool_json|>", CallStart)]),
    ("Nexusflow", &[("<bot_end>", Other)]),
    ("prompted models", &[("<tool_use>", CallStart), ("<functioncall>", CallStart), ("<tool_code>", CallStart), ("<tool_result>", Result),
        ("<function_result>", Result), ("<function_response>", Result), ("<tool_output>", Result), ("<arguments>", Bracket),
        ("Arguments:", Separator), ("Parameters:", Separator), ("Tool Result:", Result), ("Tool Response:", Result),
        ("Tool Output:", Result), ("Function Result:", Result), ("Function Response:", Result)]),
] };

/// The opening and closing markers of a reasoning block.
#[derive(Debug)]
pub(super) struct ReasoningPair {
    pub(super) opening: Box<str>,
    /// All begin with the same byte.
    pub(super) closings: Vec<Box<str>>,
    pub(super) role: Role,
}

/// The rows of a set of dialects, indexed for lookup.
#[derive(Debug, Default)]
pub(crate) struct MarkerTable {
    /// The normalized names of the markers, and the role at the same index.
    keys: Names,
    roles: Vec<Role>,
    /// The literals of each role, indexed by its discriminant.
    literals: Vec<Vec<Box<str>>>,
    pub(super) reasoning_pairs: Vec<ReasoningPair>,
    /// A bit set of the first byte after the bracket and slash of each reasoning marker, modulo 32 to ignore case. The
    /// second is for the markers that begin with `[`.
    reasoning_initials: [u32; 2],
    /// The literals that end with a colon.
    labels: Vec<Box<str>>,
    /// A built-in dialect was removed, so tags may have other roles than in every other table.
    pub(super) lacks_builtin_rows: bool,
    /// The markers that were added at run time. They take precedence over the rows above.
    pub(super) user_markers: Option<Box<UserMarkers>>,
}

impl MarkerTable {
    /// Returns the table of all built-in dialects.
    #[inline]
    fn get_default() -> &'static Self {
        static TABLE: LazyLock<MarkerTable> =
            LazyLock::new(|| MarkerTable::from_rows(DIALECTS.iter().flat_map(|(_, rows)| rows.iter().copied())));
        &TABLE
    }

    /// Creates a table of `rows`. The normalized names of their markers must be distinct.
    fn from_rows<'a>(rows: impl Iterator<Item = (&'a str, Role)>) -> Self {
        let mut table = Self::default();
        let mut keys = Vec::new();
        for (literal, role) in rows {
            table.literals.resize_with(table.literals.len().max(role as usize + 1), Vec::new);
            table.literals[role as usize].push(literal.into());
            table.labels.extend(literal.ends_with(':').then(|| literal.into()));
            if let Some((opening, closings)) = literal.split_once('…') {
                for marker in literal.split('…') {
                    let initial = marker.bytes().skip(1).find(|&byte| byte != b'/');
                    table.reasoning_initials[usize::from(marker.starts_with('['))] |=
                        initial.map_or(u32::MAX, |byte| 1 << (byte % 32));
                }
                let closings = closings.split('…').map(Box::from).collect();
                table.reasoning_pairs.push(ReasoningPair { opening: opening.into(), closings, role });
            } else if role <= Role::Other {
                keys.extend(MarkerKey::from_literal(literal));
                table.roles.push(role);
            }
        }
        table.keys = Names::new(keys.iter().filter_map(|key| str::from_utf8(key.as_bytes()).ok()));
        debug_assert_eq!(table.keys.len(), table.roles.len(), "a marker in `rows` is duplicated or too long");
        table
    }

    #[inline]
    pub(crate) fn has_user_markers(&self) -> bool {
        self.user_markers.is_some()
    }

    /// Returns the role of the marker that has this `syntax` and `name`.
    pub(super) fn find_role(&self, syntax: MarkerSyntax, name: &str) -> Option<Role> {
        self.keys.find_exact(MarkerKey::new(syntax, name)?.as_bytes()).map(|index| self.roles[index])
    }

    /// Returns `false` if no reasoning marker has the byte `initial` after its `bracket` and slash.
    pub(super) fn may_be_reasoning_initial(&self, bracket: u8, initial: u8) -> bool {
        self.reasoning_initials[usize::from(bracket == b'[')] & (1 << (initial % 32)) != 0
    }

    pub(crate) fn iter_literals(&self, role: Role) -> impl Iterator<Item = &str> {
        self.literals.get(role as usize).map_or(&[][..], Vec::as_slice).iter().map(|literal| &**literal)
    }

    /// Returns whether any label begins with `prefix`, ignoring ASCII case.
    pub(super) fn has_label_prefix(&self, prefix: &str) -> bool {
        self.labels.iter().filter_map(|label| label.get(..prefix.len())).any(|start| start.eq_ignore_ascii_case(prefix))
    }

    pub(crate) fn has_literal(&self, role: Role, text: &str) -> bool {
        self.iter_literals(role).any(|literal| literal == text)
    }

    /// Returns the words that may follow a `Header` or `Turn` marker in the model's own turn.
    pub(super) fn iter_header_words(&self) -> impl Iterator<Item = &str> {
        self.iter_literals(Role::SpeakerName).chain(self.iter_literals(Role::HeaderWord))
    }
}

/// The marker table of a parser. The default is the built-in table, which has no reference count.
#[derive(Clone, Default)]
pub(crate) struct SharedTable(Option<Arc<MarkerTable>>);

impl SharedTable {
    /// Returns the built-in table with the addition of `dialects`, which must be valid.
    pub(super) fn compile(dialects: Vec<UserDialect>) -> Self {
        let mut table = MarkerTable::from_rows(DIALECTS.iter().flat_map(|(_, rows)| rows.iter().copied()));
        let namespaces = dialects.iter().flat_map(|dialect| &dialect.namespaces);
        table.literals[Role::Namespace as usize].splice(..0, namespaces.map(|prefix| prefix.as_str().into()));
        table.user_markers = Some(Box::new(UserMarkers::new(dialects)));
        Self(Some(Arc::new(table)))
    }

    pub(super) fn get_user_dialects(&self) -> &[UserDialect] {
        self.user_markers.as_ref().map_or(&[], |markers| &markers.dialects)
    }

    /// Returns the built-in table without the rows of the dialect `name`.
    #[cfg(feature = "ablation")]
    pub(crate) fn without_dialect(name: &str) -> Self {
        assert!(list_dialect_names().contains(&name), "expected the name of a built-in dialect, found {name:?}");
        let dialects = DIALECTS.iter().filter(|(dialect_name, _)| *dialect_name != name);
        let table = MarkerTable::from_rows(dialects.flat_map(|(_, rows)| rows.iter().copied()));
        Self(Some(Arc::new(MarkerTable { lacks_builtin_rows: true, ..table })))
    }
}

impl Deref for SharedTable {
    type Target = MarkerTable;

    #[inline]
    fn deref(&self) -> &MarkerTable {
        self.0.as_deref().unwrap_or_else(|| MarkerTable::get_default())
    }
}

impl PartialEq for SharedTable {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
            || self.has_user_markers() && self.get_user_dialects() == other.get_user_dialects()
    }
}

impl Eq for SharedTable {}

impl fmt::Debug for SharedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get_user_dialects().fmt(f)
    }
}

/// Returns the name of each built-in dialect.
#[cfg(feature = "ablation")]
pub fn list_dialect_names() -> Vec<&'static str> {
    DIALECTS.iter().map(|(name, _)| *name).collect()
}

#[derive(Clone, Copy, Debug)]
pub(super) enum MarkerSyntax {
    /// `<name>`
    Tag,
    /// `[NAME]`
    Bracketed,
    /// The label of a fence.
    Fence,
    /// `Name:` at the start of a line.
    Label,
    /// A word directly before a call, with its symbol: `to=`.
    Prefix,
}

/// A normalized marker name, as stored in `MarkerTable::keys`.
struct MarkerKey {
    bytes: [u8; MAX_MARKER_NAME_BYTES],
    len: usize,
}

impl MarkerKey {
    fn from_literal(literal: &str) -> Option<Self> {
        match literal.bytes().next()? {
            b'<' => Self::new(MarkerSyntax::Tag, literal.trim_matches(['<', '>', '/', '|', '｜'])),
            b'[' => Self::new(MarkerSyntax::Bracketed, literal.trim_matches(['[', ']'])),
            b'`' => Self::new(MarkerSyntax::Fence, literal.trim_matches('`')),
            b'A'..=b'Z' | 0x80.. => Self::new(MarkerSyntax::Label, literal.trim_end_matches(':')),
            _ => Self::new(MarkerSyntax::Prefix, literal),
        }
    }

    #[inline(always)]
    fn new(syntax: MarkerSyntax, name: &str) -> Option<Self> {
        let mut key = Self { bytes: [syntax as u8; MAX_MARKER_NAME_BYTES], len: 1 };
        if name.is_ascii() {
            key.len += name.len();
            key.bytes.get_mut(1..key.len)?.copy_from_slice(name.as_bytes());
            key.bytes.make_ascii_lowercase();
            return Some(key);
        }
        for (index, fragment) in name.split('▁').enumerate() {
            for byte in (index > 0).then_some(b'_').into_iter().chain(fragment.bytes()) {
                *key.bytes.get_mut(key.len)? = byte.to_ascii_lowercase();
                key.len += 1;
            }
        }
        Some(key)
    }

    fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}
