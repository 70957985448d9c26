//! A guard or a supervisor that is killed or stopped, and records that name strangers.

use std::fs;

use agent_admission::BirthToken;
use fixtures::{is_running, misbehave, wait_for_exit};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::endings::{assert_all_is_free, with_family};
use crate::scene::{Scene, ids, message, reply, signal, verdict};

#[test]
fn the_guard_ends_the_run_of_a_killed_supervisor() {
    let (scene, alive, family) = with_family();
    let held = scene.hold("held", &family, &[]);
    let waiter = scene.spawn(&["wait", &held.id]);
    signal(held.supervisor, Signal::SIGKILL);
    assert_eq!(verdict(&reply(waiter)), (1, "supervisor_lost"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn a_run_whose_supervisor_died_before_listing_it_is_listed() {
    let scene = Scene::new();
    let held = scene.hold("held", "", &[]);
    scene.write(scene.state().join("index"), "");
    signal(held.supervisor, Signal::SIGKILL);
    scene.wait(&held.id);
    assert_eq!(ids(&scene.list(&["runs"])), [held.id]);
}

#[test]
fn a_run_ends_properly_with_its_guard_killed_or_stopped() {
    for blow in [Signal::SIGKILL, Signal::SIGSTOP] {
        let (scene, alive, family) = with_family();
        let held = scene.hold("held", &family, &[]);
        signal(held.guard, blow);
        assert_eq!(verdict(&scene.ask(&["status", &held.id])), (0, "running"));
        assert_eq!(verdict(&scene.run("printf done", &[])), (75, "busy"));
        held.fifo.release();
        assert_eq!(scene.wait(&held.id).1["result"], "done");
        assert_all_is_free(&scene, &alive);
    }
}

#[test]
fn a_cancel_works_on_a_stopped_supervisor() {
    let (scene, alive, family) = with_family();
    let held = scene.hold("held", &family, &[]);
    signal(held.supervisor, Signal::SIGSTOP);
    assert_eq!(verdict(&scene.ask(&["cancel", &held.id])), (0, "cancelled"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn a_timeout_works_on_a_stopped_supervisor() {
    let (scene, alive, family) = with_family();
    let held = scene.hold("held", &family, &["--timeout", "5"]);
    signal(held.supervisor, Signal::SIGSTOP);
    assert_eq!(verdict(&scene.wait(&held.id)), (124, "timed_out"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn the_guard_cancels_for_a_supervisor_that_is_stuck() {
    let (scene, alive, _) = with_family();
    let printed = scene.fifo("printed");
    let (first, then) = (scene.fifo("first"), printed.arg());
    let actions =
        format!("hold-fifo {} wait-fifo {} print x wait-fifo {then}", alive.arg(), first.arg());
    let id = scene.start(&format!("misbehave {actions}"), &[]);
    // Opening this log blocks, as on a disk that has stopped answering.
    fixtures::Fifo::new(scene.file(&id, "log.0"));
    first.release();
    printed.wait_until_reached();
    scene.ask(&["cancel", &id]);
    assert_eq!(verdict(&scene.wait(&id)), (130, "cancelled"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn term_to_either_owner_cancels_the_run() {
    let scene = Scene::new();
    let (first, second) = (scene.hold("first", "", &[]), scene.hold("second", "", &[]));
    for (id, owner) in [(first.id, first.guard), (second.id, second.supervisor)] {
        signal(owner, Signal::SIGTERM);
        assert_eq!(verdict(&scene.wait(&id)), (130, "cancelled"));
    }
}

#[test]
fn with_both_owners_killed_the_run_is_lost_for_good_and_the_queue_moves() {
    let (scene, ..) = with_family();
    let held = scene.hold("held", "", &[]);
    let queued = scene.start("printf done", &["--queue"]);
    held.kill_both_owners();
    let lost = scene.ask(&["status", &held.id]);
    assert_eq!(verdict(&lost), (0, "supervisor_lost"));
    assert!(message(&lost).contains("may remain"));
    assert_eq!(verdict(&scene.wait(&queued)), (0, "completed"));
    assert_eq!(scene.ask(&["cancel", &held.id]), lost);
    scene.settle();
}

#[test]
fn an_ending_that_was_saved_and_not_yet_published_stands() {
    let scene = Scene::new();
    let id = scene.finished();
    let before = scene.wait(&id);
    fs::remove_file(scene.file(&id, "end.json")).unwrap();
    assert_eq!(scene.wait(&id), before);
}

/// Leaves a record that reads "running", with no pipe to ask, and `owner` as its only owner.
fn orphan_record(scene: &Scene, owner: &BirthToken) -> String {
    let id = scene.finished();
    for name in ["end.json", "end.draft", "control"] {
        fs::remove_file(scene.file(&id, name)).unwrap();
    }
    scene.edit(&scene.file(&id, "start.json"), |file| file["body"]["owners"] = json!([owner]));
    id
}

#[test]
fn a_stranger_with_an_owners_pid_is_neither_counted_nor_signalled() {
    let scene = Scene::new();
    let mut stranger = scene.command(misbehave()).arg("hang").spawn().unwrap();
    let token = BirthToken::of(stranger.id());

    let reused = BirthToken { start_time: token.start_time.map(|time| time - 1), ..token.clone() };
    let id = orphan_record(&scene, &reused);
    assert_eq!(verdict(&scene.ask(&["cancel", &id])), (0, "supervisor_lost"));

    let id = orphan_record(&scene, &BirthToken { start_time: None, ..token });
    scene.ask(&["cancel", &id]);
    scene.ask(&["gc", "--older-than", "0"]);
    assert_eq!(verdict(&scene.ask(&["status", &id])), (0, "running"), "unreadable is alive");

    assert!(is_running(stranger.id()));
    signal(stranger.id(), Signal::SIGUSR1);
    wait_for_exit(stranger.id());
    let died_of = std::os::unix::process::ExitStatusExt::signal(&stranger.wait().unwrap());
    assert_eq!(died_of, Some(Signal::SIGUSR1 as i32));
}
