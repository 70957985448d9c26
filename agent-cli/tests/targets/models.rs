//! Which model is asked, and how hard it thinks.

use fixtures::Cli;
use serde_json::{Value, json};

use crate::rig::Rig;

#[test]
fn codex_thinks_as_hard_as_its_model_can() {
    let rig = Rig::new(Cli::Codex);
    for (args, sent) in [
        (&["--thinking=max", "--model=gpt-6-luna"][..], "max"),
        (&["--thinking=ultra", "--model=gpt-6-luna"], "max"),
        (&["--thinking=max", "--model=from-a-gateway"], "max"),
        // The model in the user's settings, gpt-5.5, has no such level.
        (&["--thinking=max"], "xhigh"),
    ] {
        rig.complete(&[&["run", "task", "go"], args].concat());
        assert_eq!(rig.last_request().body["reasoning"]["effort"], sent, "{args:?}");
    }
}

#[test]
fn claudes_saved_levels_hold() {
    let rig = Rig::new(Cli::Claude);
    rig.agent("plain", "");
    let effort = |settings: Value, args: &[&str]| {
        rig.claude_settings(&settings);
        rig.complete(&[&["run", "plain", "go"], args].concat());
        rig.last_request().body["output_config"]["effort"].take()
    };
    assert_eq!(effort(json!({}), &["--thinking=ultra"]), "max");
    let model = rig.last_request().body["model"].as_str().unwrap().to_owned();
    assert_eq!(effort(json!({ "modelSettings": { model: { "effortLevel": "low" } } }), &[]), "low");
    assert_eq!(effort(json!({ "maxEffortLevel": "medium" }), &["--thinking=max"]), "medium");
    effort(json!({}), &["--model=claude-sonnet-4-5:off"]);
    assert_ne!(rig.last_request().body["thinking"]["type"], "enabled");
}

#[test]
fn each_target_gets_the_first_model_of_a_list_that_is_its_own() {
    let rig = Rig::new(Cli::Claude);
    let chosen = |args: &[&str]| rig.complete(&[&["run", "a", "go", "--dry-run"], args].concat());
    for (target, model) in [
        ("gemini", "pro"),
        ("gemini", "auto"),
        ("gemini", "gemma-4-31b-it"),
        ("claude", "best"),
        ("claude", "eu.anthropic.claude-sonnet-4-6"),
        ("claude", "global.anthropic.claude-opus-4-6-v1:0"),
    ] {
        rig.agent("a", &format!("model: prose, gpt-5.5, {model}"));
        assert_eq!(chosen(&["--target", target])["model"], model);
    }
    for open in ["gemma-4", "openai/gpt-oss-120b"] {
        assert_eq!(chosen(&["--target=codex", "--model", open])["model"], open);
    }

    let both = chosen(&["--target=claude,codex", "--model=opus, gpt-5.5:high"]);
    assert_eq!(
        [&both[0]["model"], &both[1]["model"], &both[1]["thinking"]],
        ["opus", "gpt-5.5", "high"]
    );

    rig.config("agents.a.model = 'gpt-5.5, my-gateway/large, opus'");
    assert_eq!(chosen(&[])["model"], "my-gateway/large");
}
