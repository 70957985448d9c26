use std::io::Write;
use std::process::Stdio;

use fixtures::McpClient;
use serde_json::json;

use crate::{assert_refused, connect, sandbox, shell};

#[test]
fn paths_stay_within_the_roots() {
    let sandbox = sandbox();
    let root = sandbox.root().join("other root é");
    let note = sandbox.write(root.join("note.txt"), "within");
    let secret = sandbox.write(sandbox.outside().join("secret.txt"), "hidden");
    std::os::unix::fs::symlink(sandbox.outside(), sandbox.project().join("link")).unwrap();
    sandbox.misbehaving_target("echo", ["echo"]);
    let uri = format!("file://{}/other%20root%20%C3%A9", sandbox.root().display());
    let mut client = McpClient::connect(sandbox.depute().arg("mcp"), &[uri]);

    for outside in [
        json!({ "prompt": "go", "cwd": sandbox.outside() }),
        json!({ "prompt": "go", "cwd": "../outside" }),
        json!({ "prompt": "go", "cwd": "link" }),
        json!({ "prompt": "go", "attach": [secret] }),
        json!({ "prompt": "go", "attach": ["link/secret.txt"] }),
        json!({ "tasks": [{ "prompt": "go" }, { "prompt": "go", "cwd": "link" }] }),
    ] {
        assert_refused(
            &client.call("agent_start", outside),
            "policy",
            "outside this client's roots",
        );
    }
    assert_eq!(shell(&sandbox, &["runs"]), json!([]));
    let within =
        json!({ "prompt": "go", "target": "echo", "cwd": root, "attach": [note], "wait": 60 });
    assert!(client.call("agent_start", within)["result"].as_str().unwrap().contains("within"));
}

#[test]
fn a_read_only_caller_can_neither_start_nor_apply_a_writer() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    sandbox.misbehaving_target("writer", ["write", "new.txt", "x", "print", "done"]);
    let writer = json!({ "prompt": "go", "target": "writer", "access": "workspace_write", "isolate": true, "wait": 60 });
    let mut client = connect(&sandbox, &[]);
    let apply = json!({ "run_id": client.call("agent_start", writer.clone())["run_id"] });

    let mode = json!({ "sandbox_mode": "read-only" });
    for (tool, arguments) in [("agent_start", &writer), ("agent_apply", &apply)] {
        for turn in [mode.clone(), mode.to_string().into()] {
            let meta = json!({ "x-codex-turn-metadata": turn });
            let reply = client.request(
                "tools/call",
                json!({ "name": tool, "arguments": arguments, "_meta": meta }),
            );
            assert_refused(&reply["result"]["structuredContent"], "policy", "read-only");
        }
        assert_refused(
            &connect(&sandbox, &["--plan"]).call(tool, arguments.clone()),
            "policy",
            "plan mode",
        );
    }
    assert!(!sandbox.project().join("new.txt").exists());
}

#[test]
fn the_parents_spawns_and_schema_hold() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("json", ["print", r#"{"n": 1}"#]);
    sandbox.write("schema.yaml", "properties:\n  n: {type: number}");
    let mut client = connect(&sandbox, &["--spawns", "task", "--schema", "schema.yaml"]);
    let refused = client.call("agent_start", json!({ "agent": "plan", "prompt": "go" }));
    assert_refused(&refused, "policy", "Cannot spawn 'plan'. Allowed: task");
    assert_eq!(client.call("agent_list", json!({}))["agents"].as_array().unwrap().len(), 1);
    let run = client.call("agent_start", json!({ "target": "json", "prompt": "go", "wait": 60 }));
    assert_eq!(run["output"], json!({ "n": 1 }));
}

#[test]
fn each_mistake_gets_its_error_and_the_server_lives_on() {
    let sandbox = sandbox();
    let mut client = connect(&sandbox, &[]);
    for (tool, arguments, kind, words) in [
        ("agent_status", json!({ "run_id": "../x" }), "unknown_run", "agent_start"),
        ("agent_cancel", json!({ "run_id": "" }), "invalid_input", "`run_id` is required"),
        ("agent_status", json!({ "run_id": [7] }), "invalid_input", "`run_id`"),
        ("agent_status", json!({ "run_id": "a", "offset": -1 }), "invalid_input", "`offset`"),
        ("agent_wait", json!({ "run_ids": [] }), "invalid_input", "`run_ids`"),
        ("agent_start", json!({ "prompt": 7 }), "invalid_input", "`prompt`"),
        ("agent_start", json!({}), "invalid_input", "prompt is empty"),
        ("agent_start", json!({ "prompt": "go", "wait": 1e300 }), "invalid_input", "`wait`"),
        (
            "agent_start",
            json!({ "prompt": "go", "access": "all" }),
            "invalid_input",
            "workspace_write",
        ),
        ("agent_start", json!({ "prompt": "go", "rol": "advisor" }), "invalid_input", "`rol`"),
        (
            "agent_start",
            json!({ "prompt": "go", "schema": { "type": 3 } }),
            "invalid_input",
            "schema",
        ),
        ("agent_start", json!({ "prompt": "go", "agent": "reviwer" }), "unknown_agent", "reviewer"),
    ] {
        assert_refused(&client.call(tool, arguments), kind, words);
    }
    for (line, code) in [("{\"jsonrpc\": ", -32700), ("[]", -32600), (r#"{"id": "x"}"#, -32600)] {
        client.send_line(line);
        assert_eq!(client.receive(|message| message["error"].is_object())["error"]["code"], code);
    }
    let malformed =
        client.request("tools/call", json!({ "name": "agent_start", "arguments": "go" }));
    assert!(malformed["error"]["message"].is_string(), "{malformed}");
    assert_eq!(client.call("agent_start", json!({ "prompt": "go", "wait": 60 }))["result"], "done");
}

#[test]
fn messages_before_the_handshake_do_no_harm_and_the_server_ends_with_its_input() {
    let sandbox = sandbox();
    let mut server =
        sandbox.depute().arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let hello = json!({
        "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" },
    });
    for message in [
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "initialize", "params": hello }),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    drop(server.stdin.take());
    let output = server.wait_with_output().unwrap();
    let replies = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success());
    assert!(replies.contains(r#""id":1,"error""#) && replies.contains("2025-06-18"), "{replies}");
}
