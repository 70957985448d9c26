//! The settings that hold Codex to its grant, whatever the user's or the project's say.

use std::path::PathBuf;

use agent_policy::{PROTECTED, Tool};
use serde_json::Value;
use toml::{Table, toml};

use super::user_settings::{provider_variables, user_config};
use super::{profile_name, set};
use crate::DEPTH_VARIABLE;
use crate::invocation::SERVER_NAME;
use crate::{Invocation, Turn};

/// The sandbox mounts each of these read-only, so below the top it can only cover what exists.
fn workspace_rights(turn: &Turn) -> Result<Table, String> {
    let guarded = turn.guarded();
    // `apply` refuses protected paths, so in a worktree a replaced link goes nowhere.
    if let Some(link) = guarded.named_links.first().filter(|_| !turn.isolated) {
        return Err(format!(
            "Codex's sandbox can't protect {}, which is a symbolic link. \
             Add --isolate, or choose another target.",
            link.display()
        ));
    }
    let top = PROTECTED.iter().map(PathBuf::from).filter(|top| !guarded.named_links.contains(top));
    let paths = top.chain(guarded.named.iter().chain(&guarded.originals).cloned());
    // Codex takes a name with these for a pattern, and refuses to start.
    let names = paths.filter_map(|path| path.into_os_string().into_string().ok());
    let names = names.filter(|name| !name.contains(['*', '?', '[', ']']));
    Ok(names.map(|name| (name, "read".into())).chain([(".".into(), "write".into())]).collect())
}

pub(super) fn restrict(turn: &Turn, call: &mut Invocation) -> Result<(), String> {
    set(call, "approval_policy", "never");
    set(call, "notify", Vec::<String>::new());
    set(call, "agents.enabled", false);
    set(call, "web_search", if turn.has(Tool::WebSearch) { "live" } else { "disabled" });
    // The shell gets no secret, not even the key that Codex itself signs in with.
    set(call, "shell_environment_policy.ignore_default_excludes", false);
    let config = user_config();
    let own = config.get("shell_environment_policy").and_then(|all| all.get("exclude")?.as_array());
    let mut hidden: Vec<_> = own.into_iter().flatten().filter_map(toml::Value::as_str).collect();
    hidden.extend(provider_variables(&config));
    hidden.extend(turn.job.program.pass_env.iter().map(String::as_str));
    set(call, "shell_environment_policy.exclude", hidden);
    let depth = turn.job.as_parent.depth.to_string();
    set(call, &format!("shell_environment_policy.set.{DEPTH_VARIABLE}"), depth);

    if turn.writes() {
        let roots = workspace_rights(turn)?;
        // Named after the run, so that no settings file can hold a profile to merge with it.
        let name = profile_name(turn.job);
        set(call, "default_permissions", name.as_str());
        let permissions = toml! {
            extends = ":read-only"
            [filesystem]
            ":tmpdir" = "write"
            ":workspace_roots" = roots
        };
        set(call, &format!("permissions.{name}"), permissions);
    } else {
        call.add(["--sandbox=read-only"]);
    }

    let unreadable = |error| format!("Codex's list of MCP servers can't be read: {error}");
    let listed: Vec<Value> = serde_json::from_str(turn.survey).map_err(unreadable)?;
    let mut servers = Table::new();
    for server in &listed {
        let name = server["name"].as_str().ok_or("Codex listed an MCP server without a name")?;
        servers.insert(name.to_owned(), toml! { enabled = false }.into());
    }
    if let Some(server) = &turn.server {
        let (program, args) = (server.program.to_string_lossy().into_owned(), server.args.clone());
        let entry = toml! {
            command = program
            args = args
            required = true
            default_tools_approval_mode = "approve"
            omit_tools_from = ["deferred"]
        };
        servers.insert(SERVER_NAME.to_owned(), entry.into());
    }
    set(call, "mcp_servers", servers);
    Ok(())
}
