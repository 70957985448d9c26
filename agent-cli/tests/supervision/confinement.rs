//! What a custom target can't do, and what others can't see of it.

use std::fs;

use fixtures::arguments_of;

use crate::scene::{Scene, WRITE, message, reply, verdict};

#[test]
fn the_kernel_lets_a_custom_target_write_only_what_it_was_given() {
    let scene = Scene::new();
    let cache = scene.write(scene.home().join("cache/old"), "");
    scene.config("[targets.script]\nwritable = ['~/cache']").write("kept", "as it was");
    let outside = scene.outside().join("new");
    for path in ["new", "kept", "$HOME/new", "$TMPDIR/../end.json", outside.to_str().unwrap()] {
        let ended = scene.run(&format!("misbehave write {path} x print done"), &[]);
        assert_eq!(verdict(&ended), (1, "target_error"), "{path}");
        let refusals = ["Permission denied", "Read-only file system", "Operation not permitted"];
        assert!(refusals.iter().any(|words| message(&ended).contains(words)), "{ended:?}");
    }
    assert_eq!(scene.read("kept"), "as it was");

    let allowed = "misbehave write $HOME/cache/old new write $TMPDIR/x done cat $TMPDIR/x";
    let (_, run) = scene.run(allowed, &[]);
    assert_eq!(run["result"], "done");
    assert_eq!(scene.read(cache), "new");
    assert!(!scene.file(run["run_id"].as_str().unwrap(), "tmp").exists());
}

#[test]
fn a_child_that_calls_depute_gets_exit_2_however_it_detaches() {
    let scene = Scene::new();
    let call = format!("{}/depute run task x >/dev/null 2>&1; echo $?", scene.bin().display());
    scene.write("call", &call);
    let scripts = [
        "/bin/sh call",
        "/usr/bin/env -i /bin/sh call",
        // Only Linux has this program, and lets a run adopt what detaches by it.
        #[cfg(target_os = "linux")]
        "/usr/bin/env -i /usr/bin/setsid --wait /bin/sh call",
        #[cfg(target_os = "linux")]
        "echo $(/usr/bin/env -i /usr/bin/setsid --fork /usr/bin/setsid --fork /bin/sh call)",
    ];
    for script in scripts {
        assert_eq!(scene.run(script, &[]).1["result"], "2\n", "{script}");
    }
    assert_eq!(scene.list(&["runs"]).len(), scripts.len());
}

#[test]
fn the_prompt_is_in_no_processs_arguments() {
    let scene = Scene::new();
    for target in ["script", "claude"] {
        let fifo = scene.fifo(target);
        let prompt = format!("confidential words\nmisbehave wait-fifo {}", fifo.arg());
        let run = scene.spawn(&["run", "task", &prompt, "--target", target]);
        fifo.wait_until_reached();
        let pids = scene.processes();
        assert!(pids.len() >= 4 && pids.contains(&run.id()));
        for pid in pids {
            let arguments = arguments_of(pid);
            assert!(!arguments.contains("confidential"), "{arguments}");
        }
        fifo.release();
        reply(run);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Seatbelt hides by name, so the run goes on")]
fn a_run_ends_when_a_hidden_file_is_saved_by_a_rename() {
    let scene = Scene::in_repository();
    let secret = scene.write(".env", "KEY=old");
    let run = scene.hold("held", "", &[]);
    scene.write(&secret, "KEY=in place");
    fs::rename(scene.write(".env.swp", "KEY=new"), &secret).unwrap();
    let ended = scene.wait(&run.id);
    assert_eq!(verdict(&ended), (1, "hidden_file_replaced"));
    assert!(message(&ended).contains(".env was replaced"));
}

#[test]
fn a_store_stays_hidden_when_it_is_saved_by_a_rename() {
    let scene = Scene::new();
    let (fifo, store) = (scene.fifo("held"), scene.write(scene.home().join(".netrc"), "old"));
    let own = scene.write(scene.home().join(".tool/settings"), "old");
    let script = format!("misbehave wait-fifo {}; cat ~/.netrc ~/.tool/settings", fifo.arg());
    let id = scene.start(&script, &[]);
    fifo.wait_until_reached();
    for (file, text) in [(store, "secret"), (own, "own")] {
        fs::rename(scene.write(file.with_extension("new"), text), file).unwrap();
    }
    fifo.release();
    let (_, run) = scene.wait(&id);
    let progress = run["progress"].to_string();
    assert!(progress.contains("own") && !progress.contains("secret"), "{run}");
}

#[test]
fn a_writer_gets_at_no_hidden_file_by_a_link_or_by_moving_the_project() {
    let scene = Scene::in_repository();
    scene.write(".env", "KEY=hunter2");
    let script = "ln .env $TMPDIR/link; mv $PWD $TMPDIR/moved; cat $TMPDIR/link $TMPDIR/moved/.env";
    let run = scene.writer(script, &[WRITE]);
    assert!(!run.to_string().contains("hunter2"), "{run}");
}
