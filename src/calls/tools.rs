//! The available tools: compiled from a provider's declarations, and looked up by name.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use super::declarations::visit_tools;
use super::envelope;
use super::layout::Layout;
use crate::align::value_tape::View;
use crate::cost::text_threshold::MAX_NAME_BYTES;
use crate::index::ItemIndex;
use crate::output::DeserializeError;
use crate::scan::{OfferedTools, Role, SharedTable};
use crate::schema::{Match, Names, Schema, SchemaError, standard_parameters};
use crate::text::spelling::fold;

pub(crate) type Check = fn(View<'_>, ItemIndex) -> Result<(), DeserializeError>;

#[derive(Debug)]
pub(crate) struct Tool {
    pub(crate) name: Arc<str>,
    pub(crate) schema: Schema,
    /// It is an enum variant without fields.
    pub(crate) is_unit: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tools {
    pub(crate) definitions: Arc<[Tool]>,
    pub(crate) layout: Layout,
    names: Arc<Names>,
    /// The table of the parser, for the prefixes and suffixes of names.
    pub(crate) marker_table: SharedTable,
    /// Checks that the target type can deserialize the call at an item index.
    pub(crate) check: Option<Check>,
    /// The schema of a JSON call to any of the tools.
    envelope_schema: Arc<OnceLock<Schema>>,
    /// The result of `list_bigrams` for each tool name.
    name_bigrams: Arc<OnceLock<Vec<Vec<[char; 2]>>>>,
}

impl Tools {
    /// Returns the argument schema of `tool`, or a schema that accepts any value if `tool` is `None`.
    pub(crate) fn get_schema(&self, tool: Option<usize>) -> &Schema {
        tool.map_or(Schema::get_shared_any(), |tool| &self.definitions[tool].schema)
    }

    /// Returns `source_name` without a suffix such as `.call`, or `None` if it has none.
    pub(super) fn strip_name_suffix<'a>(&self, source_name: &'a str) -> Option<&'a str> {
        self.marker_table.iter_literals(Role::NameSuffix).find_map(|suffix| source_name.strip_suffix(suffix))
    }

    /// Iterates over the tool names by decreasing similarity to `source_name`, and then in declared order.
    pub(crate) fn iter_nearest_names(&self, source_name: &str) -> impl Iterator<Item = &str> {
        let mut namespaces = self.marker_table.iter_literals(Role::Namespace);
        let source_bigrams =
            list_bigrams(namespaces.find_map(|prefix| source_name.strip_prefix(prefix)).unwrap_or(source_name));
        let name_bigrams =
            self.name_bigrams.get_or_init(|| self.definitions.iter().map(|tool| list_bigrams(&tool.name)).collect());
        let mut indices: Vec<_> = (0..self.definitions.len()).collect();
        // The Sørensen–Dice coefficient, in thousandths. Unlike an edit distance, it tolerates reordered words.
        indices.sort_by_cached_key(|&index| {
            let bigrams = &name_bigrams[index];
            let shared_count = bigrams.iter().filter(|bigram| source_bigrams.binary_search(bigram).is_ok()).count();
            Reverse(2000 * shared_count / (bigrams.len() + source_bigrams.len()))
        });
        indices.into_iter().map(|index| &*self.definitions[index].name)
    }

    /// Returns the same tools, with their names resolved by `marker_table`. No schema is compiled again.
    pub(crate) fn with_marker_table(&self, marker_table: SharedTable) -> Self {
        Self { marker_table, ..self.clone() }
    }

    pub(crate) fn compile(tools: &Value) -> Result<Self, SchemaError> {
        let mut entries = Vec::new();
        visit_tools(tools, &mut String::new(), &mut |entry| {
            let (key, parameters) =
                entry.parameters.as_ref().map_or(("", &Value::Bool(true)), |(key, schema)| (key, schema));
            let schema = Schema::compile_arguments(parameters)
                .map_err(|error| SchemaError { path: format!("{}/{key}{}", entry.path, error.path), ..error })?;
            entries.push((entry.path.into(), Tool { name: entry.name.into(), schema, is_unit: false }));
            Ok(())
        })?;
        Self::new(entries, Layout::default())
    }

    /// Returns each tool as `{"name", "description", "parameters"}`, with the parameters in standard JSON Schema.
    pub(crate) fn to_standard_json(tools: &Value) -> Result<Vec<Value>, SchemaError> {
        let mut entries = Vec::new();
        visit_tools(tools, &mut String::new(), &mut |entry| {
            let parameters = match &entry.parameters {
                Some((_, schema)) => standard_parameters(schema).into_owned(),
                None => json!({"type": "object", "properties": {}}),
            };
            entries.push(json!({"name": entry.name, "description": entry.description, "parameters": parameters}));
            Ok(())
        })?;
        Ok(entries)
    }

    /// `entries` pairs each tool with the JSON pointer of its declaration. Fails on a duplicate name.
    pub(super) fn new(entries: Vec<(String, Tool)>, layout: Layout) -> Result<Self, SchemaError> {
        let names = Names::new(entries.iter().map(|(_, tool)| &*tool.name));
        for (index, (path, tool)) in entries.iter().enumerate() {
            if names.find_exact(tool.name.as_bytes()) != Some(index) {
                return Err(create_schema_error(path, "a name that no other tool has", &Value::from(&*tool.name)));
            }
        }
        Ok(Self {
            definitions: entries.into_iter().map(|(_, tool)| tool).collect(),
            layout,
            names: names.into(),
            marker_table: SharedTable::default(),
            check: None,
            envelope_schema: Arc::default(),
            name_bigrams: Arc::default(),
        })
    }

    /// Returns the schema used to read JSON before its tool is known. Its keys guide error recovery.
    pub(crate) fn get_envelope_schema(&self) -> &Schema {
        self.envelope_schema.get_or_init(|| {
            let fields = |names: &mut dyn Iterator<Item = &str>, schema: &Value| -> Map<_, _> {
                names.map(|name| (name.to_owned(), schema.clone())).collect()
            };
            // Keys are allowed at any depth, so that none implies a missing closing delimiter before it.
            let (any, self_reference) = (Value::Bool(true), json!({"$ref": "#/$defs/a"}));

            let arguments =
                json!({"properties": fields(&mut self.definitions.iter().flat_map(|tool| tool.schema.iter_keys()), &self_reference)});
            let mut properties = fields(&mut envelope::iter_non_argument_keys(), &any);
            properties.extend(fields(&mut envelope::ARGUMENT_KEYS.iter().copied(), &self_reference));
            let schema = json!({"type": "object", "properties": properties, "$defs": {"a": arguments}});
            Schema::compile(&schema).unwrap_or_else(|_| Schema::any())
        })
    }
}

