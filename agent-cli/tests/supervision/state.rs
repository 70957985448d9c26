//! A state directory that is damaged, full, unwritable or oddly placed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::scene::{DEPUTE, Scene, ids, message, reply, verdict};

#[test]
fn a_damaged_record_is_named_and_harms_no_other_run() {
    let scene = Scene::new();
    let whole = scene.finished();
    let record = fs::read(scene.file(&whole, "end.json")).unwrap();
    for damage in [&record[..record.len() / 2], b"", b"\xff\0garbage", b"{\"format\":1,\"body\":7}"]
    {
        let id = scene.finished();
        scene.write(scene.file(&id, "end.json"), damage);
        let refused = scene.ask(&["status", &id]);
        assert_eq!(verdict(&refused), (1, "damaged"));
        assert!(message(&refused).contains(&format!("{id}/end.json")));
    }
    assert_eq!(ids(&scene.list(&["runs"])), [whole.as_str()]);
    assert_eq!(scene.wait(&whole).1["result"], "done");
}

#[test]
fn a_live_run_with_a_damaged_record_keeps_its_slot_and_ends_properly() {
    let scene = Scene::new();
    scene.config("[limits]\nmax_active = 1");
    let held = scene.hold("held", "", &[]);
    scene.write(scene.file(&held.id, "start.json"), "{");
    assert_eq!(verdict(&scene.ask(&["status", &held.id])), (1, "damaged"));
    assert_eq!(verdict(&scene.run("printf done", &[])), (75, "busy"));
    scene.write(scene.state().join("gate/state"), "garbage");
    assert_eq!(verdict(&scene.run("printf done", &[])), (75, "busy"));
    held.fifo.release();
    assert_eq!(scene.wait(&held.id).1["result"], "done");
}

#[test]
fn a_cut_answer_is_reported_and_never_passed_off_as_whole() {
    let scene = Scene::new();
    scene.run("misbehave bytes 100000", &[]);
    let id = &ids(&scene.list(&["runs"]))[0];
    scene.write(scene.file(id, "answer"), "abc");
    assert!(message(&scene.ask(&["result", id])).contains("3 of 100000 bytes"));
}

#[test]
fn a_damaged_index_lists_no_run_twice_and_gc_restores_it() {
    let scene = Scene::new();
    let (old, new) = (scene.finished(), scene.finished());
    scene.write(scene.state().join("index"), format!("\n{new}\nrubbish\n{new}\n12ab"));
    assert_eq!(ids(&scene.list(&["runs"])), [new.as_str()]);
    scene.ask(&["gc"]);
    assert_eq!(ids(&scene.list(&["runs"])), [new, old]);
}

/// `$1` is the state, `$2` a named pipe. `nearly_full` and `full` run a command on such a disk.
const DISK_STORY: &str = r#"
id=$(depute start task "misbehave wait-fifo $2 print survived")
nearly_full depute run task "misbehave bytes 3000000" --json
full depute run task "printf refused" --json
: > "$2"
depute wait "$id" --json
rm -f "$1/filler"
depute run task "printf recovered" --json
"#;
const SMALL_DISK: &str = r#"
/bin/mount -t tmpfs -o size=1m tmpfs "$1" || exit
state=$1
nearly_full() { "$@"; }
full() { misbehave bytes 2000000 > "$state/filler"; "$@"; }
"#;
const SIZE_LIMIT: &str = r#"
nearly_full() { (ulimit -f 100; "$@"); }
full() { (ulimit -f 0; "$@"); }
"#;

fn assert_a_full_disk_is_survived(shell: &[&str], disk: &str, cause: &str) {
    let scene = Scene::new();
    fs::create_dir(scene.state()).unwrap();
    let mut story = scene.command(shell[0]);
    story.args(&shell[1..]).args(["-c", &[disk, DISK_STORY].concat(), "sh"]);
    let output = story.arg(scene.state()).arg(scene.fifo("held").path()).output().unwrap();
    let replies = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let replies: Vec<_> = replies.map(|value| (0, value.unwrap())).collect();
    let [too_big, refused, survivor, later] = &replies[..] else { panic!("{output:?}") };

    assert_eq!(verdict(too_big).1, "storage");
    assert_eq!(verdict(refused).1, "system");
    assert!(message(too_big).contains(cause) && message(refused).contains(cause), "{replies:?}");
    assert_eq!(survivor.1["result"], "survived");
    assert_eq!(later.1["result"], "recovered");
}

