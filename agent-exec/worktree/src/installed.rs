//! Ways in which installed dependencies make a test run other code than a worktree's changes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::dependencies::{is_cargo_target, is_python_environment, walk};
use crate::error::Error;
use crate::raw_path::names;
use crate::worktree::Worktree;

impl Worktree {
    /// Refuses a Python environment in which the project is installed as a copy: one among the
    /// `dependencies`, or one of the absolute paths `active`.
    ///
    /// # Errors
    ///
    /// [`Error::InstalledCopy`].
    pub fn check_installed_editable(
        &self,
        dependencies: &[PathBuf],
        active: impl IntoIterator<Item = PathBuf>,
    ) -> Result<(), Error> {
        let inside = |dir: PathBuf| {
            fs::read_dir(dir).into_iter().flatten().flatten().map(|item| item.path())
        };
        let own = dependencies.iter().map(|path| self.origin().join(path));
        let mut packages = own
            .filter(|dir| is_python_environment(dir))
            .chain(active)
            .flat_map(|environment| inside(environment.join("lib")))
            .filter(|dir| {
                dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"py"))
            })
            .flat_map(|python| inside(python.join("site-packages")));
        // The caller may work in a linked worktree, with an environment made for the main one.
        let common = self.common_git_dir().filter(|dir| dir.ends_with(".git"));
        let trees = [Some(self.origin()), common.and_then(Path::parent)];
        let is_a_copy = |package: &PathBuf| {
            let source = json_in(&package.join("direct_url.json"));
            let url = source["url"].as_str().and_then(|url| url.strip_prefix("file://"));
            let from =
                percent_encoding::percent_decode_str(url.unwrap_or_default()).decode_utf8_lossy();
            source["dir_info"].is_object()
                && source["dir_info"]["editable"] != true
                && trees.iter().flatten().any(|tree| Path::new(&*from).starts_with(tree))
        };
        packages.find(is_a_copy).map_or(Ok(()), |package| Err(Error::InstalledCopy(package)))
    }

    /// Refuses frozen changes to a folder of which the caller's `node_modules` holds a copy.
    ///
    /// # Errors
    ///
    /// [`Error::CopiedPackage`], and as [`Worktree::changes`].
    pub fn check_changes_are_not_copied(&self) -> Result<(), Error> {
        let installed =
            self.dependencies().into_iter().filter(|path| path.ends_with("node_modules"));
        let changes = self.changes()?;
        installed
            .flat_map(|modules| copied_folders(&self.origin().join(modules)))
            .filter_map(|source| Some(source.strip_prefix(self.origin()).ok()?.to_owned()))
            .find(|source| changes.paths().any(|path| path.starts_with(source)))
            .map_or(Ok(()), |source| Err(Error::CopiedPackage(Path::new(".").join(source))))
    }

    /// The installed files that were written or replaced after `then`, apart from caches.
    /// `changes_to` says where a folder's changes are if it lies under an overlay.
    pub fn dependencies_changed_since(
        &self,
        then: SystemTime,
        changes_to: impl Fn(&Path) -> PathBuf,
    ) -> Vec<String> {
        let is_cache = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name == "__pycache__" || name.starts_with('.') && ![".pnpm", ".bin"].contains(&&*name)
        };
        let is_later = |file: fs::Metadata| {
            let time = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + time > then
        };
        let mut changed = Vec::new();
        for folder in
            self.dependencies().iter().filter(|path| !is_cargo_target(&self.origin().join(path)))
        {
            for top in [self.root().join(folder), changes_to(folder)] {
                let found = walk(&top, &|dir, _| !is_cache(dir)).into_iter().flatten();
                let files = found.filter(|(path, kind)| {
                    !kind.is_dir() && !is_cache(path) && path.symlink_metadata().is_ok_and(is_later)
                });
                changed.extend(
                    files.filter_map(|(path, _)| Some(folder.join(path.strip_prefix(&top).ok()?))),
                );
            }
        }
        names(changed)
    }
}

/// The real paths of the folders that a package manager has copied into `modules`, and not linked.
fn copied_folders(modules: &Path) -> Vec<PathBuf> {
    let (package, mut sources) = (modules.with_file_name(""), Vec::new());
    // pnpm lists them, with those of a whole workspace.
    let lock = fs::read_to_string(modules.join(".pnpm/lock.yaml")).unwrap_or_default();
    sources.extend(lock.lines().filter_map(|line| {
        let folder = line
            .trim()
            .strip_prefix("resolution: {directory: ")?
            .strip_suffix(", type: directory}")?;
        package.join(folder.trim_matches('\'')).canonicalize().ok()
    }));
    let manifest = json_in(&package.join("package.json"));
    let lists = ["dependencies", "devDependencies", "optionalDependencies"];
    sources.extend(
        lists.iter().filter_map(|list| manifest[list].as_object()).flatten().filter_map(
            |(name, version)| {
                let source =
                    package.join(version.as_str()?.strip_prefix("file:")?).canonicalize().ok()?;
                (modules.join(name).canonicalize().ok()? != source).then_some(source)
            },
        ),
    );
    sources
}

/// Null unless `file` holds JSON.
fn json_in(file: &Path) -> Value {
    fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
