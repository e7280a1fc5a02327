//! The table of dialects.

macro_rules! dialects {
    ($($(#[$doc:meta])* $variant:ident $name:literal)*) => {
        /// The notation in which a family of models writes tool calls.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Dialect {
            $($(#[$doc])* $variant,)*
        }

        impl Dialect {
            /// All dialects.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the stable `snake_case` name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

dialects! {
    /// Hermes, Qwen 2.5 and 3, Granite 4: `<tool_call>` and JSON.
    Hermes "hermes"
    /// Llama 3.1: `<|python_tag|>` and JSON with `parameters`.
    Llama3Json "llama3_json"
    /// Older Mistral: `[TOOL_CALLS]` and an array.
    MistralList "mistral_list"
    /// Granite 3: `<|tool_call|>` and an array.
    Granite3 "granite3"
    /// Granite 20B: `<function_call>` and JSON.
    Granite20B "granite_20b"
    /// Phi-4-mini: `functools` and an array.
    Phi4Mini "phi4_mini"
    /// `<tool_calls>` and one call per line.
    MiniMaxM1 "minimax_m1"
    /// Command R7B: `<|START_ACTION|>` and an array.
    CommandR7B "command_r7b"
    /// Command R+: `Action:` and a fenced array.
    CommandRPlus "command_r_plus"
    /// An OpenAI message with `tool_calls`.
    OpenAi "openai"
    /// LongCat: `<longcat_tool_call>` and JSON.
    LongCat "longcat"
    /// Granite 3.1: `<tool_call>` and an array.
    Granite31 "granite31"
    /// Phi-4-mini's template: `<|tool_call|>` and JSON.
    Phi4Tokens "phi4_tokens"
    /// Hunyuan A13B: `<tool_calls>` and an array, inside `<answer>`.
    HunyuanA13B "hunyuan_a13b"
    /// Apriel: `<tool_calls>` and an array of calls with ids.
    Apriel "apriel"
    /// InternLM: `<|action_start|><|plugin|>` and JSON with `parameters`.
    InternLm "internlm"
    /// GigaChat 3: a message with the role `function call`.
    GigaChat3 "gigachat3"
    /// GigaChat 3.1: `<|function_call|>` and JSON.
    GigaChat31 "gigachat31"
    /// Apertus: `<|tools_prefix|>` and an array of `{name: arguments}`.
    Apertus "apertus"
    /// Ergo: `<ctrl3>` and JSON.
    Ergo "ergo"
    /// Inkling: a `<|content_invoke_tool_json|>` block for each call.
    Inkling "inkling"
    /// OpenAI's `multi_tool_use.parallel` wrapper.
    OpenAiParallel "openai_parallel"
    /// Llama 3.1 custom: `<function=name>` and JSON.
    Llama3Function "llama3_function"
    /// Newer Mistral: `[TOOL_CALLS]name[ARGS]`.
    MistralArgs "mistral_args"
    /// DeepSeek V3 and R1: a name and fenced JSON.
    DeepSeekV3 "deepseek_v3"
    /// DeepSeek V3.1: a name, a separator and JSON.
    DeepSeekV31 "deepseek_v31"
    /// Kimi K2: `functions.name:0`.
    KimiK2 "kimi_k2"
    /// Mistral Small 3.2: `[TOOL_CALLS]name[CALL_ID]id[ARGS]`.
    MistralCallId "mistral_call_id"
    /// PLaMo 3: `<|plamo:begin_tool_request:plamo|>`.
    Plamo3 "plamo3"
    /// Cherry Studio: `<tool_use>`, with `<name>` and JSON in `<arguments>`.
    ToolUse "tool_use"
    /// Harmony: a message `to=functions.name`.
    Harmony "harmony"
    /// ReAct: `Action:` and `Action Input:`. One call only.
    ReAct "react"
    /// `call:name{…}`, with `<escape>` around strings.
    FunctionGemma "function_gemma"
    /// Gemma 4: `call:name{…}`, with `<|"|>` around strings.
    Gemma4 "gemma4"
    /// Qwen3-Coder: `<parameter=key>`.
    Qwen3Coder "qwen3_coder"
    /// GLM-4.5 and later: `<arg_key>` and `<arg_value>`.
    Glm45 "glm45"
    /// `<invoke name="…">` inside `<function_calls>`.
    Invoke "invoke"
    /// `<invoke name="…">` inside `<minimax:tool_call>`.
    MiniMaxM2 "minimax_m2"
    /// The older `<invoke>`, with a tag for each key.
    InvokeElements "invoke_elements"
    /// DeepSeek V3.2: `<｜DSML｜invoke name="…">`.
    DeepSeekV32 "deepseek_v32"
    /// DeepSeek V4: DSML inside `<｜DSML｜tool_calls>`.
    DeepSeekV4 "deepseek_v4"
    /// DeepSeek V4.1: DSML with a space after the prefix.
    DeepSeekV41 "deepseek_v41"
    /// GigaChat 3.5 and 4: DSML with the prefix `｜GCML｜`.
    GigaChat35 "gigachat35"
    /// Beam: a Harmony message with `<rfl:parameter>` tags.
    Beam "beam"
    /// Muse: a message `to=name` with `<atem:invoke>`.
    Muse "muse"
    /// Seed-OSS: `<parameter=key>` inside `<seed:tool_call>`.
    SeedOss "seed_oss"
    /// MiMo: `<parameter=key>` with no newline around a value.
    MiMo "mimo"
    /// Zaya: `<parameter=key>` inside `<zyphra_tool_call>`.
    Zaya "zaya"
    /// HY v3: `<arg_key>`, with `<tool_sep>` after the name.
    HyV3 "hy_v3"
    /// HY v4: `<arg_key:suffix>`.
    HyV4 "hy_v4"
    /// K2 Horizon: `<ifm|arg_key>`.
    K2Horizon "k2_horizon"
    /// IQuest Q1: `<arg_key>` inside `<iquest_tool_call>`.
    IQuestQ1 "iquest_q1"
    /// Xing 4.0: `<param_key>` and `<param_value>`.
    Xing4 "xing4"
    /// `<invoke name="…">` inside `<dots_function_call>`.
    Dots "dots"
    /// `<invoke name="…">` inside `<ernie:tool_call>`.
    Ernie55 "ernie55"
    /// Step 3: `<steptml:invoke name="…">`.
    Step3 "step3"
    /// MiniCPM5: `<function name="…">` and `<param name="…">`, with CDATA.
    MiniCpm5 "minicpm5"
    /// MiniMax M3: nested elements, with `]<]minimax[>[` before every tag.
    MiniMaxM3 "minimax_m3"
    /// Kimi K3: XML in `<|open|>`, `<|close|>` and `<|sep|>` tokens.
    KimiK3 "kimi_k3"
    /// Cline and Roo Code: the tool name and the keys are tag names.
    Cline "cline"
    /// `<function_call>`, with `<name>` and `<arg name="…">`.
    ArgTags "arg_tags"
    /// `<function>`, with `<name>` and a tag for each key.
    NameTag "name_tag"
    /// Llama 3.2 and 4: a list of Python calls.
    Llama4Python "llama4_python"
    /// Llama 3.1 built-in: `name.call(…)`. One call only.
    Llama3Builtin "llama3_builtin"
    /// Gemma 3: Python calls in a `tool_code` fence.
    Gemma3 "gemma3"
    /// LFM2: a list of Python calls inside `<|tool_call_start|>`.
    Lfm2 "lfm2"
    /// Olmo 3: one Python call per line inside `<function_calls>`.
    Olmo3 "olmo3"
    /// GLM-V: a Python call inside `<|begin_of_box|>`. One call only.
    GlmV "glm_v"
}
