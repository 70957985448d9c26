//! Git's own copies of hidden files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use agent_policy::{Forbids, PathRules};
use depute_worktree::{GitDirs, PathSet, history_holds};

use crate::Store;
use crate::store::{make_dir, replace_bytes};

/// The parts of the repository's data that must be hidden too, since they hold a hidden file.
/// Without a shell only the files of git-lfs can be read there, since objects are compressed.
pub(super) fn hidden_data(
    store: &Store,
    root: &Path,
    dirs: &GitDirs,
    (hidden, rules): (&[PathBuf], &PathRules),
    no_shell: bool,
) -> Vec<PathBuf> {
    let names: &[&str] = if no_shell { &["lfs/objects"] } else { &["lfs/objects", "objects"] };
    let data: Vec<_> =
        names.iter().flat_map(|name| dirs.common.join(name).canonicalize()).collect();

    // A file that a rule would match may be in an earlier commit alone.
    let rules = rules
        .iter()
        .filter(|rule| rule.forbids == Forbids::Reading)
        .flat_map(|rule| rule.moved(root, Path::new("")));
    let matched = rules.map(|rule| match rule.pattern.is_empty() {
        true => PathSet::Exactly(rule.base),
        false => PathSet::Matching(rule.base.join(rule.pattern).to_string_lossy().into_owned()),
    });
    let named = hidden
        .iter()
        .filter_map(|path| Some(PathSet::Exactly(path.strip_prefix(root).ok()?.to_owned())));
    let mut paths: Vec<_> = matched.chain(named).collect();
    paths.retain(|set| !matches!(set, PathSet::Exactly(path) if path.starts_with(".git") || path.as_os_str().is_empty()));
    paths.sort();
    paths.dedup();
    if data.is_empty() || paths.is_empty() {
        return Vec::new();
    }

    // A long history takes seconds to search, so the commits that are cleared are remembered.
    let mut hasher = DefaultHasher::new();
    (&dirs.common, &paths).hash(&mut hasher);
    let file = store.history_dir().join(format!("{:016x}", hasher.finish()));
    let known = std::fs::read_to_string(&file).unwrap_or_default();
    let mut cleared: Vec<_> = known.lines().map(str::to_owned).collect();
    // Where git can't tell, it may.
    if history_holds(root, &paths, &mut cleared).unwrap_or(true) {
        return data;
    }
    if cleared.join("\n") != known {
        let _ = make_dir(&store.history_dir())
            .and_then(|()| replace_bytes(&file, cleared.join("\n").as_bytes()));
    }
    Vec::new()
}
