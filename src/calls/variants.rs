//! The variants of a Rust enum as tools.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::layout::Layout;
use super::tools::{Tool, Tools, create_schema_error};
use crate::schema::{Aliases, Probe, Schema, SchemaError};

struct Variant {
    name: String,
    description: Option<Value>,
    /// `None` for a variant without fields.
    parameters: Option<Value>,
}

pub(crate) struct Variants {
    variants: Vec<Variant>,
    layout: Layout,
}

impl Variants {
    pub(crate) fn from_enum<E: JsonSchema>() -> Result<Self, SchemaError> {
        // Each tool's schema must be self-contained. Inside a `Vec`, even a recursive enum never refers to the root.
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let document = settings.into_generator().into_root_schema_for::<Vec<E>>().to_value();
        let root = &document["items"];
        let branches = root.get("oneOf").and_then(Value::as_array).map_or(std::slice::from_ref(root), Vec::as_slice);
        let create_enum_error =
            |found: &Value| create_schema_error("", "a tagged enum with one variant for each tool", found);
        let is_struct = root.get("oneOf").is_none() && root["type"] != "string";
        let layout = infer_layout(branches).filter(|_| !is_struct).ok_or_else(|| create_enum_error(root))?;
        let mut variants = Vec::new();
        for branch in branches {
            variants.extend(extract_variants(branch, &layout).ok_or_else(|| create_enum_error(branch))?);
        }
        for parameters in variants.iter_mut().filter_map(|variant| variant.parameters.as_mut()?.as_object_mut()) {
            parameters.extend(document.get("$defs").map(|definitions| ("$defs".into(), definitions.clone())));
        }
        Ok(Self { variants, layout })
    }

    pub(crate) fn to_json(&self) -> Vec<Value> {
        let tool = |variant: &Variant| {
            let mut tool = Map::from_iter([("name".into(), variant.name.as_str().into())]);
            tool.extend(variant.description.clone().map(|description| ("description".into(), description)));
            tool.insert("parameters".into(), variant.get_parameters());
            Value::Object(tool)
        };
        self.variants.iter().map(tool).collect()
    }

    /// Compiles the variants into tools. `probe` deserializes an array of the enum.
    pub(crate) fn compile(self, probe: Probe) -> Result<Tools, SchemaError> {
        let tool = |variant: &Variant| {
            let path = format!("/{}", variant.name);
            let mut schema = Schema::compile_arguments(&variant.get_parameters())
                .map_err(|error| SchemaError { path: path.clone() + &error.path, ..error })?;
            let is_unit = variant.parameters.is_none();
            if !is_unit {
                schema.bind_target_type(Aliases::new(probe, self.layout.render_affixes(&variant.name)));
            }
            Ok((path, Tool { name: variant.name.as_str().into(), schema, is_unit }))
        };
        Tools::new(self.variants.iter().map(tool).collect::<Result<_, _>>()?, self.layout)
    }
}

impl Variant {
    fn get_parameters(&self) -> Value {
        self.parameters.clone().unwrap_or_else(|| json!({"type": "object", "properties": {}}))
    }
}

fn iter_properties(branch: &Value) -> impl Iterator<Item = (&String, &Value)> {
    branch.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn infer_layout(branches: &[Value]) -> Option<Layout> {
    let is_tag = |key: &str| branches.iter().all(|branch| branch["properties"][key]["const"].is_string());
    let Some((tag, _)) = iter_properties(branches.first()?).find(|(key, _)| is_tag(key)) else {
        return Some(Layout::External);
    };
    let mut other_properties = branches.iter().flat_map(iter_properties).filter(|(key, _)| *key != tag).peekable();
    let content = other_properties.peek().map(|(key, _)| (*key).clone());
    let is_object = |schema: &Value| schema["type"] == "object" || schema.get("$ref").is_some();
    Some(match content.filter(|content| other_properties.all(|(key, schema)| key == content && is_object(schema))) {
        Some(content) => Layout::Adjacent { tag: tag.clone(), content },
        None => Layout::Internal { tag: tag.clone() },
    })
}

/// Returns the variants that `branch` of the enum's schema represents.
fn extract_variants(branch: &Value, layout: &Layout) -> Option<Vec<Variant>> {
    let variant = |name: &str, mut parameters: Option<Value>| {
        let inner_description = parameters.as_mut().and_then(|schema| schema.as_object_mut()?.remove("description"));
        Variant { name: name.into(), description: branch.get("description").cloned().or(inner_description), parameters }
    };
    let get_tag_value = |tag: &str| branch["properties"][tag]["const"].as_str();
    let single_variant = match layout {
        Layout::Adjacent { tag, content } => variant(get_tag_value(tag)?, branch["properties"].get(content).cloned()),
        Layout::Internal { tag } => {
            let mut parameters = branch.clone();
            let fields = parameters["properties"].as_object_mut()?;
            fields.retain(|key, _| key != tag);
            parameters.get_mut("required")?.as_array_mut()?.retain(|key| key != tag);
            variant(get_tag_value(tag)?, Some(parameters))
        }
        _ if branch["type"] == "string" => {
            let names = branch.get("const").into_iter().chain(branch["enum"].as_array().into_iter().flatten());
            let units: Option<Vec<_>> = names.map(|name| Some(variant(name.as_str()?, None))).collect();
            return units.filter(|units| !units.is_empty());
        }
        _ => {
            let is_variant = iter_properties(branch).count() == 1 && branch["additionalProperties"] == false;
            let (name, parameters) = iter_properties(branch).next().filter(|_| is_variant)?;
            variant(name, Some(parameters.clone()))
        }
    };
    Some(vec![single_variant])
}
