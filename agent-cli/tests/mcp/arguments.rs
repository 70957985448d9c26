//! Arguments as models really send them.

use serde_json::{Value, json};

use crate::{connect, sandbox, shell};

#[test]
fn a_call_with_an_empty_value_for_every_unused_parameter_is_a_plain_one() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("echo", ["echo"]).config("default_target = 'echo'").sample_repo();
    let mut client = connect(&sandbox, &[]);
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let filled = |tool: usize, own: Value, empty: &dyn Fn(&str) -> Value| {
        let mut all = tools[tool]["inputSchema"]["properties"].as_object().unwrap().clone();
        all.values_mut()
            .for_each(|parameter| *parameter = empty(parameter["type"].as_str().unwrap()));
        all.extend(own.as_object().unwrap().clone());
        Value::Object(all)
    };
    let by_type = |kind: &str| match kind {
        "string" => json!(""),
        "array" => json!([]),
        "object" => json!({}),
        "boolean" => json!(false),
        _ => json!(0),
    };
    let plain = client.call("agent_start", json!({ "prompt": "go", "wait": 30 }));
    for empty in [&by_type as &dyn Fn(&str) -> Value, &|_| json!("")] {
        let run =
            client.call("agent_start", filled(0, json!({ "prompt": "go", "wait": 30 }), empty));
        assert_eq!([&run["result"], &run["notes"]], [&plain["result"], &plain["notes"]], "{run}");
        let id = &run["run_id"];
        assert_eq!(
            client.call("agent_status", filled(2, json!({ "run_id": id }), empty))["state"],
            "completed"
        );
        assert_eq!(
            client.call("agent_wait", filled(3, json!({ "run_ids": [id] }), empty))["state"],
            "completed"
        );
    }
    let tasks = json!([{ "id": "", "prompt": "a", "agent": "", "target": "" }, { "id": "", "prompt": "b" }]);
    let batch =
        client.call("agent_start", filled(0, json!({ "tasks": tasks, "wait": 30 }), &by_type));
    assert_eq!(
        [&batch["tasks"][0]["state"], &batch["tasks"][1]["state"]],
        ["completed"; 2],
        "{batch}"
    );

    for asks_for_the_diff in [
        json!({ "prompt": "go", "diff": "" }),
        json!({ "diff": "", "model": "" }),
        json!({ "prompt": "go", "diff": ".", "model": "" }),
    ] {
        let id = client.call("agent_start", asks_for_the_diff)["run_id"].take();
        let run = client.call("agent_wait", json!({ "run_ids": [id] }));
        assert!(run["result"].as_str().unwrap().contains("diff --git"), "{run}");
    }
}

#[test]
fn values_in_quotes_are_read_as_their_type() {
    let sandbox = sandbox();
    let mut client = connect(&sandbox, &[]);
    let call =
        json!({ "prompt": "go", "wait": "30", "queue": "true", "attach": "[]", "schema": "{}" });
    let id = client.call("agent_start", call)["run_id"].take();
    assert_eq!(
        client.call("agent_wait", json!({ "run_ids": json!([id]).to_string(), "any": "false" }))["result"],
        "done"
    );
    assert_eq!(client.call("agent_status", json!({ "run_id": id, "offset": 2.0 }))["result"], "ne");
}

#[test]
fn half_an_emoji_is_replaced_and_no_request_is_left_waiting() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("echo", ["echo"]);
    let mut client = connect(&sandbox, &[]);
    let request = |id: u64, arguments: &str| {
        format!(
            r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"name":"agent_start","arguments":{arguments}}},"id":{id}}}"#
        )
    };
    client.send_line(&request(
        70,
        r#"{"target":"echo","wait":30,"prompt":"a\ud83d b\ude00 \ud83d\ude00 \\ud83d"}"#,
    ));
    let run = client.reply(70)["result"]["structuredContent"].take();
    assert!(run["result"].as_str().unwrap().contains("a\u{fffd} b\u{fffd} 😀 \\ud83d"), "{run}");

    client.send_line(&request(
        71,
        &format!(r#"{{"schema":{}{}}}"#, "[".repeat(500), "]".repeat(500)),
    ));
    assert_eq!(client.reply(71)["error"]["code"], -32700);
}

#[test]
fn a_result_that_was_fetched_to_its_end_leaves_no_event() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("long", ["print", &"x".repeat(30_000)]);
    let mut client = connect(&sandbox, &[]);
    let events = || shell(&sandbox, &["events"]).as_array().unwrap().len();
    client.call("agent_start", json!({ "prompt": "go", "wait": 30 }));
    client.call("agent_start", json!({ "tasks": ["a", "b"], "wait": 30 }));
    assert_eq!(events(), 0);

    let [short, long] = ["say", "long"]
        .map(|target| client.call("agent_start", json!({ "tasks": ["a"], "target": target })));
    let [short, long] = [short, long].map(|batch| {
        shell(&sandbox, &["wait", batch["run_id"].as_str().unwrap()])["tasks"][0]["run_id"].take()
    });
    client.call("agent_wait", json!({ "run_ids": [short] }));
    let offset = client.call("agent_wait", json!({ "run_ids": [long] }))["next_offset"].take();
    assert_eq!(events(), 1);
    client.call("agent_status", json!({ "run_id": long, "offset": offset }));
    assert_eq!(events(), 0);
}
