//! The cost table: every repair kind, and every penalty by which parse hypotheses are compared.

mod limits;

use std::str::FromStr;

pub(crate) use self::limits::{
    align_limit, beam_limit, fuel, lexer_limit, notation_limit, reader_limit, scan_limit, schema_limit, stream_limit,
    text_threshold,
};

/// A hypothesis is unambiguous if it costs at least this much less than every other with a different value.
pub(crate) const MARGIN: u32 = 2;

/// Costs that rank hypotheses but are not repairs, because they do not change the value.
pub(crate) mod penalty {
    /// An undeclared key that is kept.
    pub(crate) const UNDECLARED_KEY: u32 = 2;
    /// A value whose type is allowed only because the schema specifies no type.
    pub(crate) const UNSPECIFIED_TYPE: u32 = 8;
    /// `1.0` accepted as an integer, where another branch would accept it unchanged.
    pub(crate) const INTEGRAL_FLOAT: u32 = 1;
    /// A value that does not match its field's schema. It costs less than consuming the field into a string.
    pub(crate) const TYPE_MISMATCH: u32 = 4;
    /// A required field that is absent, or a declared field that occurs twice.
    pub(crate) const MISSING_FIELD: u32 = 6;
    /// A hypothesis that reaches the end of the input inside the value.
    pub(crate) const TRUNCATED: u32 = 3;
    /// A hypothesis that ends the value although the rest of the line appears to belong to it.
    pub(crate) const UNEXPECTED_TAIL: u32 = 8;
    /// One unescaped quote inside a string.
    pub(crate) const INNER_QUOTE: u32 = 1;
    /// An unpaired quote or bracket inside a string, or a doubled quote.
    pub(crate) const UNPAIRED_QUOTE: u32 = 3;
    /// A string that ends on the line on which a quotation inside it was opened.
    pub(crate) const OPEN_QUOTATION: u32 = 5;
    /// The number of unescaped quotes in one string that are penalized. The rest are the same syntax error.
    pub(crate) const PENALIZED_QUOTE_COUNT: u8 = 2;

    /// Returns the penalty for skipping `byte_count` bytes that another hypothesis parses as string content.
    pub(crate) fn get_skip_penalty(byte_count: usize) -> u32 {
        2 + (byte_count / 16) as u32
    }

    /// A hypothesis that drops or inserts a closing delimiter at a mismatched one, and later compensates for that.
    pub(crate) const COMPENSATED_DELIMITER: u32 = 16;
}

/// The repairs that a parser may apply. Each class includes the preceding classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RepairClass {
    /// Locating the value and repairing its syntax.
    Syntax,
    /// Changing types, case and wrappers to match the schema.
    Coercion,
    /// Typos, and an enum value named in a phrase.
    Fuzzy,
}

impl RepairClass {
    /// Returns `syntax`, `coercion` or `fuzzy`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::Coercion => "coercion",
            Self::Fuzzy => "fuzzy",
        }
    }
}

impl FromStr for RepairClass {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Syntax, Self::Coercion, Self::Fuzzy]
            .into_iter()
            .find(|class| class.name() == name)
            .ok_or_else(|| format!("expected `syntax`, `coercion` or `fuzzy`, found {name:?}"))
    }
}

impl FromStr for RepairKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let kind = Self::ALL.iter().copied().find(|kind| kind.name() == name);
        kind.ok_or_else(|| format!("expected the name of a repair kind, such as `to_number`, found {name:?}"))
    }
}

/// A set of repair kinds, one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RepairSet(u64);

const _: () = assert!(RepairKind::ALL.len() <= u64::BITS as usize);

impl RepairSet {
    #[inline]
    pub(crate) fn contains(self, kind: RepairKind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }

    #[inline]
    pub(crate) fn contains_any<const N: usize>(self, kinds: [RepairKind; N]) -> bool {
        self.0 & Self::from_iter(kinds).0 != 0
    }
}

impl FromIterator<RepairKind> for RepairSet {
    fn from_iter<I: IntoIterator<Item = RepairKind>>(kinds: I) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u32))
    }
}

macro_rules! repairs {
    ($($kind:ident $name:literal $class:ident $cost:literal $description:literal)*) => {
        /// A kind of difference between a parsed value and its source text.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum RepairKind {
            $(#[doc = $description] $kind,)*
        }

        impl RepairKind {
            /// Every kind, in the order of the cost table.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// Returns a stable `snake_case` name, for logs and metrics.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            /// Returns a short description of the repair.
            pub fn description(self) -> &'static str {
                match self { $(Self::$kind => $description,)* }
            }

            /// Returns the lowest class that allows this repair.
            #[inline(always)]
            pub fn class(self) -> RepairClass {
                match self { $(Self::$kind => RepairClass::$class,)* }
            }

            /// Returns the cost that one repair of this kind adds to a parse hypothesis.
            #[inline(always)]
            pub fn cost(self) -> u32 {
                match self { $(Self::$kind => $cost,)* }
            }
        }
    };
}

