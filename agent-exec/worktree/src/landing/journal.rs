//! The steps of a landing. How far they got is read from the files, so it is written only once.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::owner::adopt_owner;
use super::plan::obstacle;
use crate::archive::sync_dir;
use crate::error::{At, Error, if_present};
use crate::raw_path::{RawPath, names, parents};

/// The journal's file name says which of these holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Advancing,
    Reverting,
    Done,
}

impl Phase {
    fn file_in(self, staging: &Path) -> PathBuf {
        staging.join(["advancing", "reverting", "done"][self as usize])
    }
}

/// Tells a file from a later version of it. Unlike a stamp, it survives a rename and a new link.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    len: u64,
    modified: (i64, i64),
}

impl Fingerprint {
    /// `None` if there is nothing at `path`.
    pub(super) fn of(path: &Path) -> Result<Option<Self>, Error> {
        let metadata = if_present(fs::symlink_metadata(path)).at(path)?;
        Ok(metadata
            .map(|file| Self { len: file.len(), modified: (file.mtime(), file.mtime_nsec()) }))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Action {
    /// Renames the staged file into place. The one that it replaces has a link in staging.
    Write {
        old: Option<Fingerprint>,
        new: Fingerprint,
    },
    /// Renames the file, or with no fingerprint the emptied directory, into staging.
    Remove {
        old: Option<Fingerprint>,
    },
    MakeDirectory,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) path: RawPath,
    pub(super) action: Action,
    /// Names its files in staging.
    pub(super) number: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub(super) steps: Vec<Step>,
    /// The directories that lead here stay, even if they are emptied.
    pub(super) keep: RawPath,
    #[serde(skip)]
    pub(super) staging: PathBuf,
}

/// Where step `number` keeps the new file and the old one.
pub(super) fn staged(staging: &Path, number: usize) -> [PathBuf; 2] {
    ["new", "old"].map(|side| staging.join(format!("{number}.{side}")))
}

fn exists(path: &Path) -> Result<bool, Error> {
    Ok(Fingerprint::of(path)?.is_some())
}

impl Journal {
    pub(super) fn write(&self) -> Result<(), Error> {
        let draft = self.staging.join("draft");
        let write = || {
            let mut file = File::create_new(&draft)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.sync_all()
        };
        write().at(&draft)?;
        sync_dir(&self.staging).and_then(|()| sync_dir(self.root()))?;
        self.enter(Phase::Advancing, &draft)
    }

    pub(super) fn read(staging: &Path) -> Result<Option<(Self, Phase)>, Error> {
        for phase in [Phase::Advancing, Phase::Reverting, Phase::Done] {
            let file = phase.file_in(staging);
            if let Some(bytes) = if_present(fs::read(&file)).at(&file)? {
                let journal: Self = serde_json::from_slice(&bytes).map_err(Into::into).at(&file)?;
                return Ok(Some((Self { staging: staging.to_owned(), ..journal }, phase)));
            }
        }
        Ok(None)
    }

    fn root(&self) -> &Path {
        self.staging.parent().unwrap_or(&self.staging)
    }

    fn enter(&self, phase: Phase, from: &Path) -> Result<(), Error> {
        fs::rename(from, phase.file_in(&self.staging)).at(from)?;
        sync_dir(&self.staging)
    }

    /// Takes each step that has not been taken. A file that is not as planned is a conflict.
    pub(super) fn advance(&self) -> Result<(), Error> {
        for Step { path, action, number } in &self.steps {
            let ([new, old], target) = (staged(&self.staging, *number), self.root().join(&**path));
            let expect = |is_as_planned: bool| match is_as_planned
                && obstacle(self.root(), path)?.is_none()
            {
                true => Ok(()),
                false => Err(Error::Conflict(names([&**path]))),
            };
            match action {
                Action::Write { old: expected, .. } if exists(&new)? => {
                    expect(Fingerprint::of(&target)? == *expected)?;
                    fs::rename(&new, &target).at(&target)?;
                }
                Action::Remove { old: expected } if !exists(&old)? => {
                    expect(expected.is_none() || Fingerprint::of(&target)? == *expected)?;
                    fs::rename(&target, &old).at(&target)?;
                }
                Action::MakeDirectory
                    if !target.symlink_metadata().is_ok_and(|dir| dir.is_dir()) =>
                {
                    expect(!exists(&target)?)?;
                    fs::create_dir(&target).at(&target)?;
                    adopt_owner(&target, &target);
                }
                _ => {}
            }
        }
        self.sync_tree()?;
        self.enter(Phase::Done, &Phase::Advancing.file_in(&self.staging))
    }

    /// Whether somebody has edited a file that a step wrote.
    pub(super) fn is_built_upon(&self) -> bool {
        self.steps.iter().any(|Step { path, action, number }| {
            let Action::Write { new, .. } = action else { return false };
            let is_taken = matches!(exists(&staged(&self.staging, *number)[0]), Ok(false));
            is_taken
                && Fingerprint::of(&self.root().join(&**path)).is_ok_and(|now| now != Some(*new))
        })
    }

    /// Takes back each step that was taken, but never over a file that somebody has since written.
    pub(super) fn revert(&self) -> Result<(), Error> {
        if let Some((_, phase @ (Phase::Advancing | Phase::Done))) = Self::read(&self.staging)? {
            self.enter(Phase::Reverting, &phase.file_in(&self.staging))?;
        }
        for Step { path, action, number } in self.steps.iter().rev() {
            let ([new, old], target) = (staged(&self.staging, *number), self.root().join(&**path));
            let now = Fingerprint::of(&target)?;
            match action {
                Action::Write { old: before, new: written }
                    if !exists(&new)? && now == Some(*written) =>
                {
                    match before {
                        Some(_) if exists(&old)? => fs::rename(&old, &target).at(&target)?,
                        Some(_) => {}
                        None => fs::rename(&target, &new).at(&target)?,
                    }
                }
                Action::Remove { .. } if exists(&old)? && now.is_none() => {
                    fs::rename(&old, &target).at(&target)?
                }
                // It stays if somebody has put a file in it.
                Action::MakeDirectory => drop(fs::remove_dir(&target)),
                _ => {}
            }
        }
        self.sync_tree()
    }

    fn sync_tree(&self) -> Result<(), Error> {
        let directories: BTreeSet<_> =
            self.steps.iter().filter_map(|step| step.path.parent()).collect();
        let directories = directories.into_iter().map(|dir| self.root().join(dir));
        directories.filter(|dir| dir.is_dir()).try_for_each(|dir| sync_dir(&dir))
    }

    /// Removes the journal before the files that it speaks of, whose absence it would misread.
    pub(super) fn retire(&self, phase: Phase) -> Result<(), Error> {
        let removals =
            self.steps.iter().filter(|step| matches!(step.action, Action::Remove { .. }));
        for step in removals.filter(|_| phase == Phase::Done) {
            let mut emptied = parents(&step.path).take_while(|dir| !self.keep.starts_with(dir));
            // Stops at the first directory that still holds something.
            let _ = emptied
                .try_for_each(|dir| if_present(fs::remove_dir(self.root().join(dir))).map(drop));
        }
        let file = phase.file_in(&self.staging);
        fs::remove_file(&file).at(&file)?;
        sync_dir(&self.staging)
    }
}
