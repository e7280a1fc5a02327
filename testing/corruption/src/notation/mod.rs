//! Serializes a value in a notation other than JSON.

mod fields;
mod python;
mod table;
mod text;
mod xml;
mod yaml;

use fastrand::Rng;
use serde_json::Value;

use crate::injector::{CorruptionInjector, choose_item};
use crate::schema::SchemaCursor;
use crate::{CorruptedText, Corruption, Sample, wrap};

/// A notation for an object or an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    /// Elements and attributes, with or without a root element.
    Xml,
    /// `[[ ## field ## ]]` sections.
    Sections,
    /// A Markdown table with a column for each field.
    MarkdownTable,
    /// Comma-, semicolon- or tab-separated values with a header.
    Csv,
    /// A Markdown heading for each field.
    Headings,
    /// `**Field:** value` lines.
    BoldLabels,
    /// Block-style YAML.
    Yaml,
    /// Python constructor calls, as in `Record(name='oak')`.
    Constructor,
}

impl Notation {
    /// All notations.
    pub const ALL: &[Self] = &[
        Self::Xml,
        Self::Sections,
        Self::MarkdownTable,
        Self::Csv,
        Self::Headings,
        Self::BoldLabels,
        Self::Yaml,
        Self::Constructor,
    ];

    /// Returns the stable `snake_case` name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Xml => "xml",
            Self::Sections => "sections",
            Self::MarkdownTable => "markdown_table",
            Self::Csv => "csv",
            Self::Headings => "headings",
            Self::BoldLabels => "bold_labels",
            Self::Yaml => "yaml",
            Self::Constructor => "constructor",
        }
    }

    fn get_fence_label(self) -> &'static str {
        match self {
            Self::Xml | Self::Csv | Self::Yaml => self.name(),
            Self::Sections => "text",
            Self::MarkdownTable | Self::Headings | Self::BoldLabels => "markdown",
            Self::Constructor => "python",
        }
    }
}

/// A schema, a valid instance, and that instance in a notation.
#[derive(Clone, Debug, PartialEq)]
pub struct NotationSample {
    /// The schema and the instance.
    pub sample: Sample,
    /// The serialized instance.
    pub output: CorruptedText,
}

impl NotationSample {
    /// The corruptions that apply to a notation.
    pub const CORRUPTIONS: &[Corruption] =
        &[Corruption::Fence, Corruption::SurroundingText, Corruption::Reasoning, Corruption::ByteOrderMark];

    /// Generates, from `seed`, samples until `notation` can express one, and serializes it with `corruptions`.
    pub fn new(notation: Notation, corruptions: &[Corruption], seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let is_tabular = match notation {
            Notation::MarkdownTable | Notation::Csv => rng.u8(..4) != 0,
            Notation::Xml | Notation::Yaml | Notation::Constructor => rng.u8(..8) == 0,
            Notation::Sections | Notation::Headings | Notation::BoldLabels => false,
        };
        loop {
            let mut sample = if is_tabular { Sample::new_table(rng.u64(..)) } else { Sample::new(rng.u64(..)) };
            insert_delimiter_strings(&mut sample.value, rng);
            if let Some(output) = write_notation(&sample.schema, &sample.value, notation, corruptions, rng.u64(..)) {
                return Self { sample, output };
            }
        }
    }
}

/// Replaces one of the sample strings in `value` with strings that contain the delimiters of the notations.
fn insert_delimiter_strings(value: &mut Value, rng: &mut Rng) {
    #[rustfmt::skip]
    const DELIMITER_STRINGS: &[&str] = &[
        "a | b", "x;y", "1,5", "R&D", "a < b > c", "&lt;", "a]]>b", "C# and F#", "issue #4", "2 * 3 * 4", "a **strong** word",
        "first\n\nsecond", "steps:\n- cut\n- sand", "[[1]] is a link", "f(a=1), g()", "no", "-5 degrees",
    ];
    match value {
        Value::String(text) if text == "walnut shelf" => choose_item(rng, DELIMITER_STRINGS).clone_into(text),
        Value::Array(items) => items.iter_mut().for_each(|item| insert_delimiter_strings(item, rng)),
        Value::Object(map) => map.values_mut().for_each(|member| insert_delimiter_strings(member, rng)),
        _ => {}
    }
}

/// Serializes `value`, which must match `schema`, in `notation`, with those of `corruptions` that are in
/// [`NotationSample::CORRUPTIONS`]. `seed` selects the variant of the notation.
///
/// Returns `None` if the notation cannot express `value` unambiguously.
pub fn write_notation(
    schema: &Value,
    value: &Value,
    notation: Notation,
    corruptions: &[Corruption],
    seed: u64,
) -> Option<CorruptedText> {
    let mut injector = CorruptionInjector::new(corruptions, seed);
    let cursor = SchemaCursor::from_root(schema).select_branch(value);
    if !has_declared_fields(cursor, value) {
        return None;
    }
    let rng = &mut injector.rng;
    let body = match notation {
        Notation::Xml => xml::write_document(cursor, value, rng),
        Notation::Sections => fields::write_sections(cursor, value, rng),
        Notation::MarkdownTable => table::write_markdown_table(cursor, value, rng),
        Notation::Csv => table::write_csv(cursor, value, rng),
        Notation::Headings | Notation::BoldLabels if fields::resembles_titled_object(cursor, value) => None,
        Notation::Headings => fields::write_headings(cursor, value, rng),
        Notation::BoldLabels => fields::write_bold_labels(cursor, value, rng),
        Notation::Yaml if yaml::resembles_flat_record(value) => None,
        Notation::Yaml => Some(yaml::write_document(value, rng)),
        Notation::Constructor => python::write_expression(cursor, value, rng),
    }?;
    Some(wrap::wrap_notation(value, &body, notation.get_fence_label(), injector))
}

/// Returns whether `value` is an object with a declared field, or a non-empty array of such objects. A notation is
/// recognized by those field names.
fn has_declared_fields(cursor: SchemaCursor<'_>, value: &Value) -> bool {
    let is_record = |cursor: SchemaCursor<'_>, value: &Value| {
        cursor.select_branch(value).get_declared_keys().any(|key| value.get(key).is_some())
    };
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(|item| is_record(cursor.get_element(), item)),
        _ => is_record(cursor, value),
    }
}
