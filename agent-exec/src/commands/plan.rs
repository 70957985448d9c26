//! What commands see: the boundary of their run, its worktree, and the project's dependencies.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use depute_sandbox::{Enclosure, Mount, Rules, enclosure_limits, has_namespaces};
use depute_targets::Boundary;
use depute_worktree::Worktree;

use super::sandbox::{CommandPlan, CommandSandbox};
use crate::boundary::Scope;
use crate::store::{make_dir, write_private};
use crate::{Environment, Error, Result, Store};

/// Where a command with namespaces finds its `TMPDIR`, and git's data.
const TMP: &str = "/run/depute/tmp";
const GIT: &str = "/run/depute/git";

/// Where commands work.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) cwd: &'a Path,
    /// The root of the copy that holds `cwd`, if that is not the user's own tree.
    pub(crate) copy: Option<&'a Path>,
    pub(crate) worktree: Option<&'a Worktree>,
}

/// Readies the worktree, if there is one, and the strongest sandbox that works here. `dir` becomes
/// its folder. Returns it with what a run should note.
pub(crate) fn prepare(
    store: &Store,
    scope: &Scope,
    place: Place,
    (dir, program): (PathBuf, PathBuf),
) -> Result<(CommandSandbox, Vec<String>)> {
    let boundary = scope.scan_for_commands(store, place.copy)?;
    let (mut dependencies, mut notes) = (Vec::new(), Vec::new());
    if let Some(worktree) = place.worktree {
        worktree.withhold(&boundary.hidden)?;
        let is_denied = |path: &PathBuf| {
            boundary.hidden.iter().any(|hidden| worktree.origin().join(path).starts_with(hidden))
        };
        let (denied, open): (Vec<_>, Vec<_>) =
            worktree.dependencies().into_iter().partition(is_denied);
        notes.extend(
            denied.iter().map(|path| format!("commands lack {path:?}, since a rule denies it")),
        );
        dependencies = worktree.reserve(open)?;
        worktree.check_installed_editable(&dependencies, active_python(store.environment()))?;
    }
    let view = View {
        boundary: &boundary,
        project: &scope.root,
        writes: scope.writes(),
        place,
        dir: &dir,
    };
    let sandbox = CommandSandbox { dir: dir.clone(), program };
    let (unusable, env) = (strongest(&sandbox, &view, &dependencies, store)?, store.environment());
    if let Some(why) = unusable {
        if let Some(worktree) = place.worktree {
            worktree.copy_dependencies(&dependencies, &boundary.hidden)?;
        }
        sandbox.try_out(env).map_err(Error::NoSandbox)?;
        notes.push(format!("commands run without namespaces ({why}), so {}", enclosure_limits()));
    }
    Ok((sandbox, notes))
}

/// The Python environments that a command uses without naming one.
fn active_python(env: &Environment) -> impl Iterator<Item = PathBuf> {
    let on_path = env.search_path().find(|dir| dir.join("python3").exists());
    on_path
        .and_then(|bin| Some(bin.parent()?.to_owned()))
        .into_iter()
        .chain(env.get("VIRTUAL_ENV").map(PathBuf::from))
}

/// The folder of the overlay on one folder of dependencies.
fn layer(worktree: &Worktree, path: &Path) -> PathBuf {
    worktree.dir().join("layers").join(path)
}

/// The installed files that have changed since `then`, with or without namespaces.
pub(crate) fn changed_dependencies(worktree: &Worktree, then: SystemTime) -> Vec<String> {
    worktree.dependencies_changed_since(then, |path| Mount::written_in(&layer(worktree, path)))
}

/// Saves a plan with namespaces if a command starts in that. Otherwise it saves one without, and
/// returns the cause.
fn strongest(
    sandbox: &CommandSandbox,
    view: &View,
    dependencies: &[PathBuf],
    store: &Store,
) -> Result<Option<String>> {
    make_dir(&view.tmp())?;
    let is_proven = sandbox.had_namespaces();
    let tried = match has_namespaces() {
        true => {
            sandbox.save(&view.with_namespaces(dependencies)?)?;
            if is_proven { Ok(()) } else { sandbox.try_out(store.environment()) }
        }
        false => Err("this system allows none".to_owned()),
    };
    tried.err().map(|why| sandbox.save(&view.without_namespaces()).map(|()| why)).transpose()
}

/// Whether commands get namespaces here, and if not then why. `dir` must be empty.
pub(super) fn examine(store: &Store, dir: &Path, program: PathBuf) -> Result<Option<String>> {
    let (boundary, root) = (&Boundary::default(), Path::new("/usr"));
    let place = Place { cwd: root, copy: None, worktree: None };
    let view = View { boundary, project: root, writes: false, place, dir };
    let sandbox = CommandSandbox { dir: dir.to_owned(), program };
    let unusable = strongest(&sandbox, &view, &[], store)?;
    sandbox.try_out(store.environment()).map_err(Error::NoSandbox).map(|()| unusable)
}

