//! Slips that would otherwise change a job in silence.

use std::fs::{self, File};

use serde_json::json;

use crate::{json, sandbox, told};

#[test]
fn a_second_file_after_attach_is_not_taken_for_words() {
    let sandbox = sandbox();
    sandbox.sample_repo();
    let (code, refusal) =
        json(&sandbox, &["run", "task", "go", "--attach", "pager.py", "README.md"]);
    assert_eq!(code, 2, "{refusal}");
    assert!(
        told(&sandbox, &["run", "task", "--attach", "pager.py", "explain"]).contains("def page")
    );
}

#[test]
fn input_that_is_not_sent_gets_a_note_and_a_remark_starts_its_own_line() {
    let sandbox = sandbox();
    sandbox.custom_target("echo", ["sh", "-c", "printf done; echo x > new.txt"]);
    let (log, both) = (sandbox.write("log.txt", "it broke"), sandbox.outside().join("both"));
    let output = File::create(&both).unwrap();
    let mut run = sandbox.depute();
    run.args(["run", "task", "go", "--access=workspace_write"]).stdin(File::open(log).unwrap());
    assert!(run.stdout(output.try_clone().unwrap()).stderr(output).status().unwrap().success());
    let printed = sandbox.read(both);
    assert!(
        printed.contains("--attach -") && printed.contains("done\nchanged: new.txt\n"),
        "{printed}"
    );
}

#[test]
fn an_example_is_no_schema_and_another_programs_output_key_is_passed_over() {
    let sandbox = sandbox();
    sandbox.write("example.json", r#"{"summary": "string"}"#);
    assert_eq!(json(&sandbox, &["run", "task", "go", "--schema=example.json"]).0, 4);

    let agent = "---\nname: a\ndescription: d\noutput: {format: markdown}\n---\nWrite prose.\n";
    sandbox.write(".claude/agents/a.md", agent);
    let (code, run) = json(&sandbox, &["run", "a", "go"]);
    assert_eq!(
        (code, &run["notes"]),
        (0, &json!(["the agent's `output` is ignored: it is not a schema"]))
    );
}

#[test]
fn text_that_yaml_would_cut_is_refused() {
    let sandbox = sandbox();
    for (task, code) in [
        ("prompt: Fix issue #12 now", 4),
        ("Fix issue #12 now", 4),
        ("prompt: 'Fix issue #12 now'", 0),
        ("prompt: |\n      Fix issue #12 now", 0),
        ("prompt: Fix it # a comment", 0),
        ("{prompt: Fix it, id: 1.10}", 4),
        ("{prompt: Fix it, id: 1, plan: yes, web: no}", 0),
    ] {
        sandbox.write("tasks.yaml", format!("tasks:\n  - {task}\n"));
        assert_eq!(json(&sandbox, &["batch", "tasks.yaml", "--dry-run"]).0, code, "{task}");
    }
}

#[test]
fn runs_are_found_under_the_name_that_started_them_even_with_the_index_lost() {
    let sandbox = sandbox();
    json(&sandbox, &["run", "task", "first"]);
    let last = json(&sandbox, &["run", "bundled:quick_task", "go"]).1["run_id"].take();
    let index = sandbox.state().join("index");
    for damage in [Some("garbage"), Some("thirteen long"), Some(""), None] {
        damage.map_or_else(|| fs::remove_file(&index), |text| fs::write(&index, text)).unwrap();
        assert_eq!(json(&sandbox, &["status", "last"]).1["run_id"], last, "{damage:?}");
    }
    let listed = json(&sandbox, &["runs", "--agent=bundled:quick_task", "--target=echo"]).1;
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["run_id"]), (1, &last));
}
