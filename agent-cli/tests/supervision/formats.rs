//! State files as format 1 wrote them. They must stay readable, so the examples never change.

use serde_json::{Value, json};

use crate::scene::{Scene, message, verdict};

const START: &str = include_str!("format-1/start.json");
const END: &str = include_str!("format-1/end.json");
const CONVERSATION: &str = include_str!("format-1/conversation.json");
const BATCH: &str = include_str!("format-1/tasks.json");
const RUN_ID: &str = "0123456789ab";
const BATCH_ID: &str = "ba9876543210";

/// Returns the file's path.
fn install(scene: &Scene, name: &str, example: &str) -> std::path::PathBuf {
    let path = match name {
        "tasks.json" => scene.state().join("batches").join(BATCH_ID).join(name),
        _ => scene.file(RUN_ID, name),
    };
    scene.write(path, example.replace("/example", scene.root().to_str().unwrap()))
}

fn install_all(scene: &Scene) -> [std::path::PathBuf; 4] {
    [
        ("start.json", START),
        ("end.json", END),
        ("conversation.json", CONVERSATION),
        ("tasks.json", BATCH),
    ]
    .map(|(name, example)| install(scene, name, example))
}

fn holds_all_of(read: &Value, stored: &Value) -> bool {
    match stored.as_object() {
        Some(fields) => fields.iter().all(|(key, value)| holds_all_of(&read[key], value)),
        None => read == stored,
    }
}

#[test]
fn no_field_of_a_stored_record_is_lost_in_reading() {
    for example in [START, END] {
        let stored = example.parse::<Value>().unwrap()["body"].take();
        let record: depute::store::Record = serde_json::from_value(stored.clone()).unwrap();
        assert!(holds_all_of(&json!(record), &stored), "{record:?}");
    }
}

#[test]
fn a_stored_start_from_another_boot_reads_as_lost() {
    let scene = Scene::new();
    install(&scene, "start.json", START);
    assert_eq!(verdict(&scene.ask(&["status", RUN_ID])), (0, "supervisor_lost"));
}

#[test]
fn a_stored_run_conversation_and_batch_open_whole() {
    let scene = Scene::new();
    install_all(&scene);
    let run = json!({
        "state": "completed", "result": "Added the note.", "target": "claude",
        "access": "workspace_write", "changed_files": ["note.txt"], "changes": "pending",
        "usage": { "input_tokens": 120, "output_tokens": 30, "cost_usd": 0.25 },
    });
    let (_, read) = scene.ask(&["result", RUN_ID]);
    assert!(holds_all_of(&read, &run), "{read}");
    let (_, batch) = scene.ask(&["result", BATCH_ID]);
    assert!(batch["tasks"][0]["id"] == "note" && holds_all_of(&batch["tasks"][0], &run), "{batch}");

    let (code, follow_up) = scene.ask(&["resume", RUN_ID, "And another", "--dry-run"]);
    assert!(code == 0 && follow_up.to_string().contains("example-session"), "{follow_up}");
}

#[test]
fn a_newer_format_is_refused_by_name_and_never_swept() {
    let scene = Scene::new();
    let [_, end, conversation, batch] = install_all(&scene);
    for (path, args) in [
        (&conversation, &["resume", RUN_ID, "More"][..]),
        (&end, &["status", RUN_ID]),
        (&batch, &["status", BATCH_ID]),
    ] {
        scene.write(path, r#"{"format": 2, "body": "anything"}"#);
        let refused = scene.ask(args);
        let words = format!("{} has format 2, which a newer depute wrote.", path.display());
        assert_eq!((refused.0, message(&refused)), (1, words.as_str()));
        assert_eq!(refused.1["error"]["hint"], "Upgrade depute.");
    }
    let long_ago = std::time::UNIX_EPOCH;
    std::fs::File::open(batch.parent().unwrap()).unwrap().set_modified(long_ago).unwrap();
    scene.ask(&["gc", "--older-than", "0"]);
    assert!(end.exists() && conversation.exists() && batch.exists());
}

#[test]
fn a_stored_review_opens_whole() {
    let (scene, report) = (Scene::new(), include_str!("format-1/review/report.json"));
    install(&scene, "end.json", include_str!("format-1/review/end.json"));
    install(&scene, "report.json", report);
    let output = scene.depute().args(["result", RUN_ID, "--json"]).output().unwrap();
    let read: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(holds_all_of(&read, &report.parse::<Value>().unwrap()["body"]["review"]), "{read:#}");
    assert_eq!(output.status.code(), Some(5));
}
