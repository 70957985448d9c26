//! The limits and the queue.

use std::thread::sleep;
use std::time::Duration;

use fixtures::{context_switches, most_at_once};

use crate::scene::{Scene, ids, message, reply, verdict};

#[test]
fn of_64_starts_at_once_exactly_4_are_admitted() {
    let scene = Scene::new();
    let starters: Vec<_> =
        (0..64).map(|_| scene.spawn(&["start", "task", "exec misbehave hang"])).collect();
    let replies: Vec<_> = starters.into_iter().map(reply).collect();
    let count = |wanted| replies.iter().filter(|reply| verdict(reply) == wanted).count();
    assert_eq!((count((0, "running")), count((75, "busy"))), (4, 60));
    assert_eq!(scene.list(&["runs", "--all"]).len(), 4);
}

#[test]
fn the_seventh_start_in_a_minute_is_refused_with_its_retry_time() {
    let scene = Scene::new();
    scene.config("[limits]\nmax_starts = 6");
    (0..6).for_each(|_| drop(scene.finished()));
    let refused = scene.run("printf done", &[]);
    assert_eq!(verdict(&refused), (75, "busy"));
    assert!(message(&refused).contains("max_starts"));
    assert!((1..=60).contains(&refused.1["error"]["retry_after_seconds"].as_u64().unwrap()));
}

#[test]
fn fifty_queued_runs_all_finish_in_order() {
    let scene = Scene::new();
    let held = ["a", "b", "c", "d"].map(|name| scene.hold(name, "", &[]));
    let queued: Vec<_> = (0..50).map(|_| scene.start("printf done", &["--queue"])).collect();
    assert_eq!(scene.list(&["runs", "--all", "--state", "queued"]).len(), 50);

    // With one slot free, the order of admission is the order of the clock.
    held[0].fifo.release();
    queued.iter().for_each(|id| assert_eq!(scene.wait(id).1["result"], "done"));
    held[1..].iter().for_each(|run| run.fifo.release());
    scene.settle();
    let mut runs = scene.list(&["runs", "--all"]);
    runs.sort_by_key(|run| run["started_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(ids(&runs[4..]), queued);
    assert_eq!(most_at_once(&runs), 4);
}

#[test]
fn a_cancel_in_the_queue_frees_the_place_and_starts_nothing() {
    let scene = Scene::new();
    scene.config("[limits]\nmax_active = 1\nmax_queued = 1");
    let held = scene.hold("held", "", &[]);
    let queued = scene.start("printf done", &["--queue"]);
    assert!(message(&scene.run("printf done", &["--queue"])).contains("max_queued"));

    let cancelled = scene.ask(&["cancel", &queued]);
    assert_eq!(verdict(&cancelled), (0, "cancelled"));
    assert!(cancelled.1["started_at"].is_null());
    let next = scene.start("printf done", &["--queue"]);
    held.fifo.release();
    assert_eq!(verdict(&scene.wait(&next)), (0, "completed"));
}

#[test]
fn nothing_wakes_while_the_child_is_silent() {
    let scene = Scene::new();
    scene.config("[limits]\nmax_active = 1");
    let held = scene.hold("held", "line working", &[]);
    let queued = scene.start("printf done", &["--queue"]);
    let waiter = scene.spawn(&["wait", &held.id, &queued]);
    let mut pids = vec![held.guard, held.supervisor, waiter.id()];
    pids.extend(scene.owners(&queued));

    // The first windows may still hold the work of starting. A poller spoils every one.
    let counts = || pids.iter().map(|&pid| context_switches(pid).unwrap()).collect::<Vec<_>>();
    let is_quiet = |_| {
        let before = counts();
        sleep(Duration::from_secs(3));
        before == counts()
    };
    assert!((0..20).any(is_quiet));
    held.fifo.release();
    assert_eq!(reply(waiter).0, 0);
}
