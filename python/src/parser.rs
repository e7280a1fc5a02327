//! A compiled schema or tool list, and what it returns.

use foldhash::HashSet;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use sapwood::{Error, Leaf, OffsetMap, Tree};

use crate::batch::parse_batch;
use crate::error::{self, CallFields};
use crate::options::Options;
use crate::reply::Reply;
use crate::stack::{DEFAULT_MAX_DEPTH, has_stack_for, run_with_stack};
use crate::stream::Deltas;
use crate::value;

/// Below this many bytes, letting other threads run costs more than the parse.
const LONG_REPLY: usize = 1 << 16;

pub(crate) type Outcome = Result<sapwood::Parsed<Tree>, Error>;

#[pyclass(frozen, module = "sapwood._native")]
pub(crate) struct Parser {
    pub(crate) inner: sapwood::Parser,
    pub(crate) max_depth: usize,
}

impl Parser {
    fn with_default_depth(inner: sapwood::Parser) -> Self {
        Self { inner: inner.max_depth(DEFAULT_MAX_DEPTH), max_depth: DEFAULT_MAX_DEPTH }
    }

    /// Calls `work` with enough stack to parse `input`.
    #[inline]
    fn run_on_input<R>(&self, input: &str, work: impl FnOnce(&sapwood::Parser) -> R) -> R {
        run_with_stack(self.max_depth.min(input.len()), || work(&self.inner))
    }
}

#[pymethods]
impl Parser {
    /// `source` is the JSON text of a schema or, with `is_tools`, of a tool list.
    #[new]
    fn new(py: Python<'_>, source: &str, is_tools: bool) -> PyResult<Self> {
        let compile = |json| {
            if is_tools {
                sapwood::Parser::from_tools(&json)
            } else {
                sapwood::Parser::from_schema(&sapwood::keep_big_integers(json, source))
            }
        };
        run_with_stack(DEFAULT_MAX_DEPTH, || serde_json::from_str(source).map(compile))
            .map_err(|cause| error::create_error(py, "schema", "JSON", &cause.to_string()))?
            .map(Self::with_default_depth)
            .map_err(|error| error::raise(py, &error, &OffsetMap::default()))
    }

    #[staticmethod]
    fn schemaless() -> Self {
        Self::with_default_depth(sapwood::Parser::schemaless())
    }

    fn with_options(&self, options: &Options) -> Self {
        Self { inner: self.inner.clone().with_options(options.0.clone()), max_depth: options.0.max_depth() }
    }

    fn parse(&self, reply: &Bound<'_, PyAny>, finished: Option<bool>) -> PyResult<Parsed> {
        let (py, reply) = (reply.py(), Reply::new(reply)?);
        let parse = || self.run_on_input(&reply, |parser| parser.parse_tree(&reply, finished));
        Parsed::new(py, if reply.len() < LONG_REPLY { parse() } else { py.detach(parse) }, reply)
    }

    fn parse_call(
        &self,
        name: &Bound<'_, PyAny>,
        arguments: &Bound<'_, PyAny>,
        finished: Option<bool>,
    ) -> PyResult<Parsed> {
        let (py, name, arguments) = (name.py(), Reply::new(name)?, Reply::new(arguments)?);
        let outcome = self.run_on_input(&arguments, |parser| parser.parse_call_tree(&name, &arguments, finished));
        Parsed::new(py, outcome, arguments)
    }

    /// For each reply, a `Parsed` or an exception.
    #[expect(clippy::needless_pass_by_value, reason = "pyo3 extracts by value")]
    fn parse_many<'py>(
        &self,
        py: Python<'py>,
        replies: Vec<Bound<'py, PyAny>>,
        finished: Option<bool>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        parse_batch(py, self, &replies, finished)
    }

    fn reject<'py>(
        &self,
        reply: &Bound<'py, PyAny>,
        finished: Option<bool>,
        validation_errors: Vec<(String, String)>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let text = Reply::new(reply)?;
        let error = self.run_on_input(&text, |parser| parser.reject(&text, finished, validation_errors));
        error::exception(reply.py(), &error, &text.offsets())
    }

    fn stream_deltas(&self) -> Deltas {
        Deltas::new(self.inner.stream_deltas_tree(), self.max_depth)
    }
}

