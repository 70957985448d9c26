//! Where Claude Code keeps its settings.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Environment;
use crate::Result;
use crate::settings_file::{self};

pub(super) fn config_dir(env: &Environment) -> PathBuf {
    env.get("CLAUDE_CONFIG_DIR").map_or_else(|| env.home().join(".claude"), PathBuf::from)
}

/// A project's settings, the stronger last.
pub(super) fn project_files(dir: &Path) -> [PathBuf; 2] {
    ["settings.json", "settings.local.json"].map(|name| dir.join(".claude").join(name))
}

pub(super) fn settings_in(path: &Path) -> Result<Value> {
    settings_file::json(path, &settings_file::text(path)?)
}

/// It holds the user's MCP servers and trusted folders.
pub(super) fn state_file(env: &Environment) -> PathBuf {
    env.get("CLAUDE_CONFIG_DIR").map_or_else(|| env.home(), PathBuf::from).join(".claude.json")
}
