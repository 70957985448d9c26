//! The timeout, a cancel and Ctrl-C cover all of a run, even a `git` that never returns.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use fixtures::{Fifo, misbehave};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::scene::{ISOLATED, Scene, WRITE, reply, verdict};

/// Puts a `git` on `PATH` that waits on the returned pipe whenever the shell's `condition` holds.
fn stall_git(scene: &Scene, condition: &str) -> Fifo {
    let (fifo, git) = (scene.fifo("git"), scene.bin().join("git"));
    let real = git.read_link().unwrap();
    let stall = format!("{:?} ignore-term wait-fifo {}", misbehave(), fifo.arg());
    scene.write_script(git, &format!("if {condition}; then {stall}; fi; exec {real:?} \"$@\""));
    fifo
}

#[test]
fn the_timeout_covers_the_making_of_a_diff_a_record_and_a_worktree() {
    for flags in [&["--diff"][..], &[WRITE], ISOLATED] {
        let scene = Scene::in_repository();
        let fifo = stall_git(&scene, "true");
        let ended = scene.run("echo started > b.txt", &[flags, &["--timeout=1"]].concat());
        assert_eq!(verdict(&ended).1, "timed_out", "{flags:?}: {ended:?}");
        scene.settle();
        assert!(!fifo.is_held() && !scene.has("b.txt"));
    }
}

#[test]
fn a_cancel_ends_a_run_that_is_still_being_prepared() {
    for flags in [&[WRITE][..], ISOLATED] {
        let scene = Scene::in_repository();
        let fifo = stall_git(&scene, "ps -o args= -p $PPID | grep -q ^depute-");
        let run = scene.spawn(&[&["run", "task", "echo started > b.txt"], flags].concat());
        fifo.wait_until_reached();
        assert_eq!(verdict(&scene.ask(&["cancel", "last"])), (0, "cancelled"), "{flags:?}");
        assert_eq!(verdict(&reply(run)).1, "cancelled");
        scene.settle();
        assert!(!scene.has("b.txt"));
    }
}

#[test]
fn saving_is_bounded_and_what_it_missed_is_saved_later() {
    for flags in [&[WRITE][..], ISOLATED] {
        let scene = Scene::in_repository();
        let marker = scene.outside().join("written");
        scene.config(&format!("targets.script.writable = [{:?}]", scene.outside()));
        let fifo = stall_git(&scene, &format!("test -e {marker:?}"));
        let id = scene.start(&format!("echo new > b.txt; touch {marker:?}; echo done"), flags);
        fifo.wait_until_reached();
        assert_eq!(scene.ask(&["cancel", &id]).0, 0, "{flags:?}");
        scene.settle();
        std::fs::remove_file(marker).unwrap();
        assert!(scene.diff(&id).contains("+new"), "{flags:?}");
    }
}

#[test]
fn ctrl_c_during_the_copy_leaves_no_run_going_and_no_worktree() {
    let scene = Scene::in_repository();
    let fifo = stall_git(&scene, r#"echo "$*" | grep -q 'worktree add'"#);
    let mut start = scene.depute();
    start.args(["start", "task", "misbehave hang"]).args(ISOLATED).process_group(0);
    let start = start.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    fifo.wait_until_reached();
    killpg(Pid::from_raw(start.id() as i32), Signal::SIGINT).unwrap();
    assert!(!start.wait_with_output().unwrap().status.success());
    scene.settle();
    assert!(scene.list(&["runs"]).iter().all(|run| run["state"] == "cancelled"));
    assert_eq!(scene.git(["worktree", "list"]).lines().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn an_error_of_poll_is_no_deadline() {
    use fixtures::{Verdict, intercept};
    use nix::{errno::Errno, libc};

    #[cfg(target_arch = "x86_64")]
    let polls = [libc::SYS_poll, libc::SYS_ppoll];
    #[cfg(not(target_arch = "x86_64"))]
    let polls = [libc::SYS_ppoll];
    let scene = Scene::new();
    let (mut command, mut failed) = (scene.depute(), std::collections::HashMap::new());
    command.args(["--json", "run", "task", "echo done"]);
    let output = intercept(&mut command, &polls, |call| {
        let name =
            std::fs::read_to_string(format!("/proc/{}/comm", call.thread)).unwrap_or_default();
        let count: &mut u32 = failed.entry(call.thread).or_default();
        if !name.starts_with("depute-") || *count == 5 {
            return Verdict::Perform;
        }
        *count += 1;
        Verdict::Fail(Errno::ENOMEM)
    });
    let run: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(run["result"], "done\n", "{}", run["state"]);
    assert!(failed.values().filter(|count| **count > 0).count() >= 2, "{failed:?}");
}
