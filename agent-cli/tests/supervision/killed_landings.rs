//! `apply` and `undo` are killed before each operation that changes a file, in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fixtures::{McpClient, SystemCall, Verdict, intercept, wait_for_exit};
use nix::libc;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::scene::{ISOLATED, Scene, WRITE, signal};

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[libc::c_long] = &[
    libc::SYS_rename,
    libc::SYS_renameat,
    libc::SYS_link,
    libc::SYS_symlink,
    libc::SYS_unlink,
    libc::SYS_mkdir,
    libc::SYS_rmdir,
    libc::SYS_chmod,
    libc::SYS_lchown,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[libc::c_long] = &[libc::SYS_renameat];
const CALLS: &[libc::c_long] = &[
    libc::SYS_openat,
    libc::SYS_write,
    libc::SYS_renameat2,
    libc::SYS_linkat,
    libc::SYS_symlinkat,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_ftruncate,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_syncfs,
    libc::SYS_copy_file_range,
    libc::SYS_utimensat,
];

/// Each file and link below `root`, but for `.git`.
type Tree = BTreeMap<PathBuf, String>;

fn tree(root: &Path) -> Tree {
    let (mut found, mut dirs) = (Tree::new(), vec![root.to_owned()]);
    while let Some(dir) = dirs.pop() {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            let (name, file) =
                (path.strip_prefix(root).unwrap().to_owned(), path.symlink_metadata().unwrap());
            if file.is_symlink() {
                found.insert(name, format!("link to {:?}", path.read_link().unwrap()));
            } else if file.is_file() {
                found.insert(
                    name,
                    format!("{:o} {:?}", file.permissions().mode(), fs::read(path).unwrap()),
                );
            } else if name != Path::new(".git") {
                dirs.push(path);
            }
        }
    }
    found
}

/// A project with one file for each kind of change, and a script that makes them. The seed decides
/// their folders and their order.
fn changes(scene: &Scene, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let kinds = [
        "echo more >> F",
        "rm F",
        "chmod +x F",
        "mkdir F.d; mv F F.d/moved",
        "rm F; mkdir F; echo x > F/x",
        "ln -sf elsewhere F",
        "mv F F.x; rm -r F.d; mv F.x F.d",
    ];
    let script = kinds.iter().enumerate().map(|(number, kind)| {
        let file = format!(
            "{}{}-{number}",
            ["", "src/", "src/deep/"][random.usize(..3)],
            random.usize(..10)
        );
        scene.write(&file, format!("{number}\n"));
        if kind.contains("rm -r") {
            scene.write(format!("{file}.d/inner"), "inner\n");
        }
        kind.replace('F', &file)
    });
    script.collect::<Vec<_>>().join("; ") + "; sed -i s/1/theirs/ a.txt"
}

/// Kills the process that comes to operation number `at`. Returns whether one did.
fn kill_at(scene: &Scene, args: &[&str], at: usize) -> bool {
    let changes_a_file = |call: &SystemCall| match call.number {
        libc::SYS_openat => call.args[2] as i32 & libc::O_CREAT != 0,
        libc::SYS_write => fs::read_link(format!("/proc/{}/fd/{}", call.thread, call.args[0]))
            .is_ok_and(|file| file.is_file()),
        _ => true,
    };
    let mut seen = 0;
    intercept(scene.depute().args(args), &[CALLS, OLDER_CALLS].concat(), |call| {
        let is_own = fs::read(format!("/proc/{}/cmdline", call.thread))
            .is_ok_and(|line| line.ends_with(format!("{}\0", args.join("\0")).as_bytes()));
        if !is_own || !changes_a_file(call) {
            return Verdict::Perform;
        }
        seen += 1;
        if seen > at { Verdict::Kill } else { Verdict::Perform }
    });
    seen > at
}

fn is_all_or_nothing(command: &str, flags: &[&str], seed: u64) {
    let mut outcomes = BTreeSet::new();
    for at in 0.. {
        let scene = Scene::in_repository();
        let script = changes(&scene, seed);
        scene.commit().git(["clone", "--quiet", ".", "../expected"]);
        if command == "apply" {
            assert!(
                scene
                    .command("sh")
                    .args(["-c", &script])
                    .current_dir(scene.root().join("expected"))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        scene.writer(&script, flags);
        for file in ["a.txt", "../expected/a.txt"] {
            scene.write(file, scene.read(file).replace('9', "mine"));
        }
        let [none, all] = ["project", "expected"].map(|dir| tree(&scene.root().join(dir)));

        let was_killed = kill_at(&scene, &[command, "last"], at);
        let context = format!("{command} with seed {seed}, killed at {at}");
        let now = tree(&scene.project());
        for path in none.keys().filter(|path| all.contains_key(*path)) {
            assert!(
                [none.get(path), all.get(path)].contains(&now.get(path)),
                "{context}: {path:?} is {:?}",
                now.get(path)
            );
        }
        // The command that mends it may be killed too.
        kill_at(&scene, &["runs"], fastrand::Rng::with_seed(seed + at as u64).usize(..40));

        let is_pending = !["applied", "undone"]
            .iter()
            .any(|done| scene.ok(&["status", "last"])["changes"] == *done);
        assert_eq!(&tree(&scene.project()), if is_pending { &none } else { &all }, "{context}");
        if is_pending {
            scene.ok(&[command, "last"]);
            assert_eq!(tree(&scene.project()), all, "{context}");
        }
        if !was_killed {
            break;
        }
        outcomes.insert((now != none, is_pending));
    }
    assert!(
        outcomes.is_superset(&[(false, true), (true, true), (true, false)].into()),
        "{outcomes:?}"
    );
}

/// `SEED` in the environment tries another.
fn seed(usual: u64) -> u64 {
    std::env::var("SEED").map_or(usual, |seed| seed.parse().unwrap())
}

#[test]
fn apply_is_all_or_nothing() {
    is_all_or_nothing("apply", ISOLATED, seed(1));
}

#[test]
fn undo_is_all_or_nothing() {
    is_all_or_nothing("undo", &[WRITE], seed(2));
}

#[test]
fn an_mcp_server_that_is_ended_in_the_middle_of_an_apply_loses_nothing() {
    let scene = Scene::in_repository();
    let files: Vec<_> =
        (1000..4000).map(|number| scene.write(format!("many/{number}"), "old\n")).collect();
    scene.commit();
    let run = scene.writer("for file in many/*; do echo new > $file; done", ISOLATED);
    let watch = nix::sys::inotify::Inotify::init(nix::sys::inotify::InitFlags::IN_CLOEXEC).unwrap();
    watch
        .add_watch(&scene.project().join("many"), nix::sys::inotify::AddWatchFlags::IN_MOVED_TO)
        .unwrap();

    let mut client = McpClient::connect(scene.depute().arg("mcp"), &[]);
    client.send(
        "tools/call",
        json!({ "name": "agent_apply", "arguments": { "run_id": run["run_id"] } }),
    );
    watch.read_events().unwrap();
    signal(client.pid(), Signal::SIGTERM);
    wait_for_exit(client.pid());
    assert!(files.iter().all(|file| file.exists()));

    let expected =
        if scene.ok(&["status", "last"])["changes"] == "applied" { "new\n" } else { "old\n" };
    assert!(files.iter().all(|file| scene.read(file) == expected));
    assert!(!scene.git(["status", "--short", "--ignored"]).contains("depute"));
}
