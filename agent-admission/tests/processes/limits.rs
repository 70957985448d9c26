use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use agent_admission::{Busy, Error, Limits};

use crate::scene::{Job, Scene, slots};

#[test]
fn of_64_processes_that_start_at_once_exactly_4_are_admitted() {
    let scene = Scene::new(Limits::default());
    let mut jobs: Vec<_> = (0..64).map(|_| scene.job()).collect();
    jobs.iter_mut().for_each(|job| assert_eq!(job.ask("ready"), "Done"));
    jobs.iter_mut().for_each(|job| job.tell("admit"));

    let mut replies: Vec<_> = jobs.iter_mut().map(Job::reply).collect();
    replies.sort();
    let refusal = "the limit of 4 active at once (max_active) is reached; retry when one ends";
    assert_eq!(replies, [vec!["Admitted"; 4], vec![refusal; 60]].concat());
}

#[test]
fn the_seventh_start_in_a_minute_is_refused_with_its_retry_time() {
    let scene = Scene::new(Limits::default());
    for _ in 0..6 {
        assert_eq!(scene.holder().ask("release"), "Done");
    }
    let Err(Error::Busy(Busy::Rate { limit: 6, window, retry_after })) = scene.admit(&[]) else {
        panic!("not refused for its rate");
    };
    assert!(Duration::ZERO < retry_after && retry_after < window);
    assert_eq!(scene.gate.snapshot().unwrap().recent_starts, 6);
}

#[test]
fn a_retry_time_is_rounded_up() {
    let window = Scene::new(Limits::default()).gate.snapshot().unwrap().limits.window;
    assert_eq!(
        Busy::Rate { limit: 6, window, retry_after: Duration::from_millis(41_001) }.to_string(),
        "the limit of 6 starts in 60 s (max_starts) is reached; retry in 42 s"
    );
}

#[test]
fn a_released_ticket_leaves_nothing_and_cannot_start_again() {
    let scene = Scene::new(slots(1));
    let ticket = scene.admit(&[]).unwrap();
    ticket.release();
    assert!(scene.lifelines().is_empty());

    let _next = scene.admit(&[]).unwrap();
    ticket.release();
    assert!(matches!(ticket.admit(&[]), Err(Error::Released)));
    assert_eq!(scene.counts(), (1, 0));
}

#[test]
fn whoever_sees_the_last_act_of_a_holder_finds_its_slot_free() {
    let scene = Scene::new(slots(1));
    let (ticket, mut next) = (scene.admit(&[]).unwrap(), scene.job());
    assert_eq!(next.ask("ready"), "Done");
    ticket.release_after(|| {
        assert!(fs::File::open(&scene.dir).unwrap().try_lock().is_err());
        next.tell("admit");
    });
    assert_eq!(next.reply(), "Admitted");
}

#[test]
fn the_files_are_private() {
    let scene = Scene::new(slots(1));
    let _holder = scene.holder();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&scene.dir), mode(&scene.dir.join("lifelines"))], [0o700; 2]);
    assert_eq!([mode(&scene.dir.join("state")), mode(&scene.lifelines()[0])], [0o600; 2]);
}

#[test]
fn a_continuation_needs_a_slot_and_no_start() {
    let scene = Scene::new(Limits { max_starts: 1, ..slots(2) });
    let _first = scene.admit(&[]).unwrap();
    assert!(matches!(scene.admit(&[]), Err(Error::Busy(Busy::Rate { .. }))));

    let [second, third] = [(); 2].map(|()| scene.gate.continuation().unwrap());
    second.admit(&[]).unwrap();
    assert!(matches!(third.admit(&[]), Err(Error::Busy(_))));
    second.release();
    third.admit(&[]).unwrap();
    assert_eq!(scene.gate.snapshot().unwrap().recent_starts, 1);
}