repairs! {
    SurroundingText "surrounding_text" Syntax   1  "skipped prose, a fence, a tag or reasoning"
    Comment         "comment"          Syntax   1  "skipped a comment"
    ExtraComma      "extra_comma"      Syntax   1  "dropped a trailing or doubled comma"
    MissingComma    "missing_comma"    Syntax   2  "supplied a comma"
    MissingColon    "missing_colon"    Syntax   3  "supplied a colon"
    Punctuation     "punctuation"      Syntax   1  "read other punctuation or spacing as JSON's"
    UnquotedKey     "unquoted_key"     Syntax   1  "read a key that has no quotes"
    UnquotedValue   "unquoted_value"   Syntax   1  "read a string that has no quotes"
    Quotes          "quotes"           Syntax   1  "read other quotes as double quotes"
    InnerQuote      "inner_quote"      Syntax   1  "kept an unescaped quote inside a string"
    Unpaired        "unpaired"         Syntax   3  "left a quote or bracket without its partner inside a string"
    KeyInString     "key_in_string"    Syntax   5  "kept what looks like the next key inside a string"
    MissingQuote    "missing_quote"    Syntax   4  "supplied a quote"
    RawControl      "raw_control"      Syntax   1  "kept an unescaped line break or tab inside a string"
    Backslash       "backslash"        Syntax   1  "read backslashes that are not JSON escapes"
    Concatenation   "concatenation"    Syntax   1  "joined the pieces of a string"
    Constant        "constant"         Syntax   1  "read a Python or JavaScript constant"
    NumberSyntax    "number_syntax"    Syntax   1  "read a number that JSON spells otherwise"
    Collection      "collection"       Syntax   1  "read a tuple or set as a list"
    DoubledBrace    "doubled_brace"    Syntax   1  "read a doubled brace as one"
    WrongCloser     "wrong_closer"     Syntax   2  "read one closer as another"
    SurplusCloser   "surplus_closer"   Syntax   2  "dropped a closer"
    MissingCloser   "missing_closer"   Syntax   2  "supplied a closer"
    MissingOpener   "missing_opener"   Syntax   3  "supplied an opening brace"
    SplitObject     "split_object"     Syntax   4  "began a new element at a repeated key"
    DuplicateKey    "duplicate_key"    Syntax   1  "kept the last value of a repeated key"
    Encoded         "encoded"          Syntax   2  "read JSON that was encoded as a string"
    JoinedValues    "joined_values"    Syntax   2  "read separate values as one list"
    Lines           "lines"            Syntax   2  "read bullets or `key: value` lines"
    Notation "notation" Syntax 2 "read XML, sections, a table or a constructor call"
    Dialect         "dialect"          Syntax   1  "read a tool call in a model's own notation"
    Truncated       "truncated"        Syntax   2  "closed or dropped what the end of the text cut"
    DroppedInvalid  "dropped_invalid"  Syntax   20 "dropped what could not be read, as the caller asked"
    KeySpelling     "key_spelling"     Coercion 3  "matched a key in another case or separator style"
    NameSpelling    "name_spelling"    Coercion 3  "matched a tool's name in another spelling"
    EnumSpelling    "enum_spelling"    Coercion 3  "matched an enum member in another spelling"
    ToNumber        "to_number"        Coercion 3  "read a number out of text"
    Arithmetic      "arithmetic"       Coercion 4  "worked out constant arithmetic"
    ToBoolean       "to_boolean"       Coercion 5  "read a word or digit as a boolean"
    ToString        "to_string"        Coercion 5  "read a number or boolean as a string"
    ToNull          "to_null"          Coercion 5  "read a word for nothing as null"
    DateFormat      "date_format"      Coercion 3  "rewrote a date or time in ISO 8601"
    DroppedNull     "dropped_null"     Coercion 2  "read null in an optional field as absent"
    FilledNull      "filled_null"      Coercion 4  "set an absent field that admits null to null"
    DroppedKey      "dropped_key"      Coercion 8  "dropped a key that the schema forbids"
    Unwrapped       "unwrapped"        Coercion 6  "took the value out of a wrapper"
    Wrapped         "wrapped"          Coercion 8  "put a lone value into its list or object"
    SplitString     "split_string"     Coercion 8  "split a string into numbers or enum members"
    KeyTypo         "key_typo"         Fuzzy    6  "matched a key with one clear typo"
    EnumTypo        "enum_typo"        Fuzzy    8  "matched an enum member with one clear typo"
    EnumPhrase      "enum_phrase"      Fuzzy    10 "took the one enum member or boolean that a phrase names"
}
