//! The dialects whose arguments are JSON.

use super::{Call, Dialect};
use crate::injector::CorruptionInjector;
use crate::node::{Node, quote_json};
use crate::{Corruption, syntax};

/// Writes `call` as a JSON envelope that contains the tool name.
pub(super) fn write_envelope(dialect: Dialect, call: &Call<'_>, injector: &mut CorruptionInjector) -> String {
    let to_node = |text: &str| Node::Quoted(text.to_owned());
    // `\_` is written verbatim, without escaping the backslash.
    let name = if call.name.contains('\\') { Node::Literal(format!("\"{}\"", call.name)) } else { to_node(&call.name) };
    let id = to_node(&format!("call{}", call.index));
    let mut arguments = Node::Object(call.arguments.clone());
    if dialect == Dialect::OpenAi
        || (dialect != Dialect::Apertus && injector.try_apply_randomly(Corruption::ArgumentsAsString))
    {
        arguments = Node::Literal(quote_json(&syntax::write_node(&arguments, injector)));
    }
    let envelope = match dialect {
        Dialect::Llama3Json | Dialect::InternLm => Node::from_members([("name", name), ("parameters", arguments)]),
        Dialect::MistralList | Dialect::Apriel => {
            Node::from_members([("name", name), ("arguments", arguments), ("id", id)])
        }
        Dialect::Granite3 | Dialect::Granite31 => Node::from_members([("arguments", arguments), ("name", name)]),
        Dialect::CommandR7B => {
            Node::from_members([("tool_call_id", id), ("tool_name", name), ("parameters", arguments)])
        }
        Dialect::CommandRPlus => Node::from_members([("tool_name", name), ("parameters", arguments)]),
        Dialect::Apertus => Node::from_members([(&call.name, arguments)]),
        Dialect::Inkling => Node::from_members([("name", name), ("args", arguments)]),
        Dialect::OpenAiParallel => {
            let recipient =
                if call.name.contains(['.', '\\']) { name } else { to_node(&format!("functions.{}", call.name)) };
            Node::from_members([("recipient_name", recipient), ("parameters", arguments)])
        }
        Dialect::OpenAi => {
            let function = Node::from_members([("name", name), ("arguments", arguments)]);
            Node::from_members([("id", id), ("type", to_node("function")), ("function", function)])
        }
        _ => Node::from_members([("name", name), ("arguments", arguments)]),
    };
    let json = syntax::write_node(&envelope, injector);
    match dialect {
        Dialect::Hermes if injector.try_apply(Corruption::Fence) => format!("```json\n{json}\n```"),
        Dialect::Hermes => format!("<tool_call>\n{json}\n</tool_call>"),
        Dialect::Granite20B => format!("<function_call> {json}"),
        Dialect::LongCat => format!("<longcat_tool_call>\n{json}\n</longcat_tool_call>"),
        Dialect::Phi4Tokens => format!("<|tool_call|>{json}<|/tool_call|>"),
        Dialect::InternLm => format!("<|action_start|><|plugin|>\n{json}<|action_end|>"),
        Dialect::GigaChat3 => format!("<|message_sep|>\n\nfunction call<|role_sep|>\n{json}"),
        Dialect::GigaChat31 => format!("<|function_call|>{json}"),
        Dialect::Ergo => format!("<ctrl3>{json}<ctrl4>"),
        Dialect::Inkling => {
            let header = injector.choose_item(&[&call.name, ""]);
            format!("<|message_model|>{header}<|content_invoke_tool_json|>{json}<|end_message|>")
        }
        _ => json,
    }
}

/// Writes `call` as the tool name followed by JSON arguments.
pub(super) fn write_named_call(dialect: Dialect, call: &Call<'_>, injector: &mut CorruptionInjector) -> String {
    let Call { index, name, .. } = call;
    let json = syntax::write_node(&Node::Object(call.arguments.clone()), injector);
    let namespace = if injector.has_applied(Corruption::Namespace) && name.contains('.') { "" } else { "functions." };
    match dialect {
        Dialect::Llama3Function => format!("<function={name}>{json}</function>"),
        Dialect::MistralArgs => format!("[TOOL_CALLS]{name}[ARGS]{json}"),
        Dialect::MistralCallId => format!("[TOOL_CALLS]{name}[CALL_ID]a1B2c3D4{index}[ARGS]{json}"),
        Dialect::Plamo3 => {
            let wrap_text = |tag, text: &str| format!("<|plamo:begin_{tag}:plamo|>{text}<|plamo:end_{tag}:plamo|>");
            let arguments = wrap_text("tool_arguments", &format!("<|plamo:constrain|>json<|plamo:msg|>{json}"));
            wrap_text("tool_request", &(wrap_text("tool_name", name) + &arguments))
        }
        Dialect::ToolUse => format!("<tool_use>\n  <name>{name}</name>\n  <arguments>{json}</arguments>\n</tool_use>"),
        Dialect::DeepSeekV3 => {
            format!("<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n```json\n{json}\n```<｜tool▁call▁end｜>")
        }
        Dialect::DeepSeekV31 => format!("<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{json}<｜tool▁call▁end｜>"),
        Dialect::KimiK2 => {
            format!("<|tool_call_begin|>{namespace}{name}:{index}<|tool_call_argument_begin|>{json}<|tool_call_end|>")
        }
        Dialect::Harmony => {
            let start = if *index == 0 { "" } else { "<|start|>assistant" };
            let constraint = injector.choose_item(&["", " <|constrain|>json"]);
            format!("{start}<|channel|>commentary to={namespace}{name}{constraint}<|message|>{json}<|call|>")
        }
        _ => format!("Action: {name}\nAction Input: {json}"),
    }
}
