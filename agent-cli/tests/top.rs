//! `top`, in a real terminal.
#![allow(missing_docs, clippy::unwrap_used)]

use std::process::Command;
use std::time::{Duration, Instant};

use fixtures::{DEADLINE, Sandbox};
use serde_json::{Value, json};

fixtures::tests_in_tmux!(
    a_run_appears_with_its_activity_and_then_its_answer,
    cancel_asks_first_and_ends_only_the_selected_run,
    a_long_answer_scrolls_and_every_size_is_drawn,
    a_review_is_shown_as_findings,
    escape_sequences_of_a_child_never_reach_the_terminal,
    no_color_turns_colours_off,
    the_terminal_is_restored_and_runs_go_on_however_it_is_left,
);

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_depute"));
    sandbox.misbehaving_target("quick", ["line", "all done"]);
    sandbox.misbehaving_target("slow", ["line", "thinking hard", "hang"]);
    sandbox
}

fn depute(sandbox: &Sandbox, args: &[&str]) -> Value {
    let output = sandbox.depute().args(args).arg("--json").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn start(sandbox: &Sandbox, target: &str, task: &str) -> String {
    let run = depute(sandbox, &["start", "task", task, "--queue", "--target", target]);
    run["run_id"].as_str().unwrap().to_owned()
}

/// `top` in a tmux server of its own. When it ends, the shell says how it left the terminal.
struct Top<'a>(&'a Sandbox);

impl<'a> Top<'a> {
    fn open(sandbox: &'a Sandbox, variables: &str) -> Self {
        let dirs = std::env::var_os("PATH").unwrap();
        let tmux = std::env::split_paths(&dirs).map(|dir| dir.join("tmux")).find(|p| p.is_file());
        sandbox.link("tmux", tmux.expect("these tests need tmux: `apt install tmux`"));
        let script = format!(
            "echo earlier text; before=$(/bin/stty -g)
            {variables} sh -c 'echo $$ > pid; exec depute top'; echo \"exit $?\"
            test \"$before\" = \"$(/bin/stty -g)\" && echo modes restored; echo over; cat"
        );
        let top = Self(sandbox);
        top.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", &script]);
        top.sees("q quit");
        top
    }

