//! Where depute's own files are, and what `config.toml` says.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use agent_discovery::Override;
use agent_exec::{Environment, Limits, TargetSettings};
use agent_policy::Thinking;
use serde::Deserialize;

use crate::projects::{ProjectSettings, folder};
use crate::{Kind, Problem, Result};

const PLAIN_WORDS: [(&str, &str); 4] = [
    ("a nonzero usize", "a whole number above 0"),
    ("a nonzero u32", "a whole number above 0"),
    ("usize", "a whole number"),
    ("a sequence", r#"a list, as in ["one", "two"]"#),
];

/// Where depute's own files are.
#[derive(Clone, Debug)]
pub struct Places {
    /// The path of `config.toml`.
    pub config: PathBuf,
    /// The state directory.
    pub state: PathBuf,
}

impl Places {
    /// By `DEPUTE_HOME`, or else the XDG conventions.
    pub fn find(env: &Environment) -> Result<Self> {
        if let Some(home) = env.get("DEPUTE_HOME").and_then(|home| std::path::absolute(home).ok()) {
            return Ok(Self { config: home.join("config.toml"), state: home.join("state") });
        }
        let base = |variable, usual| {
            let mut dirs =
                env.get(variable).map(PathBuf::from).into_iter().chain([env.home().join(usual)]);
            dirs.find(|dir| dir.is_absolute()).ok_or_else(|| {
                Problem::new(Kind::InvalidConfig, "The home directory is not known.")
                    .hint("Set HOME, or DEPUTE_HOME.")
            })
        };
        Ok(Self {
            config: base("XDG_CONFIG_HOME", ".config")?.join("depute/config.toml"),
            state: base("XDG_STATE_HOME", ".local/state")?.join("depute"),
        })
    }

    /// The variables under which any process finds these same places.
    pub(crate) fn as_variables(&self, env: &Environment) -> Vec<(&'static str, String)> {
        let above = |path: &Path, levels| {
            path.ancestors().nth(levels).unwrap_or(path).to_string_lossy().into_owned()
        };
        if env.get("DEPUTE_HOME").is_some() {
            return vec![("DEPUTE_HOME", above(&self.state, 1))];
        }
        vec![("XDG_CONFIG_HOME", above(&self.config, 2)), ("XDG_STATE_HOME", above(&self.state, 1))]
    }
}

/// What `config.toml` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The target for jobs that name none.
    pub default_target: Option<String>,
    /// Where jobs that name no fallback may go when their target can't take them.
    pub fallback: Vec<String>,
    limits: LimitSettings,
    /// The `[targets.NAME]` tables.
    pub targets: BTreeMap<String, TargetSettings>,
    /// The `[agents.NAME]` tables.
    pub agents: BTreeMap<String, Override>,
    /// The `[projects."PATH"]` tables.
    pub projects: BTreeMap<String, ProjectSettings>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitSettings {
    max_active: Option<NonZeroUsize>,
    max_starts: Option<NonZeroUsize>,
    max_queued: Option<usize>,
    max_depth: Option<NonZeroU32>,
}

impl Settings {
    /// Reads the file. Without one, the defaults hold.
    pub fn load(path: &Path) -> Result<Self> {
        let broken = |place: String, cause: &dyn std::fmt::Display| {
            let message = format!("{}{place}: {cause}", path.display());
            Problem::new(Kind::InvalidConfig, message).hint("Correct or remove that setting.")
        };
        let text = match std::fs::File::open(path).and_then(crate::input::read_text) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Ok(Self::default());
            }
            read => {
                read.map_err(|error| broken(String::new(), &error).hint("Fix or remove the file."))?
            }
        };
        let settings: Self = toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            let plain =
                PLAIN_WORDS.iter().fold(error.message().to_owned(), |message, (rusts, own)| {
                    message.replace(&format!("expected {rusts}"), &format!("expected {own}"))
                });
            broken(format!(":{line}"), &plain.trim_end())
        })?;
        for (name, agent) in &settings.agents {
            let level = agent.thinking.as_deref().map(str::parse::<Thinking>).transpose();
            level.map_err(|error| broken(format!(": agents.{name}.thinking"), &error))?;
        }
        match settings.projects.keys().find(|name| folder(name, Path::new("/")).is_none()) {
            Some(name) => Err(broken(
                format!(": projects.{name:?}"),
                &"it must be an absolute path, or begin with ~",
            )),
            None => Ok(settings),
        }
    }

    /// The bounds on all runs.
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            max_active: self.limits.max_active.map_or(default.max_active, NonZeroUsize::get),
            max_starts: self.limits.max_starts.map_or(default.max_starts, NonZeroUsize::get),
            max_queued: self.limits.max_queued.unwrap_or(default.max_queued),
            ..default
        }
    }

    /// How deep runs may nest.
    pub fn max_depth(&self) -> u32 {
        self.limits.max_depth.map_or(1, NonZeroU32::get)
    }
}
