//! A file of cases: `batch` requests, each with an `expect`.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::case::{Case, Expect, Options, Set, Shape, Sort};
use crate::files;
use crate::target::Target;

#[derive(Deserialize)]
struct Line {
    id: Option<Value>,
    model: Option<String>,
    kind: Option<String>,
    text: String,
    schema: Option<Value>,
    tools: Option<Value>,
    expect: Expected,
    #[serde(flatten)]
    options: Options,
}

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
struct Expected(Expect);

impl TryFrom<Map<String, Value>> for Expected {
    type Error = &'static str;

    fn try_from(mut keys: Map<String, Value>) -> Result<Self, Self::Error> {
        let is_set = |key| keys.get(key).is_some_and(|value| value == true);
        let (or_error, is_sound) = (is_set("or_error"), is_set("sound"));
        Ok(Self(match (keys.remove("value"), keys.remove("one_of")) {
            (Some(value), _) => Expect::OneOf(vec![value]),
            (_, Some(Value::Array(values))) if or_error => Expect::ErrorOr(values),
            (_, Some(Value::Array(values))) => Expect::OneOf(values),
            // Only sapwood has these kinds of error, so any kind will do.
            _ if keys.contains_key("error") => Expect::ErrorOr(Vec::new()),
            _ if is_sound => Expect::Sound,
            _ => return Err("expected `value`, `one_of`, `error` or `sound` in `expect`"),
        }))
    }
}

pub fn read(path: &Path, source: &Rc<str>) -> Result<Vec<Case>> {
    let case = |(line, number): (Line, usize)| {
        let (shape, target) = match line.tools {
            Some(tools) => (Shape::Calls, Target::of_tools(tools)),
            None => (Shape::Values, Target::of_schema(line.schema)),
        };
        Case {
            id: match line.id {
                Some(Value::String(id)) => id,
                other => other.unwrap_or(number.into()).to_string(),
            },
            set: Set { source: Rc::clone(source), sort: Sort::Logged, shape },
            model: line.model,
            kind: line.kind,
            text: line.text,
            options: line.options,
            target: Rc::new(target),
            expect: line.expect.0,
        }
    };
    Ok(files::read_lines(path)?.into_iter().zip(1..).map(case).collect())
}
