//! `gc` and the daily sweep.

use std::fs::File;
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::scene::{Scene, ids, signal, verdict};

fn ended_days_ago(scene: &Scene, days: i64) -> String {
    let (id, then) = (scene.finished(), Timestamp::now() - SignedDuration::from_hours(24 * days));
    let backdate =
        |file: &mut serde_json::Value| file["body"]["ending"]["finished_at"] = json!(then);
    scene.edit(&scene.file(&id, "end.json"), backdate);
    id
}

#[test]
fn gc_removes_runs_after_14_days_and_never_a_live_one() {
    let scene = Scene::new();
    let (old, recent) = (ended_days_ago(&scene, 15), ended_days_ago(&scene, 13));
    let live = scene.hold("live", "", &[]);
    assert_eq!(scene.ask(&["gc"]).1["removed"], 1);
    assert_eq!(verdict(&scene.ask(&["status", &old])), (3, "unknown_run"));
    assert_eq!(ids(&scene.list(&["events"])), [recent]);

    assert_eq!(scene.ask(&["gc", "--older-than", "0"]).1["removed"], 1);
    assert_eq!(ids(&scene.list(&["runs"])), [live.id.as_str()]);
    live.fifo.release();
    assert_eq!(scene.wait(&live.id).1["result"], "done");
}

#[test]
fn a_run_that_ends_sweeps_once_a_day() {
    let scene = Scene::new();
    let old = ended_days_ago(&scene, 15);
    scene.finished();
    scene.settle();
    assert!(scene.file(&old, "").exists());

    let yesterday = SystemTime::now() - Duration::from_secs(25 * 3600);
    File::open(scene.state().join("swept")).unwrap().set_modified(yesterday).unwrap();
    scene.finished();
    scene.settle();
    assert!(!scene.file(&old, "").exists());
    assert_eq!(scene.list(&["runs"]).len(), 2);
}

#[test]
fn gc_keeps_unapplied_changes_however_their_run_ended() {
    let scene = Scene::new();
    scene.sample_repo();
    let names = ["completed", "cancelled", "taken-over", "lost"];
    let flags = ["--access", "workspace_write", "--isolate"];
    let runs = names.map(|name| scene.hold(name, &format!("write {name} work"), &flags));
    runs[0].fifo.release();
    scene.ask(&["cancel", &runs[1].id]);
    signal(runs[2].supervisor, Signal::SIGKILL);
    runs[3].kill_both_owners();
    scene.settle();

    let (_, swept) = scene.ask(&["gc", "--older-than", "0"]);
    assert_eq!(swept["removed"], 0);
    assert_eq!(swept["kept_for_changes"].as_array().unwrap().len(), 4);
    for (name, run) in names.iter().zip(&runs) {
        assert_eq!(scene.ask(&["apply", &run.id]).0, 0, "{name}");
        assert_eq!(scene.read(name), "work");
    }
    assert_eq!(scene.ask(&["gc", "--older-than", "0"]).1["removed"], 4);
}

#[test]
fn runs_that_start_during_gc_are_all_listed_once() {
    let scene = Scene::new();
    let mut started = vec![scene.finished()];
    std::thread::scope(|scope| {
        let starter = scope.spawn(|| started.extend((0..25).map(|_| scene.finished())));
        while !starter.is_finished() {
            assert_eq!(scene.ask(&["gc"]).0, 0);
        }
    });
    started.reverse();
    assert_eq!(ids(&scene.list(&["runs", "--all"])), started);
}
