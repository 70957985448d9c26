//! The user's `[projects."PATH"]`: the commands that check and prepare work in one project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use agent_exec::Privacy;
use serde::Deserialize;

/// One such table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    /// The check of every writer that names none.
    pub check: Option<String>,
    /// Prepares each new worktree, with the network on.
    pub setup: Option<String>,
}

/// The folder that a table's name stands for, unless it is relative.
pub(crate) fn folder(name: &str, home: &Path) -> Option<PathBuf> {
    let path = Path::new(name).strip_prefix("~").map_or(name.into(), |rest| home.join(rest));
    Some(path).filter(|path| path.is_absolute())
}

/// The commands for work in `cwd`, each from the nearest table that has it and that names a folder of
/// the same repository. Each begins by going to that folder.
pub(crate) fn settings_for(
    projects: &BTreeMap<String, ProjectSettings>,
    (cwd, privacy): (&Path, &Privacy),
    home: &Path,
) -> ProjectSettings {
    let inner = cwd.strip_prefix(privacy.root()).unwrap_or(Path::new(""));
    let levels_up = |name: &String| {
        let dir = folder(name, home)?.canonicalize().ok()?;
        let mut roots = [privacy.root()].into_iter().chain(privacy.main_worktree());
        Some(
            inner
                .strip_prefix(roots.find_map(|root| dir.strip_prefix(root).ok())?)
                .ok()?
                .iter()
                .count(),
        )
    };
    let nearest = |pick: fn(&ProjectSettings) -> &Option<String>| {
        let all = projects
            .iter()
            .filter_map(|(name, table)| Some((levels_up(name)?, pick(table).as_ref()?)));
        all.min().filter(|(_, line)| !line.trim().is_empty()).map(|(levels, line)| match levels {
            0 => line.clone(),
            _ => format!("cd {} || exit; {line}", vec![".."; levels].join("/")),
        })
    };
    ProjectSettings { check: nearest(|table| &table.check), setup: nearest(|table| &table.setup) }
}
