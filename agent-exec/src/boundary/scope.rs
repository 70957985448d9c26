//! From what a grant allows to the paths that this covers when the run starts.

use std::path::{Path, PathBuf};

use agent_policy::{Access, Forbids, Grant, PathRule};
use depute_targets::is_protected;
use depute_targets::{Assignment, Boundary};
use depute_worktree::GitDirs;
use serde::{Deserialize, Serialize};

use super::home::{holds_sign_in, system_and_toolchains};
use super::scan::{Scan, destination, outermost};
use super::{Privacy, history};
use crate::{Result, Store};

/// The boundary as it is decided from the grant. Its paths are those of the user's own tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub(crate) root: PathBuf,
    added: Vec<PathBuf>,
    /// The folders of its plugin and its skills.
    pub(crate) needed: Vec<PathBuf>,
    rules: Vec<PathRule>,
    stores: Vec<PathBuf>,
    /// Files that are known to hold a secret, whatever a scan finds.
    pub(crate) secrets: Vec<PathBuf>,
    writes: bool,
}

/// What a scan must know of whom the boundary is for.
struct Reader<'a> {
    /// The user's own tree is within its reach, though it works in a copy.
    reaches_original: bool,
    /// It is to be given that tree.
    is_given_original: bool,
    no_shell: bool,
    program: &'a Path,
    readable: &'a [PathBuf],
    system: Vec<PathBuf>,
}

impl Scope {
    /// For a person's command in the worktree of a run that has ended.
    pub(crate) fn of_a_person(privacy: &Privacy, added: Vec<PathBuf>) -> Self {
        Self {
            root: privacy.root.clone(),
            added,
            needed: Vec::new(),
            rules: privacy.rules.iter().cloned().collect(),
            stores: privacy.stores.clone(),
            secrets: Vec::new(),
            writes: true,
        }
    }

    pub(crate) fn writes(&self) -> bool {
        self.writes
    }

    /// The boundary of sandboxed commands, which may work anywhere in the `copy` if there is one.
    pub(crate) fn scan_for_commands(&self, store: &Store, copy: Option<&Path>) -> Result<Boundary> {
        let reader = Reader {
            reaches_original: true,
            is_given_original: false,
            no_shell: false,
            program: Path::new("/bin/sh"),
            readable: &[],
            system: system_and_toolchains(store.environment()),
        };
        self.scan_for(reader, store, copy.unwrap_or(&self.root), copy)
    }

    pub(crate) fn new(grant: &Grant, privacy: &Privacy) -> Result<Self> {
        privacy.check_directory(grant.cwd())?;
        grant.add_dirs().iter().try_for_each(|dir| privacy.check_added(dir))?;
        let writes = grant.access() == Access::WorkspaceWrite;
        if let Some(rule) = privacy.rules.guarding(grant.cwd()).filter(|_| writes) {
            let why = format!("the rule {} keeps agents from editing there", rule.source);
            return Err(crate::Error::Forbidden { path: grant.cwd().to_owned(), why });
        }
        let plugin = grant.agent().plugin_root.iter().flat_map(|dir| dir.canonicalize());
        Ok(Self {
            needed: plugin.collect(),
            writes,
            ..Self::of_a_person(privacy, grant.add_dirs().to_vec())
        })
    }

    /// The boundary of a child that works in `cwd`. `copy` is the root of the copy that holds that,
    /// if it is not in the user's own tree.
    pub(crate) fn scan(
        &self,
        job: &Assignment,
        store: &Store,
        cwd: &Path,
        copy: Option<&Path>,
    ) -> Result<Boundary> {
        let reader = Reader {
            // A custom target is kept only from what is named, so the original needs naming too.
            reaches_original: job.is_custom(),
            // Callers name files by their full paths, which a child may well open as they are given.
            is_given_original: self.writes && job.prompt.contains(&*self.root.to_string_lossy()),
            no_shell: job.enforces().no_shell,
            program: &job.program.path,
            readable: &job.program.readable,
            system: if job.is_custom() { Vec::new() } else { system_and_toolchains(&job.env) },
        };
        self.scan_for(reader, store, cwd, copy)
    }

