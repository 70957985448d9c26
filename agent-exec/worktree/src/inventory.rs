//! Walking a directory, and saying of each thing in it whether git tracks it.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use crate::Error;
use crate::command::Git;
use crate::raw_path::{fields, from_bytes, to_bytes};
use crate::repository::{has_git, project_root};

/// Folders of other people's code, and caches.
const DEPENDENCIES: [&str; 16] = [
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".pnpm-store",
    ".tox",
    ".venv",
    ".yarn",
    "Pods",
    "__pycache__",
    "bower_components",
    "node_modules",
    "site-packages",
    "target",
    "vendor",
    "venv",
];
/// A file that marks such a folder, whatever its name.
const DEPENDENCY_MARKS: [&str; 3] = ["CACHEDIR.TAG", "conda-meta", "pyvenv.cfg"];

pub(crate) fn has_dependency_name(name: &OsStr) -> bool {
    DEPENDENCIES.iter().any(|known| name == *known)
}

/// Whether `dir` holds other people's code or a cache, by its name or by a file in it.
pub(crate) fn is_dependency_folder(dir: &Path) -> bool {
    dir.file_name().is_some_and(has_dependency_name)
        || DEPENDENCY_MARKS.iter().any(|mark| dir.join(mark).exists())
}

/// A file, a link or a directory.
#[derive(Debug)]
pub struct Item {
    /// Its absolute path.
    pub path: PathBuf,
    /// What it is. A link is not followed.
    pub kind: FileType,
    /// Whether its repository tracks it, or for a directory anything in it.
    pub is_tracked: bool,
    /// Whether it is, or is in, an untracked folder of dependencies such as `node_modules`.
    pub is_dependency: bool,
}

/// The sorted paths that one repository tracks.
struct Tracked {
    root: PathBuf,
    paths: Vec<Vec<u8>>,
}

impl Tracked {
    /// Nothing counts as tracked where git can't tell.
    fn read(root: &Path) -> Self {
        let list = || Git::new(root, &[], "ls-files").arg("-z").output().ok();
        let output = has_git(root).then(list).flatten().unwrap_or_default();
        Self { root: root.to_owned(), paths: fields(&output).map(<[u8]>::to_vec).collect() }
    }

    fn holds(&self, path: &Path, is_directory: bool) -> bool {
        let own = to_bytes(path).get(to_bytes(&self.root).len() + 1..).unwrap_or_default();
        let first_from =
            |key: &[u8]| self.paths.get(self.paths.partition_point(|path| **path < *key));
        first_from(own).is_some_and(|path| path == own)
            || is_directory && {
                let below = [own, b"/"].concat();
                first_from(&below).is_some_and(|path| path.starts_with(&below))
            }
    }
}

/// Shows `visit` everything below the absolute path `top`, nearest first. It enters a directory
/// if `visit` returns true for it, and passes over one that it can't read.
pub fn inventory(top: &Path, mut visit: impl FnMut(&Item) -> bool) {
    let mut pending =
        VecDeque::from([(top.to_owned(), Rc::new(Tracked::read(&project_root(top))), false)]);
    while let Some((dir, mut tracked, in_dependency)) = pending.pop_front() {
        let entries: Vec<_> = fs::read_dir(&dir).into_iter().flatten().flatten().collect();
        if dir != top && !in_dependency && entries.iter().any(|entry| entry.file_name() == ".git") {
            tracked = Rc::new(Tracked::read(&dir));
        }
        for entry in entries {
            let (Ok(kind), path) = (entry.file_type(), entry.path()) else { continue };
            let is_tracked = !in_dependency && tracked.holds(&path, kind.is_dir());

            let is_dependency =
                in_dependency || (kind.is_dir() && !is_tracked && is_dependency_folder(&path));
            let item = Item { path, kind, is_tracked, is_dependency };
            if visit(&item) && kind.is_dir() {
                pending.push_back((item.path, Rc::clone(&tracked), is_dependency));
            }
        }
    }
}

/// The files that the repository at `root` tracks, by their paths from there.
///
/// # Errors
///
/// When git fails.
pub fn tracked_files(root: &Path, deadline: Option<Instant>) -> Result<HashSet<PathBuf>, Error> {
    let listing = Git::new(root, &[], "ls-files").until(deadline).arg("-z").output()?;
    Ok(fields(&listing).map(|path| from_bytes(path).to_owned()).collect())
}

/// Whether the repository around `file` tracks it, in any letter case and with links resolved.
/// `None` outside a repository.
///
/// # Errors
///
/// When git fails.
pub fn is_tracked(file: &Path, deadline: Option<Instant>) -> Result<Option<bool>, Error> {
    let Ok(file) = fs::canonicalize(file) else { return Ok(None) };
    let root = project_root(file.parent().unwrap_or(&file));
    if !has_git(&root) {
        return Ok(None);
    }
    let mut pathspec = std::ffi::OsString::from(":(literal,icase)");
    pathspec.push(file.strip_prefix(&root).unwrap_or(&file));
    let git = Git::new(&root, &[], "ls-files").until(deadline).arg("--").arg(pathspec);
    Ok(Some(!git.output()?.is_empty()))
}