    fn command(&self) -> Command {
        let mut tmux = self.0.command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.root().join("tmux"));
        tmux
    }

    fn tmux(&self, args: &[&str]) -> String {
        let output = self.command().args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn press(&self, key: &str) -> &Self {
        self.tmux(&["send-keys", key]);
        self
    }

    fn resize(&self, columns: u16, rows: u16) {
        self.tmux(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// tmux has no way to wait for what a pane shows, so this looks again and again.
    fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let began = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if holds(&screen) {
                return screen;
            }
            assert!(began.elapsed() < DEADLINE, "never saw {what}:\n{screen}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn sees(&self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }
}

impl Drop for Top<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

fn a_run_appears_with_its_activity_and_then_its_answer() {
    let sandbox = sandbox();
    let fifo = sandbox.fifo("go");
    sandbox.misbehaving_target("t", ["line", "reading", "wait-fifo", fifo.arg(), "line", "found"]);
    let top = Top::open(&sandbox, "");
    top.sees("No runs yet");
    start(&sandbox, "t", "Find the bug");
    for text in ["slots 1/4", "starts 1/1000 in 60s", "Find the bug", "Activity", "reading"] {
        top.sees(text);
    }
    fifo.release();
    for text in ["completed", "Answer", "found", "slots 0/4"] {
        top.sees(text);
    }
    top.press("Tab").sees("directory");
}

fn cancel_asks_first_and_ends_only_the_selected_run() {
    let sandbox = sandbox();
    sandbox.config("limits.max_active = 2");
    let [first, second, _] = ["one", "two", "three"].map(|task| start(&sandbox, "slow", task));
    let top = Top::open(&sandbox, "");
    top.sees("slots 2/2  queue 1/64");
    top.press("c").sees(&format!("Cancel {first}?"));
    top.press("n").press("Down").press("c").sees(&format!("Cancel {second}?"));
    top.press("y").sees("was cancelled");
    top.sees("slots 2/2  queue 0/64");
    assert_eq!(depute(&sandbox, &["status", &first])["state"], "running");
    assert_eq!(depute(&sandbox, &["status", &second])["state"], "cancelled");
    top.press("c").sees("has ended already");
}

fn a_long_answer_scrolls_and_every_size_is_drawn() {
    let sandbox = sandbox();
    sandbox.custom_target("count", ["seq", "-f", "line %g.", "200"]);
    depute(&sandbox, &["run", "task", "Count", "--target", "count"]);
    let top = Top::open(&sandbox, "");
    top.sees("1-19 of 200");
    top.press("PageDown").sees("line 37.");
    top.press("End").sees("line 200.");
    top.press("Home").sees("line 1.");
    top.resize(160, 50);
    top.sees("TOKENS");
    top.sees("1-45 of 200");
    top.resize(30, 5);
    top.until("a list alone", |screen| screen.contains("completed") && !screen.contains("line"));
    top.resize(2, 1);
    top.until("one cut line", |screen| ["de", "q"].contains(&screen.trim()));
    top.resize(80, 24);
    top.until("the keys", |screen| screen.lines().nth(23).is_some_and(|l| l.contains("q quit")));
}

fn a_review_is_shown_as_findings() {
    let sandbox = sandbox();
    let review = json!({
        "overall_correctness": "incorrect", "explanation": "One bug.", "confidence": 1,
        "findings": [{
            "title": "Off by one", "body": "Add 1.", "priority": 1, "confidence": 1,
            "file_path": "pager.py", "line_start": 15, "line_end": 15,
        }],
    });
    sandbox.misbehaving_target("critic", ["print", &review.to_string()]);
    depute(&sandbox, &["run", "reviewer", "Look", "--target", "critic"]);
    Top::open(&sandbox, "").sees("[P1] pager.py:15  Off by one");
}

fn escape_sequences_of_a_child_never_reach_the_terminal() {
    let sandbox = sandbox();
    let (fifo, noise) = (sandbox.fifo("go"), "a\x1b]2;taken\x07\x1b[2J\x1b[?1049l\x1b[41mz");
    sandbox.misbehaving_target("noisy", ["line", noise, "wait-fifo", fifo.arg()]);
    let top = Top::open(&sandbox, "");
    start(&sandbox, "noisy", noise);
    for page in ["Activity", "Answer"] {
        top.until(page, |screen| screen.contains(page) && screen.matches("]2;taken").count() == 2);
        let state = top.tmux(&["display", "-p", "#{alternate_on} #{pane_title}"]);
        assert!(state.starts_with('1') && !state.contains("taken"), "{state}");
        assert!(!top.tmux(&["capture-pane", "-p", "-e"]).contains("\x1b[41m"));
        if page == "Activity" {
            fifo.release();
        }
    }
}

fn no_color_turns_colours_off() {
    for (variables, is_coloured) in [("", true), ("NO_COLOR=1", false)] {
        let sandbox = sandbox();
        start(&sandbox, "slow", "Think");
        let top = Top::open(&sandbox, variables);
        top.sees("running");
        let screen = top.tmux(&["capture-pane", "-p", "-e"]).replace("\x1b[39m", "");
        assert_eq!(screen.contains("\x1b[3"), is_coloured, "{screen:?}");
    }
}

fn the_terminal_is_restored_and_runs_go_on_however_it_is_left() {
    for way in ["q", "C-c", "TERM"] {
        let sandbox = sandbox();
        let run = start(&sandbox, "slow", "Think");
        let top = Top::open(&sandbox, "");
        if way == "TERM" {
            let kill = sandbox.command("sh").args(["-c", "kill -TERM $(cat pid)"]).status();
            assert!(kill.unwrap().success());
        } else {
            top.press(way);
        }
        assert_eq!(top.sees("over").trim(), "earlier text\nexit 0\nmodes restored\nover");
        assert_eq!(top.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
        assert_eq!(depute(&sandbox, &["status", &run])["state"], "running");
    }
}

#[test]
fn a_snapshot_finds_a_long_run_behind_many_finished_ones() {
    let sandbox = sandbox();
    let long = start(&sandbox, "slow", "Think");
    let batch = json!({ "agent": "task", "target": "quick", "tasks": vec!["Go"; 70] });
    sandbox.write("batch.json", batch.to_string());
    depute(&sandbox, &["batch", "batch.json"]);
    let snapshot = depute(&sandbox, &["top"]);
    assert_eq!(snapshot["active"], 1);
    assert_eq!(snapshot["limits"]["max_active"], 4);
    assert_eq!(snapshot["runs"][0]["run_id"], long);
    assert_eq!(snapshot["runs"].as_array().unwrap().len(), 51);
}

#[test]
fn without_a_terminal_it_points_to_runs() {
    let output = sandbox().depute().arg("top").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("depute runs"));
}
