//! A sandbox whose targets run the last line of their task as a shell script.

use std::path::PathBuf;
use std::process::{Child, Stdio};

use fixtures::{Fifo, Sandbox, misbehave, wait_for_exit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

pub(crate) const DEPUTE: &str = env!("CARGO_BIN_EXE_depute");
pub(crate) const WRITE: &str = "--access=workspace_write";
pub(crate) const ISOLATED: &[&str] = &[WRITE, "--isolate"];
const OBEY: &str = "while read -r l || [ -n \"$l\" ]; do last=$l; done; eval \"$last\"";

pub(crate) struct Scene(Sandbox);

impl std::ops::Deref for Scene {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

/// A background run whose child waits on `fifo`, and then answers "done".
pub(crate) struct Held {
    pub(crate) id: String,
    pub(crate) fifo: Fifo,
    pub(crate) guard: u32,
    pub(crate) supervisor: u32,
}

impl Scene {
    /// The default target is a custom one. What `claude` prints is read as Claude Code's stream.
    pub(crate) fn new() -> Self {
        let sandbox = Sandbox::new(DEPUTE);
        let obey = sandbox.write_script(sandbox.root().join("obey"), OBEY);
        sandbox.link("misbehave", misbehave()).custom_target("script", [&obey]);
        sandbox.config(&format!("default_target = 'script'\n[targets.claude]\nprogram = {obey:?}"));
        Self(sandbox)
    }

    /// In a repository that has committed `a.txt`, with the lines 1 to 9.
    pub(crate) fn in_repository() -> Self {
        let scene = Self::new();
        scene.write("a.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
        scene.sample_repo().commit();
        scene
    }

    /// A writer that runs `script` and must complete.
    #[track_caller]
    pub(crate) fn writer(&self, script: &str, flags: &[&str]) -> Value {
        let (code, run) = self.run(&format!("{script}; echo done"), flags);
        assert_eq!(code, 0, "{run}");
        run
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, args: &[&str]) -> Value {
        let (code, value) = self.ask(args);
        assert_eq!(code, 0, "{value}");
        value
    }

    #[track_caller]
    pub(crate) fn diff(&self, id: &str) -> String {
        let output = self.depute().args(["diff", id]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.project().join(path).symlink_metadata().is_ok()
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Child {
        self.depute().args(args).arg("--json").stdout(Stdio::piped()).spawn().unwrap()
    }

    /// The exit code and the JSON of a command.
    pub(crate) fn ask(&self, args: &[&str]) -> (i32, Value) {
        reply(self.spawn(args))
    }

    pub(crate) fn list(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.ask(args).1).unwrap()
    }

    pub(crate) fn run(&self, script: &str, flags: &[&str]) -> (i32, Value) {
        self.ask(&[&["run", "task", script], flags].concat())
    }

    pub(crate) fn start(&self, script: &str, flags: &[&str]) -> String {
        let (code, run) = self.ask(&[&["start", "task", script], flags].concat());
        assert_eq!(code, 0, "{run}");
        text(&run["run_id"])
    }

    /// The id of a background run that has completed.
    pub(crate) fn finished(&self) -> String {
        let id = self.start("printf done", &[]);
        assert_eq!(self.wait(&id).0, 0);
        id
    }

    pub(crate) fn wait(&self, id: &str) -> (i32, Value) {
        self.ask(&["wait", id, "--timeout", "120"])
    }

    /// Returns once the child has performed `actions` of `misbehave`.
    pub(crate) fn hold(&self, name: &str, actions: &str, flags: &[&str]) -> Held {
        let fifo = self.fifo(name);
        let script = format!("exec misbehave {actions} wait-fifo {} print done", fifo.arg());
        let id = self.start(&script, flags);
        fifo.wait_until_reached();
        let [guard, supervisor] = self.owners(&id);
        Held { id, fifo, guard, supervisor }
    }

    pub(crate) fn owners(&self, id: &str) -> [u32; 2] {
        let record: Value = self.read(self.file(id, "start.json")).parse().unwrap();
        [0, 1].map(|n| record["body"]["owners"][n]["pid"].as_u64().unwrap() as u32)
    }

    pub(crate) fn file(&self, id: &str, name: &str) -> PathBuf {
        self.state().join("runs").join(id).join(name)
    }

    /// Changes a JSON file of the state.
    pub(crate) fn edit(&self, path: &std::path::Path, change: impl FnOnce(&mut Value)) {
        let mut value = self.read(path).parse().unwrap();
        change(&mut value);
        self.write(path, value.to_string());
    }

    /// Blocks until no process of the sandbox is left.
    pub(crate) fn settle(&self) {
        while let Some(&pid) = self.processes().first() {
            wait_for_exit(pid);
        }
    }
}

impl Held {
    /// The guard is stopped first, so that it has no moment in which to take over.
    pub(crate) fn kill_both_owners(&self) {
        signal(self.guard, Signal::SIGSTOP);
        for pid in [self.supervisor, self.guard] {
            signal(pid, Signal::SIGKILL);
            wait_for_exit(pid);
        }
    }
}

pub(crate) fn reply(command: Child) -> (i32, Value) {
    let output = command.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

/// The exit code, and the kind of error or else the state.
pub(crate) fn verdict((code, value): &(i32, Value)) -> (i32, &str) {
    (*code, value["error"]["kind"].as_str().or(value["state"].as_str()).unwrap())
}

pub(crate) fn message((_, value): &(i32, Value)) -> &str {
    value["error"]["message"].as_str().unwrap()
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

pub(crate) fn ids(list: &[Value]) -> Vec<String> {
    list.iter().map(|entry| text(&entry["run_id"])).collect()
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid as i32), signal).unwrap();
}
