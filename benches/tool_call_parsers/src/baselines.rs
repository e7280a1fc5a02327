//! Adapters for the baseline parsers. Their futures never wait, so each is polled once, without a runtime.

use dynamo_parsers::jail::{Annotated, JailedStream};
use dynamo_parsers::parsers::get_tool_parser_map;
use dynamo_parsers::{ToolCallConfig, ToolDefinition, try_tool_call_parse};
use dynamo_protocols::types::CreateChatCompletionStreamResponse;
use futures::{FutureExt, StreamExt, future, stream};
use openai_protocol::common::Tool;
use serde_json::{Value, json};
use tool_parser::types::ToolCallItem;
use tool_parser::{ParserFactory, ToolParser};

/// The name of a call, and its arguments as JSON text.
pub type CallText = (String, String);

type Message = Annotated<CreateChatCompletionStreamResponse>;

fn poll_once<F: Future>(future: F) -> F::Output {
    future.now_or_never().expect("the future is ready")
}

/// Appends the fragments `name` and `arguments` to the call at `index`.
fn append_delta(calls: &mut Vec<CallText>, index: usize, name: Option<String>, arguments: &str) {
    calls.resize(calls.len().max(index + 1), CallText::default());
    calls[index].0.extend(name);
    calls[index].1.push_str(arguments);
}

pub struct ToolParserBaseline {
    parser: Box<dyn ToolParser>,
    tools: Vec<Tool>,
}

impl ToolParserBaseline {
    pub fn new(parser_name: &str, tools: &Value) -> Self {
        Self {
            parser: ParserFactory::new().registry().create_parser(parser_name).expect("the parser is registered"),
            tools: serde_json::from_value(tools.clone()).expect("the tools are in OpenAI's format"),
        }
    }

    pub fn parse_reply(&self, reply: &str) -> Vec<CallText> {
        let (_, calls) =
            poll_once(self.parser.parse_complete_with_tools(reply, &self.tools)).expect("the reply is valid");
        calls.into_iter().map(|call| (call.function.name, call.function.arguments)).collect()
    }

    pub fn parse_chunks(&mut self, chunks: &[&str], mut handle_delta: impl FnMut(ToolCallItem)) {
        self.parser.reset();
        for chunk in chunks {
            let result = poll_once(self.parser.parse_incremental(chunk, &self.tools)).expect("the chunk is valid");
            result.calls.into_iter().for_each(&mut handle_delta);
        }
        self.parser.get_unstreamed_tool_args().into_iter().flatten().for_each(handle_delta);
    }

    pub fn collect_calls(&mut self, chunks: &[&str]) -> Vec<CallText> {
        let mut calls = Vec::new();
        self.parse_chunks(chunks, |delta| append_delta(&mut calls, delta.tool_index, delta.name, &delta.parameters));
        calls
    }
}

pub struct DynamoBaseline {
    parser_name: &'static str,
    config: &'static ToolCallConfig,
    tools: Vec<ToolDefinition>,
}

impl DynamoBaseline {
    pub fn new(parser_name: &'static str, tools: &Value) -> Self {
        let functions = tools.as_array().into_iter().flatten().map(|tool| &tool["function"]);
        let tools = functions.map(|function| ToolDefinition {
            name: function["name"].as_str().unwrap_or_default().to_owned(),
            parameters: Some(function["parameters"].clone()),
            strict: None,
        });
        Self { parser_name, config: &get_tool_parser_map()[parser_name], tools: tools.collect() }
    }

    /// Wraps each of `chunks` in a chat completion message, which is the input of this crate's streams.
    pub fn create_messages(chunks: &[&str]) -> Vec<Message> {
        let choices = chunks.iter().map(|chunk| json!({"index": 0, "delta": {"content": chunk}}));
        let messages = choices.chain([json!({"index": 0, "delta": {}, "finish_reason": "stop"})]).map(|choice| {
            let message = json!({"data": {"id": "", "created": 0, "model": "", "object": "", "choices": [choice]}});
            serde_json::from_value(message).expect("the message is in OpenAI's format")
        });
        messages.collect()
    }

    pub fn parse_reply(&self, reply: &str) -> Vec<CallText> {
        let (calls, _) =
            poll_once(try_tool_call_parse(reply, self.config, Some(&self.tools))).expect("the reply is valid");
        calls.into_iter().map(|call| (call.function.name, call.function.arguments)).collect()
    }

    /// The crate's stream parser serves one reply and owns its tools, so it is built here.
    pub fn parse_messages(&self, messages: Vec<Message>, mut handle_message: impl FnMut(Message)) {
        let builder = JailedStream::builder().tool_call_parser(self.parser_name).tool_definitions(self.tools.clone());
        poll_once(builder.build().apply(stream::iter(messages)).for_each(|message| {
            handle_message(message);
            future::ready(())
        }));
    }

    pub fn collect_calls(&self, messages: Vec<Message>) -> Vec<CallText> {
        let mut calls = Vec::new();
        self.parse_messages(messages, |message| {
            let choices = message.data.into_iter().flat_map(|response| response.choices);
            for delta in choices.filter_map(|choice| choice.delta.tool_calls).flatten() {
                if let Some(function) = delta.function {
                    let arguments = function.arguments.unwrap_or_default();
                    append_delta(&mut calls, delta.index as usize, function.name, &arguments);
                }
            }
        });
        calls
    }
}
