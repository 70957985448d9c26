//! Where the search looks, and what it makes of what it meets there.
#![allow(missing_docs, clippy::unwrap_used)]

mod machine;

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use agent_def::Source;
use agent_discovery::*;
use machine::Machine;
use nix::sys::stat::Mode;
use nix::unistd::{Uid, mkfifo};
use serde_json::json;

fn own_names(machine: &Machine) -> Vec<String> {
    let own = machine.list().entries.into_iter().filter(|entry| entry.source != Source::Bundled);
    own.map(|entry| entry.definition.name).collect()
}

fn miss(machine: &Machine, name: &str) -> String {
    find_agent(&machine.roots, &BTreeMap::new(), name).unwrap_err().to_string()
}

#[test]
fn only_the_nearest_folder_of_a_family_is_the_projects() {
    let machine = Machine::new();
    machine.agent("repo/src/.claude/agents/a.md", "near");
    machine.agent("repo/.claude/agents/a.md", "far");
    machine.write("repo/src/.gemini/settings.json", "{}");
    machine.agent("repo/.gemini/agents/a.md", "other");
    machine.agent("repo/.gemini/agents/_draft.md", "draft");
    assert_eq!(own_names(&machine), ["near", "other"]);
}

#[test]
fn neither_home_nor_a_sticky_directory_is_a_project() {
    let machine = Machine::new();
    machine.agent(".claude/agents/a.md", "mine");
    machine.agent(".xcsh/agents/a.md", "misplaced");
    machine.agent("repo/.claude/agents/a.md", "planted");
    fs::set_permissions(machine.path("repo"), Permissions::from_mode(0o1777)).unwrap();
    assert_eq!(own_names(&machine), ["mine"]);
    assert_eq!(machine.winner("project:mine"), None);
}

#[test]
fn moved_configuration_folders_replace_the_usual_ones() {
    let mut machine = Machine::new();
    machine.agent(".claude/agents/a.md", "usual");
    machine.agent("one/agents/a.md", "claude");
    machine.agent("two/agents/a.toml", "codex");
    machine.roots.claude_dir = Some(machine.path("one"));
    machine.roots.codex_dir = Some(machine.path("two"));
    assert_eq!(own_names(&machine), ["claude", "codex"]);
}

#[test]
fn links_are_followed_and_loops_pipes_and_huge_files_hide_nothing() {
    let machine = Machine::new();
    let at = |name: &str| machine.path(&format!("repo/.claude/agents/{name}"));
    machine.agent("kept/file.md", "linked-file");
    machine.agent("kept/folder/a.md", "linked-folder");
    machine.agent("repo/.claude/agents/z.md", "plain");
    symlink(machine.path("kept/file.md"), at("file.md")).unwrap();
    symlink(machine.path("kept/folder"), at("folder")).unwrap();
    symlink("nowhere", at("dangling.md")).unwrap();
    symlink("self.md", at("self.md")).unwrap();
    symlink(at(""), machine.path("kept/folder/back")).unwrap();
    mkfifo(&at("x.md"), Mode::S_IRWXU).unwrap();
    mkfifo(&machine.path(".codex/config.toml"), Mode::S_IRWXU).unwrap();
    File::create(at("huge.md")).unwrap().set_len(100 << 20).unwrap();

    assert_eq!(own_names(&machine), ["linked-file", "linked-folder", "plain"]);
    let skipped: Vec<String> = machine.list().skipped.iter().map(Finding::to_string).collect();
    let causes = [
        "dangling.md: a link to nothing",
        "self.md: cannot be read",
        "x.md: not a regular file",
        "huge.md: the file is too large",
        "config.toml: not a regular file",
    ];
    assert_eq!(skipped.len(), causes.len());
    assert!(skipped.iter().zip(causes).all(|(line, cause)| line.contains(cause)), "{skipped:?}");
}

