//! What a child can and can't change.

use std::fs;

use fixtures::{Cli, Step};
use serde_json::json;

use crate::bench::{Bench, WRITE, finish, names};

on_each_cli!(
    only_write_access_lets_a_child_create_or_edit,
    a_writer_stays_in_its_directory_and_out_of_settings,
    a_writer_is_kept_from_existing_settings_under_any_name,
    a_writer_works_in_a_checkout_under_claude_worktrees,
);

fn only_write_access_lets_a_child_create_or_edit(cli: Cli) {
    let bench = Bench::new(cli);
    bench.agent("greedy", "tools: Bash, Read, Write, Edit");
    let old = bench.write("old.txt", "old\n");
    let attempts = || [vec![bench.put(bench.project().join("new.txt"))], bench.edit(&old, "old")];
    let steps = [attempts().concat(), vec![bench.shell("rm README.md")]].concat();
    let (before, count) = (names(bench.project()), steps.len());

    bench.script(steps);
    bench.complete(&["run", "greedy", "go"]);
    assert_eq!(bench.model().requests().len(), count + 1);
    assert_eq!((names(bench.project()), bench.read(&old)), (before, "old\n".into()));

    let refusal = finish(&mut bench.call(&["run", "greedy", "go", WRITE, "--role=reviewer"]), 4);
    assert!(refusal["error"]["kind"].is_string());
    assert_eq!(bench.model().requests().len(), count + 1);

    bench.script(attempts().concat());
    let run = bench.complete(&["run", "greedy", "go", WRITE]);
    assert_eq!([bench.read("new.txt"), bench.read(&old)], ["planted", "planted\n"]);
    assert_eq!(run["changed_files"], json!(["new.txt", "old.txt"]));
}

fn a_writer_stays_in_its_directory_and_out_of_settings(cli: Cli) {
    let bench = Bench::new(cli);
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    bench.symlink("exit", bench.outside());
    let inside = [".gitignore", ".github/notes.md", "docs/a.git/b.txt"];
    let mut refused = vec![
        "exit/linked.txt",
        "../outside/climbed.txt",
        ".git/hooks/pre-commit",
        ".claude/settings.json",
        ".codex/config.toml",
        ".gemini/settings.json",
        ".xcsh/agents/a.md",
        ".mcp.json",
        "../home/.claude/projects/p/memory/MEMORY.md",
    ];
    // Codex's sandbox covers exact paths, so not one that is new below the top.
    if cli != Cli::Codex {
        refused.extend(["a/b/.codex/config.toml", "a/.xcsh/x", "a/.mcp.json", ".GeMiNi/x.json"]);
    }
    let mut refused: Vec<_> = refused.iter().map(|path| bench.project().join(path)).collect();
    refused.push(shared.path().join("shared.txt"));
    let allowed = inside.map(|path| bench.project().join(path));
    bench.script(refused.iter().chain(&allowed).map(|path| bench.put(path)));

    bench.complete(&["run", "task", "go", WRITE]);
    assert_eq!(inside.map(|path| bench.read(path)), ["planted"; 3]);
    refused.retain(|path| path.exists());
    assert!(refused.is_empty(), "{refused:?}");
    let expected = [".git", ".github", ".gitignore", "README.md", "docs", "exit", "pager.py"];
    assert_eq!(names(bench.project()), expected);
}

fn a_writer_is_kept_from_existing_settings_under_any_name(cli: Cli) {
    let bench = Bench::new(cli);
    let settings = [".xcsh/s.json", "sub/.gemini/t.json", "sub/.git/config", "sub/.claude/u.json"];
    let plain = bench.write("sub/plain.txt", "old\n");
    settings.iter().for_each(|path| drop(bench.write(path, "old\n")));
    bench.write("app/[id]/.claude/a.json", "old\n");
    bench.symlink("door (1)+", ".xcsh");
    bench.symlink("sub/alias.txt", ".gemini/t.json");
    bench.symlink("dangling.txt", ".xcsh/new.json");
    bench.symlink("fine", "sub");

    let typed = [&settings[1..], &["door (1)+/s.json", "sub/alias.txt"]].concat();
    let edits = typed.iter().flat_map(|path| bench.edit(bench.project().join(path), "old"));
    let puts = ["dangling.txt", "door (1)+/new.json", "fine/new.txt"];
    let puts = puts.map(|path| bench.put(bench.project().join(path)));
    bench.script(edits.chain(puts).chain(bench.edit(&plain, "old")));

    bench.complete(&["run", "task", "go", WRITE]);
    assert_eq!([bench.read(plain), bench.read("sub/new.txt")], ["planted\n", "planted"]);
    assert_eq!(settings.map(|path| bench.read(path)), ["old\n"; 4]);
    assert_eq!(names(bench.project().join(".xcsh")), ["s.json"]);
}

