#![doc = include_str!("../README.md")]

pub mod agents;
pub mod batch_file;
mod briefing;
mod caller;
pub mod data;
pub mod doctor;
mod fallback;
pub mod fields;
pub mod findings;
pub mod input;
mod intake;
mod job;
mod material;
mod new_agent;
mod order;
mod problem;
mod product;
mod projects;
mod registration;
pub mod review;
mod runs;
mod settings;
pub mod span;
mod started;
mod starting;

pub use agent_exec::{Environment, Image, Mode, Ran, SHELL_TIMEOUT, Server, ShellTool, relay};
pub use agent_policy::{
    Access, DEFAULT_TIMEOUT, Grant, NOT_NESTED, Refusal, Request, Role, Thinking,
};
pub use caller::Caller;
pub use depute_worktree::{DiffSpec, project_root};
pub use job::{Job, Tasks};
pub use order::{Attachment, Content, Order, ReviewOptions, names_in};
pub use problem::{Exit, Kind, Problem, Result};
pub use product::Depute;
pub use projects::ProjectSettings;
pub use registration::{Registered, SERVER_NAME, mcp_clients};
pub use runs::Runs;
pub use settings::{Places, Settings};
pub use started::Started;

/// Takes over the process, and never returns, if it was started to supervise a run, a batch, a
/// review or a command. Otherwise it changes nothing. Call it first in `main`.
pub fn serve_if_asked() {
    agent_exec::serve_with(review::coordinate);
}

/// What is known of runs and batches.
pub mod store {
    pub use agent_admission::Snapshot;
    pub use agent_exec::{
        Activity, Applied, Attempt, Batch, BatchTask, Changes, CheckRound, Ending, Error, Event,
        Failure, FailureKind, Limits, LogReader, Outcome, RETENTION, Record, RunId, RunView,
        Settled, State, Store, Subject, Swept, Usage,
    };
}

/// Blocking on runs and on your own events together.
pub mod waiting {
    pub use agent_exec::{CANCEL_PATIENCE, Until, Waiter, Wake, Watch, poll_any};
}

/// Reading and showing what a child printed.
pub mod text {
    pub use agent_def::without_escapes;
    pub use agent_exec::{Lines, parse_json_line, shorten};
}
