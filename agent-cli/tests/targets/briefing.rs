//! What a child is given besides its task: instructions, skills, its plugin's files and images.

use std::path::Path;

use fixtures::{Cli, Step};
use serde_json::json;

use crate::rig::{Rig, WRITE, finish};

on_each_cli!(
    the_same_rules_arrive_once_from_a_sub_folder_a_linked_worktree_and_a_copy,
    an_isolated_child_can_open_the_path_in_its_task_and_learns_what_its_copy_lacks,
    skills_and_a_plugins_files_arrive_and_can_be_read,
    an_image_reaches_the_model_in_a_task_and_in_a_follow_up,
    max_turns_ends_an_agent_that_goes_on_and_spares_one_that_finishes,
    what_a_batchs_tasks_share_comes_before_what_is_their_own,
);

/// One red pixel.
const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
    \0\0\0\rIDATx\xdac\xfc\xcf\xc0\xf0\x1f\0\x05\x05\x02\0_\xc8\xf1\xd2\0\0\0\0IEND\xaeB`\x82";
/// How any PNG file begins in base 64.
const ENCODED_PNG: &str = "iVBORw0KGgo";

fn the_same_rules_arrive_once_from_a_sub_folder_a_linked_worktree_and_a_copy(cli: Cli) {
    let rig = Rig::new(cli);
    for (path, text) in [
        ("AGENTS.md", "RULE-agents @docs/our\\ style.md#names"),
        ("docs/our style.md", "RULE-imported"),
        (
            "CLAUDE.md",
            "RULE-claude @AGENTS.md **@docs/bold.md** <!-- @docs/old.md --> `@docs/old.md`",
        ),
        ("docs/bold.md", "RULE-bold"),
        ("docs/old.md", "OTHER-old"),
        ("GEMINI.md", "RULE-gemini"),
        (".claude/rules/a/tests.md", "RULE-folder"),
        ("packages/api/AGENTS.md", "RULE-package\nand more"),
        ("packages/api/CLAUDE.md", "\u{feff}RULE-package\r\nand more\r\n"),
        ("packages/web/AGENTS.md", "OTHER-package"),
        (".gitignore", "CLAUDE.local.md"),
        ("CLAUDE.local.md", "RULE-local"),
    ] {
        rig.write(path, text);
    }
    for (owner, path) in
        Cli::ALL.into_iter().zip([".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"])
    {
        rig.write(
            rig.home().join(path),
            if owner == cli { "RULE-personal" } else { "OTHER-vendor" },
        );
    }
    rig.commit().git(["worktree", "add", "--quiet", "../outside/linked"]);
    rig.write(".claude/rules/new.md", "RULE-untracked");

    for place in [
        &["-C=packages/api"][..],
        &["-C=../outside/linked/packages/api"],
        &["-C=packages/api", WRITE, "--isolate"],
    ] {
        rig.complete(&[&["run", "task", "go"], place].concat());
        let rules = [
            "agents",
            "imported",
            "bold",
            "claude",
            "gemini",
            "folder",
            "package",
            "local",
            "personal",
            "untracked",
        ];
        let counts = rules.map(|rule| (rule, rig.count(&format!("RULE-{rule}"))));
        assert_eq!(counts, rules.map(|rule| (rule, 1)), "{place:?}");
        assert_eq!(rig.count("OTHER-"), 0);
    }

    // A file that the worktree's branch has deleted is not brought back.
    std::fs::remove_file(rig.outside().join("linked/GEMINI.md")).unwrap();
    let listed =
        rig.complete(&["run", "task", "go", "-C=../outside/linked", "--dry-run"])["instructions"]
            .take();
    let has = |name: &str| listed.as_array().unwrap().contains(&name.into());
    assert_eq!([has("CLAUDE.local.md"), has("GEMINI.md")], [true, false], "{listed}");
}

fn an_isolated_child_can_open_the_path_in_its_task_and_learns_what_its_copy_lacks(cli: Cli) {
    let rig = Rig::new(cli);
    rig.write(".gitignore", "node_modules\n.env\nprivate\n");
    rig.write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(./private/**)"]}}"#);
    let named = rig.write("src/named.txt", "PUBLIC-named");
    rig.commit().write("src/node_modules/x/index.js", "");
    rig.write("private/a.txt", "SECRET-denied");
    let secret = rig.write(".env", "KEY=SECRET-env");

    let steps = [rig.open(&named), rig.open(secret), rig.put(&named)];
    rig.script(steps.into_iter().chain(rig.explore(rig.project())));
    let run =
        rig.complete(&["run", "task", &format!("Fix {}", named.display()), WRITE, "--isolate"]);
    let copy = format!("You work in {}, a copy of {:?}", run["worktree"], rig.project());
    rig.assert_saw_only(&["PUBLIC-named", &copy, r#""src/node_modules/""#]);
    assert_eq!(rig.read(named), "PUBLIC-named");
    let notes = run["notes"].to_string();
    assert!(
        ["src/node_modules/", ".env", "private/"].iter().all(|name| notes.contains(name)),
        "{notes}"
    );
}

fn skill(rig: &Rig, dir: &Path, text: &str) {
    rig.write(dir.join("SKILL.md"), format!("---\nname: s\ndescription: d\n---\n{text}"));
}

fn skills_and_a_plugins_files_arrive_and_can_be_read(cli: Cli) {
    let rig = Rig::new(cli);
    let (skills, plugin) =
        (rig.home().join(".claude/skills"), rig.home().join(".claude/plugins/cache/m/kit/1"));
    let registry = json!({ "version": 2, "plugins": { "kit@m": [{ "scope": "user", "installPath": plugin }] } });
    rig.write("../home/.claude/plugins/installed_plugins.json", registry.to_string());
    rig.claude_settings(&json!({ "enabledPlugins": { "kit@m": true } }));
    let front = "name: kitted\ndescription: d\nskills: [house-style, mine, own, stated, asked, escapes, absent]";
    rig.write(
        plugin.join("agents/a.md"),
        format!("---\n{front}\n---\nRead ${{CLAUDE_PLUGIN_ROOT}}/rules.md"),
    );
    let rules = rig.write(plugin.join("rules.md"), "PUBLIC-rules");
    skill(&rig, &plugin.join("skills/own"), "PUBLIC-plugins-skill");
    skill(&rig, Path::new(".claude/skills/house-style"), "PUBLIC-projects-skill");
    skill(&rig, &skills.join("mine"), "See ${CLAUDE_SKILL_DIR}/more.md");
    let more = rig.write(skills.join("mine/more.md"), "PUBLIC-more");
    rig.write(".agents/skills/folder/SKILL.md", "---\nname: stated\n---\nPUBLIC-stated");
    rig.write(".claude/commands/asked.md", "PUBLIC-command");
    skill(&rig, &skills.join("unasked"), "SECRET-unasked");
    skill(&rig, &rig.outside().join("elsewhere"), "SECRET-linked");
    rig.symlink(".claude/skills/escapes", rig.outside().join("elsewhere"));

    rig.script([rig.open(&rules), rig.open(&more), rig.open(skills.join("unasked/SKILL.md"))]);
    let notes = rig.complete(&["run", "kitted", "go"])["notes"].to_string();
    let [read, see] = [format!("Read {}", rules.display()), format!("See {}", more.display())];
    rig.assert_saw_only(&[
        &read,
        &see,
        "PUBLIC-rules",
        "PUBLIC-more",
        "PUBLIC-stated",
        "PUBLIC-command",
        "PUBLIC-plugins-skill",
        "PUBLIC-projects-skill",
    ]);
    assert!(
        notes.contains("`absent` was not found") && notes.contains("`escapes` is not sent"),
        "{notes}"
    );
}

/// Gemini's model is told where an image is, and opens it.
fn open_named_image() -> Step {
    Step::from_request(|request| {
        let text = request.text();
        let path = text.rsplit("Image 1 is ").next().unwrap().split(". Open it").next().unwrap();
        Step::tool("read_file", json!({ "file_path": path }))
    })
}

fn an_image_reaches_the_model_in_a_task_and_in_a_follow_up(cli: Cli) {
    let rig = Rig::new(cli);
    rig.write("../outside/my shot.PNG", PNG);
    for (sent, command) in [(1, ["run", "task"]), (2, ["resume", "last"])] {
        rig.script((cli == Cli::Gemini).then(open_named_image));
        rig.complete(
            &[&command[..], &["What is this?", "--attach=../outside/my shot.PNG"]].concat(),
        );
        assert!(rig.count(ENCODED_PNG) >= sent);
        assert_eq!(rig.count("Attached as image 1: ../outside/my shot.PNG"), sent);
    }
}

#[test]
fn gemini_can_open_an_earlier_runs_image() {
    let rig = Rig::new(Cli::Gemini);
    rig.write("a.png", PNG);
    rig.complete(&["run", "task", "go", "--attach=a.png"]);
    rig.script([open_named_image()]);
    rig.complete(&["resume", "last", "Look at it now."]);
    assert_eq!(rig.count(ENCODED_PNG), 1);
}

#[test]
fn images_past_a_limit_or_for_a_custom_target_are_refused() {
    let rig = Rig::new(Cli::Claude);
    rig.custom_target("plain", ["cat"]).write("a.png", PNG);
    rig.write("big.png", [PNG, &vec![0; 5 << 20]].concat());
    for (args, words) in [
        (&["--attach=big.png"][..], "5 MiB"),
        (&["--attach=a.png"; 9], "at most 8 images"),
        (&["--attach=a.png", "--target=plain"], "takes no images"),
    ] {
        let refusal = finish(&mut rig.call(&[&["run", "task", "go"], args].concat()), 4);
        assert!(refusal["error"]["message"].as_str().unwrap().contains(words), "{refusal}");
    }
}

fn max_turns_ends_an_agent_that_goes_on_and_spares_one_that_finishes(cli: Cli) {
    let rig = Rig::new(cli);
    rig.agent("brief", "maxTurns: 2");
    let file = |number: u32| rig.write(format!("{number}.txt"), "text");
    rig.script([rig.open(file(0))]);
    rig.complete(&["run", "brief", "go"]);

    let before = rig.model().requests().len();
    let pause = std::time::Duration::from_millis(100);
    rig.script((1..10).map(|number| rig.open(file(number)).delay(pause)));
    let run = finish(&mut rig.call(&["run", "brief", "go"]), 1);
    assert_eq!(run["error"]["kind"], "turn_limit", "{run}");
    // Codex is ended from outside, once a third turn has shown that it is not done.
    let allowed = if cli == Cli::Codex { 3..=4 } else { 2..=2 };
    assert!(allowed.contains(&(rig.model().requests().len() - before)));

    rig.script([rig.open(file(0))]);
    rig.complete(&["resume", "last", "finish"]);
}

fn what_a_batchs_tasks_share_comes_before_what_is_their_own(cli: Cli) {
    let rig = Rig::new(cli);
    rig.write("AGENTS.md", "RULE-shared");
    rig.write("../outside/batch.yaml", "context: SHARED-CONTEXT\ntasks: [OWN-a, OWN-b]\n");
    let batch = rig.complete(&["batch", "../outside/batch.yaml"]);
    assert_eq!([&batch["tasks"][0]["title"], &batch["tasks"][1]["title"]], ["OWN-a", "OWN-b"]);
    for request in rig.model().requests() {
        let text = request.text();
        assert!(text.contains("## Context\n\nSHARED-CONTEXT\n\n## Task\n\nOWN-"));
        let place = |words| text.find(words).unwrap();
        assert!(place("RULE-shared") < place("You are running unattended"));
    }
}
