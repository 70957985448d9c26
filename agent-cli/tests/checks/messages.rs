//! `send`, against a run's check and its ending.

use fixtures::{Fifo, Kernel, McpClient};
use serde_json::json;

use crate::{Project, WRITE, assert_holds, codes};

#[test]
fn a_message_at_any_moment_is_answered_or_refused() {
    let (project, mut random) = (Project::on(Kernel::default()), fastrand::Rng::with_seed(17));
    project.custom_target("echo", ["cat"]).config("[limits]\nmax_starts = 1000");
    let (mut answered, mut refused) = (0, 0);
    for _ in 0..40 {
        let mut client = McpClient::connect(project.depute().arg("mcp"), &[]);
        let id = client.call("agent_start", json!({ "prompt": "Go.", "target": "echo" }))["run_id"]
            .take();
        let mut sent = Vec::new();
        for number in 0..6 {
            // The delay is the input: it moves the message across the run's life.
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..1000 << number)));
            let message = format!("MESSAGE-{number}");
            let reply = client.call("agent_send", json!({ "run_id": id, "message": message }));
            sent.push((message, reply["error"].is_null()));
        }
        client.call("agent_wait", json!({ "run_ids": [id] }));
        let answer = project.expect(0, &["result", id.as_str().unwrap()])["result"].to_string();
        for (message, is_accepted) in sent {
            assert_eq!(answer.contains(&message), is_accepted, "{message}: {answer}");
            *(if is_accepted { &mut answered } else { &mut refused }) += 1;
        }
        assert!(
            client.call("agent_send", json!({ "run_id": id, "message": "late" }))["error"]
                .is_object()
        );
    }
    assert!(answered > 0, "all {refused} came too late");
}

#[test]
fn work_that_a_message_calls_for_is_checked_again() {
    for (first, rounds, wanted) in
        [(0, "--rounds=2", json!([0, 3, 3])), (4, "--rounds=1", json!([4, 3]))]
    {
        let project = Project::on(Kernel::default());
        let (fifo, outside) = (Fifo::new(project.outside().join("held")), project.outside());
        let check =
            format!("--check=test -e broken && exit 3; cat {:?}; exit {first}", fifo.path());
        let flags = [WRITE, &check, rounds, "--add-dir", outside.to_str().unwrap()];
        let run = project.expect(0, &[&["start", "task", "DO touch new"][..], &flags].concat());
        let id = run["run_id"].as_str().unwrap();
        fifo.wait_until_reached();
        project.expect(0, &["send", id, "DO touch broken"]);
        fifo.release();

        project.text(&["wait", id]);
        assert_eq!(codes(&project.expect(0, &["status", id])), wanted);
        assert_holds(project.expect(0, &["apply", id]), &["have not passed"]);
    }
}

#[test]
fn a_message_needs_the_runs_rights_and_is_never_lost_in_silence() {
    let project = Project::on(Kernel::default());
    let run = project.expect(0, &["start", "task", "DO sleep 600", WRITE]);
    let mut client = McpClient::connect(project.depute().args(["mcp", "--plan"]), &[]);
    let reply = client.call("agent_send", json!({ "run_id": run["run_id"], "message": "Go." }));
    assert_eq!(reply["error"]["kind"], "policy", "{reply}");
    assert_holds(project.expect(4, &["send", "last", " "]), &["empty"]);
    let long = "x".repeat(120_000);
    (0..8).for_each(|_| _ = project.expect(0, &["send", "last", &long]));
    assert_holds(project.expect(4, &["send", "last", &long]), &["1 MiB"]);
    assert_holds(project.expect(4, &["send", "last", "-"]), &["empty"]);
    project.expect(0, &["send", "last", "- TOO-LATE"]);
    assert_holds(
        &project.expect(0, &["cancel", "last"])["notes"],
        &["before it answered this message: - TOO-LATE"],
    );
}
