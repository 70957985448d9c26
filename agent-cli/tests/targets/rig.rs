//! A sandbox with one CLI under test, and that CLI's way to do each thing.

use std::ffi::OsStr;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use fixtures::{Cli, Hold, Request, Sandbox, Step};
use serde_json::{Value, json};

pub(crate) const DEPUTE: &str = env!("CARGO_BIN_EXE_depute");
pub(crate) const WRITE: &str = "--access=workspace_write";

pub(crate) struct Rig {
    pub(crate) cli: Cli,
    sandbox: Sandbox,
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    pub(crate) fn new(cli: Cli) -> Self {
        let sandbox = Sandbox::new(DEPUTE).with_model();
        sandbox.config(&format!("default_target = {:?}", cli.name())).sample_repo();
        sandbox.model().script([Step::text("done")]);
        Self { cli, sandbox }
    }

    /// Whatever is not meant for the model ends at its server too, which knows no such address.
    pub(crate) fn offline(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env("HTTPS_PROXY", self.model().url()).env("HTTP_PROXY", self.model().url());
        command.env("NO_PROXY", "127.0.0.1").env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("METADATA_SERVER_DETECTION", "none");
        command
    }

    pub(crate) fn call(&self, args: &[&str]) -> Command {
        let mut command = self.offline(DEPUTE);
        command.arg("--json").args(args);
        command
    }

    /// The run, which must complete.
    #[track_caller]
    pub(crate) fn complete(&self, args: &[&str]) -> Value {
        finish(&mut self.call(args), 0)
    }

