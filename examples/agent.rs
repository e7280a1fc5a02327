//! An agent with three tools. It runs each good call, answers each bad one, and stops at a reply that makes none.
//!
//! Run it with `cargo run --example agent`.

use sapwood::{Error, Parser};
use schemars::JsonSchema;
use serde::Deserialize;

const MOST_TURNS: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Tool {
    /// The forecast for a city.
    GetWeather { city: String, days: u8 },
    /// Reserves a table for tonight.
    BookTable { restaurant: String, guests: u8 },
    /// The local time.
    GetTime,
}

impl Tool {
    fn run(self) -> String {
        match self {
            Self::GetWeather { city, days } => format!("{days} days of sun in {city}"),
            Self::BookTable { restaurant, guests } => format!("booked: {guests} at {restaurant}"),
            Self::GetTime => "17:05".into(),
        }
    }
}

/// The conversation, as messages that alternate between the agent and the model.
fn converse(task: &str, mut model: impl FnMut(&[String]) -> String) -> Result<Vec<String>, Error> {
    let parser = Parser::<Vec<Tool>>::from_enum()?;
    let mut messages = vec![format!("Tools: {}\n{task}", serde_json::Value::from(sapwood::tool_list::<Tool>()?))];
    for _ in 0..MOST_TURNS {
        let reply = model(&messages);
        let calls = parser.parse_each(&reply, true);
        messages.push(reply);
        messages.push(match calls {
            Ok(calls) if calls.is_empty() => break,
            Ok(calls) => {
                let results = calls.into_iter().map(|(call, tool)| {
                    format!("{}: {}", call.name(), tool.map_or_else(|error| error.feedback(), Tool::run))
                });
                results.collect::<Vec<_>>().join("\n")
            }
            Err(error) => error.feedback(),
        });
    }
    Ok(messages)
}

/// It stands in for a model, and changes its dialect as some do.
fn scripted(messages: &[String]) -> String {
    let replies = [
        r#"<tool_call>{"name": "get_weather", "arguments": {city: 'Oslo', "days": "2",}}</tool_call>
<tool_call>{"name": "book_table", "arguments": {"restaurant": "Fjord", "guests": "a few"}}</tool_call>"#,
        "[book_table(restaurant='Fjord', guests=4), getTime()]",
        "It will be sunny, and your table at Fjord is booked.",
    ];
    replies[messages.len() / 2].into()
}

fn main() -> Result<(), Error> {
    println!("{}", converse("Plan an evening in Oslo for four.", scripted)?.join("\n\n"));
    Ok(())
}

#[test]
fn a_bad_call_is_answered_and_the_good_one_is_run_once() {
    let messages = converse("", scripted).unwrap();
    assert!(
        messages[2].starts_with("get_weather: 2 days of sun") && messages[2].contains("/guests: expected an integer")
    );
    assert_eq!((messages[4].as_str(), messages.len()), ("book_table: booked: 4 at Fjord\nget_time: 17:05", 6));
}
