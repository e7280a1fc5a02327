//! The contestants that are Rust crates.

use anyhow::Result;
use clap::ValueEnum;
use sapwood::Parser;
use serde_json::Value;

use super::tryparse;
use super::worker::Request;
use crate::case::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Native {
    Sapwood,
    #[value(name = "sapwood/first-reading")]
    FirstReading,
    #[value(name = "sapwood/no-schema")]
    NoSchema,
    SerdeJson,
    #[value(name = "serde_json/unfenced")]
    Unfenced,
    LlmJson,
    Jsonrepair,
    Tryparse,
}

/// Reads a reply. This is the part that is timed.
type Parse = Box<dyn Fn(&str) -> Result<Value>>;

impl Native {
    pub fn about(self) -> &'static str {
        match self {
            Self::Sapwood => "with the schema or the tools, and its defaults",
            Self::FirstReading => "the same with no search: the first reading of the first candidate",
            Self::NoSchema => "`Parser::schemaless`",
            Self::SerdeJson => "`from_str` on the whole reply",
            Self::Unfenced => "`from_str` on the whole reply, or else on its first Markdown fence",
            Self::LlmJson => "1.0.3, `loads`, keeping non-ASCII text",
            Self::Jsonrepair => "0.1.0, `loads`, quoting numbers with leading zeros",
            Self::Tryparse => "0.4.4, `parse_llm`, with its coercers led by the schema",
        }
    }

    /// Does what a caller would do once for all replies.
    pub(super) fn prepare(self, request: &Request) -> Result<Parse> {
        let (parser_options, finished) = (convert_options(&request.options), request.options.finished);
        Ok(match self {
            Self::Sapwood => with_sapwood(compile(request)?.with_options(parser_options?), finished),
            Self::FirstReading => {
                with_sapwood(compile(request)?.with_options(parser_options?).first_reading(), finished)
            }
            Self::NoSchema => with_sapwood(Parser::schemaless().with_options(parser_options?), finished),
            Self::SerdeJson => Box::new(|text| Ok(serde_json::from_str(text)?)),
            Self::Unfenced => Box::new(|text| {
                Ok(serde_json::from_str(text).or_else(|error| fenced(text).map_or(Err(error), serde_json::from_str))?)
            }),
            Self::LlmJson => {
                let options = llm_json::RepairOptions { ensure_ascii: false, ..Default::default() };
                Box::new(move |text| Ok(llm_json::loads(text, &options)?))
            }
            Self::Jsonrepair => {
                let leading_zero_policy = jsonrepair::LeadingZeroPolicy::QuoteAsString;
                let options = jsonrepair::Options { leading_zero_policy, ..Default::default() };
                Box::new(move |text| Ok(jsonrepair::loads(text, &options)?))
            }
            Self::Tryparse => {
                tryparse::expect(request.schema.clone().unwrap_or_default());
                Box::new(|text| Ok(tryparse::parse(text)?))
            }
        })
    }
}

fn compile(request: &Request) -> Result<Parser, sapwood::Error> {
    match (&request.tools, &request.schema) {
        (Some(tools), _) => Parser::from_tools(tools),
        (None, Some(schema)) => Parser::from_schema(schema),
        (None, None) => Ok(Parser::schemaless()),
    }
}

fn convert_options(options: &Options) -> serde_json::Result<sapwood::Options> {
    serde_json::from_value(serde_json::to_value(Options { finished: None, ..options.clone() })?)
}

fn with_sapwood(parser: Parser, finished: Option<bool>) -> Parse {
    Box::new(move |text| Ok(parser.parse_with(text, finished)?.value))
}

/// What the first fence holds, without its label.
fn fenced(text: &str) -> Option<&str> {
    Some(text.split("```").nth(1)?.trim_start_matches(char::is_alphanumeric))
}
