//! The commands as a person at a shell meets them: exit code, standard output and standard error.

#![allow(clippy::unwrap_used)]

/// Snapshots a command, with what differs from run to run masked.
macro_rules! assert_depute {
    ($sandbox:expr, [$($arg:expr),* $(,)?], @$snapshot:literal) => {
        let root = $sandbox.root().to_str().unwrap().replace('.', r"\.");
        let masks = vec![(root.as_str(), "[ROOT]"), (r"\b[0-9a-f]{12}\b", "[ID]"), (r"\b\d+\.\ds\b", "[T]")];
        insta::with_settings!({ filters => masks }, {
            insta_cmd::assert_cmd_snapshot!($sandbox.depute().args([$($arg),*]), @$snapshot)
        });
    };
}

mod agents;
mod doctor;
mod filters;
mod gate;
mod isolation;
mod needs;
mod refusals;
mod review;
mod slips;
mod terminal;

use fixtures::Sandbox;
use serde_json::Value;

/// With the default target `echo`, whose answer is all that it was told.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_depute"));
    sandbox.misbehaving_target("echo", ["echo"]).config("default_target = 'echo'");
    sandbox
}

/// The exit code, and what was printed with `--json`.
fn json(sandbox: &Sandbox, args: &[&str]) -> (i32, Value) {
    let output = sandbox.depute().arg("--json").args(args).output().unwrap();
    let printed = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (output.status.code().unwrap(), printed)
}

/// What the target `echo` was told.
fn told(sandbox: &Sandbox, args: &[&str]) -> String {
    let (_, run) = json(sandbox, args);
    run["result"].as_str().unwrap_or_else(|| panic!("{run}")).to_owned()
}
