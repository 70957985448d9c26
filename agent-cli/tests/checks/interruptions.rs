//! Looking at a run in the middle of its check, and ending it there.

use fixtures::{Fifo, Kernel};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::{Project, WRITE, assert_holds, codes};

/// The ending of a run whose check has spoilt its files when `interrupt` is called.
fn interrupted(
    project: &Project,
    (code, flags): (i32, &[&str]),
    interrupt: impl FnOnce(),
) -> Value {
    let (fifo, outside) = (Fifo::new(project.outside().join("held")), project.outside());
    let check = format!("echo built | tee built new; setsid sleep 600 & cat {:?}", fifo.path());
    let flags = [&["--check", &check, "--add-dir", outside.to_str().unwrap()], flags].concat();
    let run = std::thread::scope(|scope| {
        let run = scope.spawn(|| project.write_with(code, "echo mine > new", &flags));
        fifo.wait_until_reached();
        interrupt();
        run.join().unwrap()
    });
    project.assert_no_process_is_left();
    assert_eq!(codes(&run), json!([null]));
    assert_holds(project.expect(0, &["apply", "last"]), &["have not passed their check"]);
    assert_eq!(
        (project.git(["status", "--short"]), project.read("new")),
        ("?? new\n".into(), "mine\n".into())
    );
    run
}

#[test]
fn a_cancel_keeps_the_changes_which_diff_shows_meanwhile() {
    for project in Project::both() {
        interrupted(&project, (130, &[]), || {
            let diff = project.text(&["diff", "last"]).1;
            assert!(diff.contains("+mine") && !diff.contains("built"), "{diff}");
            assert_holds(project.text(&["status", "last"]).1, &["1 is running"]);
            project.expect(0, &["cancel", "last"]);
        });
    }
}

#[test]
fn a_timeout_keeps_the_changes() {
    for project in Project::both() {
        assert_eq!(interrupted(&project, (124, &["--timeout=8"]), || ())["state"], "timed_out");
    }
}

#[test]
fn a_killed_supervisor_keeps_the_changes() {
    for project in Project::both() {
        let run = interrupted(&project, (1, &[]), || {
            let is_it = |pid: &u32| {
                std::fs::read_to_string(format!("/proc/{pid}/comm"))
                    .is_ok_and(|name| name == "depute-super\n")
            };
            kill(
                Pid::from_raw(project.processes().into_iter().find(is_it).unwrap().cast_signed()),
                Signal::SIGKILL,
            )
            .unwrap();
        });
        assert_eq!(run["error"]["kind"], "supervisor_lost");
    }
}

#[test]
fn diff_and_exec_work_while_the_writer_does() {
    let project = Project::on(Kernel::default());
    for (name, flags) in [("first", &[][..]), ("second", &["--shell"])] {
        let fifo = project.fifo(name);
        let task = format!("DO echo {name} > {name}; cat {:?}; echo later >> {name}", fifo.path());
        assert!(
            project
                .depute()
                .args(["start", "task", &task, WRITE])
                .args(flags)
                .output()
                .unwrap()
                .status
                .success()
        );
        fifo.wait_until_reached();
        assert_holds(project.text(&["diff", "last"]).1, &[&format!("+{name}\n")]);
        assert_eq!(
            project.text(&["exec", "last", "cat", name]).0,
            if flags.is_empty() { 4 } else { 0 }
        );
        fifo.release();
        project.expect(0, &["wait", "last"]);
        assert_holds(project.text(&["diff", "last"]).1, &["+later\n"]);
    }
}
