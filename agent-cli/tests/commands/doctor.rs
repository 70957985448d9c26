use fixtures::Cli;
use serde_json::Value;

use crate::{json, sandbox};

fn check<'a>(checks: &'a Value, name: &str) -> &'a Value {
    checks.as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()
}

#[test]
fn the_pinned_clis_pass_without_a_model_call() {
    let sandbox = sandbox().with_model();
    let (code, checks) = json(&sandbox, &["doctor"]);
    assert!(
        code == 0 && checks.as_array().unwrap().iter().all(|check| check["status"] == "ok"),
        "{checks}"
    );
    assert!(
        check(&checks, "codex")["detail"]
            .as_str()
            .unwrap()
            .starts_with("0.177.4 (tested: 0.177.4), signed in")
    );
    assert!(sandbox.model().requests().is_empty());

    sandbox.write(
        sandbox.home().join(".codex/config.toml"),
        "check_for_update_on_startup = false\nanalytics.enabled = false",
    );
    let mut keyless = sandbox.depute();
    let output = keyless
        .env_remove("ANTHROPIC_API_KEY")
        .env_remove("GEMINI_API_KEY")
        .args(["doctor", "--json"])
        .output();
    let checks: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    for cli in Cli::ALL {
        assert!(
            check(&checks, cli.name())["fix"].as_str().unwrap().contains("_API_KEY"),
            "{checks}"
        );
    }
}

#[test]
fn each_problem_comes_with_its_fix() {
    let sandbox = sandbox();
    let old = sandbox.write(sandbox.bin().join("claude"), "#!/bin/sh\necho '2.0.9 (Claude Code)'");
    std::fs::set_permissions(old, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.write(".claude/agents/bad.md", "---\nname: bad\n---\nWork.");
    sandbox.config("default_target = 'codex'");
    let (code, checks) = json(&sandbox, &["doctor"]);
    assert_eq!(code, 1);
    for (name, fix) in [
        ("claude", "Upgrade to 2.1.314"),
        ("gemini", "install"),
        ("settings", "codex"),
        ("agent file", "description"),
    ] {
        assert!(check(&checks, name)["fix"].as_str().unwrap().contains(fix), "{name}: {checks}");
    }
}

#[test]
fn a_missing_program_is_named() {
    let sandbox = sandbox();
    sandbox.config("targets.codex.program = '/no/codex'\ntargets.own.command = ['/no/own']");
    let (_, checks) = json(&sandbox, &["doctor"]);
    for name in ["codex", "own"] {
        assert_eq!(check(&checks, name)["detail"], format!("/no/{name} is not found"));
    }
}