#[test]
fn a_file_size_limit_fails_only_the_run_that_meets_it() {
    assert_a_full_disk_is_survived(&["sh"], SIZE_LIMIT, "File too large");
}

#[test]
fn a_full_disk_fails_only_the_runs_that_need_room() {
    let shell = ["/usr/bin/unshare", "--user", "--map-root-user", "--mount", "/bin/sh"];
    let mut probe = std::process::Command::new(shell[0]);
    probe.args(&shell[1..]).args(["-c", "/bin/mount -t tmpfs tmpfs /tmp"]);
    if probe.status().is_ok_and(|status| status.success()) {
        return assert_a_full_disk_is_survived(&shell, SMALL_DISK, "No space left");
    }
    // Past the harness's capture, so that it is seen when the test passes.
    let note = b"no user namespaces here: a file size limit stands in for a full disk\n";
    std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    assert_a_full_disk_is_survived(&["sh"], SIZE_LIMIT, "File too large");
}

#[test]
fn an_unwritable_state_refuses_a_start_and_still_gives_results() {
    let scene = Scene::new();
    let id = scene.finished();
    let ask = |args: &[&str]| {
        let mut command = scene.depute();
        if nix::unistd::geteuid().is_root() {
            command = scene.command("/usr/bin/setpriv");
            command.args(["--bounding-set=-dac_override", DEPUTE]);
        }
        reply(command.args(args).arg("--json").stdout(Stdio::piped()).spawn().unwrap())
    };
    let runs = scene.state().join("runs");
    fs::set_permissions(&runs, fs::Permissions::from_mode(0o500)).unwrap();
    let (refused, result) = (ask(&["run", "task", "printf done"]), ask(&["result", &id]));
    fs::set_permissions(&runs, fs::Permissions::from_mode(0o700)).unwrap();

    assert_eq!(verdict(&refused), (4, "state_unreachable"));
    assert!(message(&refused).contains(runs.to_str().unwrap()));
    assert_eq!(result.1["result"], "done");
}

#[test]
fn state_works_under_a_long_path_with_spaces_and_accents() {
    let scene = Scene::new();
    let home = scene.root().join("répertoire d'état très long/".repeat(20));
    scene.write(home.join("config.toml"), scene.read(scene.config_path()));
    let ask = |args: &[&str]| {
        let mut command = scene.depute();
        command.env("DEPUTE_HOME", &home).args(args).arg("--json").stdout(Stdio::piped());
        reply(command.spawn().unwrap())
    };
    let script = r#"misbehave write "$TMPDIR/x" done cat "$TMPDIR/x""#;
    assert_eq!(ask(&["run", "task", script]).1["result"], "done");
    ask(&["start", "task", "exec misbehave hang"]);
    assert_eq!(verdict(&ask(&["cancel", "last"])), (0, "cancelled"));
    assert_eq!(ask(&["events"]).1[0]["state"], "cancelled");
    assert!(home.join("state/runs").is_dir());
}

#[test]
fn every_state_file_is_private_whatever_the_umask() {
    fn check(path: &Path) -> usize {
        let mode = path.symlink_metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{}", path.display());
        let entries = fs::read_dir(path).into_iter().flatten();
        1 + entries.map(|entry| check(&entry.unwrap().path())).sum::<usize>()
    }
    let scene = Scene::new();
    scene.write("batch.json", r#"{"agent": "task", "tasks": ["misbehave bytes 9000"]}"#);
    let fifo = scene.fifo("held");
    let script = "umask 0; depute wait $(depute batch batch.json --detach) && depute gc && \
        depute start task \"misbehave wait-fifo $0\" --target claude";
    assert!(
        scene.command("sh").args(["-c", script, fifo.arg()]).output().unwrap().status.success()
    );
    fifo.wait_until_reached();
    assert!(check(&scene.state()) > 20);
}
