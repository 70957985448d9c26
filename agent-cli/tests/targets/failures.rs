//! How a run ends when the service or the CLI lets it down.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use fixtures::{Cli, Step};
use serde_json::Value;

use crate::rig::{Rig, finish};

on_each_cli!(
    a_401_fails_as_auth_without_the_long_retries,
    a_lasting_429_fails_as_rate_limited,
    a_400_fails_with_the_providers_words,
    an_empty_answer_is_no_answer,
    no_sign_in_says_how_to_sign_in,
    a_cli_that_lacks_a_flag_is_too_old,
);

fn failure(rig: &Rig, step: Step) -> Value {
    rig.model().script([step]);
    // The CLIs alone would retry for longer than this, and the run would time out.
    finish(&mut rig.call(&["run", "task", "go", "--timeout=45"]), 1)["error"].take()
}

fn a_401_fails_as_auth_without_the_long_retries(cli: Cli) {
    let error = failure(&Rig::new(cli), Step::status(401));
    assert_eq!(error["kind"], "auth", "{error}");
}

fn a_lasting_429_fails_as_rate_limited(cli: Cli) {
    let error = failure(&Rig::new(cli), Step::status(429));
    assert_eq!(error["kind"], "rate_limited", "{error}");
}

fn a_400_fails_with_the_providers_words(cli: Cli) {
    let error = failure(&Rig::new(cli), Step::status(400).message("THE-CAUSE"));
    assert_eq!(error["kind"], "target_error", "{error}");
    assert!(error["message"].as_str().unwrap().contains("THE-CAUSE"), "{error}");
}

fn an_empty_answer_is_no_answer(cli: Cli) {
    let error = failure(&Rig::new(cli), Step::text(""));
    assert_eq!(error["kind"], "no_answer", "{error}");
}

fn no_sign_in_says_how_to_sign_in(cli: Cli) {
    let rig = Rig::new(cli);
    // Codex's own provider sends the request with no key, and is refused.
    rig.model().script([Step::status(401)]);
    let own = format!("openai_base_url = \"{}/v1\"", rig.model().url());
    rig.codex_config(|config| config.replace("model_provider = \"scripted\"", &own));
    let mut call = rig.call(&["run", "task", "go", "--timeout=45"]);
    let run = finish(call.env_remove("ANTHROPIC_API_KEY").env_remove("GEMINI_API_KEY"), 1);
    assert_eq!(run["error"]["kind"], "auth", "{run}");
    assert!(run["error"]["message"].as_str().unwrap().contains(&format!("Run `{}", cli.name())));
}

/// The real CLI's own complaint, about a flag from its future.
fn a_cli_that_lacks_a_flag_is_too_old(cli: Cli) {
    let rig = Rig::new(cli);
    let script = format!("#!/bin/sh\nexec {} --from-the-future \"$@\"\n", cli.name());
    let old = rig.write(rig.outside().join("old"), script);
    fs::set_permissions(&old, Permissions::from_mode(0o755)).unwrap();
    rig.config(&format!("targets.{}.program = {old:?}", cli.name()));

    let error = failure(&rig, Step::text("done"));
    assert_eq!(error["kind"], "target_too_old", "{error}");
    assert!(error["message"].as_str().unwrap().contains("Upgrade it"));
    assert!(rig.model().requests().is_empty());
}
