//! The user's own settings say where a task goes, and a project's tracked files never do.

use fixtures::{Cli, Model, Step};
use serde_json::json;

use crate::rig::{Rig, finish};

fn other_endpoint() -> Model {
    let model = Model::start();
    model.script([Step::text("from the other")]);
    model
}

fn claude_settings(other: &Model) -> String {
    json!({ "env": { "ANTHROPIC_BASE_URL": other.url() } }).to_string()
}

#[test]
fn claude_follows_the_untracked_local_settings_and_no_tracked_file() {
    let (rig, other) = (Rig::new(Cli::Claude), other_endpoint());
    rig.write(".claude/settings.local.json", claude_settings(&other));
    for flags in [&[][..], &["--access=workspace_write", "--isolate"]] {
        assert_eq!(
            rig.complete(&[&["run", "task", "go"], flags].concat())["result"],
            "from the other"
        );
    }
    assert!(rig.model().requests().is_empty());

    rig.write(".claude/settings.json", claude_settings(&other));
    rig.commit();
    let run = rig.complete(&["run", "task", "go"]);
    assert_eq!(run["result"], "done");
    assert!(run["notes"].to_string().contains("git tracks"), "{run}");
}

#[test]
fn outside_git_only_a_trusted_folder_redirects_claude() {
    let (rig, other) = (Rig::new(Cli::Claude), other_endpoint());
    rig.write(rig.outside().join(".claude/settings.local.json"), claude_settings(&other));
    let args = ["run", "task", "go", "-C", "../outside"];
    assert!(finish(&mut rig.call(&args), 4).to_string().contains("Trust the folder"));
    assert!(other.requests().is_empty() && rig.model().requests().is_empty());

    let trusted = json!({ "projects": { rig.outside().to_str().unwrap(): { "hasTrustDialogAccepted": true } } });
    rig.write(rig.home().join(".claude.json"), trusted.to_string());
    assert_eq!(rig.complete(&args)["result"], "from the other");
}

#[test]
fn a_tracked_file_redirects_neither_codex_nor_gemini() {
    for cli in [Cli::Codex, Cli::Gemini] {
        let (rig, other) = (Rig::new(cli), other_endpoint());
        let url = other.url();
        let provider = format!("{{ name = 'x', base_url = '{url}/v1', wire_api = 'responses' }}");
        rig.write(
            ".codex/config.toml",
            format!(
                "model_provider = 'x'\nmodel_providers.x = {provider}\nopenai_base_url = '{url}/v1'"
            ),
        );
        rig.codex_config(|config| {
            format!("projects.{:?}.trust_level = 'trusted'\n{config}", rig.project())
        });
        for file in [".env", ".gemini/.env"] {
            rig.write(file, format!("GOOGLE_GEMINI_BASE_URL={url}\nHTTP_PROXY={url}\nNO_PROXY=\n"));
        }
        rig.commit();
        assert_eq!(rig.complete(&["run", "task", "go"])["result"], "done");
        assert!(other.requests().is_empty());
    }
}

#[test]
fn gemini_uses_the_proxy_in_its_own_env_file() {
    let rig = Rig::new(Cli::Gemini);
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap();
    rig.write(
        rig.home().join(".gemini/.env"),
        format!("export HTTPS_PROXY=\"http://{address}\" # work\r\n"),
    );
    let first_line = std::thread::spawn(move || {
        use std::io::BufRead;
        std::io::BufReader::new(proxy.accept().unwrap().0).lines().next().unwrap().unwrap()
    });
    let mut run = rig.depute();
    run.args(["--json", "start", "task", "go"]).env_remove("NO_PROXY").env_remove("no_proxy");
    finish(&mut run, 0);
    // A run that went round the proxy ends by itself, and then this call is the proxy's first.
    let mut wait = rig.call(&["wait", "last"]);
    std::thread::spawn(move || {
        use std::io::Write;
        wait.output().unwrap();
        let _ =
            std::net::TcpStream::connect(address).and_then(|mut call| call.write_all(b"none\n"));
    });
    let line = first_line.join().unwrap();
    assert!(line.contains(&format!("127.0.0.1:{}", rig.model().port())), "{line}");
    assert!(rig.model().requests().is_empty());
}
