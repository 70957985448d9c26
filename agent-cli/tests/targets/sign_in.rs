//! The user's own way of signing in keeps working. Every credential here is made up.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use fixtures::{Cli, Step};
use serde_json::{Value, json};

use crate::rig::{Rig, WRITE, finish, names};

/// Stands in for the vendors' token services.
struct TokenService {
    process: Child,
    port: String,
}

impl TokenService {
    fn start(rig: &Rig) -> Self {
        let script = rig.write("../outside/service.cjs", include_str!("token_service.cjs"));
        let mut node = rig.command("node");
        node.arg(script).arg(rig.outside().join("cert.pem")).stdout(Stdio::piped());
        let mut process = node.spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, port }
    }

    fn call(&self, rig: &Rig, args: &[&str]) -> Command {
        let mut call = keyless(rig, args);
        call.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", self.port));
        call.env("NODE_EXTRA_CA_CERTS", rig.outside().join("cert.pem"));
        call
    }
}

impl Drop for TokenService {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn keyless(rig: &Rig, args: &[&str]) -> Command {
    let mut call = rig.call(args);
    call.env_remove("ANTHROPIC_API_KEY").env_remove("GEMINI_API_KEY");
    call
}

fn claude_settings(rig: &Rig, settings: &Value) {
    rig.write("../home/.claude/settings.json", settings.to_string());
}

#[test]
#[cfg(target_os = "linux")]
fn an_expired_claude_subscription_is_renewed_and_saved() {
    let rig = Rig::new(Cli::Claude);
    let service = TokenService::start(&rig);
    let dir = rig.home().join(".claude");
    let stored = json!({ "claudeAiOauth": {
        "accessToken": "old-access", "refreshToken": "old-refresh", "expiresAt": 1000,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "max",
    }});
    let credentials = rig.write(dir.join(".credentials.json"), stored.to_string());
    let is_open = || {
        let preview = finish(&mut keyless(&rig, &["run", "task", "go", "--dry-run"]), 0);
        preview["writable"].as_array().unwrap().contains(&json!(dir))
    };
    assert!(is_open());

    let paths = [
        dir.join("settings.json"),
        dir.join("agents/a.md"),
        dir.join("plans/a.md"),
        rig.project().join("new"),
    ];
    rig.script(paths.iter().map(|path| rig.put(path)));
    finish(&mut service.call(&rig, &["run", "task", "go", WRITE]), 0);
    assert_eq!(rig.last_request().headers["authorization"], "Bearer new-access");
    assert!(rig.read(credentials).contains("new-refresh"));
    assert_eq!(paths.map(|path| path.exists()), [false, false, false, true]);

    assert!(!is_open());
    finish(&mut service.call(&rig, &["run", "task", "go"]), 0);
    assert_eq!(rig.last_request().headers["authorization"], "Bearer new-access");
}

#[test]
fn claudes_key_helper_and_env_settings_apply() {
    let rig = Rig::new(Cli::Claude);
    let env = json!({ "ANTHROPIC_CUSTOM_HEADERS": "x-team: blue" });
    claude_settings(&rig, &json!({ "apiKeyHelper": "echo helper-key", "env": env }));
    finish(&mut keyless(&rig, &["run", "task", "go"]), 0);
    let headers = rig.last_request().headers;
    assert_eq!([&headers["x-api-key"], &headers["x-team"]], ["helper-key", "blue"]);
}

#[test]
fn claude_gets_aws_credentials_only_for_bedrock() {
    let rig = Rig::new(Cli::Claude);
    for (switch, is_removed) in [("1", false), ("0", true)] {
        claude_settings(&rig, &json!({ "env": { "CLAUDE_CODE_USE_BEDROCK": switch } }));
        let mut call = rig.call(&["run", "task", "go", "--dry-run"]);
        let preview = finish(call.env("AWS_SECRET_ACCESS_KEY", "made-up"), 0);
        assert_eq!(preview["removed_env"].to_string().contains("AWS_SECRET"), is_removed);
    }
}

#[test]
fn a_private_key_is_removed_even_without_its_usual_first_line() {
    let rig = Rig::new(Cli::Claude);
    let mut call = rig.call(&["run", "task", "go", "--dry-run"]);
    let preview = finish(call.env("SIGNER", "made-up\n-----END RSA PRIVATE KEY-----"), 0);
    assert!(preview["removed_env"].to_string().contains("SIGNER"), "{preview}");
}

#[test]
fn codexs_provider_gets_its_key_and_the_shell_does_not() {
    let rig = Rig::new(Cli::Codex);
    rig.codex_config(|own| own + "env_key = \"GATEWAY_PASSWORD\"\n");
    rig.script([rig.shell("env")]);
    let mut call = rig.call(&["run", "task", "go"]);
    call.env("GATEWAY_PASSWORD", "made-up").env("OPENAI_API_KEY", "made-up");
    finish(call.env("PLAIN", "ordinary"), 0);
    let request = rig.last_request();
    assert_eq!(request.headers["authorization"], "Bearer made-up");
    assert!(request.text().contains("PLAIN=ordinary") && !request.text().contains("made-up"));
}

#[test]
fn gemini_finds_a_saved_key_and_settings_with_comments() {
    let rig = Rig::new(Cli::Gemini);
    let path = rig.home().join(".gemini/settings.json");
    let opening =
        "// mine\n{ /* \"x\" */ \"model\": {\"name\": \"gemini-2.5-pro\"}, \"a\": \"\\\"//\",";
    rig.write(&path, rig.read(&path).replacen('{', opening, 1));
    rig.write("../home/.gemini/.env", "# mine\nexport GEMINI_API_KEY=\"saved-key\" # note\n");
    finish(&mut keyless(&rig, &["run", "task", "go"]), 0);
    let request = rig.last_request();
    assert_eq!(request.headers["x-goog-api-key"], "saved-key");
    assert!(request.path.contains("gemini-2.5-pro"), "{}", request.path);
}

#[test]
fn an_expired_google_sign_in_is_renewed_and_no_copy_stays() {
    let rig = Rig::new(Cli::Gemini);
    let service = TokenService::start(&rig);
    rig.model().script([Step::status(400)]);
    let path = rig.home().join(".gemini/settings.json");
    rig.write(&path, rig.read(&path).replace("gemini-api-key", "oauth-personal"));
    let stored = json!({ "access_token": "old", "refresh_token": "old-refresh", "expiry_date": 1 });
    let credentials = rig.write(path.with_file_name("oauth_creds.json"), stored.to_string());

    let mut call = service.call(&rig, &["run", "task", "go", "--model=flash", "--timeout=60"]);
    let run = finish(call.env_remove("GOOGLE_GEMINI_BASE_URL"), 0);
    assert_eq!(run["result"], "Bearer new-access");
    assert!(rig.read(credentials).contains("old-refresh"));
    let private = rig.state().join("runs").join(run["run_id"].as_str().unwrap());
    assert!(!names(private.join("home/.gemini")).contains(&"oauth_creds.json".into()));
}
