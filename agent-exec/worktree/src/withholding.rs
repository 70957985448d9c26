//! Taking the caller's secrets out of a worktree in which commands are to run.

use std::path::PathBuf;

use crate::archive::Entry;
use crate::differences::Differences;
use crate::error::{At, Error};
use crate::removal::remove_tree;
use crate::stamp::Kind;
use crate::worktree::Worktree;

impl Worktree {
    /// Deletes the copies of the caller's files at those of the absolute paths `hidden` that are in
    /// the checkout. That is no change of the run's. A command could rename a file that was only
    /// covered, and read it the next time.
    ///
    /// # Errors
    ///
    /// [`Error::SecretInWorktree`] for one that is neither such a copy nor the run's own work.
    pub fn withhold(&self, hidden: &[PathBuf]) -> Result<(), Error> {
        let aside = self.paths_set_aside()?.unwrap_or_default();
        let inside = hidden.iter().filter_map(|path| path.strip_prefix(self.root()).ok());
        let inside = Vec::from_iter(
            inside.filter(|path| !path.ancestors().any(|part| aside.contains(part))),
        );
        let mut copies = Vec::new();
        if !inside.is_empty() {
            let (start, foreign) = (self.start()?, self.foreign()?);
            let Differences { changes, ignored, .. } = self.differences(&start)?;
            let edits = self.touched_since_capture().unwrap_or_default();
            for path in inside {
                let changed = Vec::from_iter(
                    changes
                        .iter()
                        .map(|(before, _)| before)
                        .filter(|before| before.path.starts_with(path)),
                );
                let is_its_own = |before: &&Entry| {
                    before.kind() == Kind::Absent
                        && !foreign.contains(&before.path)
                        && !edits.iter().any(|edit| before.path == *edit)
                };
                let was_copied = start.entries.iter().any(|entry| entry.path.starts_with(path));
                let is_ignored =
                    ignored.iter().any(|own| own.starts_with(path) || path.starts_with(own));
                match (was_copied, is_ignored) {
                    (true, false) if changed.is_empty() => copies.push(path.to_owned()),
                    (false, false) if !changed.is_empty() && changed.iter().all(is_its_own) => {}
                    _ => return Err(Error::SecretInWorktree(self.root().join(path))),
                }
            }
        }
        // Noted as withheld before they go, so that no crash makes a deletion of them.
        self.set_aside(&copies)?;
        let copied = std::cell::LazyCell::new(|| {
            self.start().map(|start| start.entries).unwrap_or_default()
        });
        let is_copy = |path: &&PathBuf| {
            path.strip_prefix(self.root())
                .is_ok_and(|own| copied.iter().any(|entry| entry.path.starts_with(own)))
        };
        hidden.iter().filter(is_copy).try_for_each(|path| remove_tree(path).at(path))
    }
}
