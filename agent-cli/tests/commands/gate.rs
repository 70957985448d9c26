//! A gate passes only a change that was read. Its reviewer here approves whatever it is sent.

use std::fs;
use std::ops::Deref;

use fixtures::Sandbox;
use serde_json::{Value, json};

use crate::{json, sandbox};

pub(crate) struct Gate(Sandbox);

impl Deref for Gate {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

fn approval() -> Value {
    json!({ "overall_correctness": "correct", "explanation": "Fine.", "confidence": 0.9, "findings": [] })
}

impl Gate {
    /// On the branch `feature`, which has nothing that `main` lacks.
    pub(crate) fn new() -> Self {
        let gate = Self(sandbox());
        gate.write("pay.py", "charge(1)\n");
        gate.sample_repo().commit().git(["switch", "--quiet", "--create", "feature"]);
        gate.config(&format!("targets.echo.writable = [{:?}]", gate.outside()));
        gate.answer(&approval());
        gate
    }

    /// The reviewer notes what it is told, and the `pay.py` that it finds.
    fn answer(&self, answer: &Value) {
        let script = r#"{ cat; printf 'on disk: '; cat pay.py; } > "$0/told"; printf %s "$1""#;
        self.custom_target(
            "echo",
            ["sh", "-c", script, self.outside().to_str().unwrap(), &answer.to_string()],
        );
    }

    pub(crate) fn review(&self, flags: &[&str]) -> (i32, Value) {
        let _ = fs::remove_file(self.outside().join("told"));
        let diff =
            if flags.iter().any(|flag| flag.starts_with("--diff")) { &[][..] } else { &["--diff"] };
        json(self, &[&["run", "bundled:reviewer"], diff, flags].concat())
    }

    /// What the reviewer was told under a gate, which must pass.
    #[track_caller]
    pub(crate) fn passed(&self, flags: &[&str]) -> String {
        let (code, run) = self.review(&[&["--fail-on=1"], flags].concat());
        assert_eq!((code, &run["state"]), (0, &json!("completed")), "{run}");
        self.read(self.outside().join("told"))
    }

    /// The gate must refuse before any reviewer runs, in these words.
    #[track_caller]
    pub(crate) fn assert_closed(&self, flags: &[&str], words: &[&str]) {
        let (code, refusal) = self.review(&[&["--fail-on=1"], flags].concat());
        assert!(
            code == 4 && words.iter().all(|word| refusal.to_string().contains(word)),
            "{code}: {refusal}"
        );
        assert!(!self.outside().join("told").exists());
    }

    pub(crate) fn commit_file(&self, path: &str, content: impl AsRef<[u8]>) {
        self.write(path, content);
        self.commit();
    }

    fn clone_to(&self, dir: &str, flags: &[&str]) {
        let url = format!("file://{}", self.project().display());
        self.git([&["clone", "--quiet"], flags, &[&url, dir]].concat());
    }
}

#[test]
fn a_clone_that_lacks_the_base_says_how_to_fetch_it() {
    let gate = Gate::new();
    gate.commit_file("pay.py", "charge(2)\n");
    gate.clone_to("../shallow", &["--depth=1", "--branch=feature"]);
    gate.clone_to("../single", &["--single-branch", "--branch=feature"]);
    gate.clone_to("../tips", &["--depth=1", "--no-single-branch", "--branch=feature"]);
    gate.clone_to("../of-a-checkout", &[]);
    assert!(gate.passed(&["-C", "../of-a-checkout"]).contains("+charge(2)"));
    gate.git(["switch", "--quiet", "main"]);
    gate.clone_to("../whole", &["--branch=feature"]);
    for dir in ["../shallow", "../single"] {
        gate.assert_closed(&["-C", dir], &["git fetch"]);
        assert_eq!(gate.review(&["-C", dir]).0, 4);
    }
    gate.assert_closed(&["-C", "../tips"], &["git fetch"]);
    assert!(gate.passed(&["-C", "../whole"]).contains("+charge(2)"));

    gate.git(["-C", "../whole", "switch", "--quiet", "--detach"]);
    assert!(gate.passed(&["-C", "../whole"]).contains("+charge(2)"));
}

#[test]
fn no_attribute_or_setting_keeps_code_from_the_reviewer() {
    for attributes in
        ["*.py -diff", "* binary", "*.py diff=none", "*.py export-ignore linguist-generated"]
    {
        let gate = Gate::new();
        gate.git(["config", "diff.none.binary", "true"]);
        gate.git(["config", "core.bigFileThreshold", "1"]);
        gate.write(".gitattributes", attributes);
        gate.commit_file("pay.py", "charge(2)\n");
        assert!(gate.passed(&[]).contains("+charge(2)"), "{attributes}");
    }
}

#[test]
fn code_that_passes_for_binary_is_read_or_closes_the_gate() {
    let gate = Gate::new();
    gate.commit_file("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    gate.commit_file("pay.py", "charge(2)\n");
    assert!(gate.passed(&[]).contains("logo.png"));

    gate.commit_file("pay.py", "charge(2) # \0\n");
    let (code, run) = gate.review(&["--fail-on=1"]);
    assert!(code == 4 || gate.read("../outside/told").contains("+charge(2)"), "{run}");
}

#[test]
fn a_commit_is_reviewed_though_the_index_is_told_to_overlook_its_file() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let gate = Gate::new();
        gate.commit_file("pay.py", "charge(2)\n");
        gate.git(["update-index", flag, "pay.py"]);
        gate.write("pay.py", "charge(1)\n");
        assert!(gate.passed(&[]).contains("+charge(2)"), "{flag}");
    }
}

