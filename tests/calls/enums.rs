//! A Rust enum as both the tool list and the result type.

use std::collections::HashMap;
use std::fmt::Debug;

use sapwood::{ErrorKind, Parser, tool_list};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::get_error_paths;

fn create_parser<E: DeserializeOwned + JsonSchema>() -> Parser<Vec<E>> {
    Parser::from_enum().unwrap()
}

#[track_caller]
fn parse_calls<E: DeserializeOwned + JsonSchema>(input: &str) -> Vec<E> {
    create_parser().parse(input).unwrap().value
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Query {
    text: String,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Node {
    label: u8,
    #[serde(default)]
    children: Vec<Node>,
}

/// Generates the same tests for each serde enum representation.
macro_rules! generate_tagging_tests {
    ($style:ident $(, $key:ident = $name:literal)*) => {
        mod $style {
            use super::*;

            #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
            #[serde(rename_all = "snake_case" $(, $key = $name)*)]
            enum Tool {
                /// The forecast.
                GetWeather {
                    city: String,
                    days: Option<u8>,
                },
                /// The time.
                GetTime,
                Search(Query),
                #[serde(rename = "mail.send", alias = "post")]
                Send {
                    #[serde(rename = "to", alias = "recipient")]
                    address: String,
                    #[serde(default)]
                    urgent: bool,
                },
                Draw(Node),
                Repeat {
                    times: u8,
                    step: Option<Box<Node>>,
                },
            }

            fn create_oslo_call() -> Tool {
                Tool::GetWeather { city: "Oslo".into(), days: Some(2) }
            }

            #[test]
            fn struct_unit_and_newtype_variants_are_parsed() {
                let inputs = [
                    "[get_weather(city='Oslo', days='2'), get_time(), search(text='fjord')]",
                    r#"[{"name": "get_weather", "arguments": {"city": "Oslo", "days": 2}}, {"name": "get_time"},
                        {"name": "search", "arguments": "{\"text\": \"fjord\"}"}]"#,
                    "<function=get_weather><parameter=city>Oslo</parameter><parameter=days>2</parameter></function>\n\
                     <function=get_time></function>\n<function=search><parameter=text>fjord</parameter></function>",
                ];
                for input in inputs {
                    assert_eq!(
                        parse_calls::<Tool>(input),
                        [create_oslo_call(), Tool::GetTime, Tool::Search(Query { text: "fjord".into() })]
                    );
                }
                assert_eq!(parse_calls::<Tool>("It is sunny."), []);
            }

            #[test]
            fn tool_list_has_a_tool_for_each_variant() {
                let tools = tool_list::<Tool>().unwrap();
                let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
                assert_eq!(names, ["get_weather", "get_time", "search", "mail.send", "draw", "repeat"]);
                assert_eq!(
                    (&tools[0]["description"], &tools[1]["description"]),
                    (&json!("The forecast."), &json!("The time."))
                );
                assert_eq!(tools[2].get("description"), None);

                let get_keys =
                    |tool: &Value| tool["parameters"]["properties"].as_object().unwrap().keys().cloned().collect();
                let keys: Vec<Vec<_>> = tools[..4].iter().map(get_keys).collect();
                assert_eq!(keys, [&["city", "days"][..], &[], &["text"], &["to", "urgent"]]);
                assert_eq!(tools[0]["parameters"]["required"], json!(["city"]));
            }

            #[test]
            fn each_tool_schema_is_self_contained() {
                let tools = tool_list::<Tool>().unwrap();
                for tool in &tools {
                    assert_eq!(tool["parameters"]["type"], "object", "{tool}");
                    jsonschema::validator_for(&tool["parameters"]).unwrap();
                }
                let parsed = Parser::from_tools(&tools.into()).unwrap().parse("draw(label=1, children=[{label: '2'}])");
                let arguments = json!({"label": 1, "children": [{"label": 2}]});
                assert_eq!(parsed.unwrap().value, json!([{"name": "draw", "arguments": arguments}]));
            }

            #[test]
            fn rename_alias_and_default_are_respected() {
                for input in ["mail.send(to='ada')", "mail_send(to='ada')", "mail.send(recipient='ada')"] {
                    assert_eq!(parse_calls::<Tool>(input), [Tool::Send { address: "ada".into(), urgent: false }], "{input}");
                }
                assert_eq!(
                    create_parser::<Tool>().parse("[mail.send(address='ada')]").unwrap_err().kind(),
                    ErrorKind::Mismatch
                );
            }

            #[test]
            fn only_the_serialized_variant_name_is_a_tool() {
                for input in ["[send(to='ada')]", "[post(to='ada')]"] {
                    assert_eq!(create_parser::<Tool>().parse(input).unwrap_err().kind(), ErrorKind::UnknownTool, "{input}");
                }
            }

            #[test]
            fn recursive_arguments_are_aligned_at_every_depth() {
                let create_tree = || Node {
                    label: 1,
                    children: vec![Node { label: 2, children: vec![Node { label: 3, children: vec![] }] }],
                };
                let children = "[{'label': 2, 'Children': [{'label': '3'}]}]";
                let input = format!(
                    "[draw(label=1, children={children}),\n\
                     repeat(times=2, step={{'label': 1, 'children': {children}}})]"
                );
                assert_eq!(
                    parse_calls::<Tool>(&input),
                    [Tool::Draw(create_tree()), Tool::Repeat { times: 2, step: Some(create_tree().into()) }]
                );
            }

            #[test]
            fn undeclared_argument_is_rejected_unless_null() {
                for input in ["[get_time(zone='UTC')]", "[search(text='fjord', dry_run=True)]"] {
                    assert_eq!(create_parser::<Tool>().parse(input).unwrap_err().kind(), ErrorKind::Mismatch, "{input}");
                }
                assert_eq!(parse_calls::<Tool>("[get_time(zone=None)]"), [Tool::GetTime]);
            }

            #[test]
            fn outcomes_and_partial_value_are_typed() {
                let error = create_parser::<Tool>()
                    .parse("[get_time(), get_weather(city='Oslo', days=300), get_weather(city='Oslo', days=2)]");
                let error = error.unwrap_err();
                let [first, invalid, last] = error.calls() else { panic!("{error:?}") };
                assert_eq!((first.value::<Tool>().unwrap(), last.value::<Tool>().unwrap()), (Tool::GetTime, create_oslo_call()));
                assert_eq!(get_error_paths(&invalid.value::<Tool>().unwrap_err()), ["/days"]);

                let error = create_parser::<Tool>().parse("[get_time(), search(text='fj").unwrap_err();
                assert_eq!(error.salvage(), Some(vec![Tool::GetTime]));
            }

            #[test]
            fn a_native_call_is_one_variant() {
                let parse_call = |name, arguments| create_parser::<Tool>().parse_call(name, arguments, true).unwrap().value;
                assert_eq!(parse_call("get_weather", "{city: 'Oslo', days: '2'"), create_oslo_call());
                assert_eq!([parse_call("get_time", ""), parse_call("get_time", "{}")], [Tool::GetTime, Tool::GetTime]);
                assert_eq!(
                    parse_call("mail.send", r#"{"recipient": "ada"}"#),
                    Tool::Send { address: "ada".into(), urgent: false }
                );
            }
        }
    };
}

generate_tagging_tests!(external);
generate_tagging_tests!(adjacent, tag = "name", content = "arguments");
generate_tagging_tests!(internal, tag = "tool");

#[test]
fn an_enum_may_have_only_unit_variants() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum External {
        Start,
        Stop,
    }
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "tool")]
    enum Internal {
        Start,
        Stop,
    }
    assert_eq!(parse_calls::<External>("[stop(), start()]"), [External::Stop, External::Start]);
    assert_eq!(parse_calls::<Internal>("[stop(), start()]"), [Internal::Stop, Internal::Start]);
}

