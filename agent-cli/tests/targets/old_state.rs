//! A whole state directory that the first release wrote, with `cargo record state`. It never changes.

use std::fs;

use fixtures::{Cli, RECORDED_ROOT, rewrite_tree};
use serde_json::Value;

use crate::rig::{Rig, names};

on_each_cli!(a_conversation_resumes);

/// Returns what that release printed for each run, by name.
fn restore(rig: &Rig) -> Value {
    fs::remove_dir_all(rig.project()).unwrap();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/targets/format-1.tar.gz");
    let mut tar = std::process::Command::new("tar");
    assert!(
        tar.args(["--no-same-owner", "-xzf", archive])
            .current_dir(rig.root())
            .status()
            .unwrap()
            .success()
    );
    rewrite_tree(rig.root(), &|text| rig.from_recorded(text)).unwrap();

    // A project's events are in a folder that is named by the FNV-1a hash of its path.
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = rig.project().to_str().unwrap().bytes().fold(0xcbf2_9ce4_8422_2325, step);
    let events = rig.state().join("events");
    fs::rename(events.join(&names(&events)[0]), events.join(format!("{hash:016x}"))).unwrap();
    let results = rig.read("../results.json");
    assert!(!results.contains(RECORDED_ROOT));
    results.parse().unwrap()
}

fn id(result: &Value) -> &str {
    result["batch_id"].as_str().or(result["run_id"].as_str()).unwrap()
}

/// Today's output may have more fields.
#[track_caller]
fn assert_holds_all_of(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| assert_holds_all_of(&now[key], value, key))
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}: {now}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| assert_holds_all_of(&now[at], item, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn every_run_batch_and_event_reads_as_it_did() {
    let rig = Rig::new(Cli::Claude);
    let mut results = restore(&rig);
    let events = results.as_object_mut().unwrap().remove("events").unwrap();
    for (name, then) in results.as_object().unwrap() {
        let output = rig.call(&["result", id(then)]).output().unwrap();
        assert_holds_all_of(&serde_json::from_slice(&output.stdout).unwrap(), then, name);
    }
    for state in ["completed", "failed", "timed_out", "cancelled"] {
        assert_eq!(results[state]["state"], state);
    }
    assert_eq!(rig.complete(&["runs", "--all"]).as_array().unwrap().len(), 12);
    let log =
        rig.offline(crate::rig::DEPUTE).args(["logs", id(&results["writer"])]).output().unwrap();
    assert!(String::from_utf8(log.stdout).unwrap().contains("> Write"));

    assert_eq!(events.as_array().unwrap().len(), 4);
    assert_holds_all_of(&rig.complete(&["events"]), &events, "events");
    rig.complete(&["events", "ack", "--all"]);
    assert_eq!(rig.complete(&["events"]), Value::Array(Vec::new()));
}

#[test]
fn pending_changes_outlast_a_sweep_and_apply_with_those_of_a_follow_up() {
    let rig = Rig::new(Cli::Claude);
    let results = restore(&rig);
    let before = rig.read("pager.py");
    assert_eq!(
        rig.complete(&["gc", "--older-than=0"])["kept_for_changes"].as_array().unwrap().len(),
        2
    );

    let diff = rig.complete(&["diff", id(&results["pending"])]);
    assert!(diff["diff"].as_str().unwrap().contains("+planted"), "{diff}");
    rig.complete(&["apply", id(&results["pending"])]);
    rig.script([rig.put("second.txt")]);
    rig.complete(&["resume", id(&results["writer"]), "more"]);
    let applied = rig.complete(&["apply", "last"]);
    assert_eq!(applied["changed_files"], serde_json::json!(["first.txt", "second.txt"]));
    assert_eq!(["NOTES.md", "first.txt", "second.txt"].map(|name| rig.read(name)), ["planted"; 3]);
    assert_eq!(rig.read("pager.py"), before);
}

fn a_conversation_resumes(cli: Cli) {
    let rig = Rig::new(cli);
    let first = &restore(&rig)[cli.name()];
    rig.script([rig.put(rig.project().join("new.txt"))]);
    let second = rig.complete(&["resume", id(first), "SECOND-TASK"]);
    assert_eq!((&second["conversation"], &second["access"]), (&first["run_id"], &first["access"]));
    let text = rig.last_request().text();
    for part in ["FIRST-TASK", "FIRST-ANSWER", "SECOND-TASK"] {
        assert!(text.contains(part), "{part} is missing");
    }
    assert!(!rig.has("new.txt"));
}
