//! Freezing a worktree's changes, and taking back what a command has written there since.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::archive::{self, Archive, Entry, Kept, sync_dir};
use crate::change_set::{Captured, ChangeSet};
use crate::checkout::create;
use crate::differences::Differences;
use crate::error::{At, Error, if_present};
use crate::raw_path::{from_bytes, names, parents};
use crate::removal::remove_tree;
use crate::repository::exclusively;
use crate::stamp::{Kind, Stamp};
use crate::worktree::{FROZEN, Worktree};

/// Each file that differed from the start, and the names of the new directories and of the paths
/// that git ignored.
const CHECKPOINT: &str = "checkpoint";

/// Which new paths outlast a [`Worktree::roll_back`], if git ignores them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Folders of dependencies, and caches.
    Dependencies,
    /// All of them. They are no part of the changes from then on.
    AllIgnored,
}

impl Worktree {
    /// Freezes all changes since the worktree was made, in place of any frozen before. Call it
    /// once nothing of the run is left running. It also puts back the checkout's `.git` file, so
    /// that the user's own git is not led astray there. If the checkout is gone, what was frozen
    /// stands.
    ///
    /// # Errors
    ///
    /// When the checkout cannot be read or the changes cannot be stored. What was frozen stays.
    pub fn capture(&self) -> Result<Captured, Error> {
        if !self.root.exists() {
            return Ok(Captured { changed: self.changes()?.names(), ignored: Vec::new() });
        }
        self.roll_back(Keep::Dependencies)?;
        self.restore_git_file()?;
        let ignored = self.write_changes(&self.dir().join(FROZEN))?;
        Ok(Captured { changed: self.changes()?.names(), ignored: names(ignored) })
    }

    /// The changes of a run that is still at work. This freezes nothing.
    ///
    /// # Errors
    ///
    /// When the checkout cannot be read.
    pub fn changes_so_far(&self) -> Result<ChangeSet, Error> {
        let now = ChangeSet::unfrozen(self.dir(), &self.object_format, |to| self.write_changes(to));
        // What is there during a checkpoint is not the run's, and its own changes are frozen.
        if self.has_checkpoint() { self.changes() } else { now }
    }

    /// Freezes the changes, and notes the checkout as it is. If nobody rolls back to that, the next
    /// [`Worktree::capture`] does. Both wait while another process has locked [`Worktree::dir`].
    ///
    /// # Errors
    ///
    /// As [`Worktree::capture`].
    pub fn checkpoint(&self) -> Result<(), Error> {
        self.roll_back(Keep::Dependencies)?;
        exclusively(self.dir(), || {
            self.capture()?;
            let Differences { changes, ignored, directories } = self.differences(&self.start()?)?;
            archive::replace(&self.dir().join(CHECKPOINT), |writer| {
                let add = |(Entry { path, .. }, now): &(Entry, Stamp)| {
                    let content = now.open_below(self.root(), path);
                    content.and_then(|content| writer.add(path, *now, content, io::sink())).at(path)
                };
                let names = ignored
                    .iter()
                    .map(|path| (path, Stamp::default()))
                    .chain(directories.iter().map(|(path, stamp)| (path, *stamp)))
                    .map(|(path, stamp)| Ok(Entry::stamp_only(path, stamp)));
                changes.iter().map(add).chain(names).collect()
            })
        })
    }

    /// Takes back all changes, as if to a checkpoint from when the worktree was made.
    ///
    /// # Errors
    ///
    /// As [`Worktree::roll_back`].
    pub fn reset(&self) -> Result<(), Error> {
        archive::replace(&self.dir().join(CHECKPOINT), |_| Ok(Vec::new()))?;
        self.roll_back(Keep::Dependencies)
    }

    fn has_checkpoint(&self) -> bool {
        self.dir().join(CHECKPOINT).exists()
    }

