//! The libraries, composed for this user on this machine.

use std::path::{Path, PathBuf};

use agent_def::Spawns;
use agent_discovery::{Entry, Override, Roots};
use agent_exec::{Detach, Record, Runner, Server, Store, Subject, Targets};
use agent_policy::{Agent, Host, Parent, Preferences};
use depute_worktree::{GitDirs, project_root};

use crate::problem::{Problem, Result};
use crate::settings::{Places, Settings, path_variable};

/// This user's settings, targets and state.
pub struct App {
    /// Where the settings and the state are.
    pub places: Places,
    /// What `config.toml` says.
    pub settings: Settings,
    /// Starts runs.
    pub runner: Runner,
    /// What policy knows of this machine.
    pub host: Host,
    home: PathBuf,
}

/// All that looking at runs needs, so that it works while the settings are broken.
pub fn store() -> Result<Store> {
    Ok(Store::new(Places::find()?.state))
}

/// The subject's record, where a batch won't do.
pub fn run_of(store: &Store, subject: Subject) -> Result<Record> {
    match subject {
        Subject::Run(id) => Ok(store.record(&id)?),
        Subject::Batch(id) => {
            Err(Problem::input(format!("{id} is a batch, and this takes one run."))
                .hint("Its status gives the id of each task's run."))
        }
    }
}

impl App {
    /// Reads the settings afresh.
    pub fn load(detach: Detach) -> Result<Self> {
        let places = Places::find()?;
        let settings = Settings::load(&places.config)?;
        let home = std::env::home_dir();
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let targets = Targets::new(&settings.targets, &search_path, home.as_deref())
            .map_err(|error| Problem::from(error).within(places.config.display()))?;

        let host = Host {
            targets: targets.profiles(),
            default_target: settings.default_target.clone(),
            max_depth: settings.max_depth(),
            can_confine: agent_exec::confinement().is_some(),
            home: home.as_deref().map(resolved),
            own_files: vec![resolved(&places.config), resolved(&places.state)],
        };
        let runner = Runner {
            store: Store::new(&places.state),
            limits: settings.limits(),
            targets,
            detach,
            server: (host.max_depth > 1).then(mcp_server).transpose()?,
        };
        Ok(Self { places, settings, runner, host, home: home.unwrap_or_default() })
    }

    /// The state directory.
    pub fn store(&self) -> &Store {
        &self.runner.store
    }

    /// Where discovery looks, from `cwd`.
    pub fn roots(&self, cwd: &Path) -> Roots {
        let git = GitDirs::of(&project_root(cwd));
        Roots {
            main_worktree: git.as_ref().and_then(GitDirs::main_worktree).map(Path::to_owned),
            claude_dir: path_variable("CLAUDE_CONFIG_DIR"),
            codex_dir: path_variable("CODEX_HOME"),
            gemini_dir: path_variable("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
            ..Roots::new(cwd, &self.home)
        }
    }

    /// A definition that discovery found, as policy wants it.
    pub fn agent(&self, entry: Entry, called: &str) -> Agent {
        let Override { target, model, thinking, .. } = entry.overrides;
        let thinking = thinking.and_then(|level| level.parse().ok());
        Agent {
            preferences: Preferences { target, model, thinking },
            called: called.to_owned(),
            source: entry.source,
            family: entry.family,
            plugin_root: entry.plugin_root,
            definition: entry.definition,
        }
    }
}

/// The command line of this program's MCP server.
pub fn mcp_server() -> Result<Server> {
    Ok(Server { program: std::env::current_exe()?, args: vec!["mcp".into()] })
}

/// This program by a path that outlasts an upgrade: as `PATH` has it, or else as it was called.
/// The real file often lies in a folder that is named after its version.
pub fn lasting_program() -> Result<PathBuf> {
    let real = std::env::current_exe()?.canonicalize()?;
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let name = called.file_name().unwrap_or_default();
    let on_path = std::env::split_paths(&search_path).map(|dir| dir.join(name));
    let mut candidates =
        on_path.filter(|path| path.is_absolute()).chain(std::path::absolute(&called));
    Ok(candidates.find(|path| path.canonicalize().is_ok_and(|path| path == real)).unwrap_or(real))
}

/// Whoever runs this process, as far as its flags, its environment and its ancestors tell.
pub fn caller(spawns: Option<&str>) -> Parent {
    let variable = |name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    let spawns = spawns.map(str::to_owned).or_else(|| variable("DEPUTE_SPAWNS"));
    Parent {
        // Below the cap a child has the tools that its supervisor serves, and no other way.
        depth: if agent_exec::inside_a_run() { u32::MAX } else { 0 },
        spawns: spawns.map_or(Spawns::Any, |list| Spawns::from_list(&list)),
        blocked: ["DEPUTE_BLOCKED_AGENT", "PI_BLOCKED_AGENT"]
            .into_iter()
            .filter_map(variable)
            .collect(),
        ..Parent::default()
    }
}

/// An existing directory, with its links resolved.
pub fn working_directory(dir: Option<&Path>) -> Result<PathBuf> {
    let path = dir.map_or_else(std::env::current_dir, Path::canonicalize);
    let path = path.and_then(|path| {
        if path.is_dir() { Ok(path) } else { Err(std::io::ErrorKind::NotADirectory.into()) }
    });
    let shown = dir.unwrap_or(Path::new(".")).display();
    path.map_err(|error| Problem::input(format!("Cannot use the directory {shown}: {error}.")))
}

/// With the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    let known = path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)));
    let whole = known.and_then(|(part, real)| Some(real.join(path.strip_prefix(part).ok()?)));
    whole.map_or_else(|| path.to_owned(), |whole| whole.components().collect())
}
