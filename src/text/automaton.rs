//! An Aho-Corasick automaton in a double array, which is read in place from static bytes.
//!
//! The child of a state for a byte is the state at the index `base + byte`, if that state's label is the byte. No two
//! states with different transitions have the same base.

/// The label, the output index, the base and the index of the failure state, each as a little-endian `u16`.
pub(crate) type State = [[u8; 2]; 4];

/// Returns the index of the set of patterns that end in `state`. It is 0 for the empty set.
#[inline(always)]
pub(crate) fn get_output_index(state: &State) -> usize {
    u16::from_le_bytes(state[1]).into()
}

/// The states, of which the first is the root. The root has a child for every byte.
#[derive(Clone, Copy)]
pub(crate) struct Automaton<'a>(&'a [State]);

impl<'a> Automaton<'a> {
    pub(crate) const fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0.as_chunks().0)
    }

    #[inline(always)]
    pub(crate) fn get_root(self) -> &'a State {
        &self.0[0]
    }

    /// Returns the state that follows `state` after `byte`.
    #[inline(always)]
    pub(crate) fn get_next_state(self, mut state: &'a State, byte: u8) -> &'a State {
        loop {
            let [_, _, base, failure_index] = state;
            let child @ [label, ..] = &self.0[usize::from(u16::from_le_bytes(*base)) + usize::from(byte)];
            if u16::from_le_bytes(*label) == u16::from(byte) {
                return child;
            }
            state = &self.0[usize::from(u16::from_le_bytes(*failure_index))];
        }
    }
}