impl OfferedTools for Tools {
    fn find_index(&self, source_name: &str) -> Option<usize> {
        self.names.find_exact(source_name.as_bytes()).or_else(|| {
            let mut namespaces = self.marker_table.iter_literals(Role::Namespace);
            let unqualified = namespaces.find_map(|namespace| source_name.strip_prefix(namespace));
            let short_names =
                [unqualified, self.strip_name_suffix(unqualified.unwrap_or(source_name))].into_iter().flatten();
            short_names
                .clone()
                .find_map(|name| self.names.find_exact(name.as_bytes()))
                .or_else(|| {
                    [source_name].into_iter().chain(short_names).find_map(|name| {
                        match self.names.find_normalized(name)? {
                            Match::One(index) => Some(index),
                            Match::Several => None,
                        }
                    })
                })
                .or_else(|| {
                    let name = find_repeated_name(source_name).or_else(|| find_repeated_name(unqualified?))?;
                    self.find_index(name)
                })
        })
    }

    fn has_name_prefix(&self, prefix: &str) -> bool {
        self.names.iter().any(|name| name.starts_with(prefix))
    }

    fn has_parameter(&self, key: &str) -> bool {
        (0..self.definitions.len()).any(|tool| self.declares_parameter(tool, key))
    }

    fn declares_parameter(&self, tool: usize, key: &str) -> bool {
        let schema = &self.definitions[tool].schema;
        schema.declares_key(schema.root, key)
    }

    fn starts_envelope(&self, tool: Option<usize>, key: &str, value: &str) -> bool {
        let names_tool = envelope::NAME_KEYS.contains(&key) && self.find_index(value).is_some();
        tool.map_or(names_tool, |tool| {
            names_tool && key == "name" && self.find_index(value) == Some(tool)
                || !self.declares_parameter(tool, key)
                    && (names_tool || key == "tool_calls" || self.find_index(key) == Some(tool))
        })
    }
}

/// Returns the name that `source_name` consists of two or three times, as in `searchsearch` and `search.search`.
fn find_repeated_name(source_name: &str) -> Option<&str> {
    // The second occurrence begins after a half or a third of the name.
    let bytes = source_name.as_bytes();
    [bytes.len().div_ceil(2), bytes.len() / 3].iter().find(|&&offset| bytes.get(offset) == bytes.first())?;
    [("", 2), (".", 2), (" ", 2), ("", 3)].into_iter().find_map(|(separator, count)| {
        let name = source_name.get(..source_name.len().checked_sub(separator.len())? / count)?;
        let rest = (1..count).try_fold(source_name, |rest, _| rest.strip_prefix(name)?.strip_prefix(separator))?;
        (rest == name && name.len() > 1).then_some(name)
    })
}

pub(super) fn create_schema_error(path: &str, expected: &str, found: &Value) -> SchemaError {
    SchemaError { path: path.into(), expected: expected.into(), found: found.to_string() }
}

/// Returns the sorted, distinct pairs of adjacent characters in the folded `name`. Its two ends count as characters.
fn list_bigrams(name: &str) -> Vec<[char; 2]> {
    let folded_name = fold(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
    let characters: Vec<_> = [' '].into_iter().chain(folded_name.chars()).chain([' ']).collect();
    let mut bigrams: Vec<_> = characters.array_windows().copied().collect();
    bigrams.sort_unstable();
    bigrams.dedup();
    bigrams
}
