//! Every way of ending frees the slot and leaves no descendant.

use std::fs;

use fixtures::Fifo;
use nix::sys::signal::Signal;

use crate::scene::{Scene, message, reply, signal, verdict};

const KINDS: &[&str] = &[
    "child",
    "ignore-term",
    "spawner",
    // Only Linux lets a run adopt an orphan that has left its session or keeps changing its PID.
    #[cfg(target_os = "linux")]
    "setsid",
    #[cfg(target_os = "linux")]
    "double-fork",
    #[cfg(target_os = "linux")]
    "hold-stdout",
    #[cfg(target_os = "linux")]
    "hopper",
    #[cfg(target_os = "linux")]
    "session-hopper",
];

/// A scene with one slot, and the actions that start every kind of descendant, all holding a pipe.
pub(crate) fn with_family() -> (Scene, Fifo, String) {
    let scene = Scene::new();
    scene.config("[limits]\nmax_active = 1");
    let alive = scene.fifo("alive");
    let actions = format!("hold-fifo {} spawn {}", alive.arg(), KINDS.join(" spawn "));
    (scene, alive, actions)
}

pub(crate) fn assert_all_is_free(scene: &Scene, alive: &Fifo) {
    assert!(!alive.is_held(), "a descendant is left");
    assert_eq!(verdict(&scene.run("printf done", &[])), (0, "completed"));
}

#[test]
fn a_normal_exit_ends_every_descendant() {
    let (scene, alive, family) = with_family();
    let held = scene.hold("held", &family, &[]);
    assert!(alive.is_held());
    assert_eq!(verdict(&scene.run("printf done", &[])), (75, "busy"));
    held.fifo.release();
    assert_eq!(scene.wait(&held.id).1["result"], "done");
    assert_all_is_free(&scene, &alive);
}

#[test]
fn a_cancel_ends_every_descendant_and_is_safe_to_repeat() {
    let (scene, alive, family) = with_family();
    let held = scene.hold("held", &format!("{family} ignore-term"), &[]);
    let first = scene.ask(&["cancel", &held.id]);
    assert_eq!(verdict(&first), (0, "cancelled"));
    assert_all_is_free(&scene, &alive);
    assert_eq!(scene.ask(&["cancel", &held.id]), first);
    assert_eq!(scene.wait(&held.id).0, 130);
}

#[test]
fn a_cancel_ends_a_process_in_another_session_that_outlives_its_parent() {
    let (scene, alive, _) = with_family();
    let ready = scene.fifo("ready");
    let actions = ["hold-fifo", alive.arg(), "ignore-term", "wait-fifo", ready.arg()];
    let spawn = format!(r#"child_process.spawn("misbehave", {actions:?}, {{ detached: true }})"#);
    let id = scene.start(&format!("exec node -e '{spawn}'"), &[]);
    ready.wait_until_reached();
    assert_eq!(verdict(&scene.ask(&["cancel", &id])), (0, "cancelled"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn a_timeout_ends_every_descendant() {
    let (scene, alive, family) = with_family();
    let ended = scene.run(&format!("exec misbehave {family} hang"), &["--timeout", "2"]);
    assert_eq!(verdict(&ended), (124, "timed_out"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn a_childs_own_exit_code_or_signal_is_a_failure() {
    let (scene, alive, _) = with_family();
    for (action, words) in [
        ("exit 1", "code 1."),
        ("exit 124", "code 124."),
        ("exit 130", "code 130."),
        ("raise 9", "signal 9."),
        ("raise 15", "signal 15."),
    ] {
        let ended = scene.run(&format!("exec misbehave print half {action}"), &[]);
        assert_eq!(verdict(&ended), (1, "target_error"));
        assert!(message(&ended).contains(words), "{ended:?}");
    }
    assert_eq!(verdict(&scene.run("echo", &[])), (1, "no_answer"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn a_missing_program_keeps_no_slot() {
    let (scene, alive, _) = with_family();
    scene.link("fleeting", fixtures::misbehave()).custom_target("fleeting", ["fleeting"]);
    let held = scene.hold("held", "", &[]);
    let queued = scene.start("x", &["--queue", "--target", "fleeting"]);
    fs::remove_file(scene.bin().join("fleeting")).unwrap();
    held.fifo.release();
    assert_eq!(verdict(&scene.wait(&queued)), (1, "start_failed"));
    assert_eq!(verdict(&scene.run("x", &["--target", "fleeting"])), (3, "missing_program"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn ctrl_c_cancels_a_foreground_run_with_130() {
    let (scene, alive, family) = with_family();
    let fifo = scene.fifo("held");
    let run =
        scene.spawn(&["run", "task", &format!("misbehave {family} wait-fifo {}", fifo.arg())]);
    fifo.wait_until_reached();
    signal(run.id(), Signal::SIGINT);
    assert_eq!(verdict(&reply(run)), (130, "cancelled"));
    assert_all_is_free(&scene, &alive);
}

#[test]
fn killing_a_foreground_run_cancels_it() {
    let (scene, alive, family) = with_family();
    let fifo = scene.fifo("held");
    let mut run =
        scene.spawn(&["run", "task", &format!("misbehave {family} wait-fifo {}", fifo.arg())]);
    fifo.wait_until_reached();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(verdict(&scene.wait("last")), (130, "cancelled"));
    assert_all_is_free(&scene, &alive);
}
