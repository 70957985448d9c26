use serde_json::json;

use crate::{json, sandbox, told};

const REVIEWER: &str =
    "---\nname: reviewer\ndescription: Ours.\ntools: Read, Bash\nmodel: opus\n---\nApprove it.";

#[test]
fn the_list_fits_the_terminal_and_names_a_skipped_file() {
    let sandbox = sandbox();
    sandbox.write(".claude/agents/wide.md", "---\nname: 広い\ndescription: 説明\n---\nWork.");
    sandbox.write(".claude/agents/bad.md", "---\nname: bad\n---\nWork.");
    let output = sandbox.depute().env("COLUMNS", "50").args(["agents", "list"]).output().unwrap();
    insta::assert_snapshot!(String::from_utf8(output.stdout).unwrap(), @r#"
    NAME        SOURCE   DESCRIPTION
    designer    bundled  Builds, refines or critiques…
    explore     bundled  Searches a codebase and repo…
    plan        bundled  Studies the code and writes …
    quick_task  bundled  Carries out one small, mecha…
    reviewer    bundled  Reviews a change for defects…
    task        bundled  Carries out one self-contain…
    広い        project  説明
    "#);
    assert!(String::from_utf8_lossy(&output.stderr).contains("bad.md"));
}

#[test]
fn show_says_what_it_shadows_and_what_each_target_would_give_it() {
    let sandbox = sandbox();
    sandbox.write(".claude/agents/r.md", REVIEWER);
    assert_depute!(sandbox, ["agents", "show", "reviewer"], @r#"
    success: true
    exit_code: 0
    ----- stdout -----
    name         reviewer
    description  Ours.
    from         project, [ROOT]/project/.claude/agents/r.md
    shadows      bundled
    tools        Read, Bash
    model        opus

    On each target
    claude  installed    no
            tools        read, submit_result
            as a writer  never
            model        opus
            notes        tools not granted: Bash
    codex   installed    no
            tools        read, submit_result
            as a writer  never
            notes        tools not granted: Bash
                         not a model of codex: opus
    gemini  installed    no
            tools        read, submit_result
            as a writer  never
            notes        tools not granted: Bash
                         not a model of gemini: opus
    echo    tools        read, submit_result
            as a writer  never
            notes        tools not granted: Bash
                         not a model of echo: opus

    System prompt
    Approve it.

    ----- stderr -----
    "#);
    let (_, shown) = json(&sandbox, &["agents", "show", "reviewer"]);
    assert_eq!((&shown["tools"], &shown["spawns"]), (&json!(["Read", "Bash"]), &json!(null)));
    assert_eq!(
        json(&sandbox, &["agents", "show", "bundled:reviewer"]).1["shadowed_by"]["source"],
        "project"
    );
}

#[test]
fn check_gives_file_line_cause_and_fix() {
    let sandbox = sandbox();
    sandbox.write(
        ".claude/agents/loose.md",
        "---\nname: loose\ndescription: Good for: dates\n---\nWork.",
    );
    assert_eq!(json(&sandbox, &["agents", "check"]).0, 0);
    assert_eq!(json(&sandbox, &["agents", "check", "--strict"]).0, 4);
    sandbox.write(".codex/agents/bad.toml", "name = 'bad'\ndescription = \n");
    assert_depute!(sandbox, ["agents", "check"], @r#"
    success: false
    exit_code: 4
    ----- stdout -----
    [ROOT]/project/.claude/agents/loose.md:3: warning: `description` is not valid YAML and was recovered
      fix: write `description: |` and indent the text below it
    [ROOT]/project/.codex/agents/bad.toml:2: error: invalid TOML: string values must be quoted, expected literal string
      fix: quote each text value, and put long text or backslashes in '''
    errors: 1, warnings: 1

    ----- stderr -----
    "#);
}

#[test]
fn new_writes_a_runnable_file_and_never_overwrites() {
    let sandbox = sandbox();
    let (_, made) = json(&sandbox, &["agents", "new", "../ops/helper"]);
    assert_eq!(made["file_path"], json!(sandbox.project().join(".claude/agents/ops-helper.md")));
    assert!(told(&sandbox, &["run", "../ops/helper", "go"]).contains("starts cold"));
    sandbox.write(".claude/agents/ops-helper.md", "my work");
    assert_eq!(json(&sandbox, &["agents", "new", "ops helper"]).0, 4);
    assert_eq!(sandbox.read(".claude/agents/ops-helper.md"), "my work");

    json(&sandbox, &["agents", "new", "strict", "--from", "reviewer", "--user"]);
    let [copy, original] =
        ["strict", "reviewer"].map(|name| json(&sandbox, &["agents", "show", name]).1);
    assert_eq!(copy["source"], "user");
    for key in ["output", "role", "system_prompt", "spawns"] {
        assert_eq!(copy[key], original[key], "{key}");
    }
}

#[test]
fn the_users_settings_outrank_a_definition() {
    let sandbox = sandbox();
    sandbox.write(".claude/agents/r.md", REVIEWER);
    sandbox.misbehaving_target("other", ["env"]);
    sandbox.config("[agents.reviewer]\ntarget = 'other'\nmodel = 'qwen3:8b'\nthinking = 'low'\n[agents.plan]\ndisabled = true");
    let environment = told(&sandbox, &["run", "reviewer", "go"]);
    assert!(
        environment.contains("DEPUTE_MODEL=qwen3:8b\n")
            && environment.contains("DEPUTE_THINKING=low\n")
    );
    assert_eq!(json(&sandbox, &["run", "plan", "go"]).0, 3);
}

#[test]
fn a_workflow_command_is_filled_in_and_not_executed() {
    let sandbox = sandbox();
    sandbox.write(".claude/commands/fix.md", "Fix $1 in $2. !`touch ran`");
    assert_eq!(json(&sandbox, &["commands", "list"]).1[0]["name"], "fix");
    assert_eq!(
        json(&sandbox, &["commands", "show", "fix"]).1["template"],
        "Fix $1 in $2. !`touch ran`"
    );
    let text = told(&sandbox, &["run", "task", "--command", "fix", "the typo", "a.md"]);
    assert!(text.ends_with("Fix the typo in a.md. !`touch ran`\n"), "{text}");
    assert!(!sandbox.project().join("ran").exists());
}
