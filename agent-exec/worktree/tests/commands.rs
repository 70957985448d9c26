#![allow(missing_docs, clippy::unwrap_used)]

mod project;

use depute_worktree::{DiffSpec, Error, Reason, Worktree};
use project::*;

const ATTRIBUTES: &str = "* filter=spy diff=spy merge=spy\n";

/// Has every command that `repository` can be made to run leave a file in the returned directory.
fn plant_commands(repository: &Dir) -> Dir {
    let (traces, bin) = (scratch("traces"), scratch("bin"));
    let script = format!("#!/bin/sh\ntouch '{}'/\"${{0##*/}}\"\nexit 1\n", traces.display());
    for hook in ["post-checkout", "post-index-change", "reference-transaction", "pre-commit"] {
        let hook = format!(".git/hooks/{hook}");
        repository.write(&hook, &script).chmod(&hook, 0o755);
    }
    let keys = [
        "core.fsmonitor",
        "diff.external",
        "diff.spy.command",
        "diff.spy.textconv",
        "filter.spy.clean",
        "filter.spy.smudge",
        "filter.spy.process",
        "merge.spy.driver",
        "hook.spy.command",
    ];
    for key in keys {
        let program = bin.write(key, &script).chmod(key, 0o755).join(key);
        repository.git(&["config", key, program.to_str().unwrap()]);
    }
    for event in ["post-index-change", "reference-transaction"] {
        repository.git(&["config", "--add", "hook.spy.event", event]);
    }
    repository.git(&["config", "filter.spy.required", "true"]);
    traces
}

fn assert_no_trace_until_plain_git_runs(traces: &Dir, repository: &Dir) {
    assert_eq!(
        traces.files().into_keys().skip(1).collect::<Vec<_>>(),
        [""; 0].map(std::path::PathBuf::from)
    );
    repository.try_git(&["add", "-A"]);
    assert!(traces.join("core.fsmonitor").exists() && traces.join("filter.spy.process").exists());
}

#[test]
fn configured_commands_never_run() {
    with_project(|project| {
        project.write(".gitattributes", ATTRIBUTES).write("same size", "1\n").commit();
        project.write("file", lines(&[])).commit();
        let traces = plant_commands(project);
        let before_run = snapshot(project);
        let worktree = Worktree::create(project, &scratch("state")).unwrap();
        let checkout = Dir(worktree.root().to_owned());
        checkout.write("file", lines(&[(1, "child")])).write("new/.gitattributes", ATTRIBUTES);
        project.write("file", lines(&[(20, "caller")])).write("same size", "2\n");
        worktree.capture().unwrap();
        assert!(String::from_utf8(patch(&worktree).unwrap()).unwrap().contains("+child\n"));
        apply(&worktree).unwrap();
        worktree.remove().unwrap();
        assert_eq!(changed(&before_run), ["file", "new/.gitattributes", "same size"]);
        for spec in ["", "HEAD~", "HEAD~...HEAD"] {
            let diff = diff_within(project, &DiffSpec::parse(Some(spec)), 10_000).unwrap();
            assert!(diff.skipped.contains(&("file".into(), Reason::Filtered("spy".into()))));
        }
        assert_no_trace_until_plain_git_runs(&traces, project);
    });
}

#[test]
fn a_replaced_git_file_is_not_followed_and_is_put_back() {
    with_project(|project| {
        project.write("file", "1\n").commit();
        let other = Dir::init(scratch("planted").0);
        let traces = plant_commands(other.write(".gitattributes", ATTRIBUTES));
        let worktree = Worktree::create(project, &scratch("state")).unwrap();
        let (checkout, before_run) = (Dir(worktree.cwd()), snapshot(worktree.root()));
        checkout.write(".git", format!("gitdir: {}/.git\n", other.display()));
        checkout.write(".gitattributes", ATTRIBUTES).write("file", "2\n");
        assert_eq!(changed(&before_run), [".gitattributes", "file"]);
        assert_eq!(worktree.capture().unwrap().changed, [".gitattributes", "file"]);
        assert_eq!(apply(&worktree).unwrap(), [".gitattributes", "file"]);
        assert_eq!(checkout.git(&["status", "--short"]), " M file\n?? .gitattributes\n");
        worktree.remove().unwrap();
        assert_no_trace_until_plain_git_runs(&traces, &other);
    });
}

#[test]
fn a_planted_repository_is_never_entered_or_applied() {
    with_project(|project| {
        project.write("dir/file", "1\n").commit();
        let worktree = Worktree::create(project, &scratch("state")).unwrap();
        let before_run = snapshot(worktree.root());
        let planted = Dir::init(worktree.root().join("planted"));
        planted.write(".gitattributes", ATTRIBUTES).write("file", "1\n").commit();
        let traces = plant_commands(planted.write("file", "2\n"));
        assert!(changed(&before_run).contains(&"planted/.git".to_owned()));
        diff_within(worktree.root(), &DiffSpec::Bare, 10_000).unwrap();
        worktree.capture().unwrap();
        assert!(patch(&worktree).unwrap().ends_with(b"+2\n"));
        assert!(
            matches!(apply(&worktree), Err(Error::Protected(paths)) if paths == ["planted/.git"])
        );
        assert_no_trace_until_plain_git_runs(&traces, &planted);
    });
}
