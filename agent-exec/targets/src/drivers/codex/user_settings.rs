//! Codex's own `config.toml` files.

use std::path::{Path, PathBuf};

use toml::{Table, toml};
use toml_edit::{Array, DocumentMut, value};

use crate::Environment;
use crate::settings_file::{replace, text, unreadable};
use crate::{Boundary, Entry, Invocation, Result, Turn};

pub(super) fn codex_home(env: &Environment) -> PathBuf {
    env.get("CODEX_HOME").map_or_else(|| env.home().join(".codex"), PathBuf::from)
}

pub(super) fn user_config(env: &Environment) -> Result<Table> {
    let path = codex_home(env).join("config.toml");
    // The error's own text would quote the line, which may hold a key.
    text(&path)?.parse().map_err(|error: toml::de::Error| unreadable(&path, error.message().trim()))
}

/// A trusted project's own instructions would replace the profile's, and so the agent's.
pub(super) fn overrides_instructions(env: &Environment, cwd: &Path) -> bool {
    let projects =
        cwd.ancestors().map(|dir| dir.join(".codex")).filter(|dir| *dir != codex_home(env));
    let mut configs =
        projects.map(|dir| text(&dir.join("config.toml")).unwrap_or_default().parse::<Table>());
    configs.any(|config| config.is_ok_and(|config| config.contains_key("developer_instructions")))
}

/// An older Codex trusts the project of a writer, and saves that, if the user has not decided. So
/// for such a project this gives settings that decide against it, for this run.
pub(super) fn undecided_trust(turn: &Turn, config: &Table) -> Table {
    let Boundary { root, git, .. } = turn.boundary;
    let main_worktrees = git.iter().filter_map(|data| data.parent());
    let own: Vec<_> =
        turn.cwd.ancestors().filter(|dir| dir.starts_with(root)).chain(main_worktrees).collect();
    let mut projects = config.get("projects").and_then(toml::Value::as_table).into_iter().flatten();
    let is_decided = projects.any(|(dir, project)| {
        project.get("trust_level").is_some()
            && Path::new(dir).canonicalize().is_ok_and(|dir| own.contains(&&*dir))
    });
    if is_decided || !turn.writes() {
        return Table::new();
    }
    let project =
        (turn.cwd.to_string_lossy().into_owned(), toml! { trust_level = "untrusted" }.into());
    Table::from_iter([("projects".to_owned(), Table::from_iter([project]).into())])
}

pub(super) fn provider_variables(config: &Table) -> Vec<&str> {
    let chosen = config.get("model_provider").and_then(toml::Value::as_str).unwrap_or_default();
    let mut variables = match chosen {
        _ if chosen.contains("bedrock") => vec!["AWS_*"],
        _ if chosen.contains("gcp") => vec!["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_*"],
        _ => Vec::new(),
    };
    if let Some(provider) = config.get("model_providers").and_then(|all| all.get(chosen)) {
        let headers = provider.get("env_http_headers").and_then(toml::Value::as_table);
        let names = headers.into_iter().flat_map(Table::values).chain(provider.get("env_key"));
        variables.extend(names.filter_map(toml::Value::as_str));
    }
    variables
}

/// `codex mcp add` has no flags for these keys.
pub(super) fn complete(config: &Path, server: &Entry) -> std::io::Result<()> {
    let config = config.canonicalize()?;
    let mut document: DocumentMut =
        std::fs::read_to_string(&config)?.parse().map_err(std::io::Error::other)?;
    let entry = document.get_mut("mcp_servers").and_then(|servers| servers.get_mut(server.name));
    let entry = entry.filter(|entry| entry.is_table_like()).ok_or(std::io::ErrorKind::NotFound)?;
    entry["env_vars"] = value(server.forwarded.iter().collect::<Array>());
    entry["default_tools_approval_mode"] = value("approve");
    entry["omit_tools_from"] = value(Array::from_iter(["deferred"]));
    replace(&config, document.to_string().as_bytes())
}

/// A setting on the command line outranks every file, and TOML's quoting keeps a value a value.
pub(super) fn set(call: &mut Invocation, key: &str, value: impl Into<toml::Value>) {
    call.option("--config", format_args!("{key}={}", value.into()));
}
