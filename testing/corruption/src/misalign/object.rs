//! Renames, omits and adds object keys.

use serde_json::{Map, Value};

use super::{misalign_nested, spelling};
use crate::Corruption;
use crate::injector::CorruptionInjector;
use crate::node::{Members, Node};
use crate::schema::SchemaCursor;

pub(crate) fn misalign_members(
    cursor: SchemaCursor<'_>,
    map: &Map<String, Value>,
    injector: &mut CorruptionInjector,
) -> Members {
    let declared_keys: Vec<_> = cursor.get_declared_keys().collect();
    // An object is identifiable only if it has a declared key with a non-null value.
    let is_identifiable = !cursor.has_alternative_branches
        && map.iter().any(|(key, value)| declared_keys.contains(&&**key) && !value.is_null());
    let mut members = Members::new();
    for (key, value) in map {
        let is_required = cursor.get_required_keys().any(|name| name == key);
        if is_identifiable && is_required && value.is_null() && injector.try_apply_randomly(Corruption::AbsentForNull) {
            continue;
        }
        let is_distinct = spelling::is_distinct(key, &declared_keys);
        let restyled_key = spelling::change_case_style(key, injector)
            .filter(|_| is_distinct && injector.try_apply_randomly(Corruption::KeyStyle));
        let corrupted_key = restyled_key.or_else(|| {
            spelling::insert_typo(key, injector).filter(|misspelling| {
                spelling::has_unique_match(misspelling, &declared_keys)
                    && is_required
                    && injector.try_apply_randomly(Corruption::KeyTypo)
            })
        });
        members.push((
            corrupted_key.unwrap_or_else(|| key.clone()),
            misalign_nested(cursor.get_field(key), value, injector),
        ));
    }
    if is_identifiable {
        for key in declared_keys.iter().filter(|&&key| !map.contains_key(key)) {
            let field = cursor.get_field(key);
            if field.get_type().is_some()
                && !field.is_nullable
                && injector.try_apply_randomly(Corruption::NullForAbsent)
            {
                members.push(((*key).to_owned(), Node::Null));
            }
        }
        let is_closed = cursor.schema["additionalProperties"] == false && cursor.schema["patternProperties"].is_null();
        if is_closed && !declared_keys.contains(&"aside") && injector.try_apply_randomly(Corruption::ExtraKey) {
            members.push(("aside".to_owned(), Node::Text("as requested".to_owned())));
        }
    }
    members
}

/// Merges the first two objects in `nodes` if a declared key with two different values marks the boundary.
pub(super) fn merge_first_objects(element: SchemaCursor<'_>, nodes: &mut Vec<Node>, injector: &mut CorruptionInjector) {
    if let [Node::Object(first), Node::Object(second), ..] = &mut nodes[..]
        && let ([(key, first_value), ..], [(second_key, second_value), ..]) = (&first[..], &second[..])
        && let (Node::Text(first_value), Node::Text(second_value))
        | (Node::Number(first_value), Node::Number(second_value)) = (first_value, second_value)
        && (key == second_key && first_value != second_value && element.get_declared_keys().any(|name| name == key))
        && injector.try_apply_randomly(Corruption::MissingBraces)
    {
        first.append(second);
        nodes.remove(1);
    }
}
