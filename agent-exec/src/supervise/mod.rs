//! The processes that own a run.
//!
//! ```text
//! starter ─ guard ─ supervisor ─ the target, and whatever it starts
//! ```
//!
//! The supervisor does the work. The guard only waits to finish it should the supervisor die.
//! Both adopt orphans, so every process of the run stays below them, and both hold the run's
//! control pipe and its ticket, so either keeps it alive in the eyes of others.

mod bounded;
mod checks;
mod child;
mod coordinator;
mod daemon;
mod detach;
mod exchange;
mod feeder;
mod guard;
mod guard_link;
mod hidden_files;
mod launch;
mod nested;
mod one_command;
mod preflight;
mod preparation;
mod queueing;
mod resources;
mod starter;
mod supervisor;
mod transcript;
mod tree;

pub(crate) use coordinator::Brief;
pub use coordinator::{Coordinate, Coordinator, Files};
pub use detach::{Detach, serve_if_asked, serve_with};
pub(crate) use detach::{Work, hand_over};
pub(crate) use feeder::Feed;
pub use nested::{NestedCaller, relay};
pub use starter::Caller;
