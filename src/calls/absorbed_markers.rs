//! Rejects arguments that have absorbed a marker of a user dialect.
//!
//! The reader does not treat these markers as boundaries, so after a missing quote or bracket it may read one as part of
//! a value.

use super::collector::CallCollector;
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::scan::MarkupLexer;
use crate::syntax::tape::{self, NodeKind, Tape, flag};

impl CallCollector {
    /// Records a syntax error for each candidate that has a user marker in a value other than a well-formed string.
    pub(super) fn reject_absorbed_markers(&mut self, context: &ParseContext<'_>, tape: &Tape, finished: Option<bool>) {
        if !context.get_marker_table().has_user_markers() {
            return;
        }
        let lexer = MarkupLexer::new(context.input, context.get_marker_table());
        for arguments in self.candidates.iter_mut().map(|candidate| &mut candidate.arguments) {
            let repairs = tape.repairs.get(arguments.repairs.clone()).unwrap_or_default();
            let has_quote_repair =
                repairs.iter().any(|repair| matches!(repair.kind, RepairKind::InnerQuote | RepairKind::MissingQuote));
            let nodes = &tape.nodes[arguments.root.get()..tape::skip_subtree(&tape.nodes, arguments.root).get()];
            let raw_nodes = nodes.iter().filter(|node| match node.kind {
                _ if node.has_flags(flag::AT_END) && finished == Some(false) => false,
                NodeKind::Str => has_quote_repair || node.quotes.1 == 0,
                kind => kind == NodeKind::Unquoted,
            });
            let comments = repairs.iter().filter(|repair| repair.kind == RepairKind::Comment);
            let mut spans = raw_nodes.map(|node| node.body).chain(comments.map(|repair| repair.span));
            if let Some(marker) = spans.find_map(|span| lexer.find_user_marker(span.start(), span.end())) {
                arguments.syntax_error.get_or_insert((marker, "the end of the argument"));
            }
        }
    }
}