#[test]
fn the_files_of_a_submodule_count_like_any_others() {
    let gate = Gate::new();
    gate.clone_to("../library", &[]);
    gate.git(["switch", "--quiet", "main"]);
    gate.git([
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "--quiet",
        "add",
        "../library",
        "lib",
    ]);
    gate.git(["config", "--file=.gitmodules", "submodule.lib.ignore", "all"]);
    gate.commit().git(["switch", "--quiet", "--force-create", "feature"]);
    gate.write("lib/pay.py", "charge(2)\n");
    assert!(gate.passed(&[]).contains("+++ b/lib/pay.py\n@@ -1 +1 @@\n-charge(1)\n+charge(2)"));

    gate.git(["-C", "lib", "commit", "--quiet", "--all", "--message=More"]);
    let commit = format!("160000,{},lib", gate.git(["-C", "lib", "rev-parse", "HEAD"]).trim());
    gate.git(["update-index", "--cacheinfo", &commit]);
    gate.git(["commit", "--quiet", "--message=Move the library"]);
    assert!(gate.passed(&[]).contains("+charge(2)"));

    gate.git(["switch", "--quiet", "main"]);
    gate.clone_to("../bare", &["--branch=feature"]);
    gate.assert_closed(&["-C", "../bare"], &["lib", "git submodule update"]);
}

#[test]
fn only_a_real_secret_is_withheld_and_it_closes_the_gate() {
    let gate = Gate::new();
    gate.write(".docker/entrypoint.sh", "exec serve\n");
    gate.write("credentials.py", "def load(): pass\n");
    let told = gate.passed(&[]);
    assert!(told.contains("+exec serve") && told.contains("+def load"), "{told}");

    let secrets = [".env", "a/.env.local", "id_rsa", ".npmrc", ".aws/credentials"];
    for name in secrets {
        gate.write(name, "token=hunter2\n");
    }
    gate.assert_closed(&[], &[&secrets[..], &[".gitignore"]].concat());
    let notes = gate.review(&[]).1["notes"].to_string();
    assert!(secrets.iter().all(|name| notes.contains(name)), "{notes}");
    assert!(!gate.read("../outside/told").contains("hunter2"));
}

#[test]
fn a_stray_file_does_not_stand_in_for_the_branch() {
    let gate = Gate::new();
    gate.commit_file("pay.py", "charge(2)\n");
    gate.write(".env", "token=hunter2\n");
    gate.review(&[]);
    assert!(gate.read("../outside/told").contains("+charge(2)"));
    fs::remove_file(gate.project().join(".env")).unwrap();

    gate.write(".DS_Store", b"\0\0\0\x01Bud1");
    gate.write("notes.txt", "stray\n");
    let told = gate.passed(&[]);
    assert!(told.contains("+charge(2)") && told.contains("+stray"), "{told}");
    let notes = gate.review(&[]).1["notes"].to_string();
    assert!(notes.contains("--diff=main"), "{notes}");
}

#[test]
fn a_commit_that_is_taken_back_only_on_disk_closes_the_gate() {
    let gate = Gate::new();
    gate.commit_file("pay.py", "charge(2)\n");
    gate.write("pay.py", "charge(1)\n");
    gate.assert_closed(&[], &["pay.py", "on disk as in the base"]);
}

#[test]
fn an_inner_repository_or_a_denied_file_closes_the_gate() {
    let gate = Gate::new();
    gate.clone_to("vendor", &[]);
    gate.write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(pay.py)"]}}"#);
    gate.write("pay.py", "charge(2)\n");
    gate.assert_closed(&[], &["vendor", "pay.py", "Read(pay.py)"]);
}

