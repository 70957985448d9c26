//! The libraries, composed for one user on one machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_discovery::Roots;
use agent_exec::{Detach, Record, Runner, Server, Targets};
use agent_policy::{Host, Refusal};
use depute_worktree::{GitDirs, project_root};

use crate::{Caller, Places, Problem, Result, Runs, Settings};

/// A user's settings, agents, targets and runs, as one [`Caller`] may use them.
#[derive(Clone, Debug)]
pub struct Depute {
    pub(crate) runs: Runs,
    pub(crate) settings: Settings,
    pub(crate) runner: Runner,
    pub(crate) host: Host,
}

impl Depute {
    /// For whoever runs this process, in its working directory.
    pub fn new() -> Result<Self> {
        Self::open(Caller::of_this_process())
    }

    /// Reads the settings, and looks for each target's program. Open it again to see a change.
    pub fn open(caller: Caller) -> Result<Self> {
        let mut runs = Runs::open(caller)?;
        let (Places { config, state }, env) = (runs.places(), runs.caller().environment());
        let settings = Settings::load(config)?;
        let home = Some(env.home()).filter(|home| home.is_absolute());
        let targets =
            Targets::new(&settings.targets, env.get("PATH").unwrap_or_default(), home.as_deref())
                .map_err(|error| Problem::from(error).within(config.display()))?;
        let host = Host {
            targets: targets.profiles(),
            default_target: settings.default_target.clone(),
            // A child starts others through an MCP server, and there is none yet.
            max_depth: 1,
            can_confine: agent_exec::confinement().is_some(),
            home: home.as_deref().map(resolved),
            own_files: vec![resolved(config), resolved(state)],
        };
        let store = runs.store().clone().with_accounts(targets.other_environments(env), config);
        let limits = settings.limits();
        runs.store = store.clone();
        let runner = Runner { store, limits, targets, detach: Detach::Exec, server: None };
        Ok(Self { runs, settings, runner, host })
    }

    /// Has the `depute` binary at `program` supervise the runs and serve their nested ones. This is
    /// for a host whose `main` can't call [`serve_if_asked`](crate::serve_if_asked), such as a test.
    /// Build the binary from the same version as this crate.
    #[must_use]
    pub fn supervised_by(mut self, program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        self.runner.detach = Detach::Program(program.clone());
        self.with_nested_runs(Server { program, args: vec!["mcp".into()] })
    }

    /// Lets children start others, as deep as the user's `max_depth` allows. `server` is the
    /// command line of `depute mcp`. Without this no child starts another, and none has a shell.
    #[must_use]
    pub fn with_nested_runs(mut self, server: Server) -> Self {
        (self.runner.server, self.host.max_depth) = (Some(server), self.settings.max_depth());
        self
    }

    /// The process that runs a program with its arguments in the sandbox of an isolated run, and
    /// what its user should know. It exits as that program does.
    pub fn command_in(&self, run: &Record, words: &[OsString]) -> Result<(Command, Vec<String>)> {
        let parent = self.caller().parent();
        parent.check_depth(self.host.max_depth)?;
        parent.check_may_write()?;
        self.caller().check_reach(&run.cwd)?;
        if !parent.gives_shell {
            return Err(Refusal::NoShellToGive.into());
        }
        Ok(self.runs.store().command_in(run, self.runner.detach.program()?, words)?)
    }

    /// The stored runs.
    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    /// What `config.toml` says.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The names of the targets whose program was found.
    pub fn installed_targets(&self) -> Vec<&str> {
        let installed = self.host.targets.iter().filter(|target| target.installed);
        installed.map(|target| target.name.as_str()).collect()
    }

    pub(crate) fn caller(&self) -> &Caller {
        self.runs.caller()
    }

    /// Where discovery looks, from `cwd`.
    pub(crate) fn roots(&self, cwd: &Path) -> Roots {
        let (env, git) = (self.caller().environment(), GitDirs::of(&project_root(cwd)));
        let mut roots = Roots::new(cwd, env.home());
        roots.main_worktree = git.as_ref().and_then(GitDirs::main_worktree).map(Path::to_owned);
        roots.config_dir =
            env.get("XDG_CONFIG_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        for family in agent_def::Family::ALL {
            let folder =
                depute_targets::driver(family.name()).and_then(|driver| driver.user_dir(env));
            roots.move_user_folder(
                family,
                folder.and_then(|folder| std::path::absolute(folder).ok()),
            );
        }
        roots
    }
}

/// With the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    let known = path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)));
    let whole = known.and_then(|(part, real)| Some(real.join(path.strip_prefix(part).ok()?)));
    whole.map_or_else(|| path.to_owned(), |whole| whole.components().collect())
}
