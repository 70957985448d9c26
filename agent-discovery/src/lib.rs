//! Finds the agent definitions on a machine and decides which one wins.
//!
//! From a pair of [`Roots`] it searches the project's and the user's `.xcsh`, `.claude`, `.codex`
//! and `.gemini` folders, then enabled plugins, then six embedded agents. The first definition of a
//! name wins. [`agents`] returns them all as a [`Catalog`], and [`find_agent`] one as an [`Entry`],
//! or a [`Miss`] that says what exists. [`commands`] and [`find_command`] do the same for prompt
//! templates, and [`check`] reports what is wrong with the files. Nothing is cached or written.
//!
//! ```
//! use std::collections::BTreeMap;
//! use std::fs;
//!
//! use agent_def::Source;
//! use agent_discovery::{Roots, find_agent};
//!
//! let (project, home) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let folder = project.path().join(".claude/agents");
//! fs::create_dir_all(&folder)?;
//! fs::write(folder.join("ours.md"), "---\nname: reviewer\ndescription: Ours.\n---\nBe kind.")?;
//!
//! let (roots, overrides) = (Roots::new(project.path(), home.path()), BTreeMap::new());
//! assert_eq!(find_agent(&roots, &overrides, "reviewer")?.entry.source, Source::Project);
//! assert_eq!(find_agent(&roots, &overrides, "bundled:reviewer")?.entry.source, Source::Bundled);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod bundled;
mod catalog;
mod check;
mod codex_role;
mod command;
mod entry;
mod file;
mod finding;
mod folder;
mod instructions;
mod kind;
mod lookup;
mod marketplace;
mod miss;
mod overrides;
mod place;
mod plugin;
mod roots;
mod skill;

pub use agent::{agent_summaries, agents, find_agent};
pub use catalog::Catalog;
pub use check::{check, check_paths};
pub use command::{commands, find_command};
pub use entry::{Entry, Origin};
pub use finding::{Finding, Severity};
pub use instructions::{Instructions, MAX_INSTRUCTION_BYTES, Objection};
pub use kind::Command;
pub use lookup::Found;
pub use miss::{Miss, Reason};
pub use overrides::Override;
pub use roots::Roots;
pub use skill::{Skill, find_skill};
