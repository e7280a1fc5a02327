//! Builds the tables of an `Automaton`. It runs in the build script, and is in the library only for its test.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::automaton::State;

/// A vacant slot that is further than this from the end of the array stays vacant, which keeps the build linear.
const MAX_BACKFILL_DISTANCE: usize = 256;

/// The label of the root and of a vacant slot, which equals no byte.
const NO_LABEL: usize = 256;

#[derive(Default)]
struct TrieNode<'a> {
    children: BTreeMap<u8, usize>,
    failure_node: usize,
    /// The names of the patterns that end here.
    names: BTreeSet<&'a str>,
}

/// Returns the bytes of the states for `patterns`, which are pairs of bytes and a name, and the names for each output index.
pub(crate) fn build_automaton(patterns: Vec<(Vec<u8>, &str)>) -> (Vec<u8>, Vec<Vec<&str>>) {
    let mut nodes = build_trie(patterns);
    add_failure_links(&mut nodes);
    let (slots, bases) = assign_slots(&nodes);
    let state_count = bases.iter().max().map_or(0, |base| base + 256);
    let mut states = vec![encode_state(NO_LABEL, 0, 0, 0); state_count];
    states[0] = encode_state(NO_LABEL, 0, bases[0], 0);
    let (mut outputs, mut output_indices) = (vec![Vec::new()], BTreeMap::from([(&nodes[0].names, 0)]));
    for (&label, &child) in nodes.iter().flat_map(|node| &node.children) {
        let TrieNode { names, failure_node, .. } = &nodes[child];
        let output_index = *output_indices.entry(names).or_insert_with(|| {
            outputs.push(names.iter().copied().collect());
            outputs.len() - 1
        });
        // A leaf that fails to the root has the same transitions, so it can share the base.
        let base = if nodes[child].children.is_empty() && *failure_node == 0 { bases[0] } else { bases[child] };
        states[slots[child]] = encode_state(label.into(), output_index, base, slots[*failure_node]);
    }
    (states.into_flattened().into_flattened(), outputs)
}

fn encode_state(label: usize, output_index: usize, base: usize, failure_index: usize) -> State {
    let fields = [label, output_index, base, failure_index];
    fields.map(|field| u16::try_from(field).expect("the automaton has at most 65,536 states").to_le_bytes())
}

/// Returns the nodes of a trie whose root has a child for every byte. Each node precedes its descendants.
fn build_trie(mut patterns: Vec<(Vec<u8>, &str)>) -> Vec<TrieNode<'_>> {
    let mut nodes: Vec<_> = (0..=256).map(|_| TrieNode::default()).collect();
    nodes[0].children = (0..=u8::MAX).map(|byte| (byte, usize::from(byte) + 1)).collect();
    // Patterns with a common prefix then have adjacent states.
    patterns.sort_unstable();
    for (pattern, name) in patterns {
        let mut node = 0;
        for byte in pattern {
            let node_count = nodes.len();
            node = *nodes[node].children.entry(byte).or_insert(node_count);
            if node == node_count {
                nodes.push(TrieNode::default());
            }
        }
        nodes[node].names.insert(name);
    }
    nodes
}

/// Links each node to its longest proper suffix in the trie, and adds the names of that suffix to its own.
fn add_failure_links(nodes: &mut [TrieNode<'_>]) {
    let mut queue: VecDeque<usize> = nodes[0].children.values().copied().collect();
    while let Some(parent) = queue.pop_front() {
        for (byte, child) in nodes[parent].children.clone() {
            let mut suffix = nodes[parent].failure_node;
            while !nodes[suffix].children.contains_key(&byte) {
                suffix = nodes[suffix].failure_node;
            }
            let failure_node = nodes[suffix].children[&byte];
            let inherited_names = nodes[failure_node].names.clone();
            nodes[child].failure_node = failure_node;
            nodes[child].names.extend(inherited_names);
            queue.push_back(child);
        }
    }
}

/// Returns the slot and the base of each node. The base of a leaf is 0, which no other node has.
fn assign_slots(nodes: &[TrieNode<'_>]) -> (Vec<usize>, Vec<usize>) {
    let (mut slots, mut bases) = (vec![0; nodes.len()], vec![0; nodes.len()]);
    let (mut is_slot_used, mut is_base_used) = (vec![true], vec![true]);
    let (mut first_vacant_slot, mut slot_count) = (0, 1_usize);
    for (index, node) in nodes.iter().enumerate() {
        let Some((&first_label, _)) = node.children.first_key_value() else { continue };
        is_slot_used.resize(slot_count + 512, false);
        is_base_used.resize(slot_count + 512, false);
        first_vacant_slot = first_vacant_slot.max(slot_count.saturating_sub(MAX_BACKFILL_DISTANCE));
        while is_slot_used[first_vacant_slot] {
            first_vacant_slot += 1;
        }
        let mut base = first_vacant_slot.saturating_sub(first_label.into());
        while is_base_used[base]
            || is_slot_used[base + usize::from(first_label)]
            || node.children.keys().any(|&label| is_slot_used[base + usize::from(label)])
        {
            base += 1;
        }
        is_base_used[base] = true;
        bases[index] = base;
        for (&label, &child) in &node.children {
            slots[child] = base + usize::from(label);
            is_slot_used[slots[child]] = true;
            slot_count = slot_count.max(slots[child] + 1);
        }
    }
    (slots, bases)
}

#[cfg(test)]
mod tests {
    use super::super::automaton::{Automaton, get_output_index};
    use super::*;

    #[test]
    fn automaton_reports_overlapping_patterns() {
        let patterns = [("he", "a"), ("she", "b"), ("hers", "c"), ("he", "d"), ("u", "e")];
        let (states, outputs) = build_automaton(patterns.map(|(pattern, name)| (pattern.into(), name)).into());
        let automaton = Automaton::from_bytes(&states);
        let mut state = automaton.get_root();
        let names = b"ushers\0he".map(|byte| {
            state = automaton.get_next_state(state, byte);
            outputs[get_output_index(state)].concat()
        });
        assert_eq!(names, ["e", "", "", "abd", "", "c", "", "", "ad"]);
    }
}
