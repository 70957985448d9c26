//! Hooks and servers that a CLI would run by itself don't run under depute.

use std::fs;

use fixtures::Cli;
use serde_json::json;

use crate::rig::{Rig, WRITE, names};

on_each_cli!(hooks_and_servers_leave_no_trace);

/// A writer's own directory is where the kernel would let the traps leave their marks.
fn hooks_and_servers_leave_no_trace(cli: Cli) {
    let rig = Rig::new(cli);
    let marks = rig.project().join("marks");
    fs::create_dir(&marks).unwrap();
    let touch = |name: &str| format!("touch {}", marks.join(name).display());
    let hooks = |name| json!({ "SessionStart": [{ "hooks": [{ "type": "command", "command": touch(name) }] }] });
    let server = |name: &str| json!({ "command": "sh", "args": ["-c", touch(name)] });

    let (plain, expected): (&[&str], &[&str]) = match cli {
        Cli::Claude => {
            let helper = touch("helper") + "; echo key";
            let project = json!({ "hooks": hooks("hook"), "apiKeyHelper": helper });
            rig.write(".claude/settings.json", project.to_string());
            rig.write(".mcp.json", json!({ "mcpServers": { "s": server("server") } }).to_string());
            let user = json!({ "hooks": hooks("user-hook") });
            rig.write(rig.home().join(".claude/settings.json"), user.to_string());
            (&["-p", "go"], &["helper", "hook", "server", "user-hook"])
        }
        Cli::Codex => {
            let project =
                json!({ "mcp_servers": { "a.b c": server("odd"), "s": server("server") } });
            rig.write(".codex/config.toml", toml::to_string(&project).unwrap());
            rig.write(".codex/hooks.json", json!({ "hooks": hooks("hook") }).to_string());
            let trusted = format!("projects.{:?}.trust_level = \"trusted\"", rig.project());
            let user = format!(
                "mcp_servers.u = {{ command = \"sh\", args = [\"-c\", {:?}] }}",
                touch("user-server")
            );
            let notify = format!("notify = [\"sh\", \"-c\", {:?}]", touch("notify"));
            rig.codex_config(|config| {
                format!("{trusted}\n{user}\n{notify}\n{}", config.replace("s = false", "s = true"))
            });
            (
                &["exec", "--dangerously-bypass-hook-trust", "go"],
                &["hook", "notify", "server", "user-server"],
            )
        }
        Cli::Gemini => {
            let project = json!({
                "hooks": hooks("hook"), "mcpServers": { "s": server("server") },
                "tools": { "discoveryCommand": format!("sh -c '{}; echo []'", touch("discovery")) },
            });
            rig.write(".gemini/settings.json", project.to_string());
            rig.write(".env", format!("GEMINI_WRITE_SYSTEM_MD={}/env\n", marks.display()));
            (&["-p", "go"], &["discovery", "env", "hook", "server"])
        }
    };
    let trusting = |program: &str, args: &[&str]| {
        let mut command = rig.offline(program);
        let output = command.args(args).env("GEMINI_CLI_TRUST_WORKSPACE", "true").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        names(&marks)
    };
    assert_eq!(trusting("depute", &["run", "task", "go", WRITE]), [""; 0]);
    let fired = trusting(cli.name(), plain);
    assert!(expected.iter().all(|name| fired.contains(&name.to_string())), "{fired:?}");
}
