//! The paths through which a child could get code run later.

use std::path::Path;

/// Names that hold hooks and settings, which run code later and outside any sandbox.
/// A writer may not change them, at any depth of its directory.
pub const PROTECTED: [&str; 6] = [".git", ".claude", ".codex", ".gemini", ".xcsh", ".mcp.json"];

/// Whether a part of `path` is one of [`PROTECTED`], in any spelling that a file system accepts.
pub fn is_protected(path: &Path) -> bool {
    has_part_among(path, &PROTECTED)
}

/// As [`is_protected`], for other `names`.
pub fn has_part_among(path: &Path, names: &[&str]) -> bool {
    path.iter().any(|part| {
        // The file systems of macOS fold `ſ` to `s`, and one of them skips invisible marks.
        let part = part.to_string_lossy().to_uppercase().replace(is_invisible, "");
        names.iter().any(|name| name.eq_ignore_ascii_case(&part))
    })
}

fn is_invisible(letter: char) -> bool {
    matches!(letter as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff)
}
