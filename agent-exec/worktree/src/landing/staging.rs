//! Everything that a landing does before it touches the first of the caller's files.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use rustix::fs::{XattrFlags, fsetxattr, lgetxattr, llistxattr};

use super::journal::{Action, Fingerprint, Journal, Step, staged};
use super::owner::adopt_owner;
use super::plan::{Plan, Write, stamp_within};
use crate::checkout::create;
use crate::error::{At, Error};
use crate::raw_path::{RawPath, fields, from_bytes, names, parents};
use crate::stamp::{Kind, Stamp};
use crate::{ChangeSet, parallel};

/// The longest list of extended attributes, and the longest value, on Linux.
const LONGEST_ATTRIBUTE: usize = 64 << 10;

/// Fills the new directory `staging` in the tree's root, and writes the journal there.
pub(super) fn prepare(
    plan: &Plan,
    changes: &ChangeSet,
    staging: &Path,
    keep: &Path,
) -> Result<Journal, Error> {
    let root = staging.parent().unwrap_or(staging);
    DirBuilder::new().mode(0o700).create(staging).at(root)?;
    fs::write(staging.join(".gitignore"), "*\n").at(staging)?;

    // Linking a file changes its stamp, and that of its other names, so all are checked first.
    let unchanged = |path: &Path, planned: Stamp| {
        if !planned.kind().has_content() {
            return Ok(None);
        }
        let fingerprint = Fingerprint::of(&root.join(path))?;
        if stamp_within(root, path)? == planned {
            Ok(fingerprint)
        } else {
            Err(Error::Conflict(names([path])))
        }
    };
    let replaced =
        plan.writes.iter().map(|write| Ok((write, unchanged(&write.entry.path, write.replaces)?)));
    let replaced = (0..).zip(replaced.collect::<Result<Vec<_>, Error>>()?).collect::<Vec<_>>();
    let removed = plan
        .deletions
        .iter()
        .map(|&(path, stamp)| Ok((path, Action::Remove { old: unchanged(path, stamp)? })));
    let removed = removed.collect::<Result<Vec<_>, Error>>()?;

    let writes = parallel::map(&replaced, 4, |&(number, (write, old))| {
        let ([new, backup], target) = (staged(staging, number), root.join(&write.entry.path));
        stage(write, changes, &new, &target).at(&write.entry.path)?;
        if old.is_some() {
            back_up(&target, &backup).at(&target)?;
        }
        let new = Fingerprint::of(&new)?.ok_or(io::ErrorKind::NotFound.into()).at(&new)?;
        Ok(Step {
            path: RawPath(write.entry.path.clone()),
            action: Action::Write { old, new },
            number,
        })
    })?;

    // A renamed file must not be missing under both names, so a removal comes first only if it is
    // in a write's way. Where letter case is ignored, that includes another spelling of its name.
    let written: HashSet<&Path> = plan.writes.iter().map(|write| &*write.entry.path).collect();
    let needed: BTreeSet<&Path> = written.iter().flat_map(|path| parents(path)).collect();
    let occupants = written.iter().map(|path| Ok(stamp_within(root, path)?.inode));
    let occupants = occupants.collect::<Result<HashSet<_>, Error>>()?;
    let is_in_the_way = |path: &Path| {
        needed.contains(path)
            || parents(path).any(|dir| written.contains(dir))
            || stamp_within(root, path).is_ok_and(|stamp| occupants.contains(&stamp.inode))
    };
    let (mut before, after): (Vec<_>, Vec<_>) =
        removed.into_iter().partition(|(path, _)| is_in_the_way(path));
    let emptied = plan.writes.iter().filter(|write| write.replaces.kind() == Kind::Directory);
    before.extend(emptied.map(|write| (&*write.entry.path, Action::Remove { old: None })));
    for dir in &needed {
        if stamp_within(root, dir)?.kind() != Kind::Directory {
            before.push((dir, Action::MakeDirectory));
        }
    }

    let mut numbers = writes.len()..;
    let mut numbered = |actions: Vec<(&Path, Action)>| {
        let each = |((path, action), number): ((&Path, Action), usize)| Step {
            path: RawPath(path.into()),
            action,
            number,
        };
        actions.into_iter().zip(&mut numbers).map(each).collect::<Vec<_>>()
    };
    let steps = [numbered(before), writes, numbered(after)].into_iter().flatten().collect();
    let journal = Journal { steps, keep: RawPath(keep.to_owned()), staging: staging.to_owned() };
    journal.write().map(|()| journal)
}

/// Writes the file that will be renamed to `target`.
fn stage(write: &Write, changes: &ChangeSet, new: &Path, target: &Path) -> io::Result<()> {
    let mut content = changes.archive.content(write.entry);
    if write.entry.kind() == Kind::Link {
        let mut destination = Vec::new();
        io::copy(&mut content, &mut destination)?;
        return symlink(from_bytes(&destination), new).map(|()| adopt_owner(new, target));
    }
    let mut file = create(new, write.mode | 0o200)?;
    match &write.merged {
        Some(merged) => file.write_all(merged)?,
        None => drop(io::copy(&mut content, &mut file)?),
    }
    adopt_owner(new, target);
    if write.replaces.kind().is_regular() {
        let old = fs::symlink_metadata(target)?;
        // Only root may give a file away, but anybody may keep it in one of their groups.
        let _ = lchown(new, Some(old.uid()), Some(old.gid()))
            .or_else(|_| lchown(new, None, Some(old.gid())));
        copy_attributes(target, &file);
        file.set_permissions(Permissions::from_mode(write.mode & 0o777))?;
    } else if write.mode & 0o200 == 0 {
        file.set_permissions(Permissions::from_mode(file.metadata()?.mode() & !0o200))?;
    }
    // The worktree is removed next, and this is then the only copy.
    file.sync_all()
}

/// Extended attributes and access lists, as far as this user may set them. A file's capabilities
/// are meant for its old content, and any write would drop them too.
fn copy_attributes(from: &Path, to: &File) {
    let mut list = Vec::with_capacity(LONGEST_ATTRIBUTE);
    let _ = llistxattr(from, rustix::buffer::spare_capacity(&mut list));
    for name in fields(&list).filter(|name| *name != b"security.capability") {
        let mut value = vec![0; LONGEST_ATTRIBUTE];
        if let Ok(length) = lgetxattr(from, name, &mut value[..]) {
            let _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}

/// A second name for the old file or, where there are no hard links, a copy.
fn back_up(file: &Path, backup: &Path) -> io::Result<()> {
    fs::hard_link(file, backup).or_else(|_| match fs::read_link(file) {
        Ok(destination) => symlink(destination, backup),
        Err(_) => fs::copy(file, backup).and_then(|_| File::open(backup)?.sync_all()),
    })
}
