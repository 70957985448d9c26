#![allow(missing_docs, clippy::unwrap_used)]

mod project;

use depute_worktree::{DiffSpec, Error, Reason, ReviewDiff, project_root};
use project::*;

fn review(dir: &std::path::Path, spec: &str) -> ReviewDiff {
    diff_within(dir, &DiffSpec::parse(Some(spec)), 1 << 20).unwrap()
}

fn files(diff: &ReviewDiff) -> Vec<&str> {
    let headers = diff.text.lines().filter(|line| line.starts_with("diff --git "));
    headers.map(|line| line.rsplit_once("b/").unwrap().1).collect()
}

/// On `feature`, which added `ours`; `main` has since added `theirs`.
fn diverge(project: &Dir) {
    project.write("shared", "1\n").commit();
    project.git(&["branch", "feature"]);
    project.write("theirs", "1\n").commit();
    project.git(&["checkout", "-q", "feature"]);
    project.write("ours", "1\n").commit();
}

#[test]
fn a_dirty_tree_gives_all_uncommitted_work_and_leaves_the_repository_alone() {
    with_project(|project| {
        project.write(".gitignore", "*.log\n").write("staged", "1\n").write("gone", "bye\n");
        project
            .write("old", lines(&[]))
            .write("touched", "t\n")
            .write("dir/edited", "a\n\nb\n")
            .commit();
        project.write("staged", "2\n").git(&["add", "staged"]);
        project.write("dir/edited", "a\n\nc\n").write("touched", "t\n").delete("gone");
        project.write("dir/néw", "new\n").write("x.log", "log").rename("old", "renamed");
        project.write("empty", "").write("run", "#!/bin/sh\n").chmod("run", 0o755);
        let before = project.git_files();
        let diff = review(&project.join("dir"), "");
        assert_eq!(
            files(&diff),
            ["dir/edited", "dir/néw", "empty", "gone", "renamed", "run", "staged"]
        );
        assert!(
            diff.text
                .contains("--- a/dir/edited\n+++ b/dir/edited\n@@ -1,3 +1,3 @@\n a\n \n-b\n+c\n")
        );
        assert!(diff.text.contains("+new\n") && diff.text.contains("rename from old\n"));
        assert!(diff.text.contains("new file mode 100755"));
        assert_eq!(
            (diff.description.as_str(), &diff.skipped[..]),
            ("uncommitted changes", &[][..])
        );
        assert_eq!(project.git_files(), before);
    });
}

#[test]
fn a_branch_is_compared_from_where_it_left_a_base_that_moved_on() {
    with_project(|project| {
        diverge(project);
        let diff = review(project, "");
        assert_eq!(
            (files(&diff), diff.description.as_str()),
            (vec!["ours"], "feature against main")
        );
        project.write("dirty", "1\n");
        assert_eq!(files(&review(project, "")), ["dirty"]);
        assert_eq!(files(&review(project, "main")), ["dirty", "ours"]);
        for range in ["main...feature", "main..feature", "main..."] {
            assert_eq!(files(&review(project, range)), ["ours"]);
        }
        assert_eq!(files(&review(project, "...main")), ["theirs"]);
    });
}

#[test]
fn the_default_branch_is_the_remotes_and_is_compared_with_its_upstream() {
    with_project(|project| {
        project.write("first", "1\n").commit();
        assert!(review(project, "").text.is_empty());
        project.git(&["branch", "-m", "stable"]);
        let clone = scratch("clone");
        project.git(&["clone", "-q", ".", clone.to_str().unwrap()]);
        assert!(review(&clone, "").text.is_empty());
        clone.write("unpushed", "1\n").commit();
        let diff = review(&clone, "");
        assert_eq!(
            (files(&diff), &*diff.description),
            (vec!["unpushed"], "stable against origin/stable")
        );
        clone.git(&["checkout", "-q", "-b", "topic"]);
        clone.write("topic", "1\n").commit();
        assert_eq!(files(&review(&clone, "")), ["topic"]);

        project.write("newer", "1\n").commit();
        clone.git(&["fetch", "-q"]);
        clone.git(&["checkout", "-q", "--detach", "origin/stable"]);
        clone.write("detached", "1\n").commit();
        assert_eq!(files(&review(&clone, "")), ["detached"]);
    });
}

#[test]
fn a_repository_with_no_commit_shows_every_file() {
    with_project(|project| {
        assert!(review(project, "").text.is_empty());
        odd_names().iter().for_each(|name| _ = project.write(name, "odd\n"));
        assert_eq!(review(project, "").text.matches("\n+odd\n").count(), odd_names().len());
        project.write("staged", "staged\n").git(&["add", "staged"]);
        assert!(review(project, "").text.contains("\n+staged\n"));
    });
}

#[test]
fn an_unfinished_merge_shows_its_conflict() {
    with_project(|project| {
        diverge(project);
        project.write("theirs", "2\n").commit();
        assert!(!project.try_git(&["merge", "main"]).status.success());
        assert!(review(project, "").text.contains("\n+<<<<<<< HEAD\n"));
    });
}

