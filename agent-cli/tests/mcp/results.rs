use fixtures::McpClient;
use serde_json::{Value, json};

use crate::{assert_refused, connect, sandbox, shell};

/// Waits with a progress token until a notification holds `words`, and leaves the wait open.
fn wait_for_progress(client: &mut McpClient, prefix: &str, id: &Value, words: &str) -> u64 {
    let call = client.send(
        "tools/call",
        json!({
            "name": format!("{prefix}agent_wait"), "arguments": { "run_ids": [id], "timeout": 100 },
            "_meta": { "progressToken": "t" },
        }),
    );
    client.receive(|m| m["params"]["message"].as_str().is_some_and(|text| text.contains(words)));
    call
}

#[test]
fn a_caller_that_knows_three_prefixed_tools_sees_partial_output_and_cancels() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("slow", ["line", "halfway", "hang"]);
    let mut client = connect(&sandbox, &["--tool-prefix", "endeavor_"]);
    let arguments =
        json!({ "target": "slow", "prompt": "go", "role": "reviewer", "access": "read_only" });
    let id = client.call("endeavor_agent_start", arguments)["run_id"].clone();
    wait_for_progress(&mut client, "endeavor_", &id, "halfway");

    let status = client.call("endeavor_agent_status", json!({ "run_id": id }));
    assert_eq!((&status["state"], &status["progress"]), (&json!("running"), &json!("halfway")));
    for _ in 0..2 {
        assert_eq!(
            client.call("endeavor_agent_cancel", json!({ "run_id": id }))["state"],
            "cancelled"
        );
    }
    let unprefixed = client.request("tools/call", json!({ "name": "agent_list" }));
    assert_eq!(unprefixed["error"]["code"], -32602);
}

#[test]
fn a_wait_that_runs_out_or_is_abandoned_leaves_the_run_going() {
    let sandbox = sandbox();
    let fifo = sandbox.fifo("go");
    sandbox
        .misbehaving_target("slow", ["eprint", "busy", "wait-fifo", fifo.arg(), "print", "late"]);
    let mut client = connect(&sandbox, &[]);
    let started =
        client.call("agent_start", json!({ "target": "slow", "prompt": "go", "wait": 0.05 }));
    assert_eq!(started["state"], "running");
    let id = &started["run_id"];

    let open = wait_for_progress(&mut client, "", id, "busy");
    assert_eq!(
        client.call("agent_start", json!({ "prompt": "other", "wait": 60 }))["result"],
        "done"
    );
    client.notify("notifications/cancelled", json!({ "requestId": open }));
    assert_eq!(
        client.call("agent_wait", json!({ "run_ids": [id], "timeout": 0.05 }))["state"],
        "running"
    );

    fifo.release();
    assert_eq!(client.call("agent_wait", json!({ "run_ids": [id] }))["result"], "late");
}

#[test]
fn a_run_outlives_its_server_and_every_front_end_shares_the_limits() {
    let sandbox = sandbox();
    let fifo = sandbox.fifo("go");
    sandbox.misbehaving_target("slow", ["wait-fifo", fifo.arg(), "print", "kept"]);
    sandbox.config("[limits]\nmax_active = 1");
    let (mut first, mut second) = (connect(&sandbox, &[]), connect(&sandbox, &[]));
    let id =
        first.call("agent_start", json!({ "target": "slow", "prompt": "go" }))["run_id"].clone();
    assert_refused(&second.call("agent_start", json!({ "prompt": "go" })), "busy", "queue: true");
    assert_refused(&shell(&sandbox, &["run", "task", "go"]), "busy", "max_active");
    let queued = second.call("agent_start", json!({ "prompt": "go", "queue": true }));
    assert_eq!(queued["state"], "queued");

    drop(first);
    fifo.release();
    let both = json!({ "run_ids": [id, queued["run_id"]] });
    let runs = connect(&sandbox, &[]).call("agent_wait", both)["runs"].clone();
    assert_eq!((&runs[0]["result"], &runs[1]["result"]), (&json!("kept"), &json!("done")));
    assert_eq!(shell(&sandbox, &["result", id.as_str().unwrap()])["result"], "kept");
}

#[test]
fn two_megabytes_come_back_whole_in_pages() {
    let sandbox = sandbox();
    let answer = "añ€😀\"\\\n\u{1}".repeat(150_000);
    sandbox.misbehaving_target("long", ["cat", sandbox.write("answer", &answer).to_str().unwrap()]);
    let mut client = connect(&sandbox, &[]);
    let mut page =
        client.call("agent_start", json!({ "target": "long", "prompt": "go", "wait": 60 }));
    let (id, mut whole) = (page["run_id"].clone(), String::new());
    loop {
        whole += page["result"].as_str().unwrap();
        let Some(offset) = page["next_offset"].as_u64() else { break };
        page = client.call("agent_status", json!({ "run_id": id, "offset": offset }));
    }
    assert!(answer.len() > 2_000_000 && whole == answer);
    let inside = client.call("agent_status", json!({ "run_id": id, "offset": 2 }));
    assert_refused(&inside, "invalid_input", "next_offset");
}

#[test]
fn every_reply_names_the_finished_runs_that_are_unread() {
    let sandbox = sandbox();
    let fifo = sandbox.fifo("go");
    sandbox.misbehaving_target("slow", ["wait-fifo", fifo.arg(), "print", "late"]);
    let mut client = connect(&sandbox, &[]);
    let id =
        client.call("agent_start", json!({ "target": "slow", "prompt": "go" }))["run_id"].clone();
    assert_eq!(client.call("agent_list", json!({}))["finished_unread"], Value::Null);
    fifo.release();
    shell(&sandbox, &["wait", "last"]);

    let events = client.call("agent_events", json!({}));
    assert_eq!((&events["finished_unread"], &events["events"][0]["run_id"]), (&json!([id]), &id));
    assert_eq!(client.call("agent_status", json!({}))["finished_unread"], json!([id]));
    assert_eq!(
        client.call("agent_status", json!({ "run_id": id }))["finished_unread"],
        Value::Null
    );
    let acknowledged =
        client.call("agent_events", json!({ "ack": [events["events"][0]["event_id"]] }));
    assert_eq!(acknowledged, json!({ "events": [] }));
}

#[test]
fn the_tool_list_stays_small_and_each_call_discovers_afresh() {
    let sandbox = sandbox();
    let mut client = connect(&sandbox, &[]);
    for number in 0..1000 {
        let text =
            format!("---\nname: a{number}\ndescription: {}\n---\nWork.", "word ".repeat(200));
        sandbox.write(format!(".claude/agents/a{number}.md"), text);
    }
    let list = client.request("tools/list", json!({}));
    assert!(list.to_string().len() < 12_000, "{}", list.to_string().len());
    let about = list["result"]["tools"][0]["description"].as_str().unwrap();
    assert!(about.len() < 4096 && about.contains("reviewer [json]") && about.contains("more: see"));

    assert!(client.call("agent_list", json!({}))["next"].is_string());
    assert_eq!(client.call("agent_list", json!({ "query": "a999" }))["agents"][0]["name"], "a999");
    assert_eq!(
        client.call("agent_start", json!({ "agent": "a999", "prompt": "go" }))["source"],
        "project"
    );
}
