//! `setup`: registering the MCP server through each CLI's own command.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use agent_def::Family;
use agent_exec::Detach;
use agent_policy::Refusal;
use serde_json::json;
use toml_edit::{Array, DocumentMut, value};

use super::Globals;
use crate::app::App;
use crate::args::{Client, Setup};
use crate::problem::{Exit, Kind, Problem, Result};
use crate::settings::Places;

const NAME: &str = "depute";
/// Forwarded even while they are unset, so that a key that is set later arrives too.
const KEYS: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
];
/// Parts of the names of other variables that steer a CLI to its account, provider or proxy.
const STEERING: [&str; 16] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_DISABLE_",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "OPENAI_",
    "GEMINI_CLI_HOME",
    "GOOGLE_",
    "CLOUD_ML_",
    "AWS_",
    "AZURE_",
    "_PROXY",
    "SSL_CERT_",
    "NODE_EXTRA_CA_CERTS",
    "DISABLE_",
    "DBUS_SESSION_BUS_ADDRESS",
];

impl Client {
    fn name(self) -> &'static str {
        ["claude", "codex", "gemini"][self as usize]
    }

    fn scope(self) -> &'static [&'static str] {
        if self == Self::Codex { &[] } else { &["--scope", "user"] }
    }
}

pub(super) fn dispatch(args: &Setup, globals: &Globals) -> Result<Exit> {
    let (app, client) = (App::load(Detach::Fork)?, args.client);
    let name = client.name();
    let program = app.runner.targets.path(name).ok_or(Refusal::NotInstalled(name.into()))?;
    let remove = [&["mcp", "remove"], client.scope(), &[NAME]].concat();
    // Claude Code neither adds a name twice nor removes one that is absent.
    let removed = match call(&program, &remove) {
        Err(problem) if problem.message.contains("No MCP server") => Ok(()),
        other => other,
    };
    if args.remove {
        removed?;
        let said = format!("The MCP server \"{NAME}\" is no longer registered with {name}.");
        return Ok(globals.print(&json!({ "client": name, "registered": false }), || said));
    }

    let server = std::env::current_exe()?.to_string_lossy().into_owned();
    let pinned = app.places.as_variables();
    let forwarded = if client == Client::Claude { BTreeSet::new() } else { sign_in_names(&app) };
    let mut settings: Vec<_> = pinned.iter().map(|(name, path)| format!("{name}={path}")).collect();
    if client == Client::Gemini {
        settings.extend(forwarded.iter().map(|name| format!("{name}=${name}")));
    }
    let settings: Vec<_> = settings.iter().map(|setting| format!("--env={setting}")).collect();
    let mut add = [&["mcp", "add"], client.scope(), &[NAME]].concat();
    add.extend((client == Client::Gemini).then_some(server.as_str()));
    add.extend(settings.iter().map(String::as_str).chain(["--"]));
    add.extend((client != Client::Gemini).then_some(server.as_str()).into_iter().chain(["mcp"]));
    call(&program, &add)?;
    if client == Client::Codex {
        let config = app.roots(Path::new("/")).user_folder(Family::Codex).join("config.toml");
        complete_codex_entry(&config, &forwarded).map_err(|error| {
            Problem::new(
                Kind::System,
                format!("Cannot finish the entry in {}: {error}.", config.display()),
            )
        })?;
    }

    let report = json!({
        "client": name, "registered": true, "name": NAME, "command": [server, "mcp"],
        "state": app.places.state.to_string_lossy(), "forwarded": forwarded,
    });
    Ok(globals.print(&report, || summary(client, &server, &app.places, &forwarded)))
}

fn summary(client: Client, server: &str, places: &Places, forwarded: &BTreeSet<String>) -> String {
    let name = client.name();
    let mut text = format!("Registered the MCP server \"{NAME}\" with {name}: {server} mcp\n");
    text += &format!("It keeps its runs in {}\n", places.state.display());
    if !forwarded.is_empty() {
        let names: Vec<_> = forwarded.iter().map(String::as_str).collect();
        text += &format!("Forwarded by name, never by value: {}\n", names.join(", "));
    }
    text += match client {
        Client::Claude => {
            "Claude Code asks before it calls the tools. With -p, pass --allowedTools mcp__depute.\n"
        }
        Client::Codex => {
            "Codex calls the tools without asking. While it is read-only, so is all that it starts.\n"
        }
        Client::Gemini => {
            "Gemini CLI asks before it calls the tools, and offers them in trusted folders only. \
            With -p, pass --allowed-mcp-server-names depute.\n"
        }
    };
    text + &format!("Restart {name} to use it. `depute setup {name} --remove` undoes this.")
}

/// Codex and Gemini CLI strip a server's environment, which a child's sign-in may depend on.
fn sign_in_names(app: &App) -> BTreeSet<String> {
    let passed: Vec<_> =
        app.settings.targets.values().flat_map(|target| &target.pass_env).collect();
    let is_wanted = |name: &String| {
        STEERING.iter().any(|part| name.to_ascii_uppercase().contains(part))
            || passed.iter().any(|pattern| name.contains(pattern.trim_matches('*')))
    };
    let set_now = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let names = set_now.filter(is_wanted).chain(KEYS.map(String::from));
    let names = names.chain(passed.iter().map(|&name| name.clone()));
    names.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).collect()
}

/// Runs outside any project, and outside home, which Gemini CLI would take for one.
fn call(program: &Path, args: &[&str]) -> Result<()> {
    let output = Command::new(program).args(args).current_dir("/").stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim().to_owned();
    Err(Problem::new(
        Kind::System,
        format!("`{} {}` failed: {said}", program.display(), args[..2].join(" ")),
    ))
}

/// `codex mcp add` has no flags for these keys.
fn complete_codex_entry(config: &Path, forwarded: &BTreeSet<String>) -> std::io::Result<()> {
    let config = config.canonicalize()?;
    let mut document: DocumentMut =
        std::fs::read_to_string(&config)?.parse().map_err(std::io::Error::other)?;
    let entry = document.get_mut("mcp_servers").and_then(|servers| servers.get_mut(NAME));
    let entry = entry.filter(|entry| entry.is_table_like()).ok_or(std::io::ErrorKind::NotFound)?;
    entry["env_vars"] = value(forwarded.iter().collect::<Array>());
    entry["default_tools_approval_mode"] = value("approve");
    entry["omit_tools_from"] = value(Array::from_iter(["deferred"]));

    let mut draft = tempfile::NamedTempFile::new_in(config.parent().unwrap_or(&config))?;
    draft.write_all(document.to_string().as_bytes())?;
    draft.as_file().set_permissions(config.metadata()?.permissions())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(&config).map(drop)?)
}
