//! The paths of one repository that may differ between two of its states.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::Reason;
use crate::command::Git;
use crate::error::{At, Error, if_present};
use crate::index::{GITLINK, IndexEntry};
use crate::raw_path::{fields, from_bytes, to_bytes};
use crate::repository::{GitDirs, Repository};
use crate::stamp::Stamp;

/// The labels of a file's other versions.
pub(super) const VERSIONS: [&str; 2] = ["as committed", "as staged"];

/// What is at a path on one side of a change.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Side {
    #[default]
    Absent,
    /// A blob, or a submodule's commit.
    Object { mode: u32, id: String },
    /// Whatever is in the working tree.
    Disk,
}

impl Side {
    pub(super) fn commit(&self) -> Option<&str> {
        match self {
            Self::Object { mode: GITLINK, id } => Some(id),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Candidate {
    pub(super) old: Side,
    pub(super) new: Side,
    pub(super) is_untracked: bool,
    /// The mode that git would give the new side, which ignores some file systems' own.
    pub(super) mode: Option<u32>,
    /// The configured filter that git would pass it through.
    pub(super) filter: Option<String>,
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: BTreeMap<PathBuf, Candidate>,
    /// Submodules, each with its two commits. `Side::Disk` stands for its working tree.
    pub(super) submodules: BTreeMap<PathBuf, [Side; 2]>,
    pub(super) skipped: Vec<(PathBuf, Reason)>,
    /// What the index or `HEAD` changes, whether or not the working tree does.
    pub(super) recorded: Vec<PathBuf>,
    /// The versions of `files` in `HEAD` and in the index that are not those on disk, by label.
    pub(super) versions: Vec<(&'static str, BTreeMap<PathBuf, Candidate>)>,
}

impl Listing {
    pub(super) fn of_commits(repository: &Repository, from: &str, to: &str) -> Result<Self, Error> {
        let mut listing = Self::default();
        listing.add(raw_diff(repository.git("diff-tree"), &[from, to])?);
        listing.find_filters(repository, &[])?;
        Ok(listing)
    }

    pub(super) fn of_index(repository: &Repository, from: &str) -> Result<Self, Error> {
        let mut listing = Self::default();
        listing.add(raw_diff(repository.git("diff-index").arg("--cached"), &[from])?);
        listing.find_filters(repository, &[])?;
        Ok(listing)
    }

    pub(super) fn of_working_tree(repository: &Repository, from: &str) -> Result<Self, Error> {
        let committed = || match repository.commit("HEAD")?.filter(|head| head != from) {
            Some(head) => raw_diff(repository.git("diff-tree"), &[from, &head]),
            None => Ok(Vec::new()),
        };
        let staged = || raw_diff(repository.git("diff-index").arg("--cached"), &[from]);
        let ((on_disk, index), ((untracked, closed), staged, committed)) = crate::parallel::both(
            || Ok((refreshed_diff(repository, from)?, repository.index()?)),
            || Ok((repository.untracked()?, staged()?, committed()?)),
        )?;
        let mut listing = Self::default();
        listing.add(on_disk);
        // Git would run a submodule's own filters to tell whether it is dirty, so each is entered.
        for IndexEntry { path, mode, id, .. } in index.iter().filter(|entry| entry.mode == GITLINK)
        {
            let unchanged = Side::Object { mode: *mode, id: id.clone() };
            let sides =
                listing.submodules.entry(path.clone()).or_insert([unchanged.clone(), unchanged]);
            if crate::repository::has_git(&repository.root.join(path)) {
                sides[1] = Side::Disk;
            }
        }

        listing.skipped.extend(closed.into_iter().map(|dir| (dir, Reason::Unreadable)));
        for path in untracked {
            if to_bytes(&path).ends_with(b"/") {
                let inner =
                    GitDirs::of(&repository.root.join(&path).components().collect::<PathBuf>());
                let is_linked = inner.is_some_and(|dirs| dirs.common == repository.common_dir());
                listing.skipped.push((
                    path,
                    if is_linked { Reason::LinkedWorktree } else { Reason::Repository },
                ));
            } else {
                let candidate = listing.files.entry(path).or_default();
                (candidate.new, candidate.is_untracked) = (Side::Disk, true);
            }
        }
        listing.find_filters(repository, &index)?;

        listing.recorded = staged.iter().chain(&committed).map(|(path, _)| path.clone()).collect();
        for (label, changes) in VERSIONS.into_iter().zip([committed, staged]) {
            let is_another = |(path, version): &(PathBuf, Candidate)| {
                let known = listing.versions.iter().map(|(_, files)| files).chain([&listing.files]);
                let mut known = known.filter_map(|files| files.get(path));
                listing.files.contains_key(path) && known.all(|other| other.new != version.new)
            };
            let files = changes.into_iter().filter(is_another).collect();
            listing.versions.push((label, files));
        }
        Ok(listing)
    }

    fn add(&mut self, changes: Vec<(PathBuf, Candidate)>) {
        for (path, mut candidate) in changes {
            let is_now_submodule = candidate.mode == Some(GITLINK);
            let old = candidate.old.commit().is_some().then(|| std::mem::take(&mut candidate.old));
            let new = is_now_submodule.then(|| std::mem::take(&mut candidate.new));
            if old.is_some() || new.is_some() {
                self.submodules.insert(path.clone(), [old, new].map(Option::unwrap_or_default));
            }
            if candidate.old != candidate.new {
                self.files.insert(path, candidate);
            }
        }
    }

    /// With its filter off, git takes a file that was just checked out for a changed one.
    fn find_filters(&mut self, repository: &Repository, index: &[IndexEntry]) -> Result<(), Error> {
        let filters = repository.filters_of(self.files.keys().map(PathBuf::as_path))?;
        let filtered = index.iter().filter(|entry| filters.contains_key(&entry.path));
        let index: HashMap<_, _> = filtered.map(|entry| (&entry.path, entry)).collect();
        for (path, filter) in filters {
            let Some(candidate) = self.files.get_mut(&path) else { continue };
            candidate.filter = Some(filter);
            if let Some(entry) = index.get(&path)
                && entry.describes(Stamp::of(&repository.root.join(&path))?)
            {
                candidate.new = Side::Object { mode: entry.mode, id: entry.id.clone() };
            }
        }
        self.files.retain(|_, candidate| candidate.old != candidate.new);
        Ok(())
    }
}

/// Works on a copy of the index, in which files that were only touched are marked clean.
fn refreshed_diff(repository: &Repository, from: &str) -> Result<Vec<(PathBuf, Candidate)>, Error> {
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    let index = std::path::absolute(scratch.path().join("index")).at(scratch.path())?;
    let real = repository.git_dir.join("index");
    if_present(copy_with_time(&real, &index)).at(&real)?;
    let git = |name| repository.git(name).env("GIT_INDEX_FILE", &index);
    git("update-index").args(["-q", "--unmerged", "--ignore-submodules", "--refresh"]).answer()?;
    raw_diff(git("diff-index"), &[from])
}

/// Git trusts an entry only if it is older than the index, so the copy must not look newer.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let (mut source, mut copy) = (File::open(from)?, File::create(to)?);
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

fn raw_diff(git: Git, revisions: &[&str]) -> Result<Vec<(PathBuf, Candidate)>, Error> {
    let flags = ["-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty"];
    let output = git.may_fetch().args(flags).args(revisions).arg("--").output()?;
    let change = |[header, path]: &[&[u8]; 2]| {
        let header = String::from_utf8_lossy(header);
        let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            return Err(Error::Git { command: "diff", message: format!("it printed {header:?}") });
        };
        let mode = |written| u32::from_str_radix(written, 8).ok().filter(|&mode| mode != 0);
        let side = |mode: Option<u32>, id: &str| match mode {
            None => Side::Absent,
            Some(_) if id.bytes().all(|digit| digit == b'0') => Side::Disk,
            Some(mode) => Side::Object { mode, id: id.to_owned() },
        };
        let new = if status == "U" { Side::Disk } else { side(mode(new_mode), new_id) };
        let candidate = Candidate {
            old: side(mode(old_mode), old_id),
            new,
            mode: mode(new_mode),
            ..Candidate::default()
        };
        Ok((from_bytes(path).to_owned(), candidate))
    };
    Vec::from_iter(fields(&output)).as_chunks().0.iter().map(change).collect()
}
