//! Python constructor calls.

use fastrand::Rng;
use serde_json::Value;

use super::text::{FieldSchema, write_label};
use crate::injector::choose_item;
use crate::node::is_identifier;
use crate::schema::SchemaCursor;

struct PythonWriter {
    quote: char,
    is_multiline: bool,
}

pub(super) fn write_expression(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let writer = PythonWriter { quote: choose_item(rng, &['\'', '\'', '"']), is_multiline: rng.u8(..3) == 0 };
    writer.write_value(cursor, value, choose_item(rng, &["Record", "Result", "ExtractedData"]))
}

impl PythonWriter {
    /// Writes an object with declared fields as a call to `class_name`, and any other object as a `dict` literal.
    fn write_value(&self, cursor: SchemaCursor<'_>, value: &Value, class_name: &str) -> Option<String> {
        Some(match value {
            Value::Null => "None".to_owned(),
            Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => self.write_string(text),
            Value::Array(items) => {
                let write_item =
                    |item| self.write_value(FieldSchema::from_element(cursor, item).cursor, item, class_name);
                format!("[{}]", self.join_items(&items.iter().map(write_item).collect::<Option<Vec<_>>>()?))
            }
            Value::Object(map) => {
                let is_class = cursor.get_declared_keys().next().is_some();
                let mut items = Vec::new();
                for (key, member) in map {
                    let member_class = if is_class && key.is_ascii() {
                        write_label(key, true).replace(' ', "")
                    } else {
                        "Entry".into()
                    };
                    let text =
                        self.write_value(FieldSchema::from_member(cursor, key, member).cursor, member, &member_class)?;
                    items.push(if is_class {
                        is_identifier(key).then(|| format!("{key}={text}"))?
                    } else {
                        format!("{}: {text}", self.write_string(key))
                    });
                }
                let items = self.join_items(&items);
                if is_class { format!("{class_name}({items})") } else { format!("{{{items}}}") }
            }
        })
    }

    fn join_items(&self, items: &[String]) -> String {
        if self.is_multiline && !items.is_empty() {
            format!("\n{},", items.join(",\n")).replace('\n', "\n    ") + "\n"
        } else {
            items.join(", ")
        }
    }

    /// Escapes `text` as `repr` does.
    fn write_string(&self, text: &str) -> String {
        let escape_character = |character: char| match character {
            '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
            _ if character == self.quote => format!("\\{character}"),
            _ if character.is_ascii_control() => format!("\\x{:02x}", u32::from(character)),
            '\u{2028}' | '\u{200d}' => format!("\\u{:04x}", u32::from(character)),
            _ => character.to_string(),
        };
        format!("{0}{1}{0}", self.quote, text.chars().map(escape_character).collect::<String>())
    }
}
