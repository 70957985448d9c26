//! Putting changes into a working tree: all of them or none, even if the process is killed.
//!
//! 1. A marker, outside the tree, names a staging directory inside it.
//! 2. The new files, links to the old ones and a journal of the steps are made durable there.
//! 3. Each step is one rename or `mkdir`, so a file is always either the old one or the new one.
//! 4. The journal is renamed to say that all is done.
//!
//! Whoever finds the marker later can tell from the journal how to finish or revert.

mod journal;
mod owner;
mod plan;
mod staging;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

use self::journal::{Journal, Phase};
use crate::ChangeSet;
use crate::archive::sync_dir;
use crate::error::{At, Error, if_present};
use crate::removal::remove_tree;
use crate::scan::is_git;

/// Changes that are wholly in the tree. Record that fact, then [`close`](Self::close) this.
#[derive(Debug)]
#[must_use = "the marker and the staging directory stay until it is closed"]
pub struct Landed {
    marker: PathBuf,
    staging: PathBuf,
}

impl ChangeSet {
    /// Merges the changes into the files of `root`, and leaves git's index alone. Directories that
    /// they empty go too, except those that lead to `keep`, a path from the root.
    ///
    /// `marker` is a free path outside the tree. If it still exists after a crash, pass it to
    /// [`recover`]. Only one landing or recovery may work on a tree at a time.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] names the paths at fault, and [`Error::Protected`] any `.git`. After
    /// these and any other but [`Error::Rollback`], the files are as they were.
    pub fn land(&self, root: &Path, keep: &Path, marker: &Path) -> Result<Landed, Error> {
        self.check(|path| path.ancestors().any(is_git))?;
        let plan = plan::plan(self, root)?;
        let _uninterrupted = HeldSignals::hold();
        // Nobody can guess the name, so nothing that a child left in the tree passes for a journal.
        let staging = root.join(format!(".depute-landing-{}", uuid::Uuid::new_v4().simple()));
        symlink(&staging, marker).at(marker)?;
        let landed = Landed { marker: marker.to_owned(), staging };

        let journal = sync_dir(marker.parent().unwrap_or(marker))
            .and_then(|()| staging::prepare(&plan, self, &landed.staging, keep));
        let cause = match journal {
            Err(cause) => cause,
            Ok(journal) => match journal.advance() {
                Ok(()) => return Ok(landed),
                Err(cause) if journal.revert().is_ok() => cause,
                Err(cause) => {
                    return Err(Error::Rollback { cause: cause.into(), backup: landed.staging });
                }
            },
        };
        // The first error is the one that explains.
        let _ = landed.close();
        Err(cause)
    }
}

/// Settles the landing that left `marker`. `None` means that none of its changes is in the tree.
///
/// It is reverted, unless it was complete or somebody has since edited a file that it had written.
///
/// # Errors
///
/// When the tree is gone or cannot be written. The marker then stays, for another try.
pub fn recover(marker: &Path) -> Result<Option<Landed>, Error> {
    let Some(staging) = if_present(fs::read_link(marker)).at(marker)? else { return Ok(None) };
    let landed = Landed { marker: marker.to_owned(), staging };
    let root = landed.staging.parent().unwrap_or(&landed.staging);
    fs::metadata(root).at(root)?;

    let _uninterrupted = HeldSignals::hold();
    match Journal::read(&landed.staging)? {
        Some((_, Phase::Done)) => return Ok(Some(landed)),
        Some((journal, Phase::Advancing))
            if journal.is_built_upon() && journal.advance().is_ok() =>
        {
            return Ok(Some(landed));
        }
        Some((journal, _)) => journal.revert()?,
        None => {}
    }
    landed.close().map(|()| None)
}

impl Landed {
    /// Removes the staging directory, and then the marker.
    ///
    /// # Errors
    ///
    /// When either cannot be removed.
    pub fn close(self) -> Result<(), Error> {
        if let Some((journal, phase)) = Journal::read(&self.staging)? {
            journal.retire(phase)?;
        }
        remove_tree(&self.staging).at(&self.staging)?;
        fs::remove_file(&self.marker).at(&self.marker)
    }
}

/// Puts off Ctrl-C and its kin, which would leave the tree half changed until the next command.
struct HeldSignals(Option<SigSet>);

impl HeldSignals {
    fn hold() -> Self {
        let signals = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];
        Self(SigSet::from_iter(signals).thread_swap_mask(SigmaskHow::SIG_BLOCK).ok())
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        let _ = self.0.map(|before| before.thread_set_mask());
    }
}
