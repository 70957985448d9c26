//! Learning that a run has ended, in a way that every system has.

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use depute::waiting::{Wake, poll_any};
use fixtures::DEADLINE;
use serde_json::Value;

use crate::scene::{Held, Scene, reply, text, verdict};

fn with_one_slot() -> Scene {
    let scene = Scene::new();
    scene.config("[limits]\nmax_active = 1");
    scene
}

fn sockets_in(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "sock")).collect()
}

/// A run as version 0.1.0 leaves it: with pipes, and no socket for itself or its slot.
fn hold_without_sockets(scene: &Scene, name: &str) -> Held {
    let held = scene.hold(name, "", &[]);
    for dir in [scene.file(&held.id, ""), scene.state().join("gate/lifelines")] {
        let [socket] = &sockets_in(&dir)[..] else { panic!("one socket in {dir:?}") };
        fs::remove_file(socket).unwrap();
    }
    held
}

#[test]
fn a_run_with_only_a_pipe_is_running_keeps_its_slot_and_can_be_awaited_and_cancelled() {
    let scene = with_one_slot();
    let held = hold_without_sockets(&scene, "first");
    assert_eq!(verdict(&scene.ask(&["status", &held.id])), (0, "running"));
    assert_eq!(verdict(&scene.run("printf done", &[])), (75, "busy"));
    let waiter = scene.spawn(&["wait", &held.id, "--timeout", "120"]);
    assert_eq!(verdict(&scene.ask(&["wait", &held.id, "--timeout", "1"])).1, "running");
    held.fifo.release();
    assert_eq!(reply(waiter).1["result"], "done");

    let held = hold_without_sockets(&scene, "second");
    assert_eq!(verdict(&scene.ask(&["cancel", &held.id])), (0, "cancelled"));

    let held = hold_without_sockets(&scene, "third");
    let queued = scene.start("printf done", &["--queue"]);
    held.kill_both_owners();
    assert_eq!(verdict(&scene.wait(&queued)), (0, "completed"));
}

#[test]
fn a_state_path_too_long_for_a_socket_still_has_its_sockets() {
    let scene = with_one_slot();
    let home = scene.root().join("long".repeat(60));
    scene.write(home.join("config.toml"), scene.read(scene.config_path()));
    let ask = |args: &[&str]| {
        let mut depute = scene.depute();
        depute.env("DEPUTE_HOME", &home).args(args).arg("--json").stdout(Stdio::piped());
        reply(depute.spawn().unwrap())
    };
    let id = |(_, run): (i32, Value)| text(&run["run_id"]);

    let first = id(ask(&["start", "task", "exec misbehave hang"]));
    let queued = id(ask(&["start", "task", "printf done", "--queue"]));
    let mut lookout =
        agent_admission::Lookout::new(home.join(format!("state/runs/{first}/control")));
    assert!(lookout.look().unwrap() && lookout.next_look().is_none());
    assert_eq!(verdict(&ask(&["cancel", &first])), (0, "cancelled"));
    assert!(!lookout.look().unwrap());
    assert_eq!(verdict(&ask(&["wait", &queued, "--timeout", "120"])), (0, "completed"));
}

/// On macOS a waiter that has left keeps one of 128 places in the backlog until it is accepted.
#[test]
fn a_guard_and_a_feeder_accept_their_waiters() {
    let scene = Scene::new();
    let fifo = scene.fifo("task");
    let task = format!("exec misbehave wait-fifo {} print done", fifo.arg());
    scene.write(
        "batch.json",
        serde_json::json!({ "agent": "task", "tasks": [{ "prompt": task }] }).to_string(),
    );
    let batch = text(&scene.ok(&["batch", "batch.json", "--detach"])["batch_id"]);
    fifo.wait_until_reached();
    let run = text(&scene.list(&["runs", "--all"])[0]["run_id"]);

    for dir in [format!("batches/{batch}"), format!("runs/{run}"), "gate/lifelines".into()] {
        // By a link, which is short enough for an address.
        let short = agent_admission::socket_dir().unwrap();
        let link = short.path().join("link");
        std::os::unix::fs::symlink(&sockets_in(&scene.state().join(&dir))[0], &link).unwrap();
        let leaving = UnixStream::connect(&link).unwrap();
        // Only a holder that has accepted it can see this, and then it hangs up, at the latest
        // when the next waiter comes.
        leaving.shutdown(std::net::Shutdown::Write).unwrap();
        let _next = UnixStream::connect(&link).unwrap();
        let [closed] = poll_any([Wake::Readable(leaving.as_fd())], Some(Instant::now() + DEADLINE));
        assert!(closed, "{dir}");
    }
    fifo.release();
    assert_eq!(scene.wait(&batch).0, 0);
}

#[cfg(target_os = "linux")]
mod without_hang_ups {
    //! macOS never reports that a named pipe's last reader has gone. These read the arguments of
    //! every `poll`, by seccomp, to show that nothing asks for that.

    use std::fs::File;
    use std::os::unix::fs::{FileExt, FileTypeExt, PermissionsExt};

