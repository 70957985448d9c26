//! Long answers, floods, stray lines and logs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use fixtures::peak_memory_kib;
use serde_json::json;

use crate::scene::{Scene, message, verdict};

const MIB: usize = 1 << 20;
const CLAUDE: &[&str] = &["--target", "claude"];
const INIT: &str = r#"{"type":"system","subtype":"init","session_id":"s-1"}"#;

fn success(answer: &str) -> String {
    json!({ "type": "result", "is_error": false, "result": answer }).to_string()
}

fn stdout(scene: &Scene, args: &[&str]) -> Vec<u8> {
    let output = scene.depute().args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn a_10_mb_answer_comes_back_byte_for_byte() {
    let scene = Scene::new();
    let bytes: Vec<_> = (0..10_000_000_u32).map(|n| (n % 251) as u8).chain(*b"\n").collect();
    scene.write("bytes", &bytes);
    assert!(stdout(&scene, &["run", "task", "misbehave cat bytes"]) == bytes);
    assert!(stdout(&scene, &["result", "last"]) == bytes);

    let words = "naïve \"quoted\" \\ 🦀\t\n".repeat(440_000);
    scene.write("stream", success(&words));
    let run = ["run", "task", "misbehave cat stream", "--target", "claude"];
    assert!(stdout(&scene, &run) == words.as_bytes());
}

#[test]
fn an_answer_is_whole_up_to_16_mib_and_fails_the_run_beyond() {
    let scene = Scene::new();
    let fits = format!("misbehave bytes {} line ''", 16 * MIB - 1);
    assert_eq!(stdout(&scene, &["run", "task", &fits]).len(), 16 * MIB);

    scene.write("stream", success(&"x".repeat(16 * MIB + 1)));
    for ended in
        [scene.run(&format!("{fits} print x"), &[]), scene.run("misbehave cat stream", CLAUDE)]
    {
        assert_eq!(verdict(&ended), (1, "answer_too_long"));
        assert!(message(&ended).contains("16 MiB") && ended.1["result"].is_null());
    }
}

#[test]
fn stray_lines_and_unknown_events_do_no_harm() {
    let scene = Scene::new();
    let deep = "{\"a\":".repeat(100_000);
    let noise = ["Update available!", "", "{broken", "[1]", "{}", r#"{"type":"novel"}"#, &deep];
    let odd = [r#"{"type":7}"#, r#"{"type":"assistant","message":{"content":[1,null,{}]}}"#];
    let lines = [&noise[..], &[INIT], &odd, &[&success("right")], &noise].concat().join("\r\n");
    scene.write("stream", [b"\xff\xfe\0\n", lines.as_bytes()].concat());
    let (code, run) = scene.run("misbehave long-line 200000 line '' cat stream", CLAUDE);
    assert_eq!((code, &run["result"]), (0, &json!("right")));
}

#[test]
fn a_stream_that_stops_short_is_no_success() {
    let scene = Scene::new();
    let whole = success("half");
    scene.write("stream", [INIT, &whole[..whole.len() - 1]].join("\n"));
    assert_eq!(verdict(&scene.run("misbehave cat stream", CLAUDE)), (1, "no_answer"));
}

#[test]
fn a_cli_that_hangs_after_its_result_still_completes() {
    let scene = Scene::new();
    scene.write("stream", success("right") + "\n");
    assert_eq!(scene.run("misbehave cat stream hang", CLAUDE).1["result"], "right");
}

#[test]
fn a_flood_of_1_gb_leaves_memory_flat_and_the_log_with_its_start_and_end() {
    let scene = Scene::new();
    let calm = scene.hold("calm", "line first", &[]);
    let flood = scene.hold("flood", "line first bytes 500000000 ebytes 500000000", &[]);
    let [usual, peak] = [&calm, &flood].map(|run| peak_memory_kib(run.supervisor).unwrap());
    assert!(peak < usual + 4096, "{peak} KiB against {usual} KiB");
    flood.fifo.release();
    assert_eq!(verdict(&scene.wait(&flood.id)), (1, "answer_too_long"));

    let files = fs::read_dir(scene.file(&flood.id, "")).unwrap();
    let kept: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(kept <= 64 * MIB as u64, "{kept} bytes");
    let log = String::from_utf8(stdout(&scene, &["logs", &flood.id])).unwrap();
    assert!(log.starts_with("first\n") && log.contains("the middle of this log is left out"));
    assert!(log[log.len() - 200_000..].contains("done"));
}

#[test]
fn logs_follow_prints_as_the_run_does_and_ends_with_it() {
    let scene = Scene::new();
    let held = scene.hold("held", "line early", &[]);
    let mut logs =
        scene.depute().args(["logs", "-f", &held.id]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "early");
    held.fifo.release();
    assert_eq!(lines.collect::<Vec<_>>(), ["done"]);
    assert!(logs.wait().unwrap().success());
}
