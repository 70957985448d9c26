use serde_json::json;

use crate::{json, sandbox, told};

#[test]
fn an_unknown_agent_gets_the_list_and_the_nearest_spelling() {
    let sandbox = sandbox();
    assert_depute!(sandbox, ["run", "reveiwer", "go"], @r#"
    success: false
    exit_code: 3
    ----- stdout -----

    ----- stderr -----
    error: Unknown agent "reveiwer". Available: designer, explore, plan, quick_task, reviewer, task
    Did you mean "reviewer"?
    "#);
}

#[test]
fn a_missing_cli_says_how_to_get_one() {
    let sandbox = sandbox();
    assert_depute!(sandbox, ["run", "task", "go", "--target", "codex"], @r#"
    success: false
    exit_code: 3
    ----- stdout -----

    ----- stderr -----
    error: The program of the target "codex" was not found.
    hint: Install it, set its path under [targets.codex] in config.toml, or choose another target.
    "#);
}

#[test]
fn a_reviewer_is_refused_write_access() {
    let sandbox = sandbox();
    assert_depute!(sandbox, ["run", "task", "go", "--role", "reviewer", "--access", "workspace_write"], @r#"
    success: false
    exit_code: 4
    ----- stdout -----

    ----- stderr -----
    error: Cannot give write access to the role reviewer: it is read-only.
    hint: Leave that out, or use a worker such as the agent `task` for edits.
    "#);
}

#[test]
fn a_broken_setting_is_named_with_its_line_and_stops_no_look_at_runs() {
    let sandbox = sandbox();
    json(&sandbox, &["run", "task", "go"]);
    sandbox.write(sandbox.config_path(), "\u{feff}[limits]\r\nmax_activ = 2\r\n");
    assert_depute!(sandbox, ["run", "task", "go"], @r#"
    success: false
    exit_code: 4
    ----- stdout -----

    ----- stderr -----
    error: [ROOT]/depute/config.toml:2: unknown field `max_activ`, expected one of `max_active`, `max_starts`, `max_queued`, `max_depth`
    hint: Correct or remove that setting.
    "#);
    assert_eq!(json(&sandbox, &["status", "last"]).1["state"], "completed");
}

#[test]
fn each_refusal_has_its_kind_and_code_and_starts_nothing() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    sandbox.write("binary", [0, 1, 2]);
    sandbox.write("long", "x".repeat((4 << 20) + 1));
    sandbox.write("bad.json", r#"{"type": "object", "required": 3}"#);
    sandbox.write("typo.yaml", "tasks:\n  - prompt: fine\n  - {prompt: go, acess: read_only}");
    sandbox.write("late.yaml", "tasks:\n  - prompt: fine\n  - {id: b, prompt: go, agent: nobody}");
    let home = sandbox.home().to_str().unwrap().to_owned();
    for (args, code, kind, words) in [
        (&["run", "task", " "][..], 4, "invalid_input", "prompt is empty"),
        (&["run", "task", "-"], 4, "invalid_input", "prompt is empty"),
        (&["run", "task", "go", "--timeout", "25h"], 4, "invalid_input", "24 hours"),
        (&["run", "task", "go", "--timeout", "soon"], 2, "usage", "15m"),
        (&["run", "task", "--dif"], 2, "usage", "Unknown flag --dif"),
        (&["run", "task", "--diff", "main"], 2, "usage", "--diff=main"),
        (&["run", "task", "--diff=nowhere"], 4, "invalid_input", "nowhere"),
        (&["run", "task", "go", "--attach", "binary"], 4, "invalid_input", "binary"),
        (&["run", "task", "go", "--attach", "long"], 4, "invalid_input", "4 MiB"),
        (&["run", "task", "go", "--attach", "/dev/zero"], 4, "invalid_input", "4 MiB"),
        (&["run", "task", "-", "--attach", "-"], 4, "invalid_input", "only once"),
        (&["run", "task", "go", "--schema", "bad.json"], 4, "invalid_input", "/required"),
        (&["run", "task", "go", "--fail-on", "1"], 4, "invalid_input", "findings"),
        (&["run", "task", "go", "--isolate"], 4, "invalid_input", "workspace_write"),
        (&["run", "task", "go", "-C", "absent"], 4, "invalid_input", "absent"),
        (
            &["run", "task", "go", "--spawns", "plan"],
            4,
            "policy",
            "Cannot spawn 'task'. Allowed: plan",
        ),
        (&["run", "task", "go", "-C", &home, "--access", "workspace_write"], 4, "policy", "home"),
        (&["run", "task", "--command", "absent"], 3, "unknown_command", "init"),
        (&["run", "task", "go", "--target", "echo,codex"], 3, "missing_program", "task codex"),
        (&["batch", "typo.yaml"], 4, "invalid_input", "task 2: Unknown key `acess`"),
        (&["batch", "late.yaml"], 3, "unknown_agent", "task b"),
        (&["status", "last"], 3, "unknown_run", "last"),
        (&["cancel", "../x"], 3, "unknown_run", "../x"),
    ] {
        let (exit, printed) = json(&sandbox, args);
        assert_eq!(
            (exit, printed["error"]["kind"].as_str()),
            (code, Some(kind)),
            "{args:?}: {printed}"
        );
        assert!(printed.to_string().contains(words), "{args:?}: {printed}");
    }
    assert_eq!(json(&sandbox, &["run", "task", "go", "--dry-run"]).1["access"], "read_only");
    assert_eq!(json(&sandbox, &["runs"]), (0, json!([])));
}

#[test]
fn the_environment_can_narrow_whom_a_caller_starts() {
    let sandbox = sandbox();
    for (name, value) in
        [("DEPUTE_SPAWNS", ""), ("DEPUTE_BLOCKED_AGENT", "task"), ("PI_BLOCKED_AGENT", "task")]
    {
        let output =
            sandbox.depute().env(name, value).args(["run", "bundled:task", "go"]).output().unwrap();
        assert_eq!(output.status.code(), Some(4), "{name}");
    }
}

#[test]
fn a_prompt_that_looks_like_a_flag_is_text() {
    let sandbox = sandbox();
    for args in [&["--access workspace_write"][..], &["-x marks it"], &["--", "--plan"]] {
        let prompt = args.last().unwrap();
        assert!(
            told(&sandbox, &[&["run", "task"], args].concat()).ends_with(&format!("\n{prompt}\n"))
        );
        assert_eq!(json(&sandbox, &["status", "last"]).1["access"], "read_only");
    }
}
