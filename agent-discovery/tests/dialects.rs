//! The agent files of Copilot, OpenCode, Cursor, Qwen Code and pi, each read as its own tool would.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::path::Path;

use agent_def::{Definition, Spawns};
use agent_discovery::{Roots, agents, check, check_paths};

fn write(root: &Path, path: &str, front_matter: &str) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("---\n{front_matter}\n---\nBody.\n")).unwrap();
}

/// The one agent in a project's file, which must have no fault.
#[track_caller]
fn read(path: &str, front_matter: &str) -> Definition {
    let (project, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write(project.path(), path, front_matter);
    let roots = Roots::new(project.path(), home.path());
    assert_eq!([check(&roots), check_paths(&[project.path().join(path)], None)], [[], []]);
    agents(&roots, &BTreeMap::new())
        .entries
        .into_iter()
        .find(|entry| entry.path.is_some())
        .unwrap()
        .definition
}

#[test]
fn every_folder_is_searched_in_order() {
    let dir = tempfile::tempdir().unwrap();
    let roots = Roots::new(dir.path().join("project"), dir.path().join("home"));
    let folders = [
        "home/.gemini/agents",
        "project/.github/agents",
        "home/.copilot/agents",
        "project/.opencode/agents",
        "project/.opencode/agent",
        "home/.config/opencode/agents",
        "project/.cursor/agents",
        "home/.cursor/agents",
        "project/.qwen/agents",
        "home/.qwen/agents",
        "project/.pi/agents",
        "home/.pi/agent/agents",
        "project/.agents/agents",
        "home/.agents/agents",
    ];
    for folder in folders.into_iter().rev() {
        write(dir.path(), &format!("{folder}/x.md"), &format!("name: a\ndescription: {folder}"));
        assert_eq!(agents(&roots, &BTreeMap::new()).entries[0].definition.description, folder);
    }
}

#[test]
fn a_file_names_its_agent_where_its_tool_says_so() {
    for (path, front_matter, name) in [
        (".github/agents/test.plan.agent.md", "description: d", "test.plan"),
        (".github/agents/x.agent.md", "name: Shown Name\ndescription: d", "Shown Name"),
        (".opencode/agent/team/lead.md", "mode: subagent", "team/lead"),
        (".cursor/agents/verifier.md", "model: fast", "verifier"),
    ] {
        assert_eq!(read(path, front_matter).name, name);
    }
}

#[test]
fn another_tools_keys_are_not_taken_for_ours() {
    let keys = "description: d\ntarget: vscode\nmodel: ['Claude Sonnet 4.5 (copilot)', GPT-5.1-Codex]\ntools: [read, edit, agent]\nagents: [planner]";
    let copilot = read(".github/agents/a.agent.md", keys);
    assert_eq!((copilot.target, copilot.spawns), (None, Some(Spawns::from_list("planner"))));
    assert_eq!(
        [copilot.model.join(" "), copilot.tools.unwrap().join(" ")],
        ["claude-sonnet-4-5 gpt-5.1-codex", "read edit agent write"]
    );
    assert_eq!(read(".pi/agents/a.md", "name: a\ndescription: d\noutput: context.md").output, None);
    assert_eq!(read(".opencode/agents/a.md", "steps: 5").max_turns, Some(5));
    assert_eq!(
        read(".claude/agents/a.md", "name: a\ndescription: d\nsteps: [plan, do]\ndisable: true")
            .max_turns,
        None
    );
}

#[test]
fn each_way_to_restrict_an_agent_narrows_it() {
    for (front_matter, tools, denied) in [
        ("permission:\n  edit: deny\n  bash: ask", None, "edit write"),
        ("permission:\n  edit:\n    '*': deny\n    docs/*: allow", None, "edit write"),
        ("permission:\n  bash:\n    '*': allow\n    rm *: deny", None, "bash(rm *)"),
        (
            "permission:\n  '*': deny\n  read: allow\n  bash:\n    git diff *: allow",
            Some("read bash(git diff *)"),
            "",
        ),
        ("permission: {edit: denied}", None, "edit write"),
        ("permission: deny", None, "*"),
        (
            "tools:\n  write: false\n  read: true\npermission:\n  webfetch: deny",
            None,
            "edit write webfetch",
        ),
        ("tools:\n  '*': false\n  grep: true", Some("grep"), ""),
    ] {
        let agent = read(".opencode/agents/a.md", front_matter);
        assert_eq!(
            (
                agent.tools.map(|tools| tools.join(" ")).as_deref(),
                &*agent.disallowed_tools.join(" ")
            ),
            (tools, denied),
            "{front_matter}"
        );
    }
    let named = |folder: &str, key: &str| {
        read(&format!("{folder}/agents/a.md"), &format!("name: a\ndescription: d\n{key}"))
    };
    assert!(
        named(".qwen", "approvalMode: plan").read_only
            && named(".cursor", "readonly: true").read_only
    );
    assert!(!named(".qwen", "approvalMode: auto-edit").read_only);
    assert_eq!(named(".pi", "excludeTools: write, edit").disallowed_tools, ["write", "edit"]);
}
