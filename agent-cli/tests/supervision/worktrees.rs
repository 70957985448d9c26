//! An isolated writer's work stays within reach, and lands only where it belongs.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::scene::{ISOLATED, Scene, message, text};

const EDIT: &str = "echo theirs > a.txt";
/// As Claude Code would say it, so that the run can be resumed.
const ANSWER: &str = r#"echo '{"type":"system","subtype":"init","session_id":"s"}'; echo '{"type":"result","is_error":false,"result":"done"}'"#;

fn resumable(scene: &Scene) -> PathBuf {
    worktree(
        &scene.writer(&format!("{EDIT}; {ANSWER}"), &[ISOLATED, &["--target=claude"]].concat()),
    )
}

fn worktree(run: &Value) -> PathBuf {
    text(&run["worktree"]).into()
}

#[test]
fn the_changes_outlive_their_checkout_and_a_follow_up_that_fails() {
    let scene = Scene::in_repository();
    let checkout = resumable(&scene);
    scene.git(["worktree", "remove", "--force", checkout.to_str().unwrap()]);
    assert_ne!(scene.ask(&["resume", "last", ANSWER]).0, 0);
    assert!(scene.diff("last").contains("+theirs"));
    scene.ok(&["apply", "last"]);
    assert_eq!(scene.read("a.txt"), "theirs\n");
}

#[test]
fn what_the_user_leaves_in_the_worktree_is_not_the_childs_change() {
    let scene = Scene::in_repository();
    let checkout = resumable(&scene);
    scene.write(checkout.join("junit.xml"), "<testsuite/>");
    scene.write(checkout.join("README.md"), "my debugging\n");
    scene.ok(&["resume", "last", &format!("echo new > b.txt; {ANSWER}")]);
    scene.ok(&["apply", "last"]);
    assert_eq!(scene.git(["status", "--short"]), " M a.txt\n?? b.txt\n");
    assert_eq!(scene.read(checkout.join("README.md")), "my debugging\n");
}

#[test]
fn last_is_this_projects_for_every_command_that_changes_files() {
    let scene = Scene::in_repository();
    scene.git(["clone", "--quiet", ".", "../other"]);
    scene.writer(EDIT, ISOLATED);
    scene.writer(EDIT, &[ISOLATED, &["-C", "../other"]].concat());
    scene.ok(&["apply", "last"]);
    assert_eq!(scene.read("a.txt"), "theirs\n");
    for command in ["apply", "undo", "discard"] {
        assert_eq!(scene.ask(&[command, "last", "-C", "../outside"]).0, 4);
    }
    assert_eq!(scene.git(["-C", "../other", "status", "--short"]), "");
}

#[test]
fn another_branch_or_a_renamed_repository_takes_force() {
    let scene = Scene::in_repository();
    let [first, second] =
        [EDIT, "echo new > b.txt"].map(|edit| text(&scene.writer(edit, ISOLATED)["run_id"]));
    scene.git(["switch", "--quiet", "--create", "release"]);
    let refusal = scene.ask(&["apply", &first]);
    assert!(
        refusal.0 == 4
            && ["main", "release", "--force"]
                .iter()
                .all(|word| refusal.1.to_string().contains(word)),
        "{refusal:?}"
    );
    assert_eq!(scene.git(["status", "--short"]), "");
    scene.ok(&["apply", &first, "--force"]);
    scene.git(["switch", "--quiet", "main"]);

    fs::rename(scene.project(), scene.root().join("renamed")).unwrap();
    fs::create_dir(scene.project()).unwrap();
    scene.git(["init", "--quiet"]);
    let refusal = scene.ask(&["apply", &second, "-C", "../renamed"]);
    assert!(refusal.0 == 4 && refusal.1.to_string().contains("--force"), "{refusal:?}");
    scene.ok(&["apply", &second, "-C", "../renamed", "--force"]);
    assert_eq!(scene.read("../renamed/a.txt") + &scene.read("../renamed/b.txt"), "theirs\nnew\n");
    assert!(!scene.has("b.txt"));
}

