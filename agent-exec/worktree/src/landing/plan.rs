//! Decides, without writing anything, what frozen changes do to the caller's files as they are.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::ChangeSet;
use crate::archive::Entry;
use crate::error::{At, Error};
use crate::patch::Scratch;
use crate::raw_path::{names, parents};
use crate::stamp::{Kind, Stamp};

/// The steps that land the changes. Each holds the stamp that its path had when it was decided.
#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) deletions: Vec<(&'a Path, Stamp)>,
    pub(super) writes: Vec<Write<'a>>,
}

pub(super) struct Write<'a> {
    pub(super) entry: &'a Entry,
    /// Takes the place of the entry's content.
    pub(super) merged: Option<Vec<u8>>,
    pub(super) mode: u32,
    pub(super) replaces: Stamp,
}

impl Write<'_> {
    fn changes_nothing(&self, file: &Path) -> bool {
        let is_as_merged =
            |merged: &Vec<u8>| self.replaces.read(file).is_ok_and(|now| now == *merged);
        self.mode == self.replaces.mode && self.merged.as_ref().is_some_and(is_as_merged)
    }
}

/// Fails with [`Error::Conflict`], naming every path that stands in the way.
pub(super) fn plan<'a>(frozen: &'a ChangeSet, root: &'a Path) -> Result<Plan<'a>, Error> {
    let mut planner = Planner { frozen, root, plan: Plan::default() };
    let (mut edited, mut conflicts) = (Vec::new(), Vec::new());
    let (deletions, writes): (Vec<_>, Vec<_>) =
        frozen.changes().iter().partition(|[_, after]| after.kind() == Kind::Absent);

    for [before, _] in deletions {
        let now = stamp_within(root, &before.path)?;
        // A directory in the file's place means that the file is gone already.
        if matches!(now.kind(), Kind::Absent | Kind::Directory) {
            continue;
        }
        planner.plan.deletions.push((&before.path, now));
        if !frozen.archive.matches(before, &root.join(&before.path), now)? {
            edited.push((before, now));
        }
    }

    // The caller's edits follow a file that the child renamed. A deleted one can't take them.
    let renames = if edited.is_empty() {
        HashMap::new()
    } else {
        Scratch::new(None)?.renames(frozen.sides())?
    };
    let mut moved = HashMap::new();
    for (before, now) in edited {
        match renames.get(&before.path) {
            Some(new_name) => drop(moved.insert(new_name, (before, now))),
            None => conflicts.push(&before.path),
        }
    }

    let deleted: HashSet<_> = planner.plan.deletions.iter().map(|(path, _)| *path).collect();
    let inodes: HashSet<_> = planner.plan.deletions.iter().map(|(_, now)| now.inode).collect();
    for [before, after] in writes {
        let (path, renamed) = (&after.path, moved.get(&after.path).copied());
        let mut now = stamp_within(root, path)?;
        // Where letter case is ignored, `Readme` is found under `README`, which is about to go.
        if before.kind() == Kind::Absent && inodes.contains(&now.inode) {
            now = Stamp::default();
        }
        let blocked = obstacle(root, path)?.is_some_and(|parent| !deleted.contains(parent));
        let is_free = now.kind() == Kind::Absent
            || (now.kind() == Kind::Directory && planner.is_emptied(path, &deleted)?);
        let write = match renamed {
            _ if blocked => None,
            Some((old, edited)) if is_free => planner.merge(old, edited, after)?,
            Some(_) => None,
            None if is_free => (before.kind() == Kind::Absent).then_some(Write {
                entry: after,
                merged: None,
                mode: after.stamp.mode,
                replaces: now,
            }),
            None if frozen.archive.matches(after, &root.join(path), now)? => continue,
            None => planner.merge(before, now, after)?,
        };
        match write {
            // The caller has the change already, among edits of their own.
            Some(write) if renamed.is_none() && write.changes_nothing(&root.join(path)) => {}
            Some(write) => planner.plan.writes.push(Write { replaces: now, ..write }),
            None => conflicts.extend(renamed.map(|(old, _)| &old.path).into_iter().chain([path])),
        }
    }
    if conflicts.is_empty() { Ok(planner.plan) } else { Err(Error::Conflict(names(conflicts))) }
}

/// The first of the parents of `path` that exists and is no directory, such as a link.
pub(super) fn obstacle<'a>(root: &Path, path: &'a Path) -> Result<Option<&'a Path>, Error> {
    for parent in parents(path).collect::<Vec<_>>().into_iter().rev() {
        match Stamp::of(&root.join(parent))?.kind() {
            Kind::Directory => {}
            Kind::Absent => break,
            _ => return Ok(Some(parent)),
        }
    }
    Ok(None)
}

/// The stamp of `path`, which counts as absent if it is only reached through a link.
pub(super) fn stamp_within(root: &Path, path: &Path) -> Result<Stamp, Error> {
    match obstacle(root, path)? {
        Some(_) => Ok(Stamp::default()),
        None => Stamp::of(&root.join(path)),
    }
}

struct Planner<'a> {
    frozen: &'a ChangeSet,
    root: &'a Path,
    plan: Plan<'a>,
}

impl<'a> Planner<'a> {
    /// Whether the deletions leave no file in the directory `dir`.
    fn is_emptied(&self, dir: &Path, deleted: &HashSet<&Path>) -> Result<bool, Error> {
        let absolute = self.root.join(dir);
        for entry in fs::read_dir(&absolute).at(&absolute)? {
            let entry = entry.at(&absolute)?;
            let path: PathBuf = dir.join(entry.file_name());
            let is_dir = entry.file_type().at(&absolute)?.is_dir();
            if !(deleted.contains(&*path) || is_dir && self.is_emptied(&path, deleted)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Combines `after` with the caller's file at the path of `before`. `None` is a conflict.
    fn merge(
        &self,
        before: &Entry,
        now: Stamp,
        after: &'a Entry,
    ) -> Result<Option<Write<'a>>, Error> {
        let (archive, file) = (&self.frozen.archive, self.root.join(&before.path));
        let all_regular = [before.kind(), now.kind(), after.kind()].iter().all(|k| k.is_regular());
        // The caller's permissions stay, but for an executable bit that the child changed.
        let mode = match after.kind() {
            _ if !all_regular => after.stamp.mode,
            kind if kind == before.kind() => now.mode,
            Kind::Executable => now.mode | 0o100 | (now.mode & 0o044) >> 2,
            _ => now.mode & !0o111,
        };
        let write = |merged| Write { entry: after, merged, mode, replaces: now };
        if archive.matches(before, &file, now)? {
            return Ok(Some(write(None)));
        } else if !all_regular {
            return Ok(None);
        }
        let versions = [now.read(&file).at(&file)?, archive.read(before)?, archive.read(after)?];
        Ok(Scratch::new(None)?.merge(versions)?.map(|merged| write(Some(merged))))
    }
}
