use std::io::Write;
use std::process::Stdio;

use fixtures::{Cli, Sandbox, Step};
use serde_json::{Value, json};

use crate::{sandbox, shell};

const CHILDS_ANSWER: &str = "the child says 4711";

pub(crate) fn settings_file(sandbox: &Sandbox, cli: Cli) -> std::path::PathBuf {
    sandbox
        .home()
        .join([".claude.json", ".codex/config.toml", ".gemini/settings.json"][cli as usize])
}

fn settings_of(sandbox: &Sandbox, cli: Cli) -> String {
    sandbox.read(settings_file(sandbox, cli))
}

/// Runs `parent` as its user would, with a model that makes one call of `agent_start`, and
/// returns all that the model was then told.
fn delegate(sandbox: &Sandbox, parent: Cli, arguments: Value) -> String {
    let call = Step::tool("agent_start", arguments).namespace("mcp__depute");
    sandbox.model().script_for(parent, [call, Step::text("over")]);
    let mut command = sandbox.command(sandbox.bin().join(parent.name()));
    match parent {
        Cli::Claude => command.args(["-p", "--allowedTools=mcp__depute"]),
        Cli::Codex => command.args(["exec", "--skip-git-repo-check", "-s", "read-only", "-"]),
        Cli::Gemini => command
            .args(["--allowed-mcp-server-names=depute"])
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    };
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"Delegate this.").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    sandbox.model().requests().last().unwrap().text()
}

fn starts_a_child_after_setup(parent: Cli, child: Cli) {
    let sandbox = sandbox().with_model();
    sandbox.model().script_for(child, [Step::text(CHILDS_ANSWER)]);
    for _ in 0..2 {
        assert_eq!(shell(&sandbox, &["setup", parent.name()])["registered"], true);
    }
    let settings = settings_of(&sandbox, parent);
    assert!(settings.contains(sandbox.depute_home().to_str().unwrap()), "{settings}");
    for (_, key) in sandbox.model().environment().iter().filter(|(name, _)| name.ends_with("KEY")) {
        assert!(!settings.contains(key), "a key's value was saved: {settings}");
    }

    let told =
        delegate(&sandbox, parent, json!({ "prompt": "go", "target": child.name(), "wait": 100 }));
    assert!(
        told.contains(CHILDS_ANSWER),
        "{}",
        &told[told.floor_char_boundary(told.len().saturating_sub(6000))..]
    );
    assert_eq!(shell(&sandbox, &["result", "last"])["target"], child.name());

    for _ in 0..2 {
        assert_eq!(shell(&sandbox, &["setup", parent.name(), "--remove"])["registered"], false);
    }
    assert!(!settings_of(&sandbox, parent).contains("DEPUTE_HOME"));
}

#[test]
fn claude_delegates_to_codex() {
    starts_a_child_after_setup(Cli::Claude, Cli::Codex);
}

#[test]
fn codex_delegates_to_gemini() {
    starts_a_child_after_setup(Cli::Codex, Cli::Gemini);
}

#[test]
fn gemini_delegates_to_claude() {
    starts_a_child_after_setup(Cli::Gemini, Cli::Claude);
}

#[test]
fn setup_forwards_the_variables_of_a_target_that_is_not_installed_yet() {
    let sandbox = sandbox().with_model();
    sandbox.config("[targets.later]\ncommand = ['not-here']\npass_env = ['LATER_TOKEN']");
    shell(&sandbox, &["setup", "codex"]);
    assert!(settings_of(&sandbox, Cli::Codex).contains("LATER_TOKEN"));
}

#[test]
fn a_read_only_codex_cannot_start_a_writer() {
    for codex in [Cli::Codex.program(), fixtures::Cli::Codex.outdated_program()] {
        let sandbox = sandbox().with_model();
        sandbox.write_script(sandbox.bin().join("codex"), &format!("exec {codex:?} \"$@\""));
        shell(&sandbox, &["setup", "codex"]);
        let told =
            delegate(&sandbox, Cli::Codex, json!({ "prompt": "go", "access": "workspace_write" }));
        assert!(told.contains("The caller is read-only"), "{told}");
        assert_eq!(shell(&sandbox, &["runs"]), json!([]));
    }
}

/// The client gives up on a call after three seconds, and the run takes longer than that.
#[test]
fn the_typescript_sdk_gets_the_answer_of_a_run_that_outlasts_its_calls() {
    const CLIENT: &str = r#"
        const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
        const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
        (async () => {
            const client = new Client({ name: "test", version: "1" });
            await client.connect(new StdioClientTransport({ command: "depute", args: ["mcp"], env: process.env }));
            await client.listTools();
            const call = async (name, args) =>
                (await client.callTool({ name, arguments: args }, undefined, { timeout: 3000 })).structuredContent;
            const refused = await call("agent_start", { prompt: "" });
            let run = await call("agent_start", { prompt: "go", target: "codex" });
            while (run.state === "running") run = await call("agent_wait", { run_ids: [run.run_id], timeout: 0.5 });
            console.log(refused.error.kind, run.result);
            await client.close();
        })();
    "#;
    let sandbox = sandbox().with_model();
    sandbox.model().script([Step::text(CHILDS_ANSWER).delay(std::time::Duration::from_secs(4))]);
    let mut node = sandbox.command(fixtures::node());
    let output =
        node.env("NODE_PATH", fixtures::node_modules()).args(["-e", CLIENT]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert_eq!(printed, format!("invalid_input {CHILDS_ANSWER}\n"), "{output:?}");
}
