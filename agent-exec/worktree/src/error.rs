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
    /// The revision names no commit, in a clone that has only part of the history.
    #[error(
        "{0:?} is not a commit in this shallow clone. Fetch the history with `git fetch --unshallow`, \
         or as much as it needs with `git fetch --deepen=N`. A branch that is not here needs \
         `git fetch origin NAME:refs/remotes/origin/NAME` too"
    )]
    NotInShallowClone(String),
    /// Two revisions share no history.
    #[error(
        "{0:?} and {1:?} have no common ancestor. Choose another base with --diff=BASE or, in a \
         shallow clone, run `git fetch --unshallow`"
    )]
    NoMergeBase(String, String),
    /// A branch is to be compared with the default branch, and none is found.
    #[error(
        "the branch cannot be reviewed, since no default branch was found to compare it with. Name \
         one with --diff=BASE, or give --diff=HEAD for the uncommitted work alone. A clone of one \
         branch needs `git remote set-branches origin '*' && git fetch` first, with `--unshallow` \
         if it is shallow"
    )]
    NoDefaultBranch,
    /// These paths cannot take the changes without losing the caller's own.
    #[error(
        "nothing was changed: the run's changes conflict with what is now at {}. Undo or move your \
         own edits there and try again, or name the other paths after the run's id",
        list(.0)
    )]
    Conflict(Vec<String>),
    /// The changes touch these protected paths.
    #[error(
        "nothing was applied: the run changed {}, and hooks, agent settings and denied paths are \
         protected. Read the run's diff, then name the other paths after its id, or discard it",
        list(.0)
    )]
    Protected(Vec<String>),
    /// These paths were picked from the changes, and have none.
    #[error("the run did not change {}. Its status names the files that it did", list(.0))]
    Unchanged(Vec<String>),
    /// The working tree that the changes were made for is no longer there.
    #[error(
        "the run began in {0:?}, which has been moved or replaced. Go to the project where it now \
         is, and add --force"
    )]
    Moved(PathBuf),
    /// The working tree is on another branch than the changes were made for.
    #[error(
        "the run began on {then:?}, and {root:?} is now on {now:?}. Switch back, or add --force \
         there to change this branch's files"
    )]
    OtherBranch {
        /// The working tree.
        root: PathBuf,
        /// The branch on which the run began, or `HEAD`.
        then: String,
        /// The one that is checked out.
        now: String,
    },
    /// The worktree's changes were never frozen, or have been removed.
    #[error("no changes are on record for the worktree {0:?}. Wait for its run to end")]
    NotCaptured(PathBuf),
    /// Somebody has put or edited a file in the worktree that commands must not read.
    #[error(
        "commands could read {0:?}, which looks like a secret or is denied by a rule. Move it out of the worktree"
    )]
    SecretInWorktree(PathBuf),
    /// A virtual environment holds a copy of the project's own code.
    #[error(
        "{0:?} is an installed copy of the project, so tests would run your code and not the run's. \
         Install it editable, as with `pip install -e .`"
    )]
    InstalledCopy(PathBuf),
    /// A changed folder is installed in `node_modules` as a copy.
    #[error(
        "the run changed {0:?}, of which node_modules holds a copy, so tests would run your code and \
         not the run's. Depend on it by `link:` or `workspace:`"
    )]
    CopiedPackage(PathBuf),
    /// A configured filter or hook has a name that git's `-c` cannot express.
    #[error("the git setting {0:?} cannot be switched off. Rename it without the `=`")]
    Setting(String),
    /// Git is not installed.
    #[error("git was not found. Install git 2.30 or newer and put it on PATH")]
    NoGit,
    /// This subcommand was still running at the deadline, and was ended.
    #[error("`git {0}` did not finish in time, and was ended")]
    TimedOut(&'static str),
    /// Git could not be started.
    #[error("cannot run git: {0}")]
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
        "{cause}. Some files could not be put back yet, and the next command will try again. \
         Their earlier versions are in {backup:?}"
    )]
    Rollback {
        /// The first failure.
        cause: Box<Error>,
        /// Holds the displaced files, and the journal that names them.
        backup: PathBuf,
    },
}

impl Error {
    /// Whether the request was at fault, as opposed to git or the system failing.
    pub fn is_input(&self) -> bool {
        !matches!(
            self,
            Self::NoGit
                | Self::TimedOut(_)
                | Self::Spawn(_)
                | Self::Git { .. }
                | Self::Io { .. }
                | Self::Rollback { .. }
        )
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
