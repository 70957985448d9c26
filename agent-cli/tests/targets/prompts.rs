//! What reaches the model, and what reaches the child's process.

use std::fs::File;

use agent_policy::PLAN_MODE_PREFIX;
use fixtures::{Cli, Hold, Step};
use serde_json::json;

use crate::rig::{DEPUTE, Rig, WRITE, finish};

on_each_cli!(
    a_projects_agent_answers_alone_on_stdout,
    plan_mode_reaches_the_child_with_its_prefix_and_no_write_tool,
    web_tools_come_only_with_the_web_flag,
    an_awkward_prompt_arrives_as_text,
    a_running_child_shows_progress_holds_no_secret_and_can_be_cancelled,
);

fn offered(rig: &Rig) -> Vec<String> {
    let mut names = rig.last_request().tool_names();
    // Only some versions of Codex have this one.
    names.retain(|name| name != "tool_search");
    names.sort();
    names
}

fn read_only_tools(cli: Cli) -> &'static [&'static str] {
    match cli {
        Cli::Claude => &["Glob", "Grep", "Read"],
        Cli::Codex => &["apply_patch", "exec_command", "view_image", "write_stdin"],
        Cli::Gemini => &["glob", "grep_search", "list_directory", "read_file"],
    }
}

fn a_projects_agent_answers_alone_on_stdout(cli: Cli) {
    let rig = Rig::new(cli);
    rig.agent("own", "");
    rig.write("CLAUDE.md", "HOUSE-STYLE");
    rig.write("AGENTS.md", "HOUSE-STYLE");
    let output = rig.offline(DEPUTE).args(["run", "own", "THE-TASK"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim_end(), "done");

    let text = rig.last_request().text();
    for part in ["AGENT-BODY", "THE-TASK", "HOUSE-STYLE", rig.project().to_str().unwrap()] {
        assert!(text.contains(part), "{part} is missing");
    }
    assert_eq!(offered(&rig), read_only_tools(cli));
}

fn plan_mode_reaches_the_child_with_its_prefix_and_no_write_tool(cli: Cli) {
    let rig = Rig::new(cli);
    rig.config("limits.max_depth = 2");
    rig.agent("own", "tools: Read, Grep, Glob, Write, Task");
    rig.complete(&["run", "own", "go", "--plan"]);
    assert!(rig.last_request().text().contains(&format!("{PLAN_MODE_PREFIX}AGENT-BODY")));
    assert_eq!(offered(&rig), read_only_tools(cli));
}

fn web_tools_come_only_with_the_web_flag(cli: Cli) {
    let rig = Rig::new(cli);
    rig.complete(&["run", "task", "go", "--web"]);
    let mut added = offered(&rig);
    added.retain(|name| !read_only_tools(cli).contains(&name.as_str()));
    let expected: &[&str] = match cli {
        Cli::Claude => &["WebFetch", "WebSearch"],
        Cli::Codex => &["web_search"],
        Cli::Gemini => &["google_web_search", "web_fetch"],
    };
    assert_eq!(added, expected);
}

#[test]
fn an_empty_tool_list_offers_no_tool_or_is_refused() {
    for cli in Cli::ALL {
        let rig = Rig::new(cli);
        rig.agent("bare", "tools: []");
        if cli == Cli::Codex {
            finish(&mut rig.call(&["run", "bare", "go"]), 4);
        } else {
            rig.complete(&["run", "bare", "go"]);
            assert_eq!(offered(&rig), [""; 0], "{cli:?}");
        }
    }
}

fn an_awkward_prompt_arrives_as_text(cli: Cli) {
    let rig = Rig::new(cli);
    for name in ["notes.txt", "two words.txt", "src/deep.txt"] {
        rig.write(name, "FILE-CONTENT");
    }
    let references =
        "@notes.txt @two\\ words.txt @\"two words.txt\" @src/deep.txt:1 @deep @generalist";
    let middle =
        format!("\n--access workspace_write \"a\" 'b' $(id)\n@@ -1 +1 @@\n{references} end");
    let long = "a line of a long log, with an a@b.c\n".repeat(25_000);
    for prompt in [format!("/init{middle}"), format!("--help{middle}\n{long}last")] {
        let input = File::open(rig.write(rig.outside().join("prompt"), &prompt)).unwrap();
        let run = finish(rig.call(&["run", "task", "-"]).stdin(input), 0);
        assert_eq!((&run["access"], &run["result"]), (&json!("read_only"), &json!("done")));
        let text = rig.last_request().text();
        // Gemini needs a backslash before an `@` that names a file.
        assert!(text.replace("\\@", "@").contains(&prompt), "the prompt changed");
        assert!(text.contains("\n@@ -1 +1 @@\n") && !text.contains("FILE-CONTENT"));
        assert_eq!(offered(&rig), read_only_tools(cli));
    }
}

fn a_running_child_shows_progress_holds_no_secret_and_can_be_cancelled(cli: Cli) {
    let (rig, hold) = (Rig::new(cli), Hold::new());
    rig.agent("own", "");
    rig.model().script([rig.put(rig.project().join("new.txt")), Step::text("done").held_by(&hold)]);
    let mut start = rig.call(&["start", "own", "THE-TASK", WRITE]);
    start.env("AWS_SECRET_ACCESS_KEY", "made-up-secret").env("GITHUB_TOKEN", "made-up-secret");
    finish(start.env("PLAIN", "ordinary-value"), 0);
    hold.wait_until_reached();

    let mut children = 0;
    for pid in rig.processes() {
        let (argv, variables) = (fixtures::arguments_of(pid), fixtures::environment_of(pid));
        assert!(!argv.contains("THE-TASK") && !argv.contains("AGENT-BODY"), "{argv}");
        if variables.contains("DEPUTE_RUN_ID=") {
            children += 1;
            assert!(variables.contains("ordinary-value") && !variables.contains("made-up-secret"));
            assert_eq!(variables.contains("scripted-anthropic-key"), cli == Cli::Claude);
            assert_eq!(variables.contains("scripted-gemini-key"), cli == Cli::Gemini);
        }
    }
    assert!(children > 0);
    let deadline = std::time::Instant::now() + fixtures::DEADLINE;
    // The model's next request can overtake the progress, and `status` doesn't block.
    while !rig.complete(&["status", "last"])["progress"].to_string().contains("new.txt") {
        assert!(std::time::Instant::now() < deadline, "no progress shows");
    }
    for _ in 0..2 {
        assert_eq!(rig.complete(&["cancel", "last"])["state"], "cancelled");
    }

    hold.release();
    rig.complete(&["start", "own", "again"]);
    assert_eq!(rig.complete(&["wait", "last"])["result"], "done");
}

#[test]
fn a_claude_child_starts_with_under_a_third_of_a_plain_request() {
    let rig = Rig::new(Cli::Claude);
    assert!(rig.offline("claude").args(["-p", "go"]).output().unwrap().status.success());
    let plain = rig.last_request().len();
    for agent in ["task", "reviewer", "explore"] {
        let first = rig.model().requests().len();
        rig.call(&["run", agent, "go"]).output().unwrap();
        let own = rig.model().requests()[first].len();
        assert!(own * 3 < plain, "{agent}: {own} of {plain} bytes");
    }
}

#[test]
fn the_thinking_level_reaches_the_model() {
    for (cli, pointer) in [
        (Cli::Claude, "/output_config/effort"),
        (Cli::Codex, "/reasoning/effort"),
        (Cli::Gemini, "/generationConfig/thinkingConfig/thinkingLevel"),
    ] {
        let rig = Rig::new(cli);
        for level in ["low", "high"] {
            rig.complete(&["run", "task", "go", "--thinking", level]);
            let sent = rig.last_request().body.pointer(pointer).cloned().unwrap_or_default();
            assert_eq!(sent.as_str().map(str::to_lowercase).as_deref(), Some(level), "{cli:?}");
        }
    }
}
