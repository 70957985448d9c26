//! The user's own way of signing in keeps working. Every credential here is made up.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use fixtures::{Cli, Step};
use serde_json::json;

use crate::rig::{DEPUTE, Rig, WRITE, finish, names};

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

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Claude Code keeps its token in the keychain")]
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
    rig.claude_settings(&json!({ "apiKeyHelper": "echo helper-key", "env": env }));
    finish(&mut keyless(&rig, &["run", "task", "go"]), 0);
    let headers = rig.last_request().headers;
    assert_eq!([&headers["x-api-key"], &headers["x-team"]], ["helper-key", "blue"]);
}

#[test]
fn a_key_helper_that_saves_a_file_is_told_of_writable() {
    let rig = Rig::new(Cli::Claude);
    rig.write("../home/.cache/token/old", "");
    rig.claude_settings(
        &json!({ "apiKeyHelper": "echo key > ~/.cache/token/new && cat ~/.cache/token/new" }),
    );
    rig.model().script([Step::status(401)]);
    let run = finish(&mut keyless(&rig, &["run", "task", "go"]), 1);
    assert!(
        run["error"]["kind"] == "auth" && run["notes"].to_string().contains("`writable`"),
        "{run}"
    );

    rig.config("targets.claude.writable = ['~/.cache/token']").model().script([Step::text("done")]);
    finish(&mut keyless(&rig, &["run", "task", "go"]), 0);
    assert_eq!(rig.last_request().headers["x-api-key"], "key");
}

#[test]
fn each_cloud_of_claudes_gets_its_own_credentials_and_caches() {
    let rig = Rig::new(Cli::Claude);
    let secrets =
        ["AWS_SECRET_ACCESS_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "AZURE_CLIENT_SECRET"];
    for (switch, value, kept, cache) in [
        ("BEDROCK", "1", secrets[0], ".aws/login/cache"),
        ("MANTLE", "1", secrets[0], ".aws/sso/cache"),
        ("ANTHROPIC_AWS", "true", secrets[0], ".aws/login/cache"),
        ("VERTEX", "1", secrets[1], ".config/gcloud"),
        ("ANTHROPIC_GOOGLE_CLOUD", "1", secrets[1], ".config/gcloud"),
        ("FOUNDRY", "1", secrets[2], ".azure"),
        ("BEDROCK", "0", "", ".claude/projects"),
    ] {
        rig.claude_settings(&json!({ "env": { format!("CLAUDE_CODE_USE_{switch}"): value } }));
        let mut call = rig.call(&["run", "task", "go", "--dry-run"]);
        let preview = finish(call.envs(secrets.map(|name| (name, "made-up"))), 0);
        let is_removed = |name| preview["removed_env"].as_array().unwrap().contains(&json!(name));
        assert_eq!(secrets.map(is_removed), secrets.map(|name| name != kept), "{switch}");
        assert!(
            preview["writable"].as_array().unwrap().contains(&json!(rig.home().join(cache))),
            "{switch}"
        );
    }
}

#[test]
fn an_expired_console_sign_in_is_renewed_and_saved_wherever_it_is_kept() {
    for (variable, base) in [
        ("UNUSED", ".config/anthropic"),
        ("XDG_CONFIG_HOME", "xdg/anthropic"),
        ("ANTHROPIC_CONFIG_DIR", "xdg"),
    ] {
        let rig = Rig::new(Cli::Claude);
        let service = TokenService::start(&rig);
        let dir = rig.home().join(base);
        let authentication = json!({ "type": "user_oauth", "client_id": "made-up" });
        let profile = json!({ "version": "1.0", "authentication": authentication });
        rig.write(dir.join("configs/default.json"), profile.to_string());
        let stored = json!({ "type": "oauth_token", "access_token": "old", "refresh_token": "old", "expires_at": 1 });
        let credentials = rig.write(dir.join("credentials/default.json"), stored.to_string());
        std::fs::set_permissions(&credentials, PermissionsExt::from_mode(0o600)).unwrap();

        let mut call = service.call(&rig, &["run", "task", "go", "--timeout=30"]);
        let run =
            finish(call.env_remove("ANTHROPIC_BASE_URL").env(variable, rig.home().join("xdg")), 0);
        assert_eq!(run["result"], "Bearer new-access");
        assert!(rig.read(credentials).contains("new-refresh"));
    }
}

/// Only macOS has the folder, and there the CLIs save a renewed token in it.
#[test]
fn a_keychain_can_be_written_by_a_cli_that_signs_in_from_it_and_never_by_its_model() {
    for cli in [Cli::Claude, Cli::Gemini] {
        let rig = Rig::new(cli);
        let keychain = rig.write("../home/Library/Keychains/login.keychain-db", "SECRET-keychain");
        let dir = rig.home().join("Library/Keychains");
        let preview = finish(&mut keyless(&rig, &["run", "task", "go", "--dry-run"]), 0);
        assert!(preview["writable"].as_array().unwrap().contains(&json!(dir)), "{preview}");

        rig.claude_settings(&json!({ "apiKeyHelper": "echo helper-key" }));
        rig.script([rig.open(keychain), rig.put(dir.join("new"))]);
        finish(rig.call(&["run", "task", "go", WRITE]).env_remove("ANTHROPIC_API_KEY"), 0);
        rig.assert_saw_only(&[]);
        assert!(!dir.join("new").exists());
    }
}

#[test]
fn claude_is_told_its_temporary_folder_in_the_way_that_it_reads_on_macos() {
    let rig = Rig::new(Cli::Claude);
    let helper = r#"test "$CLAUDE_CODE_TMPDIR" = "$TMPDIR" && echo same || echo different"#;
    rig.claude_settings(&json!({ "apiKeyHelper": helper }));
    finish(keyless(&rig, &["run", "task", "go"]).env("CLAUDE_CODE_TMPDIR", "/of/a/parent"), 0);
    assert_eq!(rig.last_request().headers["x-api-key"], "same");
}

#[test]
fn doctor_sees_a_key_in_codexs_env_file() {
    let rig = Rig::new(Cli::Codex);
    let is_signed_in = || {
        let report =
            String::from_utf8(rig.offline(DEPUTE).arg("doctor").output().unwrap().stdout).unwrap();
        !report.lines().find(|line| line.contains("/codex")).unwrap().contains("not signed in")
    };
    for key in ["GATEWAY_KEY", "CODEX_API_KEY"] {
        rig.codex_config(|own| match key {
            "GATEWAY_KEY" => own + "env_key = \"GATEWAY_KEY\"\n",
            _ => own.replace("model_provider = \"scripted\"", ""),
        });
        assert!(!is_signed_in());
        rig.write("../home/.codex/.env", format!("{key}=made-up\n"));
        assert!(is_signed_in());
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

    // With this sign-in the reason that the model stopped comes from another source.
    let mut call = service.call(&rig, &["run", "task", "STOP-FOR-RECITATION", "--model=flash"]);
    assert_eq!(finish(call.env_remove("GOOGLE_GEMINI_BASE_URL"), 1)["error"]["kind"], "answer_cut");
}
