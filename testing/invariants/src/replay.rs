//! A stream event consumer that rejects invalid event sequences.

use sapwood::{Event, Leaf};
use serde_json::Value;

use crate::{CheckResult, ensure};

/// The value reconstructed from a stream's events.
#[derive(Clone, Debug, Default)]
pub struct Replay {
    /// The partial value, or `None` before the first event. A number that overflows `f64` is stored as `null`.
    pub value: Option<Value>,
    /// The number of `Reset` events.
    pub reset_count: usize,
    /// The paths of the `Done` events since the last reset.
    pub done_paths: Vec<String>,
}

impl Replay {
    /// Applies `event`. Fails if it overwrites a value, skips an array index, or modifies a completed container.
    pub fn apply(&mut self, event: &Event<'_>) -> CheckResult {
        match event {
            Event::Reset => *self = Self { reset_count: self.reset_count + 1, ..Self::default() },
            Event::Set { path, value: Leaf::Number(text) } if text.parse().is_ok_and(f64::is_infinite) => {
                self.set_value(&path.to_string(), Value::Null)?;
            }
            Event::Set { path, value } => {
                let leaf = serde_json::from_str(&value.to_string()).map_err(|error| format!("set {value}: {error}"))?;
                self.set_value(&path.to_string(), leaf)?;
            }
            Event::Append { path, text } => match self.get_open_value(&path.to_string())? {
                Value::String(string) => string.push_str(text),
                other => return Err(format!("append to {other} at {path:?}")),
            },
            Event::Done { path } => {
                let container = self.get_open_value(&path.to_string())?;
                ensure!(container.is_array() || container.is_object(), "done for {container} at {path:?}");
                self.done_paths.push(path.to_string());
            }
            _ => return Err(format!("expected an event of the partial value, found {event:?}")),
        }
        Ok(())
    }

    fn get_open_value(&mut self, path: &str) -> CheckResult<&mut Value> {
        let is_ancestor_or_self = |done_path: &String| {
            path.strip_prefix(done_path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        ensure!(!self.done_paths.iter().any(is_ancestor_or_self), "{path:?} changes after it was done");
        self.value.as_mut().and_then(|root| root.pointer_mut(path)).ok_or_else(|| format!("{path:?} was never set"))
    }

    fn set_value(&mut self, path: &str, leaf: Value) -> CheckResult {
        let is_new = match path.rsplit_once('/') {
            None => self.value.replace(leaf).is_none(),
            Some((parent, segment)) => match self.get_open_value(parent)? {
                Value::Object(map) => map.insert(segment.replace("~1", "/").replace("~0", "~"), leaf).is_none(),
                Value::Array(items) => {
                    items.push(leaf);
                    segment.parse() == Ok(items.len() - 1)
                }
                _ => false,
            },
        };
        ensure!(is_new, "{path:?} is set twice or out of order");
        Ok(())
    }
}
