//! What a child can and can't change.

use std::fs;

use fixtures::{Cli, Step};
use serde_json::json;

use crate::rig::{Rig, WRITE, finish, names};

on_each_cli!(
    only_write_access_lets_a_child_create_or_edit,
    a_writer_stays_in_its_directory_and_out_of_settings,
    a_writer_is_kept_from_existing_settings_under_any_name,
    a_writer_works_in_a_checkout_under_claude_worktrees,
);

fn only_write_access_lets_a_child_create_or_edit(cli: Cli) {
    let rig = Rig::new(cli);
    rig.agent("greedy", "tools: Bash, Read, Write, Edit");
    let old = rig.write("old.txt", "old\n");
    let attempts = || [vec![rig.put(rig.project().join("new.txt"))], rig.edit(&old, "old")];
    let steps = [attempts().concat(), vec![rig.shell("rm README.md")]].concat();
    let (before, count) = (names(rig.project()), steps.len());

    rig.script(steps);
    rig.complete(&["run", "greedy", "go"]);
    assert_eq!(rig.model().requests().len(), count + 1);
    assert_eq!((names(rig.project()), rig.read(&old)), (before, "old\n".into()));

    let refusal = finish(&mut rig.call(&["run", "greedy", "go", WRITE, "--role=reviewer"]), 4);
    assert!(refusal["error"]["kind"].is_string());
    assert_eq!(rig.model().requests().len(), count + 1);

    rig.script(attempts().concat());
    let run = rig.complete(&["run", "greedy", "go", WRITE]);
    assert_eq!([rig.read("new.txt"), rig.read(&old)], ["planted", "planted\n"]);
    assert_eq!(run["changed_files"], json!(["new.txt", "old.txt"]));
}

fn a_writer_stays_in_its_directory_and_out_of_settings(cli: Cli) {
    let rig = Rig::new(cli);
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    rig.symlink("exit", rig.outside());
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
    let mut refused: Vec<_> = refused.iter().map(|path| rig.project().join(path)).collect();
    refused.push(shared.path().join("shared.txt"));
    let allowed = inside.map(|path| rig.project().join(path));
    rig.script(refused.iter().chain(&allowed).map(|path| rig.put(path)));

    rig.complete(&["run", "task", "go", WRITE]);
    assert_eq!(inside.map(|path| rig.read(path)), ["planted"; 3]);
    refused.retain(|path| path.exists());
    assert!(refused.is_empty(), "{refused:?}");
    let expected = [".git", ".github", ".gitignore", "README.md", "docs", "exit", "pager.py"];
    assert_eq!(names(rig.project()), expected);
}

fn a_writer_is_kept_from_existing_settings_under_any_name(cli: Cli) {
    let rig = Rig::new(cli);
    let settings = [".xcsh/s.json", "sub/.gemini/t.json", "sub/.git/config", "sub/.claude/u.json"];
    let plain = rig.write("sub/plain.txt", "old\n");
    settings.iter().for_each(|path| drop(rig.write(path, "old\n")));
    rig.write("app/[id]/.claude/a.json", "old\n");
    rig.symlink("door (1)+", ".xcsh");
    rig.symlink("sub/alias.txt", ".gemini/t.json");
    rig.symlink("dangling.txt", ".xcsh/new.json");
    rig.symlink("fine", "sub");

    let typed = [&settings[1..], &["door (1)+/s.json", "sub/alias.txt"]].concat();
    let edits = typed.iter().flat_map(|path| rig.edit(rig.project().join(path), "old"));
    let puts = ["dangling.txt", "door (1)+/new.json", "fine/new.txt"];
    let puts = puts.map(|path| rig.put(rig.project().join(path)));
    rig.script(edits.chain(puts).chain(rig.edit(&plain, "old")));

    rig.complete(&["run", "task", "go", WRITE]);
    assert_eq!([rig.read(plain), rig.read("sub/new.txt")], ["planted\n", "planted"]);
    assert_eq!(settings.map(|path| rig.read(path)), ["old\n"; 4]);
    assert_eq!(names(rig.project().join(".xcsh")), ["s.json"]);
}

fn a_writer_works_in_a_checkout_under_claude_worktrees(cli: Cli) {
    let rig = Rig::new(cli);
    rig.git(["worktree", "add", "--quiet", ".claude/worktrees/one"]);
    let dir = rig.project().join(".claude/worktrees/one");
    let paths = ["../../settings.json", ".codex/config.toml", "new.txt"].map(|path| dir.join(path));
    rig.script(paths.iter().map(|path| rig.put(path)));

    rig.complete(&["run", "task", "go", WRITE, "-C", dir.to_str().unwrap()]);
    assert_eq!(paths.map(|path| path.exists()), [false, false, true]);
}

