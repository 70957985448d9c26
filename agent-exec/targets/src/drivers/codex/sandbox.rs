//! The settings that hold Codex to its grant, whatever the user's or the project's say.

use agent_policy::Tool;
use serde_json::Value;
use toml::{Table, toml};

use super::user_settings::{codex_home, provider_variables, set};
use crate::inheritance::{looks_secret, matches};
use crate::invocation::SERVER_NAME;
use crate::settings_file::dotenv;
use crate::{DEPTH_VARIABLE, Error, Invocation, Result, Turn};

/// The shell gets no secret, not even the key that Codex itself signs in with. Each is set to
/// nothing, since a list of names to exclude would displace the user's own filters.
pub(super) fn blanked_variables(turn: &Turn, config: &Table, call: &Invocation) -> Result<Table> {
    let env = &turn.job.env;
    let passed = turn.job.program.pass_env.iter().map(String::as_str);
    let patterns: Vec<_> = passed.chain(provider_variables(config)).collect();
    let inherited = call.environment(turn.job, turn.cwd, &turn.folders.tmp).into_iter();
    let inherited = inherited.map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    });
    let secret = inherited.chain(dotenv(&codex_home(env).join(".env"))?).filter(|(name, value)| {
        patterns.iter().any(|pattern| matches(pattern, name))
            || looks_secret(&name.to_ascii_uppercase(), value)
    });
    Ok(secret.map(|(name, _)| (name, "".into())).collect())
}

pub(super) fn restrict(turn: &Turn, call: &mut Invocation) -> Result<()> {
    set(call, "approval_policy", "never");
    set(call, "notify", Vec::<String>::new());
    set(call, "agents.enabled", false);
    set(call, "web_search", if turn.has(Tool::WebSearch) { "live" } else { "disabled" });
    set(call, "shell_environment_policy.ignore_default_excludes", false);
    let depth = turn.job.as_parent.depth.to_string();
    set(call, &format!("shell_environment_policy.set.{DEPTH_VARIABLE}"), depth);

    let unreadable = |why: String| {
        Error::Unenforceable(format!("Codex's list of MCP servers can't be read ({why})"))
    };
    let listed: Vec<Value> = serde_json::from_str(&turn.learned.servers)
        .map_err(|error| unreadable(error.to_string()))?;
    let mut servers = Table::new();
    for server in &listed {
        let name = server["name"].as_str().ok_or_else(|| unreadable("one has no name".into()))?;
        servers.insert(name.to_owned(), toml! { enabled = false }.into());
    }
    if let Some(server) = &turn.server {
        let (program, args) = (server.program.to_string_lossy().into_owned(), server.args.clone());
        let seconds = turn.job.timeout.as_secs().cast_signed() + 1;
        let entry = toml! {
            command = program
            args = args
            required = true
            tool_timeout_sec = seconds
            default_tools_approval_mode = "approve"
            omit_tools_from = ["deferred"]
        };
        servers.insert(SERVER_NAME.to_owned(), entry.into());
    }
    set(call, "mcp_servers", servers);
    Ok(())
}
