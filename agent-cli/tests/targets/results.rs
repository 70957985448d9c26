//! A result is what the model said and spent, however the run ended.

use fixtures::{Cli, Step};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::rig::{Rig, finish};

on_each_cli!(
    an_answer_that_the_provider_cut_fails_and_is_kept,
    a_stream_that_broke_off_leaves_nothing_in_the_answer,
    a_long_answer_in_one_piece_arrives_whole,
    every_ending_has_its_usage_and_its_model,
    a_run_that_was_interrupted_in_its_first_turn_can_be_followed_up,
    json_is_found_after_other_code_and_no_draft_stands_in_for_it,
);

fn an_answer_that_the_provider_cut_fails_and_is_kept(cli: Cli) {
    let rig = Rig::new(cli);
    let reasons: &[_] = match cli {
        Cli::Claude => &["max_tokens"],
        Cli::Codex => &["max_output_tokens", "content_filter"],
        Cli::Gemini => &["MAX_TOKENS", "RECITATION", "SAFETY"],
    };
    for reason in reasons {
        rig.model().script([Step::stopped("The bug is in fo", reason)]);
        let run = finish(&mut rig.call(&["run", "task", "go"]), 1);
        assert_eq!(run["error"]["kind"], "answer_cut", "{run}");
        assert!(run["result"].as_str().unwrap().starts_with("The bug is in fo"), "{run}");
    }
    rig.script([]);
    assert_eq!(rig.complete(&["resume", "last", "the rest"])["result"], "done");
}

#[test]
fn the_parts_that_claude_asks_for_make_one_answer() {
    let rig = Rig::new(Cli::Claude);
    let part = |text| Step::stopped(text, "max_tokens");
    let remark = [part("Let me look. "), rig.open(rig.project().join("pager.py"))];
    let parts = [part("The bug "), Step::broken("is wr"), part("is in fo"), Step::text("o.rs.")];
    rig.model().script(remark.into_iter().chain(parts));
    assert_eq!(rig.complete(&["run", "task", "go"])["result"], "The bug is in foo.rs.");
}

#[test]
fn a_reply_that_claude_set_aside_is_no_part_of_the_answer() {
    let rig = Rig::new(Cli::Claude);
    rig.model().script([Step::stopped("First half", "refusal"), Step::text("I can't help.")]);
    assert_eq!(rig.complete(&["run", "task", "go"])["result"], "I can't help.");
    rig.model().script([Step::stopped("First half", "refusal")]);
    assert_eq!(finish(&mut rig.call(&["run", "task", "go"]), 1)["error"]["kind"], "answer_cut");

    let verdict = json!({ "overall_correctness": "correct", "explanation": "e", "confidence": 0.9, "findings": [] });
    rig.model().script([Step::text(verdict.to_string()), Step::text("I withdraw that.")]);
    let run = finish(&mut rig.call(&["run", "reviewer", "--diff", "--fail-on=1"]), 1);
    assert_eq!([&run["error"]["kind"], &run["result"]], ["invalid_output", "I withdraw that."]);
}

#[test]
fn a_reply_that_broke_off_and_that_gemini_accepts_is_cut() {
    let rig = Rig::new(Cli::Gemini);
    // Its own telemetry is the source where the settings name no way to sign in.
    for has_key in [true, false] {
        rig.script([rig.open(rig.project().join("pager.py")), Step::broken("The bugs are: 1. Th")]);
        let mut call = rig.call(&["run", "task", "go"]);
        if !has_key {
            rig.gemini_settings(|settings| settings["security"] = json!({}));
            call.env_remove("GEMINI_API_KEY")
                .env("GOOGLE_GENAI_USE_VERTEXAI", "true")
                .env("GOOGLE_API_KEY", "made-up");
            call.env("GOOGLE_VERTEX_BASE_URL", rig.model().url());
        }
        let run = finish(&mut call, 1);
        assert_eq!([&run["error"]["kind"], &run["result"]], ["answer_cut", "The bugs are: 1. Th"]);
    }
}

fn a_stream_that_broke_off_leaves_nothing_in_the_answer(cli: Cli) {
    let rig = Rig::new(cli);
    rig.model().script([Step::broken("The bug is in fo"), Step::text("The bug is in foo.rs.")]);
    assert_eq!(rig.complete(&["run", "task", "go"])["result"], "The bug is in foo.rs.");
}

fn a_long_answer_in_one_piece_arrives_whole(cli: Cli) {
    let rig = Rig::new(cli);
    let answer: String = (0..40_000).map(|number| format!("é{number}.")).collect();
    rig.model().script([Step::text(&answer)]);
    let run = rig.complete(&["run", "task", "go"]);
    assert!(run["result"] == answer, "{} bytes", run["result"].to_string().len());
    assert_eq!(run["usage"]["output_tokens"], 20);
}

