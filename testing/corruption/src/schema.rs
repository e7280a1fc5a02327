//! Traverses a JSON Schema alongside a value, to determine which misalignments are reversible.

use serde_json::Value;

static UNKNOWN_SCHEMA: Value = Value::Null;

/// The subschema and context of one value.
#[derive(Clone, Copy)]
pub(crate) struct SchemaCursor<'a> {
    root: &'a Value,
    pub(crate) schema: &'a Value,
    /// The property name of the value, or empty if it has none.
    pub(crate) name: &'a str,
    pub(crate) is_nullable: bool,
    pub(crate) is_element: bool,
    /// Whether another union branch might accept the value if its structure changed.
    pub(crate) has_alternative_branches: bool,
}

impl<'a> SchemaCursor<'a> {
    pub(crate) fn from_root(root: &'a Value) -> Self {
        Self { root, schema: root, name: "", is_nullable: false, is_element: false, has_alternative_branches: false }
            .resolve_child(root, "")
    }

    /// Returns a cursor for `schema`, resolving references, single-branch `allOf` and nullable unions.
    fn resolve_child(self, mut schema: &'a Value, name: &'a str) -> Self {
        let mut is_nullable = false;
        // Bounded, because references may form a cycle.
        for _ in 0..16 {
            let non_null: Vec<_> = get_branches(schema).iter().filter(|branch| branch["type"] != "null").collect();
            is_nullable |= non_null.len() < get_branches(schema).len() || get_types(schema).any(|name| name == "null");
            schema = match (schema["$ref"].as_str(), get_array_items(&schema["allOf"]), &non_null[..]) {
                (Some(reference), ..) => reference
                    .strip_prefix('#')
                    .and_then(|pointer| self.root.pointer(pointer))
                    .unwrap_or(&UNKNOWN_SCHEMA),
                (_, [single_cursor], _) | (_, _, &[single_cursor]) if schema["properties"].is_null() => single_cursor,
                _ => break,
            };
        }
        Self { root: self.root, schema, name, is_nullable, is_element: false, has_alternative_branches: false }
    }

    /// Selects the only union branch that might accept `value`. If there are several, the schema is unknown.
    pub(crate) fn select_branch(self, value: &Value) -> Self {
        if get_branches(self.schema).is_empty() {
            return self;
        }
        let cursors = get_branches(self.schema).iter().map(|branch| self.resolve_child(branch, self.name));
        let matching_cursors: Vec<_> = cursors.filter(|cursor| cursor.might_accept(value)).collect();
        let schema = if let [single_cursor] = matching_cursors[..] { single_cursor.schema } else { &UNKNOWN_SCHEMA };
        Self { schema, has_alternative_branches: true, ..self }
    }

    fn might_accept(self, value: &Value) -> bool {
        match (self.get_type(), value) {
            (Some("object"), Value::Object(map)) => {
                self.get_required_keys().all(|key| map.contains_key(key))
                    && map
                        .iter()
                        .all(|(key, value)| self.get_field(key).schema.get("const").is_none_or(|tag| tag == value))
            }
            (Some("array"), _) => value.is_array(),
            (Some(_), _) => !value.is_array() && !value.is_object() && self.get_type() != Some("object"),
            (None, _) => true,
        }
    }

    /// Returns the only declared type other than `null`.
    pub(crate) fn get_type(self) -> Option<&'a str> {
        let mut non_null = get_types(self.schema).filter(|&name| name != "null");
        non_null.next().filter(|_| non_null.next().is_none())
    }

    /// Returns whether `type_name` is the only accepted type, so that other types must be coerced.
    pub(crate) fn requires_type(self, type_name: &str) -> bool {
        !self.has_alternative_branches && self.get_type() == Some(type_name)
    }

    pub(crate) fn get_declared_keys(self) -> impl Iterator<Item = &'a str> {
        self.schema["properties"].as_object().into_iter().flat_map(|map| map.keys().map(String::as_str))
    }

    pub(crate) fn get_required_keys(self) -> impl Iterator<Item = &'a str> {
        get_array_items(&self.schema["required"]).iter().filter_map(Value::as_str)
    }

    pub(crate) fn get_field(self, key: &str) -> Self {
        match self.get_declared_keys().find(|&name| name == key) {
            Some(name) => self.resolve_child(&self.schema["properties"][name], name),
            None if self.schema["patternProperties"].is_null() => {
                self.resolve_child(&self.schema["additionalProperties"], "")
            }
            None => self.resolve_child(&UNKNOWN_SCHEMA, ""),
        }
    }

    pub(crate) fn get_element(self) -> Self {
        let items = if self.schema["prefixItems"].is_null() { &self.schema["items"] } else { &UNKNOWN_SCHEMA };
        // An array whose elements change structure may also match another branch.
        Self {
            is_element: true,
            has_alternative_branches: self.has_alternative_branches,
            ..self.resolve_child(items, "")
        }
    }

    /// Returns the string values of `enum`.
    pub(crate) fn get_enum_values(self) -> Vec<&'a str> {
        get_array_items(&self.schema["enum"]).iter().filter_map(Value::as_str).collect()
    }
}

pub(crate) fn get_array_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn get_branches(schema: &Value) -> &[Value] {
    get_array_items(schema.get("anyOf").unwrap_or(&schema["oneOf"]))
}

fn get_types(schema: &Value) -> impl Iterator<Item = &str> {
    get_array_items(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str)
}
