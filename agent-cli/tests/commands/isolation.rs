use fixtures::Sandbox;
use serde_json::json;

use crate::{json, sandbox};

const ISOLATED: [&str; 6] = ["run", "task", "go", "--access", "workspace_write", "--isolate"];

fn writer(script: &str) -> Sandbox {
    let sandbox = sandbox();
    sandbox.custom_target("echo", ["sh", "-c", script]);
    sandbox.write("a.txt", "one\n");
    sandbox.sample_repo();
    sandbox
}

#[test]
fn changes_wait_in_a_worktree_until_they_are_applied() {
    let sandbox = writer("echo two > a.txt; echo new > b.txt; echo done");
    assert_depute!(sandbox, ["run", "task", "go", "--access", "workspace_write", "--isolate"], @r#"
    success: true
    exit_code: 0
    ----- stdout -----
    done

    ----- stderr -----
    run [ID]: task (bundled) on echo, workspace_write
    changed: a.txt, b.txt
    worktree: [ROOT]/depute/state/runs/[ID]/work/checkout
    next: depute diff [ID], then depute apply [ID] or depute discard [ID]
    "#);
    assert_eq!(sandbox.read("a.txt"), "one\n");
    let patch = json(&sandbox, &["diff", "last"]).1["diff"].to_string();
    assert!(patch.contains("-one\\n+two") && !patch.contains("pager.py"), "{patch}");

    assert_depute!(sandbox, ["apply", "last"], @r#"
    success: true
    exit_code: 0
    ----- stdout -----
    Applied to [ROOT]/project:
      a.txt
      b.txt

    ----- stderr -----
    "#);
    assert_eq!(sandbox.read("a.txt") + &sandbox.read("b.txt"), "two\nnew\n");
    let (_, run) = json(&sandbox, &["status", "last"]);
    assert_eq!((&run["changes"], &run["worktree"]), (&json!("applied"), &json!(null)));
    assert_eq!(json(&sandbox, &["apply", "last"]).0, 4);
}

#[test]
fn a_conflict_changes_nothing_and_keeps_the_work() {
    let sandbox = writer("echo two > a.txt; echo new > b.txt; echo done");
    json(&sandbox, &ISOLATED);
    sandbox.write("a.txt", "mine\n");
    assert_depute!(sandbox, ["apply", "last"], @r#"
    success: false
    exit_code: 4
    ----- stdout -----

    ----- stderr -----
    error: nothing was changed: the run's changes conflict with what is now at "a.txt". Undo or move your own edits there and try again, or name the other paths after the run's id
    "#);
    assert!(sandbox.read("a.txt") == "mine\n" && !sandbox.project().join("b.txt").exists());
    assert_eq!(json(&sandbox, &["discard", "last"]).1["changes"], "discarded");
}

#[test]
fn the_work_of_a_run_that_ended_badly_survives_gc_and_applies() {
    for (ending, state) in
        [("exit 1", "failed"), ("sleep 60", "timed_out"), ("sleep 60", "cancelled")]
    {
        let sandbox = writer(&format!("echo new > b.txt; echo written; {ending}"));
        let timeout = if state == "timed_out" { "2" } else { "100" };
        json(&sandbox, &[&["start"], &ISOLATED[1..], &["--timeout", timeout]].concat());
        if state == "cancelled" {
            let mut logs = sandbox
                .depute()
                .args(["logs", "-f", "last"])
                .stdout(std::process::Stdio::piped())
                .spawn()
                .unwrap();
            std::io::Read::read_exact(logs.stdout.as_mut().unwrap(), &mut [0; 7]).unwrap();
            json(&sandbox, &["cancel", "last"]);
            logs.wait().unwrap();
        }
        assert_eq!(json(&sandbox, &["wait", "last"]).1["state"], state);
        assert_eq!(json(&sandbox, &["gc", "--older-than", "0"]).1["removed"], 0);
        assert_eq!(json(&sandbox, &["apply", "last"]).1["changed_files"], json!(["b.txt"]));
        assert_eq!(json(&sandbox, &["gc", "--older-than", "0"]).1["removed"], 1);
    }
}

#[test]
fn new_files_that_git_ignores_outlast_apply() {
    let sandbox = writer("echo new > b.txt; echo kept > notes.tmp; echo done");
    sandbox.write(".git/info/exclude", "*.tmp\n");
    assert!(json(&sandbox, &ISOLATED).1["notes"].to_string().contains("notes.tmp"));
    let (_, run) = json(&sandbox, &["apply", "last"]);
    assert_eq!(sandbox.read(format!("{}/notes.tmp", run["worktree"].as_str().unwrap())), "kept\n");
}

#[test]
fn without_a_commit_to_start_from_the_message_says_what_to_do() {
    let sandbox = sandbox();
    assert_depute!(sandbox, ["run", "task", "go", "--access", "workspace_write", "--isolate"], @r#"
    success: false
    exit_code: 4
    ----- stdout -----

    ----- stderr -----
    error: "[ROOT]/project" is not in a git repository's working tree. Run this from one, or make one with `git init` and commit your files
    "#);
    sandbox.git(["init"]);
    assert_depute!(sandbox, ["run", "task", "go", "--access", "workspace_write", "--isolate"], @r#"
    success: false
    exit_code: 4
    ----- stdout -----

    ----- stderr -----
    error: the git repository at "[ROOT]/project" has no commit yet. Make one with `git add -A && git commit`, then try again
    "#);
}

#[test]
fn a_writer_in_place_reports_what_it_changed() {
    let sandbox = writer("rm a.txt; echo new > b.txt; echo done");
    assert_eq!(json(&sandbox, &ISOLATED[..5]).1["changed_files"], json!(["a.txt", "b.txt"]));
}

#[test]
fn applying_keeps_a_worktree_in_which_the_user_has_worked() {
    let sandbox = writer("echo two > a.txt; echo same > b.txt; echo done");
    let worktree = json(&sandbox, &ISOLATED).1["worktree"].as_str().unwrap().to_owned();
    let fix = sandbox.write(format!("{worktree}/a.txt"), "two, fixed\n");
    sandbox.write(format!("{worktree}/mine.txt"), "mine\n");
    sandbox.write(".git/info/exclude", ".env\nbuild/\n");
    sandbox.write(format!("{worktree}/.env"), "MINE=1\n");
    sandbox.write(format!("{worktree}/build/out"), "");

    let (_, run) = json(&sandbox, &["apply", "last"]);
    assert!(run["notes"].to_string().contains(r#"left there: a.txt, mine.txt, .env""#), "{run}");
    assert_eq!([sandbox.read("a.txt"), sandbox.read(&fix)], ["two\n", "two, fixed\n"]);
    let (_, run) = json(&sandbox, &["discard", "last"]);
    assert_eq!((&run["changes"], fix.exists()), (&json!("applied"), false));
}

#[test]
fn discard_takes_last_only_in_the_runs_own_project() {
    let sandbox = writer("echo two > a.txt; echo done");
    let id = json(&sandbox, &ISOLATED).1["run_id"].as_str().unwrap().to_owned();
    let (code, refusal) = json(&sandbox, &["discard", "last", "-C", "../outside"]);
    assert!(code == 4 && refusal.to_string().contains(&id), "{refusal}");
    assert_eq!(json(&sandbox, &["discard", &id, "-C", "../outside"]).1["changes"], "discarded");
}