/// Checks that the run is charged for so many of the scripted replies, and names their model.
#[track_caller]
fn assert_spent(rig: &Rig, run: &Value, replies: u64) {
    let usage = [&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]];
    assert_eq!(usage, [&json!(100 * replies), &json!(20 * replies)], "{run}");
    let request = rig.last_request();
    let asked = request.body["model"].as_str().or(request.path.split(['/', ':']).nth(3));
    assert_eq!(run["model"].as_str(), asked, "{run}");
}

/// Kills the supervisor, which is the run's second owner, and returns the run once it has ended.
fn kill_supervisor(rig: &Rig, id: &str) -> Value {
    let start: Value =
        rig.read(rig.state().join("runs").join(id).join("start.json")).parse().unwrap();
    let pid = start["body"]["owners"][1]["pid"].as_i64().unwrap();
    kill(Pid::from_raw(pid as i32), Signal::SIGKILL).unwrap();
    finish(&mut rig.call(&["wait", id]), 1)
}

fn every_ending_has_its_usage_and_its_model(cli: Cli) {
    let rig = Rig::new(cli);
    let look = || [rig.open(rig.project().join("pager.py"))];
    rig.script(look());
    // By default Gemini would also pay for a request that chooses its model.
    rig.gemini_settings(|settings| settings["model"]["name"] = "flash".into());
    let first = rig.complete(&["run", "task", "go"]);
    assert_spent(&rig, &first, 2);

    let id = rig.start_held(look(), &["resume", "last", "more", "--detach"]);
    assert_spent(&rig, &rig.complete(&["cancel", &id]), 1);

    let id = rig.start_held(look(), &["resume", &id, "more", "--detach"]);
    assert_spent(&rig, &kill_supervisor(&rig, &id), 1);

    rig.model().script(look().into_iter().chain([Step::status(400)]));
    assert_spent(&rig, &finish(&mut rig.call(&["resume", "last", "more"]), 1), 1);

    // Nothing is counted twice.
    rig.script([]);
    assert_spent(&rig, &rig.complete(&["resume", "last", "more"]), 1);
    if cli == Cli::Claude {
        let cost = |run: &Value| run["usage"]["cost_usd"].as_f64().unwrap();
        let runs = rig.complete(&["runs"]);
        let later = runs.as_array().unwrap().iter().filter(|run| run["run_id"] != first["run_id"]);
        assert!(later.map(cost).all(|own| (own - cost(&first) / 2.0).abs() < 1e-9), "{runs}");
    }
}

#[test]
fn a_run_that_timed_out_has_its_usage() {
    let rig = Rig::new(Cli::Codex);
    let look = rig.open(rig.project().join("pager.py"));
    let id = rig.start_held([look], &["start", "task", "go", "--timeout=8"]);
    assert_spent(&rig, &finish(&mut rig.call(&["wait", &id]), 124), 1);
}

fn a_run_that_was_interrupted_in_its_first_turn_can_be_followed_up(cli: Cli) {
    let rig = Rig::new(cli);
    for is_killed in [false, true] {
        let id = rig.start_held([], &["start", "task", "FIRST-TASK"]);
        drop(if is_killed { kill_supervisor(&rig, &id) } else { rig.complete(&["cancel", &id]) });
        let id = rig.start_held([], &["resume", &id, "SECOND-TASK", "--detach"]);
        rig.complete(&["cancel", &id]);

        rig.script([]);
        assert_eq!(rig.complete(&["resume", &id, "THIRD-TASK"])["result"], "done");
        assert_eq!(["FIRST-TASK", "SECOND-TASK", "THIRD-TASK"].map(|task| rig.count(task)), [1; 3]);
    }
}

fn json_is_found_after_other_code_and_no_draft_stands_in_for_it(cli: Cli) {
    let rig = Rig::new(cli);
    let schema =
        json!({ "type": "object", "required": ["n"], "properties": { "n": { "multipleOf": 2 } } });
    rig.write("schema.json", schema.to_string());
    let run = || rig.complete(&["run", "task", "go", "--schema=schema.json"])["output"].take();
    for answer in [
        "It is here:\n```rust\nfn f() { g([1]) }\n```\nSo:\n```json\n{\"n\": 2}\n```\nDone [1].",
        "With `if x { y }` and {\"n\": 4} ruled out, it is {\"n\": 2}, see [1].",
    ] {
        rig.model().script([Step::text(answer), Step::status(400)]);
        assert_eq!(run(), json!({ "n": 2 }));
    }
    let draft_then_broken = "```json\n{\"n\": 4}\n```\nNo:\n```json\n{\"n\": 2,}\n```";
    rig.model().script([Step::text(draft_then_broken), Step::text("{\"n\": 2}")]);
    assert_eq!(run(), json!({ "n": 2 }));
}
