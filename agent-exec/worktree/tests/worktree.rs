#![allow(missing_docs, clippy::unwrap_used)]

mod project;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use depute_worktree::{DiffSpec, Error, Worktree};
use project::*;

/// The worktree, as read back from a run's record, and its checkout.
fn isolate(cwd: &Path) -> (Worktree, Dir) {
    let dir = tempfile::tempdir_in(&*scratch("state")).unwrap().keep();
    let record = serde_json::to_string(&Worktree::create(cwd, &dir).unwrap()).unwrap();
    let worktree: Worktree = serde_json::from_str(&record).unwrap();
    let checkout = Dir(worktree.root().to_owned());
    (worktree, checkout)
}

fn land(worktree: &Worktree) -> Vec<String> {
    let changed = worktree.capture().unwrap().changed;
    assert_eq!(apply(worktree).unwrap(), changed);
    changed
}

fn conflicts(worktree: &Worktree, project: &Dir) -> Vec<String> {
    worktree.capture().unwrap();
    let before = project.files();
    let Err(Error::Conflict(paths)) = apply(worktree) else { panic!("no conflict") };
    assert_eq!(project.files(), before);
    paths
}

#[test]
fn the_checkout_starts_from_the_callers_real_state() {
    with_project(|project| {
        project.write(".gitignore", "*.local\n").write(".worktreeinclude", "wanted.local\n");
        project.write("staged", "1").write("dir/edited", "1").write("gone", "1").commit();
        project.write("staged", "2").git(&["add", "staged"]);
        project.git(&["update-index", "--split-index"]);
        project.write("dir/edited", "2").write("new", "").delete("gone").link("link", "nowhere");
        project.write("dir/wanted.local", "1").write("other.local", "1");
        let index = fs::read(project.join(".git/index")).unwrap();
        let (worktree, checkout) = isolate(&project.join("dir"));
        assert_eq!(fs::read(project.join(".git/index")).unwrap(), index);
        assert_eq!(checkout.files(), project.delete("other.local").files());
        assert_eq!(checkout.git(&["status", "--short"]), project.git(&["status", "--short"]));
        assert_eq!((worktree.cwd(), worktree.origin()), (checkout.join("dir"), &**project));
        assert_eq!(worktree.capture().unwrap(), Default::default());
        assert_eq!((patch(&worktree).unwrap(), apply(&worktree).unwrap()), (vec![], vec![]));
    });
}

#[test]
fn every_kind_of_change_survives_apply_and_the_patch() {
    with_project(|project| {
        project.write("same size", "1").write("deep/er/gone", "bye").write("old", lines(&[]));
        project.write("binary", b"\0\x01").write("script", "x").write("was file", "f");
        project.write("was dir/a/b", "d").link("link", "old").write("to link", "l").commit();
        let (worktree, checkout) = isolate(project.write("untracked", "u\n"));
        let (_, twin) = isolate(project);
        checkout.write("same size", "2").delete("deep").rename("old", "new").write("empty", "");
        checkout.write("binary", b"\0\xff\x02").chmod("script", 0o755).write("untracked", "v\n");
        checkout.write("n/e/w", vec![7; 600_000]).chmod("n/e/w", 0o755);
        checkout
            .delete("was file")
            .write("was file/x", "x")
            .delete("was dir")
            .write("was dir", "y");
        checkout.delete("link").link("link", "new").delete("to link").link("to link", "/");
        odd_names().iter().for_each(|name| _ = checkout.write(name, "odd\n"));
        let repository = project.git_files();
        assert_eq!(land(&worktree).len(), 15 + odd_names().len());
        assert_eq!(project.files(), checkout.files());
        assert_eq!(project.git_files(), repository);

        let text = patch(&worktree).unwrap();
        assert!(String::from_utf8_lossy(&text).contains("rename from old\nrename to new\n"));
        twin.git(&["apply", scratch("out").write("patch", text).join("patch").to_str().unwrap()]);
        assert_eq!(twin.files(), checkout.files());

        apply(&worktree).unwrap();
        assert_eq!(project.files(), checkout.files());
    });
}

#[test]
fn changes_stay_as_captured_until_a_resumed_run_is_captured() {
    with_project(|project| {
        project.write("file", "1\n").commit();
        let (worktree, checkout) = isolate(project.write("file", "2\n"));
        assert!(matches!(patch(&worktree), Err(Error::NotCaptured(_))));
        checkout.write("file", "3\n");
        worktree.capture().unwrap();
        let text = patch(&worktree).unwrap();
        assert!(text.ends_with(b"--- a/file\n+++ b/file\n@@ -1 +1 @@\n-2\n+3\n"));
        checkout.write("later", "1\n").commit();
        project.git(&["gc", "-q", "--prune=now"]);
        assert_eq!(patch(&worktree).unwrap(), text);
        assert_eq!(worktree.capture().unwrap().changed, ["file", "later"]);
        fs::remove_dir_all(&*checkout).unwrap();
        assert_eq!(worktree.capture().unwrap().changed, ["file", "later"]);
        assert_eq!(apply(&worktree).unwrap(), ["file", "later"]);
        assert_eq!(project.read("file"), "3\n");
    });
}

