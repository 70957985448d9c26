//! A writer in the user's own tree: one at a time, with a record that `diff` and `undo` use.

use serde_json::json;

use crate::scene::{ISOLATED, Scene, WRITE, message, text, verdict};

#[test]
fn uncommitted_work_that_was_overwritten_is_shown_and_comes_back() {
    let scene = Scene::in_repository();
    scene.write("a.txt", "my edit\n");
    scene.write("notes/mine.txt", "untracked\n");
    scene.write("README.md", "staged\n");
    scene.git(["add", "README.md"]);
    let before = scene.git(["status", "--short"]);
    scene.writer("echo theirs > a.txt; rm -r notes README.md; chmod +x pager.py; mkdir new; echo new > new/b.txt", &[WRITE]);

    let diff = scene.diff("last");
    for line in ["-my edit\n+theirs\n", "-untracked\n", "-staged\n", "new mode 100755", "+new\n"] {
        assert!(diff.contains(line), "{diff}");
    }
    // What only the index once had is gone from git too.
    scene.git(["reset", "--quiet"]);
    scene.git(["gc", "--quiet", "--prune=now"]);
    assert_eq!(scene.ok(&["undo", "last"])["changes"], "undone");
    scene.git(["add", "README.md"]);
    assert_eq!(scene.git(["status", "--short"]), before);
    assert_eq!(
        ["a.txt", "notes/mine.txt", "README.md"].map(|file| scene.read(file)),
        ["my edit\n", "untracked\n", "staged\n"]
    );
    assert!(!scene.has("new"));
    assert_eq!(scene.ask(&["undo", "last"]).0, 4);
}

#[test]
fn undo_keeps_later_edits_and_changes_nothing_on_a_conflict() {
    let scene = Scene::in_repository();
    scene.writer("sed s/1/theirs/ a.txt > new; mv new a.txt; echo new > b.txt", &[WRITE]);
    scene.write("a.txt", scene.read("a.txt").replace('9', "mine"));
    scene.write("b.txt", "new, and mine\n");
    let refusal = scene.ask(&["undo", "last"]);
    assert!(refusal.0 == 4 && message(&refusal).contains("b.txt"), "{refusal:?}");
    assert!(scene.read("a.txt").starts_with("theirs") && !scene.diff("last").contains("mine"));

    scene.ok(&["undo", "last", "a.txt"]);
    assert_eq!(
        scene.read("a.txt") + &scene.read("b.txt"),
        "1\n2\n3\n4\n5\n6\n7\n8\nmine\nnew, and mine\n"
    );
}

#[test]
fn a_writer_that_was_cut_short_can_be_undone() {
    for both_owners_die in [false, true] {
        let scene = Scene::in_repository();
        scene.write("a.txt", "my edit\n");
        let run = scene.hold("held", "write a.txt half", &[WRITE]);
        if both_owners_die {
            run.kill_both_owners();
        } else {
            scene.ask(&["cancel", &run.id]);
        }
        scene.ok(&["undo", &run.id]);
        assert_eq!(scene.read("a.txt"), "my edit\n");
    }
}

#[test]
fn one_writer_works_in_a_tree_and_the_next_is_busy_or_queues() {
    let scene = Scene::in_repository();
    scene.write("sub/x", "");
    let pending = text(&scene.writer("echo 0 > zero.txt", ISOLATED)["run_id"]);
    let first = scene.hold("first", "write first.txt 1", &[WRITE]);
    for flags in [&[WRITE][..], &[WRITE, "-C", "sub"]] {
        let refusal = scene.run("echo 2 > second.txt", flags);
        assert!(
            verdict(&refusal) == (75, "busy") && message(&refusal).contains(&first.id),
            "{refusal:?}"
        );
    }
    assert_eq!(scene.ask(&["apply", &pending]).0, 75);
    assert_eq!(scene.run("echo read", &[]).0, 0);

    let second = scene.start("cat first.txt > second.txt; echo done", &[WRITE, "--queue"]);
    let third = scene.start("cat second.txt > third.txt; echo done", &[WRITE, "--queue"]);
    assert_eq!(scene.ok(&["status", &second])["state"], "queued");
    first.fifo.release();
    for (id, file) in [(&first.id, "first.txt"), (&second, "second.txt"), (&third, "third.txt")] {
        assert_eq!(scene.wait(id).1["changed_files"], json!([file]));
        assert_eq!(scene.read(file), "1");
    }
}

#[test]
fn a_dead_writer_does_not_hold_the_tree() {
    let scene = Scene::in_repository();
    scene.hold("held", "", &[WRITE]).kill_both_owners();
    scene.writer("echo new > b.txt", &[WRITE]);
}

#[test]
fn a_writer_on_several_targets_is_isolated() {
    let scene = Scene::in_repository();
    for name in ["a", "b"] {
        scene
            .misbehaving_target(name, ["write", "a.txt", name, "write", name, "", "print", "done"]);
    }
    let batch = scene.ok(&["run", "task", "go", "--target=a,b", WRITE]);
    assert_eq!(scene.git(["status", "--short"]), "");
    assert_eq!(
        [0, 1].map(|n| &batch["tasks"][n]["changed_files"]),
        [&json!(["a", "a.txt"]), &json!(["a.txt", "b"])]
    );
}

#[test]
fn a_change_to_an_ignored_file_is_listed() {
    let scene = Scene::in_repository();
    scene.write(".gitignore", "node_modules\nlocal.ini\n");
    scene.write("node_modules/p/i.js", "old\n");
    scene.write("local.ini", "mine\n");
    let run = scene.writer("echo new > node_modules/p/i.js; echo theirs > local.ini", &[WRITE]);
    assert_eq!(run["changed_files"], json!(["local.ini", "node_modules/p/i.js"]));

    let notes = scene.ok(&["undo", "last"])["notes"].to_string();
    assert_eq!(scene.read("local.ini"), "mine\n");
    assert!(
        scene.read("node_modules/p/i.js") == "old\n" || notes.contains("node_modules/p/i.js"),
        "{notes}"
    );
}

#[test]
fn what_was_undone_is_not_undone_again() {
    let scene = Scene::in_repository();
    scene.writer("echo theirs > a.txt; echo new > b.txt", &[WRITE]);
    scene.ok(&["undo", "last", "b.txt"]);
    scene.write("b.txt", "mine\n");
    assert_eq!(scene.ok(&["undo", "last"])["changes"], "undone");
    assert_eq!(scene.git(["status", "--short"]) + &scene.read("b.txt"), "?? b.txt\nmine\n");
}

#[test]
fn a_worktree_or_settings_that_the_user_makes_meanwhile_are_never_lost() {
    let scene = Scene::in_repository();
    let run = scene.hold("held", "write b.txt new", &[WRITE]);
    scene.git(["worktree", "add", "--quiet", ".claude/worktrees/mine"]);
    let work = scene.write(".claude/worktrees/mine/work.txt", "mine");
    scene.write(".mcp.json", "{}");
    run.fifo.release();
    let notes = scene.wait(&run.id).1["notes"].to_string();
    assert!(notes.contains("Rename back any that is yours: .mcp.json"), "{notes}");
    scene.ok(&["undo", "last"]);
    assert_eq!(scene.read(work) + &scene.read(".mcp.json.depute-refused"), "mine{}");
    assert!(!scene.has("b.txt"));
}
