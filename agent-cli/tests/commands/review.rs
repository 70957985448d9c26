use fixtures::Sandbox;
use serde_json::json;

use crate::{json, sandbox, told};

fn reviewer_finds(sandbox: &Sandbox, priorities: &[u8]) {
    let findings = priorities.iter().map(|priority| {
        json!({
            "title": format!("Fault {priority}"), "body": "The last page\nis lost.", "priority": priority,
            "confidence": 0.8, "file_path": sandbox.project().join("pager.py"), "line_start": 15, "line_end": 15 + priority,
        })
    });
    let review = json!({
        "overall_correctness": if priorities.is_empty() { "correct" } else { "incorrect" },
        "explanation": "I read the change.", "confidence": 0.9, "findings": findings.collect::<Vec<_>>(),
    });
    sandbox.misbehaving_target("echo", ["print", &review.to_string()]);
}

#[test]
fn findings_print_worst_first_with_file_and_line() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    reviewer_finds(&sandbox, &[2, 0]);
    assert_depute!(sandbox, ["run", "reviewer", "--diff", "--fail-on", "1"], @r#"
    success: false
    exit_code: 5
    ----- stdout -----
    Verdict: incorrect, 2 findings (confidence 0.9)
    I read the change.

    [P0] pager.py:15  Fault 0 (confidence 0.8)
         The last page
         is lost.

    [P2] pager.py:15-17  Fault 2 (confidence 0.8)
         The last page
         is lost.

    ----- stderr -----
    run [ID]: reviewer (bundled) on echo, read_only
    note: the diff: uncommitted changes (1 file)
    error: The review does not pass --fail-on.
    "#);
}

#[test]
fn the_gate_tells_a_finding_from_a_clean_review_and_an_outage() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    let gate = ["run", "reviewer", "--diff", "--fail-on", "P1"];
    for (priorities, code) in [(&[1][..], 5), (&[2, 3], 0), (&[], 0)] {
        reviewer_finds(&sandbox, priorities);
        assert_eq!(json(&sandbox, &gate).0, code, "{priorities:?}");
        assert_eq!(json(&sandbox, &["wait", "last"]).0, code, "{priorities:?}");
    }
    sandbox.misbehaving_target("echo", ["exit", "5"]);
    assert_eq!(json(&sandbox, &gate).0, 1);

    sandbox.write("long.txt", "line\n".repeat(200_000));
    let (code, printed) = json(&sandbox, &gate);
    assert!(code == 4 && printed.to_string().contains("too long"), "{printed}");
}

#[test]
fn the_diff_and_attachments_reach_the_child_and_secrets_are_only_named() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    sandbox.write(".env", "TOKEN=made-up-4711");
    let log = sandbox.write(sandbox.outside().join("test.log"), "```\nit broke");
    let text = told(&sandbox, &["run", "task", "--diff", "--attach", log.to_str().unwrap()]);
    assert!(
        text.contains("+++ b/pager.py") && text.contains("````\n```\nit broke\n````"),
        "{text}"
    );
    assert!(text.contains(".env") && !text.contains("4711"), "{text}");
}

#[test]
fn an_empty_diff_starts_nothing() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    sandbox.git(["commit", "-am", "All of it"]);
    assert_depute!(sandbox, ["run", "reviewer", "--diff", "--fail-on", "1"], @r#"
    success: true
    exit_code: 0
    ----- stdout -----

    ----- stderr -----
    Nothing to review: the diff is empty (uncommitted changes).
    "#);
    assert_eq!(json(&sandbox, &["runs"]).1, json!([]));
}

#[test]
fn several_opinions_come_by_target_and_one_failure_loses_no_other() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    reviewer_finds(&sandbox, &[1]);
    sandbox.misbehaving_target("down", ["eprint", "no route", "exit", "7"]);
    assert_depute!(sandbox, ["run", "reviewer", "--diff", "--target", "down,echo"], @r#"
    success: false
    exit_code: 1
    ----- stdout -----
    ## down: failed (reviewer on down, run [ID])

    Run [ID] failed (target_error): The target exited with code 7. no route

    ## echo: completed (reviewer on echo, run [ID])

    Verdict: incorrect, 1 finding (confidence 0.9)
    I read the change.

    [P1] pager.py:15-16  Fault 1 (confidence 0.8)
         The last page
         is lost.


    ----- stderr -----
    batch [ID]: 2 tasks, 2 at a time
    note: the diff: uncommitted changes (1 file)
    1 of 2 completed
    "#);
}

#[test]
fn neither_an_outage_nor_a_bare_verdict_lets_a_bad_change_pass() {
    let sandbox = sandbox();
    sandbox.sample_repo().misbehaving_target("down", ["exit", "7"]);
    reviewer_finds(&sandbox, &[1]);
    let gate = ["run", "reviewer", "--diff", "--fail-on=1", "--target=echo,down"];
    assert_eq!(json(&sandbox, &gate).0, 5);
    let (code, last) = json(&sandbox, &["wait", "last"]);
    assert_eq!((code, last["tasks"].as_array().unwrap().len()), (5, 2));

    let bare = json!({ "overall_correctness": "incorrect", "explanation": "No.", "confidence": 1 });
    sandbox.misbehaving_target("echo", ["print", &bare.to_string()]);
    assert_eq!(json(&sandbox, &gate[..4]).0, 5);
}

#[test]
fn a_token_is_known_by_its_text_in_a_file_and_in_a_variable() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    let random = "aB3".repeat(14);
    let tokens = ["ghp_", "sk-ant-api03-", "AKIA", "xoxb-"].map(|start| start.to_owned() + &random);
    for (number, token) in tokens.iter().enumerate() {
        sandbox.write(format!("notes{number}.txt"), format!("key = \"{token}\"\n"));
    }
    let harmless =
        format!("task-{random} sk-{} ghp_{}", "a-long-css-class".repeat(3), "x".repeat(36));
    sandbox.write("plain.txt", &harmless);
    let text = told(&sandbox, &["run", "task", "--diff"]);
    assert!(text.contains(&harmless) && !tokens.iter().any(|token| text.contains(token)), "{text}");

    let mut dry = sandbox.depute();
    dry.args(["run", "task", "go", "--dry-run", "--json"]).env("GH", &tokens[0]).env("A", harmless);
    let report: serde_json::Value = serde_json::from_slice(&dry.output().unwrap().stdout).unwrap();
    assert_eq!(report["removed_env"], json!(["GH"]));
}
