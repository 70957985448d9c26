//! Reads agent definitions written for Claude Code, Codex, Gemini CLI or xcsh.

mod definition;

pub use definition::{Definition, Family, Source, Spawns};
