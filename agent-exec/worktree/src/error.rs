//! Everything that can go wrong around git.

use std::io;
use std::path::{Path, PathBuf};

/// Why an operation on a repository was refused or failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The directory is not in a repository's working tree.
    #[error(
        "{0:?} is not in a git repository's working tree. Run this from one, or make one with \
         `git init` and commit your files"
    )]
    NotARepository(PathBuf),
    /// `HEAD` names no commit yet.
    #[error(
        "the git repository at {0:?} has no commit yet. Make one with `git add -A && git commit`, \
         then try again"
    )]
    NoCommit(PathBuf),
    /// Git ignores the directory, so a checkout would hold none of its files.
    #[error(
        "git ignores {0:?}, so an isolated run would find it empty. Run from a directory that git \
         tracks, or without --isolate"
    )]
    IgnoredDirectory(PathBuf),
    /// The revision names no commit.
    #[error(
        "{0:?} is not a commit in this repository. Check the name with `git branch -a`, or fetch it"
    )]
    BadRevision(String),
    /// Two revisions share no history.
    #[error(
        "{0:?} and {1:?} have no common ancestor. Choose another base with --diff=BASE or, in a \
         shallow clone, run `git fetch --unshallow`"
    )]
    NoMergeBase(String, String),
    /// A clean tree is to be compared with the default branch, and none stands out.
    #[error("nothing is uncommitted and no default branch was found. Name one with --diff=BASE")]
    NoDefaultBranch,
    /// These paths cannot take the run's changes without losing the caller's own.
    #[error(
        "nothing was applied: the changes conflict with what is now at {}. Undo or move your own \
         edits there and apply again, or merge by hand from the worktree that the run's status names",
        list(.0)
    )]
    Conflict(Vec<String>),
    /// The run changed these [protected](agent_policy::PROTECTED) paths.
    #[error(
        "nothing was applied: the run changed {}, and hooks and agent settings are protected. Read \
         the run's diff and copy what you trust by hand, or discard it",
        list(.0)
    )]
    Protected(Vec<String>),
    /// A directory outside git holds too much to keep track of.
    #[error(
        "{0:?} holds more than {1} files and is not tracked by git, so changes in it cannot be \
         listed. Use a smaller directory, or a git repository"
    )]
    TooManyFiles(PathBuf, usize),
    /// The worktree's changes were never frozen, or have been removed.
    #[error("no changes are on record for the worktree {0:?}. Wait for its run to end")]
    NotCaptured(PathBuf),
    /// A configured filter or hook has a name that git's `-c` cannot express.
    #[error("the git setting {0:?} cannot be switched off. Rename it without the `=`")]
    Setting(String),
    /// Git could not be started.
    #[error("cannot run git: {0}. Install git 2.30 or newer and put it on PATH")]
    Spawn(io::Error),
    /// Git reported a failure.
    #[error("`git {command}` failed: {message}. Check that `git status` works there")]
    Git {
        /// The subcommand.
        command: &'static str,
        /// What git said.
        message: String,
    },
    /// A file could not be read or written.
    #[error("cannot use {path:?}: {cause}. Check the path, its permissions and the free space")]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Applying failed half-way, and so did putting the files back.
    #[error(
        "{cause}. Some files could not be put back: copy the earlier versions from {backup:?}, \
         then delete it"
    )]
    Rollback {
        /// The first failure.
        cause: Box<Error>,
        /// Holds the displaced files under their own paths.
        backup: PathBuf,
    },
}

impl Error {
    /// Whether the request was at fault, as opposed to git or the system failing.
    pub fn is_input(&self) -> bool {
        !matches!(self, Self::Spawn(_) | Self::Git { .. } | Self::Io { .. } | Self::Rollback { .. })
    }
}

/// Quoted, since a child chooses these names and they end up on a terminal.
fn list(paths: &[String]) -> String {
    paths.iter().map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", ")
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}

/// Turns "there is no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