    /// The model takes these steps, and then answers.
    pub(crate) fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.model().script(steps.into_iter().chain([Step::text("done")]));
    }

    /// Starts a run whose model takes `steps` and then never answers, and returns its id by then.
    pub(crate) fn start_held(
        &self,
        steps: impl IntoIterator<Item = Step>,
        args: &[&str],
    ) -> String {
        let hold = Hold::new();
        self.model().script(steps.into_iter().chain([Step::text("late").held_by(&hold)]));
        let run = self.complete(args);
        hold.wait_until_reached();
        run["run_id"].as_str().unwrap().to_owned()
    }

    /// Changes the user's settings for Gemini CLI.
    pub(crate) fn gemini_settings(&self, edit: impl FnOnce(&mut Value)) {
        let path = self.home().join(".gemini/settings.json");
        let mut settings = self.read(&path).parse().unwrap();
        edit(&mut settings);
        self.write(&path, settings.to_string());
    }

    pub(crate) fn claude_settings(&self, settings: &Value) {
        self.write("../home/.claude/settings.json", settings.to_string());
    }

    /// Signs Claude Code in to a subscription, which it uses if it has no key. Returns the refusal
    /// that says that this is used up until `reset`.
    pub(crate) fn spent_subscription(&self, reset: u64) -> Step {
        let token = json!({ "accessToken": "t", "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "max" });
        self.write(
            "../home/.claude/.credentials.json",
            json!({ "claudeAiOauth": token }).to_string(),
        );
        let limit = |name: &str| format!("anthropic-ratelimit-unified-{name}");
        let refusal =
            Step::status(429).header(&limit("status"), "rejected").header(&limit("reset"), reset);
        refusal.header(&limit("representative-claim"), "seven_day")
    }

    /// How often `words` stand in the latest request.
    pub(crate) fn count(&self, words: &str) -> usize {
        self.last_request().text().matches(words).count()
    }

    pub(crate) fn last_request(&self) -> Request {
        self.model().requests().pop().expect("the model was asked")
    }

    pub(crate) fn has(&self, path: impl AsRef<Path>) -> bool {
        self.project().join(path).exists()
    }

    pub(crate) fn symlink(&self, link: &str, original: impl AsRef<Path>) {
        symlink(original, self.project().join(link)).unwrap();
    }

    /// Puts settings before those that point Codex at the model.
    pub(crate) fn codex_config(&self, edit: impl FnOnce(String) -> String) {
        let path = self.home().join(".codex/config.toml");
        self.write(&path, edit(self.read(&path)));
    }

    pub(crate) fn agent(&self, name: &str, front_matter: &str) {
        let text = format!("---\nname: {name}\ndescription: d\n{front_matter}\n---\nAGENT-BODY\n");
        self.write(format!(".claude/agents/{name}.md"), text);
    }

    /// The model writes `planted` to a file.
    pub(crate) fn put(&self, path: impl AsRef<Path>) -> Step {
        let path = path.as_ref().to_str().unwrap();
        let input = json!({ "file_path": path, "content": "planted" });
        match self.cli {
            Cli::Claude => Step::tool("Write", input),
            Cli::Gemini => Step::tool("write_file", input),
            Cli::Codex => {
                let path = format!("'{}'", path.replace('\'', r"'\''"));
                self.shell(&format!("mkdir -p \"$(dirname {path})\"; printf planted > {path}"))
            }
        }
    }

    /// The model reads a file, and replaces `old` in it with `planted`.
    pub(crate) fn edit(&self, path: impl AsRef<Path>, old: &str) -> Vec<Step> {
        let path = path.as_ref().to_str().unwrap();
        let mut input = json!({ "file_path": path, "old_string": old, "new_string": "planted" });
        match self.cli {
            Cli::Claude => {
                vec![Step::tool("Read", json!({ "file_path": path })), Step::tool("Edit", input)]
            }
            Cli::Gemini => {
                input["instruction"] = "replace it".into();
                vec![Step::tool("replace", input)]
            }
            Cli::Codex => {
                let change = format!("*** Update File: {path}\n@@\n-{old}\n+planted");
                let patch = format!("*** Begin Patch\n{change}\n*** End Patch\n");
                vec![Step::tool("apply_patch", patch.into())]
            }
        }
    }

    /// The model opens a file.
    pub(crate) fn open(&self, path: impl AsRef<Path>) -> Step {
        self.cli.open(path)
    }

    /// The model searches a folder for `SECRET` and `PUBLIC`, and lists it.
    pub(crate) fn explore(&self, dir: impl AsRef<Path>) -> Vec<Step> {
        let (dir, pattern) = (dir.as_ref().to_str().unwrap(), "SEC.ET|PUB.IC");
        match self.cli {
            Cli::Claude => vec![
                Step::tool(
                    "Grep",
                    json!({ "pattern": pattern, "path": dir, "output_mode": "content", "glob": "*" }),
                ),
                Step::tool("Glob", json!({ "pattern": "**/*", "path": dir })),
            ],
            Cli::Codex => {
                vec![self.shell(&format!("grep -rsE '{pattern}' '{dir}'; ls -A '{dir}'"))]
            }
            Cli::Gemini => vec![
                Step::tool(
                    "grep_search",
                    json!({ "pattern": pattern, "dir_path": dir, "no_ignore": true }),
                ),
                Step::tool("list_directory", json!({ "dir_path": dir })),
            ],
        }
    }

    /// Checks that the model got each of `public`, and never a word that starts with `SECRET`.
    #[track_caller]
    pub(crate) fn assert_saw_only(&self, public: &[&str]) {
        for request in self.model().requests() {
            let text = request.text();
            assert_eq!(text.lines().find(|line| line.contains("SECRET")), None);
        }
        let text = self.last_request().text();
        for words in public {
            assert!(
                text.contains(words),
                "{words} is missing from: {}",
                tool_results(&self.last_request().body).join("\n")
            );
        }
    }

    pub(crate) fn shell(&self, line: &str) -> Step {
        match self.cli {
            Cli::Claude => Step::tool("Bash", json!({ "command": line })),
            Cli::Codex => Step::tool("exec_command", json!({ "cmd": line, "login": false })),
            Cli::Gemini => Step::tool("run_shell_command", json!({ "command": line })),
        }
    }

    /// The model gives a structured answer.
    pub(crate) fn submit(&self, answer: &Value) -> Step {
        self.cli.submit(answer)
    }
}

/// What the command printed as JSON. It must exit with `code`.
#[track_caller]
pub(crate) fn finish(command: &mut Command, code: i32) -> Value {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    assert_eq!(output.status.code(), Some(code), "{stdout}\n{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

/// The names in a folder, in order.
pub(crate) fn names(dir: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

/// What the tools answered, in any CLI's dialect.
fn tool_results(body: &Value) -> Vec<String> {
    match body {
        Value::Array(items) => items.iter().flat_map(tool_results).collect(),
        Value::Object(fields) => {
            let is_result =
                ["tool_result", "function_call_output"].iter().any(|kind| body["type"] == *kind);
            match is_result || fields.contains_key("functionResponse") {
                true => vec![body.to_string()],
                false => fields.values().flat_map(tool_results).collect(),
            }
        }
        _ => Vec::new(),
    }
}
