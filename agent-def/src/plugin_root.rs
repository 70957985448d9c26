//! The variable by which a plugin's files refer to each other.

use std::path::Path;

/// `text` with the plugin's folder in place of `${CLAUDE_PLUGIN_ROOT}`, if it comes from a plugin.
pub fn with_plugin_root(text: &str, root: Option<&Path>) -> String {
    let Some(root) = root.map(Path::to_string_lossy) else { return text.to_owned() };
    let pieces = text.split("${CLAUDE_PLUGIN_ROOT}");
    Vec::from_iter(pieces.map(|piece| piece.replace("$CLAUDE_PLUGIN_ROOT", &root))).join(&root)
}
