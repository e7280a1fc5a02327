//! The error type, and its formatting for users and as feedback for a model.

use std::fmt::{self, Write};
use std::ops::Range;

use serde::de::DeserializeOwned;

use super::CallOutcome;

/// The error for an input that cannot be parsed, or for an invalid schema.
///
/// It displays as one line per [`Problem`]. Text from the input is shortened, and its control characters are escaped.
#[derive(Clone, Debug)]
pub struct Error(pub(super) Box<Details>);

#[derive(Clone, Debug)]
pub(super) struct Details {
    pub(super) kind: ErrorKind,
    pub(super) problems: Vec<Problem>,
    /// The number of problems omitted from `problems`.
    pub(super) omitted_count: usize,
    pub(super) salvage: Option<String>,
    pub(super) calls: Vec<CallOutcome>,
    pub(super) is_call_error: bool,
}

/// The coarse cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is empty or only whitespace.
    Empty,
    /// The input contains no candidate value, as in a model's refusal.
    NotFound,
    /// The value does not match the schema, or has an unrecoverable syntax error.
    Mismatch,
    /// Two parse hypotheses give different values at a similar cost.
    Ambiguous,
    /// The input ends inside the value.
    Truncated,
    /// The input calls an undeclared tool.
    UnknownTool,
    /// The input exceeds the limit on length, depth or parsing work.
    Limit,
    /// The schema itself is invalid.
    Schema,
}

impl ErrorKind {
    /// Returns a stable name in `snake_case`, for logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::NotFound => "not_found",
            Self::Mismatch => "mismatch",
            Self::Ambiguous => "ambiguous",
            Self::Truncated => "truncated",
            Self::UnknownTool => "unknown_tool",
            Self::Limit => "limit",
            Self::Schema => "schema",
        }
    }
}

/// The `found` text for a missing required field.
pub(super) const MISSING: &str = "no such field";

/// One error location in the input or the schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub(super) path: String,
    pub(super) span: Range<usize>,
    /// Line and column; zeros for a problem with a schema.
    pub(super) position: (usize, usize),
    pub(super) expected: String,
    pub(super) found: String,
}

impl Problem {
    /// Returns the JSON Pointer of the value. For an [`ErrorKind::Schema`] error it points into the schema.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Returns the byte range in the input.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Returns the 1-based line on which the span starts, or 0 for a problem with a schema.
    pub fn line(&self) -> usize {
        self.position.0
    }

    /// Returns the 1-based column, in characters.
    pub fn column(&self) -> usize {
        self.position.1
    }

    /// Returns a description of the expected value.
    pub fn expected(&self) -> &str {
        &self.expected
    }

    /// Returns a description of the actual value.
    pub fn found(&self) -> &str {
        &self.found
    }

    /// Returns whether a required field is missing, rather than invalid.
    pub fn is_missing(&self) -> bool {
        self.found == MISSING
    }

    fn write_message(&self, writer: &mut impl Write) -> fmt::Result {
        if !self.path.is_empty() {
            write!(writer, "{}: ", Sanitized(&self.path))?;
        }
        write!(writer, "expected {}, found {}", Sanitized(&self.expected), Sanitized(&self.found))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_message(f)?;
        match self.position {
            (0, _) => Ok(()),
            (line, column) => write!(f, " (line {line}, column {column})"),
        }
    }
}

impl Error {
    /// Returns the category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the problems: at least 1 and at most 100.
    pub fn problems(&self) -> &[Problem] {
        &self.0.problems
    }

