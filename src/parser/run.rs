//! Runs the whole pipeline, from the input to a result.

use std::cell::Cell;

use super::Parsed;
use crate::align::value_tape::View;
use crate::calls::{Calls, Tools};
use crate::context::ParseContext;
use crate::encoding::is_utf16_or_utf32;
use crate::index::ItemIndex;
use crate::options::Options;
use crate::output::DeserializeError;
use crate::report::{Call, Error, Explainer, LocationCache, Repairs};
use crate::schema::Schema;
use crate::search::{Failure, ParseBuffers, check_disabled_repairs};
use crate::select::select_value;

/// Buffers are reused by the thread's next parse, unless their capacity exceeds this many nodes.
const MAX_RETAINED_NODE_COUNT: usize = 1 << 18;

/// Above this input length, a stream reduces its memory use during the final parse, at a small cost in time.
pub(crate) const LONG_INPUT_BYTES: usize = 1 << 16;

/// The target of a parser: a value or tool calls.
#[derive(Debug)]
#[cfg_attr(
    feature = "jsonschema",
    expect(clippy::large_enum_variant, reason = "there is one for each parser, behind an `Arc`")
)]
pub(crate) enum Target {
    Value(Schema),
    Calls(Tools),
}

/// Builds the caller's value from an item of the value tape.
pub(crate) trait Emit<U>: FnOnce(View<'_>, ItemIndex) -> Result<U, DeserializeError> {}

impl<U, F: FnOnce(View<'_>, ItemIndex) -> Result<U, DeserializeError>> Emit<U> for F {}

/// Receives the final value tape, after the caller's value is built.
pub(crate) type ResultCallback<'a> = Option<&'a mut dyn FnMut(View<'_>)>;

/// Checks the encoding of `input`, then calls `operation` with the buffers of this thread.
#[inline]
fn with_buffers<R>(
    input: &str,
    operation: impl FnOnce(&mut ParseBuffers, &mut Calls) -> Result<R, Error>,
) -> Result<R, Error> {
    if is_utf16_or_utf32(input.as_bytes()) {
        return Err(Error::from_utf16_or_utf32());
    }
    with_cached_buffers(input.len(), operation)
}

/// Calls `operation`, which parses `input_length` bytes, with the buffers of this thread.
#[inline]
pub(crate) fn with_cached_buffers<R>(
    input_length: usize,
    operation: impl FnOnce(&mut ParseBuffers, &mut Calls) -> R,
) -> R {
    thread_local!(static CACHED_BUFFERS: Cell<Option<Box<(ParseBuffers, Calls)>>> = const { Cell::new(None) });
    let mut buffers = CACHED_BUFFERS.take().unwrap_or_default();
    let result = operation(&mut buffers.0, &mut buffers.1);
    if buffers.0.tape.nodes.capacity().max(buffers.0.values.items.capacity()).max(input_length / 16)
        <= MAX_RETAINED_NODE_COUNT
    {
        CACHED_BUFFERS.set(Some(buffers));
    }
    result
}

impl<U> Parsed<U> {
    /// Creates the result for a `value` that needed no repair.
    #[inline]
    pub(super) fn from_value(value: U) -> Self {
        Self {
            value,
            cost: 0,
            truncated: false,
            repairs: Repairs::default(),
            calls: Vec::new(),
            prose: String::new(),
            reasoning: String::new(),
            has_tools: false,
        }
    }

    pub(super) fn new(
        value: U,
        buffers: &mut ParseBuffers,
        input: &str,
        truncated: bool,
        callback: ResultCallback<'_>,
    ) -> Self {
        if let Some(callback) = callback {
            // `callback` copies the value, so free the search buffers first.
            if input.len() > LONG_INPUT_BYTES {
                let old_buffers = std::mem::take(buffers);
                buffers.values = old_buffers.values;
                buffers.syntax_repairs = old_buffers.syntax_repairs;
            }
            callback(buffers.values.view(input));
        }
        Self { cost: buffers.cost(), truncated, repairs: Repairs::new(buffers, input), ..Self::from_value(value) }
    }
}

/// Parses a value, resuming from the `suspended` buffers of a stream. `finish` receives the value, the buffers, and whether the value is partial.
pub(super) fn parse_value<U, R>(
    context: &ParseContext<'_>,
    finished: Option<bool>,
    suspended: Option<Box<ParseBuffers>>,
    emit: impl Emit<U>,
    finish: impl FnOnce(U, &mut ParseBuffers, bool) -> R,
) -> Result<R, Error> {
    with_buffers(context.input, |buffers, _| {
        buffers.suspended = suspended;
        let outcome = match select_value(context, finished, buffers) {
            outcome @ (Ok(()) | Err(Failure::Truncated { salvage: true }))
                if let Err(failure) = check_disabled_repairs(context.options, buffers.iter_repairs()) =>
            {
                let is_result = outcome.is_ok() || context.options.allow_truncated;
                Err(if is_result { failure } else { Failure::Truncated { salvage: false } })
            }
            outcome => outcome,
        };
        let location_cache = LocationCache::default();
        let explainer = Explainer::new(context, buffers, &location_cache);
        match outcome {
            Err(failure)
                if !(context.options.allow_truncated && matches!(failure, Failure::Truncated { salvage: true })) =>
            {
                Err(explainer.explain_failure(&failure))
            }
            outcome => match emit(buffers.values.view(context.input), ItemIndex::ROOT) {
                Ok(value) => Ok(finish(value, buffers, outcome.is_err())),
                Err(_) if outcome.is_err() => Err(explainer.explain_failure(&Failure::Truncated { salvage: false })),
                Err(deserialize_error) => Err(explainer.explain_deserialize_error(&deserialize_error)),
            },
        }
    })
}

/// Parses the tool calls in `input`. `content_callback` receives the text and the reasoning, even if the result is an
/// error.
pub(crate) fn parse_calls<U>(
    tools: &Tools,
    options: &Options,
    input: &str,
    finished: Option<bool>,
    emit: impl Emit<U>,
    callback: ResultCallback<'_>,
    content_callback: Option<&mut dyn FnMut(&Calls)>,
) -> Result<Parsed<U>, Error> {
    let context = ParseContext::new(input, Schema::get_shared_any(), options);
    with_buffers(input, |buffers, calls| {
        let outcome = calls.read_input(&context, tools, finished, buffers);
        if let Some(content_callback) = content_callback {
            if let Err(failure) = &outcome {
                calls.recover_content(&context, tools, failure, buffers);
            }
            content_callback(calls);
        }
        let location_cache = LocationCache::default();
        let explainer = Explainer::new(&context, buffers, &location_cache);
        outcome.map_err(|failure| explainer.explain_failure(&failure).mark_as_call_error())?;
        if !calls.is_valid() || (calls.is_truncated && !options.allow_truncated) {
            return Err(explainer.explain_calls(tools, calls, None));
        }
        check_disabled_repairs(options, buffers.iter_repairs())
            .map_err(|failure| explainer.explain_failure(&failure).mark_as_call_error())?;
        let value = emit(buffers.values.view(input), ItemIndex::ROOT)
            .map_err(|deserialize_error| explainer.explain_calls(tools, calls, Some(&deserialize_error)))?;
        let retained_calls = calls.entries.iter().filter(|call| !call.is_dropped);
        let reported_calls = retained_calls.map(|call| Call::new(call, tools, input)).collect();
        let (prose, reasoning) = (calls.join_text(input), calls.collector.reasoning.join_content(input));
        let is_truncated = calls.is_truncated;
        if callback.is_some() && input.len() > LONG_INPUT_BYTES {
            *calls = Calls::default();
        }
        Ok(Parsed {
            calls: reported_calls,
            prose,
            reasoning,
            has_tools: true,
            ..Parsed::new(value, buffers, input, is_truncated, callback)
        })
    })
}

/// Parses one call from its `name` and the text of its `arguments`.
pub(super) fn parse_native_call<U>(
    target: &Target,
    options: &Options,
    name: &str,
    arguments: &str,
    finished: Option<bool>,
    emit: impl Emit<U>,
    callback: ResultCallback<'_>,
) -> Result<Parsed<U>, Error> {
    let tools = if let Target::Calls(tools) = target { tools } else { &Tools::default() };
    let options = Options { in_reasoning: false, ..options.clone() };
    let context = ParseContext::new(arguments, Schema::get_shared_any(), &options);
    with_buffers(arguments, |buffers, calls| {
        let outcome = calls.read_native(&context, tools, name, finished, buffers);
        if let Some(call) = calls.entries.first_mut().filter(|call| call.failure.is_none()) {
            call.failure = check_disabled_repairs(&options, buffers.iter_repairs()).err();
        }
        let location_cache = LocationCache::default();
        let explainer = Explainer::new(&context, buffers, &location_cache);
        outcome.map_err(|failure| explainer.explain_failure(&failure).mark_as_call_error())?;
        let call = &calls.entries[0];
        if call.failure.is_some()
            && let Some(error) = explainer.explain_call(tools, call, name)
        {
            return Err(error);
        }
        let value = emit(buffers.values.view(arguments), ItemIndex::ROOT).map_err(|deserialize_error| {
            explainer
                .explain_call(tools, call, name)
                .unwrap_or_else(|| explainer.explain_deserialize_error(&deserialize_error))
        })?;
        Ok(Parsed {
            calls: vec![Call::new(call, tools, arguments)],
            has_tools: true,
            ..Parsed::new(value, buffers, arguments, false, callback)
        })
    })
}
