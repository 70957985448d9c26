//! Who asks, from where, and within which bounds.

use std::path::{Path, PathBuf};

use agent_def::Spawns;
use agent_exec::{Environment, NestedCaller, RunId, ShellTool, Store};
use agent_policy::{Parent, Tool};
use depute_targets::DRIVERS;
use serde_json::Value;

use crate::input::existing_directory;
use crate::{Kind, Places, Problem, Result};

/// The person, program or model that gives orders.
///
/// One that is itself inside a run can start nothing, whatever it is built with.
#[derive(Clone, Debug)]
pub struct Caller {
    env: Environment,
    dir: Option<PathBuf>,
    /// Without the depth of a caller that is not a supervised run.
    parent: Parent,
    run: Option<RunId>,
    /// For a model: the directories that it may name.
    roots: Option<Vec<PathBuf>>,
    /// For a model: a person lets it ask for a shell.
    is_allowed_shell: bool,
    /// For a supervised run: its own shell.
    shell: Option<ShellTool>,
}

impl Caller {
    /// With this process's variables and working directory.
    pub fn of_this_process() -> Self {
        Self::new(Environment::of_this_process())
    }

    /// The user whose home, settings, CLIs and sign-ins `env` describes. Runs get no other
    /// variables. Only the git commands that make a diff or land changes use this process's own.
    pub fn new(env: Environment) -> Self {
        let text = |name| env.raw(name).map(|value| value.to_string_lossy().into_owned());
        let parent = Parent {
            spawns: text("DEPUTE_SPAWNS").map_or(Spawns::Any, |list| Spawns::from_list(&list)),
            blocked: ["DEPUTE_BLOCKED_AGENT", "PI_BLOCKED_AGENT"]
                .into_iter()
                .filter_map(text)
                .collect(),
            ..Parent::default()
        };
        Self {
            env,
            dir: None,
            parent,
            run: None,
            roots: None,
            is_allowed_shell: false,
            shell: None,
        }
    }

    /// Acts for the run `id`, with its rights. Only a process that its supervisor started may.
    pub fn for_supervised_run(self, id: &str) -> Result<Self> {
        let store = Store::with_environment(Places::find(&self.env)?.state, self.env.clone());
        let NestedCaller { run_id, parent, shell } = NestedCaller::of_supervised_run(&store, id)?;
        Ok(Self { is_allowed_shell: parent.gives_shell, parent, run: Some(run_id), shell, ..self })
    }

    /// Works in `dir`, unless an order names another directory.
    #[must_use]
    pub fn in_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: Some(dir.into()), ..self }
    }

    /// May start only these agents: `*`, or a comma list. It replaces `DEPUTE_SPAWNS`.
    #[must_use]
    pub fn spawning(mut self, agents: &str) -> Self {
        if self.run.is_none() {
            self.parent.spawns = Spawns::from_list(agents);
        }
        self
    }

    /// Can neither start a writer nor land changes.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.parent.read_only = true;
        self
    }

    /// May ask for a shell, though it is a model.
    #[must_use]
    pub fn allowing_shell(self) -> Self {
        Self { is_allowed_shell: self.is_allowed_shell || self.run.is_none(), ..self }
    }

    /// Is in plan mode, and so is every run that it starts.
    #[must_use]
    pub fn planning(mut self) -> Self {
        self.parent.plan = true;
        self
    }

    /// Wants this shape for each answer that has none from its agent or its order.
    #[must_use]
    pub fn with_schema(mut self, schema: Value) -> Self {
        self.parent.schema = Some(schema);
        self
    }

    /// Is a model, which may name only its own directory and `roots`, and attach only what a child
    /// could open itself. `None` is for an MCP client that has roots and did not name them.
    pub fn as_model(self, roots: Option<Vec<PathBuf>>) -> Result<Self> {
        let own = self.dir()?;
        // A desktop client starts its servers in `/` or at home, which says nothing of the work.
        let is_no_project = self.env.home().canonicalize().is_ok_and(|home| home.starts_with(&own));
        if roots.is_none() && is_no_project {
            let message = "The client did not name its roots, and the server's own directory is no project's.";
            return Err(Problem::new(Kind::Policy, message)
                .hint("Call again, or start the server in the project."));
        }
        let mut roots: Vec<_> =
            roots.iter().flatten().flat_map(|root| root.canonicalize()).collect();
        if roots.is_empty() || !is_no_project {
            roots.retain(|root| *root != own);
            roots.insert(0, own);
        }
        Ok(Self { dir: roots.first().cloned(), roots: Some(roots), ..self })
    }

    /// Is read-only if an MCP call shows that its CLI is, by the client's name and the call's `_meta`.
    #[must_use]
    pub fn as_mcp_client(self, client: &str, meta: &Value) -> Self {
        let is_read_only = DRIVERS.iter().any(|driver| driver.is_read_only_caller(client, meta));
        if is_read_only { self.read_only() } else { self }
    }

    /// Its variables.
    pub fn environment(&self) -> &Environment {
        &self.env
    }

    /// Its directory, with links resolved.
    pub fn dir(&self) -> Result<PathBuf> {
        existing_directory(self.dir.as_deref().unwrap_or(Path::new(".")))
    }

    /// The run that it acts for.
    pub fn run(&self) -> Option<&RunId> {
        self.run.as_ref()
    }

    /// The shell of the run that it acts for, if that has one.
    pub fn shell(&self) -> Option<&ShellTool> {
        self.shell.as_ref()
    }

    /// False for a run that may start no other.
    pub fn delegates(&self) -> bool {
        self.parent.tools.as_ref().is_none_or(|tools| tools.contains(&Tool::Task))
    }

    /// Its rights, as policy takes them.
    pub(crate) fn parent(&self) -> Parent {
        // Below the cap a child has the tools that its supervisor serves, and no other way.
        let is_unsupervised = self.run.is_none() && agent_exec::inside_a_run(&self.env);
        Parent {
            depth: if is_unsupervised { u32::MAX } else { self.parent.depth },
            gives_shell: self.parent.gives_shell && (self.is_allowed_shell || !self.is_model()),
            ..self.parent.clone()
        }
    }

    pub(crate) fn is_model(&self) -> bool {
        self.roots.is_some()
    }

    /// The directory that it means by `written`, which starts at `from`.
    pub(crate) fn directory(&self, from: &Path, written: &Path) -> Result<PathBuf> {
        let dir = existing_directory(&from.join(written))?;
        self.check_reach(&dir).map(|()| dir)
    }

    /// Refuses a path that it may not name. `path` must have its links resolved.
    pub(crate) fn check_reach(&self, path: &Path) -> Result<()> {
        let Some(roots) =
            self.roots.as_ref().filter(|roots| !roots.iter().any(|root| path.starts_with(root)))
        else {
            return Ok(());
        };
        let roots: Vec<_> = roots.iter().map(|root| root.display().to_string()).collect();
        let message = format!("{} is outside this client's roots.", path.display());
        Err(Problem::new(Kind::Policy, message)
            .hint(format!("Stay within {}.", roots.join(" or "))))
    }
}
