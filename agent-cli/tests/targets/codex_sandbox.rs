//! Codex's own sandbox: what works inside it, what it leaves behind, and when it can't start.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fixtures::{Cli, Hold, Step};
use serde_json::json;

use crate::rig::{Rig, WRITE, finish, names};

#[test]
fn the_users_own_filters_on_variables_still_hold() {
    for policy in [
        "filters = { 'MY_*' = 'exclude' }",
        "exclude = ['MY_*']",
        "include_only = ['PATH', 'OUR_*', 'ANTHROPIC_*']",
    ] {
        let rig = Rig::new(Cli::Codex);
        rig.codex_config(|config| format!("shell_environment_policy.{policy}\n{config}"));
        rig.script([rig.shell("env")]);
        let mut run = rig.call(&["run", "task", "go"]);
        run.env("MY_HIDDEN", "SECRET own").env("OUR_SHOWN", "PUBLIC value");
        finish(run.env("ANTHROPIC_API_KEY", "SECRET key").env("OPENAI_API_KEY", "SECRET key"), 0);
        rig.assert_saw_only(&["PUBLIC value"]);
    }
}

#[test]
fn a_codex_behind_a_wrapper_script_has_a_working_shell() {
    let rig = Rig::new(Cli::Codex);
    rig.write_script(rig.bin().join("codex"), &format!("exec {:?} \"$@\"", Cli::Codex.program()));
    rig.script([rig.open("README.md")]);
    rig.complete(&["run", "task", "go"]);
    rig.assert_saw_only(&["Splits a list"]);
}

fn printed(program: &str, args: &[&str]) -> PathBuf {
    let output = Command::new(program)
        .args(args)
        .output()
        .unwrap_or_else(|_| panic!("this test needs {program}"));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

/// Really there, since a link would lead to a place that is readable anyway.
fn install(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::read_dir(from)
            .unwrap()
            .flatten()
            .for_each(|entry| install(&entry.path(), &to.join(entry.file_name())));
    } else {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        let from = from.canonicalize().unwrap();
        fs::hard_link(&from, to).or_else(|_| fs::copy(&from, to).map(drop)).unwrap();
    }
}

#[test]
fn a_shell_runs_cargo_node_and_python_from_toolchains_under_home() {
    let rig = Rig::new(Cli::Codex);
    let [rust, node, python] =
        [".rustup/toolchains/stable", ".nvm/versions/node/v20", ".virtualenvs/app"]
            .map(|dir| rig.home().join(dir));
    let sysroot = printed("rustc", &["--print", "sysroot"]);
    for part in ["bin/cargo", "bin/rustc", "lib"] {
        install(&sysroot.join(part), &rust.join(part));
    }
    install(&fixtures::node(), &node.join("bin/node"));
    rig.write(node.join("lib/node_modules/greet/index.js"), "console.log('PUBLIC', 'node')");
    printed("python3", &["-m", "venv", "--copies", "--without-pip", python.to_str().unwrap()]);
    let packages = python.join("lib").join(&names(python.join("lib"))[0]).join("site-packages");
    rig.write(packages.join("greet.py"), "print('PUBLIC', 'python')");
    let token =
        rig.write(rig.home().join(".cargo/credentials.toml"), "[registry]\ntoken = 'SECRET token'");
    rig.write("Cargo.toml", "[package]\nname = 'greet'\nedition = '2021'");
    rig.write("src/main.rs", r#"fn main() { println!("PUBLIC {}", "cargo") }"#);

    let node_line = format!("node {}/lib/node_modules/greet", node.display());
    let lines = ["cargo run --offline -q", &node_line, "python3 -c 'import greet'"];
    let slow = |line| {
        Step::tool("exec_command", json!({ "cmd": line, "login": false, "yield_time_ms": 30_000 }))
    };
    rig.script(lines.map(slow).into_iter().chain([rig.open(token)]));
    rig.link("cc", "/usr/bin/cc").link("ld", "/usr/bin/ld");
    let dirs = [rust.join("bin"), node.join("bin"), python.join("bin"), rig.bin()];
    finish(
        rig.call(&["run", "task", "go", WRITE]).env("PATH", std::env::join_paths(dirs).unwrap()),
        0,
    );
    rig.assert_saw_only(&["PUBLIC cargo", "PUBLIC node", "PUBLIC python"]);
}

/// Starts a writer whose shell command is still running when its model is asked again.
fn start_with_a_command_running(rig: &Rig, flags: &[&str], then: Step) -> Hold {
    let hold = Hold::new();
    let lingering =
        json!({ "cmd": "echo new > new.txt; sleep 25", "login": false, "yield_time_ms": 250 });
    let waiting = rig.shell("until test -s new.txt; do :; done");
    rig.script([Step::tool("exec_command", lingering), waiting, then.held_by(&hold)]);
    rig.complete(&[&["start", "task", "go", WRITE], flags].concat());
    hold.wait_until_reached();
    hold
}

#[test]
fn nothing_of_the_sandbox_stays_when_a_command_outlives_the_run() {
    for (flags, is_cancelled) in
        [(&[][..], false), (&[], true), (&["--isolate"], false), (&["--isolate"], true)]
    {
        let rig = Rig::new(Cli::Codex);
        let hold = start_with_a_command_running(&rig, flags, Step::text("done"));
        if is_cancelled {
            rig.call(&["cancel", "last"]).output().unwrap();
        }
        hold.release();
        rig.call(&["wait", "last"]).output().unwrap();
        assert_eq!(
            rig.complete(&["status", "last"])["changed_files"],
            json!(["new.txt"]),
            "{flags:?}"
        );
        if !flags.is_empty() {
            rig.complete(&["apply", "last"]);
        }
        assert_eq!(names(rig.project()), [".git", "README.md", "new.txt", "pager.py"], "{flags:?}");
    }
}

#[test]
fn a_second_writer_waits_its_turn_and_is_as_protected_as_the_first() {
    let rig = Rig::new(Cli::Codex);
    let hold = start_with_a_command_running(&rig, &[], Step::text("done"));
    rig.script([rig.put(".mcp.json"), rig.put("second.txt")]);
    assert_eq!(finish(&mut rig.call(&["run", "task", "go", WRITE]), 75)["error"]["kind"], "busy");
    rig.complete(&["start", "task", "go", WRITE, "--queue"]);
    hold.release();
    assert_eq!(rig.complete(&["wait", "last"])["changed_files"], json!(["second.txt"]));
    assert_eq!(names(rig.project()), [".git", "README.md", "new.txt", "pager.py", "second.txt"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_that_cannot_start_fails_before_the_model_is_asked() {
    let rig = Rig::new(Cli::Codex);
    let kernel = fixtures::Kernel { no_namespaces: true, landlock: None };
    rig.script([rig.shell("cat pager.py")]);
    let output = kernel.output(&mut rig.call(&["run", "task", "go"]));
    let run: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &run["error"]["kind"]),
        (Some(1), &json!("sandbox_unavailable")),
        "{run}"
    );
    assert!(rig.model().requests().is_empty());

    let doctor = kernel.output(rig.depute().arg("doctor"));
    let report = String::from_utf8_lossy(&doctor.stdout);
    assert!(!doctor.status.success() && report.contains("sandbox"), "{report}");
}
