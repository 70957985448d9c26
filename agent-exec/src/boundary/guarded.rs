//! The paths that a writer must not make or change, for checking its work afterwards.

use std::path::{Path, PathBuf};

use agent_policy::{PathRule, PathRules};
use depute_targets::is_protected;
use serde::{Deserialize, Serialize};

use super::Privacy;
use super::scan::Scan;
use crate::Result;

/// Tells the paths that a writer must not make or change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Guarded {
    pub(crate) root: PathBuf,
    /// Whether the protected names count.
    pub(crate) names: bool,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) rules: Vec<PathRule>,
}

impl Guarded {
    /// All that is guarded in the user's tree at `root`, as it is now.
    pub(crate) fn in_tree(root: &Path, privacy: &Privacy) -> Result<Self> {
        let rules: Vec<_> = privacy.rules.iter().cloned().collect();
        let mut scan = Scan::new(rules.clone(), &privacy.stores, Some(root));
        scan.files_to_read = 0;
        scan.walk(root);
        Ok(Self {
            root: root.to_owned(),
            names: true,
            paths: scan.read_only(root, root, root)?,
            rules,
        })
    }

    /// Takes absolute paths.
    pub(crate) fn matcher(&self) -> impl Fn(&Path) -> bool {
        let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        let paths: Vec<_> = self.paths.iter().map(|path| lower(path)).collect();
        let rules: PathRules = self.rules.iter().cloned().collect();
        move |path| {
            let own = lower(path);
            // A link in the place of a directory would decide what is at each path below it.
            let covers = |guarded: &PathBuf| {
                own.starts_with(guarded)
                    || (guarded.starts_with(&own) && (path.is_symlink() || !path.is_dir()))
            };
            (self.names && is_protected(path.strip_prefix(&self.root).unwrap_or(path)))
                || paths.iter().any(covers)
                || rules.guarding(path).is_some()
        }
    }
}
