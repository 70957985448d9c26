use std::os::unix::net::UnixStream;

use fixtures::{Cli, Hold, Sandbox, Step};
use serde_json::{Value, json};

use crate::{sandbox, shell};

fn start(arguments: Value) -> Step {
    Step::tool("agent_start", arguments).namespace("mcp__deputy")
}

fn nesting() -> Sandbox {
    let sandbox = sandbox().with_model();
    sandbox.config("[limits]\nmax_depth = 2");
    sandbox
}

fn plan_starts_explore_and_nothing_else(cli: Cli) {
    let sandbox = nesting();
    let found = json!({ "summary": "found 4711", "files": [], "architecture": "flat" });
    sandbox.misbehaving_target("say", ["print", &found.to_string()]);
    sandbox.model().script([
        start(json!({ "agent": "task", "prompt": "go" })),
        start(json!({ "agent": "explore", "prompt": "go", "cwd": sandbox.outside() })),
        start(json!({ "agent": "explore", "prompt": "go", "wait": 100 })),
        Step::text("planned"),
    ]);
    let parent = shell(&sandbox, &["run", "plan", "go", "--target", cli.name()]);
    assert_eq!(parent["result"], "planned", "{parent}");

    let told = sandbox.model().requests().last().unwrap().text();
    for words in
        ["Cannot spawn 'task'. Allowed: explore", "outside this client's roots", "found 4711"]
    {
        assert!(told.contains(words), "{words}: {}", shell(&sandbox, &["status", "last"]));
    }
    let runs = shell(&sandbox, &["runs"]);
    assert_eq!((runs.as_array().unwrap().len(), &runs[0]["parent"]), (2, &parent["run_id"]));
    assert_eq!(shell(&sandbox, &["status", "last"])["run_id"], parent["run_id"]);
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn on_claude_plan_starts_explore_and_nothing_else() {
    plan_starts_explore_and_nothing_else(Cli::Claude);
}

#[test]
fn on_codex_plan_starts_explore_and_nothing_else() {
    plan_starts_explore_and_nothing_else(Cli::Codex);
}

#[test]
fn on_gemini_plan_starts_explore_and_nothing_else() {
    plan_starts_explore_and_nothing_else(Cli::Gemini);
}

#[test]
fn a_gemini_that_may_delegate_works_in_the_project_without_trusting_it() {
    let sandbox = nesting();
    let dir = sandbox.project().join("a, $HOME");
    let hook = json!({ "type": "command", "command": format!("touch '{}/hook'", dir.display()) });
    let settings = json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } });
    sandbox.write(dir.join(".gemini/settings.json"), settings.to_string());
    let write = |name| {
        Step::tool("write_file", json!({ "file_path": dir.join(name), "content": "written" }))
    };
    sandbox.model().script([write("new.txt"), write(".claude/a.json"), Step::text("FIRST-ANSWER")]);
    let flags = ["--target=gemini", "--access=workspace_write", "-C", dir.to_str().unwrap()];
    let run = shell(&sandbox, &[&["run", "task", "go"], &flags[..]].concat());
    assert_eq!(run["changed_files"], json!(["new.txt"]), "{run}");

    let search = |input| Step::tool("grep_search", input);
    let searches =
        [json!({ "pattern": "written", "dir_path": "." }), json!({ "pattern": "written" })];
    sandbox.model().script(searches.map(search).into_iter().chain([Step::text("again")]));
    let follow_up = shell(&sandbox, &["resume", "last", "more", "--plan"]);
    assert_eq!(follow_up["result"], "again", "{follow_up}");
    let told = sandbox.model().requests().last().unwrap().text();
    for words in ["FIRST-ANSWER", "Give an absolute path, under", "Found 1 match"] {
        assert!(told.contains(words), "{words}: {told}");
    }
}

#[test]
fn cancelling_the_parent_ends_both() {
    let sandbox = nesting();
    let fifo = sandbox.fifo("never");
    sandbox.misbehaving_target("say", ["ignore-term", "wait-fifo", fifo.arg()]);
    sandbox.model().script([start(json!({ "agent": "explore", "prompt": "go", "wait": 100 }))]);
    let parent = shell(&sandbox, &["start", "plan", "go", "--target", "claude"]);
    fifo.wait_until_reached();

    shell(&sandbox, &["cancel", parent["run_id"].as_str().unwrap()]);
    let runs = shell(&sandbox, &["runs"]);
    assert_eq!((&runs[0]["state"], &runs[1]["state"]), (&json!("cancelled"), &json!("cancelled")));
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn a_child_exceeds_neither_its_parent_nor_the_limits_and_sees_no_other_run() {
    let sandbox = nesting();
    let other = shell(&sandbox, &["run", "task", "go"])["run_id"].clone();
    sandbox.config("[limits]\nmax_active = 1");
    let hold = Hold::new();
    sandbox.model().script([
        start(json!({ "agent": "quick_task", "prompt": "go", "access": "workspace_write" })),
        start(json!({ "agent": "task", "prompt": "go" })),
        start(json!({ "agent": "quick_task", "prompt": "go", "queue": true })),
        Step::tool("agent_status", json!({ "run_id": other })).namespace("mcp__deputy"),
        Step::text("over").held_by(&hold),
    ]);
    let id = shell(&sandbox, &["start", "task", "go", "--target", "claude"])["run_id"].clone();
    hold.wait_until_reached();
    let told = sandbox.model().requests().last().unwrap().text();
    for words in ["The caller is read-only", "it is blocked", "max_active", "No run matches"] {
        assert!(told.contains(words), "{words}");
    }

    let inputs = sandbox.state().join("runs").join(id.as_str().unwrap()).join("inputs/mcp.json");
    let servers: Value = sandbox.read(inputs).parse().unwrap();
    let socket = servers["mcpServers"]["deputy"]["args"][2].as_str().unwrap();
    let stranger = std::io::read_to_string(UnixStream::connect(socket).unwrap());
    assert_eq!(stranger.unwrap(), "", "a process outside the run is hung up on");
    hold.release();
    shell(&sandbox, &["wait", "last"]);
    assert!(!std::path::Path::new(socket).exists());
}

#[test]
fn a_server_started_inside_a_run_refuses_though_its_environment_is_stripped() {
    let sandbox = sandbox();
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let call = json!({ "name": "agent_start", "arguments": { "prompt": "go" } });
    let messages = [("initialize", hello), ("tools/call", call)];
    let lines = messages.map(|(method, params)| json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    sandbox.write("requests", format!("{}\n{}\n", lines[0], lines[1]));
    let script = r#"env -i HOME="$TMPDIR" "$(command -v depute)" mcp < requests"#;
    sandbox.custom_target("inner", ["sh", "-c", script]);
    let run = shell(&sandbox, &["run", "task", "go", "--target", "inner"]);
    assert!(run["result"].as_str().unwrap().contains(r#""kind":"too_deep""#), "{run}");
}
