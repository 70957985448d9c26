//! What differs between the protocol's revisions.

use fixtures::McpClient;
use serde_json::{Value, json};

use crate::{connect, sandbox};

/// A request of revision 2026-07-28, which has no handshake and says all this each time.
fn stateless(
    client: &mut McpClient,
    method: &str,
    (name, capabilities): (&str, Value),
    mut params: Value,
) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": name, "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    let mut reply = client.request(method, params);
    assert!(reply["error"].is_null(), "{reply}");
    reply["result"].take()
}

fn start(arguments: Value) -> Value {
    json!({ "name": "agent_start", "arguments": arguments })
}

#[test]
fn a_client_on_2026_07_28_needs_no_handshake_and_is_asked_for_its_roots_by_a_reply() {
    let sandbox = sandbox();
    let mut client = McpClient::start(sandbox.depute().arg("mcp").current_dir("/"));
    let mut ask =
        |method, params| stateless(&mut client, method, ("new", json!({ "roots": {} })), params);
    assert!(
        ask("server/discover", json!({}))["supportedVersions"].to_string().contains("2026-07-28")
    );
    let listed = ask("tools/list", json!({}));
    assert!(
        listed["tools"][0].is_object()
            && listed["ttlMs"].is_u64()
            && listed["cacheScope"] == "private",
        "{listed}"
    );

    for (root, cwd, state) in [
        (Some(sandbox.project()), None, json!("completed")),
        (Some(sandbox.outside()), Some(sandbox.project()), Value::Null),
        (None, Some(sandbox.project()), Value::Null),
    ] {
        let mut call = start(json!({ "prompt": "go", "wait": 30, "cwd": cwd }));
        let question = ask("tools/call", call.clone());
        assert_eq!(
            [&question["resultType"], &question["inputRequests"]["roots"]["method"]],
            ["input_required", "roots/list"]
        );
        call["requestState"] = question["requestState"].clone();
        if let Some(root) = &root {
            call["inputResponses"]["roots"] =
                json!({ "roots": [{ "uri": format!("file://{}", root.display()) }] });
        }
        let result = ask("tools/call", call);
        assert_eq!(result["structuredContent"]["state"], state, "{result}");
        assert_eq!(result["structuredContent"]["error"]["kind"] == "policy", state.is_null());
    }
}

#[test]
fn a_codex_on_2026_07_28_that_does_not_give_its_mode_is_read_only() {
    let sandbox = sandbox();
    let mut client = McpClient::start(sandbox.depute().arg("mcp"));
    let writer = start(json!({ "prompt": "go", "access": "workspace_write", "wait": 30 }));
    for (name, is_refused) in [("codex-mcp-client", true), ("other", false)] {
        let result = stateless(&mut client, "tools/call", (name, json!({})), writer.clone());
        assert_eq!(result["isError"] == true, is_refused, "{result}");
    }
}

#[test]
fn a_client_may_discover_and_then_shake_hands() {
    let sandbox = sandbox();
    let mut client = McpClient::start(sandbox.depute().arg("mcp"));
    stateless(&mut client, "server/discover", ("unsure", json!({})), json!({}));
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "unsure", "version": "1" } });
    assert_eq!(client.request("initialize", hello)["result"]["protocolVersion"], "2025-06-18");
    client.notify("notifications/initialized", json!({}));
    assert_eq!(client.call("agent_start", json!({ "prompt": "go", "wait": 30 }))["result"], "done");
}

#[test]
fn a_batch_of_requests_gets_one_list_of_replies() {
    let sandbox = sandbox();
    let gate = sandbox.fifo("gate");
    sandbox.custom_target("held", ["cat".as_ref(), gate.path().as_os_str()]);
    let mut client = connect(&sandbox, &[]);
    let request = |id: u64, method, params| json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
    let batch = json!([
        request(50, "ping", json!({})),
        request(51, "tools/call", start(json!({ "prompt": "go", "wait": 30 }))),
        { "jsonrpc": "2.0", "method": "notifications/roots/list_changed" },
        { "id": 52 },
        request(53, "tools/call", start(json!({ "prompt": "go", "target": "held", "wait": 600 }))),
    ]);
    client.send_line(&batch.to_string());
    client.notify("notifications/cancelled", json!({ "requestId": 53 }));

    let mut replies = client.receive(Value::is_array).as_array().unwrap().clone();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    let [ping, run, invalid] = &replies[..] else { panic!("{replies:?}") };
    assert_eq!(
        [&ping["result"], &run["result"]["structuredContent"]["result"], &invalid["error"]["code"]],
        [&json!({}), &json!("done"), &json!(-32600)]
    );
}
