//! A tool-call envelope around the value: `{"type": "function", "name": "emit_json", "parameters": {…}}`.

use super::{AlignResult, Aligner};
use crate::cost::RepairKind;
use crate::cost::align_limit::MAX_WRAPPER_DEPTH;
use crate::index::NodeIndex;
use crate::schema::{SchemaNodeId, Types};
use crate::syntax::tape::{self, NodeKind};

/// Keys whose value is the arguments of a call.
const ARGUMENT_KEYS: &[&str] = &["arguments", "parameters", "input", "args", "params", "action_input", "tool_input"];
/// Keys whose value is the name of the tool.
const NAME_KEYS: &[&str] = &["name", "tool", "tool_name", "function", "function_name", "action"];
/// Keys whose value is a call, or an array of calls.
const CALL_KEYS: &[&str] = &["function", "function_call", "functionCall", "tool_call", "tool_calls", "toolUse"];
/// Other keys of a call or of its message.
const METADATA_KEYS: &[&str] = &["type", "id", "call_id", "toolUseId", "index", "role", "status"];
/// The values of `type` in a call.
const CALL_TYPES: &[&str] = &["function", "function_call", "tool_use", "tool_call"];

impl Aligner<'_> {
    /// Returns the arguments in the object at `node_index`, if it is a tool call in place of the root value or of an
    /// element of the root array.
    #[inline]
    pub(super) fn find_call_arguments(&self, node_index: NodeIndex) -> Option<NodeIndex> {
        let is_root = self.depth == 0
            || self.depth == 1 && !self.schema.get_allowed_types(self.schema.root).intersects(Types::OBJECT);
        if !is_root || self.schema.parameters.is_some() || !self.allows_repair(RepairKind::Unwrapped) {
            return None;
        }
        let mut call = node_index;
        for _ in 0..MAX_WRAPPER_DEPTH {
            let payload_key = self.find_payload_key(call)?;
            if ARGUMENT_KEYS.contains(&&*self.get_content(payload_key)) {
                return self.is_call(call, payload_key, call != node_index).then_some(payload_key + 1);
            }
            call = self.find_sole_element(payload_key + 1).unwrap_or(payload_key + 1);
        }
        None
    }

    /// Returns whether the root object, or an element of the root array, declares `key`.
    fn is_root_key(&self, key: &str) -> bool {
        let root = self.schema.root;
        self.schema.declares_key(root, key)
            || self.schema.iter_arrays(root).any(|array| self.schema.declares_key(array.rest, key))
    }

    /// Returns the only key of `object` that has arguments or a call, if the other members are metadata.
    fn find_payload_key(&self, object: NodeIndex) -> Option<NodeIndex> {
        if self.nodes[object].kind != NodeKind::Object {
            return None;
        }
        let mut payload_keys = self.iter_keys(object).filter(|&key_node| {
            let key = self.get_content(key_node);
            let is_metadata = NAME_KEYS.contains(&&*key) || METADATA_KEYS.contains(&&*key);
            let is_empty_content =
                key == "content" && (self.is_null(key_node + 1) || self.nodes[key_node + 1].body.is_empty());
            !(is_metadata && !self.nodes[key_node + 1].is_container() || is_empty_content)
        });
        let payload_key = payload_keys.next().filter(|_| payload_keys.next().is_none())?;
        let key = self.get_content(payload_key);
        ((ARGUMENT_KEYS.contains(&&*key) || CALL_KEYS.contains(&&*key)) && !self.is_root_key(&key))
            .then_some(payload_key)
    }

    /// Returns whether the object `call` names a tool, and none of its members but `arguments_key` is a field of the
    /// value. With `is_nested`, it is the value of one of the `CALL_KEYS`.
    fn is_call(&self, call: NodeIndex, arguments_key: NodeIndex, is_nested: bool) -> bool {
        let arguments = arguments_key + 1;
        let is_encoded = self.is_encoded_json(arguments);
        let members = self.iter_keys(call).filter(|&key_node| key_node != arguments_key);
        let mut members = members.map(|key_node| (self.get_content(key_node), self.get_content(key_node + 1)));
        let has_tool_name = members.clone().any(|(key, name)| {
            NAME_KEYS.contains(&&*key) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        });
        if !has_tool_name || !(is_encoded || self.nodes[arguments].is_container()) {
            return false;
        }
        let is_object = self.nodes[arguments].kind == NodeKind::Object;
        if is_nested
            || (is_object || is_encoded) && self.get_content(arguments_key) == "arguments"
            || members.clone().any(|(key, kind)| key == "type" && CALL_TYPES.contains(&&*kind))
        {
            return true;
        }
        // Otherwise `name` may be the field, unless the arguments have it too, or wrap the value.
        let root = self.schema.root;
        let value_id = self.schema.iter_arrays(root).next().map_or(root, |array| array.rest);
        let is_argument =
            |name: &str| is_object && tape::keys(self.nodes, arguments).any(|key| self.get_content(key) == name);
        members.all(|(key, _)| !self.is_root_key(&key) || is_argument(&key))
            || self.wraps_declared_key(arguments, value_id)
    }

    /// Aligns `arguments` in place of the envelope at `node_index`.
    pub(super) fn unwrap_envelope(
        &mut self,
        node_index: NodeIndex,
        arguments: NodeIndex,
        schema_id: SchemaNodeId,
    ) -> AlignResult {
        self.record_repair(RepairKind::Unwrapped, node_index);
        let saved_state = self.reshape_state;
        // The arguments of a lone call may be the only element of the root array.
        self.reshape_state.is_unwrapped |= self.depth > 0;
        self.align_value(arguments, schema_id)?;
        self.reshape_state = saved_state;
        Ok(())
    }
}