#[test]
fn edits_made_since_are_merged_and_follow_a_rename() {
    with_project(|project| {
        project.write("both", lines(&[])).write("old", lines(&[(9, "old")])).commit();
        let (worktree, checkout) = isolate(project);
        checkout.write("both", lines(&[(1, "child")])).chmod("both", 0o755).rename("old", "new");
        project.write("both", lines(&[(20, "caller")])).chmod("both", 0o600).commit();
        project.write("old", lines(&[(9, "old"), (15, "caller")]));
        assert_eq!(land(&worktree), ["both", "new", "old"]);
        assert_eq!(project.read("both"), lines(&[(1, "child"), (20, "caller")]));
        assert_eq!(project.join("both").metadata().unwrap().permissions().mode() & 0o777, 0o700);
        assert_eq!(project.read("new"), lines(&[(9, "old"), (15, "caller")]));
        assert!(!project.join("old").exists());
    });
}

#[test]
fn a_conflict_changes_nothing_and_names_the_files() {
    with_project(|project| {
        project.write("text", "1\n").write("binary", b"\0a").write("we delete", "a");
        project.write("they delete", "b").write("dir/file", "c").write("clean", "d").commit();
        let (worktree, checkout) = isolate(project);
        checkout.write("text", "2\n").write("binary", b"\0b").write("we delete", "2");
        checkout
            .delete("they delete")
            .write("added", "2")
            .write("clean", "2")
            .write("parent/x", "2");
        checkout.delete("dir").write("dir", "2").write("private", "2");
        project.write("text", "3\n").write("binary", b"\0c").delete("we delete");
        project.write("they delete", "3").write("added", "3").write("parent", "3");
        project.write(".gitignore", "private\n").write("private", "3").write("dir/private", "3");
        let expected =
            ["added", "binary", "dir", "parent/x", "private", "text", "they delete", "we delete"];
        assert_eq!(conflicts(&worktree, project), expected);
    });
}

#[test]
fn nothing_is_read_or_written_through_a_link() {
    with_project(|project| {
        project.write("early/file", "1").write("late/file", "1").write("file", "1").commit();
        let outside = scratch("outside");
        let before = outside.write("file", "1").files();
        let (worktree, checkout) = isolate(project.delete("early").link("early", &*outside));
        assert_eq!(checkout.files(), project.files());
        checkout.write("late/file", "2").write("late/new", "2").write("file", "2");
        project
            .delete("late")
            .link("late", &*outside)
            .delete("file")
            .link("file", outside.join("file"));
        assert_eq!(conflicts(&worktree, project), ["file", "late/file", "late/new"]);
        assert_eq!(outside.files(), before);
    });
}

#[test]
fn a_failure_half_way_is_rolled_back() {
    with_project(|project| {
        project.write("a/edited", "1").write("a/gone", "1").commit();
        let (worktree, checkout) = isolate(project);
        // The checkout's root is shorter, so this path fits there and is too long in the project.
        let root = scratch(&"p".repeat(200));
        let room = nix::libc::PATH_MAX as usize - root.as_os_str().len() - 30;
        let long = format!("{}/", "z".repeat(99)).repeat(room / 100) + &"z".repeat(room % 100 + 50);
        checkout.write("a/edited", "2").delete("a/gone").write("new/file", "2").write(&long, "2");
        worktree.capture().unwrap();
        root.write("a/edited", "1").write("a/gone", "1");
        let before = root.files();
        assert!(!land_in(&root, worktree.changes().unwrap()).unwrap_err().is_input());
        assert_eq!(root.files(), before);
    });
}

#[test]
fn ignored_files_are_named_and_not_applied() {
    with_project(|project| {
        project.write(".gitignore", "*.log\nbuild/\n.env\n").write(".worktreeinclude", ".env\n");
        project.write("forced.log", "1").git(&["add", "-f", "forced.log"]);
        project.write(".env", "1").commit();
        let (worktree, checkout) = isolate(project);
        checkout.write("new/a.log", "2").write("new/a", "2").write("build/x/y", "2");
        checkout.write(".env", "2").write("forced.log", "2");
        assert_eq!(worktree.capture().unwrap().ignored, [".env", "build/", "new/a.log"]);
        assert_eq!(land(&worktree), ["forced.log", "new/a"]);
        assert_eq!(project.read(".env"), "1");
    });
}

