//! A bound that the server can't establish is closed.

use fixtures::McpClient;
use serde_json::json;

use crate::{assert_refused, connect, sandbox, shell};

#[test]
fn a_server_at_home_allows_nothing_until_the_client_has_named_its_roots() {
    let sandbox = sandbox();
    let diary = sandbox.write(sandbox.home().join("diary/today.txt"), "mine");
    let roots = [format!("file://{}", sandbox.project().display())];
    let mut client =
        McpClient::connect(sandbox.depute().arg("mcp").current_dir(sandbox.home()), &roots);
    client.withhold_roots();
    let reply = client.call("agent_start", json!({ "prompt": "go", "cwd": diary.parent() }));
    assert_refused(&reply, "policy", "did not name its roots");
    assert_eq!(shell(&sandbox, &["runs"]), json!([]));
}

#[test]
fn a_client_reaches_no_secret_and_no_folder_outside_its_roots_through_a_child() {
    let sandbox = sandbox();
    sandbox.sample_repo().write(".env", "KEY=hunter2");
    let mut client = connect(&sandbox, &[]);
    let reply =
        client.call("agent_start", json!({ "prompt": "go", "add_dirs": [sandbox.outside()] }));
    assert_refused(&reply, "policy", "outside");
    let reply = client.call("agent_start", json!({ "prompt": "go", "attach": [".env"] }));
    assert_refused(&reply, "policy", "secret");
}

#[test]
fn an_empty_list_of_paths_does_not_stand_for_all() {
    let sandbox = sandbox();
    sandbox.sample_repo().misbehaving_target("say", ["write", "new.txt", "new", "print", "done"]);
    let mut client = connect(&sandbox, &[]);
    client.call("agent_start", json!({ "prompt": "go", "access": "workspace_write", "wait": 100 }));
    let reply = client.call("agent_apply", json!({ "run_id": "last", "undo": true, "paths": [] }));
    assert_refused(&reply, "invalid_input", "`paths` is empty");
    let reply =
        client.call("agent_apply", json!({ "run_id": "last", "undo": true, "paths": ["new.txt"] }));
    assert!(reply["changes"] == "undone" && !sandbox.project().join("new.txt").exists(), "{reply}");
}

#[test]
fn only_its_own_supervisor_starts_a_server_for_a_run() {
    let sandbox = sandbox();
    sandbox.config("limits.max_depth = 2").misbehaving_target("hangs", ["hang"]);
    let run = shell(&sandbox, &["start", "task", "go", "--target=hangs"]);
    let id = run["run_id"].as_str().unwrap();
    let claim = json!({ "run": id, "parent": { "depth": 0 } }).to_string();
    for claim in [id, &claim] {
        let output = sandbox.depute().args(["mcp", "--for-run", claim]).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("Only the supervisor"),
            "{output:?}"
        );
    }
}

#[test]
fn waiting_calls_never_use_up_the_files_that_a_cancel_needs() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("hangs", ["hang"]);
    let mut server = sandbox.command("sh");
    let mut client = McpClient::connect(server.args(["-c", "ulimit -n 256; exec depute mcp"]), &[]);
    let id =
        client.call("agent_start", json!({ "prompt": "go", "target": "hangs" }))["run_id"].take();
    let wait = json!({ "name": "agent_wait", "arguments": { "run_ids": [id], "timeout": 100 } });
    let waits: Vec<_> = (0..200).map(|_| client.send("tools/call", wait.clone())).collect();
    let refused = client.reply(waits[199]);
    assert_refused(&refused["result"]["structuredContent"], "busy", "open files");

    assert_eq!(client.call("agent_cancel", json!({ "run_id": id }))["state"], "cancelled");
    for wait in &waits[..199] {
        let body = &client.reply(*wait)["result"]["structuredContent"];
        assert!(body["error"]["kind"] == "busy" || body["state"] == "cancelled", "{body}");
    }
}
