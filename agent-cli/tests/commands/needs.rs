//! What an agent's file asks for is given, or named, and agents are found wherever their CLI finds them.

use fixtures::Sandbox;
use serde_json::json;

use crate::{json, sandbox};

fn agent(sandbox: &Sandbox, path: &str, name: &str, keys: &str) {
    sandbox.write(path, format!("---\nname: {name}\ndescription: d\n{keys}\n---\nBody"));
}

#[test]
fn a_key_that_a_run_cannot_honour_is_named_by_the_run_and_by_check() {
    let sandbox = sandbox();
    let keys = "skills: absent\nmaxTurns: 3\nmemory: project\nisolation: none\nhooks: {}\n\
        mcpServers:\n  - db:\n      command: x\n      tools: [query]";
    agent(&sandbox, ".claude/agents/a.md", "a", keys);
    let toml = "name = 'b'\ndescription = 'd'\ndeveloper_instructions = 'Go'\n\
        [mcp_servers.x]\ncommand = 'x'\n[[skills.config]]\npath = 'a'\n";
    sandbox.write(".codex/agents/b.toml", toml);

    let checked = json(&sandbox, &["agents", "check"]).1;
    assert_eq!(checked.as_array().unwrap().len(), 5, "{checked}");
    for (name, named) in [
        ("a", &["`absent`", "`memory`", "`mcpServers`"][..]),
        ("b", &["`mcp_servers`", "`skills`"]),
    ] {
        let notes = json(&sandbox, &["run", name, "go"]).1["notes"].to_string();
        assert!(
            named.iter().all(|key| notes.contains(key) && checked.to_string().contains(key)),
            "{notes}"
        );
        assert_eq!(notes.contains("`maxTurns`"), name == "a");
    }
    assert!(json(&sandbox, &["agents", "show", "a"]).1["tools"].is_null());
}

#[test]
fn an_agent_that_would_have_no_tool_is_refused_and_the_words_for_all_set_no_limit() {
    let sandbox = sandbox().with_model();
    let plan = |tools: &str, flags: &[&str]| {
        agent(&sandbox, ".claude/agents/a.md", "a", &format!("tools: {tools}"));
        json(&sandbox, &[&["run", "a", "go", "--target=claude", "--dry-run"], flags].concat())
    };
    for tools in ["mcp__db__query, mcp__db__list", "Bash", "WebSearch"] {
        let (code, refusal) = plan(tools, &[]);
        assert!(
            code == 4 && refusal["error"]["message"].as_str().unwrap().contains(tools),
            "{refusal}"
        );
        assert_eq!(plan(tools, &["--tools="]).1["tools"], json!(["submit_result"]));
    }
    for tools in ["all", "All tools", "inherit", "[ALL]"] {
        assert_eq!(plan(tools, &[]).1["tools"], json!(["read", "grep", "glob", "submit_result"]));
    }
    assert_eq!(plan("all but Write", &["--access=workspace_write"]).0, 4);
}

#[test]
fn agents_are_found_in_marketplace_entries_skill_folders_and_a_moved_gemini_home() {
    let sandbox = sandbox().with_model();
    let entry = json!({ "name": "loose", "source": "./", "strict": false, "agents": ["./x/a.md"] });
    let listing = json!({ "name": "m", "owner": { "name": "o" }, "plugins": [entry] });
    sandbox.write("../outside/.claude-plugin/marketplace.json", listing.to_string());
    agent(&sandbox, "../outside/x/a.md", "declared", "");
    for args in
        [&["marketplace", "add", sandbox.outside().to_str().unwrap()][..], &["install", "loose@m"]]
    {
        assert!(
            sandbox.command("claude").arg("plugin").args(args).output().unwrap().status.success()
        );
    }
    sandbox.write("../home/.claude/skills/folder/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    agent(&sandbox, "../home/.claude/skills/folder/agents/a.md", "kitted", "");
    agent(&sandbox, "../home/moved/.gemini/agents/a.md", "moved", "");

    let is_found = |name: &str| {
        let mut show = sandbox.depute();
        show.args(["agents", "show", name]).env("GEMINI_CLI_HOME", sandbox.home().join("moved"));
        show.output().unwrap().status.success()
    };
    let names = ["loose:declared", "kit:kitted", "user:moved"];
    assert_eq!(names.map(is_found), [true; 3]);
    sandbox.write("../outside/.claude-plugin/marketplace.json", "{,}");
    assert!(json(&sandbox, &["agents", "check"]).1.to_string().contains("marketplace.json"));
    sandbox.write("../outside/.claude-plugin/marketplace.json", listing.to_string());
    sandbox
        .write("../home/.claude/settings.json", r#"{"enabledPlugins": {"kit@skills-dir": false}}"#);
    assert_eq!(names.map(is_found), [false, false, true]);
}

#[test]
fn a_projects_plugin_counts_in_its_linked_worktrees() {
    let sandbox = sandbox();
    let install = json!({ "scope": "project", "installPath": sandbox.home().join("kit"), "projectPath": sandbox.project() });
    sandbox.write(
        "../home/.claude/plugins/installed_plugins.json",
        json!({ "plugins": { "kit@m": [install] } }).to_string(),
    );
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"kit@m": true}}"#);
    agent(&sandbox, "../home/kit/agents/a.md", "a", "");
    sandbox.sample_repo().commit().git(["worktree", "add", "--quiet", "../outside/linked"]);
    assert_eq!(json(&sandbox, &["agents", "show", "kit:a", "-C=../outside/linked"]).0, 0);
}
