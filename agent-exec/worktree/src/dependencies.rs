//! The caller's installed dependencies, which a worktree lacks since git ignores them.

use std::fs::{self, File, FileType};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{At, Error};
use crate::parallel;
use crate::raw_path::to_bytes;
use crate::removal::remove_tree;
use crate::stamp::is_binary;
use crate::worktree::Worktree;

/// Build output such as `dist` is not among them, since it is made of the caller's own code.
const NAMES: [&str; 6] =
    [".pnpm-store", ".yarn", "Pods", "bower_components", "node_modules", "vendor"];
const VENV_MARK: &str = "pyvenv.cfg";
const LONGEST_SCRIPT: u64 = 1 << 20;
/// Its time is when the Rust sources were last made newer than the caller's builds.
const SOURCES_TOUCHED: &str = "sources-touched";
/// How far below `target` a build changes a folder, in each layout that Cargo has had.
const BUILD_DEPTH: usize = 6;

pub(crate) fn is_python_environment(dir: &Path) -> bool {
    [VENV_MARK, "conda-meta"].iter().any(|mark| dir.join(mark).exists())
}

pub(crate) fn is_cargo_target(dir: &Path) -> bool {
    dir.ends_with("target") && dir.join("CACHEDIR.TAG").exists()
}

impl Worktree {
    /// The caller's folders of dependencies, from the root, and Cargo's `target`.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let folders =
            self.left_out().iter().filter_map(|name| name.strip_suffix('/')).map(PathBuf::from);
        let is_wanted = |path: &PathBuf| {
            let dir = self.origin().join(path);

            let is_named = NAMES.iter().any(|name| path.ends_with(name))
                || path.parent().is_some_and(|parent| parent.ends_with(".yarn"));
            (is_named || is_python_environment(&dir) || is_cargo_target(&dir))
                && dir.canonicalize().is_ok_and(|real| real == dir)
        };
        folders.filter(is_wanted).collect()
    }

    /// Those of `dependencies` for which the checkout has room: a folder that is absent or empty.
    /// They are no part of its changes from now on.
    ///
    /// # Errors
    ///
    /// When that can't be stored.
    pub fn reserve(&self, mut dependencies: Vec<PathBuf>) -> Result<Vec<PathBuf>, Error> {
        dependencies.retain(|path| {
            let own = self.root().join(path);
            let is_real = |dir: &Path| dir.canonicalize().is_ok_and(|real| real == dir);
            let is_empty = || {
                is_real(&own) && fs::read_dir(&own).is_ok_and(|mut items| items.next().is_none())
            };
            own.parent().is_some_and(is_real) && (own.symlink_metadata().is_err() || is_empty())
        });
        self.set_aside(&dependencies).map(|()| dependencies)
    }

    /// Copies reserved `dependencies` into the checkout, without the absolute paths `hidden`. What
    /// names the caller's tree in them, as an editable install does, then names the checkout. Cargo's
    /// `target` is left out, since building anew is faster than copying it.
    ///
    /// # Errors
    ///
    /// When a file cannot be copied.
    pub fn copy_dependencies(
        &self,
        dependencies: &[PathBuf],
        hidden: &[PathBuf],
    ) -> Result<(), Error> {
        let incoming = self.dir().join("incoming");
        for path in dependencies.iter().filter(|path| !is_cargo_target(&self.origin().join(path))) {
            remove_tree(&incoming).at(&incoming)?;
            copy_tree(&self.origin().join(path), &incoming, hidden)?;
            self.relocate(&incoming)?;
            fs::rename(&incoming, self.root().join(path)).at(&self.root().join(path))?;
        }
        // Those that `.worktreeinclude` names came with the checkout.
        let (start, aside) = (self.start()?, self.paths_set_aside()?.unwrap_or_default());
        let marks =
            start.entries.iter().filter(|entry| entry.ignored && entry.path.ends_with(VENV_MARK));
        for venv in
            marks.filter_map(|mark| mark.path.parent()).filter(|venv| !aside.contains(*venv))
        {
            let dir = self.root().join(venv);
            if dir.canonicalize().is_ok_and(|real| real == dir) {
                self.set_aside(&[venv.to_owned()])?;
                self.relocate(&dir)?;
            }
        }
        Ok(())
    }

    fn relocate(&self, dir: &Path) -> Result<(), Error> {
        for (path, kind) in walk(dir, &|_, _| true)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_script =
                path.parent().is_some_and(|dir| dir.ends_with("bin") || dir.ends_with(".bin"));
            let may_name_it = is_script
                || name.contains("editable")
                || name.ends_with(".pth")
                || name.ends_with(".egg-link");
            let relocate = || -> io::Result<()> {
                if kind.is_symlink()
                    && let Ok(inner) = path.read_link()?.strip_prefix(self.origin())
                {
                    fs::remove_file(&path)?;
                    symlink(self.root().join(inner), &path)?;
                } else if kind.is_file() && may_name_it && path.metadata()?.len() <= LONGEST_SCRIPT
                {
                    let (text, mode) = (fs::read(&path)?, path.metadata()?.permissions());
                    let moved = self.with_paths_moved(&text);
                    if moved != text && !is_binary(&text) {
                        fs::remove_file(&path).and_then(|()| fs::write(&path, moved))?;
                        fs::set_permissions(&path, mode)?;
                    }
                }
                Ok(())
            };
            relocate().at(&path)?;
        }
        Ok(())
    }

    /// `text`, with each path in the caller's tree turned into the same one in the checkout.
    pub fn with_paths_moved(&self, text: &[u8]) -> Vec<u8> {
        let (from, to) = (to_bytes(self.origin()), to_bytes(self.root()));
        let is_in_a_name = |byte: Option<&u8>| {
            byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
        };
        let (mut moved, mut done) = (Vec::new(), 0);
        for at in memchr::memmem::find_iter(text, from) {
            if !is_in_a_name(text[..at].last())
                && !is_in_a_name(text.get(at + from.len()))
                && !text[at..].starts_with(to)
            {
                moved.extend([&text[done..at], to].concat());
                done = at + from.len();
            }
        }
        [&moved, &text[done..]].concat()
    }

    /// Makes the checkout's Rust sources newer than all in the caller's `target`. Cargo goes by time,
    /// so it would otherwise take what the caller has built since for a build of these sources.
    ///
    /// # Errors
    ///
    /// When a file's time cannot be set.
    pub fn outdate_builds(&self) -> Result<(), Error> {
        let targets = self.dependencies().into_iter().map(|path| self.origin().join(path));
        let targets = Vec::from_iter(targets.filter(|dir| is_cargo_target(dir)));
        let mark = self.dir().join(SOURCES_TOUCHED);
        let time = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let has_built_since = |then: SystemTime, target: &PathBuf| {
            let is_passed_over = |dir: &Path| {
                ["deps", "doc", "incremental", "out", "tmp"].iter().any(|name| dir.ends_with(name))
            };
            let found = walk(target, &|dir, depth| depth < BUILD_DEPTH && !is_passed_over(dir));
            found.is_err()
                || found
                    .iter()
                    .flatten()
                    .any(|(path, kind)| kind.is_dir() && time(path) >= Some(then))
        };
        if targets.is_empty()
            || time(&mark)
                .is_some_and(|then| !targets.iter().any(|target| has_built_since(then, target)))
        {
            return Ok(());
        }
        let (aside, foreign, now) =
            (self.paths_set_aside()?.unwrap_or_default(), self.foreign()?, SystemTime::now());
        let is_own =
            |dir: &Path, _| dir.strip_prefix(self.root()).is_ok_and(|path| !aside.contains(path));
        for (path, kind) in walk(self.root(), &is_own)? {
            if kind.is_file() && path.extension().is_some_and(|own| own == "rs") {
                File::open(&path).and_then(|file| file.set_modified(now)).at(&path)?;
            }
        }
        if !foreign.is_empty() {
            self.note_as_foreign(foreign.iter())?;
        }
        File::create(&mark).and_then(|file| file.set_modified(now)).at(&mark)
    }
}

