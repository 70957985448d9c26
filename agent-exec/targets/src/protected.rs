//! The names under which a project keeps hooks and settings, for any CLI.

use std::path::Path;
use std::sync::LazyLock;

use agent_policy::{PROTECTED, has_part_among};

use crate::DRIVERS;

/// Policy's own names, and each driver's. A writer may not change them, at any depth.
pub(crate) static PROTECTED_NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let folders = DRIVERS.iter().flat_map(|driver| driver.facts().folders);
    PROTECTED.iter().chain(folders.filter(|name| !PROTECTED.contains(name))).copied().collect()
});

/// Whether a part of `path` has a protected name, in any spelling that a file system accepts.
pub fn is_protected(path: &Path) -> bool {
    has_part_among(path, &PROTECTED_NAMES)
}
