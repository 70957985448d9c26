//! `depute mcp`, through a plain client, the TypeScript SDK and the real CLIs.

#![allow(clippy::unwrap_used)]

mod arguments;
mod bad_input;
mod bounds;
mod clients;
mod nested;
mod results;
mod revisions;
mod setup;
mod work;

use fixtures::{McpClient, Sandbox};
use serde_json::Value;

/// With the default target `say`, which answers "done".
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_depute"));
    sandbox.misbehaving_target("say", ["print", "done"]).config("default_target = 'say'");
    sandbox
}

fn connect(sandbox: &Sandbox, flags: &[&str]) -> McpClient {
    McpClient::connect(sandbox.depute().arg("mcp").args(flags), &[])
}

fn shell(sandbox: &Sandbox, args: &[&str]) -> Value {
    serde_json::from_slice(&sandbox.depute().args(args).arg("--json").output().unwrap().stdout)
        .unwrap()
}

#[track_caller]
fn assert_refused(reply: &Value, kind: &str, words: &str) {
    assert_eq!(reply["error"]["kind"], kind, "{reply}");
    assert!(reply["error"].to_string().contains(words), "{reply}");
}