#[test]
fn some_paths_can_be_applied_now_and_the_others_later() {
    let scene = Scene::in_repository();
    scene.writer(&format!("{EDIT}; mkdir src; echo new > src/b.txt"), ISOLATED);
    assert!(message(&scene.ask(&["apply", "last", "nothing"])).contains("nothing"));
    assert_eq!(scene.ok(&["apply", "last", "src/"])["changes"], "pending");
    assert_eq!(scene.git(["status", "--short"]), "?? src/\n");
    scene.write("src/b.txt", "mine\n");
    assert!(!scene.diff("last").contains("b.txt"));
    assert_eq!(scene.ok(&["apply", "last", "a.txt"])["changes"], "applied");
    assert_eq!(scene.read("src/b.txt"), "mine\n");
    assert_eq!(scene.git(["status", "--short"]), " M a.txt\n?? src/\n");
}

#[test]
fn gc_keeps_a_worktree_that_holds_the_users_own_edits() {
    let scene = Scene::in_repository();
    let mine = scene.write(worktree(&scene.writer(EDIT, ISOLATED)).join("mine.txt"), "mine");
    scene.ok(&["apply", "last"]);
    scene.ok(&["gc", "--older-than", "0"]);
    assert_eq!(scene.read(&mine), "mine");
    scene.ok(&["discard", "last"]);
    assert!(!mine.exists());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount namespace")]
fn apply_discard_and_gc_work_when_the_states_disk_is_full() {
    let scene = Scene::in_repository();
    let script = r#"
        set -e
        mkdir -p "$STATE"; "$MOUNT" -t tmpfs -o size=4m,mode=700 state "$STATE"
        fill() { cat /dev/zero >> "$STATE/filler" 2>/dev/null || true; }
        start() { depute run task "$1; echo done" --access=workspace_write $2 --json | sed -n 's/.*"run_id": "\(.*\)".*/\1/p'; }
        a=$(start 'echo theirs > a.txt' --isolate); b=$(start 'echo b > b.txt' --isolate); c=$(start 'echo c > c.txt')
        fill; depute apply $a
        fill; depute undo $c
        fill; depute discard $b
        fill; depute gc --older-than 0
        ls "$STATE/runs" > ../outside/left
    "#;
    let mut shell = scene.command("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-c", script]);
    let output = shell.env("STATE", scene.state()).env("MOUNT", "/bin/mount").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(scene.git(["status", "--short"]) + &scene.read("../outside/left"), " M a.txt\n");
}

#[test]
fn an_unreadable_untracked_file_is_left_out_of_the_copy() {
    let scene = Scene::in_repository();
    scene.write("data/db/pages", "");
    for path in [scene.write("root.log", "x"), scene.project().join("data/db")] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o000)).unwrap();
    }
    // As a user for whom permissions count, even if the tests run as root.
    let as_user = |args: &[&str]| {
        let mut command = scene.depute();
        if nix::unistd::geteuid().is_root() {
            command = scene.command("unshare");
            command.args(["--map-user=1000", "--map-group=1000", "depute"]);
        }
        let output = command.arg("--json").args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let run = as_user(&[&["run", "task", "echo theirs > a.txt; echo done"], ISOLATED].concat());
    assert_eq!(run["changed_files"], json!(["a.txt"]));
    assert!(run["notes"].to_string().contains("root.log"), "{run}");
    as_user(&["apply", "last"]);
    assert!(scene.has("root.log") && scene.read("a.txt") == "theirs\n");
    fs::set_permissions(scene.project().join("data/db"), fs::Permissions::from_mode(0o700))
        .unwrap();
}

#[test]
fn a_file_keeps_its_attributes_mode_and_owner() {
    let scene = Scene::in_repository();
    let file = scene.project().join("a.txt");
    rustix::fs::setxattr(&file, "user.tag", b"red", rustix::fs::XattrFlags::empty()).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    if nix::unistd::geteuid().is_root() {
        std::os::unix::fs::chown(&file, Some(4711), Some(4712)).unwrap();
    }
    let identity = || {
        let (file_now, mut tag) = (file.metadata().unwrap(), [0; 3]);
        rustix::fs::getxattr(&file, "user.tag", &mut tag).unwrap();
        (file_now.uid(), file_now.gid(), file_now.mode(), tag)
    };
    let before = identity();
    scene.writer(EDIT, ISOLATED);
    scene.ok(&["apply", "last"]);
    assert_eq!((scene.read("a.txt").as_str(), identity()), ("theirs\n", before));
}
