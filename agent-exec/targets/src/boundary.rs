//! What one child may read and change, as every driver is told it.

use std::path::{Path, PathBuf};

use agent_policy::PathRule;
use serde::{Deserialize, Serialize};

/// Every path is absolute, has its links resolved, and stands for all below it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Boundary {
    /// The repository that holds the working directory, or else that directory.
    pub root: PathBuf,
    /// What the caller and the user's settings add, and the agent's plugin and skills.
    pub added: Vec<PathBuf>,
    /// The system, toolchains and package caches, as they are named.
    pub system: Vec<PathBuf>,
    /// Git's data, where that lies outside the root.
    pub git: Vec<PathBuf>,
    /// The project's secrets, and what a rule keeps from being read. Each exists.
    pub hidden: Vec<PathBuf>,
    /// Sign-ins, other stores of secrets and depute's state. One may contain `root` or `added`,
    /// which stay readable. Each exists.
    pub stores: Vec<PathBuf>,
    /// For a writer: what has a protected name in its directory. A link is itself meant.
    pub protected: Vec<PathBuf>,
    /// For a writer: what else in its directory must not change. Not each exists.
    pub read_only: Vec<PathBuf>,
    /// For a writer: links in its directory that lead into or above anything that must not change.
    pub aliases: Vec<PathBuf>,
    /// The user's rules, for a CLI that can also apply them to files made later.
    pub rules: Vec<PathRule>,
    /// What the root is a copy of, if it is not the user's own tree.
    pub original: Option<Original>,
}

/// The user's tree, as a child in a copy of it is told of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Original {
    /// Its top.
    pub root: PathBuf,
    /// What it has and the copy lacks, in words.
    pub missing_from_copy: String,
}

impl Boundary {
    /// The root, and what was added to it.
    pub fn workspace(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.root).chain(&self.added)
    }

    /// Whether `path` lies in the [workspace](Self::workspace).
    pub fn in_workspace(&self, path: &Path) -> bool {
        self.workspace().any(|dir| path.starts_with(dir))
    }

    /// The hidden paths and the stores that lie inside any of `readable`.
    pub(crate) fn hidden_within<'a>(&'a self, readable: &[&Path]) -> Vec<&'a PathBuf> {
        let all = self.hidden.iter().chain(&self.stores);
        all.filter(|path| readable.iter().any(|dir| path.starts_with(dir))).collect()
    }
}
