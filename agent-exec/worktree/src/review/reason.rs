//! Why a changed path is not in a diff.

use std::fmt;

/// Why a changed path is not sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// By its content it is an image, an archive or the like. No attribute can make it so.
    Binary,
    /// It is another working tree of this repository.
    LinkedWorktree,
    /// It is not tracked, and looks like a secret.
    Secret,
    /// It is deleted, and what it held looks like a secret.
    RemovedSecret,
    /// A rule keeps it from being read. This names the rule.
    Denied(String),
    /// It can't be opened, or its object is missing.
    Unreadable,
    /// It was text, or is named like code, and its content is not text.
    NotText,
    /// It, or the rest of it, did not fit.
    TooLong,
    /// Git stores it through this filter, which is never run.
    Filtered(String),
    /// It is a submodule whose commits are not here.
    Submodule,
    /// It is a repository that this one doesn't track.
    Repository,
    /// A commit or the index changes it, and the file on disk is as it was before.
    Undone,
    /// The caller left it out.
    Excluded,
}

impl Reason {
    /// Whether the path may hold code, so that no review can vouch for a change without it.
    pub fn leaves_code_unread(&self) -> bool {
        !matches!(self, Self::Excluded | Self::Binary | Self::LinkedWorktree | Self::RemovedSecret)
    }

    /// What makes the change reviewable.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Excluded | Self::Binary | Self::LinkedWorktree | Self::RemovedSecret => {
                "Nothing needs to be done."
            }
            Self::Secret => "Add a secret to .gitignore, or `git add` a file that holds none.",
            Self::Denied(_) => {
                "Read a denied file yourself, and review the other commits with --diff=A...B."
            }
            Self::Unreadable => "Make the file readable, or have git ignore it.",
            Self::NotText => "Look at the file that is not text yourself.",
            Self::TooLong => {
                "Commit the change in parts, and review each with --diff=A...B. Read a longer file yourself."
            }
            Self::Filtered(name) if name == "lfs" => "Run `git lfs fetch`.",
            Self::Filtered(_) => {
                "If the filtered file was only touched, run `git status` and try again. Otherwise read it yourself."
            }
            Self::Submodule => {
                "Run `git submodule update --init`, and `git fetch` in the submodule."
            }
            Self::Repository => "Have git ignore the inner repository, or add it as a submodule.",
            Self::Undone => {
                "Commit the file as it is on disk, or review the commits with --diff=A...B."
            }
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binary => f.write_str("binary"),
            Self::Excluded => f.write_str("excluded"),
            Self::LinkedWorktree => f.write_str("another worktree"),
            Self::Secret => f.write_str("looks like a secret"),
            Self::RemovedSecret => f.write_str("deleted, and it looked like a secret"),
            Self::Denied(rule) => write!(f, "hidden by {rule}"),
            Self::Unreadable => f.write_str("unreadable"),
            Self::NotText => f.write_str("should be text, and is not"),
            Self::TooLong => f.write_str("the diff is too long for all of it"),
            Self::Filtered(name) => write!(f, "stored through the filter {name}"),
            Self::Submodule => f.write_str("a submodule whose commits are not here"),
            Self::Repository => f.write_str("an untracked repository"),
            Self::Undone => {
                f.write_str("changed in a commit or the index, but on disk as in the base")
            }
        }
    }
}