#[test]
fn enum_may_be_recursive() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "tool", rename_all = "snake_case")]
    enum Tool {
        Wait { seconds: u8 },
        Batch { steps: Vec<Tool> },
    }
    let input = "batch(steps=[{'tool': 'batch', 'steps': [{'tool': 'wait', 'seconds': '3'}]}])";
    let inner = Tool::Batch { steps: vec![Tool::Wait { seconds: 3 }] };
    assert_eq!(parse_calls::<Tool>(input), [Tool::Batch { steps: vec![inner] }]);
}

/// The schema of this enum is identical to that of an adjacently tagged enum.
#[test]
fn single_struct_field_beside_the_tag_is_treated_as_content() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "tool")]
    enum Tool {
        Search { query: Query },
    }
    assert_eq!(tool_list::<Tool>().unwrap()[0]["parameters"]["required"], json!(["text"]));
    assert_eq!(parse_calls::<Tool>("Search(text='a')"), [Tool::Search { query: Query { text: "a".into() } }]);
}

#[test]
fn deserialize_error_is_the_outcome_of_its_call() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Tool {
        Ping {
            #[schemars(with = "String")]
            host: std::net::Ipv4Addr,
        },
    }
    let error = create_parser::<Tool>().parse("[Ping(host='a'), Ping(host='192.0.2.1'), Ping(host='b')]").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Mismatch);
    let values: Vec<_> = error.calls().iter().map(|outcome| outcome.value::<Tool>().is_ok()).collect();
    assert_eq!(values, [false, true, false]);
    assert_eq!(get_error_paths(error.calls()[0].json().unwrap_err()), ["/host"]);
}

#[test]
fn call_that_fails_to_deserialize_is_also_an_error_as_json() {
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Tool {
        Ping {
            #[schemars(with = "String")]
            #[serde(rename = "host")]
            _host: std::net::Ipv4Addr,
        },
    }
    for input in ["[Ping(host='a'), Ping(host='b')]", "[Ping(host='a'), Ping()]"] {
        let error = create_parser::<Tool>().parse(input).unwrap_err();
        let valid_calls: Vec<_> = error.calls().iter().filter_map(|outcome| outcome.json().ok()).collect();
        assert!(valid_calls.is_empty(), "{input} has valid calls {valid_calls:?}");
    }
}

#[track_caller]
fn assert_schema_error<E: DeserializeOwned + JsonSchema + Debug>() {
    assert_eq!(Parser::<Vec<E>>::from_enum().unwrap_err().kind(), ErrorKind::Schema);
    assert_eq!(tool_list::<E>().unwrap_err().kind(), ErrorKind::Schema);
}

#[test]
fn type_other_than_a_tagged_enum_is_a_schema_error() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Untagged {
        Search(Query),
        Draw(Node),
    }
    assert_schema_error::<Untagged>();
    assert_schema_error::<Query>();
    assert_schema_error::<String>();
    assert_schema_error::<u8>();
    assert_schema_error::<Vec<Query>>();
    assert_schema_error::<HashMap<String, Query>>();
    assert_schema_error::<Value>();
}

#[test]
fn closed_single_field_struct_is_not_an_enum() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Search {
        query: Query,
    }
    assert_schema_error::<Search>();
}

#[test]
fn variant_with_unnamed_fields_is_a_schema_error() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Scalar {
        Say(String),
    }
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Tuple {
        Add(u8, u8),
    }
    assert_schema_error::<Scalar>();
    assert_schema_error::<Tuple>();
}