#[test]
fn an_unreadable_directory_is_empty() {
    if Uid::effective().is_root() {
        // Root reads everything, so this test runs again as another user, from a place they reach.
        let scratch = tempfile::tempdir().unwrap();
        fs::set_permissions(&scratch, Permissions::from_mode(0o777)).unwrap();
        let copy = scratch.path().join("test");
        fs::copy(std::env::current_exe().unwrap(), &copy).unwrap();
        let mut again = Command::new(copy);
        again.arg("an_unreadable_directory").env("TMPDIR", scratch.path()).uid(65534).gid(65534);
        let output = again.output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
        return;
    }
    let machine = Machine::new();
    machine.agent("repo/.claude/agents/locked/a.md", "hidden");
    machine.agent("repo/.claude/agents/open/a.md", "seen");
    let locked = machine.path("repo/.claude/agents/locked");
    fs::set_permissions(&locked, Permissions::from_mode(0o000)).unwrap();
    let (names, warnings) = (own_names(&machine), machine.list().warnings);
    fs::set_permissions(&locked, Permissions::from_mode(0o700)).unwrap();
    assert_eq!(names, ["seen"]);
    assert_eq!(warnings[0].path, locked);
}

#[test]
fn a_large_folder_keeps_its_order_and_a_miss_stays_short() {
    let machine = Machine::new();
    for index in 0..1000 {
        machine.agent(&format!(".claude/agents/{index:04}.md"), &format!("a{}", index % 450));
    }
    let summaries = agent_summaries(&machine.roots, &BTreeMap::new()).entries;
    assert_eq!(summaries.len(), 456);
    assert!(summaries.iter().all(|entry| entry.definition.system_prompt.is_empty()));
    assert_eq!(summaries[0].definition.description, ".claude/agents/0000.md");
    assert!(summaries[0].shadows[1].path.as_ref().unwrap().ends_with("0900.md"));
    let message = miss(&machine, &"n".repeat(5000));
    assert!(message.len() < 1000 && message.ends_with(" more"), "{message}");
}

#[test]
fn a_codex_role_takes_its_name_and_description_from_its_table() {
    let machine = Machine::new();
    let config = "[agents]\nmax_threads = 2\n\
        [agents.inside]\ndescription = 'In'\nconfig_file = './agents/a.toml'\n\
        [agents.outside]\ndescription = 'Out'\nconfig_file = '~/b.toml'\n\
        [agents.lost]\nconfig_file = 'lost.toml'";
    machine.write("repo/.codex/config.toml", config);
    machine.write("repo/.codex/agents/a.toml", "developer_instructions = 'Go'");
    machine.write("b.toml", "developer_instructions = 'Go'");
    assert_eq!(machine.winner("inside").unwrap(), "In");
    assert_eq!(machine.winner("outside").unwrap(), "Out");
    let skipped = machine.list().skipped;
    assert!(skipped.len() == 1 && skipped[0].path.ends_with("lost.toml"), "{skipped:?}");
    assert_eq!(check_paths(&[machine.path("repo/.codex/agents")], None).len(), 2);
}

fn with_plugin(registry: &str, scope: &str, project: &str) -> Machine {
    let machine = Machine::new();
    machine.agent("kit/agents/sub/a.md", "helper");
    let (root, project) = (machine.path("kit"), machine.path(project));
    let install = json!({"scope": scope, "installPath": root, "projectPath": project});
    let path = format!("{registry}/plugins/installed_plugins.json");
    machine.write(&path, json!({"version": 2, "plugins": {"kit@market": [install]}}));
    machine
}

fn switch(machine: &Machine, settings: &str, is_on: bool) {
    machine.write(settings, json!({"enabledPlugins": {"kit@market": is_on}}));
}

