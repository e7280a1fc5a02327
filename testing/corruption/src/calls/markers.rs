//! The markers and separators of each dialect.

use super::Dialect;
use crate::Corruption;
use crate::injector::CorruptionInjector;

/// The syntax of a single call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallSyntax {
    /// A JSON envelope that contains the tool name.
    Envelope,
    /// The tool name followed by JSON arguments.
    Named,
    Gemma,
    Tags,
    Python,
}

impl CallSyntax {
    /// Disables the corruptions that do not apply to this syntax.
    pub(super) fn disable_inapplicable(self, injector: &mut CorruptionInjector) {
        if self == Self::Python {
            // An unquoted word would be a variable.
            injector.disable_corruptions(&[Corruption::UnquotedWords, Corruption::UnquotedText, Corruption::Undefined]);
        }
        if self != Self::Envelope {
            injector.disable_corruptions(&[Corruption::EscapedUnderscore]);
        }
    }
}

pub(super) struct CallSequence {
    /// The markers around the call sequence, which a server may strip.
    pub(super) markers: [&'static str; 2],
    pub(super) brackets: [&'static str; 2],
    /// The separator between calls, or `None` if the dialect allows one call per turn.
    pub(super) separator: Option<&'static str>,
}

pub(super) fn get_syntax(dialect: Dialect) -> (CallSyntax, CallSequence) {
    use CallSyntax::{Envelope, Gemma, Named, Python, Tags};
    const NO_DELIMITERS: [&str; 2] = ["", ""];
    let build_sequence =
        |markers, separator| CallSequence { markers, brackets: NO_DELIMITERS, separator: Some(separator) };
    let build_array = |markers| CallSequence { markers, brackets: ["[", "]"], separator: Some(", ") };
    let build_single_call = |markers| CallSequence { markers, brackets: NO_DELIMITERS, separator: None };
    match dialect {
        Dialect::Hermes | Dialect::Granite20B | Dialect::LongCat => (Envelope, build_sequence(NO_DELIMITERS, "\n")),
        Dialect::Phi4Tokens
        | Dialect::InternLm
        | Dialect::GigaChat3
        | Dialect::GigaChat31
        | Dialect::Ergo
        | Dialect::Inkling => (Envelope, build_sequence(NO_DELIMITERS, "")),
        Dialect::Granite31 => (Envelope, build_array(["<tool_call>", ""])),
        Dialect::HunyuanA13B => (Envelope, build_array(["<answer>\n<tool_calls>", "</tool_calls>\n</answer>"])),
        Dialect::Apriel => (Envelope, build_array(["<tool_calls>", "</tool_calls>"])),
        Dialect::Apertus => (Envelope, build_array(["<|tools_prefix|>", "<|tools_suffix|>"])),
        Dialect::OpenAiParallel => {
            let brackets = ["{\"name\": \"multi_tool_use.parallel\", \"arguments\": {\"tool_uses\": [", "]}}"];
            (Envelope, CallSequence { brackets, ..build_array(NO_DELIMITERS) })
        }
        Dialect::Llama3Json => (Envelope, build_sequence(["<|python_tag|>", "<|eom_id|>"], "; ")),
        Dialect::MistralList => (Envelope, build_array(["[TOOL_CALLS]", ""])),
        Dialect::Granite3 => (Envelope, build_array(["<|tool_call|>", ""])),
        Dialect::Phi4Mini => (Envelope, build_array(["functools", ""])),
        Dialect::MiniMaxM1 => (Envelope, build_sequence(["<tool_calls>\n", "\n</tool_calls>"], "\n")),
        Dialect::CommandR7B => (Envelope, build_array(["<|START_ACTION|>", "<|END_ACTION|>"])),
        Dialect::CommandRPlus => (Envelope, build_array(["Action:\n```json\n", "\n```"])),
        Dialect::OpenAi => {
            (Envelope, CallSequence { brackets: ["{\"tool_calls\": [", "]}"], ..build_array(NO_DELIMITERS) })
        }
        Dialect::Llama3Function | Dialect::MistralArgs | Dialect::MistralCallId | Dialect::Harmony => {
            (Named, build_sequence(NO_DELIMITERS, ""))
        }
        Dialect::Plamo3 => {
            (Named, build_sequence(["<|plamo:begin_tool_requests:plamo|>", "<|plamo:end_tool_requests:plamo|>"], ""))
        }
        Dialect::ToolUse => (Named, build_sequence(NO_DELIMITERS, "\n")),
        Dialect::DeepSeekV3 => (Named, build_sequence(["<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"], "\n")),
        Dialect::DeepSeekV31 => (Named, build_sequence(["<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"], "")),
        Dialect::KimiK2 => (Named, build_sequence(["<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"], "")),
        Dialect::ReAct => (Named, build_single_call(NO_DELIMITERS)),
        Dialect::FunctionGemma | Dialect::Gemma4 => (Gemma, build_sequence(NO_DELIMITERS, "")),
        Dialect::Qwen3Coder
        | Dialect::Glm45
        | Dialect::SeedOss
        | Dialect::MiMo
        | Dialect::Zaya
        | Dialect::IQuestQ1
        | Dialect::Xing4
        | Dialect::MiniCpm5
        | Dialect::Cline
        | Dialect::NameTag => (Tags, build_sequence(NO_DELIMITERS, "\n")),
        Dialect::Beam => (
            Tags,
            CallSequence { brackets: ["", "<|call|>"], ..build_sequence(NO_DELIMITERS, "<|end|><|start|>assistant") },
        ),
        Dialect::Muse => (
            Tags,
            CallSequence { brackets: ["", "<|eot|>"], ..build_sequence(NO_DELIMITERS, "<|eom|><|start|>assistant") },
        ),
        Dialect::HyV3 => (Tags, build_sequence(["<tool_calls>\n", "\n</tool_calls>"], "\n")),
        Dialect::HyV4 => (Tags, build_sequence(["<tool_calls:6124c78e>", "</tool_calls:6124c78e>"], "")),
        Dialect::K2Horizon => (Tags, build_sequence(["<ifm|tool_calls>\n", "\n</ifm|tool_calls>"], "\n")),
        Dialect::Dots => (Tags, build_sequence(["<dots_function_call>\n", "\n</dots_function_call>"], "\n")),
        Dialect::Ernie55 => (Tags, build_sequence(["<ernie:tool_call>\n", "\n</ernie:tool_call>"], "\n")),
        Dialect::Step3 => (Tags, build_sequence(["<｜tool_calls_begin｜>", "<｜tool_calls_end｜>"], "")),
        Dialect::DeepSeekV4 => (Tags, build_sequence(["<｜DSML｜tool_calls>\n", "\n</｜DSML｜tool_calls>"], "\n")),
        Dialect::DeepSeekV41 => (Tags, build_sequence(["<｜DSML｜ calls>\n", "\n</｜DSML｜ calls>"], "\n")),
        Dialect::GigaChat35 => (Tags, build_sequence(["<｜GCML｜tool_calls>\n", "\n</｜GCML｜tool_calls>"], "\n")),
        Dialect::MiniMaxM3 => {
            (Tags, build_sequence(["]<]minimax[>[<tool_call>\n", "\n]<]minimax[>[</tool_call>"], "\n"))
        }
        Dialect::KimiK3 => {
            (Tags, build_sequence(["<|open|>tools<|sep|>", "<|close|>tools<|sep|><|close|>message<|sep|>"], ""))
        }
        Dialect::Invoke | Dialect::InvokeElements | Dialect::ArgTags => {
            (Tags, build_sequence(["<function_calls>\n", "\n</function_calls>"], "\n"))
        }
        Dialect::MiniMaxM2 => (Tags, build_sequence(["<minimax:tool_call>\n", "\n</minimax:tool_call>"], "\n")),
        Dialect::DeepSeekV32 => {
            (Tags, build_sequence(["<｜DSML｜function_calls>\n", "\n</｜DSML｜function_calls>"], "\n"))
        }
        Dialect::Llama4Python => (Python, build_array(["<|python_start|>", "<|python_end|>"])),
        Dialect::Llama3Builtin => (Python, build_single_call(["<|python_tag|>", "<|eom_id|>"])),
        Dialect::Gemma3 => (Python, build_sequence(["```tool_code\n", "\n```"], "\n")),
        Dialect::Lfm2 => (Python, build_array(["<|tool_call_start|>", "<|tool_call_end|>"])),
        Dialect::Olmo3 => (Python, build_sequence(["<function_calls>", "</function_calls>"], "\n")),
        Dialect::GlmV => (Python, build_single_call(["<|begin_of_box|>", "<|end_of_box|>"])),
    }
}

/// Returns the markers around the reasoning of `dialect`, or `None` if it uses `<think>` or has none.
pub(super) fn get_reasoning_markers(dialect: Dialect, injector: &mut CorruptionInjector) -> Option<[&'static str; 2]> {
    Some(match dialect {
        Dialect::SeedOss => ["<seed:think>", "</seed:think>"],
        Dialect::MiniMaxM3 => ["<mm:think>", "</mm:think>"],
        Dialect::Ernie55 => ["<ernie:think>", "</ernie:think>"],
        Dialect::K2Horizon => injector.choose_item(&[
            ["<ifm|think>", "</ifm|think>"],
            ["<ifm|think_fast>", "</ifm|think_fast>"],
            ["<ifm|think_faster>", "</ifm|think_faster>"],
        ]),
        Dialect::HyV4 => ["<think:6124c78e>", "</think:6124c78e>"],
        Dialect::MistralList | Dialect::MistralArgs | Dialect::MistralCallId => ["[THINK]", "[/THINK]"],
        Dialect::Gemma4 => ["<|channel>thought\n", "<channel|>"],
        Dialect::CommandR7B => ["<|START_THINKING|>", "<|END_THINKING|>"],
        Dialect::Harmony | Dialect::Beam => ["<|channel|>analysis<|message|>", "<|end|><|start|>assistant"],
        Dialect::Muse => [" to=self<|message|>", "<|eom|><|start|>assistant"],
        Dialect::KimiK3 => ["<|open|>think<|sep|>", "<|close|>think<|sep|>"],
        Dialect::KimiK2 => injector.choose_item(&[["◁think▷", "◁/think▷"], ["<think>", "</think>"]]),
        Dialect::Plamo3 => ["<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"],
        Dialect::Inkling => ["<|content_thinking|>", "<|end_message|>"],
        Dialect::Apertus => ["<|inner_prefix|>", "<|inner_suffix|>"],
        Dialect::Ergo => ["<ctrl1>", "<ctrl2>"],
        Dialect::Granite3 | Dialect::Granite31 => injector.choose_item(&[
            ["Here is my thought process:\n", "\nHere is my response:\n"],
            ["Here's my thought process:\n", "\nHere's my response:\n"],
        ]),
        Dialect::Apriel => ["Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"],
        _ => return None,
    })
}

/// Returns the markers around the text that precedes the calls of `dialect`.
pub(super) fn get_text_markers(dialect: Dialect) -> [&'static str; 2] {
    match dialect {
        Dialect::Harmony | Dialect::Beam => ["<|channel|>commentary<|message|>", "<|end|><|start|>assistant"],
        Dialect::Muse => [" to=user<|message|>", "<|eom|><|start|>assistant"],
        Dialect::KimiK3 => ["<|open|>response<|sep|>", "<|close|>response<|sep|>"],
        Dialect::Inkling => ["<|message_model|><|content_text|>", "<|end_message|>"],
        _ => ["", ""],
    }
}