#[pyclass(frozen, module = "sapwood._native")]
pub(crate) struct Parsed {
    parsed: sapwood::Parsed<Tree>,
    reply: Reply,
}

impl Parsed {
    #[inline]
    pub(crate) fn new(py: Python<'_>, outcome: Outcome, reply: Reply) -> PyResult<Self> {
        match outcome {
            Ok(parsed) => Ok(Self { parsed, reply }),
            Err(error) => Err(error::raise(py, &error, &reply.offsets())),
        }
    }
}

#[pymethods]
impl Parsed {
    /// With `float_type`, each number with a fraction or an exponent is `float_type(source_text)`.
    #[pyo3(signature = (float_type = None))]
    fn value<'py>(&self, py: Python<'py>, float_type: Option<&Bound<'py, PyType>>) -> PyResult<Bound<'py, PyAny>> {
        value::convert_tree(py, &self.parsed.value, float_type)
    }

    fn json<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        // The serializer's frames are a small fraction of the aligner's, so this covers `MAX_DEPTH` levels.
        let json = run_with_stack(DEFAULT_MAX_DEPTH.min(self.reply.len()), || self.parsed.value.to_json());
        PyBytes::new(py, json.as_bytes())
    }

    /// Returns the JSON text of each element or member value of the root.
    fn split_json(&self) -> Vec<String> {
        let members = self.parsed.value.root().members();
        run_with_stack(DEFAULT_MAX_DEPTH, || members.map(|(_, member)| member.to_json()).collect())
    }

    /// Returns the JSON text of the arguments of each call.
    fn call_arguments(&self) -> Vec<String> {
        let root = self.parsed.value.root();
        let to_arguments_json =
            |call: sapwood::Node<'_>| call.members().last().map(|(_, arguments)| arguments.to_json());
        run_with_stack(DEFAULT_MAX_DEPTH, || match root.leaf() {
            _ if self.parsed.calls.is_empty() => Vec::new(),
            Leaf::List => root.members().filter_map(|(_, call)| to_arguments_json(call)).collect(),
            _ => to_arguments_json(root).into_iter().collect(),
        })
    }

    /// Returns whether a direct conversion to Python types could overflow this thread's stack, overflow or round a
    /// large number, or ignore one of `alias_keys`.
    fn needs_checks(&self, alias_keys: Option<&StringSet>) -> bool {
        !has_stack_for(Some(self.reply.len()))
            || self.parsed.value.leaves().any(|leaf| match leaf {
                Leaf::Number(text) => value::is_large_number(&text),
                Leaf::String(text) => alias_keys.is_some_and(|keys| keys.0.contains(&*text)),
                _ => false,
            })
    }

    /// Returns the result of `json`, or `None` if `needs_checks(alias_keys)`.
    fn to_json_unless_checks_needed<'py>(
        &self,
        py: Python<'py>,
        alias_keys: Option<&StringSet>,
    ) -> Option<Bound<'py, PyBytes>> {
        (!self.needs_checks(alias_keys)).then(|| self.json(py))
    }

    fn repairs(&self) -> Vec<(&'static str, String, (usize, usize), u32)> {
        let offsets = self.reply.offsets();
        self.parsed
            .repairs
            .iter()
            .map(|repair| {
                (repair.kind().name(), repair.path(), error::convert_span(&offsets, repair.span()), repair.cost())
            })
            .collect()
    }

    fn calls(&self) -> Vec<CallFields> {
        let offsets = self.reply.offsets();
        self.parsed.calls.iter().map(|call| error::call_fields(call, &offsets)).collect()
    }

    #[getter]
    fn cost(&self) -> u32 {
        self.parsed.cost
    }

    #[getter]
    fn truncated(&self) -> bool {
        self.parsed.truncated
    }

    #[getter]
    fn prose(&self) -> &str {
        &self.parsed.prose
    }

    #[getter]
    fn reasoning(&self) -> &str {
        &self.parsed.reasoning
    }
}

/// The argument of `Parsed.needs_checks`, converted once.
#[pyclass(frozen, module = "sapwood._native")]
pub(crate) struct StringSet(HashSet<String>);

#[pymethods]
impl StringSet {
    #[new]
    fn new(strings: Vec<String>) -> Self {
        Self(strings.into_iter().collect())
    }
}
