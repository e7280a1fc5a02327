//! Detects templates that resemble results: values with placeholders, source code, and echoes of the schema.

use super::candidate::{Candidate, CandidateView, Confidence};
use crate::byte_search::get_last_line;
use crate::cost::text_threshold::{MAX_INSPECTED_KEY_COUNT, MAX_INSPECTED_NODE_COUNT, MAX_TYPE_NAME_BYTES};
use crate::index::NodeIndex;
use crate::lexer::Literal;
use crate::schema::{SchemaNodeId, Types};
use crate::syntax::tape::{self, Node, NodeKind};
use crate::text::spelling::split_identifier;
use crate::text::vocabulary::{PLACEHOLDER_WORDS, TYPE_NAMES};
use crate::text::{iter_words, to_lowercase};

/// Whether `is_placeholder` accepts any text that begins with each byte.
static IS_PLACEHOLDER_INITIAL: [bool; 256] = {
    let (mut table, mut initials) = ([false; 256], b"._<[{sinfb\xE2".as_slice());
    while let [initial, rest @ ..] = initials {
        table[*initial as usize] = true;
        initials = rest;
    }
    table
};

impl CandidateView<'_> {
    /// Returns `Template` if all values are placeholders such as `...`, `"<name>"` or `string`, and `Weak` if some are.
    pub(super) fn classify_placeholders(self, candidate: &Candidate, is_entire_input: bool) -> Option<Confidence> {
        if candidate.syntax_error.is_some_and(|(span, _)| span.slice_text(self.text).starts_with("..."))
            && !is_entire_input
            && !candidate.is_fenced
        {
            return Some(Confidence::Template);
        }
        let first_nodes =
            &self.nodes[candidate.root.get()..self.nodes.len().min(candidate.root.get() + MAX_INSPECTED_NODE_COUNT)];
        // Valid JSON that spans the entire input is the result, regardless of its content.
        let is_text = |kind: NodeKind| kind == NodeKind::Unquoted || (kind == NodeKind::Str && !is_entire_input);
        let is_placeholder = |relative_index: usize| {
            is_text(first_nodes[relative_index].kind) && self.is_placeholder(candidate.root + relative_index)
        };
        let may_be_placeholder = |node: &Node| {
            let initial = || self.text.as_bytes().get(node.body.start());
            is_text(node.kind) && initial().is_some_and(|&initial| IS_PLACEHOLDER_INITIAL[usize::from(initial)])
        };
        let mut nodes = first_nodes.iter();
        loop {
            nodes.find(|node| may_be_placeholder(node))?;
            if self.is_placeholder(candidate.root + (first_nodes.len() - nodes.len() - 1)) {
                break;
            }
        }
        let objects =
            (0..first_nodes.len()).filter(|&relative_index| first_nodes[relative_index].kind == NodeKind::Object);
        let keys: Vec<NodeIndex> = objects
            .flat_map(|relative_index| {
                tape::keys(self.nodes, candidate.root + relative_index).take(MAX_INSPECTED_NODE_COUNT)
            })
            .collect();
        let mut values =
            (0..first_nodes.len()).filter(|&relative_index| !keys.contains(&(candidate.root + relative_index)));
        // Beside several blanks, any number is a placeholder too.
        let is_blank = |&relative_index: &usize| {
            is_placeholder(relative_index)
                && self.get_body(candidate.root + relative_index).starts_with(['.', '…', '_'])
        };
        let has_several_blanks =
            first_nodes[0].kind == NodeKind::Object && values.clone().filter(is_blank).nth(1).is_some();
        // Templates use `0` and `false` as placeholders for numbers and booleans.
        let is_default_value = |relative_index: usize| match first_nodes[relative_index].kind {
            NodeKind::Str | NodeKind::Unquoted => is_placeholder(relative_index),
            NodeKind::Int | NodeKind::Float => {
                has_several_blanks || matches!(self.get_body(candidate.root + relative_index), "0" | "0.0")
            }
            _ => true,
        };
        values
            .clone()
            .any(is_placeholder)
            .then(|| if values.all(is_default_value) { Confidence::Template } else { Confidence::Weak })
    }

    #[inline(always)]
    fn is_placeholder(self, node_index: NodeIndex) -> bool {
        match &self.text.as_bytes()[self.nodes[node_index].body.range()] {
            b"..." | b"\xE2\x80\xA6" => true,
            [b'_', b'_', b'_', rest @ ..] => rest.iter().all(|&byte| byte == b'_'),
            [b'<', name @ .., b'>'] => {
                name.iter().all(|byte| byte.is_ascii_alphabetic() || b" _-".contains(byte))
                    && (self.nodes[node_index].kind == NodeKind::Unquoted || self.describes_value(node_index))
            }
            // Raw text in another notation: `[Your answer here]`, `{answer}`.
            [b'[', name @ .., b']'] | [b'{', name @ .., b'}'] => {
                self.nodes[node_index].quotes == (0, 0)
                    && name.iter().all(|byte| byte.is_ascii_alphabetic() || b" _-".contains(byte))
                    && self.has_placeholder_word(node_index)
            }
            [b's', b't', b'r', ..]
            | [b'i', b'n', b't', ..]
            | [b'n', b'u', b'm', ..]
            | [b'f', b'l', b'o', ..]
            | [b'b', b'o', b'o', ..] => self.is_type_name(node_index),
            _ => false,
        }
    }

    /// Returns whether the `"<…>"` at `node_index` describes a value, unlike a tag such as `"<div>"`.
    fn describes_value(self, node_index: NodeIndex) -> bool {
        self.get_body(node_index).contains(' ') || self.has_placeholder_word(node_index)
    }

    /// Returns whether the text at `node_index` has a type name, a word such as `your`, or a word of its key.
    fn has_placeholder_word(self, node_index: NodeIndex) -> bool {
        let source_text = self.get_body(node_index);
        let is_placeholder_word = |word: &String| {
            TYPE_NAMES.contains(word)
                || PLACEHOLDER_WORDS.contains(word)
                || (node_index > NodeIndex::ROOT
                    && !self.nodes[node_index - 1].is_container()
                    && to_lowercase(self.get_body(node_index - 1)).contains(word.as_str())
                    && word.len() > 2
                    && !self.get_body(node_index - 1).starts_with('<'))
        };
        split_identifier(source_text).iter().any(is_placeholder_word)
    }

    /// Returns whether the value at `node_index` is like `string` or `int or null`, and its key does not denote a type.
    fn is_type_name(self, node_index: NodeIndex) -> bool {
        let is_type_field = || {
            ["type", "kind", "format", "return"]
                .iter()
                .any(|word| to_lowercase(self.get_body(node_index - 1)).contains(word))
        };
        let is_type = |word: &str| TYPE_NAMES.contains(word) || matches!(word, "or" | "null");
        self.get_body(node_index).len() <= MAX_TYPE_NAME_BYTES
            && iter_words(self.get_body(node_index)).all(is_type)
            && !(node_index > NodeIndex::ROOT && is_type_field())
    }

    /// Returns whether `candidate` is an expression in a program, with a variable as a value: `return {"a": a}`.
    pub(super) fn is_source_code(self, candidate: &Candidate) -> bool {
        let line = get_last_line(self.get_text_before(candidate)).trim();
        if line.is_empty() {
            return false;
        }
        let is_returned = ["return", "yield"].iter().any(|keyword| {
            line.strip_prefix(keyword).is_some_and(|rest| rest.is_empty() || rest.ends_with('('))
                || candidate.is_fenced && line.ends_with(keyword)
        });
        let is_variable = |node_index: NodeIndex| {
            let word = self.get_body(node_index);
            self.nodes[node_index].kind == NodeKind::Unquoted
                && word.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
                && Literal::from_constant(word).is_none()
        };
        let has_variable = |parent: NodeIndex| match self.nodes[parent].kind {
            NodeKind::Object => {
                tape::keys(self.nodes, parent).any(|key| key.get() + 1 < self.nodes.len() && is_variable(key + 1))
            }
            NodeKind::Array => tape::children(self.nodes, parent).any(is_variable),
            _ => false,
        };
        (is_returned || candidate.is_fenced && (line.ends_with(['=', '(']) || line.ends_with("=>")))
            && candidate.root.iter_until(NodeIndex::from_end(self.nodes)).any(has_variable)
    }

    /// Returns whether the object at `node_index` is a copy of the schema, and the schema does not expect one.
    pub(super) fn is_schema_echo(self, node_index: NodeIndex) -> bool {
        let is_keyword =
            |key: NodeIndex| matches!(&self.text.as_bytes()[self.nodes[key].body.range()], b"type" | b"required");
        if self.nodes[node_index].kind != NodeKind::Object
            || !tape::keys(self.nodes, node_index).take(MAX_INSPECTED_KEY_COUNT).any(is_keyword)
        {
            return false;
        }
        let find_member = |object: NodeIndex, name: &str| {
            let keys = Some(object)
                .filter(|&object| self.nodes[object].kind == NodeKind::Object)
                .map(|object| tape::keys(self.nodes, object));
            keys?.take(MAX_INSPECTED_KEY_COUNT).find(|&key| self.get_body(key) == name).map(|key| key + 1)
        };
        let root = self.schema.root;
        let has_schema_keyword = |value: NodeIndex| {
            ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const", "description", "title"]
                .iter()
                .any(|keyword| find_member(value, keyword).is_some())
        };
        if let Some(properties) = find_member(node_index, "properties")
            .filter(|&properties| self.nodes[properties].kind == NodeKind::Object && self.nodes[properties].size > 0)
        {
            let mut keys = tape::keys(self.nodes, properties);
            let is_keyword =
                |key: NodeIndex| has_schema_keyword(key + 1) && self.schema.declares_key(root, self.get_body(key));
            let has_keywords = find_member(node_index, "type").is_some_and(|kind| self.get_body(kind) == "object")
                || find_member(node_index, "required").is_some();
            let allows_properties_key = self.schema.declares_key(root, "properties")
                || self
                    .schema
                    .iter_objects(root)
                    .any(|constraints| constraints.is_map() && constraints.fields.is_empty());
            return has_keywords && !allows_properties_key && keys.all(is_keyword);
        }
        let is_array = find_member(node_index, "type").is_some_and(|kind| self.get_body(kind) == "array")
            && find_member(node_index, "items").is_some_and(has_schema_keyword);
        is_array && root != SchemaNodeId::ANY && !self.schema.get_allowed_types(root).intersects(Types::OBJECT)
    }
}
