//! Which of the caller's variables a child inherits.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use agent_policy::Spawns;

use crate::Assignment;
use crate::Environment;
use crate::Invocation;

/// Set for every child, for those that can't see their ancestors.
pub const DEPTH_VARIABLE: &str = "DEPUTE_DEPTH";
const PROXIES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const MOST_LINKS: usize = 8;
/// A word of a name that ends in one of these marks a secret, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 12] = [
    "KEY",
    "KEYS",
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "COOKIE",
    "WEBHOOK",
];
const SECRET_WORDS: [&str; 12] = [
    "AUTH",
    "AUTHORIZATION",
    "BEARER",
    "CREDS",
    "DSN",
    "JWT",
    "OAUTH",
    "PASS",
    "PAT",
    "PRIVATE",
    "PW",
    "PWD",
];
/// Sessions of password managers, and git's own variables, which a hook that calls depute has set.
const ALWAYS_REMOVED: [&str; 10] = [
    "OP_SESSION*",
    "BW_SESSION",
    "*CONNECTION_STRING",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_VALUE_*",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
    "PI_BLOCKED_AGENT",
];

impl Invocation {
    /// The variables that it could inherit.
    pub(crate) fn offered(&self, env: &Environment) -> impl Iterator<Item = (OsString, OsString)> {
        let saved = self.saved_env.iter().filter(|(name, _)| env.get(name).is_none());
        let own = env.iter().map(|(name, value)| (name.clone(), value.clone()));
        own.chain(saved.map(|(name, value)| (name.into(), value.into())))
    }

    /// The process's whole environment: what it inherits from the caller, and its own variables.
    pub fn environment(
        &self,
        job: &Assignment,
        cwd: &Path,
        tmp: &Path,
    ) -> Vec<(OsString, OsString)> {
        let env = &job.env;
        let mut variables: Vec<_> = self
            .offered(env)
            .filter(|(name, value)| is_inherited(name, value, job, self))
            .collect();
        let spawns = match &job.as_parent.spawns {
            Spawns::Any => "*".to_owned(),
            Spawns::Only(names) => names.join(","),
        };
        let own: [(&str, OsString); 6] = [
            ("TMPDIR", tmp.into()),
            ("PWD", cwd.into()),
            (DEPTH_VARIABLE, job.as_parent.depth.to_string().into()),
            ("DEPUTE_RUN_ID", job.run_id.as_str().into()),
            ("DEPUTE_SPAWNS", spawns.replace('\0', "").into()),
            ("DEPUTE_BLOCKED_AGENT", job.agent.replace('\0', "").into()),
        ];
        let set =
            own.into_iter().chain(self.env.iter().map(|(name, value)| (&**name, value.clone())));
        variables.extend(set.map(|(name, value)| (name.into(), value)));
        variables.extend(search_path_for(env, &job.program.path));
        variables
    }

    /// The names that [`Self::environment`] leaves out.
    pub fn withheld(&self, job: &Assignment) -> Vec<String> {
        let removed =
            self.offered(&job.env).filter(|(name, value)| !is_inherited(name, value, job, self));
        removed.map(|(name, _)| name.to_string_lossy().into_owned()).collect()
    }
}

impl Environment {
    /// The variables of a sandboxed command: none that looks secret, and a proxy only with a network.
    pub fn for_commands(&self, has_network: bool) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.iter().filter(move |(name, value)| {
            let name = name.to_string_lossy().to_ascii_uppercase();
            match PROXIES.contains(&&*name) {
                true => has_network,
                false => {
                    !ALWAYS_REMOVED.iter().any(|pattern| matches(pattern, &name))
                        && !looks_secret(&name, &value.to_string_lossy())
                }
            }
        })
    }
}

/// A `PATH` for a program that a version manager keeps beside its own `node`, off the caller's.
fn search_path_for(env: &Environment, program: &Path) -> Option<(OsString, OsString)> {
    let links = std::iter::successors(Some(program.to_owned()), |link| {
        Some(link.with_file_name("").join(link.read_link().ok()?))
    });
    let mut dirs = links.take(MOST_LINKS).filter_map(|path| Some(path.parent()?.to_owned()));
    let own = dirs.find(|dir| dir.join("node").is_file())?;
    let mut dirs: Vec<_> = env.search_path().collect();
    if dirs.iter().any(|dir| dir.join("node").is_file()) {
        return None;
    }
    dirs.push(own);
    Some(("PATH".into(), std::env::join_paths(dirs).ok()?))
}

fn is_inherited(name: &OsStr, value: &OsStr, job: &Assignment, call: &Invocation) -> bool {
    let name = name.to_string_lossy();
    let named = |pattern: &str| matches(pattern, &name);
    if job.program.pass_env.iter().any(|pattern| named(pattern)) {
        return true;
    }
    let markers = job.parent_markers.iter().map(String::as_str);
    if markers.chain(ALWAYS_REMOVED).any(named) {
        return false;
    }
    let name_in_capitals = name.to_ascii_uppercase();
    call.sign_in.iter().any(|pattern| named(pattern))
        // Every target needs its proxy, whose address may well hold a password.
        || PROXIES.contains(&&*name_in_capitals)
        || !looks_secret(&name_in_capitals, &value.to_string_lossy())
}

/// A pattern may begin or end with `*`.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
        (Some(prefix), _) => name.starts_with(prefix),
        (_, Some(suffix)) => name.ends_with(suffix),
        _ => name == pattern,
    }
}

pub(crate) fn looks_secret(name: &str, value: &str) -> bool {
    if name == "PWD" {
        return false;
    }
    let secret_word = |word: &str| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    name.split(|c: char| !c.is_ascii_alphabetic()).any(secret_word)
        || authority.is_some_and(|authority| authority.contains('@'))
        || value.contains("PRIVATE KEY-----")
        || agent_policy::holds_credential(value.as_bytes())
}

/// A command for a CLI's own business. It runs outside any project, and outside home, which a CLI
/// may take for one.
pub(crate) fn outside_projects(env: &Environment, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env.iter()).envs(search_path_for(env, program));
    command.current_dir("/").stdin(Stdio::null());
    command
}
