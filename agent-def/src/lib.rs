//! Reads agent definitions written for Claude Code, Codex, Gemini CLI and the other [families](Family).
//!
//! [`parse`] turns the bytes of a file into a [`Definition`], or into a [`Problem`] with a line, a
//! cause and a fix. Front matter that is not valid YAML is recovered key by key, and a damaged
//! restriction never gives the agent more rights. [`Template`] is a workflow command, and
//! [`yaml_to_json`] reads any YAML within the same limits. Nothing here touches a file.
//!
//! ```
//! use agent_def::{Format, parse};
//!
//! let file = "---
//! name: date-checker
//! description: Checks dates. Good for: leap years.
//! tools: Read, Grep
//! ---
//! Check each date you find.";
//!
//! let parsed = parse(file.as_bytes(), Format::Markdown)?;
//! assert_eq!(parsed.definition.description, "Checks dates. Good for: leap years.");
//! assert_eq!(parsed.definition.tools, Some(vec!["Read".into(), "Grep".into()]));
//! assert_eq!(parsed.warnings[0].line, Some(3));
//! # Ok::<(), agent_def::Problem>(())
//! ```

mod definition;
mod description;
mod dialect;
mod entry;
mod escapes;
mod fence;
mod fields;
mod format;
mod front_matter;
mod key;
mod names;
mod nesting;
mod parser;
mod plugin_root;
mod problem;
mod recovery;
mod rights;
mod syntax;
mod template;
mod toml_file;
mod unsupported;
mod writer;
mod yaml;

pub use definition::{Definition, Family, Source, Spawns};
pub use escapes::without_escapes;
pub use format::{Format, MAX_BYTES, check_size};
pub use names::tool_list;
pub use parser::{Parsed, Parser, parse};
pub use plugin_root::with_plugin_root;
pub use problem::{Problem, excerpt};
pub use template::Template;
pub use toml_file::toml_problem;
pub use unsupported::Unsupported;
pub use yaml::yaml_to_json;
