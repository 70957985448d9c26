#![allow(missing_docs, clippy::unwrap_used)]

mod project;

use project::*;

#[test]
fn only_what_changed_in_between_is_listed_even_if_it_was_dirty() {
    with_project(|project| {
        let dir = Dir(project.join("sub *"));
        for name in ["clean", "gone", "dirty", "left dirty", "reverted", "touched", "assumed"] {
            dir.write(name, "1");
        }
        project.write(".gitignore", "*.log\nbuild/\n").commit();
        dir.git(&["update-index", "--assume-unchanged", "assumed"]);
        for name in ["dirty", "left dirty", "reverted", "untracked", "left.log", "edited.log"] {
            dir.write(name, "2");
        }
        odd_names().iter().for_each(|name| _ = dir.write(name, "2"));
        let repository = project.git_files();
        assert_eq!(changed(&snapshot(&dir)), [""; 0]);
        let before_run = snapshot(&dir);
        for name in ["clean", "dirty", "new/file", "edited.log", "assumed", "build/x", "../sub 2/x"]
        {
            dir.write(name, "3");
        }
        dir.delete("gone").delete("untracked").write("reverted", "1").write("touched", "1");
        let expected = [
            "assumed",
            "build/",
            "clean",
            "dirty",
            "edited.log",
            "gone",
            "new/file",
            "reverted",
            "untracked",
        ];
        assert_eq!(changed(&before_run), expected);
        assert_eq!(project.git_files(), repository);
    });
}

#[test]
fn committing_neither_hides_a_change_nor_makes_one() {
    with_project(|project| {
        let first = snapshot(project.write("early", "1"));
        project.write("file", "1").commit();
        assert_eq!(changed(&first), ["file"]);
        let second = snapshot(project.write("early", "2"));
        project.write("file", "2").commit();
        assert_eq!(changed(&second), ["file"]);
    });
}

#[test]
fn a_submodule_is_looked_into() {
    with_project(|project| {
        let inner = Dir::init(project.join("lib"));
        inner.write("file", "1").commit();
        project.commit();
        let before_run = snapshot(project);
        inner.write("file", "2");
        assert_eq!(changed(&before_run), ["lib/file"]);
    });
}

#[test]
fn a_directory_that_git_does_not_track_is_walked() {
    with_project(|project| {
        project.write(".gitignore", "ignored\n");
        for dir in [scratch("plain"), Dir(project.join("ignored"))] {
            dir.write("a/edited", "1").write("gone", "1").write("touched", "1").write("mode", "1");
            let before_run = snapshot(dir.write("large", vec![0; 5 << 20]).link("loop", "."));
            dir.write("a/edited", "2").delete("gone").write("touched", "1").write("b/new", "");
            dir.chmod("mode", 0o755).write("large", vec![0; 6 << 20]);
            assert_eq!(changed(&before_run), ["a/edited", "b/new", "gone", "large", "mode"]);
        }
    });
}
