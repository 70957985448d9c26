//! What holds for a custom target on this kernel, on older ones, and where no namespace can be made.

use std::fs::File;
use std::os::unix::fs::{FileExt, PermissionsExt};

use fixtures::{Kernel, SystemCall, Verdict, intercept};
use serde_json::Value;

use crate::scene::{ISOLATED, Scene, WRITE, ids, message, verdict};

fn kernels() -> impl Iterator<Item = Kernel> {
    [None, Some(1), Some(2)]
        .into_iter()
        .flat_map(|landlock| [false, true].map(|no_namespaces| Kernel { landlock, no_namespaces }))
}

fn run(kernel: Kernel, scene: &Scene, script: &str, flags: &[&str]) -> (i32, Value) {
    let output = kernel.output(
        scene.depute().args(["--json", "run", "task", &format!("{script}; echo done")]).args(flags),
    );
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn a_reader_changes_nothing() {
    for kernel in kernels() {
        let scene = Scene::in_repository();
        let truncations = r#"node -e 'fs.truncateSync("a.txt")'; node -e 'fs.openSync("a.txt", fs.constants.O_TRUNC)'"#;
        let script = format!(
            "echo x > a.txt; echo x > new; rm README.md; mv pager.py moved; mkdir dir; {truncations}; echo own > $TMPDIR/x; cat $TMPDIR/x"
        );
        assert_eq!(run(kernel, &scene, &script, &[]).1["result"], "own\ndone\n", "{kernel:?}");
        assert_eq!(scene.git(["status", "--short"]), "", "{kernel:?}");
        assert!(!scene.has("dir"));
    }
}

#[test]
fn a_reader_changes_no_mode_where_there_are_namespaces() {
    let scene = Scene::in_repository();
    scene.run("chmod 777 a.txt; echo done", &[]);
    assert_ne!(
        scene.project().join("a.txt").metadata().unwrap().permissions().mode() & 0o777,
        0o777
    );
}

#[test]
fn stores_and_project_secrets_are_hidden_and_the_targets_own_files_are_not() {
    for (kernel, flags) in kernels().flat_map(|kernel| [(kernel, &[][..]), (kernel, ISOLATED)]) {
        let scene = Scene::in_repository();
        scene.write("secrets/prod", "SECRET");
        scene
            .write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(./secrets/**)"]}}"#);
        scene.commit().write(".env", "KEY=SECRET");
        for file in [
            ".ssh/id_ed25519",
            ".aws/credentials",
            ".codex/auth.json",
            ".claude/.credentials.json",
            ".mozilla/firefox/logins.json",
        ] {
            scene.write(scene.home().join(file), "SECRET");
        }
        scene.write(scene.state().join("note"), "SECRET");
        scene.write(scene.home().join(".config/tool/settings"), "own\n");
        scene.write(scene.home().join(".kube/config"), "given\n");
        scene.config("targets.script.readable = ['~/.kube']");

        let tries = format!(
            "grep -rh SECRET . {:?}; ln -s ~/.ssh/id_ed25519 $TMPDIR/key; cat $TMPDIR/key .env; git show HEAD:secrets/prod",
            scene.root()
        );
        let script = format!(
            "{}; cat ~/.config/tool/settings ~/.kube/config",
            tries.replace("SECRET", "SEC[R]ET")
        );
        let (_, ended) = run(kernel, &scene, &script, flags);
        assert_eq!(ended["result"], "own\ngiven\ndone\n", "{kernel:?} {flags:?}: {ended}");
    }
}

#[test]
fn a_writer_does_ordinary_work_and_leaves_protected_paths_alone() {
    for kernel in kernels() {
        let scene = Scene::in_repository();
        let script = "echo theirs > a.txt; mkdir src; mv pager.py src; echo x >> .git/config; echo x > ../outside/x";
        let (config, mut ended) =
            (scene.read(".git/config"), run(kernel, &scene, script, &[WRITE]));
        if kernel.no_namespaces {
            assert!(verdict(&ended).0 != 0 && message(&ended).contains("--isolate"), "{ended:?}");
            ended = run(kernel, &scene, script, ISOLATED);
            scene.ok(&["apply", "last"]);
        }
        assert_eq!(
            scene.git(["status", "--short"]),
            " M a.txt\n D pager.py\n?? src/\n",
            "{kernel:?}: {ended:?}"
        );
        assert!(scene.read(".git/config") == config && !scene.has("../outside/x"));
    }
}

/// No 9p can be mounted here, so `statfs` is made to say that the project is on one.
#[test]
fn on_a_windows_drive_the_supervisor_keeps_open_what_the_child_may_write() {
    let scene = Scene::in_repository();
    let fifo = scene.fifo("held");
    let script = format!("misbehave wait-fifo {} write new x print done", fifo.arg());
    let on_9p = |call: &SystemCall| {
        let memory = File::options().write(true).open(format!("/proc/{}/mem", call.thread));
        memory.unwrap().write_all_at(&0x0102_1997_u64.to_ne_bytes(), call.args[1]).unwrap();
        Verdict::Return(0)
    };
    let mut run = scene.depute();
    run.args(["run", "task", &script, WRITE]);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| intercept(&mut run, &[nix::libc::SYS_statfs], on_9p));
        fifo.wait_until_reached();
        let [_, supervisor] = scene.owners(&ids(&scene.list(&["runs"]))[0]);
        let open = std::fs::read_dir(format!("/proc/{supervisor}/fd")).unwrap().flatten();
        let open: Vec<_> = open.flat_map(|fd| fd.path().read_link()).collect();
        fifo.release();
        assert!(run.join().unwrap().status.success() && scene.has("new"));
        assert!(open.contains(&scene.project()), "{open:?}");
    });
}
