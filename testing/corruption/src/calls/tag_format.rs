//! The templates of the dialects that write each argument between tags.

use super::{Call, Dialect};
use crate::injector::CorruptionInjector;

/// How an argument's value is written between its tags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueEncoding {
    /// A string is unescaped, and any other value is JSON.
    Raw,
    /// Like `Raw`, with Python's `True`, `False` and `None`.
    Python,
    /// Like `Raw`, with an attribute that distinguishes strings.
    Typed,
    /// Like `Raw`, with CDATA around a value that contains `<`, `&` or a newline.
    Cdata,
    /// Like `Raw`, with child elements for an array or object.
    Elements,
}

pub(super) struct TagFormat {
    /// The text before and after the arguments, with the placeholders `$name` and `$index`.
    pub(super) call_tags: [String; 2],
    /// The text before and after a value, with the placeholders `$key`, `$type` and `$is_string`.
    pub(super) argument_tags: [String; 2],
    pub(super) encoding: ValueEncoding,
}

impl TagFormat {
    fn new(call_tags: [&str; 2], argument_tags: [&str; 2]) -> Self {
        Self {
            call_tags: call_tags.map(str::to_owned),
            argument_tags: argument_tags.map(str::to_owned),
            encoding: ValueEncoding::Raw,
        }
    }

    /// Returns the text before and after the arguments of `call`.
    pub(super) fn format_call_tags(&self, call: &Call<'_>) -> [String; 2] {
        self.call_tags
            .each_ref()
            .map(|tag| tag.replace("$index", &(call.index + 1).to_string()).replace("$name", &call.name))
    }

    fn with_encoding(self, encoding: ValueEncoding) -> Self {
        Self { encoding, ..self }
    }

    fn wrap_call(self, prefix: &str, suffix: &str) -> Self {
        let [opening_tag, closing_tag] = &self.call_tags;
        Self { call_tags: [format!("{prefix}{opening_tag}"), format!("{closing_tag}{suffix}")], ..self }
    }

    fn replace_text(self, pattern: &str, replacement: &str) -> Self {
        let replace_in_tags = |tags: [String; 2]| tags.map(|tag| tag.replace(pattern, replacement));
        Self { call_tags: replace_in_tags(self.call_tags), argument_tags: replace_in_tags(self.argument_tags), ..self }
    }

    fn prefix_tag_names(self, prefix: &str) -> Self {
        self.replace_text("<", &format!("<{prefix}")).replace_text(&format!("<{prefix}/"), &format!("</{prefix}"))
    }

    pub(super) fn from_dialect(dialect: Dialect, injector: &mut CorruptionInjector) -> Self {
        const INVOKE_TAGS: [&str; 2] = ["<invoke name=\"$name\">\n", "</invoke>"];
        const KEY_TAGS: [&str; 2] = ["<$key>", "</$key>\n"];
        let build_invoke = || Self::new(INVOKE_TAGS, ["<parameter name=\"$key\">", "</parameter>\n"]);
        let build_dsml = |prefix| {
            Self::new(INVOKE_TAGS, ["<parameter name=\"$key\" string=\"$is_string\">", "</parameter>\n"])
                .with_encoding(ValueEncoding::Typed)
                .prefix_tag_names(prefix)
        };
        let build_qwen = |tag: &str, padding: &str| {
            Self::new(
                ["<function=$name>\n", "</function>"],
                [&format!("<parameter=$key>{padding}"), &format!("{padding}</parameter>\n")],
            )
            .wrap_call(&format!("<{tag}>\n"), &format!("\n</{tag}>"))
        };
        let build_glm = || {
            Self::new(
                ["<tool_call>$name\n", "</tool_call>"],
                ["<arg_key>$key</arg_key>\n<arg_value>", "</arg_value>\n"],
            )
        };
        match dialect {
            Dialect::Qwen3Coder => build_qwen("tool_call", "\n").with_encoding(ValueEncoding::Python),
            Dialect::Zaya => build_qwen("zyphra_tool_call", "\n"),
            Dialect::SeedOss => build_qwen("seed:tool_call", ""),
            Dialect::MiMo => build_qwen("tool_call", ""),
            Dialect::Glm45 => build_glm().replace_text("\n", injector.choose_item(&["\n", ""])),
            Dialect::HyV3 => build_glm().replace_text("$name", "$name<tool_sep>"),
            Dialect::HyV4 => build_glm().replace_text("\n", "").replace_text(">", ":6124c78e>"),
            Dialect::K2Horizon if injector.rng.bool() => build_glm().prefix_tag_names("ifm|"),
            Dialect::K2Horizon => build_glm()
                .replace_text("<arg_value>", "<arg_type>$type</arg_type>\n<arg_value>")
                .prefix_tag_names("ifm|"),
            Dialect::IQuestQ1 => build_glm().replace_text("\n", "").replace_text("tool_call", "iquest_tool_call"),
            Dialect::Xing4 => build_glm().replace_text("\n", "").replace_text("arg_", "param_"),
            Dialect::DeepSeekV32 | Dialect::DeepSeekV4 => build_dsml("｜DSML｜"),
            Dialect::DeepSeekV41 => build_dsml("｜DSML｜ "),
            Dialect::GigaChat35 => build_dsml("｜GCML｜"),
            Dialect::Step3 => build_invoke()
                .prefix_tag_names("steptml:")
                .wrap_call("<｜tool_call_begin｜>function<｜tool_sep｜>", "<｜tool_call_end｜>"),
            Dialect::Muse => build_invoke()
                .wrap_call("<function_calls>\n", "\n</function_calls>")
                .prefix_tag_names("atem:")
                .wrap_call(" to=$name<|message|>", ""),
            Dialect::Beam => Self::new(
                [" to=$name<|channel|>analysis <|constrain|>xml<|message|>", ""],
                ["<rfl:parameter name=\"$key\">\n", "\n</rfl:parameter>"],
            ),
            Dialect::MiniCpm5 => {
                Self::new(["<function name=\"$name\">", "</function>"], ["<param name=\"$key\">", "</param>"])
                    .with_encoding(ValueEncoding::Cdata)
            }
            Dialect::MiniMaxM3 => Self::new(INVOKE_TAGS, KEY_TAGS)
                .replace_text("\n", "")
                .replace_text("<", "]<]minimax[>[<")
                .with_encoding(ValueEncoding::Elements),
            Dialect::KimiK3 => Self::new(
                ["<|open|>call tool=\"$name\" index=\"$index\"<|sep|>", "<|close|>call<|sep|>"],
                ["<|open|>argument key=\"$key\" type=\"$type\"<|sep|>", "<|close|>argument<|sep|>"],
            )
            .with_encoding(ValueEncoding::Typed),
            Dialect::InvokeElements => Self::new(
                ["<invoke>\n<tool_name>$name</tool_name>\n<parameters>\n", "</parameters>\n</invoke>"],
                KEY_TAGS,
            ),
            Dialect::Cline => Self::new(["<$name>\n", "</$name>"], KEY_TAGS),
            Dialect::NameTag => Self::new(["<function>\n<name>$name</name>\n", "</function>"], KEY_TAGS),
            Dialect::ArgTags => Self::new(
                ["<function_call><name>$name</name><arguments>", "</arguments></function_call>"],
                [injector.choose_item(&["<arg name=\"$key\">", "<arg name=\"$key\" type=\"$type\">"]), "</arg>"],
            ),
            _ => build_invoke(),
        }
    }
}