#[test]
fn the_reviewer_opens_the_files_of_the_revision_under_review() {
    let gate = Gate::new();
    gate.commit_file("pay.py", "charge(2)\n");
    gate.write("pay.py", "charge(3)\n");
    assert!(gate.passed(&["--diff=main...feature"]).ends_with("on disk: charge(2)\n"));

    gate.git(["switch", "--quiet", "--discard-changes", "main"]);
    assert!(gate.passed(&["--diff=main...feature"]).ends_with("on disk: charge(2)\n"));
    assert_eq!(gate.git(["status", "--short"]), "");
    assert_eq!(gate.git(["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_stale_local_base_brings_in_no_commit_of_others() {
    let gate = Gate::new();
    gate.git(["switch", "--quiet", "main"]);
    gate.clone_to("../mine", &[]);
    gate.commit_file("theirs.py", "theirs()\n");
    gate.git(["-C", "../mine", "fetch", "--quiet"]);
    gate.git(["-C", "../mine", "switch", "--quiet", "--create", "work", "origin/main"]);
    gate.write("../mine/pay.py", "charge(2)\n");
    gate.git(["-C", "../mine", "commit", "--quiet", "--all", "--message=Mine"]);
    for diff in ["--diff", "--diff=main", "--diff=main...work"] {
        let told = gate.passed(&["-C", "../mine", diff]);
        assert!(told.contains("+charge(2)") && !told.contains("theirs"), "{diff}: {told}");
    }
}

#[test]
fn an_answer_that_cannot_vouch_for_the_change_fails_the_gate() {
    let gate = Gate::new();
    gate.write("pay.py", "charge(2)\n");
    gate.write(
        "../outside/open.json",
        r#"{"type":"object","properties":{"findings":{"type":"array"}}}"#,
    );
    let finding = |priority: Value, confidence: f64| json!([{ "title": "t", "body": "b", "priority": priority, "confidence": confidence, "file_path": "pay.py", "line_start": 1, "line_end": 1 }]);
    for flaw in [
        json!({ "confidence": 0, "explanation": "I could not read the change." }),
        json!({ "confidence": 95 }),
        json!({ "unreviewed": ["pay.py"] }),
        json!({ "overall_correctness": "incorrect", "findings": finding(json!(5), 0.9) }),
        json!({ "overall_correctness": "incorrect", "findings": finding(json!(-1), 0.9) }),
        json!({ "findings": finding(json!(3), 80.0) }),
    ] {
        let mut answer = approval();
        answer.as_object_mut().unwrap().extend(flaw.as_object().unwrap().clone());
        gate.answer(&answer);
        // With the bundled schema, and with one that has no ranges.
        for flags in [&["--fail-on=2"][..], &["--fail-on=2", "--schema=../outside/open.json"]] {
            let (code, run) = gate.review(flags);
            assert_eq!(code, 1, "{flaw}: {run}");
            assert_eq!(json(&gate, &["wait", "last"]).0, 1);
        }
    }
}

#[test]
fn a_writer_does_not_start_on_the_empty_output_of_a_failed_run() {
    let gate = Gate::new();
    gate.misbehaving_target("fails", ["exit", "1"]);
    let line = "depute run plan go -t fails | depute run task 'implement it' --attach - --access workspace_write";
    let output = gate.command("sh").args(["-c", line]).output().unwrap();
    assert_eq!(output.status.code(), Some(4), "{output:?}");
    assert!(!gate.outside().join("told").exists());
}

#[test]
fn a_secret_that_is_taken_out_of_git_is_not_sent_as_a_deletion() {
    let gate = Gate::new();
    gate.git(["switch", "--quiet", "main"]);
    gate.commit_file(".env", "token=hunter2\n");
    gate.git(["rm", "--quiet", "--cached", ".env"]);
    gate.write(".gitignore", ".env\n");
    let staged = gate.passed(&[]);
    gate.commit();
    for told in [staged, gate.passed(&["--diff=HEAD~...HEAD"])] {
        assert!(told.contains("deleted") && !told.contains("hunter2"), "{told}");
    }
}

#[test]
fn an_unpushed_commit_is_reviewed_from_a_branch_that_starts_at_it() {
    let gate = Gate::new();
    gate.git(["switch", "--quiet", "main"]);
    gate.clone_to("../mine", &[]);
    gate.write("../mine/pay.py", "charge(2)\n");
    gate.git(["-C", "../mine", "commit", "--quiet", "--all", "--message=Mine"]);
    gate.git(["-C", "../mine", "switch", "--quiet", "--create", "work"]);
    assert!(gate.passed(&["-C", "../mine"]).contains("+charge(2)"));
}

#[test]
fn a_file_is_reviewed_as_committed_as_staged_and_as_on_disk() {
    let gate = Gate::new();
    gate.commit_file("pay.py", "charge(2)\n");
    assert!(!gate.passed(&[]).contains("(as "));
    gate.write("pay.py", "charge(3)\n");
    assert!(!gate.passed(&[]).contains("(as staged)"));
    gate.git(["add", "pay.py"]);
    gate.write("pay.py", "charge(4)\n");
    let told = gate.passed(&[]);
    for part in
        ["+charge(2)", "+charge(3)", "+charge(4)", "pay.py (as committed)", "pay.py (as staged)"]
    {
        assert!(told.contains(part), "{part}: {told}");
    }
}

#[test]
fn a_program_that_a_shell_would_run_is_no_mere_binary_file() {
    let gate = Gate::new();
    let program = gate.write_script("deploy", "");
    gate.write(program, "echo a\n\0\0\0\n");
    gate.assert_closed(&[], &["deploy"]);
}