#[test]
fn line_endings_and_filters_leave_the_bytes_alone() {
    with_project(|project| {
        project.git(&["config", "core.autocrlf", "true"]);
        project.git(&["config", "filter.upper.clean", "tr a-z A-Z"]);
        project.write(".gitattributes", "filtered filter=upper -diff\n").write("filtered", "a\n");
        project.write("crlf", "a\r\n").write("lf", "a\n").commit();
        let (worktree, checkout) = isolate(project);
        assert_eq!(checkout.files(), project.files());
        checkout.write("filtered", "b\n").write("crlf", "b\r\n").write("lf", "b\n");
        land(&worktree);
        assert_eq!(project.files(), checkout.files());
        assert!(
            String::from_utf8(patch(&worktree).unwrap())
                .unwrap()
                .contains("-a\n+b\ndiff --git a/lf")
        );
    });
}

#[test]
fn work_in_a_submodule_of_a_linked_worktree_lands_there() {
    with_project(|project| {
        let library = Dir::init(scratch("library").0);
        library.write("src/file", "1").commit();
        project.commit();
        let linked = scratch("linked");
        project.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
        linked.git(&["submodule", "add", "-q", library.to_str().unwrap(), "lib"]);
        let (worktree, checkout) = isolate(&linked);
        assert_eq!(checkout.read("lib/src/file"), "1");
        checkout.write("lib/src/file", "2").write("lib/new", "2");
        assert_eq!(land(&worktree), ["lib/new", "lib/src/file"]);
        assert_eq!(linked.read("lib/src/file"), "2");
        assert!(!project.join("lib").exists());
    });
}

#[test]
fn a_sparse_checkout_with_sha256_ids_stays_as_it_is() {
    with_project(|_| {
        let project = scratch("sparse");
        project.git(&["init", "-q", "--object-format=sha256"]);
        project.write("in/binary", b"\0a").write("out/file", "1").commit();
        project.git(&["sparse-checkout", "init", "--cone"]);
        project.git(&["config", "--worktree", "index.sparse", "true"]);
        project.git(&["sparse-checkout", "set", "in"]);
        let (worktree, checkout) = isolate(project.write("in/new", "1\n"));
        assert_eq!(checkout.files(), project.files());
        assert_eq!(checkout.git(&["status", "--short"]), "?? in/new\n");
        let review = diff_within(&project, &DiffSpec::Bare, 1000).unwrap().text;
        assert!(review.starts_with("diff --git a/in/new") && review.ends_with("+1\n"));
        checkout.write("in/binary", b"\0b");
        assert_eq!(worktree.capture().unwrap().changed, ["in/binary"]);
        let patch = scratch("out").write("patch", patch(&worktree).unwrap()).join("patch");
        project.git(&["apply", patch.to_str().unwrap()]);
        assert_eq!(checkout.files(), project.files());
    });
}

#[test]
fn a_place_that_cannot_be_isolated_says_what_to_do() {
    with_project(|project| {
        let advice = |cwd: &Path| {
            let dir = scratch("state").join("refused");
            let error = Worktree::create(cwd, &dir).unwrap_err();
            assert!(error.is_input() && !dir.exists());
            assert_eq!(Worktree::check(cwd, None).unwrap_err().to_string(), error.to_string());
            error.to_string()
        };
        assert!(advice(&scratch("plain")).contains("`git init`"));
        assert!(advice(project).contains("git commit`"));
        project.write(".gitignore", "build\n").write("build/file", "").commit();
        assert!(advice(&project.join("build")).contains("without --isolate"));
    });
}

#[test]
fn a_failed_creation_leaves_nothing_and_takes_nothing() {
    with_project(|project| {
        project.write("file", "1").commit();
        let used = scratch("used");
        assert!(Worktree::create(project, used.write("mine", "1")).is_err());
        assert_eq!(used.read("mine"), "1");
        let dir = scratch("state").join("run");
        assert!(Worktree::create(project.write(".git/index", "damaged"), &dir).is_err());
        assert!(!dir.exists());
        assert_eq!(project.git(&["worktree", "list", "--porcelain"]).matches("\nHEAD ").count(), 1);
    });
}

#[test]
fn worktrees_are_made_at_once_and_each_removes_only_itself() {
    with_project(|project| {
        project.write("dir/file", "1").commit();
        let registered =
            || project.git(&["worktree", "list", "--porcelain"]).matches("\nHEAD ").count();
        let all = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| isolate(project))).map(|thread| thread.join().unwrap())
        });
        assert_eq!(registered(), 9);
        for (worktree, checkout) in &all {
            checkout.chmod("dir", 0o500);
            worktree.remove().unwrap();
            assert!(!checkout.parent().unwrap().exists());
        }
        let (last, checkout) = isolate(project);
        all.iter().for_each(|(worktree, _)| worktree.remove().unwrap());
        assert_eq!(registered(), 2);

        fs::remove_dir_all(&**project).unwrap();
        checkout.write("new", "1\n");
        assert_eq!(last.capture().unwrap().changed, ["new"]);
        assert!(patch(&last).unwrap().ends_with(b"+1\n"));
        last.remove().unwrap();
        assert!(!checkout.exists());
    });
}