#[test]
fn a_plugin_counts_only_while_its_scopes_settings_enable_it() {
    let (user, project) = (".claude/settings.json", "repo/.claude/settings.json");
    let local = "repo/.claude/settings.local.json";
    let rows: [(_, _, _, &[(&str, bool)], _); 11] = [
        (".claude", "user", "repo", &[], false),
        (".claude", "user", "repo", &[(user, true)], true),
        (".claude", "user", "repo", &[(user, false), (project, true)], false),
        (".claude", "user", "repo", &[(user, true), (local, false)], false),
        (".claude", "project", "repo", &[(project, true), (user, false)], true),
        (".claude", "project", "repo", &[(project, true), (local, false)], false),
        (".claude", "project", "elsewhere", &[(project, true)], false),
        (".claude", "local", "repo", &[(local, true)], true),
        (".xcsh", "user", "repo", &[], true),
        (".xcsh", "user", "repo", &[(user, false)], false),
        (".xcsh", "user", "repo", &[(".xcsh/settings.json", false)], false),
    ];
    for (registry, scope, project, switches, counts) in rows {
        let machine = with_plugin(registry, scope, project);
        switches.iter().for_each(|&(settings, is_on)| switch(&machine, settings, is_on));
        assert_eq!(machine.winner("helper").is_some(), counts, "{registry} {scope} {switches:?}");
    }
}

#[test]
fn a_manifest_replaces_the_plugins_folder() {
    let machine = with_plugin(".xcsh", "user", "repo");
    machine.agent("kit/one.md", "one");
    machine.agent("kit/more/two.md", "two");
    machine.write("kit/.claude-plugin/plugin.json", json!({"agents": ["./one.md", "./more/"]}));
    assert_eq!(own_names(&machine), ["one", "two"]);
}

#[test]
fn a_project_cannot_take_over_a_qualified_name() {
    let machine = with_plugin(".xcsh", "user", "repo");
    let names = ["helper", "kit:helper", "kit:sub:helper", "bundled:reviewer", "user:absent"];
    for (index, name) in names.iter().enumerate() {
        machine.agent(&format!("repo/.claude/agents/{index}.md"), name);
    }
    assert_eq!(machine.winner("kit:helper").unwrap(), "kit/agents/sub/a.md");
    assert_eq!(machine.winner("kit:sub:helper").unwrap(), "kit/agents/sub/a.md");
    assert_eq!(machine.winner("bundled:reviewer").unwrap(), "bundled");
    assert_eq!(machine.winner("user:absent"), None);
    assert_eq!((own_names(&machine), machine.list().skipped.len()), (vec!["helper".into()], 4));
}

#[test]
fn overrides_go_with_the_winner_or_switch_it_off() {
    let text =
        "[plan]\ntarget = 'codex'\nmodel = 'a, b'\nthinking = 'low'\n[task]\ndisabled = true";
    let (machine, overrides) = (Machine::new(), toml::from_str(text).unwrap());
    let plan = find_agent(&machine.roots, &overrides, "bundled:plan").unwrap().entry;
    assert_eq!(plan.overrides, overrides["plan"]);
    assert_eq!(
        (&plan.definition.target, plan.definition.thinking_level.as_deref()),
        (&None, Some("high"))
    );
    let catalog = agents(&machine.roots, &overrides);
    assert!(catalog.entries.contains(&plan));
    assert_eq!((catalog.entries.len(), catalog.disabled.len()), (5, 1));
    let miss = find_agent(&machine.roots, &overrides, "bundled:task").unwrap_err();
    assert!(miss.to_string().ends_with("It is disabled: remove `disabled` under [agents.task]."));
    assert!(toml::from_str::<Override>("modle = 'a'").unwrap_err().to_string().contains("modle"));
}

#[test]
fn a_miss_names_what_exists_and_what_was_probably_meant() {
    let machine = Machine::new();
    let expected = "Unknown agent \"Reveiwer\". \
        Available: designer, explore, plan, quick_task, reviewer, task\nDid you mean \"reviewer\"?";
    assert_eq!(miss(&machine, "Reveiwer"), expected);
    machine.write(".claude/agents/mine.md", "---\nname: mine\n---\nGo");
    assert!(miss(&machine, "mine").contains("mine.md:1: no description"));
    let found = find_agent(&machine.roots, &BTreeMap::new(), "task").unwrap();
    assert_eq!(found.skipped, machine.list().skipped);
}

