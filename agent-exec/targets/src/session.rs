//! The exchange with one running process of a CLI.

use serde_json::Value;

use crate::Activity;

/// Reads one process's events, and says what to write back. It may keep state between them.
pub trait Session {
    /// What the next event on its standard output means.
    fn read(&mut self, event: Value) -> Vec<Activity>;

    /// What to do with its standard input. This is asked whenever all earlier input, starting with
    /// [`Invocation::stdin`](crate::Invocation::stdin), has been written, until it is closed.
    fn reply(&mut self) -> Reply {
        Reply::Close
    }
}

/// What a [`Session`] does with its process's standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// Write this.
    Send(String),
    /// Keep it open, and ask again after more output.
    Wait,
    /// End it.
    Close,
}

/// A function is a session that keeps no state, and has nothing to say after the task.
impl<F: FnMut(Value) -> Vec<Activity>> Session for F {
    fn read(&mut self, event: Value) -> Vec<Activity> {
        self(event)
    }
}
