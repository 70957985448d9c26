//! Checks, the shell, a project's setup and `exec`, with and without namespaces.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod confinement;
mod dependencies;
mod interruptions;
mod messages;
mod rounds;
mod shell;

use fixtures::{Kernel, Sandbox};
use serde_json::{Value, json};

const DEPUTE: &str = env!("CARGO_BIN_EXE_depute");
const WRITE: &str = "--access=workspace_write";
/// Runs the line of its task that begins with `DO `, and saves that task as `$task`.
const OBEY: &str =
    r#"task=$(cat); eval "$(printf '%s\n' "$task" | sed -n 's/^DO //p')"; echo done"#;

/// The sample repository, with a target that obeys, on some kernel.
struct Project {
    sandbox: Sandbox,
    kernel: Kernel,
}

impl std::ops::Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Project {
    fn on(kernel: Kernel) -> Self {
        let sandbox = Sandbox::new(DEPUTE);
        let obey = sandbox.write_script(sandbox.root().join("obey"), OBEY);
        sandbox.custom_target("script", [obey]).config("default_target = 'script'");
        sandbox.write("../outside/shell_client.cjs", include_str!("shell_client.cjs"));
        sandbox.write(".gitignore", "node_modules/\n.venv/\ndist/\n.env\n");
        sandbox.sample_repo().commit();
        Self { sandbox, kernel }
    }

    /// One with namespaces, and one without.
    fn both() -> [Self; 2] {
        [false, true].map(|no_namespaces| Self::on(Kernel { no_namespaces, ..Kernel::default() }))
    }

    fn output(&self, args: &[&str]) -> std::process::Output {
        self.kernel.output(self.depute().env("MADE_UP_TOKEN", "SECRET").args(args))
    }

    /// The exit code, and both streams together.
    fn text(&self, args: &[&str]) -> (i32, String) {
        let output = self.output(args);
        (
            output.status.code().unwrap(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        )
    }

    /// The JSON of a command that must exit with `code`.
    #[track_caller]
    fn expect(&self, code: i32, args: &[&str]) -> Value {
        let output = self.output(&[&["--json"], args].concat());
        assert_eq!(output.status.code(), Some(code), "{:?}: {output:?}", self.kernel);
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// A writer that runs `script`.
    #[track_caller]
    fn write_with(&self, code: i32, script: &str, flags: &[&str]) -> Value {
        self.expect(code, &[&["run", "task", &format!("DO {script}"), WRITE], flags].concat())
    }

    /// The script that calls the tool `shell` with each of `calls`, which is a line or its arguments.
    fn calling(&self, calls: &[Value]) -> String {
        let quoted = |call: &Value| {
            let call = if call.is_string() { &json!({ "command": call }) } else { call };
            format!(" '{}'", call.to_string().replace('\'', r"'\''"))
        };
        format!(
            "node {:?}{}",
            self.outside().join("shell_client.cjs"),
            calls.iter().map(quoted).collect::<String>()
        )
    }

    #[track_caller]
    fn assert_no_process_is_left(&self) {
        let is_a_command = |pid: &u32| {
            std::fs::read_to_string(format!("/proc/{pid}/comm"))
                .is_ok_and(|name| name != "depute-guard\n" && name != "depute-super\n")
        };
        assert_eq!(self.processes().into_iter().find(is_a_command), None, "{:?}", self.kernel);
    }
}

fn codes(run: &Value) -> Value {
    run["checks"].as_array().unwrap().iter().map(|check| check["exit_code"].clone()).collect()
}

#[track_caller]
fn assert_holds(text: impl ToString, wanted: &[&str]) {
    let text = text.to_string();
    wanted
        .iter()
        .for_each(|words| assert!(text.contains(words), "{words:?} is missing from: {text}"));
}
