//! A job that goes to another target when its own can't take it.

use fixtures::{Cli, Step};
use serde_json::{Value, json};

use crate::rig::{Rig, WRITE, finish};

/// Claude Code is the default target, and takes `steps` before its subscription is used up.
fn spend_claude(rig: &Rig, steps: impl IntoIterator<Item = Step>) {
    let reset = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 10_800;
    rig.model().script_for(Cli::Claude, steps.into_iter().chain([rig.spent_subscription(reset)]));
}

#[track_caller]
fn run(rig: &Rig, code: i32, flags: &[&str]) -> Value {
    let mut call = rig.call(&[&["run", "task", "go", "--timeout=90"], flags].concat());
    finish(call.env_remove("ANTHROPIC_API_KEY"), code)
}

/// Each target of a run, with the kind of its error.
fn attempts(run: &Value) -> Value {
    let all = run["attempts"].as_array().unwrap().iter();
    all.map(|attempt| json!([attempt["target"], attempt["error"]["kind"]])).collect()
}

fn requests_of(rig: &Rig, cli: Cli) -> usize {
    rig.model().requests().iter().filter(|request| request.cli == cli).count()
}

#[test]
fn a_spent_subscription_falls_back_to_a_clean_worktree_and_is_then_passed_over() {
    let rig = Rig::new(Cli::Claude);
    spend_claude(&rig, [rig.put("by-claude")]);
    let write = Step::tool("exec_command", json!({ "cmd": "ls > by-codex", "login": false }));
    rig.model().script_for(Cli::Codex, [write, Step::text("written")]);
    let first = run(&rig, 0, &[WRITE, "--isolate", "--fallback=codex"]);
    let moved = json!([["claude", "rate_limited"], ["codex", null]]);
    assert_eq!(attempts(&first), moved, "{first:#}");
    assert_eq!((&first["target"], &first["result"]), (&json!("codex"), &json!("written")));
    assert_eq!(requests_of(&rig, Cli::Claude), 2);
    assert!(rig.last_request().text().contains("go") && rig.count("by-claude") == 0);

    rig.model().script_for(Cli::Codex, [Step::text("again")]);
    assert_eq!(rig.complete(&["resume", "last", "more"])["target"], "codex");
    assert_eq!(rig.complete(&["apply", "last"])["changed_files"], json!(["by-codex"]));
    assert!(!rig.read("by-codex").contains("by-claude"));

    rig.config("fallback = ['codex']");
    rig.model().script_for(Cli::Codex, [Step::text("second")]);
    let second = run(&rig, 0, &[]);
    assert_eq!((attempts(&second), requests_of(&rig, Cli::Claude)), (moved, 2));
    assert_eq!(
        second["attempts"][0]["error"]["retry_at"],
        first["attempts"][0]["error"]["retry_at"]
    );

    // A job with no fallback still tries it, and its success ends the wait.
    rig.model().script_for(Cli::Claude, [Step::text("back"), Step::text("back")]);
    run(&rig, 0, &["--fallback="]);
    assert_eq!(attempts(&run(&rig, 0, &[])), json!([["claude", null]]));
}

#[test]
fn nothing_goes_to_another_vendor_unasked_or_for_another_failure_or_after_an_edit_in_place() {
    let rig = Rig::new(Cli::Claude);
    rig.custom_target("broken", ["false"]);
    let broken = run(&rig, 1, &["--target=broken", "--fallback=codex"]);
    assert_eq!(attempts(&broken), json!([["broken", "target_error"]]));

    spend_claude(&rig, [rig.put("by-claude")]);
    let edited = run(&rig, 1, &[WRITE, "--fallback=codex"]);
    assert!(edited["notes"].to_string().contains("already changed your files"), "{edited:#}");
    assert_eq!(rig.read("by-claude"), "planted");

    spend_claude(&rig, []);
    assert_eq!(attempts(&run(&rig, 1, &[])), json!([["claude", "rate_limited"]]));
    assert!(rig.model().requests().iter().all(|request| request.cli == Cli::Claude));
}

#[test]
fn a_missing_target_and_a_signed_out_one_fall_back_and_an_unknown_one_is_refused() {
    let rig = Rig::new(Cli::Claude);
    rig.config("[targets.gone]\ndriver = 'codex'\nprogram = '/nowhere/codex'");
    let run_of_three = run(&rig, 0, &["--target=gone", "--fallback=claude,gemini", WRITE]);
    let tried = json!([["gone", "start_failed"], ["claude", "auth"], ["gemini", null]]);
    assert_eq!(attempts(&run_of_three), tried, "{run_of_three:#}");

    assert!(run_of_three["notes"].to_string().contains("so it goes to gemini"));

    let mistyped = run(&rig, 3, &["--fallback=codx"]);
    assert!(mistyped["error"]["message"].as_str().unwrap().contains("codx"), "{mistyped}");
}
