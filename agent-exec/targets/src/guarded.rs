//! The hooks and settings that a writer's directory already holds, and the other names for them.

use std::fs;
use std::path::{Path, PathBuf};

use agent_policy::is_protected;

/// Every path is relative to the writer's directory.
#[derive(Default)]
pub(crate) struct Guarded {
    /// Files and folders with a protected name, at any depth.
    pub(crate) named: Vec<PathBuf>,
    /// Symbolic links with a protected name.
    pub(crate) named_links: Vec<PathBuf>,
    /// What those links stand for, where that is in the directory too.
    pub(crate) originals: Vec<PathBuf>,
    /// Other symbolic links that lead into any of the above.
    pub(crate) aliases: Vec<PathBuf>,
}

impl Guarded {
    pub(crate) fn under(dir: &Path) -> Self {
        let root = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        let (mut found, mut links, mut folders) = (Self::default(), vec![], vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let (Ok(kind), name) = (entry.file_type(), entry.file_name()) else { continue };
                let list = match (is_protected(name.as_ref()), kind.is_symlink()) {
                    (true, true) => &mut found.named_links,
                    (true, false) => &mut found.named,
                    (false, true) => &mut links,
                    // It is huge, and holds code that runs anyway.
                    _ if kind.is_dir() && name != "node_modules" => &mut folders,
                    _ => continue,
                };
                list.push(folder.join(name));
            }
        }
        let inside = |link: &PathBuf| {
            let path = destination(&root.join(link), MOST_HOPS)?;
            Some(path.strip_prefix(&root).ok()?.to_owned())
        };
        let originals = found.named_links.iter().filter_map(inside);
        found.originals = originals.filter(|path| path.file_name().is_some()).collect();
        let is_guarded = |path: PathBuf| {
            is_protected(&path) || found.originals.iter().any(|other| path.starts_with(other))
        };
        links.retain(|link| inside(link).is_some_and(is_guarded));
        found.aliases = links;
        found
    }
}

const MOST_HOPS: u32 = 40;

/// Where a write to `path` would land, even through a link to something that is not there yet.
fn destination(path: &Path, hops: u32) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let (parent, hops) = (path.parent()?, hops.checked_sub(1)?);
        match path.read_link() {
            Ok(next) => destination(&parent.join(next), hops),
            Err(_) => Some(destination(parent, hops)?.join(path.file_name()?)),
        }
    })
}