struct View<'a> {
    boundary: &'a Boundary,
    /// The root of the user's own tree.
    project: &'a Path,
    writes: bool,
    place: Place<'a>,
    dir: &'a Path,
}

impl View<'_> {
    fn tmp(&self) -> PathBuf {
        self.dir.join("tmp")
    }

    /// What can be read, apart from the files that the commands work on and their history.
    fn surroundings(&self) -> Rules {
        let Boundary { system, added, hidden, stores, .. } = self.boundary;
        // The user's own tree may lie in a folder of the system, or have one on `PATH`.
        let original = self.place.copy.map(|_| self.project.to_owned());
        let is_elsewhere =
            |path: &&PathBuf| original.as_ref().is_none_or(|root| !path.starts_with(root));
        Rules {
            readable: system.iter().chain(added).filter(is_elsewhere).cloned().collect(),
            hidden: hidden.iter().chain(stores).chain(&original).cloned().collect(),
            ..Rules::default()
        }
    }

    /// Each path is where it really is.
    fn without_namespaces(&self) -> CommandPlan {
        let (mut rules, root) =
            (self.surroundings(), self.place.copy.unwrap_or(self.project).to_owned());
        rules.readable.extend_from_slice(&self.boundary.git);
        rules.writable.push(self.tmp());
        if self.writes {
            rules.writable.push(root)
        } else {
            rules.readable.push(root)
        }
        let (cwd, worktree) = (self.place.cwd.to_owned(), self.place.worktree.cloned());
        CommandPlan {
            enclosure: Enclosure { rules, ..Enclosure::default() },
            cwd,
            tmp: self.tmp(),
            worktree,
        }
    }

    /// A worktree takes the place of the user's tree, where the paths in its dependencies lead.
    fn with_namespaces(&self, dependencies: &[PathBuf]) -> Result<CommandPlan> {
        let (mut plan, mut mounts) = (self.without_namespaces(), Vec::new());
        plan.enclosure.rules.writable.clear();
        if let Some(worktree) = self.place.worktree {
            plan.enclosure.rules = self.surroundings();
            plan.enclosure.rules.hidden.retain(|path| {
                path == self.project
                    || !path.starts_with(self.project) && !path.starts_with(worktree.root())
            });
            plan.cwd = self.project.iter().chain(worktree.prefix()).collect();
            mounts = self.mounts_of(worktree, dependencies)?;
        }
        mounts.push(Mount::Moved { at: TMP.into(), from: self.tmp(), writable: true });
        (plan.enclosure.mounts, plan.tmp) = (Some(mounts), TMP.into());
        Ok(plan)
    }

    fn mounts_of(&self, worktree: &Worktree, dependencies: &[PathBuf]) -> Result<Vec<Mount>> {
        let (project, root) = (self.project, worktree.root());
        let mut mounts =
            vec![Mount::Moved { at: project.into(), from: root.into(), writable: self.writes }];
        // The child knows its files by the worktree's path.
        mounts.extend(
            (!root.starts_with(project))
                .then(|| Mount::Link { at: root.into(), to: project.into() }),
        );
        for path in dependencies {
            let changes = layer(worktree, path);
            let (at, mount_point) = (project.join(path), root.join(path));
            std::fs::create_dir_all(&mount_point).map_err(Error::io("create", &mount_point))?;
            let hidden = self.boundary.hidden.iter().filter(|hidden| hidden.starts_with(&at));
            mounts.extend(hidden.map(|path| Mount::Hidden { at: path.clone() }));
            mounts.push(Mount::Overlay { from: at.clone(), at, changes });
        }

        // Git's data lies in the tree that is now covered, so the worktree is told a new place.
        if let Some(common) = worktree.common_git_dir().and_then(|dir| dir.canonicalize().ok()) {
            let name = worktree.git_dir().file_name().unwrap_or_default().as_bytes();
            let link = self.dir.join("git");
            write_private(&link, &[b"gitdir: ", GIT.as_bytes(), b"/worktrees/", name].concat())?;
            let hidden =
                self.boundary.hidden.iter().filter_map(|path| path.strip_prefix(&common).ok());
            mounts.push(Mount::Moved { at: GIT.into(), from: common.clone(), writable: false });
            mounts.extend(hidden.map(|path| Mount::Hidden { at: Path::new(GIT).join(path) }));
            mounts.push(Mount::Moved { at: project.join(".git"), from: link, writable: false });
        }
        let unchanging = self.boundary.protected.iter().chain(&self.boundary.read_only);
        let unchanging = unchanging.filter_map(|path| path.strip_prefix(root).ok());
        mounts.extend(unchanging.map(|path| Mount::ReadOnly { at: project.join(path) }));
        Ok(mounts)
    }
}
