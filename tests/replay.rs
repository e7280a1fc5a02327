//! A wrapper of the invariants' event consumer that panics on an invalid event.

use std::ops::Deref;

use sapwood::Event;

#[derive(Debug, Default)]
pub struct Replay(sapwood_invariants::Replay);

impl Replay {
    pub fn apply(&mut self, event: &Event<'_>) {
        self.0.apply(event).unwrap();
    }
}

impl Deref for Replay {
    type Target = sapwood_invariants::Replay;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Extend<Event<'a>> for Replay {
    fn extend<I: IntoIterator<Item = Event<'a>>>(&mut self, events: I) {
        events.into_iter().for_each(|event| self.apply(&event));
    }
}
