//! The dialects that use Python call syntax.

use super::{Call, Dialect};
use crate::injector::CorruptionInjector;
use crate::node::is_identifier;
use crate::{Corruption, syntax};

pub(super) fn write_call(dialect: Dialect, call: &Call<'_>, injector: &mut CorruptionInjector) -> Option<String> {
    let has_one_parameter = call.parameters.get_declared_keys().count() == 1 && call.arguments.len() == 1;
    let mut arguments = Vec::new();
    for (key, node) in &call.arguments {
        let value = is_identifier(key).then(|| syntax::write_node(node, injector))?;
        let is_positional =
            has_one_parameter && !node.is_container() && injector.try_apply_randomly(Corruption::PositionalArgument);
        arguments.push(if is_positional { value } else { format!("{key}={value}") });
    }
    let comma = if !arguments.is_empty() && injector.try_apply_randomly(Corruption::TrailingComma) { "," } else { "" };
    let (name, arguments) = (&call.name, arguments.join(", ") + comma);
    Some(match dialect {
        Dialect::Llama3Builtin => format!("{name}.call({arguments})"),
        Dialect::Gemma3 if injector.rng.bool() => format!("print({name}({arguments}))"),
        _ => format!("{name}({arguments})"),
    })
}
