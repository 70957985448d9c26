//! Which of a project's files may reach a model.

use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_policy::{PathRule, PathRules, is_secret_file};
use depute_targets::{DRIVERS, Environment};
use depute_worktree::{ChangedFile, GitDirs, Reason, is_tracked, project_root};

use super::home::{contains_home, secret_stores, sign_ins};
use crate::{Error, Result};

/// The rules for work in one directory. The same ones bind the child, its diff, its instructions
/// and what another agent attaches.
#[derive(Clone, Debug)]
pub struct Privacy {
    env: Environment,
    /// The top of git's working tree, or else the directory.
    project: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) main_worktree: Option<PathBuf>,
    pub(crate) settings_dirs: Vec<PathBuf>,
    pub(crate) rules: PathRules,
    secret_stores: Vec<PathBuf>,
    state: PathBuf,
    /// The secret stores, the CLIs' folders and depute's state.
    pub(crate) stores: Vec<PathBuf>,
}

impl Privacy {
    /// Reads the settings that apply in `cwd`. `inherited` are the rules of a calling run.
    pub(crate) fn read(
        env: &Environment,
        (accounts, account_files): &(Vec<Environment>, Vec<PathBuf>),
        cwd: &Path,
        state: &Path,
        inherited: &[PathRule],
    ) -> Result<Self> {
        let project = project_root(cwd);
        // A repository of home's dotfiles is no project.
        let git = GitDirs::of(&project).filter(|_| !contains_home(env, &project));
        let root = if git.is_some() { project.clone() } else { cwd.to_owned() };

        let is_shared = |dir: &Path| {
            dir.metadata().is_ok_and(|dir| std::os::unix::fs::MetadataExt::mode(&dir) & 0o1000 != 0)
        };
        let above = cwd.ancestors().take_while(|dir| !contains_home(env, dir) && !is_shared(dir));
        let mut settings_dirs: Vec<_> = above.map(Path::to_owned).collect();
        // A linked worktree lacks the main one's untracked settings.
        let main = git.as_ref().and_then(GitDirs::main_worktree);
        settings_dirs.extend(main.filter(|main| !cwd.starts_with(main)).map(Path::to_owned));
        settings_dirs.reverse();

        let mut rules = Vec::new();
        for driver in DRIVERS {
            rules.extend(driver.path_rules(env, &settings_dirs, &root, cwd)?);
            for account in accounts {
                let theirs = driver.path_rules(account, &settings_dirs, &root, cwd)?;
                rules.extend(Vec::from_iter(
                    theirs.into_iter().filter(|rule| !rules.contains(rule)),
                ));
            }
        }
        rules.extend_from_slice(inherited);
        if let Some(main) = main {
            rules.extend(rules.iter().flat_map(|rule| rule.moved(main, &root)).collect::<Vec<_>>());
        }
        let secret_stores = secret_stores(env);
        let state = state.canonicalize().unwrap_or_else(|_| state.to_owned());
        let mut stores = [secret_stores.clone(), sign_ins(env), vec![state.clone()]].concat();
        let theirs = accounts.iter().flat_map(sign_ins).chain(account_files.iter().cloned());
        stores.extend(std::collections::BTreeSet::from_iter(
            theirs.filter(|path| !stores.contains(path)),
        ));
        Ok(Self {
            env: env.clone(),
            project,
            main_worktree: main.map(Path::to_owned),
            root,
            settings_dirs,
            rules: rules.into_iter().collect(),
            secret_stores,
            state,
            stores,
        })
    }

    /// The repository that holds the directory, or else the directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The repository's main working tree, if the root is a linked one.
    pub fn main_worktree(&self) -> Option<&Path> {
        self.main_worktree.as_deref().filter(|main| *main != self.root)
    }

    /// Refuses a directory that no child may be given to read.
    pub(crate) fn check_directory(&self, dir: &Path) -> Result<()> {
        let is_checkout =
            |root: PathBuf| root.starts_with(&self.state) && GitDirs::of(&root).is_some();
        let why = if let Some(rule) = self.rules.hiding(dir) {
            format!("the rule {} keeps agents from reading it", rule.source)
        } else if let Some(store) = self.secret_stores.iter().find(|store| dir.starts_with(store)) {
            format!(
                "{} holds secrets. `readable` in a target's settings can give it to that target",
                store.display()
            )
        } else if dir.starts_with(&self.state) && !is_checkout(project_root(dir)) {
            "it holds depute's own state".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Forbidden { path: dir.to_owned(), why })
    }

    /// Refuses a directory to add, if it holds secrets or contains home.
    pub fn check_added(&self, dir: &Path) -> Result<()> {
        if contains_home(&self.env, dir) {
            let why = "it contains the home directory. Add the folders that are needed".into();
            return Err(Error::Forbidden { path: dir.to_owned(), why });
        }
        self.check_directory(dir)
    }

    fn store_around(&self, path: &Path) -> Option<&PathBuf> {
        self.stores.iter().find(|store| {
            path.starts_with(store)
                && !(path.starts_with(&self.root) && self.root.starts_with(store))
        })
    }

    /// Why a file must be left out of a diff, if it must.
    pub fn withhold(&self, file: &ChangedFile) -> Option<Reason> {
        let path = self.project.join(file.path);
        if let Some(rule) = self.rules.hiding(&path) {
            return Some(Reason::Denied(rule.source.clone()));
        }
        let is_secret = file.is_untracked && is_secret_file(file.path, file.content);
        (is_secret || self.store_around(&path).is_some()).then_some(Reason::Secret)
    }

    /// Why the file or folder at `path`, whose links are resolved, must not be sent, if it must not.
    pub fn objection(
        &self,
        path: &Path,
        content: &[u8],
        deadline: Option<Instant>,
    ) -> Option<String> {
        let name = path.strip_prefix(&self.root).unwrap_or(path);
        let is_secret = || {
            path.is_file()
                && is_secret_file(name, content)
                && !matches!(is_tracked(path, deadline), Ok(Some(true)))
        };
        match self.rules.hiding(path) {
            Some(rule) => Some(Reason::Denied(rule.source.clone()).to_string()),
            None if self.store_around(path).is_some()
                || name.iter().any(|part| part == ".git")
                || is_secret() =>
            {
                Some(Reason::Secret.to_string())
            }
            None => None,
        }
    }
}