    /// Puts the checkout back as the checkpoint has it, if there is one. Safe to repeat.
    ///
    /// # Errors
    ///
    /// When a file cannot be read or written. The checkpoint then stays.
    pub fn roll_back(&self, keep: Keep) -> Result<(), Error> {
        let file = self.dir().join(CHECKPOINT);
        let Some(saved) = if_present(Archive::open(&file)).at(&file)? else { return Ok(()) };
        exclusively(self.dir(), || {
            self.restore_git_file()?;
            let (start, foreign) = (self.start()?, self.paths_noted_as_foreign()?);
            let (named, changed): (Vec<_>, Vec<_>) =
                saved.entries.iter().partition(|entry| entry.kept == Kept::Nothing);
            let (directories_before, ignored_before): (Vec<&Entry>, Vec<_>) =
                named.into_iter().partition(|entry| entry.kind() == Kind::Directory);
            let first = self.differences(&start)?;
            let mut wanted: HashMap<&Path, _> = HashMap::new();
            let existing = first
                .changes
                .iter()
                .map(|(before, _)| before)
                .filter(|before| before.kind() != Kind::Absent);
            wanted.extend(existing.map(|before| (&*before.path, (&start, before))));
            wanted.extend(changed.iter().map(|entry| (&*entry.path, (&saved, *entry))));
            let mut has_restored = false;
            for (archive, entry) in wanted.values() {
                has_restored |= restore(self.root(), archive, entry)?;
            }

            // What is new can be told only now that the rules on what to ignore are as they were.
            let second = has_restored.then(|| self.differences(&start)).transpose()?;
            let Differences { changes, ignored, directories } = second.as_ref().unwrap_or(&first);
            let kept: HashSet<_> = wanted
                .keys()
                .copied()
                .chain(start.entries.iter().chain(directories_before).map(|entry| &*entry.path))
                .flat_map(Path::ancestors)
                .collect();
            let is_new = |path: &&PathBuf| {
                !kept.contains(path.as_path())
                    && !ignored_before
                        .iter()
                        .any(|own| path.starts_with(&own.path) || own.path.starts_with(path))
            };
            let mut unwanted =
                Vec::from_iter(changes.iter().map(|(before, _)| &before.path).filter(is_new));
            match keep {
                Keep::Dependencies => unwanted.extend(ignored.iter().filter(is_new)),
                Keep::AllIgnored => {
                    self.set_aside(&Vec::from_iter(ignored.iter().filter(is_new).cloned()))?
                }
            }
            for path in unwanted {
                let whole = self.root().iter().chain(path).collect::<PathBuf>();
                remove_tree(&whole).at(&whole)?;
            }
            for (dir, _) in
                directories.iter().rev().filter(|(dir, _)| !kept.contains(dir.as_path()))
            {
                // This fails for one that holds dependencies, which stay.
                let _ = fs::remove_dir(self.root().join(dir));
            }
            if !foreign.is_empty() {
                let untouched = |entry: &&&Entry| {
                    foreign
                        .iter()
                        .any(|own| own.path == entry.path && own.stamp.is_same(entry.stamp))
                };
                self.note_as_foreign(changed.iter().filter(untouched).map(|entry| &entry.path))?;
            }
            fs::remove_file(&file).at(&file)?;
            sync_dir(self.dir())
        })
    }
}

/// Makes the path of `entry` as that says, and tells whether it was otherwise. It follows no link.
fn restore(root: &Path, archive: &Archive, entry: &Entry) -> Result<bool, Error> {
    let file = root.join(&entry.path);
    for dir in Vec::from_iter(parents(&entry.path)).into_iter().rev().map(|dir| root.join(dir)) {
        let found = Stamp::of(&dir)?;
        if found.kind() != Kind::Directory && entry.kind() == Kind::Absent {
            return Ok(false);
        } else if found.kind() != Kind::Directory {
            remove_tree(&dir).and_then(|()| fs::create_dir(&dir)).at(&dir)?;
        } else if found.mode & 0o700 != 0o700 {
            fs::set_permissions(&dir, fs::Permissions::from_mode(found.mode | 0o700)).at(&dir)?;
        }
    }
    let now = Stamp::of(&file)?;
    // The run itself may have put a folder in the place of a file.
    let is_gone = entry.kind() == Kind::Absent && now.kind() == Kind::Directory;
    if is_gone
        || entry.kind() == Kind::Directory
        || archive.matches(entry, &file, now).unwrap_or(false)
    {
        return Ok(false);
    }
    remove_tree(&file).at(&file)?;
    match entry.kind() {
        Kind::Link => symlink(from_bytes(&archive.read(entry)?), &file),
        Kind::File | Kind::Executable => create(&file, entry.stamp.mode)
            .and_then(|mut new| io::copy(&mut archive.content(entry), &mut new).map(drop)),
        _ => Ok(()),
    }
    .at(&file)?;
    Ok(true)
}
