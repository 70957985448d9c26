use std::fs;
use std::os::fd::AsFd;

use agent_admission::{BirthToken, Busy, Error, Lifeline, Liveness, Lookout, Tether};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::Signal;

use crate::scene::{Scene, slots};

fn is_full(scene: &Scene) -> bool {
    matches!(scene.admit(&[]), Err(Error::Busy(Busy::Active { .. })))
}

#[test]
fn a_killed_holder_frees_its_slot_and_leaves_no_file() {
    let scene = Scene::new(slots(1));
    let (holder, mut never_admitted) = (scene.holder(), scene.job());
    assert_eq!(never_admitted.ask("ticket"), "Done");
    assert!(is_full(&scene));

    drop((holder, never_admitted));
    drop(scene.admit(&[]).unwrap());
    assert!(scene.lifelines().is_empty());
}

#[test]
fn a_live_unrelated_pid_with_another_token_holds_no_slot() {
    let scene = Scene::new(slots(1));
    let mut bystander = scene.job();
    let real = BirthToken::of(bystander.pid());
    assert_eq!(real.liveness(), Liveness::Alive);
    let earlier = BirthToken { start_time: real.start_time.map(|time| time - 1), ..real.clone() };
    let other_boot = BirthToken { boot_id: Some("another".into()), ..real };

    for token in [earlier, other_boot] {
        assert_eq!(token.liveness(), Liveness::Dead);
        let _stale = scene.admit(&[token]).unwrap();
        drop(scene.admit(&[]).unwrap());
    }
    assert_eq!(bystander.ask("ready"), "Done");
}

#[test]
fn a_slot_lasts_until_its_last_holder_is_dead() {
    let scene = Scene::new(slots(1));
    let (first, second) = (scene.job(), scene.job());
    let _ticket = scene.admit(&[first.pid(), second.pid()].map(BirthToken::of)).unwrap();
    drop(first);
    assert!(is_full(&scene));
    drop(second);
    assert!(!is_full(&scene));
}

#[test]
fn a_token_that_cannot_be_compared_counts_as_alive() {
    let scene = Scene::new(slots(1));
    let dead = BirthToken::of(scene.job().pid());
    let unknown = [
        BirthToken::of(dead.pid),
        BirthToken { boot_id: None, ..dead.clone() },
        BirthToken { pid_namespace: None, ..dead.clone() },
        BirthToken { pid_namespace: Some(1), ..dead },
    ];
    for token in unknown {
        assert_eq!(token.liveness(), Liveness::Unknown);
        let _ticket = scene.admit(&[token]).unwrap();
        assert!(is_full(&scene));
        fs::remove_file(&scene.lifelines()[0]).unwrap();
        assert!(is_full(&scene), "a deleted lifeline proves nothing");
    }
}

#[test]
fn a_waiter_notices_the_death_of_a_holder_whose_lifeline_was_deleted() {
    let scene = Scene::new(slots(1));
    let holder = scene.holder();
    fs::remove_file(&scene.lifelines()[0]).unwrap();
    let mut waiter = scene.waiter();
    assert!(is_full(&scene));
    drop(holder);
    assert_eq!(waiter.reply(), "Admitted");
}

#[test]
fn a_stopped_process_is_alive() {
    let scene = Scene::new(slots(1));
    let holder = scene.holder();
    holder.signal(Signal::SIGSTOP);
    assert_eq!(BirthToken::of(holder.pid()).liveness(), Liveness::Alive);
    assert!(is_full(&scene));
}

#[cfg(target_os = "linux")]
#[test]
fn a_zombie_is_dead_whatever_its_name() {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use nix::sys::wait::{Id, WaitPidFlag, waitid};

    let scene = Scene::new(slots(1));
    let program = scene.dir.with_file_name("a) R 1 (b");
    std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
    let mut child = Command::new(program).arg0("sh").stdin(Stdio::piped()).spawn().unwrap();
    let token = BirthToken::of(child.id());
    assert_eq!(token.liveness(), Liveness::Alive);

    child.kill().unwrap();
    let pid = nix::unistd::Pid::from_raw(child.id() as i32);
    waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT).unwrap();
    assert_eq!(token.liveness(), Liveness::Dead);
    child.wait().unwrap();
    assert_eq!(token.liveness(), Liveness::Dead);
}

#[test]
fn a_lifeline_rings_until_drained_and_its_lookout_reports_its_end() {
    let scene = Scene::new(slots(1));
    let path = scene.dir.with_file_name("bell");
    let events = |fd: &dyn AsFd, millis: u16| {
        let mut fds = [PollFd::new(fd.as_fd(), PollFlags::POLLIN)];
        poll(&mut fds, millis).unwrap();
        fds[0].revents().unwrap()
    };
    assert!(Tether::open(&path).unwrap().is_none());
    let lifeline = Lifeline::create(&path).unwrap();
    let tether = Tether::open(&path).unwrap().unwrap();

    (0..70_000).for_each(|_| tether.ring());
    assert_eq!(events(&lifeline, 0), PollFlags::POLLIN);
    lifeline.drain();
    assert!(events(&lifeline, 0).is_empty());

    // One is accepted, and one stays in the backlog.
    let mut lookouts = [Lookout::new(&path), Lookout::new(&path)];
    assert!(lookouts[0].look().unwrap());
    lifeline.accept();
    assert!(lookouts[1].look().unwrap());
    assert!(lookouts.iter().all(|lookout| events(&lookout.fd().unwrap(), 0).is_empty()));

    drop(lifeline);
    for lookout in &mut lookouts {
        assert!(events(&lookout.fd().unwrap(), 60_000).contains(PollFlags::POLLIN));
    }
    // Another test's child may have a copy of the pipe until it calls `exec`.
    while lookouts[0].look().unwrap() {}
    assert!(Tether::open(&path).unwrap().is_none());
}

#[test]
fn a_full_backlog_never_blocks_a_lookout_and_accepting_makes_room() {
    let scene = Scene::new(slots(1));
    let path = scene.dir.with_file_name("bell");
    let lifeline = Lifeline::create(&path).unwrap();
    let connects = || {
        let mut lookout = Lookout::new(&path);
        assert!(lookout.look().unwrap());
        lookout.next_look().is_none()
    };
    while connects() {}
    lifeline.accept();
    assert!(connects());
}

#[test]
fn ringing_a_holder_that_is_gone_raises_no_sigpipe() {
    let scene = Scene::new(slots(1));
    assert_eq!(scene.job().ask("ring-the-departed"), "Done");
}