    fn scan_for(
        &self,
        reader: Reader,
        store: &Store,
        cwd: &Path,
        copy: Option<&Path>,
    ) -> Result<Boundary> {
        let root = copy.unwrap_or(&self.root);
        let mut rules = self.rules.clone();
        rules.extend(
            copy.iter()
                .flat_map(|copy| self.rules.iter().flat_map(|rule| rule.moved(&self.root, copy))),
        );
        let mut scan = Scan::new(rules, &self.stores, self.writes.then_some(cwd));
        let original = copy.filter(|_| reader.reaches_original).map(|_| &*self.root);
        let mut added = self.added.clone();
        added.extend(self.needed.iter().filter(|dir| !dir.starts_with(root)).cloned());
        added.extend(copy.filter(|_| reader.is_given_original).map(|_| self.root.clone()));
        let mut tops: Vec<&Path> =
            added.iter().map(|dir| &**dir).chain([root]).chain(original).collect();
        tops.sort();
        tops.dedup();
        tops.iter().for_each(|top| scan.walk(top));

        let in_copy = |path: &PathBuf| Some(root.join(path.strip_prefix(&self.root).ok()?));
        let named = scan
            .rules
            .iter()
            .filter(|rule| rule.forbids == Forbids::Reading && rule.pattern.is_empty());
        let mut hidden: Vec<_> = named.map(|rule| rule.base.clone()).collect();
        hidden.extend(self.secrets.iter().cloned().chain(self.secrets.iter().filter_map(in_copy)));
        hidden.append(&mut scan.hidden);
        let mut hidden = outermost(hidden.iter().flat_map(|path| path.canonicalize()));
        // A link that a branch has put there must not blind the child to its own work or its tools.
        let needed: Vec<&Path> =
            tops.iter().copied().chain([cwd, Path::new("/dev/null"), reader.program]).collect();
        hidden.retain(|path| !needed.iter().any(|own| own.starts_with(path)));

        let mut git = Vec::new();
        for repository in &scan.repositories {
            let Some(dirs) = GitDirs::of(repository) else { continue };
            let settings = dirs.common.join("config");
            let is_signed_in = std::fs::read(&settings).is_ok_and(|text| holds_sign_in(&text));
            let data = history::hidden_data(
                store,
                repository,
                &dirs,
                (&hidden, &scan.rules),
                reader.no_shell,
            );
            hidden.extend(data.into_iter().chain(is_signed_in.then_some(settings)));
            git.extend([dirs.own, dirs.common].into_iter().filter(|dir| !dir.starts_with(root)));
        }

        let given: Vec<_> = reader.readable.iter().flat_map(|path| path.canonicalize()).collect();
        let mut added = [added.clone(), given].concat();
        added.dedup();
        let is_kept = |path: &PathBuf| !added.contains(path) && path != root && path.exists();
        let mut boundary = Boundary {
            root: root.to_owned(),
            system: reader.system,
            git: outermost(git),
            hidden: outermost(hidden.into_iter().filter(is_kept)),
            stores: self.stores.iter().filter(|path| is_kept(path)).cloned().collect(),
            rules: scan.rules.iter().cloned().collect(),
            added,
            ..Boundary::default()
        };
        // A folder of programs can lie in a store, which must not open it.
        let is_closed = |dir: &PathBuf| {
            boundary.stores.iter().chain(&boundary.hidden).any(|closed| dir.starts_with(closed))
        };
        boundary.system = boundary
            .system
            .iter()
            .filter(|dir| !is_closed(dir) && !dir.starts_with(root))
            .cloned()
            .collect();
        if self.writes {
            boundary.read_only = scan.read_only(cwd, root, &self.root)?;
            let closed = || {
                boundary
                    .read_only
                    .iter()
                    .chain(&boundary.hidden)
                    .filter(|path| path.starts_with(cwd))
            };
            let is_alias = |link: &&PathBuf| {
                destination(link).is_some_and(|to| {
                    to.strip_prefix(cwd).is_ok_and(is_protected)
                        || closed().any(|path| to.starts_with(path) || path.starts_with(&to))
                })
            };
            boundary.aliases = scan.links.iter().filter(is_alias).cloned().collect();
            boundary.protected = scan.protected;
        }
        Ok(boundary)
    }
}
