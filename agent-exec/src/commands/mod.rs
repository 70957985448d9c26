//! Commands that run beside a target, in a sandbox of their own: checks, the tool `shell`, a
//! project's setup, and a person's `exec`.
//!
//! [`prepare`] decides what they see, and writes that to a file. Each command is then run by a new
//! process of this program, which reads the file, and ends all that the command leaves running.

mod exec;
mod output;
mod plan;
mod sandbox;
mod shell;

pub use output::Ran;
pub(crate) use output::{BoundedOutput, heading};
pub(crate) use plan::{Place, changed_dependencies, prepare};
pub(crate) use sandbox::{CommandPlan, CommandSandbox, Output, Purpose, RUN_A_COMMAND};
pub use shell::{SHELL_TIMEOUT, ShellTool};