/// All below `top`, each folder before what is in it. `enter` gets a folder and its depth.
pub(crate) fn walk(
    top: &Path,
    enter: &dyn Fn(&Path, usize) -> bool,
) -> Result<Vec<(PathBuf, FileType)>, Error> {
    let (mut found, mut pending) = (Vec::new(), vec![(top.to_owned(), 1)]);
    while let Some((dir, depth)) = pending.pop() {
        for item in fs::read_dir(&dir).at(&dir)? {
            let (path, kind) =
                item.and_then(|item| Ok((item.path(), item.file_type()?))).at(&dir)?;
            pending
                .extend((kind.is_dir() && enter(&path, depth)).then(|| (path.clone(), depth + 1)));
            found.push((path, kind));
        }
    }
    Ok(found)
}

/// Files keep their times, by which Python knows that its compiled modules are current.
fn copy_tree(from: &Path, to: &Path, hidden: &[PathBuf]) -> Result<(), Error> {
    let hidden: std::collections::HashSet<_> = hidden.iter().map(PathBuf::as_path).collect();
    let mut items = walk(from, &|dir, _| !hidden.contains(dir))?;
    items.retain(|(path, _)| !hidden.contains(path.as_path()));
    let place_of = |path: &Path| to.join(path.strip_prefix(from).unwrap_or(path));
    let folders = items.iter().filter(|(_, kind)| kind.is_dir()).map(|(dir, _)| place_of(dir));
    [to.to_owned()].into_iter().chain(folders).try_for_each(|dir| fs::create_dir(&dir).at(&dir))?;
    let copy = |(path, kind): &(PathBuf, FileType)| {
        if kind.is_symlink() {
            symlink(path.read_link()?, place_of(path))?;
        } else if kind.is_file() {
            fs::copy(path, place_of(path))?;
            File::open(place_of(path))?.set_modified(path.metadata()?.modified()?)?;
        }
        Ok::<_, io::Error>(())
    };
    parallel::map(&items, 256, |item| copy(item).at(&item.0)).map(drop)
}
