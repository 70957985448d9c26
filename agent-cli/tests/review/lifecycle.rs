//! A review as one thing with one id, under outages, cancels and kills.

use std::process::Stdio;

use fixtures::{Fifo, wait_for_exit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::{Project, skipped, the_bug};

/// With one slot, `a` finds the bug and then `held` blocks.
fn with_a_held_member() -> (Project, Fifo) {
    let project = Project::new();
    let fifo = project.fifo("held");
    project.link("misbehave", fixtures::misbehave()).config("[limits]\nmax_active = 1");
    project.member("a", "", &[the_bug()]).member(
        "held",
        &format!("misbehave wait-fifo {}", fifo.arg()),
        &[],
    );
    (project, fifo)
}

fn assert_nothing_is_left(project: &Project) {
    while let Some(&pid) = project.processes().first() {
        wait_for_exit(pid);
    }
    let runs = project.expect(0, "runs");
    assert!(runs.as_array().unwrap().iter().all(|run| run["finished_at"].is_string()), "{runs:#}");
}

fn coordinator(project: &Project, review: &Value) -> u32 {
    let path =
        project.state().join("runs").join(review["run_id"].as_str().unwrap()).join("start.json");
    project.read(path).parse::<Value>().unwrap()["body"]["owners"][0]["pid"].as_u64().unwrap()
        as u32
}

#[test]
fn a_detached_review_has_one_id_for_status_top_wait_and_its_event() {
    let (project, fifo) = with_a_held_member();
    let (_, id, _) = project.text("review --target a,held --detach --fail-on 1");
    let id = id.trim();
    fifo.wait_until_reached();
    let status = project.expect(0, "status last");
    assert_eq!(
        [&status["run_id"], &status["state"], &status["verdict"]],
        [id, "running", "incomplete"]
    );
    assert!(
        status["progress"].as_str().unwrap().ends_with("a finished part 1 of 1: 0 of 1 parts done"),
        "{status:#}"
    );
    assert_eq!(project.expect(0, "top")["runs"][0]["run_id"], id);
    project.expect(75, "result last");

    fifo.release();
    assert_eq!(project.expect(5, &format!("wait {id}"))["verdict"], "incorrect");
    let events = project.expect(0, "events");
    assert_eq!((events.as_array().unwrap().len(), &events[0]["run_id"]), (1, &json!(id)));
    assert!(
        project.text("result last --format github").1.starts_with("::error file=pager.py,line=15,")
    );
    assert!(project.text("logs last").1.contains("1 of 1 parts done"));
    assert_nothing_is_left(&project);
    assert_eq!(project.expect(0, "gc --older-than 0")["removed"], 4);
}

#[test]
fn findings_outlast_a_cancel_and_a_killed_coordinator_and_its_runs_do_not() {
    for state in ["cancelled", "failed"] {
        let (project, fifo) = with_a_held_member();
        let started = project.expect(0, "review --target a,held --detach");
        fifo.wait_until_reached();
        // The held run has begun, and the report that names it may be a moment behind.
        while project.expect(0, "status last")["runs"][1].is_null() {}
        if state == "cancelled" {
            project.expect(0, "cancel last");
        } else {
            kill(Pid::from_raw(coordinator(&project, &started) as i32), Signal::SIGKILL).unwrap();
        }
        let review = project.expect(if state == "failed" { 1 } else { 130 }, "wait last");
        assert_eq!([&review["state"], &review["verdict"]], [state, "incomplete"]);
        assert_eq!(review["findings"][0]["line_start"], 15);
        assert_nothing_is_left(&project);
    }
}

#[test]
fn an_attended_review_ends_with_its_starter() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let (project, fifo) = with_a_held_member();
        let starter = project
            .depute()
            .args(["review", "--target=a,held"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        fifo.wait_until_reached();
        kill(Pid::from_raw(starter.id() as i32), signal).unwrap();
        let printed = String::from_utf8(starter.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(printed.contains("The last page is lost"), signal == Signal::SIGINT);
        assert_eq!(project.expect(130, "wait last")["findings"][0]["line_start"], 15);
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_failed_part_is_tried_once_more_and_an_outage_never_passes() {
    let project = Project::new();
    project.member("flaky", "mkdir ${task%/*}/once 2>/dev/null && exit 3", &[]);
    let review = project.expect(0, "review --target flaky --fail-on 1");
    assert_eq!((project.tasks(&review).len(), &review["verdict"]), (2, &json!("correct")));

    project.add_parts(2);
    project.member("half", "grep -q '^+value_1_' $task && exit 3", &[the_bug()]);
    for (flags, code) in [("", 1), (" --fail-on 0", 1), (" --fail-on 1", 5)] {
        let review = project.expect(code, &format!("review --target half{flags}"));
        assert_eq!(
            [&review["state"], &review["verdict"], &review["error"]["kind"]],
            ["failed", "incomplete", "target_error"]
        );
        assert_eq!(
            (skipped(&review), &review["findings"][0]["recheck"]),
            (vec!["src/big1.py (no reviewer read it)".into()], &json!("confirmed"))
        );
    }
    let review = project.expect(0, "review --target half,ok");
    assert!(
        review["problems"][0].as_str().unwrap().starts_with("half fell short on part 2 of 2"),
        "{review:#}"
    );
}

#[test]
fn a_review_is_one_start_and_waits_when_none_is_left() {
    let project = Project::new();
    project.config("[limits]\nmax_starts = 2");
    project.add_parts(5);
    assert_eq!(project.tasks(&project.expect(0, "review")).len(), 5);
    project.expect(0, "run task go");
    project.expect(75, "run task go");
    assert_eq!(project.expect(0, "review --detach")["state"], "queued");
    assert_eq!(project.expect(0, "cancel last")["runs"], json!([]));
    assert_nothing_is_left(&project);
}