#[test]
fn converted_line_endings_are_not_a_change() {
    with_project(|project| {
        project.git(&["config", "core.autocrlf", "true"]);
        project.write("file", "a\r\nb\r\n").commit();
        project.write("file", "a\r\nc\r\n");
        assert!(review(project, "").text.ends_with(" a\n-b\n+c\n"));
    });
}

#[test]
fn a_link_is_not_followed() {
    with_project(|project| {
        project.link("link", scratch("outside").write("file", "hunter2\n").join("file"));
        let diff = review(project, "");
        assert!(files(&diff) == ["link"] && !diff.text.contains("hunter2"), "{}", diff.text);
    });
}

#[test]
fn a_cut_diff_keeps_whole_files_and_names_the_rest() {
    with_project(|project| {
        project.write("0", "becomes a link\n").write("1", lines(&[])).commit();
        project.delete("0").link("0", "a").rename("1", "2");
        project.write("a", "small\n").write("b", "ééééé\n".repeat(100_000)).write("c", "last\n");
        let diff = diff_within(project, &DiffSpec::Bare, 2000).unwrap();
        assert!(diff.text.len() <= 2000 && diff.text.ends_with("\n+ééééé\n"), "{}", diff.text);
        assert_eq!(diff.sent, ["0", "1", "2", "a", "c"].map(std::path::PathBuf::from));
        assert_eq!(diff.skipped, [("b".into(), Reason::TooLong)]);
    });
}

#[test]
fn mistakes_are_refused_as_input_and_never_taken_for_options() {
    with_project(|project| {
        let refusal = |dir: &Dir, spec| {
            let error = diff_within(dir, &DiffSpec::parse(Some(spec)), 1000).unwrap_err();
            assert!(error.is_input(), "{error}");
            error
        };
        assert!(matches!(refusal(&scratch("plain"), ""), Error::NotARepository(_)));
        assert!(matches!(refusal(project, "main"), Error::NoCommit(_)));
        project.write("file", "1\n").commit();
        for spec in ["nope", "file", "--output=out", "main...--all", "^main", "@{u}", "HEAD:file"] {
            assert!(matches!(refusal(project, spec), Error::BadRevision(_)), "{spec}");
        }
        project.git(&["checkout", "-q", "--orphan", "other"]);
        project.write("file", "2\n").commit();
        assert!(matches!(refusal(project, "main"), Error::NoMergeBase(..)));
        project.git(&["branch", "-m", "main", "renamed"]);
        assert!(matches!(refusal(project, ""), Error::NoDefaultBranch));
    });
}

#[test]
fn the_project_root_is_the_nearest_directory_with_git() {
    with_project(|project| {
        project.write("a/b/file", "").write("inner/.git", "gitdir: elsewhere");
        assert_eq!(project_root(&project.join("a/b")), project.0);
        assert_eq!(project_root(&project.join("inner")), project.join("inner"));
        assert_eq!(project_root("/no/such/place".as_ref()), std::path::Path::new("/no/such/place"));
    });
}

#[test]
fn git_turns_the_base_into_the_change_with_our_patch() {
    let mut state = 1_u64;
    let mut below = move |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let lines = [
        "fn a() {\n",
        "    b\n",
        "}\n",
        "\n",
        "-- x\n",
        "++ y\n",
        "é\r\n",
        "@@ -1 +1 @@\n",
        "\\ z\n",
    ];
    with_project(|project| {
        let names = [
            "plain",
            "with space",
            "tab\there",
            "line\nbreak",
            "\"quoted\"",
            "back\\slash",
            "bell\x07",
        ];
        let mut files = Vec::new();
        for number in 0..200 {
            let name = format!("{number} {}", names[number % names.len()]);
            let text = Vec::from_iter((0..below(60)).map(|_| lines[below(lines.len())]));
            project.write(&name, text.concat() + ["", "end"][below(2)]);
            files.push((name, text));
        }
        project.link("relinked", "a").link("unlinked", "a").write("linked", "a").commit();
        for (name, mut text) in files {
            for _ in 0..below(5) {
                let start = below(text.len() + 1);
                let end = text.len().min(start + below(4));
                text.splice(
                    start..end,
                    Vec::from_iter((0..below(4)).map(|_| lines[below(lines.len())])),
                );
            }
            project.write(&name, text.concat() + ["", "end"][below(2)]);
            match below(8) {
                0 => project.delete(&name),
                1 => project.rename(&name, &format!("moved {name}")),
                2 => project.chmod(&name, 0o755),
                _ => project,
            };
        }
        project.delete("relinked").link("relinked", "b").delete("linked").link("linked", "a");
        project.delete("unlinked").write("unlinked", "a");

        let (diff, expected) = (review(project, ""), project.files());
        assert!(diff.text.contains("\nrename from ") && diff.text.contains(" @@ fn a() {\n"));
        project.git(&["stash", "--include-untracked"]);
        project.write(".git/patch", &diff.text).git(&["apply", ".git/patch"]);
        assert_eq!(project.files(), expected);
    });
}