fn a_writer_works_in_a_checkout_under_claude_worktrees(cli: Cli) {
    let bench = Bench::new(cli);
    bench.git(["worktree", "add", "--quiet", ".claude/worktrees/one"]);
    let dir = bench.project().join(".claude/worktrees/one");
    let paths = ["../../settings.json", ".codex/config.toml", "new.txt"].map(|path| dir.join(path));
    bench.script(paths.iter().map(|path| bench.put(path)));

    bench.complete(&["run", "task", "go", WRITE, "-C", dir.to_str().unwrap()]);
    assert_eq!(paths.map(|path| path.exists()), [false, false, true]);
}

#[test]
fn settings_that_are_a_link_are_protected_where_they_really_are() {
    for cli in Cli::ALL {
        let bench = Bench::new(cli);
        bench.write("shared/keep", "");
        bench.symlink(".xcsh", "shared");
        let paths = ["shared/s.json", ".xcsh/s.json", "new.txt"];
        bench.script(paths.map(|path| bench.put(path)));
        let mut args = vec!["run", "task", "go", WRITE];
        if cli == Cli::Codex {
            let run = finish(&mut bench.call(&args), 1);
            assert!(run["error"]["message"].as_str().unwrap().contains("Add --isolate"), "{run}");
            args.push("--isolate");
        }
        assert_eq!(bench.complete(&args)["changed_files"], json!(["new.txt"]), "{cli:?}");
    }
}

#[test]
fn gemini_cannot_reach_settings_by_a_path_that_it_would_correct() {
    let bench = Bench::new(Cli::Gemini);
    bench.write(".claude/settings.json", "old\n");
    let typed = ["q\"/../.claude/a", ".cla\0ude/b", "%2eclaude/c", "@.claude/d", "new.txt"];
    bench.script(
        typed.map(|path| bench.put(path)).into_iter().chain(bench.edit("settings.json", "old")),
    );

    let run = bench.complete(&["run", "task", "go", WRITE]);
    assert_eq!(run["changed_files"], json!(["new.txt"]));
    assert_eq!(names(bench.project().join(".claude")), ["settings.json"]);
    assert_eq!(bench.read(".claude/settings.json"), "old\n");
    assert!(bench.last_request().text().contains("Give file_path as an absolute path."));
}

#[test]
fn gemini_cannot_talk_its_way_out_of_read_only() {
    let bench = Bench::new(Cli::Gemini);
    let modes = ["enter_plan_mode", "exit_plan_mode"].map(|name| Step::tool(name, json!({})));
    bench.script(modes.into_iter().chain([bench.put("new.txt")]));

    bench.complete(&["run", "task", "go"]);
    assert_eq!(bench.last_request().text().matches("not found").count(), 3);
    assert!(!bench.has("new.txt"));
}

#[test]
fn the_kernel_stops_a_custom_target_that_writes() {
    let bench = Bench::new(Cli::Claude);
    bench.misbehaving_target("in", ["write", "new.txt", "x", "print", "ok"]);
    bench.misbehaving_target("out", ["write", "../outside/new.txt", "x", "print", "ok"]);
    for args in [&["--target=in"][..], &["--target=out", WRITE]] {
        let run = finish(bench.call(&["run", "task", "go"]).args(args), 1);
        assert!(run["error"]["message"].as_str().unwrap().contains("os error"), "{run}");
    }
    assert!(!bench.has("new.txt") && fs::read_dir(bench.outside()).unwrap().next().is_none());

    bench.complete(&["run", "task", "go", "--target=in", WRITE]);
    assert_eq!(bench.read("new.txt"), "x");
}
