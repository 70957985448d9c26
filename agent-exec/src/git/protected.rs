//! The paths through which a child could get code run later.

use std::path::Path;

use agent_policy::PROTECTED;

pub(crate) fn is_protected(path: &Path) -> bool {
    path.iter().any(|part| {
        // The file systems of macOS fold `ſ` to `s`, and one of them skips invisible marks.
        let part = part.to_string_lossy().to_uppercase().replace(is_invisible, "");
        PROTECTED.iter().any(|name| name.eq_ignore_ascii_case(&part))
    })
}

fn is_invisible(letter: char) -> bool {
    matches!(letter as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff)
}
