//! Batches: one feeder, many runs.

use fixtures::{Fifo, most_at_once, parent_of};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::scene::{Scene, ids, reply, signal, text};

fn write_batch(scene: &Scene, scripts: impl IntoIterator<Item = String>) {
    let task = |(n, script)| json!({ "id": format!("t{n}"), "prompt": script });
    let tasks: Vec<_> = scripts.into_iter().enumerate().map(task).collect();
    scene.write("batch.json", json!({ "agent": "task", "tasks": tasks }).to_string());
}

/// A batch whose every task waits on its own pipe.
fn held_batch(scene: &Scene, count: usize) -> Vec<Fifo> {
    let fifos: Vec<_> = (0..count).map(|n| scene.fifo(&n.to_string())).collect();
    let script = |fifo: &Fifo| format!("exec misbehave wait-fifo {} print done", fifo.arg());
    write_batch(scene, fifos.iter().map(script));
    fifos
}

fn detach(scene: &Scene, jobs: &str) -> String {
    text(&scene.ask(&["batch", "batch.json", "--detach", "--jobs", jobs]).1["batch_id"])
}

fn tasks(batch: &Value) -> &[Value] {
    batch["tasks"].as_array().unwrap()
}

fn endings(batch: &Value) -> Vec<&str> {
    let words =
        tasks(batch).iter().map(|task| task["error"]["kind"].as_str().or(task["state"].as_str()));
    words.flatten().collect()
}

#[test]
fn twenty_tasks_keep_the_active_limit_and_one_failure_loses_no_result() {
    let scene = Scene::new();
    let script = |n| format!("misbehave sleep 50 print {n} exit {}", u8::from(n == 7));
    write_batch(&scene, (0..20).map(script));
    let (code, batch) = scene.ask(&["batch", "batch.json", "--jobs", "20"]);
    assert_eq!((code, &batch["state"], tasks(&batch).len()), (1, &json!("failed"), 20));
    for (n, task) in tasks(&batch).iter().enumerate() {
        assert_eq!(task["id"], format!("t{n}"));
        assert_eq!(task["result"], json!((n != 7).then(|| n.to_string())));
    }
    assert!(most_at_once(tasks(&batch)) <= 4);
}

#[test]
fn twenty_tasks_keep_the_start_limit() {
    let scene = Scene::new();
    scene.config("[limits]\nmax_starts = 6");
    write_batch(&scene, (0..20).map(|_| "printf done".to_owned()));
    let id = detach(&scene, "20");
    let (_, batch) = scene.ask(&["wait", &id, "--timeout", "3"]);
    assert_eq!(batch["state"], "running");
    let (_, batch) = scene.ask(&["cancel", &id]);
    let started = tasks(&batch).iter().filter(|task| task["started_at"].is_string());
    assert!((1..=6).contains(&started.count()), "{batch}");
    assert_eq!(endings(&batch)[6..], ["cancelled"; 14]);
}

#[test]
fn ctrl_c_or_the_callers_death_cancels_the_running_the_queued_and_the_unstarted() {
    for blow in [Signal::SIGINT, Signal::SIGKILL] {
        let scene = Scene::new();
        let fifos = held_batch(&scene, 20);
        let mut caller = scene.spawn(&["batch", "batch.json", "--jobs", "6"]);
        fifos[..4].iter().for_each(Fifo::wait_until_reached);
        signal(caller.id(), blow);
        if blow == Signal::SIGINT {
            let (code, batch) = reply(caller);
            assert_eq!((code, endings(&batch)), (130, vec!["cancelled"; 20]));
        } else {
            caller.wait().unwrap();
        }
        scene.settle();
        let runs = scene.list(&["runs"]);
        assert!(runs.len() <= 6 && runs.iter().all(|run| run["state"] == "cancelled"), "{runs:?}");
    }
}

#[test]
fn a_detached_batch_takes_wait_result_and_cancel() {
    let scene = Scene::new();
    let fifos = held_batch(&scene, 3);
    let id = detach(&scene, "1");
    fifos[0].release();
    fifos[1].wait_until_reached();
    let (code, batch) = scene.ask(&["result", &id]);
    assert_eq!((code, endings(&batch)), (75, vec!["completed", "running", "queued"]));

    assert_eq!(scene.ask(&["cancel", &id]).0, 0);
    let (code, batch) = scene.wait(&id);
    assert_eq!((code, endings(&batch)), (130, vec!["completed", "cancelled", "cancelled"]));
    assert_eq!(tasks(&batch)[0]["result"], "done");
    assert_eq!(scene.list(&["events"]).len(), 2);
}

#[test]
fn a_killed_feeder_fails_only_the_tasks_that_it_had_not_started() {
    let scene = Scene::new();
    let fifos = held_batch(&scene, 4);
    let id = detach(&scene, "2");
    fifos[..2].iter().for_each(Fifo::wait_until_reached);
    let [guard, _] = scene.owners(&ids(&scene.list(&["runs"]))[0]);
    let feeder = parent_of(guard).unwrap();
    signal(feeder, Signal::SIGKILL);
    fixtures::wait_for_exit(feeder);

    let waiter = scene.spawn(&["wait", &id]);
    fifos[..2].iter().for_each(Fifo::release);
    let (code, batch) = reply(waiter);
    let expected = vec!["completed", "completed", "supervisor_lost", "supervisor_lost"];
    assert_eq!((code, endings(&batch)), (1, expected));
}

#[test]
fn a_task_that_cannot_start_has_an_ending_and_an_event() {
    let scene = Scene::new();
    scene.sample_repo();
    let fifo = scene.fifo("held");
    let first = format!("misbehave wait-fifo {} print done", fifo.arg());
    let second = json!({ "prompt": "x", "isolate": true, "access": "workspace_write" });
    // Many, since the feeder and each refused task's guard race for its directory.
    let tasks = [vec![json!(first)], vec![second; 20]].concat();
    scene.write("batch.json", json!({ "agent": "task", "tasks": tasks }).to_string());
    let id = detach(&scene, "1");
    fifo.wait_until_reached();
    scene.write(".git/HEAD", "garbage");
    fifo.release();
    assert_eq!(endings(&scene.wait(&id).1), [vec!["completed"], vec!["start_failed"; 20]].concat());
    assert_eq!(scene.list(&["events"]).len(), 21);
}
