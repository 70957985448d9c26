//! Walking a project for its secrets, its protected paths and what the user's rules match.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use agent_policy::{Forbids, PathRule, PathRules, has_secret_name, is_secret_file};
use depute_targets::is_protected;
use depute_worktree::{GitDirs, Item, hooks_and_settings, inventory, is_tracked};

use crate::Result;

/// So many untracked files, the nearest to the top, are read for keys and tokens. Past them a
/// directory holds data or build output, and only names count.
const MOST_FILES_READ: usize = 2000;
const BYTES_READ: u64 = 256 << 10;
const MOST_LINK_HOPS: u32 = 40;

/// What a walk has found so far.
pub(super) struct Scan<'a> {
    pub(super) rules: PathRules,
    stores: &'a [PathBuf],
    /// The writer's directory.
    writable: Option<&'a Path>,
    pub(super) files_to_read: usize,
    pub(super) repositories: BTreeSet<PathBuf>,
    pub(super) hidden: Vec<PathBuf>,
    denied_edits: Vec<PathBuf>,
    pub(super) protected: Vec<PathBuf>,
    pub(super) links: Vec<PathBuf>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        rules: Vec<PathRule>,
        stores: &'a [PathBuf],
        writable: Option<&'a Path>,
    ) -> Self {
        Self {
            rules: rules.into_iter().collect(),
            stores,
            writable,
            files_to_read: MOST_FILES_READ,
            repositories: BTreeSet::new(),
            hidden: Vec::new(),
            denied_edits: Vec::new(),
            protected: Vec::new(),
            links: Vec::new(),
        }
    }

    pub(super) fn walk(&mut self, top: &Path) {
        let has_patterns = self.rules.iter().any(|rule| !rule.pattern.is_empty());
        inventory(top, |item| {
            let is_system = item.path.parent() == Some(Path::new("/"))
                && ["dev", "proc", "sys", "usr"].iter().any(|name| item.path.ends_with(name));
            let is_store = item.kind.is_dir() && self.stores.contains(&item.path);
            !is_system
                && !is_store
                && self.visit(top, item)
                && (has_patterns || !item.is_dependency)
        });
    }

    /// Returns whether to look inside.
    fn visit(&mut self, top: &Path, item: &Item) -> bool {
        let (path, name) = (&item.path, item.path.file_name().unwrap_or_default());
        let name_below = path.strip_prefix(top).unwrap_or(path);
        if let Some(below) = self
            .writable
            .and_then(|dir| path.strip_prefix(dir).ok())
            .filter(|_| !item.is_dependency)
        {
            if is_protected(name.as_ref()) && !is_protected(below.parent().unwrap_or(below)) {
                self.protected.push(path.clone());
            }
            self.links.extend(item.kind.is_symlink().then(|| path.clone()));
        }
        if name == ".git" {
            self.repositories
                .extend(path.parent().filter(|_| !item.is_dependency).map(Path::to_owned));
            return false;
        }
        if self.rules.hiding(path).is_some() || self.is_secret(name_below, item) {
            self.hidden.push(path.clone());
            return false;
        }
        let is_denied = |path: &Path| self.rules.guarding(path).is_some();
        if self.writable.is_some() && is_denied(path) && !path.parent().is_some_and(is_denied) {
            self.denied_edits.push(path.clone());
        }
        // Another checkout of the project has the same files to hide.
        let main = item
            .kind
            .is_dir()
            .then(|| path.join(".git"))
            .filter(|git| self.rules.iter().next().is_some() && git.is_file());
        if let Some(main) =
            main.and_then(|_| GitDirs::of(path)).as_ref().and_then(GitDirs::main_worktree)
        {
            let moved: Vec<_> = self
                .rules
                .iter()
                .filter(|rule| !rule.base.starts_with(path))
                .flat_map(|rule| rule.moved(main, path))
                .collect();
            self.rules.extend(moved);
        }
        true
    }

    fn is_secret(&mut self, name: &Path, item: &Item) -> bool {
        if item.is_dependency || item.is_tracked && !item.kind.is_symlink() {
            return false;
        } else if item.kind.is_symlink() {
            // What it leads to is the secret, unless git tracks that, as it does a template.
            return has_secret_name(name)
                && item.path.is_file()
                && !matches!(is_tracked(&item.path, None), Ok(Some(true)));
        } else if !item.kind.is_file() {
            return false;
        }
        let mut content = Vec::new();
        if self.files_to_read > 0 || has_secret_name(name) {
            self.files_to_read = self.files_to_read.saturating_sub(1);
            let _ = File::open(&item.path)
                .and_then(|file| file.take(BYTES_READ).read_to_end(&mut content));
        }
        is_secret_file(name, &content)
    }

    /// What must not change below `dir`, besides the protected names. `root` is the top of the
    /// walk, and is `original` or a copy of it.
    pub(super) fn read_only(
        &self,
        dir: &Path,
        root: &Path,
        original: &Path,
    ) -> Result<Vec<PathBuf>> {
        let mut paths = self.denied_edits.clone();
        let named = self
            .rules
            .iter()
            .filter(|rule| rule.forbids == Forbids::Editing && rule.pattern.is_empty());
        paths.extend(named.map(|rule| rule.base.clone()));
        // The hooks that count are those that git runs in the user's own tree.
        let inner = self
            .repositories
            .iter()
            .filter(|repository| !repository.strip_prefix(root).is_ok_and(is_protected));
        for repository in
            inner.filter_map(|repository| Some(original.join(repository.strip_prefix(root).ok()?)))
        {
            let own = match GitDirs::of(&repository) {
                Some(_) => hooks_and_settings(&repository.components().collect::<PathBuf>())?,
                None => continue,
            };
            let real: Vec<_> = own.iter().filter_map(|path| destination(path)).collect();
            paths.extend(
                own.iter()
                    .chain(&real)
                    .filter_map(|path| Some(root.join(path.strip_prefix(original).ok()?))),
            );
        }
        let is_guarded = |link: &&PathBuf| {
            link.strip_prefix(dir).is_ok_and(is_protected)
                || paths.iter().any(|path| link.starts_with(path))
        };
        let behind_links: Vec<_> =
            self.links.iter().filter(is_guarded).filter_map(|link| destination(link)).collect();
        // A link on the way to one of them decides what is there.
        let on_the_way: Vec<_> = paths
            .iter()
            .filter_map(|path| {
                path.ancestors()
                    .take_while(|part| *part != dir)
                    .filter(|part| part.is_symlink())
                    .last()
                    .map(Path::to_owned)
            })
            .collect();
        let is_inside = |path: &PathBuf| {
            path.strip_prefix(dir)
                .is_ok_and(|rest| !rest.as_os_str().is_empty() && !is_protected(rest))
        };
        Ok(outermost(paths.into_iter().chain(behind_links).chain(on_the_way).filter(is_inside)))
    }
}

/// Sorted, and without those that lie in another.
pub(super) fn outermost(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// Where a write to `path` would land, even through a link to something that is not there yet.
pub(super) fn destination(path: &Path) -> Option<PathBuf> {
    destination_within(path, MOST_LINK_HOPS)
}

fn destination_within(path: &Path, hops: u32) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let (parent, hops) = (path.parent()?, hops.checked_sub(1)?);
        match path.read_link() {
            Ok(next) => destination_within(&parent.join(next), hops),
            Err(_) => Some(destination_within(parent, hops)?.join(path.file_name()?)),
        }
    })
}
