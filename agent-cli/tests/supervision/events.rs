//! Events: delivered until acknowledged, to their own project.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::scene::{Scene, ids, verdict};

#[test]
fn an_event_is_redelivered_until_acknowledged_and_only_in_its_project() {
    let scene = Scene::new();
    scene.sample_repo().write("src/file", "");
    let (first, second) = (scene.finished(), scene.finished());
    scene.run("printf foreground", &[]);
    let elsewhere = scene.outside();
    let elsewhere = elsewhere.to_str().unwrap();

    assert!(scene.list(&["events", "-C", elsewhere]).is_empty());
    assert_eq!(scene.ask(&["events", "ack", &first, "-C", elsewhere]).0, 3);
    assert_eq!(scene.ask(&["events", "ack", "--all", "-C", elsewhere]).0, 0);
    for dir in [".", "src"] {
        assert_eq!(ids(&scene.list(&["events", "-C", dir])), [first.as_str(), &second]);
    }
    for _ in 0..2 {
        assert_eq!(scene.ask(&["events", "ack", &first]).0, 0);
        assert_eq!(ids(&scene.list(&["events"])), [second.as_str()]);
    }
    scene.ask(&["events", "ack", "--all"]);
    assert!(scene.list(&["events"]).is_empty());
}

#[test]
fn an_event_cannot_be_acknowledged_before_it_happens() {
    let scene = Scene::new();
    let held = scene.hold("held", "", &[]);
    assert_eq!(verdict(&scene.ask(&["events", "ack", &held.id])), (75, "still_running"));
    scene.ask(&["events", "ack", "--all"]);
    scene.ask(&["cancel", &held.id]);
    assert_eq!(scene.list(&["events"])[0]["state"], "cancelled");
}

#[test]
fn a_follower_hears_of_old_new_lost_and_damaged_runs_and_its_death_loses_none() {
    let scene = Scene::new();
    let old = scene.finished();
    let (lost, damaged) = (scene.hold("lost", "", &[]), scene.hold("damaged", "", &[]));
    scene.write(scene.file(&damaged.id, "start.json"), "{");
    let mut follower = scene.spawn(&["events", "--follow"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut expect = |id: &str, state: &str| {
        let event: Value = lines.next().unwrap().unwrap().parse().unwrap();
        assert_eq!([&event["event_id"], &event["run_id"], &event["state"]], [id, id, state]);
    };
    expect(&old, "completed");
    damaged.fifo.release();
    expect(&damaged.id, "completed");
    lost.kill_both_owners();
    expect(&lost.id, "failed");
    expect(&scene.finished(), "completed");

    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!(scene.list(&["events"]).len(), 4);
}
