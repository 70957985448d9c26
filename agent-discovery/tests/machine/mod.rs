//! A scratch home with a project inside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use agent_discovery::{Catalog, Roots, agents, find_agent};
use tempfile::TempDir;

pub(crate) struct Machine {
    pub(crate) roots: Roots,
    _directory: TempDir,
}

impl Machine {
    /// The working directory is `repo/src`. Every path given to a machine is relative to its home.
    pub(crate) fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = directory.path().canonicalize().unwrap();
        fs::create_dir_all(home.join("repo/src")).unwrap();
        Self { roots: Roots::new(home.join("repo/src"), home), _directory: directory }
    }

    /// The full path, whose folder now exists.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        let path = self.roots.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub(crate) fn write(&self, path: &str, text: impl ToString) {
        fs::write(self.path(path), text.to_string()).unwrap();
    }

    /// Writes an agent whose description is its path.
    pub(crate) fn agent(&self, path: &str, name: &str) {
        let text = match path.ends_with(".toml") {
            true => {
                format!("name = '{name}'\ndescription = '{path}'\ndeveloper_instructions = 'Go'")
            }
            false => format!("---\nname: '{name}'\ndescription: '{path}'\n---\nGo"),
        };
        self.write(path, text);
    }

    pub(crate) fn list(&self) -> Catalog {
        agents(&self.roots, &BTreeMap::new())
    }

    /// The path of the winner of a lookup, or `bundled`.
    pub(crate) fn winner(&self, name: &str) -> Option<String> {
        let entry = find_agent(&self.roots, &BTreeMap::new(), name).ok()?.entry;
        Some(entry.path.map_or("bundled".into(), |_| entry.definition.description))
    }
}
