use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use agent_admission::{Admission, Busy, Error, Limits, Turn};
use nix::sys::signal::Signal;

use crate::scene::{Job, Scene, slots};

const TURN: Duration = Duration::from_secs(3);

#[test]
fn fifty_waiters_all_start_in_order_and_never_more_than_4_are_active() {
    let scene = Scene::new(slots(4));
    let mut active: VecDeque<_> = (0..4).map(|_| scene.holder()).collect();
    let mut waiting: VecDeque<_> = (0..50).map(|_| scene.waiter()).collect();

    while let Some(mut next) = waiting.pop_front() {
        assert!(next.is_silent() && waiting.iter().all(Job::is_silent));
        // Half of the holders release, and half are just killed.
        let mut oldest = active.pop_front().unwrap();
        if waiting.len() % 2 == 0 {
            assert_eq!(oldest.ask("release"), "Done");
        }
        drop(oldest);
        assert_eq!(next.reply(), "Admitted");
        active.push_back(next);
        assert_eq!(scene.counts(), (4, waiting.len()));
    }
}

#[test]
fn a_waiter_starts_when_the_rate_allows() {
    let window = Duration::from_millis(300);
    let scene = Scene::new(Limits { max_starts: 1, window, ..Limits::default() });
    let (ticket, began) = (scene.gate.ticket().unwrap(), Instant::now());
    drop(scene.admit(&[]).unwrap());

    ticket.enqueue(&[]).unwrap();
    ticket.wait_turn(&[]).unwrap();
    assert!(began.elapsed() >= window);
}

#[test]
fn a_full_queue_refuses_until_a_waiter_is_gone() {
    let scene = Scene::new(Limits { max_queued: 1, ..slots(1) });
    let (_holder, waiter) = (scene.holder(), scene.waiter());
    let ticket = scene.gate.ticket().unwrap();
    assert!(matches!(ticket.enqueue(&[]), Err(Error::Busy(Busy::QueueFull { limit: 1 }))));

    drop(waiter);
    ticket.enqueue(&[]).unwrap();
    assert_eq!(scene.counts(), (1, 1));
}

#[test]
fn an_interrupted_waiter_keeps_its_place_until_it_releases() {
    let scene = Scene::new(slots(1));
    let holder = scene.holder();
    let (cancelled, mut cancel) = io::pipe().unwrap();
    let [first, second] = [(); 2].map(|()| scene.gate.ticket().unwrap());
    for ticket in [&first, &second] {
        assert_eq!(ticket.enqueue(&[]).unwrap(), Admission::Queued);
    }

    cancel.write_all(b"!").unwrap();
    assert_eq!(first.wait_turn(&[cancelled.as_fd()]).unwrap(), Turn::Interrupted);
    (&cancelled).read_exact(&mut [0]).unwrap();
    drop(cancel);
    assert_eq!(second.wait_turn(&[cancelled.as_fd()]).unwrap(), Turn::Interrupted);
    assert_eq!(scene.counts(), (1, 2));

    second.release();
    assert_eq!(scene.counts(), (1, 1));
    drop(holder);
    assert_eq!(first.wait_turn(&[]).unwrap(), Turn::Admitted);
}

#[test]
fn a_stopped_head_is_passed_over_and_keeps_its_place() {
    let scene = Scene::new(slots(1));
    let (holder, mut head, mut second) = (scene.holder(), scene.waiter(), scene.waiter());
    let third = scene.waiter();
    scene.locked(|| head.signal(Signal::SIGSTOP));

    let began = Instant::now();
    drop(holder);
    assert_eq!(second.reply(), "Admitted");
    assert!(began.elapsed() >= TURN);

    scene.locked(|| third.signal(Signal::SIGSTOP));
    head.signal(Signal::SIGCONT);
    drop(second);
    assert_eq!(head.reply(), "Admitted");
    assert_eq!(scene.counts(), (1, 1));
}

#[test]
fn a_start_never_overtakes_a_waiter_but_is_not_wedged_by_an_absent_or_dead_one() {
    let scene = Scene::new(slots(1));
    let (holder, dead, mut absent) = (scene.holder(), scene.waiter(), scene.job());
    assert_eq!(absent.ask("enqueue"), "Queued");
    drop((dead, holder));

    assert!(matches!(scene.admit(&[]), Err(Error::Busy(Busy::Queued { waiting: 1 }))));
    std::thread::sleep(TURN);
    drop(scene.admit(&[]).unwrap());
    assert_eq!(absent.ask("wait"), "Admitted");
}

#[cfg(target_os = "linux")]
#[test]
fn waiters_do_not_wake_while_the_slots_stay_taken() {
    let scene = Scene::new(slots(1));
    let (_holder, waiters) = (scene.holder(), [scene.waiter(), scene.waiter()]);
    let activity = |job: &Job| {
        let threads = std::fs::read_dir(format!("/proc/{}/task", job.pid())).unwrap().flatten();
        let read =
            |thread: std::fs::DirEntry| std::fs::read_to_string(thread.path().join("status"));
        let status: String = threads.flat_map(read).collect();
        let telling = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches");
        status.lines().filter(telling).collect::<String>()
    };
    // The first period may still see them fall asleep.
    let undisturbed = (0..4).any(|_| {
        std::thread::sleep(Duration::from_millis(200));
        let before = waiters.each_ref().map(activity);
        assert!(scene.admit(&[]).is_err() && scene.counts() == (1, 2));
        drop(scene.waiter());
        std::thread::sleep(TURN + Duration::from_millis(200));
        before.iter().all(|seen| seen.contains("sleeping") && !seen.contains("running"))
            && before == waiters.each_ref().map(activity)
    });
    assert!(undisturbed);
}