    use fixtures::{SystemCall, Verdict, intercept};
    use nix::errno::Errno;
    use nix::libc;

    use super::*;

    #[cfg(target_arch = "x86_64")]
    const POLL: libc::c_long = libc::SYS_poll;
    #[cfg(not(target_arch = "x86_64"))]
    const POLL: libc::c_long = libc::SYS_ppoll;

    fn memory<const N: usize>(call: &SystemCall, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        let memory = File::open(format!("/proc/{}/mem", call.thread)).ok()?;
        memory.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    }

    /// The named pipes in a `poll` that are open for writing only.
    fn far_ends(call: &SystemCall) -> impl Iterator<Item = PathBuf> {
        (0..call.args[1]).filter_map(|index| {
            let address = call.args[0] + index * size_of::<libc::pollfd>() as u64;
            let fd = i32::from_ne_bytes(memory(call, address)?);
            let link = PathBuf::from(format!("/proc/{}/fd/{fd}", call.thread));
            let is_write_only = link.symlink_metadata().ok()?.permissions().mode() & 0o400 == 0;
            let is_pipe = link.metadata().ok()?.file_type().is_fifo();
            link.read_link().ok().filter(|path| is_write_only && is_pipe && path.is_absolute())
        })
    }

    /// Whether a `poll` may block for seconds, which no timer between looks does.
    fn is_long(call: &SystemCall) -> bool {
        match cfg!(target_arch = "x86_64") {
            true => !(0..2000).contains(&(call.args[2] as i32)),
            false => memory(call, call.args[2]).is_none_or(|time| i64::from_ne_bytes(time) >= 2),
        }
    }

    /// Runs depute, and `then` once its process named `sleeper` is asleep with no timer.
    fn observe(
        scene: &Scene,
        args: &[&str],
        sleeper: &str,
        then: impl FnOnce() + Send,
    ) -> (i32, Value) {
        let (mut then, mut polled) = (Some(then), Vec::new());
        let output = std::thread::scope(|scope| {
            intercept(scene.depute().args(args).arg("--json"), &[POLL], |call| {
                polled.extend(far_ends(call));
                let name = fs::read_to_string(format!("/proc/{}/comm", call.thread));
                let sleeps = is_long(call) && name.is_ok_and(|name| name.trim() == sleeper);
                then.take_if(|_| sleeps).map(|then| scope.spawn(then));
                Verdict::Perform
            })
        });
        assert_eq!(polled, [] as [PathBuf; 0], "{args:?}");
        (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
    }

    #[test]
    fn wait_sees_an_ending_and_the_death_of_both_owners() {
        let scene = Scene::new();
        let wait = |held: &Held, then: &(dyn Fn() + Sync)| {
            observe(&scene, &["wait", &held.id, "--timeout", "120"], "depute", then)
        };
        let held = scene.hold("ends", "", &[]);
        assert_eq!(verdict(&wait(&held, &|| held.fifo.release())), (0, "completed"));
        let held = scene.hold("dies", "", &[]);
        assert_eq!(verdict(&wait(&held, &|| held.kill_both_owners())), (1, "supervisor_lost"));
    }

    #[test]
    fn cancel_sees_the_end() {
        let scene = Scene::new();
        let held = scene.hold("held", "ignore-term", &[]);
        let cancelled = observe(&scene, &["cancel", &held.id], "depute", || ());
        assert_eq!(verdict(&cancelled), (0, "cancelled"));
    }

    #[test]
    fn a_batch_sees_each_task_end() {
        let scene = Scene::new();
        let fifo = scene.fifo("first");
        let first = format!("exec misbehave wait-fifo {} print done", fifo.arg());
        let tasks = serde_json::json!([{ "prompt": first }, { "prompt": "printf done" }]);
        scene.write(
            "batch.json",
            serde_json::json!({ "agent": "task", "tasks": tasks }).to_string(),
        );
        let args = ["batch", "batch.json", "--jobs", "1"];
        let batch = observe(&scene, &args, "depute-batch", || fifo.release());
        assert_eq!(verdict(&batch), (0, "completed"));
    }

    #[test]
    fn the_queue_sees_a_holder_die() {
        let scene = with_one_slot();
        let held = scene.hold("held", "", &[]);
        let args = ["run", "task", "printf done", "--queue"];
        let run = observe(&scene, &args, "depute-super", || held.kill_both_owners());
        assert_eq!(verdict(&run), (0, "completed"));
    }

    #[test]
    fn a_waiter_that_may_not_connect_looks_again_by_itself() {
        let scene = Scene::new();
        let (held, mut tries) = (scene.hold("held", "", &[]), 0);
        let args = ["wait", &held.id, "--timeout", "120"];
        let output = intercept(scene.depute().args(args), &[libc::SYS_connect], |_| {
            tries += 1;
            if tries == 3 {
                held.fifo.release();
            }
            Verdict::Fail(Errno::EPERM)
        });
        assert!(output.status.success(), "{output:?}");
    }
}
