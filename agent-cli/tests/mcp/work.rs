use fixtures::Step;
use serde_json::json;

use crate::{assert_refused, connect, sandbox};

#[test]
fn tasks_come_back_by_id_in_pages_and_one_failure_loses_no_other() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("echo", ["echo"]).misbehaving_target("broken", ["exit", "3"]);
    let mut tasks: Vec<_> =
        (0..24).map(|n| json!({ "id": format!("t{n}"), "prompt": format!("part {n}") })).collect();
    tasks[1]["target"] = "broken".into();
    let mut client = connect(&sandbox, &[]);
    let batch = client.call(
        "agent_start",
        json!({ "prompt": "for all", "target": "echo", "tasks": tasks, "wait": 100 }),
    );
    assert_eq!((&batch["state"], &batch["next_offset"]), (&json!("failed"), &json!(20)));
    assert_eq!(batch["tasks"][1]["error"]["kind"], "target_error");

    let rest = client.call("agent_status", json!({ "run_id": batch["run_id"], "offset": 20 }));
    let last = &rest["tasks"][3];
    assert_eq!((&last["id"], &last["state"]), (&json!("t23"), &json!("completed")));
    let whole = client.call("agent_status", json!({ "run_id": last["run_id"] }));
    assert!(
        whole["result"]
            .as_str()
            .unwrap()
            .ends_with("## Context\n\nfor all\n\n## Task\n\npart 23\n")
    );
}

#[test]
fn an_isolated_edit_is_resumed_read_as_a_diff_and_applied() {
    let sandbox = sandbox().with_model();
    sandbox.sample_repo();
    let write = |name: &str| Step::tool("Write", json!({ "file_path": name, "content": "new\n" }));
    sandbox.model().script([write("a.txt"), Step::text("one"), write("b.txt"), Step::text("two")]);
    let mut client = connect(&sandbox, &[]);
    let first = client.call("agent_start", json!({
        "prompt": "go", "target": "claude", "access": "workspace_write", "isolate": true, "wait": 100,
    }));
    assert_eq!(first["changes"], "pending", "{first}");
    let follow_up = json!({ "prompt": "more", "resume": first["run_id"], "wait": 100 });
    assert_refused(
        &connect(&sandbox, &["--plan"]).call("agent_start", follow_up.clone()),
        "policy",
        "plan mode",
    );
    let second = client.call("agent_start", follow_up.clone());
    assert_eq!(second["changed_files"], json!(["a.txt", "b.txt"]), "{second}");

    let id = &second["run_id"];
    let diff = client.call("agent_status", json!({ "run_id": id, "view": "diff" }));
    assert!(diff["diff"].as_str().unwrap().contains("+++ b/b.txt"));
    assert!(!sandbox.project().join("a.txt").exists());
    assert_eq!(client.call("agent_apply", json!({ "run_id": id }))["changes"], "applied");
    assert_eq!(sandbox.read("a.txt") + &sandbox.read("b.txt"), "new\nnew\n");
    assert_refused(&client.call("agent_start", follow_up), "invalid_input", "applied");
}

#[test]
fn a_follow_up_that_asks_for_another_agent_or_place_is_refused() {
    let sandbox = sandbox().with_model();
    sandbox.sample_repo().write("sub/a.txt", "");
    sandbox.model().script([Step::text("done")]);
    let mut client = connect(&sandbox, &[]);
    let mut job = json!({
        "agent": "task", "prompt": "go", "target": "claude", "access": "workspace_write",
        "cwd": ".", "isolate": false, "wait": 100,
    });
    job["resume"] = client.call("agent_start", job.clone())["run_id"].take();
    for (key, value) in [("isolate", json!(true)), ("agent", json!("plan")), ("cwd", json!("sub"))]
    {
        let mut other = job.clone();
        other[key] = value;
        assert_refused(&client.call("agent_start", other), "policy", "can't change");
    }
    assert_eq!(client.call("agent_start", job)["state"], "completed");
}
