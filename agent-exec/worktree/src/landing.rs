//! Carries out a plan in the caller's tree: all of it, or none.
//!
//! New contents are first written beside the tree. What follows is only renames, and nothing is
//! deleted until all have succeeded, so each can be taken back.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

use crate::capture::Frozen;
use crate::checkout::create;
use crate::error::{At, Error};
use crate::merge::{Plan, Write, stamp_within};
use crate::parallel;
use crate::raw_path::{from_bytes, names, parents};
use crate::stamp::{Kind, Stamp};

/// Lands `plan` in `root`. Directories that it empties go too, except those that lead to `cwd`.
pub(crate) fn land(plan: &Plan, frozen: &Frozen, root: &Path, cwd: &Path) -> Result<(), Error> {
    let _uninterrupted = HeldSignals::hold();
    let staging = tempfile::Builder::new().prefix(".depute-apply-").tempdir_in(root).at(root)?;
    fs::write(staging.path().join(".gitignore"), "*\n").at(staging.path())?;
    let writes: Vec<_> = plan.writes.iter().enumerate().collect();
    let staged = |number: usize| staging.path().join(number.to_string());
    parallel::map(&writes, 4, |(number, write)| stage(write, frozen, &staged(*number)))?;

    let backup = staging.path().join("backup");
    let mut landing = Landing { root, backup: &backup, done: Vec::new() };
    if let Err(cause) = landing.run(plan, staged) {
        if landing.undo() {
            return Err(cause);
        }
        return Err(Error::Rollback { cause: cause.into(), backup: staging.keep().join("backup") });
    }
    for (path, _) in &plan.deletions {
        let mut emptied = parents(path).take_while(|dir| !cwd.starts_with(dir));
        // Stops at the first directory that still holds something.
        let _ = emptied.try_for_each(|dir| fs::remove_dir(root.join(dir)));
    }
    Ok(())
}

fn stage(write: &Write, frozen: &Frozen, to: &Path) -> Result<(), Error> {
    if write.entry.kind() == Kind::Link {
        return symlink(from_bytes(&frozen.0.read(write.entry)?), to).at(&write.entry.path);
    }
    let fill = |mut file: File| {
        match &write.merged {
            Some(merged) => file.write_all(merged)?,
            None => drop(io::copy(&mut frozen.0.content(write.entry), &mut file)?),
        }
        if write.replaces.kind().is_regular() {
            file.set_permissions(Permissions::from_mode(write.mode & 0o777))?;
        }
        // The worktree is removed next, and this is then the only copy.
        file.sync_all()
    };
    create(to, write.mode).and_then(fill).at(&write.entry.path)
}

enum Step {
    Renamed { from: PathBuf, to: PathBuf },
    MadeDirectory(PathBuf),
}

struct Landing<'a> {
    root: &'a Path,
    backup: &'a Path,
    done: Vec<Step>,
}

impl Landing<'_> {
    fn run(&mut self, plan: &Plan, staged: impl Fn(usize) -> PathBuf) -> Result<(), Error> {
        // Renaming a file changes the stamp of its hard links, so all are checked beforehand.
        let replaced = plan.writes.iter().map(|write| (&*write.entry.path, write.replaces));
        for (path, expected) in replaced.chain(plan.deletions.iter().copied()) {
            if expected.kind().has_content() && stamp_within(self.root, path)? != expected {
                return Err(Error::Conflict(names([path])));
            }
        }
        for (path, _) in &plan.deletions {
            self.displace(path)?;
        }
        let mut directories = BTreeSet::new();
        for (number, Write { entry, replaces, .. }) in plan.writes.iter().enumerate() {
            let target = self.root.join(&entry.path);
            self.make_parents(&entry.path)?;
            match replaces.kind() {
                Kind::Absent => {}
                Kind::Directory => {
                    self.rename(target.clone(), staged(number).with_extension("d"))?
                }
                _ => self.displace(&entry.path)?,
            }
            if Stamp::of(&target)?.kind() != Kind::Absent {
                return Err(Error::Conflict(names([&entry.path])));
            }
            self.rename(staged(number), target)?;
            directories.extend(entry.path.ancestors().skip(1));
        }
        for dir in directories.into_iter().map(|dir| self.root.join(dir)) {
            File::open(&dir).and_then(|dir| dir.sync_all()).at(&dir)?;
        }
        Ok(())
    }

    fn make_parents(&mut self, path: &Path) -> Result<(), Error> {
        for parent in parents(path).collect::<Vec<_>>().into_iter().rev() {
            let dir = self.root.join(parent);
            match Stamp::of(&dir)?.kind() {
                Kind::Directory => {}
                Kind::Absent => {
                    fs::create_dir(&dir).at(&dir)?;
                    self.done.push(Step::MadeDirectory(dir));
                }
                _ => return Err(Error::Conflict(names([parent]))),
            }
        }
        Ok(())
    }

    fn displace(&mut self, path: &Path) -> Result<(), Error> {
        let kept = self.backup.join(path);
        kept.parent().map_or(Ok(()), fs::create_dir_all).at(&kept)?;
        self.rename(self.root.join(path), kept)
    }

    fn rename(&mut self, from: PathBuf, to: PathBuf) -> Result<(), Error> {
        let is_staged = self.backup.parent().is_some_and(|staging| from.starts_with(staging));
        fs::rename(&from, &to).at(if is_staged { &to } else { &from })?;
        self.done.push(Step::Renamed { from, to });
        Ok(())
    }

    /// Takes back as many steps as it can, and says whether that was all.
    fn undo(self) -> bool {
        let undone = self.done.iter().rev().map(|step| match step {
            Step::Renamed { from, to } => fs::rename(to, from),
            Step::MadeDirectory(dir) => fs::remove_dir(dir),
        });
        undone.filter(Result::is_err).count() == 0
    }
}

/// Puts off Ctrl-C and its kin, which would leave the tree half changed.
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