    /// For [`ErrorKind::Truncated`], returns the complete part of the value, if it matches the schema and `T`.
    ///
    /// ```
    /// let error = sapwood::from_str::<Vec<u32>>("[310, 295, 28").unwrap_err();
    /// assert_eq!(error.salvage::<Vec<u32>>(), Some(vec![310, 295]));
    /// ```
    pub fn salvage<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.salvage_json()?).ok()
    }

    /// Returns the partial value of [`salvage`](Self::salvage) as JSON text.
    pub fn salvage_json(&self) -> Option<&str> {
        self.0.salvage.as_deref()
    }

    /// For tools, returns the outcome of each call, so that an agent can execute the valid calls and report the invalid
    /// ones.
    ///
    /// ```
    /// use serde_json::json;
    ///
    /// let tools = json!([{"name": "roll", "parameters": {"properties": {"sides": {"type": "integer"}}}}]);
    /// let error = sapwood::Parser::from_tools(&tools)?.parse("[roll(sides=6), roll(sides=2.5)]").unwrap_err();
    /// let [good, bad] = error.calls() else { unreachable!() };
    /// assert_eq!(good.json().unwrap(), r#"{"name":"roll","arguments":{"sides":6}}"#);
    /// assert!(bad.json().unwrap_err().feedback().contains("/sides: expected an integer"));
    /// # Ok::<(), sapwood::Error>(())
    /// ```
    pub fn calls(&self) -> &[CallOutcome] {
        &self.0.calls
    }

    /// Returns a message that tells the model what to correct in its next response.
    pub fn feedback(&self) -> String {
        let (summary, instruction) = match self.kind() {
            ErrorKind::Empty if self.0.is_call_error => ("Your reply was empty.", "Answer, or call a tool."),
            ErrorKind::NotFound | ErrorKind::Mismatch if self.0.is_call_error => {
                ("Your tool call does not fit the tool's parameters.", "Make the call again, corrected.")
            }
            ErrorKind::Ambiguous if self.0.is_call_error => (
                "Your tool call can be read in more than one way.",
                "Make the call again, once, with valid JSON arguments.",
            ),
            ErrorKind::Truncated if self.0.is_call_error => {
                ("Your reply was cut off.", "Make the whole call again, and keep it short.")
            }
            ErrorKind::Empty => ("Your reply was empty.", "Reply with the JSON value."),
            ErrorKind::NotFound => ("Your reply held no JSON value.", "Reply with the JSON value alone."),
            ErrorKind::Mismatch => {
                ("Your reply does not fit the schema.", "Reply again with the whole value, corrected.")
            }
            ErrorKind::Ambiguous => {
                ("Your reply can be read in more than one way.", "Reply with exactly one value, in valid JSON.")
            }
            ErrorKind::Truncated => ("Your reply was cut off.", "Reply again with the whole value, and keep it short."),
            ErrorKind::UnknownTool => ("Your reply calls a tool that does not exist.", "Call only the tools on offer."),
            ErrorKind::Limit => ("Your reply is too large to read.", "Reply with a smaller and simpler value."),
            ErrorKind::Schema => ("The schema is invalid.", "No reply can fix this."),
        };
        let mut feedback = String::from(summary);
        for problem in self.problems() {
            feedback.push_str("\n- ");
            let _ = problem.write_message(&mut feedback);
        }
        if self.0.omitted_count > 0 {
            let _ = write!(feedback, "\n- and {} more", self.0.omitted_count);
        }
        feedback + "\n" + instruction
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind() == ErrorKind::Schema {
            f.write_str("invalid schema: ")?;
        }
        for (index, problem) in self.problems().iter().enumerate() {
            write!(f, "{}{problem}", if index == 0 { "" } else { "\n" })?;
        }
        if self.0.omitted_count > 0 {
            write!(f, "\nand {} more", self.0.omitted_count)?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Displays text with control characters and line breaks escaped, and with a length limit.
struct Sanitized<'a>(&'a str);

impl fmt::Display for Sanitized<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_CHAR_COUNT: usize = 1000;
        for (index, c) in self.0.chars().enumerate().take(MAX_CHAR_COUNT + 1) {
            match c {
                _ if index == MAX_CHAR_COUNT => f.write_char('…')?,
                '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => write!(f, "{}", c.escape_unicode())?,
                _ if c.is_control() => write!(f, "{}", c.escape_default())?,
                _ => f.write_char(c)?,
            }
        }
        Ok(())
    }
}
