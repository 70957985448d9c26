//! The merge over generated trees, against a plain model.
#![allow(missing_docs, clippy::unwrap_used)]

mod machine;

use std::collections::BTreeMap;

use machine::Machine;
use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

/// Strongest first.
const FOLDERS: [&str; 10] = [
    "repo/.xcsh/agents",
    ".xcsh/agent/agents",
    "repo/src/.claude/agents",
    ".claude/agents",
    "repo/.codex/agents",
    ".codex/agents",
    "repo/.gemini/agents",
    ".gemini/agents",
    "z-project-plugin/agents",
    "a-user-plugin/agents",
];
/// In the order in which they win within a folder.
const FILES: [&str; 7] = ["B.md", "a.md", "a.toml", "z.md", "A/z.md", "A/deep/a.md", "b/a.md"];
const NAMES: [&str; 6] = ["Task", "task", "reviewer", "x", "x y/z", "x:y"];
const BUNDLED: [&str; 6] = ["designer", "explore", "plan", "quick_task", "reviewer", "task"];

/// Folder and file, and the name that it defines unless it is broken.
type File = ((usize, usize), Option<&'static str>);
/// For each name, every place that defines it, strongest first.
type Ranking = BTreeMap<String, Vec<String>>;

fn tree() -> impl Strategy<Value = Vec<File>> {
    let name = proptest::option::weighted(0.8, select(&NAMES[..]));
    let files = btree_map((0..FOLDERS.len(), 0..FILES.len()), name, 0..14);
    files.prop_map(|files| files.into_iter().collect()).prop_shuffle()
}

fn path((folder, file): (usize, usize)) -> String {
    format!("{}/{}", FOLDERS[folder], FILES[file])
}

fn add(machine: &Machine, &(at, name): &File) {
    match name {
        Some(name) => machine.agent(&path(at), name),
        None => machine.write(&path(at), "---\nname: task\n"),
    }
}

fn build(files: &[File]) -> Machine {
    let machine = Machine::new();
    let home = &machine.roots.home;
    let registry = json!({"version": 2, "plugins": {
        "a@m": [{"scope": "user", "installPath": home.join("a-user-plugin")}],
        "z@m": [{
            "scope": "project",
            "installPath": home.join("z-project-plugin"),
            "projectPath": home.join("repo"),
        }],
    }});
    machine.write(".claude/plugins/installed_plugins.json", registry);
    machine.write(".claude/settings.json", json!({"enabledPlugins": {"a@m": true}}));
    machine.write("repo/.claude/settings.json", json!({"enabledPlugins": {"z@m": true}}));
    files.iter().for_each(|file| add(&machine, file));
    machine
}

fn model(files: &[File]) -> Ranking {
    let mut files = files.to_vec();
    files.sort();
    let mut ranking = Ranking::new();
    for (at, name) in files {
        if let Some(name) = name {
            ranking.entry(name.into()).or_default().push(path(at));
        }
    }
    for name in BUNDLED {
        ranking.entry(name.into()).or_default().push("bundled".into());
    }
    ranking
}

fn listed(machine: &Machine) -> Ranking {
    let entries = machine.list().entries;
    assert!(entries.is_sorted_by(|a, b| a.definition.name < b.definition.name));
    let ranked = entries.into_iter().map(|entry| {
        let places = [entry.origin()].into_iter().chain(entry.shadows).map(|at| match at.path {
            Some(path) => path.strip_prefix(&machine.roots.home).unwrap().display().to_string(),
            None => "bundled".into(),
        });
        (entry.definition.name, places.collect())
    });
    ranked.collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_strongest_wins_whatever_the_order_of_creation(files in tree()) {
        let machine = build(&files);
        prop_assert_eq!(listed(&machine), model(&files));
        let broken = files.iter().filter(|(_, name)| name.is_none()).count();
        prop_assert_eq!(machine.list().skipped.len(), broken);
    }

    #[test]
    fn a_lookup_agrees_with_the_listing(files in tree()) {
        let machine = build(&files);
        let ranking = listed(&machine);
        for name in NAMES {
            let places = ranking.get(name).cloned().unwrap_or_default();
            prop_assert_eq!(machine.winner(name), places.first().cloned());
            let sources =
                [("project", "repo/"), ("user", "."), ("z", "z-"), ("a", "a-"), ("bundled", "bundled")];
            for (prefix, start) in sources {
                let expected = places.iter().find(|place| place.starts_with(start)).cloned();
                prop_assert_eq!(machine.winner(&format!("{prefix}:{name}")), expected);
            }
        }
    }

    #[test]
    fn a_weaker_or_a_broken_file_changes_no_winner(files in tree(), folder in 0..FOLDERS.len()) {
        let machine = build(&files);
        let winners = || NAMES.map(|name| machine.winner(name));
        let before = winners();
        machine.write(&format!("{}/0.md", FOLDERS[folder]), "---\nname: x\n---\nNo description.");
        for (index, name) in files.iter().filter_map(|(_, name)| *name).enumerate() {
            machine.agent(&format!("{}/zz/{index}.md", FOLDERS[9]), name);
        }
        prop_assert_eq!(winners(), before);
    }
}