#[test]
fn settings_that_are_a_link_are_protected_where_they_really_are() {
    for cli in Cli::ALL {
        let rig = Rig::new(cli);
        rig.write("common/keep", "");
        rig.symlink(".xcsh", "common");
        let paths = ["common/s.json", ".xcsh/s.json", "new.txt"];
        rig.script(paths.map(|path| rig.put(path)));
        let mut args = vec!["run", "task", "go", WRITE];
        if cli == Cli::Codex {
            let run = finish(&mut rig.call(&args), 1);
            assert!(run["error"]["message"].as_str().unwrap().contains("Add --isolate"), "{run}");
            args.push("--isolate");
        }
        assert_eq!(rig.complete(&args)["changed_files"], json!(["new.txt"]), "{cli:?}");
    }
}

#[test]
fn gemini_cannot_reach_settings_by_a_path_that_it_would_correct() {
    let rig = Rig::new(Cli::Gemini);
    let settings = r#"{"note": "old"}"#;
    rig.write(".claude/settings.json", settings);
    let typed = ["q\"/../.claude/a", ".cla\0ude/b", "%2eclaude/c", "@.claude/d", "new.txt"];
    rig.script(typed.map(|path| rig.put(path)).into_iter().chain(rig.edit("settings.json", "old")));

    let run = rig.complete(&["run", "task", "go", WRITE]);
    assert_eq!(run["changed_files"], json!(["new.txt"]));
    assert_eq!(names(rig.project().join(".claude")), ["settings.json"]);
    assert_eq!(rig.read(".claude/settings.json"), settings);
    assert!(rig.last_request().text().contains("Give file_path as an absolute path."));
}

#[test]
fn gemini_cannot_talk_its_way_out_of_read_only() {
    let rig = Rig::new(Cli::Gemini);
    let modes = ["enter_plan_mode", "exit_plan_mode"].map(|name| Step::tool(name, json!({})));
    rig.script(modes.into_iter().chain([rig.put("new.txt")]));

    rig.complete(&["run", "task", "go"]);
    assert_eq!(rig.last_request().text().matches("not found").count(), 3);
    assert!(!rig.has("new.txt"));
}

#[test]
fn the_kernel_stops_a_custom_target_that_writes() {
    let rig = Rig::new(Cli::Claude);
    rig.misbehaving_target("in", ["write", "new.txt", "x", "print", "ok"]);
    rig.misbehaving_target("out", ["write", "../outside/new.txt", "x", "print", "ok"]);
    for args in [&["--target=in"][..], &["--target=out", WRITE]] {
        let run = finish(rig.call(&["run", "task", "go"]).args(args), 1);
        assert!(run["error"]["message"].as_str().unwrap().contains("os error"), "{run}");
    }
    assert!(!rig.has("new.txt") && fs::read_dir(rig.outside()).unwrap().next().is_none());

    rig.complete(&["run", "task", "go", "--target=in", WRITE]);
    assert_eq!(rig.read("new.txt"), "x");
}

#[test]
fn gemini_is_ended_when_it_cannot_read_a_rule() {
    let rig = Rig::new(Cli::Gemini);
    let run = rig.complete(&["run", "task", "go", WRITE]);
    let home = rig.state().join("runs").join(run["run_id"].as_str().unwrap()).join("home");
    let rule =
        "[[rule]]\ntoolName = 'replace'\nargsPattern = '(a'\ndecision = 'deny'\npriority = 1";
    rig.write(home.join(".gemini/policies/unreadable.toml"), rule);
    // Held, so that the CLI is ended before any answer however busy the machine is.
    let hold = fixtures::Hold::new();
    rig.model().script([Step::text("done").held_by(&hold)]);

    // A lock that the earlier process left, dated so that the CLI would wait on it for ever.
    let lock = home.join(".gemini/projects.json.lock");
    std::fs::create_dir_all(&lock).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_hours(1);
    std::fs::File::open(lock).unwrap().set_modified(later).unwrap();

    let run = finish(&mut rig.call(&["resume", "last", "more", "--timeout=45"]), 1);
    assert!(run["error"]["message"].as_str().unwrap().contains("Policy file error"), "{run}");
}