#[test]
fn commands_go_through_the_same_merge() {
    let machine = Machine::new();
    let fill =
        |name| find_command(&machine.roots, name).unwrap().entry.definition.template.fill("x");
    assert!(fill("init").contains("AGENTS.md"));
    machine.write("repo/.claude/commands/init.md", "Ours $1");
    machine.write("repo/.claude/commands/README.md", "About these.");
    machine.write(".codex/prompts/fix.md", "Fix $ARGUMENTS");
    machine.write("repo/.gemini/commands/fix.toml", "prompt = 'Weaker'");
    machine.write("repo/.gemini/commands/git/log.toml", "prompt = 'Log {{args}}'");
    let filled = ["init", "/fix", "project:fix", "git:log"].map(fill);
    assert_eq!(filled, ["Ours x", "Fix x", "Weaker\n\nx", "Log x"]);
    let entries = commands(&machine.roots).entries;
    let listed: Vec<_> = entries.iter().map(|e| (&*e.definition.name, e.shadows.len())).collect();
    assert_eq!(listed, [("fix", 1), ("git:log", 0), ("init", 1)]);
    let miss = find_command(&machine.roots, "zzz").unwrap_err().to_string();
    assert_eq!(miss, "Unknown command \"zzz\". Available: fix, git:log, init");
}

#[test]
fn a_check_tells_errors_from_warnings() {
    let machine = Machine::new();
    machine.write("repo/README.md", "Not in an agent folder.");
    machine.write("repo/.claude/agents/README.md", "About these.");
    machine.write("repo/.claude/agents/a.md", "---\nname: a\ndescription: Not: YAML\n---\nGo");
    machine.agent("repo/.claude/agents/b.md", "a");
    machine.write("repo/.claude/agents/c.md", "---\nname: c\ndescription: d\n---\n");
    let findings = check(&machine.roots);
    let seen: Vec<_> = findings.iter().map(|found| (found.severity, found.problem.line)).collect();
    let (warning, error) = (Severity::Warning, Severity::Error);
    assert_eq!(seen, [(warning, Some(1)), (warning, Some(3)), (warning, None), (error, Some(4))]);
    for path in ["repo", "repo/.claude", "repo/.claude/agents"] {
        assert_eq!(check_paths(&[machine.path(path)], None), findings);
    }
    assert_eq!(check_paths(&[machine.path("repo/.claude/agents/c.md")], None), findings[3..]);
    assert_eq!(check_paths(&[machine.path("absent")], None)[0].severity, error);
}

#[test]
fn the_embedded_agents_have_their_roles_and_outputs() {
    let entries = Machine::new().list().entries;
    let agents: Vec<_> = entries.iter().map(|entry| &entry.definition).collect();
    let table: Vec<_> =
        agents.iter().map(|it| json!([it.name, it.role, it.spawns, it.thinking_level])).collect();
    let expected = json!([
        ["designer", "worker", null, null],
        ["explore", "advisor", null, null],
        ["plan", "advisor", ["explore"], "high"],
        ["quick_task", "worker", null, "minimal"],
        ["reviewer", "reviewer", ["explore"], "high"],
        ["task", "worker", "*", "medium"],
    ]);
    assert_eq!(json!(table), expected);
    assert_eq!(agents[3].system_prompt, agents[5].system_prompt);
    assert_eq!(agents[3].model, ["pi/smol"]);
    let keys = |index: usize, pointer: &str| {
        let map = agents[index].output.as_ref().unwrap().pointer(pointer).unwrap();
        map.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(keys(1, "/properties"), "summary files architecture");
    assert_eq!(
        keys(4, "/properties"),
        "overall_correctness explanation confidence findings unreviewed"
    );
    assert_eq!(
        keys(4, "/properties/findings/items/properties"),
        "title body priority confidence file_path line_start line_end quote"
    );
}
