//! The context of one parse: the input, the schema, the options and the fuel budget.

use std::cell::Cell;

use crate::cost::fuel;
use crate::options::{Limit, Options};
use crate::scan::MarkerTable;
use crate::schema::Schema;
use crate::steps::count_steps;
use crate::syntax::Input;

/// Whether any number in the input has a decimal comma.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DecimalComma {
    /// No alignment has depended on it yet.
    Unknown,
    /// An alignment has assumed that there is none, because the input may still grow.
    AssumedAbsent,
    Absent,
    Present,
}

/// One input, with the schema, options and fuel budget that it is parsed under.
pub(crate) struct ParseContext<'a> {
    pub(crate) input: &'a str,
    pub(crate) schema: &'a Schema,
    pub(crate) options: &'a Options,
    /// Whether more text may be appended to `input`. Nothing then scans all of it, which would be quadratic over the
    /// chunks.
    pub(crate) may_grow: bool,
    /// Whether the value is the argument list of a Python call.
    pub(crate) is_python_call: bool,
    /// The maximum number of steps for trying parse hypotheses, proportional to the input length.
    fuel_budget: usize,
    consumed_fuel: Cell<usize>,
    pub(crate) decimal_comma: Cell<DecimalComma>,
}

impl<'a> ParseContext<'a> {
    pub(crate) fn new(input: &'a str, schema: &'a Schema, options: &'a Options) -> Self {
        Self {
            input,
            schema,
            options,
            may_grow: false,
            is_python_call: false,
            fuel_budget: fuel::get_budget(input.len(), schema.max_branch_count),
            consumed_fuel: Cell::new(0),
            decimal_comma: Cell::new(DecimalComma::Unknown),
        }
    }

    /// Creates a context for the `input` that a stream has received so far.
    pub(crate) fn for_preview(input: &'a str, schema: &'a Schema, options: &'a Options) -> Self {
        Self { may_grow: true, ..Self::new(input, schema, options) }
    }

    /// Runs `operation`, such as parsing one call's arguments, with another `schema` and the same fuel budget.
    pub(crate) fn with_schema<R>(
        &self,
        schema: &Schema,
        is_python_call: bool,
        operation: impl FnOnce(&ParseContext<'_>) -> R,
    ) -> R {
        let child_context = ParseContext {
            schema,
            is_python_call,
            consumed_fuel: self.consumed_fuel.clone(),
            decimal_comma: self.decimal_comma.clone(),
            ..*self
        };
        let result = operation(&child_context);
        self.consumed_fuel.set(child_context.get_consumed_fuel());
        self.decimal_comma.set(child_context.decimal_comma.get());
        result
    }

    #[inline]
    pub(crate) fn get_marker_table(&self) -> &'a MarkerTable {
        &self.options.dialects
    }

    /// Runs `operation` on the input up to the offset `end`, as a complete input with the same fuel budget.
    pub(crate) fn with_prefix<R>(&self, end: usize, operation: impl FnOnce(&ParseContext<'_>) -> R) -> R {
        let (consumed_fuel, decimal_comma) = (self.consumed_fuel.clone(), self.decimal_comma.clone());
        let child_context =
            ParseContext { input: &self.input[..end], may_grow: false, consumed_fuel, decimal_comma, ..*self };
        let result = operation(&child_context);
        self.consumed_fuel.set(child_context.get_consumed_fuel());
        result
    }

    #[inline]
    pub(crate) fn create_reader_input(&self) -> Input<'a> {
        Input {
            may_grow: self.may_grow,
            is_python_call: self.is_python_call,
            ..Input::new(self.input, self.schema, self.options.max_depth)
        }
    }

    #[inline]
    pub(crate) fn consume_fuel(&self, steps: usize) -> Result<(), Limit> {
        count_steps(steps);
        self.consumed_fuel.set(self.get_consumed_fuel().saturating_add(steps));
        if self.get_consumed_fuel() <= self.fuel_budget { Ok(()) } else { Err(Limit::Fuel) }
    }

    #[inline]
    pub(crate) fn get_consumed_fuel(&self) -> usize {
        self.consumed_fuel.get()
    }

    /// Sets the consumed fuel to `steps`, and returns its previous value.
    pub(crate) fn replace_consumed_fuel(&self, steps: usize) -> usize {
        self.consumed_fuel.replace(steps)
    }
}
