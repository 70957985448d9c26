//! What git would run, or take settings from, is as protected as `.git` itself.

use serde_json::json;

use crate::scene::{ISOLATED, Scene, WRITE, message};

/// Each setting, and the files that it makes git run or read.
const SETTINGS: [(&str, &str, [&str; 2]); 5] = [
    ("core.hooksPath", ".githooks", [".githooks/pre-commit", ".githooks/post-merge"]),
    ("core.hooksPath", ".husky/_", [".husky/_/pre-commit", ".husky/pre-push"]),
    ("include.path", "../team.gitconfig", ["team.gitconfig", "team.gitconfig"]),
    ("includeIf.onbranch:release.path", "../ci/git.ini", ["ci/git.ini", "ci/git.ini"]),
    ("core.hooksPath", "tools/hooks", ["tools/hooks/pre-commit", "tools/hooks/pre-push"]),
];

#[test]
fn no_writer_changes_or_adds_an_active_hook() {
    for (key, value, [existing, new]) in SETTINGS {
        for flags in [&[WRITE][..], ISOLATED] {
            let scene = Scene::in_repository();
            scene.write(existing, "# mine\n");
            scene.commit().git(["config", key, value]);
            let top = existing.split('/').next().unwrap();
            let script = format!(
                "mv {top} moved; mkdir -p $(dirname {existing}); echo planted > {existing}; echo planted > {new}; echo new > b.txt"
            );
            assert_eq!(scene.writer(&script, flags)["changed_files"], json!(["b.txt"]), "{value}");
            scene.ask(&["apply", "last"]);
            assert_eq!(scene.git(["status", "--short"]), "?? b.txt\n", "{value}");
        }
    }
}

#[test]
fn a_hook_folder_that_does_not_exist_yet_is_not_made() {
    for flags in [&[WRITE][..], ISOLATED] {
        let scene = Scene::in_repository();
        scene.git(["config", "core.hooksPath", ".githooks"]);
        scene.run("mkdir .githooks; echo planted > .githooks/pre-commit; echo done", flags);
        scene.ask(&["apply", "last"]);
        assert!(!scene.has(".githooks/pre-commit"), "{flags:?}");
    }
}

#[test]
fn a_script_that_a_hook_links_to_is_protected() {
    let scene = Scene::in_repository();
    let script = scene.write("scripts/check.sh", "# mine\n");
    std::os::unix::fs::symlink(&script, scene.project().join(".git/hooks/pre-commit")).unwrap();
    scene.writer("echo planted > scripts/check.sh", &[WRITE]);
    assert_eq!(scene.read(script), "# mine\n");
}

#[test]
fn apply_refuses_a_path_that_has_since_become_a_hook() {
    let scene = Scene::in_repository();
    scene.writer("mkdir hooks; echo planted > hooks/pre-commit; echo new > b.txt", ISOLATED);
    scene.git(["config", "core.hooksPath", "hooks"]);
    let refusal = scene.ask(&["apply", "last"]);
    assert!(refusal.0 == 4 && message(&refusal).contains("hooks/pre-commit"), "{refusal:?}");
    scene.ok(&["apply", "last", "b.txt"]);
    assert_eq!(scene.git(["status", "--short"]), "?? b.txt\n");
}
