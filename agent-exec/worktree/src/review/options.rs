//! What a caller may ask of a diff for review.

use std::path::Path;
use std::time::Instant;

use super::{Baseline, Reason};

/// A changed file that could be sent.
#[derive(Clone, Copy, Debug)]
pub struct ChangedFile<'a> {
    /// From the repository's root.
    pub path: &'a Path,
    /// Whether git doesn't track it, or no longer does.
    pub is_untracked: bool,
    /// What it now holds, or held if it is deleted, or the start of that if it is huge.
    pub content: &'a [u8],
}

/// The bounds on a diff.
#[derive(Clone, Copy)]
pub struct ReviewOptions<'a> {
    /// The longest text.
    pub max_bytes: usize,
    /// When git is given up on.
    pub deadline: Option<Instant>,
    /// Whether to send a file as it is committed and as it is staged too, where those differ from
    /// the one on disk. Each gets its path and a label, as in `a.py (as staged)`.
    pub every_version: bool,
    /// Gives the reason for a file that must not be sent.
    pub withhold: &'a dyn Fn(&ChangedFile) -> Option<Reason>,
    /// Whether the caller wants a path reviewed. The others are not read.
    pub select: &'a dyn Fn(&Path) -> bool,
    /// What an earlier review read. Each of its files is compared with that, not with the base.
    pub since: Option<&'a Baseline>,
}

impl Default for ReviewOptions<'_> {
    /// Every file is sent, however long that takes.
    fn default() -> Self {
        Self {
            max_bytes: usize::MAX,
            deadline: None,
            every_version: false,
            withhold: &|_| None,
            select: &|_| true,
            since: None,
        }
    }
}
