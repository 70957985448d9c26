//! `depute review`, with shell scripts on the panel.

#![allow(clippy::unwrap_used)]

mod changes;
mod follow_ups;
mod interfaces;
mod lifecycle;
mod rules;

use std::path::PathBuf;

use fixtures::Sandbox;
use serde_json::{Value, json};

const DEPUTE: &str = env!("CARGO_BIN_EXE_depute");
/// The faulty line of the sample repository.
const BUG: &str = "range(1, page_count(items, size))]";

/// The sample repository. Its default target `ok` finds nothing.
struct Project(Sandbox);

impl std::ops::Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Project {
    fn new() -> Self {
        let project = Self(Sandbox::new(DEPUTE));
        std::fs::create_dir(project.tasks_dir()).unwrap();
        project.sample_repo().config("default_target = 'ok'");
        project.member("ok", "", &[]);
        project
    }

    fn tasks_dir(&self) -> PathBuf {
        self.outside().join("tasks")
    }

    /// A target that saves its task as `$task`, runs `script` and reports `findings`. In a recheck
    /// it gives the verdict that [`Self::rechecks`] set, or confirms.
    fn member(&self, name: &str, script: &str, findings: &[Value]) -> &Self {
        let verdict = if findings.is_empty() { "correct" } else { "incorrect" };
        let answer = json!({ "overall_correctness": verdict, "explanation": "Read.", "confidence": 0.9, "findings": findings });
        let (answer, tasks) =
            (self.write(format!("../outside/{name}.json"), answer.to_string()), self.tasks_dir());
        let recheck = self.rechecks(&json!({ "verdict": "confirmed" }));
        let body = format!(
            "task={tasks:?}/$DEPUTE_RUN_ID; cat > $task\n\
             if grep -q '^Recheck these findings' $task; then exec cat {recheck:?}; fi\n{script}\ncat {answer:?}"
        );
        let program = self.write_script(self.outside().join(name), &body);
        self.custom_target(name, [program])
            .config(&format!("[targets.{name}]\nwritable = [{:?}]", self.outside()));
        self
    }

    fn rechecks(&self, verdict: &Value) -> PathBuf {
        let mut verdict = verdict.clone();
        (verdict["id"], verdict["reason"]) = (1.into(), "Looked.".into());
        self.write("../outside/recheck.json", json!({ "verdicts": [verdict] }).to_string())
    }

    /// The exit code and the JSON of a command line, whose words have no spaces.
    fn ask(&self, line: &str) -> (i32, Value) {
        let (code, out, err) = self.text(&format!("{line} --json"));
        (code, out.parse().unwrap_or_else(|_| panic!("{out}{err}")))
    }

    #[track_caller]
    fn expect(&self, code: i32, line: &str) -> Value {
        let (own, value) = self.ask(line);
        assert_eq!(own, code, "{value:#}");
        value
    }

    fn text(&self, line: &str) -> (i32, String, String) {
        let output = self.depute().args(line.split(' ')).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    /// What each run of a review was told.
    fn tasks(&self, review: &Value) -> Vec<String> {
        let runs = review["runs"].as_array().unwrap().iter();
        runs.map(|run| self.read(self.tasks_dir().join(run["run_id"].as_str().unwrap()))).collect()
    }

    /// Adds files that each fill most of a part.
    fn add_parts(&self, count: usize) {
        for part in 0..count {
            self.write(
                format!("src/big{part}.py"),
                (0..4000).map(|line| format!("value_{part}_{line} = {line}\n")).collect::<String>(),
            );
        }
    }
}

fn finding(title: &str, priority: u8, (path, line): (&str, u32), quote: &str) -> Value {
    json!({
        "title": title, "body": format!("About {title}."), "priority": priority, "confidence": 0.8,
        "file_path": path, "line_start": line, "line_end": line, "quote": quote,
    })
}

/// The sample's bug, at a wrong line.
fn the_bug() -> Value {
    finding("The last page is lost", 1, ("pager.py", 3), BUG)
}

fn skipped(review: &Value) -> Vec<String> {
    let all = review["coverage"]["skipped"].as_array().unwrap().iter();
    all.map(|one| {
        format!("{} ({})", one["path"].as_str().unwrap(), one["reason"].as_str().unwrap())
    })
    .collect()
}
