use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::{json, sandbox};

const HOSTILE: &str = "a\u{1b}]0;title\u{7}\u{1b}[2Jb\u{9b}31mc\u{202e}d\r";

/// All that a terminal receives from both streams.
fn on_a_terminal(sandbox: &fixtures::Sandbox, args: &[&str], colour: bool) -> String {
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut command = sandbox.depute();
    command.env("TERM", "xterm").env("NO_COLOR", if colour { "" } else { "1" }).args(args);
    let mut child =
        command.stdout(terminal.slave.try_clone().unwrap()).stderr(terminal.slave).spawn().unwrap();
    drop(command);
    let mut received = Vec::new();
    // A terminal ends with an error, once its other side is closed.
    let _ = File::from(terminal.master).read_to_end(&mut received);
    child.wait().unwrap();
    String::from_utf8(received).unwrap().replace("\r\n", "\n")
}

#[test]
fn no_escape_sequence_of_a_child_or_a_prompt_reaches_the_terminal() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("echo", ["eprint", HOSTILE, "print", HOSTILE]);
    for args in [
        &["run", "task", HOSTILE][..],
        &["result", "last"],
        &["result", "last", "--json"],
        &["logs", "last"],
        &["status", "last"],
        &["runs"],
    ] {
        let shown = on_a_terminal(&sandbox, args, false);
        assert!(shown.contains("title"), "{args:?}: {shown:?}");
        assert!(
            !shown.contains(|c: char| c == '\u{202e}' || c.is_control() && c != '\n'),
            "{args:?}: {shown:?}"
        );
    }
    assert!(on_a_terminal(&sandbox, &["status", "absent"], true).starts_with("\u{1b}[1;31merror"));
    assert_eq!(
        sandbox.depute().args(["result", "last"]).output().unwrap().stdout,
        HOSTILE.as_bytes()
    );
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let sandbox = sandbox();
    json(&sandbox, &["run", "task", "go"]);
    for args in [
        &["result", "last"][..],
        &["agents", "list"],
        &["runs", "--json"],
        &["completions", "bash"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = sandbox.depute().args(args).stdout(writer).output().unwrap();
        assert!(
            closed.status.success() && !String::from_utf8_lossy(&closed.stderr).contains("error"),
            "{closed:?}"
        );
        // Only Linux has /dev/full. A limit on a file's size fails the write on any system.
        let mut limited = sandbox.command("sh");
        limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec depute \"$@\"", "sh"]).args(args);
        let file = File::create(sandbox.outside().join("full")).unwrap();
        let full = limited.stdout(file).stderr(Stdio::null()).status();
        assert_eq!(full.unwrap().code(), Some(1), "{args:?}");
    }
}

#[test]
fn without_depute_home_the_users_own_directories_are_used() {
    let sandbox = sandbox();
    sandbox.write(
        sandbox.home().join(".config/depute/config.toml"),
        sandbox.read(sandbox.config_path()),
    );
    let output = sandbox
        .depute()
        .env_remove("DEPUTE_HOME")
        .args(["run", "task", "go", "--json"])
        .output()
        .unwrap();
    let run: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        sandbox
            .home()
            .join(".local/state/depute/runs")
            .join(run["run_id"].as_str().unwrap())
            .is_dir()
    );
}

#[test]
fn runs_filters_by_state_agent_project_and_age() {
    let sandbox = sandbox();
    sandbox.misbehaving_target("broken", ["exit", "1"]);
    json(&sandbox, &["run", "task", "first"]);
    json(&sandbox, &["run", "plan", "second", "--target", "broken"]);
    json(&sandbox, &["run", "task", "third", "-C", sandbox.outside().to_str().unwrap()]);
    for (flags, titles) in [
        (&[][..], "third second first"),
        (&["-n", "1"], "third"),
        (&["--state", "failed,running"], "second"),
        (&["--agent", "task"], "third first"),
        (&["--project"], "second first"),
        (&["--since", "1h"], "third second first"),
        (&["--since", "0"], ""),
    ] {
        let (_, runs) = json(&sandbox, &[&["runs"], flags].concat());
        let listed: Vec<_> =
            runs.as_array().unwrap().iter().map(|run| run["title"].as_str().unwrap()).collect();
        assert_eq!(listed.join(" "), titles, "{flags:?}");
    }
}
