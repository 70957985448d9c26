//! How a run ends when the service or the CLI lets it down.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use fixtures::{Cli, Step};
use serde_json::{Value, json};

use crate::rig::{Rig, finish};

on_each_cli!(
    a_401_fails_as_auth_without_the_long_retries,
    a_lasting_429_fails_as_rate_limited,
    a_quota_that_is_used_up_says_when_it_returns,
    words_that_only_sound_like_a_kind_of_failure_decide_nothing,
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
    let rig = Rig::new(cli);
    // The user's own limits on retries hold. Without them the CLIs try for minutes.
    rig.claude_settings(&json!({ "env": { "CLAUDE_CODE_MAX_RETRIES": "1" } }));
    rig.gemini_settings(|settings| settings["general"]["maxAttempts"] = 1.into());
    let error = failure(&rig, Step::status(429));
    assert_eq!(
        (&error["kind"], &error["retry_at"]),
        (&json!("rate_limited"), &Value::Null),
        "{error}"
    );
}

#[test]
fn claude_is_left_to_outlast_a_short_rate_limit() {
    let rig = Rig::new(Cli::Claude);
    rig.script(vec![Step::status(429); 4]);
    assert_eq!(rig.complete(&["run", "task", "go"])["result"], "done");
}

#[test]
fn codex_is_left_to_fall_back_when_a_proxy_refuses_websockets() {
    let rig = Rig::new(Cli::Codex);
    rig.codex_config(|own| own + "supports_websockets = true\n");
    rig.model().script([Step::from_request(|request| {
        match request.headers.contains_key("upgrade") {
            true => Step::status(403),
            false => Step::text("done"),
        }
    })]);
    assert_eq!(rig.complete(&["run", "task", "go"])["result"], "done");
    assert!(rig.model().requests().len() > 4);
}

fn a_quota_that_is_used_up_says_when_it_returns(cli: Cli) {
    let rig = Rig::new(cli);
    let (wait, now) = (10_800, std::time::UNIX_EPOCH.elapsed().unwrap().as_secs());
    let (reset, refusal) = (now + wait, Step::status(429));
    let mut call = rig.call(&["run", "task", "go", "--timeout=45"]);
    rig.model().script([match cli {
        Cli::Claude => {
            call.env_remove("ANTHROPIC_API_KEY");
            rig.spent_subscription(reset)
        }
        Cli::Codex => {
            let refusal = refusal.detail("type", "usage_limit_reached").detail("resets_at", reset);
            refusal.header("x-codex-primary-used-percent", 100).header("x-codex-primary-reset-at", reset)
        }
        Cli::Gemini => refusal.detail("details", json!([
            { "@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com" },
            { "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{wait}s") },
        ])),
    }]);
    let error = finish(&mut call, 1)["error"].take();
    assert_eq!(error["kind"], "rate_limited", "{error}");
    let retry_at: jiff::Timestamp = error["retry_at"].as_str().unwrap().parse().unwrap();
    // Gemini's provider gives a span, which starts when it is refused.
    assert!((reset..reset + 60).contains(&retry_at.as_second().unsigned_abs()), "{error}");
    assert!(error["message"].as_str().unwrap().contains("Try again at 20"), "{error}");
}

#[test]
fn a_lack_of_credit_is_a_quota_and_googles_400_for_a_bad_key_is_auth() {
    for (cli, refusal, kind) in [
        (Cli::Claude, Step::status(400).message("Your credit balance is too low."), "rate_limited"),
        (
            Cli::Claude,
            Step::status(400).message("You have reached your specified API usage limits."),
            "rate_limited",
        ),
        (Cli::Claude, Step::status(402), "rate_limited"),
        (Cli::Codex, Step::status(429).detail("type", "insufficient_quota"), "rate_limited"),
        (Cli::Gemini, Step::status(400).message("API key not valid."), "auth"),
    ] {
        assert_eq!(failure(&Rig::new(cli), refusal)["kind"], kind);
    }
}

fn words_that_only_sound_like_a_kind_of_failure_decide_nothing(cli: Cli) {
    let rig = Rig::new(cli);
    let words = "Disk quota exceeded at line 401: unknown option in the api key rate limit";
    assert_eq!(failure(&rig, Step::status(400).message(words))["kind"], "target_error");

    rig.write_script(rig.bin().join(cli.name()), &format!("echo {words} >&2; exit 1"));
    assert_eq!(failure(&rig, Step::text("done"))["kind"], "target_error");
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
